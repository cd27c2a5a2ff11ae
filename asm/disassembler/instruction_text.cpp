#include "asm/disassembler/instruction_text.hpp"

#include <algorithm>
#include <utility>

#include "asm/isa/counters.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::dis {
namespace {

using isa::Encoding;
using isa::Field;
using isa::Operand;
using isa::Slot;

class Printer {
 public:
  Printer(Text& text, const Processor& processor, const isa::Instruction& instruction, std::string_view symbol)
      : text_(text), processor_(processor), instruction_(instruction), symbol_(symbol) {}

  void run() {
    text_ << instruction_.opcode->mnemonic;
    if (instruction_.form->field_count != 0 || !instruction_.dpp.present) {
      text_ << isa::suffixes[static_cast<int>(instruction_.form->suffix)];
    }
    switch (instruction_.encoding) {
      case Encoding::sop1:
      case Encoding::sop2:
      case Encoding::sopc: return alu_operands();
      case Encoding::sopk: return sopk();
      case Encoding::sopp: return sopp();
      case Encoding::smem: return smem();
      case Encoding::ds: return ds();
      case Encoding::mubuf:
      case Encoding::mtbuf: return buffer();
      case Encoding::mimg: return image();
      case Encoding::flat:
      case Encoding::global:
      case Encoding::scratch: return flat();
      case Encoding::exp: return exported();
      default: return is(Trait::interpolates) ? interpolation() : vector_alu();
    }
  }

 private:
  bool is(auto... traits) const { return instruction_.has(traits...); }
  bool supports(Feature feature) const { return has(processor_, feature); }
  uint32_t bits(unsigned shift, unsigned width) const { return isa::get_bits(instruction_.words, shift, width); }
  bool has_bits(unsigned shift, unsigned width = 1) const {
    return isa::get_bits(instruction_.form->free, shift, width) != 0;
  }

  /// Starts the next operand.
  Text& next() { return text_ << std::exchange(separator_, ", "); }
  void operand(const Operand& value) { write_operand(next(), processor_, value); }
  void optional(const Operand& value) {
    if (value) operand(value);
  }
  void flag(bool is_set, std::string_view name) {
    if (is_set) text_ << ' ' << name;
  }
  void setting(std::string_view name, int value) {
    if (value != 0) text_ << ' ' << name << ':' << value;
  }
  void list(std::string_view name, unsigned values, unsigned count, unsigned width = 1) {
    text_ << ' ' << name << ":[";
    for (unsigned i = 0; i < count; ++i) {
      text_ << isa::get_bits(values, i * width, width) << (i + 1 < count ? ',' : ']');
    }
  }

  bool is_packed() const { return instruction_.encoding == Encoding::vop3p && !is(Trait::mixed_precision); }

  void source(const Field& field) {
    const Operand& value = operand_in(instruction_, field.slot);
    const bool neg = value.neg && !is_packed(), abs = value.abs && !is_packed();
    const bool spells_neg = neg && !abs && value.kind == Operand::Kind::constant;  // -1 is another constant
    next() << (value.sext ? "sext(" : spells_neg ? "neg(" : neg ? "-" : "") << (abs ? "|" : "");
    if (!symbol_.empty() && value.kind == Operand::Kind::constant &&
        (is_literal(value) || std::ranges::none_of(instruction_.src, is_literal))) {
      text_ << std::exchange(symbol_, {});
    } else if (field.kind == Field::Kind::literal || field.kind == Field::Kind::unsigned_immediate) {
      text_ << Hex{value.bits};
    } else {
      write_operand(text_, processor_, value, field.type);
    }
    text_ << (abs ? "|" : "") << (value.sext || spells_neg ? ")" : "");
    ++source_count_;
  }

  void alu_operands() {
    optional(instruction_.dst);
    optional(instruction_.mask_dst);
    const auto fields = instruction_.form->fields();
    for (const Field& field : fields) {
      const bool repeats_result = &field != fields.data() && field.shift == fields[0].shift && field.width != 0;
      if (field.slot >= Slot::src0 && !repeats_result) source(field);
    }
  }

  void branch_target() { symbol_.empty() ? next() << static_cast<int16_t>(instruction_.simm16) : next() << symbol_; }

  void hardware_field() {
    constexpr std::string_view names[] = {"", "MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS"};
    const isa::HardwareField field(instruction_.simm16);
    next() << "hwreg(";
    if (field.id != 0 && field.id < std::size(names)) {
      text_ << "HW_REG_" << names[field.id];
    } else if (field.id == isa::HardwareField::sh_mem_bases && supports(Feature::aperture_registers)) {
      text_ << "HW_REG_SH_MEM_BASES";
    } else if (field.id == isa::HardwareField::xcc_id && supports(Feature::several_dies)) {
      text_ << "HW_REG_XCC_ID";
    } else {
      text_ << field.id;
    }
    if (field.offset != 0 || field.width != 32) text_ << ", " << field.offset << ", " << field.width;
    text_ << ')';
  }

  void sopk() {
    if (is(Trait::sets_hardware_register)) {
      hardware_field();
      return alu_operands();
    }
    operand(instruction_.dst ? instruction_.dst : instruction_.src[0]);
    if (is(Trait::branches)) return branch_target();
    if (is(Trait::gets_hardware_register)) return hardware_field();
    next() << Hex{instruction_.simm16};
  }

  void sopp() {
    if (is(Trait::branches)) return branch_target();
    if (is(Trait::waitcnt)) {
      const std::string counts = isa::spell(processor_, isa::counts_of(processor_, instruction_.simm16));
      const unsigned unused_bits = supports(Feature::wide_vmcnt) ? 0x3080 : 0xf080;
      counts.empty() || (instruction_.simm16 & unused_bits) != 0 ? next() << Hex{instruction_.simm16}
                                                                 : next() << counts;
    } else if (has_bits(0, 16) && (instruction_.simm16 != 0 || instruction_.opcode->flow != isa::Flow::end)) {
      next() << instruction_.simm16;
    }
  }

  void smem() {
    if (is(Trait::probes_address)) next() << bits(6, 7);
    optional(instruction_.data[0] ? instruction_.data[0] : instruction_.dst);
    if (!instruction_.sbase) return;
    operand(instruction_.sbase);
    optional(instruction_.soffset);
    const bool is_old = !supports(Feature::gcn3_encoding);
    if (is_old ? !instruction_.soffset : bits(17, 1) != 0) {
      instruction_.soffset ? text_ << " offset:" : next();
      if (!symbol_.empty()) {
        text_ << symbol_;
      } else if (is_old) {
        text_ << Hex{instruction_.size == 8 ? bits(32, 32) : bits(0, 8)};
      } else {
        text_ << (instruction_.offset < 0 ? "-" : "") << Hex{static_cast<uint64_t>(std::abs(instruction_.offset))};
      }
    }
    flag(instruction_.glc, "glc");
  }

  void output_modifiers() {
    constexpr std::string_view factors[] = {"", "mul:2", "mul:4", "div:2"};
    flag(instruction_.clamp, "clamp");
    flag(instruction_.omod != 0, factors[instruction_.omod]);
  }

  void packed_modifiers() {
    const unsigned all = (1U << source_count_) - 1;
    unsigned low = 0, high = 0;
    for (unsigned i = 0; i < source_count_; ++i) {
      low |= unsigned{instruction_.src[i].neg} << i;
      high |= unsigned{instruction_.src[i].abs} << i;
    }
    if (instruction_.op_sel != 0) list("op_sel", instruction_.op_sel, source_count_);
    if ((instruction_.op_sel_hi & all) != (is_packed() ? all : 0)) {
      list("op_sel_hi", instruction_.op_sel_hi, source_count_);
    }
    if (is_packed() && low != 0) list("neg_lo", low, source_count_);
    if (is_packed() && high != 0) list("neg_hi", high, source_count_);
  }

  void sdwa() {
    constexpr std::string_view parts[] = {"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"};
    constexpr std::string_view unused[] = {"UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"};
    if (instruction_.dst && (has_bits(40, 3) || has_bits(43, 2))) {
      text_ << " dst_sel:" << parts[static_cast<int>(instruction_.dst.select)];
      text_ << " dst_unused:" << unused[static_cast<int>(instruction_.dst_unused)];
    }
    for (unsigned i = 0; i < 2 && instruction_.src[i]; ++i) {
      text_ << " src" << i << "_sel:" << parts[static_cast<int>(instruction_.src[i].select)];
    }
  }

  void dpp() {
    using enum isa::Dpp::Control;
    const unsigned count = instruction_.dpp.count();
    switch (instruction_.dpp.kind()) {
      case quad_perm: list("quad_perm", instruction_.dpp.control, 4, 2); break;
      case row_shl: text_ << " row_shl:" << count; break;
      case row_shr: text_ << " row_shr:" << count; break;
      case row_ror: text_ << " row_ror:" << count; break;
      case wave_shl: text_ << " wave_shl:1"; break;
      case wave_rol: text_ << " wave_rol:1"; break;
      case wave_shr: text_ << " wave_shr:1"; break;
      case wave_ror: text_ << " wave_ror:1"; break;
      case row_mirror: text_ << " row_mirror"; break;
      case row_half_mirror: text_ << " row_half_mirror"; break;
      case row_bcast_15: text_ << " row_bcast:15"; break;
      case row_bcast_31: text_ << " row_bcast:31"; break;
      default: text_ << " row_newbcast:" << count;
    }
    text_ << " row_mask:" << Hex{instruction_.dpp.row_mask} << " bank_mask:" << Hex{instruction_.dpp.bank_mask};
    flag(instruction_.dpp.bound_ctrl, "bound_ctrl:1");
  }

  void scale_modifiers() {
    if ((instruction_.op_sel & 3) != 0) list("op_sel", instruction_.op_sel & 3, is(Trait::matrix) ? 3 : 2);
    list("op_sel_hi", instruction_.op_sel_hi & 3, is(Trait::matrix) ? 3 : 2);
  }

  void matrix_modifiers() {
    if (is(Trait::matrix_scaled)) {
      operand(instruction_.scale(0));
      operand(instruction_.scale(1));
      scale_modifiers();
    }
    setting("cbsz", instruction_.cbsz);
    setting("abid", instruction_.abid);
    setting("blgp", instruction_.blgp);
    if (std::ranges::any_of(instruction_.src, &Operand::neg)) list("neg", bits(61, 3), 3);
  }

  void vector_alu() {
    alu_operands();
    if (instruction_.truth_table != 0) text_ << " bitop3:" << Hex{instruction_.truth_table};
    if (is(Trait::matrix)) {
      matrix_modifiers();
    } else if (is(Trait::swaps_lanes)) {
      setting("bound_ctrl", instruction_.op_sel >> 1 & 1);
      setting("fi", instruction_.op_sel & 1);
    } else if (instruction_.encoding == Encoding::vop3p) {
      if (!is(Trait::reads_agpr, Trait::writes_agpr)) packed_modifiers();
    } else if (instruction_.op_sel != 0) {
      // A conversion of two sources may take the third's bit to choose a byte of its result.
      const unsigned count = has_bits(13) ? 3 : source_count_;
      list("op_sel", (instruction_.op_sel & 7) | (instruction_.op_sel >> 3) << count, count + 1);
    }
    output_modifiers();
    if (instruction_.sdwa) sdwa();
    if (instruction_.dpp.present) dpp();
  }

  void interpolation() {
    const bool is_short = instruction_.encoding == Encoding::vintrp;
    const auto fields = instruction_.form->fields();
    operand(instruction_.dst);
    if (is(Trait::moves_attribute)) {
      next() << std::array{"p10", "p20", "p0", "p?"}[std::min(is_short ? bits(0, 8) : bits(41, 9), 3U)];
    } else {
      source(fields[1]);
    }
    next() << "attr" << bits(is_short ? 10 : 32, 6) << '.' << "xyzw"[bits(is_short ? 8 : 38, 2)];
    if (fields.size() > 2) source(fields[2]);
    flag(!is_short && bits(40, 1) != 0, "high");
    output_modifiers();
  }

  void ds() {
    for (const Operand* each : {&instruction_.dst, &instruction_.vaddr, &instruction_.data[0], &instruction_.data[1]}) {
      optional(*each);
    }
    if (is(Trait::two_addresses)) {
      setting("offset0", instruction_.offset & 255);
      setting("offset1", instruction_.offset >> 8);
    } else {
      setting("offset", instruction_.offset);
    }
    flag(instruction_.gds, "gds");
  }

  void buffer_format() {
    constexpr std::string_view data[] = {"INVALID",     "8",        "16",          "8_8",        "32",      "16_16",
                                         "10_11_11",    "11_11_10", "10_10_10_2",  "2_10_10_10", "8_8_8_8", "32_32",
                                         "16_16_16_16", "32_32_32", "32_32_32_32", "RESERVED_15"};
    const std::string_view numbers[] = {"UNORM",
                                        "SNORM",
                                        "USCALED",
                                        "SSCALED",
                                        "UINT",
                                        "SINT",
                                        supports(Feature::snorm_ogl) ? "SNORM_OGL" : "RESERVED_6",
                                        "FLOAT"};
    text_ << " format:[BUF_DATA_FORMAT_" << data[instruction_.data_format] << ",BUF_NUM_FORMAT_"
          << numbers[instruction_.number_format] << ']';
  }

  void cache_policy() {
    flag(instruction_.glc, "glc");
    flag(instruction_.slc, "slc");
    flag(instruction_.sc0, "sc0");
    flag(instruction_.nt, "nt");
    flag(instruction_.sc1, "sc1");
    const unsigned system_coherent = instruction_.encoding == Encoding::mubuf   ? 15
                                     : instruction_.encoding == Encoding::mtbuf ? 53
                                                                                : 25;
    flag(supports(Feature::system_coherence_bit) && instruction_.encoding != Encoding::mimg &&
             bits(system_coherent, 1) != 0,
         "scc");
  }

  void buffer() {
    if (!instruction_.sbase) return instruction_.scoped ? cache_policy() : void();
    optional(instruction_.data[0] ? instruction_.data[0] : instruction_.dst);
    if (!is(Trait::stores_from_lds)) operand(instruction_.vaddr);
    operand(instruction_.sbase);
    operand(instruction_.soffset);
    if (instruction_.encoding == Encoding::mtbuf) buffer_format();
    flag(instruction_.idxen, "idxen");
    flag(instruction_.offen, "offen");
    flag(instruction_.addr64, "addr64");
    setting("offset", instruction_.offset);
    flag(is(Trait::stores_from_lds), "lds");
    cache_policy();
    flag(instruction_.lds && !is(Trait::stores_from_lds), "lds");
    flag(instruction_.tfe, "tfe");
  }

  void image() {
    operand(instruction_.data[0] ? instruction_.data[0] : instruction_.dst);
    operand(instruction_.vaddr);
    operand(instruction_.sbase);
    optional(instruction_.soffset);
    if (bits(8, 4) != 0) text_ << " dmask:" << Hex{bits(8, 4)};
    flag(bits(12, 1) != 0, "unorm");
    cache_policy();
    flag(bits(15, 1) != 0, supports(Feature::image_a16) ? "a16" : "r128");
    flag(instruction_.tfe, "tfe");
    flag(bits(17, 1) != 0, "lwe");
    flag(bits(14, 1) != 0, "da");
    flag(bits(63, 1) != 0, "d16");
  }

  void flat() {
    optional(instruction_.dst);
    operand(instruction_.vaddr);
    optional(instruction_.data[0]);
    if (instruction_.encoding != Encoding::flat) operand(instruction_.sbase);
    setting("offset", instruction_.offset);
    cache_policy();
    flag(instruction_.lds && !instruction_.scoped, "lds");  // With scope bits came mnemonics that say it.
  }

  void exported() {
    const unsigned target = bits(4, 6);
    const bool is_compressed = bits(10, 1) != 0;
    if (target == 8 || target == 9) {
      text_ << (target == 8 ? " mrtz" : " null");
    } else {
      const unsigned first = target < 8 ? 0 : target < 32 ? 12 : 32;
      text_ << (target < 8 ? " mrt" : target < 32 ? " pos" : " param") << target - first;
    }
    for (unsigned i = 0; i < 4; ++i) {
      const Operand& value =
          i == 3 && !is_compressed ? instruction_.data[0] : instruction_.src[is_compressed ? i / 2 : i];
      operand(bits(i, 1) != 0 ? value : Operand());
    }
    flag(bits(11, 1) != 0, "done");
    flag(is_compressed, "compr");
    flag(bits(12, 1) != 0, "vm");
  }

  Text& text_;
  const Processor& processor_;
  const isa::Instruction& instruction_;
  std::string_view symbol_;
  std::string_view separator_ = " ";
  unsigned source_count_ = 0;
};

}  // namespace

void write_instruction(Text& text, const Processor& processor, const isa::Instruction& instruction,
                       std::string_view symbol) {
  Printer(text, processor, instruction, symbol).run();
}

}  // namespace gcnkit::dis
