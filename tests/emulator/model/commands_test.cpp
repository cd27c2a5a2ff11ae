// `gcnkit run` and `gcnkit bench` on the model, as users run them.
#include <llvm/Support/JSON.h>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class ModelCommands : public Sandbox {
 protected:
  ModelCommands() {
    write("a<&b.s", R"(.kernel twice
.args data: u32*
.group 64
.sgpr now[2]
.vgpr at, x
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword x, at, data
    v_add3_u32 x, x, local_id_x, local_id_x
    global_store_dword at, x, data
    s_memtime now
.end_kernel
)");
  }

  static llvm::json::Object object_of(const std::string& text) {
    return *llvm::cantFail(llvm::json::parse(text)).getAsObject();
  }

  const std::string launch = "gcnkit run 'a<&b.s' -mcpu=gfx942 --grid 64 zeros:u32:64 ";
};

TEST_F(ModelCommands, RunGivesResultsAndAProfile) {
  const Outcome outcome = run(launch + "--device model --profile --print data");
  EXPECT_THAT(outcome.out, ContainsRegex("124.126"));
  EXPECT_THAT(outcome.err, ContainsRegex("vector memory, for line 7 +a<&b.s:8: v_add3_u32.*MI300X.*bound by: launch"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("note:")));
  EXPECT_THAT(run(launch + "--device cpu").err, HasSubstr("note: kernel 'twice' reads the clock"));
}

TEST_F(ModelCommands, RunWritesJsonAndTimelines) {
  const llvm::json::Object estimate = object_of(output_of(launch + "--json --timeline t.svg --timeline t.json"));
  EXPECT_GT(estimate.getInteger("cycles"), 200);
  EXPECT_EQ(estimate.getArray("lines")->back().getAsObject()->getString("file"), "a<&b.s");
  EXPECT_THAT(read("t.svg"), HasSubstr("a&lt;&amp;b.s:8"));
  const llvm::json::Object trace = object_of(read("t.json"));
  const llvm::json::Object& last = *trace.getArray("traceEvents")->back().getAsObject();
  EXPECT_EQ(last.getString("ph"), "X");
  EXPECT_NEAR(*last.getNumber("ts") + *last.getNumber("dur"), *estimate.getInteger("cycles") / 2100.0, 0.001);

  expect_failure(launch + "--device cpu --json", 2, "--json needs --device model");
  expect_failure(launch + "--timeline t.png", 2, "'t.png' ends in neither .svg nor .json");
  expect_failure(launch + "--timeline missing/t.svg", 2, "missing");
}

TEST_F(ModelCommands, RunReportsAFaultOutsideTheSample) {
  write("stray.s", R"(.kernel stray
.args data: u32*
.group 256
.vgpr at
.rept 64
    v_mov_b32 at, 4096
.endr
    s_cmp_eq_u32 group_id_x, 12345
    s_cbranch_scc0 done
    global_store_dword at, at, data
done:
.end_kernel
)");
  const std::string stray = "gcnkit run stray.s -mcpu=gfx942 --device model --grid 5120000 zeros:u32:64 ";
  expect_failure(stray, 3, "workgroup 12345");
  EXPECT_THAT(run(stray + "--time-only").err, HasSubstr("an estimate"));
  expect_failure(stray + "--time-only --print data", 2, "--time-only leaves no results");
}

TEST_F(ModelCommands, RunPrintsOnceWhatASampledKernelPrints) {
  write("hello.cl", R"(kernel void hello(global float* x) {
  for (int i = 0; i < 16; ++i) x[get_global_id(0)] += 1;
  if (get_global_id(0) % 3000000 == 0) printf("item %d\n", (int)get_global_id(0));
})");
  const std::string err = run("gcnkit run hello.cl -mcpu=gfx942 --device model --profile --grid 4194304 --group 256 "
                              "zeros:f32:4194304 2>&1 | grep -oE '^item.*|timed from' | sort >&2")
                              .err;
  EXPECT_EQ(err, "item 0\nitem 3000000\ntimed from\n");
}

TEST_F(ModelCommands, StencilShowsAShortTimeAsAnEstimate) {
  write("add.stencil", "u = u + 1");
  EXPECT_THAT(run("gcnkit stencil add.stencil --device model --steps 2 --shape 8,8 u=0").err,
              ContainsRegex(R"(2 steps in [0.]*[1-9][0-9.]* ms \(an estimate\): [0.]*[1-9])"));
}

TEST_F(ModelCommands, BenchLabelsItsEstimates) {
  const std::string json = output_of("gcnkit bench --device model -mcpu=gfx90a --cus 2 --quick --json --svg plot.svg");
  EXPECT_EQ(object_of(json).getBoolean("estimated"), true);
  EXPECT_THAT(json, HasSubstr(R"("median":4,"min":4,"series":"modelled","x":256)"));
  EXPECT_THAT(read("plot.svg"), HasSubstr("These are estimates"));
}

}  // namespace
}  // namespace gcnkit::test
