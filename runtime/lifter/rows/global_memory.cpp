// Memory that is reached by address: scalar loads, and the global and flat instructions.
#include <algorithm>
#include <string>

#include "runtime/lifter/rows/buffer_descriptor.hpp"
#include "runtime/lifter/rows/transfer.hpp"

namespace gcnkit::lifter {
namespace {

U64 immediate(const Instruction& instruction) { return static_cast<uint64_t>(int64_t{instruction.offset}); }

ir::Values address_global(Wave& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data) {
  const bool has_base = static_cast<bool>(instruction.sbase);
  return wave.device.access(
      {.kind = kind,
       .base = has_base ? wave.read_pair(instruction.sbase) : 0,
       .displacement = immediate(instruction),
       .offset = has_base ? wave.read(instruction.vaddr).value : wave.read_pair(instruction.vaddr).value,
       .active = wave.exec(),
       .data = data});
}

void load_scalars(Wave& wave, const Instruction& instruction) {
  constexpr unsigned most_dwords = 4;
  Access access{.kind = {.coherent = instruction.glc, .aligned = true, .scalar = true}};
  U32 offset = instruction.soffset ? wave.read(instruction.soffset) : 0;
  if (instruction.name().starts_with("s_buffer_")) {
    const BufferDescriptor buffer(wave, instruction.sbase);
    access.kind.bounded = true;
    access.base = buffer.base;
    access.limit = low(min(to<U64>(buffer.records) * to<U64>(max(buffer.stride, 1)), UINT32_MAX));
    offset = offset + instruction.offset;
  } else {
    access.base = wave.read_pair(instruction.sbase);
    access.displacement = immediate(instruction);
  }
  ir::Values results;
  while (results.size() < instruction.dst.dwords) {
    access.kind.bytes = 4 * std::min<size_t>(instruction.dst.dwords - results.size(), most_dwords);
    access.offset = (offset + 4 * results.size()).value;
    for (ir::Value word : wave.device.access(access)) results.push_back(word);
  }
  wave.write_all(instruction.dst, results);
}

}  // namespace

void add_global_memory_rows(Rows& rows) {
  add_transfer_rows(rows, "global", address_global);
  add_transfer_rows(rows, "flat", address_global);
  for (const std::string width : {"", "x2", "x4", "x8", "x16"}) {
    rows.add("s_load_dword" + width, load_scalars);
    rows.add("s_buffer_load_dword" + width, load_scalars);
  }
}

}  // namespace gcnkit::lifter
