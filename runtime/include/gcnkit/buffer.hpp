#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gcnkit/scalar.hpp>

namespace gcnkit {

namespace detail {
struct BufferState;
}

/// Memory that gcnkit does not own. It must outlive the buffer that borrows it, and that buffer's launches.
struct BorrowedMemory {
  void* data = nullptr;  ///< on `cpu` the host's address, and on `cuda` one of that GPU, in its primary context
  size_t bytes = 0;
  std::optional<ScalarType> element_type{};
  bool writable = true;  ///< If not, a store to it is a fault. Only `cpu` can enforce that.
};

/// Device memory, as bytes. Copies of a buffer share it, and it lives as long as a copy or a launch uses it.
class RawBuffer {
 public:
  size_t size_bytes() const;
  /// The address at which kernels see it.
  uint64_t address() const;
  /// Launches check this type, if the buffer has one, against the kernel's declaration.
  std::optional<ScalarType> element_type() const;

  bool is_writable() const;
  /// Where other libraries find the memory on `cpu` and `cuda`, as in BorrowedMemory. It is null on other devices.
  void* data() const;

  /// A buffer that shares part of this one. Its launches are ordered, and range-checked, as those of the whole.
  RawBuffer view_bytes(size_t offset, size_t size, std::optional<ScalarType> element_type = std::nullopt) const;
  /// Copies on the device, from a buffer of the same size that does not overlap this one. It waits as a write does.
  void copy_from(const RawBuffer& source) const;

  /// A write or a read first waits for the launches that were given the buffer. It throws the KernelError of one that
  /// failed, unless a wait has reported it.
  void write_bytes(std::span<const std::byte> bytes, size_t offset = 0) const;
  void read_bytes(std::span<std::byte> bytes, size_t offset = 0) const;

  /// Reads without waiting, to watch a running kernel's progress.
  void peek_bytes(std::span<std::byte> bytes, size_t offset = 0) const;

 private:
  friend class Device;
  friend class Kernel;
  explicit RawBuffer(std::shared_ptr<detail::BufferState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::BufferState> state_;
};

/// Device memory that holds an array of T.
template <class T>
class Buffer : public RawBuffer {
 public:
  size_t size() const { return size_bytes() / sizeof(T); }

  Buffer view(size_t first, size_t count) const {
    return Buffer(view_bytes(bytes_in(first), bytes_in(count), element_type()));
  }

  void write(std::span<const T> values, size_t first = 0) const { write_bytes(std::as_bytes(values), bytes_in(first)); }
  void read(std::span<T> values, size_t first = 0) const {
    read_bytes(std::as_writable_bytes(values), bytes_in(first));
  }

  std::vector<T> download() const {
    std::vector<T> values(size());
    read(values);
    return values;
  }

  T peek(size_t index) const {
    T value{};
    peek_bytes(std::as_writable_bytes(std::span(&value, 1)), bytes_in(index));
    return value;
  }

 private:
  friend class Device;
  explicit Buffer(RawBuffer raw) : RawBuffer(std::move(raw)) {}

  /// A count that is too large must not wrap to one that fits.
  static size_t bytes_in(size_t count) { return count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T); }
};

}  // namespace gcnkit
