#pragma once

#include <optional>

#include "emulator/lifter/rows/buffer_descriptor.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

/// The addressing and range check of a buffer instruction. It reads every operand when it is made, so its accesses may
/// lie in branches.
class BufferAccess {
 public:
  /// The part of a typed element that one access moves. The element is in range or out of it as a whole.
  struct ElementPart {
    uint32_t start;
    U32 element_bytes;
  };

  BufferAccess(Wave& wave, const Instruction& instruction, bool is_typed);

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

  Wave& wave_;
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
