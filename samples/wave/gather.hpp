// What the receivers record: a row for each step, and a column for each receiver.
#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <span>
#include <vector>

#include <gcnkit/npy.hpp>
#include <gcnkit/recording.hpp>

namespace wave {

class Gather {
 public:
  /// Throws gcnkit::Error unless the path is that of an array or a still picture.
  static std::filesystem::path checked_path(const std::filesystem::path& path);

  Gather(uint64_t steps, uint64_t receivers);
  Gather(const Gather&) = delete;
  Gather& operator=(const Gather&) = delete;

  /// An array is written as the steps come. A picture is added to `recordings`, to be finished with them.
  void open(const std::filesystem::path& path, std::vector<gcnkit::stencil::Recording>& recordings);
  void record(uint64_t step, std::span<const float> values);
  void commit();

 private:
  void flush();

  uint64_t steps_;
  uint64_t receivers_;
  std::list<gcnkit::NpyWriter> arrays_;
  std::vector<float> unwritten_;
  uint64_t steps_a_row_;
  uint64_t width_;
  std::vector<float> pixels_;  ///< empty if there is no picture
};

}  // namespace wave
