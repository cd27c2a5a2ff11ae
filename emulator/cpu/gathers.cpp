// Accesses whose lanes lie anywhere in one buffer. Each lane is checked, by one vector comparison, as an offset of 32
// bits from a scalar. Then they are gathered or scattered.
//
// A gather costs about a cycle a lane, and near_lanes.hpp, lane_routines.cpp and walks.cpp have quicker ways.
#include <bit>

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "emulator/cpu/factor_loads.hpp"
#include "emulator/cpu/linear_form.hpp"
#include "emulator/cpu/memory_lowering.hpp"
#include "emulator/cpu/near_lanes.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

constexpr unsigned quad_bytes = 16;

/// Addresses that are a scalar plus an index of 32 bits, widened and shifted, as in `pointer[index]`.
struct Indexed {
  static std::optional<Indexed> of(const Access& access) {
    Indexed found{LinearForm::of(access.offset)};
    found.scalar.add(access.displacement.value);
    for (const auto& [term, factor] : found.scalar.terms) {
      if (!ir::is_vector(term)) continue;
      if (found.widened != nullptr || !llvm::isa<llvm::ZExtInst, llvm::SExtInst>(term) ||
          !std::has_single_bit(factor) || factor > largest_element) {
        return std::nullopt;
      }
      found.widened = llvm::cast<llvm::CastInst>(term);
      found.shift = std::countr_zero(factor);
    }
    if (found.widened == nullptr || !found.widened->getSrcTy()->isIntOrIntVectorTy(32)) return std::nullopt;
    found.scalar.terms.erase(found.widened);
    return found;
  }

  static constexpr uint64_t largest_element = uint64_t{1} << 16;

  LinearForm scalar;
  llvm::CastInst* widened = nullptr;
  unsigned shift = 0;
};

constexpr unsigned register_bytes = 64;

// LLVM's own gather and scatter often end up with offsets of 64 bits, and so take twice the instructions.
ir::Value gather(ir::Value origin, U32 offsets, Bit active, unsigned bytes) {
  Builder& builder = Builder::current();
  const unsigned count = register_bytes / bytes;
  ir::Values parts;
  for (unsigned first = 0; first < wave_size; first += count) {
    parts.push_back(builder.CreateIntrinsic(
        bytes == 8 ? llvm::Intrinsic::x86_avx512_mask_gather_dpq_512 : llvm::Intrinsic::x86_avx512_mask_gather_dpi_512,
        {llvm::Constant::getNullValue(llvm::FixedVectorType::get(builder.getIntNTy(8 * bytes), count)), origin,
         builder.slice(offsets.value, first, count), builder.slice(active.value, first, count), U32(1).value}));
  }
  return llvm::concatenateVectors(builder, parts);
}

/// A lane's byte or word is the low part of its result. It is cut from a dword that lies within the same aligned dwords
/// as it does, and so on the same pages, even at the end of a buffer.
ir::Value gather_parts(U64 origin, U32 offsets, Bit active, unsigned bytes) {
  Builder& builder = Builder::current();
  U32 skews = (offsets + low(origin)) & 3;
  if (bytes == 2) skews = select(skews != 3, skews, 0);
  const U32 dwords(gather(builder.CreateIntToPtr(origin.value, builder.getPtrTy()), offsets - skews, active, 4));
  return (dwords >> 8 * skews).value;
}

void scatter(ir::Value origin, U32 offsets, Bit active, ir::Value data) {
  Builder& builder = Builder::current();
  const unsigned bytes = data->getType()->getScalarSizeInBits() / 8;
  const unsigned count = register_bytes / bytes;
  for (unsigned first = 0; first < wave_size; first += count) {
    builder.CreateIntrinsic(
        bytes == 8 ? llvm::Intrinsic::x86_avx512_mask_scatter_dpq_512
                   : llvm::Intrinsic::x86_avx512_mask_scatter_dpi_512,
        {origin, builder.slice(active.value, first, count), builder.slice(offsets.value, first, count),
         builder.slice(data, first, count), U32(1).value});
  }
}

}  // namespace

std::optional<int64_t> step_of_addresses(const llvm::Loop& loop, const Access& access) {
  LinearForm form{};
  if (const auto indexed = access.kind.wide ? Indexed::of(access) : std::nullopt) {
    form = indexed->scalar;
    form.terms[indexed->widened->getOperand(0)] = uint64_t{1} << indexed->shift;
  } else {
    for (ir::Value part : {access.base.value, access.displacement.value, access.offset}) ++form.terms[part];
  }
  int64_t sum = 0;
  for (const auto& [term, factor] : form.terms) {
    const auto step = step_in(loop, term);
    int64_t product = 0;
    if (!step || llvm::MulOverflow(*step, static_cast<int64_t>(factor), product) != 0 || product < 0 ||
        llvm::AddOverflow(sum, product, sum) != 0) {
      return std::nullopt;
    }
  }
  return sum;
}

HostMemoryLowering::Scattered HostMemoryLowering::locate(const Access& access, unsigned bytes, unsigned entry) {
  const auto less = intrinsic<ir::Function::usub_sat>;
  const auto checked = [&](U64 origin, U64 address, U32 offsets, Bit inside) {
    if (access.kind.aligned) inside = inside & (((offsets + low(address)) & (access.kind.unit() - 1)) == 0);
    return Scattered{origin, offsets, inside};
  };
  if (!access.kind.wide) {
    const Window window = window_of(access);
    const I64 displacement = as<I64>(access.displacement);
    const U64 first = as<U64>(max(-as<I64>(window.below) - displacement, 0));
    const U64 end = min(as<U64>(max(as<I64>(window.above) - displacement, 0)),
                        to<U64>(access.kind.bounded ? access.limit : UINT32_MAX));
    const U32 offsets = U32(access.offset) - low(first);
    return checked(window.host + access.displacement + first, access.base + access.displacement + first, offsets,
                   offsets < low(min(less(end, first + (bytes - 1)), INT32_MAX)));
  }

  const U64 address = region_field(entry, offsetof(CachedRegion, address));
  const U64 host = region_field(entry, offsetof(CachedRegion, host));
  const U64 places = less(region_field(entry, offsetof(CachedRegion, size)), bytes - 1);
  const auto indexed = Indexed::of(access);
  if (!indexed) {
    const U64 offsets = U64(access.offset) + (access.displacement - address);
    return checked(host, address, low(offsets), offsets < min(places, INT32_MAX));
  }
  // The range of the region is turned into one of indices, so that no lane needs 64 bits. It stops short of the index
  // that would wrap, by as far as a walk reads ahead.
  const bool is_signed = llvm::isa<llvm::SExtInst>(indexed->widened);
  const unsigned shift = indexed->shift;
  const uint64_t round_up = (uint64_t{1} << shift) - 1;
  const U64 at_zero = indexed->scalar.emit() - address;
  const I64 highest = int64_t{is_signed ? INT32_MAX : UINT32_MAX} - line_bytes_read_ahead;
  const I64 lowest = min(max(as<I64>(round_up - at_zero) >> shift, is_signed ? INT32_MIN : 0), highest);
  const U64 first = at_zero + (as<U64>(lowest) << shift);
  const U64 count = min((min(less(places, first), INT32_MAX) + round_up) >> shift, as<U64>(highest - lowest));
  const U32 indices = U32(indexed->widened->getOperand(0)) - low(as<U64>(lowest));
  return checked(host + first, address + first, indices << shift, indices < low(count));
}

void HostMemoryLowering::move_lanes(size_t routine, const Scattered& places, U64 lanes, llvm::Value* dwords) {
  const auto move = [&] {
    llvm::Value* offsets = field(offsetof(WorkerContext, offsets));
    builder.CreateAlignedStore(select(places.inside, places.offsets, 0).value, offsets, cache_line);
    call_without_context(offsetof(Callbacks, lanes) + routine, builder.getVoidTy(),
                         {places.origin.value, offsets, dwords, lanes.value});
  };
  ir::when((lanes != 0).value, move, ir::Odds::nearly_always);
}

ir::Values HostMemoryLowering::by_routine(const Access& access, const Scattered& places, Bit lanes) {
  const AccessKind kind = access.kind;
  const bool in_quads = !kind.writes() && kind.bytes > 8;
  const size_t table = kind.writes() ? offsetof(LaneRoutines, write) : offsetof(LaneRoutines, read);
  store_data(access);
  move_lanes(table + sizeof(MoveLanes) * LaneRoutines::index_of(in_quads ? 12 : kind.bytes), places,
             in_quads ? -to<U64>(ballot(lanes) != 0) : ballot(lanes), data_field(0));
  return load_data(kind);
}

ir::Values HostMemoryLowering::by_gather(const Access& access, int32_t pc, unsigned entry, unsigned lines) {
  const AccessKind kind = access.kind;
  const bool in_quads = !kind.writes() && kind.bytes > 8;
  const unsigned bytes = in_quads ? quad_bytes : kind.bytes;
  const Scattered lanes = locate(access, bytes, entry);
  // Kernels turn lanes off by sending them beyond a buffer's limit.
  const Bit within_limit = kind.bounded && kind.space == Space::global ? U32(access.offset) < access.limit : true;
  const Bit active = access.active & within_limit;

  const auto within_range = [&] {
    if (!vectors_.gathers || bytes > 8 || (bytes < 4 && kind.writes())) return by_routine(access, lanes, active);
    llvm::Value* origin = builder.CreateIntToPtr(lanes.origin.value, builder.getPtrTy());
    if (kind.writes()) {
      scatter(origin, lanes.offsets, active, (bytes == 8 ? paired(access.data) : access.data)[0]);
      return ir::Values{};
    }
    const auto gather_all = [&] {
      if (bytes < 4) return ir::Values{gather_parts(lanes.origin, lanes.offsets, active, bytes)};
      const ir::Values loaded{gather(origin, lanes.offsets, active, bytes)};
      return bytes == 8 ? unpaired(loaded) : loaded;
    };
    return pick_or_gather(lanes.origin, lanes.offsets, lanes.inside, active, bytes, gather_all);
  };
  const auto by_lanes = [&] {
    ir::Values results = ir::choose(
        builder.CreateOrReduce((active & ~lanes.inside).value), [&] { return call_general(access, pc, entry, true); },
        within_range, ir::Odds::nearly_never);
    for (ir::Value& word : results) {
      word = select(within_limit, U32(word) & ~0U >> (32 - 8 * std::min<unsigned>(kind.bytes, 4)), 0).value;
    }
    return results;
  };
  if (lines == 0) return by_lanes();
  const auto by_lines = [&] {
    llvm::Value* offsets = field(offsetof(WorkerContext, offsets));
    builder.CreateAlignedStore(builder.slice(lanes.offsets.value, 0, lines), offsets, cache_line);
    return ir::Values{
        load_lines(builder.CreateIntToPtr(lanes.origin.value, builder.getPtrTy()), offsets, lines, bytes)};
  };
  const bool is_pair = bytes == 8;
  const ir::Values numbers = ir::choose(
      builder.CreateAndReduce((lanes.inside & continues_line(lanes.offsets, lines, bytes)).value), by_lines,
      [&] { return is_pair ? paired(by_lanes()) : by_lanes(); }, ir::Odds::nearly_always);
  return is_pair ? unpaired(numbers) : numbers;
}

}  // namespace gcnkit::cpu
