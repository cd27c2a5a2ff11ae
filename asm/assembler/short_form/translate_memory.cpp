// The translations of vector memory and LDS instructions.

#include <fmt/format.h>

#include "asm/assembler/short_form/translator.hpp"

namespace gcnkit::as {
namespace {

/// The FFT and rotate modes of ds_swizzle_b32 start here.
constexpr int64_t first_special_swizzle = 0xc000;
constexpr int64_t max_vector_offset = 4095;

class MemoryTranslator : public Translator {
 public:
  using Translator::Translator;

 private:
  bool translate() override {
    if (!target_has(Feature::swizzle_modes) && name_ == "ds_swizzle_b32") return check_swizzle();
    if (!target_has(Feature::packed_d16) && !target_lacks_it() &&
        (name_ == "buffer_load_format_d16_x" || name_ == "tbuffer_load_format_d16_x")) {
      refuse("would clear the high half of the result");
    }
    if (statement_.has(Trait::flat)) return !target_has(Feature::flat_segments) && flat_access();
    if (statement_.has(Trait::three_dwords) && !target_has(Feature::three_dword_access)) return triple_access();
    if (statement_.has(Trait::global)) return !target_has(Feature::flat_segments) && global_access();
    if (!target_lacks_it()) return false;
    if (name_ == "buffer_wbinvl1_vol") return rename("buffer_wbinvl1");
    return (name_ == "ds_read_b128" || name_ == "ds_write_b128") && wide_lds_access();
  }

  /// The mnemonic of the same access in another family.
  std::string name_in(std::string_view family) const {
    return fmt::format("{}{}", family, name_.substr(name_.find('_')));
  }

  /// The address is not known here, and the offset is taken to show its alignment.
  void check_alignment(int64_t bytes) const {
    if (offset_ % bytes == 0) return;
    refuse(fmt::format("rounds this access's address down, so its offset must be a multiple of {}", bytes), offset_at_);
  }

  bool check_swizzle() {
    split();
    if (offset_ >= first_special_swizzle || statement_.has_word("FFT") || statement_.has_word("ROTATE")) {
      refuse("has neither the FFT nor the rotate mode of this instruction", offset_at_);
    }
    return false;
  }

  /// Computes the 64-bit address base + vector + offset_, and sets offset_ to 0.
  Register full_address(Register base, Register vector) {
    if (!base && offset_ == 0) return vector;
    const Register sum = scratch(ScratchKind::vgprs, 2);
    const auto add_wide = [&](const Tokens& low, Register to_low, int high, Register to_high) {
      with_carry("v_add_co_u32", sum.part(0), low, to_low);
      code("v_addc_u32_e64", {sum.part(1), pair(), high, to_high, pair()});
      vector = sum;
    };
    if (base) {
      copy(sum.part(1), base.part(1));
      add_wide(base.part(0), vector, 0, sum.part(1));
    }
    if (const int64_t offset = std::exchange(offset_, 0); offset != 0) {
      add_wide(is_inline_integer(offset) ? Tokens(offset) : in_sgpr(offset), vector.part(0), offset < 0 ? -1 : 0,
               vector.part(1));
    }
    return sum;
  }

  bool emit_flat(size_t count, size_t address_index, Register address) {
    return code(name_in("flat"), operands_with(address_index, address, count), {modifiers_});
  }

  /// Of the operands before a scalar base, the address comes first unless there is a result.
  size_t address_index(size_t count) const { return loads() || count == 3 ? 1 : 0; }

  bool flat_access() {
    if (!target_has(Feature::flat) || split() < 2 || offset_ == 0) return false;
    check_offset(0, max_vector_offset);
    const size_t index = address_index(operands_.size());
    return emit_flat(operands_.size(), index, full_address({}, vgprs(index, 2)));
  }

  bool global_access() {
    if (split() < 3) fail(nullptr, "too few operands for instruction");
    check_offset(-max_vector_offset - 1, max_vector_offset);
    const size_t count = operands_.size() - 1;
    const Register base = reg(count);
    if (operands_[count][0].word != "off" && (base.file != RegisterFile::sgpr || base.count != 2)) {
      fail(operands_[count][0].source, "expected a pair of SGPRs, or 'off'");
    }
    const size_t index = address_index(count);
    const Register vector = vgprs(index, base ? 1 : 2);
    return target_has(Feature::flat) ? emit_flat(count, index, full_address(base, vector))
                                     : buffer_access(count, base, vector);
  }

  /// Where there is no flat addressing, a buffer can span all of memory.
  bool buffer_access(size_t count, Register base, Register vector) {
    const bool returns = count == 3;
    if (statement_.has(Trait::atomic) && returns != statement_.has_word("glc")) {
      fail(nullptr, "an atomic has a result if it has glc, and only then");
    }
    if (statement_.has_word("lds")) refuse("cannot load global memory into LDS");
    check_alignment(statement_.has(Trait::byte_access) ? 1 : statement_.has(Trait::short_access) ? 2 : 4);
    if (offset_ < 0) vector = full_address(std::exchange(base, {}), vector);
    // With offen, the sum of the VGPR and the offset would have 32 bits and a range check. With addr64 it has neither.
    if (base) {
      const Register wide = scratch(ScratchKind::vgprs, 2);
      copy(wide.part(0), std::exchange(vector, wide));
      code("v_mov_b32", {wide.part(1), 0});
    }
    const Register descriptor = scratch(ScratchKind::descriptor, 4);
    code("s_mov_b64", {descriptor.part(0, 2), base ? base : Tokens(0)});
    Register data = vgprs(loads() ? 0 : count - 1, 0);
    if (data.count > 4) fail(nullptr, "an access takes at most 4 VGPRs");
    // A buffer atomic returns its result in place of its data.
    if (returns) {
      const Register spare = scratch(ScratchKind::vgprs, 2 + data.count).part(2, data.count);
      copy(spare, std::exchange(data, spare));
    }
    code(name_in("buffer"), {data, vector, descriptor, 0},
         {Tokens::flag("addr64"), Tokens::field("offset", offset_), modifiers_});
    if (!returns) return true;
    code("s_waitcnt", {}, {Tokens::drain("vmcnt"), Tokens::drain("expcnt")});
    copy(vgprs(0, statement_.has(Trait::compare_swap) ? data.count / 2 : data.count), data);
    return true;
  }

  /// Splits the access into one of two dwords and one of a single dword.
  bool triple_access() {
    if (split() < 3) return false;
    check_offset(statement_.has(Trait::global) ? -max_vector_offset - 1 : 0, max_vector_offset);
    check_alignment(4);
    const size_t data_index = loads() || statement_.has(Trait::buffer) ? 0 : 1;
    const Register data = vgprs(data_index, 3);
    const Register address = reg(1 - data_index);
    const auto overwrites_address = [&](Register part) { return loads() && overlap(address, part); };
    std::array parts{data.part(0, 2), data.part(2)};
    if (overwrites_address(parts[0])) std::swap(parts[0], parts[1]);
    if (overwrites_address(parts[0])) {
      fail(nullptr,
           fmt::format("on {} this takes two loads, and both would overwrite the address", sweep_.processor().name));
    }
    for (const Register part : parts) {
      const std::string name = fmt::format("{}{}", name_.substr(0, name_.size() - 2), part.count == 2 ? "x2" : "");
      const std::vector operands = operands_with(data_index, part, operands_.size());
      const std::vector modifiers{addressing_, Tokens::field("offset", offset_ + 4 * (part.first - data.first)),
                                  modifiers_};
      // The parts of a global access need translating in their turn.
      statement_.has(Trait::global) ? sweep_.emitter.emit_written(make_statement(name, operands, modifiers))
                                    : void(code(name, operands, modifiers));
    }
    return true;
  }

  bool wide_lds_access() {
    if (split() != 2) return false;
    check_offset(0, UINT16_MAX);
    const bool reads = loads();
    Register address = vgprs(reads ? 1 : 0, 1);
    const Register data = vgprs(reads ? 0 : 1, 4);
    check_alignment(8);
    if (offset_ / 8 >= UINT8_MAX) {
      const Register offset = in_sgpr(std::exchange(offset_, 0));
      const Register sum = scratch(ScratchKind::vgprs, 1);
      with_carry("v_add_co_u32", sum, offset, std::exchange(address, sum));
    }
    const std::vector offsets{Tokens::field("offset0", offset_ / 8), Tokens::field("offset1", offset_ / 8 + 1),
                              modifiers_};
    return reads ? code("ds_read2_b64", {data, address}, offsets)
                 : code("ds_write2_b64", {address, data.part(0, 2), data.part(2, 2)}, offsets);
  }
};

}  // namespace

bool translate_memory(Sweep& sweep, const Statement& statement) { return MemoryTranslator(sweep, statement).run(); }

}  // namespace gcnkit::as
