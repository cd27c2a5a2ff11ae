#include "asm/object/bundle.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include <fmt/format.h>
#include <llvm/Support/DataExtractor.h>

#include <gcnkit/error.hpp>

#include "asm/support/bytes.hpp"

namespace gcnkit::object {
namespace {

constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_bundle_magic = "CCOB";

constexpr uint64_t max_bundled = 1 << 16;

struct Bundled {
  std::string_view processor;
  std::string_view bytes;
};

std::vector<Bundled> read_bundle(std::string_view bytes, const std::string& name) {
  llvm::DataExtractor data(bytes, true, 8);
  llvm::DataExtractor::Cursor cursor(bundle_magic.size());
  std::vector<Bundled> entries;
  const uint64_t count = data.getU64(cursor);
  bool whole = count <= max_bundled;
  for (uint64_t left = count; left != 0 && cursor && whole; --left) {
    const uint64_t offset = data.getU64(cursor);
    const uint64_t size = data.getU64(cursor);
    // An entry's id is like "hipv4-amdgcn-amd-amdhsa--gfx906:xnack-", unless it is the host's.
    const llvm::StringRef target = data.getBytes(cursor, data.getU64(cursor)).split("-amdhsa-").second.ltrim('-');
    whole = lies_within(offset, size, bytes.size());
    if (whole && !target.empty()) entries.push_back({target.split(':').first, bytes.substr(offset, size)});
  }
  if (llvm::errorToBool(cursor.takeError()) || !whole) {
    throw Error(ErrorCode::bad_format, name + ": this bundle is truncated or damaged");
  }
  return entries;
}

}  // namespace

bool is_bundle(std::string_view bytes) {
  return bytes.starts_with(bundle_magic) ||
         (bytes.starts_with(compressed_bundle_magic) && bytes.find('\0') != std::string_view::npos);
}

CodeObject unbundle(std::string_view bytes, const std::string& name, const Processor& processor) {
  if (!bytes.starts_with(bundle_magic)) {
    throw Error(ErrorCode::unsupported, name + " is compressed; build it with --no-offload-compress");
  }
  const std::vector<Bundled> entries = read_bundle(bytes, name);
  if (entries.empty()) throw Error(ErrorCode::bad_format, name + ": this bundle has no code for an AMD GPU");
  const auto chosen =
      entries.size() == 1 ? entries.begin() : std::ranges::find(entries, processor.name, &Bundled::processor);
  if (chosen == entries.end()) {
    throw Error(fmt::format("{} has no code for {}; choose one of {} with -mcpu", name, processor.name,
                            fmt::join(entries | std::views::transform(&Bundled::processor), ", ")));
  }
  const auto elf = std::as_bytes(std::span(chosen->bytes));
  return CodeObject({elf.begin(), elf.end()}, name);
}

}  // namespace gcnkit::object
