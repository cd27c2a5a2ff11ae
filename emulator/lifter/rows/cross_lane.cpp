// Instructions that move values between lanes.
#include "asm/isa/features.hpp"
#include "emulator/lifter/rows/alu.hpp"
#include "emulator/lifter/rows/packing.hpp"

namespace gcnkit::lifter {
namespace {

constexpr int row_size = 16;
constexpr int bank_size = 4;

int dpp_source(unsigned control, int lane) {
  constexpr int last = wave_size - 1;
  const int row = lane & -row_size;
  const int column = lane - row;
  const isa::Dpp dpp{.control = static_cast<uint16_t>(control)};
  const int count = static_cast<int>(dpp.count());
  using enum isa::Dpp::Control;
  switch (dpp.kind()) {
    case quad_perm: return (lane & ~3) | static_cast<int>(control >> (2 * (lane & 3)) & 3);
    case row_shl: return column + count < row_size ? lane + count : no_lane;
    case row_shr: return column >= count ? lane - count : no_lane;
    case row_ror: return row | ((column - count) & (row_size - 1));
    case row_newbcast: return row | count;
    case wave_shl: return lane < last ? lane + 1 : no_lane;
    case wave_rol: return (lane + 1) & last;
    case wave_shr: return lane > 0 ? lane - 1 : no_lane;
    case wave_ror: return (lane - 1) & last;
    case row_mirror: return lane ^ 15;
    case row_half_mirror: return lane ^ 7;
    case row_bcast_15: return row > 0 ? row - 1 : no_lane;
    case row_bcast_31: return lane >= 32 ? 31 : no_lane;
    default: throw Unsupported{"with this DPP control"};
  }
}

int swizzle_source(unsigned pattern, int lane) {
  const auto mask = [&](unsigned index) { return static_cast<int>(pattern >> (5 * index) & 31); };
  if (pattern >= 0xe000) {  // FFT
    int reversed = 0;
    for (int bit = 0; bit < 5; ++bit) reversed |= (lane >> bit & 1) << (4 - bit);
    return (lane & (32 | mask(0))) | reversed >> std::popcount(pattern & 31);
  }
  if (pattern >= 0xc000) {  // rotate
    const int turned = (mask(2) & 1) != 0 ? lane - mask(1) : lane + mask(1);
    return (lane & (32 | mask(0))) | (turned & 31 & ~mask(0));
  }
  if (pattern >= 0x8000) return dpp_source(pattern & 0xff, lane);
  return (lane & 32) | (((lane & mask(0)) | mask(1)) ^ mask(2));
}

template <class Predicate>
Bit lanes_where(WaveBuilder& wave, Predicate holds) {
  uint64_t mask = 0;
  for (int lane = 0; lane < static_cast<int>(wave_size); ++lane) mask |= uint64_t{holds(lane)} << lane;
  return wave.device.unballot(mask);
}

Permutation tabulate(int (*source)(unsigned, int), unsigned control) {
  Permutation sources{};
  for (int lane = 0; lane < static_cast<int>(wave_size); ++lane) {
    sources[lane] = static_cast<int8_t>(source(control, lane));
  }
  return sources;
}

/// The LDS crossbar gives 0 for a lane that is off.
U32 active_or_zero(WaveBuilder& wave, const isa::Operand& operand) {
  return select(wave.exec(), wave.read(operand), 0);
}

U32 addressed_lane(WaveBuilder& wave, const Instruction& instruction) {
  return (wave.read(instruction.vaddr) + wave.offset(instruction)) >> 2 & (wave_size - 1);
}

/// Each lane finds its senders by a vote on each bit of their addresses. The highest of them wins.
void push_to_lanes(WaveBuilder& wave, const Instruction& instruction) {
  const U32 addressed = addressed_lane(wave, instruction);
  U64 senders = wave.device.ballot(wave.exec());
  for (unsigned bit = 0; 1U << bit < wave_size; ++bit) {
    const U64 with_bit = wave.device.ballot(bit_at(addressed, bit));
    senders = senders & select(bit_at(wave.device.lane_id(), bit), with_bit, ~with_bit);
  }
  const U32 sender = ~low(leading_zeros(senders)) & (wave_size - 1);
  wave.write(instruction.dst,
             select(senders != 0, wave.device.gather_lanes(wave.read(instruction.data[0]), sender), 0));
}

template <unsigned Half>
void count_lower_lanes(WaveBuilder& wave, const Instruction& instruction) {
  const U32 lane = wave.device.lane_id();
  const U32 count = Half == 0 ? min(lane, 32) : max(lane, 32) - 32;
  const U32 bits = wave.read(instruction.src[0]);
  const U32 counted = ir::known(bits.value) == ~0U ? count : popcount(bits & low((U64(1) << count) - 1));
  wave.write(instruction.dst, counted + wave.read(instruction.src[1]));
}

/// The first register's lanes that have `Distance` in their number change places with the second's that lack it. As
/// with DPP, a lane whose partner is off stays as it is, or gets 0 with bound_ctrl, unless `fi` fetches it all the
/// same.
template <int Distance>
void swap_lanes(WaveBuilder& wave, const Instruction& instruction) {
  const bool fetches_inactive = (instruction.op_sel & 1) != 0, bound_ctrl = (instruction.op_sel & 2) != 0;
  const Permutation partners = tabulate([](unsigned, int lane) { return lane ^ Distance; }, 0);
  const Bit is_upper = lanes_where(wave, [](int lane) { return (lane & Distance) != 0; });
  const U32 first = wave.read_every_lane(instruction.dst), second = wave.read_every_lane(instruction.src[0]);
  const Bit has_source = (wave.device.permute(to<U32>(wave.exec()), partners) != 0) | fetches_inactive;
  const U32 arrived = select(has_source, wave.device.permute(select(is_upper, first, second), partners), 0);
  const Bit written = wave.exec() & (has_source | bound_ctrl);
  wave.write(instruction.dst, arrived, 0, written & is_upper);
  wave.write(instruction.src[0], arrived, 0, written & ~is_upper);
}

/// Transposes 64 bits a lane. Each half of a result comes from one half of the row, and either dword of its lanes. So
/// there are two rounds, in which the halves of the row offer opposite dwords, and each lane visits the half that
/// offers its own.
ir::Values transpose_qwords(WaveBuilder& wave, const ir::Values& words, unsigned width) {
  const int per_dword = static_cast<int>(32 / width);
  const Bit in_upper_half = lanes_where(wave, [](int lane) { return (lane & row_size / 2) != 0; });
  const Bit wants_high = lanes_where(wave, [&](int lane) { return (lane & per_dword) != 0; });
  const U32 shift = wave.device.lane_id() * width;
  ir::Values rounds;
  for (int round = 0; round < 2; ++round) {
    const U32 offered = select(in_upper_half, U32(words[1 - round]), U32(words[round]));
    std::vector<U32> elements;
    for (int n = 0; n < per_dword; ++n) {
      Permutation sources{};
      for (int lane = 0; lane < static_cast<int>(wave_size); ++lane) {
        const int element = ((lane / per_dword ^ round) & 1) * per_dword + n;
        sources[lane] =
            static_cast<int8_t>((lane & -row_size) + (element * row_size + lane % row_size) / (2 * per_dword));
      }
      elements.push_back(wave.device.permute(offered, sources) >> shift & ((1U << width) - 1));
    }
    rounds.push_back(pack_fields(elements, width)[0]);
  }
  return {ir::select(wants_high.value, rounds[1], rounds[0]), ir::select(wants_high.value, rounds[0], rounds[1])};
}

}  // namespace

ir::Values transpose_rows(WaveBuilder& wave, const ir::Values& words, unsigned width) {
  if (words.size() == 2) return transpose_qwords(wave, words, width);
  // Sixteen elements of 6 bits go as two planes of nibbles.
  const std::vector<U32> elements = unpack_fields(words, width);
  std::vector<U32> moved(elements.size(), 0);
  for (const unsigned first : {0, 4}) {
    std::vector<U32> plane;
    for (const U32 element : elements) plane.push_back(bit_field(element, first, 4));
    plane = unpack_fields(transpose_qwords(wave, pack_fields(plane, 4), 4), 4);
    for (size_t n = 0; n < moved.size(); ++n) moved[n] = moved[n] | plane[n] << first;
  }
  return pack_fields(moved, width);
}

DppMove move_by_dpp(WaveBuilder& wave, const Instruction& instruction) {
  const isa::Dpp& dpp = instruction.dpp;
  const Permutation sources = tabulate(dpp_source, dpp.control);
  const Bit enabled =
      wave.exec() & lanes_where(wave, [&](int lane) {
        return (dpp.row_mask >> (lane / row_size) & dpp.bank_mask >> (lane % row_size / bank_size) & 1) != 0;
      });
  const Bit is_reached = lanes_where(wave, [&](int lane) { return sources[lane] != no_lane; });
  const Bit has_source = is_reached & (wave.device.permute(to<U32>(wave.exec()), sources) != 0);
  DppMove move{.source = {}, .written = enabled & has_source};
  if (dpp.bound_ctrl) move.written = dpp.row_mask == 0xf && dpp.bank_mask == 0xf ? wave.exec() : enabled;
  for (ir::Value word : wave.read_all(instruction.src[0])) {
    const U32 arrived = wave.device.permute(U32(word), sources);
    move.source.push_back((dpp.bound_ctrl ? select(has_source, arrived, 0) : arrived).value);
  }
  if (!wave.device.has_observer() || (dpp.control != isa::Dpp::row_bcast_15 && dpp.control != isa::Dpp::row_bcast_31)) {
    return move;
  }
  const U32 own = wave.read(instruction.src[0]);
  if (dpp.bound_ctrl) {
    assume(wave, Assumption::Id::row_bcast_source, [&] { return enabled & ~is_reached & (own != 0); });
  } else {
    move.source[0] = select(is_reached, U32(move.source[0]), own).value;
    move.unsettled = enabled & ~is_reached;
  }
  return move;
}

void add_cross_lane_rows(Rows& rows) {
  rows.add("v_readlane_b32", [](WaveBuilder& wave, const Instruction& i) {
    wave.write(i.dst, wave.device.read_lane(wave.read_every_lane(i.src[0]), wave.read(i.src[1])));
  });
  rows.add("v_readfirstlane_b32", [](WaveBuilder& wave, const Instruction& i) {
    wave.write(i.dst, wave.device.read_lane(wave.read_every_lane(i.src[0]), wave.first_active_lane()));
  });
  rows.add("v_writelane_b32", [](WaveBuilder& wave, const Instruction& i) {
    wave.write(i.dst, wave.read(i.src[0]), 0, wave.device.lane_id() == (wave.read(i.src[1]) & (wave_size - 1)));
  });
  rows.add("v_permlane16_swap_b32", swap_lanes<16>);
  rows.add("v_permlane32_swap_b32", swap_lanes<32>);
  rows.add("v_mbcnt_lo_u32_b32", count_lower_lanes<0>);
  rows.add("v_mbcnt_hi_u32_b32", count_lower_lanes<1>);
  rows.add("ds_swizzle_b32", [](WaveBuilder& wave, const Instruction& i) {
    constexpr unsigned special_modes = 0x4000;
    const bool has_modes = has(wave.processor, Feature::swizzle_modes);
    const unsigned pattern = i.offset >= 0x8000 && !has_modes ? i.offset & ~special_modes : i.offset;
    wave.write(i.dst, wave.device.permute(active_or_zero(wave, i.vaddr), tabulate(swizzle_source, pattern)));
  });
  rows.add("ds_permute_b32", push_to_lanes);
  rows.add("ds_bpermute_b32", [](WaveBuilder& wave, const Instruction& i) {
    wave.write(i.dst, wave.device.gather_lanes(active_or_zero(wave, i.data[0]), addressed_lane(wave, i)));
  });
}

}  // namespace gcnkit::lifter
