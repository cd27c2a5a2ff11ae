// The fence pass, which gives a kernel on `cpu` and `cuda` the ordering between waves that it has on GCN.
//
// GCN has no fence instruction. A wave passes data to another like this:
//
//     producer: store the data; wait for the store (s_waitcnt); write a flag, or signal through GWS
//     consumer: read the flag past its L1 cache; invalidate that cache; load the data
//
// Our devices need a release fence between the producer's stores, and an acquire fence between the consumer's loads, or
// LLVM, ptxas and an NVIDIA GPU may each reorder them. But nearly every wait is there only so that a loaded register
// can be used, and a fence at each would stall every streaming loop. So the fence moves from the wait to the signal.
//
// That is right because an order of stores matters only to a wave that learns of the later one while the kernel runs,
// and all the waves of a launch run the code that we are looking at. They can learn of it in two ways:
//
// - through a GWS resource, or
// - through a watching read (Site::watches): an atomic that returns, a load with glc or a scope bit, or a load in a
//   loop that invalidates and writes nothing. Any other load may hit an old line on GCN, so a kernel cannot rely on it.
//
// A buffer is *watched* if a watching read may touch it. Provenance tells buffers apart by the argument that an address
// derives from, and where it cannot tell, the access counts as touching all of them. A *signal* is a GWS operation, or
// a write to a watched buffer. A coherent read of one is treated as a signal too, since two waves that each write a
// flag, wait, and read the other's must not both miss it.
//
// Whether a signal needs a fence depends on the path that led to it, so the pass keeps three flags as variables in the
// kernel, and makes each fence conditional:
//
//     written     a global write has been issued since the last release
//     publishing  such a write has also been waited for; a signal releases if this is set
//     signalled   a watched buffer has been read since the last acquire; an invalidate acquires if this is set
//
// The pass `propagate` then finds most of the flags to be constants, so most fences become unconditional or vanish.
//
// After s_barrier, one wave often signals or acquires for its whole workgroup, so a barrier sets the flags as if this
// wave had done what the others may have. A GWS operation needs no wait before it to release, and one that blocks
// acquires by itself.
#include "emulator/lifter/passes/passes.hpp"
#include "emulator/lifter/provenance.hpp"

namespace gcnkit::lifter {
namespace {

class FencePlacer {
 public:
  FencePlacer(Primitives& primitives, bool watches_memory) : primitives_(primitives), watches_memory_(watches_memory) {}

  void visit(const Placeholder& call, bool watched) {
    const Site& site = call.site;
    primitives_.set_instruction(site.pc);
    Builder::current().SetInsertPoint(call.call);
    if (site.primitive == Primitive::memory_wait) {
      ir::store(publishing_, ir::load(written_));
      call.replace_with({});
    } else if (site.primitive == Primitive::invalidate) {
      fence_if(call, signalled_, [&] { primitives_.statement(Primitive::acquire); });
      call.replace_with({});
    } else if (site.primitive == Primitive::barrier) {
      set(written_, true);
      set(publishing_, true);
      set(signalled_, watches_memory_);
    } else if (site.primitive == Primitive::gws) {
      ir::store(publishing_, ir::load(written_));
      release(call, {.operation = Operation::store});
      if (site.gws == GwsOperation::barrier || site.gws == GwsOperation::sema_p) set(signalled_, false);
    } else if (site.accesses(Space::global)) {
      if (watched && (site.access.writes() || site.access.coherent)) release(call, site.access);
      const bool returns = site.access.dwords_returned() != 0;
      if (watched && returns) set(signalled_, true);
      if (site.access.writes() && !returns) set(written_, true);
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
  const Provenance provenance(source, primitives);
  Buffers watched = 0;
  for (const Placeholder& call : calls) {
    if (call.site.accesses(Space::global) && call.site.watches) watched |= provenance.of(call);
  }
  FencePlacer placer(primitives, watched != 0);
  for (const Placeholder& call : llvm::reverse(calls)) {
    placer.visit(call, call.site.accesses(Space::global) && (provenance.of(call) & watched) != 0);
  }
}

}  // namespace gcnkit::lifter
