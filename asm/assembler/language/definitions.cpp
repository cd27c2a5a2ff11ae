// The directives that define and describe symbols, and those with which a compiler states its own source's lines.
#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Path.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit::as {
namespace {

namespace elf = llvm::ELF;

[[noreturn]] void already_defined(Sweep& sweep, const Symbol& symbol, const char* at) {
  const Place place = symbol.place;
  if (place.line == 0) fail(at, fmt::format("'{}' is a built-in name", symbol.name));
  fail(at, fmt::format("'{}' is already defined, at {}:{}", symbol.name, sweep.session.sources[place.file].name,
                       place.line));
}

void apply_definition(Sweep& sweep, const std::string& name, const std::string& text) {
  try {
    if (name.empty() || Cursor(name).name() != name) fail(nullptr, "this is not a name");
    Cursor cursor(text);
    assign(sweep, name, cursor);
    if (const Symbol* missing = sweep.symbols.global(name).value.missing) {
      fail(nullptr, fmt::format("'{}' is not a number", missing->name));
    }
  } catch (const StatementError& error) {
    throw Error(fmt::format("cannot define {}={}: {}", name, text, error.message));
  }
}

template <uint8_t Symbol::* field, uint8_t value>
void mark(Sweep& sweep, Cursor& cursor) {
  do {
    sweep.symbols.find(cursor.name()).*field = value;
  } while (cursor.accept(','));
}

void type(Sweep& sweep, Cursor& cursor) {
  Symbol& symbol = sweep.symbols.find(cursor.name());
  cursor.accept(',');
  const char* at = cursor.position();
  const std::string text = lower_case(cursor.rest());
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  if (!has("func") && !has("object") && !has("notype")) fail(at, "expected @function, @object or @notype");
  symbol.type = has("func") ? elf::STT_FUNC : has("object") ? elf::STT_OBJECT : elf::STT_NOTYPE;
}

void size(Sweep& sweep, Cursor& cursor) {
  Symbol& symbol = sweep.symbols.find(cursor.name());
  cursor.expect(',');
  symbol.size = integer(sweep, cursor, 0, INT64_MAX, "a size");
}

void set(Sweep& sweep, Cursor& cursor) {
  const std::string_view name = cursor.name();
  cursor.expect(',');
  assign(sweep, name, cursor);
}

void set_once(Sweep& sweep, Cursor& cursor) {
  Symbol& symbol = sweep.symbols.global(cursor.name());
  cursor.expect(',');
  declare(sweep, symbol, evaluate(sweep, cursor), nullptr);
}

struct SizeAndAlignment {
  uint64_t bytes, alignment;
};

/// ", SIZE[, ALIGNMENT]"
SizeAndAlignment parse_extent(Sweep& sweep, Cursor& cursor, int64_t limit, uint64_t alignment) {
  cursor.expect(',');
  const uint64_t bytes = integer(sweep, cursor, 0, limit, "a size");
  return {bytes, cursor.accept(',') ? parse_alignment(sweep, cursor) : alignment};
}

template <bool is_global>
void common(Sweep& sweep, Cursor& cursor) {
  Symbol& symbol = sweep.symbols.global(cursor.name());
  const SizeAndAlignment extent = parse_extent(sweep, cursor, sweep.session.limits.object_bytes, 1);
  sweep.sections.within(".bss", [&] {
    align(sweep, extent.alignment);
    define_label(sweep, symbol, nullptr);
    sweep.sections.grow(extent.bytes);
    sweep.section().bytes.append(extent.bytes, '\0');
  });
  symbol.type = elf::STT_OBJECT;
  symbol.size = extent.bytes;
  if (is_global) symbol.binding = elf::STB_GLOBAL;
}

void shared_lds(Sweep& sweep, Cursor& cursor) {
  Symbol& symbol = sweep.symbols.global(cursor.name());
  const auto [bytes, alignment] = parse_extent(sweep, cursor, sweep.processor().max_lds_bytes(), 4);
  const int64_t offset = align_up<int64_t>(sweep.definitions.shared_lds_bytes, alignment);
  if (offset + bytes > sweep.processor().max_lds_bytes()) fail(nullptr, "this does not fit in LDS");
  declare(sweep, symbol, {.number = offset}, nullptr);
  sweep.definitions.shared_lds_bytes = offset + bytes;
}

/// Reads .file "NAME", or .file NUMBER ["DIRECTORY"] "NAME" with a checksum that is not needed.
void state_file(Sweep& sweep, Cursor& cursor) {
  if (cursor.peek() != '"') {
    const int64_t number = present_integer(sweep, cursor, 0, INT32_MAX, "a file's number");
    if (cursor.accept(',')) return static_cast<void>(cursor.rest());  // No .loc uses gcnc's form.
    std::string name = cursor.string();
    const std::filesystem::path directory = cursor.peek() == '"' ? std::exchange(name, cursor.string()) : "";
    std::error_code ignored;
    const bool is_here = std::filesystem::equivalent(directory, ".", ignored);
    const uint32_t file = sweep.session.sources.mention(is_here ? name : (directory / name).string());
    sweep.definitions.stated_files[number] = file;
    sweep.memory.add(cost::table_entry + name.size());
    sweep.definitions.stated_names.emplace(name, file);
  }
  cursor.rest();
}

/// LLVM ends the .loc of inlined code with the calls that led there, as in "; sum.py:9:4 @[ kernel.py:3:8 ]". A user
/// wants to see their own line, and not a library's. That is taken to be the innermost in the folder of the outermost.
Place own_line(const Sweep& sweep, Place stated) {
  const Sources& sources = sweep.session.sources;
  const Line& line = sweep.reader.line();
  const llvm::StringRef callers = llvm::StringRef(sources[line.file].line(line.number)).split(" @[ ").second;
  if (callers.empty()) return stated;
  std::vector<Place> frames{stated};
  for (const llvm::StringRef call : llvm::split(callers, " @[ ")) {
    const auto [name, number] = call.rsplit(':').first.rsplit(':');
    const auto file = sweep.definitions.stated_names.find(std::string_view(name));
    uint32_t called_at = 0;
    if (file == sweep.definitions.stated_names.end() || number.getAsInteger(10, called_at)) continue;
    frames.push_back({file->second, called_at});
  }
  const auto folder = [&](Place frame) { return llvm::sys::path::parent_path(sources[frame.file].name); };
  const auto own = std::ranges::find_if(
      frames, [&](Place frame) { return frame.line != 0 && folder(frame) == folder(frames.back()); });
  return own == frames.end() ? stated : *own;
}

void state_location(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  const auto file = sweep.definitions.stated_files.find(present_integer(sweep, cursor));
  if (file == sweep.definitions.stated_files.end()) fail(at, "no .file has this number");
  const auto line = static_cast<uint32_t>(present_integer(sweep, cursor, 0, UINT32_MAX, "a line"));
  cursor.rest();
  // OpenCL C has no library with lines, so all of its headers are the user's.
  const Place stated{file->second, line}, place = sweep.session.compiled ? stated : own_line(sweep, stated);
  // Line 0 is code with no line of its own, which is best counted to the line before it.
  if (place.line == 0) return;
  sweep.memory.add(cost::row);
  sweep.section().stated_rows.push_back({static_cast<uint32_t>(sweep.here().number), place});
}

void ignore(Sweep&, Cursor& cursor) { cursor.rest(); }

}  // namespace

constexpr Directives symbol_directives = {
    {".globl", mark<&Symbol::binding, elf::STB_GLOBAL>},
    {".global", mark<&Symbol::binding, elf::STB_GLOBAL>},
    {".weak", mark<&Symbol::binding, elf::STB_WEAK>},
    {".local", mark<&Symbol::binding, elf::STB_LOCAL>},
    {".hidden", mark<&Symbol::visibility, elf::STV_HIDDEN>},
    {".internal", mark<&Symbol::visibility, elf::STV_INTERNAL>},
    {".protected", mark<&Symbol::visibility, elf::STV_PROTECTED>},
    {".type", type},
    {".size", size},
    {".set", set},
    {".equ", set},
    {".equiv", set_once},
    {".comm", common<true>},
    {".lcomm", common<false>},
    {".amdgpu_lds", shared_lds},
    {".file", state_file},
    {".loc", state_location},
    {".ident", ignore},
    {".addrsig", ignore},
    {".addrsig_sym", ignore},
    {".extern", ignore},
    {".cg_profile", ignore},
};

void define_label(Sweep& sweep, Symbol& symbol, const char* at) {
  if (sweep.symbols.is_defined(symbol)) already_defined(sweep, symbol, at);
  sweep.symbols.define(symbol, sweep.here(), Symbol::Kind::label, sweep.reader.place());
  sweep.definitions.last_label = &symbol;
  ShortKernel* open = sweep.kernel();
  if (open != nullptr && sweep.sections.index() == open->kernel.entry.section) open->falls_through = true;
}

void declare(Sweep& sweep, Symbol& symbol, const Value& value, const char* at) {
  if (sweep.symbols.is_defined(symbol)) already_defined(sweep, symbol, at);
  sweep.symbols.define(symbol, value, Symbol::Kind::declared, sweep.reader.place());
}

void assign(Sweep& sweep, std::string_view name, Cursor& cursor) {
  Cursor lookahead = cursor;
  // A symbol may be called s0 or v1, and in an expression that is what the name means.
  const Symbol* first = starts_name(lookahead.peek()) ? &sweep.symbols.find(lookahead.word()) : nullptr;
  const bool is_number =
      first != nullptr && sweep.symbols.is_defined(*first) && !first->value.reg && lookahead.peek() != '[';
  const Register reg = is_number ? Register{} : parse_register(sweep, cursor);
  const Value value = reg ? Value{.reg = reg} : evaluate(sweep, cursor);
  cursor.finish();
  if (std::ranges::all_of(name, is_digit)) fail(name, "a number cannot be set");
  if (name == ".") fail(name, "use .org to move the current address");

  Symbol* symbol = &sweep.symbols.find(name);
  // Inside a scope, a counter may hide a register of the same name outside it.
  const bool hides = symbol->kind == Symbol::Kind::declared && symbol->scope != sweep.symbols.scope();
  if (hides && sweep.symbols.is_defined(*symbol)) symbol = &sweep.symbols.local(symbol->name);
  if (sweep.symbols.is_defined(*symbol) && symbol->kind != Symbol::Kind::variable) {
    already_defined(sweep, *symbol, start_of(name));
  }
  sweep.symbols.define(*symbol, value, Symbol::Kind::variable, sweep.reader.place());
}

void predefine(Sweep& sweep) {
  const Processor& processor = sweep.processor();
  const auto digit = [&](size_t index) {
    int value = 0;
    std::from_chars(&processor.name[index], &processor.name[index] + 1, value, 16);
    return value;
  };
  const std::pair<std::string_view, int64_t> constants[] = {
      {".amdgcn.gfx_generation_number", digit(3)},
      {".amdgcn.gfx_generation_minor", digit(4)},
      {".amdgcn.gfx_generation_stepping", digit(5)},
      {".amdgcn.next_free_vgpr", 0},
      {".amdgcn.next_free_sgpr", 0},
      {".gcnkit.generation", processor.generation},
      {".gcnkit.has_dpp", has(processor, Feature::dpp)},
      {".gcnkit.has_flat", has(processor, Feature::flat)},
      {".gcnkit.has_gws", sweep.session.target.has_gws()},
      {".gcnkit.has_scope_bits", has(processor, Feature::scope_bits)},
      {".gcnkit.dies", processor.dies},
      {".gcnkit.lds_bytes", processor.max_lds_bytes()},
      {".gcnkit.replays_gws", has(processor, Feature::replays_gws)},
      {".gcnkit.even_vgprs", has(processor, Feature::aligned_vgpr_tuples)},
  };
  for (const auto& [name, value] : constants) {
    sweep.symbols.define(sweep.symbols.global(name), {.number = value}, Symbol::Kind::variable, {});
  }
  for (const auto& [name, text] : sweep.session.options.definitions) apply_definition(sweep, name, text);
}

}  // namespace gcnkit::as
