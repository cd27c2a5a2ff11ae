#include "asm/analysis/memory_model.hpp"

namespace gcnkit::analysis {
namespace {

using Action = MemoryEffect::Action;

MemorySpace space_of(const isa::Instruction& instruction) {
  if (instruction.has(Trait::data_share)) return instruction.gds ? MemorySpace::gds : MemorySpace::lds;
  if (instruction.has(Trait::scratch, Trait::scalar_scratch)) return MemorySpace::scratch;
  return instruction.has(Trait::flat) ? MemorySpace::flat : MemorySpace::global;
}

Action access_of(const isa::Instruction& instruction) {
  const bool loads = instruction.has(Trait::loads), stores = instruction.has(Trait::stores);
  if (instruction.has(Trait::touches_no_lds, Trait::reads_clock)) return Action::none;
  if (instruction.has(Trait::data_share)) return !stores ? Action::load : loads ? Action::atomic : Action::store;
  if (instruction.has(Trait::atomic)) return Action::atomic;
  if (instruction.has(Trait::stores_from_lds) || (stores && instruction.data[0])) return Action::store;
  return loads && (instruction.dst || instruction.lds) ? Action::load : Action::none;
}

Scope scope_of(const MemoryEffect& access) {
  if (access.space == MemorySpace::scratch) return Scope::wave;
  if (access.bypasses_cache) return Scope::device;
  if (access.cache == Cache::scalar) return Scope::wave;
  return access.cache == Cache::vector && access.writes() ? Scope::device : Scope::workgroup;
}

}  // namespace

MemoryEffect memory_effect(const isa::Instruction& instruction) {
  const auto without_address = [](Action action, Scope scope, Cache cache = Cache::none) {
    return MemoryEffect{.action = action, .scope = scope, .cache = cache};
  };
  if (instruction.has(Trait::barrier)) return without_address(Action::synchronise, Scope::workgroup);
  if (instruction.encoding != isa::Encoding::smem && instruction.encoding < isa::Encoding::ds) return {};
  if (instruction.has(Trait::gws)) return without_address(Action::synchronise, Scope::device);
  const Cache first = instruction.has(Trait::data_share) ? Cache::none
                      : instruction.has(Trait::scalar)   ? Cache::scalar
                                                         : Cache::vector;
  if (instruction.has(Trait::invalidates_vector_cache, Trait::invalidates_scalar_cache)) {
    return without_address(Action::invalidate, Scope::device, first);
  }
  if (instruction.has(Trait::writes_back_scalar_cache)) {
    return without_address(Action::write_back, Scope::device, first);
  }
  if (instruction.has(Trait::invalidates_l2)) return without_address(Action::invalidate, Scope::system, Cache::l2);
  if (instruction.has(Trait::writes_back_l2)) return without_address(Action::write_back, Scope::system, Cache::l2);

  MemoryEffect access{.action = access_of(instruction), .space = space_of(instruction), .cache = first};
  if (access.action == Action::none) return {};
  // On an atomic, glc only asks for the old value.
  access.bypasses_cache = first == Cache::none ? instruction.gds : instruction.glc || access.is_atomic();
  access.returns_old_value = access.is_atomic() && instruction.dst;
  access.scope = scope_of(access);
  return access;
}

}  // namespace gcnkit::analysis
