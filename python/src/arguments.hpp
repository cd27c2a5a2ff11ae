// Python's values as a launch's arguments.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "arrays.hpp"

namespace gcnkit::python {

/// An array in the device's own memory is borrowed. Any other is copied there before the launch, and back after it.
class LaunchArguments {
 public:
  /// Throws Error, which names the argument.
  LaunchArguments(const Device& device, const KernelInfo& kernel, const nb::args& values);

  /// These two do not need the GIL. The second throws Error if the kernel changed the copy of a read-only array.
  std::span<const Argument> lend();
  void take_back() const;

 private:
  /// What is known of where a value goes.
  struct Place {
    std::string name() const;

    size_t position;
    std::string member{};                     ///< its name in a struct
    const ArgumentInfo* parameter = nullptr;  ///< null in a struct, or without metadata
  };
  struct ArrayArgument {
    ForeignArray array;
    size_t argument;
    Place place;
  };
  /// Arrays that overlap become one buffer, so that the kernel and the checker see that they do.
  struct Region {
    std::span<std::byte> bytes;
    bool writable;
    std::span<const ArrayArgument> arrays;
    std::optional<RawBuffer> copy{};
  };

  /// Returns the offset at which the struct ends.
  uint32_t add_struct(nb::handle members, const Place& place, uint32_t start);
  void add(nb::handle value, const Place& place);

  const Device& device_;
  const KernelInfo& kernel_;
  std::vector<Argument> arguments_;
  std::vector<ArrayArgument> arrays_;
  std::vector<Region> regions_;
  FollowedStream followed_;
};

}  // namespace gcnkit::python
