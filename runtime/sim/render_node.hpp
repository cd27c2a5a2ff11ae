// The amdgpu driver's render node.
#pragma once

#include <amdgpu_drm.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "runtime/sim/gpu.hpp"
#include "runtime/sim/scheduler.hpp"

namespace gcnkit::sim {

/// One open file of the node, with its own handles and address space.
class RenderFile {
 public:
  RenderFile(Gpu& gpu, Scheduler& scheduler) : gpu_(gpu), scheduler_(scheduler) {}

  /// Refuses as Linux does.
  void ioctl(unsigned long request, void* argument);

 private:
  struct Object {
    std::shared_ptr<Pages> pages;  ///< null for GWS
    unsigned gws_count = 0;
    bool cpu_access = false;
    std::vector<uint64_t> mappings{};
  };

  struct Context {
    std::shared_ptr<ContextState> state = std::make_shared<ContextState>();
    /// By engine, ring and sequence number. Old ones are dropped.
    std::map<std::tuple<uint32_t, uint32_t>, std::map<uint64_t, std::shared_ptr<Job>>> jobs{};
  };

  void get_version(drm_version& arguments);
  void get_info(drm_amdgpu_info& arguments);

  void create_object(drm_amdgpu_gem_create& arguments);
  void close_object(drm_gem_close& arguments);
  void get_map_offset(drm_amdgpu_gem_mmap& arguments);
  void change_mapping(drm_amdgpu_gem_va& arguments);
  void change_list(drm_amdgpu_bo_list& arguments);
  unsigned gws_in(const drm_amdgpu_bo_list_in& list);

  void change_context(drm_amdgpu_ctx& arguments);
  void submit(drm_amdgpu_cs& arguments);
  void add_chunk(Job& job, uint32_t& ring, const drm_amdgpu_cs_chunk& chunk);
  std::shared_ptr<Job> find_job(uint32_t context, uint32_t engine, uint32_t ring, uint64_t sequence);
  void wait(drm_amdgpu_wait_cs& arguments);

  Gpu& gpu_;
  Scheduler& scheduler_;
  std::shared_ptr<std::atomic<uint64_t>> last_fault_ = std::make_shared<std::atomic<uint64_t>>(0);

  std::mutex mutex_;  // for what follows
  AddressSpace address_space_;
  uint32_t next_handle_ = 1;
  std::map<uint32_t, Object> objects_;
  std::map<uint32_t, unsigned> gws_of_lists_;
  std::map<uint32_t, Context> contexts_;
};

}  // namespace gcnkit::sim
