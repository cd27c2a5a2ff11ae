#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include "runtime/drm/memory.hpp"
#include "runtime/drm/ring.hpp"

namespace gcnkit::drm {

/// Moves bytes between the host and the GPU's memory, of which the host may see only 256 MiB, and slowly. The copy
/// engine does it, so that it works while a kernel runs.
class Copier {
 public:
  explicit Copier(const Card& card);

  void write(uint64_t destination, std::span<const std::byte> bytes);
  void read(uint64_t source, std::span<std::byte> bytes);

 private:
  void copy(uint64_t destination, uint64_t source, size_t size);

  const Card& card_;
  std::mutex mutex_;
  GpuMemory staging_;
  Ring ring_;
};

}  // namespace gcnkit::drm
