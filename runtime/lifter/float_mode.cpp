#include "runtime/lifter/float_mode.hpp"

#include "asm/isa/descriptor.hpp"

namespace gcnkit::lifter {
namespace {

/// Bit 0 of a mode allows denormal inputs, and bit 1 denormal results.
DenormalWork work_for(uint32_t mode) { return {.inputs = (mode & 1) == 0, .results = (mode & 2) == 0}; }

bool uses_f64(const isa::Instruction& instruction) { return instruction.name().find("_f64") != std::string_view::npos; }

}  // namespace

FloatMode FloatMode::of(const Source& source, FlushSwitch flush_switch) {
  const uint32_t f32_mode = isa::rsrc1::float_denorm_mode_32.get(source.program.rsrc1);
  const uint32_t f64_mode = isa::rsrc1::float_denorm_mode_16_64.get(source.program.rsrc1);
  const bool switches =
      f32_mode == 0 && (flush_switch == FlushSwitch::f32_alone || f64_mode == 0 || !source.any_instruction(uses_f64));
  return {switches, switches ? DenormalWork{} : work_for(f32_mode), work_for(f64_mode)};
}

}  // namespace gcnkit::lifter
