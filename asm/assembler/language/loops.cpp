// .for repeats its body for each value of a counter.
//
// A loop opens two scopes: one for its counter, and one in each round for the labels and registers that the body
// declares. Both keep only those names to themselves. Anything else that the body defines, such as an alias or a name
// that is built with a backslash, belongs to the scope around the loop, as it would in a .rept.
#include <fmt/format.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/language/expression.hpp"

namespace gcnkit::as {
namespace {

constexpr std::string_view loop_openers[] = {".for"};
constexpr std::string_view loop_closers[] = {".end_for", ".endfor"};

struct CountedLoop {
  /// Ends the round before, and starts this one unless it is past the last.
  void turn_to(Sweep& sweep, Frame& frame) {
    if (frame.round == 0) {
      depth = sweep.symbols.depth();
      open_scope(sweep, {frame.place, true}, &counter_name);
    } else {
      close_implied_scope(sweep, depth + 1);
    }
    if (frame.round >= frame.rounds) return close_implied_scope(sweep, depth);
    Frame::Binding& counter = frame.bindings.front();
    const auto value = static_cast<int64_t>(first + frame.round * step);
    counter.value = std::to_string(value);
    sweep.symbols.define(sweep.symbols.local(counter.name), {.number = value}, Symbol::Kind::declared, frame.place);
    open_scope(sweep, {frame.place, true}, &round_names);
  }

  uint64_t first = 0, step = 1;
  Symbols::Names counter_name{}, round_names{};
  unsigned depth = 0;  ///< that of the scope around it
};

uint64_t count_rounds(int64_t first, int64_t end, int64_t step) {
  if (step > 0 ? end <= first : end >= first) return 0;
  const uint64_t distance = static_cast<uint64_t>(std::max(first, end)) - static_cast<uint64_t>(std::min(first, end));
  return (distance - 1) / (step > 0 ? static_cast<uint64_t>(step) : -static_cast<uint64_t>(step)) + 1;
}

void repeat_for_range(Sweep& sweep, Cursor& cursor) {
  constexpr const char* usage = "write '.for NAME, FIRST, END', which counts up to END - 1; a step may follow";
  Frame frame{.kind = Frame::Kind::repetition,
              .body = sweep.reader.capture(loop_openers, loop_closers),
              .expansion = sweep.reader.place().expansion,
              .serial = sweep.macros.calls,
              .place = sweep.reader.place()};
  if (!starts_name(cursor.peek())) fail(cursor.at, usage);
  const std::string_view name = cursor.word();
  if (is_reserved_register_name(name)) fail(name, fmt::format("'{}' is reserved; choose another name", name));
  const auto next = [&](std::string_view what) {
    if (!cursor.accept(',')) fail(cursor.at, usage);
    return present_integer(sweep, cursor, INT64_MIN, INT64_MAX, what);
  };
  const int64_t first = next("a loop's first value"), end = next("a loop's end");
  const char* step_at = cursor.position();
  const int64_t step = cursor.done() ? 1 : next("a loop's step");
  if (step == 0) fail(step_at, "a loop's step cannot be 0");
  cursor.finish();

  const auto loop =
      std::make_shared<CountedLoop>(CountedLoop{static_cast<uint64_t>(first), static_cast<uint64_t>(step)});
  frame.bindings.push_back({std::string(name), {}});
  loop->counter_name.insert(sweep.symbols.global(name).name);
  for_each_own_name(frame.body, 1, [&](std::string_view each, bool is_assigned) {
    if (!is_assigned) loop->round_names.insert(each);
  });
  frame.rounds = count_rounds(first, end, step);
  frame.on_round = [&sweep, loop](Frame& self) { loop->turn_to(sweep, self); };
  sweep.reader.push(std::move(frame));
}

void stray_loop_end(Sweep&, Cursor&) { fail(nullptr, "there is no .for before this"); }

}  // namespace

constexpr Directives loop_directives = {
    {".for", repeat_for_range},
    {".end_for", stray_loop_end},
    {".endfor", stray_loop_end},
};

}  // namespace gcnkit::as
