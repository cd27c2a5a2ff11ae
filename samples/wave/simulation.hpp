// Runs the solver and writes what was asked for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include <gcnkit/wave.hpp>

#include "inputs.hpp"

namespace wave {

struct Output {
  enum class Format : uint8_t { npy, png, gif };

  /// Takes the format from the extension. Throws gcnkit::Error.
  static Output at(const std::filesystem::path& path);

  std::filesystem::path path;
  Format format;
};

/// A Solver, or the ranks that share a field.
struct Stepper {
  template <class T>
  static Stepper of(T& solver) {
    return {std::bind_front(&T::advance, &solver), std::bind_front(&T::read_row, &solver)};
  }

  std::function<gcnkit::Seconds(uint64_t steps, const Solver::Progress& on_progress)> advance;
  Rows read_row;
};

/// Returns the time in the kernel. Ctrl-C ends it with an error, and leaves no output.
gcnkit::Seconds simulate(const Stepper& stepper, const Inputs& inputs, uint64_t steps,
                         const std::optional<Output>& output);

}  // namespace wave
