// The handles by which an open render node knows sync objects, and their ioctls, as in Linux's drm_syncobj.c.
#pragma once

#include <amdgpu_drm.h>

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "emulator/driver/fences.hpp"

namespace gcnkit::sim {

/// It does its own locking, since a wait must not hold up the file's other calls.
class SyncObjects {
 public:
  /// A point of an object.
  struct Place {
    std::shared_ptr<SyncObject> object;
    uint64_t point;
  };

  explicit SyncObjects(Fences& fences) : fences_(fences) {}

  /// The result is false if the ioctl is not about sync objects.
  bool try_ioctl(unsigned number, void* argument);

  // What a submission needs.
  Fence fence_at(uint32_t handle, uint64_t point, uint32_t wait_flags);
  Place place_of(uint32_t handle, uint64_t point);
  void put(const std::vector<Place>& places, const Fence& fence);

  /// Returns a handle or a descriptor for the fence. `what` is an AMDGPU_FENCE_TO_HANDLE_*.
  uint32_t wrap(const Fence& fence, uint32_t what);

 private:
  void create(drm_syncobj_create& arguments);
  void destroy(drm_syncobj_destroy& arguments);
  void export_descriptor(drm_syncobj_handle& arguments);
  void import_descriptor(drm_syncobj_handle& arguments);
  void wait_binary(drm_syncobj_wait& arguments);
  void wait(drm_syncobj_timeline_wait& arguments);
  void reset(drm_syncobj_array& arguments);
  void signal_binary(drm_syncobj_array& arguments);
  void signal(drm_syncobj_timeline_array& arguments);
  void query(drm_syncobj_timeline_array& arguments);
  void transfer(drm_syncobj_transfer& arguments);

  uint32_t add(std::shared_ptr<SyncObject> object);
  std::vector<Place> places_of(uint64_t handles, uint64_t points, uint32_t count) const;

  Fences& fences_;
  uint32_t next_handle_ = 1;
  std::map<uint32_t, std::shared_ptr<SyncObject>> objects_;
};

}  // namespace gcnkit::sim
