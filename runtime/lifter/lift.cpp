#include "runtime/lifter/lift.hpp"

#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "asm/isa/descriptor.hpp"
#include "runtime/lifter/builder.hpp"
#include "runtime/lifter/rows/rows.hpp"
#include "runtime/lifter/start.hpp"

namespace gcnkit::lifter {
namespace {

class Lifter {
 public:
  Lifter(const Source& source, FloatMode float_mode, Primitives& primitives)
      : source_(source),
        blocks_(source.flow.blocks),
        wave_(source.program, float_mode, source.shape.lds_bytes, primitives),
        known_(blocks_.size()) {}

  void run() {
    llvm::BasicBlock* entry = builder_.new_block();
    for (size_t i = 0; i < blocks_.size(); ++i) starts_.push_back(builder_.new_block());
    builder_.SetInsertPoint(entry);
    start_wave(wave_, source_.shape);
    const Wave::Known at_start = wave_.end_block();
    if (blocks_[0].predecessors.empty()) known_[0] = at_start;
    builder_.CreateBr(starts_[0]);
    for (unsigned index = 0; index < blocks_.size(); ++index) lift_block(index);
    if (!errors_.empty()) throw Error(fmt::to_string(fmt::join(errors_, "\n")));
  }

 private:
  void lift_block(unsigned index) {
    const isa::Block& block = blocks_[index];
    builder_.SetInsertPoint(starts_[index]);
    wave_.begin_block(std::move(known_[index]));
    set_pc(block.address);
    Bit taken = true;
    for (const Instruction& instruction : block.instructions) {
      set_pc(instruction.address);
      try {
        if (instruction.name().starts_with("s_cbranch_")) {
          taken = branch_condition(wave_, instruction);
        } else if (const Row* row = Rows::all().find(instruction.name())) {
          (*row)(wave_, instruction);
        } else {
          throw Unsupported{};
        }
      } catch (const Unsupported& unsupported) {
        refuse(instruction, unsupported.what);
      }
    }
    if (block.runs_astray) wave_.device.trap(Trap::astray);
    const Wave::Known known = wave_.end_block();
    for (const unsigned next : block.successors) {
      if (next > index && blocks_[next].predecessors.size() == 1) known_[next] = known;
    }
    leave(index, taken);
  }

  void leave(unsigned index, Bit taken) {
    const std::vector<unsigned>& successors = blocks_[index].successors;
    if (successors.empty()) {
      builder_.CreateRetVoid();
    } else if (successors.size() == 1) {
      builder_.CreateBr(edge(index, successors[0]));
    } else {
      builder_.CreateCondBr(taken.value, edge(index, successors[0]), edge(index, successors[1]));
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

  void set_pc(uint64_t address) { wave_.device.set_pc(static_cast<int32_t>(address - source_.program.entry)); }

  void refuse(const Instruction& instruction, const std::string& form) {
    const std::string what = fmt::format("{}{}{}", instruction.opcode->mnemonic, form.empty() ? "" : " ", form);
    if (!refused_.insert(what).second) return;
    errors_.push_back(fmt::format("{}: {} is not supported on the cpu and cuda devices",
                                  source_.program.place(instruction.address), what));
  }

  Builder& builder_ = Builder::current();
  const Source& source_;
  const std::vector<isa::Block>& blocks_;
  Wave wave_;
  std::vector<llvm::BasicBlock*> starts_;
  std::vector<Wave::Known> known_;
  std::set<std::string> refused_;
  std::vector<std::string> errors_;
};

}  // namespace

void lift(const Source& source, FloatMode float_mode, Primitives& primitives) {
  const uint32_t rsrc1 = source.program.rsrc1;
  if (isa::rsrc1::float_round_mode_32.get(rsrc1) != 0 || isa::rsrc1::float_round_mode_16_64.get(rsrc1) != 0) {
    throw Error(
        fmt::format("{} asks for a rounding mode that the cpu and cuda devices do not have: they round to nearest",
                    source.program.title()));
  }
  Lifter(source, float_mode, primitives).run();
}

}  // namespace gcnkit::lifter
