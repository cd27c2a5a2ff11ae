#include "runtime/lifter/program.hpp"

#include <fmt/format.h>

namespace gcnkit::lifter {

Program Program::of(const CodeObject& object, const KernelInfo& kernel) {
  return {.processor = object.target().processor,
          .image = object.image(),
          .entry = kernel.entry_address,
          .rsrc1 = kernel.descriptor.compute_pgm_rsrc1,
          .rsrc2 = kernel.descriptor.compute_pgm_rsrc2,
          .rsrc3 = kernel.descriptor.compute_pgm_rsrc3,
          .object = &object,
          .kernel = &kernel};
}

std::string Program::title() const {
  return kernel != nullptr ? fmt::format("kernel '{}'", kernel->name) : "the kernel";
}

std::string Program::place(uint64_t address) const {
  if (const auto location = object != nullptr ? object->source_location(address) : std::nullopt) {
    return fmt::format("{}:{}", location->file, location->line);
  }
  return fmt::format("{}{:+#x}", kernel != nullptr ? kernel->name : "entry", static_cast<int64_t>(address - entry));
}

}  // namespace gcnkit::lifter
