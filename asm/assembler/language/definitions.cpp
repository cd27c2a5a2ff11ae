// Labels, assignments, and the directives that define and describe symbols.
#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <llvm/BinaryFormat/ELF.h>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit::as {
namespace {

namespace elf = llvm::ELF;

[[noreturn]] void already_defined(Pass& pass, const Symbol& symbol, const char* at) {
  const Place place = symbol.place;
  if (place.line == 0) fail(at, fmt::format("'{}' is a built-in name", symbol.name));
  fail(at, fmt::format("'{}' is already defined, at {}:{}", symbol.name, pass.session.sources[place.file].name,
                       place.line));
}

void apply_definition(Pass& pass, const std::string& name, const std::string& text) {
  try {
    if (name.empty() || Cursor(name).name() != name) fail(nullptr, "this is not a name");
    Cursor cursor(text);
    assign(pass, name, cursor);
    if (const Symbol* missing = pass.symbols.global(name).value.missing) {
      fail(nullptr, fmt::format("'{}' is not a number", missing->name));
    }
  } catch (const Mistake& mistake) {
    throw Error(fmt::format("cannot define {}={}: {}", name, text, mistake.message));
  }
}

template <uint8_t Symbol::* field, uint8_t value>
void mark(Pass& pass, Cursor& cursor) {
  do {
    pass.symbols.find(cursor.name()).*field = value;
  } while (cursor.accept(','));
}

void type(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.find(cursor.name());
  cursor.accept(',');
  const char* at = cursor.position();
  const std::string text = lower_case(cursor.rest());
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  if (!has("func") && !has("object") && !has("notype")) fail(at, "expected @function, @object or @notype");
  symbol.type = has("func") ? elf::STT_FUNC : has("object") ? elf::STT_OBJECT : elf::STT_NOTYPE;
}

void size(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.find(cursor.name());
  cursor.expect(',');
  symbol.size = integer(pass, cursor, 0, INT64_MAX, "a size");
}

void set(Pass& pass, Cursor& cursor) {
  const std::string_view name = cursor.name();
  cursor.expect(',');
  assign(pass, name, cursor);
}

void set_once(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.global(cursor.name());
  cursor.expect(',');
  declare(pass, symbol, evaluate(pass, cursor), nullptr);
}

struct Extent {
  uint64_t bytes, alignment;
};

/// ", SIZE[, ALIGNMENT]"
Extent parse_extent(Pass& pass, Cursor& cursor, int64_t limit, uint64_t alignment) {
  cursor.expect(',');
  const uint64_t bytes = integer(pass, cursor, 0, limit, "a size");
  return {bytes, cursor.accept(',') ? parse_alignment(pass, cursor) : alignment};
}

template <bool is_global>
void common(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.global(cursor.name());
  const Extent extent = parse_extent(pass, cursor, pass.session.limits.object_bytes, 1);
  in_section(pass, ".bss", [&] {
    align(pass, extent.alignment);
    define_label(pass, symbol, nullptr);
    grow(pass, extent.bytes);
    pass.section().bytes.append(extent.bytes, '\0');
  });
  symbol.type = elf::STT_OBJECT;
  symbol.size = extent.bytes;
  if (is_global) symbol.binding = elf::STB_GLOBAL;
}

void shared_lds(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.global(cursor.name());
  const auto [bytes, alignment] = parse_extent(pass, cursor, pass.processor().max_lds_bytes(), 4);
  const int64_t offset = align_up<int64_t>(pass.shared_lds_bytes, alignment);
  if (offset + bytes > pass.processor().max_lds_bytes()) fail(nullptr, "this does not fit in LDS");
  declare(pass, symbol, {.number = offset}, nullptr);
  pass.shared_lds_bytes = offset + bytes;
}

void ignore(Pass&, Cursor& cursor) { cursor.rest(); }

constexpr Directive symbol_table[] = {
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
    {".ident", ignore},
    {".addrsig", ignore},
    {".addrsig_sym", ignore},
    {".extern", ignore},
    {".cg_profile", ignore},
};

}  // namespace

Directives symbol_directives() { return symbol_table; }

void define_label(Pass& pass, Symbol& symbol, const char* at) {
  if (pass.symbols.is_defined(symbol)) already_defined(pass, symbol, at);
  pass.symbols.define(symbol, pass.here(), Symbol::Kind::label, pass.reader.place());
  pass.last_label = &symbol;
  if (pass.kernel && pass.section_index == pass.kernel->kernel.entry.section) pass.kernel->falls_through = true;
}

void declare(Pass& pass, Symbol& symbol, const Value& value, const char* at) {
  if (pass.symbols.is_defined(symbol)) already_defined(pass, symbol, at);
  pass.symbols.define(symbol, value, Symbol::Kind::declared, pass.reader.place());
}

void assign(Pass& pass, std::string_view name, Cursor& cursor) {
  Cursor lookahead = cursor;
  // A symbol may be called s0 or v1, and in an expression that is what the name means.
  const Symbol* first = starts_name(lookahead.peek()) ? &pass.symbols.find(lookahead.word()) : nullptr;
  const bool is_number =
      first != nullptr && pass.symbols.is_defined(*first) && !first->value.reg && lookahead.peek() != '[';
  const Register reg = is_number ? Register{} : parse_register(pass, cursor);
  const Value value = reg ? Value{.reg = reg} : evaluate(pass, cursor);
  cursor.finish();
  if (std::ranges::all_of(name, is_digit)) fail(name, "a number cannot be set");
  if (name == ".") fail(name, "use .org to move the current address");

  Symbol* symbol = &pass.symbols.find(name);
  // Inside a scope, a counter may hide a register of the same name outside it.
  const bool hides = symbol->kind == Symbol::Kind::declared && symbol->scope != pass.symbols.scope();
  if (hides && pass.symbols.is_defined(*symbol)) symbol = &pass.symbols.local(symbol->name);
  if (pass.symbols.is_defined(*symbol) && symbol->kind != Symbol::Kind::variable) {
    already_defined(pass, *symbol, start_of(name));
  }
  pass.symbols.define(*symbol, value, Symbol::Kind::variable, pass.reader.place());
}

void predefine(Pass& pass) {
  const Processor& processor = pass.processor();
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
      {".gcnkit.has_dpp", processor.has_dpp()},
      {".gcnkit.has_flat", processor.has_flat()},
      {".gcnkit.has_gws", pass.session.target.gws},
      {".gcnkit.replays_gws", processor.replays_gws()},
      {".gcnkit.even_vgprs", has(processor, Feature::aligned_vgpr_tuples)},
  };
  for (const auto& [name, value] : constants) {
    pass.symbols.define(pass.symbols.global(name), {.number = value}, Symbol::Kind::variable, {});
  }
  pass.next_free_vgpr = &pass.symbols.global(".amdgcn.next_free_vgpr");
  pass.next_free_sgpr = &pass.symbols.global(".amdgcn.next_free_sgpr");
  for (const auto& [name, text] : pass.session.options.definitions) apply_definition(pass, name, text);
}

}  // namespace gcnkit::as
