#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <gcnkit/check.hpp>

#include "runtime/check/places.hpp"
#include "runtime/check/shadow.hpp"
#include "runtime/cpu/engine.hpp"

namespace gcnkit::checker {

/// A launch's findings, and the words for what they speak of.
class Log {
 public:
  Log(const Code& code, const cpu::Dispatch& dispatch, const SourceFacts& facts, std::span<const NamedBuffer> buffers);

  /// Calls `describe(finding)` the first time that two instructions meet in this way, and afterwards only counts. It
  /// takes no notice of more of the same before next_instruction().
  template <class Describe>
  void add(Finding::Kind kind, const Site& site, const Site& other, Describe describe, unsigned variety = 0) {
    if (Finding* finding = first_of(kind, site, other, variety)) describe(*finding);
  }
  void next_instruction() { ++instructions_; }
  /// With those at the same source lines folded into one.
  std::vector<Finding> findings() const;

  Finding::Note note(const Site& site, const std::string& message) const;
  const Site& site_of(const Stamp& stamp) const { return code.sites()[stamp.site]; }
  /// "workgroup 3,1"
  std::string group(uint32_t number) const;
  /// "workgroup 3,1 wave 0"
  std::string who(WaveId wave) const;
  /// "workgroup 3,1 wave 0 lane 7"
  std::string who(const Stamp& stamp, uint64_t address) const;
  /// "argument 'sum' + 256"
  std::string where(emulation::Space space, uint64_t address) const;
  /// The buffer that an address lies in or near, if any.
  const NamedBuffer* buffer_near(uint64_t address) const;

  const Code& code;
  const Places places;

 private:
  struct Entry {
    size_t index = 0;
    uint64_t last_instruction = 0;
  };

  struct Logged {
    Finding finding;
    const Site* site;
    const Site* other;
  };

  Finding* first_of(Finding::Kind kind, const Site& site, const Site& other, unsigned variety);

  Dim3 groups_;
  std::span<const NamedBuffer> buffers_;
  std::map<uint32_t, SourceFacts::LdsArray> lds_arrays_;  ///< by offset, with whole titles for names
  uint64_t instructions_ = 0;
  std::map<std::tuple<Finding::Kind, uint32_t, uint32_t, unsigned>, Entry> entries_;
  std::vector<Logged> logged_;
};

/// "reads", "writes" or "updates"
const char* verb_of(Mode mode);

}  // namespace gcnkit::checker
