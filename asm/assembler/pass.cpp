#include "asm/assembler/pass.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "asm/assembler/short_kernel.hpp"

namespace gcnkit::as {
namespace {

constexpr unsigned max_errors = 1000;
constexpr size_t max_kernels = 1 << 16;
constexpr size_t max_symbols = 1 << 22;

using Handler = void (*)(Pass&, Cursor&);

Handler find_directive(std::string_view name) {
  static const llvm::StringMap<Handler> handlers = [] {
    llvm::StringMap<Handler> map;
    for (const auto table : {macro_directives(), section_directives(), data_directives(), descriptor_directives(),
                             version2_directives(), short_form_directives()}) {
      for (const Directive& directive : table) map[directive.name] = directive.handle;
    }
    return map;
  }();
  const Handler handler = handlers.lookup(name);
  return handler != nullptr ? handler : handlers.lookup(lower_case(name));
}

void run_directive(Pass& pass, std::string_view name, Cursor& cursor) {
  if (const Handler handle = find_directive(name)) {
    handle(pass, cursor);
    cursor.finish();
  } else if (!name.starts_with(".cfi_")) {
    fail(name, fmt::format("unknown directive '{}'", name));
  }
}

void run_statement(Pass& pass) {
  Cursor cursor(pass.reader.line().text);
  while (!cursor.done()) {
    const std::string_view word = cursor.peek() == '"' ? cursor.name() : cursor.word();
    if (word.empty()) fail(cursor.at, "expected an instruction, a directive or a label");
    if ((word.front() == '.' || to_lower(word.front()) == 'x') && read_gcnc_header(pass, word, cursor)) return;
    if (cursor.accept(':')) {
      const bool numbered = std::ranges::all_of(word, is_digit);
      define_label(pass, numbered ? pass.symbols.numbered_label(word, true) : pass.symbols.local(word), start_of(word));
      continue;
    }
    if (cursor.accept('=')) return assign(pass, word, cursor);
    if (const auto macro = pass.macros.empty() ? nullptr : pass.macros.lookup(word)) {
      return call_macro(pass, *macro, cursor);
    }
    return word.front() == '.' ? run_directive(pass, word, cursor) : assemble_instruction(pass, word, cursor);
  }
}

void report(Pass& pass, const Mistake& mistake) {
  if (!pass.unknown || mistake.fatal) pass.diagnostics.error(pass.spot(mistake.at), mistake.message);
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
      {".gcnkit.even_vgprs", processor.unified_vgprs},
  };
  for (const auto& [name, value] : constants) define_constant(pass, name, value);
  pass.next_free_vgpr = &pass.symbols.global(".amdgcn.next_free_vgpr");
  pass.next_free_sgpr = &pass.symbols.global(".amdgcn.next_free_sgpr");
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

void check_count(size_t count, size_t most, std::string_view what) {
  if (count > most) throw Mistake{nullptr, fmt::format("the source has more than {} {}", most, what), true};
}

[[noreturn]] void already_defined(Pass& pass, const Symbol& symbol, const char* at) {
  const Place place = symbol.place;
  if (place.line == 0) fail(at, fmt::format("'{}' is a built-in name", symbol.name));
  fail(at, fmt::format("'{}' is already defined, at {}:{}", symbol.name, pass.session.sources[place.file].name,
                       place.line));
}

}  // namespace

Session::Session(std::string source, std::string name, const AssembleOptions& options)
    : options(options), sources(options) {
  sources.add(std::move(name), std::move(source));
  retarget(options.target.value_or(options.default_target));
}

void Session::retarget(const Target& new_target) {
  target = new_target;
  target.gws = !options.no_gws && options.target.value_or(options.default_target).gws;
  encoder = std::make_unique<Encoder>(target);
}

Pass::Pass(Session& session)
    : session(session),
      symbols(session.symbols),
      diagnostics(session.sources, session.options.warnings_are_errors),
      reader(diagnostics),
      object{session.target, session.options.code_object_version},
      next_insertion(session.insertions.begin()) {}

Spot Pass::spot(const char* at) const {
  const std::vector<Row>& stated = object.sections[section_index].stated_rows;
  return session.compiled && !stated.empty() ? Spot{stated.back().place} : Spot{reader.place(), reader.line().text, at};
}

bool attempt(Pass& pass, const std::function<void()>& action) {
  try {
    pass.unknown = false;
    action();
    return true;
  } catch (const Mistake& mistake) {
    if (mistake.fatal) throw;
    report(pass, mistake);
    return false;
  }
}

void run(Pass& pass) {
  pass.symbols.begin_pass();
  switch_section(pass, ".text");
  predefine(pass);
  for (const auto& [name, text] : pass.session.options.definitions) apply_definition(pass, name, text);
  pass.reader.push({.body = {pass.session.sources[0].lines}});
  const std::function<void()> statement = [&] { run_statement(pass); };
  try {
    for (unsigned mistakes = 0; pass.reader.advance();) {
      if (!attempt(pass, statement) && !pass.unknown && ++mistakes == max_errors) {
        throw Mistake{nullptr, "too many errors", true};
      }
      check_count(pass.object.kernels.size(), max_kernels, "kernels");
      check_count(pass.symbols.all().size(), max_symbols, "symbols");
    }
  } catch (const Mistake& mistake) {
    report(pass, mistake);
    pass.diagnostics.deliver(pass.session.options);
  }
  for (uint32_t file = 0; file < pass.session.sources.size(); ++file) {
    const SourceFile& source = pass.session.sources[file];
    if (source.open_comment != 0) pass.diagnostics.error({{file, source.open_comment}}, "this comment has no end");
    if (source.cpp_line != 0)
      pass.diagnostics.warning({{file, source.cpp_line}},
                               "this line is a comment: there is no C preprocessor; use .include, .set and .if");
  }
  finish_short_form(pass);
  finish_gcnc(pass);
  resolve_branches(pass);
  connect_kernels(pass);
}

bool read_block(Pass& pass, std::string_view closer, const std::function<void(std::string_view, Cursor&)>& read) {
  while (pass.reader.advance()) {
    Cursor cursor(pass.reader.line().text);
    const std::string_view word = cursor.word();
    const std::string name = lower_case(word);
    if (name == closer) return true;
    if (name == ".set" || pass.macros.contains(word) ||
        std::ranges::count(macro_directives(), name, &Directive::name) != 0) {
      attempt(pass, [&] { run_statement(pass); });
    } else {
      read(word, cursor);
    }
  }
  return false;
}

void define_label(Pass& pass, Symbol& symbol, const char* at) {
  if (pass.symbols.is_defined(symbol)) already_defined(pass, symbol, at);
  pass.symbols.define(symbol, pass.here(), Symbol::Kind::label, pass.reader.place());
  pass.last_label = &symbol;
  if (pass.kernel && pass.section_index == pass.kernel->kernel.entry.section) pass.kernel->falls_through = true;
}

void define_constant(Pass& pass, std::string_view name, int64_t value) {
  pass.symbols.define(pass.symbols.global(name), {.number = value}, Symbol::Kind::variable, {});
}

void declare(Pass& pass, Symbol& symbol, const Value& value, const char* at) {
  if (pass.symbols.is_defined(symbol)) already_defined(pass, symbol, at);
  pass.symbols.define(symbol, value, Symbol::Kind::declared, pass.reader.place());
}

void assign(Pass& pass, std::string_view name, Cursor& cursor) {
  Cursor lookahead = cursor;
  // A symbol may be called s0 or v1, and in an expression that is what the name means.
  const Symbol& first = pass.symbols.find(lookahead.word());
  const bool is_number = pass.symbols.is_defined(first) && !first.value.reg && lookahead.peek() != '[';
  const Register reg = is_number ? Register{} : parse_register(pass, cursor);
  const Value value = reg ? Value{.reg = reg} : evaluate(pass, cursor);
  cursor.finish();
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

}  // namespace gcnkit::as
