// The one reading of scope, and the loops beside it. The expectations are from the memory model in LLVM's AMDGPUUsage.
#include "asm/analysis/memory_model.hpp"

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "asm/analysis/loops.hpp"
#include "asm/isa/decode.hpp"
#include "tests/asm/machine_code.hpp"

namespace gcnkit::test {
namespace {

using analysis::Cache;
using analysis::MemorySpace;
using analysis::Scope;
using Action = analysis::MemoryEffect::Action;
using testing::ElementsAre;
using testing::IsEmpty;

const Processor& cdna2() { return *Target::parse("gfx90a").processor; }

TEST(MemoryModel, ReadsEachKindOfInstruction) {
  enum Talks : uint8_t { neither, observes, signals, both };
  constexpr struct {
    const char* text;
    Action action;
    MemorySpace space;
    Scope scope;
    Cache cache;
    Talks talks;
  } rows[] = {
      // clang-format off
      {"global_load_dword v0, v[0:1], off",             Action::load,   MemorySpace::global,  Scope::workgroup, Cache::vector, neither},
      {"global_load_dword v0, v[0:1], off glc",         Action::load,   MemorySpace::global,  Scope::device,    Cache::vector, observes},
      {"buffer_load_dword off, s[0:3], 0 glc lds",      Action::load,   MemorySpace::global,  Scope::device,    Cache::vector, observes},
      {"buffer_store_lds_dword s[0:3], 0 lds",          Action::store,  MemorySpace::global,  Scope::device,    Cache::vector, signals},
      {"flat_store_dword v[0:1], v0",                   Action::store,  MemorySpace::flat,    Scope::device,    Cache::vector, signals},
      {"scratch_load_dword v0, v0, off glc",            Action::load,   MemorySpace::scratch, Scope::wave,      Cache::vector, neither},
      {"global_atomic_add v[0:1], v0, off",             Action::atomic, MemorySpace::global,  Scope::device,    Cache::vector, signals},
      {"buffer_atomic_add v0, off, s[0:3], 0 glc",      Action::atomic, MemorySpace::global,  Scope::device,    Cache::vector, both},
      {"s_load_dword s0, s[0:1], 0",                    Action::load,   MemorySpace::global,  Scope::wave,      Cache::scalar, neither},
      {"s_load_dword s0, s[0:1], 0 glc",                Action::load,   MemorySpace::global,  Scope::device,    Cache::scalar, observes},
      {"s_store_dword s0, s[0:1], 0",                   Action::store,  MemorySpace::global,  Scope::wave,      Cache::scalar, neither},
      {"s_atomic_add s0, s[0:1], 0 glc",                Action::atomic, MemorySpace::global,  Scope::device,    Cache::scalar, both},
      {"ds_read_b32 v0, v0",                            Action::load,   MemorySpace::lds,     Scope::workgroup, Cache::none,   neither},
      {"ds_write_b32 v0, v0",                           Action::store,  MemorySpace::lds,     Scope::workgroup, Cache::none,   neither},
      {"ds_add_rtn_u32 v0, v0, v0",                     Action::atomic, MemorySpace::lds,     Scope::workgroup, Cache::none,   neither},
      {"ds_append v0",                                  Action::atomic, MemorySpace::lds,     Scope::workgroup, Cache::none,   neither},
      {"ds_gws_barrier v0 gds",                    Action::synchronise, MemorySpace::none,    Scope::device,    Cache::none,   both},
      {"s_barrier",                                Action::synchronise, MemorySpace::none,    Scope::workgroup, Cache::none,   neither},
      {"buffer_wbinvl1_vol",                       Action::invalidate,  MemorySpace::none,    Scope::device,    Cache::vector, observes},
      {"s_dcache_inv",                             Action::invalidate,  MemorySpace::none,    Scope::device,    Cache::scalar, observes},
      {"buffer_invl2",                             Action::invalidate,  MemorySpace::none,    Scope::system,    Cache::l2,     observes},
      {"s_dcache_wb",                              Action::write_back,  MemorySpace::none,    Scope::device,    Cache::scalar, signals},
      {"buffer_wbl2",                              Action::write_back,  MemorySpace::none,    Scope::system,    Cache::l2,     signals},
      {"ds_bpermute_b32 v0, v0, v0",                    Action::none,   MemorySpace::none,    Scope::wave,      Cache::none,   neither},
      {"s_memtime s[0:1]",                              Action::none,   MemorySpace::none,    Scope::wave,      Cache::none,   neither},
      {"s_waitcnt vmcnt(0)",                            Action::none,   MemorySpace::none,    Scope::wave,      Cache::none,   neither},
      // clang-format on
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.text);
    const auto effect = analysis::memory_effect(isa::decode(cdna2(), machine_code(row.text, "gfx90a"), 0).value());
    EXPECT_EQ(effect.action, row.action);
    EXPECT_EQ(effect.space, row.space);
    EXPECT_EQ(effect.scope, row.scope);
    EXPECT_EQ(effect.cache, row.cache);
    EXPECT_EQ(effect.may_observe(), (row.talks & observes) != 0);
    EXPECT_EQ(effect.may_signal(), (row.talks & signals) != 0);
  }
}

isa::ControlFlow flow_of(const std::string& source, const char* target = "gfx90a") {
  return isa::trace_control_flow(*Target::parse(target).processor, machine_code(source + "\ns_endpgm", target), 0);
}

// These are the tables of loads, stores and invalidates in the MI300 manual.
TEST(MemoryModel, ReadsScopeBits) {
  constexpr struct {
    const char* text;
    Action action;
    Scope scope;
    bool bypasses_cache;
  } rows[] = {
      // clang-format off
      {"global_load_dword v0, v[0:1], off",         Action::load,       Scope::workgroup, false},
      {"global_load_dword v0, v[0:1], off sc0",     Action::load,       Scope::workgroup, false},
      {"global_load_dword v0, v[0:1], off nt",      Action::load,       Scope::die,       true},
      {"buffer_load_dword v0, off, s[0:3], 0 sc1",  Action::load,       Scope::device,    true},
      {"flat_load_dword v0, v[0:1] sc0 sc1",        Action::load,       Scope::system,    true},
      {"global_store_dword v[0:1], v0, off",        Action::store,      Scope::die,       false},
      {"global_store_dword v[0:1], v0, off sc0",    Action::store,      Scope::die,       false},
      {"global_store_dword v[0:1], v0, off sc1",    Action::store,      Scope::device,    true},
      {"global_atomic_add v0, v[0:1], v0, off sc0", Action::atomic,     Scope::device,    true},
      {"global_atomic_add v[0:1], v0, off sc1",     Action::atomic,     Scope::system,    true},
      {"s_load_dword s0, s[0:1], 0 glc",            Action::load,       Scope::device,    true},
      {"buffer_inv sc0",                            Action::none,       Scope::wave,      false},
      {"buffer_inv sc1",                            Action::invalidate, Scope::device,    false},
      {"buffer_wbl2",                               Action::none,       Scope::wave,      false},
      {"buffer_wbl2 sc0 sc1",                       Action::write_back, Scope::system,    false},
      // clang-format on
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.text);
    const auto effect = analysis::memory_effect(flow_of(row.text, "gfx942").blocks[0].instructions[0]);
    EXPECT_EQ(effect.action, row.action);
    EXPECT_EQ(effect.scope, row.scope);
    EXPECT_EQ(effect.bypasses_cache, row.bypasses_cache);
  }
}

TEST(Loops, AStreamingLoadWatchesOnlyInAKernelThatAsksForItsDie) {
  const std::string load = "global_load_dword v2, v[0:1], off ";
  EXPECT_THAT(analysis::watching_reads(flow_of(load + "sc1", "gfx942")), ElementsAre(0));
  EXPECT_THAT(analysis::watching_reads(flow_of(load + "nt", "gfx942")), IsEmpty());
  EXPECT_THAT(analysis::watching_reads(flow_of(load + "nt\ns_getreg_b32 s0, hwreg(HW_REG_XCC_ID)", "gfx942")),
              ElementsAre(0));
}

std::vector<std::vector<unsigned>> loops_of(const std::string& source, analysis::Cycles cycles) {
  std::vector<std::vector<unsigned>> loops;
  for (const analysis::Loop& loop : analysis::find_loops(flow_of(source), cycles)) loops.push_back(loop.blocks);
  return loops;
}

TEST(Loops, ASpinMayShareItsHeadButPassesNoBarrier) {
  const std::string nest = "head: s_nop 0\ns_cbranch_scc0 head\ns_barrier\ns_cbranch_vccz head";
  EXPECT_THAT(loops_of(nest, analysis::Cycles::all), ElementsAre(ElementsAre(0), ElementsAre(0, 1)));
  EXPECT_THAT(loops_of(nest, analysis::Cycles::spins), ElementsAre(ElementsAre(0)));
}

TEST(Loops, ASecondCallIsNoSpin) {
  const std::string calls = "s_call_b64 s[0:1], f\ns_call_b64 s[0:1], f\ns_endpgm\nf: s_setpc_b64 s[0:1]";
  EXPECT_EQ(loops_of(calls, analysis::Cycles::all).size(), 1);
  EXPECT_THAT(loops_of(calls, analysis::Cycles::spins), IsEmpty());
}

TEST(Loops, APlainLoadWatchesOnlyInALoopThatInvalidatesAndWritesNothing) {
  const auto watching = [](const std::string& rest) {
    return analysis::watching_reads(
        flow_of("head: global_load_dword v2, v[0:1], off\n" + rest + "\ns_cbranch_scc0 head"));
  };
  EXPECT_THAT(watching("s_nop 0"), IsEmpty());
  EXPECT_THAT(watching("buffer_wbinvl1"), ElementsAre(0));
  EXPECT_THAT(watching("buffer_invl2\nds_write_b32 v0, v0"), ElementsAre(0));
  EXPECT_THAT(watching("buffer_wbinvl1\nglobal_store_dword v[0:1], v0, off"), IsEmpty());
  EXPECT_THAT(watching("global_load_dword v2, v[0:1], off glc"), ElementsAre(8));
}

}  // namespace
}  // namespace gcnkit::test
