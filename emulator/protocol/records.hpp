// What a launch that went wrong leaves behind. Code on an NVIDIA GPU writes these too, so this uses no library.
#pragma once

#include <stdint.h>

#include "emulator/protocol/access_kind.hpp"

namespace gcnkit::emulation {

enum class Activity : uint8_t { running, spinning, s_barrier, gws_barrier, gws_semaphore };

struct WaveRecord {
  uint32_t group = 0;  ///< x + columns * (y + rows * z)
  int32_t pc = 0;      ///< in bytes from the kernel's entry
  uint8_t wave = 0;    ///< in its workgroup
  Activity activity = Activity::running;
  uint8_t resource = 0;
};

enum class Trap : uint8_t { memory, s_trap, astray, wild_jump, gws_resource };

struct FaultRecord {
  WaveRecord wave;
  Trap trap = Trap::memory;
  uint8_t lane = 0;
  AccessKind access;
  uint64_t address = 0;
};

}  // namespace gcnkit::emulation
