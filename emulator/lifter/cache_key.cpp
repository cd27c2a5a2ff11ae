// The key under which a kernel's compiled code is cached, in memory and on disk.
//
// It must hold everything that lifting and lowering read, or a launch would get code that was made for another. That is
// the processor, the registers that say how a wave starts, the shape of the launch, the layout of the arguments, and
// the bytes and edges of each block that can be reached. It holds no name, no source line and no absolute address,
// because compiled code has none: a kernel that moves, or is loaded again, finds its code.
#include <iterator>
#include <string>

#include <fmt/format.h>

#include "emulator/lifter/source.hpp"

namespace gcnkit::lifter {

std::string Source::key() const {
  std::string key = fmt::format("{} {} {} {} {} {} {} {} {} {};", program.processor->name, program.rsrc1, program.rsrc2,
                                program.rsrc3, shape.group.x, shape.group.y, shape.group.z, shape.whole_groups,
                                shape.lds_bytes, shape.buffers_repeat);
  key += shape.has_large_buffer ? "large" : "";
  key += worth_optimising ? "fast" : "quick";
  key += fmt::format("{} {};", static_cast<int>(shape.watch), static_cast<int>(program.sramecc));
  if (descriptors_fit()) key += "fit;";
  if (shape.exact_mfma) key += "exact;";
  const auto out = std::back_inserter(key);
  if (const KernelInfo* kernel = program.kernel) {
    fmt::format_to(out, "{} {} {} {} {}", kernel->descriptor.kernel_code_properties, kernel->descriptor.kernarg_preload,
                   kernel->kernarg_size, kernel->descriptor.private_segment_fixed_size, kernel->catalyst.has_value());
    for (const ArgumentInfo& argument : kernel->arguments) {
      fmt::format_to(out, " {}:{}:{}:{}", argument.offset, argument.size, argument.value_kind, argument.pointee_align);
    }
  }
  for (const isa::Block& block : flow.blocks) {
    const uint64_t size = block.instructions.empty() ? 0 : block.instructions.back().next_address() - block.address;
    fmt::format_to(out, ";{} {} {} {}:", block.address - program.entry, size, block.runs_astray,
                   fmt::join(block.successors, " "));
    if (size != 0) key.append(reinterpret_cast<const char*>(program.image.data() + block.address), size);
  }
  return key;
}

}  // namespace gcnkit::lifter
