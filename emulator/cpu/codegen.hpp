// From a kernel to code for the host, and from that to a function in this process.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "emulator/cpu/bytecode.hpp"
#include "emulator/cpu/context.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cpu {

/// The one symbol of an object file that is looked up.
inline constexpr const char* entry_name = "entry";

/// The processor that code is generated for: this one, less any features that GCNKIT_CPU_FEATURES turns off.
struct HostTarget {
  static HostTarget get();

  std::string cpu;
  std::string features;
};

/// An object file whose entry is a WaveFunction, in which a thread runs a whole wave as vectors of 64 lanes. Throws
/// Error.
std::string generate_object(const lifter::Source& source, const HostTarget& host);

/// An object file whose entry is an array with the Handler of each form, and then the one that starts a wave. That of a
/// form which does nothing is null. Throws Error.
std::string generate_handlers(const lifter::Source& source, const Bytecode& code, const HostTarget& host);

/// An object file, in this process for as long as this lives.
class NativeCode {
 public:
  /// Generates it, unless the disk cache has it under `key`. Throws Error.
  NativeCode(const lifter::Program& program, const std::string& key,
             const std::function<std::string(const HostTarget&)>& generate);
  static bool is_on_disk(const std::string& key);

  template <class Pointer>
  Pointer entry() const {
    return reinterpret_cast<Pointer>(entry_);
  }
  size_t frame_bytes() const { return frame_bytes_; }

 private:
  std::shared_ptr<void> jit_;  ///< It owns the code.
  void* entry_ = nullptr;
  size_t frame_bytes_ = 0;
};

}  // namespace gcnkit::cpu
