// From a kernel to code for the host, and from that to a function in this process.
#pragma once

#include <memory>
#include <string>

#include "emulator/cpu/context.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cpu {

inline constexpr const char* wave_function_name = "wave";

/// The processor that code is generated for: this one, less any features that GCNKIT_CPU_FEATURES turns off.
struct HostTarget {
  static HostTarget get();

  std::string cpu;
  std::string features;
};

/// An object file with one WaveFunction, in which a thread runs a whole wave as vectors of 64 lanes. Throws Error.
std::string generate_object(const lifter::Source& source, const HostTarget& host);

/// A kernel's native code, in this process for as long as the object lives.
class NativeCode {
 public:
  /// Compiles it, or takes it from the disk cache. Throws Error.
  explicit NativeCode(const lifter::Source& source);

  WaveFunction function() const { return function_; }
  size_t frame_bytes() const { return frame_bytes_; }

 private:
  std::shared_ptr<void> jit_;  ///< It owns the code.
  WaveFunction function_ = nullptr;
  size_t frame_bytes_ = 0;
};

}  // namespace gcnkit::cpu
