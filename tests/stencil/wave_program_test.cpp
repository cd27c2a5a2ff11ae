#include <gif_lib.h>
#include <png.h>

#include <array>
#include <cmath>
#include <csignal>
#include <memory>
#include <random>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class WaveProgram : public Sandbox {
 protected:
  static std::string wave(const std::string& rest) { return "gcnkit-wave --device cpu " + rest; }

  std::vector<png_color> picture(const std::string& options, uint32_t width, uint32_t height) const {
    output_of(wave(options));
    png_image image{.version = PNG_IMAGE_VERSION};
    EXPECT_TRUE(png_image_begin_read_from_file(&image, path("wave.png").c_str()));
    EXPECT_EQ(std::pair(image.width, image.height), std::pair(width, height));
    image.format = PNG_FORMAT_RGB;
    std::vector<png_color> pixels(size_t{image.width} * image.height);
    EXPECT_TRUE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr));
    return pixels;
  }

  /// What a viewer shows after each frame, as giflib decodes them.
  std::vector<std::vector<GifColorType>> animation(const std::string& options, int width, int height) const {
    output_of(wave(options + " -o Wave.GIF"));
    const auto close = [](GifFileType* gif) { DGifCloseFile(gif, nullptr); };
    const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpenFileName(path("Wave.GIF").c_str(), nullptr));
    if (!gif || DGifSlurp(gif.get()) != GIF_OK) return {};
    EXPECT_EQ(std::pair(gif->SWidth, gif->SHeight), std::pair(width, height));
    std::vector<GifColorType> screen(width * height);
    std::vector<std::vector<GifColorType>> screens;
    for (const SavedImage& frame : std::span(gif->SavedImages, gif->ImageCount)) {
      const GifImageDesc& box = frame.ImageDesc;
      for (int i = 0; i < box.Width * box.Height; ++i) {
        screen.at((box.Top + i / box.Width) * width + box.Left + i % box.Width) =
            gif->SColorMap->Colors[frame.RasterBits[i]];
      }
      screens.push_back(screen);
    }
    return screens;
  }
};

// One step from a spike of 8 with (v dt / dx)^2 = 1/4: the spike falls to 0, and its neighbours rise to 2.
const std::vector<float> spike{0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
const std::vector<float> after_a_step{0, 0, 0, 0, 0, 0, 2, 0, 2, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0};

TEST_F(WaveProgram, SolvesFromFilesOfAnyTypeAndOrder) {
  std::vector<int16_t> transposed(spike.size());
  transposed[2 * 4 + 1] = 8;
  write("u.npy", npy_file("<f4", "(4, 5)", bytes_of(spike)));
  write("fortran.npy", npy_file("<i2", "(4, 5)", bytes_of(transposed), true));
  write("v.npy", npy_file("<f8", "(4, 5)", bytes_of(std::vector<double>(spike.size(), 20))));
  for (const std::string inputs : {"--initial u.npy", "--initial fortran.npy --velocity 1 --dt 0.5 --kernel plain",
                                   "--initial u.npy --velocity v.npy --dt 0.25 --dx 10 --size 5x4"}) {
    output_of("rm -f out.npy; " + wave(inputs + " --steps 1 -o out.npy"));
    EXPECT_EQ(read("out.npy"), npy_file("<f4", "(4, 5)", bytes_of(after_a_step))) << inputs;
  }
  output_of(wave("--initial u.npy --steps 0 -o out.npy"));
  EXPECT_EQ(read("out.npy"), read("u.npy"));
}

TEST_F(WaveProgram, NamesTheLargestStableStep) {
  // 7 / (3 sqrt(2)) is 1.6499158.
  const std::string options = "--size 3 --steps 1 --json --velocity 3 --dx 7 --dt ";
  const Outcome outcome = run(wave(options + "2"));
  EXPECT_EQ(outcome.status, 2);
  const std::string advice = outcome.err.substr(outcome.err.rfind(' ') + 1);
  EXPECT_NEAR(std::stod(advice), 1.6499158, 3e-7);
  output_of(wave(options + advice));
  expect_failure(wave(options + "1.649917"), 2, "unstable");
}

TEST_F(WaveProgram, RefusesBadInputBeforeItRuns) {
  std::vector<float> with_nan = spike;
  with_nan[13] = NAN;
  write("u.npy", npy_file("<f4", "(4, 5)", bytes_of(spike)));
  write("nan.npy", npy_file("<f4", "(4, 5)", bytes_of(with_nan)));
  write("tall.npy", npy_file("<f4", "(5, 4)", bytes_of(spike)));
  write("flat.npy", npy_file("<f4", "(20,)", bytes_of(spike)));
  write("huge.npy", npy_file("<f8", "(3, 3)", bytes_of(std::vector<double>(9, 1e300))));
  const std::pair<std::string, std::string> cases[] = {
      {"--initial nan.npy", "'nan.npy' holds NaN at row 2, column 3"},
      {"--velocity nan.npy", "'nan.npy' holds NaN at row 2, column 3"},
      {"--initial huge.npy", "too large for fp32"},
      {"--velocity nan", "not a finite number"},
      {"--velocity u.npy", "where v is 8"},
      {"--initial u.npy --velocity tall.npy", "'tall.npy' is 4x5 (width x height), but 'u.npy' is 5x4"},
      {"--initial u.npy --size 9", "--size is 9x9"},
      {"--initial flat.npy", "shape (20)"},
      {"--size 2x9", "from 3"},
      {"--size 2000000000", "more than 1099511627776 cells"},
      {"--size 1000000", "out of memory"},
      {"--order 6", "not 2, 4 or 8"},
      {"--size 8x99 --order 8", "at least 9 cells a side"},
      {"--size 80x99 --absorb 40", "axis 1 has room for 39"},
      {"--order 8 --absorb 4", "more than the 4 outer cells"},
      {"--source 5", "of the form Z,X"},
      {"--source 5,x", "--source: 'x' is not a number"},
      {"--source 0,5", "the source at (0, 5) is not in the field"},
      {"--receivers 5,1280", "the receiver at (5, 1280) is not in the field, of shape (640, 1280)"},
      {"--receivers 5,9:9", "'9:9' has no points"},
      {"--receivers 5,0:9:1e-9", "at most 1048576 points"},
      {"--receivers u.npy", "have shape (N, 2)"},
      {"--source 5,5 --wavelet u.npy", "a wavelet has shape (steps,) or (steps, 1)"},
      {"--source 5,5 --frequency 25", "cannot sample a frequency of 25"},
      {"--frequency 0.1", "need a --source"},
      {"--gather g.npy", "--gather needs --receivers"},
      {"--receivers 5,5 --gather g.gif", "must end in .npy or .png"},
      {"--receivers 5,5 --gather g.npy -o g.npy", "two outputs"},
      {"--steps -1", "--steps"},
      {"--dx 0", "above zero"},
      {"--kernel fast", "neither plain nor tuned"},
      {"-o wave.jpg", ".npy, .png or .gif"},
      {"--steps 999999999999 -o no/such.png", "cannot write"},
  };
  const auto before = files();
  for (const auto& [rest, message] : cases) expect_failure(wave(rest), 2, message);
  EXPECT_EQ(files(), before);
}

// The source adds (v dt / dx)^2 of each value. A step later a quarter of that has moved to each neighbour.
TEST_F(WaveProgram, RecordsAGivenWaveletAtEachStep) {
  write("w.npy", npy_file("<f8", "(1,)", bytes_of(std::vector<double>{32})));
  write("at.npy", npy_file("<i4", "(1, 2)", bytes_of(std::vector{3, 4})));
  const std::string shot = "--size 9x7 --steps 2 --source at.npy --wavelet w.npy --receivers 3,3:6 --receivers 2,4 ";
  picture(shot + "--gather out.npy --gather wave.png", 256, 2);
  EXPECT_EQ(read("out.npy"), npy_file("<f4", "(2, 4)", bytes_of<float>({0, 8, 0, 0, 2, 8, 2, 2})));
  EXPECT_THAT(run(wave(shot + "--absorb 3 --json")).err, HasSubstr("the outer 3 cells, hold 1 of the 4 receivers"));
}

TEST_F(WaveProgram, SolvesIn3DWithTheWeightsOfEachOrder) {
  constexpr size_t depth = 11, height = 12, width = 13, centre = (5 * height + 5) * width + 6;
  std::vector<float> cells(depth * height * width);
  cells[centre] = 16;
  cells[0] = 1;
  write("u.npy", npy_file("<f4", "(11, 12, 13)", bytes_of(cells)));
  const std::vector<double> orders[] = {
      {-2, 1}, {-2.5, 4 / 3., -1 / 12.}, {-205 / 72., 1.6, -0.2, 8 / 315., -1 / 560.}};
  for (const std::vector<double>& weights : orders) {
    const size_t ring = weights.size() - 1;
    output_of(wave("--initial u.npy --velocity 0.25 --steps 1 -o out.npy --order " + std::to_string(2 * ring)));
    std::vector<float> wanted(cells.size());
    wanted[centre] = 16 + 3 * weights[0];
    for (const auto& [stride, index, length] :
         {std::array<size_t, 3>{1, 6, width}, {width, 5, height}, {width * height, 5, depth}}) {
      for (size_t k = 1; k <= ring; ++k) {
        if (index - k >= ring) wanted[centre - k * stride] = weights[k];
        if (index + k < length - ring) wanted[centre + k * stride] = weights[k];
      }
    }
    EXPECT_THAT(cells_in("out.npy", cells.size()), testing::Pointwise(testing::FloatNear(2e-6), wanted))
        << "order " << 2 * ring;
  }
  picture("--size 30x10x20 --order 8", 30, 20);
}

TEST_F(WaveProgram, DrawsCrestsWarmTroughsColdAndTheLensLighter) {
  std::vector<float> field = spike;
  field[12] = -8;
  write("u.npy", npy_file("<f4", "(4, 5)", bytes_of(field)));
  const auto small = picture("--initial u.npy --steps 0", 5, 4);
  EXPECT_GT(small.at(7).red, small.at(7).blue + 100);
  EXPECT_GT(small.at(12).blue, small.at(12).red + 100);
  const auto scene = picture("--size 200x100 --steps 0", 200, 100);
  EXPECT_GT(scene.at(50 * 200 + 92).green, scene.at(50 * 200 + 190).green + 15);
}

TEST_F(WaveProgram, AnimatesFromTheFirstStepToTheLast) {
  EXPECT_EQ(animation("--size 2050x40 --steps 9", 684, 14).size(), 10);
  EXPECT_EQ(animation("--size 3 --steps 2 --velocity 0", 3, 3).size(), 3) << "frames in which nothing changes";
}

// The noise fills the compressor's table many times, and its patch spreads, so each frame has another box.
TEST_F(WaveProgram, EachFrameShowsItsStep) {
  constexpr int width = 301, height = 203, border = 20;
  std::vector<float> noise(width * height);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int y = border; y < height - border; ++y) {
    for (int x = 2 * border; x < width - border; ++x) noise[y * width + x] = random() % 2 == 0 ? 1 : -1;
  }
  write("u.npy", npy_file("<f4", "(203, 301)", bytes_of(noise)));
  const auto screens = animation("--initial u.npy --steps 5", width, height);
  ASSERT_EQ(screens.size(), 6);
  for (const int step : {0, 5}) {
    output_of(wave("--initial u.npy -o out.npy --steps " + std::to_string(step)));
    noise = cells_in("out.npy", noise.size());
    for (size_t i = 0; i < noise.size(); ++i) {
      const int warmth = screens[step][i].Red - screens[step][i].Blue;
      const bool is_right = noise[i] > 0.3F    ? warmth > 20
                            : noise[i] < -0.3F ? warmth < -50
                                               : noise[i] != 0 || std::abs(warmth) < 20;
      ASSERT_TRUE(is_right) << "step " << step << ", cell " << i << " of " << noise[i] << ": " << warmth;
    }
  }
}

TEST_F(WaveProgram, ReportsAsJsonAndWritesNothingElse) {
  EXPECT_THAT(output_of(wave("--size 40x30 --steps 7 --json -mcpu=fiji")),
              testing::MatchesRegex(R"(\{"device":"cpu",.*"target":"gfx803","kernel":"tuned",.*"width":40,"height":30,)"
                                    R"("steps":7,"seconds":[0-9.e-]+,"cell_updates_per_second":[0-9.e+]+\})"
                                    "\n"));
  EXPECT_THAT(files(), ElementsAre());
  EXPECT_THAT(output_of("gcnkit-wave --help"), HasSubstr("Examples:"));
}

TEST_F(WaveProgram, CtrlCKeepsTheOldOutput) {
  write("old.gif", "old");
  expect_failure(
      "timeout --preserve-status -sINT 2 " + wave("--size 64 --kernel plain --steps 9999999999999 -o old.gif"),
      128 + SIGINT, "interrupted");
  EXPECT_THAT(files(), ElementsAre("old.gif"));
  EXPECT_EQ(read("old.gif"), "old");
}

}  // namespace
}  // namespace gcnkit::test
