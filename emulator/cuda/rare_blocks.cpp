// The careful form of a division or an exponential is several times as long as the quick one, and nearly never runs.
// But ptxas ignores the order of blocks and leaves it in the middle of the quick code, which then overflows the cache
// of instructions. So such a block becomes a function, and LLVM merges those that are alike.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/ProfDataUtils.h>

#include "emulator/cuda/passes.hpp"
#include "emulator/cuda/warp.hpp"

namespace gcnkit::cuda {
namespace {

using lifter::Builder;

bool is_rarely_reached(const llvm::BasicBlock& block) {
  constexpr unsigned least_odds = 100;
  const llvm::BasicBlock* test = block.getSinglePredecessor();
  llvm::SmallVector<uint32_t, 2> weights;
  if (test == nullptr || !llvm::extractBranchWeights(*test->getTerminator(), weights) || weights.size() != 2) {
    return false;
  }
  const unsigned side = test->getTerminator()->getSuccessor(0) == &block ? 0 : 1;
  return weights[side] < weights[1 - side] / least_odds;
}

bool is_arithmetic(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call != nullptr && call->isInlineAsm()) {
    return !llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->hasSideEffects() && !call->isConvergent();
  }
  return !llvm::isa<llvm::PHINode>(instruction) && !instruction.mayReadOrWriteMemory() &&
         (call == nullptr || !call->isConvergent());
}

void outline(llvm::BasicBlock& block, const std::string& name) {
  const auto body = llvm::to_vector(llvm::make_pointer_range(llvm::drop_end(block)));
  const auto is_outside = [&](const llvm::Value* value) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    return instruction != nullptr && (instruction->getParent() != &block || instruction->isTerminator());
  };
  llvm::SmallSetVector<llvm::Value*, 8> inputs;
  lifter::ir::Values outputs;
  for (llvm::Instruction* each : body) {
    inputs.insert_range(llvm::make_filter_range(each->operand_values(), is_outside));
    if (llvm::any_of(each->users(), is_outside)) outputs.push_back(each);
  }
  constexpr size_t cost_of_call = 8;
  if (outputs.empty() || body.size() < 2 * (inputs.size() + outputs.size()) + cost_of_call) return;

  const auto copy_body = [&](const lifter::ir::Values& parameters) {
    llvm::DenseMap<llvm::Value*, llvm::Value*> copies;
    for (const auto [input, parameter] : llvm::zip(inputs, parameters)) copies[input] = parameter;
    for (llvm::Instruction* each : body) {
      llvm::Instruction* copy = Builder::current().Insert(each->clone());
      for (llvm::Use& operand : copy->operands()) operand = copies.lookup_or(operand, operand.get());
      copies[each] = copy;
    }
    lifter::ir::Values results;
    for (llvm::Value* output : outputs) results.push_back(copies.lookup(output));
    return results;
  };
  Builder::current().SetInsertPoint(block.getTerminator());
  const lifter::ir::Values results = call_routine(name, {inputs.begin(), inputs.end()}, copy_body);
  for (const auto [output, result] : llvm::zip(outputs, results)) output->replaceAllUsesWith(result);
  for (llvm::Instruction* each : llvm::reverse(body)) each->eraseFromParent();
}

}  // namespace

void outline_rare_blocks(lifter::Translation& translation) {
  for (const auto& [number, block] : llvm::enumerate(translation.builder.function)) {
    if (is_rarely_reached(block) && llvm::all_of(llvm::drop_end(block), is_arithmetic)) {
      outline(block, "gcn_rare_" + std::to_string(number));
    }
  }
  translation.llvm_pass({}, "mergefunc").run();
}

}  // namespace gcnkit::cuda
