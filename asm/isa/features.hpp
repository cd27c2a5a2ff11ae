// How the meanings of instructions differ between processors.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <string_view>

#include <gcnkit/target.hpp>

#include "asm/isa/form.hpp"
#include "asm/isa/instruction.hpp"

namespace gcnkit::isa {

/// With a stride of 0, NUM_RECORDS always counts bytes. This says when it counts records otherwise.
enum class CountsRecords : uint8_t { always, if_swizzled, if_indexed };

struct Features {
  enum Flag : uint16_t {
    /// Linux sets the unaligned mode, and LLVM relies on it as far as each of these three says.
    unaligned_buffers = 1 << 0,
    unaligned_lds = 1 << 1,
    unaligned_scratch = 1 << 2,
    /// An erratum: an LDS access is out of range if its VGPR is, even where the offset wraps the sum back into range.
    checks_lds_base = 1 << 3,
    /// With ADD_TID, an untyped access takes DATA_FORMAT as bits 17:14 of the stride.
    format_extends_stride = 1 << 4,
    /// Only the index of a record is range-checked, and with ADD_TID but no idxen nothing is.
    checks_only_index = 1 << 5,
    /// A descriptor has no ELEMENT_SIZE, and a swizzle moves dwords.
    swizzles_dwords = 1 << 6,
    /// FLAT_SCRATCH holds an address, not an offset from a register of the driver's.
    absolute_flat_scratch = 1 << 7,
    /// A d16 format instruction has two channels in a register, not one.
    packed_d16 = 1 << 8,
    /// v_mac_f16, v_madak_f16 and v_madmk_f16 leave the high half of their result alone.
    mac_keeps_high_half = 1 << 9,
    /// ds_swizzle_b32 has the FFT and rotate modes.
    swizzle_modes = 1 << 10,
    /// The apertures of flat addresses are in registers, so a kernel need not be told of them.
    aperture_registers = 1 << 11,
    /// v_sin_f32 and v_cos_f32 take angles beyond 256 turns.
    wide_trigonometry = 1 << 12,
    /// v_min, v_max and v_med3 on reals obey the denormal mode. Before, they pass a denormal through.
    flushing_min_max = 1 << 13,
  };

  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }

  std::string_view first_processor;
  CountsRecords counts_records;
  uint16_t flags;
};

/// A row holds for every processor up to the next row's.
inline const Features& features_of(const Processor& processor) {
  using enum Features::Flag;
  constexpr uint16_t from_gfx8 = unaligned_buffers | format_extends_stride;
  static constexpr Features table[] = {
      {"gfx600", CountsRecords::always, checks_lds_base},
      {"gfx700", CountsRecords::always, unaligned_buffers},
      {"gfx801", CountsRecords::if_swizzled, from_gfx8},
      {"gfx810", CountsRecords::if_swizzled, from_gfx8 | packed_d16},
      {"gfx900", CountsRecords::if_indexed,
       from_gfx8 | packed_d16 | unaligned_lds | unaligned_scratch | checks_only_index | swizzles_dwords |
           absolute_flat_scratch | mac_keeps_high_half | swizzle_modes | aperture_registers | wide_trigonometry |
           flushing_min_max},
  };
  return *std::prev(std::ranges::upper_bound(table, processor.name, {}, &Features::first_processor));
}

inline bool has_feature(const Processor& processor, Features::Flag flag) { return features_of(processor).has(flag); }

/// The 16-bit instructions that gfx9 brought leave the other half of their result alone, and from then on so do the
/// short forms of v_mad_f16. The others clear it.
inline bool keeps_high_half(const Processor& processor, const Instruction& instruction) {
  constexpr std::array<std::string_view, 3> short_mads{"v_mac_f16", "v_madak_f16", "v_madmk_f16"};
  if (std::ranges::count(short_mads, instruction.name()) != 0) {
    return has_feature(processor, Features::mac_keeps_high_half);
  }
  constexpr unsigned result_select_bit = 14;
  return instruction.encoding == Encoding::vop3 && get_bit(instruction.form->free, result_select_bit) &&
         instruction.name().find("legacy") == std::string_view::npos;
}

}  // namespace gcnkit::isa
