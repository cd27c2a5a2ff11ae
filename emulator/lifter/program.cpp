#include "emulator/lifter/program.hpp"

#include <cstring>
#include <vector>

#include <fmt/format.h>

#include "asm/isa/decode.hpp"
#include "asm/isa/descriptor.hpp"
#include "runtime/core/abi.hpp"

namespace gcnkit::lifter {
namespace {

bool is_built_in(const SourceLocation& location) { return location.file.starts_with("gcnkit/"); }

/// Without an object's relocations, any aligned 64 bits that point into the image may be a function's address.
std::vector<uint64_t> pointers_in(const Program& program) {
  std::vector<uint64_t> pointers;
  for (uint64_t at = 0, value = 0; at + sizeof value <= program.image.size(); at += sizeof value) {
    std::memcpy(&value, &program.image[at], sizeof value);
    if (value - program.loaded_at < program.image.size()) pointers.push_back(value - program.loaded_at);
  }
  return pointers;
}

}  // namespace

Program Program::of(const CodeObject& object, const KernelInfo& kernel) {
  const bool preloads = detail::Preload(kernel.descriptor).dwords != 0;
  return {.processor = object.target().processor,
          .image = object.image(),
          .entry = kernel.entry_address + (preloads ? isa::kernarg_preload::prologue_bytes : 0),
          .rsrc1 = kernel.descriptor.compute_pgm_rsrc1,
          .rsrc2 = kernel.descriptor.compute_pgm_rsrc2,
          .rsrc3 = kernel.descriptor.compute_pgm_rsrc3,
          .sramecc = object.target().sramecc,
          .object = &object,
          .kernel = &kernel};
}

// Code from a driver's queue comes with no sections, but a compiled function starts with a wait.
isa::Linkage Program::linkage() const {
  if (object != nullptr) return isa::linkage_of(*object, entry);
  isa::Linkage linkage;
  linkage.is_code = [this](uint64_t address) {
    const auto first = address < image.size() ? isa::decode(*processor, image.subspan(address), address) : std::nullopt;
    return first && first->has(Trait::waitcnt);
  };
  linkage.pointers = [this] { return pointers_in(*this); };
  return linkage;
}

std::string Program::title() const {
  return kernel != nullptr ? fmt::format("kernel '{}'", kernel->name) : "the kernel";
}

std::string Program::place(uint64_t address) const {
  const auto location = object != nullptr ? object->source_location(address) : std::nullopt;
  if (!location) {
    return fmt::format("{}{:+#x}", kernel != nullptr ? kernel->name : "entry",
                       static_cast<int64_t>(address - (kernel != nullptr ? kernel->entry_address : entry)));
  }
  std::string text = fmt::format("{}:{}", location->file, location->line);
  for (uint64_t before = address; is_built_in(*location) && before > entry; before -= sizeof(uint32_t)) {
    const auto own = object->source_location(before - sizeof(uint32_t));
    if (own && !is_built_in(*own)) return fmt::format("{} (after {}:{})", text, own->file, own->line);
  }
  return text;
}

}  // namespace gcnkit::lifter
