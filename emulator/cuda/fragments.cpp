#include "emulator/cuda/fragments.hpp"

#include <algorithm>

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "emulator/cuda/warp.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

constexpr const char* pure_shuffle_name = "gcn_pure_shuffle";

/// Each thread keeps the register of a pair that matches its own bit, and trades the other.
void swap_with_register_bit(Fragments& fragments, unsigned position, Indices bit, U32 thread) {
  const Indices old = std::exchange(fragments.threads[position], bit);
  const Bit is_upper = bit_at(thread, position);
  std::map<Indices, ir::Value> swapped;
  for (const auto& [indices, value] : fragments.registers) {
    if ((indices & bit) != 0) continue;
    const U32 lower(value), upper(fragments.registers.at(indices | bit));
    if (lower.value == upper.value && ir::known(value)) {
      swapped[indices] = swapped[indices | old] = value;
      continue;
    }
    const U32 received = pure_shuffle(select(is_upper, lower, upper), thread ^ 1U << position);
    swapped[indices] = select(is_upper, received, lower).value;
    swapped[indices | old] = select(is_upper, upper, received).value;
  }
  fragments.registers = std::move(swapped);
}

}  // namespace

U32 indices_of_thread(const ThreadBits& bits, U32 thread) {
  U32 indices = 0;
  for (unsigned position = 0; position < bits.size(); ++position) {
    indices = indices | bit_field(thread, position, 1) * bits[position];
  }
  return indices;
}

U32 pure_shuffle(U32 value, U32 from_thread) {
  Builder& builder = Builder::current();
  llvm::Type* word = builder.getInt32Ty();
  llvm::FunctionCallee shuffle = builder.function.getParent()->getOrInsertFunction(pure_shuffle_name, word, word, word);
  make_pure(*llvm::cast<llvm::Function>(shuffle.getCallee()));
  return U32(builder.CreateCall(shuffle, {value.value, from_thread.value}));
}

void fix_shuffles() {
  Builder& builder = Builder::current();
  llvm::Function* shuffle = builder.function.getParent()->getFunction(pure_shuffle_name);
  if (shuffle == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(shuffle->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    builder.SetInsertPoint(call);
    call->replaceAllUsesWith(Warp::shuffle(U32(call->getArgOperand(0)), U32(call->getArgOperand(1))).value);
    call->eraseFromParent();
  }
}

Fragments Fragments::rearranged(const ThreadBits& wanted, U32 thread) const {
  Fragments result = *this;
  // A bit that must come from the registers takes the place of one that must go there, and its own place if it can.
  const auto is_leaving = [&](Indices bit) { return !llvm::is_contained(wanted, bit); };
  for (const bool in_place : {true, false}) {
    for (unsigned position = 0; position < wanted.size(); ++position) {
      if (llvm::is_contained(result.threads, wanted[position]) || (in_place && !is_leaving(result.threads[position]))) {
        continue;
      }
      const auto spare = std::ranges::find_if(result.threads, is_leaving) - result.threads.begin();
      swap_with_register_bit(result, in_place ? position : spare, wanted[position], thread);
    }
  }
  if (result.threads == wanted) return result;

  ThreadBits sources{};
  for (unsigned position = 0; position < wanted.size(); ++position) {
    sources[position] = 1U << (std::ranges::find(result.threads, wanted[position]) - result.threads.begin());
  }
  const U32 source = indices_of_thread(sources, thread);
  for (auto& [indices, value] : result.registers) {
    if (!ir::known(value)) value = pure_shuffle(U32(value), source).value;
  }
  result.threads = wanted;
  return result;
}

}  // namespace gcnkit::cuda
