#include "asm/analysis/memory_model.hpp"

#include <algorithm>

#include "asm/isa/counters.hpp"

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

Scope stated_scope(const isa::Instruction& instruction) {
  if (instruction.sc1) return instruction.sc0 ? Scope::system : Scope::device;
  return instruction.sc0 ? Scope::workgroup : Scope::wave;
}

Scope scope_by_bits(const isa::Instruction& instruction, const MemoryEffect& access) {
  if (access.is_atomic()) return instruction.sc1 ? Scope::system : Scope::device;
  return std::max(access.stated, access.writes() || access.bypasses_cache ? Scope::die : Scope::workgroup);
}

Scope scope_of(const isa::Instruction& instruction, const MemoryEffect& access) {
  if (access.space == MemorySpace::scratch) return Scope::wave;
  if (instruction.scoped) return scope_by_bits(instruction, access);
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
  if (instruction.scoped && instruction.has(Trait::invalidates_by_scope, Trait::writes_back_l2)) {
    // Without sc1 these matter only where a workgroup is split over compute units, which no device here does.
    if (!instruction.sc1) return {};
    return instruction.has(Trait::writes_back_l2)
               ? without_address(Action::write_back, stated_scope(instruction), Cache::l2)
               : without_address(Action::invalidate, stated_scope(instruction), Cache::vector);
  }
  if (instruction.has(Trait::invalidates_l2)) return without_address(Action::invalidate, Scope::system, Cache::l2);
  if (instruction.has(Trait::writes_back_l2)) return without_address(Action::write_back, Scope::system, Cache::l2);

  MemoryEffect access{.action = access_of(instruction), .space = space_of(instruction), .cache = first};
  if (access.action == Action::none) return {};
  // On an atomic, glc and sc0 only ask for the old value.
  if (!access.is_atomic()) access.stated = stated_scope(instruction);
  const bool has_bypass_bit = instruction.glc || instruction.sc1 || instruction.nt;
  access.bypasses_cache = first == Cache::none ? instruction.gds : has_bypass_bit || access.is_atomic();
  access.returns_old_value = access.is_atomic() && instruction.dst;
  access.scope = scope_of(instruction, access);
  return access;
}

bool reads_die(const isa::Instruction& instruction) {
  return instruction.has(Trait::gets_hardware_register) &&
         isa::HardwareField(instruction.simm16).id == isa::HardwareField::xcc_id;
}

}  // namespace gcnkit::analysis
