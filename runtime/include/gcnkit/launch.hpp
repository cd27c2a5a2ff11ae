#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <gcnkit/buffer.hpp>
#include <gcnkit/scalar.hpp>

namespace gcnkit {

namespace detail {
class Job;
class JobQueue;
}  // namespace detail

using Seconds = std::chrono::duration<double>;

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  constexpr uint32_t operator[](unsigned axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr uint64_t volume() const { return uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

/// This workgroup size stands for the one that the kernel declares, or else one that suits the grid.
inline constexpr Dim3 default_group{0, 0, 0};

/// A launch in flight, or finished.
class Event {
 public:
  /// Blocks until the launch has ended, and returns the time that the kernel ran. Throws KernelError.
  Seconds wait() const;
  /// Whether the launch ended within `limit`. Never throws: call wait() for the outcome.
  bool wait_for(Seconds limit) const;
  /// Ends the launch early, with a KernelError. Safe to call from a signal handler.
  void cancel() const noexcept;

 private:
  friend class Kernel;
  explicit Event(std::shared_ptr<detail::Job> job) : job_(std::move(job)) {}

  std::shared_ptr<detail::Job> job_;
};

/// Runs its launches one after another. Launches on different queues are ordered only where they share a buffer.
class Queue {
 public:
  /// Waits for every launch so far. Throws the first KernelError that no wait has reported.
  void finish() const;

 private:
  friend class Device;
  friend class Kernel;
  explicit Queue(std::shared_ptr<detail::JobQueue> jobs) : jobs_(std::move(jobs)) {}

  std::shared_ptr<detail::JobQueue> jobs_;
};

struct GwsInit {
  unsigned resource = 0;
  unsigned count = 0;  ///< arrivals less one, or a semaphore's permits
};

struct LaunchOptions {
  Dim3 grid{};                 ///< work-items in all, as in HSA and OpenCL
  Dim3 group = default_group;  ///< work-items in a workgroup
  /// Dynamic LDS that no argument points to, as HIP has it. It follows the kernel's own.
  uint32_t extra_lds_bytes = 0;
  /// Resources to initialise first. Unless it is listed, a kernel with a GWS barrier and no ds_gws_init gets resource 0
  /// set to its workgroups less one, as under HIP.
  std::vector<GwsInit> gws_init{};
  std::optional<Seconds> timeout{};
  std::optional<Queue> queue{};  ///< the device's own if empty
  Dim3 global_offset{0, 0, 0};   ///< what OpenCL C adds to its global ids
  unsigned dimensions = 0;       ///< what the kernel is told the grid has, if more than its sizes show
  /// Receives what OpenCL C's printf wrote, once the kernel has ended, and perhaps on another thread.
  std::function<void(std::string_view)> on_print{};
  /// Setting this flag does what Event::cancel does, also to a check, a trace or a profile. It must outlive the launch.
  const std::atomic<bool>* cancel = nullptr;
};

/// The argument for a pointer to dynamic LDS.
struct Lds {
  uint32_t bytes = 0;
};

/// One kernel argument. A number is converted to the type that the kernel declares, if it keeps its meaning there.
struct Argument {
  struct Value {
    std::vector<std::byte> bytes;
    std::optional<ScalarType> type;  ///< empty for a struct
  };

  Argument(RawBuffer buffer) : content(std::move(buffer)) {}
  Argument(Lds lds) : content(lds) {}
  Argument(Value value) : content(std::move(value)) {}
  Argument(std::nullptr_t) : Argument(uint64_t{0}) {}  ///< a null pointer

  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T>)
  Argument(const T& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    content = Value{{bytes.begin(), bytes.end()}, scalar_type_of<T>()};
  }

  /// The same argument at a byte offset in the kernarg segment, for a kernel whose metadata is wrong. If any argument
  /// of a launch has an offset, none is checked against the metadata. One without follows the one before it, as in a C
  /// struct, and the bytes between them are zeros.
  Argument at(uint32_t byte_offset) const {
    Argument placed = *this;
    placed.offset = byte_offset;
    return placed;
  }

  std::variant<Value, RawBuffer, Lds> content;
  std::optional<uint32_t> offset{};
};

}  // namespace gcnkit
