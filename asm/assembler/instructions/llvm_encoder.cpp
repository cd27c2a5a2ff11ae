// Drives LLVM's AMDGPU parser one instruction at a time. It sees only registers, keywords and numbers.
#include <cstring>

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/SourceMgr.h>

#include "asm/assembler/instructions/encoder.hpp"
#include "asm/isa/llvm_target.hpp"

namespace gcnkit::as {
namespace {

constexpr size_t max_text = 1024;

/// It is most of the cost of setting up, and holds a cache that threads cannot share.
const llvm::MCRegisterInfo& register_info() {
  thread_local const std::unique_ptr<llvm::MCRegisterInfo> info(
      isa::llvm_target().createMCRegInfo(llvm::Triple(isa::bare_triple)));
  return *info;
}

class Capture final : public isa::InstructionStreamer {
 public:
  Capture(llvm::MCContext& context, llvm::MCCodeEmitter& emitter, const llvm::MCInstrInfo& instructions)
      : InstructionStreamer(context), emitter_(emitter), instructions_(instructions) {}

  void emitInstruction(const llvm::MCInst& instruction, const llvm::MCSubtargetInfo& subtarget) override {
    // LLVM's parser lets a constant into a few operands that take only registers, and its encoder then writes s0.
    // The filler for the old value of a result, which is tied to it or comes last, is no such constant.
    const llvm::MCInstrDesc& form = instructions_.get(instruction.getOpcode());
    for (unsigned i = 0; i + 1 < std::min(instruction.getNumOperands(), form.getNumOperands()); ++i) {
      if (instruction.getOperand(i).isImm() && form.operands()[i].OperandType == llvm::MCOI::OPERAND_REGISTER &&
          form.getOperandConstraint(i, llvm::MCOI::TIED_TO) < 0) {
        return getContext().reportError({}, "this instruction takes a register where a constant is given");
      }
    }
    llvm::SmallVector<char, 16> bytes;
    llvm::SmallVector<llvm::MCFixup, 1> fixups;
    emitter_.encodeInstruction(instruction, bytes, fixups, subtarget);
    std::array<uint64_t, 2> words{};
    if (!fixups.empty() || bytes.size() > sizeof words) return;
    std::memcpy(words.data(), bytes.data(), bytes.size());
    code = {words[0], static_cast<unsigned>(bytes.size()), words[1]};
  }

  /// LLVM makes one for a "." that stands where a modifier's name should, and there is no section to hold it.
  void emitLabel(llvm::MCSymbol*, llvm::SMLoc) override {}

  Encoded code;

 private:
  llvm::MCCodeEmitter& emitter_;
  const llvm::MCInstrInfo& instructions_;
};

}  // namespace

struct LlvmEncoder::Machinery {
  explicit Machinery(const Target& gpu)
      : subtarget(target.createMCSubtargetInfo(triple, gpu.processor->name,
                                               gpu.xnack == Target::Feature::off ? "-xnack" : "")) {
    // LLVM can only locate an error in a buffer that it knows, so each instruction is written into this one.
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text), {});
    sources.setDiagHandler([](const llvm::SMDiagnostic& d, void* self) { static_cast<Machinery*>(self)->report(d); },
                           this);
    context.setDiagnosticHandler([this](const llvm::SMDiagnostic& diagnostic, auto&&...) { report(diagnostic); });
    target.createNullTargetStreamer(capture);  // The parser asks it whether xnack_mask exists.
    parser.reset(llvm::createMCAsmParser(sources, context, capture, *assembly));
    target_parser.reset(target.createMCAsmParser(*subtarget, *parser, *instructions, options));
    parser->setTargetParser(*target_parser);
    target_parser->onBeginOfFile();
  }

  void report(const llvm::SMDiagnostic& diagnostic) {
    if (diagnostic.getKind() != llvm::SourceMgr::DK_Error || !error.empty()) return;
    error = diagnostic.getMessage();
    error_at = diagnostic.getLoc().getPointer();
  }

  Encoded run(size_t mnemonic_size, size_t size) {
    error.clear();
    error_at = nullptr;
    capture.code = {};
    parser->getLexer().setBuffer({text.data(), size}, text.data() + mnemonic_size);
    parser->getLexer().Lex();
    const auto start = llvm::SMLoc::getFromPointer(text.data());
    llvm::ParseInstructionInfo info;
    llvm::SmallVector<std::unique_ptr<llvm::MCParsedAsmOperand>, 8> operands;
    unsigned opcode = 0;
    uint64_t detail = 0;
    if (!target_parser->parseInstruction(info, {text.data(), mnemonic_size}, start, operands) &&
        !parser->hasPendingError()) {
      target_parser->matchAndEmitInstruction(start, opcode, operands, capture, detail, false);
    }
    parser->printPendingErrors();
    return error.empty() ? capture.code : Encoded{};
  }

  llvm::Triple triple{isa::bare_triple};
  const llvm::Target& target = isa::llvm_target();
  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCAsmInfo> assembly{target.createMCAsmInfo(register_info(), triple, options)};
  std::unique_ptr<llvm::MCInstrInfo> instructions{target.createMCInstrInfo()};
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  std::string text = std::string(max_text, ' ');
  llvm::SourceMgr sources;
  llvm::MCContext context{triple, assembly.get(), &register_info(), subtarget.get(), &sources, &options};
  std::unique_ptr<llvm::MCCodeEmitter> emitter{target.createMCCodeEmitter(*instructions, context)};
  Capture capture{context, *emitter, *instructions};
  std::unique_ptr<llvm::MCAsmParser> parser;
  std::unique_ptr<llvm::MCTargetAsmParser> target_parser;
  std::string error;
  const char* error_at = nullptr;
};

LlvmEncoder::LlvmEncoder(const Target& target) : machinery_(std::make_unique<Machinery>(target)) {}
LlvmEncoder::~LlvmEncoder() = default;

LlvmEncoder::Result LlvmEncoder::encode(const Statement& statement) {
  if (auto overflow = find_overflow(statement)) return {{}, std::move(overflow->message), overflow->at};
  llvm::SmallString<128> line(statement.mnemonic);
  llvm::SmallVector<size_t, 16> starts;
  for (const Token& token : statement.tokens) {
    if (!token.is(':')) line += ' ';  // LLVM tells neg from blgp by the text "neg:".
    starts.push_back(line.size());
    line += spell(token);
  }
  line += '\n';
  if (line.size() >= max_text) return {{}, "this instruction is too long"};
  char* text = machinery_->text.data();
  std::memcpy(text, line.c_str(), line.size() + 1);

  if (const Encoded code = machinery_->run(statement.mnemonic.size(), line.size()); code.size != 0) return {code};
  Result result{{}, machinery_->error.empty() ? "invalid operand for instruction" : machinery_->error};
  for (size_t index = 0; index < starts.size() && text + starts[index] <= machinery_->error_at; ++index) {
    result.at = statement.tokens[index].source;
  }
  return result;
}

}  // namespace gcnkit::as
