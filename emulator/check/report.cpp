#include "emulator/check/report.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

namespace gcnkit::checker {
namespace {

/// A compiler's line table may spell a file's name otherwise than it was given.
bool is_same_line(const SourceLocation& a, const SourceLocation& b) {
  const auto whole = [](const std::string& file) {
    std::error_code ignored;
    return std::filesystem::absolute(file, ignored).lexically_normal();
  };
  return a.line == b.line && whole(a.file) == whole(b.file);
}

/// The comment may be on any line that the report names, the calls of macros included.
bool has_allowance(const Symptom& symptom, const Places& places) {
  if (places.facts.allowances.empty()) return false;
  std::vector<SourceLocation> lines;
  for (const uint64_t address : {symptom.address, symptom.other}) {
    lines.push_back(location_of(places.program, address));
    if (const SourceFacts::Call* call = places.call_at(address)) lines.push_back(call->location);
  }
  for (const Finding::Note& note : symptom.notes) lines.push_back(note.location);
  return std::ranges::any_of(places.facts.allowances, [&](const SourceFacts::Allowance& allowance) {
    return allowance.kind == name_of(symptom.kind) &&
           std::ranges::any_of(lines, [&](const auto& line) { return is_same_line(line, allowance.location); });
  });
}

bool is_wait_before_barrier(const Symptom& symptom) {
  return symptom.kind == Finding::Kind::missing_waitcnt &&
         std::ranges::count(symptom.causes, Cause::Kind::wait_before_barrier, &Cause::kind) != 0;
}

void note_if_racing(const Symptom& symptom, std::set<uint64_t>& racing) {
  const bool is_race = symptom.kind == Finding::Kind::race_lds || symptom.kind == Finding::Kind::race_global;
  if (is_race && !symptom.may_follow_from_race) racing.insert({symptom.address, symptom.other});
}

void drop_consequences_of_races(std::vector<Symptom>& symptoms) {
  std::set<uint64_t> racing;
  for (const Symptom& each : symptoms) note_if_racing(each, racing);
  std::erase_if(symptoms,
                [&](const Symptom& each) { return each.may_follow_from_race && racing.contains(each.address); });
}

}  // namespace

/// Sorts symptoms into groups of one cause, of which the first speaks for the rest.
class Folding {
 public:
  explicit Folding(const Places& places) : places_(places) {}

  /// Accepting the symptom that speaks for a certain cause accepts them all. Otherwise each is accepted alone, so that
  /// a deliberate one cannot hide a mistake. Returns the finding if the symptom is the first of its cause.
  const Finding* add(const Symptom& symptom, bool is_accepted) {
    Finding located = places_.locate(symptom.address, symptom);
    const std::string here = to_string(located.location);
    const std::string there = located.notes.empty() ? "" : to_string(located.notes.front().location);
    const Lines lines{symptom.kind, symptom.is_note, std::min(here, there), std::max(here, there), symptom.fix};
    if (is_accepted && std::ranges::none_of(symptom.causes, &Cause::is_certain)) return nullptr;

    std::optional<size_t> index = find_cause(symptom);
    if (const auto known = by_lines_.find(lines); !index && known != by_lines_.end()) index = known->second;
    const bool is_first = !index;
    if (is_first) {
      index = groups_.size();
      groups_.push_back({std::move(located), symptom.is_note, is_accepted, symptom.full_wait});
    } else if (!is_accepted) {
      join(groups_[*index], symptom, located.location);
    }
    by_lines_.try_emplace(lines, *index);
    for (const Cause& cause : symptom.causes) {
      if (find_cure(symptom, cause) == nullptr) by_cause_[key_of(symptom, cause)].push_back({*index, cause});
    }
    return is_first && !is_accepted ? &groups_.back().finding : nullptr;
  }

  Report take() {
    Report report;
    for (Fold& group : groups_) {
      if (group.is_accepted) continue;
      Finding& finding = group.finding;
      const size_t more = group.other_lines.size();
      if (group.is_note) {
        report.notes.push_back(
            {finding.location, fmt::format("{} [{}]", finding.message, name_of(finding.kind)), finding.disassembly});
        continue;
      }
      if (more != 0) {
        finding.notes.push_back({group.next_line, more == 1
                                                      ? "the same cause shows here"
                                                      : fmt::format("the same cause shows here, and at {} more line{}",
                                                                    more - 1, more == 2 ? "" : "s")});
      }
      report.findings.push_back(std::move(finding));
    }
    return report;
  }

 private:
  using Lines = std::tuple<Finding::Kind, bool, std::string, std::string, std::string>;
  using Key = std::tuple<Cause::Kind, Finding::Kind, bool, std::array<uint64_t, 2>>;

  struct Fold {
    Finding finding;
    bool is_note, is_accepted;
    std::optional<isa::Counts> full_wait;
    std::set<std::string> other_lines{};
    SourceLocation next_line{};
  };
  struct Cure {
    size_t group;
    Cause cause;  ///< with the places that serve the whole group
  };

  /// A wait before a barrier is missed both by the analysis and, as a race, by the launch.
  static Key key_of(const Symptom& symptom, const Cause& cause) {
    const bool has_any_kind = cause.kind == Cause::Kind::wait_before_barrier;
    return {cause.kind, has_any_kind ? Finding::Kind::missing_waitcnt : symptom.kind, symptom.is_note, cause.subject};
  }

  /// Symptoms of one cause come close together, so only the latest cures are tried.
  Cure* find_cure(const Symptom& symptom, const Cause& cause) {
    constexpr size_t most_tried = 256;
    for (Cure& cure : by_cause_[key_of(symptom, cause)] | std::views::reverse | std::views::take(most_tried)) {
      if (cause.first <= cure.cause.last && cure.cause.first <= cause.last) return &cure;
    }
    return nullptr;
  }

  /// The group that shares a cause with the symptom. Its cure must from now on serve the symptom too.
  std::optional<size_t> find_cause(const Symptom& symptom) {
    for (const Cause& cause : symptom.causes) {
      Cure* cure = find_cure(symptom, cause);
      if (cure == nullptr) continue;
      cure->cause.first = std::max(cure->cause.first, cause.first);
      cure->cause.last = std::min(cure->cause.last, cause.last);
      return cure->group;
    }
    return std::nullopt;
  }

  void join(Fold& group, const Symptom& symptom, const SourceLocation& location) const {
    Finding& finding = group.finding;
    if (symptom.kind != finding.kind) return;
    finding.count += symptom.count;
    if (to_string(location) == to_string(finding.location)) return;
    if (group.full_wait && symptom.full_wait) {
      std::ranges::transform(*group.full_wait, *symptom.full_wait, group.full_wait->begin(), std::ranges::min);
      finding.fix = fmt::format("add 's_waitcnt {}' before this, or a wait before each use",
                                isa::spell(*places_.program.processor, *group.full_wait));
    }
    if (group.other_lines.empty()) group.next_line = location;
    group.other_lines.insert(to_string(location));
  }

  const Places& places_;
  std::vector<Fold> groups_;
  std::map<Lines, size_t> by_lines_;
  std::map<Key, std::vector<Cure>> by_cause_;
};

RunningReport::RunningReport(const Places& places) : places_(places), folding_(std::make_unique<Folding>(places)) {}

RunningReport::~RunningReport() = default;

std::optional<Finding> RunningReport::add(const Symptom& symptom) {
  note_if_racing(symptom, racing_);
  if (symptom.is_note || (symptom.may_follow_from_race && racing_.contains(symptom.address))) return std::nullopt;
  const Finding* finding = folding_->add(symptom, has_allowance(symptom, places_));
  return finding != nullptr ? std::optional(*finding) : std::nullopt;
}

Report report_of(std::vector<Symptom> symptoms, const Places& places, std::span<const Finding::Kind> allowed) {
  drop_consequences_of_races(symptoms);
  // A race says more than the missing wait that causes it, so it has to come first.
  std::ranges::stable_partition(symptoms, std::not_fn(is_wait_before_barrier));
  Folding folding(places);
  for (const Symptom& symptom : symptoms) {
    folding.add(symptom, std::ranges::count(allowed, symptom.kind) != 0 || has_allowance(symptom, places));
  }
  return folding.take();
}

}  // namespace gcnkit::checker
