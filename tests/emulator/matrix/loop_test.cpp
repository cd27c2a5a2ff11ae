// `cpu` reads ahead along the rows of a loop's factors, and multiplies several turns at once.
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

// One tile of A times each of two of B. The loop ends at its top or at its bottom, whichever comes first.
constexpr std::string_view looping_source = R"(
  .set SUMS, SIZE * SIZE / 64
  .kernel k
  .args a: u32*, b: u32*, c: f32*, row_bytes: u32, top: u32, bottom: u32
  .group 64
  .vgpr at, other, group, from_a[DWORDS], from_b[DWORDS], from_other[DWORDS], first[SUMS], second[SUMS]
    v_and_b32 at, SIZE - 1, local_id_x
    v_mul_lo_u32 at, at, row_bytes
    v_lshrrev_b32 group, 3 + SIZE / 16, local_id_x
    v_mad_u32_u24 at, group, 4 * DWORDS, at
    v_mad_u32_u24 other, row_bytes, SIZE, at
  .set i, 0
  .rept SUMS
    v_mov_b32 first[i], 0
    v_mov_b32 second[i], 1.0
  .set i, i + 1
  .endr
  again:
    s_sub_u32 top, top, 1
    s_cbranch_scc1 done
    {0} from_a, at, a
    {0} from_b, at, b
    {0} from_other, other, b
    v_add_u32 at, 256 * DWORDS / SIZE, at
    v_add_u32 other, 256 * DWORDS / SIZE, other
    {1} first, from_a, from_b, first
    {1} second, from_a, from_other, second
    s_sub_u32 bottom, bottom, 1
    s_cmp_lg_u32 bottom, 0
    s_cbranch_scc1 again
  done:
    v_lshlrev_b32 at, 2, local_id_x
    v_add_u32 other, 256 * SUMS, at
  .set i, 0
  .rept SUMS
    global_store_dword at, first[i], c offset:256 * i
    global_store_dword other, second[i], c offset:256 * i
  .set i, i + 1
  .endr
  .end_kernel)";

struct LoopCase {
  const char* mnemonic;
  unsigned size, depth;
  std::array<uint32_t, 4> codes;  ///< of the numbers from -1 to 2
  unsigned code_bytes;
};

void expect_product(const Device& device, const Kernel& kernel, const LoopCase& test, unsigned turns,
                    bool ends_at_top) {
  const unsigned size = test.size, terms = turns * test.depth, row_bytes = terms * test.code_bytes;
  std::mt19937 random(turns);
  const auto factor = [&](unsigned rows, std::vector<int>& numbers) {
    std::vector<uint32_t> words(rows * row_bytes / 4);
    for (unsigned i = 0; i < rows * terms; ++i) {
      numbers.push_back(static_cast<int>(random() % 4) - 1);
      words[i * test.code_bytes / 4] |= test.codes[numbers.back() + 1] << i * test.code_bytes % 4 * 8;
    }
    return device.upload(words);
  };
  std::vector<int> a, b;
  const auto a_words = factor(size, a), b_words = factor(2 * size, b);
  std::vector<float> wanted;
  for (unsigned place = 0; place < 2 * size * size; ++place) {
    const unsigned tile = place / (size * size), item = place % (size * size) / wave_size, lane = place % wave_size;
    const unsigned row = item % 4 + 4 * (lane / size + wave_size / size * (item / 4)),
                   column = tile * size + lane % size;
    wanted.push_back(
        std::inner_product(&a[row * terms], &a[row * terms] + terms, &b[column * terms], static_cast<int>(tile)));
  }
  const auto c = device.allocate<float>(wanted.size());
  kernel.launch({.grid = {wave_size}}, a_words, b_words, c, row_bytes, ends_at_top ? turns : 99,
                ends_at_top ? 99 : turns);
  EXPECT_EQ(c.download(), wanted) << test.mnemonic << ", " << turns << " turns";
}

GCNKIT_ON_EACH_HOST(MatrixLoop);

TEST_P(MatrixLoop, AddsEveryTurnWhereverItEnds) {
  constexpr std::array<uint32_t, 4> singles{0xbf800000, 0, 0x3f800000, 0x40000000}, halves{0xbc00, 0, 0x3c00, 0x4000};
  for (const LoopCase& test : {LoopCase{"v_mfma_f32_16x16x4_f32", 16, 4, singles, 4},
                               {"v_mfma_f32_32x32x2_f32", 32, 2, singles, 4},
                               {"v_mfma_f32_32x32x8_f16", 32, 8, halves, 2}}) {
    const unsigned dwords = test.size * test.depth * test.code_bytes / 256;
    const std::string loop =
        fmt::format(looping_source, dwords == 1 ? "global_load_dword" : "global_load_dwordx2", test.mnemonic);
    const Kernel looping = kernel(fmt::format(".set SIZE, {}\n.set DWORDS, {}\n{}", test.size, dwords, loop), "gfx942");
    for (const unsigned turns : {1, 3, 4, 8, 9, 22}) {
      for (const bool ends_at_top : {false, true}) expect_product(device(), looping, test, turns, ends_at_top);
    }
  }
}

}  // namespace
}  // namespace gcnkit::test
