#include "emulator/cpu/memory_lowering.hpp"

#include <bit>

#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/cpu/factor_loads.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// Whether the lanes' data are 64-bit values, which are better not taken apart and joined again.
bool moves_pairs(const Placeholder& call) {
  using namespace llvm::PatternMatch;
  const Access access = call.access();
  if (access.kind.bytes % 8 != 0) return false;
  if (access.kind.scalar) return access.kind.writes();
  if (access.kind.writes()) return match(access.data[1], m_Trunc(m_LShr(m_Value(), m_SpecificInt(32))));
  return llvm::any_of(call.call->users(), [](llvm::User* word) {
    return llvm::any_of(word->users(), [](llvm::User* user) {
      return llvm::isa<llvm::ZExtInst>(user) &&
             llvm::any_of(user->users(), match_fn(m_Shl(m_Value(), m_SpecificInt(32))));
    });
  });
}

/// Joins a load's halves straight after it, so that they leave its run as one value.
void join_early(const Placeholder& load) {
  Builder& builder = Builder::current();
  const auto old = llvm::to_vector(load.call->users());
  builder.SetInsertPoint(load.call->getNextNode());
  ir::Values words;
  for (unsigned i = 0; i < load.site.access.dwords(); ++i) words.push_back(builder.CreateExtractValue(load.call, i));
  words = unpaired(paired(words));
  for (llvm::User* word : old) {
    word->replaceAllUsesWith(words[llvm::cast<llvm::ExtractValueInst>(word)->getIndices()[0]]);
  }
}

/// The scalars that are computed from the address of the scratch memory, with no branch or choice.
llvm::SetVector<ir::Value> find_scratch_addresses(const Primitives& primitives) {
  llvm::SetVector<ir::Value> found;
  for (const Placeholder& call : Placeholder::all(Builder::current().function, primitives)) {
    if (call.site.is_input(Input::scratch_address)) found.insert(call.call);
  }
  for (size_t i = 0; i < found.size(); ++i) {
    for (llvm::User* user : found[i]->users()) {
      if (llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::MinMaxIntrinsic>(user)) found.insert(user);
    }
  }
  return found;
}

}  // namespace

ir::Values paired(const ir::Values& words) {
  ir::Values pairs;
  for (size_t i = 0; i < words.size(); i += 2) {
    ir::Value pair = ir::rejoin(words[i], words[i + 1]);
    pairs.push_back(ir::is_vector(words[i]) ? ir::spread(pair) : pair);
  }
  return pairs;
}

ir::Values unpaired(const ir::Values& pairs) {
  ir::Values words;
  for (ir::Value pair : pairs) words.insert(words.end(), {low(U64(pair)).value, high(U64(pair)).value});
  return words;
}

void HostMemoryLowering::plan(const Primitives& primitives) {
  for (const Placeholder& call : Placeholder::all(builder.function, primitives)) {
    if (call.site.primitive == Primitive::access && moves_pairs(call) && !call.site.access.writes()) join_early(call);
  }
  analyse(primitives);
  const std::vector<AccessRun> runs = form_runs(primitives, [&](const Placeholder& call) {
    const Access access = call.access();
    const auto parts = parts_of(access);
    return parts.empty() ? std::nullopt : std::optional(parts[0].doubt_of(access.offset));
  });
  analyse(primitives);
  scratch_addresses_ = find_scratch_addresses(primitives);
  const llvm::DominatorTree dominators(builder.function);
  const llvm::LoopInfo loops(dominators);
  for (const AccessRun& run : runs) {
    check_run(run, loops);
    const auto dense = llvm::filter_to_vector(run.quick, [&](const Placeholder& call) {
      const std::vector<Pattern> patterns = plans_.lookup(call.call).patterns;
      const AccessKind kind = call.site.access;
      return kind.dwords() > 1 && patterns.size() == 1 && is_contiguous(patterns[0].steps, kind.bytes);
    });
    for (llvm::CallInst* call : find_elementwise(dense)) plans_[call].is_elementwise = true;
  }
  plan_walks(loops, dominators, primitives);
}

void HostMemoryLowering::analyse(const Primitives& primitives) {
  wave_.emplace(builder.function, primitives);
  rows_.clear();
  const auto lacks_form = [&](const Placeholder& call) {
    return call.site.primitive == Primitive::access && !wave_->steps_of(call.access().offset);
  };
  if (llvm::none_of(Placeholder::all(builder.function, primitives), lacks_form)) return;
  const unsigned width =
      llvm::is_contained({row_lanes / 2, 2 * row_lanes}, source_.shape.group.x) ? source_.shape.group.x : row_lanes;
  for (unsigned first = 0; first < wave_size; first += width) {
    rows_.emplace_back(builder.function, primitives, first, width);
  }
}

std::span<AffineAnalysis> HostMemoryLowering::parts_of(const Access& access) {
  for (const std::span<AffineAnalysis> parts : {std::span<AffineAnalysis>(&*wave_, 1), std::span(rows_)}) {
    const auto has_pattern = [&](const AffineAnalysis& analysis) {
      const auto steps = analysis.steps_of(access.offset);
      return steps && suits_pattern(access.kind, *steps, parts.size(), vectors_.masks_bytes);
    };
    if (llvm::all_of(parts, has_pattern)) return parts;
  }
  return {};
}

unsigned HostMemoryLowering::new_entry(bool writes) {
  return (2 * entries_++ + (writes ? 1 : 0)) % WorkerContext::region_count;
}

U64 HostMemoryLowering::region_field(unsigned entry, size_t field) {
  return load<U64>(offsetof(WorkerContext, regions) + entry * sizeof(CachedRegion) + field);
}

Window HostMemoryLowering::window(const Placeholder& call) {
  const U64 address(call.operand(0));
  const unsigned entry = new_entry(call.site.index != 0);
  const auto below = [&] { return address - region_field(entry, offsetof(CachedRegion, address)); };
  const auto size = [&] { return region_field(entry, offsetof(CachedRegion, size)); };
  const auto refill = [&] {
    call_seldom(offsetof(Callbacks, find_region), builder.getVoidTy(), {U32(entry).value, address.value});
  };
  ir::when((below() >= size()).value, refill, ir::Odds::nearly_never);
  return {region_field(entry, offsetof(CachedRegion, host)) + below(), below(), size() - below()};
}

Window HostMemoryLowering::window_of(const Access& access) {
  return access.window ? *access.window
                       : Window{load_at_start<U64>(offsetof(WorkerContext, lds)), 0, source_.shape.lds_bytes};
}

ir::Values HostMemoryLowering::access(const Placeholder& call) {
  const Access access = call.access();
  const AccessKind kind = access.kind;
  const Plan plan = plans_.lookup(call.call);
  const int32_t pc = call.site.pc;
  if (plan.is_elementwise) return move_elements(access, plan.patterns[0].first_lane);
  if (!plan.patterns.empty()) return by_patterns(call, plan.patterns);
  if (plan.is_general) return call_general(access, pc, plan.entry, plan.is_in_loop);
  if (kind.atomic() || kind.coherent || kind.scalar) return call_general(access, pc);
  const unsigned entry = kind.wide ? new_entry(kind.writes()) : WorkerContext::no_entry;
  if (plan.walk) return by_walk(access, *plan.walk, pc, entry);
  if (!plan.trail) return by_gather(access, pc, entry, lines_loaded_by(call));
  by_trail(access, *plan.trail, pc, entry);
  return {};
}

ir::Values HostMemoryLowering::by_patterns(const Placeholder& call, std::span<const Pattern> patterns) const {
  Access access = call.access();
  const bool in_pairs = moves_pairs(call);
  if (access.kind.writes()) {
    if (in_pairs) access.data = paired(access.data);
    const auto store = [&](Bit lanes) {
      Access some = access;
      some.active = lanes;
      store_patterns(some, patterns);
      return ir::Values{};
    };
    if (vectors_.masks_bytes || !ir::is_vector(access.active.value) || ir::known(access.active.value)) {
      return store(access.active);
    }
    // Without AVX-512 a masked store is slow, or goes lane by lane.
    return ir::choose(
        builder.CreateAndReduce(access.active.value), [&] { return store(Bit(ir::spread(Bit(true).value))); },
        [&] { return store(access.active); }, ir::Odds::nearly_always);
  }
  const ir::Values results =
      load_patterns(access.kind, in_pairs ? 8 : access.kind.unit(), patterns, vectors_.masks_bytes);
  return in_pairs ? unpaired(results) : results;
}

ir::Values HostMemoryLowering::call_general(const Access& access, I32 pc, unsigned entry, bool is_seldom) {
  const AccessKind kind = access.kind;
  builder.CreateAlignedStore(access.offset, field(offsetof(WorkerContext, offsets)), cache_line);
  store_data(access);
  const U64 active = kind.scalar ? to<U64>(access.active) : ballot(access.active);
  (this->*(is_seldom ? &Emitter::call_seldom : &Emitter::call))(
      offsetof(Callbacks, access), builder.getVoidTy(),
      {pc.value, U64(std::bit_cast<uint64_t>(kind)).value, (access.base + access.displacement).value,
       access.limit.value, active.value, U32(entry).value});
  return load_data(kind);
}

llvm::Value* HostMemoryLowering::data_field(unsigned dword) {
  return field(offsetof(WorkerContext, data) + dword * sizeof(WorkerContext::data[0]));
}

void HostMemoryLowering::store_data(const Access& access) {
  for (unsigned dword = 0; dword < access.data.size(); ++dword) {
    builder.CreateAlignedStore(access.data[dword], data_field(dword), cache_line);
  }
}

ir::Values HostMemoryLowering::load_data(AccessKind kind) {
  ir::Values results;
  for (unsigned dword = 0; dword < kind.dwords_returned(); ++dword) {
    results.push_back(
        builder.CreateAlignedLoad(builder.type(ir::Type::i32, !kind.scalar), data_field(dword), cache_line));
  }
  return results;
}

}  // namespace gcnkit::cpu
