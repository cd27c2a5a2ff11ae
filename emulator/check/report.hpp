#pragma once

#include <span>
#include <vector>

#include "emulator/check/places.hpp"
#include "emulator/check/symptom.hpp"

namespace gcnkit::checker {

struct Report {
  std::vector<Finding> findings;
  std::vector<Finding::Note> notes{};        ///< these are worth reading only if there are no findings
  std::vector<Finding::Note> assumptions{};  ///< about the hardware, on which a result rests
};

/// Leaves out the symptoms that the user has accepted, by `allowed` or by a comment, and folds the rest by their
/// causes.
Report report_of(std::vector<Symptom> symptoms, const Places& places, std::span<const Finding::Kind> allowed);

}  // namespace gcnkit::checker
