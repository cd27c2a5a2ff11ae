// Loops in which each lane walks along a row of its own, which would take a gather or a scatter in each turn.
//
// A load reads 32 bytes of each row at once, and the next turns take theirs from that copy. A store collects 32 bytes
// of each row, and writes them then, or when the loop ends. GCN's caches would do the same: without a barrier or a
// fence, a plain load need not see another wave's store. A wave does see its own, so nothing else in the loop may
// write what is read ahead, or touch what is written behind.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "emulator/cpu/factor_loads.hpp"
#include "emulator/cpu/linear_form.hpp"
#include "emulator/cpu/memory_lowering.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

bool synchronises(const Placeholder& call) {
  using enum Primitive;
  return call.site.watches || llvm::is_contained({barrier, gws, acquire, release}, call.site.primitive);
}

/// Whether each lane's bytes_written_behind lie before those of the next.
Bit are_apart(U32 offsets) {
  Builder& builder = Builder::current();
  const auto from = [&](unsigned first) { return U32(builder.slice(offsets.value, first, wave_size - 1)); };
  llvm::Value* gaps = intrinsic<ir::Function::usub_sat>(from(1), from(0)).value;
  return Bit(builder.CreateAndReduce(
      builder.CreateICmpUGE(gaps, llvm::ConstantInt::get(gaps->getType(), bytes_written_behind))));
}

}  // namespace

void HostMemoryLowering::plan_walks(const llvm::LoopInfo& loops, const llvm::DominatorTree& dominators,
                                    const Primitives& primitives) {
  constexpr int64_t longest_step = 8, longest_step_of_lines = 16;
  const Provenance provenance(source_, primitives);
  const auto may_conflict = [&](const Placeholder& one, const Placeholder& other) {
    const AccessKind a = one.site.access, b = other.site.access;
    if (one.call == other.call || !(a.writes() || b.writes()) || a.space != b.space) return false;
    const Buffers own = provenance.of(one);
    return own == any_buffer || ((own & provenance.of(other)) != 0 && !is_in_scratch(other.access()));
  };
  std::vector<std::pair<Placeholder, const llvm::Loop*>> stores;  // They change the blocks, so all are found first.
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (!loop->isInnermost() || is_batch(*loop) || loop->getLoopPredecessor() == nullptr) continue;
    std::vector<Placeholder> calls = Placeholder::all(*loop, primitives);
    if (llvm::any_of(calls, synchronises)) continue;
    std::erase_if(calls, [](const Placeholder& call) { return call.site.primitive != Primitive::access; });
    for (const Placeholder& call : calls) {
      const Access access = call.access();
      const AccessKind kind = access.kind;
      if (plans_.contains(call.call) || kind.scalar || kind.coherent || kind.atomic() || kind.bytes > longest_step) {
        continue;
      }
      const int64_t step = step_of_addresses(*loop, access).value_or(0);
      const unsigned lines = lines_loaded_by(call);
      const bool is_in_lines = lines != 0 && step == wave_size / lines * kind.bytes && step <= longest_step_of_lines;
      const auto conflicts = [&](const Placeholder& other) { return may_conflict(call, other); };
      if (step == 0 || (step > longest_step && !is_in_lines) || step % kind.unit() != 0 ||
          step_in(*loop, access.limit.value) != 0 || llvm::any_of(calls, conflicts)) {
        continue;
      }
      if (!kind.writes()) {
        plan_read_ahead(call, *loop, step, is_in_lines ? lines : wave_size);
      } else if (step == kind.unit() && kind.dwords() == 1 && loop->isLoopInvariant(access.active.value) &&
                 loop->getLoopLatch() != nullptr &&
                 dominators.dominates(call.call->getParent(), loop->getLoopLatch())) {
        stores.emplace_back(call, loop);
      }
    }
  }
  for (const auto& [store, loop] : stores) plan_write_behind(store, *loop);
}

void HostMemoryLowering::plan_read_ahead(const Placeholder& load, const llvm::Loop& loop, int64_t step,
                                         unsigned lines) {
  const Walk walk{ir::variable(ir::Type::i64, false), ir::variable(ir::Type::i64, false), lines};
  builder.SetInsertPoint(loop.getLoopPredecessor()->getTerminator());
  ir::store(walk.used, U64(walk.bytes_ahead()).value);
  builder.SetInsertPoint(loop.getHeader()->getFirstInsertionPt());
  ir::store(walk.used, (U64(ir::load(walk.used)) + step).value);
  plans_[load.call].walk = walk;
}

ir::Values HostMemoryLowering::by_walk(const Access& access, Walk walk, int32_t pc, unsigned entry) {
  const AccessKind kind = access.kind;
  const unsigned lines = walk.lines, bytes = walk.bytes_ahead(), lanes_per_line = wave_size / lines;
  llvm::Type* row = llvm::FixedVectorType::get(builder.getInt32Ty(), lines);  // a dword of each line
  llvm::Value* copy = reserve_aligned(size_t{bytes} * lines);
  const auto lacks_lanes = [&] { return (ballot(access.active) & ~U64(ir::load(walk.lanes))) != 0; };
  const auto read_ahead = [&] {
    const Scattered places = locate(access, bytes, entry);
    const U64 inside =
        ballot(lines == wave_size ? places.inside : places.inside & continues_line(places.offsets, lines, kind.bytes));
    const U64 served = lines == wave_size ? inside : -to<U64>(inside == UINT64_MAX);
    move_lanes(lines == wave_size ? offsetof(LaneRoutines, read_ahead) : offsetof(LaneRoutines, read_lines_ahead),
               places, select(served != 0, U64(llvm::maskTrailingOnes<uint64_t>(lines)), 0), copy);
    ir::store(walk.lanes, served.value);
    ir::store(walk.used, U64(0).value);
  };
  ir::when(((U64(ir::load(walk.used)) > bytes - lanes_per_line * kind.bytes) | lacks_lanes()).value, read_ahead);
  const auto from_copy = [&] {
    const U64 used(ir::load(walk.used));
    ir::Values results;
    for (unsigned dword = 0; dword < kind.dwords(); ++dword) {
      ir::Values rows;
      for (unsigned i = 0; i < lanes_per_line; ++i) {
        const U64 index = used / 4 + (i * kind.dwords() + dword);
        rows.push_back(builder.CreateAlignedLoad(row, builder.CreateGEP(row, copy, index.value), cache_line));
      }
      results.push_back(rows.size() == 1 ? rows[0] : llvm::concatenateVectors(builder, rows));
    }
    if (kind.bytes < 4) results[0] = (U32(results[0]) >> 8 * low(used) & ~0U >> (32 - 8 * kind.bytes)).value;
    return results;
  };
  return ir::choose(
      lacks_lanes().value, [&] { return call_general(access, pc, entry, true); }, from_copy, ir::Odds::nearly_never);
}

void HostMemoryLowering::plan_write_behind(const Placeholder& store, const llvm::Loop& loop) {
  const Trail trail{.bytes = ir::variable(ir::Type::i32, false),
                    .origin = ir::variable(ir::Type::i64, false),
                    .lanes = ir::variable(ir::Type::i64, false),
                    .offsets = reserve_aligned(sizeof(Lanes)),
                    .dwords = reserve_aligned(bytes_written_behind * wave_size)};
  plans_[store.call].trail = trail;
  llvm::SmallVector<llvm::Loop::Edge> exits;
  loop.getExitEdges(exits);
  for (const auto& [from, to] : llvm::SetVector<llvm::Loop::Edge>(exits.begin(), exits.end())) {
    insert_before(llvm::SplitBlockPredecessors(to, {from}, "")->getTerminator(),
                  [&] { ir::when((U32(ir::load(trail.bytes)) != 0).value, [&] { write_behind(trail); }); });
  }
}

void HostMemoryLowering::write_behind(const Trail& trail) {
  call_without_context(
      offsetof(Callbacks, lanes) + offsetof(LaneRoutines, write_behind), builder.getVoidTy(),
      {ir::load(trail.origin), trail.offsets, trail.dwords, ir::load(trail.lanes), ir::load(trail.bytes)});
  ir::store(trail.bytes, U32(0).value);
}

// Rows that overlap would be written in another order, and one that leaves its buffer must fault in the right turn.
void HostMemoryLowering::by_trail(const Access& access, const Trail& trail, int32_t pc, unsigned entry) {
  const U32 collected(ir::load(trail.bytes));
  const auto begin = [&] {
    const Scattered places = locate(access, bytes_written_behind, entry);
    ir::store(trail.origin, places.origin.value);
    ir::store(trail.lanes, ballot(access.active).value);
    builder.CreateAlignedStore(places.offsets.value, trail.offsets, cache_line);
    return (ballot(access.active & ~places.inside) == 0) & are_apart(places.offsets);
  };
  const auto collect = [&] {
    llvm::Type* row = builder.type(ir::Type::i32, true);
    llvm::Value* place = builder.CreateGEP(row, trail.dwords, (collected / 4).value);
    U32 dwords(access.data[0]);
    if (access.kind.bytes < 4) {
      const U32 shift = collected % 4 * 8,
                earlier(builder.CreateFreeze(builder.CreateAlignedLoad(row, place, cache_line)));
      dwords = dwords << shift | (earlier & ~(U32(~0U) << shift));
    }
    builder.CreateAlignedStore(dwords.value, place, cache_line);
    ir::store(trail.bytes, (collected + access.kind.bytes).value);
    ir::when((collected == bytes_written_behind - access.kind.bytes).value, [&] { write_behind(trail); });
    return ir::Values{};
  };
  const Bit can_collect = branch(collected == 0, begin, [] { return Bit(true); });
  ir::choose(can_collect.value, collect, [&] { return by_gather(access, pc, entry, 0); }, ir::Odds::nearly_always);
}

}  // namespace gcnkit::cpu
