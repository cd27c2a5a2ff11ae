#include "emulator/debug/breakpoints.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include <llvm/ADT/SmallVector.h>

namespace gcnkit::debug {
namespace {

uint32_t parse_group(StringRef text, const Machine& machine) {
  const Dim3 counts = machine.group_counts;
  if (text.equals_insensitive("last")) return counts.volume() - 1;
  llvm::SmallVector<StringRef> parts;
  text.split(parts, ',');
  uint64_t number = 0;
  for (size_t axis = parts.size(); axis-- > 0;) {
    const uint64_t id = whole_number(parts[axis], "workgroup");
    const uint64_t count = parts.size() == 1 ? counts.volume() : axis < 3 ? counts[axis] : 0;
    if (id >= count) {
      refuse(
          "there is no workgroup {}: the launch has {}", text.str(),
          fmt::join(
              std::span<const uint32_t>(std::array{counts.x, counts.y, counts.z}).first(detail::dimensions_of(counts)),
              " x "));
    }
    number = number * count + id;
  }
  return number;
}

bool is_keyword(const std::string& word) {
  return word == "workgroup" || word == "group" || word == "wave" || word == "thread" || word == "if";
}

/// The word, where "if(" counts as two.
StringRef take_keyword(StringRef& text) {
  text = text.ltrim();
  if (text.consume_front("if(")) {
    text = StringRef(text.data() - 1, text.size() + 1);
    return "if";
  }
  return take_word(text);
}

bool is_known_ahead(const Expression& node, const Scope& scope) {
  using Kind = Expression::Kind;
  if (node.kind == Kind::name) return scope.is_known_ahead(node.text);
  if (node.kind == Kind::call && (node.text == "any" || node.text == "all")) return false;  // they depend on EXEC
  if (node.kind == Kind::index || (node.kind == Kind::unary && node.text == "*")) return false;
  return std::ranges::all_of(node.operands, [&](const Expression& each) { return is_known_ahead(each, scope); });
}

/// Collects those of the terms joined by && that can be judged before a workgroup begins.
void find_group_terms(const Expression& node, const Machine& machine, const Spots& spots,
                      std::vector<const Expression*>& terms) {
  if (node.kind == Expression::Kind::binary && node.text == "&&") {
    for (const Expression& each : node.operands) find_group_terms(each, machine, spots, terms);
  } else if (std::ranges::all_of(spots, [&](const auto& spot) {
               return is_known_ahead(node, {.machine = machine, .site = spot.first, .level = spot.second});
             })) {
    terms.push_back(&node);
  }
}

}  // namespace

uint64_t thread_number(const Wave& wave, const Machine& machine) {
  return uint64_t{wave.group->number} * detail::waves_in(machine.dispatch.group) + wave.index + 1;
}

Filter Filter::take(StringRef& text, const Machine& machine) {
  StringRef rest = text.ltrim();
  for (StringRef after = rest; !rest.empty() && !is_keyword(take_keyword(after).lower());) rest = after;
  text = text.drop_back(rest.size()).trim();

  const unsigned waves = detail::waves_in(machine.dispatch.group);
  Filter filter;
  while (!rest.empty()) {
    const std::string keyword = take_keyword(rest).lower();
    if (!is_keyword(keyword)) refuse("expected 'workgroup', 'wave', 'thread' or 'if', and not '{}'", keyword);
    if (rest.empty()) refuse("something must follow '{}'", keyword);
    if (keyword == "if") {
      filter.set_condition(rest);
      break;
    }
    const StringRef word = take_word(rest);
    if (keyword == "wave") {
      filter.wave = word.equals_insensitive("last") ? waves - 1 : whole_number(word, "wave");
      if (*filter.wave >= waves) refuse("there is no wave {}: a workgroup has {}", *filter.wave, waves);
    } else if (keyword == "thread") {
      const uint32_t index = whole_number(word, "thread") - 1;
      if (index / waves >= machine.group_counts.volume()) {
        refuse("there is no thread {}: the launch has 1 to {}", word.str(), machine.group_counts.volume() * waves);
      }
      filter.group = index / waves;
      filter.wave = index % waves;
    } else {
      filter.group = parse_group(word, machine);
    }
  }
  return filter;
}

void Filter::set_condition(StringRef text) {
  condition = text.trim().empty() ? std::nullopt : std::optional(Expression::parse(text));
  condition_text = text.trim().str();
}

uint32_t Filter::first_group(uint32_t from, const Machine& machine, const Spots& spots) const {
  constexpr uint64_t most_tried = 1 << 22;
  if (group) return *group >= from ? *group : none;
  std::vector<const Expression*> terms;
  if (condition && !spots.empty()) find_group_terms(*condition, machine, spots, terms);
  Group candidate{.number = from, .waves = {}};
  const unsigned waves = detail::waves_in(machine.dispatch.group);
  try {
    for (; !terms.empty() && candidate.number - from < most_tried / waves; ++candidate.number) {
      if (candidate.number >= machine.group_counts.volume()) return none;
      Scope scope{machine, spots.begin()->first, nullptr, &candidate, all_lanes};
      scope.level = spots.begin()->second;
      const auto may_hold = [&](const Expression* term) { return holds(*term, scope); };
      for (scope.future_wave = 0; scope.future_wave < waves; ++scope.future_wave) {
        if (std::ranges::all_of(terms, may_hold)) return candidate.number;
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the breakpoint stops there, to report it
  }
  return candidate.number;
}

std::string Filter::text(const Machine& machine) const {
  return fmt::format("{}{}{}{}", group || wave ? " in" : "", group ? " " + machine.names.group(*group) : "",
                     wave ? fmt::format(" wave {}", *wave) : "", condition ? " if " + condition_text : "");
}

Spots find_spots(StringRef text, const Scope& scope, const Statement* here) {
  const SourceMap& source = scope.machine.source;
  text = text.trim();
  if (text.empty() || text.starts_with("+") || text.starts_with("-")) {
    if (here == nullptr) refuse("give a line or a label; no wave is running to count from");
    if (text.empty()) return {{scope.site, here->level}};
    if (here->location.line == 0) refuse("the code has no lines to count; give an offset, as in *$pc+8");
    const int64_t lines = whole_number(text.drop_front(), "number of lines");
    const int64_t line = std::clamp<int64_t>(here->location.line + (text[0] == '-' ? -lines : lines), 1, UINT32_MAX);
    return source.spots_of({here->location.file, static_cast<unsigned>(line)});
  }
  if (const auto line = source.parse_line(text)) return source.spots_of(*line);
  if (text.consume_front("*") || text.contains('+')) {
    return source.spots_of_address(source.places.origin() + scope.integer_of(evaluate(Expression::parse(text), scope)));
  }
  // A label in a macro stands in each of its calls, and one in a scope may belong to another kernel.
  const std::vector<uint64_t> addresses = source.addresses_of(text.drop_front(text.rfind(':') + 1));
  Spots spots;
  for (const uint64_t address : addresses) {
    if (source.code.find(address) != nullptr) spots.merge(source.spots_of_label(address));
  }
  if (spots.empty() && !addresses.empty() && addresses[0] == source.places.origin()) {
    spots = source.spots_of_label(addresses[0]);
  }
  if (spots.empty()) spots = source.spots_of_macro(text);
  if (!spots.empty()) return spots;
  if (addresses.empty()) refuse("there is no label, function or macro '{}'", text.str());
  refuse("no wave of kernel '{}' can reach '{}'", source.kernel().name, text.str());
}

void check_names(const Filter& filter, const Machine& machine, const Spots& spots) {
  if (!filter.condition) return;
  for (const auto& [site, level] : spots) {
    check_names(*filter.condition, {.machine = machine, .site = site, .level = level});
  }
}

Watched Watched::of(const Value& value, const Scope& scope) {
  if (const auto* array = std::get_if<Array>(&value)) {
    if (!is_in_lds(array->address)) scope.machine.memory(array->address, array->bytes(), nullptr);
    const Type& type = array->type->bits % 8 == 0 ? *array->type : type_of(Type::Kind::unsigned_integer, 8);
    return {array->address, array->address + std::max<uint64_t>(array->bytes(), 1), &type};
  }
  const auto* registers = std::get_if<Registers>(&value);
  if (registers == nullptr) refuse("only memory and registers can be watched; put a test after 'if'");
  const Numbers numbers = scope.read(*registers);
  const Type& type = numbers.type->bits == 32 ? *numbers.type : dword_type();
  return {registers->first, registers->first + registers->count, &type, std::max<uint64_t>(numbers.lanes, 1)};
}

std::vector<Watched::Difference> Watched::changes(const Journal& journal) const {
  std::vector<Difference> found;
  const unsigned size = type->bytes();
  for (const Change& change : journal.crossed()) {
    if (change.of != (lanes != 0 ? Change::Of::a_register : Change::Of::memory)) continue;
    // An element that the change covers only in part gets its other bytes from memory.
    const auto compare = [&](int64_t offset, uint64_t place, unsigned lane) {
      uint64_t present = 0;
      std::memcpy(&present, change.host + offset, size);
      uint64_t other = present;
      const int64_t from = std::max<int64_t>(offset, 0), to = std::min<int64_t>(offset + size, change.size);
      std::memcpy(reinterpret_cast<std::byte*>(&other) + (from - offset), &journal.other_version(change)[from],
                  to - from);
      if (other == present) return;
      found.push_back(journal.was_undone() ? Difference{place, lane, present, other}
                                           : Difference{place, lane, other, present});
    };
    if (lanes != 0) {
      const bool is_among = first <= change.address && change.address < end;
      for (unsigned lane = 0; is_among && lane < wave_size; ++lane) {
        if ((lanes >> lane & 1) != 0) compare(lane * size, change.address, lane);
      }
      continue;
    }
    const uint64_t start = first + (std::max(change.address, first) - first) / size * size;
    for (uint64_t place = start; place < std::min(end, change.address + change.size); place += size) {
      compare(static_cast<int64_t>(place - change.address), place, 0);
    }
  }
  return found;
}

std::string Watched::report(const Journal& journal, const Machine& machine) const {
  constexpr size_t most_shown = 8;
  std::map<std::pair<uint64_t, unsigned>, Difference> distinct;
  for (const Difference& each : changes(journal)) distinct.emplace(std::pair(each.place, each.lane), each);
  const bool is_single = lanes != 0 ? end - first == 1 && std::has_single_bit(lanes) : end - first == type->bytes();
  std::string text;
  for (size_t shown = 0; const auto& [key, each] : distinct) {
    const std::string before = text_of(*type, each.before, 0), after = text_of(*type, each.after, 0);
    // As in gdb, the old value is the one that the user comes from.
    if (is_single) {
      return fmt::format("Old value = {}\nNew value = {}\n", journal.was_undone() ? after : before,
                         journal.was_undone() ? before : after);
    }
    if (shown++ == most_shown) return text + fmt::format("and {} more\n", distinct.size() - most_shown);
    const std::string place = lanes == 0
                                  ? machine.describe(each.place)
                                  : analysis::name_of(analysis::range(each.place)) +
                                        (each.place >= analysis::first_vgpr ? fmt::format(" lane {}", each.lane) : "");
    text += fmt::format("{}: {} -> {}\n", place, before, after);
  }
  return text;
}

}  // namespace gcnkit::debug
