#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <gcnkit/gcnkit.hpp>

#include "field.hpp"
#include "plan.hpp"

namespace wave {

/// The fields' outermost ring is ignored.
struct Problem {
  uint32_t width = 0;
  uint32_t height = 0;
  Rows initial;
  Rows courant_squared;  ///< (v dt / dx)^2
};

/// The kernels address a field with 32 bits, and read a little way past it.
inline constexpr uint64_t max_cells = 1'000'000'000;

class Solver {
 public:
  using Progress = std::function<void(uint64_t steps_done)>;

  Solver(const gcnkit::Device& device, const Problem& problem, Method method);
  Solver(const gcnkit::Device& device, const Problem& problem, const Plan& plan);

  /// One launch, unless the device has a time limit or a time slice. Returns the kernel's time. `on_progress` is called
  /// about ten times a second and between launches; if it throws, the kernel is cancelled and the solver is of no
  /// further use.
  gcnkit::Seconds advance(uint64_t steps, const Progress& on_progress = {});

  void read_row(uint32_t y, std::span<float> row) const;
  std::vector<float> field() const;
  std::string description() const { return plan_.description(); }

  /// All that a row carries from step to step: `width` newest values, and then the ones before them.
  void read_state(uint32_t y, std::span<float> state) const;
  void write_state(uint32_t y, std::span<const float> state) const;

 private:
  void upload(const Rows& rows, std::span<const gcnkit::Buffer<float>> destinations) const;
  gcnkit::Event launch(uint32_t steps) const;
  gcnkit::Event launch_plain(uint32_t steps) const;
  gcnkit::Event launch_tiles(uint32_t steps) const;
  gcnkit::Event launch_strips(uint32_t steps) const;
  gcnkit::Event launch_bands(uint32_t steps) const;
  gcnkit::Seconds run_slice(uint32_t steps, uint64_t done_before, const Progress& on_progress);

  gcnkit::DeviceInfo device_;
  uint32_t width_;
  uint32_t pitch_;  ///< the width, and any zeros that align the rows
  uint32_t height_;
  Plan plan_;
  gcnkit::Kernel kernel_;
  /// The newest field and the one before it, and then a spare pair if the kernel needs one.
  std::vector<gcnkit::Buffer<float>> fields_;
  gcnkit::Buffer<float> courant_;
  gcnkit::Buffer<uint32_t> barrier_;
  gcnkit::Buffer<uint32_t> steps_left_;
};

}  // namespace wave
