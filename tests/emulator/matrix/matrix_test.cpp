#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <set>

#include <fmt/format.h>

#include "tests/emulator/differential/hosts.hpp"
#include "tests/emulator/matrix/reference.hpp"

namespace gcnkit::test {
namespace {

struct Case {
  std::string target, mnemonic;
  Modifiers modifiers{};
};

bool same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

/// Every device keeps to the bound, and `cpu` gives the bits of a chain of fused multiply-adds.
void expect_sums(const Device& device, const Reference& reference, const Lanes& before, const Lanes& after) {
  SCOPED_TRACE(reference.text());
  const bool is_chain = device.info().kind == DeviceKind::cpu && !reference.is_scaled;
  int finite = 0;
  const int count = reference.blocks * reference.size * reference.size;
  for (int i = 0; i < count; ++i) {
    const int column = i % reference.size, row = i / reference.size % reference.size,
              block = i / reference.size / reference.size;
    const Sum wanted = reference.expected(before, block, row, column);
    const double got = reference.sum(after, block, row, column);
    const auto exact = static_cast<double>(wanted.exact);
    finite += std::isfinite(exact) ? 1 : 0;
    const bool is_within = std::isfinite(exact) ? std::abs(got - wanted.exact) <= wanted.bound : same(got, exact);
    ASSERT_TRUE(is_within && (!is_chain || same(got, wanted.chained)))
        << fmt::format("D[{}][{}][{}] is {}, not {}", block, row, column, got, is_chain ? wanted.chained : exact);
  }
  EXPECT_GT(finite, count / 8);
}

void expect_right(const Device& device, const Case& test) {
  SCOPED_TRACE(test.target);
  const Reference reference(test.target, test.mnemonic, test.modifiers);
  const Lanes before = reference.random_lanes(reference.depth + test.modifiers.blgp, true);
  expect_sums(device, reference, before, run_on(device, test.target, reference.text(), before));
}

GCNKIT_ON_EACH_DEVICE(Matrix);
GCNKIT_ON_EACH_HOST(MatrixOnHost);

TEST_P(Matrix, EveryInstructionGivesItsProduct) {
  std::set<std::string> seen;
  for (const std::string target : {"gfx908", "gfx90a", "gfx942", "gfx950"}) {
    for (const std::string& mnemonic : matrix_mnemonics(target)) {
      const bool has_own_formats = mnemonic.ends_with("_fp8") || mnemonic.ends_with("_bf8");
      if (seen.insert(mnemonic).second || has_own_formats) expect_right(device(), {target, mnemonic});
    }
  }
}

TEST_P(Matrix, ModifiersChooseLanesFormatsAndSigns) {
  std::vector<Case> cases{
      {"gfx908", "v_mfma_f32_32x32x1f32", {.cbsz = 1, .abid = 1, .blgp = 3}},
      {"gfx942", "v_mfma_i32_16x16x4_4b_i8", {.cbsz = 2, .abid = 2}},
      {"gfx942", "v_mfma_f32_16x16x4_4b_bf16", {.cbsz = 1, .abid = 1, .blgp = 1}},
      {"gfx942", "v_mfma_f64_16x16x4_f64", {.blgp = 5}},
      {"gfx950", "v_mfma_f64_4x4x4_4b_f64", {.blgp = 2}},
      {"gfx942", "v_smfmac_f32_16x16x32_f16", {.abid = 3}},
      {"gfx942", "v_smfmac_f32_16x16x32_bf16", {.cbsz = 1, .abid = 3}},
      {"gfx942", "v_smfmac_i32_16x16x64_i8", {.abid = 1}},
      {"gfx950", "v_smfmac_f32_16x16x64_f16", {.abid = 1}},
      {"gfx950", "v_smfmac_i32_16x16x128_i8", {.abid = 1}},
  };
  for (unsigned i = 0; i < 5; ++i) {
    cases.push_back({"gfx90a", "v_mfma_f32_4x4x4f16", {.cbsz = i, .abid = i, .blgp = i == 0 ? 2 : 3 + i}});
    cases.push_back({"gfx950",
                     i % 2 == 0 ? "v_mfma_f32_16x16x128_f8f6f4" : "v_mfma_f32_32x32x64_f8f6f4",
                     {.cbsz = i, .blgp = (i + 2) % 5}});
    cases.push_back({"gfx950",
                     i % 2 == 0 ? "v_mfma_scale_f32_32x32x64_f8f6f4" : "v_mfma_scale_f32_16x16x128_f8f6f4",
                     {.cbsz = i, .blgp = (i + 4) % 5, .scale_bytes = {i % 4, (i + 1) % 4}}});
  }
  for (const Case& test : cases) expect_right(device(), test);
}

TEST_P(MatrixOnHost, EachKindOfRoutineGivesItsProduct) {
  for (const char* mnemonic : {"v_mfma_f64_16x16x4_f64", "v_mfma_f64_4x4x4_4b_f64", "v_mfma_f32_32x32x2_f32",
                               "v_mfma_f32_4x4x4_16b_f16", "v_mfma_f32_16x16x16_bf16", "v_mfma_i32_32x32x16_i8",
                               "v_smfmac_i32_16x16x64_i8", "v_mfma_scale_f32_16x16x128_f8f6f4"}) {
    expect_right(device(), {"gfx950", mnemonic});
  }
}

/// D[0][0], where A[0][0], B[0][0] and C[0][0] are given and all else is 0.
double corner(const Device& device, const Case& test, const std::string& before, double a, double b, double c) {
  const Reference reference(test.target, test.mnemonic);
  Lanes lanes(wave_size);
  reference.set_factor(lanes, 0, 0, 0, a);
  reference.set_factor(lanes, 1, 0, 0, b);
  reference.set_sum(lanes, 0, 0, c);
  return reference.sum(run_on(device, test.target, before + "\n" + reference.text(), lanes), 0, 0, 0);
}

TEST_P(Matrix, EachChipHasItsOwnRulesForDenormals) {
  const auto at = [&](const Case& test, const char* before, double a, double b, double c) {
    return corner(device(), test, before, a, b, c);
  };
  EXPECT_EQ(at({"gfx908", "v_mfma_f32_16x16x16f16"}, "", 0x1p-20, 8, 0), 0x1p-17);
  EXPECT_EQ(at({"gfx90a", "v_mfma_f32_16x16x16f16"}, "", 0x1p-20, 8, 0), 0);
  EXPECT_EQ(at({"gfx90a", "v_mfma_f32_16x16x16bf16_1k"}, "", 0x1p100, 0x1p-130, 0), 0);
  if (GetParam() == DeviceKind::cpu) {
    EXPECT_EQ(at({"gfx90a", "v_mfma_f32_16x16x16f16"}, "", 0, 0, 0x1p-130), 0);
  }
  for (const char* flush : {".denormals flush", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0"}) {
    SCOPED_TRACE(flush);
    EXPECT_EQ(at({"gfx90a", "v_mfma_f32_16x16x4f32"}, flush, 0, 0, 0x1p-130), 0);
    EXPECT_EQ(at({"gfx942", "v_mfma_f32_16x16x4_f32"}, flush, 0x1p-130, 0x1p100, 0x1p-140), 0x1p-140);
    EXPECT_EQ(at({"gfx942", "v_mfma_f32_16x16x16_bf16"}, flush, 0x1p-130, 0x1p100, 0), 0x1p-30);
    EXPECT_EQ(at({"gfx942", "v_mfma_f32_16x16x16_f16"}, flush, 0, 0, 0x1p-140), 0x1p-140);
  }
}

TEST_P(Matrix, TheOverflowModeSaturatesSums) {
  const char* saturate = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1";
  const Case whole{"gfx942", "v_mfma_i32_16x16x32_i8"}, real{"gfx942", "v_mfma_f32_16x16x16_bf16"};
  EXPECT_EQ(corner(device(), whole, "", 1, 2, INT32_MAX), INT32_MIN + 1);
  EXPECT_EQ(corner(device(), whole, saturate, 1, 2, INT32_MAX), INT32_MAX);
  EXPECT_EQ(corner(device(), real, "", 0x1p100, -0x1p100, 0), -INFINITY);
  EXPECT_EQ(corner(device(), real, saturate, 0x1p100, -0x1p100, 0), -std::numeric_limits<float>::max());
  EXPECT_EQ(corner(device(), real, saturate, INFINITY, 1, 0), INFINITY);
}

// `cpu` joins such products into longer ones, and has room for the factors of only some of them.
TEST_P(Matrix, ManyProductsMayWaitForTheSameSums) {
  const ScopedSetting tier = in_tier("whole");
  const Reference reference("gfx942", "v_mfma_f32_16x16x4_f32");
  constexpr unsigned tiles = 8, rounds = 6;
  Lanes before(wave_size);
  for (unsigned lane = 0; lane < wave_size; ++lane) before[lane].b[0] = std::bit_cast<uint32_t>(1.0F);
  std::string code;
  for (unsigned i = 0; i < tiles * rounds; ++i) {
    code += fmt::format("v_add_f32 v16, {}.0, v24\n{}\n", i, reference.text(i % tiles * 4, i % tiles * 4));
  }
  const Lanes after = run_on(device(), "gfx942", code, before);
  for (unsigned tile = 0; tile < tiles; ++tile) {
    float sum = 0;
    for (unsigned i = tile; i < tiles * rounds; i += tiles) sum += static_cast<float>(reference.depth * (i + 1));
    EXPECT_EQ(std::bit_cast<float>(after[9].sums[4 * tile + 1]), sum);
  }
}

// `cpu` loads the lanes of a line together where they adjoin, which it finds out when the kernel runs.
TEST_P(MatrixOnHost, FactorsComeFromAnyAddresses) {
  for (const char* mnemonic : {"v_mfma_f32_16x16x4_f32", "v_mfma_f64_16x16x4_f64", "v_mfma_f32_32x32x8_f16"}) {
    const Reference reference("gfx942", mnemonic);
    const unsigned dwords = mnemonic == std::string_view("v_mfma_f32_16x16x4_f32") ? 1 : 2, size = reference.size;
    Lanes before = reference.random_lanes(1, false);
    // A's lanes adjoin in the spare dwords of one lane for each line. B's do too, but for one.
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      for (unsigned side = 0; side < 2; ++side) {
        const unsigned holder = lane % size + 32 * side,
                       first = 4 + lane / size * dwords + (side == 1 && lane == 63 ? 2 : 0);
        std::copy_n((side == 0 ? before[lane].a : before[lane].b).begin(), dwords, &before[holder].extra[first]);
        before[lane].extra[2 + side] = holder * sizeof(Lane) + offsetof(Lane, extra) + 4 * first;
      }
    }
    const std::string loads =
        dwords == 1 ? "global_load_dword v16, v34, lanes\nglobal_load_dword v24, v35, lanes\n"
                    : "global_load_dwordx2 v[16:17], v34, lanes\nglobal_load_dwordx2 v[24:25], v35, lanes\n";
    expect_sums(device(), reference, before, run_on(device(), "gfx942", loads + reference.text(), before));
  }
}

TEST_P(Matrix, AConstantStandsForEveryAddend) {
  const Lanes after = run_on(device(), "gfx942",
                             "v_mfma_f64_16x16x4_f64 a[0:7], v[16:17], v[24:25], 2.0\n"
                             "v_mfma_f32_32x32x8_f16 a[16:31], v[16:17], v[24:25], 0.5",
                             Lanes(wave_size));
  EXPECT_EQ(Reference("gfx942", "v_mfma_f64_16x16x4_f64").sum(after, 0, 13, 7), 2);
  EXPECT_EQ(std::bit_cast<float>(after[41].sums[29]), 0.5F);
}

// `cuda` gives its threads other lanes in a kernel that has a matrix instruction.
TEST_P(Matrix, LanesKeepTheirNumbersBesideAProduct) {
  const Reference reference("gfx942", "v_mfma_i32_16x16x32_i8");
  const Lanes before = reference.random_lanes(1, false);
  const Lanes after = run_on(device(), "gfx942", reference.text() + R"(
    v_cmp_gt_i32 s[20:21], 0, v32
    v_accvgpr_write_b32 a4, s20
    v_accvgpr_write_b32 a5, s21
    v_readlane_b32 s22, v33, 37
    v_readlane_b32 s23, v33, s22
    v_cndmask_b32 v40, 0, 1, s[22:23]
    v_accvgpr_write_b32 a6, v40
    v_mov_b32 v40, v32 wave_ror:1
    v_accvgpr_write_b32 a7, v40
    ds_bpermute_b32 v40, v33, v32
    v_accvgpr_write_b32 a8, v40)",
                             before);
  uint64_t negative = 0;
  for (unsigned lane = 0; lane < wave_size; ++lane) negative |= uint64_t{before[lane].extra[0] >> 31} << lane;
  const uint32_t first = before[37].extra[1];
  const uint64_t mask = uint64_t{before[first % wave_size].extra[1]} << 32 | first;
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    EXPECT_THAT(std::vector(&after[lane].sums[4], &after[lane].sums[9]),
                testing::ElementsAre(negative & UINT32_MAX, negative >> 32, mask >> lane & 1,
                                     before[(lane + 63) % wave_size].extra[0],
                                     before[before[lane].extra[1] / 4 % wave_size].extra[0]))
        << "lane " << lane;
  }
}

/// Random loops and branches of products, copies and additions, with what they do to one lane's sums.
class ChainGenerator {
 public:
  using Sums = std::array<uint32_t, 32>;
  using Effect = std::function<void(Sums& sums, const Sums& product)>;

  ChainGenerator(const Reference& reference, unsigned seed) : reference_(reference), random_(seed) {}

  Effect sequence(unsigned depth) {
    std::vector<Effect> steps;
    for (unsigned count = 2 + random_() % 3; count != 0; --count) steps.push_back(step(depth));
    return [steps](Sums& sums, const Sums& product) {
      for (const Effect& each : steps) each(sums, product);
    };
  }

  std::string code = ".sgpr turn0, turn1, seed\nv_readfirstlane_b32 seed, v32\n";

 private:
  static constexpr unsigned dwords_of_f64 = 8;

  template <class T>
  static void add(Sums& sums, unsigned to, unsigned from, unsigned dwords, const Sums& product) {
    constexpr unsigned size = sizeof(T) / 4;
    auto items = std::bit_cast<std::array<T, 32 / size>>(sums);
    const auto terms = std::bit_cast<decltype(items)>(product);
    for (unsigned i = 0; i < dwords / size; ++i) items[to / size + i] = items[from / size + i] + terms[i];
    sums = std::bit_cast<Sums>(items);
  }

  Effect step(unsigned depth) {
    const unsigned dwords = reference_.sum_dwords, kind = random_() % (depth < 2 ? 8 : 6);
    const unsigned to = random_() % 2 * dwords, from = random_() % 4 == 0 ? dwords - to : to;
    if (kind < 4) {
      code += reference_.text(to, from) + "\n";
      return [=](Sums& sums, const Sums& product) {
        if (dwords == dwords_of_f64) return add<double>(sums, to, from, dwords, product);
        add<uint32_t>(sums, to, from, dwords, product);
      };
    }
    if (kind < 6) {  // a swap of one register of each tile, or of all
      const unsigned first = kind == 4 ? random_() % dwords : 0, end = kind == 4 ? first + 1 : dwords;
      for (unsigned i = first; i < end; ++i) {
        code +=
            fmt::format("v_accvgpr_read_b32 v40, a{0}\nv_accvgpr_mov_b32 a{0}, a{1}\nv_accvgpr_write_b32 a{1}, v40\n",
                        i, dwords + i);
      }
      return [=](Sums& sums, const Sums&) { std::swap_ranges(&sums[first], &sums[end], &sums[dwords + first]); };
    }
    // The seed is 0, which the compiler cannot know.
    const unsigned turns = random_() % 3, label = labels_++;
    code += fmt::format("s_add_u32 turn{0}, seed, {1}\ntop{2}:\ns_sub_u32 turn{0}, turn{0}, 1\ns_cbranch_scc1 end{2}\n",
                        depth, turns, label);
    const Effect body = sequence(depth + 1);
    code += fmt::format("{0}end{1}:\n", kind == 6 ? fmt::format("s_branch top{}\n", label) : "", label);
    return [=](Sums& sums, const Sums& product) {
      for (unsigned turn = 0; turn < (kind == 6 ? turns : std::min(turns, 1U)); ++turn) body(sums, product);
    };
  }

  const Reference& reference_;
  std::mt19937 random_;
  unsigned labels_ = 0;
};

TEST_P(Matrix, SumsPassThroughLoopsBranchesAndCopies) {
  const ScopedSetting tier = in_tier("whole");
  for (const std::string mnemonic : {"v_mfma_i32_16x16x32_i8", "v_mfma_i32_32x32x16_i8", "v_mfma_f64_16x16x4_f64"}) {
    const Reference reference("gfx942", mnemonic);
    Lanes before = reference.random_lanes(1, false);
    before[0].extra[0] = 0;
    // An fp64 sum gets one exact product, so that it is rounded once.
    for (unsigned lane = 0; lane < wave_size && mnemonic.ends_with("f64"); ++lane) {
      before[lane].a = {0, lane < 16 ? before[lane].a[1] : 0};
      before[lane].b[0] = 0;
    }
    Lanes zeroed = before;
    for (Lane& lane : zeroed) lane.sums = {};
    const Lanes products = run_on(device(), "gfx942", reference.text(), zeroed);
    for (unsigned seed = 1; seed <= 6; ++seed) {
      ChainGenerator generator(reference, seed);
      const ChainGenerator::Effect first = generator.sequence(0), second = generator.sequence(0);
      const Lanes after = run_on(device(), "gfx942", generator.code, before);
      for (unsigned lane = 0; lane < wave_size; ++lane) {
        ChainGenerator::Sums sums = before[lane].sums;
        first(sums, products[lane].sums);
        second(sums, products[lane].sums);
        ASSERT_EQ(after[lane].sums, sums) << "lane " << lane << " of\n" << generator.code;
      }
    }
  }
}

}  // namespace
}  // namespace gcnkit::test
