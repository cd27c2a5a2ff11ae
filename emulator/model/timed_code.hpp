// A kernel's instructions, with the little that timing needs of each.
#pragma once

#include <cstdint>
#include <vector>

#include "asm/isa/counters.hpp"
#include "emulator/check/code.hpp"
#include "emulator/model/chips.hpp"

namespace gcnkit::timing {

/// A SIMD issues at most one instruction through each of these in a turn.
enum class Gate : uint8_t { none, scalar, vector, matrix, lds, l1, count };

/// A wave fetches its code in blocks of 2 to this power of bytes.
inline constexpr unsigned block_shift = 5;

struct TimedSite {
  enum class Kind : uint8_t {
    scalar,
    vector,
    matrix,
    lds,
    vector_memory,
    scalar_memory,
    gws,
    wait,
    barrier,
    sleep,
    set_priority,
    idle,  ///< It takes the wave's time and no unit's.
    end,
  };

  Kind kind = Kind::idle;
  Gate gate = Gate::none;
  /// It takes effect at its modelled time, because another wave, or the clock, can tell.
  bool is_ordered = false;
  /// It is a read by which the wave could be waiting for another workgroup.
  bool may_watch = false;
  bool delays_scalars = false;  ///< It is a vector instruction that writes an SGPR.
  bool is_flat = false;
  bool follows_jump = false;  ///< The site before it never runs on into it.
  uint8_t flag_delay = 0;     ///< if it comes straight after the instruction before it
  isa::Counts counts{};       ///< of a wait
  uint16_t cycles = issue_period;
  /// Of a matrix instruction, the cycles until a vector one may follow; of s_setprio, the priority.
  uint16_t value = 0;
  analysis::MemoryEffect effect;
  uint32_t first_block = 0, last_block = 0;  ///< that hold its bytes
};

class TimedCode {
 public:
  TimedCode(const lifter::Program& program, const Chip& chip);

  uint32_t index_at(int32_t pc) const { return indices_[(pc - first_pc_) / 4]; }

  const checker::KernelCode code;
  std::vector<TimedSite> sites;  ///< as in `code`
  /// Whether what a workgroup does may depend on when it runs, or on the others. No sample can stand for such a launch.
  bool depends_on_time = false;
  bool overflows_instruction_cache = false;

 private:
  void find_ordered_sites();

  int32_t first_pc_ = 0;
  std::vector<uint32_t> indices_;
};

}  // namespace gcnkit::timing
