// Other libraries' arrays, as DLPack and the buffer protocol show them, and gcnkit's own.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nanobind/ndarray.h>

#include "bindings.hpp"

namespace gcnkit::python {

struct ElementType {
  /// Throws Error.
  static const ElementType& named(std::string_view name);

  size_t bytes() const { return bits / 8; }

  std::string_view name;  ///< NumPy's, or that of ml_dtypes
  nb::dlpack::dtype_code code;
  uint8_t bits;
  ScalarType storage;  ///< what a kernel declares for it
};

/// The CUDA stream that a launch has last been made to follow, so that its arrays share one wait.
using FollowedStream = std::optional<void*>;

/// An array's memory, which stays in place while this lives. It is contiguous.
struct ForeignArray {
  /// The result is empty if the object is no array. `device` is where the array is wanted: work that CUDA has yet to do
  /// on it is ordered before that device's. Throws Error, whose message follows the array's name.
  static std::optional<ForeignArray> of(nb::handle object, const Device& device, FollowedStream* followed = nullptr);

  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(const_cast<void*>(array.data())), array.nbytes()};
  }
  std::vector<size_t> shape() const { return {array.shape_ptr(), array.shape_ptr() + array.ndim()}; }

  nb::ndarray<nb::ro> array;
  const ElementType* type = nullptr;  ///< null for records
  bool writable = true;
  bool is_on_gpu = false;
};

/// A buffer with a shape: Python's `Buffer`.
struct DeviceArray {
  /// Throws Error.
  static DeviceArray allocate(const OpenDevice& owner, std::vector<size_t> shape, const ElementType& type);
  static DeviceArray copy_of(const OpenDevice& owner, const ForeignArray& array);

  /// The array has this one's size.
  void fill_from(const ForeignArray& array) const;

  OpenDevice owner;
  RawBuffer buffer;
  std::vector<size_t> shape;
  const ElementType* type;
};

}  // namespace gcnkit::python
