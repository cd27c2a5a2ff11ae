#pragma once

#include <cstdint>

#include "runtime/lifter/source.hpp"

namespace gcnkit::lifter {

/// Which denormals the lifted code must flush by itself, because the device's own mode does not.
struct DenormalWork {
  bool inputs = false;
  bool results = false;
};

/// What a device's flush-to-zero setting covers: x86 has one switch for fp32 and fp64.
enum class FlushSwitch : uint8_t { f32_alone, f32_and_f64 };

struct FloatMode {
  static FloatMode of(const Source& source, FlushSwitch flush_switch);

  bool device_flushes_f32 = false;
  DenormalWork f32;
  DenormalWork f16_f64;
};

}  // namespace gcnkit::lifter
