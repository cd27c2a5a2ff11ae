#pragma once

#include <span>
#include <string>
#include <string_view>

#include <gcnkit/launch.hpp>

#include "emulator/lifter/program.hpp"
#include "emulator/protocol/gws.hpp"
#include "emulator/protocol/records.hpp"
#include "runtime/core/stop.hpp"

namespace gcnkit::emulation {

/// Describes what went wrong in a launch, in the same way for every device.
class Reporter {
 public:
  Reporter(const lifter::Program& program, Dim3 grid, Dim3 group, uint32_t resident_groups)
      : program_(program), grid_(grid), group_(group), resident_groups_(resident_groups) {}

  /// The start of a line about a wave: "wave.s:12: ".
  std::string place(const WaveRecord& wave) const;
  /// The rest of the line for a fault. `location` says where a wild address lies, and may be empty.
  std::string fault(const FaultRecord& fault, std::string_view location, std::span<const std::byte> kernarg) const;

  /// Who waits where, in a launch that deadlocked or else was stopped. `gws` is indexed as the records are.
  std::string standstill(bool deadlock, const detail::Stop& stop, std::span<const WaveRecord> waves,
                         std::span<const GwsResource> gws) const;

 private:
  std::string who(const WaveRecord& wave) const;
  std::string argument_near(uint64_t address, std::span<const std::byte> kernarg) const;
  std::string state_of_other_waves(bool deadlock) const;

  const lifter::Program& program_;
  Dim3 grid_;
  Dim3 group_;
  uint32_t resident_groups_;
};

}  // namespace gcnkit::emulation
