// The language, and the binding of its names.
#include <gcnkit/stencil.hpp>

#include <cmath>

#include <fmt/format.h>

#include "tests/support/devices.hpp"

namespace gcnkit::test {
namespace {

using stencil::Array;
using stencil::Boundary;
using stencil::Formula;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string error_in(const std::string& text) {
  return message_of<SourceError>([&] { Formula(text, "f"); });
}

std::string repeated(std::string_view text, size_t count) {
  return fmt::to_string(fmt::join(std::vector(count, text), ""));
}

TEST(FormulaErrors, HaveALineAColumnAndACaret) {
  EXPECT_EQ(error_in("// heat\r\n\tu = u + * 2\r\n"),
            "f:2:10: error: expected a value, but found '*'\n\tu = u + * 2\n\t        ^\n");
  const std::pair<std::string, std::string> cases[] = {
      {"", "f:1:1: error: the formula assigns no field"},
      {"let a = 1", "f:1:1: error: the formula assigns no field"},
      {"u = u +\nv = u", "f:1:8: error: expected a value before the end of the line"},
      {"u = (u + 1 // open\n\nv = u", "f:1:11: error: expected ')' before the end of the line"},
      {"u = u ? 1", "f:1:10: error: expected ':'"},
      {"u = u + 1)", "f:1:10: error: expected an operator or the end of the line, but found ')'"},
      {"u = 2 u", "f:1:7: error: expected an operator"},
      {"u = 2u", "f:1:5: error: '2u' is not a number"},
      {"u = 1.2.3", "f:1:5: error: '1.2.3' is not a number"},
      {"u = 1e39", "f:1:5: error: '1e39' is out of the range of fp32"},
      {"u = u ** 2", "f:1:7: error: expected an operator or the end of the line, but found '**'; write a power as a"},
      {"u = u \xe2\x88\x92 1",
       "f:1:7: error: expected an operator or the end of the line, but found '\xe2\x88\x92' (U+2212)"},
      {"u = /* \xc3\xa9 */ \x01", "f:1:13: error: expected a value, but found the byte 0x01"},
      {"u = u /* 1", "f:1:7: error: this comment has no '*/'"},
      {"\xff\xfeu", "f:1:1: error: the file is UTF-16"},
      {"u += 1", "f:1:3: error: expected '=', but found '+'"},
      {"3 = u", "f:1:1: error: expected a name, but found '3'"},
      {"u[0] = u", "f:1:2: error: a line assigns the cell itself"},
      {"u = u[0,-9]", "f:1:9: error: an offset may reach at most 8 cells"},
      {"u = u[99999999999999999999]", "f:1:7: error: an offset may reach at most 8 cells"},
      {"u = u[0.5]", "f:1:7: error: expected a whole number of cells, but found '0.5'"},
      {"u = u[i]", "f:1:7: error: expected a whole number"},
      {"u = u[0,0,0,0]", "f:1:13: error: an offset has at most 3 axes"},
      {"u = u[1,0]\nv = u[1]", "f:2:6: error: this offset is 1-D, but the one on line 1 is 2-D"},
      {"u = 0 < u < 1", "f:1:11: error: comparisons do not chain"},
      {"u = sin(u)", "f:1:5: error: there is no function 'sin'; the functions are abs, exp, max, min, sqrt"},
      {"u = min(u)", "f:1:5: error: 'min' takes at least 2 arguments, not 1"},
      {"u = abs(u, 1)", "f:1:5: error: 'abs' takes 1 argument, not 2"},
      {"u = u\nu = 1", "f:2:1: error: 'u' is assigned twice"},
      {"let a = u\na = 1", "f:2:1: error: 'a' has its value from line 1 already"},
      {"u = a\nlet a = 1", "f:2:5: error: 'a' is used on line 1, before this 'let'"},
      {"let a = u\nu = a[1]", "f:2:6: error: 'a' is a value of this cell alone"},
      {".macro m r\nu = 1", "f:1:1: error: this macro has no .endm"},
      {".macro m\n.endm", "f:1:1: error: a macro needs a name, and a first parameter"},
      {".macro m\x01 r\n.endm", "f:1:1: error: a macro needs a name"},
      {".macro stencil_m r\n.endm", "f:1:8: error: names that start with 'stencil_' are the kernel's own"},
      {".macro abs r, a\n.endm", "f:1:8: error: there is a function 'abs' already"},
      {".macro m r, a // one\n.endm\nu = m(u, u)", "f:3:5: error: 'm' takes 1 argument besides its result, not 2"},
  };
  for (const auto& [text, start] : cases) EXPECT_THAT(error_in(text), StartsWith(start)) << text;
}

TEST(FormulaErrors, StateEachLimit) {
  EXPECT_THAT(error_in("u = " + repeated("(", 100'000)), HasSubstr("nested at most 200 deep"));
  EXPECT_THAT(error_in("u = " + repeated("-", 100'000)), HasSubstr("nested at most 200 deep"));
  EXPECT_THAT(error_in("u = " + repeated("u ? u : ", 300)), HasSubstr("nested at most 200 deep"));
  EXPECT_THAT(error_in("u = u" + repeated("+u", 10'000)), HasSubstr("at most 20000 values and operations"));
  EXPECT_THAT(error_in(repeated("u", 65) + " = 1"), HasSubstr("at most 64 characters"));
  EXPECT_THAT(error_in(repeated(" ", (1 << 20) + 1)), HasSubstr("at most 1 MiB"));
  EXPECT_LT(error_in("u = u" + repeated("+u", 5000) + "@" + repeated("+u", 5000)).size(), 500);
}

class Formulas : public OnEachDevice {
 protected:
  std::vector<float> step(const std::string& text, const std::vector<float>& u, Boundary boundary = Boundary::zero,
                          std::map<std::string, stencil::Value> others = {}) const {
    others["u"] = Array::view({u.size()}, u);
    const stencil::Solver solver(device(), {Formula(text, "f"), others, boundary});
    solver.advance(1);
    return solver.field("u").values();
  }
};

GCNKIT_RUN_ON_EACH_DEVICE(Formulas);

TEST_P(Formulas, MeanTheSameHoweverTheyAreSaved) {
  for (const char* text :
       {"let a = u[-1] - 2\nu = a * .5e1 + max(u, 0, 3)\n",
        "\xef\xbb\xbf# c\r\nlet a = u[-1] - 2 // c\r\n\r\nu = a * .5e1 + max(u, 0, 3)",
        "let a = u[ -1 ] -\r2.\ru = a /* c\r */ * 5.0f\r\t+ max(u[+0],\r0, 3);", "let a=u[-1]-2;u=a*+5+max(u,0,3)"}) {
    EXPECT_THAT(step(text, {1, 4, 2}), ElementsAre(-7, -1, 13)) << text;
  }
}

TEST_P(Formulas, EachBoundaryTreatsTheEdgesAsItSays) {
  EXPECT_THAT(step("u = u[-2] + u[1]", {1, 2, 4, 8, 16}, Boundary::fixed), ElementsAre(1, 2, 9, 8, 16));
  EXPECT_THAT(step("u = u[-2] + u[1]", {1, 2, 4, 8, 16}, Boundary::zero), ElementsAre(2, 4, 9, 18, 4));
  EXPECT_THAT(step("u = u[-2] + u[1]", {1, 2, 4, 8, 16}, Boundary::periodic), ElementsAre(10, 20, 9, 18, 5));
  EXPECT_THAT(step("let idle = u[2]\nu = 0", {1, 2, 4, 8, 16}, Boundary::fixed), ElementsAre(1, 2, 0, 8, 16));
}

TEST_P(Formulas, ANumberIsAnArrayOfThatNumber) {
  EXPECT_THAT(step("u = u + c[1] + v\nv = 1", {1, 2, 4}, Boundary::zero, {{"c", 10.0F}, {"v", 100.0F}}),
              ElementsAre(111, 112, 104));
}

TEST_P(Formulas, ExpIsWithinTwoUlps) {
  std::vector<float> powers;
  for (int i = -870; i <= 887; ++i) powers.push_back(i * 0.1F);
  const std::vector<float> got = step("u = exp(u)", powers);
  for (size_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got[i] / std::exp(double{powers[i]}), 1, 0x1p-22) << powers[i];
  EXPECT_THAT(step("u = exp(u)", {0, -200, 200, -INFINITY, INFINITY, NAN}),
              ElementsAre(1, 0, INFINITY, 0, INFINITY, testing::IsNan()));
}

TEST_P(Formulas, AMacroGivesTheCellsUpdate) {
  const std::string macro = "u = gap(u[1], u) * 2\n\n.macro gap result, a, b\n    v_sub_f32 \\result, \\a, \\b\n";
  EXPECT_THAT(step(macro + ".endm", {1, 4, 9}), ElementsAre(6, 10, -18));
  EXPECT_THAT(message_of<SourceError>([&] { step(macro + "    v_subb_f32 \\result\n.endm", {1}); }),
              testing::MatchesRegex("f:5:5: error: [^^]*\\^\n"));
}

TEST_P(Formulas, AMacroHarmsNoOtherValue) {
  const std::string text = R"(
      .macro halve_if_large result, a
      .vgpr t0, t1, t2
          v_mov_b32 t0, 0.5
          v_mov_b32 t1, 4.0
          v_mov_b32 t2, \a
          v_mov_b32 \result, t2
          v_cmpx_gt_f32 vcc, t2, t1
          v_mul_f32 \a, t0, \a
          v_mov_b32 \result, \a
      .endm
      u = halve_if_large(u) + 100 * u)";
  EXPECT_THAT(step(text, {1, 6, 3}), ElementsAre(101, 603, 303));
}

TEST(Binding, NamesTheArgumentThatIsAtFault) {
  const DeviceInfo device = Device::open({.kind = DeviceKind::cpu}).info();
  const auto error_with = [&](const std::map<std::string, stencil::Value>& arguments) {
    return message_of<Error>([&] { stencil::emit(device, {Formula("// f\nu = u[0,1] * rate", "f"), arguments}); });
  };
  const Array plate = Array::filled({4, 5}, 1);
  EXPECT_EQ(error_with({{"u", plate}, {"rat", 1.0F}}),
            "'rate' is missing: f:2 needs an array or a number for it; "
            "'rat' is unused: f has no field or constant of that name");
  EXPECT_EQ(error_with({{"u", plate}, {"rate", Array::filled({5, 4}, 1)}}),
            "'rate' has shape (5, 4), but 'u' has shape (4, 5)");
  EXPECT_EQ(error_with({{"u", Array::filled({20}, 1)}, {"rate", 1.0F}}),
            "'u' has shape (20,), but the offsets in f are 2-D");
  EXPECT_THAT(error_with({{"u", Array::filled({0, 4}, 1)}, {"rate", 1.0F}}), HasSubstr("needs a cell"));
  EXPECT_THAT(error_with({{"u", Array::filled({1UL << 32, 1UL << 32}, 1)}, {"rate", 1.0F}}), HasSubstr("more than"));
  EXPECT_THAT(error_with({{"u", 1.0F}, {"rate", 1.0F}}), HasSubstr("'u' has no shape"));
  EXPECT_THAT(error_with({{"u", plate}, {"rate", stencil::Profile{1, {1, 2}}}}),
              HasSubstr("'rate' has 2 values along"));
}

TEST_P(Formulas, ProgressCanStopTheKernel) {
  const stencil::Solver solver(device(), {Formula("u = u[1] + 1"), {{"u", 0.0F}}, Boundary::periodic, {5000}});
  const auto stop_once_started = [](uint64_t done) {
    if (done != 0) throw std::range_error("enough");
  };
  EXPECT_THROW(solver.advance(UINT64_MAX, stop_once_started), std::range_error);
  EXPECT_THAT(message_of<Error>([&] { solver.field("u").values(); }), HasSubstr("of no further use"));
}

}  // namespace
}  // namespace gcnkit::test
