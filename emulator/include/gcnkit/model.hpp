// The timing model: what a kernel would cost on the AMD chip that its target names. Every figure here is an estimate.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/code_object.hpp>
#include <gcnkit/kernel.hpp>
#include <gcnkit/launch.hpp>
#include <gcnkit/target.hpp>

namespace gcnkit {

/// The parts of a chip that can bound a kernel. Those up to `l1` belong to a compute unit.
enum class Unit : uint8_t { scalar, vector, matrix, lds, l1, l2, last_cache, memory, atomics, dispatcher };
/// "vector ALU"
std::string_view name_of(Unit unit);

struct InstructionCost {
  Unit unit = Unit::scalar;
  /// From one such instruction of a wave to the next, with no conflict and no miss. A branch is not taken.
  unsigned cycles = 0;
  unsigned latency = 0;  ///< of a read that hits the nearest cache, or LDS; otherwise 0
};

/// Needs no run. The result is empty for a word that is no mnemonic.
std::optional<InstructionCost> instruction_cost(const Processor& processor, std::string_view mnemonic);
/// "16 cycles of the vector ALU"
std::string describe(const InstructionCost& cost);

/// Why a wave did not issue its next instruction. The first four wait for a counter, and the next five for a busy unit.
enum class Stall : uint8_t {
  vector_memory,
  lds,
  scalar_memory,
  gws,
  scalar_busy,
  vector_busy,
  matrix_busy,
  lds_busy,
  l1_busy,
  barrier,
  sleep,
  branch,  ///< The wave fetches from the target of a branch that it took.
  fetch,   ///< The instruction cache missed.
  hazard,  ///< A scalar instruction waits for a result of the instruction before it.
};
/// "vector memory"
std::string_view name_of(Stall stall);

/// Sums over all the waves of a launch.
struct LineEstimate {
  struct Cause {
    Stall stall;
    uint64_t cycles;
  };
  struct Awaited {
    SourceLocation location;
    std::string instruction;
    uint64_t cycles;
  };

  SourceLocation location;
  std::string instruction;  ///< the line's first
  uint64_t executions = 0;
  uint64_t issue_cycles = 0;
  uint64_t stall_cycles = 0;
  uint64_t bank_conflicts = 0;       ///< the cycles of LDS beyond the least possible
  uint64_t transactions = 0;         ///< the cache lines that its accesses touch
  std::vector<Cause> stalls{};       ///< the longest first
  std::vector<Awaited> waits_for{};  ///< the accesses that finished last in its waits; the longest first
};

/// What one wave did for a while.
struct TimelineSlice {
  uint64_t start = 0;  ///< in cycles
  uint64_t end = 0;
  uint32_t group = 0;
  uint32_t line = 0;  ///< in Estimate::lines
  uint8_t wave = 0;
  uint8_t simd = 0;
  uint8_t slot = 0;          ///< of that SIMD
  Unit unit = Unit::scalar;  ///< that it issued to, unless it stalled
  std::optional<Stall> stall{};
};

struct Estimate {
  struct Use {
    Unit unit;
    double share;  ///< of `cycles` in which it was busy, in the compute units that had work
  };
  struct Traffic {
    Unit unit;
    uint64_t bytes;  ///< that it delivered or took
  };

  std::string kernel;
  std::string card;  ///< "MI300X"
  double clock_hz = 0;
  uint64_t cycles = 0;    ///< from the start of the first wave to the end of the last
  Seconds time{};         ///< with the cost of a launch that is timed alone, as Event::wait gives it
  Seconds queued_time{};  ///< with the cost of a launch that follows another at once
  /// The name of the busiest unit; or "latency" if none is busy enough to matter, or "launch" if that takes longest.
  std::string bound;
  std::vector<Use> units;
  std::vector<Traffic> traffic;
  unsigned compute_units = 0;  ///< that had work
  unsigned waves_per_cu = 0;   ///< the most at once
  uint64_t groups = 0;
  uint64_t timed_groups = 0;            ///< Fewer than `groups` means that they were a sample.
  std::vector<LineEstimate> lines;      ///< those that ran, in the order of the code
  std::vector<TimelineSlice> timeline;  ///< of the first compute unit, up to a limit of 100,000 slices
};

struct EstimateOptions {
  /// Whether a long launch may be judged by a sample of its workgroups.
  bool samples = true;
  /// If false, the buffers hold anything afterwards, and a sampled launch is spared its run on the CPU.
  bool keeps_results = true;
  bool timeline = false;
};

/// Runs a launch on the `model` device, and waits for it. Throws as a launch does.
Estimate estimate(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                  const EstimateOptions& options = {});

/// Whether the kernel can come to s_memtime or s_memrealtime, which mean something only on a card and on `model`.
bool reads_clock(const Kernel& kernel);

/// The totals and a table of the lines, as `gcnkit run --profile` prints them.
std::string profile_text(const Estimate& estimate);
/// Everything but the timeline.
std::string to_json(const Estimate& estimate);
std::string timeline_svg(const Estimate& estimate);
/// The timeline in Chrome's trace format, which Perfetto opens.
std::string timeline_trace(const Estimate& estimate);

}  // namespace gcnkit
