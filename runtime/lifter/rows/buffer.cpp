// Memory that is reached through a buffer descriptor. The descriptor's mode is only known when the kernel runs, so
// both forms are emitted; where the kernel builds the descriptor itself, one folds away.
#include "runtime/lifter/rows/buffer.hpp"

#include "runtime/lifter/rows/buffer_descriptor.hpp"
#include "runtime/lifter/rows/transfer.hpp"

namespace gcnkit::lifter {
namespace {

class BufferAccess {
 public:
  BufferAccess(Wave& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data)
      : wave_(wave),
        instruction_(instruction),
        buffer_(wave, instruction.sbase),
        soffset_(wave.read(instruction.soffset)),
        index_(instruction.idxen ? wave.read(instruction.vaddr) : 0),
        offset_((instruction.offen ? wave.read(instruction.vaddr, instruction.idxen ? 1 : 0) : 0) + instruction.offset),
        access_{.kind = kind,
                .base = buffer_.base,
                .displacement = to<U64>(soffset_),
                .active = wave.exec(),
                .data = data} {
    access_.kind.aligned = true;
  }

  ir::Values perform() {
    if (instruction_.addr64) return by_address();
    const Bit linear = ~(buffer_.swizzled | buffer_.adds_lane);
    const Bit raw =
        generation() <= 7 ? linear & (buffer_.stride == 0) : linear & (generation() == 8 || !instruction_.idxen);
    return ir::choose(raw.value, [&] { return by_offset(); }, [&] { return by_record(); });
  }

 private:
  unsigned generation() const { return wave_.processor.generation; }

  ir::Values by_address() const {
    Access access = access_;
    access.offset = (wave_.read_pair(instruction_.vaddr) + access.base).value;
    access.displacement = access.displacement + instruction_.offset;
    access.base = 0;
    return wave_.device.access(access);
  }

  /// The records count bytes. gfx9 leaves soffset out of the range check.
  ir::Values by_offset() const {
    Access access = access_;
    access.kind.bounded = true;
    access.offset = (offset_ + index_ * buffer_.stride).value;
    access.limit = generation() >= 9 ? buffer_.records : buffer_.records - min(buffer_.records, soffset_);
    return wave_.device.access(access);
  }

  ir::Values by_record() const {
    const U32 index = index_ + select(buffer_.adds_lane, wave_.device.lane_id(), 0);
    const auto piece = [&](AccessKind kind, uint32_t displacement, const ir::Values& data) {
      const U32 offset = offset_ + displacement;
      const Bit inside = in_range(index, offset);
      Access access = access_;
      access.kind = kind;
      access.data = data;
      access.offset = select(buffer_.swizzled, swizzle(index, offset), index * buffer_.stride + offset).value;
      access.active = access.active & inside;
      ir::Values results = wave_.device.access(access);
      for (ir::Value& word : results) word = select(inside, U32(word), 0).value;
      return results;
    };
    // Compilers leave only scratch unaligned.
    return access_in_pieces(wave_, access_.kind, access_.data, wave_.has_scratch() ? offset_ : 0, piece);
  }

  U32 swizzle(U32 index, U32 offset) const {
    const U32 in_element = offset & (buffer_.element_size - 1);
    const U32 in_block = index & (buffer_.index_stride - 1);
    const U32 block = (index - in_block) * buffer_.stride + (offset - in_element) * buffer_.index_stride;
    return block + in_block * buffer_.element_size + in_element;
  }

  Bit in_range(U32 index, U32 offset) const {
    const Bit in_records = index < buffer_.records;
    if (generation() >= 9) return instruction_.idxen ? in_records : buffer_.adds_lane | (offset < buffer_.records);
    const Bit counts_bytes = generation() == 8 ? (buffer_.stride == 0) | ~buffer_.swizzled : buffer_.stride == 0;
    const Bit in_bytes = to<U64>(index * buffer_.stride + offset) + to<U64>(soffset_) < to<U64>(buffer_.records);
    const Bit indexed = buffer_.adds_lane | (generation() == 8 || instruction_.idxen);
    return select(counts_bytes, in_bytes, in_records & (~indexed | (offset < buffer_.stride)));
  }

  Wave& wave_;
  const Instruction& instruction_;
  BufferDescriptor buffer_;
  U32 soffset_;
  U32 index_;
  U32 offset_;
  Access access_;
};

}  // namespace

ir::Values address_buffer(Wave& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  return BufferAccess(wave, instruction, kind, data).perform();
}

void add_buffer_rows(Rows& rows) {
  add_transfer_rows(rows, "buffer", address_buffer);
  rows.add("buffer_store_lds_dword", [](Wave& wave, const Instruction& i) {
    address_buffer(wave, i, {.operation = Operation::store},
                   access_lds(wave, {}, staged_lds_offset(wave, i), wave.exec(), {}));
  });
}

}  // namespace gcnkit::lifter
