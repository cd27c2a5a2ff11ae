// A solver of the 2-D wave equation in fp32, whose kernel persists over the time steps:
//
//     next = 2 u - previous + (v dt / dx)^2 (north + south + west + east - 4 u)
//
// The field starts at rest, and its outermost ring of cells stays zero. <gcnkit/survey.hpp> has three dimensions,
// higher orders, sources, receivers and absorbing edges.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <gcnkit/device.hpp>
#include <gcnkit/stencil.hpp>
#include <gcnkit/survey.hpp>

namespace gcnkit::wave {

inline constexpr uint32_t least_side = 3;

struct Size {
  uint32_t width = 0;
  uint32_t height = 0;

  uint64_t cells() const { return uint64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

/// A field that is given a row at a time, so that only the device holds it whole.
using Rows = std::function<void(uint32_t y, std::span<float> row)>;

inline uint32_t divide_up(uint64_t count, uint64_t size) { return (count + size - 1) / size; }

/// Which kernel solves a problem, and in what shape. Every plan gives the same bits.
struct Plan {
  /// `plain` is kernels/wave_plain.s. The others are the schedules of those names, in docs/schedules.md.
  enum class Kernel : uint8_t { plain, tiles, strips, bands };

  static Plan choose(const Device& device, uint32_t width, uint32_t height, Method method);
  std::string description() const;
  /// Whether a pass overwrites the fields that it reads, and so needs no spare pair.
  bool in_place() const { return kernel == Kernel::plain || kernel == Kernel::bands; }

  Kernel kernel = Kernel::plain;
  unsigned depth = 1;  ///< steps in a pass, which is the work between two grid barriers
  unsigned cells = 0;  ///< cells in a lane: rows of a tile, or columns of a strip or of a band's block
  unsigned waves = 4;  ///< waves in a workgroup
  /// The most workgroups to launch. The solver launches fewer if no more are resident or the field has no work for
  /// them.
  unsigned groups = UINT32_MAX;
  unsigned ahead = 2;    ///< rows that a strip loads early
  bool in_runs = false;  ///< a workgroup of `plain` has one contiguous run of cells, not every Nth batch
};

/// What to solve. The outermost ring of each field is ignored.
struct Problem {
  uint32_t width = 0;
  uint32_t height = 0;
  Rows initial;
  Rows courant_squared;  ///< (v dt / dx)^2
};

using stencil::max_cells;

class Solver {
 public:
  using Progress = stencil::Solver::Progress;

  Solver(const Device& device, const Problem& problem, Method method);
  Solver(const Device& device, const Problem& problem, const Plan& plan);

  /// Takes the steps in one launch, unless the device has a time limit or a time slice. Returns the kernel's time.
  /// `on_progress` is called about ten times a second and between launches; if it throws, the kernel is cancelled and
  /// the solver is of no further use.
  Seconds advance(uint64_t steps, const Progress& on_progress = {});

  /// Both give the field as it is after the steps so far.
  void read_row(uint32_t y, std::span<float> row) const;
  std::vector<float> field() const;
  std::string description() const { return solver_.description(); }

  /// All that a row carries from step to step: `width` newest values, and then the ones before them.
  void read_state(uint32_t y, std::span<float> state) const;
  void write_state(uint32_t y, std::span<const float> state) const;

 private:
  stencil::Solver solver_;
};

}  // namespace gcnkit::wave
