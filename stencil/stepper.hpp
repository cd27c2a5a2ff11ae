// A stencil on one device: its kernel, its fields, and the means to take steps.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/device.hpp>

#include "stencil/update.hpp"

namespace gcnkit::schedules {

/// `fixed`: cells nearer to the edge than Update::reach keep their values. `zero`: 0 lies outside. `periodic`: it
/// wraps.
enum class Edge : uint8_t { fixed, zero, periodic };

/// One cell of one changing field. Its indices are ordered as an Offset's are.
struct Point {
  unsigned field = 0;
  std::array<uint64_t, max_axes> cell{};
};

/// All that a kernel is generated from. A rank's slab is a task of its own, whose first axis includes the halos.
struct Task {
  Update update;
  std::vector<uint64_t> shape;  ///< 1 to 3 axes, in NumPy's order
  std::array<Edge, max_axes> edges{};
  /// At the end of each step, each source adds a value to its cell, in this order. Then each receiver reads its own.
  std::vector<Point> sources{};
  std::vector<Point> receivers{};
  /// If there is any, this text is run in place of the generated one, of which it is an edited copy.
  std::string kernel_source{};
  std::string kernel_name{};
};

/// Each but `plain`, which is `bands` with one step a pass, is explained in kernels/stencil.
enum class Schedule : uint8_t { best, plain, bands, pencils, strips, tiles, resident };
inline constexpr std::array<std::string_view, 7> schedule_names{"best",   "plain", "bands",   "pencils",
                                                                "strips", "tiles", "resident"};

/// A schedule and its shape. Every plan gives the same bits. A figure of 0 is left to choose_plan.
struct Plan {
  /// Asks for a figure to be 0.
  static constexpr unsigned none = UINT32_MAX;

  Schedule schedule = Schedule::best;
  unsigned depth = 0;     ///< steps in a pass
  unsigned columns = 0;   ///< cells in a lane along the last axis: 1, 2 or 4; of `bands`, in a row of a block
  unsigned rows = 0;      ///< rows in a wave of a tile or of a 3-D strip; of `bands`, in a plane of a block
  unsigned waves = 0;     ///< waves in a workgroup
  unsigned groups = 0;    ///< the most workgroups to launch
  unsigned ahead = 0;     ///< planes that a strip loads into its registers early
  unsigned turns = 0;     ///< how often the loop of a strip is unrolled
  unsigned planes = 0;    ///< of a block of `bands`, or of a resident brick
  unsigned shares = 0;    ///< steps of a 3-D strip that pass their rows between waves at one barrier
  unsigned prefetch = 0;  ///< how many planes early a strip draws its cells into the L2, if at all
  unsigned inner = 0;     ///< 1 if the loop of a strip serves only the field's interior
  unsigned await = 0;     ///< 1 if a strip waits for its early loads at the end of a turn, not at their use
};

/// Fills in what `wanted` leaves open. Throws Error, with ErrorCode::unsupported if it cannot do the task.
Plan choose_plan(const Task& task, const DeviceInfo& device, const Plan& wanted = {});

/// The short-form assembly that a Stepper runs on such a device. Throws as choose_plan does.
std::string emit_kernel(const Task& task, const DeviceInfo& device, const Plan& wanted = {});

/// A row for each step of one call of Stepper::advance, with a value for each point.
struct Signals {
  std::span<const float> sources{};
  std::span<float> receivers{};
};

class Stepper {
 public:
  using Progress = std::function<void(uint64_t steps_done)>;

  /// Every field starts as zeros. Throws Error, or SourceError for a fault in Update::assembly.
  Stepper(const Device& device, const Task& task, const Plan& wanted = {});
  Stepper(Stepper&&) noexcept;
  Stepper& operator=(Stepper&&) noexcept;
  ~Stepper();

  /// Both take any run of cells, counted in C order with no gaps; those of a profile are counted along its axis. They
  /// may be called between any two calls of advance(), and are quickest with a megabyte or more at a time.
  void write(unsigned field, uint64_t first_cell, std::span<const float> cells);
  void read(unsigned field, uint64_t first_cell, std::span<float> cells) const;

  /// Takes the steps in one launch, unless the device has a time limit or a time slice. Returns the kernel's time.
  /// `on_progress` is called about ten times a second and between launches; if it throws, the kernel is cancelled and
  /// the stepper is of no further use.
  Seconds advance(uint64_t steps, const Signals& signals = {}, const Progress& on_progress = {});

  /// The schedule and its shape, in a few words.
  std::string description() const;
  /// Steps run fastest in multiples of its depth.
  const Plan& plan() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The size of the buffer that a kernel gives to grid_barrier.
inline constexpr size_t barrier_state_dwords = 4;

/// Starts a kernel that takes `steps` steps, after `first_step` earlier ones.
using SliceLaunch = std::function<Event(uint64_t first_step, uint32_t steps)>;

/// Cuts steps into launches of whole passes that suit the device's time limits, and waits for each. The kernel counts
/// down in `steps_left`. Returns its time in all.
Seconds run_in_slices(const DeviceInfo& device, uint64_t steps, unsigned steps_a_pass,
                      const Buffer<uint32_t>& steps_left, const SliceLaunch& launch,
                      const Stepper::Progress& on_progress);

}  // namespace gcnkit::schedules
