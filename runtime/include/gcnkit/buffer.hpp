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

/// Device memory, as bytes. Copies of a buffer share it, and it lives as long as a copy or a launch uses it.
class RawBuffer {
 public:
  size_t size_bytes() const;
  /// The address at which kernels see it.
  uint64_t address() const;
  /// Launches check this type, if the buffer has one, against the kernel's declaration.
  std::optional<ScalarType> element_type() const;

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

  void write(std::span<const T> values, size_t first = 0) const {
    write_bytes(std::as_bytes(values), first * sizeof(T));
  }
  void read(std::span<T> values, size_t first = 0) const {
    read_bytes(std::as_writable_bytes(values), first * sizeof(T));
  }

  std::vector<T> download() const {
    std::vector<T> values(size());
    read(values);
    return values;
  }

  T peek(size_t index) const {
    T value{};
    peek_bytes(std::as_writable_bytes(std::span(&value, 1)), index * sizeof(T));
    return value;
  }

 private:
  friend class Device;
  explicit Buffer(RawBuffer raw) : RawBuffer(std::move(raw)) {}
};

}  // namespace gcnkit
