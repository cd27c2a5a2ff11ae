#include "emulator/driver/sync_objects.hpp"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

constexpr uint32_t wait_for_submission = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT;
constexpr uint32_t wait_until_available = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE;
constexpr uint32_t wait_has_hint = 1 << 3;  // Linux 6.5 takes a deadline by which to choose the GPU's clock.
constexpr uint32_t binary_wait_flags = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL | wait_for_submission | wait_has_hint;
constexpr std::chrono::seconds longest_wait_for_submission{5};

}  // namespace

bool SyncObjects::try_ioctl(unsigned number, void* argument) {
  const auto run = [&](auto handler) {
    handle(*this, handler, argument);
    return true;
  };
  switch (number) {
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_CREATE): return run(&SyncObjects::create);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_DESTROY): return run(&SyncObjects::destroy);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD): return run(&SyncObjects::export_descriptor);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE): return run(&SyncObjects::import_descriptor);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_WAIT): return run(&SyncObjects::wait_binary);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT): return run(&SyncObjects::wait);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_RESET): return run(&SyncObjects::reset);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_SIGNAL): return run(&SyncObjects::signal_binary);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL): return run(&SyncObjects::signal);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_QUERY): return run(&SyncObjects::query);
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TRANSFER): return run(&SyncObjects::transfer);
    default: return false;
  }
}

Fence SyncObjects::fence_at(uint32_t handle, uint64_t point, uint32_t wait_flags) {
  require((wait_flags & ~wait_for_submission) == 0, EINVAL);
  auto lock = fences_.lock();
  const std::shared_ptr<SyncObject> object = lookup(objects_, handle, ENOENT);
  const auto is_submitted = [&] { return object->find(point).has_value(); };
  require(is_submitted() || wait_flags != 0, EINVAL);
  require(fences_.wait(lock, Deadline::clock::now() + longest_wait_for_submission, is_submitted), ETIME);
  return *object->find(point);
}

SyncObjects::Place SyncObjects::place_of(uint32_t handle, uint64_t point) {
  const auto lock = fences_.lock();
  return {lookup(objects_, handle, EINVAL), point};
}

void SyncObjects::put(const std::vector<Place>& places, const Fence& fence) {
  const auto lock = fences_.lock();
  for (const auto& [object, point] : places) object->put(point, fence);
  fences_.notify();
}

uint32_t SyncObjects::wrap(const Fence& fence, uint32_t what) {
  const auto lock = fences_.lock();
  if (what == AMDGPU_FENCE_TO_HANDLE_GET_SYNC_FILE_FD) return fences_.export_fence(fence);
  const auto object = std::make_shared<SyncObject>();
  object->put(0, fence);
  if (what == AMDGPU_FENCE_TO_HANDLE_GET_SYNCOBJ_FD) return fences_.export_object(object);
  require(what == AMDGPU_FENCE_TO_HANDLE_GET_SYNCOBJ, EINVAL);
  return add(object);
}

void SyncObjects::create(drm_syncobj_create& arguments) {
  require((arguments.flags & ~DRM_SYNCOBJ_CREATE_SIGNALED) == 0, EINVAL);
  const auto object = std::make_shared<SyncObject>();
  if (arguments.flags != 0) object->put(0, {});
  const auto lock = fences_.lock();
  arguments.handle = add(object);
}

void SyncObjects::destroy(drm_syncobj_destroy& arguments) {
  const auto lock = fences_.lock();
  require(arguments.pad == 0 && objects_.erase(arguments.handle) != 0, EINVAL);
}

void SyncObjects::export_descriptor(drm_syncobj_handle& arguments) {
  require(arguments.pad == 0 && arguments.flags <= DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE, EINVAL);
  if (arguments.flags != 0) {
    arguments.fd = wrap(fence_at(arguments.handle, 0, 0), AMDGPU_FENCE_TO_HANDLE_GET_SYNC_FILE_FD);
    return;
  }
  const auto lock = fences_.lock();
  arguments.fd = fences_.export_object(lookup(objects_, arguments.handle, EINVAL));
}

void SyncObjects::import_descriptor(drm_syncobj_handle& arguments) {
  require(arguments.pad == 0 && arguments.flags <= DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE, EINVAL);
  const auto lock = fences_.lock();
  if (arguments.flags == 0) {
    arguments.handle = add(fences_.import_object(arguments.fd));
    return;
  }
  lookup(objects_, arguments.handle, ENOENT)->put(0, fences_.import_fence(arguments.fd));
  fences_.notify();
}

void SyncObjects::wait_binary(drm_syncobj_wait& arguments) {
  require((arguments.flags & ~binary_wait_flags) == 0, EINVAL);
  drm_syncobj_timeline_wait general{.handles = arguments.handles,
                                    .timeout_nsec = arguments.timeout_nsec,
                                    .count_handles = arguments.count_handles,
                                    .flags = arguments.flags};
  wait(general);
  arguments.first_signaled = general.first_signaled;
}

/// A wait keeps the first fence that it finds in an object, whatever happens to the object after that.
void SyncObjects::wait(drm_syncobj_timeline_wait& arguments) {
  require((arguments.flags & ~(binary_wait_flags | wait_until_available)) == 0, EINVAL);
  const auto has = [&](uint32_t flag) { return (arguments.flags & flag) != 0; };
  auto lock = fences_.lock();
  const std::vector<Place> places = places_of(arguments.handles, arguments.points, arguments.count_handles);
  if (places.empty()) return;
  std::vector<std::optional<Fence>> found(places.size());
  const auto is_done = [&](const std::optional<Fence>& fence) {
    return fence && (has(wait_until_available) || fence->signalled());
  };
  const auto is_over = [&] {
    for (size_t i = 0; i < places.size(); ++i) {
      if (!found[i]) found[i] = places[i].object->find(places[i].point);
      require(found[i] || has(wait_for_submission | wait_until_available), EINVAL);
    }
    return has(DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL) ? std::ranges::all_of(found, is_done)
                                                : std::ranges::any_of(found, is_done);
  };
  require(fences_.wait(lock, deadline_at(std::max<int64_t>(arguments.timeout_nsec, 0)), is_over), ETIME);
  arguments.first_signaled = std::ranges::find_if(found, is_done) - found.begin();
}

void SyncObjects::reset(drm_syncobj_array& arguments) {
  require(arguments.pad == 0 && arguments.count_handles != 0, EINVAL);
  const auto lock = fences_.lock();
  for (const Place& place : places_of(arguments.handles, 0, arguments.count_handles)) place.object->reset();
}

void SyncObjects::signal_binary(drm_syncobj_array& arguments) {
  drm_syncobj_timeline_array general{arguments.handles, 0, arguments.count_handles, arguments.pad};
  signal(general);
}

void SyncObjects::signal(drm_syncobj_timeline_array& arguments) {
  require(arguments.flags == 0 && arguments.count_handles != 0, EINVAL);
  auto lock = fences_.lock();
  const std::vector<Place> places = places_of(arguments.handles, arguments.points, arguments.count_handles);
  lock.unlock();
  put(places, {});
}

void SyncObjects::query(drm_syncobj_timeline_array& arguments) {
  require(arguments.flags <= DRM_SYNCOBJ_QUERY_FLAGS_LAST_SUBMITTED && arguments.count_handles != 0, EINVAL);
  const auto lock = fences_.lock();
  std::ranges::transform(
      places_of(arguments.handles, 0, arguments.count_handles),
      user_array<uint64_t>(arguments.points, arguments.count_handles).begin(), [&](const Place& place) {
        return arguments.flags != 0 ? place.object->last_submitted() : place.object->last_signalled();
      });
}

void SyncObjects::transfer(drm_syncobj_transfer& arguments) {
  require(arguments.pad == 0, EINVAL);
  auto lock = fences_.lock();
  const Place destination{lookup(objects_, arguments.dst_handle, ENOENT), arguments.dst_point};
  lock.unlock();
  put({destination}, fence_at(arguments.src_handle, arguments.src_point, arguments.flags));
}

uint32_t SyncObjects::add(std::shared_ptr<SyncObject> object) {
  objects_[next_handle_] = std::move(object);
  return next_handle_++;
}

/// Without an array of points, each is 0.
std::vector<SyncObjects::Place> SyncObjects::places_of(uint64_t handles, uint64_t points, uint32_t count) const {
  std::vector<Place> places;
  for (const uint32_t handle : user_array<const uint32_t>(handles, count)) {
    const uint64_t point = points != 0 ? user_array<const uint64_t>(points, count)[places.size()] : 0;
    places.push_back({lookup(objects_, handle, ENOENT), point});
  }
  return places;
}

}  // namespace gcnkit::sim
