// Branches and calls. A row says which way the wave goes, and lift.cpp makes the edges.
#include <string>

#include "asm/isa/descriptor.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {
namespace {

U64 address_of(WaveBuilder& wave, uint64_t place) { return wave.entry_address() + (place - wave.program.entry); }

void add_condition(Rows& rows, const std::string& if_true, const std::string& if_false, Bit (*test)(WaveBuilder&)) {
  rows.add("s_cbranch_" + if_true, [test](WaveBuilder& wave, const Instruction&) { wave.exit.taken = test(wave); });
  rows.add("s_cbranch_" + if_false, [test](WaveBuilder& wave, const Instruction&) { wave.exit.taken = ~test(wave); });
}

U32 branch_depth(WaveBuilder& wave) { return wave.mode() >> isa::mode::branch_depth.shift; }

void add_to_branch_depth(WaveBuilder& wave, U32 change) {
  wave.set_mode(wave.mode() + (change << isa::mode::branch_depth.shift));
}

/// If the lanes disagree, the fewer go first, and the others wait on a stack in the SGPRs: four for each level.
void fork(WaveBuilder& wave, const Instruction& instruction) {
  const U64 target =
      instruction.src[1] ? wave.read_pair(instruction.src[1]) : address_of(wave, instruction.branch_target());
  const U64 next = address_of(wave, instruction.next_address());
  const U64 active = wave.read_pair(WaveBuilder::exec_pair);
  const U64 passing = wave.read_pair(instruction.src[0]) & active, failing = active ^ passing;
  const Bit splits = (passing != 0) & (failing != 0);
  const Bit jumps = select(splits, popcount(failing) >= popcount(passing), failing == 0);
  const U64 waiting = select(jumps, failing, passing), resumes = select(jumps, next, target);
  write_relative(wave, WaveBuilder::sgpr(0, 4), select(splits, 4 * branch_depth(wave), ~0U),
                 {low(waiting).value, high(waiting).value, low(resumes).value, high(resumes).value});
  add_to_branch_depth(wave, to<U32>(splits));
  wave.write_pair(WaveBuilder::exec_pair, active ^ waiting);
  wave.exit.address = select(jumps, target, next);
}

void join_paths(WaveBuilder& wave, const Instruction& instruction) {
  const Bit pops = branch_depth(wave) != wave.read(instruction.src[0]);
  add_to_branch_depth(wave, -to<U32>(pops));
  const ir::Values top = read_relative(wave, WaveBuilder::sgpr(0, 4), 4 * branch_depth(wave));
  wave.write_pair(WaveBuilder::exec_pair,
                  select(pops, join(U32(top[0]), U32(top[1])), wave.read_pair(WaveBuilder::exec_pair)));
  wave.exit.address = select(pops, join(U32(top[2]), U32(top[3])), address_of(wave, instruction.next_address()));
}

void save_next_address(WaveBuilder& wave, const Instruction& instruction) {
  wave.write_pair(instruction.dst, address_of(wave, instruction.next_address()));
}

}  // namespace

void add_branch_rows(Rows& rows) {
  rows.add("s_branch", [](WaveBuilder&, const Instruction&) {});
  add_condition(rows, "scc1", "scc0", [](WaveBuilder& wave) { return wave.scc(); });
  add_condition(rows, "vccnz", "vccz", [](WaveBuilder& wave) { return wave.any_in(WaveBuilder::vcc_pair); });
  add_condition(rows, "execnz", "execz", [](WaveBuilder& wave) { return wave.any_in(WaveBuilder::exec_pair); });
  for (const std::string name : {"sys", "user", "sys_or_user", "sys_and_user"}) {  // no debugger is attached
    rows.add("s_cbranch_cdbg" + name, [](WaveBuilder& wave, const Instruction&) { wave.exit.taken = Bit(false); });
  }
  rows.add("s_getpc_b64", save_next_address);
  rows.add("s_call_b64", save_next_address);
  rows.add("s_setpc_b64",
           [](WaveBuilder& wave, const Instruction& i) { wave.exit.address = wave.read_pair(i.src[0]); });
  rows.add("s_swappc_b64", [](WaveBuilder& wave, const Instruction& i) {
    wave.exit.address = wave.read_pair(i.src[0]);
    save_next_address(wave, i);
  });
  rows.add("s_cbranch_i_fork", fork);
  rows.add("s_cbranch_g_fork", fork);
  rows.add("s_cbranch_join", join_paths);
}

}  // namespace gcnkit::lifter
