// The `cpu` device: the engine, with memory and launches of gcnkit's own.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "emulator/cpu/engine.hpp"
#include "emulator/cpu/memory.hpp"
#include "emulator/cpu/observer.hpp"
#include "emulator/cpu/tiers.hpp"
#include "emulator/host/address_space.hpp"
#include "emulator/host/kernel_cache.hpp"
#include "emulator/host/launch_block.hpp"
#include "runtime/core/backend.hpp"
#include "runtime/core/occupancy.hpp"

namespace gcnkit::cpu {
namespace {

constexpr unsigned slot_bits = 34;
constexpr unsigned most_threads = 1024;
constexpr unsigned most_compute_units = 1024;

class HostMemory : public AddressMap {
 public:
  std::optional<Region> find(uint64_t address) const override {
    const auto mapping = addresses.find(address);
    if (!mapping) return std::nullopt;
    return Region{mapping->address, mapping->size, reinterpret_cast<std::byte*>(mapping->backing), mapping->writable};
  }
  std::string describe(uint64_t address) const override { return addresses.describe(address); }

  emulation::AddressSpace addresses{slot_bits};
};

/// Gives host bytes a GPU address for as long as it lives.
class Mapped : public detail::Allocation {
 public:
  Mapped(HostMemory& memory, std::byte* host, size_t size, bool writable = true)
      : memory_(memory),
        host_(host),
        address_(memory.addresses.map(size, reinterpret_cast<uint64_t>(host), writable)) {}
  ~Mapped() override { memory_.addresses.unmap(address_); }
  Mapped(const Mapped&) = delete;
  Mapped& operator=(const Mapped&) = delete;

  uint64_t address() const override { return address_; }
  std::byte* data() const override { return host_; }
  void write(size_t offset, std::span<const std::byte> bytes) override {
    std::copy_n(bytes.data(), bytes.size(), host_ + offset);
  }
  void read(size_t offset, std::span<std::byte> bytes) override {
    std::copy_n(host_ + offset, bytes.size(), bytes.begin());
  }
  void copy(size_t offset, const Allocation& source, size_t source_offset, size_t size) override {
    write(offset, {source.data() + source_offset, size});
  }

 private:
  HostMemory& memory_;
  std::byte* host_;
  uint64_t address_;
};

class HostAllocation : private HostPages, public Mapped {
 public:
  HostAllocation(HostMemory& memory, size_t size)
      : HostPages(size + most_stagger), Mapped(memory, HostPages::data() + stagger(), size) {
    madvise(HostPages::data(), HostPages::size(), MADV_HUGEPAGE);
  }

 private:
  static constexpr size_t most_stagger = 16 * 1024;

  /// Buffers that all began on a page would have a stencil's loads and stores collide in the cache.
  static size_t stagger() {
    static std::atomic<size_t> count = 0;
    return count++ * 5 * 256 % most_stagger;
  }
};

struct HostMachine {
  Engine engine;
  HostMemory memory;
  unsigned compute_units;  ///< 0 for those of each code object's target
  bool exact_mfma;
  CompileObserver on_compile;
  HostAllocation gds{memory, gds_bytes};
};

class HostCode : public detail::LoadedCode {
 public:
  HostCode(HostMachine& machine, const CodeObject& object)
      : machine_(machine), object_(object), image_(machine.memory, object.image().size()) {
    image_.write(0, object.image_at(image_.address()));
  }

  Residency residency(const KernelInfo& kernel, Dim3 group, uint32_t lds_bytes) override {
    const Processor& processor = *object_.target().processor;
    const unsigned units = machine_.compute_units != 0 ? machine_.compute_units : processor.compute_units;
    return detail::hsa_residency(processor, units, kernel.descriptor.compute_pgm_rsrc1, group, lds_bytes);
  }

  void clear_after_failure(const SymbolInfo& variable) override {
    image_.write(variable.address, std::vector<std::byte>(variable.size));
  }

  detail::Runner prepare(detail::Launch launch) override {
    const KernelInfo& kernel = *launch.kernel;
    uint32_t resident_groups = residency(kernel, launch.group, launch.lds_bytes).groups;
    const detail::Scratch scratch = emulation::plan_scratch(launch, resident_groups);
    const Dispatch dispatch{.program = lifter::Program::of(object_, kernel),
                            .image_address = image_.address(),
                            .buffers_repeat = launch.buffers_repeat,
                            .exact_mfma = machine_.exact_mfma,
                            .grid = launch.grid,
                            .group = launch.group,
                            .lds_bytes = launch.lds_bytes,
                            .scratch_bytes_per_wave = scratch.bytes_per_wave,
                            .resident_groups = resident_groups,
                            .gds_address = machine_.gds.address(),
                            .memory = &machine_.memory,
                            .gws_count = gws_resource_count,
                            .observer = static_cast<Observer*>(launch.instrument),
                            .on_compile = &machine_.on_compile};
    const auto compile = [&] { return machine_.engine.compile(dispatch); };
    auto compiled = dispatch.observer != nullptr
                        ? compile()
                        : variants_.get(kernel, emulation::shape_of(launch, *dispatch.program.processor), compile);
    compiled->prepare(dispatch);
    return [this, dispatch, scratch, compiled, launch = std::move(launch)](const detail::Stop& stop) {
      return run(*compiled, dispatch, scratch, launch, stop);
    };
  }

 private:
  Seconds run(Engine::Compiled& compiled, Dispatch dispatch, detail::Scratch scratch, const detail::Launch& launch,
              const detail::Stop& stop) {
    std::vector<std::byte> block(emulation::launch_block_size(launch));
    const Mapped mapped(machine_.memory, block.data(), block.size());
    std::optional<HostAllocation> scratch_memory;
    if (scratch.size != 0) scratch.address = scratch_memory.emplace(machine_.memory, scratch.size).address();
    dispatch.scratch_address = scratch.address;
    dispatch.user_sgprs = emulation::fill_launch_block(block, launch, *dispatch.program.processor,
                                                       {mapped.address(), image_.address(), scratch});
    dispatch.arguments = std::span(block).subspan(emulation::arguments_offset);
    GwsUnit gws;
    for (const GwsInit& init : launch.gws_init) emulation::HostGws(gws.resources.at(init.resource)).init(init.count);
    dispatch.gws = &gws;

    const auto start = std::chrono::steady_clock::now();
    machine_.engine.run(compiled, dispatch, stop);
    return std::chrono::steady_clock::now() - start;
  }

  HostMachine& machine_;
  CodeObject object_;
  HostAllocation image_;
  emulation::Variants<Engine::Compiled> variants_;
};

std::string processor_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name")) return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return "x86-64";
}

class CpuBackend : public detail::Backend {
 public:
  explicit CpuBackend(const DeviceOptions& options)
      : machine_{Engine(options.threads), {}, options.compute_units, options.exact_mfma, options.on_compile} {
    info_.kind = DeviceKind::cpu;
    info_.name = processor_name();
    info_.runs_on_host = true;
    info_.target = options.target.value_or(Target{});
    info_.compute_units = options.compute_units != 0 ? options.compute_units : info_.target.processor->compute_units;
    info_.parallel_groups = machine_.engine.threads();
    info_.memory_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  }

  const DeviceInfo& info() const override { return info_; }
  std::unique_ptr<detail::Allocation> allocate(size_t size) override {
    return std::make_unique<HostAllocation>(machine_.memory, size);
  }
  std::unique_ptr<detail::Allocation> borrow(const BorrowedMemory& memory) override {
    return std::make_unique<Mapped>(machine_.memory, static_cast<std::byte*>(memory.data), memory.bytes,
                                    memory.writable);
  }
  std::unique_ptr<detail::LoadedCode> load(const CodeObject& code) override {
    return std::make_unique<HostCode>(machine_, code);
  }

 private:
  HostMachine machine_;
  DeviceInfo info_;
};

}  // namespace
}  // namespace gcnkit::cpu

std::unique_ptr<gcnkit::detail::Backend> gcnkit::detail::open_cpu(const DeviceOptions& options) {
  if (options.threads > cpu::most_threads || options.compute_units > cpu::most_compute_units) {
    throw Error(ErrorCode::limit, fmt::format("it runs at most {} threads, and models at most {} compute units",
                                              cpu::most_threads, cpu::most_compute_units));
  }
  return std::make_unique<cpu::CpuBackend>(options);
}
