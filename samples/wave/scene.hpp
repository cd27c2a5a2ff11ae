// The built-in scene: a beam of plane waves meets a round lens, which brings it to a focus. It scales to any size.
#pragma once

#include "field.hpp"

namespace wave::scene {

inline constexpr Size default_size{1280, 640};
/// Outside the lens.
inline constexpr float open_velocity = 0.5F;

Rows initial(Size size);
Rows velocity(Size size);

/// How far the waves should travel, in cells, for the best picture.
double travel(Size size);

}  // namespace wave::scene
