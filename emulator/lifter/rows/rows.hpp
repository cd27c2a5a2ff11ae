// The meaning of each instruction, written once for every device: one row a mnemonic, under its gfx9 name.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "asm/isa/instruction.hpp"
#include "emulator/lifter/wave_builder.hpp"

namespace gcnkit::lifter {

using isa::Instruction;
using Row = std::function<void(WaveBuilder&, const Instruction&)>;

class Rows {
 public:
  static const Rows& all();

  void add(std::string_view name, Row row);
  /// Returns null if the instruction has no row.
  const Row* find(std::string_view name) const;

 private:
  std::unordered_map<std::string, Row> rows_;
};

/// Why an instruction has no row, if that is on purpose.
std::optional<std::string_view> reason_to_refuse(const isa::Opcode& opcode);

/// Emits what an instruction does, in the modes that the wave is in. Throws Unsupported.
void lift_instruction(WaveBuilder& wave, const Instruction& instruction, unsigned indexing);

/// The state of indexing is not 0 between s_set_gpr_idx_on and s_set_gpr_idx_off. Its low bits say which operands M0
/// moves.
unsigned indexing_after(const Instruction& instruction, unsigned before);

/// The dwords of the operand that lies `index` registers after `base`. Past the wave's registers, it is register 0.
ir::Values read_relative(WaveBuilder& wave, const isa::Operand& base, U32 index);
/// Writes every lane. Past the wave's registers it does nothing.
void write_relative(WaveBuilder& wave, const isa::Operand& base, U32 index, const ir::Values& values);

/// Runs the row of a vector instruction in a state of indexing that is not 0.
void run_indexed(WaveBuilder& wave, const Instruction& instruction, const Row& row, unsigned indexing);

/// The lanes of each row of 16 hold a matrix of 16 columns, by rows, in elements of `width` bits. Gives each its
/// column.
ir::Values transpose_rows(WaveBuilder& wave, const ir::Values& words, unsigned width);

void add_scalar_rows(Rows& rows);
void add_control_rows(Rows& rows);
void add_branch_rows(Rows& rows);
void add_hardware_register_rows(Rows& rows);
void add_relative_rows(Rows& rows);
void add_integer_rows(Rows& rows);
void add_float_rows(Rows& rows);
void add_conversion_rows(Rows& rows);
void add_minifloat_conversion_rows(Rows& rows);
void add_transcendental_rows(Rows& rows);
void add_division_rows(Rows& rows);
void add_subword_rows(Rows& rows);
/// Must come after the integer and float rows, which these are made of.
void add_packed_rows(Rows& rows);
void add_matrix_rows(Rows& rows);
void add_compare_rows(Rows& rows);
void add_cross_lane_rows(Rows& rows);
void add_scalar_memory_rows(Rows& rows);
void add_flat_rows(Rows& rows);
void add_buffer_rows(Rows& rows);
void add_typed_buffer_rows(Rows& rows);
void add_data_share_rows(Rows& rows);

}  // namespace gcnkit::lifter
