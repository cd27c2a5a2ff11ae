#include "asm/editor/names.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "asm/assembler/instructions/statement.hpp"

namespace gcnkit::editor {
namespace {

/// The state of the assembler just after a reading.
struct Standpoint {
  Standpoint(const SourceIndex& index, size_t reading) {
    const bool is_last = reading + 1 >= index.readings.size();
    end =
        index.definitions.data() + (is_last ? index.definitions.size() : index.readings[reading + 1].first_definition);
    for (uint32_t scope = reading < index.readings.size() ? index.readings[reading].scope : 0;;
         scope = index.parent_scopes[scope]) {
      scopes.push_back(scope);
      if (scope == 0) break;
    }
  }

  /// Of two definitions of a name, the one with the lower rank is meant. One without a rank is out of sight.
  std::optional<std::tuple<size_t, bool, std::ptrdiff_t>> rank(const Definition& definition) const {
    const size_t depth = std::ranges::find(scopes, definition.scope) - scopes.begin();
    const bool is_later = &definition >= end;
    const bool reaches_back = definition.kind != Definition::Kind::value || definition.scope == 0;
    if (depth == scopes.size() || (is_later && !reaches_back)) return std::nullopt;
    return std::tuple{depth, is_later, std::abs(&definition - end)};
  }

  bool prefers(const Definition& one, const Definition* other) const {
    const auto own = rank(one);
    return own && (other == nullptr || own < rank(*other));
  }

  const Definition* end;
  std::vector<uint32_t> scopes;  ///< from the innermost out
};

/// Macros and functions each have names apart from those of symbols, whose kind is taken as `value`.
Definition::Kind name_space(const Definition& definition) {
  return definition.kind == Definition::Kind::label ? Definition::Kind::value : definition.kind;
}

Definition::Kind name_space_at(std::string_view line, std::string_view word) {
  const std::string_view leading = leading_word(line);
  if (leading.data() == word.data() || as::equals_folded(leading, ".macro") || as::equals_folded(leading, ".purgem")) {
    return Definition::Kind::macro;
  }
  return names_function(line, word) ? Definition::Kind::function : Definition::Kind::value;
}

/// A line that was not read, being blank or skipped, sees what the next that was read does.
size_t nearest_reading(const View& view, int line) {
  const auto& readings = view.index.readings;
  size_t nearest = readings.size();
  for (size_t i = 0; i < readings.size(); ++i) {
    const as::Place place = readings[i].place;
    if (place.file != view.file || static_cast<int>(place.line) <= line) continue;
    if (nearest == readings.size() || place.line < readings[nearest].place.line) nearest = i;
  }
  return nearest;
}

/// "1f" and "1b" mean the next and the last of the labels that the assembler calls "1#N".
const Definition* numbered_label(const SourceIndex& index, const Standpoint& standpoint, std::string_view word) {
  const std::string prefix = fmt::format("{}#", word.substr(0, word.size() - 1));
  const Definition* last = nullptr;
  for (const Definition& each : index.definitions) {
    if (!each.name.starts_with(prefix)) continue;
    if (&each >= standpoint.end) return word.ends_with('f') ? &each : last;
    last = &each;
  }
  return word.ends_with('b') ? last : nullptr;
}

}  // namespace

std::vector<size_t> readings_of(const View& view, int line) {
  std::vector<size_t> found;
  for (size_t i = 0; i < view.index.readings.size(); ++i) {
    const as::Place place = view.index.readings[i].place;
    if (place.file == view.file && static_cast<int>(place.line) - 1 == line) found.push_back(i);
  }
  return found;
}

std::vector<const Definition*> resolve(const View& view, int line, std::string_view word) {
  constexpr size_t most_readings = 64;
  if (word.empty()) return {};
  std::vector<size_t> readings = readings_of(view, line);
  if (readings.empty()) readings.push_back(nearest_reading(view, line));
  if (as::is_digit(word.front())) {
    const Definition* label = numbered_label(view.index, {view.index, readings.front()}, word);
    return label != nullptr ? std::vector{label} : std::vector<const Definition*>{};
  }

  std::vector<const Definition*> candidates;
  for (const Definition::Kind space : {name_space_at(view.lines[line], word), Definition::Kind::value}) {
    for (const Definition& each : view.index.definitions) {
      if (each.name == word && name_space(each) == space) candidates.push_back(&each);
    }
    if (!candidates.empty()) break;
  }

  std::vector<const Definition*> meanings;
  const auto add = [&](const Definition* meaning) {
    const auto is_same = [&](const Definition* each) { return value_text(*each) == value_text(*meaning); };
    if (std::ranges::none_of(meanings, is_same)) meanings.push_back(meaning);
  };
  // A function's parameters are defined long after its first line is read.
  if (as::equals_folded(leading_word(view.lines[line]), ".func")) {
    for (const Definition* each : candidates) {
      if (each->place.file == view.file && static_cast<int>(each->place.line) - 1 == line) add(each);
    }
    if (!meanings.empty()) return meanings;
  }
  for (const size_t reading : readings | std::views::take(most_readings)) {
    const Standpoint standpoint(view.index, reading);
    const Definition* best = nullptr;
    for (const Definition* each : candidates) {
      if (standpoint.prefers(*each, best)) best = each;
    }
    if (best != nullptr) add(best);
  }
  return meanings;
}

std::vector<const Definition*> visible_names(const View& view, int line) {
  const Standpoint standpoint(view.index, nearest_reading(view, line));
  std::map<std::pair<std::string_view, Definition::Kind>, const Definition*> best;
  for (const Definition& each : view.index.definitions) {
    if (each.name.empty() || !as::starts_name(each.name.front()) || !standpoint.rank(each)) continue;
    const Definition*& so_far = best[{each.name, name_space(each)}];
    if (standpoint.prefers(each, so_far)) so_far = &each;
  }
  const auto definitions = best | std::views::values;
  return {definitions.begin(), definitions.end()};
}

// Calls are numbered as they are made, so a line's caller is the last reading before it with a lower number.
as::Place place_of_name(const View& view, const Definition& definition) {
  const auto& readings = view.index.readings;
  const auto number = static_cast<uint32_t>(&definition - view.index.definitions.data());
  auto reading = std::ranges::upper_bound(readings, number, {}, &SourceIndex::Reading::first_definition);
  for (as::Place place = definition.place;; place = reading->place) {
    const std::string_view line = view.lines_of(place.file)[static_cast<int>(place.line) - 1];
    const std::string_view word = find_word(without_comment(line), definition.name);
    if (word == definition.name && !is_macro_parameter(line, word)) return place;
    do {
      if (place.expansion == 0 || reading == readings.begin()) return definition.place;
    } while ((--reading)->place.expansion >= place.expansion);
  }
}

std::string value_text(const Definition& definition) {
  const as::Value& value = definition.value;
  if (definition.kind == Definition::Kind::macro) return "a macro";
  if (definition.kind == Definition::Kind::function) return "a function";
  if (value.missing != nullptr) return "unknown";
  if (value.reg) return as::spell(value.reg);
  if (value.is_address()) return definition.kind == Definition::Kind::label ? "a label" : "an address";
  if (value.real) return fmt::format("{:#}", value.as_real());
  return value.number > 9 ? fmt::format("{0} ({0:#x})", value.number) : std::to_string(value.number);
}

}  // namespace gcnkit::editor
