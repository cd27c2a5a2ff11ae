#include "emulator/cuda/memory_lowering.hpp"

#include <bit>

namespace gcnkit::cuda {

using namespace lifter;

namespace {

/// The part of a AccessSite or a MappedAccess that starts at an offset. The caller moves its address.
template <class Whole>
Whole part_of(Whole whole, unsigned offset, unsigned bytes) {
  whole.kind.bytes = bytes;
  if (whole.kind.writes()) whole.data = ir::Values(&whole.data[offset / 4], &whole.data[offset / 4] + bytes / 4);
  return whole;
}

AccessSite slice(const AccessSite& access, unsigned offset, unsigned bytes, Bit lanes = true) {
  AccessSite part = part_of(access, offset, bytes);
  part.displacement = access.displacement + offset;
  part.limit = intrinsic<ir::Function::usub_sat>(access.limit, offset);
  part.active = access.active & lanes;
  return part;
}

MappedAccess slice(const MappedAccess& piece, unsigned offset, unsigned bytes, Bit lanes = true) {
  MappedAccess part = part_of(piece, offset, bytes);
  part.address = piece.address + offset;
  part.enabled = piece.enabled & lanes;
  return part;
}

template <class Whole, class Perform>
ir::Values by_dwords(const Whole& whole, Perform perform) {
  ir::Values results;
  for (unsigned offset = 0; offset < whole.kind.bytes; offset += 4) {
    llvm::append_range(results, perform(slice(whole, offset, 4)));
  }
  return results;
}

/// Each qword is one access in the lanes where `is_whole` holds of it, whatever the other lanes need.
template <class Whole, class IsWhole, class Perform>
ir::Values by_qwords(const Whole& whole, IsWhole is_whole, Perform perform) {
  ir::Values results;
  for (unsigned offset = 0; offset < whole.kind.bytes; offset += 8) {
    const Bit lanes = is_whole(slice(whole, offset, 8));
    const ir::Values together = perform(slice(whole, offset, 8, lanes));
    const ir::Values apart = by_dwords(slice(whole, offset, 8, ~lanes), perform);
    for (size_t i = 0; i < together.size(); ++i) results.push_back(ir::select(lanes.value, together[i], apart[i]));
  }
  return results;
}

}  // namespace

WarpMemoryLowering::WarpMemoryLowering(Warp& warp, const Primitives& primitives, llvm::Value* workspace)
    : warp_(warp), congruence_(warp.builder.function, primitives, warp.layout), ranges_(warp, workspace), ptx_(warp) {}

bool WarpMemoryLowering::is_aligned(const Access& access, unsigned unit) const {
  return llvm::all_of(std::array{access.base.value, access.displacement.value, access.offset},
                      [&](ir::Value term) { return congruence_.of(term).is_multiple_of(unit); });
}

bool WarpMemoryLowering::lanes_adjoin(const Access& access) const {
  const AccessKind kind = access.kind;
  if (kind.atomic() || kind.wide || (kind.bytes != 4 && kind.bytes != 8)) return false;
  const std::array terms{access.base.value, access.displacement.value, access.offset, access.limit.value};
  return congruence_.of(access.offset).step == kind.bytes && congruence_.of(access.active.value).step == 0 &&
         llvm::all_of(terms, [&](ir::Value term) { return congruence_.of(term).first_is_multiple_of(2 * kind.bytes); });
}

MappedAccess WarpMemoryLowering::locate(const AccessSite& access, bool aligned) {
  const AccessKind kind = access.kind;
  const Bit enabled =
      !kind.bounded
          ? access.active
          : access.active & (U32(access.offset) < intrinsic<ir::Function::usub_sat>(access.limit, kind.piece() - 1));
  const U64 address = kind.space == Space::lds
                          ? to<U64>(ptx_.lds_address() + low(access.displacement) + U32(access.offset))
                          : ranges_.translate(access, enabled, aligned);
  const bool exact = is_aligned(access, -kind.address_mask());
  return {kind, exact ? address : address & kind.address_mask(), enabled, access.data};
}

ir::Values WarpMemoryLowering::access(const AccessSite& access) {
  if (access.kind.writes()) warp_.synchronise();
  ir::Values results = within_limit(access);
  if (access.kind.writes()) warp_.synchronise();
  return results;
}

ir::Values WarpMemoryLowering::within_limit(const AccessSite& access) {
  const AccessKind kind = access.kind;
  const auto in_whole_units = [&](ir::Value value) { return congruence_.of(value).is_multiple_of(kind.bytes); };
  if (!kind.bounded || kind.dwords() == 1 || kind.atomic()) return whole(access);
  const auto perform = [&](const AccessSite& part) { return whole(part); };
  if (kind.bytes == 12) return by_dwords(access, perform);
  if (in_whole_units(access.offset) && in_whole_units(access.limit.value)) return whole(access);
  const U32 offset(access.offset);
  const Bit cut = access.active & (offset < access.limit) & (access.limit - offset < kind.bytes);
  const auto is_inside = [&](const AccessSite& qword) {
    return offset < intrinsic<ir::Function::usub_sat>(qword.limit, 7);
  };
  return ir::choose((kind.scalar ? cut : warp_.any(cut)).value, [&] { return by_qwords(access, is_inside, perform); },
                    [&] { return whole(access); }, ir::Odds::nearly_never);
}

ir::Values WarpMemoryLowering::whole(const AccessSite& access) {
  const AccessKind kind = access.kind;
  if (lanes_adjoin(access)) return both_lanes(locate(access, true));
  unsigned alignment = std::bit_floor(kind.bytes);
  while (alignment > -kind.address_mask() && !is_aligned(access, alignment)) alignment /= 2;
  return in_aligned_parts(locate(access, alignment == kind.bytes), alignment);
}

// A buffer's GPU address and CUDA's agree in their low bits.
ir::Values WarpMemoryLowering::in_aligned_parts(const MappedAccess& piece, unsigned alignment) {
  const AccessKind kind = piece.kind;
  if (alignment >= kind.bytes) return ptx_.perform(piece);
  const auto perform = [&](const MappedAccess& part) {
    return part.kind.bytes == 8 ? ptx_.perform(part) : in_aligned_parts(part, alignment);
  };
  if (kind.bytes == 12) return by_dwords(piece, perform);
  const auto smaller = [&] {
    if (kind.dwords() == 1) return by_bytes(piece);
    return by_qwords(piece, [](const MappedAccess& qword) { return (low(qword.address) & 7) == 0; }, perform);
  };
  const Bit awkward = piece.enabled & ((low(piece.address) & (kind.bytes - 1)) != 0);
  return ir::choose((kind.scalar ? awkward : warp_.any(awkward)).value, smaller, [&] { return ptx_.perform(piece); },
                    ir::Odds::nearly_never);
}

ir::Values WarpMemoryLowering::both_lanes(const MappedAccess& piece) {
  MappedAccess joined{piece.kind, warp_.split(piece.address)[0], warp_.split(piece.enabled)[0], {}};
  joined.kind.bytes *= lanes_per_thread;
  for (unsigned part = 0; part < lanes_per_thread; ++part) {
    for (ir::Value word : piece.data) joined.data.push_back(warp_.split(U32(word))[part].value);
  }
  ir::Values words = ptx_.instruction(joined);
  const unsigned dwords = piece.kind.dwords_returned();
  for (unsigned i = 0; i < dwords; ++i) words[i] = warp_.merge<U32>({U32(words[i]), U32(words[dwords + i])}).value;
  words.resize(dwords);
  return words;
}

ir::Values WarpMemoryLowering::by_bytes(const MappedAccess& piece) {
  U32 loaded = 0;
  for (unsigned i = 0; i < piece.kind.bytes; ++i) {
    MappedAccess byte{piece.kind, piece.address + i, piece.enabled, {}};
    byte.kind.bytes = 1;
    if (piece.kind.writes()) byte.data = {(U32(piece.data[0]) >> 8 * i).value};
    for (ir::Value result : ptx_.perform(byte)) loaded = loaded | U32(result) << 8 * i;
  }
  return piece.kind.writes() ? ir::Values{} : ir::Values{loaded.value};
}

}  // namespace gcnkit::cuda
