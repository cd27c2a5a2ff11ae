#include <fmt/format.h>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// In LLVM's syntax. The code starts at line 4.
std::string kernel(const std::string& name, const std::string& code, unsigned vgprs = 4, const std::string& more = "") {
  return fmt::format(
      ".text\n.p2align 8\n{0}:\n{1}\n.rodata\n.p2align 6\n.amdhsa_kernel {0}\n.amdhsa_next_free_vgpr {2}\n"
      ".amdhsa_next_free_sgpr 8 {3}\n.end_amdhsa_kernel\n",
      name, code, vgprs, more.empty() ? "" : "\n" + more);
}

class CheckProgram : public Sandbox {
 protected:
  CheckProgram() {
    write("k.s", R"(.kernel exchange
.args out: u32*
.lds tile: u32[512]
.vgpr own, other, value
    v_lshlrev_b32 own, 4, local_id_x
    v_xor_b32 other, 1024, own
    ds_write_b32 own, local_id_x
.ifdef MENDED
    s_barrier
.endif
    ds_read_b32 value, other
    global_store_dword own, value, out
.end_kernel
)");
  }

  const std::string launch = " k.s --grid 128 zeros:u32:512";
};

TEST_F(CheckProgram, ReportsAsACompilerDoes) {
  const Outcome faulty = run("gcnkit check" + launch);
  EXPECT_EQ(faulty.status, 1);
  EXPECT_THAT(
      faulty.err,
      AllOf(HasSubstr("k.s:11: error: read after write: workgroup 0 wave 0 lane 0 reads LDS array 'tile' + 1024"),
            HasSubstr("k.s:7: note: "), HasSubstr("k.s:11: fix: ")));
  EXPECT_THAT(run("gcnkit check --json" + launch).out,
              AllOf(HasSubstr(R"("kind": "race-lds")"), HasSubstr(R"("line": 11)")));
  EXPECT_EQ(output_of("gcnkit check -D MENDED --json --schedule 5" + launch + " | tr -d ' \n'"), R"({"findings":[]})");
  EXPECT_THAT(run("gcnkit check k.s").err, HasSubstr("no findings from the static checks"));
  expect_failure("gcnkit check k.s --grid 128", 2, "argument");
  expect_failure("gcnkit check --device cuda" + launch, 2, "cpu device");
}

TEST_F(CheckProgram, CountsRegisters) {
  write("few.s",
        "k:\nv_mov_b32 v9, 0\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 4\n"
        ".amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n");
  expect_failure("gcnkit check few.s", 1,
                 "few.s:2: error: this needs 10 VGPRs, but kernel 'k' is given 4 [register-count]");
}

TEST_F(CheckProgram, OnlyNotesRegistersThatTheWaveHasAnyway) {
  write("rounded.s", kernel("k", "v_mov_b32 v6, 0\ns_endpgm", 5));
  const Outcome rounded = run("gcnkit check rounded.s --grid 64");
  EXPECT_EQ(rounded.status, 0);
  EXPECT_THAT(rounded.err, HasSubstr("rounded.s:4: note: this needs 7 VGPRs"));

  const std::string check = "gcnkit check -mcpu=gfx90a --grid 64 unified.s";
  write("unified.s", kernel("k", "v_mov_b32 v8, 0\ns_endpgm", 16, ".amdhsa_accum_offset 8"));
  output_of(check);
  write("unified.s", kernel("k", "v_mov_b32 v8, 0\nv_accvgpr_write_b32 a0, 2\ns_endpgm", 16, ".amdhsa_accum_offset 8"));
  expect_failure(check, 1, "v8 and a0 are one register");
}

TEST_F(CheckProgram, OnlyNotesCodeThatNeverRan) {
  const std::string code =
      "s_cmp_eq_u32 s0, 1\ns_cbranch_scc1 dead\ns_endpgm\ndead:\nds_read_b32 v1, v0\nv_add_u32 v9, v1, v2";
  write("dead.s", kernel("k", code + "\ns_endpgm"));
  const Outcome unused = run("gcnkit check dead.s --grid 64");
  EXPECT_EQ(unused.status, 0);
  for (const char* kind : {"missing-waitcnt", "uninit-register", "register-count"}) {
    EXPECT_THAT(unused.err, ContainsRegex(fmt::format("dead.s:9: note: on a path that no wave took[^\n]*{}", kind)));
  }
  expect_failure("gcnkit check dead.s --grid 128 --group 64", 1, "[register-count]");

  write("dead.s", kernel("k", code));
  output_of("gcnkit check dead.s --grid 64");
  expect_failure("gcnkit check dead.s --grid 128 --group 64", 1, "dead.s:9: fix: add s_endpgm\n1 finding");
}

TEST_F(CheckProgram, AcceptsFindings) {
  output_of("gcnkit check --allow hazard --allow race-lds" + launch);
  expect_failure("gcnkit check --allow race-global" + launch, 1, "[race-lds]");
  expect_failure("gcnkit check --allow race" + launch, 2, "the kinds are race-lds, race-global");

  write("past.s", R"(.kernel k
.args out: u32*
.lds t: u32[4]
.vgpr at, x
.macro clear
    ds_read_b32 x, at
.endm
    v_mov_b32 at, 0xf00000
    ds_read_b32 x, at  // gcnkit: allow hazard, out-of-bounds
    clear  ; gcnkit: allow out-of-bounds
.if CASE == 1
    ds_read_b32 x, at  // gcnkit: allow out-of-bound
.elseif CASE == 2
    global_store_dword at, at, out
.endif
.end_kernel
)");
  const std::string check = "gcnkit check past.s --grid 64 zeros:u32:1 -D CASE=";
  output_of(check + "0");
  expect_failure(check + "1", 1, "past.s:12: error: ");
  expect_failure(check + "1", 1, "past.s:12: note: unknown kind of finding 'out-of-bound'");
  expect_failure(check + "2 --allow out-of-bounds", 3, "past.s:14");
}

TEST_F(CheckProgram, SpeaksOpenClToOpenCl) {
  write("k.cl", R"(kernel void k(global int* out) {
  local int tile[128];
  tile[get_local_id(0)] = out[get_local_id(0)];
  out[get_local_id(0)] = tile[get_local_id(0) ^ 64];
  out[128] += 1;  // gcnkit: allow race-global
})");
  const Outcome outcome = run("gcnkit check ./k.cl --grid 128 --group 128 zeros:i32:129");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("fix: add barrier(CLK_LOCAL_MEM_FENCE)"), Not(HasSubstr("s_barrier")),
                                 HasSubstr("\n1 finding\n")));
}

TEST_F(CheckProgram, LimitsWhatItPrints) {
  std::string code;
  for (unsigned i = 0; i < 25; ++i) code += "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n";
  write("many.s", kernel("k", code + "s_endpgm"));
  EXPECT_EQ(output_of("gcnkit check many.s 2>&1 | grep -c error:"), "10\n");
  expect_failure("gcnkit check many.s", 1, "further missing-waitcnt findings are not shown\n25 findings");
  EXPECT_EQ(output_of("gcnkit check many.s --json | grep -c missing-waitcnt"), "25\n");
}

TEST_F(CheckProgram, TellsATimeoutFromADeadlock) {
  write("long.s", kernel("k", "again:\ns_add_u32 s0, s0, 1\ns_cbranch_scc0 again\ns_endpgm"));
  const Outcome outcome = run("gcnkit check long.s --grid 64 --timeout 0.05 --allow deadlock");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("[timeout]"), Not(HasSubstr("deadlock"))));
}

// If the waves took turns, this would run for minutes.
TEST_F(CheckProgram, GetsThroughAContendedCompareAndSwap) {
  write("sum.cl", R"(kernel void k(volatile global uint* sum) {
  for (uint seen = *sum; atomic_cmpxchg(sum, seen, seen + 1) != seen;) seen = *sum;
})");
  output_of("gcnkit check sum.cl --grid 32768 --timeout 60 zeros:u32:1");
}

TEST_F(CheckProgram, FindsCodeThatRunsPastItsEnd) {
  write("open.s", kernel("first", "v_mov_b32 v1, 0") + kernel("sound", "s_endpgm") + kernel("last", "v_mov_b32 v1, 0"));
  expect_failure("gcnkit check open.s --kernel first", 1, "open.s:4: error: control runs past");
  expect_failure("gcnkit check open.s --kernel last --grid 64", 1, "open.s:24: fix: add s_endpgm\n1 finding");
  output_of("gcnkit check open.s --kernel sound");
}

TEST_F(CheckProgram, NotesWhatIsOnlyDoubtful) {
  write("doubts.s", R"(.kernel k
.lds a: u32[64], b: u32[64]
.sgpr turn
.vgpr at
    v_lshlrev_b32 at, 2, local_id_x
    ds_write_b32 at, at offset:a + 4 * SLIP
    s_mov_b32 turn, 2
again:
    v_cmpx_gt_u32 vcc, 0, at
.if SLIP == 0
    s_mov_b64 exec, -1
.endif
    s_sub_u32 turn, turn, 1
    s_cbranch_scc0 again
    ds_write_b32 at, at offset:b
.end_kernel
)");
  const Outcome outcome = run("gcnkit check doubts.s --grid 64 -D SLIP=1");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("doubts.s:6: note: the lanes of this access run on from LDS array 'a' into 'b'"),
                    HasSubstr("doubts.s:14: note: workgroup 0 wave 0 goes round this loop without"),
                    HasSubstr("doubts.s:15: note: this store ran, but never with an active lane")));
  EXPECT_EQ(run("gcnkit check doubts.s --grid 64 -D SLIP=0").err, "no findings\n");
}

TEST_F(CheckProgram, SaysWhatATargetLacks) {
  write("gws.s", ".kernel k\nv_mov_b32 v1, 0\ns_mov_b32 m0, 0\nds_gws_barrier v1 gds\n.end_kernel\n");
  output_of("gcnkit check gws.s --grid 64 -mcpu=gfx900");
  expect_failure("gcnkit check gws.s --grid 64 -mcpu=gfx90a", 1, "gws.s:4:");
}

// Nothing holds the other workgroups until the first has initialised the barrier. And a listing's barrier has no
// operand, so it takes v0, which is the lane's id and differs between waves.
TEST_F(CheckProgram, FindsTheFaultsOfAGcncListing) {
  write("meet.s", R"(.user_sgpr = 8
.user_dims = 1
.uax.uav10
.ue(0) PTR_UAV_TABLE slot= 0 s[2:3]
.ue(1) IMM_CONST_BUFFER slot= 1 s[4:7]
.nvgpr: 4
.nsgpr: 16
s_mov_b32 m0, 0
s_cmp_eq_u32 s8, 0
s_cbranch_scc0 arrive
v_mov_b32 v1, 3
gs_gws_init v1 offset0:0
s_waitcnt lgkmcnt(0)
arrive:
gs_gws_barrier offset0:0
s_waitcnt lgkmcnt(0)
s_endpgm
.end meet
)");
  const Outcome outcome = run("gcnkit check meet.s --grid 256 --group 128 zeros:u32:16");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("can reach GWS resource 0 before"), HasSubstr("carry different counts"),
                                 Not(HasSubstr("uninit"))));
}

TEST_F(CheckProgram, Traces) {
  const Outcome outcome = run("gcnkit run -D MENDED --trace --trace-wave 0,1 --dump-at 12" + launch);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(ContainsRegex(R"(k.s:5: v_lshlrev_b32.* = \[0x400, 0x410, \.\.\. 0x7f0\])"),
                                 ContainsRegex(R"(k.s:11: ds_read_b32.* = \[0x0, 0x1, \.\.\. 0x3f\])"),
                                 HasSubstr("k.s:12: the registers of workgroup 0 wave 1"),
                                 HasSubstr("  v0 (local_id_x) = [0x40, 0x41, ... 0x7f]")));
  expect_failure("gcnkit run --trace-wave 1" + launch, 2, "cannot trace wave 0 of workgroup 1");
  expect_failure("gcnkit run --dump-at 99" + launch, 2, "no instruction at line 99");
}

TEST_F(CheckProgram, DumpsAtTheUsersLabelsAndMacroCalls) {
  write("meet.s", R"(.include "gcnkit/barrier.inc"
.kernel meet
.args state: u32*
    grid_barrier_init state
.rept 0
)" + std::string(44, '\n') +
                      R"(.endr
label:
    grid_barrier
.end_kernel
)");
  // The include has an instruction at line 51 too.
  for (const std::string line : {"51", "52", "meet.s:52"}) {
    EXPECT_EQ(output_of("gcnkit run meet.s --grid 64 zeros:u32:4 --dump-at " + line + " 2>&1 | grep 'the registers'"),
              "meet.s:52: the registers of workgroup 0 wave 0\n");
  }
  expect_failure("grep -v _init meet.s | gcnkit as - -o k.co", 1, "call grid_barrier_init first");
}

TEST_F(CheckProgram, TracingKeepsTheAssemblersWarnings) {
  write("unset.s", ".kernel k\n.vgpr a, b\nv_mov_b32 a, b\n.end_kernel\n");
  expect_failure("gcnkit run unset.s --grid 1 --trace -Werror", 1, "no path to here writes it");
  expect_failure("gcnkit check unset.s", 1, "(b) is read, but no path");
}

// Lanes that are 16 bytes apart use 8 banks, so half a wave takes 4 cycles. A wave spans 16 lines of memory.
TEST_F(CheckProgram, Profiles) {
  const Outcome outcome = run("gcnkit run -D MENDED --profile" + launch);
  EXPECT_THAT(outcome.err,
              AllOf(ContainsRegex(" 2 +64.0 +12 +0  k.s:7: ds_write_b32"), ContainsRegex(" 0 +32  k.s:12: ")));
}

TEST_F(CheckProgram, IsAnOptionOfExec) {
  const std::string command = "gcnkit exec --check -- gcnkit run --device rocr";
  output_of(command + " -D MENDED" + launch);
  expect_failure(command + launch, 1, "[race-lds]");
  expect_failure(command + launch, 1, "the kernel is exchange");
  output_of("gcnkit exec --check --allow race-lds -- gcnkit run --device rocr" + launch);
  expect_failure("gcnkit exec --allow race-lds -- true", 2, "--allow needs --check");
}

TEST_F(CheckProgram, HearsFromEveryProcessUnderExec) {
  const std::string shell = "gcnkit exec --check -- sh -c ";
  output_of(shell + "'gcnkit run --device rocr -D MENDED" + launch + "; true'");
  expect_failure(shell + "'gcnkit run --device rocr" + launch + "; true'", 1, "[race-lds]");
  expect_failure(shell + "'gcnkit run --device cpu -D MENDED" + launch + "'", 1, "saw no launch");
  write("copy.s", ".kernel __amd_rocclr_copyBuffer\ns_nop 0\n.end_kernel\n");
  expect_failure(shell + "'gcnkit run --device rocr copy.s --grid 1'", 1, "saw no launch");
  EXPECT_EQ(run(shell + "'exit 7'").status, 7);
  EXPECT_EQ(output_of(shell + "'kill $PPID; exec sleep 60'; echo $?"), "143\n");
}

TEST_F(CheckProgram, TracesMatrixResultsAsReals) {
  write("mfma.s", ".kernel k\n.vgpr x, d[4]\nv_mov_b32 x, 1.5\nv_mfma_f32_4x4x1f32 d, x, x, 0\n.end_kernel\n");
  EXPECT_THAT(run("gcnkit run mfma.s -mcpu=gfx90a --grid 64 --trace").err, HasSubstr("[0][3] 2.25 2.25"));
}

}  // namespace
}  // namespace gcnkit::test
