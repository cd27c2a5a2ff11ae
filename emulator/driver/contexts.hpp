// The contexts of an open render node, and the jobs that are submitted in them.
#pragma once

#include <amdgpu_drm.h>

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "emulator/driver/buffer_objects.hpp"
#include "emulator/driver/scheduler.hpp"
#include "emulator/driver/sync_objects.hpp"

namespace gcnkit::sim {

struct RingId {
  auto operator<=>(const RingId&) const = default;

  uint32_t engine;  ///< AMDGPU_HW_IP_*
  uint32_t instance;
  uint32_t number;
};

class Contexts {
 public:
  Contexts(const SimulatedGpu& gpu, Scheduler& scheduler, const BufferObjects& objects, SyncObjects& sync_objects)
      : gpu_(gpu), scheduler_(scheduler), objects_(objects), sync_objects_(sync_objects) {}

  void change(drm_amdgpu_ctx& arguments);
  /// The sync objects that a submission waits for. This may block, and touches nothing that needs the file's lock.
  Fence awaited_by(const drm_amdgpu_cs_in& request) const;
  void submit(drm_amdgpu_cs& arguments, const Fence& awaited);

  /// A job that ended long ago has a fence that is signalled. The sequence number UINT64_MAX is the last job.
  Fence fence_of(uint32_t context, RingId ring, uint64_t sequence);
  const Fence& all_jobs() const { return all_jobs_; }
  amd::VmFault last_fault() const { return last_fault_->get(); }

 private:
  /// The recent jobs of a context on one ring, by their sequence numbers.
  using History = std::map<uint64_t, Fence>;

  struct Context {
    std::shared_ptr<ContextState> state = std::make_shared<ContextState>();
    unsigned resets_told = 0;
    std::map<RingId, History> rings{};
  };

  /// What a submission's chunks have said so far.
  struct Submission {
    RingJob job{};
    std::optional<RingId> ring{};
    std::optional<uint64_t> gws_count{};  ///< once there is a buffer list
    std::optional<std::vector<SyncObjects::Place>> signalled{};
  };

  uint32_t create(int32_t priority);
  void add_chunk(Submission& submission, const drm_amdgpu_cs_chunk& chunk);
  void add_command_buffer(Submission& submission, const drm_amdgpu_cs_chunk_ib& buffer) const;
  template <class Entry>
  void add_signalled(Submission& submission, const drm_amdgpu_cs_chunk& chunk);
  void check_ring(RingId ring) const;
  void check_gws_is_free(uint64_t count) const;
  uint64_t remember(History& history, const Fence& fence);

  const SimulatedGpu& gpu_;
  Scheduler& scheduler_;
  const BufferObjects& objects_;
  SyncObjects& sync_objects_;
  Fence all_jobs_;
  std::shared_ptr<LastFault> last_fault_ = std::make_shared<LastFault>();
  uint32_t next_id_ = 1;
  std::map<uint32_t, Context> contexts_;
};

}  // namespace gcnkit::sim
