#pragma once

#include <span>
#include <string>
#include <string_view>

#include <gcnkit/launch.hpp>

#include "runtime/core/stop.hpp"
#include "runtime/emulation/gws.hpp"
#include "runtime/emulation/records.hpp"
#include "runtime/lifter/program.hpp"

namespace gcnkit::emulation {

/// Words what went wrong in a launch, in the same way for every device.
class Reporter {
 public:
  Reporter(const lifter::Program& program, Dim3 grid, Dim3 group) : program_(program), grid_(grid), group_(group) {}

  /// `whereabouts` says where a wild address lies, and may be empty.
  std::string fault(const FaultRecord& fault, std::string_view whereabouts) const;

  /// Who waits where, in a launch that deadlocked or else was stopped. `gws` is indexed as the records are.
  std::string standstill(bool deadlock, const detail::Stop& stop, std::span<const WaveRecord> waves,
                         std::span<const GwsResource> gws) const;

 private:
  std::string place(const WaveRecord& wave) const;
  std::string who(const WaveRecord& wave) const;

  const lifter::Program& program_;
  Dim3 grid_;
  Dim3 group_;
};

}  // namespace gcnkit::emulation
