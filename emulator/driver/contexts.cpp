#include "emulator/driver/contexts.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

constexpr size_t jobs_remembered = 32;
constexpr size_t most_command_dwords = 0xfffff;

/// Whether one of Mesa's drivers has made the current ioctl. A program may use libdrm itself beside them.
bool is_called_by_mesa() {
  std::array<void*, 32> frames{};
  return std::ranges::any_of(std::span(frames).first(backtrace(frames.data(), frames.size())), [](const void* frame) {
    Dl_info library{};
    const auto is_in_name = [&](const char* driver) { return std::strstr(library.dli_fname, driver) != nullptr; };
    return dladdr(frame, &library) != 0 &&
           std::ranges::any_of(std::array{"libvulkan_radeon", "radeonsi", "libgallium"}, is_in_name);
  });
}

std::vector<drm_amdgpu_cs_chunk> chunks_of(const drm_amdgpu_cs_in& request) {
  std::vector<drm_amdgpu_cs_chunk> chunks;
  for (const uint64_t address : user_array<const uint64_t>(request.chunks, request.num_chunks)) {
    chunks.push_back(user_array<const drm_amdgpu_cs_chunk>(address, 1).front());
  }
  return chunks;
}

uint64_t point_of(const drm_amdgpu_cs_chunk_sem& /*binary*/) { return 0; }
uint64_t point_of(const drm_amdgpu_cs_chunk_syncobj& timeline) { return timeline.point; }

template <class T>
std::span<const T> entries_of(const drm_amdgpu_cs_chunk& chunk) {
  return user_array<const T>(chunk.chunk_data, chunk.length_dw * sizeof(uint32_t) / sizeof(T));
}

template <class T>
const T& content_of(const drm_amdgpu_cs_chunk& chunk) {
  const auto entries = entries_of<T>(chunk);
  require(!entries.empty(), EINVAL);
  return entries.front();
}

}  // namespace

void Contexts::change(drm_amdgpu_ctx& arguments) {
  const drm_amdgpu_ctx_in request = arguments.in;
  if (request.op > AMDGPU_CTX_OP_QUERY_STATE2) refuse_unknown(fmt::format("context operation {}", request.op));
  require(request.flags == 0, EINVAL);
  if (request.op == AMDGPU_CTX_OP_ALLOC_CTX) {
    arguments.out = {.alloc = {.ctx_id = create(request.priority)}};
    return;
  }
  Context& context = lookup(contexts_, request.ctx_id, EINVAL);
  const unsigned resets = scheduler_.resets();
  if (request.op == AMDGPU_CTX_OP_QUERY_STATE) {
    const bool is_news = std::exchange(context.resets_told, resets) != resets;
    arguments.out.state = {.reset_status = is_news ? AMDGPU_CTX_UNKNOWN_RESET : unsigned{AMDGPU_CTX_NO_RESET}};
  } else if (request.op == AMDGPU_CTX_OP_QUERY_STATE2) {
    arguments.out.state = {};
    auto& flags = arguments.out.state.flags;
    if (context.state->resets_at_start != resets) {
      flags |= AMDGPU_CTX_QUERY2_FLAGS_RESET | AMDGPU_CTX_QUERY2_FLAGS_VRAMLOST;
    }
    if (context.state->guilty) flags |= AMDGPU_CTX_QUERY2_FLAGS_GUILTY;
  } else {
    require(request.op == AMDGPU_CTX_OP_FREE_CTX, EINVAL);
    contexts_.erase(request.ctx_id);
  }
}

/// The program counts as an ordinary user's.
uint32_t Contexts::create(int32_t priority) {
  require(priority != AMDGPU_CTX_PRIORITY_HIGH && priority != AMDGPU_CTX_PRIORITY_VERY_HIGH, EACCES);
  Context& context = contexts_[next_id_];
  context.state->belongs_to_mesa = is_called_by_mesa();
  context.resets_told = context.state->resets_at_start = scheduler_.resets();
  return next_id_++;
}

Fence Contexts::awaited_by(const drm_amdgpu_cs_in& request) const {
  Fence awaited;
  for (const drm_amdgpu_cs_chunk& chunk : chunks_of(request)) {
    if (chunk.chunk_id == AMDGPU_CHUNK_ID_SYNCOBJ_IN) {
      for (const auto& each : entries_of<drm_amdgpu_cs_chunk_sem>(chunk)) {
        awaited.merge(sync_objects_.fence_at(each.handle, 0, 0));
      }
    } else if (chunk.chunk_id == AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_WAIT) {
      for (const auto& each : entries_of<drm_amdgpu_cs_chunk_syncobj>(chunk)) {
        awaited.merge(sync_objects_.fence_at(each.handle, each.point, each.flags));
      }
    }
  }
  return awaited;
}

void Contexts::submit(drm_amdgpu_cs& arguments, const Fence& awaited) {
  const drm_amdgpu_cs_in request = arguments.in;
  Context& context = lookup(contexts_, request.ctx_id, EINVAL);
  require(context.state->resets_at_start == scheduler_.resets(), ECANCELED);
  Submission submission;
  if (request.bo_list_handle != 0) submission.gws_count = objects_.gws_in(request.bo_list_handle);
  for (const drm_amdgpu_cs_chunk& chunk : chunks_of(request)) add_chunk(submission, chunk);
  require(submission.ring.has_value(), EINVAL);
  check_gws_is_free(submission.gws_count.value_or(0));

  RingJob& job = submission.job;
  const Fence fence(job.end);
  job.engine = submission.ring->engine;
  job.context = context.state;
  job.memory = objects_.address_space().snapshot();
  job.dependencies.merge(awaited);
  job.gws_count = submission.gws_count.value_or(0);
  job.last_fault = last_fault_;
  arguments.out.handle = job.sequence = remember(context.rings[*submission.ring], fence);
  all_jobs_.merge(fence);
  scheduler_.submit(std::move(job));
  if (submission.signalled) sync_objects_.put(*submission.signalled, fence);
}

void Contexts::add_chunk(Submission& submission, const drm_amdgpu_cs_chunk& chunk) {
  switch (chunk.chunk_id) {
    case AMDGPU_CHUNK_ID_IB: return add_command_buffer(submission, content_of<drm_amdgpu_cs_chunk_ib>(chunk));
    case AMDGPU_CHUNK_ID_BO_HANDLES:
      require(!submission.gws_count, EINVAL);
      submission.gws_count = objects_.gws_in(content_of<drm_amdgpu_bo_list_in>(chunk));
      return;
    case AMDGPU_CHUNK_ID_FENCE:
      submission.job.user_fence = objects_.user_fence(content_of<drm_amdgpu_cs_chunk_fence>(chunk));
      return;
    case AMDGPU_CHUNK_ID_SYNCOBJ_IN:
    case AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_WAIT: return;  // awaited_by has read them
    case AMDGPU_CHUNK_ID_SYNCOBJ_OUT: return add_signalled<drm_amdgpu_cs_chunk_sem>(submission, chunk);
    case AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_SIGNAL: return add_signalled<drm_amdgpu_cs_chunk_syncobj>(submission, chunk);
    case AMDGPU_CHUNK_ID_DEPENDENCIES:
      for (const auto& each : entries_of<drm_amdgpu_cs_chunk_dep>(chunk)) {
        submission.job.dependencies.merge(
            fence_of(each.ctx_id, {each.ip_type, each.ip_instance, each.ring}, each.handle));
      }
      return;
    default: refuse_unknown(fmt::format("a submission's chunk of type {}", chunk.chunk_id));
  }
}

void Contexts::add_command_buffer(Submission& submission, const drm_amdgpu_cs_chunk_ib& buffer) const {
  const RingId ring{buffer.ip_type, buffer.ip_instance, buffer.ring};
  check_ring(ring);
  if (submission.ring.value_or(ring) != ring) refuse_unknown("a submission to several rings");
  submission.ring = ring;
  const size_t dwords = buffer.ib_bytes / sizeof(uint32_t);
  std::vector<CommandBuffer>& buffers = submission.job.command_buffers;
  require(dwords <= most_command_dwords && buffers.size() < Model::most_command_buffers(ring.engine), EINVAL);
  buffers.push_back({buffer.va_start, dwords});
}

template <class Entry>
void Contexts::add_signalled(Submission& submission, const drm_amdgpu_cs_chunk& chunk) {
  require(!submission.signalled, EINVAL);
  submission.signalled.emplace();
  for (const Entry& each : entries_of<Entry>(chunk)) {
    submission.signalled->push_back(sync_objects_.place_of(each.handle, point_of(each)));
  }
}

void Contexts::check_ring(RingId ring) const {
  require(ring.instance == 0 && ring.number < gpu_.model.ring_count(ring.engine), EINVAL);
}

/// Linux creates a GWS buffer of any size, and looks for its resources only when a job needs them.
void Contexts::check_gws_is_free(uint64_t count) const {
  const bool taken = gpu_.kfd_holds_gws || gpu_.model.injects(Injection::gws_busy);
  require(count <= (taken ? 0 : gpu_.model.render_gws_count()), ENOMEM);
}

/// Returns the job's sequence number. Waits for the oldest job if the history is full.
uint64_t Contexts::remember(History& history, const Fence& fence) {
  const uint64_t sequence = history.empty() ? 1 : history.rbegin()->first + 1;
  if (history.size() == jobs_remembered) {
    gpu_.machine.fences.wait(history.begin()->second);
    history.erase(history.begin());
  }
  history[sequence] = fence;
  return sequence;
}

Fence Contexts::fence_of(uint32_t context, RingId ring, uint64_t sequence) {
  check_ring(ring);
  const History& history = lookup(contexts_, context, EINVAL).rings[ring];
  const uint64_t last = history.empty() ? 0 : history.rbegin()->first;
  if (sequence == UINT64_MAX) sequence = last;
  require(sequence <= last, EINVAL);
  const auto found = history.find(sequence);
  return found != history.end() ? found->second : Fence();
}

}  // namespace gcnkit::sim
