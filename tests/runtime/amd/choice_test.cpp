// Which device the programs take on a machine with an AMD GPU.
#include <string>

#include <fmt/core.h>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr const char* emulated = "device: (cpu|cuda) ";

class Choice : public Sandbox {
 protected:
  Choice() { std::filesystem::copy_file(GCNKIT_TEST_KERNELS, path("k.s")); }

  /// What a command that has to succeed says on a machine with this GPU.
  std::string log_on(const std::string& gpu, const std::string& command) const {
    return output_of(fmt::format("gcnkit exec --cus 4 -mcpu={} -- {} 2>&1", gpu, command));
  }

  const std::string launch = "gcnkit run k.s --kernel nothing --grid 64 zeros:u8:4";
};

// KFD does not support this chip, so only drm can reach it.
TEST_F(Choice, NoProgramUsesDrmUnlessItIsAskedFor) {
  for (const std::string& program : {launch, std::string("gcnkit-wave --size 16 --steps 1 --kernel plain --json"),
                                     std::string("gcnkit-sample transpose --size 8,8")}) {
    EXPECT_THAT(log_on("gfx701", program), ContainsRegex(emulated));
    EXPECT_THAT(log_on("gfx701", program + " --device drm:0"), HasSubstr("device: drm "));
  }
  EXPECT_THAT(log_on("gfx701", "gcnkit info"), HasSubstr("only with --device drm"));
  const std::string report = log_on("gfx701", "gcnkit selftest");
  const size_t drm = report.find("\ndrm: ");
  EXPECT_THAT(report.substr(drm, report.find("\ncuda") - drm),
              AllOf(HasSubstr("only with --device drm"), Not(HasSubstr(" ok "))));
}

TEST_F(Choice, ACardThatIsHiddenFromRocrIsNotUsed) {
  EXPECT_THAT(log_on("gfx900", "env ROCR_VISIBLE_DEVICES=0 " + launch), HasSubstr("device: rocr "));
  EXPECT_THAT(log_on("gfx900", "env ROCR_VISIBLE_DEVICES=-1 " + launch), ContainsRegex(emulated));
  EXPECT_THAT(log_on("gfx900", "env ROCR_VISIBLE_DEVICES=-1 gcnkit info"),
              ContainsRegex("rocr: not usable: [^\n]*ROCR_VISIBLE_DEVICES=-1"));
}

TEST_F(Choice, TheVariableOfTheTestsHidesTheCardFromBothDevices) {
  for (const std::string device : {"rocr", "drm"}) {
    expect_failure(fmt::format("gcnkit exec -- env GCNKIT_HIDE_AMD_GPUS=1 {} --device {}", launch, device), 2,
                   "GCNKIT_HIDE_AMD_GPUS is set");
  }
}

TEST_F(Choice, AnIndexCountsTheDevicesOfItsKind) {
  for (const std::string kind : {"rocr", "drm", "cpu"}) {
    EXPECT_THAT(log_on("gfx900", fmt::format("{} --device {}:0", launch, kind)), HasSubstr("device: " + kind));
    for (const std::string& program : {launch, std::string("gcnkit info"), std::string("gcnkit selftest")}) {
      expect_failure(fmt::format("gcnkit exec -- {} --device {}:1", program, kind), 2,
                     fmt::format("device '{0}:1' is not usable: there is only {0}:0", kind));
    }
  }
  for (const std::string text : {"cpu:", "cpu:-1", "cpu:x", "cpu:0:0", "cpu:4294967296"}) {
    expect_failure("gcnkit info --device " + text, 2, "not of the form cpu:N");
  }
}

TEST_F(Choice, ASourceThatTheCardCannotTakeGoesOnToTheNextDevice) {
  write("gws.s", R"(
    .include "gcnkit/gws.inc"
    .kernel k
        gws ds_gws_sema_v
    .end_kernel)");
  for (const std::string file : {"gws.s", "- <gws.s"}) {
    EXPECT_THAT(log_on("gfx803", "gcnkit run --grid 1 --gws-init 0=0 " + file),
                AllOf(ContainsRegex(emulated + std::string(".* as gfx803")), HasSubstr("use --device drm")));
  }
  EXPECT_THAT(log_on("gfx803", "gcnkit run --grid 1 --gws-init 0=0 gws.s --device drm"), HasSubstr("device: drm "));

  write("packed.s", ".kernel k\nv_pk_add_u16 v1, v0, v0\n.end_kernel");
  EXPECT_THAT(log_on("gfx803", "gcnkit run --grid 1 packed.s"),
              AllOf(ContainsRegex(emulated + std::string(".* as gfx900")), HasSubstr("cannot take this code")));
  expect_failure("gcnkit exec -mcpu=gfx803 -- gcnkit run --grid 1 packed.s --device rocr", 1, "v_pk_add_u16");
}

TEST_F(Choice, AMistakeIsToldForTheCardsTarget) {
  write("dot.s", ".kernel k\nv_dot2_u32_u16 v1, v0, v0, v0\nv_mistake v1\n.end_kernel");
  const Outcome outcome = run("gcnkit exec -mcpu=gfx906 -- gcnkit run --grid 1 dot.s");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("dot.s:3"), Not(HasSubstr("dot.s:2"))));
}

TEST_F(Choice, ARocrThatWillNotStartIsBlamedOnGfx8OnlyIfThereIsOne) {
  const std::string info = "env LD_LIBRARY_PATH='" GCNKIT_FAILING_ROCR "' gcnkit info";
  EXPECT_THAT(log_on("gfx803", info), ContainsRegex("rocr: not usable: [^\n]*ROCm 7[^\n]*renderD128"));
  EXPECT_THAT(log_on("gfx900", info), HasSubstr("rocr: not usable: cannot start ROCr: a generic error\n"));
}

}  // namespace
}  // namespace gcnkit::test
