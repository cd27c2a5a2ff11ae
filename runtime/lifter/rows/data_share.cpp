// LDS, and the GWS operations.
#include <string>
#include <utility>

#include "runtime/lifter/rows/hardware_register.hpp"
#include "runtime/lifter/rows/transfer.hpp"

namespace gcnkit::lifter {
namespace {

using enum Operation;

ir::Values access_lds(Wave& wave, const Instruction& instruction, AccessKind kind, uint32_t offset,
                      const ir::Values& data) {
  if (instruction.gds) throw Unsupported{"with gds"};
  kind.space = Space::lds;
  kind.bounded = kind.aligned = true;
  return wave.device.access({.kind = kind,
                             .offset = (wave.read(instruction.vaddr) + offset).value,
                             .limit = wave.processor.m0_limits_lds() ? min(wave.m0(), wave.lds_bytes) : wave.lds_bytes,
                             .active = wave.exec(),
                             .data = data});
}

ir::Values address_lds(Wave& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  return access_lds(wave, instruction, kind, instruction.offset, data);
}

/// ds_read2 and ds_write2, whose two offsets count in units of `stride` bytes.
Row two_address_row(AccessKind kind, uint32_t stride) {
  return [=](Wave& wave, const Instruction& instruction) {
    ir::Values results;
    for (unsigned half = 0; half < 2; ++half) {
      const uint32_t offset = (instruction.offset >> (8 * half) & 0xff) * stride;
      const ir::Values data = kind.writes() ? wave.read_all(instruction.data[half]) : ir::Values{};
      for (ir::Value word : access_lds(wave, instruction, kind, offset, data)) results.push_back(word);
    }
    wave.write_all(instruction.dst, results);
  };
}

/// Unlike a buffer's, this has the value to compare with first.
Row compare_store_row(uint8_t bytes) {
  return [=](Wave& wave, const Instruction& instruction) {
    ir::Values data = wave.read_all(instruction.data[1]);
    for (ir::Value word : wave.read_all(instruction.data[0])) data.push_back(word);
    const AccessKind kind{.operation = compare_swap, .bytes = bytes, .coherent = static_cast<bool>(instruction.dst)};
    wave.write_all(instruction.dst, address_lds(wave, instruction, kind, data));
  };
}

void add_plain_rows(Rows& rows) {
  for (const uint8_t bytes : {1, 2, 4, 8, 12, 16}) {
    const std::string bits = std::to_string(8 * bytes);
    const AccessKind read{.operation = load, .bytes = bytes};
    const AccessKind write{.operation = store, .bytes = bytes};
    rows.add("ds_write_b" + bits, transfer_row(address_lds, write));
    rows.add((bytes < 4 ? "ds_read_u" : "ds_read_b") + bits, transfer_row(address_lds, read));
    if (bytes < 4) rows.add("ds_read_i" + bits, transfer_row(address_lds, read, true));
    if (bytes != 4 && bytes != 8) continue;
    rows.add("ds_read2_b" + bits, two_address_row(read, bytes));
    rows.add("ds_read2st64_b" + bits, two_address_row(read, 64 * bytes));
    rows.add("ds_write2_b" + bits, two_address_row(write, bytes));
    rows.add("ds_write2st64_b" + bits, two_address_row(write, 64 * bytes));
  }
}

void add_atomic_rows(Rows& rows, uint8_t bytes) {
  struct Atomic {
    const char* name;
    char type;
    Operation operation;
  };
  const auto name_of = [&](const char* name, const char* returns, char type) {
    return std::string("ds_") + name + returns + type + std::to_string(8 * bytes);
  };
  for (const char* returns : {"_", "_rtn_"}) {
    for (const auto& [name, type, operation] : {Atomic{"add", 'u', add},
                                                {"sub", 'u', sub},
                                                {"inc", 'u', inc},
                                                {"dec", 'u', dec},
                                                {"min", 'i', smin},
                                                {"max", 'i', smax},
                                                {"min", 'u', umin},
                                                {"max", 'u', umax},
                                                {"and", 'b', bit_and},
                                                {"or", 'b', bit_or},
                                                {"xor", 'b', bit_xor},
                                                {"add", 'f', float_add}}) {
      rows.add(name_of(name, returns, type), transfer_row(address_lds, {.operation = operation, .bytes = bytes}));
    }
    rows.add(name_of("cmpst", returns, 'b'), compare_store_row(bytes));
  }
  rows.add(name_of("wrxchg", "_rtn_", 'b'), transfer_row(address_lds, {.operation = swap, .bytes = bytes}));
}

Row gws_row(GwsOperation operation) {
  return [=](Wave& wave, const Instruction& instruction) {
    const U32 resource = (bit_field(wave.m0(), 16, 6) + instruction.offset) & (gws_resource_count - 1);
    const U32 value = instruction.vaddr
                          ? wave.device.read_lane(wave.read_every_lane(instruction.vaddr), wave.first_active_lane())
                          : 0;
    const U32 refused = to<U32>(wave.device.gws(operation, resource, value));
    wave.set_hardware_register(hwreg::trapsts,
                               wave.hardware_register(hwreg::trapsts) | refused << hwreg::trapsts_mem_viol_bit);
  };
}

}  // namespace

void add_data_share_rows(Rows& rows) {
  add_plain_rows(rows);
  add_atomic_rows(rows, 4);
  add_atomic_rows(rows, 8);
  rows.add("ds_nop", [](Wave&, const Instruction&) {});
  rows.add("ds_gws_init", gws_row(GwsOperation::init));
  rows.add("ds_gws_barrier", gws_row(GwsOperation::barrier));
  rows.add("ds_gws_sema_v", gws_row(GwsOperation::sema_v));
  rows.add("ds_gws_sema_br", gws_row(GwsOperation::sema_br));
  rows.add("ds_gws_sema_p", gws_row(GwsOperation::sema_p));
  rows.add("ds_gws_sema_release_all", gws_row(GwsOperation::sema_release_all));
}

}  // namespace gcnkit::lifter
