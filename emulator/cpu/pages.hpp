#pragma once

#include <cstddef>

namespace gcnkit::cpu {

/// Zeroed memory from the kernel, which costs nothing until it is touched.
class Pages {
 public:
  /// Throws Error.
  explicit Pages(size_t size);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::byte* data_;
  size_t size_;
};

}  // namespace gcnkit::cpu
