#include "emulator/check/footprint.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

namespace gcnkit::checker {
namespace {

constexpr unsigned most_lds_banks = 64;

/// A quick test for the usual access, whose lanes are all active and aligned, and do not conflict.
bool is_surely_spread(const cpu::Transfer& transfer, unsigned together, unsigned lane_shift) {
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
    const std::span some = std::span(pieces).subspan(first, together);
    for (const uint32_t piece : some) owners[piece & (together - 1)] = piece;
    for (const uint32_t piece : some) differences |= owners[piece & (together - 1)] ^ piece;
  }
  return differences == 0;
}

/// The most dwords that some lanes want of one bank.
unsigned deepest_bank(const cpu::Transfer& transfer, uint64_t lanes, unsigned banks) {
  std::array<uint8_t, most_lds_banks> depths{};
  std::array<std::array<uint32_t, wave_size>, most_lds_banks> wanted;
  const bool shares = !transfer.request.kind.atomic();
  unsigned deepest = 0;
  for (lanes &= transfer.request.active; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes), bytes = transfer.bytes_in_range(lane);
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

}  // namespace

unsigned bank_conflicts(const cpu::Transfer& transfer, unsigned banks) {
  const unsigned dwords = std::bit_ceil(transfer.request.kind.dwords()), together = banks / dwords;
  if (is_surely_spread(transfer, together, std::countr_zero(4 * dwords))) return 0;
  unsigned extra = 0;
  for (unsigned first = 0; first < wave_size; first += together) {
    extra += std::max(deepest_bank(transfer, ~uint64_t{0} >> (wave_size - together) << first, banks), 1U) - 1;
  }
  return extra;
}

Quads append_lines(const cpu::Transfer& transfer, unsigned shift, std::vector<uint64_t>& lines) {
  constexpr unsigned no_quad = wave_size;
  const size_t first = lines.size();
  Quads quads;
  unsigned last_quad = no_quad;
  uint64_t last_address = 0, last_line = UINT64_MAX, past_highest = 0;
  for (uint64_t lanes = transfer.request.active; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes), bytes = transfer.bytes_in_range(lane);
    if (bytes == 0) continue;
    const uint64_t address = transfer.address(lane);
    const bool starts_quad = std::exchange(last_quad, lane / 4) != lane / 4;
    quads.are_regular &= starts_quad || address == last_address || address == last_address + bytes;
    quads.lookups += starts_quad && address >> shift == last_line ? 1 : 0;
    last_address = address;
    for (uint64_t line = address >> shift; line <= (address + bytes - 1) >> shift; ++line) {
      if (std::exchange(last_line, line) == line) continue;
      ++quads.lookups;
      if (line >= past_highest || std::find(lines.begin() + first, lines.end(), line) == lines.end()) {
        lines.push_back(line);
      }
      past_highest = std::max(past_highest, line + 1);
    }
  }
  return quads;
}

}  // namespace gcnkit::checker
