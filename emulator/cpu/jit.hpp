#pragma once

#include <memory>

#include "emulator/cpu/context.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cpu {

/// A kernel's native code, in this process for as long as the object lives.
class NativeCode {
 public:
  /// Compiles it, or takes it from the disk cache. Throws Error.
  explicit NativeCode(const lifter::Source& source);
  ~NativeCode();

  WaveFunction function() const { return function_; }
  size_t frame_bytes() const { return frame_bytes_; }

 private:
  struct Library;
  std::unique_ptr<Library> library_;
  WaveFunction function_ = nullptr;
  size_t frame_bytes_ = 0;
};

}  // namespace gcnkit::cpu
