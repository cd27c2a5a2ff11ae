// Turns a function of typed values into a row. Its signature describes the operands: they are fetched, modified and
// written back here, in one place. A Bit is a lane mask in a vector instruction, and SCC in a scalar one.
#pragma once

#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "runtime/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

class ScalarAlu {
 public:
  ScalarAlu(Wave& wave, const Instruction& instruction) : wave_(wave), instruction_(instruction) {}

  ir::Value source(unsigned index, ir::Type type);
  void result(ir::Value value, ir::Type type);

 private:
  Wave& wave_;
  const Instruction& instruction_;
};

/// Applies DPP or SDWA, abs and neg, the denormal mode, omod and clamp, and writes under EXEC.
class VectorAlu {
 public:
  VectorAlu(Wave& wave, const Instruction& instruction);

  ir::Value source(unsigned index, ir::Type type);
  void result(ir::Value value, ir::Type type);

 private:
  U32 source_dword(unsigned index);
  void write_dword(U32 value);
  void write_lane_mask(Bit result);
  template <class T>
  Val<T> finish_float(Val<T> value);

  Wave& wave_;
  const Instruction& instruction_;
  Bit lanes_;                 ///< that are written
  std::optional<U32> moved_;  ///< the first source, through DPP
};

template <class T>
Val<T> flush_denormal(Val<T> value) {
  using Bits = BitsOf<T>;
  constexpr auto sign = static_cast<Bits>(Bits{1} << (8 * sizeof(T) - 1));
  constexpr auto smallest_normal = static_cast<Bits>(uint64_t{1} << (sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52));
  const auto bits = as<Val<Bits>>(value);
  return as<Val<T>>(select((bits & static_cast<Bits>(sign - smallest_normal)) == 0, bits & sign, bits));
}

/// The value that DPP brings to each lane, and the lanes that are then written.
std::pair<U32, Bit> move_by_dpp(Wave& wave, const Instruction& instruction);

template <class Alu, class T>
void write_results(Alu& alu, Val<T> result) {
  alu.result(result.value, type_of<T>());
}

template <class Alu, class T>
void write_results(Alu& alu, std::pair<Val<T>, Bit> results) {
  write_results(alu, results.first);
  write_results(alu, results.second);
}

template <class Alu, class Result, class... Sources>
void run_alu(Wave& wave, const Instruction& instruction, Result (*meaning)(Sources...)) {
  Alu alu(wave, instruction);
  unsigned index = 0;
  const auto next = [&](ir::Type type) { return alu.source(index++, type); };
  const std::tuple<Sources...> sources{Sources(next(type_of<typename Sources::Scalar>()))...};
  write_results(alu, std::apply(meaning, sources));
}

/// Rows of one signature share this code, which keeps the tables quick to compile.
template <class Alu, class Result, class... Sources>
void add_alu_row(Rows& rows, std::string_view name, Result (*meaning)(Sources...)) {
  rows.add(name, [meaning](Wave& wave, const Instruction& instruction) { run_alu<Alu>(wave, instruction, meaning); });
}

/// `meaning` is a function, or a lambda that captures nothing.
void salu(Rows& rows, std::string_view name, auto meaning) { add_alu_row<ScalarAlu>(rows, name, +meaning); }
void valu(Rows& rows, std::string_view name, auto meaning) { add_alu_row<VectorAlu>(rows, name, +meaning); }

}  // namespace gcnkit::lifter
