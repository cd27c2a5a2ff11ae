#include "emulator/debug/source_map.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include <llvm/ADT/StringExtras.h>

#include "asm/assembler/text/source.hpp"

namespace gcnkit::debug {
namespace {

bool is_same_line(const SourceLocation& a, const SourceLocation& b) { return a.line == b.line && a.file == b.file; }

bool names_file(const std::string& whole, const std::string& given) {
  return whole == given || whole.ends_with("/" + given) || given.ends_with("/" + whole);
}

/// Each kernel has its own copy of a `.func`, which is called KERNEL.NAME.
StringRef own_name(const SymbolInfo& symbol, const KernelInfo& kernel) {
  StringRef name = symbol.name;
  return symbol.kind == SymbolInfo::Kind::function && name.consume_front(kernel.name) && name.consume_front(".")
             ? name
             : StringRef(symbol.name);
}

/// A code object may name anything as its source, so only regular files are read.
std::string source_text(const std::string& file) {
  const auto embedded = std::ranges::find(as::embedded_files(), file, &as::EmbeddedFile::name);
  if (embedded != as::embedded_files().end()) return std::string(embedded->text);
  std::error_code ignored;
  try {
    return std::filesystem::is_regular_file(file, ignored) ? as::read_text(file) : "";
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

SourceMap::SourceMap(const CodeObject& object, const KernelInfo& kernel, const SourceFacts& facts)
    : code(lifter::Program::of(object, kernel)),
      places(code.program, facts),
      is_compiled_(facts.is_opencl || !kernel.language.empty()) {
  if (code.sites().empty()) refuse("{} has no instructions", code.program.title());
  find_functions();
  find_poll_loops();
  std::vector<uint32_t> open;
  for (const CodeSite& each : code.sites()) add_statements(each, open);
  for (const auto& [address, name] : places.kernel_facts().registers) {
    if (address == name.extent.begin) declarations_.emplace(name.name, &name);
    const analysis::Range range = registers_of(name);
    for (unsigned number = range.first; number < std::min<unsigned>(range.end, namings_.size()); ++number) {
      namings_[number].emplace(address, &name);
    }
  }
}

void SourceMap::find_functions() {
  functions_[code.at(0).index] = kernel().name;
  std::set<uint64_t> called;
  for (const isa::Block& block : code.blocks()) {
    if (block.exit != isa::Flow::call) continue;
    for (const unsigned next : block.successors) {
      const uint64_t address = code.blocks()[next].address;
      if (address != block.instructions.back().next_address()) called.insert(address);
    }
  }
  for (const SymbolInfo& symbol : code.program.object->symbols()) {
    const CodeSite* first = code.find(symbol.address);
    if (first == nullptr || (symbol.kind != SymbolInfo::Kind::function && !called.contains(symbol.address))) continue;
    functions_.emplace(first->index, own_name(symbol, kernel()));
  }
  called.insert(address_of(0));
  for (const uint64_t address : called) {
    if (const CodeSite* first = code.find(address)) functions_.emplace(first->index, offset_text(first->index));
  }
}

void SourceMap::find_poll_loops() {
  const std::set<uint64_t> watching = analysis::watching_reads(code.flow());
  poll_loops_.resize(code.sites().size());
  for (const CodeSite& each : code.sites()) {
    if (!each.spins && !watching.contains(each.instruction.address)) continue;
    const auto innermost = std::ranges::find_if(loops_, [&](const auto& loop) { return loop.contains(each.block); });
    if (innermost != loops_.end()) poll_loops_[each.index] = &*innermost;
  }
}

bool SourceMap::is_in_poll_loop(uint32_t poll, uint32_t index) const {
  return poll_loops_[poll]->contains(site(index).block);
}

/// `open` has the statements of the site before, from the outermost in. Those that go on here stay.
void SourceMap::add_statements(const CodeSite& site, std::vector<uint32_t>& open) {
  const SourceFacts::Call* innermost = places.call_at(site.instruction.address);
  std::vector<Statement> path;
  if (innermost == nullptr || !innermost->is_built_in) {
    path.push_back({checker::location_of(code.program, site.instruction.address), ""});
  }
  for (const SourceFacts::Call* call = innermost; call != nullptr;) {
    if (!path.empty()) path.back().macro = call->macro;
    path.push_back({.location = call->location, .macro = "", .call = call->number});
    call = call->outer != 0 ? &places.facts.outer_calls.at(call->outer) : nullptr;
  }
  std::ranges::reverse(path);
  if (functions_.contains(site.index)) open.clear();
  // OpenCL's built-in functions belong to the line that calls them.
  if (is_compiled_ && !open.empty() && path[0].location.file.starts_with("gcnkit/")) path = {statements_[open[0]]};

  size_t kept = 0;
  for (; kept < std::min(open.size(), path.size()); ++kept) {
    const Statement& before = statements_[open[kept]];
    if (before.call != path[kept].call || !is_same_line(before.location, path[kept].location)) break;
    if (before.call == 0 && ends_its_line(code.sites()[site.index - 1], before)) break;
  }
  open.resize(kept);
  for (Statement& added : std::span(path).subspan(kept)) {
    added.parent = open.empty() ? none : open.back();
    added.level = open.size();
    added.first = site.index;
    open.push_back(statements_.size());
    statements_.push_back(std::move(added));
  }
  for (const uint32_t index : open) statements_[index].end = site.index + 1;
  innermost_.push_back(open.back());
}

/// A line may follow itself, in `.for` or `.rept`. What the assembler inserts comes before the instruction that is
/// written there, so that instruction ends the turn.
bool SourceMap::ends_its_line(const CodeSite& site, const Statement& statement) const {
  const std::string* text = is_compiled_ ? nullptr : text_at(statement.location);
  if (text == nullptr) return false;
  StringRef rest = *text;
  return isa::find_opcode(take_word(rest).lower()).name == site.instruction.name();
}

std::string SourceMap::offset_text(uint32_t site) const {
  return fmt::format("{}{:+#x}", kernel().name, static_cast<int64_t>(address_of(site) - places.origin()));
}

const Statement& SourceMap::statement_at(uint32_t site, unsigned level) const {
  const Statement* found = &statements_[innermost_[site]];
  while (found->level > level) found = &statements_[found->parent];
  return *found;
}

const Statement* SourceMap::entered(uint32_t from, uint32_t to) const {
  const Statement* outermost = nullptr;
  for (uint32_t index = innermost_[to]; index != none && !statements_[index].holds(from);) {
    outermost = &statements_[index];
    index = outermost->parent;
  }
  return outermost;
}

std::pair<uint32_t, uint32_t> SourceMap::function_around(uint32_t site) const {
  const auto next = functions_.upper_bound(site);
  return {std::prev(next)->first, next != functions_.end() ? next->first : static_cast<uint32_t>(code.sites().size())};
}

std::vector<uint64_t> SourceMap::addresses_of(StringRef name) const {
  if (name == kernel().name) return {places.origin()};
  std::vector<uint64_t> addresses;
  for (const SymbolInfo& symbol : code.program.object->symbols()) {
    if (symbol.name == name || own_name(symbol, kernel()) == name) addresses.push_back(symbol.address);
  }
  const auto& locals = places.facts.local_labels;
  if (const auto local = locals.find(std::string_view(name)); local != locals.end()) addresses.push_back(local->second);
  return addresses;
}

std::optional<SourceLocation> SourceMap::parse_line(StringRef text) const {
  const size_t colon = text.rfind(':');
  const StringRef digits = colon == StringRef::npos ? text : text.drop_front(colon + 1);
  if (digits.empty() || !std::ranges::all_of(digits, llvm::isDigit)) return std::nullopt;
  const std::string given = colon == StringRef::npos ? own_file() : text.take_front(colon).str();
  const auto known = std::ranges::find_if(statements_, [&](const Statement& each) {
    return each.location.line != 0 && names_file(each.location.file, given);
  });
  if (known != statements_.end()) return SourceLocation{known->location.file, whole_number(digits, "line")};
  if (colon != StringRef::npos) refuse("no instruction of the kernel comes from a file '{}'", given);
  refuse("the kernel has no source lines; give a label, or an offset as in {}+0x40", kernel().name);
}

Spots SourceMap::spots_of(const SourceLocation& wanted) const {
  std::set<unsigned> lines;
  for (const Statement& each : statements_) {
    if (each.location.file == wanted.file) lines.insert(each.location.line);
  }
  const auto line = lines.lower_bound(wanted.line);
  const bool may_be_anothers =
      code.program.object->kernels().size() > 1 && !lines.empty() && wanted.line < *lines.begin();
  if (line == lines.end() || may_be_anothers) refuse("the kernel has no instruction at line {}", wanted.line);
  Spots spots;
  std::set<uint32_t> blocks;
  for (const Statement& each : statements_) {
    if (!is_same_line(each.location, {wanted.file, *line})) continue;
    for (uint32_t index = each.first; index < (is_compiled_ ? each.end : each.first + 1); ++index) {
      if (!is_compiled_ || blocks.insert(site(index).block).second) spots.emplace(index, each.level);
    }
  }
  return spots;
}

Spots SourceMap::spots_of_label(uint64_t address) const {
  // Unless it optimises, clang makes an OpenCL kernel a stub that calls its body.
  for (const uint64_t body : addresses_of("__clang_ocl_kern_imp_" + kernel().name)) {
    if (address == places.origin() && code.find(body) != nullptr) return spots_of_address(body);
  }
  Spots exact = spots_of_address(address == places.origin() ? code.program.entry : address);
  uint32_t index = exact.begin()->first;
  if (!functions_.contains(index)) return exact;
  // The short form's prologue, which loads the arguments, has the line of a directive.
  const uint32_t end = function_around(index).second;
  for (; index + 1 < end && !site(index + 1).starts_block; ++index) {
    const std::string* text = text_at(statement_at(index, 0).location);
    if (text == nullptr || !StringRef(*text).ltrim().starts_with(".")) break;
  }
  return spots_of_address(address_of(index));
}

Spots SourceMap::spots_of_macro(StringRef name) const {
  Spots spots;
  for (const Statement& each : statements_) {
    if (each.parent != none && each.macro == name && each.first == statements_[each.parent].first) {
      spots.emplace(each.first, each.level);
    }
  }
  return spots;
}

Spots SourceMap::spots_of_address(uint64_t address) const {
  const CodeSite* found = code.find(address);
  if (found == nullptr) {
    refuse("no instruction that a wave can reach starts at {}{:+#x}", kernel().name,
           static_cast<int64_t>(address - places.origin()));
  }
  const Statement* begun = entered(found->index - 1, found->index);
  return {{found->index, (begun != nullptr ? *begun : statement_at(found->index)).level}};
}

std::span<const std::string> SourceMap::lines_of(const std::string& file) const {
  const auto [entry, is_new] = files_.try_emplace(file);
  if (!is_new) return entry->second;
  const std::string text = source_text(file);
  StringRef rest = text;
  rest.consume_front("\xef\xbb\xbf");
  while (!rest.empty()) {
    const auto [line, after] = rest.split('\n');
    entry->second.push_back(line.rtrim().str());
    rest = after;
  }
  return entry->second;
}

const std::string* SourceMap::text_at(const SourceLocation& location) const {
  if (location.line == 0) return nullptr;
  const auto lines = lines_of(location.file);
  return location.line <= lines.size() ? &lines[location.line - 1] : nullptr;
}

bool SourceMap::is_seen(const SourceFacts::Extent& extent, uint32_t site, unsigned level) const {
  if (address_of(site) < extent.begin || address_of(site) >= extent.end) return false;
  level = statement_at(site, level).level;
  for (uint32_t index = innermost_[site]; extent.call != 0 && index != none && statements_[index].level >= level;
       index = statements_[index].parent) {
    if (statements_[index].call == extent.call) return false;
  }
  return true;
}

template <class Meaning>
const Meaning* SourceMap::latest_seen(const std::map<std::string, std::vector<Meaning>, std::less<>>& meanings,
                                      StringRef name, uint32_t site, unsigned level) const {
  const auto found = meanings.find(std::string_view(name));
  if (found == meanings.end()) return nullptr;
  const auto begin_of = [](const Meaning& each) { return each.extent.begin; };
  for (auto each = std::ranges::upper_bound(found->second, address_of(site), {}, begin_of);
       each != found->second.begin();) {
    if (is_seen((--each)->extent, site, level)) return &*each;
  }
  return nullptr;
}

const RegisterName* SourceMap::find_declared(StringRef name, uint32_t site, unsigned level) const {
  const RegisterName* found = nullptr;
  for (auto [each, end] = declarations_.equal_range(name); each != end; ++each) {
    if (is_seen(each->second->extent, site, level)) found = each->second;
  }
  return found;
}

std::vector<const RegisterName*> SourceMap::names_at(uint32_t site, unsigned level) const {
  std::vector<const RegisterName*> names;
  for (auto each = declarations_.begin(); each != declarations_.end(); each = declarations_.upper_bound(each->first)) {
    if (const RegisterName* name = find_declared(each->first, site, level)) names.push_back(name);
  }
  std::ranges::stable_sort(names, {},
                           [](const RegisterName* name) { return std::pair(name->extent.begin, name->variable); });
  return names;
}

const RegisterName* SourceMap::find_name(StringRef name, uint32_t site, unsigned level) const {
  const RegisterName* declared = find_declared(name, site, level);
  const RegisterName* alias = latest_seen(places.facts.aliases, name, site, level);
  return alias != nullptr && (declared == nullptr || alias->extent.scope >= declared->extent.scope) ? alias : declared;
}

const SourceFacts::Constant* SourceMap::find_constant(StringRef name, uint32_t site, unsigned level) const {
  if (const auto* seen = latest_seen(places.facts.constants, name, site, level)) return seen;
  // A symbol that is used before its definition has its first value there.
  const auto found = places.facts.constants.find(std::string_view(name));
  if (found == places.facts.constants.end()) return nullptr;
  const auto first = std::ranges::find(found->second, 0U, [](const auto& each) { return each.extent.scope; });
  return first != found->second.end() ? &*first : nullptr;
}

bool SourceMap::is_outermost(const RegisterName& name) const {
  if (name.extent.scope == 0) return true;
  const uint64_t entry = code.program.entry;
  for (auto [each, end] = declarations_.equal_range(name.name); each != end; ++each) {
    if (each->second->extent.end > entry) {
      return each->second == &name && name.extent.end > address_of(function_around(code.at(0).index).second - 1);
    }
  }
  return false;
}

// The assembler names an instruction's result before its sources. So where a source hands its register on to the
// result, the last name is the wrong one.
const RegisterName* SourceMap::name_written(uint32_t index, unsigned number) const {
  const auto& namings = namings_[number];
  const auto after = namings.upper_bound(address_of(index));
  // The prologue loads the arguments before they are declared.
  if (after == namings.begin()) return statement_at(code.at(0).index).holds(index) ? name_at_launch(number) : nullptr;
  const auto& [address, last] = *std::prev(after);
  const bool hands_on =
      address >= address_of(statement_at(index).first) && site(index).step.reads_from(analysis::range(number));
  for (auto each = std::reverse_iterator(after); hands_on && each != namings.rend() && each->first == address; ++each) {
    if (each->second->variable != last->variable) return each->second;
  }
  return last;
}

bool SourceMap::is_ever_written(StringRef name) const {
  if (!declarations_.contains(name)) return false;
  return std::ranges::any_of(code.sites(), [&](const CodeSite& each) {
    const RegisterName* meant = find_declared(name, each.index, none);
    if (meant == nullptr || !each.step.writes_to(registers_of(*meant))) return false;
    const RegisterName* written = name_written(each.index, registers_of(*meant).first);
    return written == nullptr || written->variable == meant->variable;
  });
}

}  // namespace gcnkit::debug
