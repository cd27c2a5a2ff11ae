#pragma once

#include <gcnkit/model.hpp>

#include "emulator/model/simulation.hpp"

namespace gcnkit::timing {

/// What a tally says of the whole launch.
Estimate summarise(const Subject& subject, const Tally& tally);

/// The card, with its size if that is not the usual one.
std::string name_of(const Chip& chip);

}  // namespace gcnkit::timing
