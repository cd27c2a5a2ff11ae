#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace samples {

/// Planes of red, green, blue and alpha, from 0 to 255.
struct Picture {
  size_t pixels() const { return size_t{width} * height; }

  uint32_t width, height;
  std::vector<float> planes = std::vector<float>(4 * pixels(), 255);
};

/// Both throw gcnkit::Error.
Picture read_png(const std::filesystem::path& path);
void write_png(const std::filesystem::path& path, const Picture& picture);

}  // namespace samples
