// Sync objects and sync files. The expected answers are those of Linux's drm_syncobj.c.
#include <linux/sync_file.h>
#include <poll.h>

#include <atomic>

#include "tests/emulator/driver/jobs.hpp"

namespace gcnkit::test {
namespace {

class SyncObjects : public Jobs {
 protected:
  SyncObjects() : Jobs(AMDGPU_HW_IP_COMPUTE) {}

  uint32_t create() const {
    drm_syncobj_create created{};
    EXPECT_EQ(call(DRM_IOCTL_SYNCOBJ_CREATE, created), 0);
    return created.handle;
  }

  /// The job polls memory until release() is called.
  void submit_held_job(uint32_t handle, uint64_t point) const {
    const drm_amdgpu_cs_chunk_syncobj signalled{.handle = handle, .point = point};
    submit({0xc0053c00, 3 | 1 << 4, base, 0, 1, 1, 4}, {chunk_of(AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_SIGNAL, signalled)});
  }
  void release() const { std::atomic_ref(low[0]).store(1); }

  int wait(uint32_t handle, uint64_t point, uint32_t flags = 0, int64_t deadline = 0) const {
    return call(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT,
                drm_syncobj_timeline_wait{address_of(handle), address_of(point), deadline, 1, flags});
  }

  uint64_t query(uint32_t handle, uint32_t flags = 0) const {
    uint64_t point = 0;
    EXPECT_EQ(
        call(DRM_IOCTL_SYNCOBJ_QUERY, drm_syncobj_timeline_array{address_of(handle), address_of(point), 1, flags}), 0);
    return point;
  }

  int export_sync_file(uint32_t handle) const {
    drm_syncobj_handle exported{.handle = handle, .flags = DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE};
    EXPECT_EQ(call(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, exported), 0);
    return exported.fd;
  }
};

TEST_F(SyncObjects, AnEmptyOneCanBeWaitedForOnlyOnRequest) {
  const uint32_t handle = create();
  EXPECT_EQ(wait(handle, 0), EINVAL);
  EXPECT_EQ(wait(handle, 0, DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT), ETIME);
  EXPECT_EQ(call(DRM_IOCTL_SYNCOBJ_SIGNAL, drm_syncobj_array{address_of(handle), 1}), 0);
  EXPECT_EQ(wait(handle, 0), 0);
  EXPECT_EQ(call(DRM_IOCTL_SYNCOBJ_RESET, drm_syncobj_array{address_of(handle), 1}), 0);
  EXPECT_EQ(wait(handle, 0), EINVAL);
  EXPECT_EQ(wait(handle + 1, 0), ENOENT);
}

TEST_F(SyncObjects, APointIsReachedOnlyAfterThoseBeforeIt) {
  const uint32_t handle = create();
  const auto signal = [&](uint64_t point) {
    EXPECT_EQ(
        call(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL, drm_syncobj_timeline_array{address_of(handle), address_of(point), 1}),
        0);
  };
  signal(2);
  submit_held_job(handle, 5);
  signal(9);
  EXPECT_EQ(query(handle), 2);
  EXPECT_EQ(query(handle, DRM_SYNCOBJ_QUERY_FLAGS_LAST_SUBMITTED), 9);
  EXPECT_EQ(wait(handle, 1), 0);
  EXPECT_EQ(wait(handle, 3), ETIME);
  EXPECT_EQ(wait(handle, 9), ETIME);
  EXPECT_EQ(wait(handle, 9, DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE), 0);
  EXPECT_EQ(wait(handle, 10), EINVAL);
  release();
  EXPECT_EQ(wait(handle, 9, 0, INT64_MAX), 0);
  EXPECT_EQ(query(handle), 9);
}

TEST_F(SyncObjects, AMergedSyncFileBecomesReadableAndHoldsUpAnotherEngine) {
  const uint32_t held = create(), done = create(), both = create(), after = create();
  submit_held_job(held, 0);
  EXPECT_EQ(call(DRM_IOCTL_SYNCOBJ_SIGNAL, drm_syncobj_array{address_of(done), 1}), 0);
  sync_merge_data merged{.fd2 = export_sync_file(held)};
  ASSERT_EQ(error_of(export_sync_file(done), SYNC_IOC_MERGE, merged), 0);
  EXPECT_EQ(call(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE,
                 drm_syncobj_handle{both, DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE, merged.fence}),
            0);
  engine = AMDGPU_HW_IP_DMA;
  submit({}, {chunk_of(AMDGPU_CHUNK_ID_SYNCOBJ_IN, both), chunk_of(AMDGPU_CHUNK_ID_SYNCOBJ_OUT, after)});

  pollfd file{.fd = merged.fence, .events = POLLIN};
  EXPECT_EQ(poll(&file, 1, 20), 0);
  EXPECT_EQ(wait(after, 0), ETIME);
  release();
  EXPECT_EQ(poll(&file, 1, -1), 1);
  EXPECT_EQ(wait(after, 0, 0, INT64_MAX), 0);
}

}  // namespace
}  // namespace gcnkit::test
