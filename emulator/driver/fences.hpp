// How a program learns that jobs have ended. A fence stands for the end of some jobs. A sync object is a box that holds
// a fence, or a timeline of them, and is what Vulkan's fences and semaphores are made of. Both can travel as
// descriptors, between the render nodes of one process.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace gcnkit::sim {

using Deadline = std::chrono::steady_clock::time_point;

/// Linux's deadlines are nanoseconds of the monotonic clock.
inline Deadline deadline_at(uint64_t nanoseconds) {
  return Deadline(std::chrono::nanoseconds(std::min<uint64_t>(nanoseconds, INT64_MAX)));
}

struct JobEnd {
  static constexpr int pending = -1;

  std::atomic<int> outcome = pending;  ///< 0 or an errno, once the job has ended
};

/// It is signalled when all its jobs have ended, and so at once if it has none.
class Fence {
 public:
  Fence() = default;
  explicit Fence(std::shared_ptr<const JobEnd> job) : jobs_{std::move(job)} {}

  /// Takes on the other's jobs, and forgets those that have ended.
  void merge(const Fence& other);
  bool signalled() const;
  /// The errno of a job that failed, or 0.
  int error() const;

 private:
  std::vector<std::shared_ptr<const JobEnd>> jobs_;
};

/// Point 0 stands for the object as a whole, which is all that a binary one has.
class SyncObject {
 public:
  /// The result is empty if nothing has been submitted for the point.
  std::optional<Fence> find(uint64_t point) const;
  /// A point other than 0 is reached only after those before it.
  void put(uint64_t point, Fence fence);
  void reset() { points_.clear(); }

  uint64_t last_submitted() const { return points_.empty() ? 0 : points_.rbegin()->first; }
  uint64_t last_signalled() const;

 private:
  std::map<uint64_t, Fence> points_;
};

/// The lock of every sync object, and the descriptors. A descriptor is one end of a socket, so that poll() tells the
/// program when a sync file is signalled, and tells the driver when the program has closed it.
class Fences {
 public:
  using Lock = std::unique_lock<std::mutex>;
  enum class FileKind : uint8_t { sync_object, sync_file };

  Lock lock() { return Lock(mutex_); }
  /// Whoever changes a sync object calls this.
  void notify() { changed_.notify_all(); }
  /// Returns whether the condition came to hold by the deadline.
  bool wait(Lock& held, Deadline deadline, const auto& condition) {
    return changed_.wait_until(held, deadline, condition);
  }
  bool wait(const Fence& fence, Deadline deadline = Deadline::max());
  void end(JobEnd& job, int outcome);

  // The caller of these holds the lock. A sync file's fence never changes.
  int export_object(std::shared_ptr<SyncObject> object, FileKind kind = FileKind::sync_object);
  int export_fence(Fence fence);
  std::shared_ptr<SyncObject> import_object(int descriptor, FileKind kind = FileKind::sync_object) const;
  Fence import_fence(int descriptor) const { return *import_object(descriptor, FileKind::sync_file)->find(0); }

  /// Runs an ioctl of a sync file. The result is false if the descriptor is none of these.
  bool try_file_ioctl(int descriptor, unsigned long request, void* argument);

 private:
  struct File {
    std::shared_ptr<SyncObject> object;
    FileKind kind;
    int other_end;
  };

  void tend_files();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::pair<dev_t, ino_t>, File> files_;
};

}  // namespace gcnkit::sim
