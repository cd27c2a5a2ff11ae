// The host may see only 256 MiB of a GPU's memory, and slowly. So a copy engine, which also works while a kernel runs,
// moves the bytes to and from a staging buffer in the host's memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>

#include "runtime/core/backend.hpp"

namespace gcnkit::amd {

/// Any thread may use a copier. Each function throws Error if the GPU fails.
class Copier {
 public:
  virtual ~Copier() = default;

  void write(uint64_t destination, std::span<const std::byte> bytes) {
    const std::lock_guard lock(mutex_);
    for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
      const size_t size = std::min(staging_bytes, bytes.size() - done);
      std::memcpy(staging(), &bytes[done], size);
      copy_from_staging(destination + done, size);
    }
  }

  void read(uint64_t source, std::span<std::byte> bytes) {
    const std::lock_guard lock(mutex_);
    for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
      const size_t size = std::min(staging_bytes, bytes.size() - done);
      copy_to_staging(source + done, size);
      std::memcpy(&bytes[done], staging(), size);
    }
  }

  void clear(uint64_t destination, size_t size) {
    const std::lock_guard lock(mutex_);
    std::memset(staging(), 0, std::min(staging_bytes, size));
    for (size_t done = 0; done < size; done += staging_bytes) {
      copy_from_staging(destination + done, std::min(staging_bytes, size - done));
    }
  }

  void copy(uint64_t destination, uint64_t source, size_t size) {
    const std::lock_guard lock(mutex_);
    for (size_t done = 0; done < size; done += longest_copy) {
      copy_on_device(destination + done, source + done, std::min(longest_copy, size - done));
    }
  }

 protected:
  static constexpr size_t staging_bytes = 4 << 20;

 private:
  static constexpr size_t longest_copy = 16 << 20;

  virtual void copy_on_device(uint64_t destination, uint64_t source, size_t size) = 0;
  virtual std::byte* staging() const = 0;
  virtual void copy_from_staging(uint64_t destination, size_t size) = 0;
  virtual void copy_to_staging(uint64_t source, size_t size) = 0;

  std::mutex mutex_;
};

/// A buffer in the GPU's own memory.
template <class Memory>
class DeviceBuffer : public detail::Allocation {
 public:
  DeviceBuffer(Copier& copier, Memory memory) : copier_(copier), memory_(std::move(memory)) {}

  uint64_t address() const override { return memory_.address(); }
  void write(size_t offset, std::span<const std::byte> bytes) override { copier_.write(address() + offset, bytes); }
  void read(size_t offset, std::span<std::byte> bytes) override { copier_.read(address() + offset, bytes); }
  void copy(size_t offset, const Allocation& source, size_t source_offset, size_t size) override {
    copier_.copy(address() + offset, source.address() + source_offset, size);
  }

 private:
  Copier& copier_;
  Memory memory_;
};

}  // namespace gcnkit::amd
