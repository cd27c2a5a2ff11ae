// Registers that are chosen when the kernel runs. Where they are SSA values, every one that could be meant takes part.
#include <algorithm>
#include <vector>

#include "asm/isa/allocation.hpp"
#include "emulator/lifter/rows/alu.hpp"

namespace gcnkit::lifter {
namespace {

using Kind = isa::Operand::Kind;

constexpr unsigned first_source = 1, result = 8, indexing_on = 16;
constexpr unsigned operands_in_m0 = 12;  ///< the first of their four bits

unsigned register_count(const WaveBuilder& wave, const isa::Operand& operand) {
  if (operand.kind == Kind::sgpr) return wave.processor.addressable_sgprs();
  const unsigned allocated = isa::allocated_vgprs(wave.processor, wave.program.rsrc1);
  const bool follows_vgprs = operand.kind == Kind::agpr && has(wave.processor, Feature::unified_vgprs);
  const unsigned before = follows_vgprs ? isa::first_agpr(wave.processor, wave.program.rsrc3) : 0;
  return std::min(allocated - std::min(before, allocated), 256U);
}

isa::Operand at(isa::Operand operand, unsigned index) {
  operand.index = index;
  return operand;
}

/// Calls `visit(operand, is_meant)` for each operand that the index may lead to.
void for_each_candidate(WaveBuilder& wave, const isa::Operand& base, U32 index, auto visit) {
  for (unsigned step = 0; base.index + step + base.dwords <= register_count(wave, base); ++step) {
    const Bit is_meant = index == step;
    if (ir::known(is_meant.value) != 0) visit(at(base, base.index + step), is_meant);
  }
}

/// Whether the operand that the index leads to lies within the wave's registers.
Bit exists(const WaveBuilder& wave, const isa::Operand& base, U32 index) {
  return to<U64>(index) + (base.index + base.dwords) <= register_count(wave, base);
}

Registers::File file_of(const isa::Operand& operand) {
  return operand.kind == Kind::sgpr ? Registers::File::scalar : Registers::File::vector;
}

void set_index(WaveBuilder& wave, const Instruction& instruction) {
  wave.write(WaveBuilder::sgpr(isa::reg::m0), (wave.m0() & ~0xffU) | (wave.read(instruction.src[0]) & 0xff));
}

void set_operands(WaveBuilder& wave, unsigned operands) {
  wave.write(WaveBuilder::sgpr(isa::reg::m0), (wave.m0() & ~(15U << operands_in_m0)) | (operands & 15)
                                                                                           << operands_in_m0);
}

/// Runs a row with `index` added to some of its VGPR numbers: a bit of `operands` for each source, then the result.
void run_relative(WaveBuilder& wave, const Instruction& instruction, const Row& row, U32 index, U32 operands) {
  constexpr unsigned first_free_temporary = 8;
  struct Written {
    isa::Operand base, stand_in;
    U32 index;
  };
  std::vector<Written> written;
  Instruction direct = instruction;
  for (unsigned place = 0; place < 4; ++place) {
    isa::Operand& operand = place < 3 ? direct.src[place] : direct.dst;
    const Bit moves = bit_at(operands, place);
    if (ir::known(moves.value) == 0 || (operand.kind != Kind::vgpr && operand.kind != Kind::agpr)) continue;
    const isa::Operand base = operand;
    const U32 own_index = select(moves, index, 0);
    const ir::Values values = read_relative(wave, base, own_index);
    operand.kind = Kind::vgpr;
    operand.index = temporary(first_free_temporary + 16 * place).index;
    for (unsigned i = 0; i < values.size(); ++i) wave.write(operand, U32(values[i]), i, Bit(true));
    if (place == 3 || (place == 0 && instruction.has(Trait::swaps_registers))) {
      written.push_back({base, operand, own_index});
    }
  }
  row(wave, direct);
  for (const auto& [base, stand_in, own_index] : written) {
    ir::Values values;
    for (unsigned i = 0; i < stand_in.dwords; ++i) values.push_back(wave.read_every_lane(stand_in, i).value);
    write_relative(wave, base, own_index, values);
  }
}

}  // namespace

unsigned indexing_after(const Instruction& instruction, unsigned before) {
  if (instruction.has(Trait::starts_indexing)) return indexing_on | (instruction.src[1].bits & 15);
  if (before == 0 || instruction.has(Trait::ends_indexing)) return 0;
  return instruction.has(Trait::sets_index_mode) ? indexing_on | (instruction.simm16 & 15) : before;
}

ir::Values read_relative(WaveBuilder& wave, const isa::Operand& base, U32 index) {
  ir::Values values;
  if (wave.registers.are_in_memory()) {
    const U32 first = select(exists(wave, base, index), index + vector_index(wave.program, base),
                             vector_index(wave.program, at(base, 0)));
    for (unsigned i = 0; i < base.dwords; ++i) values.push_back(wave.registers.load(file_of(base), first + i));
    return values;
  }
  for (unsigned i = 0; i < base.dwords; ++i) values.push_back(wave.read_every_lane(at(base, 0), i).value);
  for_each_candidate(wave, base, index, [&](const isa::Operand& candidate, Bit is_meant) {
    for (unsigned i = 0; i < base.dwords; ++i) {
      values[i] = select(is_meant, wave.read_every_lane(candidate, i), U32(values[i])).value;
    }
  });
  return values;
}

void write_relative(WaveBuilder& wave, const isa::Operand& base, U32 index, const ir::Values& values) {
  if (wave.registers.are_in_memory()) {
    ir::when(exists(wave, base, index).value, [&] {
      const U32 first = index + vector_index(wave.program, base);
      for (unsigned i = 0; i < base.dwords; ++i) wave.registers.store(file_of(base), first + i, values[i]);
    });
    return wave.forget_known();
  }
  for_each_candidate(wave, base, index, [&](const isa::Operand& candidate, Bit is_meant) {
    for (unsigned i = 0; i < base.dwords; ++i) {
      wave.write(candidate, select(is_meant, U32(values[i]), wave.read_every_lane(candidate, i)), i, Bit(true));
    }
  });
}

void run_indexed(WaveBuilder& wave, const Instruction& instruction, const Row& row, unsigned indexing) {
  const U32 index = wave.m0() & 0xff;
  run_relative(wave, instruction, row, index,
               wave.float_mode.rewrites_indexing ? wave.m0() >> operands_in_m0 : indexing);
}

void add_relative_rows(Rows& rows) {
  for (const auto& [name, operands] : {std::pair{"v_movrels_b32", first_source},
                                       {"v_movreld_b32", result},
                                       {"v_movrelsd_b32", first_source | result}}) {
    rows.add(name, [move = *rows.find("v_mov_b32"), operands](WaveBuilder& wave, const Instruction& i) {
      run_relative(wave, i, move, wave.m0(), operands);
    });
  }
  for (const std::string type : {"b32", "b64"}) {
    rows.add("s_movrels_" + type, [](WaveBuilder& wave, const Instruction& i) {
      wave.write_all(i.dst, read_relative(wave, i.src[0], wave.m0()));
    });
    rows.add("s_movreld_" + type, [](WaveBuilder& wave, const Instruction& i) {
      write_relative(wave, i.dst, wave.m0(), wave.read_all(i.src[0]));
    });
  }
  rows.add("s_set_gpr_idx_on", [](WaveBuilder& wave, const Instruction& i) {
    set_index(wave, i);
    set_operands(wave, i.src[1].bits);
  });
  rows.add("s_set_gpr_idx_idx", set_index);
  rows.add("s_set_gpr_idx_mode", [](WaveBuilder& wave, const Instruction& i) { set_operands(wave, i.simm16); });
  rows.add("s_set_gpr_idx_off", [](WaveBuilder&, const Instruction&) {});
}

}  // namespace gcnkit::lifter
