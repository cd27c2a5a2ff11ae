// LLVM's AMDGPU assembler, for the encoder and for the generator of the decoder's table.
#pragma once

#include <string>

#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/TargetRegistry.h>

extern "C" {
void LLVMInitializeAMDGPUTargetInfo();
void LLVMInitializeAMDGPUTargetMC();
void LLVMInitializeAMDGPUAsmParser();
}

namespace gcnkit::isa {

/// Under HSA the parser would look a symbol up for each register.
inline constexpr const char* bare_triple = "amdgcn--";

inline const llvm::Target& llvm_target() {
  static const llvm::Target* const target = [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmParser();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(llvm::Triple(bare_triple), error);
  }();
  return *target;
}

/// A streamer that takes nothing but instructions.
class InstructionStreamer : public llvm::MCStreamer {
 public:
  explicit InstructionStreamer(llvm::MCContext& context) : MCStreamer(context) {}

  bool emitSymbolAttribute(llvm::MCSymbol*, llvm::MCSymbolAttr) override { return true; }
  void emitCommonSymbol(llvm::MCSymbol*, uint64_t, llvm::Align) override {}
};

}  // namespace gcnkit::isa
