#include <gcnkit/wave.hpp>

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "tests/support/devices.hpp"

namespace gcnkit::wave {
namespace {

struct Fields {
  uint32_t width;
  uint32_t height;
  std::vector<float> initial = std::vector<float>(size_t{width} * height);
  std::vector<float> courant = initial;

  Problem problem() const {
    const auto rows_of = [this](const std::vector<float>& field) {
      return [this, &field](uint32_t y, std::span<float> row) {
        std::copy_n(&field[size_t{y} * width], width, row.begin());
      };
    };
    return {width, height, rows_of(initial), rows_of(courant)};
  }
};

Fields noise(uint32_t width, uint32_t height) {
  Fields fields{width, height};
  std::mt19937 random(width * 1000 + height);
  for (float& cell : fields.initial) cell = std::uniform_real_distribution(-1.0F, 1.0F)(random);
  for (float& cell : fields.courant) cell = std::uniform_real_distribution(0.0F, 0.5F)(random);
  return fields;
}

float flushed(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value; }

std::vector<float> solve_in_plain_cpp(const Fields& fields, unsigned steps) {
  const size_t width = fields.width;
  std::vector<float> now(fields.initial.size());
  const auto each_inner_cell = [&](auto visit) {
    for (size_t y = 1; y + 1 < fields.height; ++y) {
      for (size_t x = 1; x + 1 < width; ++x) visit(y * width + x);
    }
  };
  each_inner_cell([&](size_t i) { now[i] = fields.initial[i]; });
  std::vector<float> then = now;
  for (unsigned step = 0; step < steps; ++step, now.swap(then)) {
    each_inner_cell([&](size_t i) {
      const float around = flushed(flushed(now[i - width] + now[i + width]) + flushed(now[i - 1] + now[i + 1]));
      const float laplacian = flushed(std::fma(-4.0F, now[i], around));
      then[i] = flushed(std::fma(fields.courant[i], laplacian, flushed(std::fma(2.0F, now[i], -then[i]))));
    });
  }
  return now;
}

void expect_same_bits(const std::vector<float>& got, const std::vector<float>& wanted) {
  const auto bits = [](float value) { return std::bit_cast<uint32_t>(value); };
  const auto differs = std::ranges::mismatch(got, wanted, {}, bits, bits);
  EXPECT_TRUE(differs.in1 == got.end()) << "cell " << differs.in1 - got.begin() << " is " << *differs.in1 << ", not "
                                        << *differs.in2;
}

const Plan plans[] = {
    {.waves = 1, .groups = 3, .in_runs = true},
    {.waves = 4},
    {.kernel = Plan::Kernel::bands, .depth = 7, .cells = 2, .groups = 5},
    {.kernel = Plan::Kernel::tiles, .depth = 5, .cells = 4, .waves = 4, .groups = 7},
    {.kernel = Plan::Kernel::strips, .depth = 4, .cells = 2, .waves = 2, .groups = 5, .ahead = 1},
};

GCNKIT_ON_EACH_DEVICE(Wave);

TEST_P(Wave, EveryKernelGivesTheBitsOfPlainCpp) {
  for (const Plan& plan : plans) {
    for (const auto& [width, height] : {std::pair{3, 3}, {4, 200}, {300, 3}, {67, 45}, {256, 130}, {601, 97}}) {
      SCOPED_TRACE(plan.description() + " at " + std::to_string(width) + "x" + std::to_string(height));
      const Fields fields = noise(width, height);
      Solver solver(device(), fields.problem(), plan);
      unsigned steps = 0;
      for (const unsigned more : {0, 1, 2, 5, 13, 24}) {
        solver.advance(more);
        expect_same_bits(solver.field(), solve_in_plain_cpp(fields, steps += more));
      }
    }
  }
}

TEST_P(Wave, EveryGenerationGivesTheSameBitsWithOrWithoutGws) {
  const Fields fields = noise(150, 41);
  const std::vector<float> wanted = solve_in_plain_cpp(fields, 17);
  for (const auto& [name, gws] :
       {std::pair{"gfx600", false}, {"gfx701", true}, {"gfx803", true}, {"gfx900", false}, {"gfx90a", true}}) {
    gcnkit::Target target = gcnkit::Target::parse(name);
    target.gws = gws;
    for (const Plan& plan : std::span(plans).subspan(1, target.processor->has_dpp() ? 4 : 3)) {
      SCOPED_TRACE(plan.description() + " on " + name);
      Solver solver(gcnkit::Device::open({.kind = GetParam(), .target = target}), fields.problem(), plan);
      solver.advance(9);
      solver.advance(8);
      expect_same_bits(solver.field(), wanted);
    }
  }
}

TEST_P(Wave, TheChosenKernelsFlushAFrontOfDenormalsAlike) {
  Fields fields = noise(333, 290);
  std::ranges::fill(fields.initial, 0.0F);
  fields.initial[140 * fields.width + 170] = 1;
  const std::vector<float> wanted = solve_in_plain_cpp(fields, 131);
  for (const Method method : {Method::plain, Method::tuned}) {
    Solver solver(device(), fields.problem(), method);
    solver.advance(131);
    expect_same_bits(solver.field(), wanted);
  }
}

TEST_P(Wave, TheChosenPlanGoesOnFromAWrittenState) {
  const Fields fields = noise(211, 90);
  Solver first(device(), fields.problem(), Method::plain);
  first.advance(6);
  Fields at_rest = fields;
  std::ranges::fill(at_rest.initial, 0.0F);
  Solver second(device(), at_rest.problem(), Plan::choose(device(), fields.width, fields.height, Method::tuned));
  std::vector<float> state(2 * fields.width);
  for (uint32_t y = 0; y < fields.height; ++y) {
    first.read_state(y, state);
    second.write_state(y, state);
  }
  second.advance(15);
  expect_same_bits(second.field(), solve_in_plain_cpp(fields, 21));
}

// A product of sines is an eigenvector of the discrete Laplacian, so it keeps its shape and only its amplitude moves.
TEST_P(Wave, AStandingWaveFollowsTheAnalyticSolution) {
  constexpr double courant = 0.4;
  constexpr unsigned steps = 500;
  Fields fields{129, 97};
  const double kx = 3 * std::numbers::pi / (fields.width - 1);
  const double ky = 2 * std::numbers::pi / (fields.height - 1);
  for (size_t i = 0; i < fields.initial.size(); ++i) {
    const auto [y, x] = std::ldiv(i, fields.width);
    fields.initial[i] = std::sin(kx * x) * std::sin(ky * y);
    fields.courant[i] = courant;
  }
  const double frequency = std::acos(1 + courant * (std::cos(kx) + std::cos(ky) - 2));
  const double amplitude = std::cos(frequency * (steps + 0.5)) / std::cos(frequency / 2);

  Solver solver(device(), fields.problem(), Method::tuned);
  solver.advance(steps);
  const std::vector<float> field = solver.field();
  for (size_t i = 0; i < field.size(); ++i) ASSERT_NEAR(field[i], amplitude * fields.initial[i], 2e-4) << i;
}

}  // namespace
}  // namespace gcnkit::wave
