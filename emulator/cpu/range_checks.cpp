// The one test in front of a run of affine accesses (runs.hpp), and the prefetches after it.
//
// The lanes of an access lie at constant distances from a scalar, and the scalars of a run's accesses often differ only
// by constants too. All that lies at constant distances from one scalar is a *cluster*. It is within a buffer if its
// lowest and its highest byte are, so it takes one or two comparisons, whatever the number of its accesses. Lanes that
// are off count too, since the quick copy loads them.
//
// A loop over a stencil has many clusters at distances that are not constant, but that stay the same from turn to turn.
// Such a *convoy* is within its buffers for one range of the scalar that moves it, which is found before the loop.
#include <algorithm>
#include <map>
#include <set>

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ProfDataUtils.h>

#include "emulator/cpu/linear_form.hpp"
#include "emulator/cpu/memory_lowering.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// Scalars that differ by more are kept apart, so that distances never wrap.
constexpr int64_t farthest_neighbour = int64_t{1} << 28;

/// The conjunction, with each part once. What is known outside a loop comes first, so that LLVM combines it there.
Bit all_hold(ir::Values conditions, const llvm::LoopInfo& loops) {
  using namespace llvm::PatternMatch;
  llvm::SetVector<ir::Value> seen(conditions.begin(), conditions.end());
  const size_t roots = seen.size();
  conditions.clear();
  for (size_t i = 0; i < seen.size(); ++i) {
    ir::Value a = nullptr;
    ir::Value b = nullptr;
    // A part that other guards build on stays whole, or each access of a chain would test all that came before it.
    if (match(seen[i], m_And(m_Value(a), m_Value(b))) && !seen[i]->hasNUsesOrMore(i < roots ? 1 : 2)) {
      seen.insert(a);
      seen.insert(b);
    } else {
      conditions.push_back(seen[i]);
    }
  }
  std::ranges::stable_sort(conditions, {}, [&](ir::Value condition) {
    auto* made = llvm::dyn_cast<llvm::Instruction>(condition);
    return made != nullptr ? loops.getLoopDepth(made->getParent()) : 0;
  });
  Bit all = true;
  for (ir::Value condition : conditions) all = all & Bit(condition);
  return all;
}

}  // namespace

void split_checks() {
  using namespace llvm::PatternMatch;
  Builder& builder = Builder::current();
  for (llvm::BasicBlock& block : builder.function) {
    auto* test = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    llvm::SmallVector<uint32_t> weights;
    if (test == nullptr || !llvm::extractBranchWeights(*test, weights) || weights[0] <= weights[1]) continue;
    ir::Value first = nullptr;
    ir::Value second = nullptr;
    while (match(test->getCondition(), m_OneUse(m_LogicalAnd(m_Value(first), m_Value(second))))) {
      auto* both = llvm::cast<llvm::Instruction>(test->getCondition());
      if (both->getParent() != &block) break;
      llvm::BasicBlock* rest = builder.new_block();
      auto* later = llvm::cast<llvm::BranchInst>(test->clone());
      later->insertInto(rest, rest->end());
      later->setCondition(second);
      test->getSuccessor(0)->replacePhiUsesWith(&block, rest);
      for (llvm::PHINode& phi : test->getSuccessor(1)->phis()) {
        phi.addIncoming(phi.getIncomingValueForBlock(&block), rest);
      }
      test->setSuccessor(0, rest);
      test->setCondition(first);
      both->eraseFromParent();
    }
  }
}

struct HostMemoryLowering::Cluster {
  /// The whole wave or one row, of one access.
  struct Part {
    int64_t lowest() const { return distance + steps.lowest(); }
    int64_t end() const { return distance + steps.highest() + access.kind.bytes; }

    size_t member;
    size_t number;  ///< among the parts of that member
    Access access;
    Steps steps;
    int64_t distance;  ///< of its first lane from the cluster's scalar
    ir::Value first_lane = nullptr;
  };

  /// Returns how far a scalar lies from this cluster's, if it belongs here.
  std::optional<int64_t> distance_to(const Access& access, const LinearForm& other) const {
    const Access& own = parts[0].access;
    const int64_t distance = llvm::SignExtend64(other.constant - form.constant, own.kind.wide ? 64 : 32);
    const bool has_same_buffer =
        access.kind.space == own.kind.space && access.kind.wide == own.kind.wide && access.base.value == own.base.value;
    return has_same_buffer && form.has_terms_of(other) && distance > -farthest_neighbour &&
                   distance < farthest_neighbour
               ? std::optional(distance)
               : std::nullopt;
  }
  int64_t lowest() const { return std::ranges::min(parts, {}, &Part::lowest).lowest(); }
  int64_t bytes() const { return std::ranges::max(parts, {}, &Part::end).end() - lowest(); }
  /// `host` is where its lowest byte is.
  void place_at(U64 host) {
    Builder& builder = Builder::current();
    llvm::Value* origin = builder.CreateIntToPtr(host.value, builder.getPtrTy());
    for (Part& part : parts) part.first_lane = builder.CreatePtrAdd(origin, I64(part.distance - lowest()).value);
  }
  bool writes() const {
    return llvm::any_of(parts, [](const Part& part) { return part.access.kind.writes(); });
  }

  ir::Value scalar;  ///< an offset, or for wide accesses an address
  LinearForm form;
  std::vector<Part> parts{};
  unsigned entry = WorkerContext::no_entry;
  const Cluster* leader = nullptr;  ///< of its convoy, if it is in one
};

void HostMemoryLowering::check_run(const AccessRun& run, const llvm::LoopInfo& loops) {
  // A form may have been lost in a phi after another run. Only the general copy then runs, as if it were no run.
  if (llvm::any_of(run.quick, [&](const Placeholder& call) { return parts_of(call.access()).empty(); })) return;
  const llvm::Loop* loop = loops.getLoopFor(run.test->getParent());
  const llvm::Loop* own_loop = loop != nullptr && is_batch(*loop) ? nullptr : loop;
  builder.SetInsertPoint(run.test);
  ir::Values conditions;
  std::vector<Cluster> clusters;
  for (size_t member = 0; member < run.quick.size(); ++member) {
    const Access access = run.quick[member].access();
    const std::span<AffineAnalysis> parts = parts_of(access);
    plans_[run.quick[member].call].patterns.resize(parts.size());
    plans_[run.general[member].call].is_general = true;
    plans_[run.general[member].call].is_in_loop = own_loop != nullptr;
    for (size_t number = 0; number < parts.size(); ++number) {
      const Affine affine = *parts[number].form_of(access.offset);
      const ir::Value scalar = access.kind.wide ? (U64(affine.base) + access.displacement).value : affine.base;
      const LinearForm form = LinearForm::of(scalar);
      const auto found = llvm::find_if(clusters, [&](const Cluster& each) { return each.distance_to(access, form); });
      const int64_t distance = found != clusters.end() ? *found->distance_to(access, form) : 0;
      Cluster& cluster = found != clusters.end() ? *found : clusters.emplace_back(Cluster{scalar, form});
      cluster.parts.push_back({member, number, access, affine.steps, distance});
      conditions.push_back(affine.guard.value);
      if (!access.kind.aligned) continue;
      // The distance is reduced, so that a cluster's accesses share this test.
      const uint32_t low_bits = access.kind.unit() - 1;
      const U32 start = access.kind.wide
                            ? low(U64(cluster.scalar))
                            : U32(cluster.scalar) + (low(access.base) + (low(access.displacement) & low_bits));
      conditions.push_back((((start + (distance & low_bits)) & low_bits) == 0).value);
    }
  }

  for (Cluster& cluster : clusters) {
    if (!cluster.parts[0].access.kind.wide) continue;
    const size_t member = cluster.parts[0].member;
    const auto writes = [&](const Cluster& each) { return each.parts[0].member == member && each.writes(); };
    unsigned& entry = plans_[run.general[member].call].entry;
    if (entry == WorkerContext::no_entry) entry = new_entry(llvm::any_of(clusters, writes));
    cluster.entry = entry;
  }
  if (loop != nullptr && loop->getLoopPredecessor() != nullptr) check_convoys(run, *loop, clusters, conditions);
  for (Cluster& cluster : clusters) {
    if (!cluster.parts[0].access.kind.wide) {
      check_offsets(cluster, conditions);
    } else if (cluster.leader == nullptr) {
      check_addresses(cluster, conditions);
    }
    for (const Cluster::Part& part : cluster.parts) {
      plans_[run.quick[part.member].call].patterns[part.number] = {part.first_lane, part.steps};
    }
  }
  run.test->setCondition(all_hold(conditions, loops).value);
  run.test->setMetadata(llvm::LLVMContext::MD_prof, llvm::MDBuilder(builder.getContext()).createLikelyBranchWeights());
  builder.SetInsertPoint(run.quick[0].call);
  prefetch_ahead(clusters, own_loop);
}

/// Only the last comparisons depend on the offset, so the rest leaves a loop with the window.
void HostMemoryLowering::check_offsets(Cluster& cluster, ir::Values& conditions) {
  const int64_t lowest = cluster.lowest();
  const I64 offset = to<I64>(U32(cluster.scalar) + static_cast<uint32_t>(lowest));
  // These say how far below and above the offset the parts reach, for each displacement that is not constant, and
  // each limit.
  llvm::MapVector<ir::Value, std::pair<int64_t, int64_t>> mapped;
  llvm::MapVector<ir::Value, int64_t> limited;
  const auto writer = llvm::find_if(cluster.parts, [](const Cluster::Part& part) { return part.access.kind.writes(); });
  const Window window = window_of((writer != cluster.parts.end() ? *writer : cluster.parts[0]).access);
  llvm::Value* origin = builder.CreateIntToPtr((window.host + as<U64>(offset)).value, builder.getPtrTy());
  for (Cluster::Part& part : cluster.parts) {
    const Access& access = part.access;
    const auto constant = ir::known(access.displacement.value);
    const int64_t shift = static_cast<int64_t>(constant.value_or(0)) - lowest;
    auto& [first, end] =
        mapped.try_emplace(constant ? U64(0).value : access.displacement.value, INT64_MAX, INT64_MIN).first->second;
    first = std::min(first, part.lowest() + shift);
    end = std::max(end, part.end() + shift);
    int64_t& to_limit = limited[access.kind.bounded ? access.limit.value : U32(UINT32_MAX).value];
    to_limit = std::max(to_limit, part.end() - lowest);
    part.first_lane = builder.CreatePtrAdd(origin, (access.displacement + (part.distance - lowest)).value);
  }
  I64 least = 0;
  I64 most = INT64_MAX;
  for (const auto& [displacement, reach] : mapped) {
    if (ir::known(displacement) != 0 || reach.first < 0) {
      least = max(least, -as<I64>(window.below) - I64(displacement) - reach.first);
    }
    most = min(most, as<I64>(window.above) - I64(displacement) - reach.second);
  }
  for (const auto& [limit, end] : limited) most = min(most, to<I64>(U32(limit)) - end);
  conditions.insert(conditions.end(), {(offset >= least).value, (offset <= most).value});
}

/// The general copy leaves the entry with the right region for the next time.
void HostMemoryLowering::check_addresses(Cluster& cluster, ir::Values& conditions) {
  const U64 place =
      U64(cluster.scalar) + cluster.lowest() - region_field(cluster.entry, offsetof(CachedRegion, address));
  const U64 size = region_field(cluster.entry, offsetof(CachedRegion, size));
  conditions.insert(conditions.end(), {(place < size).value, (place + cluster.bytes() <= size).value});
  cluster.place_at(region_field(cluster.entry, offsetof(CachedRegion, host)) + place);
}

void HostMemoryLowering::check_convoys(const AccessRun& run, const llvm::Loop& loop, std::vector<Cluster>& clusters,
                                       ir::Values& conditions) {
  const size_t least_members = is_batch(loop) ? 1 : 3;
  const auto part_of = [&](const Cluster& cluster, bool is_fixed) {
    LinearForm part = cluster.form;
    part.terms.remove_if([&](const auto& term) { return loop.isLoopInvariant(term.first) != is_fixed; });
    if (!is_fixed) part.constant = 0;
    return part;
  };
  for (const Cluster& leader : clusters) {
    const LinearForm motion = part_of(leader, false);
    const auto members = llvm::filter_to_vector(llvm::make_pointer_range(clusters), [&](const Cluster* each) {
      return each->parts[0].access.kind.wide && each->leader == nullptr && part_of(*each, false).has_terms_of(motion);
    });
    if (members.size() < least_members || members[0] != &leader) continue;
    const ir::Value least = ir::variable(ir::Type::i64, false);
    const ir::Value most = ir::variable(ir::Type::i64, false);
    const auto hosts = llvm::map_to_vector(members, [](const Cluster*) { return ir::variable(ir::Type::i64, false); });
    // The general copy may have found other regions.
    for (llvm::BasicBlock* block : {loop.getLoopPredecessor(), run.general[0].call->getParent()}) {
      builder.SetInsertPoint(block->getTerminator());
      I64 from = INT64_MIN + 1;  // so that a sum which saturates there leaves no range
      I64 to = INT64_MAX;
      for (const auto [cluster, host] : llvm::zip(members, hosts)) {
        const U64 place = part_of(*cluster, true).emit() + cluster->lowest() -
                          region_field(cluster->entry, offsetof(CachedRegion, address));
        const U64 room = region_field(cluster->entry, offsetof(CachedRegion, size)) - cluster->bytes();
        from = max(from, as<I64>(-place));
        to = min(to, intrinsic<ir::Function::sadd_sat>(as<I64>(-place), as<I64>(room)));
        ir::store(host, (region_field(cluster->entry, offsetof(CachedRegion, host)) + place).value);
      }
      ir::store(least, from.value);
      ir::store(most, to.value);
    }
    builder.SetInsertPoint(run.test);
    const I64 moved = as<I64>(motion.emit());
    conditions.insert(conditions.end(), {(moved >= I64(ir::load(least))).value, (moved <= I64(ir::load(most))).value});
    for (const auto [cluster, host] : llvm::zip(members, hosts)) {
      cluster->leader = &leader;
      cluster->place_at(U64(ir::load(host)) + as<U64>(moved));
    }
  }
}

/// The next workgroup, or the next turn of a loop, is likely to be as far on as this one is from the last.
I64 HostMemoryLowering::distance_ahead(llvm::Value* place, int64_t turns) {
  const size_t places = offsetof(WorkerContext, last_places) +
                        prefetches_++ % WorkerContext::stream_count * sizeof(WorkerContext::last_places[0]);
  llvm::Value* wave =
      wave_in_batch_ != nullptr ? wave_in_batch_ : load_at_start<U32>(offsetof(WorkerContext, wave_in_group)).value;
  llvm::Value* last = builder.CreateGEP(builder.getInt64Ty(), field(places), wave);
  const I64 now(builder.CreatePtrToInt(place, builder.getInt64Ty()));
  const I64 before(builder.CreateLoad(builder.getInt64Ty(), last));
  builder.CreateStore(now.value, last);
  return (now - before) * turns;
}

// The CPU's own prefetcher does not run far enough ahead of such wide accesses, and loses track of a tile's short rows.
// It does not follow a loop that leaps from page to page at all. Any other loop that has many streams, or that moves
// slowly, mostly reads what is in the cache already.
void HostMemoryLowering::prefetch_ahead(const std::vector<Cluster>& clusters, const llvm::Loop* loop) {
  constexpr size_t most_lines = 32;  // for each access
  constexpr size_t most_steady_streams = 4, most_leaping_streams = 16;
  bool leaps = true;
  std::map<size_t, std::vector<const Cluster*>> streams;  // The rows of one access move together.
  for (const Cluster& cluster : clusters) {
    const Cluster::Part& first = cluster.parts[0];
    const int64_t step = loop != nullptr ? step_of_addresses(*loop, first.access).value_or(page_bytes) : page_bytes;
    if (first.access.kind.space != Space::global || first.steps.uniform() || step < line_bytes) continue;
    if (parts_of(first.access)[0].follows_load(first.access.offset) || is_in_scratch(first.access)) continue;
    streams[first.member].push_back(&cluster);
    leaps &= step >= page_bytes;
  }
  if (loop != nullptr && streams.size() > (leaps ? most_leaping_streams : most_steady_streams)) return;
  llvm::DenseMap<const Cluster*, ir::Value> distances;
  // The streams take turns, since many requests in a row for one are dropped.
  std::multimap<size_t, std::pair<llvm::Value*, bool>> requests;
  for (const auto& rows : llvm::make_second_range(streams)) {
    const Cluster::Part& foremost = rows[0]->parts[0];
    const Cluster* mover = rows[0]->leader != nullptr ? rows[0]->leader : rows[0];
    ir::Value& distance = distances[mover];
    if (distance == nullptr) {
      distance =
          distance_ahead(foremost.first_lane, foremost.end() - foremost.lowest() >= page_bytes / 4 ? 1 : 2).value;
    }
    const I64 ahead(distance);
    for (const Cluster* cluster : rows) {
      const Cluster::Part& first = cluster->parts[0];
      const int64_t lowest = cluster->lowest();
      std::set<int64_t> lines;
      for (const Cluster::Part& part : cluster->parts) {
        if (!first.access.kind.wide && part.access.displacement.value != first.access.displacement.value) continue;
        for (const int64_t step : part.steps.lanes) {
          lines.insert(lowest + ((part.distance + step - lowest) & -int64_t{line_bytes}));
        }
      }
      if (lines.size() > most_lines * cluster->parts.size()) continue;
      // Unless the next wave goes on from there, nothing soon asks for the line in which an access ends.
      if (loop != nullptr && (rows.size() > 1 || leaps)) lines.insert(first.end() - 1);
      for (size_t turn = 0; const int64_t line : lines) {
        requests.emplace(turn++,
                         std::pair{builder.CreatePtrAdd(first.first_lane, (ahead + line).value), cluster->writes()});
      }
    }
  }
  for (const auto& [address, writes] : llvm::make_second_range(requests)) {
    builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder.getPtrTy()},
                            {address, U32(writes ? 1 : 0).value, U32(3).value, U32(1).value});
  }
}

}  // namespace gcnkit::cpu
