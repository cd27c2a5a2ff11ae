// Runs a kernel a step at a time, as bytecode.hpp describes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "asm/analysis/step.hpp"
#include "emulator/cpu/bytecode.hpp"
#include "emulator/cpu/codegen.hpp"

namespace gcnkit::cpu {

class Interpreter {
 public:
  /// Compiles the handlers, or takes them from the disk cache. `key` is the source's. Throws Error.
  Interpreter(const lifter::Source& source, const std::string& key) : Interpreter(source, key, Bytecode(source)) {}

  /// Does what a WaveFunction does.
  void run(WorkerContext& context) const;
  size_t frame_bytes() const { return constant_bytes() + 2 * file_bytes_ + handlers_.frame_bytes(); }

 private:
  struct StepBlock {
    unsigned first = 0, end = 0;  ///< its steps
    int32_t pc = 0;
    int32_t last_pc = 0;
    std::vector<unsigned> successors;
    bool runs_astray = false;
    bool is_computed = false;
    bool watches = false;  ///< It has a read by which the wave may be waiting for another.
  };
  /// What an observer is told of a step.
  struct StepFacts {
    isa::Operand choice{};  ///< as in Observer::Position
    std::vector<analysis::Range> written{};
  };

  Interpreter(const lifter::Source& source, const std::string& key, const Bytecode& code);

  size_t constant_bytes() const { return constants_.size() * sizeof(uint64_t); }
  uint64_t run_steps(const StepBlock& block, WorkerContext& context, RegisterFile& file) const;
  uint64_t run_observed_steps(const StepBlock& block, WorkerContext& context, RegisterFile& file) const;
  void show(std::span<const analysis::Range> registers, WorkerContext& context, const RegisterFile& file) const;
  unsigned jump_target(const StepBlock& from, uint64_t distance, WorkerContext& context) const;

  NativeCode handlers_;
  lifter::Watch watch_;
  Step start_;
  std::vector<StepBlock> blocks_;
  std::vector<Step> steps_;
  std::vector<uint64_t> constants_;  ///< as they lie before the file, which they leave aligned
  size_t file_bytes_;
  // These are for an observer.
  std::vector<StepFacts> facts_;
  std::vector<analysis::Range> written_at_start_;
  unsigned first_agpr_;
};

}  // namespace gcnkit::cpu
