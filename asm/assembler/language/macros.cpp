// Macros, repetitions and includes, as in GNU as.
#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "asm/assembler/language/expression.hpp"

namespace gcnkit::as {

struct Macro {
  struct Parameter {
    std::string name;
    std::string fallback{};
    bool required = false;
    bool takes_rest = false;
  };

  std::string_view name{};
  std::vector<Parameter> parameters{};
  Body body{};
  std::set<std::string_view> scoped_names{};  ///< the registers and labels of the body's own scopes
  uint64_t calls = 0;
  Claim memory;
};

namespace {

constexpr std::string_view macro_openers[] = {".macro"};
constexpr std::string_view macro_closers[] = {".endm", ".endmacro"};
constexpr std::string_view repeat_openers[] = {".rept", ".rep", ".irp", ".irpc"};
constexpr std::string_view repeat_closers[] = {".endr"};

bool is_operator(char c) { return c != '\0' && std::string_view("+-*/%=<>&|^!~").find(c) != std::string_view::npos; }

/// One argument. It ends at a comma, or at white space that does not touch an operator.
std::string parse_argument(Sweep& sweep, Cursor& cursor) {
  if (sweep.macros.is_alternate && cursor.accept('%')) return std::to_string(present_integer(sweep, cursor));
  std::string text;
  if (sweep.macros.is_alternate && cursor.accept('<')) {
    while (cursor.at != cursor.end && *cursor.at != '>') {
      if (*cursor.at == '!' && cursor.ahead(1) != '\0') ++cursor.at;
      text += *cursor.at++;
    }
    cursor.expect('>');
    return text;
  }
  const char* start = cursor.position();
  int depth = 0;
  while (cursor.at != cursor.end && (depth > 0 || *cursor.at != ',')) {
    if (*cursor.at == '"') {
      const char* quote = cursor.at;
      cursor.string();
      text.append(quote + 1, cursor.at - 1);
    } else if (depth == 0 && is_space(*cursor.at)) {
      const bool dangles = !text.empty() && is_operator(text.back());
      if (!is_operator(cursor.peek()) && !dangles) break;
    } else {
      const char c = *cursor.at++;
      depth += c == '(' || c == '[' ? 1 : (c == ')' || c == ']') && depth > 0 ? -1 : 0;
      text += c;
    }
  }
  if (depth > 0) fail(start, "this argument has an unclosed bracket");
  return text;
}

/// Ties each name in an argument that the macro's own scope would hide to the scope of the call.
std::string protect_names(Sweep& sweep, const Macro& macro, std::string_view argument) {
  std::string result;
  for (Cursor cursor(argument); cursor.at != cursor.end;) {
    if (!is_word_character(*cursor.at)) {
      result += *cursor.at++;
      continue;
    }
    const std::string_view word = cursor.word();
    result += word;
    if (!macro.scoped_names.contains(word) || (cursor.ahead() == ':' && word.starts_with("offset"))) continue;
    if (sweep.symbols.read(sweep.symbols.find(word)).missing == nullptr) {
      result += fmt::format("{}{}", Symbols::depth_mark, sweep.symbols.depth());
    }
  }
  return result;
}

Macro::Parameter parse_parameter(Sweep& sweep, Cursor& cursor) {
  Macro::Parameter parameter{std::string(cursor.name())};
  if (cursor.accept(':')) {
    const std::string_view qualifier = cursor.word();
    parameter.required = lower_case(qualifier) == "req";
    parameter.takes_rest = lower_case(qualifier) == "vararg";
    if (!parameter.required && !parameter.takes_rest) fail(qualifier, "expected 'req' or 'vararg'");
  }
  if (cursor.accept('=')) parameter.fallback = parse_argument(sweep, cursor);
  return parameter;
}

void define_macro(Sweep& sweep, Cursor& cursor) {
  const Place header = sweep.reader.place();
  const auto macro = std::make_shared<Macro>(
      Macro{.body = sweep.reader.capture(macro_openers, macro_closers), .memory = Claim(sweep.session.budget)});
  const std::string_view name = cursor.name();
  macro->name = sweep.symbols.global(name).name;
  for (cursor.accept(','); !cursor.done(); cursor.accept(',')) {
    const char* at = cursor.at;
    Macro::Parameter parameter = parse_parameter(sweep, cursor);
    if (std::ranges::count(macro->parameters, parameter.name, &Macro::Parameter::name) != 0) {
      fail(at, fmt::format("there are two parameters called '{}'", parameter.name));
    }
    if (macro->parameters.size() == max_parameters) {
      give_up(at, fmt::format("a macro has at most {} parameters", max_parameters));
    }
    macro->parameters.push_back(std::move(parameter));
  }
  macro->memory.add(cost::definition +
                    2 * (macro->parameters.size() * sizeof(Macro::Parameter) + sweep.reader.line().text.size()));
  for_each_own_name(macro->body, 0, [&](std::string_view each, bool) {
    if (macro->scoped_names.insert(each).second) macro->memory.add(cost::table_entry);
  });
  const bool is_new = sweep.macros.defined.try_emplace(name, macro).second;
  if (!is_new) fail(name, fmt::format("macro '{}' is already defined", name));
  if (SourceIndex* index = sweep.session.index) {
    index->definitions.push_back({std::string(name), SourceIndex::Definition::Kind::macro, header});
  }
}

void purge_macro(Sweep& sweep, Cursor& cursor) {
  const std::string_view name = cursor.name();
  if (!sweep.macros.defined.erase(name)) fail(name, fmt::format("macro '{}' is not defined", name));
}

/// The parameter that "NAME=" names, if the argument starts so.
std::optional<size_t> parse_keyword(const Macro& macro, Cursor& cursor) {
  Cursor lookahead = cursor;
  const std::string_view word = lookahead.word();
  if (word.empty() || !lookahead.accept('=') || lookahead.ahead() == '=') return std::nullopt;
  const auto found = std::ranges::find(macro.parameters, word, &Macro::Parameter::name);
  if (found == macro.parameters.end()) {
    fail(word, fmt::format("macro '{}' has no parameter '{}'", macro.name, word));
  }
  cursor = lookahead;
  return found - macro.parameters.begin();
}

void repeat(Sweep& sweep, Frame frame) {
  frame.kind = Frame::Kind::repetition;
  frame.expansion = sweep.reader.place().expansion;
  frame.serial = sweep.macros.calls;
  frame.alternate = sweep.macros.is_alternate && sweep.session.bare_parameters && !frame.bindings.empty();
  sweep.reader.push(std::move(frame));
}

void repeat_times(Sweep& sweep, Cursor& cursor) {
  Frame frame{.body = sweep.reader.capture(repeat_openers, repeat_closers)};
  frame.rounds = present_integer(sweep, cursor, 0, INT64_MAX, "a count");
  repeat(sweep, std::move(frame));
}

template <bool by_character>
void repeat_for_each(Sweep& sweep, Cursor& cursor) {
  Frame frame{.body = sweep.reader.capture(repeat_openers, repeat_closers)};
  frame.bindings.push_back({std::string(cursor.name()), {}});
  for (cursor.accept(','); !cursor.done(); cursor.accept(',')) frame.values.push_back(parse_argument(sweep, cursor));
  if (by_character && !frame.values.empty()) {
    const std::string characters = fmt::to_string(fmt::join(std::exchange(frame.values, {}), ""));
    for (const char c : characters) frame.values.push_back({c});
  }
  frame.rounds = frame.values.size();
  repeat(sweep, std::move(frame));
}

void include(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  const std::string name = cursor.string();
  std::optional<uint32_t> file;
  try {
    file = sweep.session.sources.include(name, sweep.reader.line().file);
  } catch (const Error& error) {
    give_up(at, error.what());
  }
  if (!file) give_up(at, fmt::format("cannot find '{}'", name));
  sweep.reader.push(
      {.body = {sweep.session.sources[*file].lines}, .expansion = sweep.diagnostics.expand(sweep.reader.place(), {})});
}

void exit_macro(Sweep& sweep, Cursor&) {
  if (!sweep.reader.exit_macro()) fail(nullptr, ".exitm is outside any macro");
}

void enter_alternate_mode(Sweep& sweep, Cursor&) {
  sweep.macros.is_alternate = true;
  sweep.session.uses_altmacro = true;
}

void stray_end(Sweep&, Cursor&) { fail(nullptr, "this closes nothing"); }

}  // namespace

constexpr Directives macro_directives = {
    {".macro", define_macro},
    {".purgem", purge_macro},
    {".exitm", exit_macro},
    {".altmacro", enter_alternate_mode},
    {".noaltmacro", [](Sweep& sweep, Cursor&) { sweep.macros.is_alternate = false; }},
    {".rept", repeat_times},
    {".rep", repeat_times},
    {".irp", repeat_for_each<false>},
    {".irpc", repeat_for_each<true>},
    {".endm", stray_end},
    {".endmacro", stray_end},
    {".endr", stray_end},
    {".include", include},
};

void for_each_own_name(const Body& body, int depth, const std::function<void(std::string_view, bool)>& visit) {
  for (const Line& line : body.lines) {
    Cursor cursor(line.text);
    std::string_view word = cursor.word();
    for (; !word.empty() && cursor.accept(':'); word = cursor.word()) {
      if (depth > 0) visit(word, false);
    }
    const std::string directive = word.starts_with('.') ? lower_case(word) : "";
    if (directive == ".scope" || directive == ".for") ++depth;
    if (directive == ".end_scope" || directive == ".end_for" || directive == ".endfor") --depth;
    if (depth <= 0) continue;
    if (directive == ".alias" || directive == ".set" || directive == ".for" || cursor.peek() == '=') {
      visit(directive.empty() ? word : cursor.word(), true);
    }
    if (directive != ".vgpr" && directive != ".sgpr" && directive != ".agpr" && directive != ".lds") continue;
    do {
      visit(cursor.word(), false);
      cursor.at = std::find(cursor.at, cursor.end, ',');
    } while (cursor.accept(','));
  }
}

void call_macro(Sweep& sweep, Macro& macro, Cursor& cursor) {
  Frame frame{.kind = Frame::Kind::macro,
              .body = macro.body,
              .alternate = sweep.macros.is_alternate && sweep.session.bare_parameters};
  for (const Macro::Parameter& parameter : macro.parameters) frame.bindings.push_back({parameter.name, {}});
  for (size_t index = 0; !cursor.done(); ++index, cursor.accept(',')) {
    const bool takes_rest = index < macro.parameters.size() && macro.parameters[index].takes_rest;
    if (!takes_rest) index = parse_keyword(macro, cursor).value_or(index);
    if (index >= macro.parameters.size()) {
      fail(cursor.at, fmt::format("too many arguments for macro '{}', which takes {}", macro.name, index));
    }
    std::string& value = frame.bindings[index].value;
    value = macro.parameters[index].takes_rest ? std::string(cursor.rest()) : parse_argument(sweep, cursor);
    if (!macro.scoped_names.empty()) value = protect_names(sweep, macro, value);
  }
  for (size_t index = 0; index < macro.parameters.size(); ++index) {
    const Macro::Parameter& parameter = macro.parameters[index];
    sweep.reader.charge(0, parameter.name.size() + parameter.fallback.size());
    if (!frame.bindings[index].value.empty()) continue;
    if (parameter.required) {
      fail(nullptr, fmt::format("macro '{}' needs its argument '{}'", macro.name, parameter.name));
    }
    frame.bindings[index].value = parameter.fallback;
  }
  frame.expansion = sweep.diagnostics.expand(sweep.reader.place(), macro.name);
  frame.scope_depth = sweep.symbols.depth();
  frame.serial = sweep.macros.calls++;
  frame.calls = macro.calls++;
  sweep.reader.push(std::move(frame));
}

}  // namespace gcnkit::as
