// Conditionals, and the directives that they guard: those that complain or stop.
#include <algorithm>
#include <functional>

#include "asm/assembler/pass.hpp"

namespace gcnkit::as {
namespace {

/// Skips the branches that are left, up to the .endif.
void skip_to_end(Pass& pass) {
  Reader& reader = pass.reader;
  for (reader.skip_branch(); reader.advance_in_frame(); reader.skip_branch()) {
    if (Cursor(reader.line().text).directive() == ".endif") return reader.frame().conditionals.pop_back();
  }
}

using Test = bool (*)(Pass&, Cursor&);

template <class Compare>
bool compares(Pass& pass, Cursor& cursor) {
  return Compare{}(present_integer(pass, cursor, INT64_MIN, INT64_MAX, "a condition"), 0);
}
bool is_defined(Pass& pass, Cursor& cursor) { return pass.symbols.is_defined(pass.symbols.find(cursor.name())); }
bool is_blank(Pass&, Cursor& cursor) { return cursor.rest().empty(); }

bool texts_match(Pass&, Cursor& cursor) {
  const char* start = cursor.position();
  cursor.at = std::find(start, cursor.end, ',');
  const std::string_view first = trim({start, cursor.at});
  cursor.expect(',');
  const auto unmarked = [](std::string_view text) { return text.substr(0, text.find(Symbols::depth_mark)); };
  return unmarked(first) == unmarked(cursor.rest());
}

bool strings_match(Pass&, Cursor& cursor) {
  const std::string first = cursor.string();
  cursor.expect(',');
  return first == cursor.string();
}

/// Tests the branches in turn, and stops inside the first that holds.
void choose_branch(Pass& pass, Cursor cursor, Test test, bool expected) {
  Reader& reader = pass.reader;
  reader.open_conditional();
  while (true) {
    bool holds = false;
    if (!attempt(pass, [&] {
          holds = test(pass, cursor) == expected;
          cursor.finish();
        })) {
      return skip_to_end(pass);
    }
    if (holds) return;
    reader.skip_branch();
    if (!reader.advance_in_frame()) return;
    cursor = Cursor(reader.line().text);
    const std::string directive = cursor.directive();
    if (directive == ".endif") return reader.frame().conditionals.pop_back();
    reader.frame().conditionals.back().in_else = directive == ".else";
    if (directive == ".else") return cursor.finish();
    test = compares<std::not_equal_to<>>;
    expected = true;
  }
}

template <Test test, bool expected = true>
void open_conditional(Pass& pass, Cursor& cursor) {
  choose_branch(pass, Cursor(cursor.rest()), test, expected);
}

void leave_branch(Pass& pass, Cursor& cursor) {
  const auto& conditionals = pass.reader.frame().conditionals;
  if (conditionals.empty()) fail(nullptr, "there is no .if before this");
  if (conditionals.back().in_else) fail(nullptr, "this .if already has its .else");
  cursor.rest();
  skip_to_end(pass);
}

void close_conditional(Pass& pass, Cursor&) {
  if (pass.reader.frame().conditionals.empty()) fail(nullptr, "there is no .if before this");
  pass.reader.frame().conditionals.pop_back();
}

void raise_error(Pass&, Cursor& cursor) {
  fail(nullptr, cursor.peek() == '"' ? cursor.string() : ".error was reached");
}

void raise_warning(Pass& pass, Cursor& cursor) {
  pass.diagnostics.warning(pass.spot(), cursor.done() ? ".warning was reached" : cursor.string());
}

void print(Pass& pass, Cursor& cursor) { pass.diagnostics.remark(pass.spot(), cursor.string()); }

void end(Pass& pass, Cursor& cursor) {
  if (starts_name(cursor.peek())) pass.end_name = cursor.word();
  cursor.rest();
  pass.reader.stop();
}

constexpr Directive conditional_table[] = {
    {".if", open_conditional<compares<std::not_equal_to<>>>},
    {".ifne", open_conditional<compares<std::not_equal_to<>>>},
    {".ifeq", open_conditional<compares<std::equal_to<>>>},
    {".ifge", open_conditional<compares<std::greater_equal<>>>},
    {".ifgt", open_conditional<compares<std::greater<>>>},
    {".ifle", open_conditional<compares<std::less_equal<>>>},
    {".iflt", open_conditional<compares<std::less<>>>},
    {".ifdef", open_conditional<is_defined>},
    {".ifndef", open_conditional<is_defined, false>},
    {".ifnotdef", open_conditional<is_defined, false>},
    {".ifb", open_conditional<is_blank>},
    {".ifnb", open_conditional<is_blank, false>},
    {".ifc", open_conditional<texts_match>},
    {".ifnc", open_conditional<texts_match, false>},
    {".ifeqs", open_conditional<strings_match>},
    {".ifnes", open_conditional<strings_match, false>},
    {".elseif", leave_branch},
    {".else", leave_branch},
    {".endif", close_conditional},
    {".error", raise_error},
    {".err", raise_error},
    {".warning", raise_warning},
    {".print", print},
    {".end", end},
};

}  // namespace

Directives conditional_directives() { return conditional_table; }

}  // namespace gcnkit::as
