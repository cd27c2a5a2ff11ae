#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "emulator/lifter/source.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::emulation {

inline lifter::Shape shape_of(const detail::Launch& launch, const Processor& processor) {
  lifter::Shape shape = lifter::Shape::of(launch.grid, launch.group, launch.lds_bytes, processor);
  shape.buffers_repeat = launch.buffers_repeat;
  return shape;
}

/// A module's compiled kernels, one for each shape that it has been launched in.
template <class Compiled>
class Variants {
 public:
  template <class Compile>
  std::shared_ptr<Compiled> get(const KernelInfo& kernel, const lifter::Shape& shape, Compile compile) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return entry.kernel == &kernel && entry.shape == shape; });
    return found != entries_.end() ? found->compiled : entries_.emplace_back(Entry{&kernel, shape, compile()}).compiled;
  }

 private:
  struct Entry {
    const KernelInfo* kernel;
    lifter::Shape shape;
    std::shared_ptr<Compiled> compiled;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace gcnkit::emulation
