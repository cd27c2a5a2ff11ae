#pragma once

#include <string>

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

}  // namespace gcnkit::cpu
