#include "runtime/sim/kfd.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <chrono>
#include <utility>

#include <fmt/core.h>

#include "runtime/sim/system.hpp"

namespace gcnkit::sim {
namespace {

constexpr unsigned doorbell_count = 1024;
constexpr uint64_t aperture_size = uint64_t{1} << 32;

constexpr unsigned number_of(unsigned long request) { return _IOC_NR(request); }

void check_gpu(uint32_t id) { require(id == Model::kfd_gpu_id, EINVAL); }

/// Both ioctls that map memory name the GPUs in this way.
template <class Arguments>
void check_gpus(Arguments& arguments) {
  require(arguments.n_devices != 0 && arguments.n_success <= arguments.n_devices, EINVAL);
  for (const uint32_t id : user_array<const uint32_t>(arguments.device_ids_array_ptr, arguments.n_devices))
    check_gpu(id);
}

/// Before gfx9 an AQL ring appears twice in a row.
unsigned copies_of(uint32_t flags) { return (flags & KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM) != 0 ? 2 : 1; }

}  // namespace

Kfd::Kfd(Gpu& gpu)
    : gpu_(gpu),
      doorbell_size_(gpu.model.processor().generation >= 9 ? 8 : 4),
      doorbells_(gpu.memory.allocate_doorbells(doorbell_count * doorbell_size_)) {}

void Kfd::ioctl(unsigned long request, void* argument) {
  switch (const unsigned number = number_of(request)) {
    case number_of(AMDKFD_IOC_DESTROY_EVENT): return handle(events_, &Events::destroy, argument);
    case number_of(AMDKFD_IOC_SET_EVENT): return handle(events_, &Events::set, argument);
    case number_of(AMDKFD_IOC_RESET_EVENT): return handle(events_, &Events::reset, argument);
    case number_of(AMDKFD_IOC_WAIT_EVENTS): return handle(events_, &Events::wait, argument);
    case number_of(AMDKFD_IOC_DESTROY_QUEUE): return handle(*this, &Kfd::destroy_queue, argument);
    default: {
      const std::lock_guard lock(mutex_);
      locked_ioctl(number, argument);
    }
  }
}

void Kfd::locked_ioctl(unsigned number, void* argument) {
  switch (number) {
    case number_of(AMDKFD_IOC_GET_VERSION): return handle(*this, &Kfd::get_version, argument);
    case number_of(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW): return handle(*this, &Kfd::get_apertures, argument);
    case number_of(AMDKFD_IOC_GET_CLOCK_COUNTERS): return handle(*this, &Kfd::get_clocks, argument);
    case number_of(AMDKFD_IOC_AVAILABLE_MEMORY): return handle(*this, &Kfd::get_available_memory, argument);
    case number_of(AMDKFD_IOC_GET_TILE_CONFIG): return handle(*this, &Kfd::get_tile_config, argument);
    case number_of(AMDKFD_IOC_SET_XNACK_MODE): return handle(*this, &Kfd::set_xnack_mode, argument);
    case number_of(AMDKFD_IOC_ACQUIRE_VM): return handle(*this, &Kfd::acquire_vm, argument);
    case number_of(AMDKFD_IOC_CREATE_EVENT): return handle(*this, &Kfd::create_event, argument);
    case number_of(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): return handle(*this, &Kfd::allocate, argument);
    case number_of(AMDKFD_IOC_FREE_MEMORY_OF_GPU): return handle(*this, &Kfd::release, argument);
    case number_of(AMDKFD_IOC_MAP_MEMORY_TO_GPU): return handle(*this, &Kfd::map, argument);
    case number_of(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): return handle(*this, &Kfd::unmap, argument);
    case number_of(AMDKFD_IOC_CREATE_QUEUE): return handle(*this, &Kfd::create_queue, argument);
    case number_of(AMDKFD_IOC_UPDATE_QUEUE): return handle(*this, &Kfd::update_queue, argument);
    case number_of(AMDKFD_IOC_ALLOC_QUEUE_GWS): return handle(*this, &Kfd::allocate_gws, argument);
    // These change nothing that the software GPU has.
    case number_of(AMDKFD_IOC_SET_MEMORY_POLICY):
    case number_of(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
    case number_of(AMDKFD_IOC_SET_TRAP_HANDLER): return;
    case number_of(AMDKFD_IOC_SVM): refuse(EPERM);  // as a kernel built without it does
    default:
      // The libraries probe for what later kernels have.
      require(number < AMDKFD_COMMAND_END, ENOTTY);
      refuse_unknown(fmt::format("KFD ioctl {:#04x}", number));
  }
}

void Kfd::get_version(kfd_ioctl_get_version_args& arguments) { arguments = {1, 11}; }

/// As in Linux's kfd_flat_memory.c.
void Kfd::get_apertures(kfd_ioctl_get_process_apertures_new_args& arguments) {
  if (std::exchange(arguments.num_of_nodes, 1) == 0) return;
  const bool gfx9 = gpu_.model.processor().generation >= 9;
  const uint64_t lds = uint64_t{1} << (gfx9 ? 48 : 61);
  const uint64_t scratch = gfx9 ? 2 * lds : lds + aperture_size;
  user_array<kfd_process_device_apertures>(arguments.kfd_process_device_apertures_ptr, 1)[0] = {
      .lds_base = lds,
      .lds_limit = lds + aperture_size - 1,
      .scratch_base = scratch,
      .scratch_limit = scratch + aperture_size - 1,
      .gpuvm_base = 4 * page_size,
      .gpuvm_limit = (uint64_t{1} << (gfx9 ? 47 : 40)) - 1,
      .gpu_id = Model::kfd_gpu_id};
}

void Kfd::get_clocks(kfd_ioctl_get_clock_counters_args& arguments) {
  arguments.gpu_clock_counter = arguments.gpu_id == Model::kfd_gpu_id ? Gpu::clock() : 0;
  arguments.cpu_clock_counter = arguments.system_clock_counter =
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  arguments.system_clock_freq = std::nano::den;
}

void Kfd::get_available_memory(kfd_ioctl_get_available_memory_args& arguments) {
  check_gpu(arguments.gpu_id);
  arguments.available = gpu_.memory.vram_bytes() - gpu_.memory.vram_used();
}

/// HIP has ROCr set up its library of image layouts, though no image is used. The values are those of Vega 10 and
/// Tonga.
void Kfd::get_tile_config(kfd_ioctl_get_tile_config_args& arguments) {
  check_gpu(arguments.gpu_id);
  const bool gfx9 = gpu_.model.processor().generation >= 9;
  arguments.gb_addr_config = gfx9 ? 0x2a114042 : 0x22011003;
  arguments.num_banks = arguments.num_ranks = 0;
  arguments.num_tile_configs = std::min(arguments.num_tile_configs, gfx9 ? 0U : 32U);
  arguments.num_macro_tile_configs = std::min(arguments.num_macro_tile_configs, gfx9 ? 0U : 16U);
  std::ranges::fill(user_array<uint32_t>(arguments.tile_config_ptr, arguments.num_tile_configs), 0);
  std::ranges::fill(user_array<uint32_t>(arguments.macro_tile_config_ptr, arguments.num_macro_tile_configs), 0);
}

/// The mode is that of the target, and cannot be changed.
void Kfd::set_xnack_mode(kfd_ioctl_set_xnack_mode_args& arguments) {
  const int mode = gpu_.model.options.target.xnack == Target::Feature::on ? 1 : 0;
  require(arguments.xnack_enabled < 0 || arguments.xnack_enabled == mode, EPERM);
  arguments.xnack_enabled = mode;
}

void Kfd::acquire_vm(kfd_ioctl_acquire_vm_args& arguments) {
  check_gpu(arguments.gpu_id);
  const auto offered = gpu_.memory.tag_of(static_cast<int>(arguments.drm_fd));
  require(offered > tag, EINVAL);
  require(!render_tag_ || render_tag_ == offered, EBUSY);
  render_tag_ = offered;
}

void Kfd::create_event(kfd_ioctl_create_event_args& arguments) {
  if (arguments.event_page_offset != 0) events_.use_page(lookup(buffers_, arguments.event_page_offset, EINVAL).pages);
  events_.create(arguments);
}

void Kfd::allocate(kfd_ioctl_alloc_memory_of_gpu_args& arguments) {
  check_gpu(arguments.gpu_id);
  require(render_tag_.has_value(), ENODEV);
  require(arguments.size != 0 && arguments.va_addr != 0 && arguments.va_addr % page_size == 0, EINVAL);
  const auto pages = pages_for(arguments, detail::round_up(arguments.size / copies_of(arguments.flags), page_size));
  arguments.handle = uint64_t{Model::kfd_gpu_id} << 32 | next_handle_++;
  arguments.mmap_offset = pages->file_offset.value_or(0);
  buffers_.emplace(arguments.handle, Buffer{arguments.va_addr, pages, arguments.flags});
}

std::shared_ptr<Pages> Kfd::pages_for(const kfd_ioctl_alloc_memory_of_gpu_args& arguments, uint64_t size) {
  using Kind = PhysicalMemory::Kind;
  const auto has = [&](uint32_t flag) { return (arguments.flags & flag) != 0; };
  const Kind vram = has(KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC) ? Kind::visible_vram : Kind::reserved_vram;
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_VRAM)) return gpu_.memory.allocate(vram, size);
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_GTT | KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP))
    return gpu_.memory.allocate(Kind::system, size);
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL)) {
    require(size == doorbells_->size, EINVAL);
    return doorbells_;
  }
  require(has(KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) && arguments.mmap_offset != 0 && arguments.mmap_offset % page_size == 0,
          EINVAL);
  return std::make_shared<Pages>(Pages{reinterpret_cast<std::byte*>(arguments.mmap_offset), size});
}

void Kfd::release(kfd_ioctl_free_memory_of_gpu_args& arguments) {
  require(!lookup(buffers_, arguments.handle, EINVAL).mapped, EBUSY);
  buffers_.erase(arguments.handle);
}

void Kfd::map(kfd_ioctl_map_memory_to_gpu_args& arguments) {
  check_gpus(arguments);
  Buffer& buffer = lookup(buffers_, arguments.handle, ENOMEM);
  const Pages& pages = *buffer.pages;
  const bool writable = (buffer.flags & KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE) != 0;
  for (unsigned copy = 0; copy < copies_of(buffer.flags) && !buffer.mapped; ++copy) {
    address_space_.map({buffer.address + copy * pages.size, pages.size, pages.host, writable, buffer.pages});
  }
  buffer.mapped = true;
  arguments.n_success = arguments.n_devices;
}

void Kfd::unmap(kfd_ioctl_unmap_memory_from_gpu_args& arguments) {
  check_gpus(arguments);
  Buffer& buffer = lookup(buffers_, arguments.handle, ENOMEM);
  require(std::exchange(buffer.mapped, false), EINVAL);
  for (unsigned copy = 0; copy < copies_of(buffer.flags); ++copy)
    address_space_.unmap(buffer.address + copy * buffer.pages->size);
  arguments.n_success = arguments.n_devices;
}

void Kfd::create_queue(kfd_ioctl_create_queue_args& arguments) {
  check_gpu(arguments.gpu_id);
  require(arguments.queue_percentage <= KFD_MAX_QUEUE_PERCENTAGE &&
              arguments.queue_priority <= KFD_MAX_QUEUE_PRIORITY && std::has_single_bit(arguments.ring_size),
          EINVAL);
  if (arguments.queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL && arguments.queue_type != KFD_IOC_QUEUE_TYPE_SDMA) {
    refuse_unknown(fmt::format("KFD queue type {}", arguments.queue_type));
  }
  uint32_t id = 0;
  while (queues_.contains(id)) ++id;
  require(id < doorbell_count, ENOMEM);
  arguments.queue_id = id;
  // Before gfx9, libhsakmt finds the doorbell's position from the queue's id.
  arguments.doorbell_offset = *doorbells_->file_offset + (doorbell_size_ == 8 ? id * doorbell_size_ : 0);
  UserQueue::Hooks hooks{[this] { events_.interrupt(); }, [this](const cpu::Fault& fault) { on_fault(fault); }};
  queues_[id] =
      std::make_unique<UserQueue>(gpu_, address_space_, arguments, doorbells_->host + id * doorbell_size_, hooks);
  if (evicted_) queues_[id]->evict();
}

void Kfd::update_queue(kfd_ioctl_update_queue_args& arguments) {
  require(arguments.queue_percentage <= KFD_MAX_QUEUE_PERCENTAGE, EINVAL);
  lookup(queues_, arguments.queue_id, EFAULT)->active = arguments.queue_percentage != 0;
}

void Kfd::destroy_queue(kfd_ioctl_destroy_queue_args& arguments) {
  std::unique_ptr<UserQueue> doomed;  // its thread may want the mutex before it ends
  const std::lock_guard lock(mutex_);
  doomed = std::move(lookup(queues_, arguments.queue_id, EINVAL));
  doomed->evict();
  queues_.erase(arguments.queue_id);
}

void Kfd::allocate_gws(kfd_ioctl_alloc_queue_gws_args& arguments) {
  UserQueue& queue = *lookup(queues_, arguments.queue_id, EINVAL);
  require(gpu_.model.kfd_gws_count() != 0, ENODEV);
  const bool taken = gpu_.model.injects(Injection::gws_busy) ||
                     std::ranges::any_of(queues_, [](const auto& entry) { return entry.second->gws_count != 0; });
  require(arguments.num_gws == 0 || !taken, EBUSY);
  queue.gws_count = arguments.num_gws != 0 ? gpu_.model.kfd_gws_count() : 0;
  arguments.first_gws = 0;
}

/// A memory fault and a reset each end all of the process's queues for good. A copy engine that hangs ends in a reset.
void Kfd::on_fault(const cpu::Fault& fault) {
  {
    const std::lock_guard lock(mutex_);
    evicted_ = true;
    for (const auto& [id, queue] : queues_) queue->evict();
  }
  const bool injected = fault.cause == cpu::Fault::Cause::stopped;
  log(injected ? "injecting the fault now" : fault.what());
  kfd_event_data data{};
  if (fault.cause == cpu::Fault::Cause::memory || (injected && gpu_.model.injects(Injection::gpu_fault))) {
    const uint64_t address = injected ? Model::injected_fault_address : fault.address;
    const bool mapped = address_space_.find(address).has_value();
    data.memory_exception_data = {.failure = {.NotPresent = mapped ? 0U : 1U, .ReadOnly = mapped ? 1U : 0U},
                                  .va = address / page_size * page_size,
                                  .gpu_id = Model::kfd_gpu_id};
    events_.broadcast(KFD_IOC_EVENT_MEMORY, data);
  } else {
    data.hw_exception_data = {.reset_cause = KFD_HW_EXCEPTION_GPU_HANG, .memory_lost = 1, .gpu_id = Model::kfd_gpu_id};
    events_.broadcast(KFD_IOC_EVENT_HW_EXCEPTION, data);
  }
}

}  // namespace gcnkit::sim
