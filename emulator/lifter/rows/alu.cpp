#include "emulator/lifter/rows/alu.hpp"

#include "asm/isa/form.hpp"
#include "emulator/lifter/rows/packing.hpp"

namespace gcnkit::lifter {
namespace {

using ir::Type;
using isa::Select;

struct BitRange {
  unsigned first;
  unsigned width;
};

BitRange part_of(Select select) {
  const auto number = static_cast<unsigned>(select);
  return select <= Select::byte3 ? BitRange{8 * number, 8}
                                 : BitRange{16 * (number - static_cast<unsigned>(Select::word0)), 16};
}

U32 extract(U32 word, BitRange part, bool sign_extend) {
  if (!sign_extend) return bit_field(word, part.first, part.width);
  return as<U32>(as<I32>(word << (32 - part.first - part.width)) >> (32 - part.width));
}

}  // namespace

ir::Value ScalarAlu::source(unsigned index, Type type) {
  if (type == Type::i1) return wave_.scc().value;
  return type == Type::i64 ? wave_.read_pair(instruction_.src[index]).value : wave_.read(instruction_.src[index]).value;
}

void ScalarAlu::result(ir::Value value, Type type) {
  if (type == Type::i1) return wave_.set_scc(Bit(value));
  if (type == Type::i64) return wave_.write_pair(instruction_.dst, U64(value));
  wave_.write(instruction_.dst, U32(value));
}

VectorAlu::VectorAlu(WaveBuilder& wave, const Instruction& instruction)
    : modes(modes_of(wave)), wave_(wave), instruction_(instruction), lanes_(wave.exec()) {
  if (!instruction.dpp.present) return;
  const DppMove move = move_by_dpp(wave, instruction);
  moved_ = move.source;
  lanes_ = move.written;
  unsettled_ = move.unsettled;
}

U32 VectorAlu::source_dword(unsigned index, bool is_half) {
  const isa::Operand& operand = instruction_.src[index];
  const U32 word = index == 0 && !moved_.empty() ? U32(moved_[0]) : wave_.read(operand);
  if (is_half && (instruction_.op_sel >> index & 1) != 0) return word >> 16;
  return operand.select == Select::dword ? word : extract(word, part_of(operand.select), operand.sext);
}

U64 VectorAlu::source_pair(unsigned index) {
  return index == 0 && !moved_.empty() ? join(U32(moved_[0]), U32(moved_[1]))
                                       : wave_.read_pair(instruction_.src[index]);
}

ir::Value VectorAlu::source(unsigned index, Type type) {
  const isa::Operand& operand = instruction_.src[index];
  source_types_.at(index) = type;
  const auto half = [&] { return with_signs<Half>(to<U16>(source_dword(index, true)), operand); };
  const auto single = [&] { return with_signs<float>(source_dword(index, false), operand); };
  const auto pair = [&] { return with_signs<double>(source_pair(index), operand); };
  switch (type) {
    case Type::i1: return ir::within(wave_.exec().value, wave_.read_mask(operand).value);
    case Type::i16: return bits_of(half()).value;
    case Type::i64: return bits_of(pair()).value;
    case Type::f16: return modes.input(half()).value;
    case Type::f32: return modes.input(single()).value;
    case Type::f64: return modes.input(pair()).value;
    default: return bits_of(single()).value;
  }
}

template <class T>
Val<T> VectorAlu::finish_float(Val<T> value) {
  if (instruction_.omod != 0) {  // the hardware ignores it in IEEE mode, and when results may be denormal
    const double factor = instruction_.omod == 1 ? 2 : instruction_.omod == 2 ? 4 : 0.5;
    value = select(~modes.flag(isa::mode::ieee) & (modes.denormals<T>() < 2), modes.result(value) * number<T>(factor),
                   value);
  }
  if (instruction_.clamp) {
    const Val<T> clamped = min(max(value, number<T>(0)), number<T>(1));
    value = select(modes.flag(isa::mode::dx10_clamp) | ~is_nan(value), clamped, value);
  }
  return modes.result(value);
}

void VectorAlu::result(ir::Value value, Type type) {
  switch (type) {
    case Type::i1: return write_lane_mask(Bit(value));
    case Type::i16: return write_half(U16(value));
    case Type::i64: return wave_.write_pair(instruction_.dst, U64(value), lanes_);
    case Type::f16: return write_half(bits_of(finish_float(limit_overflow(F16(value)))));
    case Type::f32: return write_dword(bits_of(finish_float(F32(value))));
    case Type::f64: return wave_.write_pair(instruction_.dst, bits_of(finish_float(F64(value))), lanes_);
    default: return write_dword(U32(value));
  }
}

/// MODE.FP16_OVFL turns an overflow into the largest finite number. An infinite operand still gives infinity.
F16 VectorAlu::limit_overflow(F16 value) {
  Bit limits = modes.flag(isa::mode::fp16_overflow);
  if (ir::known(limits.value) == 0) return value;
  for (unsigned index = 0; index < source_types_.size(); ++index) {
    if (source_types_[index] == Type::f32) limits = limits & is_finite(F32(source(index, Type::f32)));
    if (source_types_[index] == Type::f16) limits = limits & is_finite(F16(source(index, Type::f16)));
  }
  return from_bits<Half>(bits_of(value) - to<U16>(limits & is_infinite(value)));
}

void VectorAlu::write_half(U16 value) {
  const bool is_high = (instruction_.op_sel & 8) != 0;
  if (!is_high && !isa::keeps_high_half(wave_.processor, instruction_)) return write_dword(to<U32>(value));
  write_dword(with_field(wave_.read(instruction_.dst), is_high ? 16 : 0, 16, to<U32>(value)));
}

void VectorAlu::write_dword(U32 value) {
  const isa::Operand& dst = instruction_.dst;
  if (dst.select != Select::dword) {
    const BitRange part = part_of(dst.select);
    switch (instruction_.dst_unused) {
      case Instruction::Unused::pad: value = with_field(0, part.first, part.width, value); break;
      case Instruction::Unused::sext: value = extract(value, {0, part.width}, true) << part.first; break;
      case Instruction::Unused::preserve: value = with_field(wave_.read(dst), part.first, part.width, value); break;
    }
  }
  if (unsettled_) {
    assume(wave_, Assumption::Id::row_bcast_source, [&] { return *unsettled_ & (value != wave_.read(dst)); });
  }
  wave_.write(dst, value, 0, lanes_);
}

void VectorAlu::write_lane_mask(Bit result) {
  const Bit lanes = lanes_ & result;
  wave_.write_mask(instruction_.mask_dst, lanes);
  if (instruction_.has(Trait::writes_exec)) wave_.write_mask(WaveBuilder::exec_pair, lanes);
}

void valu(Rows& rows, std::string_view name, Row wrapping, Row saturating) {
  rows.add(name, [wrapping = std::move(wrapping), saturating = std::move(saturating)](
                     WaveBuilder& wave, const Instruction& i) { (i.clamp ? saturating : wrapping)(wave, i); });
}

isa::Operand temporary(unsigned index, unsigned dwords) {
  isa::Operand operand = WaveBuilder::vgpr(first_temporary + 2 * index);
  operand.dwords = dwords;
  return operand;
}

}  // namespace gcnkit::lifter
