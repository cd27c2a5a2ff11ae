#include "runtime/lifter/rows/rows.hpp"

#include <stdexcept>
#include <utility>

namespace gcnkit::lifter {

const Rows& Rows::all() {
  static const Rows table = [] {
    Rows rows;
    for (const auto add : {add_scalar_rows, add_control_rows, add_integer_rows, add_float_rows, add_compare_rows,
                           add_cross_lane_rows, add_global_memory_rows, add_buffer_rows, add_data_share_rows}) {
      add(rows);
    }
    return rows;
  }();
  return table;
}

void Rows::add(std::string_view name, Row row) {
  if (!rows_.emplace(name, std::move(row)).second) throw std::logic_error("two rows for " + std::string(name));
}

const Row* Rows::find(std::string_view name) const {
  const auto found = rows_.find(std::string(name));
  return found != rows_.end() ? &found->second : nullptr;
}

}  // namespace gcnkit::lifter
