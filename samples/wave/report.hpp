#pragma once

#include <cstdint>
#include <string>

#include <gcnkit/device.hpp>

#include "field.hpp"
#include "solver.hpp"

namespace wave {

struct Report {
  double cell_updates_per_second() const;
  std::string text() const;
  std::string json() const;

  gcnkit::DeviceInfo device;
  Method method;
  std::string description;  ///< the solver's
  Size size;
  uint64_t steps;
  gcnkit::Seconds time;  ///< in the kernel
};

}  // namespace wave
