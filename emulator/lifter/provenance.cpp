#include "emulator/lifter/provenance.hpp"

#include "emulator/lifter/builder.hpp"

namespace gcnkit::lifter {
namespace {

bool is_global_access(const std::optional<Placeholder>& call) { return call && call->site.accesses(Space::global); }

/// The taint that a primitive's result has of itself.
Buffers source_taint(const Site& site, const KernelInfo& kernel) {
  const bool may_load_pointer = site.primitive == Primitive::access && site.access.bytes >= sizeof(uint64_t);
  if (may_load_pointer) return any_buffer;
  if (!site.is_input(Input::argument)) return 0;
  for (unsigned number = 0; const ArgumentInfo& argument : kernel.arguments) {
    if (argument.kind != ArgumentInfo::Kind::buffer) continue;
    if (site.index - argument.offset < argument.size) return Buffers{1} << (number % 64);
    ++number;
  }
  return 0;
}

bool carries_taint(const llvm::Use& use, const Primitives& primitives) {
  llvm::User* user = use.getUser();
  return !user->getType()->isIntOrIntVectorTy(1) && !is_global_access(Placeholder::match(user, primitives));
}

}  // namespace

Provenance::Provenance(const Source& source, const Primitives& primitives) {
  if (source.program.kernel == nullptr || source.shape.buffers_repeat) return;
  const std::vector<Placeholder> calls = Placeholder::all(Builder::current().function, primitives);
  llvm::DenseMap<ir::Value, Buffers> taints;
  ir::Values worklist;
  const auto taint = [&](ir::Value value, Buffers buffers) {
    if ((buffers & ~taints.lookup(value)) == 0) return;
    taints[value] |= buffers;
    worklist.push_back(value);
  };
  for (const Placeholder& call : calls) taint(call.call, source_taint(call.site, *source.program.kernel));
  while (!worklist.empty()) {
    ir::Value value = worklist.back();
    worklist.pop_back();
    for (const llvm::Use& use : value->uses()) {
      if (carries_taint(use, primitives)) taint(use.getUser(), taints.lookup(value));
    }
  }
  for (const Placeholder& call : llvm::make_filter_range(calls, is_global_access)) {
    accesses_[call.call] = taints.lookup(call.site.access.wide ? call.access().offset : call.access().base.value);
  }
}

}  // namespace gcnkit::lifter
