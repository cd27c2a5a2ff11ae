#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emulator/check/log.hpp"
#include "emulator/check/waves.hpp"

namespace gcnkit::checker {

struct RaceDiagnosis {
  std::string why;  ///< nothing orders the two accesses
  std::string fix;
  std::vector<Cause> causes;
  std::optional<Finding::Note> note{};
};

/// `wave` makes `access`, and has found `seen` in the shadow of `address`.
RaceDiagnosis diagnose_race(const Log& log, const Wave& wave, const Stamp& seen, const Stamp& access,
                            emulation::Space space, uint64_t address);

}  // namespace gcnkit::checker
