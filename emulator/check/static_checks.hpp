// The assembler's analysis, as symptoms.
#pragma once

#include <vector>

#include "emulator/check/coverage.hpp"
#include "emulator/check/places.hpp"
#include "emulator/check/symptom.hpp"

namespace gcnkit::checker {

/// Without a launch, every path counts.
std::vector<Symptom> static_symptoms(const Target& target, const Code& code, const Places& places);
/// What lies only on paths that no wave took is a note.
std::vector<Symptom> static_symptoms(const Target& target, const Code& code, const Places& places,
                                     const Coverage& coverage);

}  // namespace gcnkit::checker
