// Keeps compiled kernels: in memory for each module, and on disk from one process to the next.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "asm/object/disk_cache.hpp"
#include "emulator/lifter/pass_manager.hpp"
#include "emulator/lifter/source.hpp"
#include "runtime/core/backend.hpp"

/// The hashes of the sources that decide what code is generated.
extern const std::string_view gcnkit_compiler_fingerprint;

namespace gcnkit::emulation {

/// What `compile` returns, or returned in an earlier process for the same key and the same build of gcnkit.
inline std::string cached_on_disk(std::string_view key, const std::function<std::string()>& compile) {
  if (lifter::passes_are_logged()) return compile();
  return object::cached_on_disk(std::string(gcnkit_compiler_fingerprint).append(key), compile);
}

inline bool is_on_disk(std::string_view key) {
  return object::is_on_disk(std::string(gcnkit_compiler_fingerprint).append(key));
}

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
        entries_, [&](const Variant& entry) { return entry.kernel == &kernel && entry.shape == shape; });
    return found != entries_.end() ? found->compiled
                                   : entries_.emplace_back(Variant{&kernel, shape, compile()}).compiled;
  }

 private:
  struct Variant {
    const KernelInfo* kernel;
    lifter::Shape shape;
    std::shared_ptr<Compiled> compiled;
  };

  std::mutex mutex_;
  std::vector<Variant> entries_;
};

}  // namespace gcnkit::emulation
