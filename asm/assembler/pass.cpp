#include "asm/assembler/pass.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gcnkit::as {
namespace {

using Handler = void (*)(Pass&, Cursor&);

Handler find_directive(std::string_view name) {
  static const llvm::StringMap<Handler> handlers = [] {
    llvm::StringMap<Handler> map;
    for (const auto table :
         {macro_directives(), conditional_directives(), symbol_directives(), section_directives(), data_directives(),
          location_directives(), target_directives(), descriptor_directives(), metadata_directives(),
          version2_directives(), short_form_directives(), declaration_directives()}) {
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

bool is_among(Directives directives, std::string_view name) {
  return std::ranges::count(directives, name, &Directive::name) != 0;
}

void run_statement(Pass& pass) {
  const std::string_view text = pass.reader.line().text;
  if (text.size() > max_line_bytes && !is_among(data_directives(), Cursor(text).directive())) {
    give_up(nullptr, fmt::format("this line has more than {} bytes, which only data may", max_line_bytes));
  }
  Cursor cursor(text);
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

void check_count(size_t count, size_t most, std::string_view what) {
  if (count > most) give_up(nullptr, fmt::format("the source has more than {} {}", most, what));
}

void run_statements(Pass& pass) {
  pass.reader.push({.body = {pass.session.sources[0].lines}});
  const std::function<void()> statement = [&] { run_statement(pass); };
  while (pass.reader.advance()) {
    attempt(pass, statement);
    check_count(pass.object.kernels.size(), max_kernels, "kernels");
    check_count(pass.symbols.all().size(), max_symbols, "symbols");
  }
}

void check_comments(Pass& pass) {
  for (uint32_t file = 0; file < pass.session.sources.size(); ++file) {
    const SourceFile& source = pass.session.sources[file];
    if (source.open_comment != 0) pass.diagnostics.error({{file, source.open_comment}}, "this comment has no end");
    if (source.cpp_line == 0) continue;
    pass.diagnostics.warning({{file, source.cpp_line}},
                             "this line is a comment: there is no C preprocessor; use .include, .set and .if");
  }
}

}  // namespace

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
}

Pass::Pass(Session& session)
    : session(session),
      symbols(session.symbols),
      memory(session.budget),
      diagnostics(session.sources, session.budget, session.options.warnings_are_errors),
      reader(diagnostics, session.limits, session.budget),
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
    if (pass.unknown) return false;
    pass.diagnostics.error(pass.spot(mistake.at), mistake.message);
    if (++pass.mistakes == max_errors) give_up(nullptr, "too many errors");
    return false;
  }
}

void run(Pass& pass) {
  pass.symbols.begin_pass();
  switch_section(pass, ".text");
  try {
    predefine(pass);
    run_statements(pass);
    check_comments(pass);
    finish_short_form(pass);
    finish_gcnc(pass);
    resolve_branches(pass);
    connect_kernels(pass);
    mark_cooperative_kernels(pass);
    return;
  } catch (const Mistake& mistake) {
    pass.diagnostics.error(pass.spot(mistake.at), mistake.message);
  } catch (const OverBudget& error) {
    pass.diagnostics.error(pass.spot(), error.what());
  }
  pass.diagnostics.deliver(pass.session.options);
}

BlockState read_block(Pass& pass, std::string_view closer, const std::function<void(std::string_view, Cursor&)>& read) {
  const Place start = pass.reader.place();
  BlockState state = BlockState::sound;
  while (pass.reader.advance()) {
    Cursor cursor(pass.reader.line().text);
    const std::string_view word = cursor.word();
    const std::string name = lower_case(word);
    if (name == closer) return state;
    if (name == ".set" || pass.macros.contains(word) || is_among(macro_directives(), name) ||
        is_among(conditional_directives(), name)) {
      attempt(pass, [&] { run_statement(pass); });
    } else if (!attempt(pass, [&] { read(word, cursor); }) || pass.unknown) {
      state = BlockState::faulty;
    }
  }
  pass.diagnostics.error({start}, fmt::format("this block has no {}", closer));
  return BlockState::unclosed;
}

}  // namespace gcnkit::as
