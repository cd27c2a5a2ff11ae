// gcnkit stencil and its examples, alone and under mpirun, as users run them.
#include <png.h>

#include <csignal>

#include <fmt/core.h>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class StencilCommand : public Sandbox {
 protected:
  StencilCommand() { write("u.npy", npy_file("<f4", "(3, 4)", bytes_of(hot_cell))); }

  static std::string example(const std::string& name, const std::string& rest) {
    return fmt::format("gcnkit stencil '{}/{}.stencil' --device cpu {}", GCNKIT_EXAMPLES, name, rest);
  }

  void write_noise(std::string_view name, std::string_view shape, size_t count) const {
    std::vector<float> cells(count);
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = static_cast<float>(i * i % 97) / 97;
    write(name, npy_file("<f4", shape, bytes_of(cells)));
  }

  const std::vector<float> hot_cell{0, 0, 0, 0, 0, 8, 0, 4, 0, 0, 0, 0};
};

TEST_F(StencilCommand, SavesFieldsAndReportsAsJson) {
  EXPECT_THAT(output_of(example("heat", "--steps 1 u=u.npy rate=0.125 --save u=out.npy --json -mcpu=fiji --threads 2")),
              testing::MatchesRegex(R"(\{"device":"cpu",.*"target":"gfx803",.*"shape":\[3,4\],"steps":1,)"
                                    R"("seconds":[0-9.e-]+,"cell_updates_per_second":[0-9.e+]+\})"
                                    "\n"));
  EXPECT_EQ(read("out.npy"), npy_file("<f4", "(3, 4)", bytes_of<float>({0, 0, 0, 0, 0, 4, 1.5, 4, 0, 0, 0, 0})));
  output_of(example("heat", "--steps 1 --boundary periodic u=u.npy rate=.125 --save u=u.npy"));
  EXPECT_THAT(cells_in("u.npy", 12), ElementsAre(0, 1, 0, 0.5, 1.5, 4, 1.5, 2, 0, 1, 0, 0.5));
}

TEST_F(StencilCommand, NamesEachFaultAndWritesNothing) {
  write("tall.npy", npy_file("<f4", "(4, 3)", bytes_of(hot_cell)));
  write("line.npy", npy_file("<f4", "(12,)", bytes_of(hot_cell)));
  write("short.npy", npy_file("<f4", "(9, 9)", bytes_of(hot_cell)));
  write("bad.stencil", "u = u +\n");
  write("macro.stencil", ".macro m r\n v_mov \\r, 1\n.endm\nu = m()");
  write("line.stencil", "u = u[1]");
  const auto before = files();
  const std::string outputs = " --steps 1 --emit k.s --save u=out.npy ";
  const std::pair<std::string, std::string> cases[] = {
      {"u=u.npy", "'rate' is missing"},
      {"u=u.npy rate=1 speed=2", "'speed' is unused"},
      {"u=u.npy rate=1 rate=2", "'rate' is given twice"},
      {"u=u.npy rate=tall.npy", "'rate' has shape (4, 3), but 'u' has shape (3, 4)"},
      {"u=line.npy rate=1", "'u' has shape (12,), but the offsets"},
      {"u=short.npy rate=1", "argument 'u': cannot read 'short.npy': it is cut short"},
      {"u=none.npy rate=1", "argument 'u': cannot read 'none.npy'"},
      {"u=u.npy rate=0,25", "argument 'rate': '0,25' is neither a number nor a .npy file"},
      {"u=u.npy rate=1e39", "argument 'rate': '1e39' is too large"},
      {"u.npy rate=1", "'u.npy' is not of the form NAME=PATH.npy or NAME=NUMBER"},
      {"u=0 rate=1", "'u' has no shape"},
      {"u=0 rate=1 --shape 1000000,1000000", "too large"},
      {"u=u.npy rate=1 --save rate=r.npy", "--save: 'rate' is not a field"},
      {"u=u.npy rate=1 --save u=out.npy", "two outputs"},
      {"u=u.npy rate=1 --save u=out.jpg", ".npy, .png or .gif"},
      {"u=u.npy rate=1 --save u=no/out.png", "cannot write"},
      {"u=u.npy rate=1 --boundary wrap", "fixed, zero, periodic"},
      {"u=u.npy rate=1 --schedule fast", "unknown schedule 'fast'"},
  };
  for (const auto& [rest, message] : cases) expect_failure(example("heat", outputs + rest), 2, message);
  expect_failure(example("heat", "u=u.npy rate=1"), 2, "--steps is required");
  expect_failure(example("heat", "u=u.npy rate=1 --emit u.npy"), 2, "would overwrite an input");
  const std::string stencil = "gcnkit stencil --device cpu" + outputs;
  expect_failure(stencil + "line.stencil u=line.npy --save u=u.png", 2, "a picture needs 2 or 3 axes");
  expect_failure(stencil + "bad.stencil u=u.npy", 1, "bad.stencil:1:8: error: expected a value");
  expect_failure(stencil + "macro.stencil u=u.npy", 1, "macro.stencil:2:2: error: ");
  expect_failure("gcnkit stencil --device cpu macro.stencil u=u.npy --emit k.s", 1, "macro.stencil:2:2: error: ");
  EXPECT_EQ(files(), before);
}

TEST_F(StencilCommand, AnEmittedKernelCanBeCheckedEditedAndRun) {
  write("f.stencil", "u = u * 3.0517578125e-05 + u[0,1]");
  const std::string stencil = "gcnkit stencil f.stencil --device cpu --boundary zero u=u.npy ";
  output_of(stencil + "--emit k.s");
  output_of("eval \"$(sed -n 's|^// *\\(gcnkit check\\) FILE|\\1 k.s|p' k.s)\"");
  output_of("sed -i 's/3.0517578e-05\\|0x38000000/0.5/' k.s && " + stencil + "--kernel k.s --steps 1 --save u=out.npy");
  EXPECT_THAT(cells_in("out.npy", 12), ElementsAre(0, 0, 0, 0, 8, 4, 4, 2, 0, 0, 0, 0));
}

TEST_F(StencilCommand, CtrlCKeepsTheOldOutput) {
  write("old.npy", "old");
  expect_failure("timeout --preserve-status -sINT 3 " +
                     example("heat", "--steps 9999999999999 u=u.npy rate=0 --save u=old.npy --save u=new.gif"),
                 128 + SIGINT, "interrupted");
  EXPECT_THAT(files(), ElementsAre("old.npy", "u.npy"));
  EXPECT_EQ(read("old.npy"), "old");
}

TEST_F(StencilCommand, DrawsAFieldOfOneSignFromBlackToWhite) {
  write("warm.npy", npy_file("<f4", "(2, 2)", bytes_of<float>({273, 323, 373, 273})));
  output_of(example("heat", "--steps 0 u=warm.npy rate=0 --save u=u.png"));
  png_image image{.version = PNG_IMAGE_VERSION};
  ASSERT_TRUE(png_image_begin_read_from_file(&image, path("u.png").c_str()));
  ASSERT_EQ(image.width * image.height, 4);
  image.format = PNG_FORMAT_GRAY;
  std::array<uint8_t, 4> greys{};
  ASSERT_TRUE(png_image_finish_read(&image, nullptr, greys.data(), 0, nullptr));
  EXPECT_THAT(greys, ElementsAre(testing::Lt(20), testing::AllOf(testing::Gt(80), testing::Lt(160)), testing::Gt(230),
                                 testing::Lt(20)));
}

TEST_F(StencilCommand, TheHeatMacroGivesTheBitsOfItsFormula) {
  write_noise("noise.npy", "(23, 137)", 23 * 137);
  for (const std::string name : {"heat", "heat_macro"}) {
    output_of(example(name, "--steps 30 u=noise.npy rate=0.2 --save u=" + name + ".npy"));
  }
  EXPECT_TRUE(read("heat.npy") == read("heat_macro.npy"));
}

TEST_F(StencilCommand, AGliderOfLifeCrossesTheEdges) {
  const auto glider_at = [](size_t shift) {
    std::vector<uint8_t> cells(8 * 9);
    for (const auto& [y, x] : {std::pair{0, 1}, {1, 2}, {2, 0}, {2, 1}, {2, 2}}) {
      cells[(y + shift) % 8 * 9 + (x + shift) % 9] = 1;
    }
    return cells;
  };
  write("glider.npy", npy_file("|b1", "(8, 9)", bytes_of(glider_at(0))));
  output_of(example("life", "--steps 28 --boundary periodic alive=glider.npy --save alive=out.npy"));
  EXPECT_THAT(cells_in("out.npy", 8 * 9), testing::ElementsAreArray(glider_at(7)));
}

TEST_F(StencilCommand, AWellMixedGrayScottReactionFollowsItsRates) {
  output_of(example("gray_scott",
                    "--steps 1 --boundary periodic --shape 2,2 u=0.5 v=0.25 feed=0.125 kill=0.0625 "
                    "--save u=u.npy --save v=v.npy"));
  EXPECT_THAT(cells_in("u.npy", 4), testing::Each(0.5 - 0.03125 + 0.0625));
  EXPECT_THAT(cells_in("v.npy", 4), testing::Each(0.25 + 0.03125 - 0.046875));
}

TEST_F(StencilCommand, TheShotAgreesWithTheWaveProgram) {
  std::vector<float> source(41 * 51);
  source[20 * 51 + 30] = 1;
  write("source.npy", npy_file("<f4", "(41, 51)", bytes_of(source)));
  output_of(example("shot",
                    "--steps 64 u=0 previous=0 courant=0.25 keep=1 source=source.npy clock=-1.5 tick=0.03125 "
                    "--save u=formula.npy"));
  output_of(
      "gcnkit-wave --device cpu --size 51x41 --steps 64 --order 4 --source 20,30 --frequency 0.03125 -o wave.npy");
  const std::vector<float> wave = cells_in("wave.npy", source.size());
  EXPECT_GT(std::ranges::max(wave), 0.05);
  EXPECT_THAT(cells_in("formula.npy", source.size()), testing::Pointwise(testing::FloatNear(1e-5), wave));
}

class UnderMpi : public StencilCommand {
 protected:
  void SetUp() override {
    if (!has_mpi()) GTEST_SKIP() << "no Open MPI";
  }

  static std::string on_ranks(int count, const std::string& command) {
    return fmt::format("{} -n {} {}", local_mpirun, count, command);
  }

  /// The command writes out.npy.
  void expect_the_bits_of_one_process(int ranks, const std::string& command) const {
    output_of(command + " && mv out.npy one.npy && " + on_ranks(ranks, command));
    EXPECT_TRUE(read("out.npy") == read("one.npy")) << command;
  }
};

TEST_F(UnderMpi, BothProgramsGiveTheBitsOfOneProcess) {
  write_noise("noise.npy", "(23, 37)", 23 * 37);
  const std::string wave = "gcnkit-wave --device cpu --steps 31 ";
  expect_the_bits_of_one_process(2, wave + "--initial noise.npy -o out.npy");
  expect_the_bits_of_one_process(4, wave + "--initial noise.npy -o out.npy --halo 100 --kernel plain");
  expect_the_bits_of_one_process(3, wave +
                                        "--size 19x17x25 --order 4 --absorb 5 --halo 4 --source 8.5,8,9 "
                                        "--receivers :,7,: --gather out.npy");
  expect_the_bits_of_one_process(
      2, example("heat", "--steps 31 --boundary periodic u=noise.npy rate=0.2 --save u=out.npy"));
  expect_failure(on_ranks(2, wave + "--size 9 -o missing/out.npy"), 2, "missing/out.npy");
}

TEST_F(UnderMpi, CtrlCLeavesNoFile) {
  constexpr int was_still_running = 124;
  const std::string endless = example("heat", "--steps 99999999999 u=u.npy rate=0 --save u=u.gif");
  EXPECT_EQ(run("timeout -sINT 2 " + on_ranks(2, endless)).status, was_still_running);
  EXPECT_THAT(files(), ElementsAre("u.npy"));
}

}  // namespace
}  // namespace gcnkit::test
