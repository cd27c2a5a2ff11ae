#include "cli/device_array.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <type_traits>
#include <vector>

#include <fmt/format.h>

#include "cli/interrupt.hpp"

namespace gcnkit::cli {
namespace {

constexpr size_t chunk_bytes = 4 << 20;

/// Calls `visit(offset, chunk)` along an array, so that the host never holds a whole copy.
template <class Visit>
void in_chunks(uint64_t size, Visit visit) {
  std::vector<std::byte> chunk(std::min<uint64_t>(size, chunk_bytes));
  for (uint64_t offset = 0; offset < size; offset += chunk.size()) {
    check_interrupt();
    visit(offset, std::span(chunk).first(std::min<uint64_t>(chunk.size(), size - offset)));
  }
}

}  // namespace

DeviceArray DeviceArray::zeros(const Device& device, const ArrayLayout& layout) {
  return {device.allocate_bytes(layout.size_bytes(), layout.type), layout};
}

DeviceArray DeviceArray::load(const Device& device, const std::filesystem::path& path) {
  NpyReader file(path);
  DeviceArray array = zeros(device, file.layout());
  in_chunks(array.layout.size_bytes(), [&](uint64_t offset, std::span<std::byte> chunk) {
    file.read_bytes(offset / size_of(array.layout.type), chunk);
    array.buffer.write_bytes(chunk, offset);
  });
  return array;
}

void DeviceArray::save(const std::filesystem::path& path) const {
  NpyWriter file(path, layout);
  in_chunks(layout.size_bytes(), [&](uint64_t offset, std::span<std::byte> chunk) {
    buffer.read_bytes(chunk, offset);
    file.write(chunk);
  });
  file.commit();
}

void DeviceArray::print() const {
  const uint64_t row_length = layout.shape.empty() ? 1 : layout.shape.back();
  uint64_t printed = 0;
  in_chunks(layout.size_bytes(), [&](uint64_t offset, std::span<std::byte> chunk) {
    buffer.read_bytes(chunk, offset);
    fmt::memory_buffer text;
    visit_scalar(layout.type, [&]<class T>(T value) {
      using Shown = std::conditional_t<std::is_same_v<T, _Float16>, float, T>;
      for (size_t at = 0; at < chunk.size(); at += sizeof value) {
        std::memcpy(&value, &chunk[at], sizeof value);
        fmt::format_to(fmt::appender(text), "{}", static_cast<Shown>(value));
        text.push_back(++printed % row_length == 0 ? '\n' : ' ');
      }
    });
    std::fwrite(text.data(), 1, text.size(), stdout);
  });
}

}  // namespace gcnkit::cli
