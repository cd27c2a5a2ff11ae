// Program control, waits and the wave's own state. Branches themselves are made by lift.cpp.
#include "runtime/lifter/rows/hardware_register.hpp"
#include "runtime/lifter/rows/rows.hpp"

namespace gcnkit::lifter {
namespace {

/// The operand of s_getreg and s_setreg.
struct RegisterField {
  explicit RegisterField(uint16_t simm16)
      : id(simm16 & 0x3f), first(simm16 >> 6 & 0x1f), mask(((uint64_t{2} << (simm16 >> 11)) - 1) << first) {
    if (id != hwreg::trapsts) throw Unsupported{"with this hardware register"};
  }

  unsigned id;
  unsigned first;
  uint32_t mask;
};

void set_register(Wave& wave, const Instruction& instruction) {
  const RegisterField field(instruction.simm16);
  const U32 kept = wave.hardware_register(field.id) & ~field.mask;
  wave.set_hardware_register(field.id, kept | (wave.read(instruction.src[0]) << field.first & field.mask));
}

void get_register(Wave& wave, const Instruction& instruction) {
  const RegisterField field(instruction.simm16);
  wave.write(instruction.dst, (wave.hardware_register(field.id) & field.mask) >> field.first);
}

void get_pc(Wave& wave, const Instruction& instruction) {
  const U64 entry = join(wave.device.input(Input::entry_address, 0), wave.device.input(Input::entry_address, 1));
  wave.write_pair(instruction.dst, entry + (instruction.next_address() - wave.program.entry));
}

/// Every access has finished when its instruction has. A wait only tells the fence pass what the kernel relies on.
void wait(Wave& wave, const Instruction& instruction) {
  const uint16_t no_vmcnt = wave.processor.generation >= 9 ? 0xc00f : 0xf;
  if ((instruction.simm16 & no_vmcnt) != no_vmcnt) wave.device.memory_wait();
}

}  // namespace

Bit branch_condition(Wave& wave, const Instruction& branch) {
  const std::string_view test = branch.name().substr(std::string_view("s_cbranch_").size());
  if (test == "scc0") return ~wave.scc();
  if (test == "scc1") return wave.scc();
  if (test.starts_with("cdbg")) return false;  // no debugger is attached
  if (!test.starts_with("vcc") && !test.starts_with("exec")) throw Unsupported{};
  const Bit any = wave.device.any(wave.read_mask(Wave::sgpr(test[0] == 'v' ? isa::reg::vcc : isa::reg::exec, 2)));
  return test.ends_with("nz") ? any : ~any;
}

void add_control_rows(Rows& rows) {
  for (const char* name :
       {"s_nop", "s_branch", "s_setprio", "s_wakeup", "s_icache_inv", "s_incperflevel", "s_decperflevel"}) {
    rows.add(name, [](Wave&, const Instruction&) {});
  }
  for (const char* name :
       {"buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_wbinvl1_sc", "s_dcache_inv", "s_dcache_inv_vol"}) {
    rows.add(name, [](Wave& wave, const Instruction&) { wave.device.invalidate(); });
  }
  for (const char* name : {"s_memtime", "s_memrealtime"}) {
    rows.add(name, [](Wave& wave, const Instruction& i) { wave.write_pair(i.dst, wave.device.clock()); });
  }
  rows.add("s_waitcnt", wait);
  rows.add("s_barrier", [](Wave& wave, const Instruction&) { wave.device.barrier(); });
  rows.add("s_sleep", [](Wave& wave, const Instruction&) { wave.device.sleep(); });
  rows.add("s_trap", [](Wave& wave, const Instruction&) { wave.device.trap(Trap::s_trap); });
  rows.add("s_endpgm", [](Wave& wave, const Instruction&) { wave.device.end(); });
  rows.add("s_getpc_b64", get_pc);
  rows.add("s_getreg_b32", get_register);
  rows.add("s_setreg_b32", set_register);
  rows.add("s_setreg_imm32_b32", set_register);
}

}  // namespace gcnkit::lifter
