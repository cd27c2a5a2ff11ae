#pragma once

#include "runtime/lifter/wave.hpp"

namespace gcnkit::lifter {

/// The fields of a V#.
struct BufferDescriptor {
  BufferDescriptor(Wave& wave, const isa::Operand& operand)
      : base(join(wave.read(operand, 0), wave.read(operand, 1) & 0xffff)),
        stride(bit_field(wave.read(operand, 1), 16, 14)),
        swizzled(bit_at(wave.read(operand, 1), 31)),
        records(wave.read(operand, 2)),
        element_size(wave.processor.generation >= 9 ? 4 : U32(2) << bit_field(wave.read(operand, 3), 19, 2)),
        index_stride(U32(8) << bit_field(wave.read(operand, 3), 21, 2)),
        adds_lane(bit_at(wave.read(operand, 3), 23)) {}

  U64 base;
  U32 stride;
  Bit swizzled;
  U32 records;
  U32 element_size;
  U32 index_stride;
  Bit adds_lane;
};

}  // namespace gcnkit::lifter
