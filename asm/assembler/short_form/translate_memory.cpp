// The translations of vector memory and LDS instructions.
#include <algorithm>

#include "asm/assembler/short_form/translator.hpp"
#include "asm/isa/features.hpp"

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
    if (name_ == "ds_swizzle_b32") return check_swizzle();
    if (name_.ends_with("_load_format_d16_x") && generation_ == 8 && !has(pass_.processor(), Feature::packed_d16)) {
      refuse("would clear the high half of the result");
    }
    if (generation_ == 6 && name_.ends_with("_dwordx3") && !name_.starts_with("flat_")) return triple_access();
    if (name_.starts_with("global_")) return global_access();
    if (name_.starts_with("flat_")) return flat_access();
    return generation_ == 6 && (name_ == "ds_read_b128" || name_ == "ds_write_b128") && wide_lds_access();
  }

  bool loads() const { return name_.find("_load_") != std::string_view::npos; }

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

  /// The 64-bit address of base + vector + offset_, which is then 0.
  Register full_address(Register base, Register vector) {
    if (!base && offset_ == 0) return vector;
    const Register sum = scratch(Scratch::vgprs, 2);
    const auto add_wide = [&](const std::string& low, Register to_low, int high, Register to_high) {
      add(sum.part(0), low, spell_generated(to_low));
      code("v_addc_u32_e64 {0}, {1}, {2}, {3}, {1}", sum.part(1), pair(), high, to_high);
      vector = sum;
    };
    if (base) {
      code("v_mov_b32 {}, {}", sum.part(1), base.part(1));
      add_wide(spell_generated(base.part(0)), vector, 0, sum.part(1));
    }
    if (const int64_t offset = std::exchange(offset_, 0); offset != 0) {
      if (!is_inline_integer(offset)) code("s_mov_b32 {}, {}", pair().part(0), offset);
      add_wide(is_inline_integer(offset) ? std::to_string(offset) : spell_generated(pair().part(0)), vector.part(0),
               offset < 0 ? -1 : 0, vector.part(1));
    }
    return sum;
  }

  bool emit_flat(size_t count, size_t address_index, Register address) {
    return code("flat{} {} {}", name_.substr(name_.find('_')), operands_with(address_index, address, count),
                modifiers_);
  }

  /// Of the operands before a scalar base, the address comes first unless there is a result.
  size_t address_index(size_t count) const { return loads() || count == 3 ? 1 : 0; }

  bool flat_access() {
    if (generation_ == 6 || split() < 2 || offset_ == 0) return false;
    check_offset(0, max_vector_offset);
    const size_t index = address_index(operands_.size());
    return emit_flat(operands_.size(), index, full_address({}, vgprs(index, 2)));
  }

  bool global_access() {
    if (split() < 3) fail(nullptr, "too few operands for instruction");
    check_offset(-max_vector_offset - 1, max_vector_offset);
    const size_t count = operands_.size() - 1;
    const Register base = reg(count);
    if (operand(count) != "off" && (base.file != RegisterFile::sgpr || base.count != 2)) {
      fail(operands_[count][0].source, "expected a pair of SGPRs, or 'off'");
    }
    const size_t index = address_index(count);
    const Register vector = vgprs(index, base ? 1 : 2);
    return generation_ == 6 ? buffer_access(count, base, vector) : emit_flat(count, index, full_address(base, vector));
  }

  /// gfx6 has no flat addressing, but a buffer can span all of memory.
  bool buffer_access(size_t count, Register base, Register vector) {
    const bool returns = count == 3;
    if (name_.starts_with("global_atomic") && returns != statement_.has_word("glc")) {
      fail(nullptr, "an atomic has a result if it has glc, and only then");
    }
    if (statement_.has_word("lds")) refuse("cannot load global memory into LDS");
    check_alignment(name_.ends_with("byte") ? 1 : name_.ends_with("short") ? 2 : 4);
    if (offset_ < 0) vector = full_address(std::exchange(base, {}), vector);
    const Register descriptor = scratch(Scratch::descriptor, 4);
    code("s_mov_b64 {}, {}", descriptor.part(0, 2), base ? spell_generated(base) : "0");
    Register data = vgprs(loads() ? 0 : count - 1, 0);
    if (data.count > 4) fail(nullptr, "an access takes at most 4 VGPRs");
    // A buffer atomic returns its result in place of its data.
    if (returns) {
      const Register copy = scratch(Scratch::vgprs, 2 + data.count).part(2, data.count);
      for (unsigned index = 0; index < data.count; ++index) {
        code("v_mov_b32 {}, {}", copy.part(index), data.part(index));
      }
      data = copy;
    }
    code("buffer{} {}, {}, {}, 0 {} offset:{} {}", name_.substr(name_.find('_')), data, vector, descriptor,
         base ? "offen" : "addr64", offset_, modifiers_);
    if (!returns) return true;
    code("s_waitcnt vmcnt(0) expcnt(0)");
    const Register result = vgprs(0, name_.ends_with("_x2") ? 2 : 1);
    for (unsigned index = 0; index < result.count; ++index) {
      code("v_mov_b32 {}, {}", result.part(index), data.part(index));
    }
    return true;
  }

  /// LLVM encodes three-dword accesses for gfx6, but the hardware has them only from gfx7.
  bool triple_access() {
    if (split() < 3) return false;
    check_offset(name_.starts_with("global_") ? -max_vector_offset - 1 : 0, max_vector_offset);
    check_alignment(4);
    const size_t data_index = loads() || name_.starts_with("buffer_") ? 0 : 1;
    const Register data = vgprs(data_index, 3);
    const Register address = reg(1 - data_index);
    const auto overwrites_address = [&](Register part) { return loads() && overlap(address, part); };
    std::array parts{data.part(0, 2), data.part(2)};
    if (overwrites_address(parts[0])) std::swap(parts[0], parts[1]);
    if (overwrites_address(parts[0])) {
      fail(nullptr, "on gfx6 this takes two loads, and both would overwrite the address");
    }
    for (const Register part : parts) {
      const std::string text =
          fmt::format("{}{} {} {} offset:{} {}", name_.substr(0, name_.size() - 2), part.count == 2 ? "x2" : "",
                      operands_with(data_index, part, operands_.size()), addressing_,
                      offset_ + 4 * (part.first - data.first), modifiers_);
      name_.starts_with("global_") ? emit_written(pass_, parse_generated(pass_, text)) : void(code("{}", text));
    }
    return true;
  }

  bool wide_lds_access() {
    if (split() != 2) return false;
    check_offset(0, UINT16_MAX);
    const bool reads = name_ == "ds_read_b128";
    Register address = vgprs(reads ? 1 : 0, 1);
    const Register data = vgprs(reads ? 0 : 1, 4);
    check_alignment(8);
    if (offset_ / 8 >= UINT8_MAX) {
      code("s_mov_b32 {}, {}", pair().part(0), std::exchange(offset_, 0));
      add(scratch(Scratch::vgprs, 1), spell_generated(pair().part(0)), spell_generated(address));
      address = scratch(Scratch::vgprs, 1);
    }
    const std::string offsets = fmt::format("offset0:{} offset1:{} {}", offset_ / 8, offset_ / 8 + 1, modifiers_);
    return reads ? code("ds_read2_b64 {}, {} {}", data, address, offsets)
                 : code("ds_write2_b64 {}, {}, {} {}", address, data.part(0, 2), data.part(2, 2), offsets);
  }
};

}  // namespace

bool translate_memory(Pass& pass, const Statement& statement) { return MemoryTranslator(pass, statement).run(); }

}  // namespace gcnkit::as
