#pragma once

#include "asm/isa/features.hpp"
#include "emulator/lifter/wave.hpp"

namespace gcnkit::lifter {

/// The fields of a V#.
struct BufferDescriptor {
  static constexpr uint64_t address_mask = (uint64_t{1} << 48) - 1;
  static constexpr unsigned stride_bits = 14;

  BufferDescriptor(Wave& wave, const isa::Operand& operand)
      : base(join(wave.read(operand, 0), wave.read(operand, 1) & (address_mask >> 32))),
        stride(bit_field(wave.read(operand, 1), 16, stride_bits)),
        swizzled(bit_at(wave.read(operand, 1), 31)),
        records(wave.read(operand, 2)),
        selectors(bit_field(wave.read(operand, 3), 0, 12)),
        number_format(bit_field(wave.read(operand, 3), 12, 3)),
        data_format(bit_field(wave.read(operand, 3), 15, 4)),
        element_size(has(wave.processor, Feature::swizzles_dwords) ? 4
                                                                   : U32(2) << bit_field(wave.read(operand, 3), 19, 2)),
        index_stride(U32(8) << bit_field(wave.read(operand, 3), 21, 2)),
        adds_lane(bit_at(wave.read(operand, 3), 23)) {}

  U64 base;
  U32 stride;
  Bit swizzled;
  U32 records;
  U32 selectors;  ///< three bits for each channel
  U32 number_format;
  U32 data_format;
  U32 element_size;
  U32 index_stride;
  Bit adds_lane;
};

}  // namespace gcnkit::lifter
