// Random formulas, shapes and boundaries on every schedule, against plain C++. GCNKIT_TEST_SEEDS chooses other seeds.
#include "tests/stencil/advised_check.hpp"
#include "tests/stencil/random_formula.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/seeds.hpp"

namespace gcnkit::test {
namespace {

/// Their number shares no factor with the nine kinds of stencil that the seeds go through.
constexpr std::pair<const char*, bool> targets_and_gws[] = {{"gfx900", true},  {"gfx600", false}, {"gfx942", false},
                                                            {"gfx803", true},  {"gfx90a", true},  {"gfx701", true},
                                                            {"gfx906", false}, {"gfx950", true}};

Device device_for(DeviceKind kind, unsigned seed) {
  const auto& [name, gws] = targets_and_gws[seed % std::size(targets_and_gws)];
  Target target = Target::parse(name);
  target.gws &= gws;
  return Device::open({.kind = kind, .target = target, .threads = 1 + seed / 2 % 3});
}

/// Calls `visit` with each schedule that can do each random problem, and demands that each schedule has one.
void for_random_problems(const char* usual_seeds, DeviceKind kind, const auto& visit) {
  const auto [first, last] = seeds_or(usual_seeds);
  std::map<std::string, unsigned> problems_done;
  for (unsigned seed = first; seed <= last; ++seed) {
    const RandomStencil random(seed);
    const Device device = device_for(kind, seed);
    SCOPED_TRACE("seed " + std::to_string(seed) + " on " + device.target().id() + ", " + random.description());
    for (const std::string& schedule : stencil::schedule_names()) {
      SCOPED_TRACE(schedule);
      unsigned& done = problems_done[schedule];
      try {
        visit(random, device, stencil::SolverOptions{schedule});
        ++done;
      } catch (const Error& error) {
        EXPECT_TRUE(error.code() == ErrorCode::unsupported && schedule != "best") << error.what();
      }
    }
  }
  for (const auto& [schedule, done] : problems_done) EXPECT_GT(done, 0) << schedule;
}

GCNKIT_ON_EACH_DEVICE(RandomStencils);

TEST_P(RandomStencils, EveryScheduleGivesTheValuesOfPlainCpp) {
  Results wanted;
  for_random_problems("0-8", GetParam(), [&](const RandomStencil& random, const Device& device, const auto& options) {
    if (options.schedule == "best") wanted = random.evaluate(20);
    Results results;
    const stencil::Problem problem = random.problem(results);
    const stencil::Solver solver(device, problem, options);
    SCOPED_TRACE(solver.description());
    for (const unsigned steps : {1, 0, 2, 17}) solver.advance(steps);
    read_fields(solver, problem.formula, results);
    expect_same_results(results, wanted);
  });
}

TEST(RandomKernels, AreCleanUnderTheChecker) {
  for_random_problems(
      "10-11", DeviceKind::cpu, [](const RandomStencil& random, const Device& device, const auto& options) {
        Results unused;
        for (const Finding& finding : check_as_advised(device, emit(device.info(), random.problem(unused), options))) {
          ADD_FAILURE() << to_string(finding);
        }
      });
}

}  // namespace
}  // namespace gcnkit::test
