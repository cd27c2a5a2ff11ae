#include <fmt/format.h>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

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
                 "few.s:2: error: this needs 10 VGPRs, but kernel 'k' declares 4 [register-count]");
}

TEST_F(CheckProgram, SaysWhatATargetLacks) {
  write("gws.s", ".kernel k\nv_mov_b32 v1, 0\ns_mov_b32 m0, 0\nds_gws_barrier v1 gds\n.end_kernel\n");
  output_of("gcnkit check gws.s --grid 64 -mcpu=gfx900");
  expect_failure("gcnkit check gws.s --grid 64 -mcpu=gfx90a", 1, "gws.s:4:");
}

TEST_F(CheckProgram, FindsTheFaultsOfTheGcncListing) {
  const std::string listing = GCNKIT_SOURCE_DIR "/../shared/listings/lccwave.s";
  if (!std::filesystem::exists(listing)) GTEST_SKIP() << listing << " is missing";
  const Outcome outcome =
      run(fmt::format("gcnkit check {0} --grid 256,64 --group 64,1 {1} {1} {1} {1} {1}", listing, "zeros:u32:16"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("can reach GWS resource 0 before"), HasSubstr("carry different counts"),
                                 Not(HasSubstr("uninit"))));
}

TEST_F(CheckProgram, Traces) {
  const Outcome outcome = run("gcnkit run -D MENDED --trace --trace-wave 0,1 --dump-at 12" + launch);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(testing::ContainsRegex(R"(k.s:5: v_lshlrev_b32.* = \[0x400, 0x410, \.\.\. 0x7f0\])"),
                                 testing::ContainsRegex(R"(k.s:11: ds_read_b32.* = \[0x0, 0x1, \.\.\. 0x3f\])"),
                                 HasSubstr("k.s:12: the registers of workgroup 0 wave 1"),
                                 HasSubstr("  v0 = [0x40, 0x41, ... 0x7f]")));
  expect_failure("gcnkit run --trace-wave 1" + launch, 2, "cannot trace wave 0 of workgroup 1");
  expect_failure("gcnkit run --dump-at 99" + launch, 2, "no instruction at line 99");
}

// Lanes that are 16 bytes apart use 8 banks, so half a wave takes 4 cycles. A wave spans 16 lines of memory.
TEST_F(CheckProgram, Profiles) {
  const Outcome outcome = run("gcnkit run -D MENDED --profile" + launch);
  EXPECT_THAT(outcome.err, AllOf(testing::ContainsRegex(" 2 +64.0 +12 +0  k.s:7: ds_write_b32"),
                                 testing::ContainsRegex(" 0 +32  k.s:12: ")));
}

TEST_F(CheckProgram, IsAnOptionOfExec) {
  const std::string command = "gcnkit exec --check -- gcnkit run --device rocr";
  output_of(command + " -D MENDED" + launch);
  expect_failure(command + launch, 1, "[race-lds]");
}

}  // namespace
}  // namespace gcnkit::test
