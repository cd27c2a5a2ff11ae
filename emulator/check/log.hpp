// Collects the symptoms of a launch, and counts their repeats.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <gcnkit/check.hpp>

#include "emulator/check/names.hpp"
#include "emulator/check/places.hpp"
#include "emulator/check/report.hpp"
#include "emulator/check/shadow.hpp"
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
  Log(const KernelCode& code, const cpu::Dispatch& dispatch, const SourceFacts& facts,
      std::span<const NamedBuffer> buffers)
      : code(code), places(code.program, facts), names(dispatch, places.kernel_facts(), buffers) {}

  /// The symptom to fill in, the first time that two instructions meet in this way. Afterwards it is null, and the
  /// repeats are counted, at most once between two calls of next_instruction(). A repeat of a higher `rank` is
  /// described in place of the first.
  Symptom* add(Finding::Kind kind, const CodeSite& site, const CodeSite& other, unsigned variety = 0,
               unsigned rank = 0) {
    const auto [low, high] = std::minmax(site.index, other.index);
    const auto [place, is_new] =
        entries_.try_emplace({kind, low, high, variety}, Entry{symptoms_.size(), instructions_, rank});
    Entry& entry = place->second;
    Symptom& symptom = is_new ? symptoms_.emplace_back() : symptoms_[entry.index];
    if (std::exchange(entry.last_instruction, instructions_) != instructions_) ++symptom.count;
    if (!is_new && rank <= entry.rank) return nullptr;
    entry.rank = rank;
    symptom = {{.kind = kind, .count = symptom.count}, site.instruction.address, other.instruction.address};
    return &symptom;
  }
  void next_instruction() { ++instructions_; }
  const std::vector<Symptom>& symptoms() const { return symptoms_; }

  Finding::Note note(const CodeSite& site, const std::string& message) const {
    return places.note(site.instruction.address, message);
  }
  const CodeSite& site_of(const Stamp& stamp) const { return code.sites()[stamp.site]; }

  const KernelCode& code;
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
