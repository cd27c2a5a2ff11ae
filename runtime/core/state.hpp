// What the public handles point to. Jobs hold memory and code but never a queue, so a queue's thread is never the one
// that destroys it.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/core/backend.hpp"
#include "runtime/core/job.hpp"
#include "runtime/core/launch_checks.hpp"

namespace gcnkit::detail {

struct OpenBackend {
  std::unique_ptr<Backend> backend;
  DeviceInfo info;
  std::timed_mutex running;
};

struct DeviceState {
  std::shared_ptr<OpenBackend> device = std::make_shared<OpenBackend>();
  std::shared_ptr<JobQueue> queue = std::make_shared<JobQueue>();
};

/// The memory that a buffer and its views share.
struct Storage {
  std::shared_ptr<OpenBackend> device;
  std::unique_ptr<Allocation> memory;
  bool writable = true;
  JobHistory users{};
};

struct BufferState {
  std::shared_ptr<Storage> storage;
  size_t offset = 0;
  size_t size = 0;
  std::optional<ScalarType> element_type;

  /// Whether the two have a byte in common. Memory that was borrowed twice has two storages.
  bool overlaps(const BufferState& other) const;
};

struct CodeState {
  std::shared_ptr<OpenBackend> device;
  CodeObject object;
  std::unique_ptr<LoadedCode> loaded;
  bool barrier_was_abandoned = false;  ///< a launch failed, perhaps inside it; guarded by `device->running`
};

struct ModuleState {
  std::shared_ptr<CodeState> code;
  std::shared_ptr<JobQueue> queue;
  std::mutex mutex{};
  std::vector<std::optional<GwsUse>> gws_use{};  ///< each kernel's, found at its first use
};

}  // namespace gcnkit::detail
