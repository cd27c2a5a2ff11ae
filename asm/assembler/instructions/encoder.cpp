// Encoding by shapes.
//
// LLVM knows every encoding, but takes 3.5 us to parse an instruction, which would be most of the assembler's time. Yet
// even a large kernel has only a few hundred shapes. Two instructions have the same shape if they differ in nothing but
// their register numbers and plain numbers, which are here called slots:
//
//     v_add_f32 v1, s4, v9      shape: v_add_f32 VGPR, SGPR, VGPR      slots: 1, 4, 9
//
// Each slot lands in a bit field of its own, so the bytes, read as a number, are a linear function of the slots:
//
//     bits = the bits of a sample + the sum over the slots of (value - the sample's value) * factor
//
// Once a shape has come up often, we learn that function from LLVM. Encoding the sample with one slot moved by one step
// gives that slot's factor. Encoding it with the slot at the ends of ever narrower fields gives the widest range at
// whose ends LLVM both accepts it and agrees with the formula. From then on an instruction costs a lookup and a sum.
//
// This is right as long as nothing between the ends of a range makes LLVM choose another encoding, or refuse. So all
// that could is made a part of the shape, or is kept out of it:
//
//  - An inline constant has a code of its own, and a literal takes another dword. So a number's class (NumberClass) is
//    part of the shape, and a number that is an inline constant's bits in some type is no slot at all.
//  - A register's file and size are part of the shape, and a tuple's slot moves in steps of its alignment.
//  - An instruction may read only one SGPR, but may read it twice. So two operands that are the same SGPR are one slot,
//    and that makes another shape than two slots do.
//  - The few instructions with a rule that ties one operand's registers to another's are never learnt.
//
// An instruction with a slot outside its range goes to LLVM, which therefore gives every error.
#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "asm/assembler/instructions/encoder.hpp"
#include "asm/isa/constants.hpp"

namespace gcnkit::as {
namespace {

constexpr size_t max_slots = 8;
/// Past this, all that has been learnt is dropped, and with it what LLVM has kept.
constexpr size_t max_remembered_bytes = 32 << 20;

/// The classes of numbers that encode alike. An inline constant's is not a literal's.
enum class NumberClass : char { small, small_negative, large, large_negative, real, singular };

/// The inline real numbers of a type, as a literal would hold them: of an fp64 number, that is the high half.
constexpr auto inline_reals(isa::Type type) {
  std::array<uint32_t, isa::reg::inverse_two_pi - isa::reg::one_half + 1> patterns{};
  for (unsigned i = 0; i < patterns.size(); ++i) {
    patterns[i] = isa::float_constant(isa::reg::one_half + i, type) >> (type == isa::Type::f64 ? 32 : 0);
  }
  return patterns;
}

/// Whether an operand of some type takes these bits as an inline constant.
bool is_inline_pattern(int64_t value) {
  static constexpr auto singles = inline_reals(isa::Type::b32), halves = inline_reals(isa::Type::f16),
                        brain_halves = inline_reals(isa::Type::bf16), doubles = inline_reals(isa::Type::f64);
  const auto word = static_cast<int32_t>(value);
  if (is_inline_integer(word) || std::ranges::count(singles, static_cast<uint32_t>(word)) != 0) return true;
  if (std::ranges::count(doubles, static_cast<uint32_t>(word)) != 0) return true;
  if (value < INT16_MIN || value > UINT16_MAX) return false;
  const auto half = static_cast<int16_t>(value);
  return is_inline_integer(half) || std::ranges::count(halves, static_cast<uint16_t>(half)) != 0 ||
         std::ranges::count(brain_halves, static_cast<uint16_t>(half)) != 0;
}

NumberClass classify(int64_t value) {
  if (is_inline_integer(value)) return value < 0 ? NumberClass::small_negative : NumberClass::small;
  if (value < INT32_MIN || value > UINT32_MAX || is_inline_pattern(value)) return NumberClass::singular;
  return value < 0 ? NumberClass::large_negative : NumberClass::large;
}

/// A token's number, were it a slot. That of a real is its bits as a float.
std::pair<int64_t, NumberClass> classify(const Token& token) {
  if (token.kind == Token::Kind::reg) return {token.reg.first, NumberClass::singular};
  if (!token.is_operand) return {token.value, NumberClass::singular};
  if (token.kind == Token::Kind::integer) return {token.value, classify(token.value)};
  const auto single = static_cast<float>(std::bit_cast<double>(token.value));
  const int64_t bits = std::bit_cast<uint32_t>(single);
  return {bits, std::isnormal(single) && !is_inline_pattern(bits) ? NumberClass::real : NumberClass::singular};
}

/// The ends of the fields that an integer may land in, widest first.
struct Bounds {
  std::vector<int64_t> lows, highs;
};

Bounds number_bounds(const Token& token) {
  switch (classify(token).second) {
    case NumberClass::real: return {{std::bit_cast<uint32_t>(FLT_MIN)}, {std::bit_cast<uint32_t>(-FLT_MAX)}};
    case NumberClass::small: return {{0}, {64, 15}};
    case NumberClass::small_negative: return {{-16}, {-1}};
    case NumberClass::large: return {{65, 256}, {0xffffffef, 0xfffff, 0xffef, 4095, 255}};
    default: return {{INT32_MIN, -0x8000, -4096}, {-17}};
  }
}

struct ShapeSlot {
  int64_t sample = 0;
  int64_t low = 0, high = 0;
  uint64_t factor = 0;
  unsigned step_log = 0;  ///< a tuple's alignment
};

struct LearntShape {
  Encoded code;  ///< the bytes of the sample, once the shape is learnt
  std::vector<ShapeSlot> slots;
  unsigned sightings = 0;
};

}  // namespace

class Encoder::Shapes {
 public:
  explicit Shapes(const Target& target) : processor(*target.processor), llvm(target) {}

  /// The statement's bytes, or none if LLVM must be asked.
  Encoded predict(const Statement& statement) {
    describe(statement);
    shape_ = &shapes_[{key_.data(), key_size_}];
    Encoded code = shape_->code;
    for (size_t index = 0; index < shape_->slots.size(); ++index) {
      const ShapeSlot& slot = shape_->slots[index];
      const int64_t value = values_[index];
      if (value < slot.low || value > slot.high || (value & ((1 << slot.step_log) - 1)) != 0) return {};
      code.bits += static_cast<uint64_t>((value - slot.sample) >> slot.step_log) * slot.factor;
    }
    return code;
  }

  /// Asks LLVM about the statement for which `predict` has just failed.
  LlvmEncoder::Result ask(const Statement& statement) {
    std::string key(key_.data(), key_size_);
    key.append(reinterpret_cast<const char*>(values_.data()), slot_count_ * sizeof values_[0]);
    Encoded& known = answers_[key];
    if (known.size != 0) return {known};
    remembered_bytes += 2 * key.size() + sizeof(LearntShape);
    LlvmEncoder::Result result = llvm.encode(statement);
    known = result.code;
    // Learning costs about as much as has been spent on the shape by then.
    if (known.size != 0 && shape_->code.size == 0 && ++shape_->sightings > 4 * slot_count_ &&
        !statement.has(Trait::gws, Trait::matrix, Trait::quad_sad)) {
      learn(statement, known);
    }
    return result;
  }

  const Processor& processor;
  LlvmEncoder llvm;
  size_t remembered_bytes = 0;

 private:
  /// Fills in the key of the statement's shape, and its slots.
  void describe(const Statement& statement) {
    size_t capacity = statement.mnemonic.size() + 1;
    for (const Token& token : statement.tokens) capacity += token.word.size() + 1 + sizeof token.value;
    if (key_.size() < capacity) key_.resize(capacity);
    char* out = std::ranges::copy(statement.mnemonic, key_.data()).out;
    *out++ = '\0';
    slot_count_ = 0;
    for (const Token& token : statement.tokens) {
      if (token.kind == Token::Kind::punctuation) {
        *out++ = static_cast<char>(token.value);
      } else if (token.kind == Token::Kind::word) {
        out = std::ranges::copy(token.word, out).out;
        *out++ = ' ';
      } else {
        out = describe_value(token, out);
      }
    }
    key_size_ = out - key_.data();
  }

  char* describe_value(const Token& token, char* out) {
    const bool is_register = token.kind == Token::Kind::reg;
    const auto [value, group] = classify(token);
    const bool varies = is_register ? token.reg.file < RegisterFile::ttmp : group != NumberClass::singular;
    *out++ = static_cast<char>(static_cast<int>(token.kind) << 1 | (varies && slot_count_ < max_slots ? 1 : 0));
    if (!varies || slot_count_ == max_slots) {
      const int64_t fixed =
          is_register ? value | token.reg.count << 16 | static_cast<int64_t>(token.reg.file) << 32 : token.value;
      std::memcpy(out, &fixed, sizeof fixed);
      return out + sizeof fixed;
    }
    // An SGPR that is named twice counts once on the constant bus, so both are one slot.
    size_t slot = token.reg.file == RegisterFile::sgpr ? 0 : slot_count_;
    while (slot < slot_count_ && !same_sgpr(*tokens_[slot], token)) ++slot;
    if (slot == slot_count_) {
      tokens_[slot_count_] = &token;
      values_[slot_count_++] = value;
    }
    *out++ = static_cast<char>(slot);
    *out++ = is_register ? static_cast<char>(token.reg.file) : static_cast<char>(group);
    *out++ = static_cast<char>(std::min<unsigned>(token.reg.count, 127));
    return out;
  }

  static bool same_sgpr(const Token& a, const Token& b) {
    return a.reg.file == RegisterFile::sgpr && b.reg.file == RegisterFile::sgpr && a.reg.first == b.reg.first &&
           a.reg.count == b.reg.count;
  }

  Encoded encode_with(const Statement& statement, const Token& slot, int64_t value) {
    Statement trial = statement;
    for (size_t index = 0; index < trial.tokens.size(); ++index) {
      if (&statement.tokens[index] != &slot && !same_sgpr(statement.tokens[index], slot)) continue;
      const double real = std::bit_cast<float>(static_cast<uint32_t>(value));
      trial.tokens[index].value = slot.kind == Token::Kind::real ? std::bit_cast<int64_t>(real) : value;
      trial.tokens[index].reg.first = value;
    }
    return llvm.encode(trial).code;
  }

  unsigned step_log(Register reg) const {
    return std::countr_zero(reg.file == RegisterFile::sgpr ? isa::scalar_alignment(reg.count)
                                                           : isa::vector_alignment(processor, reg.count));
  }

  ShapeSlot measure(const Statement& statement, Encoded code, const Token& token, int64_t sample) {
    ShapeSlot slot{sample, sample, sample, 0, step_log(token.reg)};
    const int64_t step = 1 << slot.step_log;
    const int64_t registers = token.reg.file == RegisterFile::sgpr ? processor.addressable_sgprs() : max_registers;
    const Bounds bounds = token.reg ? Bounds{{0}, {(registers - token.reg.count) & -step}} : number_bounds(token);
    const int64_t direction = sample > bounds.lows.front() ? -1 : 1;
    const Encoded neighbour = encode_with(statement, token, sample + direction * step);
    if (neighbour.size != code.size || neighbour == code) return slot;
    slot.factor = (neighbour.bits - code.bits) * direction;
    const auto agrees = [&](int64_t value) {
      const uint64_t bits = code.bits + static_cast<uint64_t>((value - sample) >> slot.step_log) * slot.factor;
      return encode_with(statement, token, value) == Encoded{bits, code.size};
    };
    if (const auto low = std::ranges::find_if(bounds.lows, agrees); low != bounds.lows.end()) {
      slot.low = std::min(*low, sample);
    }
    if (const auto high = std::ranges::find_if(bounds.highs, agrees); high != bounds.highs.end()) {
      slot.high = std::max(*high, sample);
    }
    return slot;
  }

  void learn(const Statement& statement, Encoded code) {
    for (size_t index = 0; index < slot_count_; ++index) {
      ShapeSlot& slot = shape_->slots.emplace_back(measure(statement, code, *tokens_[index], values_[index]));
      // An operand that is no float depends on more of a real than the slot holds.
      const bool is_float = slot.low < slot.sample && slot.sample < slot.high;
      if (tokens_[index]->kind == Token::Kind::real && !is_float) slot.high = -1;
    }
    shape_->code = code;
  }

  llvm::StringMap<LearntShape, llvm::BumpPtrAllocator> shapes_;
  llvm::StringMap<Encoded, llvm::BumpPtrAllocator> answers_;

  // These describe the last statement.
  std::vector<char> key_;
  size_t key_size_ = 0;
  std::array<const Token*, max_slots> tokens_{};
  std::array<int64_t, max_slots> values_{};
  size_t slot_count_ = 0;
  LearntShape* shape_ = nullptr;
};

Encoder::Encoder(const Target& target) : target_(target), shapes_(std::make_unique<Shapes>(target)) {}
Encoder::~Encoder() = default;

LlvmEncoder::Result Encoder::attempt(const Statement& statement) {
  if (const Encoded code = shapes_->predict(statement); code.size != 0) return {code};
  LlvmEncoder::Result result = shapes_->ask(statement);
  if (shapes_->remembered_bytes > max_remembered_bytes) shapes_ = std::make_unique<Shapes>(target_);
  return result;
}

Encoded Encoder::encode(const Statement& statement) {
  const LlvmEncoder::Result result = attempt(statement);
  if (result.code.size == 0) fail(result.at, explain(shapes_->processor, statement, shapes_->llvm, result.error));
  return result.code;
}

}  // namespace gcnkit::as
