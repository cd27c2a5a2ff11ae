// The meaning of each instruction, written once for every device: one row a mnemonic, under its gfx9 name.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "asm/isa/instruction.hpp"
#include "runtime/lifter/wave.hpp"

namespace gcnkit::lifter {

using isa::Instruction;
using Row = std::function<void(Wave&, const Instruction&)>;

class Rows {
 public:
  static const Rows& all();

  void add(std::string_view name, Row row);
  /// Null if the instruction has none.
  const Row* find(std::string_view name) const;
  const std::unordered_map<std::string, Row>& by_name() const { return rows_; }

 private:
  std::unordered_map<std::string, Row> rows_;
};

void add_scalar_rows(Rows& rows);
void add_control_rows(Rows& rows);
void add_integer_rows(Rows& rows);
void add_float_rows(Rows& rows);
void add_compare_rows(Rows& rows);
void add_cross_lane_rows(Rows& rows);
void add_global_memory_rows(Rows& rows);
void add_buffer_rows(Rows& rows);
void add_data_share_rows(Rows& rows);

/// Whether a conditional branch is taken.
Bit branch_condition(Wave& wave, const Instruction& branch);

}  // namespace gcnkit::lifter
