#include "runtime/cuda/memory_lowering.hpp"

#include <bit>

namespace gcnkit::cuda {

using namespace lifter;

MemoryLowering::MemoryLowering(Warp& warp, const Primitives& primitives, llvm::Value* workspace)
    : warp_(warp), congruence_(warp.builder.function, primitives, warp.layout), ranges_(warp, workspace), ptx_(warp) {}

bool MemoryLowering::is_aligned(const Access& access, unsigned unit) const {
  return llvm::all_of(std::array{access.base.value, access.displacement.value, access.offset},
                      [&](ir::Value term) { return congruence_.of(term).is_multiple_of(unit); });
}

bool MemoryLowering::lanes_adjoin(const Access& access) const {
  const AccessKind kind = access.kind;
  if (kind.atomic() || kind.wide || (kind.bytes != 4 && kind.bytes != 8)) return false;
  const std::array terms{access.base.value, access.displacement.value, access.offset, access.limit.value};
  return congruence_.of(access.offset).step == kind.bytes && congruence_.of(access.active.value).step == 0 &&
         llvm::all_of(terms, [&](ir::Value term) { return congruence_.of(term).first_is_multiple_of(2 * kind.bytes); });
}

Piece MemoryLowering::locate(const Request& access, bool aligned) {
  const AccessKind kind = access.kind;
  const bool straddles = kind.atomic() && kind.bytes == 8;
  const Bit enabled =
      !kind.bounded
          ? access.active
          : access.active & (U32(access.offset) < intrinsic<ir::Function::usub_sat>(access.limit, straddles ? 4 : 0));
  const U64 address = kind.space == Space::lds
                          ? to<U64>(ptx_.lds_address() + low(access.displacement) + U32(access.offset))
                          : ranges_.translate(access, enabled, aligned);
  const bool exact = is_aligned(access, -kind.address_mask());
  return {kind, exact ? address : address & kind.address_mask(), enabled, access.data};
}

ir::Values MemoryLowering::access(const Request& access) {
  if (access.kind.writes()) warp_.synchronise();
  ir::Values results = within_limit(access);
  if (access.kind.writes()) warp_.synchronise();
  return results;
}

ir::Values MemoryLowering::within_limit(const Request& access) {
  const AccessKind kind = access.kind;
  const auto in_whole_units = [&](ir::Value value) { return congruence_.of(value).is_multiple_of(kind.bytes); };
  if (!kind.bounded || kind.dwords() == 1 || kind.atomic()) return whole(access);
  if (kind.bytes == 12) return by_dwords(access);
  if (in_whole_units(access.offset) && in_whole_units(access.limit.value)) return whole(access);
  const U32 offset(access.offset);
  const Bit cut = access.active & (offset < access.limit) & (access.limit - offset < kind.bytes);
  return ir::choose((kind.scalar ? cut : warp_.any(cut)).value, [&] { return by_dwords(access); },
                    [&] { return whole(access); }, ir::Odds::nearly_never);
}

ir::Values MemoryLowering::whole(const Request& access) {
  const AccessKind kind = access.kind;
  if (lanes_adjoin(access)) return both_lanes(locate(access, true));
  unsigned alignment = std::bit_floor(kind.bytes);
  while (alignment > -kind.address_mask() && !is_aligned(access, alignment)) alignment /= 2;
  return in_aligned_parts(locate(access, alignment == kind.bytes), alignment);
}

// A buffer's GPU address and CUDA's agree in their low bits.
ir::Values MemoryLowering::in_aligned_parts(const Piece& piece, unsigned alignment) {
  const AccessKind kind = piece.kind;
  if (alignment >= kind.bytes) return ptx_.perform(piece);
  const auto smaller = [&] {
    if (kind.dwords() == 1) return by_bytes(piece);
    ir::Values results;
    for (unsigned i = 0; i < kind.dwords(); ++i) {
      Piece dword{kind, piece.address + 4 * i, piece.enabled, kind.writes() ? ir::Values{piece.data[i]} : ir::Values{}};
      dword.kind.bytes = 4;
      llvm::append_range(results, in_aligned_parts(dword, alignment));
    }
    return results;
  };
  if (kind.bytes == 12) return smaller();
  const Bit awkward = piece.enabled & ((low(piece.address) & (kind.bytes - 1)) != 0);
  return ir::choose((kind.scalar ? awkward : warp_.any(awkward)).value, smaller, [&] { return ptx_.perform(piece); },
                    ir::Odds::nearly_never);
}

ir::Values MemoryLowering::both_lanes(const Piece& piece) {
  Piece joined{piece.kind, warp_.split(piece.address)[0], warp_.split(piece.enabled)[0], {}};
  joined.kind.bytes *= lanes_a_thread;
  for (unsigned part = 0; part < lanes_a_thread; ++part) {
    for (ir::Value word : piece.data) joined.data.push_back(warp_.split(U32(word))[part].value);
  }
  ir::Values words = ptx_.instruction(joined);
  const unsigned dwords = piece.kind.dwords_returned();
  for (unsigned i = 0; i < dwords; ++i) words[i] = warp_.merge<U32>({U32(words[i]), U32(words[dwords + i])}).value;
  words.resize(dwords);
  return words;
}

ir::Values MemoryLowering::by_dwords(const Request& access) {
  ir::Values results;
  for (unsigned i = 0; i < access.kind.dwords(); ++i) {
    Request dword = access;
    dword.kind.bytes = 4;
    dword.displacement = access.displacement + 4 * i;
    dword.limit = intrinsic<ir::Function::usub_sat>(access.limit, 4 * i);
    if (access.kind.writes()) dword.data = {access.data[i]};
    llvm::append_range(results, whole(dword));
  }
  return results;
}

ir::Values MemoryLowering::by_bytes(const Piece& piece) {
  U32 loaded = 0;
  for (unsigned i = 0; i < piece.kind.bytes; ++i) {
    Piece byte{piece.kind, piece.address + i, piece.enabled, {}};
    byte.kind.bytes = 1;
    if (piece.kind.writes()) byte.data = {(U32(piece.data[0]) >> 8 * i).value};
    for (ir::Value result : ptx_.perform(byte)) loaded = loaded | U32(result) << 8 * i;
  }
  return piece.kind.writes() ? ir::Values{} : ir::Values{loaded.value};
}

}  // namespace gcnkit::cuda
