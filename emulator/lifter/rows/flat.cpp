// Memory that is reached by address: global memory, scratch, and flat addresses, which may mean either or LDS.
#include <algorithm>

#include "asm/isa/descriptor.hpp"
#include "asm/isa/features.hpp"
#include "emulator/lifter/rows/transfer.hpp"
#include "runtime/core/abi.hpp"

namespace gcnkit::lifter {
namespace {

ir::Values access_global(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, Bit active,
                         const ir::Values& data) {
  const bool has_base = static_cast<bool>(instruction.sbase);
  return wave.device.access(
      {.kind = kind,
       .base = has_base ? wave.read_pair(instruction.sbase) : 0,
       .displacement = to<U64>(as<I32>(wave.offset(instruction))),
       .offset = has_base ? wave.read(instruction.vaddr).value : wave.read_pair(instruction.vaddr).value,
       .active = active,
       .data = data});
}

/// Before gfx9, FLAT_SCRATCH counts from a register of the driver's. The scratch descriptor, which comes first among
/// the user SGPRs, leads to the same place.
U64 scratch_base(WaveBuilder& wave) {
  if (has(wave.processor, Feature::absolute_flat_scratch)) {
    return wave.read_pair(wave.flat_scratch_pair());
  }
  Primitives& device = wave.device;
  return join(device.input(Input::user_sgpr, 0), device.input(Input::user_sgpr, 1) & 0xffff) +
         to<U64>(device.input(Input::scratch_offset));
}

/// The lanes' dwords are interleaved.
ir::Values access_scratch(WaveBuilder& wave, AccessKind kind, U32 offset, Bit active, const ir::Values& data) {
  const U64 base = scratch_base(wave);
  kind.aligned = !has(wave.processor, Feature::unaligned_scratch);
  return access_in_pieces(
      wave, kind, data, kind.aligned ? 0 : offset,
      [&](AccessKind piece, uint32_t displacement, const ir::Values& sent) {
        const U32 own = offset + displacement;
        const U32 interleaved = (own & ~3U) * wave_size + (own & 3) + 4 * wave.device.lane_id();
        return wave.device.access(
            {.kind = piece, .base = base, .offset = interleaved.value, .active = active, .data = sent});
      });
}

ir::Values address_global(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  return access_global(wave, instruction, kind, wave.exec(), data);
}

ir::Values address_scratch(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  const U32 offset = wave.read(instruction.sbase) + wave.read(instruction.vaddr) + wave.offset(instruction);
  return access_scratch(wave, kind, offset, wave.exec(), data);
}

/// Before gfx9, all global memory goes through flat addresses, and a kernel has to be told where the apertures are.
bool may_know_apertures(const WaveBuilder& wave) {
  const KernelInfo* kernel = wave.program.kernel;
  if (has(wave.processor, Feature::aperture_registers) || kernel == nullptr) return true;
  return isa::enabled(kernel->descriptor.kernel_code_properties, isa::UserSgpr::queue_ptr) ||
         std::ranges::count(kernel->arguments, ArgumentInfo::Kind::hidden, &ArgumentInfo::kind) != 0;
}

ir::Values address_flat(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  if (!may_know_apertures(wave) || (wave.lds_bytes == 0 && !wave.has_scratch())) {
    return address_global(wave, instruction, kind, data);
  }
  // The wave remembers what it reads, so it must first do so outside the branches.
  const U64 address = wave.read_pair(instruction.vaddr);
  const Bit exec = wave.exec();
  if (wave.has_scratch()) scratch_base(wave);
  const detail::Apertures apertures = detail::apertures_of(wave.processor);
  const Bit in_lds = exec & (high(address) == apertures.shared);
  const Bit in_scratch = exec & (high(address) == apertures.scratch) & wave.has_scratch();
  const auto by_aperture = [&] {
    ir::Values results = access_global(wave, instruction, kind, exec & ~in_lds & ~in_scratch, data);
    const auto merge = [&](Bit lanes, const ir::Values& values) {
      for (size_t i = 0; i < values.size(); ++i) results[i] = ir::select(lanes.value, values[i], results[i]);
    };
    const U32 offset = low(address) + wave.offset(instruction);
    merge(in_lds, access_lds(wave, kind, offset, in_lds, data));
    if (wave.has_scratch()) merge(in_scratch, access_scratch(wave, kind, offset, in_scratch, data));
    return results;
  };
  return ir::choose(
      wave.device.any(in_lds | in_scratch).value, by_aperture,
      [&] { return access_global(wave, instruction, kind, exec, data); }, ir::Odds::nearly_never);
}

}  // namespace

void add_flat_rows(Rows& rows) {
  add_transfer_rows(rows, "global", address_global);
  add_transfer_rows(rows, "scratch", address_scratch);
  add_transfer_rows(rows, "flat", address_flat);
}

}  // namespace gcnkit::lifter
