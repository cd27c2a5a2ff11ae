// Memory that is reached through a buffer descriptor. The descriptor's mode is only known when the kernel runs, so
// both forms are emitted; where the kernel builds the descriptor itself, one folds away.
#include "emulator/lifter/rows/buffer.hpp"

#include "emulator/lifter/rows/transfer.hpp"

namespace gcnkit::lifter {
namespace {

/// Lanes that are out of range touch nothing, and read 0.
ir::Values access_where(WaveBuilder& wave, Access access, Bit in_range) {
  access.active = access.active & in_range;
  ir::Values results = wave.device.access(access);
  for (ir::Value& word : results) word = select(in_range, U32(word), 0).value;
  return results;
}

ir::Values address_buffer(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  return BufferAccess(wave, instruction, false).perform(kind, data);
}

}  // namespace

// gfx9's manuals leave soffset out of the range check. MIOpen's kernels need it counted, and so it is on gfx950.
BufferAccess::BufferAccess(WaveBuilder& wave, const Instruction& instruction, bool is_typed)
    : wave_(wave),
      instruction_(instruction),
      buffer_(wave, instruction.sbase),
      exec_(wave.exec()),
      soffset_(wave.read(instruction.soffset)),
      address_(instruction.addr64 ? wave.read_pair(instruction.vaddr) : 0),
      index_(instruction.idxen ? wave.read(instruction.vaddr) : 0),
      offset_((instruction.offen ? wave.read(instruction.vaddr, instruction.idxen ? 1 : 0) : 0) +
              wave.offset(instruction)),
      extends_stride_(buffer_.adds_lane & (!is_typed && has(wave_.processor, Feature::format_extends_stride))),
      stride_(buffer_.stride | select(extends_stride_, buffer_.data_format << BufferDescriptor::stride_bits, 0)),
      is_bound_((buffer_.data_format != 0) | extends_stride_),
      limit_(select(is_bound_, buffer_.records - min(buffer_.records, soffset_), 0)) {
  // A descriptor of nothing but zeros is the usual way to pass no buffer.
  const auto unbound = [&] {
    return exec_ & (~is_bound_ & ((buffer_.base != 0) | (buffer_.records != 0) | instruction.addr64));
  };
  if (instruction.encoding == isa::Encoding::mtbuf) {
    assume(wave, Assumption::Id::typed_unbound, unbound);
  } else {
    wave.device.remark({.kind = Remark::Kind::unbound_descriptor}, unbound, [&](U32) { return buffer_.base; });
  }
  // Mesa's shaders make their own descriptor of scratch, which only its layout gives away.
  if (wave.has_scratch() && wave.program.object == nullptr) {
    wave.device.remark({.kind = Remark::Kind::scratch_descriptor},
                       [&] { return exec_ & (buffer_.swizzled & buffer_.adds_lane); });
  }
}

ir::Values BufferAccess::perform(AccessKind kind, const ir::Values& data,
                                 const std::optional<ElementPart>& part) const {
  kind.aligned = !has(wave_.processor, Feature::unaligned_buffers);
  const Access access{
      .kind = kind, .base = buffer_.base, .displacement = to<U64>(soffset_), .active = exec_, .data = data};
  if (instruction_.addr64) return by_address(access, part ? part->start : 0);
  const Bit is_raw = counts_bytes() & ~(buffer_.swizzled | buffer_.adds_lane);
  return ir::choose(is_raw.value, [&] { return by_offset(access, part); }, [&] { return by_record(access, part); });
}

/// The sum wraps at the width of the base, in which compilers keep negative offsets.
ir::Values BufferAccess::by_address(Access access, uint32_t start) const {
  access.offset = ((address_ + access.base) & BufferDescriptor::address_mask).value;
  access.displacement = access.displacement + to<U64>(wave_.offset(instruction_) + start);
  access.base = 0;
  return access_where(wave_, access, is_bound_);
}

ir::Values BufferAccess::by_offset(Access access, const std::optional<ElementPart>& part) const {
  const U32 offset = offset_ + index_ * buffer_.stride;
  access.kind.bounded = true;
  access.offset = offset.value;
  access.limit = limit_;
  assume(wave_, Assumption::Id::soffset_in_range,
         [&] { return exec_ & (is_bound_ & (soffset_ != 0)) & (offset >= limit_) & (offset < buffer_.records); });
  if (!part) {
    assume_whole_pieces(wave_, access);
    return wave_.device.access(access);
  }
  assume(wave_, Assumption::Id::straddling_dword,
         [&] { return exec_ & (offset < limit_) & (limit_ - offset < part->element_bytes); });
  access.displacement = access.displacement + part->start;
  access.limit = intrinsic<ir::Function::usub_sat>(limit_, part->element_bytes - access.kind.bytes);
  return wave_.device.access(access);
}

ir::Values BufferAccess::by_record(const Access& whole, const std::optional<ElementPart>& part) const {
  const U32 lane = select(buffer_.adds_lane, wave_.device.lane_id(), 0);
  const U32 index = index_ + lane;
  assume(wave_, Assumption::Id::swizzle_without_tid, [&] {
    const Bit moves = swizzle(index, offset_) != index * stride_ + offset_;
    return exec_ & (is_bound_ & buffer_.swizzled & ~buffer_.adds_lane) & (moves | (whole.kind.dwords() > 1));
  });
  if (instruction_.idxen) {
    assume(wave_, Assumption::Id::tid_with_index, [&] { return exec_ & ~buffer_.swizzled & (lane * stride_ != 0); });
  }
  if (whole.kind.atomic() || whole.kind.bytes % 8 != 0) return in_pieces(whole, index, part);

  // An aligned qword must not tear, so a linear access goes whole in the lanes where all of it is in range.
  const auto nothing = [&] { return ir::Values(whole.kind.dwords_returned(), U32(0).value); };
  const Bit begins = is_bound_ & in_range(index, offset_, 4);
  const Bit fits = ~buffer_.swizzled & begins & in_range(index, offset_ + (whole.kind.bytes - 4), 4);
  Access linear = whole, rest = whole;
  linear.offset = (index * stride_ + offset_).value;
  rest.active = exec_ & ~fits;
  ir::Values results = ir::choose(buffer_.swizzled.value, nothing, [&] { return access_where(wave_, linear, fits); });
  const Bit has_pieces = buffer_.swizzled | wave_.device.any(rest.active & begins);
  const ir::Values pieces = ir::choose(has_pieces.value, [&] { return in_pieces(rest, index, part); }, nothing);
  for (size_t i = 0; i < results.size(); ++i) results[i] = ir::select(fits.value, results[i], pieces[i]);
  return results;
}

ir::Values BufferAccess::in_pieces(const Access& whole, U32 index, const std::optional<ElementPart>& part) const {
  // A swizzle needs aligned accesses, except that compilers leave scratch unaligned where the hardware can take it.
  const bool may_straddle = wave_.has_scratch() && has(wave_.processor, Feature::unaligned_scratch);
  const auto piece = [&](AccessKind kind, uint32_t displacement, const ir::Values& data) {
    const U32 offset = offset_ + (displacement + (part ? part->start : 0));
    const Bit inside =
        is_bound_ & (part ? in_range(index, offset_, part->element_bytes) : in_range(index, offset, kind.bytes));
    Access access = whole;
    access.kind = kind;
    access.data = data;
    access.offset = position(index, offset).value;
    if (!may_straddle && !kind.aligned) round_down(wave_, access, kind.unit(), buffer_.swizzled & inside);
    return access_where(wave_, access, inside);
  };
  return access_in_pieces(wave_, whole.kind, whole.data, may_straddle ? select(buffer_.swizzled, offset_, 0) : 0,
                          piece);
}

/// The bits that extend the stride do not count here, since ROCr's descriptor of scratch has them and counts bytes.
Bit BufferAccess::counts_bytes() const {
  switch (wave_.processor.facts->counts_records) {
    case isa::CountsRecords::if_swizzled: return (buffer_.stride == 0) | ~buffer_.swizzled;
    case isa::CountsRecords::if_indexed: return (buffer_.stride == 0) | !instruction_.idxen;
    default: return buffer_.stride == 0;
  }
}

U32 BufferAccess::swizzle(U32 index, U32 offset) const {
  const U32 in_element = offset & (buffer_.element_size - 1);
  const U32 in_block = index & (buffer_.index_stride - 1);
  const U32 block = (index - in_block) * stride_ + (offset - in_element) * buffer_.index_stride;
  return block + in_block * buffer_.element_size + in_element;
}

U32 BufferAccess::position(U32 index, U32 offset) const {
  return select(buffer_.swizzled, swizzle(index, offset), index * stride_ + offset);
}

Bit BufferAccess::in_range(U32 index, U32 offset, U32 bytes) const {
  const Bit in_bytes = position(index, offset) < intrinsic<ir::Function::usub_sat>(limit_, bytes - 1);
  const Bit in_records = index < buffer_.records;
  if (has(wave_.processor, Feature::checks_only_index)) {
    return (buffer_.adds_lane & !instruction_.idxen) | select(counts_bytes(), in_bytes, in_records);
  }
  const Bit has_index = buffer_.adds_lane | (instruction_.idxen ||
                                             wave_.processor.facts->counts_records == isa::CountsRecords::if_swizzled);
  return select(counts_bytes(), in_bytes, in_records & (~has_index | (offset < stride_)));
}

void add_buffer_rows(Rows& rows) {
  add_transfer_rows(rows, "buffer", address_buffer);
  rows.add("buffer_store_lds_dword", [](WaveBuilder& wave, const Instruction& i) {
    address_buffer(wave, i, {.operation = Operation::store},
                   access_lds(wave, {}, staged_lds_offset(wave, i, 1), wave.exec(), {}));
  });
}

}  // namespace gcnkit::lifter
