#include "emulator/cpu/batches.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "emulator/cpu/emitter.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

constexpr const char* wave_mark = "gcn.wave";

/// A batch does not follow a wave's die or its scratch memory, and would end at its first wait.
bool suits_batch(const Placeholder& call) {
  switch (call.site.primitive) {
    case Primitive::input: return call.site.input != Input::die && call.site.input != Input::scratch_offset;
    case Primitive::barrier:
    case Primitive::pace:
    case Primitive::gws:
    case Primitive::matrix: return false;
    default: return true;
  }
}

}  // namespace

bool run_in_batches(const Primitives& primitives, const Shape& shape) {
  constexpr unsigned most_instructions = 1500;
  Emitter context;
  Builder& builder = context.builder;
  const std::vector<Placeholder> calls = Placeholder::all(builder.function, primitives);
  if (builder.function.getInstructionCount() > most_instructions || !llvm::all_of(calls, suits_batch)) {
    return false;
  }
  llvm::BasicBlock& entry = builder.function.getEntryBlock();
  llvm::BasicBlock* start = entry.splitBasicBlock(entry.begin());
  for (llvm::Instruction& each : llvm::make_early_inc_range(*start)) {
    if (llvm::isa<llvm::AllocaInst>(each)) each.moveBefore(entry.getTerminator()->getIterator());
  }
  builder.SetInsertPoint(start->begin());
  const U32 group = context.load<U32>(offsetof(WorkerContext, group_id));
  const U32 wave = context.load<U32>(offsetof(WorkerContext, wave_in_group));
  llvm::cast<llvm::Instruction>(wave.value)->setMetadata(wave_mark, llvm::MDNode::get(builder.getContext(), {}));
  for (const Placeholder& call : calls) {
    if (call.site.primitive != Primitive::input) continue;
    if (call.site.input == Input::wave_in_group) call.replace_with({wave.value});
    if (call.site.input == Input::group_id && call.site.index == 0) call.replace_with({group.value});
  }

  llvm::BasicBlock* end = builder.new_block();
  for (llvm::BasicBlock& block : builder.function) {
    if (llvm::isa_and_present<llvm::ReturnInst>(block.getTerminator())) {
      llvm::ReplaceInstWithInst(block.getTerminator(), llvm::BranchInst::Create(end));
    }
  }
  llvm::BasicBlock* next = builder.new_block();
  llvm::BasicBlock* done = builder.new_block();
  builder.SetInsertPoint(end);
  const U32 left = context.load<U32>(offsetof(WorkerContext, waves_to_follow));
  builder.CreateCondBr((left != 0).value, next, done);
  builder.SetInsertPoint(next);
  const Bit ends_group = wave == detail::waves_in(shape.group) - 1;
  builder.CreateStore((left - 1).value, context.field(offsetof(WorkerContext, waves_to_follow)));
  builder.CreateStore(select(~ends_group, wave + 1, 0).value, context.field(offsetof(WorkerContext, wave_in_group)));
  builder.CreateStore((group + to<U32>(ends_group)).value, context.field(offsetof(WorkerContext, group_id)));
  builder.CreateBr(start);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
  return true;
}

llvm::Instruction* wave_in_batch() {
  for (llvm::Instruction& each : llvm::instructions(Builder::current().function)) {
    if (each.hasMetadata(wave_mark)) return &each;
  }
  return nullptr;
}

}  // namespace gcnkit::cpu
