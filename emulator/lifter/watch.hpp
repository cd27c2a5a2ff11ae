// What compiled code tells an observer: the checker, the tracer or the profiler.
#pragma once

#include <cstdint>

#include <gcnkit/assumptions.hpp>

#include "emulator/protocol/access_kind.hpp"

namespace gcnkit::lifter {

/// How much it tells: each instruction and access, and perhaps each register that is written.
enum class Watch : uint8_t { nothing, steps, values };

/// What a row tells an observer when an instruction is about to do what its author may not expect, or what
/// its access does not show.
struct Remark {
  enum class Kind : uint8_t { misaligned, negative_lds_base, unbound_descriptor, assumption, scratch_descriptor };

  Kind kind{};
  emulation::Space space{};
  uint8_t alignment = 0;  ///< that a misaligned address is rounded down to
  Assumption::Id assumption{};
};
static_assert(sizeof(Remark) == sizeof(uint32_t), "compiled code passes one as a constant");

}  // namespace gcnkit::lifter
