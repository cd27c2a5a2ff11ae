// The samples, which check themselves against plain C++, and the include files.
#include <algorithm>
#include <bitset>

#include <fmt/core.h>

#include "samples/sample.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/opencl.hpp"

extern const std::string_view includes_source, cal_source, denoise_source, gemm_source, nbody_source, scan_source,
    sgemm_source, shared_source, transform_source, transpose_source;

namespace gcnkit::test {
namespace {

using testing::Each;
using Words = std::vector<uint32_t>;

GCNKIT_ON_EACH_DEVICE(Samples);
GCNKIT_ON_EACH_DEVICE(Includes);

struct Case {
  void (*sample)(samples::Run&);
  std::vector<std::array<uint32_t, 3>> sizes;
  std::string_view second_target;  ///< so that the samples cover the generations between them
};

TEST_P(Samples, GiveWhatPlainCppGives) {
  const Case cases[] = {
      {samples::sgemm, {{1, 1, 1}, {65, 130, 37}}, "gfx600"},
      {samples::shared, {{}}, "gfx701"},
      {samples::nbody, {{1, 1}, {515, 3}}, "gfx90a"},
      {samples::scan, {{1}, {4099}, {140001}}, "gfx803"},
      {samples::transpose, {{1, 1}, {33, 95}, {100, 7}}, "gfx701"},
      {samples::denoise, {{1, 1}, {35, 18}}, "gfx803"},
      {samples::transform, {{1}, {777}, {8192}}, "gfx600"},
      {samples::cal, {{1}, {7}}, "gfx600"},
  };
  for (const Case& c : cases) {
    for (const std::string_view target :
         {std::string_view((&c - cases) % 2 == 0 ? "gfx942" : "gfx950"), std::string_view("gfx900"), c.second_target}) {
      const Device device = open(target);
      for (const auto& size : c.sizes) {
        samples::Run run{device, size};
        EXPECT_NO_THROW(c.sample(run)) << "case " << &c - cases << " on " << target << " at " << size[0];
      }
    }
  }
}

TEST_P(Samples, GemmTakesOnlyWholeTiles) {
  for (const std::string_view target : {"gfx90a", "gfx942"}) {
    for (const std::array<uint32_t, 3> size : {std::array{128U, 128U, 64U}, {256U, 384U, 320U}}) {
      samples::Run run{open(target), size};
      EXPECT_NO_THROW(samples::gemm(run)) << target << " at " << size[0];
    }
  }
  samples::Run run{open("gfx942"), {128, 128, 96}};
  EXPECT_THAT(message_of<Error>([&] { samples::gemm(run); }), testing::HasSubstr("not 128,128,96"));
  const Kernel gemm = kernel(gemm_source, "gfx942");
  const auto zeros = device().allocate<uint8_t>(1 << 16);
  for (const auto [m, n, k] : {std::array{100, 128, 64}, {128, 64, 64}, {128, 128, 32}, {128, 128, 0}}) {
    EXPECT_THROW(gemm.launch({.grid = {256}}, zeros, zeros, zeros, m, n, k).wait(), KernelError) << m << n << k;
  }
}

// One wave multiplies A by the transpose of B, straight from memory.
TEST_P(Includes, MatrixMacrosKnowTheLayoutsOfMfma) {
  const auto check = [&]<class T>(T, std::string_view instruction, unsigned size) {
    const unsigned depth = 64 / size, dwords = sizeof(T) / 4, n = 2 * size;
    std::vector<T> a(n * depth), b(size * depth), expected(n * n);
    for (unsigned i = 0; i < a.size(); ++i) a[i] = b[i % b.size()] = static_cast<T>(i * i % 23);
    for (unsigned i = 0; i < size * size * depth; ++i) {
      const unsigned row = size + i / depth / size, column = i / depth % size;
      expected[row * n + size + column] += a[row * depth + i % depth] * b[column * depth + i % depth];
    }
    const std::string source = fmt::format(
        ".include \"gcnkit/matrix.inc\"\n.kernel k\n.args a: u8*, b: u8*, c: u8*\n.vgpr at, x[{2}], y[{2}], sums[{3}]\n"
        "mfma_factor_offset at, {1}, 4 * {2}, {4}, {1}\nglobal_load_dword{5} x, at, a\n"
        "mfma_factor_offset at, {1}, 4 * {2}, {4}\nglobal_load_dword{5} y, at, b\n{0} sums, x, y, 0\n"
        "advance_to_element c, 1, 2, {6}, 4 * {2}\nmfma_result_offset at, {1}, {6}, 4 * {2}\n"
        "mfma_store sums, {1}, at, c, {6}, {1} - 1, {1} - 2, 4 * {2}\n.end_kernel",
        instruction, size, dwords, size * size / 64 * dwords, depth * sizeof(T), dwords == 2 ? "x2" : "",
        n * sizeof(T));
    const auto c = device().template allocate<T>(expected.size());
    kernel(source, "gfx90a").launch({.grid = {64}}, device().upload(a), device().upload(b), c).wait();
    EXPECT_EQ(c.download(), expected) << instruction;
  };
  check(float{}, "v_mfma_f32_32x32x2f32", 32);
  check(float{}, "v_mfma_f32_16x16x4f32", 16);
  check(double{}, "v_mfma_f64_16x16x4f64", 16);
}

TEST_P(Includes, MatrixMacrosTakeSharedRegistersAndNarrowResults) {
  const std::string head = ".include \"gcnkit/matrix.inc\"\n.kernel k\n.args out: u32*\n.vgpr at, x[4]\n";
  const auto out = device().allocate<uint32_t>(64 * 4);
  kernel(head +
             "v_mov_b32 x[0], local_id_x\nsplit_index x[0], x[1], x[0], 8\nmfma_result_offset x[2], 16, 100, 2\n"
             "v_mov_b32 x[3], 0\nv_lshlrev_b32 at, 4, local_id_x\nglobal_store_dwordx4 at, x, out\n.end_kernel",
         "gfx90a")
      .launch({.grid = {64}}, out)
      .wait();
  Words expected;
  for (uint32_t i = 0; i < 64; ++i) expected.insert(expected.end(), {i / 8, i % 8, i / 16 * 400 + i % 16 * 2, 0});
  EXPECT_EQ(out.download(), expected);
  EXPECT_THAT(message_of<Error>([&] { assemble(head + "mfma_store x, 16, at, out, 64, 0, 0, 2\n.end_kernel"); }),
              testing::HasSubstr("in 4 or 8 bytes"));
}

TEST_P(Samples, JacobiStopsAtConvergenceOrAtItsLimit) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  for (const std::array<uint32_t, 3> size : {std::array{70U, 13U, 5000U}, {131U, 50U, 7U}}) {
    for (const std::string_view target : {"gfx900", "gfx942"}) {
      samples::Run run{open(target), size};
      EXPECT_NO_THROW(samples::jacobi(run)) << target;
    }
  }
}

TEST(Library, AssemblesWithoutWarningsForEveryGeneration) {
  for (const std::string_view target :
       {"gfx600", "gfx701", "gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"}) {
    const AssembleOptions options{.target = Target::parse(target), .warnings_are_errors = true};
    for (const std::string_view source : {includes_source, cal_source, denoise_source, nbody_source, scan_source,
                                          sgemm_source, shared_source, transform_source, transpose_source}) {
      EXPECT_NO_THROW(assemble(source, options)) << target;
    }
  }
}

Kernel from_includes(const Device& device, std::string_view name) {
  const AssembleOptions options{.target = device.target(), .warnings_are_errors = true};
  return device.load(assemble(includes_source, options, "includes.s")).kernel(name);
}

/// What the kernel `lanes` stores.
Words reductions_and_scans(const Words& values, const Words& heads, std::bitset<64> active) {
  Words expected;
  for (unsigned lane = 0; lane < 64; ++lane) {
    for (const unsigned width : {16, 32, 64}) {
      const unsigned first = lane / width * width;
      unsigned head = lane;
      while (head > first && !(active[head] && heads[head] != 0)) --head;
      for (const bool adds : {true, false}) {
        const auto total = [&](unsigned from, unsigned to) {
          uint32_t result = adds ? 0 : UINT32_MAX;
          for (; from <= to; ++from) {
            if (active[from]) result = adds ? result + values[from] : std::min(result, values[from]);
          }
          return result;
        };
        expected.insert(expected.end(), {total(first, first + width - 1), total(first, lane), total(head, lane),
                                         active[head] ? heads[head] : 0});
        if (!active[lane]) std::fill(expected.end() - 4, expected.end(), 0);
      }
    }
  }
  return expected;
}

TEST_P(Includes, ReduceAndScanTheActiveLanes) {
  const Words values = samples::random_words(64, 3);
  Words heads(64);
  for (const unsigned lane : {3, 4, 17, 30, 53, 63}) heads[lane] = 1;
  for (const std::string_view target : {"gfx600", "gfx803", "gfx900"}) {
    const Device device = open(target);
    const Kernel kernel = from_includes(device, "lanes");
    const auto check = [&](uint32_t lanes, uint64_t mask) {
      const Words expected = reductions_and_scans(values, heads, mask & ~uint64_t{0} >> (64 - lanes));
      const auto out = device.allocate<uint32_t>(expected.size());
      kernel.launch({.grid = {lanes}}, device.upload(values), device.upload(heads), out, mask);
      EXPECT_EQ(out.download(), expected) << target << ", " << lanes << " lanes, mask " << std::hex << mask;
    };
    for (const uint64_t mask : {~0UL, 0UL, 1UL << 63, 0x9e3779b97f4a7c16UL, 0xffff0000fffffffeUL}) check(64, mask);
    if (target == "gfx900") check(36, ~0UL);
  }
}

TEST_P(Includes, MacrosKeepTheWavesStateWhateverItIs) {
  constexpr Dim3 grid{23, 9, 3};
  for (const std::string_view target : {"gfx701", "gfx900", "gfx950"}) {
    const Device device = open(target);
    const Kernel kernel = from_includes(device, "states");
    for (const uint64_t active : {~0UL, 0UL, 0xf0f0f0f0f0f0f0f0UL}) {
      for (const uint32_t condition : {0, 1}) {
        const auto out = device.upload(Words(grid.volume(), 1));
        kernel.launch({.grid = grid, .group = {10, 7, 2}, .timeout = Seconds(20)}, out, device.allocate<uint32_t>(4),
                      active, condition);
        EXPECT_THAT(out.download(), Each(0)) << target << ", SCC " << condition << ", mask " << std::hex << active;
      }
    }
  }
}

TEST_P(Includes, IdsCountAlongXFirst) {
  constexpr Dim3 group{7, 5, 3}, grid{21, 10, 6};
  Words expected;
  for (uint32_t i = 0; i < grid.volume(); ++i) {
    const uint32_t x = i % 21, y = i / 21 % 10, z = i / 210;
    const uint32_t in_plane = x % 7 + 7 * (y % 5), local = in_plane + 35 * (z % 3);
    const uint32_t group_id = x / 7 + 3 * (y / 5) + 6 * (z / 3);
    expected.insert(expected.end(), {x, y, z, x % 7, in_plane, local, x, i % 210, group_id, local / 64, local % 64});
  }
  for (const std::string_view target : {"gfx701", "gfx90a"}) {
    const Device device = open(target);
    const auto out = device.allocate<uint32_t>(expected.size());
    from_includes(device, "ids").launch({.grid = grid, .group = group}, out);
    EXPECT_EQ(out.download(), expected) << target;
  }
}

TEST_P(Includes, LdsIsZeroedAlsoByPartialWorkgroups) {
  constexpr Dim3 grid{23, 9, 3};
  const auto out = device().allocate<uint32_t>(grid.volume());
  from_includes(device(), "zero").launch({.grid = grid, .group = {10, 7, 2}}, out);
  EXPECT_THAT(out.download(), Each(2));
}

TEST_P(Includes, MutexAndRotatingBarrierOrderPlainAccesses) {
  constexpr uint32_t waves = 22, rounds = 5;
  for (const std::string_view target : {"gfx600", "gfx90a", "gfx942"}) {
    const Device device = open(target);
    const auto counters = device.allocate<uint32_t>(64);
    const auto out = device.allocate<uint32_t>(64 * waves);
    from_includes(device, "locks")
        .launch({.grid = {64 * waves}, .timeout = Seconds(20)}, counters, out, device.allocate<uint32_t>(4), rounds);
    EXPECT_THAT(counters.download(), Each(waves * rounds)) << target;
    EXPECT_THAT(out.download(), Each(waves * rounds * (rounds + 1) / 2)) << target;
  }
}

TEST_P(Includes, NeighboursHandOverAnyValue) {
  constexpr uint32_t groups = 11, steps = 9;
  Words values = samples::random_words(64 * groups, 5);
  std::ranges::copy(Words{0, 1, steps, UINT32_MAX}, values.begin());
  Words expected = values;
  for (uint32_t step = 0; step < steps; ++step) {
    const Words old = expected;
    for (size_t i = 0; i < old.size(); ++i) {
      expected[i] = old[(i + 64) % old.size()] - 2 * old[(i + old.size() - 64) % old.size()];
    }
  }
  for (const std::string_view target : {"gfx600", "gfx900", "gfx942"}) {
    const Device device = open(target);
    const auto buffer = device.upload(values);
    from_includes(device, "ring")
        .launch({.grid = {64 * groups}, .timeout = Seconds(20)}, buffer, device.allocate<uint64_t>(4 * values.size()),
                steps);
    EXPECT_EQ(buffer.download(), expected) << target;
  }
}

TEST_P(Includes, ABarrierWorksAfterALaunchThatEndedInsideIt) {
  constexpr uint32_t groups = 21;
  const Device device = open("gfx942");
  const Kernel kernel = from_includes(device, "count");
  const LaunchOptions options{.grid = {64 * groups}, .timeout = Seconds(20)};
  const auto state = device.allocate<uint32_t>(4);
  EXPECT_THROW(kernel.launch(options, device.allocate<uint32_t>(1 + groups), state, 7U).wait(), KernelError);
  for (int launch = 0; launch < 3; ++launch) {
    const auto counts = device.allocate<uint32_t>(1 + groups);
    kernel.launch(options, counts, state, groups);
    EXPECT_THAT(counts.download(), Each(groups));
  }
}

}  // namespace
}  // namespace gcnkit::test
