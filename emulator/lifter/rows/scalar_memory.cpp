// The scalar unit's loads, stores and atomics.
#include <algorithm>
#include <string>

#include "asm/analysis/memory_model.hpp"
#include "emulator/lifter/rows/buffer.hpp"
#include "emulator/lifter/rows/transfer.hpp"

namespace gcnkit::lifter {
namespace {

/// The base and each offset lose their two low bits before they are added.
Access scalar_access(WaveBuilder& wave, const Instruction& instruction, AccessKind kind) {
  constexpr uint32_t scratch_offset_unit = 64;
  Access access{.kind = kind};
  access.kind.aligned = true;
  U32 offset = instruction.soffset ? wave.read(instruction.soffset) : 0;
  if (instruction.has(Trait::scalar_buffer)) {
    const BufferDescriptor buffer(wave, instruction.sbase);
    access.kind.bounded = true;
    access.base = buffer.base;
    access.limit = low(min(to<U64>(buffer.records) * to<U64>(max(buffer.stride, 1)), UINT32_MAX));
    offset = offset + wave.offset(instruction);
  } else {
    access.base = wave.read_pair(instruction.sbase);
    access.displacement = to<U64>(as<I32>(wave.offset(instruction)) & ~3);
    if (instruction.has(Trait::scalar_scratch)) offset = offset * scratch_offset_unit;
    offset = offset | (wave.offset(instruction) & 3);
  }
  access.offset = offset.value;
  round_down(wave, access, kind.unit());
  return access;
}

void load_scalars(WaveBuilder& wave, const Instruction& instruction) {
  constexpr unsigned most_dwords = 4;
  const bool coherent = analysis::memory_effect(instruction).reads_coherently();
  Access access = scalar_access(wave, instruction, {.coherent = coherent, .scalar = true});
  const U32 offset(access.offset);
  ir::Values results;
  while (results.size() < instruction.dst.dwords) {
    access.kind.bytes = 4 * std::min<size_t>(instruction.dst.dwords - results.size(), most_dwords);
    access.offset = (offset + 4 * results.size()).value;
    if (access.kind.bounded) assume_whole_pieces(wave, access);
    for (ir::Value word : wave.device.access(access)) results.push_back(word);
  }
  wave.write_all(instruction.dst, results);
}

ir::Values address_scalar(WaveBuilder& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  Access access = scalar_access(wave, instruction, kind);
  access.data = data;
  return access_once(wave, access);
}

}  // namespace

void add_scalar_memory_rows(Rows& rows) {
  for (const std::string prefix : {"s", "s_buffer", "s_scratch"}) {
    for (const auto& [width, dwords] : {std::pair{"", 1}, {"x2", 2}, {"x4", 4}, {"x8", 8}, {"x16", 16}}) {
      rows.add(prefix + "_load_dword" + width, load_scalars);
      rows.add(
          prefix + "_store_dword" + width,
          transfer_row(address_scalar, {.operation = Operation::store, .bytes = static_cast<uint8_t>(4 * dwords)}));
    }
    add_atomic_rows(rows, prefix, address_scalar);
  }
}

}  // namespace gcnkit::lifter
