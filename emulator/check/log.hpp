#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <gcnkit/check.hpp>

#include "emulator/check/names.hpp"
#include "emulator/check/places.hpp"
#include "emulator/check/shadow.hpp"
#include "emulator/check/symptom.hpp"
#include "emulator/cpu/engine.hpp"

namespace gcnkit::checker {

constexpr Finding::Kind race_in(emulation::Space space) {
  return space == emulation::Space::lds ? Finding::Kind::race_lds : Finding::Kind::race_global;
}

/// Two instructions can race in both ways.
enum RaceVariety : uint8_t { between_waves, between_lanes };

/// A launch's symptoms.
class Log {
 public:
  Log(const Code& code, const cpu::Dispatch& dispatch, const SourceFacts& facts, std::span<const NamedBuffer> buffers);

  /// The symptom to fill in, the first time that two instructions meet in this way. Afterwards it is null, and the
  /// repeats are counted, at most once between two calls of next_instruction(). A repeat of a higher `rank` is
  /// described in place of the first.
  Symptom* add(Finding::Kind kind, const Site& site, const Site& other, unsigned variety = 0, unsigned rank = 0);
  void next_instruction() { ++instructions_; }
  const std::vector<Symptom>& symptoms() const { return symptoms_; }

  Finding::Note note(const Site& site, const std::string& message) const;
  const Site& site_of(const Stamp& stamp) const { return code.sites()[stamp.site]; }

  const Code& code;
  const Places places;
  const Names names;

 private:
  struct Entry {
    size_t index = 0;
    uint64_t last_instruction = 0;
    unsigned rank = 0;
  };

  uint64_t instructions_ = 0;
  std::map<std::tuple<Finding::Kind, uint32_t, uint32_t, unsigned>, Entry> entries_;
  std::vector<Symptom> symptoms_;
};

}  // namespace gcnkit::checker
