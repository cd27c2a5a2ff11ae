#include "emulator/cpu/emitter.hpp"

#include <fmt/format.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include "emulator/cpu/codegen.hpp"

namespace gcnkit::cpu {

llvm::AllocaInst* reserve_aligned(size_t bytes) {
  llvm::BasicBlock& entry = Builder::current().function.getEntryBlock();
  llvm::IRBuilder<> at_entry(&entry, entry.begin());
  llvm::AllocaInst* memory = at_entry.CreateAlloca(llvm::ArrayType::get(at_entry.getInt8Ty(), bytes));
  memory->setAlignment(cache_line);
  return memory;
}

llvm::Value* Emitter::call_seldom(size_t member, llvm::Type* result, lifter::ir::Values arguments) {
  constexpr const char* keeps_registers = "no_caller_saved_registers";
  const auto types = lifter::types_of(arguments);
  // After passing the low half of a register, LLVM would take the whole of it to have been kept.
  for (llvm::Value*& argument : arguments) argument = builder.CreateZExt(argument, builder.getInt64Ty());
  arguments.insert(arguments.begin(), context_);
  llvm::Module& module = *builder.function.getParent();
  const std::string name = fmt::format("callback {}", member);
  llvm::Function* thunk = module.getFunction(name);
  if (thunk == nullptr) {
    thunk = llvm::Function::Create(llvm::FunctionType::get(result, lifter::types_of(arguments), false),
                                   llvm::Function::InternalLinkage, name, module);
    thunk->addFnAttrs(llvm::AttrBuilder(module.getContext(), builder.function.getAttributes().getFnAttrs()));
    thunk->addFnAttr(keeps_registers);
    // LLVM would clear the upper halves of the vectors just after it has restored them.
    thunk->addFnAttr("target-features",
                     llvm::SubtargetFeatures(HostTarget::get().features + ",-vzeroupper").getString());
    lifter::Builder inner(*thunk, wave_size);
    inner.SetInsertPoint(inner.new_block());
    lifter::ir::Values own;
    for (const auto [i, type] : llvm::enumerate(types)) own.push_back(inner.CreateTrunc(thunk->getArg(i + 1), type));
    llvm::Value* answer = Emitter().call(member, result, own);
    result->isVoidTy() ? inner.CreateRetVoid() : inner.CreateRet(answer);
  }
  llvm::CallInst* made = builder.CreateCall(thunk, arguments);
  made->addFnAttr(llvm::Attribute::get(module.getContext(), keeps_registers));
  return made;
}

}  // namespace gcnkit::cpu
