#include "emulator/check/log.hpp"

#include <algorithm>
#include <utility>

namespace gcnkit::checker {

Log::Log(const Code& code, const cpu::Dispatch& dispatch, const SourceFacts& facts,
         std::span<const NamedBuffer> buffers)
    : code(code), places(code.program, facts), names(dispatch, places.kernel_facts(), buffers) {}

Symptom* Log::add(Finding::Kind kind, const Site& site, const Site& other, unsigned variety, unsigned rank) {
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

Finding::Note Log::note(const Site& site, const std::string& message) const {
  return places.note(site.instruction.address, message);
}

}  // namespace gcnkit::checker
