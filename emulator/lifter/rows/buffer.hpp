#pragma once

#include <optional>

#include "asm/isa/descriptor.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

/// The fields of a buffer descriptor, which AMD's manuals call a V#.
struct BufferDescriptor {
  static constexpr uint64_t address_mask = (uint64_t{1} << 48) - 1;
  static constexpr unsigned stride_bits = 14;

  BufferDescriptor(WaveBuilder& wave, const isa::Operand& operand)
      : base(join(wave.read(operand, 0), wave.read(operand, 1) & (address_mask >> 32))),
        stride(bit_field(wave.read(operand, 1), 16, stride_bits)),
        swizzled(bit_at(wave.read(operand, 1), 31)),
        records(wave.read(operand, 2)),
        selectors(bit_field(wave.read(operand, 3), 0, 12)),
        number_format(bit_field(wave.read(operand, 3), 12, 3)),
        data_format(bit_field(wave.read(operand, 3), isa::buffer_data_format.shift, isa::buffer_data_format.width)),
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

/// The addressing and range check of a buffer instruction. It reads every operand when it is made, so its accesses may
/// lie in branches.
class BufferAccess {
 public:
  /// The part of a typed element that one access moves. The element is in range or out of it as a whole.
  struct ElementPart {
    uint32_t start;
    U32 element_bytes;
  };

  BufferAccess(WaveBuilder& wave, const Instruction& instruction, bool is_typed);

  const BufferDescriptor& descriptor() const { return buffer_; }
  ir::Values perform(AccessKind kind, const ir::Values& data, const std::optional<ElementPart>& part = {}) const;

 private:
  ir::Values by_address(Access access, uint32_t start) const;
  ir::Values by_offset(Access access, const std::optional<ElementPart>& part) const;
  ir::Values by_record(const Access& whole, const std::optional<ElementPart>& part) const;
  ir::Values in_pieces(const Access& whole, U32 index, const std::optional<ElementPart>& part) const;
  Bit counts_bytes() const;
  U32 swizzle(U32 index, U32 offset) const;
  U32 position(U32 index, U32 offset) const;
  Bit in_range(U32 index, U32 offset, U32 bytes) const;

  WaveBuilder& wave_;
  const Instruction& instruction_;
  BufferDescriptor buffer_;
  Bit exec_;
  U32 soffset_;
  U64 address_;  ///< with addr64
  U32 index_;
  U32 offset_;
  Bit extends_stride_;
  U32 stride_;
  Bit is_bound_;
  U32 limit_;  ///< on offsets, where the records count bytes
};

}  // namespace gcnkit::lifter
