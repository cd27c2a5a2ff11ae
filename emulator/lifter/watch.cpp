// The calls that show each instruction, and each register that it writes, to an observer.
#include "asm/analysis/step.hpp"
#include "emulator/lifter/lift.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {
namespace {

U32 contents(WaveBuilder& wave, unsigned number) {
  if (number == analysis::scc_number) return to<U32>(wave.scc());
  if (number < analysis::first_vgpr) return wave.read(WaveBuilder::sgpr(number));
  isa::Operand operand = WaveBuilder::vgpr(number % analysis::first_vgpr);
  if (number >= analysis::first_agpr) operand.kind = isa::Operand::Kind::agpr;
  return wave.read_every_lane(operand);
}

void show(WaveBuilder& wave, analysis::Range registers) {
  for (unsigned number = registers.first; number < registers.end; ++number) {
    wave.device.show(number, contents(wave, number));
  }
}

/// What decides which of its sources, or which lane, an instruction takes its result from.
U64 choice_of(WaveBuilder& wave, const isa::Instruction& instruction) {
  if (instruction.has(Trait::reads_lane)) return to<U64>(wave.read(instruction.src[1]));
  if (!instruction.has(Trait::selects)) return 0;
  return instruction.has(Trait::scalar) ? to<U64>(wave.scc()) : wave.read_pair(instruction.src[2]);
}

void step(WaveBuilder& wave, U64 choice) { wave.device.step(wave.read_pair(WaveBuilder::exec_pair), choice); }

}  // namespace

void lift_watched(WaveBuilder& wave, const isa::Instruction& instruction, Watch watch) {
  if (watch != Watch::nothing) step(wave, choice_of(wave, instruction));
  lift_instruction(wave, instruction);
  if (watch != Watch::values) return;
  for (const analysis::Range registers : analysis::summarise(wave.processor, instruction).writes) show(wave, registers);
}

void watch_start(WaveBuilder& wave, Watch watch) {
  if (watch != Watch::nothing) wave.device.expect_observer();
  if (watch != Watch::values) return;
  step(wave, U64(0));
  for (const analysis::Range registers : analysis::registers_at_launch(wave.processor, wave.program.rsrc2)) {
    show(wave, registers);
  }
  show(wave, analysis::exec);
}

}  // namespace gcnkit::lifter
