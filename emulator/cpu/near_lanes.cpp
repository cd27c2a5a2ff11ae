#include "emulator/cpu/near_lanes.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "emulator/cpu/context.hpp"
#include "emulator/lifter/builder.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

ir::Value row_at(ir::Value lanes, unsigned first) { return Builder::current().slice(lanes, first, row_lanes); }

Bit any_lane(Bit lanes) { return Bit(Builder::current().CreateOrReduce(lanes.value)); }

U32 in_lane(U32 lanes, unsigned lane) { return U32(Builder::current().CreateExtractElement(lanes.value, lane)); }

/// Each lane picks one of the 32 dwords that its row has in `firsts` and `lasts`.
U32 permuted(const ir::Values& firsts, const ir::Values& lasts, U32 indices) {
  Builder& builder = Builder::current();
  ir::Values rows;
  for (unsigned row = 0; row < firsts.size(); ++row) {
    rows.push_back(builder.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_d_512,
                                           {firsts[row], row_at(indices.value, row * row_lanes), lasts[row]}));
  }
  return U32(llvm::concatenateVectors(builder, rows));
}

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
      const U32 whole = permuted(firsts, lasts, min(from_first(byte), from_last(byte) | line_bytes) >> 2);
      dwords.push_back((bytes_ < 4 ? whole >> 8 * places_ : whole).value);
    }
    return dwords;
  }

 private:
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

constexpr unsigned table_bytes = 256;

/// Whether the lanes lie within table_bytes of `origin`, and all of those can be read, since they are on its page.
Bit is_in_table(U64 origin, U32 offsets, Bit active) {
  return any_lane(active) & (origin % page_bytes <= page_bytes - table_bytes) &
         ~any_lane(active & (offsets >= table_bytes));
}

U32 look_up(U64 origin, U32 offsets) {
  Builder& builder = Builder::current();
  const auto for_each_row = [&](unsigned quarter) {
    llvm::Value* address = builder.CreateIntToPtr((origin + quarter * table_bytes / 4).value, builder.getPtrTy());
    llvm::Type* row = llvm::FixedVectorType::get(builder.getInt32Ty(), row_lanes);
    return ir::Values(wave_size / row_lanes, builder.CreateAlignedLoad(row, address, llvm::Align(1)));
  };
  const std::array quarters{for_each_row(0), for_each_row(1), for_each_row(2), for_each_row(3)};
  const std::array halves{permuted(quarters[0], quarters[1], offsets >> 2),
                          permuted(quarters[2], quarters[3], offsets >> 2)};
  return select(offsets < table_bytes / 2, halves[0], halves[1]) >> 8 * offsets;
}

}  // namespace

ir::Values pick_or_gather(U64 origin, U32 offsets, Bit inside, Bit active, unsigned bytes,
                          const std::function<ir::Values()>& gather) {
  // A glance at the first row spares scattered lanes the whole test.
  constexpr uint32_t reach = 127;
  const auto lines = [&] { return Lines(origin, select(inside, offsets, 0), bytes); };
  const auto pick_if_near = [&] {
    const Bit is_far = active & (offsets - in_lane(offsets, 0) + reach > 2 * reach);
    const Bit are_near = branch(
        any_lane(Bit(row_at(is_far.value, 0))), [] { return Bit(false); },
        [&] { return any_lane(active) & ~any_lane(active & ~lines().holds()); });
    return ir::choose(are_near.value, [&] { return lines().pick(); }, gather);
  };
  if (bytes != 1) return pick_if_near();
  return ir::choose(
      is_in_table(origin, offsets, active).value, [&] { return ir::Values{look_up(origin, offsets).value}; },
      pick_if_near);
}

}  // namespace gcnkit::cpu
