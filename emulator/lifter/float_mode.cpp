#include "emulator/lifter/float_mode.hpp"

#include <algorithm>
#include <array>

#include "asm/isa/counters.hpp"
#include "asm/isa/descriptor.hpp"

namespace gcnkit::lifter {
namespace {

using isa::HardwareField;
namespace mode = isa::mode;

bool uses_f64(const isa::Instruction& instruction) { return instruction.name().find("_f64") != std::string_view::npos; }

bool may_use_f16(const isa::Instruction& instruction) {
  return std::ranges::any_of(std::array{"f16", "_mix", "_format"},
                             [&](const char* part) { return instruction.name().find(part) != std::string_view::npos; });
}

/// Whether it reads fp32 denormals even in a mode that flushes them.
bool keeps_denormals(const isa::Instruction& instruction) { return instruction.name() == "v_div_fmas_f32"; }

/// The bits of MODE that an instruction may write.
uint32_t bits_set_by(const isa::Instruction& instruction) {
  const std::string_view name = instruction.name();
  if (name == "s_setvskip") return mode::vskip.put(1);
  if (name.ends_with("_fork")) return mode::branch_depth.put(~0U);
  const HardwareField field(instruction.simm16);
  return name.starts_with("s_setreg") && field.id == HardwareField::mode ? field.mask() : 0;
}

}  // namespace

FloatMode FloatMode::of(const Source& source, FlushSwitch flush_switch) {
  const uint32_t at_start = mode::at_launch(source.program.rsrc1);
  const bool changes = source.any_instruction([](const isa::Instruction& each) { return bits_set_by(each) != 0; });
  const bool others_agree = !source.any_instruction(keeps_denormals) &&
                            !source.any_instruction(flush_switch == FlushSwitch::f32_and_f16 ? may_use_f16 : uses_f64);
  return {.device_flushes_f32 =
              !changes && mode::denormals_32.get(at_start) == 0 && mode::round_32.get(at_start) == 0 && others_agree,
          .at_start = at_start,
          .changes = changes,
          .may_skip = changes && source.any_instruction([](const isa::Instruction& each) {
            return mode::vskip.get(bits_set_by(each)) != 0;
          })};
}

}  // namespace gcnkit::lifter
