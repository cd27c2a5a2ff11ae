#include "runtime/lifter/rows/alu.hpp"

#include "asm/isa/descriptor.hpp"

namespace gcnkit::lifter {
namespace {

using ir::Type;
using isa::Select;

struct Part {
  unsigned first;
  unsigned width;
};

Part part_of(Select select) {
  const auto number = static_cast<unsigned>(select);
  return select <= Select::byte3 ? Part{8 * number, 8} : Part{16 * (number - static_cast<unsigned>(Select::word0)), 16};
}

U32 extract(U32 word, Part part, bool sign_extend) {
  if (!sign_extend) return bit_field(word, part.first, part.width);
  return as<U32>(as<I32>(word << (32 - part.first - part.width)) >> (32 - part.width));
}

U32 insert(U32 word, Part part, U32 value) {
  const uint32_t mask = ((1U << part.width) - 1) << part.first;
  return (word & ~mask) | (value << part.first & mask);
}

template <class T>
ir::Value float_source(Val<T> value, const isa::Operand& operand, DenormalWork work) {
  if (operand.abs) value = fabs(value);
  if (operand.neg) value = -value;
  return (work.inputs ? flush_denormal(value) : value).value;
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

VectorAlu::VectorAlu(Wave& wave, const Instruction& instruction)
    : wave_(wave), instruction_(instruction), lanes_(wave.exec()) {
  if (instruction.op_sel != 0) throw Unsupported{"with op_sel"};
  if (instruction.dpp.present) std::tie(moved_, lanes_) = move_by_dpp(wave, instruction);
}

U32 VectorAlu::source_dword(unsigned index) {
  const isa::Operand& operand = instruction_.src[index];
  const U32 word = index == 0 && moved_ ? *moved_ : wave_.read(operand);
  return operand.select == Select::dword ? word : extract(word, part_of(operand.select), operand.sext);
}

ir::Value VectorAlu::source(unsigned index, Type type) {
  const isa::Operand& operand = instruction_.src[index];
  const FloatMode& mode = wave_.float_mode;
  switch (type) {
    case Type::i1: return wave_.read_mask(operand).value;
    case Type::i16: return to<U16>(source_dword(index)).value;
    case Type::i64: return wave_.read_pair(operand).value;
    case Type::f16: return float_source(as<F16>(to<U16>(source_dword(index))), operand, mode.f16_f64);
    case Type::f32: return float_source(as<F32>(source_dword(index)), operand, mode.f32);
    case Type::f64: return float_source(as<F64>(wave_.read_pair(operand)), operand, mode.f16_f64);
    default:  // v_cndmask_b32 takes a float's modifiers
      return as<U32>(F32(float_source(as<F32>(source_dword(index)), operand, {}))).value;
  }
}

template <class T>
Val<T> VectorAlu::finish_float(Val<T> value) {
  const uint32_t rsrc1 = wave_.program.rsrc1;
  const auto number = [](float constant) { return to<Val<T>>(F32(constant)); };
  const auto denormal_mode = sizeof(T) == 4 ? isa::rsrc1::float_denorm_mode_32 : isa::rsrc1::float_denorm_mode_16_64;
  // The hardware ignores omod in IEEE mode, and when results may be denormal.
  const bool scales = isa::rsrc1::enable_ieee_mode.get(rsrc1) == 0 && denormal_mode.get(rsrc1) < 2;
  if (instruction_.omod != 0 && scales) {
    value = value * number(instruction_.omod == 1 ? 2.0F : instruction_.omod == 2 ? 4.0F : 0.5F);
  }
  if (instruction_.clamp) {
    const Val<T> clamped = min(max(value, number(0)), number(1));
    value = isa::rsrc1::enable_dx10_clamp.get(rsrc1) != 0 ? clamped : select(unordered(value, value), value, clamped);
  }
  return (sizeof(T) == 4 ? wave_.float_mode.f32 : wave_.float_mode.f16_f64).results ? flush_denormal(value) : value;
}

void VectorAlu::result(ir::Value value, Type type) {
  if (instruction_.clamp && type != Type::i1 && type < Type::f16) throw Unsupported{"with clamp"};
  switch (type) {
    case Type::i1: return write_lane_mask(Bit(value));
    case Type::i16: return write_dword(to<U32>(U16(value)));
    case Type::i64: return wave_.write_pair(instruction_.dst, U64(value), lanes_);
    case Type::f16: return write_dword(to<U32>(as<U16>(finish_float(F16(value)))));
    case Type::f32: return write_dword(as<U32>(finish_float(F32(value))));
    case Type::f64: return wave_.write_pair(instruction_.dst, as<U64>(finish_float(F64(value))), lanes_);
    default: return write_dword(U32(value));
  }
}

void VectorAlu::write_dword(U32 value) {
  const isa::Operand& dst = instruction_.dst;
  if (dst.select != Select::dword) {
    const Part part = part_of(dst.select);
    switch (instruction_.dst_unused) {
      case Instruction::Unused::pad: value = insert(0, part, value); break;
      case Instruction::Unused::sext: value = extract(value, {0, part.width}, true) << part.first; break;
      case Instruction::Unused::preserve: value = insert(wave_.read(dst), part, value); break;
    }
  }
  wave_.write(dst, value, 0, lanes_);
}

void VectorAlu::write_lane_mask(Bit result) {
  const Bit lanes = lanes_ & result;
  wave_.write_mask(instruction_.mask_dst, lanes);
  if (instruction_.name().starts_with("v_cmpx_")) wave_.write_mask(Wave::sgpr(isa::reg::exec, 2), lanes);
}

}  // namespace gcnkit::lifter
