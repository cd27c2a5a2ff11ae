#include "runtime/check/log.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace gcnkit::checker {

Log::Log(const Code& code, const cpu::Dispatch& dispatch, const SourceFacts& facts,
         std::span<const NamedBuffer> buffers)
    : code(code), places(code.program, facts), names(dispatch, places.kernel_facts(), buffers) {}

Finding* Log::add(Finding::Kind kind, const Site& site, const Site& other, unsigned variety, unsigned rank) {
  const auto [low, high] = std::minmax(site.index, other.index);
  const auto [place, is_new] =
      entries_.try_emplace({kind, low, high, variety}, Entry{logged_.size(), instructions_, rank});
  if (is_new) return &logged_.emplace_back(Logged{{.kind = kind}, &site, &other}).finding;
  Entry& entry = place->second;
  Logged& logged = logged_[entry.index];
  if (std::exchange(entry.last_instruction, instructions_) != instructions_) ++logged.finding.count;
  if (rank <= entry.rank) return nullptr;
  entry.rank = rank;
  logged = {{.kind = kind, .count = logged.finding.count}, &site, &other};
  return &logged.finding;
}

std::vector<Finding> Log::findings() const {
  std::vector<Finding> folded;
  std::map<std::tuple<Finding::Kind, std::string, std::string, std::string>, size_t> indices;
  std::set<const Site*> racing;
  for (const Logged& each : logged_) {
    if (each.finding.kind == Finding::Kind::race_lds) racing.insert({each.site, each.other});
  }
  for (const Logged& each : logged_) {
    // A read that overtakes its write is one fault, not two.
    if (each.finding.kind == Finding::Kind::uninit_lds && racing.contains(each.site)) continue;
    const Finding finding = places.locate(each.site->instruction.address, each.finding);
    const std::string here = to_string(finding.location);
    const std::string there = finding.notes.empty() ? "" : to_string(finding.notes.front().location);
    const auto [place, is_new] =
        indices.try_emplace({finding.kind, std::min(here, there), std::max(here, there), finding.fix}, folded.size());
    if (is_new) {
      folded.push_back(finding);
    } else {
      folded[place->second].count += finding.count;
    }
  }
  return folded;
}

Finding::Note Log::note(const Site& site, const std::string& message) const {
  return places.note(site.instruction.address, message);
}

}  // namespace gcnkit::checker
