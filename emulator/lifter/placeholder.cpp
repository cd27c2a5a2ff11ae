#include "emulator/lifter/placeholder.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/AssemblyAnnotationWriter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/FormattedStream.h>

#include "asm/support/assert.hpp"

namespace gcnkit::lifter {
namespace {

template <class Blocks>
std::vector<Placeholder> placeholders_in(Blocks&& blocks, const Primitives& primitives) {
  std::vector<Placeholder> found;
  for (llvm::BasicBlock& block : blocks) {
    for (llvm::Instruction& instruction : block) {
      if (const auto placeholder = Placeholder::match(&instruction, primitives)) found.push_back(*placeholder);
    }
  }
  return found;
}

class Annotator : public llvm::AssemblyAnnotationWriter {
 public:
  Annotator(const Primitives& primitives, const Program& program) : primitives_(primitives), program_(program) {}

  void printInfoComment(const llvm::Value& value, llvm::formatted_raw_ostream& out) override {
    const auto call = Placeholder::match(const_cast<llvm::Value*>(&value), primitives_);
    if (!call) return;
    const Site& site = call->site;
    out << " ; " << name_of(site);
    if (!is_pure(site.primitive)) out << " at " << program_.place(program_.entry + site.pc);
  }

 private:
  const Primitives& primitives_;
  const Program& program_;
};

}  // namespace

std::optional<Placeholder> Placeholder::match(llvm::Value* value, const Primitives& primitives) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || !callee->getName().starts_with(prefix)) return std::nullopt;
  return Placeholder{call, primitives.site(llvm::cast<llvm::ConstantInt>(call->getArgOperand(0))->getZExtValue())};
}

std::optional<Placeholder> Placeholder::match(llvm::Value* value, const Primitives& primitives, Primitive primitive) {
  const auto call = match(value, primitives);
  return call && call->site.primitive == primitive ? call : std::nullopt;
}

std::vector<Placeholder> Placeholder::all(llvm::Function& function, const Primitives& primitives) {
  return placeholders_in(function, primitives);
}

std::vector<Placeholder> Placeholder::all(const llvm::Loop& loop, const Primitives& primitives) {
  const auto blocks = loop.getBlocks();
  return placeholders_in(llvm::make_pointee_range(blocks), primitives);
}

Access Placeholder::access() const {
  GCNKIT_ASSERT(site.primitive == Primitive::access);
  Access access{site.access, U64(operand(0)), U64(operand(1)), operand(2), U32(operand(3)), Bit(active().get())};
  unsigned next = 5;
  while (access.data.size() < access.kind.dwords_sent()) access.data.push_back(operand(next++));
  if (access.has_window()) access.window = {U64(operand(next)), U64(operand(next + 1)), U64(operand(next + 2))};
  return access;
}

void Placeholder::replace_with(const ir::Values& results) const {
  GCNKIT_ASSERT(!results.empty() || call->use_empty());
  if (results.size() == 1) call->replaceAllUsesWith(results[0]);
  if (results.size() > 1) {
    llvm::IRBuilder<> before(call);
    ir::Value all = llvm::PoisonValue::get(call->getType());
    for (unsigned i = 0; i < results.size(); ++i) all = before.CreateInsertValue(all, results[i], i);
    call->replaceAllUsesWith(all);
  }
  call->eraseFromParent();
}

std::string annotated_text(const llvm::Function& function, const Primitives& primitives, const Program& program) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  Annotator annotator(primitives, program);
  function.print(stream, &annotator);
  return text;
}

}  // namespace gcnkit::lifter
