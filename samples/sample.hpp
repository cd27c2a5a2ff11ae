// What the samples share. Each is one function: it loads its kernel, runs it, and checks the result against plain C++.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/device.hpp>

namespace samples {

/// One run of a sample. A wrong result is a gcnkit::KernelError.
struct Run {
  /// Assembles `source` for the device, unless `kernel_file` replaces it.
  gcnkit::Module load(std::string_view source, std::string_view name,
                      const std::map<std::string, std::string>& definitions = {}) const;
  /// Notes a result that has been checked.
  void passed(std::string_view what, gcnkit::Seconds time);

  gcnkit::Device device;
  std::array<uint32_t, 3> size{};
  std::filesystem::path kernel_file{};
  std::filesystem::path input{}, output{};  ///< pictures
  float noise = 20;                         ///< of a picture: the standard deviation, in levels of 255
  std::string report{};
};

void sgemm(Run& run);
void gemm(Run& run);
void shared(Run& run);
void nbody(Run& run);
void scan(Run& run);
void transpose(Run& run);
void denoise(Run& run);
void transform(Run& run);
void cal(Run& run);
void jacobi(Run& run);

/// The state that `grid_barrier_init` takes.
inline gcnkit::Buffer<uint32_t> barrier_state(const gcnkit::Device& device) { return device.allocate<uint32_t>(4); }

constexpr uint32_t divide_up(uint32_t count, uint32_t size) { return (count + size - 1) / size; }

/// The floats are from -1 to 1. The same seed gives the same numbers.
std::vector<float> random_floats(size_t count, uint32_t seed);
std::vector<uint32_t> random_words(size_t count, uint32_t seed);

void expect_equal(std::string_view what, std::span<const uint32_t> actual, std::span<const uint32_t> expected);
void expect_close(std::string_view what, std::span<const float> actual, std::span<const float> expected,
                  float tolerance);

}  // namespace samples
