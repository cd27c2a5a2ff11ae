#include "asm/assembler/language/symbols.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include "asm/assembler/output/source_index.hpp"

namespace gcnkit::as {

void Symbols::begin_sweep() {
  ++sweep_;
  definitions_ = 0;
  parents_ = {0};
  open_ = {0};
  own_names_ = {nullptr};
  guesses_.clear();
  found_hidden_label_ = false;
}

bool Symbols::settled() const {
  return !found_hidden_label_ && std::ranges::all_of(guesses_, [&](const auto& guess) {
    const auto& [symbol, value] = guess;
    return value == (is_defined(*symbol) ? symbol->first_value : Value{.missing = symbol});
  });
}

void Symbols::open_scope(const Names* own_names) {
  parents_.push_back(scope());
  if (index != nullptr) index->parent_scopes.push_back(scope());
  open_.push_back(parents_.size() - 1);
  own_names_.push_back(own_names);
}

void Symbols::close_scope() {
  open_.pop_back();
  own_names_.pop_back();
}

unsigned Symbols::depth_for(std::string_view name) const {
  unsigned found = depth();
  while (own_names_[found] != nullptr && !own_names_[found]->contains(name)) --found;
  return found;
}

Symbol& Symbols::create(std::string_view name, uint32_t scope) {
  memory_.add(cost::symbol + cost::name_byte * name.size());
  return symbols_.emplace_back(Symbol{.name = name, .scope = scope});
}

Symbols::Entry& Symbols::entry(std::string_view name) {
  auto& found = *entries_.try_emplace(name).first;
  if (found.second.global == nullptr) found.second.global = &create(found.first(), 0);
  return found.second;
}

std::pair<Symbols::Entry*, uint32_t> Symbols::split_depth(std::string_view name) {
  if (const size_t mark = depth() == 0 ? std::string_view::npos : name.find(depth_mark); mark < name.size()) {
    unsigned level = 0;
    const auto [stop, error] = std::from_chars(name.begin() + mark + depth_mark.size(), name.end(), level);
    if (error == std::errc{} && stop == name.end() && level <= depth()) {
      return {&entry(name.substr(0, mark)), open_[level]};
    }
  }
  return {&entry(name), scope()};
}

Symbol& Symbols::search(const Entry& entry, uint32_t scope) const {
  for (; scope != 0 && !entry.scoped.empty(); scope = parents_[scope]) {
    const auto found = std::ranges::lower_bound(entry.scoped, scope, {}, &Symbol::scope);
    if (found == entry.scoped.end() || (*found)->scope != scope) continue;
    // A label is visible in all of its scope, anything else from its declaration on.
    Symbol& symbol = **found;
    if (is_defined(symbol) || (symbol.kind == Symbol::Kind::label && symbol.defined_in == sweep_ - 1)) return symbol;
  }
  return *entry.global;
}

Symbol& Symbols::find(std::string_view name) {
  const auto [found, scope] = split_depth(name);
  found->sought_in = sweep_;
  return search(*found, scope);
}

Symbol& Symbols::at_depth(std::string_view name, unsigned depth) {
  Entry& found = entry(name);
  if (depth == 0) return *found.global;
  const uint32_t scope = open_[depth];
  const auto place = std::ranges::lower_bound(found.scoped, scope, {}, &Symbol::scope);
  if (place != found.scoped.end() && (*place)->scope == scope) return **place;
  return **found.scoped.insert(place, &create(found.global->name, scope));
}

Symbols::Reference Symbols::refer(std::string_view name) {
  const auto [found, scope] = split_depth(name);
  return {found, scope};
}

Symbol& Symbols::resolve(Reference reference) {
  return search(*static_cast<const Entry*>(reference.entry), reference.scope);
}

Value Symbols::read(Symbol& symbol) {
  symbol.used_in = sweep_;
  if (is_defined(symbol)) return symbol.value;
  Value guess = symbol.defined_in == sweep_ - 1 ? symbol.first_value : Value{.missing = &symbol};
  if (std::exchange(symbol.guessed_in, sweep_) != sweep_) guesses_.emplace_back(&symbol, guess);
  guess.forward = true;
  return guess;
}

void Symbols::define(Symbol& symbol, const Value& value, Symbol::Kind kind, Place place) {
  // An earlier use of the name may have meant this label, and found another symbol.
  if (kind == Symbol::Kind::label && symbol.scope != 0 && symbol.defined_in != sweep_ - 1) {
    found_hidden_label_ |= entry(symbol.name).sought_in == sweep_;
  }
  if (!is_defined(symbol)) {
    symbol.first_value = value;
    symbol.first_value.known_after = std::max(value.known_after, ++definitions_);
  }
  symbol.value = value;
  symbol.kind = kind;
  symbol.place = place;
  symbol.defined_in = sweep_;
  if (on_definition) on_definition(symbol);
  if (index == nullptr) return;
  using Kind = SourceIndex::Definition::Kind;
  index->definitions.push_back(
      {std::string(symbol.name), kind == Symbol::Kind::label ? Kind::label : Kind::value, place, symbol.scope, value});
}

Symbol& Symbols::numbered_label(std::string_view digits, bool ahead) {
  // The symbol named by the bare digits counts the labels so far.
  Symbol& counter = global(digits);
  if (!is_defined(counter)) define(counter, {}, Symbol::Kind::variable, {});
  const auto instance = [&](int64_t count) -> Symbol& {
    return global(std::string(digits) + '#' + std::to_string(count));
  };
  if (is_defined(instance(counter.value.number + 1))) ++counter.value.number;
  return instance(counter.value.number + (ahead ? 1 : 0));
}

}  // namespace gcnkit::as
