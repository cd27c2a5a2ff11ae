#include "asm/assembler/output/name_history.hpp"

#include <algorithm>

#include "asm/assembler/short_form/short_kernel.hpp"

namespace gcnkit::as {
namespace {

SourceFacts::NamedRegisters named_registers(std::string name, Register reg, SourceFacts::Extent extent) {
  const char file = reg.file == RegisterFile::vgpr ? 'v' : reg.file == RegisterFile::sgpr ? 's' : 'a';
  return {std::move(name), file, reg.first, reg.count, reg.variable, extent};
}

/// Sections need not be linked in the order in which the source fills them.
void sort_by_address(auto& meanings_by_name) {
  for (auto& [name, meanings] : meanings_by_name) {
    std::ranges::stable_sort(meanings, {}, [](const auto& each) { return each.extent.begin; });
  }
}

}  // namespace

NameHistory::NameHistory(Sweep& sweep) : sweep_(sweep) {
  if (sweep.session.options.facts == nullptr) return;
  sweep.symbols.on_definition = [this](const Symbol& symbol) { define(symbol); };
}

NameHistory::~NameHistory() { sweep_.symbols.on_definition = nullptr; }

/// What is defined among data holds for the instructions after the last one.
Value NameHistory::position() const {
  if (sweep_.section().kind == Section::Kind::text) return sweep_.here();
  const auto& emitted = sweep_.emitter.emitted();
  return emitted.empty() ? Value{} : Value{.number = emitted.back().offset + 1, .section = emitted.back().section};
}

void NameHistory::define(const Symbol& symbol) {
  const Value& value = symbol.value;
  const bool counts_labels = symbol.name.empty() || is_digit(symbol.name.front());
  if (counts_labels || value.is_address() || value.missing != nullptr) return;
  if (value.reg && (symbol.kind != Symbol::Kind::variable || !is_allocated(value.reg.file))) return;
  const Definition definition{&symbol, value, position()};
  // A value that no instruction saw is replaced, except the first, which forward references see.
  const auto [latest, is_first] = replaceable_.try_emplace(&symbol);
  if (latest->second && definitions_[*latest->second].from == definition.from) {
    definitions_[*latest->second] = definition;
    return;
  }
  sweep_.memory.add(2 * sizeof definition + symbol.name.size());
  if (!is_first) latest->second = definitions_.size();
  definitions_.push_back(definition);
}

void NameHistory::end_scope(Place opening) {
  if (sweep_.session.options.facts == nullptr) return;
  // A kernel's names are seen throughout it, even if a macro made the kernel.
  const bool is_kernels = sweep_.kernel() && sweep_.kernel()->depth == sweep_.symbols.depth();
  sweep_.memory.add(2 * cost::table_entry);
  scope_ends_[sweep_.symbols.scope()] = {position(), is_kernels ? 0 : sweep_.diagnostics.call_of(opening).number};
}

SourceFacts::Extent NameHistory::extent_of(const Value& from, std::optional<uint32_t> scope) const {
  const auto address_of = [&](const Value& at) { return at.is_address() ? sweep_.object.address_of(at) : 0; };
  const uint64_t begin = address_of(from);
  if (!scope) return {begin, begin};
  const auto end = scope_ends_.find(*scope);
  if (end == scope_ends_.end()) return {begin, UINT64_MAX, *scope};
  return {begin, address_of(end->second.at), *scope, end->second.call};
}

void NameHistory::write_to(SourceFacts& facts) const {
  for (const auto& [kernel, from, name, reg, scope, declared] : registers) {
    facts.kernels[kernel].registers.emplace(sweep_.object.address_of(from),
                                            named_registers(name, reg, extent_of(declared, scope)));
  }
  for (const auto& [symbol, value, from] : definitions_) {
    const std::string name(symbol->name);
    const SourceFacts::Extent extent = extent_of(from, symbol->scope);
    if (value.reg) {
      facts.aliases[name].push_back(named_registers(name, value.reg, extent));
    } else if (value.real) {
      facts.constants[name].push_back({value.as_real(), extent});
    } else {
      facts.constants[name].push_back({value.number, extent});
    }
  }
  sort_by_address(facts.aliases);
  sort_by_address(facts.constants);
  for (const Symbol& symbol : sweep_.symbols.all()) {
    if (!sweep_.symbols.is_defined(symbol) || !symbol.value.is_address() || !symbol.name.starts_with(".L")) continue;
    sweep_.memory.add(2 * cost::table_entry + symbol.name.size());
    facts.local_labels.emplace(symbol.name, sweep_.object.address_of(symbol.value));
  }
}

}  // namespace gcnkit::as
