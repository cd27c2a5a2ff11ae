#include "emulator/driver/render_node.hpp"

#include <algorithm>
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
  if (number == command(DRM_AMDGPU_WAIT_CS)) return handle(*this, &RenderFile::wait, argument);
  const std::lock_guard lock(mutex_);
  switch (number) {
    case _IOC_NR(DRM_IOCTL_VERSION): return handle(*this, &RenderFile::get_version, argument);
    case _IOC_NR(DRM_IOCTL_GEM_CLOSE): return handle(objects_, &BufferObjects::close, argument);
    case _IOC_NR(DRM_IOCTL_PRIME_HANDLE_TO_FD): return handle(objects_, &BufferObjects::export_dma_buf, argument);
    case _IOC_NR(DRM_IOCTL_PRIME_FD_TO_HANDLE): return handle(objects_, &BufferObjects::import_dma_buf, argument);
    case command(DRM_AMDGPU_INFO): return handle(*this, &RenderFile::get_info, argument);
    case command(DRM_AMDGPU_GEM_CREATE): return handle(objects_, &BufferObjects::create, argument);
    case command(DRM_AMDGPU_GEM_MMAP): return handle(objects_, &BufferObjects::get_map_offset, argument);
    case command(DRM_AMDGPU_GEM_VA): return handle(objects_, &BufferObjects::change_mapping, argument);
    case command(DRM_AMDGPU_BO_LIST): return handle(objects_, &BufferObjects::change_list, argument);
    case command(DRM_AMDGPU_CTX): return handle(contexts_, &Contexts::change, argument);
    case command(DRM_AMDGPU_CS): return handle(contexts_, &Contexts::submit, argument);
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

void RenderFile::get_info(drm_amdgpu_info& arguments) { answer_query(gpu_, arguments, contexts_.last_fault()); }

void RenderFile::wait(drm_amdgpu_wait_cs& arguments) {
  const drm_amdgpu_wait_cs_in request = arguments.in;
  std::unique_lock lock(mutex_);
  const auto job =
      contexts_.find_job(request.ctx_id, {request.ip_type, request.ip_instance, request.ring}, request.handle);
  lock.unlock();
  const std::chrono::nanoseconds deadline(std::min<uint64_t>(request.timeout, INT64_MAX));
  const auto outcome = job ? scheduler_.wait(*job, std::chrono::steady_clock::time_point(deadline)) : 0;
  if (outcome > 0) refuse(*outcome);
  arguments.out.status = outcome ? 0 : 1;
}

}  // namespace gcnkit::sim
