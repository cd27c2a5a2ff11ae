// Conditionals, and the directives that they guard: those that complain or stop.
#include <algorithm>
#include <functional>

#include "asm/assembler/language/expression.hpp"

namespace gcnkit::as {
namespace {

/// Skips the branches that are left, up to the .endif.
void skip_to_end(Sweep& sweep) {
  Reader& reader = sweep.reader;
  for (reader.skip_branch(); reader.advance_in_frame(); reader.skip_branch()) {
    if (Cursor(reader.line().text).directive() == ".endif") return reader.frame().conditionals.pop_back();
  }
}

using Test = bool (*)(Sweep&, Cursor&);

template <class Compare>
bool compares(Sweep& sweep, Cursor& cursor) {
  return Compare{}(present_integer(sweep, cursor, INT64_MIN, INT64_MAX, "a condition"), 0);
}
bool is_defined(Sweep& sweep, Cursor& cursor) { return sweep.symbols.is_defined(sweep.symbols.find(cursor.name())); }
bool is_blank(Sweep&, Cursor& cursor) { return cursor.rest().empty(); }

bool texts_match(Sweep&, Cursor& cursor) {
  const char* start = cursor.position();
  cursor.at = std::find(start, cursor.end, ',');
  const std::string_view first = trim({start, cursor.at});
  cursor.expect(',');
  const auto unmarked = [](std::string_view text) { return text.substr(0, text.find(Symbols::depth_mark)); };
  return unmarked(first) == unmarked(cursor.rest());
}

bool strings_match(Sweep&, Cursor& cursor) {
  const std::string first = cursor.string();
  cursor.expect(',');
  return first == cursor.string();
}

/// Tests the branches in turn, and stops inside the first that holds.
void choose_branch(Sweep& sweep, Cursor cursor, Test test, bool expected) {
  Reader& reader = sweep.reader;
  reader.open_conditional();
  while (true) {
    bool holds = false;
    if (!attempt(sweep, [&] {
          holds = test(sweep, cursor) == expected;
          cursor.finish();
        })) {
      return skip_to_end(sweep);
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
void open_conditional(Sweep& sweep, Cursor& cursor) {
  choose_branch(sweep, Cursor(cursor.rest()), test, expected);
}

void leave_branch(Sweep& sweep, Cursor& cursor) {
  const auto& conditionals = sweep.reader.frame().conditionals;
  if (conditionals.empty()) fail(nullptr, "there is no .if before this");
  if (conditionals.back().in_else) fail(nullptr, "this .if already has its .else");
  cursor.rest();
  skip_to_end(sweep);
}

void close_conditional(Sweep& sweep, Cursor&) {
  if (sweep.reader.frame().conditionals.empty()) fail(nullptr, "there is no .if before this");
  sweep.reader.frame().conditionals.pop_back();
}

void raise_error(Sweep&, Cursor& cursor) {
  fail(nullptr, cursor.peek() == '"' ? cursor.string() : ".error was reached");
}

void raise_warning(Sweep& sweep, Cursor& cursor) {
  sweep.diagnostics.warning(sweep.spot(), cursor.done() ? ".warning was reached" : cursor.string());
}

void print(Sweep& sweep, Cursor& cursor) { sweep.diagnostics.remark(sweep.spot(), cursor.string()); }

void end(Sweep& sweep, Cursor& cursor) {
  if (starts_name(cursor.peek())) sweep.gcnc.kernel_name = cursor.word();
  cursor.rest();
  sweep.reader.stop();
}

}  // namespace

constexpr Directives conditional_directives = {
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

}  // namespace gcnkit::as
