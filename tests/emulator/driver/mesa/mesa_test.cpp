// Debian's Mesa over the simulated driver: Vulkan through RADV, OpenGL through radeonsi, and OpenCL through Clover.
#include <fmt/core.h>

#include "tests/emulator/driver/mesa/host.hpp"
#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// A way to the GPU. Each shader is BODY in the language's frame, which gives it `i`, its index in the workgroup, and
/// `value`, which starts as its input and ends as its result.
struct Route {
  std::string name;
  std::string host;
  std::string library;  ///< of Mesa's driver
  std::string frame;
  std::string compile{};  ///< a command that turns the file `shader` into what the host takes
};

const std::string glsl = R"(#version 450
  layout(local_size_x = 128) in;
  layout(std430, binding = 0) buffer Values { uint values[]; };
  layout(r32ui, binding = 1) uniform uimage2D picture;
  shared uint tile[128];
  void main() {
    uint i = gl_LocalInvocationID.x, value = values[gl_GlobalInvocationID.x];
    BODY
    values[384u + gl_GlobalInvocationID.x] = value;
  })";

const std::string hlsl = R"(
  #define barrier GroupMemoryBarrierWithGroupSync
  [[vk::binding(0)]] RWStructuredBuffer<uint> values;
  groupshared uint tile[128];
  [numthreads(128, 1, 1)] void main(uint i : SV_GroupIndex, uint3 id : SV_DispatchThreadID) {
    uint value = values[id.x];
    BODY
    values[384u + id.x] = value;
  })";

const std::string opencl_c = R"(
  kernel void run(global uint* values) {
    local uint tile[128];
    uint i = get_local_id(0), value = values[get_global_id(0)];
    #define barrier() barrier(CLK_LOCAL_MEM_FENCE)
    BODY
    values[384u + get_global_id(0)] = value;
  })";

const Route vulkan{"VulkanGlsl", "vulkan_host", "libvulkan_radeon.so", glsl,
                   "glslangValidator -V -S comp shader -o shader"};
const Route vulkan_hlsl{"VulkanHlsl", "vulkan_host", "libvulkan_radeon.so", hlsl,
                        "glslangValidator -V -D -e main -S comp shader -o shader"};
const Route opengl{"OpenGl", "opengl_host", "dri/radeonsi_dri.so", glsl};
const Route opencl{"OpenCl", "opencl_host", "libMesaOpenCL.so.1", opencl_c};

const std::string mirror = "tile[i] = value; barrier(); value = tile[127u - i];";

uint32_t mirrored(uint32_t id) { return id / group_size * group_size + (group_size - 1 - id % group_size); }

std::string results(const auto& result_of) {
  std::string text;
  for (uint32_t id = 0; id < item_count; ++id) text += fmt::format("{} ", result_of(id));
  return text;
}

class Mesa : public Sandbox {
 protected:
  bool has(const Route& route) const {
    return run(fmt::format("command -v {} && ls /usr/lib/*/{} && {{ [[ -z '{}' ]] || command -v glslangValidator; }}",
                           route.host, route.library, route.compile))
               .status == 0;
  }

  Outcome launch(const Route& route, const std::string& options, const std::string& body,
                 const std::string& arguments = "") const {
    std::string source = route.frame;
    write("shader", source.replace(source.find("BODY"), 4, body));
    if (!route.compile.empty()) output_of(route.compile);
    // Loading the other platforms of OpenCL takes time.
    return run(fmt::format("OCL_ICD_VENDORS=mesa.icd gcnkit exec {} -- {} shader {}", options, route.host, arguments));
  }

  static void expect_clean(const Outcome& outcome, const std::string& expected) {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, Not(AnyOf(HasSubstr("gcnkit"), HasSubstr("entry+"))));
    EXPECT_EQ(outcome.out, expected);
  }
};

#define SKIP_WITHOUT(route) \
  if (!has(route)) GTEST_SKIP() << "the packages for " << (route).name << " in scripts/packages.txt are not installed"

class EveryRoute : public Mesa, public testing::WithParamInterface<std::tuple<const Route*, std::string>> {
 protected:
  void SetUp() override { SKIP_WITHOUT(route()); }

  static const Route& route() { return *std::get<0>(GetParam()); }
  Outcome check(const std::string& body) const {
    return launch(route(), "--check -mcpu=" + std::get<1>(GetParam()), body);
  }

  void expect_finding(const std::string& body, const std::string& kind, const std::string& instruction) const {
    const Outcome outcome = check(body);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("[" + kind + "]"), ContainsRegex("\n *>.* " + instruction)));
  }
};
INSTANTIATE_TEST_SUITE_P(Mesa, EveryRoute,
                         testing::Combine(testing::Values(&vulkan, &vulkan_hlsl, &opengl, &opencl),
                                          testing::Values("gfx803", "gfx900")),
                         [](const auto& test) {
                           return std::get<0>(test.param)->name + '_' + std::get<1>(test.param);
                         });

TEST_P(EveryRoute, AMissingBarrierIsFound) {
  expect_clean(check(mirror), results(mirrored));
  expect_finding("tile[i] = value; value = tile[127u - i];", "race-lds", "ds_");
}

TEST_P(EveryRoute, ABarrierInDivergentControlFlowIsFound) {
  expect_clean(check("tile[i] = value; barrier(); if (i < 40u) { value = tile[i + 1u]; }"),
               results([](uint32_t id) { return id % group_size < 40 ? id + 1 : id; }));
  expect_finding("tile[i] = value; if (i < 40u) { barrier(); value = tile[i + 1u]; }", "divergent-barrier",
                 "s_barrier");
}

TEST_P(EveryRoute, SharedMemoryThatWasNeverSetIsFound) {
  const std::string rest = " barrier(); value = tile[127u - i];";
  expect_clean(check("tile[i] = 0u; if (i < 100u) { tile[i] = value; }" + rest),
               results([](uint32_t id) { return mirrored(id) % group_size < 100 ? mirrored(id) : 0; }));
  expect_finding("if (i < 100u) { tile[i] = value; }" + rest, "uninit-lds", "ds_read");
}

TEST_F(Mesa, AWaveKnowsItsPlaceInTheWorkgroup) {
  for (const Route* route : {&vulkan, &opengl}) {
    SKIP_WITHOUT(*route);
    expect_clean(launch(*route, "--check", "value = gl_LocalInvocationIndex;"),
                 results([](uint32_t id) { return id % group_size; }));
  }
}

TEST_F(Mesa, ALoadOnOneSideOfABranchIsClean) {
  SKIP_WITHOUT(vulkan);
  expect_clean(launch(vulkan, "--check", "value = i < 40u ? values[value + 1u] : 0u;"),
               results([](uint32_t id) { return id % group_size < 40 ? id + 1 : 0; }));
}

TEST_F(Mesa, AShaderHasScratch) {
  for (const Route* route : {&vulkan, &opengl}) {
    SKIP_WITHOUT(*route);
    for (const std::string gpu : {"gfx803", "gfx900"}) {
      expect_clean(launch(*route, "--check -mcpu=" + gpu,
                          "uint own[300]; for (uint k = 0u; k < 300u; ++k) own[(k + i) % 300u] = k * value;"
                          "value = own[(2u * i + 5u) % 300u];"),
                   results([](uint32_t id) { return (id % group_size + 5) * id; }));
    }
  }
}

TEST_F(Mesa, OlderAndNewerChipsWork) {
  for (const Route* route : {&vulkan, &opengl}) {
    SKIP_WITHOUT(*route);
    for (const std::string gpu : {"gfx600", "gfx701", "gfx802", "gfx906"}) {
      SCOPED_TRACE(route->name + " on " + gpu);
      expect_clean(launch(*route, "-mcpu=" + gpu, mirror), results(mirrored));
    }
  }
}

TEST_F(Mesa, VulkanHasEachGpuAndNoCpu) {
  SKIP_WITHOUT(vulkan);
  expect_clean(launch(vulkan, "--gpus 2 --check", mirror, "1"), results(mirrored));
  EXPECT_THAT(launch(vulkan, "--gpus 2", mirror, "2").err, HasSubstr("there is no such GPU"));
  if (run("command -v vulkaninfo").status != 0) GTEST_SKIP() << "vulkaninfo is not installed";
  const Outcome info = run("gcnkit exec -- vulkaninfo");
  EXPECT_EQ(info.status, 0);
  EXPECT_THAT(info.out, AllOf(HasSubstr("RADV VEGA10"), Not(HasSubstr("llvmpipe"))));
  EXPECT_THAT(info.err, Not(HasSubstr("gcnkit")));
}

TEST_F(Mesa, ImagesAreRefused) {
  for (const Route* route : {&vulkan, &opengl}) {
    SKIP_WITHOUT(*route);
    const Outcome outcome = launch(*route, "", "value = imageLoad(picture, ivec2(i, 0)).x;");
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("image_load"), HasSubstr("only compute on buffers is simulated")));
  }
}

TEST_F(Mesa, DrawingIsRefused) {
  SKIP_WITHOUT(opengl);
  write("point", "#version 450\nvoid main() { gl_Position = vec4(0, 0, 0, 1); }");
  expect_failure("gcnkit exec -- opengl_host point draw", 1, "the program draws");
}

TEST_F(Mesa, ALostJobGivesNoResults) {
  for (const Route* route : {&vulkan, &opengl, &opencl}) {
    SKIP_WITHOUT(*route);
    const Outcome outcome = launch(*route, "--job-timeout 0.2",
                                   "for (uint k = 0u; k < 2000000000u; ++k) value = values[value % 384u] * 3u + k;");
    EXPECT_EQ(outcome.status, 1) << route->name;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("timed out"), HasSubstr("--job-timeout")));
  }
}

TEST_F(Mesa, FallingBackOnTheCpuIsNotSilent) {
  SKIP_WITHOUT(opengl);
  const Outcome outcome = launch(opengl, "--inject no-driver", mirror);
  EXPECT_EQ(outcome.out, results(mirrored));
  EXPECT_THAT(outcome.err, HasSubstr("on the CPU with llvmpipe"));
}

}  // namespace
}  // namespace gcnkit::test
