// The buffers of an open render node, with their addresses and the lists that name them.
#pragma once

#include <amdgpu_drm.h>

#include <cstdint>
#include <map>
#include <memory>

#include "emulator/driver/gpu.hpp"

namespace gcnkit::sim {

class BufferObjects {
 public:
  BufferObjects(SimulatedGpu& gpu, PageTable& address_space) : gpu_(gpu), address_space_(address_space) {}

  void create(drm_amdgpu_gem_create& arguments);
  void adopt_user_memory(drm_amdgpu_gem_userptr& arguments);
  void describe(drm_amdgpu_gem_op& arguments);
  void access_metadata(drm_amdgpu_gem_metadata& arguments);
  void close(drm_gem_close& arguments);
  void get_map_offset(drm_amdgpu_gem_mmap& arguments);
  void change_mapping(drm_amdgpu_gem_va& arguments);
  void change_list(drm_amdgpu_bo_list& arguments);
  void export_dma_buf(drm_prime_handle& arguments);
  void import_dma_buf(drm_prime_handle& arguments);

  // All that matters of a list is the GWS that it brings, since no buffer is ever evicted.
  uint64_t gws_in(const drm_amdgpu_bo_list_in& list) const;
  uint64_t gws_in(uint32_t list_handle) const;

  std::shared_ptr<uint64_t> user_fence(const drm_amdgpu_cs_chunk_fence& place) const;
  bool contains(uint32_t handle) const { return objects_.contains(handle); }
  const PageTable& address_space() const { return address_space_; }

 private:
  struct Object {
    std::shared_ptr<BufferPages> pages;  ///< null for GWS
    drm_amdgpu_gem_create_in request{};
    decltype(drm_amdgpu_gem_metadata::data) metadata{};
    /// What this handle's mappings have as their owner, since KFD may map the same pages into the same table.
    std::shared_ptr<void> mappings_owner = std::make_shared<std::shared_ptr<BufferPages>>(pages);
  };

  static Object object_around(const std::shared_ptr<BufferPages>& pages);
  uint32_t add(Object object);
  cpu::Region region_of(const drm_amdgpu_gem_va& arguments) const;

  SimulatedGpu& gpu_;
  PageTable& address_space_;
  uint32_t next_handle_ = 1;
  std::map<uint32_t, Object> objects_;
  std::map<uint32_t, uint64_t> gws_of_lists_;
};

}  // namespace gcnkit::sim
