#include "asm/assembler/sweep.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/short_form/functions.hpp"

namespace gcnkit::as {
namespace {

using Handler = void (*)(Sweep&, Cursor&);

const llvm::StringMap<Handler>& directive_handlers() {
  static const llvm::StringMap<Handler> handlers = [] {
    llvm::StringMap<Handler> map;
    for (const auto table : {macro_directives, loop_directives, conditional_directives, symbol_directives,
                             section_directives, data_directives, assertion_directives, target_directives,
                             descriptor_directives, metadata_directives, version2_directives, short_form_directives,
                             declaration_directives, function_directives, no_prologue_directives}) {
      for (const Directive& directive : table) map[directive.name] = directive.handle;
    }
    return map;
  }();
  return handlers;
}

Handler find_directive(std::string_view name) {
  const llvm::StringMap<Handler>& handlers = directive_handlers();
  const Handler handler = handlers.lookup(name);
  return handler != nullptr ? handler : handlers.lookup(lower_case(name));
}

void run_directive(Sweep& sweep, std::string_view name, Cursor& cursor) {
  if (const Handler handle = find_directive(name)) {
    handle(sweep, cursor);
    cursor.finish();
  } else if (!name.starts_with(".cfi_")) {
    fail(name, fmt::format("unknown directive '{}'", name));
  }
}

bool is_among(Directives table, std::string_view name) { return std::ranges::count(table, name, &Directive::name) > 0; }

void run_statement(Sweep& sweep) {
  if (SourceIndex* index = sweep.session.index) {
    index->readings.push_back({sweep.reader.place(), sweep.symbols.scope(),
                               static_cast<uint32_t>(index->definitions.size()),
                               static_cast<uint32_t>(index->instructions.size())});
  }
  const std::string_view text = sweep.reader.line().text;
  if (text.size() > max_line_bytes && !is_among(data_directives, Cursor(text).directive())) {
    give_up(nullptr, fmt::format("this line has more than {} bytes, which only data may", max_line_bytes));
  }
  Cursor cursor(text);
  while (!cursor.done()) {
    const std::string_view word = cursor.peek() == '"' ? cursor.name() : cursor.word();
    if (word.empty()) fail(cursor.at, "expected an instruction, a directive or a label");
    if ((word.front() == '.' || to_lower(word.front()) == 'x') && read_gcnc_header(sweep, word, cursor)) return;
    if (cursor.accept(':')) {
      const bool numbered = std::ranges::all_of(word, is_digit);
      define_label(sweep, numbered ? sweep.symbols.numbered_label(word, true) : sweep.symbols.local(word),
                   start_of(word));
      continue;
    }
    if (cursor.accept('=')) return assign(sweep, word, cursor);
    if (const auto macro = sweep.macros.defined.empty() ? nullptr : sweep.macros.defined.lookup(word)) {
      return call_macro(sweep, *macro, cursor);
    }
    if (word.front() == '.') return run_directive(sweep, word, cursor);
    if (!assemble_call(sweep, word, cursor)) sweep.emitter.assemble(word, cursor);
    return;
  }
}

void check_count(size_t count, size_t most, std::string_view what) {
  if (count > most) give_up(nullptr, fmt::format("the source has more than {} {}", most, what));
}

void run_statements(Sweep& sweep) {
  sweep.reader.push({.body = {sweep.session.sources[0].lines}});
  while (sweep.reader.advance()) run_line(sweep);
}

void check_comments(Sweep& sweep) {
  for (uint32_t file = 0; file < sweep.session.sources.size(); ++file) {
    const SourceFile& source = sweep.session.sources[file];
    if (source.open_comment != 0) sweep.diagnostics.error({{file, source.open_comment}}, "this comment has no end");
    if (source.cpp_line == 0) continue;
    sweep.diagnostics.warning({{file, source.cpp_line}},
                              "this line is a comment: there is no C preprocessor; use .include, .set and .if");
  }
}

}  // namespace

std::vector<std::string_view> directive_names() {
  std::vector<std::string_view> names;
  for (const llvm::StringRef name : directive_handlers().keys()) names.emplace_back(name);
  return names;
}

Session::Session(const Limits& limits, std::string source, std::string name, const AssembleOptions& options)
    : limits(limits),
      options(options),
      budget(limits.memory, limits.work),
      sources(options, budget, limits.lines),
      symbols(budget) {
  sources.add(std::move(name), std::move(source));
  retarget(options.target.value_or(options.default_target));
}

void Session::retarget(const Target& new_target) {
  target = new_target;
  target.gws = !options.no_gws && options.target.value_or(options.default_target).gws;
  encoder = std::make_unique<Encoder>(target);
  local_opcodes.clear();
}

Sweep::Sweep(Session& session)
    : session(session),
      symbols(session.symbols),
      memory(session.budget),
      diagnostics(session.sources, session.budget, session.options.warnings_are_errors, session.index),
      reader(diagnostics, session.limits, session.budget),
      object{session.target, session.options.code_object_version} {}

Spot Sweep::spot(const char* at) const {
  const std::vector<LineRow>& stated = object.sections[sections.index()].stated_rows;
  return session.compiled && !stated.empty() ? Spot{stated.back().place} : Spot{reader.place(), reader.line().text, at};
}

bool attempt(Sweep& sweep, const std::function<void()>& action) {
  try {
    sweep.unknown = false;
    action();
    return true;
  } catch (const StatementError& error) {
    if (error.fatal) throw;
    if (sweep.unknown) return false;
    sweep.diagnostics.error(sweep.spot(error.at), error.message);
    if (++sweep.failed_statements == max_errors) give_up(nullptr, "too many errors");
    return false;
  }
}

void run_line(Sweep& sweep) {
  attempt(sweep, [&] { run_statement(sweep); });
  check_count(sweep.object.kernels.size(), max_kernels, "kernels");
  check_count(sweep.symbols.all().size(), max_symbols, "symbols");
}

void Sweep::run() {
  if (session.index != nullptr) session.index->restart();
  symbols.begin_sweep();
  sections.select(".text");
  try {
    predefine(*this);
    run_statements(*this);
    check_comments(*this);
    finish_short_form(*this);
    finish_functions(*this);
    finish_gcnc(*this);
    branches.resolve();
    connect_kernels(*this);
    mark_cooperative_kernels(*this);
    return;
  } catch (const StatementError& error) {
    diagnostics.error(spot(error.at), error.message);
  } catch (const OverBudget& error) {
    diagnostics.error(spot(), error.what());
  }
  diagnostics.deliver(session.options);
}

BlockState read_block(Sweep& sweep, std::string_view closer,
                      const std::function<void(std::string_view, Cursor&)>& read) {
  const Place start = sweep.reader.place();
  BlockState state = BlockState::sound;
  while (sweep.reader.advance()) {
    Cursor cursor(sweep.reader.line().text);
    const std::string_view word = cursor.word();
    const std::string name = lower_case(word);
    if (name == closer) return state;
    if (name == ".set" || sweep.macros.defined.contains(word) || is_among(macro_directives, name) ||
        is_among(loop_directives, name) || is_among(conditional_directives, name)) {
      run_line(sweep);
    } else if (!attempt(sweep, [&] { read(word, cursor); }) || sweep.unknown) {
      state = BlockState::faulty;
    }
  }
  sweep.diagnostics.error({start}, fmt::format("this block has no {}", closer));
  return BlockState::unclosed;
}

}  // namespace gcnkit::as
