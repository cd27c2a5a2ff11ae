#include "emulator/cpu/tiers.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include "asm/analysis/memory_model.hpp"
#include "emulator/cpu/mi300x_sums.hpp"
#include "emulator/cpu/observer.hpp"
#include "emulator/host/compilation.hpp"
#include "emulator/lifter/float_mode.hpp"
#include "emulator/lifter/pass_manager.hpp"

namespace gcnkit::cpu {
namespace {

// These are seconds of compilation.
constexpr double unnoticed_time = 0.5;
constexpr double longest_time = 20;
/// The share of it that earlier launches must have taken, for each of its seconds. It is small, since a kernel that is
/// launched again is likely to be launched often.
constexpr double noticeable_share = 1.0 / 200;

/// Whether GCNKIT_CPU_TIER asks for a tier.
bool is_forced(std::string_view tier) {
  constexpr const char* variable = "GCNKIT_CPU_TIER";
  const char* setting = std::getenv(variable);
  const std::string_view asked = setting != nullptr ? setting : "";
  if (!asked.empty() && asked != "interpreter" && asked != "whole") {
    throw Error(fmt::format("{} must be 'interpreter' or 'whole', and not '{}'", variable, asked));
  }
  return asked == tier;
}

bool may_observe(const isa::Instruction& instruction) { return analysis::memory_effect(instruction).may_observe(); }

/// An access, with its range check, and a long meaning count as many instructions.
double time_to_compile(const isa::ControlFlow& flow) {
  constexpr double at_least = 0.02, per_instruction = 0.0005, heavy = 10;
  double time = at_least;
  for (const isa::Block& block : flow.blocks) {
    for (const isa::Instruction& instruction : block.instructions) {
      const bool is_heavy = instruction.encoding >= isa::Encoding::ds || instruction.has(Trait::transcendental);
      time += per_instruction * (is_heavy ? heavy : 1);
    }
  }
  return time;
}

bool has_grid_barrier(const lifter::Source& source) {
  return (source.program.kernel != nullptr && source.program.kernel->cooperative) ||
         source.any_instruction([](const isa::Instruction& instruction) { return instruction.has(Trait::gws); });
}

CompileObserver watcher_of(const Dispatch& dispatch, const detail::Stop* stop) {
  CompileObserver own = dispatch.on_compile != nullptr ? *dispatch.on_compile : nullptr;
  if (stop == nullptr) return own;
  return [own = std::move(own), stop](std::string_view what, Seconds elapsed) {
    if (own) own(what, elapsed);
    if (stop->requested()) throw Fault(fmt::format("{} {}, while it was being compiled", what, stop->reason()), *stop);
  };
}

lifter::Shape shape_of(const Dispatch& dispatch) {
  auto shape = lifter::Shape::of(dispatch.grid, dispatch.group, dispatch.lds_bytes, *dispatch.program.processor);
  shape.buffers_repeat = dispatch.buffers_repeat;
  shape.exact_mfma = dispatch.exact_mfma;
  if (dispatch.observer != nullptr) shape.watch = dispatch.observer->watch();
  return shape;
}

}  // namespace

std::shared_ptr<const lifter::Source> source_of(const Dispatch& dispatch) {
  auto source = std::make_shared<lifter::Source>(dispatch.program, shape_of(dispatch));
  source->worth_optimising = true;  // The interpreter takes the other kernels.
  if (dispatch.exact_mfma) check_mi300x_covers(*source);
  return source;
}

Engine::Compiled::Compiled(const lifter::Source& source, std::string key)
    : flushes_denormals(lifter::FloatMode::of(source, lifter::FlushSwitch::f32_and_f64).device_flushes_f32),
      communicates(source.any_instruction(may_observe)),
      key_(std::move(key)),
      compile_time_(is_forced("whole") ? 0 : time_to_compile(source.flow)),
      can_be_whole_(source.shape.watch == lifter::Watch::nothing && compile_time_ <= longest_time &&
                    !is_forced("interpreter")),
      loops_(source.has_loop()),
      is_persistent_(loops_ && has_grid_barrier(source)) {}

bool Engine::Compiled::starts_whole(const Dispatch& dispatch) const {
  if (!can_be_whole_ || compile_time_ == 0) return can_be_whole_;
  const bool is_brief = !loops_ && shape_of(dispatch).few_waves;
  if (is_persistent_ || (!is_brief && compile_time_ <= unnoticed_time)) return true;
  if (interpreter_) return interpreted_ > noticeable_share * compile_time_ * compile_time_;
  return lifter::passes_are_dumped() || NativeCode::is_on_disk(key_);
}

void Engine::Compiled::prepare(const Dispatch& dispatch) {
  if (whole() != nullptr) return;
  std::unique_lock lock(compiling_);
  if (starts_whole(dispatch)) {
    lock.unlock();
    compile_whole(dispatch);
  } else if (!interpreter_) {
    interpreter_ = emulation::compile_watched<Interpreter>(
        [source = source_of(dispatch), key = key_] { return std::make_shared<Interpreter>(*source, key); },
        dispatch.program.title(), watcher_of(dispatch, nullptr));
  }
}

void Engine::Compiled::compile_whole(const Dispatch& dispatch, const detail::Stop* stop) {
  const std::lock_guard lock(compiling_);
  if (whole_) return;
  const auto compile = [source = source_of(dispatch), key = key_] {
    return std::make_shared<NativeCode>(source->program, key,
                                        [&](const HostTarget& host) { return generate_object(*source, host); });
  };
  whole_ = emulation::compile_watched<NativeCode>(compile, dispatch.program.title(), watcher_of(dispatch, stop));
  whole_pointer_.store(whole_.get(), std::memory_order_release);
}

}  // namespace gcnkit::cpu
