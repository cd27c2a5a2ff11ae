#include "emulator/lifter/source.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>

#include <fmt/format.h>

#include "asm/isa/decode.hpp"
#include "asm/isa/flow.hpp"
#include "asm/support/bytes.hpp"
#include "runtime/core/grid.hpp"

namespace gcnkit::lifter {
namespace {

/// Without an object's relocations, any aligned 64 bits that point into the image may be a function's address.
std::vector<uint64_t> pointers_in(const Program& program) {
  std::vector<uint64_t> pointers;
  for (uint64_t at = 0, value = 0; at + sizeof value <= program.image.size(); at += sizeof value) {
    std::memcpy(&value, &program.image[at], sizeof value);
    if (value - program.loaded_at < program.image.size()) pointers.push_back(value - program.loaded_at);
  }
  return pointers;
}

/// Code from a driver's queue comes with no sections, but a compiled function starts with a wait.
isa::Linkage linkage_of(const Program& program) {
  if (program.object != nullptr) return isa::linkage_of(*program.object, program.entry);
  isa::Linkage linkage;
  linkage.is_code = [&program](uint64_t address) {
    const auto first = address < program.image.size()
                           ? isa::decode(*program.processor, program.image.subspan(address), address)
                           : std::nullopt;
    return first && first->name() == "s_waitcnt";
  };
  linkage.pointers = [&program] { return pointers_in(program); };
  return linkage;
}

bool pays_to_optimise(const isa::ControlFlow& flow, const Shape& shape) {
  constexpr size_t cost_of_access = 10, most_with_loops = 8000, most_without = 3500;
  size_t cost = 0;
  bool loops = false;
  for (unsigned index = 0; const isa::Block& block : flow.blocks) {
    for (const isa::Instruction& instruction : block.instructions) {
      cost += instruction.encoding >= isa::Encoding::ds ? cost_of_access : 1;
    }
    const bool branches = !block.instructions.empty() && isa::flow_of(block.instructions.back()) <= isa::Flow::branch;
    loops |= branches && std::ranges::any_of(block.successors, [&](unsigned next) { return next <= index; });
    ++index;
  }
  if (shape.watch != Watch::nothing) return false;
  return loops ? cost <= most_with_loops : cost <= most_without && !shape.few_waves;
}

}  // namespace

Shape Shape::of(Dim3 grid, Dim3 group, uint32_t lds_bytes, const Processor& processor) {
  constexpr uint64_t few = 16;
  return {.group = group,
          .whole_groups = grid.x % group.x == 0 && grid.y % group.y == 0 && grid.z % group.z == 0,
          .lds_bytes = static_cast<uint32_t>(align_up(lds_bytes, processor.lds_granule())),
          .few_waves = detail::group_counts(grid, group).volume() * detail::waves_in(group) <= few};
}

Source::Source(const Program& program, const Shape& shape)
    : program(program),
      shape(shape),
      flow(isa::trace_control_flow(*program.processor, program.image, program.entry, linkage_of(program))),
      worth_optimising(pays_to_optimise(flow, shape)) {}

std::string Source::key() const {
  std::string key = fmt::format("{} {} {} {} {} {} {} {} {} {};", program.processor->name, program.rsrc1, program.rsrc2,
                                program.rsrc3, shape.group.x, shape.group.y, shape.group.z, shape.whole_groups,
                                shape.lds_bytes, shape.buffers_repeat);
  key += worth_optimising ? "fast" : "quick";
  key += fmt::format("{} {};", static_cast<int>(shape.watch), static_cast<int>(program.sramecc));
  const auto out = std::back_inserter(key);
  if (const KernelInfo* kernel = program.kernel) {
    fmt::format_to(out, "{} {} {}", kernel->descriptor.kernel_code_properties, kernel->kernarg_size,
                   kernel->descriptor.private_segment_fixed_size);
    for (const ArgumentInfo& argument : kernel->arguments) {
      fmt::format_to(out, " {}:{}", argument.offset, static_cast<int>(argument.kind));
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

bool Source::has_pointer_at(uint32_t offset) const {
  return program.kernel != nullptr && std::ranges::any_of(program.kernel->arguments, [&](const ArgumentInfo& each) {
           return each.kind == ArgumentInfo::Kind::buffer && each.offset == offset;
         });
}

bool Source::any_instruction(bool (*matches)(const isa::Instruction&)) const {
  return std::ranges::any_of(flow.blocks,
                             [&](const isa::Block& block) { return std::ranges::any_of(block.instructions, matches); });
}

}  // namespace gcnkit::lifter
