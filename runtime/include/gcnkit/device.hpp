#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gcnkit/buffer.hpp>
#include <gcnkit/code_object.hpp>
#include <gcnkit/kernel.hpp>
#include <gcnkit/launch.hpp>
#include <gcnkit/target.hpp>

namespace gcnkit {

namespace detail {
struct DeviceState;
}

/// In the order of preference.
enum class DeviceKind : uint8_t { rocr, drm, cuda, cpu };

std::string_view name_of(DeviceKind kind);
/// Throws Error for a name that is none of them.
DeviceKind parse_device_kind(std::string_view name);

struct DeviceOptions {
  /// If empty: an AMD GPU that can run `target`, else an NVIDIA GPU, else the CPU.
  std::optional<DeviceKind> kind{};
  /// What the code is built for. `cpu` and `cuda` run any target, and report this one as their own.
  std::optional<Target> target{};
  unsigned threads = 0;        ///< of `cpu`; 0 is every core that the process may use
  unsigned compute_units = 0;  ///< of the chip that `cpu` models; 0 is the target's largest
};

struct DeviceInfo {
  DeviceKind kind = DeviceKind::cpu;
  std::string name;  ///< of the chip that does the work
  Target target;
  unsigned compute_units = 0;
  /// The workgroups that it takes to give every core, SM or CU one.
  unsigned parallel_groups = 0;
  uint64_t memory_bytes = 0;
  /// If the driver grants no GWS: what is missing, and what to do about it.
  std::string why_no_gws{};
  /// If the driver kills a launch that runs for longer. Long work must then be cut into slices.
  std::optional<Seconds> launch_time_limit{};
  /// This machine's cores do the work: on `cpu`, and on `rocr` and `drm` under `gcnkit exec`.
  bool runs_on_host = false;
};

/// One kind of device on this machine: its description if it is usable, or else why it is not.
struct DeviceStatus {
  DeviceKind kind;
  std::optional<DeviceInfo> info;
  std::string why_unusable;
};

/// Copies share the device. Its buffers, modules and launches keep it open. All of them may be used from any thread.
class Device {
 public:
  /// Throws Error if the device that was asked for is missing.
  static Device open(const DeviceOptions& options = {});
  static std::vector<DeviceStatus> survey(const DeviceOptions& options = {});

  const DeviceInfo& info() const;
  const Target& target() const { return info().target; }

  Module load(const CodeObject& code) const;

  /// The queue of launches that name none.
  Queue queue() const;
  Queue create_queue() const;

  /// New memory holds zeros.
  RawBuffer allocate_bytes(size_t size, std::optional<ScalarType> element_type = std::nullopt) const;

  template <class T>
  Buffer<T> allocate(size_t count) const {
    return Buffer<T>(allocate_bytes(count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T), scalar_type_of<T>()));
  }

  template <std::ranges::contiguous_range Range>
  auto upload(const Range& values) const {
    auto buffer = allocate<std::ranges::range_value_t<Range>>(std::ranges::size(values));
    buffer.write(values);
    return buffer;
  }

 private:
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace gcnkit
