// Buffer accesses that convert between registers and a format in memory. The format of a tbuffer instruction is a
// constant and everything else folds away; that of a buffer instruction comes from the descriptor.
#include <array>
#include <string>
#include <vector>

#include "asm/analysis/memory_model.hpp"
#include "emulator/lifter/rows/buffer.hpp"
#include "emulator/lifter/rows/real.hpp"
#include "emulator/lifter/rows/transfer.hpp"

namespace gcnkit::lifter {
namespace {

enum NumberFormat : uint32_t { unorm, snorm, uscaled, sscaled, unsigned_int, signed_int, snorm_ogl, real };

constexpr unsigned channel_count = 4;

/// The bits of each channel, from the lowest. The formats' names list them from the highest.
constexpr std::array<std::array<uint8_t, channel_count>, 15> data_formats = {{
    {},
    {8},
    {16},
    {8, 8},
    {32},
    {16, 16},
    {11, 11, 10},
    {10, 11, 11},
    {2, 10, 10, 10},
    {10, 10, 10, 2},
    {8, 8, 8, 8},
    {32, 32},
    {16, 16, 16, 16},
    {32, 32, 32},
    {32, 32, 32, 32},
}};

/// One channel of an element, and its conversions.
struct Channel {
  U32 mask() const { return low((U64(1) << width) - 1); }
  Bit is_signed() const {
    return (number == snorm) | (number == sscaled) | (number == signed_int) | (number == snorm_ogl);
  }
  Bit is_integer() const { return (number == unsigned_int) | (number == signed_int); }

  /// Floats of 10 and 11 bits are halves with no sign and a shorter fraction.
  U32 bits_short_of_half() const { return select(width == 16, U32(0), 15 - width); }

  U32 decode(U32 bits) const {
    const U32 spare = 32 - width;
    const U32 integer = select(is_signed(), as<U32>(as<I32>(bits << spare) >> spare), bits);
    const F64 value = select(is_signed(), to<F64>(as<I32>(integer)), to<F64>(integer));
    F64 scaled = select(number == unorm, value / to<F64>(mask()), value);
    scaled = select(number == snorm, max(value / to<F64>(mask() >> 1), -1), scaled);
    scaled = select(number == snorm_ogl, (2 * value + 1) / to<F64>(mask()), scaled);
    const U32 from_real =
        select(width == 32, bits, bits_of(to<F32>(from_bits<Half>(to<U16>(bits << bits_short_of_half())))));
    return select(is_integer(), integer, select(number == real, from_real, bits_of(to<F32>(scaled))));
  }

  U32 encode(U32 word) const {
    const F32 value = as<F32>(word);
    const U32 highest = select(is_signed(), mask() >> 1, mask());
    I64 integer = select(is_signed(), to<I64>(as<I32>(word)), to<I64>(word));
    integer = select(is_integer(), integer, to<I64>(round_even(value)));
    integer = select((number <= snorm) | (number == snorm_ogl),
                     to_normalised(value, select(is_signed(), F32(-1), 0), highest), integer);
    integer = min(max(integer, select(is_signed(), ~to<I64>(highest), 0)), to<I64>(highest));
    const F32 representable = select((width < 16) & (value <= 0), F32(0), value);
    const U32 half = to<U32>(bits_of(narrow<Half>(representable, to_nearest))) >> bits_short_of_half();
    return select(number == real, select(width == 32, word, half), to<U32>(integer)) & mask();
  }

  U32 first, width, number;
};

class TypedAccess {
 public:
  TypedAccess(WaveBuilder& wave, const Instruction& instruction, unsigned count)
      : wave_(wave), instruction_(instruction), count_(count), buffer_(wave, instruction, true) {
    const bool states_format = instruction.encoding == isa::Encoding::mtbuf;
    const U32 data = states_format ? U32(instruction.data_format) : buffer_.descriptor().data_format;
    const U32 number = states_format ? U32(instruction.number_format) : buffer_.descriptor().number_format;
    if (!states_format) selectors_ = buffer_.descriptor().selectors;
    U32 widths = 0;
    for (unsigned i = 0; i < data_formats.size(); ++i) {
      widths = select(data == i, U32(std::bit_cast<uint32_t>(data_formats[i])), widths);
    }
    for (unsigned i = 0; i < channel_count; ++i) {
      channels_.push_back({bits_, bit_field(widths, 8 * i, 8), number});
      bits_ = bits_ + channels_.back().width;
    }
  }

  void load() {
    std::vector<U32> words(channel_count, 0);
    for_each_unit(Operation::load, words, [&](unsigned dword, U32 got) { words[dword] = words[dword] | got; });
    std::vector<U32> decoded;
    for (const Channel& channel : channels_) {
      U32 word = words[0];
      for (unsigned dword = 1; dword < channel_count; ++dword) {
        word = select((channel.first >> 5) == dword, words[dword], word);
      }
      decoded.push_back(select(channel.width == 0, U32(0), channel.decode(word >> channel.first & channel.mask())));
    }
    std::vector<U32> values;
    for (unsigned i = 0; i < count_; ++i) {
      U32 value = select(selector(i) == 1, select(channels_[0].is_integer(), U32(1), bits_of(F32(1))), 0);
      for (unsigned c = 0; c < channel_count; ++c) value = select(selector(i) == 4 + c, decoded[c], value);
      values.push_back(has_halves() ? to_half(value) : value);
    }
    deliver_values(values);
  }

  void store() {
    std::vector<U32> words(channel_count, 0);
    for (unsigned c = 0; c < channel_count; ++c) {
      U32 value = 0;
      for (unsigned i = count_; i-- > 0;) value = select(selector(i) == 4 + c, source(i), value);
      const U32 bits = channels_[c].encode(value) << channels_[c].first;
      for (unsigned dword = 0; dword < channel_count; ++dword) {
        words[dword] = words[dword] | select((channels_[c].first >> 5) == dword, bits, 0);
      }
    }
    for_each_unit(Operation::store, words, [](unsigned, U32) {});
  }

 private:
  bool has_halves() const { return instruction_.has(Trait::d16); }
  bool packs_halves() const { return has_halves() && has(wave_.processor, Feature::packed_d16); }

  /// 0 and 1 stand for themselves, and 4 to 7 for the channels.
  U32 selector(unsigned index) const { return bit_field(selectors_, 3 * index, 3); }

  /// Only RDNA's manuals say how this rounds.
  U32 to_half(U32 value) const {
    const auto rounded = [&](Rounding rounding) { return to<U32>(bits_of(narrow<Half>(as<F32>(value), rounding))); };
    const Bit truncates = (channels_[0].number == real) & (channels_[0].width == 32);
    const U32 nearest = rounded(to_nearest);
    const U32 half = select(truncates, rounded(toward_zero), nearest);
    assume(wave_, Assumption::Id::d16_rounding, [&] { return wave_.exec() & (half != nearest); });
    return select(channels_[0].is_integer(), value & 0xffff, half);
  }

  U32 source(unsigned index) const {
    if (!has_halves()) return wave_.read(instruction_.data[0], index);
    const unsigned place = instruction_.has(Trait::d16_high) ? 1 : packs_halves() ? index : 2 * index;
    const U16 half = to<U16>(wave_.read(instruction_.data[0], place / 2) >> 16 * (place % 2));
    const U32 integer = select(channels_[0].is_signed(), to<U32>(as<I16>(half)), to<U32>(half));
    return select(channels_[0].is_integer(), integer, bits_of(to<F32>(from_bits<Half>(half))));
  }

  void deliver_values(const std::vector<U32>& values) const {
    using Part = Subword::Part;
    ir::Values words;
    if (!packs_halves()) {
      for (const U32 value : values) words.push_back(value.value);
    } else {
      for (unsigned i = 0; i + 1 < count_; i += 2) words.push_back((values[i] | values[i + 1] << 16).value);
      if (count_ % 2 != 0) {
        const Part part = instruction_.has(Trait::d16_high) ? Part::high_half : Part::low_half;
        words.push_back(with_loaded_half(wave_, instruction_, count_ / 2, values.back(), part).value);
      }
    }
    deliver(wave_, instruction_, words);
  }

  /// An element is a byte, two bytes, or up to four dwords.
  template <class Receive>
  void for_each_unit(Operation operation, const std::vector<U32>& words, Receive receive) const {
    const bool coherent = analysis::memory_effect(instruction_).reads_coherently();
    for (const auto& [bytes, dword] : {std::pair<uint8_t, unsigned>{1, 0}, {2, 0}, {4, 0}, {4, 1}, {4, 2}, {4, 3}}) {
      const AccessKind kind{.operation = operation, .bytes = bytes, .coherent = coherent};
      const BufferAccess::ElementPart part{4 * dword, bits_ >> 3};
      const ir::Values data(kind.dwords_sent(), words[dword].value);
      const Bit is_there = bytes < 4 ? bits_ == 8 * bytes : bits_ >= 32 * (dword + 1);
      const ir::Values got = ir::choose(
          is_there.value, [&] { return buffer_.perform(kind, data, part); },
          [&] { return ir::Values(kind.dwords_returned(), U32(0).value); });
      if (!got.empty()) receive(dword, U32(got[0]));
    }
  }

  WaveBuilder& wave_;
  const Instruction& instruction_;
  unsigned count_;  ///< of the channels in registers
  BufferAccess buffer_;
  U32 selectors_ = 4 | 5 << 3 | 6 << 6 | 7 << 9;  ///< each channel as itself, unless the descriptor says
  U32 bits_ = 0;                                  ///< of an element
  std::vector<Channel> channels_;
};

}  // namespace

void add_typed_buffer_rows(Rows& rows) {
  for (const std::string prefix : {"buffer_", "tbuffer_"}) {
    for (const std::string width : {"", "d16_", "d16_hi_"}) {
      for (unsigned count = 1; count <= channel_count; ++count) {
        const std::string suffix = "_format_" + width + std::string("xyzw", count);
        rows.add((prefix + "load").append(suffix),
                 [count](WaveBuilder& wave, const Instruction& i) { TypedAccess(wave, i, count).load(); });
        rows.add((prefix + "store").append(suffix),
                 [count](WaveBuilder& wave, const Instruction& i) { TypedAccess(wave, i, count).store(); });
      }
    }
  }
}

}  // namespace gcnkit::lifter
