#include "emulator/driver/render_node.hpp"

#include <string_view>

#include <fmt/core.h>

#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

/// The version of Linux 6.7, which is the first to tell a program of its memory faults.
constexpr int minor_version = 56;

constexpr unsigned command(unsigned number) { return DRM_COMMAND_BASE + number; }

void give_text(std::string_view text, char* destination, __kernel_size_t& length) {
  if (destination != nullptr) text.copy(destination, length);
  length = text.size();
}

}  // namespace

void RenderFile::ioctl(unsigned long request, void* argument) {
  const unsigned number = _IOC_NR(request);
  if (sync_objects_.try_ioctl(number, argument)) return;
  switch (number) {
    case command(DRM_AMDGPU_CS): return handle(*this, &RenderFile::submit, argument);
    case command(DRM_AMDGPU_WAIT_CS): return handle(*this, &RenderFile::wait, argument);
    case command(DRM_AMDGPU_GEM_WAIT_IDLE): return handle(*this, &RenderFile::wait_for_buffer, argument);
    default: {
      const std::lock_guard lock(mutex_);
      locked_ioctl(number, argument);
    }
  }
}

void RenderFile::locked_ioctl(unsigned number, void* argument) {
  switch (number) {
    case _IOC_NR(DRM_IOCTL_GET_CAP): return handle(*this, &RenderFile::get_capability, argument);
    case _IOC_NR(DRM_IOCTL_VERSION): return handle(*this, &RenderFile::get_version, argument);
    case _IOC_NR(DRM_IOCTL_GEM_CLOSE): return handle(objects_, &BufferObjects::close, argument);
    case _IOC_NR(DRM_IOCTL_PRIME_HANDLE_TO_FD): return handle(objects_, &BufferObjects::export_dma_buf, argument);
    case _IOC_NR(DRM_IOCTL_PRIME_FD_TO_HANDLE): return handle(objects_, &BufferObjects::import_dma_buf, argument);
    case command(DRM_AMDGPU_INFO): return handle(*this, &RenderFile::get_info, argument);
    case command(DRM_AMDGPU_GEM_CREATE): return handle(objects_, &BufferObjects::create, argument);
    case command(DRM_AMDGPU_GEM_USERPTR): return handle(objects_, &BufferObjects::adopt_user_memory, argument);
    case command(DRM_AMDGPU_GEM_OP): return handle(objects_, &BufferObjects::describe, argument);
    case command(DRM_AMDGPU_GEM_METADATA): return handle(objects_, &BufferObjects::access_metadata, argument);
    case command(DRM_AMDGPU_GEM_MMAP): return handle(objects_, &BufferObjects::get_map_offset, argument);
    case command(DRM_AMDGPU_GEM_VA): return handle(objects_, &BufferObjects::change_mapping, argument);
    case command(DRM_AMDGPU_BO_LIST): return handle(objects_, &BufferObjects::change_list, argument);
    case command(DRM_AMDGPU_CTX): return handle(contexts_, &Contexts::change, argument);
    case command(DRM_AMDGPU_FENCE_TO_HANDLE): return handle(*this, &RenderFile::wrap_fence, argument);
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

void RenderFile::get_info(drm_amdgpu_info& arguments) {
  answer_query(gpu_, arguments, contexts_.last_fault(), scheduler_.resets());
}

void RenderFile::get_capability(drm_get_cap& arguments) {
  switch (arguments.capability) {
    case DRM_CAP_PRIME: arguments.value = DRM_PRIME_CAP_IMPORT | DRM_PRIME_CAP_EXPORT; break;
    case DRM_CAP_TIMESTAMP_MONOTONIC:
    case DRM_CAP_SYNCOBJ:
    case DRM_CAP_SYNCOBJ_TIMELINE: arguments.value = 1; break;
    default: refuse(EOPNOTSUPP);  // The others are about displays, and this is the answer of a GPU that has none.
  }
}

void RenderFile::submit(drm_amdgpu_cs& arguments) {
  const Fence awaited = contexts_.awaited_by(arguments.in);
  const std::lock_guard lock(mutex_);
  contexts_.submit(arguments, awaited);
}

void RenderFile::wait(drm_amdgpu_wait_cs& arguments) {
  const drm_amdgpu_wait_cs_in request = arguments.in;
  std::unique_lock lock(mutex_);
  const Fence fence =
      contexts_.fence_of(request.ctx_id, {request.ip_type, request.ip_instance, request.ring}, request.handle);
  lock.unlock();
  const bool has_ended = gpu_.machine.fences.wait(fence, deadline_at(request.timeout));
  if (fence.error() != 0) refuse(fence.error());
  arguments.out.status = has_ended ? 0 : 1;
}

/// Any job of the file may be using the buffer.
void RenderFile::wait_for_buffer(drm_amdgpu_gem_wait_idle& arguments) {
  std::unique_lock lock(mutex_);
  require(objects_.contains(arguments.in.handle), ENOENT);
  const Fence fence = contexts_.all_jobs();
  lock.unlock();
  arguments.out = {.status = gpu_.machine.fences.wait(fence, deadline_at(arguments.in.timeout)) ? 0U : 1U};
}

void RenderFile::wrap_fence(drm_amdgpu_fence_to_handle& arguments) {
  const drm_amdgpu_fence job = arguments.in.fence;
  const Fence fence = contexts_.fence_of(job.ctx_id, {job.ip_type, job.ip_instance, job.ring}, job.seq_no);
  arguments.out.handle = sync_objects_.wrap(fence, arguments.in.what);
}

}  // namespace gcnkit::sim
