#include "emulator/driver/kfd.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

constexpr int most_queues_per_gpu = 127;
constexpr uint64_t aperture_size = uint64_t{1} << 32;

constexpr unsigned number_of(unsigned long request) { return _IOC_NR(request); }

/// Checks and rounds the settings that CREATE_QUEUE and UPDATE_QUEUE have in common.
template <class Arguments>
void settle_queue_settings(Arguments& arguments) {
  require(arguments.queue_percentage <= KFD_MAX_QUEUE_PERCENTAGE &&
              arguments.queue_priority <= KFD_MAX_QUEUE_PRIORITY && std::popcount(arguments.ring_size) <= 1,
          EINVAL);
  arguments.ring_size = std::max<uint32_t>(arguments.ring_size, KFD_MIN_QUEUE_RING_SIZE);
}

/// The number after the last ioctl.
unsigned end_of_ioctls(const Model& model) {
  if (model.kfd_has(KfdFeature::queue_exceptions)) return kfd_debug_trap + 1;
  return model.kfd_has(KfdFeature::dma_buf_export) ? kfd_export_dma_buf + 1 : kfd_export_dma_buf;
}

void give_table(std::span<const uint32_t> table, uint64_t address, uint32_t& count) {
  count = std::min<size_t>(count, table.size());
  std::ranges::copy(table.first(count), user_array<uint32_t>(address, count).begin());
}

}  // namespace

Kfd::Kfd(Machine& machine)
    : machine_(machine),
      model_(machine.model),
      events_(model_.kfd_has(KfdFeature::event_ages)),
      memory_(machine),
      xnack_(model_.options.target.xnack == Target::Feature::on) {}

void Kfd::ioctl(unsigned long request, void* argument) {
  const unsigned number = number_of(request);
  require(number < end_of_ioctls(model_), ENOTTY);  // the libraries probe for what other kernels have
  switch (number) {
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
    case kfd_runtime_enable: return handle(*this, &Kfd::enable_runtime, argument);
    case number_of(AMDKFD_IOC_CREATE_EVENT): return handle(*this, &Kfd::create_event, argument);
    case number_of(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): return handle(memory_, &KfdMemory::allocate, argument);
    case number_of(AMDKFD_IOC_FREE_MEMORY_OF_GPU): return handle(*this, &Kfd::release_memory, argument);
    case number_of(AMDKFD_IOC_MAP_MEMORY_TO_GPU): return handle(memory_, &KfdMemory::map, argument);
    case number_of(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): return handle(memory_, &KfdMemory::unmap, argument);
    case kfd_export_dma_buf: return handle(memory_, &KfdMemory::export_dma_buf, argument);
    case number_of(AMDKFD_IOC_GET_DMABUF_INFO): return handle(memory_, &KfdMemory::describe_dma_buf, argument);
    case number_of(AMDKFD_IOC_IMPORT_DMABUF): return handle(memory_, &KfdMemory::import_dma_buf, argument);
    case number_of(AMDKFD_IOC_CREATE_QUEUE): return handle(*this, &Kfd::create_queue, argument);
    case number_of(AMDKFD_IOC_UPDATE_QUEUE): return handle(*this, &Kfd::update_queue, argument);
    case number_of(AMDKFD_IOC_SET_CU_MASK): return handle(*this, &Kfd::set_cu_mask, argument);
    case number_of(AMDKFD_IOC_ALLOC_QUEUE_GWS): return handle(*this, &Kfd::allocate_gws, argument);
    // These three ioctls change nothing that the software GPU has.
    case number_of(AMDKFD_IOC_SET_MEMORY_POLICY): return handle(*this, &Kfd::set_memory_policy, argument);
    case number_of(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
      return check_gpu(arguments_at<kfd_ioctl_set_scratch_backing_va_args>(argument).gpu_id);
    case number_of(AMDKFD_IOC_SET_TRAP_HANDLER):
      return check_gpu(arguments_at<kfd_ioctl_set_trap_handler_args>(argument).gpu_id);
    case number_of(AMDKFD_IOC_SVM): refuse(EPERM);  // as a kernel built without it does
    case kfd_debug_trap: refuse_unknown("KFD's interface for debuggers and core dumps");
    default: refuse_unknown(fmt::format("KFD ioctl {:#04x}", number));
  }
}

void Kfd::get_version(kfd_ioctl_get_version_args& arguments) { arguments = {1, model_.options.kfd_minor_version}; }

/// From gfx9 Linux has other bases for LDS and scratch, but they must be where the software GPU has them.
void Kfd::get_apertures(kfd_ioctl_get_process_apertures_new_args& arguments) {
  const uint32_t room = std::exchange(arguments.num_of_nodes, model_.options.gpus);
  if (room == 0) return;
  arguments.num_of_nodes = std::min(room, model_.options.gpus);
  const detail::Apertures apertures = detail::apertures_of(model_.processor());
  const uint64_t lds = apertures.shared * aperture_size;
  const uint64_t scratch = apertures.scratch * aperture_size;
  const auto entries =
      user_array<kfd_process_device_apertures>(arguments.kfd_process_device_apertures_ptr, arguments.num_of_nodes);
  for (unsigned gpu = 0; gpu < entries.size(); ++gpu) {
    entries[gpu] = {.lds_base = lds,
                    .lds_limit = lds + aperture_size - 1,
                    .scratch_base = scratch,
                    .scratch_limit = scratch + aperture_size - 1,
                    .gpuvm_base = 4 * page_size,
                    .gpuvm_limit = model_.address_space_bytes() - 1,
                    .gpu_id = Model::kfd_id(gpu)};
  }
}

void Kfd::get_clocks(kfd_ioctl_get_clock_counters_args& arguments) {
  arguments.gpu_clock_counter = model_.is_kfd_id(arguments.gpu_id) ? SimulatedGpu::clock() : 0;
  arguments.cpu_clock_counter = arguments.system_clock_counter =
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  arguments.system_clock_freq = std::nano::den;
}

void Kfd::get_available_memory(kfd_ioctl_get_available_memory_args& arguments) {
  arguments.available = machine_.memory.vram_bytes() - gpu_with_id(arguments.gpu_id).vram_used();
}

/// HIP has ROCr set up its library of layouts, though no image is used.
void Kfd::get_tile_config(kfd_ioctl_get_tile_config_args& arguments) {
  check_gpu(arguments.gpu_id);
  arguments.num_banks = arguments.num_ranks = 0;
  arguments.gb_addr_config = model_.family.tiling.address_config;
  give_table(tile_modes(model_), arguments.tile_config_ptr, arguments.num_tile_configs);
  give_table(macro_tile_modes(model_), arguments.macro_tile_config_ptr, arguments.num_macro_tile_configs);
}

/// A chip that does not let each process choose can have XNACK if it was started with it.
void Kfd::set_xnack_mode(kfd_ioctl_set_xnack_mode_args& arguments) {
  if (arguments.xnack_enabled >= 0) {
    const Target& target = model_.options.target;
    require(queues_.empty(), EBUSY);
    require(arguments.xnack_enabled == 0 || target.xnack == Target::Feature::on || model_.family.kfd.xnack_per_process,
            EPERM);
    xnack_ = arguments.xnack_enabled != 0;
  }
  arguments.xnack_enabled = xnack_ ? 1 : 0;
}

void Kfd::set_memory_policy(kfd_ioctl_set_memory_policy_args& arguments) {
  require(std::max(arguments.default_policy, arguments.alternate_policy) <= KFD_IOC_CACHE_POLICY_NONCOHERENT, EINVAL);
  check_gpu(arguments.gpu_id);
}

void Kfd::acquire_vm(kfd_ioctl_acquire_vm_args& arguments) {
  const auto offered = machine_.memory.tag_of(static_cast<int>(arguments.drm_fd));
  require(offered.has_value(), EINVAL);
  memory_.adopt(model_.gpu_of_kfd_id(arguments.gpu_id), *offered);
}

void Kfd::enable_runtime(RuntimeEnableArguments& arguments) {
  const bool enable = (arguments.mode_mask & RuntimeEnableArguments::enable) != 0;
  if (enable) {
    require(!runtime_enabled_, EBUSY);
    require(queues_.empty(), EEXIST);
  }
  runtime_enabled_ = enable;
}

void Kfd::create_event(kfd_ioctl_create_event_args& arguments) {
  if (arguments.event_page_offset != 0) events_.use_page(memory_.pages_of(arguments.event_page_offset));
  events_.create(arguments);
}

void Kfd::release_memory(kfd_ioctl_free_memory_of_gpu_args& arguments) {
  require(!events_.uses(*memory_.pages_of(arguments.handle)), EPERM);
  memory_.release(arguments);
}

void Kfd::create_queue(kfd_ioctl_create_queue_args& arguments) {
  settle_queue_settings(arguments);
  SimulatedGpu& gpu = gpu_with_id(arguments.gpu_id);
  const PageTable& address_space = memory_.address_space(gpu.index);
  const auto is_on_gpu = [&](const auto& entry) { return &entry.second->gpu() == &gpu; };
  require(std::ranges::count_if(queues_, is_on_gpu) < most_queues_per_gpu &&
              doorbells_in_use_.size() < KfdMemory::doorbell_count,
          ENOSPC);
  const std::optional<unsigned> sdma_engine = choose_sdma_engine(gpu, arguments);
  uint32_t id = 0;
  while (!doorbells_in_use_.insert(id).second) ++id;
  const BufferPages& doorbells = memory_.doorbells(gpu.index);
  const uint64_t position = id * model_.doorbell_bytes();
  arguments.queue_id = id;
  // libhsakmt finds the position of a narrow doorbell from the queue's id.
  arguments.doorbell_offset = *doorbells.file_offset + (model_.has_wide_doorbells() ? position : 0);
  const uint64_t save_area = arguments.ctx_save_restore_address;
  const UserQueue::Hooks hooks{
      .interrupt = [this] { events_.interrupt(); },
      .send_exception = [this, save_area](QueueException exception) { return send_exception(save_area, exception); },
      .on_fault = [this, &gpu](const std::exception& error) { on_fault(gpu, error); }};
  queues_[id] =
      std::make_unique<UserQueue>(gpu, address_space, arguments, sdma_engine, doorbells.host + position, hooks);
  if (evicted_from_.contains(&gpu)) queues_[id]->evict();
}

/// The engine that the arguments name, or else the least busy one. A compute queue has none.
std::optional<unsigned> Kfd::choose_sdma_engine(const SimulatedGpu& gpu,
                                                const kfd_ioctl_create_queue_args& arguments) const {
  const uint32_t type = arguments.queue_type;
  if (type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL || type == KFD_IOC_QUEUE_TYPE_COMPUTE) return std::nullopt;
  std::array<unsigned, Model::sdma_engines> load{};
  for (const auto& [id, queue] : queues_) {
    if (queue->sdma_engine && &queue->gpu() == &gpu) ++load[*queue->sdma_engine];
  }
  uint32_t engine = std::ranges::min_element(load) - load.begin();
  if (type == sdma_queue_by_engine_id && model_.kfd_has(KfdFeature::sdma_engine_ids)) {
    std::memcpy(&engine, reinterpret_cast<const std::byte*>(&arguments) + sdma_engine_id_offset, sizeof engine);
    require(engine < Model::sdma_engines, EINVAL);
  } else if (type != KFD_IOC_QUEUE_TYPE_SDMA) {
    refuse_unknown(fmt::format("KFD queue type {}", type));
  }
  require(load[engine] < Model::queues_per_sdma_engine, ENOMEM);
  return engine;
}

void Kfd::update_queue(kfd_ioctl_update_queue_args& arguments) {
  settle_queue_settings(arguments);
  lookup(queues_, arguments.queue_id, EFAULT)->active =
      arguments.queue_percentage != 0 && arguments.ring_base_address != 0;
}

void Kfd::destroy_queue(kfd_ioctl_destroy_queue_args& arguments) {
  const uint32_t id = arguments.queue_id;
  std::unique_lock lock(mutex_);
  std::unique_ptr<UserQueue> queue = std::move(lookup(queues_, id, EINVAL));
  queues_.erase(id);
  SimulatedGpu& gpu = queue->gpu();
  const bool had_gws = queue->gws_count != 0;
  // Until it ends, the queue's thread may want the mutex, and still answers the doorbell.
  lock.unlock();
  queue.reset();
  lock.lock();
  doorbells_in_use_.erase(id);
  if (had_gws) gpu.kfd_holds_gws = false;
}

/// Bits past the chip's compute units are dropped.
void Kfd::set_cu_mask(kfd_ioctl_set_cu_mask_args& arguments) {
  constexpr unsigned word_bits = 32;
  require(arguments.num_cu_mask != 0 && arguments.num_cu_mask % word_bits == 0, EINVAL);
  const auto mask = user_array<const uint32_t>(arguments.cu_mask_ptr, arguments.num_cu_mask / word_bits);
  unsigned enabled = 0;
  for (unsigned unit = 0; unit < std::min(arguments.num_cu_mask, model_.compute_units); ++unit) {
    enabled += mask[unit / word_bits] >> unit % word_bits & 1;
  }
  lookup(queues_, arguments.queue_id, EFAULT)->compute_units = enabled;
}

void Kfd::allocate_gws(kfd_ioctl_alloc_queue_gws_args& arguments) {
  UserQueue& queue = *lookup(queues_, arguments.queue_id, EINVAL);
  require(model_.kfd_gws_count() != 0, ENODEV);
  const bool wanted = arguments.num_gws != 0;
  if (wanted) {
    require(!queue.gpu().kfd_holds_gws && !model_.injects(Injection::gws_busy), EBUSY);
  } else {
    require(queue.gws_count != 0, EINVAL);
  }
  queue.gws_count = wanted ? model_.kfd_gws_count() : 0;
  queue.gpu().kfd_holds_gws = wanted;
  arguments.first_gws = 0;
}

/// This follows Linux's kfd_send_exception_to_runtime. The result is false if the program has not asked for exceptions.
bool Kfd::send_exception(uint64_t context_save_area, QueueException exception) {
  if (!runtime_enabled_) return false;
  const auto* header = reinterpret_cast<const ContextSaveHeader*>(context_save_area);
  if (header == nullptr || header->err_payload_addr == 0) return true;
  const uint32_t event = header->err_event_id;
  std::atomic_ref(*reinterpret_cast<uint64_t*>(header->err_payload_addr)) |= uint64_t{1}
                                                                             << (static_cast<unsigned>(exception) - 1);
  events_.signal(event);
  return true;
}

/// A memory fault and a reset each end all of the process's queues on that GPU for good. A copy engine that hangs ends
/// in a reset.
void Kfd::on_fault(const SimulatedGpu& gpu, const std::exception& error) {
  {
    const std::lock_guard lock(mutex_);
    evicted_from_.insert(&gpu);
    for (const auto& [id, queue] : queues_) {
      if (&queue->gpu() == &gpu) queue->evict();
    }
  }
  const EngineFailure failure = gpu.diagnose(error);
  kfd_event_data data{};
  if (failure.kind == EngineFailure::Kind::memory_fault) {
    const bool mapped = memory_.address_space(gpu.index).find(failure.address).has_value();
    data.memory_exception_data = {.failure = {.NotPresent = mapped ? 0U : 1U, .ReadOnly = mapped ? 1U : 0U},
                                  .va = failure.address / page_size * page_size,
                                  .gpu_id = Model::kfd_id(gpu.index)};
    events_.broadcast(KFD_IOC_EVENT_MEMORY, data);
  } else {
    data.hw_exception_data = {
        .reset_cause = KFD_HW_EXCEPTION_GPU_HANG, .memory_lost = 1, .gpu_id = Model::kfd_id(gpu.index)};
    events_.broadcast(KFD_IOC_EVENT_HW_EXCEPTION, data);
  }
}

}  // namespace gcnkit::sim
