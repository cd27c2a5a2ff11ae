#include "asm/assembler/opencl/repairs.hpp"

#include <set>

#include <llvm/ADT/StringExtras.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SourceMgr.h>

#include "asm/assembler/text/source.hpp"
#include "asm/isa/opcode.hpp"

namespace gcnkit::as {
namespace {

/// The functions from which a chain of one or more calls leads to `callee`, which may be null.
std::set<const llvm::Function*> callers_of(const llvm::Function* callee) {
  std::set<const llvm::Function*> callers;
  for (std::vector pending(callee != nullptr ? 1 : 0, callee); !pending.empty();) {
    const llvm::Function* function = pending.back();
    pending.pop_back();
    for (const llvm::User* user : function->users()) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      if (call != nullptr && callers.insert(call->getFunction()).second) pending.push_back(call->getFunction());
    }
  }
  return callers;
}

/// The library's mangled names spell out the generic address space, and this clang's do not. A name is looked for in
/// the bytes of the library, whose string table is not compressed, because loading its module would slow every build.
bool use_the_librarys_names(llvm::Module& module, const std::filesystem::path& library) {
  bool changed = false;
  std::string contents;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() || !function.getName().starts_with("_Z")) continue;
    std::string old = function.getName().str();
    replace_all(old, "P", "PU3AS0");
    replace_all(old, "U3AS0U3AS", "U3AS");
    if (old == function.getName()) continue;
    replace_all(old, "memory_orderS3_", "memory_orderS4_");  // A back-reference counts the address space too.
    if (contents.empty()) contents = read_text(library);
    if (contents.find(old) == std::string::npos) continue;
    function.setName(old);
    changed = true;
  }
  return changed;
}

/// LLVM drops the end of a string for %s whose length is a multiple of 4, and so misplaces the next arguments. Such a
/// string gets a byte of 1, which gcnkit does not print. A string that ends as if it were padded is padded too, with
/// two bytes of 2 where one byte would make a multiple of 4.
std::string_view padding_for(llvm::StringRef text) {
  if (text.empty() || (text.size() % 4 != 0 && text.back() != '\1' && text.back() != '\2')) return "";
  return text.size() % 4 == 3 ? "\2\2" : "\1";
}

bool pad_printed_strings(llvm::Function& printf) {
  bool changed = false;
  for (llvm::User* user : printf.users()) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    for (unsigned i = 1; call != nullptr && i < call->arg_size(); ++i) {
      auto* global = llvm::dyn_cast<llvm::GlobalVariable>(call->getArgOperand(i));
      const auto* literal = global != nullptr && global->hasInitializer()
                                ? llvm::dyn_cast<llvm::ConstantDataArray>(global->getInitializer())
                                : nullptr;
      if (literal == nullptr || !literal->isString()) continue;
      const llvm::StringRef text = literal->getAsString().split('\0').first;
      if (padding_for(text).empty()) continue;
      llvm::Constant* padded =
          llvm::ConstantDataArray::getString(printf.getContext(), text.str().append(padding_for(text)));
      call->setArgOperand(i, new llvm::GlobalVariable(*printf.getParent(), padded->getType(), true,
                                                      llvm::GlobalValue::PrivateLinkage, padded, "padded", nullptr,
                                                      llvm::GlobalValue::NotThreadLocal, global->getAddressSpace()));
      changed = true;
    }
  }
  return changed;
}

/// OpenCL forbids recursion, so clang says of every function that it has none, and LLVM then gives the kernel no stack.
bool admit_recursion(llvm::Module& module) {
  bool changed = false;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || !callers_of(&function).contains(&function)) continue;
    function.removeFnAttr(llvm::Attribute::NoRecurse);
    changed = true;
  }
  return changed;
}

void find_cooperative_kernels(const llvm::Module& module, RepairedProgram& program) {
  const auto meet = callers_of(module.getFunction("grid_sync"));
  const auto initialise = callers_of(module.getFunction("llvm.amdgcn.ds.gws.init"));
  for (const llvm::Function& function : module) {
    if (function.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL || !meet.contains(&function)) continue;
    program.cooperative_kernels.emplace_back(function.getName());
    if (initialise.contains(&function)) program.kernels_with_both.emplace_back(function.getName());
  }
}

}  // namespace

void replace_all(std::string& text, std::string_view old, std::string_view fresh) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(old, done)) != std::string::npos; done = at + old.size()) {
    result.append(text, done, at - done).append(fresh);
  }
  text = result.append(text, done);
}

std::string with_waits_for_write_backs(std::string_view assembly) {
  std::string result;
  bool owes_wait = false;
  for (const llvm::StringRef line : llvm::split(assembly, '\n')) {
    const isa::Opcode& opcode = isa::find_opcode(llvm::getToken(line).first);
    const bool is_wait = opcode.has(Trait::waitcnt) && line.contains("vmcnt(0)");
    if (owes_wait && !is_wait) result += "\ts_waitcnt vmcnt(0)\n";
    owes_wait = opcode.has(Trait::writes_back_l2);
    result.append(line) += '\n';
  }
  return result;
}

RepairedProgram repair_program(const std::string& ir, const std::filesystem::path& library) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(ir, problem, context);
  if (!module) throw Error(ErrorCode::compiler, "cannot read what clang made: " + problem.getMessage().str());

  RepairedProgram program;
  find_cooperative_kernels(*module, program);
  bool changed = use_the_librarys_names(*module, library);
  changed |= admit_recursion(*module);
  if (llvm::Function* printf = module->getFunction("printf")) {
    program.prints = true;
    changed |= pad_printed_strings(*printf);
  }
  if (changed) llvm::raw_string_ostream(program.ir) << *module;
  return program;
}

}  // namespace gcnkit::as
