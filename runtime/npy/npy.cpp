#include <gcnkit/npy.hpp>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "runtime/npy/header.hpp"

namespace gcnkit {
namespace {

constexpr uint64_t max_array_bytes = uint64_t{1} << 56;
/// A file in Fortran order is transposed this much at a time.
constexpr uint64_t window_bytes = 32 << 20;
/// Short columns are read together, in pieces of about this size.
constexpr uint64_t batch_bytes = 8 << 10;
/// Long ones are moved together too, so that whole cache lines of a row are written.
constexpr uint64_t least_batch_columns = 32;

std::unique_ptr<std::istream> open_stream(const std::filesystem::path& path) {
  auto file = std::make_unique<std::ifstream>(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  file->peek();  // a folder opens, but cannot be read
  if (file->fail()) throw Error(ErrorCode::file, std::strerror(errno));
  return file;
}

/// Up to `size` bytes of a pipe, in a stream that can seek.
std::unique_ptr<std::istream> drain(std::istream& pipe, uint64_t size) {
  auto copy = std::make_unique<std::stringstream>();
  for (std::vector<char> batch(batch_bytes); size != 0 && pipe; size -= pipe.gcount()) {
    pipe.read(batch.data(), static_cast<std::streamsize>(std::min(size, batch_bytes)));
    if (!copy->write(batch.data(), pipe.gcount())) throw Error(ErrorCode::out_of_memory, "out of memory");
  }
  return copy;
}

/// Where the element that is `index`th in Fortran order stands in C order.
uint64_t c_position(uint64_t index, std::span<const uint64_t> shape) {
  uint64_t position = 0;
  for (const uint64_t length : shape) {
    position = position * length + index % length;
    index /= length;
  }
  return position;
}

/// Copies columns of values of `item` bytes, a power of 2, each to its place in the rows of a matrix.
template <size_t size = 16>
void scatter_columns(std::span<const std::byte> columns, size_t item, std::span<const uint64_t> places, std::byte* row,
                     uint64_t row_bytes) {
  if constexpr (size > 1) {
    if (item < size) return scatter_columns<size / 2>(columns, item, places, row, row_bytes);
  }
  const size_t column_bytes = columns.size() / places.size();
  for (size_t at = 0; at < column_bytes; at += size, row += row_bytes) {
    for (size_t x = 0; x < places.size(); ++x) std::memcpy(row + places[x], &columns[x * column_bytes + at], size);
  }
}

}  // namespace

uint64_t ArrayLayout::size() const {
  if (std::ranges::count(shape, 0) != 0) return 0;
  uint64_t count = 1;
  for (const uint64_t length : shape) {
    if (length > max_array_bytes / size_of(type) / count) {
      throw Error(ErrorCode::limit, fmt::format("an array of {} values is too large", fmt::join(shape, " x ")));
    }
    count *= length;
  }
  return count;
}

/// An open file, whose values it gives in C order and the byte order of the host.
class npy::Source {
 public:
  explicit Source(const std::filesystem::path& path) : name_(path) {
    try {
      file_ = open_stream(path);
      header_ = read_header(*file_);
      size_bytes_ = layout().size_bytes();
      if (file_->tellg() < 0) file_ = drain(*file_, size_bytes_);
    } catch (const Error& error) {
      fail(error.code(), error.what());
    }
    data_start_ = file_->tellg();
    const uint64_t present = static_cast<uint64_t>(file_->seekg(0, std::ios::end).tellg()) - data_start_;
    if (present < size_bytes_) {
      fail(ErrorCode::bad_format, fmt::format("it is cut short: {} of {} bytes of data", present, size_bytes_));
    }
  }

  const ArrayLayout& layout() const { return header_.layout; }

  void read(uint64_t first, std::span<std::byte> bytes) {
    const size_t value_size = size_of(layout().type);
    if (bytes.size() % value_size != 0 || first > size_bytes_ / value_size ||
        bytes.size() > size_bytes_ - first * value_size) {
      fail(ErrorCode::invalid_argument, fmt::format("it has no {} bytes from value {}", bytes.size(), first));
    }
    if (header_.fortran_order && file_shape().size() > 1) {
      read_transposed(first * value_size, bytes);
    } else {
      read_stored(first * value_size, bytes);
    }
    if (!header_.big_endian) return;
    for (size_t i = 0; i < bytes.size(); i += value_size) std::ranges::reverse(bytes.subspan(i, value_size));
  }

 private:
  std::span<const uint64_t> file_shape() const {
    return std::span(layout().shape).first(layout().shape.size() - (header_.complex ? 1 : 0));
  }

  void read_stored(uint64_t offset, std::span<std::byte> bytes) {
    file_->seekg(static_cast<std::streamoff>(data_start_ + offset));
    if (!file_->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
      fail(ErrorCode::file, "reading its data failed");
    }
  }

  void read_transposed(uint64_t offset, std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      if (offset < window_start_ || offset >= window_start_ + window_.size()) load_window(offset);
      const size_t count = std::min<uint64_t>(bytes.size(), window_start_ + window_.size() - offset);
      std::memcpy(bytes.data(), &window_[offset - window_start_], count);
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

  /// Sees the array as a matrix whose rows are the first axis, and gathers some whole rows from all its columns.
  void load_window(uint64_t offset) {
    const uint64_t item = size_of(layout().type) * (header_.complex ? 2 : 1);
    const uint64_t height = file_shape().front();
    const uint64_t row_bytes = size_bytes_ / height;
    const uint64_t width = row_bytes / item;
    const uint64_t top = offset / row_bytes;
    const uint64_t rows = std::clamp<uint64_t>(window_bytes / row_bytes, 1, height - top);
    const uint64_t batch = std::max(least_batch_columns, batch_bytes / (height * item));
    window_start_ = top * row_bytes;
    window_.resize(rows * row_bytes);
    std::vector<std::byte> stored;
    std::vector<uint64_t> places;
    for (uint64_t left = 0; left < width; left += batch) {
      places.resize(std::min(batch, width - left));
      stored.resize(places.size() * rows * item);
      const uint64_t columns_a_read = rows == height ? places.size() : 1;
      for (uint64_t x = 0; x < places.size(); x += columns_a_read) {
        read_stored(((left + x) * height + top) * item,
                    std::span(stored).subspan(x * rows * item, columns_a_read * rows * item));
      }
      for (uint64_t x = 0; x < places.size(); ++x) places[x] = c_position(left + x, file_shape().subspan(1)) * item;
      scatter_columns(stored, item, places, window_.data(), row_bytes);
    }
  }

  [[noreturn]] void fail(ErrorCode code, std::string_view why) const {
    throw Error(code, fmt::format("cannot read '{}': {}", name_, why));
  }

  std::string name_;
  std::unique_ptr<std::istream> file_;
  Header header_;
  uint64_t data_start_ = 0;
  uint64_t size_bytes_ = 0;
  std::vector<std::byte> window_;  // some whole rows, in C order
  uint64_t window_start_ = 0;
};

NpyReader::NpyReader(const std::filesystem::path& path) : source_(std::make_unique<npy::Source>(path)) {}
NpyReader::NpyReader(NpyReader&&) noexcept = default;
NpyReader& NpyReader::operator=(NpyReader&&) noexcept = default;
NpyReader::~NpyReader() = default;

const ArrayLayout& NpyReader::layout() const { return source_->layout(); }

void NpyReader::read_bytes(uint64_t first, std::span<std::byte> bytes) { source_->read(first, bytes); }

void NpyReader::read_floats(uint64_t first, std::span<float> values) {
  if (layout().type == ScalarType::f32) return read_bytes(first, std::as_writable_bytes(values));
  visit_scalar(layout().type, [&]<class T>(T) {
    std::vector<T> stored(values.size());
    read_bytes(first, std::as_writable_bytes(std::span(stored)));
    std::ranges::transform(stored, values.begin(), [](T value) { return static_cast<float>(value); });
  });
}

NpyWriter::NpyWriter(const std::filesystem::path& path, const ArrayLayout& layout)
    : file_(path), expected_bytes_(layout.size_bytes()) {
  const std::string header = npy::format_header(layout);
  file_.write(std::as_bytes(std::span(header)));
}

void NpyWriter::write(std::span<const std::byte> bytes) {
  file_.write(bytes);
  written_bytes_ += bytes.size();
}

void NpyWriter::commit() {
  if (written_bytes_ != expected_bytes_) {
    throw Error(fmt::format("an array of {} bytes was given {}", expected_bytes_, written_bytes_));
  }
  file_.commit();
}

}  // namespace gcnkit
