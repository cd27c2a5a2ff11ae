#include "emulator/driver/fences.hpp"

#include <linux/sync_file.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iterator>

#include <fmt/core.h>

#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

bool has_ended(const std::shared_ptr<const JobEnd>& job) { return job->outcome != JobEnd::pending; }

}  // namespace

void Fence::merge(const Fence& other) {
  for (const auto& job : other.jobs_) {
    if (std::ranges::count(jobs_, job) == 0) jobs_.push_back(job);
  }
  std::erase_if(jobs_, has_ended);
}

bool Fence::signalled() const { return std::ranges::all_of(jobs_, has_ended); }

int Fence::error() const {
  const auto failed = std::ranges::find_if(jobs_, [](const auto& job) { return job->outcome > 0; });
  return failed != jobs_.end() ? (*failed)->outcome.load() : 0;
}

std::optional<Fence> SyncObject::find(uint64_t point) const {
  const auto found = points_.lower_bound(point != 0 ? point : last_submitted());
  return found != points_.end() ? std::optional(found->second) : std::nullopt;
}

void SyncObject::put(uint64_t point, Fence fence) {
  if (point == 0) reset();
  if (!points_.empty()) fence.merge(points_.rbegin()->second);
  points_[std::max(point, last_submitted())] = std::move(fence);
  // The last point that has been reached answers for all before it.
  points_.erase(points_.begin(), points_.lower_bound(last_signalled()));
}

uint64_t SyncObject::last_signalled() const {
  const auto pending = std::ranges::find_if(points_, [](const auto& entry) { return !entry.second.signalled(); });
  return pending != points_.begin() ? std::prev(pending)->first : 0;
}

bool Fences::wait(const Fence& fence, Deadline deadline) {
  Lock held = lock();
  return wait(held, deadline, [&] { return fence.signalled(); });
}

void Fences::end(JobEnd& job, int outcome) {
  const Lock held = lock();
  job.outcome = outcome;
  tend_files();
  notify();
}

int Fences::export_object(std::shared_ptr<SyncObject> object, FileKind kind) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) refuse(errno);
  tend_files();  // A closed file's inode may be the new one's.
  files_.emplace(identity_of(ends[0]), File{std::move(object), kind, ends[1]});
  tend_files();
  return ends[0];
}

int Fences::export_fence(Fence fence) {
  const auto object = std::make_shared<SyncObject>();
  object->put(0, std::move(fence));
  return export_object(object, FileKind::sync_file);
}

std::shared_ptr<SyncObject> Fences::import_object(int descriptor, FileKind kind) const {
  const auto found = files_.find(identity_of(descriptor));
  if (found == files_.end()) refuse_unknown("a fence of another process or driver");
  require(found->second.kind == kind, EINVAL);
  return found->second.object;
}

bool Fences::try_file_ioctl(int descriptor, unsigned long request, void* argument) {
  const Lock held = lock();
  if (!files_.contains(identity_of(descriptor))) return false;
  if (request != SYNC_IOC_MERGE) refuse_unknown(fmt::format("a sync file's ioctl {:#04x}", _IOC_NR(request)));
  auto& arguments = arguments_at<sync_merge_data>(argument);
  require(arguments.flags == 0 && arguments.pad == 0, EINVAL);
  Fence both = import_fence(descriptor);
  both.merge(import_fence(arguments.fd2));
  arguments.fence = export_fence(std::move(both));
  return true;
}

/// Makes the sync files that are signalled readable, and forgets the files that the program has closed.
void Fences::tend_files() {
  std::erase_if(files_, [](const auto& entry) {
    const auto& [object, kind, other_end] = entry.second;
    if (kind == FileKind::sync_file && object->find(0)->signalled()) shutdown(other_end, SHUT_WR);
    pollfd hang_up{.fd = other_end};
    return poll(&hang_up, 1, 0) > 0 && close(other_end) == 0;
  });
}

}  // namespace gcnkit::sim
