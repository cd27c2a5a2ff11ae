// LDS, GDS and the GWS operations.
#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "asm/isa/counters.hpp"
#include "asm/isa/features.hpp"
#include "emulator/lifter/rows/alu.hpp"
#include "emulator/lifter/rows/transfer.hpp"

namespace gcnkit::lifter {
namespace {

using Part = Subword::Part;

/// An access that starts below M0's size passes, so a size of 0xffff reaches the last dword.
U32 limit_from_m0(U32 size, U32 allocated, AccessKind kind) {
  return min((size + (kind.unit() - 1)) & -kind.unit(), allocated);
}

/// GDS is a piece of global memory, in which M0 gives the base and the size of the part that may be used.
Access shared_access(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, U32 offset,
                     const ir::Values& data) {
  Access access{.kind = in_data_share(wave, kind), .offset = offset.value, .active = wave.exec(), .data = data};
  if (instruction.gds) {
    access.kind.coherent |= !kind.writes();
    access.base = join(wave.device.input(Input::gds_address, 0), wave.device.input(Input::gds_address, 1));
    access.displacement = to<U64>(wave.m0() >> 16);
    access.limit = limit_from_m0(wave.m0() & 0xffff, gds_bytes - (wave.m0() >> 16), kind);
  } else {
    access.kind.space = Space::lds;
    access.limit =
        wave.processor.m0_limits_lds() ? limit_from_m0(wave.m0() & 0x1ffff, wave.lds_bytes, kind) : wave.lds_bytes;
  }
  if (access.kind.aligned && !kind.atomic() && kind.dwords() > 1) round_down(wave, access, std::bit_ceil(kind.bytes));
  return access;
}

/// The instruction's VGPR plus an offset. Where the VGPR alone is range-checked, a sum that wraps stays out of range.
U32 shared_address(WaveBuilder& wave, const Instruction& instruction, U32 offset) {
  const U32 base = wave.read(instruction.vaddr);
  const U32 sum = base + offset;
  if (ir::known(offset.value) == 0 || !has(wave.processor, Erratum::negative_lds_base)) return sum;
  wave.device.remark(
      {.kind = Remark::Kind::negative_lds_base}, [&] { return wave.exec() & (sum < base); },
      [&](U32 lane) { return to<U64>(wave.device.read_lane(base, lane)); });
  return max(base, sum);
}

/// ds_add_f32 obeys the denormal mode.
ir::Values access_shared(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, U32 offset,
                         const ir::Values& data) {
  const Access access = shared_access(wave, instruction, kind, offset, data);
  if (kind.operation != Operation::float_add || kind.bytes != 4) return wave.device.access(access);
  Access flushing = access;
  flushing.kind.operation = Operation::flushing_float_add;
  return ir::choose((modes_of(wave).denormals<float>() == 0).value, [&] { return wave.device.access(flushing); },
                    [&] { return wave.device.access(access); });
}

ir::Values address_shared(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  return access_shared(wave, instruction, kind, shared_address(wave, instruction, wave.offset(instruction)), data);
}

ir::Values address_by_lane(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  return access_shared(wave, instruction, kind,
                       (wave.m0() & 0xffff) + wave.offset(instruction) + 4 * wave.device.lane_id(), data);
}

/// Unlike a buffer's, a compare-and-store has the value to compare with first.
ir::Values address_comparing(WaveBuilder& wave, const Instruction& instruction, AccessKind kind,
                             const ir::Values& data) {
  ir::Values swapped = data;
  std::ranges::rotate(swapped, swapped.begin() + kind.dwords());
  return address_shared(wave, instruction, kind, swapped);
}

/// The two offsets count in units of `stride` bytes. If they are equal there is one access, with the first data.
Row two_address_row(AccessKind kind, uint32_t stride) {
  return [=](WaveBuilder& wave, const Instruction& instruction) {
    const auto offset = [&](unsigned half) { return bit_field(wave.offset(instruction), 8 * half, 8) * stride; };
    const auto access = [&](unsigned half) {
      return access_shared(wave, instruction, kind, shared_address(wave, instruction, offset(half)),
                           wave.read_all(instruction.data[half]));
    };
    ir::Values results = access(0);
    const ir::Values second = ir::known((offset(1) == offset(0)).value) == 1 ? results : access(1);
    results.insert(results.end(), second.begin(), second.end());
    wave.write_all(instruction.dst, results);
  };
}

/// The operand comes from memory too, at a distance in dwords that the offset or the top of the address gives.
Row memory_operand_row(AccessKind kind) {
  return [=](WaveBuilder& wave, const Instruction& instruction) {
    const Bit is_in_address = bit_at(wave.offset(instruction), 15);
    const U32 word = wave.read(instruction.vaddr);
    const U32 address = select(is_in_address, word & 0x1ffff, word);
    const I32 distance = as<I32>(select(is_in_address, word, wave.offset(instruction) << 17)) >> 17;
    const ir::Values operand =
        access_shared(wave, instruction, {.bytes = kind.bytes}, address + 4 * as<U32>(distance), {});
    access_shared(wave, instruction, kind, address, operand);
  };
}

/// Adds or subtracts the number of active lanes, all of which get the old value.
Row counter_row(Operation operation) {
  return [=](WaveBuilder& wave, const Instruction& instruction) {
    const U32 count = low(popcount(wave.device.ballot(wave.exec())));
    Access access = shared_access(wave, instruction, {.operation = operation, .coherent = true},
                                  wave.offset(instruction), {count.value});
    access.active = true;
    if (!instruction.gds) {
      access.limit = wave.lds_bytes;
      // LLVM puts an address in M0. MIOpen's kernels, CLRX and the CDNA3 manual agree that it does not count.
      assume(wave, Assumption::Id::append_address, [&] {
        const U32 added = wave.m0() & 0xffff;
        return wave.exec() & ((added != 0) & (added + wave.offset(instruction) + 4 <= wave.lds_bytes));
      });
    }
    wave.write_all(instruction.dst, access_once(wave, access));
  };
}

/// The manual demands that every lane is on. One that is off supplies zeros here, as it does to ds_bpermute_b32.
Row transposing_row(uint8_t bytes, unsigned width) {
  return [=](WaveBuilder& wave, const Instruction& instruction) {
    ir::Values words = address_shared(wave, instruction, {.bytes = bytes}, {});
    for (ir::Value& word : words) word = select(wave.exec(), U32(word), 0).value;
    wave.write_all(instruction.dst, transpose_rows(wave, words, width));
  };
}

void add_plain_rows(Rows& rows) {
  for (const uint8_t bytes : {1, 2, 4, 8, 12, 16}) {
    const std::string bits = std::to_string(8 * bytes);
    const AccessKind read{.operation = Operation::load, .bytes = bytes};
    const AccessKind write{.operation = Operation::store, .bytes = bytes};
    rows.add("ds_write_b" + bits, transfer_row(address_shared, write));
    if (bytes >= 4) rows.add("ds_read_b" + bits, transfer_row(address_shared, read));
    if (bytes >= 4) continue;
    rows.add("ds_write_b" + bits + "_d16_hi", transfer_row(address_shared, write, {Part::high_half}));
    for (const auto& [suffix, part] :
         {std::pair{"", Part::whole}, {"_d16", Part::low_half}, {"_d16_hi", Part::high_half}}) {
      rows.add("ds_read_u" + bits + suffix, transfer_row(address_shared, read, {part}));
      rows.add("ds_read_i" + bits + suffix, transfer_row(address_shared, read, {part, true}));
    }
  }
  rows.add("ds_read_addtid_b32", transfer_row(address_by_lane, {.operation = Operation::load}));
  rows.add("ds_write_addtid_b32", transfer_row(address_by_lane, {.operation = Operation::store}));
}

void add_two_address_rows(Rows& rows, uint8_t bytes) {
  for (const auto& [form, stride] : {std::pair<std::string, unsigned>{"2_", bytes}, {"2st64_", 64 * bytes}}) {
    const std::string type = "b" + std::to_string(8 * bytes);
    rows.add(fmt::format("ds_read{}{}", form, type),
             two_address_row({.operation = Operation::load, .bytes = bytes}, stride));
    rows.add(fmt::format("ds_write{}{}", form, type),
             two_address_row({.operation = Operation::store, .bytes = bytes}, stride));
    rows.add(fmt::format("ds_wrxchg{}rtn_{}", form, type),
             two_address_row({.operation = Operation::swap, .bytes = bytes, .coherent = true}, stride));
  }
}

void add_shared_atomic_rows(Rows& rows, uint8_t bytes) {
  using enum Operation;
  struct Atomic {
    const char* name;
    char type;
    Operation operation;
  };
  // clang-format off
  constexpr Atomic atomics[] = {
      {"add", 'u', add},       {"sub", 'u', sub},       {"rsub", 'u', reverse_sub}, {"inc", 'u', inc},
      {"dec", 'u', dec},       {"min", 'i', smin},      {"max", 'i', smax},         {"min", 'u', umin},
      {"max", 'u', umax},      {"and", 'b', bit_and},   {"or", 'b', bit_or},        {"xor", 'b', bit_xor},
      {"add", 'f', float_add}, {"min", 'f', float_min}, {"max", 'f', float_max},    {"wrxchg", 'b', swap},
      {"mskor", 'b', mask_or}, {"wrap", 'b', wrap},     {"cmpst", 'b', compare_swap},
      {"cmpst", 'f', float_compare_swap},               {"condxchg32", 'b', swap_marked},
  };
  // clang-format on
  for (const auto& [name, type, operation] : atomics) {
    const AccessKind kind{.operation = operation, .bytes = bytes};
    const bool compares = operation == compare_swap || operation == float_compare_swap;
    for (const char* returns : {"", "rtn_"}) {
      rows.add(fmt::format("ds_{}_{}{}{}", name, returns, type, 8 * bytes),
               transfer_row(compares ? address_comparing : address_shared, kind));
    }
    rows.add(fmt::format("ds_{}_src2_{}{}", name, type, 8 * bytes), memory_operand_row(kind));
  }
  rows.add(fmt::format("ds_write_src2_b{}", 8 * bytes), memory_operand_row({.operation = store, .bytes = bytes}));
}

Row gws_row(GwsOperation operation) {
  return [=](WaveBuilder& wave, const Instruction& instruction) {
    const U32 resource = (bit_field(wave.m0(), 16, 6) + wave.offset(instruction)) & (gws_resource_count - 1);
    const U32 value = instruction.vaddr
                          ? wave.device.read_lane(wave.read_every_lane(instruction.vaddr), wave.first_active_lane())
                          : 0;
    const U32 refused = to<U32>(wave.device.gws(operation, resource, value));
    constexpr unsigned trapsts = isa::HardwareField::trapsts, memory_violation_bit = 8;
    wave.set_hardware_register(trapsts, wave.hardware_register(trapsts) | refused << memory_violation_bit);
  };
}

}  // namespace

void add_data_share_rows(Rows& rows) {
  add_plain_rows(rows);
  for (const uint8_t bytes : {4, 8}) {
    add_two_address_rows(rows, bytes);
    add_shared_atomic_rows(rows, bytes);
  }
  for (const std::string name : {"ds_pk_add_", "ds_pk_add_rtn_"}) {
    rows.add(name + "f16", transfer_row(address_shared, {.operation = Operation::half_pair_add}));
    rows.add(name + "bf16", transfer_row(address_shared, {.operation = Operation::bfloat_pair_add}));
  }
  for (const unsigned width : {4, 8, 16}) rows.add(fmt::format("ds_read_b64_tr_b{}", width), transposing_row(8, width));
  rows.add("ds_read_b96_tr_b6", transposing_row(12, 6));
  rows.add("ds_append", counter_row(Operation::add));
  rows.add("ds_consume", counter_row(Operation::sub));
  rows.add("ds_nop", [](WaveBuilder&, const Instruction&) {});
  rows.add("ds_gws_init", gws_row(GwsOperation::init));
  rows.add("ds_gws_barrier", gws_row(GwsOperation::barrier));
  rows.add("ds_gws_sema_v", gws_row(GwsOperation::sema_v));
  rows.add("ds_gws_sema_br", gws_row(GwsOperation::sema_br));
  rows.add("ds_gws_sema_p", gws_row(GwsOperation::sema_p));
  rows.add("ds_gws_sema_release_all", gws_row(GwsOperation::sema_release_all));
}

}  // namespace gcnkit::lifter
