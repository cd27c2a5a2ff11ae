#include "runtime/lifter/rows/transfer.hpp"

#include <utility>

namespace gcnkit::lifter {

Row transfer_row(Addressing addressing, AccessKind kind, bool sign_extend) {
  return [=](Wave& wave, const Instruction& instruction) {
    if (instruction.lds) throw Unsupported{"with lds"};
    if (instruction.tfe) throw Unsupported{"with tfe"};
    AccessKind access = kind;
    access.coherent = kind.atomic() ? static_cast<bool>(instruction.dst) : instruction.glc && !kind.writes();
    ir::Values data;
    for (unsigned i = 0; i < kind.dwords_sent(); ++i) data.push_back(wave.read(instruction.data[0], i).value);
    ir::Values results = addressing(wave, instruction, access, data);
    if (sign_extend) results[0] = (I32(results[0]) << (32 - 8 * kind.bytes) >> (32 - 8 * kind.bytes)).value;
    wave.write_all(instruction.dst, results);
  };
}

void add_transfer_rows(Rows& rows, const std::string& prefix, Addressing addressing) {
  using enum Operation;
  const auto add_row = [&](const std::string& name, Operation operation, uint8_t bytes, bool sign_extend = false) {
    rows.add(prefix + name, transfer_row(addressing, {.operation = operation, .bytes = bytes}, sign_extend));
  };
  using Width = std::pair<std::string, uint8_t>;
  for (const auto& [width, bytes] : {Width{"byte", 1}, {"short", 2}}) {
    add_row("_load_u" + width, load, bytes);
    add_row("_load_s" + width, load, bytes, true);
    add_row("_store_" + width, store, bytes);
  }
  for (const auto& [width, bytes] : {Width{"dword", 4}, {"dwordx2", 8}, {"dwordx3", 12}, {"dwordx4", 16}}) {
    add_row("_load_" + width, load, bytes);
    add_row("_store_" + width, store, bytes);
  }
  using Atomic = std::pair<std::string, Operation>;
  for (const auto& [name, operation] : {Atomic{"swap", swap},
                                        {"cmpswap", compare_swap},
                                        {"add", add},
                                        {"sub", sub},
                                        {"smin", smin},
                                        {"umin", umin},
                                        {"smax", smax},
                                        {"umax", umax},
                                        {"and", bit_and},
                                        {"or", bit_or},
                                        {"xor", bit_xor},
                                        {"inc", inc},
                                        {"dec", dec}}) {
    add_row("_atomic_" + name, operation, 4);
    add_row("_atomic_" + name + "_x2", operation, 8);
  }
}

}  // namespace gcnkit::lifter
