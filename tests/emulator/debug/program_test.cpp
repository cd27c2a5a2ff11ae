#include "tests/emulator/debug/kernels.hpp"
#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class DebugProgram : public Sandbox {
 protected:
  DebugProgram() { write("k.s", exchange_source); }

  const std::string launch = " --grid 256 zeros:f32:2x128 5";
};

TEST_F(DebugProgram, ReadsCommandsFromAPipeToItsEnd) {
  const Outcome outcome = run("printf 'b 32\\r\\nrun\\nnonsense\\nn\\n\\nn\\np t' | gcnkit debug k.s" + launch);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("33\t    v_add_u32 t, i, t\n"), HasSubstr("$1 = 8\n")));
  EXPECT_THAT(outcome.err, HasSubstr("no command 'nonsense'"));
  EXPECT_THAT(output_of("gcnkit debug k.s -ex run -ex 'p out[1][0]' </dev/null" + launch), HasSubstr("= 130.0"));
}

TEST_F(DebugProgram, TakesABareCodeObjectAndOpenCl) {
  output_of("gcnkit as k.s -o k.co && rm k.s");
  EXPECT_THAT(output_of("printf 'b last\\nr\\nx/i $pc\\nsi\\np v0' | gcnkit debug k.co" + launch),
              AllOf(HasSubstr("v_lshl_add_u32"), HasSubstr("$1 = [")));
  write("k.cl", "kernel void k(global float* out, uint n) {\n  size_t i = get_global_id(0);\n  out[i] = i * n;\n}\n");
  EXPECT_THAT(output_of("printf 'watch out[1][3]\\nr\\np n' | gcnkit debug k.cl" + launch),
              AllOf(HasSubstr("at k.cl:3"), HasSubstr("New value = 655.0"), HasSubstr("$1 = 5")));
  EXPECT_THAT(output_of("printf 'start\\nnext' | gcnkit debug k.cl --cl-option=-O0" + launch),
              HasSubstr("2\t  size_t i"));
}

TEST_F(DebugProgram, LeavesPaddingOutOfTheArguments) {
  output_of("gcnkit as k.s -o k.co && gcnkit dis k.co | sed -E 's/(name: +)(out|n)$/\\1pad/' >padded.s");
  EXPECT_THAT(output_of("gcnkit debug k.co -ex 'info args' </dev/null" + launch), HasSubstr("n = 5"));
  EXPECT_EQ(output_of("gcnkit debug padded.s -ex 'info args' --grid 256 @0=null </dev/null"), "");
}

TEST_F(DebugProgram, ReturnsToThePromptOnCtrlCOrATimeout) {
  write("loop.s", ".kernel k\n.sgpr n\ns_mov_b32 n, 0\nagain:\ns_add_u32 n, n, 1\ns_branch again\n.end_kernel\n");
  write("commands", "echo ready\nrun\nprint n > 0\n");
  EXPECT_THAT(
      output_of("gcnkit debug loop.s --grid 64 <commands >log & "
                "until grep -qs '= ' log; do sleep 0.1; grep -qs ready log && kill -INT $!; done; wait $! && cat log"),
      AllOf(HasSubstr("Interrupted"), HasSubstr("$1 = ")));
  EXPECT_THAT(output_of("gcnkit debug loop.s --grid 64 --timeout 0.2 <commands"), HasSubstr("timed out"));
  EXPECT_THAT(
      output_of("gcnkit debug loop.s --grid 1 --timeout 0.2 -ex start -ex 'stepi 4000000000' </dev/null | tail"),
      HasSubstr("timed out"));
}

TEST_F(DebugProgram, SharesItsFiltersAndFormatsWithTheTracer) {
  EXPECT_THAT(
      run("gcnkit run k.s --dump-at 'last workgroup 1 if $wave == 1' --dump 'tile[0][1]' --dump '/x own lanes 2'" +
          launch)
          .err,
      HasSubstr("k.s:36: in workgroup 1 wave 1\n  tile[0][1] = 2.0\n  own lanes 2 = 0x108\n"));
  EXPECT_THAT(run("gcnkit run k.s --trace-if '$line == 23' --trace-lanes 1-2 --trace-format bf16" + launch).err,
              AllOf(HasSubstr("(value) = [(0.0, 1.0), (0.0, 2.0)]"), Not(HasSubstr("k.s:22"))));
  expect_failure("gcnkit run k.s --trace-if valeu" + launch, 2, "'valeu'");
  write("product.s", product_source);
  EXPECT_THAT(run("gcnkit run product.s -mcpu=gfx90a --grid 64 --trace").err,
              AllOf(HasSubstr("(d) = f32[16][16], D of"), HasSubstr("the first 8 x 8\n  [0]")));
}

}  // namespace
}  // namespace gcnkit::test
