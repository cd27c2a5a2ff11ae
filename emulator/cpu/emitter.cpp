#include "emulator/cpu/emitter.hpp"

#include <fmt/format.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include "emulator/cpu/codegen.hpp"

namespace gcnkit::cpu {

llvm::Value* Emitter::call_seldom(size_t member, llvm::Type* result, lifter::ir::Values arguments) {
  constexpr const char* keeps_registers = "no_caller_saved_registers";
  arguments.insert(arguments.begin(), context_);
  llvm::Module& module = *builder.function.getParent();
  const std::string name = fmt::format("callback {}", member);
  llvm::Function* thunk = module.getFunction(name);
  if (thunk == nullptr) {
    const auto types = llvm::map_to_vector(arguments, std::mem_fn(&llvm::Value::getType));
    thunk = llvm::Function::Create(llvm::FunctionType::get(result, types, false), llvm::Function::InternalLinkage, name,
                                   module);
    thunk->addFnAttrs(llvm::AttrBuilder(module.getContext(), builder.function.getAttributes().getFnAttrs()));
    thunk->addFnAttr(keeps_registers);
    // LLVM would clear the upper halves of the vectors just after it has restored them.
    thunk->addFnAttr("target-features",
                     llvm::SubtargetFeatures(HostTarget::get().features + ",-vzeroupper").getString());
    lifter::Builder inner(*thunk, wave_size);
    inner.SetInsertPoint(inner.new_block());
    lifter::ir::Values own;
    for (llvm::Argument& argument : thunk->args()) own.push_back(&argument);
    llvm::Value* answer = Emitter().call_without_context(member, result, own);
    result->isVoidTy() ? inner.CreateRetVoid() : inner.CreateRet(answer);
  }
  llvm::CallInst* made = builder.CreateCall(thunk, arguments);
  made->addFnAttr(llvm::Attribute::get(module.getContext(), keeps_registers));
  return made;
}

}  // namespace gcnkit::cpu
