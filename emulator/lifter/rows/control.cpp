// Waits, caches, clocks and the end of a wave.
#include "asm/isa/counters.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {
namespace {

/// Every access has finished when its instruction has. A wait only tells the fence pass what the kernel relies on.
void wait(Wave& wave, const Instruction& instruction) {
  if (isa::counts_of(wave.processor, instruction.simm16)[isa::vmcnt] != isa::no_wait(wave.processor)[isa::vmcnt]) {
    wave.device.memory_wait();
  }
}

}  // namespace

void add_control_rows(Rows& rows) {
  // Hints, and messages that nothing here listens for.
  for (const char* name :
       {"s_nop", "s_setprio", "s_wakeup", "s_icache_inv", "s_incperflevel", "s_decperflevel", "s_sendmsg",
        "s_ttracedata", "s_atc_probe", "s_atc_probe_buffer", "s_dcache_discard", "s_dcache_discard_x2"}) {
    rows.add(name, [](Wave&, const Instruction&) {});
  }
  for (const char* name : {"buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_wbinvl1_sc", "buffer_invl2", "s_dcache_inv",
                           "s_dcache_inv_vol"}) {
    rows.add(name, [](Wave& wave, const Instruction&) { wave.device.invalidate(); });
  }
  for (const char* name : {"s_dcache_wb", "s_dcache_wb_vol", "buffer_wbl2"}) {
    rows.add(name, [](Wave& wave, const Instruction&) { wave.device.memory_wait(); });
  }
  for (const char* name : {"s_memtime", "s_memrealtime"}) {
    rows.add(name, [](Wave& wave, const Instruction& i) { wave.write_pair(i.dst, wave.device.clock()); });
  }
  for (const char* name : {"s_endpgm", "s_endpgm_saved", "s_endpgm_ordered_ps_done"}) {
    rows.add(name, [](Wave& wave, const Instruction&) { wave.device.end(); });
  }
  rows.add("s_waitcnt", wait);
  rows.add("s_barrier", [](Wave& wave, const Instruction&) { wave.device.barrier(); });
  rows.add("s_sleep", [](Wave& wave, const Instruction&) { wave.device.sleep(); });
  for (const char* name : {"s_trap", "s_sendmsghalt"}) {
    rows.add(name, [](Wave& wave, const Instruction&) { wave.device.trap(Trap::s_trap); });
  }
}

}  // namespace gcnkit::lifter
