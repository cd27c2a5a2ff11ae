// Accesses whose offsets come from memory, in the arrangements that `cpu` has a quicker way for and just outside them.
#include <cstring>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

constexpr uint32_t buffer_bytes = 1003, is_off = 1U << 31;

/// Each wave has a slope and a kind of disorder of its own. Every fourth goes up to the buffer's last byte, and
/// every seventh stays in or just beyond a table at its start.
std::vector<uint32_t> arranged_offsets(uint32_t bytes, std::mt19937& random) {
  const uint32_t last = buffer_bytes - bytes, unit = std::min(bytes, 4U);
  std::vector<uint32_t> offsets;
  for (uint32_t wave = 0; wave < 400; ++wave) {
    const int quarters = static_cast<int>(random() % 12) - 3;
    const uint32_t stray = random() % 128, jitter = 1 << random() % 4 * 2, off_in_eight = random() % 3 * 4;
    const uint32_t skew = wave % 5 == 0 ? random() % 4 : 0;
    for (uint32_t lane = 0, start = 0; lane < wave_size; ++lane) {
      if (lane % 16 == 0) start = wave % 4 == 0 ? last - 20 : random() % last;
      const int moved = static_cast<int>(lane % 16) * quarters / 4 + static_cast<int>(random() % jitter);
      const int near = static_cast<int>(start / unit * unit + skew) + moved * static_cast<int>(unit);
      const uint32_t anywhere = random() % (wave % 7 == 0 ? 256 + wave % 2 * 4 : last);
      const uint32_t offset = lane == stray || wave % 7 == 0 ? anywhere : std::clamp<int>(near, 0, last);
      offsets.push_back(random() % 8 >= off_in_eight ? offset : wave % 2 == 0 ? offset | is_off : ~0U);
    }
  }
  return offsets;
}

GCNKIT_ON_EACH_HOST(Scattered);

TEST_P(Scattered, LanesMoveTheirOwnBytesWhereverTheyLie) {
  constexpr std::string_view source = R"(
    .kernel move
    .args in: u8*, copy: u8*, loaded: u8*, offsets: u32*
    .group 64
    .vgpr i, at, x[4]
      v_lshl_add_u32 i, group_id_x, 6, local_id_x
      v_lshlrev_b32 i, 2, i
      global_load_dword at, i, offsets
      .irp k, 0, 1, 2, 3
        v_mov_b32 x[\k], 0
      .endr
      v_cmp_le_i32 vcc, 0, at
      v_and_b32 at, 0x7fffffff, at
      s_mov_b64 exec, vcc
      global_load_{0} x[0:{2}], at, in
      global_store_{1} at, x[0:{2}], copy
      v_lshlrev_b32 i, 2, i
      global_store_dwordx4 i, x, loaded
    .end_kernel)";
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<uint8_t> in(buffer_bytes);
  for (uint8_t& byte : in) byte = random() % 255 + 1;
  for (const auto& [bytes, name] :
       {std::pair{1U, "byte"}, {2, "short"}, {4, "dword"}, {8, "dwordx2"}, {12, "dwordx3"}, {16, "dwordx4"}}) {
    const Kernel move = kernel(fmt::format(source, (bytes < 4 ? "u" : "") + std::string(name), name, (bytes - 1) / 4));
    const std::vector<uint32_t> all = arranged_offsets(bytes, random);
    // A few waves at a time leave gaps in the copy, which show a store that is too wide.
    for (auto first = all.begin(); first != all.end(); first += 4 * wave_size) {
      const std::vector<uint32_t> offsets(first, first + 4 * wave_size);
      std::vector<uint8_t> wanted_copy(in.size()), wanted_loads(16 * offsets.size());
      for (size_t i = 0; i < offsets.size(); ++i) {
        if (offsets[i] >= is_off) continue;
        std::copy_n(&in[offsets[i]], bytes, &wanted_copy[offsets[i]]);
        std::copy_n(&in[offsets[i]], bytes, &wanted_loads[16 * i]);
      }
      const auto copy = device().allocate<uint8_t>(in.size()), loaded = device().allocate<uint8_t>(wanted_loads.size());
      move.launch({.grid = {4 * wave_size}}, device().upload(in), copy, loaded, device().upload(offsets)).wait();
      ASSERT_EQ(loaded.download(), wanted_loads) << name << " at " << fmt::to_string(fmt::join(offsets, " "));
      ASSERT_EQ(copy.download(), wanted_copy) << name << " at " << fmt::to_string(fmt::join(offsets, " "));
    }
  }
}

// The offsets look affine, so a wave that is clamped or mixed takes the general copy of its run.
TEST_P(Scattered, LanesAtAnEdgeMoveTheirOwnBytes) {
  constexpr std::string_view source = R"(
    .kernel move
    .args in: u8*, copy: u8*, loaded: u32*, last: u32, mix: u32, lanes: u32
    .group 64
    .vgpr i, at, x
      v_lshl_add_u32 i, group_id_x, 6, local_id_x
      v_min_u32 at, last, i
      v_xor_b32 at, mix, at
      v_mul_lo_u32 at, at, {2}
      s_mov_b32 exec_lo, lanes
      global_load_{0} x, at, in
      global_store_{1} at, x, copy
      v_lshlrev_b32 i, 2, i
      global_store_dword i, x, loaded
    .end_kernel)";
  constexpr uint32_t items = 4 * wave_size;
  for (const auto& [bytes, name] : {std::pair{1U, "byte"}, {2, "short"}, {4, "dword"}}) {
    const Kernel move = kernel(fmt::format(source, (bytes < 4 ? "u" : "") + std::string(name), name, bytes));
    for (const auto& [last, mix, lanes] : {std::array{150U, 0U, ~0U}, {151, 5, 0x0ff0fffe}, {135, 0, 0x0ff000fe}}) {
      std::vector<uint8_t> in((last + 1) * bytes), wanted_copy(in.size());
      for (size_t i = 0; i < in.size(); ++i) in[i] = i % 251 + 1;
      std::vector<uint32_t> wanted_loads(items);
      for (uint32_t i = 0; i < items; ++i) {
        if (i % wave_size < 32 && (lanes >> i % wave_size & 1) == 0) continue;
        const uint32_t at = (std::min(i, last) ^ mix) * bytes;
        std::copy_n(&in[at], bytes, &wanted_copy[at]);
        std::memcpy(&wanted_loads[i], &in[at], bytes);
      }
      const auto copy = device().allocate<uint8_t>(in.size());
      const auto loaded = device().allocate<uint32_t>(items);
      move.launch({.grid = {items}}, device().upload(in), copy, loaded, last, mix, lanes).wait();
      EXPECT_EQ(loaded.download(), wanted_loads) << name << " up to " << last;
      EXPECT_EQ(copy.download(), wanted_copy) << name << " up to " << last;
    }
  }
}

// The first run leaves `at` out of range with no lane on, and the others have lane 0 off.
TEST_P(Scattered, LanesThatAreOnShareALoadFromOneAddress) {
  const Kernel share = kernel(R"(
    .kernel share
    .args in: u32*, out: u32*, place: u32, first: u32
    .group 64
    .vgpr at, x[2]
      v_mov_b32 at, place
      v_mov_b32 x[0], 1
      v_mov_b32 x[1], 2
      v_cmpx_le_u32 vcc, first, local_id_x
      global_load_dwordx2 x, at, in glc
      s_mov_b64 exec, -1
      v_add_u32 x[0], x[0], x[1]
      v_lshlrev_b32 at, 2, local_id_x
      global_store_dword at, x[0], out
    .end_kernel)");
  const auto in = device().upload(std::vector<uint32_t>{10, 200, 3000, 40000});
  for (const auto& [place, first, sum] : {std::array{4000U, 64U, 0U}, {0, 1, 210}, {4, 40, 3200}, {8, 63, 43000}}) {
    const auto out = device().allocate<uint32_t>(wave_size);
    share.launch({.grid = {wave_size}}, in, out, place, first).wait();
    std::vector<uint32_t> wanted(first, 3);
    wanted.resize(wave_size, sum);
    EXPECT_EQ(out.download(), wanted) << "from lane " << first;
  }
}

// Lanes on both sides of one that is beyond the limit are loaded in separate goes.
TEST_P(Scattered, ALaneBeyondTheLimitLeavesItsNeighboursAlone) {
  constexpr std::string_view source = R"(
    .kernel load
    .args in: u32*, out: u32*, offsets: u32*
    .group 64
    .vgpr i, at, x
      v_lshlrev_b32 i, 2, local_id_x
      global_load_dword at, i, offsets
      s_mov_b64 s[40:41], in
      s_mov_b32 s42, 256
      s_mov_b32 s43, 0x20000
      buffer_load_dword x, at, s[40:43], 0 offen glc
      global_store_dword i, x, out
    .end_kernel)";
  const Kernel load = kernel(source);
  std::vector<uint32_t> in(wave_size);
  std::iota(in.begin(), in.end(), 100);
  for (const uint32_t stride : {1, 3}) {
    std::vector<uint32_t> offsets, wanted;
    for (uint32_t lane = 0; lane < wave_size; ++lane) {
      offsets.push_back(lane % 16 == 5 ? 256 : 4 * (lane * stride % wave_size));
      wanted.push_back(lane % 16 == 5 ? 0 : in[offsets.back() / 4]);
    }
    const auto out = device().allocate<uint32_t>(wave_size);
    load.launch({.grid = {wave_size}}, device().upload(in), out, device().upload(offsets)).wait();
    EXPECT_EQ(out.download(), wanted);
  }
}

}  // namespace
}  // namespace gcnkit::test
