// NumPy's .npy files. Whatever a file's order and byte order, its values are given in C order and the host's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include <gcnkit/files.hpp>
#include <gcnkit/scalar.hpp>

namespace gcnkit {

namespace npy {
class Source;
}

struct ArrayLayout {
  ScalarType type = ScalarType::f32;
  std::vector<uint64_t> shape;  ///< empty for a single value

  /// The number of values. Throws Error if they could not fit in any memory.
  uint64_t size() const;
  uint64_t size_bytes() const { return size() * size_of(type); }
};

/// Reads versions 1 to 3, a part at a time: at least a row in Fortran order, and all of a pipe. Booleans are read as
/// u8, and complex numbers as floats with a last axis of 2. Each function throws Error, with the file's name.
class NpyReader {
 public:
  explicit NpyReader(const std::filesystem::path& path);
  NpyReader(NpyReader&&) noexcept;
  NpyReader& operator=(NpyReader&&) noexcept;
  ~NpyReader();

  const ArrayLayout& layout() const;

  /// Fills `bytes` with whole values, starting at value `first`. Reading from front to back is fastest.
  void read_bytes(uint64_t first, std::span<std::byte> bytes);
  /// Reads as read_bytes does, and rounds each value to a float.
  void read_floats(uint64_t first, std::span<float> values);

 private:
  std::unique_ptr<npy::Source> source_;
};

/// Writes version 1.0, in C order. The file appears at commit(), or never. Each function throws Error.
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, const ArrayLayout& layout);

  /// Appends values.
  void write(std::span<const std::byte> bytes);
  /// Needs exactly the layout's values to have been written.
  void commit();

 private:
  OutputFile file_;
  uint64_t expected_bytes_;
  uint64_t written_bytes_ = 0;
};

}  // namespace gcnkit
