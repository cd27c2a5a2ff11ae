// The words for what a finding speaks of: waves, lanes and addresses.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include <gcnkit/assemble.hpp>

#include "emulator/check/clock.hpp"
#include "emulator/cpu/engine.hpp"

namespace gcnkit::checker {

struct Stamp;

struct NamedBuffer {
  std::string name;  ///< "argument 'sum'"
  uint64_t address = 0;
  uint64_t size = 0;
};

/// "argument 'sum'", or "argument 2" if it has no name.
std::string argument_title(const KernelInfo& kernel, size_t position);

/// Where the launch has put the dynamic LDS that an argument points to. The result is empty for any other argument.
std::optional<uint32_t> dynamic_lds_offset(const ArgumentInfo& argument, const cpu::Dispatch& dispatch);

class Names {
 public:
  Names(const cpu::Dispatch& dispatch, const SourceFacts::OfKernel& facts, std::span<const NamedBuffer> buffers);

  /// "workgroup 3,1"
  std::string group(uint32_t number) const;
  /// "workgroup 3,1 wave 0"
  std::string who(WaveId wave) const;
  /// "workgroup 3,1 wave 0 lane 7"
  std::string who(const Stamp& stamp, uint64_t address) const;
  /// "argument 'sum' + 256"
  std::string where(emulation::Space space, uint64_t address) const;
  /// Where the buffer or the LDS array starts; 0 if that is not known.
  uint64_t object_at(emulation::Space space, uint64_t address) const;
  /// The buffer that an address lies in or near, if any.
  const NamedBuffer* buffer_near(uint64_t address) const;

 private:
  Dim3 groups_;
  std::span<const NamedBuffer> buffers_;
  std::map<uint32_t, SourceFacts::LdsArray> lds_arrays_;  ///< by offset, with whole titles for names
};

}  // namespace gcnkit::checker
