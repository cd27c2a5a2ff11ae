// The physics of a survey, against analytic solutions and against fields so large that no echo returns.
#include <gcnkit/survey.hpp>

#include <cmath>
#include <numbers>
#include <random>

#include "tests/support/devices.hpp"

namespace gcnkit::test {
namespace {

using stencil::Array;
using wave::Position;
using wave::Survey;
using Traces = std::vector<std::vector<double>>;

double ricker_at(double frequency, double time) {
  const double x = std::numbers::pi * frequency * (time - 1.5 / frequency);
  return (1 - 2 * x * x) * std::exp(-x * x);
}

/// The largest difference, as a share of the peak of `wanted`.
double misfit(const auto& got, const auto& wanted) {
  double difference = 0, peak = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!std::isfinite(got.at(i))) return INFINITY;
    difference = std::max<double>(difference, std::abs(got[i] - wanted[i]));
    peak = std::max<double>(peak, std::abs(wanted[i]));
  }
  return difference / peak;
}

class Surveys : public OnEachDevice {
 protected:
  Traces shoot(Survey survey, double frequency, uint64_t steps) const {
    Traces traces(survey.receivers.size());
    survey.wavelet = [&](size_t, uint64_t step) { return wave::ricker(frequency, step * double{survey.dt}); };
    survey.record = [&](uint64_t, std::span<const float> values) {
      for (size_t i = 0; i < values.size(); ++i) traces[i].push_back(values[i]);
    };
    solver_of(device(), survey).advance(steps);
    return traces;
  }

  std::vector<float> field_after(const Survey& survey, uint64_t steps) const {
    const stencil::Solver solver = solver_of(device(), survey);
    solver.advance(steps);
    return solver.field("u").values();
  }
};

GCNKIT_RUN_ON_EACH_DEVICE(Surveys);

// The run lasts until echoes from all six edges have had time to return.
TEST_P(Surveys, APointSourceFollowsTheAnalyticSolutionIn3D) {
  constexpr double velocity = 2000, dx = 10, dt = 0.001, frequency = 18;
  const Position source{40, 41, 39};
  const Survey survey{.velocity = Array::filled({81, 83, 85}, velocity),
                      .dt = dt,
                      .dx = dx,
                      .order = 8,
                      .absorbing_cells = 30,
                      .sources = {source},
                      .receivers = {{40, 41, 53}, {31, 41, 39}, {46, 34, 44}}};
  const Traces traces = shoot(survey, frequency, 640);
  for (size_t i = 0; i < traces.size(); ++i) {
    const Position& at = survey.receivers[i];
    const double distance = dx * std::hypot(at[0] - source[0], at[1] - source[1], at[2] - source[2]);
    std::vector<double> analytic;
    for (size_t step = 1; step <= traces[i].size(); ++step) {
      analytic.push_back(ricker_at(frequency, step * dt - distance / velocity) / (4 * std::numbers::pi * distance));
    }
    EXPECT_LT(misfit(traces[i], analytic), 0.01) << "receiver " << i;
  }
}

// A standing wave is watched for a period, before the edges can matter. Its analytic frequency is that of the steps in
// time with an exact Laplacian, so the error is the Laplacian's alone.
TEST_P(Surveys, HalvingTheCellsDividesTheErrorAsTheOrderSays) {
  constexpr float velocity = 0.25F;
  constexpr uint64_t side = 81, middle = side / 2;
  const auto error_of = [&](unsigned order, double wavelength) {
    const double k = 2 * std::numbers::pi / wavelength, frequency = std::acos(1 - std::pow(velocity * k, 2));
    const auto crests = [&](double y, std::span<float> row) {
      for (size_t x = 0; x < side; ++x) row[x] = std::cos(k * (y - middle)) * std::cos(k * x - k * middle);
    };
    std::vector<double> analytic;
    for (unsigned step = 1; step * frequency < 2 * std::numbers::pi; ++step) {
      analytic.push_back(std::cos(frequency * (step + 0.5)) / std::cos(frequency / 2));
    }
    const Survey survey{.velocity = Array::filled({side, side}, velocity),
                        .initial = Array::from_rows({side, side}, crests),
                        .order = order,
                        .receivers = {{middle, middle}}};
    return misfit(shoot(survey, 0, analytic.size())[0], analytic);
  };
  for (const unsigned order : {2, 4, 8}) {
    EXPECT_NEAR(std::log2(error_of(order, 5) / error_of(order, 10)), order, order / 12.0);
  }
}

TEST_P(Surveys, LayersTwoWavelengthsThickReflectUnderOnePercent) {
  constexpr uint64_t inside = 120;
  constexpr double fastest = 0.5, frequency = fastest / 20;
  const auto traces_with = [&](uint64_t margin, unsigned order, bool free_surface, bool absorbs) {
    const uint64_t top = free_surface ? 0 : margin;
    const stencil::Shape shape{top + inside + margin, inside + 2 * margin};
    const auto strata = [=](uint64_t z, std::span<float> row) {
      std::ranges::fill(row, z < top + 40 ? 0.35 : fastest);
    };
    Survey survey{.velocity = Array::from_rows(shape, strata),
                  .order = order,
                  .absorbing_cells = absorbs ? margin : 0,
                  .free_surface = free_surface,
                  .sources = {{top + 60.0, margin + 60.0}}};
    for (const auto& [z, x] : {std::pair{10.0, 60.0}, {115, 60}, {60, 5}, {110, 110}, {20, 110}}) {
      survey.receivers.push_back({top + z, margin + x});
    }
    return shoot(survey, frequency, 700);
  };
  for (const auto& [order, free_surface] : {std::pair{2, false}, {4, true}, {8, false}}) {
    const uint64_t layer = free_surface ? 50 : 40;  // the echo of the surface meets the sides at up to 70 degrees
    const Traces unbounded = traces_with(160, order, free_surface, false);
    const Traces absorbed = traces_with(layer, order, free_surface, true);
    for (size_t i = 0; i < absorbed.size(); ++i) {
      EXPECT_LT(misfit(absorbed[i], unbounded[i]), 0.01) << "order " << order << ", receiver " << i;
    }
    if (free_surface) {
      EXPECT_GT(misfit(traces_with(layer, order, free_surface, false)[1], unbounded[1]), 0.3);
    }
  }
}

TEST_P(Surveys, LayersAreStableAtTheLimitInARoughMedium) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (const auto& [order, layer] : {std::pair{2U, 2U}, {8, 5}, {4, 20}}) {
    std::vector<float> velocity(45 * 47), noise(velocity.size());
    Survey survey{Array::view({45, 47}, velocity), Array::view({45, 47}, noise), 1, 1, order, layer};
    for (float& cell : velocity) cell = survey.stability_limit() * (random() % 8 == 0 ? 0.2F : 1);
    for (float& cell : noise) cell = random() % 2 == 0 ? 1 : -1;
    EXPECT_THAT(field_after(survey, 30'000), testing::Each(testing::FloatNear(0, 3))) << "order " << order;
  }
}

TEST_P(Surveys, APointBetweenCellsIsTheMeanOfItsNeighbours) {
  Survey survey{.velocity = Array::filled({40, 50}, 0.5F), .sources = {{20.25, 20}}};
  survey.receivers = {{12, 30}, {12, 31}, {12, 30.5}};
  const Traces between = shoot(survey, 0.05, 80);
  survey.sources = {{20, 20}};
  const Traces upper = shoot(survey, 0.05, 80);
  survey.sources = {{21, 20}};
  const Traces lower = shoot(survey, 0.05, 80);
  std::vector<double> mixed;
  for (size_t i = 0; i < 80; ++i) {
    mixed.push_back((upper[0][i] + upper[1][i]) * 0.375 + (lower[0][i] + lower[1][i]) * 0.125);
  }
  EXPECT_LT(misfit(between[2], mixed), 1e-5);
}

TEST(Survey, AnUnstableVelocityIsRefused) {
  const Survey survey{.velocity = Array::filled({9, 9, 9}, 0.46F), .order = 8};
  EXPECT_THAT(message_of<Error>([&] { solver_of(Device::open({.kind = DeviceKind::cpu}), survey); }),
              testing::HasSubstr("above 0.4529, the limit of order 8 in 3-D"));
}

}  // namespace
}  // namespace gcnkit::test
