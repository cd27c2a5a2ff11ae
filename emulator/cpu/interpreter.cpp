#include "emulator/cpu/interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "asm/analysis/loops.hpp"
#include "asm/support/bytes.hpp"
#include "emulator/lifter/registers.hpp"

namespace gcnkit::cpu {
namespace {

/// What decides which of its sources, or which lane, an instruction takes its result from.
isa::Operand choice_of(const isa::Instruction& instruction) {
  if (instruction.has(Trait::reads_lane)) return instruction.src[1];
  if (!instruction.has(Trait::selects)) return {};
  return instruction.has(Trait::scalar) ? isa::Operand{.kind = isa::Operand::Kind::special, .index = isa::reg::scc}
                                        : instruction.src[2];
}

/// An indexed result, and the stack of a fork, may be anywhere in their file.
std::vector<analysis::Range> registers_written(const Processor& processor, const isa::Instruction& instruction,
                                               unsigned indexing, unsigned vector_registers) {
  const auto named = analysis::summarise(processor, instruction).writes;
  std::vector<analysis::Range> written(named.begin(), named.end());
  const bool forks = instruction.opcode->flow == isa::Flow::fork || instruction.opcode->flow == isa::Flow::join;
  const bool is_vector = instruction.has(Trait::vector_alu);
  if (forks || instruction.has(Trait::relative_result) || (is_vector && indexing != 0)) {
    const unsigned vgprs = std::min<unsigned>(vector_registers, analysis::first_agpr - analysis::first_vgpr);
    written.push_back(is_vector ? analysis::range(analysis::first_vgpr, vgprs) : analysis::scalar_registers);
  }
  return written;
}

uint64_t pair_at(const RegisterFile& file, unsigned index) {
  return uint64_t{file.scalars[index + 1]} << 32 | file.scalars[index];
}

uint64_t value_of(const isa::Operand& operand, const RegisterFile& file) {
  if (operand.kind == isa::Operand::Kind::special) return operand.index == isa::reg::scc ? file.scc : 0;
  if (operand.kind != isa::Operand::Kind::sgpr) return operand.bits;
  return operand.dwords == 2 ? pair_at(file, operand.index) : file.scalars[operand.index];
}

/// Does what the lifter's pass `polls` has compiled code do on a backward edge. To learn whether a turn is idle, it
/// copies the registers, and compares them when the wave next comes to that edge.
class TurnCounter {
 public:
  TurnCounter(WorkerContext& context, RegisterFile& file, std::span<std::byte> copy)
      : context_(context), file_(file), copy_(copy) {}

  void end_turn(int32_t pc, bool watched) {
    const bool had_effect = std::exchange(file_.had_effect, 0) != 0;
    const bool waits = std::exchange(file_.slept, 0) != 0 || (watched && !had_effect);
    turns_left_ -= waits ? turns_in_a_wait : 1;
    if (turns_left_ > 0) return;
    if (!had_effect && copied_at_ == nowhere) {
      std::memcpy(copy_.data(), &file_, copy_.size());
      copied_at_ = pc;
      return;
    }
    const bool idle = !had_effect && copied_at_ == pc && std::memcmp(copy_.data(), &file_, copy_.size()) == 0;
    if (!idle) copied_at_ = nowhere;
    turns_left_ = context_.callbacks.poll(&context_, pc, idle ? 1 : 0);
  }

 private:
  static constexpr int32_t nowhere = -1;  ///< No instruction has an odd address.

  WorkerContext& context_;
  RegisterFile& file_;
  std::span<std::byte> copy_;
  int32_t copied_at_ = nowhere;
  int32_t turns_left_ = turns_between_polls;
};

}  // namespace

Interpreter::Interpreter(const lifter::Source& source, const std::string& key, const Bytecode& code)
    : handlers_(source.program, "handlers " + key,
                [&](const HostTarget& host) { return generate_handlers(source, code, host); }),
      watch_(source.shape.watch),
      constants_(align_up(code.constants.size(), alignof(RegisterFile) / sizeof(uint64_t))),
      file_bytes_(sizeof(RegisterFile) + code.vector_registers * sizeof(Lanes)),
      first_agpr_(lifter::vector_index(source.program, {.kind = isa::Operand::Kind::agpr})) {
  const lifter::Program& program = source.program;
  const auto* handlers = handlers_.entry<const Handler*>();
  start_.handler = handlers[code.forms.size()];
  std::ranges::copy(code.constants, constants_.rbegin());
  const std::set<uint64_t> watching_reads = analysis::watching_reads(source.flow);
  for (size_t next = 0; const isa::Block& block : source.flow.blocks) {
    StepBlock& own = blocks_.emplace_back(StepBlock{.first = static_cast<unsigned>(steps_.size()),
                                                    .successors = block.successors,
                                                    .runs_astray = block.runs_astray,
                                                    .is_computed = block.is_computed});
    own.last_pc = own.pc = static_cast<int32_t>(block.address - program.entry);
    for (const isa::Instruction& instruction : block.instructions) {
      Step step = code.steps[next];
      const unsigned indexing = code.forms[code.step_forms[next]].indexing;
      step.handler = handlers[code.step_forms[next++]];
      own.last_pc = step.pc;
      own.watches |= watching_reads.contains(instruction.address);
      if (step.handler != nullptr || watch_ != lifter::Watch::nothing) steps_.push_back(step);
      if (watch_ != lifter::Watch::nothing) facts_.push_back({choice_of(instruction)});
      if (watch_ != lifter::Watch::values) continue;
      facts_.back().written = registers_written(*program.processor, instruction, indexing, code.vector_registers);
    }
    own.end = steps_.size();
  }
  const auto at_launch = analysis::registers_at_launch(*program.processor, program.rsrc2);
  written_at_start_.assign(at_launch.begin(), at_launch.end());
  written_at_start_.push_back(analysis::exec);
}

// A wave's stack may be abandoned at any callback, so nothing here owns memory elsewhere.
void Interpreter::run(WorkerContext& context) const {
  auto* memory = static_cast<std::byte*>(
      __builtin_alloca_with_align(constant_bytes() + 2 * file_bytes_, 8 * alignof(RegisterFile)));
  std::ranges::copy(std::as_bytes(std::span(constants_)), memory);
  memory += constant_bytes();
  std::memset(memory, 0, file_bytes_);
  RegisterFile& file = *new (memory) RegisterFile{};
  TurnCounter turns(context, file, {memory + file_bytes_, file_bytes_});

  start_.handler(&context, &file, &start_);
  if (watch_ == lifter::Watch::values) {
    context.callbacks.step(&context, 0, pair_at(file, isa::reg::exec), 0);
    show(written_at_start_, context, file);
  }
  bool watched = false;
  for (unsigned index = 0;;) {
    const StepBlock& block = blocks_[index];
    const uint64_t exit =
        watch_ == lifter::Watch::nothing ? run_steps(block, context, file) : run_observed_steps(block, context, file);
    if (block.runs_astray) {
      context.callbacks.trap(&context, block.last_pc, static_cast<uint32_t>(emulation::Trap::astray));
    }
    if (block.successors.empty() && !block.is_computed) return;
    const unsigned next = block.is_computed ? jump_target(block, exit, context)
                          : exit != 0       ? block.successors.front()
                                            : block.successors.back();
    watched |= block.watches;
    if (next <= index) turns.end_turn(block.last_pc, std::exchange(watched, false));
    index = next;
  }
}

uint64_t Interpreter::run_steps(const StepBlock& block, WorkerContext& context, RegisterFile& file) const {
  uint64_t exit = 1;
  for (const Step& step : std::span(steps_).subspan(block.first, block.end - block.first)) {
    exit = step.handler(&context, &file, &step);
  }
  return exit;
}

uint64_t Interpreter::run_observed_steps(const StepBlock& block, WorkerContext& context, RegisterFile& file) const {
  uint64_t exit = 1;
  for (unsigned i = block.first; i < block.end; ++i) {
    const Step& step = steps_[i];
    context.callbacks.step(&context, step.pc, pair_at(file, isa::reg::exec), value_of(facts_[i].choice, file));
    if (step.handler != nullptr) exit = step.handler(&context, &file, &step);
    if (watch_ == lifter::Watch::values) show(facts_[i].written, context, file);
  }
  return exit;
}

void Interpreter::show(std::span<const analysis::Range> registers, WorkerContext& context,
                       const RegisterFile& file) const {
  const auto* vectors = reinterpret_cast<const Lanes*>(&file + 1);
  for (const analysis::Range range : registers) {
    for (unsigned number = range.first; number < range.end; ++number) {
      if (number >= analysis::first_agpr) {
        context.data[0] = vectors[first_agpr_ + number - analysis::first_agpr];
      } else if (number >= analysis::first_vgpr) {
        context.data[0] = vectors[number - analysis::first_vgpr];
      } else {
        context.data[0].fill(number == analysis::scc_number ? file.scc : file.scalars[number]);
      }
      context.callbacks.show(&context, number);
    }
  }
}

/// The successors are all the places that the address could be.
unsigned Interpreter::jump_target(const StepBlock& from, uint64_t distance, WorkerContext& context) const {
  const auto target = std::ranges::find_if(
      from.successors, [&](unsigned next) { return blocks_[next].pc == static_cast<int64_t>(distance); });
  if (target == from.successors.end()) {
    context.callbacks.trap(&context, from.last_pc, static_cast<uint32_t>(emulation::Trap::wild_jump));
  }
  return *target;
}

}  // namespace gcnkit::cpu
