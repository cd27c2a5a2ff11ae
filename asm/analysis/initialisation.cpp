// Finds registers that are read where no path has written them. A register that only some paths write is left alone:
// programs often know more about their branches than this can.
#include <bit>
#include <bitset>

#include <fmt/format.h>

#include "asm/analysis/routine.hpp"
#include "asm/isa/descriptor.hpp"

namespace gcnkit::analysis {
namespace {

struct Written {
  void join(const Written& other) { written |= other.written; }
  void write(Range registers) {
    for (unsigned i = registers.first; i < registers.end; ++i) written[i] = true;
  }
  static size_t size() { return 0; }
  bool operator==(const Written&) const = default;

  std::bitset<register_count> written;
};

Written at_launch(const Processor& processor, const KernelDescriptor& descriptor) {
  Written state;
  const auto [sgprs, vgprs] = registers_at_launch(processor, descriptor.compute_pgm_rsrc2);
  state.write(sgprs);
  state.write(vgprs);
  // clang adds the offset to the scratch descriptor whether it was asked for or not.
  if (isa::rsrc2::enable_private_segment.get(descriptor.compute_pgm_rsrc2) == 0 &&
      isa::enabled(descriptor.kernel_code_properties, isa::UserSgpr::private_segment_buffer)) {
    state.write(range(sgprs.end));
  }
  state.write({static_cast<uint16_t>(processor.addressable_sgprs()), vcc.first});
  state.write({vcc.end, scalar_registers.end});  // M0 has its own check
  return state;
}

/// The first register of an operand that holds nothing. Compilers leave the unused part of a wide operand unwritten,
/// so only an address must be whole.
std::optional<Range> unwritten_part(const Step& step, unsigned operand, const Written& state) {
  const Range registers = step.reads[operand];
  unsigned missing = 0, first_missing = 0;
  for (unsigned i = registers.end; i-- > registers.first;) {
    if (state.written[i]) continue;
    ++missing;
    first_missing = i;
  }
  if (missing == 0) return std::nullopt;
  if (range(registers.first, missing) == registers) return registers;
  const bool is_address = step.is(is::vmem | is::smem) && (operand == Step::address || operand == Step::base);
  return is_address ? std::optional(range(first_missing)) : std::nullopt;
}

/// An unknown index may put the result in any register from the named one up.
void write_indexed(const Step& step, Written& state) {
  for (const Range registers : step.writes) state.write(registers);
  const Range result = step.writes[0];
  if (step.is(is::relative_result)) state.write({result.first, step.is(is::writes_vector) ? vgprs.end : vcc.first});
}

std::string describe(const Processor& processor, Range registers) {
  const bool could_be_id = !has(processor, Feature::packed_local_ids) &&
                           (registers == range(first_vgpr + 1) || registers == range(first_vgpr + 2));
  return fmt::format("{} is read, but no path to here writes it{}", name_of(registers),
                     could_be_id ? ", and the descriptor does not ask for that work-item id" : "");
}

}  // namespace

std::array<Range, 2> registers_at_launch(const Processor& processor, uint32_t rsrc2) {
  using namespace isa::rsrc2;
  const unsigned scratch_offset = has(processor, Feature::architected_scratch) ? 0 : enable_private_segment.get(rsrc2);
  return {range(0, user_sgpr_count.get(rsrc2) + std::popcount(enable_sgpr_workgroup_id.get(rsrc2)) +
                       enable_sgpr_workgroup_info.get(rsrc2) + scratch_offset),
          range(first_vgpr, has(processor, Feature::packed_local_ids) ? 1 : enable_vgpr_workitem_id.get(rsrc2) + 1)};
}

void check_initialisation(Routine& routine, Violations& violations) {
  if (routine.options.descriptor == nullptr) return;
  const Written at_entry = at_launch(routine.processor(), *routine.options.descriptor);
  Violations found(routine.budget);
  const Written all{~Written().written};
  propagate(routine, at_entry, all, found, [&](const Node& node, Written& state, Violations& of_block) {
    for (const Step& step : routine.steps_of(node)) {
      if (step.is(is::vaguely_indexed)) {
        write_indexed(step, state);
        continue;
      }
      // Saving VCC in order to restore it is no use of its value.
      const bool saves_vcc = step.reads[Step::src0] == vcc && step.has(Trait::scalar_move);
      for (unsigned operand = saves_vcc ? 1 : 0; operand < step.reads.size(); ++operand) {
        if (const auto registers = unwritten_part(step, operand, state)) {
          of_block.add({.kind = Violation::Kind::uninitialised_register,
                        .address = step.place,
                        .message = describe(routine.processor(), *registers),
                        .registers = *registers});
        }
      }
      for (const Range registers : step.writes) state.write(registers);
    }
    if (routine.calls_compiled_code(node)) state = all;
  });
  std::set<std::string> reported;  // each register once
  for (Violation& violation : found.take()) {
    if (reported.insert(violation.message).second) violations.add(std::move(violation));
  }
}

}  // namespace gcnkit::analysis
