#include "emulator/lifter/program.hpp"

#include <fmt/format.h>

namespace gcnkit::lifter {
namespace {

bool is_built_in(const SourceLocation& location) { return location.file.starts_with("gcnkit/"); }

}  // namespace

Program Program::of(const CodeObject& object, const KernelInfo& kernel) {
  return {.processor = object.target().processor,
          .image = object.image(),
          .entry = kernel.entry_address,
          .rsrc1 = kernel.descriptor.compute_pgm_rsrc1,
          .rsrc2 = kernel.descriptor.compute_pgm_rsrc2,
          .rsrc3 = kernel.descriptor.compute_pgm_rsrc3,
          .sramecc = object.target().sramecc,
          .object = &object,
          .kernel = &kernel};
}

std::string Program::title() const {
  return kernel != nullptr ? fmt::format("kernel '{}'", kernel->name) : "the kernel";
}

std::string Program::place(uint64_t address) const {
  const auto location = object != nullptr ? object->source_location(address) : std::nullopt;
  if (!location) {
    return fmt::format("{}{:+#x}", kernel != nullptr ? kernel->name : "entry", static_cast<int64_t>(address - entry));
  }
  std::string text = fmt::format("{}:{}", location->file, location->line);
  for (uint64_t before = address; is_built_in(*location) && before > entry; before -= sizeof(uint32_t)) {
    const auto own = object->source_location(before - sizeof(uint32_t));
    if (own && !is_built_in(*own)) return fmt::format("{} (after {}:{})", text, own->file, own->line);
  }
  return text;
}

}  // namespace gcnkit::lifter
