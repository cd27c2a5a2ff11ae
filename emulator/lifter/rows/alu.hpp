// Turns a function of typed values into a row. Its signature describes the operands: they are fetched, modified and
// written back here, in one place. A Bit is a lane mask in a vector instruction, and SCC in a scalar one.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "emulator/lifter/rows/real.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

inline Modes modes_of(WaveBuilder& wave) {
  return {wave.device, wave.exec(), wave.mode(), wave.float_mode.device_flushes_f32};
}

/// Instructions that take bits, such as v_cndmask_b32 and v_cmp_class, also take a float's modifiers.
template <Real T>
Val<T> with_signs(Val<BitsOf<T>> bits, const isa::Operand& operand) {
  const Val<T> value = operand.abs ? fabs(from_bits<T>(bits)) : from_bits<T>(bits);
  return operand.neg ? -value : value;
}

/// The first source of an instruction, after DPP has moved it between lanes.
struct DppMove {
  ir::Values source;  ///< the dwords that each lane gets
  Bit written;
  /// Under an observer, the lanes that are not written here but may be on a card. Their `source` is the card's.
  std::optional<Bit> unsettled{};
};

DppMove move_by_dpp(WaveBuilder& wave, const Instruction& instruction);

class ScalarAlu {
 public:
  ScalarAlu(WaveBuilder& wave, const Instruction& instruction) : wave_(wave), instruction_(instruction) {}

  ir::Value source(unsigned index, ir::Type type);
  void result(ir::Value value, ir::Type type);

 private:
  WaveBuilder& wave_;
  const Instruction& instruction_;
};

/// Applies DPP, SDWA or op_sel, abs and neg, the denormal mode, omod and clamp, and writes under EXEC.
class VectorAlu {
 public:
  VectorAlu(WaveBuilder& wave, const Instruction& instruction);

  ir::Value source(unsigned index, ir::Type type);
  void result(ir::Value value, ir::Type type);

  const Modes modes;

 private:
  U32 source_dword(unsigned index, bool is_half);
  U64 source_pair(unsigned index);
  F16 limit_overflow(F16 value);
  void write_half(U16 value);
  void write_dword(U32 value);
  void write_lane_mask(Bit result);
  template <class T>
  Val<T> finish_float(Val<T> value);

  WaveBuilder& wave_;
  const Instruction& instruction_;
  std::array<ir::Type, 3> source_types_{};  ///< as the row has read them
  Bit lanes_;                               ///< that are written
  ir::Values moved_;                        ///< the first source, through DPP
  std::optional<Bit> unsettled_;            ///< as in DppMove
};

template <class Alu, class T>
void write_results(Alu& alu, Val<T> result) {
  alu.result(result.value, type_of<T>());
}

template <class Alu, class T>
void write_results(Alu& alu, std::pair<Val<T>, Bit> results) {
  write_results(alu, results.first);
  write_results(alu, results.second);
}

template <class Source, class Alu>
Source fetch_source(Alu& alu, unsigned& index) {
  if constexpr (std::same_as<Source, Modes>) {
    return alu.modes;
  } else {
    return Source(alu.source(index++, type_of<typename Source::Scalar>()));
  }
}

/// Rows of one signature share this code, which keeps the tables quick to compile.
template <class Alu, class Result, class... Sources>
Row alu_row(Result (*meaning)(Sources...)) {
  return [meaning](WaveBuilder& wave, const Instruction& instruction) {
    Alu alu(wave, instruction);
    unsigned index = 0;
    const std::tuple<std::decay_t<Sources>...> sources{fetch_source<std::decay_t<Sources>>(alu, index)...};
    write_results(alu, std::apply(meaning, sources));
  };
}

/// `meaning` is a function, or a lambda that captures nothing.
Row vector_row(auto meaning) { return alu_row<VectorAlu>(+meaning); }
void salu(Rows& rows, std::string_view name, auto meaning) { rows.add(name, alu_row<ScalarAlu>(+meaning)); }
void valu(Rows& rows, std::string_view name, auto meaning) { rows.add(name, vector_row(meaning)); }

/// On an integer result, clamp asks for saturation, and that is a meaning of its own.
void valu(Rows& rows, std::string_view name, Row wrapping, Row saturating);

/// Registers that no program can name, for a row that is made of others.
isa::Operand temporary(unsigned index, unsigned dwords = 1);

}  // namespace gcnkit::lifter
