#pragma once

#include "stencil/update.hpp"

namespace gcnkit::schedules {

/// Folds numbers, shares equal nodes and fuses products into sums. Nothing is reassociated. The nodes that are left are
/// all used, and come in an order that keeps few values waiting. Every schedule starts from this, so all round alike.
Update simplified(const Update& update);

}  // namespace gcnkit::schedules
