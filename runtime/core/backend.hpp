// What a device supplies. The runtime does the rest once for all of them: it checks launches, packs arguments, orders
// queues and keeps things alive. Allocations and loaded code are destroyed before their backend.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <gcnkit/code_object.hpp>
#include <gcnkit/device.hpp>
#include <gcnkit/error.hpp>

#include "runtime/core/stop.hpp"

namespace gcnkit::detail {

/// A new buffer's address is a multiple of this.
inline constexpr uint32_t buffer_alignment = 256;

/// A buffer in the device's memory.
class Allocation {
 public:
  virtual ~Allocation() = default;
  virtual uint64_t address() const = 0;
  /// The runtime has checked the range. It may write or read while a kernel runs.
  virtual void write(size_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read(size_t offset, std::span<std::byte> bytes) = 0;
  /// The source is of the same backend, and the two ranges do not overlap.
  virtual void copy(size_t offset, const Allocation& source, size_t source_offset, size_t size) = 0;
  /// What RawBuffer::data gives.
  virtual std::byte* data() const { return nullptr; }
};

/// The base of whatever watches a kernel as it runs, such as a checker or a profiler. The runtime only carries it to
/// the device, which knows the class that it derives.
class Instrument {
 public:
  virtual ~Instrument() = default;
  /// The one kind of device that knows its class.
  virtual DeviceKind device() const { return DeviceKind::cpu; }
  /// Runs a launch to its end under this instrument. Throws as Kernel::launch and Event::wait do.
  void launch_and_wait(const Kernel& kernel, const LaunchOptions& options, std::span<const Argument> arguments);
};

/// A launch that has passed the checks.
struct Launch {
  const KernelInfo* kernel = nullptr;
  Dim3 grid;
  Dim3 group;
  uint32_t lds_bytes = 0;          ///< fixed and dynamic
  std::vector<std::byte> kernarg;  ///< hidden arguments included
  bool cooperative = false;        ///< the kernel has a grid barrier, and the grid is resident
  bool uses_gws = false;
  std::vector<GwsInit> gws_init;
  bool buffers_repeat = false;  ///< two arguments may share memory, or one may not be aligned as a new buffer is
  Dim3 global_offset{0, 0, 0};
  Instrument* instrument = nullptr;  ///< only on its own kind of device
  unsigned dimensions = 1;
};

/// Runs a launch to its end and returns the kernel's time. Throws KernelError. A device runs one at a time.
using Runner = std::function<Seconds(const Stop&)>;

/// A code object on the device.
class LoadedCode {
 public:
  virtual ~LoadedCode() = default;
  virtual Residency residency(const KernelInfo& kernel, Dim3 group, uint32_t lds_bytes) = 0;
  /// Does all that can refuse the launch, such as compiling, in the caller's thread. Throws Error.
  virtual Runner prepare(Launch launch) = 0;
  /// Zeroes a variable of the image, which a launch that failed may have left half changed.
  virtual void clear_after_failure(const SymbolInfo& variable) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual const DeviceInfo& info() const = 0;
  /// Zeroed memory. Throws Error if there is too little.
  virtual std::unique_ptr<Allocation> allocate(size_t size) = 0;
  /// Throws Error if the device cannot reach the memory.
  virtual std::unique_ptr<Allocation> borrow(const BorrowedMemory& /*memory*/) {
    throw Error(ErrorCode::unsupported, "only the cpu and cuda devices can borrow memory");
  }
  virtual void* cuda_stream() const { return nullptr; }
  virtual void follow_cuda_stream(void* /*stream*/) {}
  /// Throws Error if the device cannot run code for that target.
  virtual std::unique_ptr<LoadedCode> load(const CodeObject& code) = 0;
};

// A count is at least 1. On a machine that has no such device, the function throws Error, saying why.
unsigned count_rocr();
unsigned count_drm();
unsigned count_cuda();

// These functions open the device at the options' index, which is below the count. They throw Error, saying why, if the
// device is not usable or cannot run the options' target.
std::unique_ptr<Backend> open_rocr(const DeviceOptions& options);
std::unique_ptr<Backend> open_drm(const DeviceOptions& options);
std::unique_ptr<Backend> open_cpu(const DeviceOptions& options);
std::unique_ptr<Backend> open_cuda(const DeviceOptions& options);
std::unique_ptr<Backend> open_model(const DeviceOptions& options);

/// The threads of a device that runs on the host: `wanted`, or for 0 every core that this process may use.
unsigned host_threads(unsigned wanted);

}  // namespace gcnkit::detail
