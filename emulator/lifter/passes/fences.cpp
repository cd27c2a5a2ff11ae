// On GCN a wave publishes its stores by waiting for them, and whatever it does next may be the signal. A real fence at
// every such wait would stall each streaming loop, so this pass asks what another wave could be watching:
//
// - a GWS resource, or
// - a buffer that the kernel reads coherently: with glc, with an atomic, or in a loop that invalidates and writes
// nothing.
//
// A release goes before those operations alone, and only when stores have been waited for since the last one. Buffers
// are told apart by the argument that their address comes from. An invalidate becomes an acquire when the wave may
// have seen a signal since the last one; a GWS wait acquires by itself.
#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {
namespace {

/// A bit for each argument, by its offset.
using Buffers = uint64_t;
constexpr Buffers any_buffer = ~Buffers{0};

bool is_global(const Site& site) { return site.primitive == Primitive::access && site.access.space == Space::global; }

class Provenance {
 public:
  Provenance(const Source& source, const std::vector<Placeholder>& calls, const Primitives& primitives) {
    if (source.program.kernel == nullptr || source.shape.buffers_repeat) return;
    ir::Values changed;
    for (const Placeholder& call : calls) {
      if (const Buffers seed = seed_of(call.site, *source.program.kernel)) {
        buffers_[call.call] = seed;
        changed.push_back(call.call);
      }
    }
    while (!changed.empty()) {
      ir::Value value = changed.back();
      changed.pop_back();
      const Buffers from = buffers_[value];
      for (llvm::User* user : value->users()) {
        const auto call = Placeholder::match(user, primitives);
        const bool carries = !user->getType()->isIntOrIntVectorTy(1) && !(call && is_global(call->site));
        if (!carries || (from & ~buffers_.lookup(user)) == 0) continue;
        buffers_[user] |= from;
        changed.push_back(user);
      }
    }
  }

  Buffers of(const Access& access) const {
    const Buffers found = buffers_.lookup(access.kind.wide ? access.offset : access.base.value);
    return found != 0 ? found : any_buffer;
  }

 private:
  static Buffers seed_of(const Site& site, const KernelInfo& kernel) {
    if (site.primitive == Primitive::access) return site.access.bytes >= 8 ? any_buffer : 0;  // may load a pointer
    if (site.primitive != Primitive::input || site.input != Input::argument) return 0;
    const bool pointer = llvm::any_of(kernel.arguments, [&](const ArgumentInfo& argument) {
      return argument.kind == ArgumentInfo::Kind::buffer && site.index - argument.offset < argument.size;
    });
    return pointer ? Buffers{1} << (site.index / 8 % 64) : 0;
  }

  llvm::DenseMap<ir::Value, Buffers> buffers_;
};

Buffers watched_buffers(const std::vector<Placeholder>& calls, const Provenance& provenance) {
  const llvm::DominatorTree dominators(Builder::current().function);
  const llvm::LoopInfo loops(dominators);
  llvm::SmallPtrSet<const llvm::Loop*, 8> invalidating;
  llvm::SmallPtrSet<const llvm::Loop*, 8> writing;
  for (const Placeholder& call : calls) {
    for (const llvm::Loop* loop = loops.getLoopFor(call.call->getParent()); loop != nullptr;
         loop = loop->getParentLoop()) {
      if (call.site.primitive == Primitive::invalidate) invalidating.insert(loop);
      if (is_global(call.site) && call.site.access.writes()) writing.insert(loop);
    }
  }
  Buffers watched = 0;
  for (const Placeholder& call : calls) {
    const llvm::Loop* loop = loops.getLoopFor(call.call->getParent());
    const bool polls = invalidating.contains(loop) && !writing.contains(loop);
    if (is_global(call.site) && (call.site.access.coherent || polls)) watched |= provenance.of(call.access());
  }
  return watched;
}

class FencePlacer {
 public:
  FencePlacer(Primitives& primitives, bool watches_memory) : primitives_(primitives), watches_memory_(watches_memory) {}

  void visit(const Placeholder& call, bool watched) {
    const Site& site = call.site;
    primitives_.set_pc(site.pc);
    Builder::current().SetInsertPoint(call.call);
    if (site.primitive == Primitive::memory_wait) {
      ir::store(publishing_, ir::load(written_));
      call.replace_with({});
    } else if (site.primitive == Primitive::invalidate) {
      fence_if(call, signalled_, [&] { primitives_.acquire(); });
      call.replace_with({});
    } else if (site.primitive == Primitive::barrier) {  // this wave may speak for the others, and they for it
      set(written_, true);
      set(publishing_, true);
      set(signalled_, watches_memory_);
    } else if (site.primitive == Primitive::gws) {
      ir::store(publishing_, ir::load(written_));
      release(call, {.operation = Operation::store});
      if (site.gws == GwsOperation::barrier || site.gws == GwsOperation::sema_p) set(signalled_, false);
    } else if (is_global(site)) {
      if (watched && (site.access.writes() || site.access.coherent)) release(call, site.access);
      if (watched && site.access.dwords_returned() != 0) set(signalled_, true);
      if (site.access.writes() && !site.access.coherent) set(written_, true);
    }
  }

 private:
  static void set(ir::Value flag, bool value) { ir::store(flag, Bit(value).value); }

  static void fence_if(const Placeholder& call, ir::Value flag, const std::function<void()>& fence) {
    insert_before(call.call, [&] { ir::when(ir::load(flag), fence); });
    Builder::current().SetInsertPoint(call.call);
    set(flag, false);
  }

  void release(const Placeholder& call, AccessKind before) {
    fence_if(call, publishing_, [&] {
      primitives_.release(before);
      set(written_, false);
    });
  }

  Primitives& primitives_;
  bool watches_memory_;
  ir::Value written_ = ir::variable(ir::Type::i1, false);
  ir::Value publishing_ = ir::variable(ir::Type::i1, false);
  ir::Value signalled_ = ir::variable(ir::Type::i1, false);
};

}  // namespace

void place_fences(const Source& source, Primitives& primitives) {
  const std::vector<Placeholder> calls = Placeholder::all(Builder::current().function, primitives);
  const Provenance provenance(source, calls, primitives);
  const Buffers watched = watched_buffers(calls, provenance);
  FencePlacer placer(primitives, watched != 0);
  for (const Placeholder& call : llvm::reverse(calls)) {
    placer.visit(call, is_global(call.site) && (provenance.of(call.access()) & watched) != 0);
  }
}

}  // namespace gcnkit::lifter
