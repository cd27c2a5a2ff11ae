// The `cuda` device.
#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "emulator/cuda/launcher.hpp"
#include "emulator/host/compilation.hpp"
#include "emulator/host/kernel_cache.hpp"
#include "emulator/host/launch_block.hpp"
#include "runtime/core/backend.hpp"
#include "runtime/core/launch_checks.hpp"

namespace gcnkit::cuda {
namespace {

struct GpuMachine : std::enable_shared_from_this<GpuMachine> {
  explicit GpuMachine(const DeviceOptions& options) : gpu(options.index.value_or(0)), on_compile(options.on_compile) {}

  NvidiaGpu gpu;
  CompileObserver on_compile;
  Launcher launcher{gpu};
};

class GpuCode : public detail::LoadedCode {
 public:
  GpuCode(GpuMachine& machine, const CodeObject& object)
      : machine_(machine), object_(object), image_(machine.gpu, object.image().size()) {
    image_.write(0, object.image_at(image_.address()));
  }

  Residency residency(const KernelInfo& kernel, Dim3 group, uint32_t lds_bytes) override {
    return compiled({.kernel = &kernel, .grid = group, .group = group, .lds_bytes = lds_bytes})->residency;
  }

  void clear_after_failure(const SymbolInfo& variable) override {
    image_.write(variable.address, std::vector<std::byte>(variable.size));
  }

  detail::Runner prepare(detail::Launch launch) override {
    if (emulation::launch_block_size(launch) > Launcher::block_capacity) {
      throw Error(ErrorCode::limit,
                  fmt::format("the arguments of kernel '{}' are too large for the cuda device", launch.kernel->name));
    }
    auto kernel = compiled(launch);
    // Partial workgroups or a repeated buffer make other code than was asked about, which may need more registers.
    if (launch.cooperative) detail::check_resident(launch, kernel->residency);
    uint32_t slots = std::min(kernel->residency.groups, Workspace::most_scratch_slots);
    const detail::Scratch scratch = emulation::plan_scratch(launch, slots);
    const Task task{lifter::Program::of(object_, *launch.kernel), image_.address(), scratch, std::move(launch), kernel};
    return [this, task](const detail::Stop& stop) { return machine_.launcher.run(task, stop); };
  }

 private:
  std::shared_ptr<GpuKernel> compiled(const detail::Launch& launch) {
    lifter::Shape shape = emulation::shape_of(launch, *object_.target().processor);
    shape.has_large_buffer = std::ranges::any_of(pointees_of(launch, machine_.gpu.addresses()),
                                                 [](const Pointee& each) { return each.bytes > Pointee::most_bytes; });
    return variants_.get(*launch.kernel, shape, [&] {
      const auto source = std::make_shared<lifter::Source>(lifter::Program::of(object_, *launch.kernel), shape);
      return emulation::compile_watched<GpuKernel>(
          [machine = machine_.shared_from_this(), source] {
            return std::make_shared<GpuKernel>(machine->gpu, *source);
          },
          source->program.title(), machine_.on_compile);
    });
  }

  GpuMachine& machine_;
  CodeObject object_;
  GpuAllocation image_;
  emulation::Variants<GpuKernel> variants_;
};

class CudaBackend : public detail::Backend {
 public:
  explicit CudaBackend(const DeviceOptions& options) : machine_(std::make_shared<GpuMachine>(options)) {
    info_.kind = DeviceKind::cuda;
    info_.name = machine_->gpu.name();
    info_.target = options.target.value_or(Target{});
    info_.compute_units = info_.parallel_groups = machine_->gpu.attribute(DeviceAttribute::multiprocessor_count);
    info_.memory_bytes = machine_->gpu.memory_bytes();
    // A GPU that drives a display has a watchdog. The driver does not tell its time, which is a few seconds.
    if (machine_->gpu.attribute(DeviceAttribute::limits_kernel_time) != 0) info_.launch_time_limit = Seconds(2);
  }

  const DeviceInfo& info() const override { return info_; }
  std::unique_ptr<detail::Allocation> allocate(size_t size) override {
    return std::make_unique<GpuAllocation>(machine_->gpu, size);
  }
  std::unique_ptr<detail::Allocation> borrow(const BorrowedMemory& memory) override {
    return std::make_unique<GpuAllocation>(machine_->gpu, memory);
  }
  void* cuda_stream() const override { return machine_->gpu.launches(); }
  void follow_cuda_stream(void* stream) override { machine_->gpu.follow(static_cast<CuStream>(stream)); }
  std::unique_ptr<detail::LoadedCode> load(const CodeObject& code) override {
    return std::make_unique<GpuCode>(*machine_, code);
  }

 private:
  std::shared_ptr<GpuMachine> machine_;  ///< An abandoned compilation may hold it longer.
  DeviceInfo info_;
};

}  // namespace
}  // namespace gcnkit::cuda

unsigned gcnkit::detail::count_cuda() {
  const cuda::DriverApi& driver = cuda::DriverApi::get();
  int count = 0;
  driver.check(driver.device_count(&count), "count the NVIDIA GPUs");
  if (count == 0) throw Error(ErrorCode::no_device, "the NVIDIA driver shows no GPU");
  return count;
}

std::unique_ptr<gcnkit::detail::Backend> gcnkit::detail::open_cuda(const DeviceOptions& options) {
  return std::make_unique<cuda::CudaBackend>(options);
}
