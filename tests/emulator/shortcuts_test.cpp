// Kinds of access that `cpu` has a shortcut for, as a compiler writes them, up to the ends of their buffers.
#include <random>

#include "tests/emulator/settings.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/opencl.hpp"

namespace gcnkit {
namespace {

using testing::HasSubstr;
using Words = std::vector<uint32_t>;

constexpr std::string_view source = R"(
#define WALK(name, type, expression)                                                           \
  __kernel void name(__global uint* out, __global const type* in, __global const uint* starts) { \
    uint hash = 0;                                                                             \
    for (uint at = starts[get_global_id(0)]; at < starts[get_global_id(0) + 1]; ++at) {        \
      hash = hash * 31 + (expression);                                                         \
    }                                                                                          \
    out[get_global_id(0)] = hash;                                                              \
  }
WALK(walk_1, uchar, in[at])
WALK(walk_2, ushort, in[at])
WALK(walk_4, uint, in[at])
WALK(walk_8, ulong, (uint)in[at] ^ (uint)(in[at] >> 32))

__kernel void look_up(__global uint* out, __global const uint* table, __global const int* indices, int middle) {
  out[get_global_id(0)] = (table + middle)[indices[get_global_id(0)]];
}

__kernel void gather_records(__global uint* out, __global const uint4* records, __global const uint* indices) {
  const uint4 record = records[indices[get_global_id(0)]];
  out[get_global_id(0)] = record.x + 3 * record.y + 5 * record.z + 7 * record.w;
}

__kernel void columns(__global uint* out, __global const uint* a, __global const uint* b, long pitch, long rows) {
  uint sum = 0;
  for (long row = 0, at = get_global_id(0); row < rows; ++row, at += pitch) {
    sum = sum * 3 + a[at] + 5 * a[at + pitch] + 7 * b[at] + 11 * b[at + 2 * pitch];
  }
  out[get_global_id(0)] = sum;
}

__kernel void trial_division(__global uint* out, __global const uint* numbers) {
  const uint number = numbers[get_global_id(0)];
  uint factor = 2;
  while (factor * factor <= number && number % factor != 0) ++factor;
  out[get_global_id(0)] = factor;
}

__kernel void add_rows(__global uint* out, __global const uint* table, __global const uint* rows, uint count, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  for (uint k = 0; k < count; ++k) out[i] += table[rows[i / 64 * count + k] * 64 + i % 64];
}

__kernel void wide_records(__global uint* out, __global const uint* in) {
  __global const uint* record = in + 9 * get_global_id(0);
  out[get_global_id(0)] = record[5] + 3 * record[6] + 5 * record[7] + 7 * record[8];
}

__kernel void alike(__global uint4* out, __global const uint4* in, uint factor, uint n) {
  if (get_global_id(0) < n) out[get_global_id(0)] = in[get_global_id(0)] * factor + 1;
}

__kernel void turned(__global uint4* out, __global const uint4* in, uint factor, uint n) {
  if (get_global_id(0) < n) out[get_global_id(0)] = in[get_global_id(0)].yzwx * factor + 1;
}
)";

constexpr uint32_t work_items = 320;

class Shortcuts : public test::OnEachDevice {
 protected:
  void SetUp() override {
    GCNKIT_SKIP_WITHOUT_OPENCL();
    OnEachDevice::SetUp();
  }

  Module load(const char* target) const {
    return device().load(assemble(source, {.target = Target::parse(target)}, "test.cl"));
  }

  Words noise(size_t count, uint64_t end = uint64_t{1} << 32) {
    Words words(count);
    for (uint32_t& word : words) word = random_() % end;
    return words;
  }

  template <class T>
  void check_walk(const Module& module) {
    Words starts{0};
    for (const uint32_t length : noise(work_items, 70)) starts.push_back(starts.back() + length);
    std::vector<T> in(starts.back());
    for (T& each : in) each = static_cast<T>(random_());
    Words wanted(work_items);
    for (uint32_t row = 0; row < work_items; ++row) {
      for (uint32_t at = starts[row]; at < starts[row + 1]; ++at) {
        wanted[row] = wanted[row] * 31 + static_cast<uint32_t>(in[at] ^ uint64_t{in[at]} >> 32);
      }
    }
    const Kernel walk = module.kernel("walk_" + std::to_string(sizeof(T)));
    const auto out = device().allocate<uint32_t>(work_items);
    walk.launch({.grid = {work_items}}, out, device().upload(in), device().upload(starts)).wait();
    EXPECT_EQ(out.download(), wanted) << sizeof(T) << " bytes";
    ++starts.back();
    const auto overrun = [&] {
      walk.launch({.grid = {work_items}}, out, device().upload(in), device().upload(starts)).wait();
    };
    EXPECT_THAT(test::message_of<KernelError>(overrun), HasSubstr("wild address"));
  }

 private:
  const test::ScopedSetting whole_ = test::in_tier("whole");
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed)
};
GCNKIT_RUN_ON_EACH_DEVICE(Shortcuts);

TEST_P(Shortcuts, LanesWalkRowsOfAnyLength) {
  for (const char* target : {"gfx900", "gfx942"}) {
    const Module module = load(target);
    check_walk<uint8_t>(module);
    check_walk<uint16_t>(module);
    check_walk<uint32_t>(module);
    check_walk<uint64_t>(module);
  }
}

TEST_P(Shortcuts, AnIndexIsCheckedAtBothEndsOfItsTable) {
  constexpr int size = 40, middle = 25;
  const Kernel look_up = load("gfx900").kernel("look_up");
  const Words table = noise(size);
  Words indices, wanted;
  for (const uint32_t place : noise(work_items, size)) {
    indices.push_back(place - middle);
    wanted.push_back(table[place]);
  }
  const auto out = device().allocate<uint32_t>(work_items);
  const auto launch = [&] {
    look_up.launch({.grid = {work_items}}, out, device().upload(table), device().upload(indices), middle).wait();
  };
  launch();
  EXPECT_EQ(out.download(), wanted);
  for (const int wild : {-middle - 1, size - middle, 1 << 30, INT32_MIN}) {
    indices.back() = wild;
    EXPECT_THAT(test::message_of<KernelError>(launch), HasSubstr("wild address")) << wild;
  }
}

TEST_P(Shortcuts, RecordsAreGatheredWhole) {
  const Words records = noise(4 * 50), indices = noise(work_items, 50);
  Words wanted;
  for (const uint32_t i : indices) {
    wanted.push_back(records[4 * i] + 3 * records[4 * i + 1] + 5 * records[4 * i + 2] + 7 * records[4 * i + 3]);
  }
  const auto out = device().allocate<uint32_t>(work_items);
  load("gfx900")
      .kernel("gather_records")
      .launch({.grid = {work_items}}, out, device().upload(records), device().upload(indices));
  EXPECT_EQ(out.download(), wanted);
}

TEST_P(Shortcuts, TheEndsOfLongRecordsAreLoadedWhole) {
  const Words in = noise(9 * work_items);
  Words wanted;
  for (size_t i = 0; i < in.size(); i += 9) wanted.push_back(in[i + 5] + 3 * in[i + 6] + 5 * in[i + 7] + 7 * in[i + 8]);
  const auto out = device().allocate<uint32_t>(work_items);
  load("gfx900").kernel("wide_records").launch({.grid = {work_items}, .group = {64}}, out, device().upload(in));
  EXPECT_EQ(out.download(), wanted);
}

TEST_P(Shortcuts, LanesKeepTheCountAtWhichTheyLeaveALoop) {
  const Words numbers = noise(work_items, 100'000);
  Words wanted;
  for (const uint32_t number : numbers) {
    uint32_t& factor = wanted.emplace_back(2);
    while (factor * factor <= number && number % factor != 0) ++factor;
  }
  const auto out = device().allocate<uint32_t>(work_items);
  load("gfx900").kernel("trial_division").launch({.grid = {work_items}}, out, device().upload(numbers));
  EXPECT_EQ(out.download(), wanted);
}

TEST_P(Shortcuts, ARowThatAWaveLooksUpIsStillChecked) {
  constexpr uint32_t n = work_items - 21, count = 5, height = 7;
  const Kernel add_rows = load("gfx900").kernel("add_rows");
  const Words table = noise(64 * height);
  Words rows = noise(work_items / 64 * count, height), wanted(n);
  for (uint32_t i = 0; i < n * count; ++i) {
    wanted[i % n] += table[rows[i % n / 64 * count + i / n] * 64 + i % n % 64];
  }
  const auto out = device().allocate<uint32_t>(n);
  const auto launch = [&] {
    add_rows.launch({.grid = {work_items}, .group = {64}}, out, device().upload(table), device().upload(rows), count, n)
        .wait();
  };
  launch();
  EXPECT_EQ(out.download(), wanted);
  rows[count + 2] = height;
  EXPECT_THAT(test::message_of<KernelError>(launch), HasSubstr("wild address"));
}

TEST_P(Shortcuts, StreamsThatMoveTogetherAreEachCheckedToTheirEnds) {
  constexpr int64_t rows = 9, pitch = work_items;
  const Kernel columns = load("gfx900").kernel("columns");
  Words a = noise((rows + 1) * pitch), b = noise((rows + 2) * pitch), wanted(work_items);
  for (int64_t at = 0; at < rows * pitch; ++at) {
    wanted[at % pitch] = wanted[at % pitch] * 3 + a[at] + 5 * a[at + pitch] + 7 * b[at] + 11 * b[at + 2 * pitch];
  }
  const auto out = device().allocate<uint32_t>(work_items);
  const auto launch = [&] {
    columns.launch({.grid = {work_items}, .group = {64}}, out, device().upload(a), device().upload(b), pitch, rows)
        .wait();
  };
  launch();
  EXPECT_EQ(out.download(), wanted);
  for (const auto& [shortened, name] : {std::pair{&a, "'a'"}, {&b, "'b'"}}) {
    shortened->pop_back();
    EXPECT_THAT(test::message_of<KernelError>(launch), HasSubstr(name));
    shortened->push_back(0);
  }
}

TEST_P(Shortcuts, ComponentsKeepTheirPlacesWhetherOrNotTheyAreTreatedAlike) {
  constexpr uint32_t n = work_items - 21;
  const Module module = load("gfx900");
  const Words in = noise(4 * work_items);
  for (const unsigned turn : {0, 1}) {
    Words wanted(in.size());
    for (uint32_t i = 0; i < 4 * n; ++i) wanted[i] = in[i / 4 * 4 + (i + turn) % 4] * 9 + 1;
    const auto out = device().allocate<uint32_t>(in.size());
    module.kernel(turn == 0 ? "alike" : "turned").launch({.grid = {work_items}}, out, device().upload(in), 9U, n);
    EXPECT_EQ(out.download(), wanted);
  }
}

}  // namespace
}  // namespace gcnkit
