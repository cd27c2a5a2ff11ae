#include "asm/object/disk_cache.hpp"

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <span>

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

namespace gcnkit::object {
namespace {

/// LLVM prunes only the files whose names start so.
constexpr const char* prunable_prefix = "llvmcache-";
constexpr auto unused_lifetime = std::chrono::days(30);

std::string digest(std::initializer_list<std::string_view> parts) {
  llvm::BLAKE3 hash;
  for (const std::string_view part : parts) hash.update(part);
  return llvm::toHex(hash.final<16>(), true);
}

/// The XDG specification has a variable that is empty or relative count as unset.
std::filesystem::path cache_root() {
  const char* chosen = std::getenv("XDG_CACHE_HOME");
  if (chosen != nullptr && chosen[0] == '/') return chosen;
  llvm::SmallString<128> home;
  llvm::sys::path::home_directory(home);
  return std::filesystem::path(home.c_str()) / ".cache";
}

std::string name_for(std::string_view key) { return digest({LLVM_VERSION_STRING, key}); }

std::filesystem::path path_of(const std::string& name) { return cache_folder() / (prunable_prefix + name); }

}  // namespace

std::filesystem::path cache_folder() { return cache_root() / "gcnkit"; }

bool is_on_disk(std::string_view key) {
  std::error_code ignored;
  return std::filesystem::exists(path_of(name_for(key)), ignored);
}

std::string cached_on_disk(std::string_view key, const std::function<std::string()>& compile) {
  const std::string name = name_for(key);
  const std::filesystem::path path = path_of(name);
  if (!path.is_absolute()) return compile();

  // A file starts with the hash of its name and of the rest.
  if (const auto file = llvm::MemoryBuffer::getFile(path.string())) {
    const llvm::StringRef stored = (*file)->getBuffer();
    const llvm::StringRef payload = stored.substr(name.size());
    if (stored.starts_with(digest({name, payload}))) return payload.str();
  }

  std::string payload = compile();
  const std::string stored = digest({name, payload}) + payload;
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  try {
    write_file(path, std::as_bytes(std::span(stored)));
    llvm::pruneCache(path.parent_path().string(),
                     {.Expiration = unused_lifetime, .MaxSizePercentageOfAvailableSpace = 0});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next process compiles it again
  }
  return payload;
}

}  // namespace gcnkit::object
