// The schedules in shapes that the planner would not choose for so small a field, against plain C++.
#include <regex>

#include "stencil/formula/parser.hpp"
#include "stencil/schedules/bands.hpp"
#include "stencil/schedules/sheets.hpp"
#include "tests/schedules/reference.hpp"
#include "tests/stencil/advised_check.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit::schedules {
namespace {

constexpr const char* wave_2d = "u = 2*u - previous + c * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u)\nprevious = u";
constexpr const char* wave_3d =
    "u = 2*u - previous + c * (u[-1,0,0] + u[1,0,0] + u[0,-1,0] + u[0,1,0] + u[0,0,-1] + u[0,0,1] - 6*u)\nprevious = u";
/// A name such as along1 is a profile along that axis.
constexpr const char* damped_2d =
    "u = previous + along0*along1 * (u - previous) + c * (u[-2,0] + u[2,0] + u[0,-2] + u[0,2] - 4*u)\nprevious = u";
constexpr const char* damped_3d =
    "u = along0*along1*along2 * (u[-1,0,0] + u[0,1,0] + u[0,0,1]) + previous\nprevious = u";
constexpr const char* skew_2d = "u = 0.5 * (v[1,-3] + k[-1,1] * u[-1,1])\nv = max(u[0,2], v[1,0]) - 0.1 * u";
constexpr const char* skew_3d = "u = 0.3 * (u[-1,-1,1] + u[1,2,0] + k[0,-1,-1] * u[0,0,-1])";
constexpr const char* line = "u = 0.4 * (u[-8] + u[3]) + 0.2 * previous\nprevious = u";

Task task_for(std::string_view formula, std::vector<uint64_t> shape, Edge edge = Edge::fixed) {
  Task task{stencil::detail::parse_formula(formula, "test").update, std::move(shape), {edge, edge, edge}};
  for (Field& field : task.update.fields) {
    if (field.name.starts_with("along")) field.profile_axis = field.name.back() - '0';
  }
  return task;
}

unsigned number_of(const Task& task, std::string_view name) {
  return std::ranges::find(task.update.fields, name, &Field::name) - task.update.fields.begin();
}

/// Two sources share a cell, which a receiver reads too. The other receivers lie anywhere, and in a line along each
/// axis.
void add_probes(Task& task) {
  std::minstd_rand random(task.shape.back());
  const Offset reach = task.update.reach();
  const auto point = [&](bool is_inside) {
    Point point{number_of(task, "u")};
    for (size_t axis = 0; axis < task.shape.size(); ++axis) {
      const uint64_t rim = is_inside && task.edges[axis] == Edge::fixed ? reach[axis] : 0;
      point.cell[axis] = rim + random() % (task.shape[axis] - 2 * rim);
    }
    return point;
  };
  std::generate_n(std::back_inserter(task.sources), 12, [&] { return point(true); });
  std::generate_n(std::back_inserter(task.receivers), 20, [&] { return point(false); });
  task.sources.push_back(task.sources[0]);
  task.receivers.push_back(task.sources[0]);
  for (size_t axis = 0; axis < task.shape.size(); ++axis) {
    Point each = task.sources[1];
    for (each.cell[axis] = 0; each.cell[axis] < task.shape[axis]; ++each.cell[axis]) task.receivers.push_back(each);
  }
}

struct Case {
  const char* formula;
  std::vector<uint64_t> shape;
  Edge edge;
  Plan plan;
  const char* target = "gfx900";

  Task task() const {
    Task task = task_for(formula, shape, edge);
    add_probes(task);
    return task;
  }
};

using enum Edge;
using enum Schedule;

// clang-format off
const Case cases[] = {
    //                                           depth, columns, rows, waves, groups, ahead, turns, planes
    {wave_2d,   {47, 300},    fixed,    {bands,    5, 2, 1, 1, 3, 0, 0, 2}},
    {skew_3d,   {13, 30, 70}, periodic, {bands,    3, 1, 4, 1, 2, 0, 0, 2}, "gfx600"},
    {damped_3d, {9, 11, 67},  zero,     {bands,    2, 1, 3, 2, 2}, "gfx942"},
    {line,      {777},        periodic, {bands,    4, 2, 1, 1, 3}},
    {skew_2d,   {150, 7},     fixed,    {plain,    1, 1, 1, 2, 2}, "gfx803"},
    {damped_3d, {9, 7, 150},  fixed,    {pencils,  1, 2, 0, 2, 5}},
    {skew_3d,   {5, 70, 61},  periodic, {pencils,  1, 4, 0, 3, 2}, "gfx600"},
    {skew_2d,   {21, 267},    zero,     {pencils,  1, 4, 0, 2, 2}, "gfx942"},
    {line,      {2777},       fixed,    {pencils,  1, 1, 0, 2, 1}, "gfx803"},
    {wave_3d,   {19, 30, 70}, zero,     {strips,   3, 2, 4, 3, 2, 1, 2, 0, 2, 2, 0, 1}},
    {wave_2d,   {90, 131},    fixed,    {strips,   4, 2, 1, 2, 2, 2, 6}},
    {damped_2d, {41, 131},    periodic, {strips,   2, 2, 1, 2, 1, 1, 3}, "gfx950"},
    {skew_2d,   {40, 70},     zero,     {strips,   2, 1, 1, 2, 3, 1, 2}, "gfx701"},
    {damped_3d, {14, 13, 70}, fixed,    {strips,   1, 1, 3, 2, 2, 1, 1}, "gfx90a"},
    {skew_3d,   {3, 9, 61},   periodic, {strips,   2, 1, 1, 10, 2, 1, 1}},
    {damped_2d, {33, 100},    zero,     {tiles,    3, 1, 5, 4, 2}, "gfx600"},
    {line,      {500},        periodic, {tiles,    3, 4, 1, 2, 1}},
    {wave_2d,   {31, 133},    periodic, {resident, 3, 2, 4, 4, 8}},
    {skew_2d,   {37, 111},    fixed,    {resident, 2, 1, 6, 3, 9}, "gfx942"},
    {damped_3d, {7, 9, 66},   zero,     {resident, 1, 1, 2, 2, 20, 0, 0, 3}, "gfx701"},
    {skew_3d,   {5, 7, 60},   periodic, {resident, 1, 2, 1, 3, 9, 0, 0, 2}},
};
// clang-format on

GCNKIT_ON_EACH_DEVICE(Schedules);

TEST_P(Schedules, GiveTheBitsOfPlainCpp) {
  for (const Case& each : cases) {
    const Task task = each.task();
    Stepper stepper(open(each.target), task, each.plan);
    const unsigned steps = 2 * each.plan.depth + 5;
    const State start = random_state(task, steps);
    EXPECT_EQ(difference(step_on_device(stepper, task, start, steps), step_in_plain_cpp(task, start, steps)), "")
        << stepper.description() << ": " << each.formula;
  }
}

// The pattern repeats along x, so a narrow field shows what the wide one must give.
TEST_P(Schedules, FindTheRowsOfAThinFieldWithoutGhosts) {
  constexpr uint64_t period = 32, wide = 1 << 16;
  for (const auto& edges : {std::array{zero, periodic, periodic}, std::array{periodic, zero, periodic}}) {
    Task narrow = task_for("u = u[-8,1,0] + 0.5 * u[1,-7,1] - u[0,1,-1] + u[-1,0,0]", {2, 3, period});
    narrow.edges = edges;
    Task task = narrow;
    task.shape.back() = wide;
    ASSERT_EQ(layout_for_bands(Stencil(task), 1).ghosts[z_axis], 0);
    const auto repeated = [&](State state) {
      std::vector<float> cells(6 * wide);
      for (size_t i = 0; i < cells.size(); ++i) cells[i] = state.fields[0][i / wide * period + i % period];
      return State{{cells}};
    };
    const State start = random_state(narrow, 0);
    Stepper stepper(device(), task, {plain});
    EXPECT_EQ(
        difference(step_on_device(stepper, task, repeated(start), 5), repeated(step_in_plain_cpp(narrow, start, 5))),
        "");
  }
}

/// Any bits but those of a denormal, with the special values among them.
std::vector<float> any_numbers(unsigned seed) {
  std::mt19937 random(seed);
  const float special[] = {0, -0.0F, 1, -3, INFINITY, -INFINITY, NAN, 0x1p-126F, 0x1.fffffep127F};
  std::vector<float> values(20'000);
  for (float& value : values) {
    value =
        random() % 16 == 0 ? special[random() % std::size(special)] : flushed(std::bit_cast<float, uint32_t>(random()));
  }
  // A wave divides more quickly if all its operands are moderate.
  for (float& value : std::span(values).first(values.size() / 2)) {
    int exponent = 0;
    value = std::isfinite(value) ? std::ldexp(std::frexp(value, &exponent), static_cast<int>(random() % 119) - 58) : 1;
    if (value == 0 && seed != 1) value = -3;
  }
  return values;
}

TEST_P(Schedules, RoundQuotientsAndRootsCorrectlyAndPowersNearly) {
  const Task task = task_for("quotient = a / b\nninth = a / -9\nroot = sqrt(a)\npower = exp(x)", {20'000});
  const std::vector<float> a = any_numbers(1), b = any_numbers(2);
  std::vector<float> x = any_numbers(3);
  for (size_t i = 0; i < x.size(); i += 2) x[i] = -110 + 0.01F * static_cast<float>(i);
  Stepper stepper(device(), task);
  stepper.write(number_of(task, "a"), 0, a);
  stepper.write(number_of(task, "b"), 0, b);
  stepper.write(number_of(task, "x"), 0, x);
  stepper.advance(1);
  const auto expect = [&](std::string_view name, auto exact, int64_t most_units) {
    std::vector<float> results(a.size());
    stepper.read(number_of(task, name), 0, results);
    for (size_t i = 0; i < a.size(); ++i) {
      const float wanted = flushed(static_cast<float>(exact(i)));
      // The remainder of a quotient by a number is flushed if it is tiny.
      const int64_t slack = name == "ninth" && std::fabs(a[i]) < 0x1p-100F ? 1 : 0;
      const int64_t units = std::abs(int64_t{std::bit_cast<int32_t>(results[i])} - std::bit_cast<int32_t>(wanted));
      ASSERT_TRUE(std::isnan(wanted) ? std::isnan(results[i]) : units <= most_units + slack)
          << name << " " << i << ": " << results[i] << " for " << wanted;
    }
  };
  expect("quotient", [&](size_t i) { return a[i] / b[i]; }, 0);
  expect("ninth", [&](size_t i) { return a[i] / -9; }, 0);
  expect("root", [&](size_t i) { return std::sqrt(a[i]); }, 0);
  expect("power", [&](size_t i) { return std::exp(static_cast<double>(x[i])); }, 1);
}

TEST(SchedulesWithProbes, AreCleanUnderTheChecker) {
  for (const Case& each : cases) {
    const Device device = Device::open({.kind = DeviceKind::cpu, .target = Target::parse(each.target)});
    const std::string text = emit_kernel(each.task(), device.info(), each.plan);
    for (const Finding& finding : test::check_as_advised(device, text)) {
      ADD_FAILURE() << each.formula << "\n" << to_string(finding);
    }
  }
}

TEST(EditedKernels, RunOnlyWithTheLayoutThatTheyWereEmittedFor) {
  const Device device = Device::open({.kind = DeviceKind::cpu});
  Task task = task_for("u = u + 3", {100});
  task.kernel_source = std::regex_replace(emit_kernel(task, device.info()), std::regex("number, 3.0"), "number, 5.0");
  Stepper stepper(device, task);
  stepper.advance(2);
  float cell = 0;
  stepper.read(0, 99, {&cell, 1});
  EXPECT_EQ(cell, 10);
  task.shape = {1000};
  EXPECT_THAT(test::message_of<Error>([&] { Stepper(device, task); }), testing::HasSubstr("emitted for other fields"));
}

DeviceInfo large_gpu(std::string_view target = "gfx900") {
  return {.kind = DeviceKind::cuda, .target = Target::parse(target), .compute_units = 132, .parallel_groups = 132};
}

TEST(Planner, GoesByCostSizeAndDevice) {
  const auto plan = [](const char* formula, std::vector<uint64_t> shape) {
    return choose_plan(task_for(formula, std::move(shape)), large_gpu());
  };
  EXPECT_EQ(plan(wave_2d, {500, 500}).schedule, resident);
  EXPECT_EQ(plan(wave_2d, {40'000, 40'000}).schedule, strips);
  EXPECT_GT(plan(wave_2d, {8000, 8000}).depth, plan(damped_2d, {8000, 8000}).depth);
  const DeviceInfo cpu{.parallel_groups = 16, .runs_on_host = true};
  EXPECT_EQ(choose_plan(task_for(wave_3d, {500, 500, 500}), cpu).schedule, bands);
  EXPECT_EQ(plan(wave_3d, {128, 128, 128}).schedule, resident);
  EXPECT_THAT(
      test::message_of<Error>([&] { choose_plan(task_for(wave_3d, {500, 500, 500}), large_gpu(), {resident}); }),
      testing::HasSubstr("'resident' cannot do this stencil"));
}

TEST(Planner, LeavesNvidiasRemediesOutOnAmd) {
  const Task task = task_for(wave_2d, {8000, 8000});
  DeviceInfo radeon = large_gpu();
  radeon.kind = DeviceKind::rocr;
  EXPECT_NE(choose_plan(task, large_gpu()).prefetch, 0U);
  EXPECT_EQ(choose_plan(task, radeon).prefetch, 0U);
}

TEST(Planner, BlocksStepsOnEveryKindOfChip) {
  for (const char* target : {"gfx600", "gfx701", "gfx803", "gfx908", "gfx942"}) {
    EXPECT_GT(choose_plan(task_for(wave_3d, {400, 400, 400}), large_gpu(target)).depth, 1) << target;
  }
}

TEST(Layouts, TakeLittleMoreThanTwoCopies) {
  const DeviceInfo cpu{.parallel_groups = 16, .runs_on_host = true};
  for (const Edge edge : {fixed, zero, periodic}) {
    for (const auto& shape :
         std::vector<std::vector<uint64_t>>{{801, 801, 801}, {20'000, 20'001, 3}, {3, 20'000, 20'001}}) {
      const Task task = task_for(skew_3d, shape, edge);
      const Stencil stencil(task);
      for (const Layout& layout :
           {layout_for_bands(stencil, choose_plan(task, cpu).depth), layout_for_sheets(stencil, false)}) {
        EXPECT_LT(layout.bytes() - 3 * cell_bytes * stencil.cells(), 200'000'000)
            << shape[0] << ", edge " << int{static_cast<uint8_t>(edge)};
      }
    }
  }
}

}  // namespace
}  // namespace gcnkit::schedules
