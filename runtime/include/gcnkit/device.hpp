#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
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

/// `model` runs a kernel on the CPU, and gives the time that the target's chip is estimated to take.
enum class DeviceKind : uint8_t { rocr, drm, cuda, cpu, model };

/// The kinds that are tried, in this order, when none is asked for. `drm` is not one of them: it has never run on
/// silicon, and a job that hangs there makes Linux reset a GPU that may be driving the display.
inline constexpr std::array default_device_kinds{DeviceKind::rocr, DeviceKind::cuda, DeviceKind::cpu};

/// While this environment variable is set, `rocr` and `drm` open no device file. `gcnkit exec` clears it.
inline constexpr const char* hide_amd_gpus_variable = "GCNKIT_HIDE_AMD_GPUS";

std::string_view name_of(DeviceKind kind);
/// Takes the names that name_of gives. Throws Error for any other.
DeviceKind parse_device_kind(std::string_view name);

/// Takes what is being compiled, as in "kernel 'wave'", and for how long it has been.
using CompileObserver = std::function<void(std::string_view what, Seconds elapsed)>;

struct DeviceOptions {
  /// The default is the first of default_device_kinds that has a device that can run `target`.
  std::optional<DeviceKind> kind{};
  /// What the code is built for. `cpu` and `cuda` run any target, and report this one as their own.
  std::optional<Target> target{};
  unsigned threads = 0;        ///< the threads of `cpu`; 0 is every core that the process may use
  unsigned compute_units = 0;  ///< the size of the chip that `cpu` or `model` stands for; 0 is the target's largest
  /// Which device of `kind`, from 0, as Device::survey lists them. The default is the first that can run `target`.
  std::optional<unsigned> index{};
  /// `cpu` and `cuda` call this about 50 times a second while a kernel compiles, on any thread. If it throws, the
  /// compilation is given up, and the launch fails with that exception.
  CompileObserver on_compile{};
  /// gfx942's matrix instructions round as an MI300X does, bit for bit, and run far slower. Only `cpu` has this.
  bool exact_mfma = false;
};

/// The options for "KIND" or "KIND:N". Throws Error.
DeviceOptions parse_device(std::string_view text);
/// "cuda" for the first device of its kind, and "cuda:1" for the next.
std::string name_of(DeviceKind kind, unsigned index);

struct DeviceInfo {
  DeviceKind kind = DeviceKind::cpu;
  std::string name;  ///< the name of the chip that does the work
  Target target;
  unsigned compute_units = 0;
  /// The workgroups that it takes to give every core, SM or CU one.
  unsigned parallel_groups = 0;
  uint64_t memory_bytes = 0;
  /// What is missing, and what to do about it, if the driver grants no GWS (global wave sync).
  std::string why_no_gws{};
  /// The driver may kill a launch that runs for longer than this, so long work must be cut into slices.
  std::optional<Seconds> launch_time_limit{};
  /// This machine's cores do the work: on `cpu`, and on `rocr` and `drm` under `gcnkit exec`.
  bool runs_on_host = false;
  unsigned index = 0;  ///< its number among the devices of its kind
  /// How long a launch may fill the GPU before a desktop stutters, if the GPU can draw one.
  std::optional<Seconds> time_slice{};
};

/// One device of this machine: its description if it is usable, or else why it is not.
struct DeviceStatus {
  DeviceKind kind;
  std::optional<DeviceInfo> info;
  std::string why_unusable;
  unsigned index = 0;
};

/// Copies share the device. Its buffers, modules and launches keep it open. All of them may be used from any thread.
class Device {
 public:
  /// Throws Error if the device that was asked for is missing.
  static Device open(const DeviceOptions& options = {});
  /// Every device that `kind` and `index` allow, `drm` included, and one entry for each kind that has none. It runs
  /// nothing on them.
  static std::vector<DeviceStatus> survey(const DeviceOptions& options = {});
  /// How many devices of the kind there are, usable or not.
  static unsigned count(DeviceKind kind);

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
    return Buffer<T>(allocate_bytes(Buffer<T>::bytes_in(count), scalar_type_of<T>()));
  }

  template <std::ranges::contiguous_range Range>
  auto upload(const Range& values) const {
    auto buffer = allocate<std::ranges::range_value_t<Range>>(std::ranges::size(values));
    buffer.write(values);
    return buffer;
  }

  /// A buffer over the caller's memory, with no copy. Accesses are range-checked as ever. Only `cpu` and `cuda` can do
  /// this. Throws Error.
  RawBuffer borrow_bytes(const BorrowedMemory& memory) const;

  template <class T>
  Buffer<std::remove_const_t<T>> borrow(std::span<T> values) const {
    using Element = std::remove_const_t<T>;
    return Buffer<Element>(borrow_bytes(
        {const_cast<Element*>(values.data()), values.size_bytes(), scalar_type_of<Element>(), !std::is_const_v<T>}));
  }

  /// The CUstream on which `cuda` launches and copies between buffers, and otherwise null. Make it wait for whatever
  /// still writes borrowed memory.
  void* cuda_stream() const;
  /// Makes that stream wait for the work that is now on another CUstream of the same GPU, without blocking. A null
  /// stream is CUDA's default one. Other devices do nothing. Throws Error.
  void follow_cuda_stream(void* stream) const;

 private:
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace gcnkit
