// Waits, caches, clocks and the end of a wave.
#include "asm/isa/counters.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {
namespace {

/// Every access has finished when its instruction has. A wait only tells the fence pass what the kernel relies on.
void wait(WaveBuilder& wave, const Instruction& instruction) {
  if (isa::counts_of(wave.processor, instruction.simm16)[isa::vmcnt] != isa::no_wait(wave.processor)[isa::vmcnt]) {
    wave.device.statement(Primitive::memory_wait);
  }
}

}  // namespace

void add_control_rows(Rows& rows) {
  // Hints do nothing here, and nothing listens for messages.
  for (const char* name :
       {"s_nop", "s_setprio", "s_wakeup", "s_icache_inv", "s_incperflevel", "s_decperflevel", "s_sendmsg",
        "s_ttracedata", "s_atc_probe", "s_atc_probe_buffer", "s_dcache_discard", "s_dcache_discard_x2"}) {
    rows.add(name, [](WaveBuilder&, const Instruction&) {});
  }
  const auto add_statement = [&](Primitive primitive, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      rows.add(name, [=](WaveBuilder& wave, const Instruction&) { wave.device.statement(primitive); });
    }
  };
  add_statement(Primitive::invalidate, {"buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_wbinvl1_sc", "buffer_invl2",
                                        "buffer_inv", "s_dcache_inv", "s_dcache_inv_vol"});
  add_statement(Primitive::memory_wait, {"s_dcache_wb", "s_dcache_wb_vol", "buffer_wbl2"});
  add_statement(Primitive::end, {"s_endpgm", "s_endpgm_saved", "s_endpgm_ordered_ps_done"});
  add_statement(Primitive::barrier, {"s_barrier"});
  add_statement(Primitive::sleep, {"s_sleep"});
  rows.add("s_waitcnt", wait);
  for (const char* name : {"s_memtime", "s_memrealtime"}) {
    rows.add(name, [](WaveBuilder& wave, const Instruction& i) { wave.write_pair(i.dst, wave.device.clock()); });
  }
  for (const char* name : {"s_trap", "s_sendmsghalt"}) {
    rows.add(name, [](WaveBuilder& wave, const Instruction&) { wave.device.trap(Trap::s_trap); });
  }
}

}  // namespace gcnkit::lifter
