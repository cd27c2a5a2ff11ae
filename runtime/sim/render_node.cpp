#include "runtime/sim/render_node.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>

#include <fmt/core.h>

#include "runtime/sim/render_info.hpp"
#include "runtime/sim/system.hpp"

namespace gcnkit::sim {
namespace {

/// That of Linux 6.7, the first to tell a program of its memory faults.
constexpr int minor_version = 56;
constexpr size_t jobs_remembered = 32;

constexpr uint64_t create_flags = AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED | AMDGPU_GEM_CREATE_NO_CPU_ACCESS |
                                  AMDGPU_GEM_CREATE_CPU_GTT_USWC | AMDGPU_GEM_CREATE_VRAM_CLEARED |
                                  AMDGPU_GEM_CREATE_VM_ALWAYS_VALID | AMDGPU_GEM_CREATE_EXPLICIT_SYNC;
constexpr uint32_t mapping_flags = AMDGPU_VM_DELAY_UPDATE | AMDGPU_VM_PAGE_READABLE | AMDGPU_VM_PAGE_WRITEABLE |
                                   AMDGPU_VM_PAGE_EXECUTABLE | AMDGPU_VM_MTYPE_MASK;

constexpr unsigned command(unsigned number) { return DRM_COMMAND_BASE + number; }

void give_text(std::string_view text, char* destination, __kernel_size_t& length) {
  if (destination != nullptr) text.copy(destination, length);
  length = text.size();
}

}  // namespace

void RenderFile::ioctl(unsigned long request, void* argument) {
  const unsigned number = _IOC_NR(request);
  if (number == command(DRM_AMDGPU_WAIT_CS)) return handle(*this, &RenderFile::wait, argument);
  const std::lock_guard lock(mutex_);
  switch (number) {
    case _IOC_NR(DRM_IOCTL_VERSION): return handle(*this, &RenderFile::get_version, argument);
    case _IOC_NR(DRM_IOCTL_GEM_CLOSE): return handle(*this, &RenderFile::close_object, argument);
    case command(DRM_AMDGPU_INFO): return handle(*this, &RenderFile::get_info, argument);
    case command(DRM_AMDGPU_GEM_CREATE): return handle(*this, &RenderFile::create_object, argument);
    case command(DRM_AMDGPU_GEM_MMAP): return handle(*this, &RenderFile::get_map_offset, argument);
    case command(DRM_AMDGPU_GEM_VA): return handle(*this, &RenderFile::change_mapping, argument);
    case command(DRM_AMDGPU_BO_LIST): return handle(*this, &RenderFile::change_list, argument);
    case command(DRM_AMDGPU_CTX): return handle(*this, &RenderFile::change_context, argument);
    case command(DRM_AMDGPU_CS): return handle(*this, &RenderFile::submit, argument);
    default: refuse_unknown(fmt::format("DRM ioctl {:#04x}", number));
  }
}

void RenderFile::get_version(drm_version& arguments) {
  arguments.version_major = 3;
  arguments.version_minor = minor_version;
  arguments.version_patchlevel = 0;
  give_text("amdgpu", arguments.name, arguments.name_len);
  give_text("0", arguments.date, arguments.date_len);
  give_text("gcnkit's simulated AMD GPU", arguments.desc, arguments.desc_len);
}

void RenderFile::get_info(drm_amdgpu_info& arguments) { answer_query(gpu_, arguments, *last_fault_); }

void RenderFile::create_object(drm_amdgpu_gem_create& arguments) {
  const drm_amdgpu_gem_create_in request = arguments.in;
  require((request.domain_flags & ~create_flags) == 0 && (request.domains & ~AMDGPU_GEM_DOMAIN_MASK) == 0 &&
              request.bo_size != 0,
          EINVAL);
  Object object;
  if ((request.domains & (AMDGPU_GEM_DOMAIN_GDS | AMDGPU_GEM_DOMAIN_OA)) != 0) refuse_unknown("GDS or OA memory");
  if ((request.domains & AMDGPU_GEM_DOMAIN_GWS) != 0) {
    require(request.domains == AMDGPU_GEM_DOMAIN_GWS && (request.domain_flags & AMDGPU_GEM_CREATE_VM_ALWAYS_VALID) == 0,
            EINVAL);
    require(request.bo_size <= gpu_.model.render_gws_count() && !gpu_.model.injects(Injection::gws_busy), ENOMEM);
    object.gws_count = request.bo_size;
  } else {
    using Kind = PhysicalMemory::Kind;
    object.cpu_access = (request.domain_flags & AMDGPU_GEM_CREATE_NO_CPU_ACCESS) == 0;
    const Kind vram = object.cpu_access ? Kind::visible_vram : Kind::hidden_vram;
    object.pages = gpu_.memory.allocate((request.domains & AMDGPU_GEM_DOMAIN_VRAM) != 0 ? vram : Kind::system,
                                        detail::round_up(request.bo_size, page_size));
  }
  objects_[next_handle_] = object;
  arguments.out = {.handle = next_handle_++};
}

void RenderFile::close_object(drm_gem_close& arguments) {
  for (const uint64_t address : lookup(objects_, arguments.handle, EINVAL).mappings) address_space_.unmap(address);
  objects_.erase(arguments.handle);
}

void RenderFile::get_map_offset(drm_amdgpu_gem_mmap& arguments) {
  const Object& object = lookup(objects_, arguments.in.handle, ENOENT);
  require(object.cpu_access, EPERM);
  arguments.out.addr_ptr = *object.pages->file_offset;
}

void RenderFile::change_mapping(drm_amdgpu_gem_va& arguments) {
  const uint64_t address = arguments.va_address;
  const uint64_t size = arguments.map_size;
  const uint64_t end = address_limit(gpu_.model);
  require(address >= first_address && address < end && size <= end - address && (arguments.flags & ~mapping_flags) == 0,
          EINVAL);
  Object& object = lookup(objects_, arguments.handle, ENOENT);
  if (arguments.operation == AMDGPU_VA_OP_UNMAP) {
    require(std::erase(object.mappings, address) != 0, ENOENT);
    return address_space_.unmap(address);
  }
  if (arguments.operation != AMDGPU_VA_OP_MAP) refuse_unknown(fmt::format("GEM_VA operation {}", arguments.operation));
  const uint64_t offset = arguments.offset_in_bo;
  require(object.pages && size != 0 && (address | size | offset) % page_size == 0 && offset <= object.pages->size &&
              size <= object.pages->size - offset,
          EINVAL);
  address_space_.map(
      {address, size, object.pages->host + offset, (arguments.flags & AMDGPU_VM_PAGE_WRITEABLE) != 0, object.pages});
  object.mappings.push_back(address);
}

/// All that matters of a list here is the GWS that it brings, since no buffer is ever evicted.
void RenderFile::change_list(drm_amdgpu_bo_list& arguments) {
  const drm_amdgpu_bo_list_in request = arguments.in;
  if (request.operation == AMDGPU_BO_LIST_OP_CREATE) {
    gws_of_lists_.emplace(next_handle_, gws_in(request));
    arguments.out = {.list_handle = next_handle_++};
  } else if (request.operation == AMDGPU_BO_LIST_OP_UPDATE) {
    lookup(gws_of_lists_, request.list_handle, ENOENT) = gws_in(request);
  } else {
    require(request.operation == AMDGPU_BO_LIST_OP_DESTROY, EINVAL);
    gws_of_lists_.erase(request.list_handle);
  }
}

unsigned RenderFile::gws_in(const drm_amdgpu_bo_list_in& list) {
  unsigned count = 0;
  for (uint64_t i = 0; i < list.bo_number; ++i) {
    const uint32_t handle =
        user_array<const drm_amdgpu_bo_list_entry>(list.bo_info_ptr + i * list.bo_info_size, 1)[0].bo_handle;
    if (const unsigned gws = lookup(objects_, handle, ENOENT).gws_count; gws != 0) count = gws;  // the last one counts
  }
  return count;
}

void RenderFile::change_context(drm_amdgpu_ctx& arguments) {
  const drm_amdgpu_ctx_in request = arguments.in;
  arguments.out = {};
  if (request.op == AMDGPU_CTX_OP_ALLOC_CTX) {
    contexts_[next_handle_].state->resets_at_start = scheduler_.resets();
    arguments.out.alloc.ctx_id = next_handle_++;
    return;
  }
  const ContextState& state = *lookup(contexts_, request.ctx_id, EINVAL).state;
  const bool was_reset = state.resets_at_start != scheduler_.resets();
  if (request.op == AMDGPU_CTX_OP_FREE_CTX) {
    contexts_.erase(request.ctx_id);
  } else if (request.op == AMDGPU_CTX_OP_QUERY_STATE) {
    arguments.out.state.reset_status = was_reset ? AMDGPU_CTX_UNKNOWN_RESET : AMDGPU_CTX_NO_RESET;
  } else if (request.op == AMDGPU_CTX_OP_QUERY_STATE2) {
    arguments.out.state.flags = (was_reset ? AMDGPU_CTX_QUERY2_FLAGS_RESET | AMDGPU_CTX_QUERY2_FLAGS_VRAMLOST : 0) |
                                (state.guilty ? AMDGPU_CTX_QUERY2_FLAGS_GUILTY : 0);
  } else {
    refuse_unknown(fmt::format("context operation {}", request.op));
  }
}

void RenderFile::submit(drm_amdgpu_cs& arguments) {
  const drm_amdgpu_cs_in request = arguments.in;
  Context& context = lookup(contexts_, request.ctx_id, EINVAL);
  require(context.state->resets_at_start == scheduler_.resets(), ECANCELED);
  const auto job = std::make_shared<Job>(
      Job{.context = context.state, .memory = address_space_.snapshot(), .last_fault = last_fault_});
  if (request.bo_list_handle != 0) job->gws_count = lookup(gws_of_lists_, request.bo_list_handle, ENOENT);
  uint32_t ring = 0;
  for (const uint64_t chunk : user_array<const uint64_t>(request.chunks, request.num_chunks)) {
    add_chunk(*job, ring, user_array<const drm_amdgpu_cs_chunk>(chunk, 1)[0]);
  }
  require(!job->command_buffers.empty(), EINVAL);

  auto& jobs = context.jobs[{job->engine, ring}];
  const uint64_t sequence = jobs.empty() ? 1 : jobs.rbegin()->first + 1;
  jobs[sequence] = job;
  if (jobs.size() > jobs_remembered) {
    scheduler_.wait(*jobs.begin()->second, std::chrono::steady_clock::time_point::max());
    jobs.erase(jobs.begin());
  }
  scheduler_.submit(job);
  arguments.out.handle = sequence;
}

void RenderFile::add_chunk(Job& job, uint32_t& ring, const drm_amdgpu_cs_chunk& chunk) {
  if (chunk.chunk_id == AMDGPU_CHUNK_ID_IB) {
    const auto& buffer = user_array<const drm_amdgpu_cs_chunk_ib>(chunk.chunk_data, 1)[0];
    require(buffer.ip_type < Scheduler::engine_count && buffer.ip_instance == 0 && buffer.ring < rings_an_engine &&
                (job.command_buffers.empty() || buffer.ip_type == job.engine),
            EINVAL);
    job.engine = buffer.ip_type;
    ring = buffer.ring;
    job.command_buffers.emplace_back(buffer.va_start, buffer.ib_bytes / 4);
  } else if (chunk.chunk_id == AMDGPU_CHUNK_ID_BO_HANDLES) {
    job.gws_count = gws_in(user_array<const drm_amdgpu_bo_list_in>(chunk.chunk_data, 1)[0]);
  } else if (chunk.chunk_id == AMDGPU_CHUNK_ID_DEPENDENCIES) {
    const size_t count = size_t{chunk.length_dw} * 4 / sizeof(drm_amdgpu_cs_chunk_dep);
    for (const auto& each : user_array<const drm_amdgpu_cs_chunk_dep>(chunk.chunk_data, count)) {
      if (auto earlier = find_job(each.ctx_id, each.ip_type, each.ring, each.handle))
        job.dependencies.push_back(earlier);
    }
  } else {
    refuse_unknown(fmt::format("a submission's chunk of type {}", chunk.chunk_id));
  }
}

/// Null for a job that ended long ago.
std::shared_ptr<Job> RenderFile::find_job(uint32_t context, uint32_t engine, uint32_t ring, uint64_t sequence) {
  const auto& jobs = lookup(lookup(contexts_, context, EINVAL).jobs, {engine, ring}, EINVAL);
  const auto found = sequence == UINT64_MAX ? std::prev(jobs.end()) : jobs.lower_bound(sequence);
  require(found != jobs.end(), EINVAL);
  return found->first <= sequence ? found->second : nullptr;
}

void RenderFile::wait(drm_amdgpu_wait_cs& arguments) {
  const drm_amdgpu_wait_cs_in request = arguments.in;
  std::unique_lock lock(mutex_);
  const auto job = find_job(request.ctx_id, request.ip_type, request.ring, request.handle);
  lock.unlock();
  const std::chrono::nanoseconds deadline(std::min<uint64_t>(request.timeout, INT64_MAX));
  const auto outcome = job ? scheduler_.wait(*job, std::chrono::steady_clock::time_point(deadline)) : 0;
  if (outcome > 0) refuse(*outcome);
  arguments.out.status = outcome ? 0 : 1;
}

}  // namespace gcnkit::sim
