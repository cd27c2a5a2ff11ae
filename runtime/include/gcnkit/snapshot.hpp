#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <gcnkit/launch.hpp>

namespace gcnkit {

/// The contents of a launch's buffers, so that it can run again from the same start.
class Snapshot {
 public:
  explicit Snapshot(std::span<const Argument> arguments) {
    for (const Argument& argument : arguments) {
      const auto* buffer = std::get_if<RawBuffer>(&argument.content);
      if (buffer == nullptr || !buffer->is_writable()) continue;
      buffer->read_bytes(contents_.emplace_back(*buffer, buffer->size_bytes()).second);
    }
  }

  void restore() const {
    for (const auto& [buffer, bytes] : contents_) buffer.write_bytes(bytes);
  }

 private:
  std::vector<std::pair<RawBuffer, std::vector<std::byte>>> contents_;
};

}  // namespace gcnkit
