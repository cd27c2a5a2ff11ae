#include "emulator/lifter/rows/rows.hpp"

#include <utility>

#include "asm/support/assert.hpp"

namespace gcnkit::lifter {

const Rows& Rows::all() {
  static const Rows table = [] {
    Rows rows;
    for (const auto add : {add_scalar_rows,
                           add_control_rows,
                           add_branch_rows,
                           add_hardware_register_rows,
                           add_integer_rows,
                           add_relative_rows,
                           add_float_rows,
                           add_conversion_rows,
                           add_transcendental_rows,
                           add_division_rows,
                           add_subword_rows,
                           add_packed_rows,
                           add_matrix_rows,
                           add_compare_rows,
                           add_cross_lane_rows,
                           add_scalar_memory_rows,
                           add_flat_rows,
                           add_buffer_rows,
                           add_typed_buffer_rows,
                           add_data_share_rows,
                           add_minifloat_conversion_rows}) {
      add(rows);
    }
    return rows;
  }();
  return table;
}

void Rows::add(std::string_view name, Row row) {
  const bool is_first_row_of_its_name = rows_.emplace(name, std::move(row)).second;
  GCNKIT_ASSERT(is_first_row_of_its_name);
}

const Row* Rows::find(std::string_view name) const {
  const auto found = rows_.find(std::string(name));
  return found != rows_.end() ? &found->second : nullptr;
}

std::optional<std::string_view> reason_to_refuse(const isa::Opcode& opcode) {
  const std::string_view name = opcode.name;
  if (opcode.has(Trait::image, Trait::interpolates, Trait::ordered_count) || name == "exp" ||
      name == "v_screen_partition_4se_b32") {
    return "a graphics instruction";
  }
  if (opcode.has(Trait::returns_from_trap) || name == "s_sethalt" || name == "s_setkill") {
    return "an instruction for trap handlers and debuggers";
  }
  if (opcode.has(Trait::scale_prefix)) return "half of a scaled matrix instruction";
  return std::nullopt;
}

void lift_instruction(WaveBuilder& wave, const Instruction& instruction, unsigned indexing) {
  const Row* row = Rows::all().find(instruction.name());
  if (row == nullptr) {
    throw Unsupported{"(" + std::string(reason_to_refuse(*instruction.opcode).value_or("unknown")) + ")"};
  }
  const auto run = [&] {
    const bool is_indexed = indexing != 0 && instruction.has(Trait::vector_alu);
    if (is_indexed) return run_indexed(wave, instruction, *row, indexing);
    (*row)(wave, instruction);
  };
  const Bit is_skipped = instruction.encoding <= isa::Encoding::smem ? Bit(false) : wave.vskip();
  if (ir::known(is_skipped.value) == 0) return run();
  wave.forget_known();
  ir::when((~is_skipped).value, [&] {
    run();
    wave.forget_known();
  });
}

}  // namespace gcnkit::lifter
