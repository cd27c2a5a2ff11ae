#include "emulator/check/footprint.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

namespace gcnkit::checker {
namespace {

constexpr unsigned most_lds_banks = 64;
constexpr unsigned quad_size = 4;

/// The lanes, in the order in which LDS serves them.
using LaneOrder = std::array<uint8_t, wave_size>;

constexpr LaneOrder order_of_quads(std::array<uint8_t, 8> in_each_half) {
  LaneOrder order{};
  for (unsigned i = 0; i < wave_size; ++i) {
    order[i] = i / 32 * 32 + quad_size * in_each_half[i % 32 / quad_size] + i % quad_size;
  }
  return order;
}

constexpr LaneOrder plain_order = order_of_quads({0, 1, 2, 3, 4, 5, 6, 7});
/// This was measured on an MI300X and an MI350X, in docs/empirical-lds of nod-ai/amd-shark-ai.
constexpr LaneOrder order_of_long_reads = order_of_quads({0, 5, 3, 6, 1, 4, 2, 7});

/// A quick test for the usual access, whose lanes are all active and aligned, and do not conflict.
bool is_surely_spread(const cpu::Transfer& transfer, const LaneOrder& order, unsigned together, unsigned lane_shift) {
  if (transfer.request.active != ~uint64_t{0} || transfer.request.kind.atomic() || transfer.request.kind.wide) {
    return false;
  }
  cpu::Lanes pieces;
  uint32_t low_bits = 0;
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    const uint32_t address = transfer.request.base + cpu::offset_of<uint32_t>(transfer.context, lane);
    low_bits |= address;
    pieces[lane] = address >> lane_shift;
  }
  uint32_t differences = low_bits & (std::bit_ceil<unsigned>(transfer.request.kind.bytes) - 1);
  std::array<uint32_t, most_lds_banks> owners;
  for (unsigned first = 0; first < wave_size; first += together) {
    const std::span some = std::span(order).subspan(first, together);
    for (const unsigned lane : some) owners[pieces[lane] & (together - 1)] = pieces[lane];
    for (const unsigned lane : some) differences |= owners[pieces[lane] & (together - 1)] ^ pieces[lane];
  }
  return differences == 0;
}

/// The most dwords that some lanes want of one bank.
unsigned deepest_bank(const cpu::Transfer& transfer, std::span<const uint8_t> lanes, unsigned banks) {
  std::array<uint8_t, most_lds_banks> depths{};
  std::array<std::array<uint32_t, wave_size>, most_lds_banks> wanted;
  const bool shares = !transfer.request.kind.atomic();
  unsigned deepest = 0;
  for (const unsigned lane : lanes) {
    const unsigned bytes = (transfer.request.active >> lane & 1) != 0 ? transfer.bytes_in_range(lane) : 0;
    const uint64_t address = transfer.address(lane);
    for (uint64_t dword = address / 4; bytes != 0 && dword <= (address + bytes - 1) / 4; ++dword) {
      const unsigned bank = dword & (banks - 1);
      uint32_t* const end = wanted[bank].data() + depths[bank];
      if (shares && std::find(wanted[bank].data(), end, dword) != end) continue;
      *end = dword;
      deepest = std::max<unsigned>(deepest, ++depths[bank]);
    }
  }
  return deepest;
}

/// The cycles that the L1 takes for the lanes of a quad. It has four banks for dwords, and 64 bytes of banks for longer
/// pieces. That is read from gpu-strides of RRZE-HPC/gpu-benches, on an MI210, as is the cost of a scattered quad.
unsigned cycles_of_quad(std::span<const uint64_t> addresses, unsigned bytes) {
  constexpr unsigned scattered_bytes = 128;
  const unsigned shift = std::bit_width(std::max(bytes, 4U) - 1), banks = bytes <= 4 ? 4 : 64 >> shift;
  const auto [lowest, highest] = std::ranges::minmax(addresses);
  unsigned cycles = highest - lowest >= scattered_bytes ? 2 : 1;
  std::array<uint8_t, 8> depths{};
  for (size_t i = 0; i < addresses.size(); ++i) {
    bool is_new = true;
    for (size_t before = 0; before < i; ++before) is_new &= addresses[before] >> shift != addresses[i] >> shift;
    if (is_new) cycles = std::max<unsigned>(cycles, ++depths[addresses[i] >> shift & (banks - 1)]);
  }
  return cycles;
}

}  // namespace

unsigned bank_conflicts(const cpu::Transfer& transfer, unsigned banks) {
  const emulation::AccessKind kind = transfer.request.kind;
  const unsigned dwords = std::bit_ceil(kind.dwords()), together = banks / dwords;
  const LaneOrder& order = kind.dwords() == 4 && !kind.writes() ? order_of_long_reads : plain_order;
  if (is_surely_spread(transfer, order, together, std::countr_zero(4 * dwords))) return 0;
  unsigned extra = 0;
  for (unsigned first = 0; first < wave_size; first += together) {
    extra += std::max(deepest_bank(transfer, std::span(order).subspan(first, together), banks), 1U) - 1;
  }
  return extra;
}

Quads append_lines(const cpu::Transfer& transfer, unsigned shift, std::vector<uint64_t>& lines) {
  const size_t first = lines.size();
  const unsigned size = transfer.request.kind.bytes;
  uint64_t last_line = UINT64_MAX, past_highest = 0;
  const auto append = [&](uint64_t address, unsigned bytes) {
    for (uint64_t line = address >> shift; line <= (address + bytes - 1) >> shift; ++line) {
      if (std::exchange(last_line, line) == line) continue;
      if (line >= past_highest || std::find(lines.begin() + first, lines.end(), line) == lines.end()) {
        lines.push_back(line);
      }
      past_highest = std::max(past_highest, line + 1);
    }
  };

  Quads quads;
  for (unsigned start = 0; start < wave_size && transfer.request.active >> start != 0; start += quad_size) {
    std::array<uint64_t, quad_size> addresses;
    unsigned count = 0;
    bool is_regular = true;
    for (unsigned lane = start; lane < start + quad_size; ++lane) {
      const unsigned bytes = (transfer.request.active >> lane & 1) != 0 ? transfer.bytes_in_range(lane) : 0;
      if (bytes == 0) continue;
      const uint64_t address = transfer.address(lane);
      is_regular &= count == 0 || address == addresses[count - 1] || address == addresses[count - 1] + size;
      addresses[count++] = address;
      append(address, bytes);
    }
    if (count != 0) quads.cycles += is_regular ? 1 : cycles_of_quad({addresses.data(), count}, size);
    quads.are_regular &= is_regular;
  }
  return quads;
}

}  // namespace gcnkit::checker
