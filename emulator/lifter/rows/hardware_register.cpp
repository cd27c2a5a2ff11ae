// s_getreg and s_setreg. MODE and TRAPSTS can be written; the others describe the wave.
#include "asm/isa/counters.hpp"
#include "asm/isa/descriptor.hpp"
#include "emulator/lifter/rows/rows.hpp"
#include "runtime/core/abi.hpp"

namespace gcnkit::lifter {
namespace {

using isa::HardwareField;

U32 status(WaveBuilder& wave) {
  constexpr unsigned execz_bit = 9, vccz_bit = 10;
  constexpr uint32_t valid = 1U << 16;
  const U32 scc = to<U32>(wave.scc());
  const U32 execz = to<U32>(~wave.any_in(WaveBuilder::exec_pair));
  return scc | execz << execz_bit | to<U32>(~wave.any_in(WaveBuilder::vcc_pair)) << vccz_bit | valid;
}

/// Waves are dealt to the SIMDs in turn, and workgroups to the CUs of their die.
U32 place_on_chip(WaveBuilder& wave) {
  const U32 number = wave.device.input(Input::wave_in_group);
  const U32 unit = wave.device.input(Input::group_id, 0) / wave.processor.dies %
                   (wave.processor.compute_units / wave.processor.dies);
  return number / simds_per_cu | number % simds_per_cu << 4 | unit % 16 << 8 | unit / 16 << 13;
}

U32 whole_register(WaveBuilder& wave, unsigned id) {
  const uint32_t rsrc1 = wave.program.rsrc1;
  const detail::Apertures apertures = detail::apertures_of(wave.processor);
  switch (id) {
    case HardwareField::mode: return wave.mode() | to<U32>(wave.vskip()) << isa::mode::vskip.shift;
    case HardwareField::status: return status(wave);
    case HardwareField::trapsts: return wave.hardware_register(id);
    case HardwareField::hw_id: return place_on_chip(wave);
    case HardwareField::gpr_alloc:
      return isa::rsrc1::granulated_vgpr_count.get(rsrc1) << (has(wave.processor, Feature::unified_vgprs) ? 6 : 8) |
             isa::rsrc1::granulated_sgpr_count.get(rsrc1) * 8 / wave.processor.sgpr_granule() << 24;
    case HardwareField::lds_alloc: return wave.lds_bytes / 256 << 12;
    case HardwareField::ib_sts: return 0;  // nothing is ever in flight
    case HardwareField::sh_mem_bases: return apertures.shared | apertures.scratch >> 16;
    case HardwareField::xcc_id:
      if (has(wave.processor, Feature::several_dies)) return wave.device.input(Input::die);
      [[fallthrough]];
    default: throw Unsupported{"with this hardware register"};
  }
}

void set_field(WaveBuilder& wave, unsigned id, uint32_t mask, U32 bits) {
  const U32 value = (whole_register(wave, id) & ~mask) | (bits & mask);
  if (id == HardwareField::mode) {
    wave.set_mode(value & ~isa::mode::vskip.put(1));
    if (isa::mode::vskip.get(mask) != 0) wave.set_vskip(bit_at(bits, isa::mode::vskip.shift));
  }
  if (id == HardwareField::trapsts) wave.set_hardware_register(id, value);
}

}  // namespace

void add_hardware_register_rows(Rows& rows) {
  rows.add("s_getreg_b32", [](WaveBuilder& wave, const Instruction& i) {
    const HardwareField field(i.simm16);
    wave.write(i.dst, (whole_register(wave, field.id) & field.mask()) >> field.offset);
  });
  for (const char* name : {"s_setreg_b32", "s_setreg_imm32_b32"}) {
    rows.add(name, [](WaveBuilder& wave, const Instruction& i) {
      const HardwareField field(i.simm16);
      set_field(wave, field.id, field.mask(), wave.read(i.src[0]) << field.offset);
    });
  }
  rows.add("s_setvskip", [](WaveBuilder& wave, const Instruction& i) {
    wave.set_vskip(bit_at(wave.read(i.src[0]), wave.read(i.src[1])));
  });
}

}  // namespace gcnkit::lifter
