// The tutorials, gcnkit bench and gcnkit-sample, as users run them.
#include <png.h>

#include <sstream>

#include "tests/support/sandbox.hpp"

extern const std::string_view tutorial_text, gemm_tutorial_text, debugger_text, tuned_gemm_text;

namespace gcnkit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

using Bench = Sandbox;
using SampleProgram = Sandbox;

class Tutorial : public Sandbox {
 protected:
  /// Follows a page, and returns the number of its scripts. An `asm` block is a file, named in its first line. A
  /// `console` block is commands and what they print, and an `sh` block is commands whose output varies.
  unsigned follow(std::string_view markdown) const {
    constexpr std::string_view prompt = "(gcnkit) ";
    std::istringstream page{std::string(markdown)};
    unsigned scripts = 0;
    write("definitions", "");
    for (std::string fence; std::getline(page, fence);) {
      if (!fence.starts_with("```")) continue;
      std::string commands, text;
      for (std::string line; std::getline(page, line) && line != "```";) {
        if (line.starts_with(prompt)) {
          commands.insert(commands.size() - 1, " -ex '" + line.substr(prompt.size()) + "' </dev/null");
        } else {
          line.starts_with("$ ") ? commands += line.substr(2) + '\n' : text += line + '\n';
        }
      }
      if (fence == "```asm") {
        write(text.substr(3, text.find('\n') - 3), text);
        continue;
      }
      // The reader has one shell, so its variables and functions last.
      const std::string printed =
          output_of("set -aeo pipefail; source definitions\n" + (fence == "```sh" ? text : commands) +
                    "{ declare -px; declare -f; } >definitions");
      EXPECT_TRUE(fence == "```sh" || printed == text) << commands << "printed\n" << printed;
      ++scripts;
    }
    return scripts;
  }
};

TEST_F(Tutorial, CommandsPrintWhatThePageShows) {
  EXPECT_GE(follow(tutorial_text), 6);
  EXPECT_GE(follow(debugger_text), 1);
}

TEST_F(Tutorial, EachTuningOfTheMatrixProductGains) {
  write("gemm.s", tuned_gemm_text);
  EXPECT_GE(follow(gemm_tutorial_text), 8);
  const auto cycles = [&](const std::string& kernel) {
    return std::stoull(output_of("grep -oP '^\\d+(?= cycles)' " + kernel + ".profile"));
  };
  EXPECT_THAT(read("tiled.profile"), HasSubstr("bound by: LDS"));
  EXPECT_GT(cycles("tiled"), cycles("padded"));
  EXPECT_GT(cycles("padded"), cycles("ahead"));
  EXPECT_THAT(read("ahead.profile"), HasSubstr("up to 4 waves on each"));
  EXPECT_GT(cycles("ahead"), cycles("gemm"));
  EXPECT_THAT(read("gemm1024.profile"), HasSubstr("bound by: L1 cache"));
  EXPECT_GT(cycles("gemm1024"), cycles("gemm"));
}

// The benchmarks check their own results.
TEST_F(Bench, EveryBenchmarkRunsAndNamesItsDevice) {
  const std::string json =
      output_of("gcnkit bench --device cpu --threads 1 --cus 2 --quick --repeat 1 --json --svg plot.svg");
  EXPECT_THAT(json, HasSubstr(R"("amd_hardware":false,"device":"cpu")"));
  // 256 VGPRs leave one wave a SIMD, which is one workgroup of four waves a CU.
  EXPECT_THAT(json, HasSubstr(R"("median":2,"min":2,"series":"measured","x":256)"));
  for (const std::string name : {"GWS", "relaunch", "with LDS", "ds_read_b32", "copy", "LDS", "v_fma_f64", "queued"}) {
    EXPECT_THAT(json, HasSubstr(R"("series":")" + name + '"'));
    EXPECT_THAT(read("plot.svg"), HasSubstr('>' + name + '<'));
  }
  EXPECT_THAT(output_of("gcnkit bench launch --device cpu --quick"),
              ContainsRegex("not figures of an AMD GPU.*queued +64 +[0-9]"));
  expect_failure("gcnkit bench ldz", 2, "'ldz' is none of grid-barrier");
}

TEST_F(SampleProgram, DenoisesAPictureAndKeepsItsAlpha) {
  constexpr uint32_t side = 20;
  std::vector<uint8_t> pixels;
  for (uint32_t i = 0; i < side * side; ++i) pixels.insert(pixels.end(), {uint8_t(90 + i * i % 21), 200});
  png_image in{.version = PNG_IMAGE_VERSION, .width = side, .height = side, .format = PNG_FORMAT_GA};
  ASSERT_TRUE(png_image_write_to_file(&in, path("in.png").c_str(), 0, pixels.data(), 0, nullptr));
  output_of("gcnkit-sample denoise --device cpu in.png -o out.png");

  png_image out{.version = PNG_IMAGE_VERSION};
  ASSERT_TRUE(png_image_begin_read_from_file(&out, path("out.png").c_str()));
  out.format = PNG_FORMAT_RGBA;
  pixels.resize(PNG_IMAGE_SIZE(out));
  ASSERT_TRUE(png_image_finish_read(&out, nullptr, pixels.data(), 0, nullptr));
  for (uint32_t x = 5; x < side - 5; ++x) {
    EXPECT_NEAR(pixels.at(4 * (10 * side + x)), 98, 2);  // the squares modulo 21 average 8
    EXPECT_EQ(pixels.at(4 * (10 * side + x) + 3), 200);
  }
  write("bad.png", read("in.png").substr(0, 70));
  expect_failure("gcnkit-sample denoise --device cpu bad.png", 2, "cannot read bad.png");
}

TEST_F(SampleProgram, FailsOnAWrongResult) {
  write("idle.s", ".kernel sgemm\n.args a: f32*, b: f32*, c: f32*, m: u32, n: u32, k: u32\n.end_kernel\n");
  expect_failure("gcnkit-sample sgemm --device cpu --size 3,3,3 --kernel idle.s", 3, "element 0 is 0, but C++ gives");
}

}  // namespace
}  // namespace gcnkit::test
