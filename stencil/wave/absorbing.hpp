#pragma once

#include <vector>

#include <gcnkit/survey.hpp>

namespace gcnkit::stencil::detail {

/// What the layers at the two ends of one axis do to each index along it. Away from them nothing changes.
struct AbsorbingProfiles {
  std::vector<float> inertia;    ///< multiplies the 2 in `previous + 2 (u - previous)`
  std::vector<float> potential;  ///< is added to the weight of the cell itself
  std::vector<float> speed;      ///< multiplies (v dt / dx)^2
};

AbsorbingProfiles absorbing_profiles(const wave::Survey& survey, unsigned axis);

}  // namespace gcnkit::stencil::detail
