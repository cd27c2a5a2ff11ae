#include "emulator/cuda/pieces.hpp"

#include <bit>

#include <fmt/format.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

namespace gcnkit::cuda {
namespace {

using namespace lifter;

MappedAccess slice(const MappedAccess& whole, unsigned offset, unsigned bytes, Bit lanes = true) {
  MappedAccess part{whole.kind, whole.address + offset, whole.enabled & lanes, {}};
  part.kind.bytes = bytes;
  for (unsigned i = 0; whole.kind.writes() && i < part.kind.dwords(); ++i) {
    part.data.push_back((U32(whole.data[offset / 4 + i]) >> 8 * (offset % 4)).value);
  }
  return part;
}

}  // namespace

// A call costs the code around it registers, so it is only for what would be long.
ir::Values Pieces::perform(const MappedAccess& access, unsigned alignment, U32 wanted) {
  const AccessKind kind = access.kind;
  const bool is_cut = !ir::known(wanted.value);
  if (alignment >= kind.bytes && !is_cut) return ptx_.perform(access);
  const bool is_long =
      (alignment < 4 || is_cut) && (!source_.worth_optimising || (kind.writes() && kind.bytes > 4 && alignment < 4));
  ir::Values words = is_long && !kind.scalar ? by_call(access, alignment, wanted) : in_line(access, alignment, wanted);
  for (const auto& [i, old] : llvm::enumerate(access.otherwise)) {
    words[i] = ir::select(access.enabled.value, words[i], old);
  }
  return words;
}

/// The function takes the addresses, the bytes that are wanted and the data. A call takes ptxas long, so one serves
/// both lanes.
ir::Values Pieces::by_call(const MappedAccess& access, unsigned alignment, U32 wanted) {
  const AccessKind kind = access.kind;
  ir::Values operands{access.address.value, ir::spread(select(access.enabled, wanted, 0).value)};
  llvm::append_range(operands, access.data);
  const auto body = [&](const ir::Values& parameters) {
    Warp warp(warp_.layout);
    PtxAccess ptx(warp);
    const U32 bytes(parameters[1]);
    const MappedAccess own{kind, U64(parameters[0]), bytes != 0, {parameters.begin() + 2, parameters.end()}};
    return Pieces(warp, ptx, source_).in_line(own, alignment, kind.bounded && kind.bytes > 4 ? bytes : kind.bytes);
  };
  return call_routine(fmt::format("gcn_pieces_{:x}_{}", std::bit_cast<uint64_t>(kind), alignment), operands, body);
}

ir::Values Pieces::in_line(const MappedAccess& access, unsigned alignment, U32 wanted) {
  const AccessKind kind = access.kind;
  if (kind.writes()) {
    store(access, alignment, wanted);
    return {};
  }
  if (kind.bytes == 2) {
    return {(U32(ptx_.perform(slice(access, 0, 1))[0]) | U32(ptx_.perform(slice(access, 1, 1))[0]) << 8).value};
  }
  ir::Values words = load_around(access, alignment, wanted);
  for (unsigned i = 1; i < words.size(); ++i) words[i] = select(wanted > 4 * i, U32(words[i]), 0).value;
  return words;
}

/// Reads the aligned dwords or qwords that hold the bytes, and shifts those down. No allocation ends within a qword.
ir::Values Pieces::load_around(const MappedAccess& access, unsigned alignment, U32 wanted) {
  const unsigned bytes = access.kind.bytes;
  const unsigned unit = bytes % 8 == 0 ? 8 : 4;
  const U32 skew = alignment < unit ? low(access.address) & (unit - 1) : 0;
  MappedAccess around = access;
  if (alignment < unit) around.address = access.address & -uint64_t{unit};
  ir::Values words;
  for (unsigned offset = 0; offset < bytes + (alignment < unit ? unit : 0); offset += unit) {
    const Bit is_needed = offset < ir::known(wanted.value).value_or(1) ? true : skew + wanted > offset;
    llvm::append_range(words,
                       ptx_.perform(slice(around, offset, offset == bytes && alignment == 4 ? 4 : unit, is_needed)));
  }
  for (size_t i = 0; unit == 8 && i + 1 < words.size(); ++i) {
    words[i] = ir::select((skew >= 4).value, words[i + 1], words[i]);
  }
  for (size_t i = 0; alignment < 4 && i < bytes / 4; ++i) {
    const auto extract = [&](const ir::Values& part) {
      return ir::Values{warp_.builder.CreateIntrinsic(llvm::Intrinsic::nvvm_prmt_f4e, part)};
    };
    words[i] = warp_.for_each_part({words[i], words[i + 1], low(access.address).value}, extract)[0];
  }
  words.resize(bytes / 4);
  return words;
}

/// Each byte goes in the largest aligned unit that is wanted whole.
void Pieces::store(const MappedAccess& access, unsigned alignment, U32 wanted) {
  const unsigned bytes = access.kind.bytes;
  const auto goes_as = [&](unsigned unit, unsigned offset) -> Bit {
    if (bytes % unit != 0) return false;
    return (wanted >= offset / unit * unit + unit) &
           (unit <= alignment ? true : (low(access.address) & (unit - 1)) == 0);
  };
  for (const auto& [unit, larger] : {std::pair(8U, 16U), {4, 8}, {1, 4}}) {
    if (bytes % unit != 0 || (unit == 1 && alignment >= 4)) continue;
    for (unsigned offset = 0; offset < bytes; offset += unit) {
      const Bit lanes = goes_as(unit, offset) & (larger <= 8 ? ~goes_as(larger, offset) : true);
      if (ir::known(lanes.value) != 0) ptx_.perform(slice(access, offset, unit, lanes));
    }
  }
}

}  // namespace gcnkit::cuda
