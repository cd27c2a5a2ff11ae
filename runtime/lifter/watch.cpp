#include "runtime/lifter/watch.hpp"

#include "asm/analysis/step.hpp"
#include "runtime/lifter/rows/rows.hpp"

namespace gcnkit::lifter {
namespace {

U32 contents(Wave& wave, unsigned number) {
  if (number == analysis::scc_number) return to<U32>(wave.scc());
  if (number < analysis::first_vgpr) return wave.read(Wave::sgpr(number));
  isa::Operand operand = Wave::vgpr(number % analysis::first_vgpr);
  if (number >= analysis::first_agpr) operand.kind = isa::Operand::Kind::agpr;
  return wave.read_every_lane(operand);
}

void show(Wave& wave, analysis::Range registers) {
  for (unsigned number = registers.first; number < registers.end; ++number) {
    wave.device.show(number, contents(wave, number));
  }
}

}  // namespace

void lift_watched(Wave& wave, const isa::Instruction& instruction, Watch watch) {
  if (watch != Watch::nothing) wave.device.step(wave.read_pair(Wave::sgpr(isa::reg::exec, 2)));
  lift_instruction(wave, instruction);
  if (watch != Watch::values) return;
  for (const analysis::Range registers : analysis::summarise(wave.processor, instruction).writes) show(wave, registers);
}

void watch_start(Wave& wave, Watch watch) {
  if (watch != Watch::values) return;
  wave.device.step(wave.read_pair(Wave::sgpr(isa::reg::exec, 2)));
  for (const analysis::Range registers : analysis::registers_at_launch(wave.processor, wave.program.rsrc2)) {
    show(wave, registers);
  }
  show(wave, analysis::exec);
}

}  // namespace gcnkit::lifter
