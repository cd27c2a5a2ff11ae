// The commands that move time, and those that say where it is to stop.
#include <algorithm>
#include <ranges>

#include "emulator/debug/session.hpp"

namespace gcnkit::debug {
namespace {

using Halt = Timeline::Halt;

constexpr size_t most_breakpoints = 1024;

uint32_t count_in(StringRef text) { return text.empty() ? 1 : whole_number(text, "count"); }

std::string_view title_of(const Breakpoint& breakpoint) {
  return breakpoint.watched ? "Watchpoint" : breakpoint.is_temporary ? "Temporary breakpoint" : "Breakpoint";
}

}  // namespace

void Session::kill(StringRef text) {
  expect_nothing(text);
  focus_.reset();
  timeline_.restart();
}

void Session::run(StringRef text) {
  if (!text.empty()) refuse("the kernel's arguments are given on gcnkit's command line");
  kill("");
  for (auto& [number, breakpoint] : breakpoints_) breakpoint.hits = 0;
  travel(Direction::forward, {});
}

void Session::start(StringRef text) {
  expect_nothing(text);
  add_breakpoint(kernel_.info().name, true);
  run("");
}

void Session::start_at_instruction(StringRef text) {
  expect_nothing(text);
  add_breakpoint(fmt::format("*{}", source_.code.program.entry - source_.places.origin()), true);
  run("");
}

void Session::proceed(StringRef text, Direction direction) {
  if (timeline_.time() == 0) refuse("the kernel is not running; 'run' starts it");
  const uint32_t count = count_in(text);
  for (const Hit& hit : hits_) {
    const auto stopped_at = breakpoints_.find(hit.number);
    if (count > 1 && stopped_at != breakpoints_.end()) stopped_at->second.hits_to_ignore = count - 1;
  }
  travel(direction, {});
}

void Session::step(StringRef text, Direction direction, Stride stride) {
  if (timeline_.time() == 0) refuse("the kernel is not running; 'run' or 'start' starts it");
  uint32_t count = count_in(text);
  // From the end of the launch, the way back leads into the wave that ran last.
  if (wave() == nullptr && direction == Direction::backward && count != 0) {
    timeline_.backward([] { return true; });
    focus_on(machine().current());
    show_stop(true);
    --count;
  }
  if (wave() == nullptr && count != 0) {
    refuse("the kernel has ended; 'run' starts it again, and 'reverse-step' goes back");
  }
  for (; count != 0; --count) {
    if (!step_once(direction, stride) || count == 1) return;
    if (const auto halt = timeline_.pause_due()) return report_halt(*halt);
  }
}

bool Session::step_once(Direction direction, Stride stride) {
  const std::vector<Frame> before = frames_of(machine(), *wave(), focus_->level);
  if (wave()->now.has_ended && direction == Direction::forward) refuse("{} has ended", machine().name_of(*wave()));
  const auto outer = std::span(before).subspan(std::min(focus_->frame, before.size()));
  const bool is_at_macro = !before.empty() && before[0].statement != &source_.statement_at(before[0].site);
  if (stride == Stride::into_line && direction == Direction::forward && is_at_macro) {
    focus_->level = before[0].statement->level + 1;
    focus_->frame = 0;
    show_stop(true);
    return true;
  }
  WaveTest arrives = [](const Wave&) { return true; };
  if (!before.empty()) {
    if (stride == Stride::into_line) arrives = begins_line(machine());
    if (stride == Stride::over_line) arrives = begins_line_in(machine(), outer);
    if (stride == Stride::over_instruction) arrives = is_in_function_of(outer);
  }
  if (stride == Stride::out_of_frame) {
    if (outer.size() < 2) refuse("'finish' needs a function or a macro to leave, and this is the kernel itself");
    arrives = has_left(machine(), outer[0]);
  }
  if (!travel(direction, arrives)) return false;

  const bool is_by_instruction = stride == Stride::into_instruction || stride == Stride::over_instruction;
  if (is_by_instruction) focus_->level = none;
  const Frame now = frames()[0];
  const bool has_moved_out = before.empty() || now.stack != before[0].stack ||
                             now.statement->parent != before[0].statement->parent ||
                             now.statement->location.file != before[0].statement->location.file;
  show_stop(has_moved_out || stride == Stride::out_of_frame, is_by_instruction);
  return true;
}

void Session::advance(StringRef text) {
  const std::vector<Frame> before = frames();
  const Frame& frame = before[focus_->frame];
  WaveTest arrives;
  Spots spots;
  if (text.empty()) {
    arrives = [begins = begins_line_in(machine(), std::span(before).subspan(focus_->frame)), frame](const Wave& wave) {
      return begins(wave) && (wave.now.stack != frame.stack || wave.now.site > frame.site);
    };
  } else {
    spots = find_spots(text, scope(), frame.statement);
    arrives = [&](const Wave& wave) { return spots.contains(wave.now.site); };
  }
  if (!travel(Direction::forward, arrives)) return;
  if (!spots.empty()) focus_->level = spots.at(wave()->now.site);
  show_stop(true);
}

// While one wave is stepped, others run too, up to the barrier that it waits at. Their breakpoints would get in the
// way, but what they write is of interest.
void Session::find_hits(Direction direction, const std::optional<Focus>& stepped) {
  hits_.clear();
  const Wave& current = *machine().current();
  const Wave* writer = timeline_.journal().was_undone() ? &current : machine().last();
  for (auto& [number, breakpoint] : breakpoints_) {
    if (!breakpoint.is_enabled) continue;
    const Wave* actor = breakpoint.watched ? writer : &current;
    if (actor == nullptr || !breakpoint.filter.chooses(*actor)) continue;
    if (breakpoint.watched ? !breakpoint.watched->has_changed(timeline_.journal())
                           : !breakpoint.spots.contains(current.now.site) || (stepped && !stepped->is(current))) {
      continue;
    }
    try {
      const Scope scope{.machine = machine(), .site = actor->now.site, .wave = actor, .history = history_};
      if (!breakpoint.filter.admits(breakpoint.watched ? scope : scope.seen_from(breakpoint.spots.at(scope.site)))) {
        continue;
      }
      if (direction == Direction::forward) ++breakpoint.hits;
      if (direction == Direction::forward && breakpoint.hits_to_ignore != 0) {
        --breakpoint.hits_to_ignore;
        continue;
      }
      hits_.push_back({number});
    } catch (const Error& error) {
      hits_.push_back({number, error.what()});
    }
  }
}

bool Session::travel(Direction direction, const WaveTest& arrives) {
  const std::optional<Focus> stepped = arrives ? focus_ : std::nullopt;
  const std::string stepped_name = stepped ? machine().name_of(*wave()) : "";
  bool is_gone = false;
  uint64_t tested_at = 0;
  const Timeline::Test test = [&] {
    find_hits(direction, stepped);
    tested_at = timeline_.time();
    if (!stepped) return !hits_.empty();
    const Wave& current = *machine().current();
    const Wave* last = machine().last();
    is_gone = direction == Direction::forward && last != nullptr && stepped->is(*last) && last->now.has_ended;
    return !hits_.empty() || is_gone ||
           (stepped->is(current) && (arrives(current) || (direction == Direction::backward && current.now.steps == 1)));
  };
  const auto next_group = [&](uint32_t from) {
    uint32_t first = none;
    for (const auto& [number, breakpoint] : breakpoints_) {
      if (breakpoint.is_enabled) {
        first = std::min(first, breakpoint.filter.first_group(from, machine(), breakpoint.spots));
      }
    }
    return first;
  };
  if (stepped && direction == Direction::backward && wave()->now.steps <= (wave() == machine().current() ? 1 : 0)) {
    say("No more reverse-execution history: {} is at its start.\n", stepped_name);
    return false;
  }

  const uint32_t first_group = timeline_.first_group();
  focus_.reset();
  const Halt halt = direction == Direction::backward ? timeline_.backward(test)
                    : stepped                        ? timeline_.forward(test)
                                                     : timeline_.forward(test, next_group);
  if (tested_at != timeline_.time() || (halt != Halt::test && halt != Halt::finding)) hits_.clear();
  focus_on(machine().current());
  if (timeline_.first_group() != first_group) {
    say("[The {} workgroups before {} ran compiled, and were not checked]\n", timeline_.first_group(),
        machine().names.group(timeline_.first_group()));
  }
  if (halt == Halt::test && hits_.empty() && !is_gone) return true;
  if (halt == Halt::test && is_gone) say("[{} has ended]\n", stepped_name);
  report_halt(halt);
  return false;
}

/// Returns the words that go before the place.
std::string Session::report_hits() {
  std::string opening;
  for (const Hit& hit : hits_) {
    const Breakpoint& breakpoint = breakpoints_.at(hit.number);
    if (!hit.error.empty()) {
      say("The condition of {} {} fails: {}\n", StringRef(title_of(breakpoint)).lower(), hit.number, hit.error);
    }
    if (breakpoint.watched) {
      const bool lies_ahead = timeline_.journal().was_undone();
      const Wave& writer = lies_ahead ? *machine().current() : *machine().last();
      const uint32_t site = !lies_ahead && &writer == machine().current() ? writer.now.previous : writer.now.site;
      say("Watchpoint {}: {}, {} by {} at {}\n{}", hit.number, breakpoint.what,
          lies_ahead ? "about to be changed" : "changed", machine().name_of(writer),
          checker::to_string(source_.statement_at(site).location),
          breakpoint.watched->report(timeline_.journal(), machine()));
      if (hits_.size() == 1) focus_on(&writer);
    } else if (opening.empty()) {
      opening = fmt::format("{} {}, ", title_of(breakpoint), hit.number);
      focus_->level = breakpoint.spots.at(wave()->now.site);
    }
    if (breakpoint.is_temporary) breakpoints_.erase(hit.number);
  }
  return opening;
}

void Session::report_halt(Halt halt) {
  const std::string opening = report_hits();
  if (halt == Halt::finding || halt == Halt::end) {
    ReportLimit limit;
    for (const Finding& finding : timeline_.findings()) write_(limit.text_of(finding));
    if (focus_ && opening.empty()) focus_->level = none;
  }
  if (halt == Halt::end) report_end();
  if (halt == Halt::interrupt) say("Interrupted.\n");
  if (halt == Halt::timeout) say("The command has timed out; the kernel can go on.\n");
  if (halt == Halt::start) {
    say("No more reverse-execution history{}.\n",
        timeline_.first_group() != 0 ? ": the workgroups before this ran compiled. See 'help set'" : "");
  }
  if (wave() != nullptr) show_stop(true, false, opening);
}

void Session::report_end() {
  const cpu::Fault* fault = timeline_.fault();
  if (fault == nullptr) {
    say("[The kernel has ended]\n");
    if (timeline_.checks && source_.code.listens()) {
      say("[Its waves signal to each other, so 'gcnkit check' also tries 'set schedule reversed' and 'set schedule "
          "late']\n");
    }
    return;
  }
  const bool is_told = std::ranges::any_of(timeline_.findings(), [&](const Finding& finding) {
    return finding.message.substr(0, finding.message.find('\n'))
        .starts_with(StringRef(fault->description()).split('\n').first);
  });
  if (!is_told) say("{}\n", fault->what());
  if (fault->cause != cpu::Fault::Cause::deadlock) return;
  // The wave to look at is one that the others wait for.
  const Wave* chosen = nullptr;
  for (const Group* group : machine().resident_groups()) {
    for (const Wave& each : group->waves) {
      if (!each.has_begun() || each.now.has_ended) continue;
      const auto is_at_barrier = [&](const Wave& candidate) {
        return source_.site(candidate.now.site).role == CodeSite::Role::barrier;
      };
      if (chosen == nullptr || (is_at_barrier(*chosen) && !is_at_barrier(each))) chosen = &each;
    }
  }
  focus_on(chosen);
}

void Session::focus_on(const Wave* wave) {
  focus_.reset();
  if (wave != nullptr) focus_ = Focus{wave->group->number, wave->index, natural_level(machine(), *wave)};
}

void Session::show_stop(bool names_place, bool shows_instruction, std::string_view opening) {
  const Frame frame = frames()[focus_->frame];
  if (names_place) say("{}{}, {}\n", opening, machine().name_of(*wave()), place_text(source_, frame));
  write_(line_text(source_, frame));
  if (shows_instruction && source_.text_at(frame.statement->location) != nullptr) {
    write_(source_.places.disassembly_of(source_.site(frame.site).instruction, true));
  }
  next_listed_.reset();
  display("");
}

Breakpoint& Session::add(Breakpoint breakpoint) {
  if (breakpoints_.size() == most_breakpoints) {
    throw Error(ErrorCode::limit, fmt::format("there are at most {} breakpoints", most_breakpoints));
  }
  breakpoint.number = ++breakpoints_made_;
  return breakpoints_[breakpoint.number] = std::move(breakpoint);
}

void Session::add_breakpoint(StringRef text, bool is_temporary) {
  const Filter filter = Filter::take(text, machine());
  const Spots spots = find_spots(text, scope(), here());
  check_names(filter, machine(), spots);
  const auto [site, level] = *spots.begin();
  const std::string what = checker::to_string(source_.statement_at(site, level).location) +
                           (spots.size() > 1 ? fmt::format(" ({} places)", spots.size()) : "");
  const Breakpoint& added = add({.what = what, .spots = spots, .filter = filter, .is_temporary = is_temporary});
  say("{} {} at {}{}\n", title_of(added), added.number, what, filter.text(machine()));
}

void Session::add_watchpoint(StringRef text) {
  if (!text.consume_front("-location ")) text.consume_front("-l ");
  Filter filter = Filter::take(text, machine());
  const Scope here = scope();
  Expression expression = Expression::parse(text);
  // One lane of a register is a mere number, but a slice of that one lane is still a place.
  if (expression.kind == Expression::Kind::index && expression.operands.size() == 2 &&
      std::holds_alternative<Numbers>(evaluate(expression, here))) {
    expression.operands.push_back(Expression(expression.operands[1]));
  }
  const Watched watched = Watched::of(evaluate(expression, here), here);
  if (filter.condition) check_names(*filter.condition, here);
  // Each wave has its own registers, and each workgroup its own LDS.
  if (watched.lanes != 0 && !filter.group && !filter.wave) filter.wave = focus_->wave;
  if ((watched.lanes != 0 || is_in_lds(watched.first)) && !filter.group && here.group != nullptr) {
    filter.group = here.group->number;
  }
  const Breakpoint& added = add({.what = text.str(), .watched = watched, .filter = filter});
  say("Watchpoint {}: {}{}\n", added.number, added.what, filter.text(machine()));
}

Breakpoint& Session::breakpoint(StringRef number) {
  const auto found = breakpoints_.find(whole_number(number, "breakpoint's number"));
  if (found == breakpoints_.end()) refuse("there is no breakpoint {}", number.str());
  return found->second;
}

/// Takes numbers and runs of them, as in "1 3-5". No text means all.
std::vector<unsigned> Session::breakpoint_numbers(StringRef text) {
  if (StringRef rest = text; !text.empty() && StringRef("breakpoints").starts_with(take_word(rest))) text = rest;
  const auto all = std::views::keys(breakpoints_);
  if (text.empty()) return {all.begin(), all.end()};
  std::vector<unsigned> numbers;
  while (!text.empty()) {
    const auto [first, last] = take_word(text).split('-');
    const unsigned from = breakpoint(first).number,
                   to = last.empty() ? from : whole_number(last, "breakpoint's number");
    std::ranges::copy_if(all, std::back_inserter(numbers), [&](unsigned each) { return from <= each && each <= to; });
  }
  return numbers;
}

void Session::delete_breakpoints(StringRef text) {
  if (StringRef rest = text; take_word(rest) == "display") return undisplay(rest);
  for (const unsigned number : breakpoint_numbers(text)) breakpoints_.erase(number);
}

void Session::clear(StringRef text) {
  const Spots spots = find_spots(text, scope(), here());
  const auto is_there = [&](const auto& entry) { return entry.second.spots.contains(spots.begin()->first); };
  if (std::erase_if(breakpoints_, is_there) == 0) refuse("there is no breakpoint there");
}

void Session::enable(StringRef text, bool is_enabled) {
  for (const unsigned number : breakpoint_numbers(text)) breakpoints_.at(number).is_enabled = is_enabled;
}

void Session::set_condition(StringRef text) {
  Breakpoint& changed = breakpoint(take_word(text));
  Filter filter = changed.filter;
  filter.set_condition(text);
  check_names(filter, machine(), changed.spots);
  changed.filter = std::move(filter);
}

void Session::ignore(StringRef text) {
  Breakpoint& changed = breakpoint(take_word(text));
  changed.hits_to_ignore = whole_number(text, "count");
  say("Will ignore the next {} crossings of breakpoint {}.\n", changed.hits_to_ignore, changed.number);
}

void Session::info_breakpoints(StringRef text) {
  if (breakpoints_.empty()) return say("No breakpoints or watchpoints.\n");
  constexpr auto layout = "{:<4} {:<11} {:<5} {:<4} {:<6} {}\n";
  say(layout, "Num", "Type", "Disp", "Enb", "Hits", "What");
  for (const unsigned number : breakpoint_numbers(text)) {
    const Breakpoint& each = breakpoints_.at(number);
    say(layout, number, each.watched ? "watchpoint" : "breakpoint", each.is_temporary ? "del" : "keep",
        each.is_enabled ? "y" : "n", each.hits, each.what + each.filter.text(machine()));
  }
}

}  // namespace gcnkit::debug
