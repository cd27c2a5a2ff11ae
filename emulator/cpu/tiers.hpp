// Chooses between the two ways to run a kernel: at once in the interpreter, or several times faster after LLVM has
// compiled it whole. A kernel is compiled whole
//
// - before its first launch, if that is quick, or is on disk, or its waves are persistent;
// - before a later launch, once the earlier ones have taken a noticeable time;
// - during a launch, if the workgroups that are left would take longer than the compilation;
// - if a launch of few workgroups has run for as long as the compilation would take, and they have yet to end. A wave
//   cannot change from one way to the other, so such a launch is *on trial*: it is undone, and starts again.
//
// One that is observed, or too long for LLVM, is always interpreted.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "emulator/cpu/codegen.hpp"
#include "emulator/cpu/engine.hpp"
#include "emulator/cpu/interpreter.hpp"

namespace gcnkit::cpu {

/// The dispatch's kernel, decoded.
std::shared_ptr<const lifter::Source> source_of(const Dispatch& dispatch);

class Engine::Compiled {
 public:
  /// Compiles nothing yet. `key` is the source's.
  Compiled(const lifter::Source& source, std::string key);

  /// Compiles what a launch should start with. Throws Error.
  void prepare(const Dispatch& dispatch);

  /// At least one of these is not null after prepare(). Neither changes once it is set.
  const NativeCode* whole() const { return whole_pointer_.load(std::memory_order_acquire); }
  const Interpreter* interpreter() const { return interpreter_.get(); }

  Seconds compile_time() const { return Seconds(compile_time_); }
  /// Whether one wave may run for long enough to pay for it. A kernel that uses GWS is never interpreted then.
  bool may_run_long() const { return can_be_whole_ && loops_; }
  void count_interpreted(Seconds time) { interpreted_ += time.count(); }
  /// Whether a launch that would be interpreted for so much longer should stop to compile.
  bool pays_to_compile(Seconds left) const {
    return can_be_whole_ && interpreted_ + left.count() > 1.5 * compile_time_;
  }
  /// `stop` is that of the launch, if it is under way. Throws Error.
  void compile_whole(const Dispatch& dispatch, const detail::Stop* stop = nullptr);

  const bool flushes_denormals;
  /// Whether a workgroup may wait for another. If not, a thread can finish each before it begins the next.
  const bool communicates;

 private:
  bool starts_whole(const Dispatch& dispatch) const;

  const std::string key_;
  const double compile_time_;  ///< an estimate in seconds, or 0 if it is not to count
  const bool can_be_whole_;
  const bool loops_;
  const bool is_persistent_;
  std::atomic<double> interpreted_ = 0;  ///< the seconds of the launches so far

  std::mutex compiling_;
  std::shared_ptr<const Interpreter> interpreter_;
  std::shared_ptr<const NativeCode> whole_;
  std::atomic<const NativeCode*> whole_pointer_ = nullptr;
};

}  // namespace gcnkit::cpu
