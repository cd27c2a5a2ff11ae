#pragma once

#include <array>

#include "runtime/cpu/engine.hpp"
#include "runtime/emulation/host_atomics.hpp"

namespace gcnkit::cpu {

class GwsUnit {
 public:
  std::array<emulation::GwsResource, gws_resource_count> resources{};
};

}  // namespace gcnkit::cpu
