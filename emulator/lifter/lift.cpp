#include "emulator/lifter/lift.hpp"

#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "asm/analysis/loops.hpp"
#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/pacing.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {
namespace {

class Lifter {
 public:
  Lifter(const Source& source, FloatMode float_mode, Primitives& primitives)
      : source_(source),
        blocks_(source.flow.blocks),
        wave_(source.program, float_mode, source.shape.lds_bytes, primitives, registers_),
        known_(blocks_.size()) {}

  void run() {
    llvm::BasicBlock* entry = builder_.new_block();
    for (size_t i = 0; i < blocks_.size(); ++i) starts_.push_back(builder_.new_block());
    builder_.SetInsertPoint(entry);
    const Bit exists = start_wave(wave_, source_.shape);
    const WaveBuilder::Known at_start = wave_.end_block();
    if (blocks_[0].predecessors.empty()) known_[0] = at_start;
    llvm::BasicBlock* absent = builder_.new_block();
    builder_.CreateCondBr(exists.value, starts_[0], absent);
    builder_.SetInsertPoint(absent);
    wave_.device.statement(Primitive::end);
    builder_.CreateRetVoid();
    for (unsigned index = 0; index < blocks_.size(); ++index) lift_block(index);
    refusals_.throw_if_any();
  }

 private:
  void lift_block(unsigned index) {
    const isa::Block& block = blocks_[index];
    builder_.SetInsertPoint(starts_[index]);
    wave_.begin_block(std::move(known_[index]));
    set_pc(block.address);
    wave_.exit = {};
    if (!wave_.float_mode.skips_across_blocks) wave_.set_vskip(false);
    unsigned indexing = indexing_[index];
    for (const Instruction& instruction : block.instructions) {
      set_pc(instruction.address);
      if (paced_writes_.contains(instruction.address)) wave_.device.statement(Primitive::pace);
      try {
        lift_instruction(wave_, instruction, indexing);
      } catch (const Unsupported& unsupported) {
        refusals_.add(instruction, unsupported.what);
      }
      indexing = indexing_after(instruction, indexing);
    }
    if (block.runs_astray) wave_.device.trap(Trap::astray);
    const WaveBuilder::Known known = wave_.end_block();
    for (const unsigned next : block.successors) {
      if (next > index && blocks_[next].predecessors.size() == 1) known_[next] = known;
    }
    if (block.is_computed) return leave_by_address(index);
    leave(index);
  }

  /// The successors are all the places that the address could be.
  void leave_by_address(unsigned index) {
    const U64 distance = wave_.exit.address.value_or(0) - wave_.entry_address();
    llvm::BasicBlock* astray = builder_.new_block();
    llvm::SwitchInst* choice = builder_.CreateSwitch(distance.value, astray);
    for (const unsigned next : blocks_[index].successors) {
      choice->addCase(builder_.getInt64(blocks_[next].address - source_.program.entry), edge(index, next));
    }
    builder_.SetInsertPoint(astray);
    wave_.device.trap(Trap::wild_jump);
    builder_.CreateRetVoid();
  }

  void leave(unsigned index) {
    const std::vector<unsigned>& successors = blocks_[index].successors;
    if (successors.empty()) {
      builder_.CreateRetVoid();
    } else if (successors.size() == 1) {
      builder_.CreateBr(edge(index, successors[0]));
    } else {
      builder_.CreateCondBr(wave_.exit.taken.value_or(true).value, edge(index, successors[0]),
                            edge(index, successors[1]));
    }
  }

  /// Every loop has a backward edge, and each of those gets a poll.
  llvm::BasicBlock* edge(unsigned from, unsigned to) {
    if (to > from) return starts_[to];
    const llvm::IRBuilderBase::InsertPointGuard guard(builder_);
    llvm::BasicBlock* edge = builder_.new_block();
    builder_.SetInsertPoint(edge);
    wave_.device.poll(false);
    builder_.CreateBr(starts_[to]);
    return edge;
  }

  void set_pc(uint64_t address) {
    wave_.device.set_instruction(static_cast<int32_t>(address - source_.program.entry),
                                 watching_reads_.contains(address));
  }

  Builder& builder_ = Builder::current();
  const Source& source_;
  const std::vector<isa::Block>& blocks_;
  const std::set<uint64_t> watching_reads_ = analysis::watching_reads(source_.flow);
  const std::set<uint64_t> paced_writes_ = paced_writes(source_);
  Refusals refusals_{source_.program};
  const std::vector<unsigned> indexing_ = indexing_of_blocks(source_.flow, refusals_);
  Registers registers_;
  WaveBuilder wave_;
  std::vector<llvm::BasicBlock*> starts_;
  std::vector<WaveBuilder::Known> known_;
};

}  // namespace

void Refusals::add(const Instruction& instruction, const std::string& form) {
  const std::string what = fmt::format("{}{}{}", instruction.opcode->mnemonic, form.empty() ? "" : " ", form);
  if (!refused_.insert(what).second) return;
  errors_.push_back(
      fmt::format("{}: {} is not supported on the cpu and cuda devices", program_.place(instruction.address), what));
}

void Refusals::throw_if_any() const {
  if (!errors_.empty()) throw Error(ErrorCode::unsupported, fmt::to_string(fmt::join(errors_, "\n")));
}

std::vector<unsigned> indexing_of_blocks(const isa::ControlFlow& flow, Refusals& refusals) {
  std::vector<unsigned> at_start(flow.blocks.size());
  std::vector<bool> reached(flow.blocks.size());
  for (unsigned index = 0; const isa::Block& block : flow.blocks) {
    reached[index] = true;
    unsigned indexing = at_start[index++];
    for (const Instruction& instruction : block.instructions) indexing = indexing_after(instruction, indexing);
    for (const unsigned next : block.successors) {
      if (reached[next] && at_start[next] != indexing) {
        refusals.add(block.instructions.back(), "to where register indexing is on along only some paths");
      }
      reached[next] = true;
      at_start[next] = indexing;
    }
  }
  return at_start;
}

void lift(const Source& source, FloatMode float_mode, Primitives& primitives) {
  Lifter(source, float_mode, primitives).run();
}

}  // namespace gcnkit::lifter
