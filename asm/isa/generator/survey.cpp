// LLVM does not say which of its opcodes a processor has, nor where their operands go. So each opcode is printed with
// sample operands and handed to the assembler; what comes back exists. Then one operand at a time is changed, and the
// bits that change with it are its field.
#include "asm/isa/generator/survey.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/SourceMgr.h>

#include "asm/isa/llvm_target.hpp"

namespace gcnkit::isa::generator {
namespace {

using llvm::MCInst;
using llvm::MCOperand;
using llvm::MCRegister;
using llvm::StringRef;

/// How LLVM's operands of one type take constants.
struct OperandKind {
  Type type = Type::b32;
  uint16_t accepts = 0;
  bool is_literal = false;
  bool holds_source_modifiers = false;
};

/// LLVM's header with the names of its operand types is not installed. So each type is known by a witness: an operand
/// that has it.
struct Witness {
  StringRef opcode;
  unsigned operand;
  OperandKind kind;
};

constexpr uint16_t inline_only = Field::inline_constant, any_constant = inline_only | Field::literal_constant;

// clang-format off
constexpr Witness witnesses[] = {
    {"S_NOT_B32_vi",                    1, {Type::b32, any_constant}},
    {"V_ADD_F32_e32_vi",                1, {Type::b32, any_constant}},
    {"V_PK_MOV_B32_vi",                 2, {Type::b32, any_constant}},
    {"V_PK_ADD_F32_vi",                 2, {Type::b32, any_constant}},
    {"S_NOT_B64_vi",                    1, {Type::b64, any_constant}},
    {"V_FLOOR_F64_e32_vi",              1, {Type::f64, any_constant}},
    {"V_ADD_U16_e32_vi",                1, {Type::b16, any_constant}},
    {"V_ADD_F16_e32_vi",                1, {Type::f16, any_constant}},
    {"V_PK_ADD_U16_vi",                 2, {Type::packed_b16, any_constant}},
    {"V_PK_ADD_F16_vi",                 2, {Type::packed_f16, any_constant}},
    {"V_PK_FMAC_F16_e32_vi",            1, {Type::packed_f16, any_constant}},
    {"V_CVT_F32_BF16_e32_vi",           1, {Type::bf16, any_constant}},
    {"V_DOT2C_F32_BF16_e32_vi",         1, {Type::packed_bf16, any_constant}},
    {"V_ADD_U32_sdwa_gfx9",             2, {Type::b32, inline_only}},
    {"V_ADD_F32_sdwa_gfx9",             2, {Type::b32, inline_only}},
    {"V_MFMA_I32_16X16X4I8_vi",         3, {Type::b32, inline_only}},
    {"V_MFMA_F32_4X4X1F32_gfx90a_acd",  3, {Type::b32, inline_only}},
    {"S_CBRANCH_G_FORK_vi",             0, {Type::b64, inline_only}},
    {"V_MFMA_F64_4X4X4F64_gfx90a_vcd",  3, {Type::f64, inline_only}},
    {"V_MFMA_F64_4X4X4F64_gfx90a_acd",  3, {Type::f64, inline_only}},
    {"V_ADD_U16_sdwa_gfx9",             2, {Type::b16, inline_only}},
    {"V_ADD_F16_sdwa_gfx9",             2, {Type::f16, inline_only}},
    {"V_MADAK_F32_vi",                  3, {.type = Type::b32, .accepts = inline_only, .is_literal = true}},
    {"V_MADAK_F16_vi",                  3, {.type = Type::f16, .accepts = inline_only, .is_literal = true}},
    {"V_ADD_F32_e64_vi",                1, {.holds_source_modifiers = true}},
};
// clang-format on

/// The kinds of operand, by LLVM's number for their type.
std::map<unsigned, OperandKind> learn_operand_kinds(const llvm::MCInstrInfo& instructions) {
  std::map<unsigned, OperandKind> kinds;
  for (unsigned opcode = 0; opcode < instructions.getNumOpcodes(); ++opcode) {
    const auto* witness = std::ranges::find(witnesses, instructions.getName(opcode), &Witness::opcode);
    if (witness != std::end(witnesses)) {
      kinds[instructions.get(opcode).operands()[witness->operand].OperandType] = witness->kind;
    }
  }
  if (kinds.size() != std::size(witnesses)) throw std::runtime_error("this LLVM has other operand types than LLVM 22");
  return kinds;
}

/// Keeps each instruction that the parser accepts under its place in the text.
class Collector : public InstructionStreamer {
 public:
  using InstructionStreamer::InstructionStreamer;

  void emitInstruction(const MCInst& instruction, const llvm::MCSubtargetInfo&) override {
    accepted.emplace(instruction.getLoc().getPointer(), instruction);
  }

  std::map<const char*, MCInst> accepted;
};

/// LLVM's tools for one processor.
class Tools {
 public:
  explicit Tools(const Processor& processor)
      : subtarget_(target_.createMCSubtargetInfo(triple_, processor.name, "")),
        context_(triple_, syntax_.get(), registers_.get(), subtarget_.get()),
        encoder_(target_.createMCCodeEmitter(*instructions_, context_)) {}

  const llvm::MCInstrInfo& instructions() const { return *instructions_; }
  const llvm::MCRegisterInfo& registers() const { return *registers_; }

  /// The class of a register operand; -1 for any other.
  int register_class(const llvm::MCOperandInfo& operand) const {
    if (operand.RegClass < 0) return -1;
    return instructions_->getOpRegClassID(operand, subtarget_->getHwMode(llvm::MCSubtargetInfo::HwMode_RegInfo));
  }

  std::pair<uint64_t, uint8_t> encode(const MCInst& instruction) const {
    llvm::SmallVector<char, 16> bytes;
    llvm::SmallVector<llvm::MCFixup, 1> fixups;
    encoder_->encodeInstruction(instruction, bytes, fixups, *subtarget_);
    uint64_t words = 0;
    const size_t kept = std::min(bytes.size(), sizeof words);  // A prefix has a form of its own.
    std::memcpy(&words, bytes.end() - kept, kept);
    return {words, bytes.size()};
  }

  std::string print(const MCInst& instruction) const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    printer_->printInst(&instruction, 0, "", *subtarget_, stream);
    text = StringRef(text).trim().str();
    // The printer leaves the suffix off an instruction with no operands, which then means its short form.
    for (const char* suffix : {"_e64", "_sdwa"}) {
      if (instruction.size() == 0 && instructions_->getName(instruction.getOpcode()).contains(suffix)) text += suffix;
    }
    return text;
  }

  /// What the assembler makes of each instruction's text.
  std::vector<std::optional<MCInst>> reassemble(const std::vector<MCInst>& samples) const {
    std::string text;
    std::vector<size_t> starts;
    for (const MCInst& sample : samples) {
      starts.push_back(text.size());
      text += print(sample) + "\n\n";  // recovery from an error may take the next line too
    }
    const auto accepted = assemble(text);
    std::vector<std::optional<MCInst>> results;
    for (const size_t start : starts) {
      const auto found = accepted.find(&text[start]);
      results.push_back(found == accepted.end() ? std::nullopt : std::optional(found->second));
    }
    return results;
  }

 private:
  std::map<const char*, MCInst> assemble(const std::string& text) const {
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text), {});
    sources.setDiagHandler([](const llvm::SMDiagnostic&, void*) {});
    llvm::MCContext context(triple_, syntax_.get(), registers_.get(), subtarget_.get(), &sources);
    context.setDiagnosticHandler([](const auto&, bool, const auto&, auto&) {});
    const std::unique_ptr<llvm::MCObjectFileInfo> sections(target_.createMCObjectFileInfo(context, true));
    context.setObjectFileInfo(sections.get());
    Collector collector(context);
    target_.createNullTargetStreamer(collector);
    const std::unique_ptr<llvm::MCAsmParser> parser(llvm::createMCAsmParser(sources, context, collector, *syntax_));
    const std::unique_ptr<llvm::MCTargetAsmParser> target_parser(
        target_.createMCAsmParser(*subtarget_, *parser, *instructions_, options_));
    parser->setTargetParser(*target_parser);
    parser->Run(false, true);
    return std::move(collector.accepted);
  }

  llvm::Triple triple_{bare_triple};
  const llvm::Target& target_ = llvm_target();
  llvm::MCTargetOptions options_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_{target_.createMCRegInfo(triple_)};
  std::unique_ptr<llvm::MCInstrInfo> instructions_{target_.createMCInstrInfo()};
  std::unique_ptr<llvm::MCAsmInfo> syntax_{target_.createMCAsmInfo(*registers_, triple_, options_)};
  std::unique_ptr<llvm::MCInstPrinter> printer_{
      target_.createMCInstPrinter(triple_, 0, *syntax_, *instructions_, *registers_)};
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget_;
  llvm::MCContext context_;
  std::unique_ptr<llvm::MCCodeEmitter> encoder_;
};

/// The members of a register class, by the name of their first register.
struct RegisterClass {
  RegisterClass(const llvm::MCRegisterInfo& registers, int id) {
    for (const MCRegister member : registers.getRegClass(id)) {
      const StringRef name = registers.getName(member);
      const bool is_numbered = name.drop_front().starts_with("GPR");
      if (is_numbered && dwords == 0) dwords = name.count('_') + 1;
      members.emplace(is_numbered ? name.split('_').first : name, member);
    }
    constexpr std::pair<const char*, uint16_t> examples[] = {{"VGPR0", Field::vgpr},
                                                             {"AGPR0", Field::agpr},
                                                             {"SGPR0", Field::sgpr},
                                                             {"M0", Field::m0},
                                                             {"EXEC", Field::exec_lo},
                                                             {"EXEC_LO", Field::exec_lo},
                                                             {"EXEC_HI", Field::exec_hi},
                                                             {"SRC_SCC", Field::special},
                                                             {"SRC_SHARED_BASE", Field::special},
                                                             {"LDS_DIRECT", Field::lds_direct}};
    for (const auto& [name, flag] : examples) accepts |= members.contains(name) ? flag : 0;
  }

  /// Vector operands get registers of their own; scalar ones share s0, since only one fits the constant bus.
  MCRegister sample(unsigned ordinal) const {
    if ((accepts & (Field::vgpr | Field::agpr)) == 0) return find(ordinal == other ? "SGPR16" : "SGPR0");
    return find(((accepts & Field::vgpr) != 0 ? "VGPR" : "AGPR") + std::to_string(32 * ordinal));
  }
  MCRegister find(const std::string& name) const { return members.contains(name) ? members.at(name) : MCRegister(); }

  static constexpr unsigned other = 7;  // an ordinal that no operand has
  std::map<std::string, MCRegister> members;
  uint8_t dwords = 0;
  uint16_t accepts = 0;
};

/// Whether an opcode's name allows it on a generation. This only saves time: the assembler has the last word.
bool is_candidate(StringRef name, const Processor& processor) {
  if (name.contains("_gfx1") || name.contains("_pad_s_nop")) return false;
  if (name.contains("_gfx940") && !has(processor, Feature::scope_bits)) return false;
  // LLVM has an opcode for each pair of formats, which differ only in the size of the factors.
  if (name.contains("F8F6F4") && !name.contains("_f8_f8")) return false;
  if (name == "V_MUL_LO_I32_vi") return false;  // another name for v_mul_lo_u32
  if (name.starts_with("IMAGE_")) {
    return name.contains(name.contains("GATHER4") ? "_V4_V" : "_V1_V") ||
           (name.contains("SWAP_") && name.contains("_V2_V"));
  }
  const bool is_old =
      name.ends_with("_gfx7") || name.ends_with("_gfx6") || name.ends_with("_si") || name.ends_with("_ci");
  return is_old != has(processor, Feature::gcn3_encoding) &&
         (has(processor, Feature::vop3p) || !name.contains("_gfx9"));
}

/// The value, other than 0, that some modifier must have before the text means this opcode.
std::optional<int64_t> needed_modifier(StringRef name) {
  constexpr int64_t row_broadcast_or_long_offset = 0x151;
  if (((name.contains("64_") || name.contains("_PK_F32_")) && name.contains("_dpp")) || name.ends_with("_IMM_ci")) {
    return row_broadcast_or_long_offset;
  }
  if (name.contains("MAC_") && name.contains("_sdwa")) return static_cast<int64_t>(Select::dword);
  constexpr int64_t high_half_selected = 8;  // which gfx942 demands of each source
  if (name.starts_with("V_DOT")) return high_half_selected;
  if (name.contains("_RTN") || name.contains("_SGPR_IMM")) return 1;
  return std::nullopt;
}

class Surveyor {
 public:
  explicit Surveyor(const Processor& processor) : processor_(processor), tools_(processor) {}

  std::vector<SurveyedForm> run() {
    std::set<unsigned> seen;
    for (const auto& example : tools_.reassemble(samples())) {
      if (example && seen.insert(example->getOpcode()).second) forms_.push_back(examine(*example));
    }
    const auto results = tools_.reassemble(trials_);
    for (size_t i = 0; i < trials_.size(); ++i) {
      const uint64_t words = tools_.encode(trials_[i]).first;
      if (results[i] && results[i]->getOpcode() == trials_[i].getOpcode() &&
          tools_.encode(*results[i]).first == words) {
        forms_[trial_forms_[i]].modifier_bits |= words ^ forms_[trial_forms_[i]].example;
      }
    }
    return std::move(forms_);
  }

 private:
  const RegisterClass* class_of(const llvm::MCOperandInfo& operand) {
    const int id = tools_.register_class(operand);
    return id < 0 ? nullptr : &classes_.try_emplace(id, tools_.registers(), id).first->second;
  }

  std::optional<MCInst> plain_sample(unsigned opcode) {
    const llvm::MCInstrDesc& description = tools_.instructions().get(opcode);
    MCInst sample;
    sample.setOpcode(opcode);
    unsigned ordinal = 0;
    for (const llvm::MCOperandInfo& operand : description.operands()) {
      const int tied = description.getOperandConstraint(sample.size(), llvm::MCOI::TIED_TO);
      const RegisterClass* registers = class_of(operand);
      if (registers == nullptr && operand.RegClass >= 0) return std::nullopt;
      const MCOperand value = tied >= 0              ? sample.getOperand(tied)
                              : registers == nullptr ? MCOperand::createImm(0)
                                                     : MCOperand::createReg(registers->sample(ordinal++));
      if (value.isReg() && !value.getReg()) return std::nullopt;
      sample.addOperand(value);
    }
    return sample;
  }

  /// The first modifier is the channel mask, which must match the data. The third is glc, which asks for a result.
  static void complete_image_sample(StringRef name, MCInst& sample) {
    MCOperand* mask = std::ranges::find_if(sample, &MCOperand::isImm);
    mask[0].setImm(name.contains("SWAP_") && name.contains("_V2_V") ? 3 : 1);
    if (name.contains("ATOMIC") && !name.contains("NORTN")) mask[2].setImm(1);
  }

  std::vector<MCInst> samples() {
    std::vector<MCInst> samples;
    for (unsigned opcode = 0; opcode < tools_.instructions().getNumOpcodes(); ++opcode) {
      const StringRef name = tools_.instructions().getName(opcode);
      if (tools_.instructions().get(opcode).isPseudo() || !is_candidate(name, processor_)) continue;
      const auto plain = plain_sample(opcode);
      if (!plain) continue;
      samples.push_back(*plain);
      if (name.starts_with("IMAGE_")) {
        complete_image_sample(name, samples.back());
        continue;
      }
      if (const auto value = needed_modifier(name)) {
        MCInst all_set = *plain;
        for (unsigned i = 0; i < plain->size(); ++i) {
          if (!plain->getOperand(i).isImm()) continue;
          all_set.getOperand(i).setImm(*value);
          samples.emplace_back(*plain).getOperand(i).setImm(*value);
        }
        samples.push_back(all_set);
      }
    }
    return samples;
  }

  static MCInst with(MCInst example, unsigned index, MCOperand value) {
    example.getOperand(index) = value;
    return example;
  }

  uint64_t changed_bits(const MCInst& a, const MCInst& b) const {
    return tools_.encode(a).first ^ tools_.encode(b).first;
  }

  void examine_register(const MCInst& example, unsigned index, const RegisterClass& registers,
                        SurveyedOperand& operand) {
    const auto holding = [&](MCRegister value) {
      MCInst changed = example;
      for (unsigned i = index; i < changed.size(); ++i) {
        const int tied = tools_.instructions().get(example.getOpcode()).getOperandConstraint(i, llvm::MCOI::TIED_TO);
        if (i == index || tied == static_cast<int>(index)) changed.getOperand(i) = MCOperand::createReg(value);
      }
      return changed;
    };
    operand.dwords = registers.dwords;
    operand.accepts |= registers.accepts;
    if (operand.tied_to >= 0) return;
    const MCInst first = holding(registers.sample(0));
    operand.register_bits = changed_bits(first, holding(registers.sample(RegisterClass::other)));
    if ((registers.accepts & Field::vgpr) == 0) return;
    for (const char* name : {"AGPR0", "SGPR0"}) {
      if (const MCRegister value = registers.find(name)) operand.bank_bits = changed_bits(first, holding(value));
    }
  }

  /// The encoder takes modifiers that the hardware lacks, so flags are put to the assembler one by one.
  void examine_modifier(const MCInst& example, unsigned index, OperandKind kind, SurveyedForm& form) {
    const int64_t value = example.getOperand(index).getImm();
    const auto flipped = [&](int64_t bits) { return with(example, index, MCOperand::createImm(value ^ bits)); };
    const uint64_t bits = changed_bits(example, flipped(0xffffffff));
    const bool is_graphics = form.spelling.starts_with("image_") || form.spelling == "exp";
    const int most_flags = form.spelling.starts_with("v_") ? 2 : 3;
    if (is_graphics || (!kind.holds_source_modifiers && std::popcount(bits) > most_flags)) {
      form.modifier_bits |= bits;
      return;
    }
    for (int64_t flag = 1; flag < 256 && bits != 0; flag *= 2) {
      if (changed_bits(example, flipped(flag)) == 0) continue;
      trials_.push_back(flipped(flag));
      trial_forms_.push_back(forms_.size());
    }
  }

  void examine_effects(const llvm::MCInstrDesc& description, SurveyedForm& form) const {
    if (description.mayLoad()) form.traits.add(Trait::loads);
    if (description.mayStore()) form.traits.add(Trait::stores);
    for (const MCRegister used : description.implicit_uses()) {
      const StringRef name = tools_.registers().getName(used);
      if (name == "SCC") form.traits.add(Trait::reads_scc);
      if (name == "VCC") form.traits.add(Trait::reads_vcc);
      if (name == "M0" && !form.spelling.starts_with("ds_")) form.traits.add(Trait::reads_m0);
      if (name == "EXEC" && form.spelling.starts_with("s_")) form.traits.add(Trait::reads_exec);
    }
    for (const MCRegister defined : description.implicit_defs()) {
      const StringRef name = tools_.registers().getName(defined);
      if (name == "SCC") form.traits.add(Trait::writes_scc);
      if (name == "M0") form.traits.add(Trait::writes_m0);
      if (name == "EXEC") form.traits.add(Trait::writes_exec);
      if (name == "VCC") form.writes_vcc = true;
    }
  }

  SurveyedForm examine(const MCInst& example) {
    const llvm::MCInstrDesc& description = tools_.instructions().get(example.getOpcode());
    SurveyedForm form{.spelling = StringRef(tools_.print(example)).split(' ').first.str()};
    std::tie(form.example, form.size) = tools_.encode(example);
    examine_effects(description, form);
    for (unsigned i = 0; i < description.getNumOperands() && i < example.size(); ++i) {
      const unsigned type = description.operands()[i].OperandType;
      const OperandKind kind = operand_kinds_[type];
      SurveyedOperand operand{.is_result = i < description.getNumDefs(),
                              .is_literal = kind.is_literal,
                              .tied_to = description.getOperandConstraint(i, llvm::MCOI::TIED_TO),
                              .type = kind.type,
                              .accepts = kind.accepts};
      if (type == llvm::MCOI::OPERAND_PCREL) form.traits.add(Trait::branches);
      if (const RegisterClass* registers = class_of(description.operands()[i])) {
        examine_register(example, i, *registers, operand);
      } else if (!operand.is_literal && example.getOperand(i).isImm()) {
        examine_modifier(example, i, kind, form);
      }
      form.operands.push_back(operand);
    }
    return form;
  }

  const Processor& processor_;
  Tools tools_;
  std::map<unsigned, OperandKind> operand_kinds_ = learn_operand_kinds(tools_.instructions());
  std::map<int, RegisterClass> classes_;
  std::vector<SurveyedForm> forms_;
  std::vector<MCInst> trials_;
  std::vector<size_t> trial_forms_;
};

}  // namespace

std::vector<SurveyedForm> survey(const Processor& processor) { return Surveyor(processor).run(); }

}  // namespace gcnkit::isa::generator
