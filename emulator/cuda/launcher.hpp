#pragma once

#include <array>
#include <memory>
#include <optional>

#include "emulator/cuda/gpu.hpp"
#include "emulator/cuda/parameters.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cuda {

/// A kernel that has been compiled for one shape and loaded.
struct GpuKernel {
  /// Throws Error.
  GpuKernel(NvidiaGpu& gpu, const lifter::Source& source);

  std::shared_ptr<OpaqueModule> module;
  CuFunction function = nullptr;
  unsigned threads = 0;
  uint32_t shared_bytes = 0;
  Residency residency;
  bool is_self_contained = false;  ///< It needs only its parameters.
  CuPointer table = 0;             ///< its own copy of the GPU's
  uint64_t table_version = 0;
};

Pointees pointees_of(const detail::Launch& launch, const emulation::AddressSpace& addresses);

/// A launch that is ready to go.
struct Task {
  lifter::Program program;
  uint64_t image_address;
  detail::Scratch scratch;  ///< without its address
  detail::Launch launch;
  std::shared_ptr<GpuKernel> kernel;
};

/// Runs one launch at a time, and watches it from a second stream for a deadlock or a request to stop.
class Launcher {
 public:
  /// For a launch's dispatch packet and arguments.
  static constexpr size_t block_capacity = size_t{1} << 20;

  explicit Launcher(NvidiaGpu& gpu);

  /// Throws KernelError.
  Seconds run(const Task& task, const detail::Stop& stop);

 private:
  enum class Ending : uint8_t { by_itself, stopped, deadlocked };

  detail::Scratch provide_scratch(const Task& task, Parameters& parameters);
  void start(const Task& task);
  void throw_if_failed(const Task& task, const detail::Stop& stop, bool deadlocked);
  /// Returns once the kernel has ended.
  Ending watch(const detail::Stop& stop);
  Control read_control() const;
  void write_word(size_t offset, uint32_t value);
  std::vector<emulation::WaveRecord> read_records(uint32_t count) const;

  NvidiaGpu& gpu_;
  std::shared_ptr<OpaqueEvent> began_;
  std::shared_ptr<OpaqueEvent> ended_;
  std::shared_ptr<void> workspace_;
  CuPointer control_;
  bool control_is_fresh_ = false;
  std::shared_ptr<uint32_t> alarm_;
  uint64_t block_address_;
  std::vector<std::byte> upload_;  ///< The driver may read it until the launch begins.
  GpuAllocation gds_;
  std::optional<GpuAllocation> scratch_;
  std::array<emulation::GwsResource, gws_resource_count> gws_when_stopped_{};
};

}  // namespace gcnkit::cuda
