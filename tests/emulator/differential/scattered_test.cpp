// Accesses whose offsets come from memory, in the arrangements that `cpu` has a quicker way for and just outside them.
#include <random>

#include <fmt/format.h>

#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

constexpr uint32_t buffer_bytes = 1003, is_off = 1U << 31;

/// Each wave has a slope and a kind of disorder of its own. Every fourth goes up to the buffer's last byte.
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
      const uint32_t offset = lane == stray ? random() % last : std::clamp<int>(near, 0, last);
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

}  // namespace
}  // namespace gcnkit::test
