#include "emulator/cpu/near_lanes.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "emulator/cpu/context.hpp"
#include "emulator/lifter/builder.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

ir::Value row_at(ir::Value lanes, unsigned first) {
  return Builder::current().CreateShuffleVector(lanes, llvm::createSequentialMask(first, row_lanes, 0));
}

U32 in_lane(U32 lanes, unsigned lane) { return U32(Builder::current().CreateExtractElement(lanes.value, lane)); }

/// Each row's two lines, and where in them its lanes are.
class Lines {
 public:
  Lines(U64 origin, U32 offsets, unsigned bytes)
      : start_(origin & -uint64_t{line_bytes}), places_(offsets + low(origin & (line_bytes - 1))), bytes_(bytes) {}

  Bit holds() const {
    U32 astray = 0;
    for (unsigned byte = 0; byte < bytes_; byte += 4) astray = astray | min(from_first(byte), from_last(byte));
    return (astray & (-line_bytes | (std::min(bytes_, 4U) - 1))) == 0;
  }

  ir::Values pick() const {
    ir::Values firsts, lasts, dwords;
    for (unsigned first = 0; first < wave_size; first += row_lanes) {
      firsts.push_back(load_line(in_lane(places_, first)));
      lasts.push_back(load_line(in_lane(last_dwords(), first + row_lanes - 1)));
    }
    for (unsigned byte = 0; byte < bytes_; byte += 4) {
      const U32 indices = min(from_first(byte), from_last(byte) | line_bytes) >> 2;
      ir::Values rows;
      for (unsigned row = 0; row < firsts.size(); ++row) {
        rows.push_back(builder_.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_d_512,
                                                {firsts[row], row_at(indices.value, row * row_lanes), lasts[row]}));
      }
      const U32 whole(llvm::concatenateVectors(builder_, rows));
      dwords.push_back((bytes_ < 4 ? whole >> 8 * places_ : whole).value);
    }
    return dwords;
  }

 private:
  static constexpr uint32_t line_bytes = 64;

  U32 last_dwords() const { return places_ + (bytes_ == 8 ? 4 : 0); }

  /// It is below line_bytes where a lane's byte is in the line that `places` has for one lane of its row.
  U32 from_line(unsigned byte, U32 places, unsigned lane_in_row) const {
    std::vector<int> lanes;
    for (unsigned lane = 0; lane < wave_size; ++lane) lanes.push_back(lane / row_lanes * row_lanes + lane_in_row);
    return (places_ + byte) ^ (U32(builder_.CreateShuffleVector(places.value, lanes)) & -line_bytes);
  }
  U32 from_first(unsigned byte) const { return from_line(byte, places_, 0); }
  U32 from_last(unsigned byte) const { return from_line(byte, last_dwords(), row_lanes - 1); }

  /// It is volatile if both dwords of a qword must come from one load.
  ir::Value load_line(U32 place) const {
    llvm::Value* address = builder_.CreateIntToPtr((start_ + to<U64>(place & -line_bytes)).value, builder_.getPtrTy());
    return builder_.CreateAlignedLoad(llvm::FixedVectorType::get(builder_.getInt32Ty(), row_lanes), address,
                                      llvm::Align(line_bytes), bytes_ == 8);
  }

  Builder& builder_ = Builder::current();
  U64 start_;
  U32 places_;  ///< from there
  unsigned bytes_;
};

}  // namespace

ir::Values pick_or_gather(U64 origin, U32 offsets, Bit inside, Bit active, unsigned bytes,
                          const std::function<ir::Values()>& gather) {
  Builder& builder = Builder::current();
  // A glance at the first row spares scattered lanes the whole test.
  constexpr uint32_t reach = 127;
  const Bit is_far = active & (offsets - in_lane(offsets, 0) + reach > 2 * reach);
  const auto lines = [&] { return Lines(origin, select(inside, offsets, 0), bytes); };
  const Bit are_near = branch(
      Bit(builder.CreateOrReduce(row_at(is_far.value, 0))), [] { return Bit(false); },
      [&] {
        return Bit(builder.CreateOrReduce(active.value)) &
               ~Bit(builder.CreateOrReduce((active & ~lines().holds()).value));
      });
  return ir::choose(are_near.value, [&] { return lines().pick(); }, gather);
}

}  // namespace gcnkit::cpu
