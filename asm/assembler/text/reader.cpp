#include "asm/assembler/text/reader.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/text/cursor.hpp"

namespace gcnkit::as {
namespace {

struct Copy {
  Claim memory;
  std::deque<std::string> texts{};
  std::vector<Line> lines{};
};

bool needs_substitution(const Frame& frame, std::string_view text) {
  return frame.kind != Frame::Kind::file && (frame.alternate || text.find('\\') != std::string_view::npos);
}

const std::string* find_binding(const Frame& frame, std::string_view name) {
  const auto found = std::ranges::find(frame.bindings, name, &Frame::Binding::name);
  return found == frame.bindings.end() ? nullptr : &found->value;
}

/// Expands what follows a backslash.
void expand_escape(const Frame& frame, Cursor& cursor, std::string& result) {
  const auto at_separator = [&] { return std::string_view(cursor.at, cursor.end).starts_with("\\()"); };
  if (at_separator()) {
    cursor.at += 3;
  } else if (cursor.ahead(1) == '@' && !(frame.kind == Frame::Kind::repetition && frame.bindings.empty())) {
    result += std::to_string(frame.serial);
    cursor.at += 2;
  } else if (cursor.ahead(1) == '+') {
    result += std::to_string(frame.kind == Frame::Kind::macro ? frame.calls : frame.round);
    cursor.at += 2;
  } else {
    const char* start = cursor.at++;
    const std::string_view name = is_word_character(cursor.ahead()) ? cursor.word() : "";
    if (const std::string* value = find_binding(frame, name)) {
      result += *value;
      if (frame.alternate && cursor.ahead() == '&') ++cursor.at;
      return;
    }
    // The name may belong to a body nested in this one, which then needs the separator too.
    if (!name.empty() && at_separator()) cursor.at += 3;
    result.append(start, cursor.at);
  }
}

}  // namespace

void Reader::too_long() const {
  give_up(nullptr, fmt::format("the source expands to more than {} lines or {} bytes", limits_.lines, limits_.bytes));
}

/// Spares the wait for a refusal, where each round reads all of its body.
bool Reader::is_sure_to_be_too_long(const Frame& frame) const {
  const auto lines = frame.body.lines;
  uint64_t bytes = 0;
  for (const Line& line : lines) bytes += line.text.size();
  const auto may_skip = [](const Line& line) {
    const std::string directive = Cursor(line.text).directive();
    return directive.starts_with(".if") || directive == ".exitm" || directive == ".end";
  };
  return (frame.rounds * lines.size() > limits_.lines || frame.rounds * bytes > limits_.bytes) &&
         std::ranges::none_of(lines, may_skip);
}

void Reader::push(Frame frame) {
  if (frames_.size() == max_frames) {
    give_up(nullptr, fmt::format("macros and includes nest more than {} deep", max_frames));
  }
  if (frames_.size() > deep_frame && ++deep_frames_ > max_deep_frames) {
    give_up(nullptr, fmt::format("more than {} macro calls are nested more than {} deep", max_deep_frames, deep_frame));
  }
  if (frame.rounds == 0 || frame.body.lines.empty()) return;
  const uint64_t outer = frames_.empty() ? 1 : frames_.back().weight;
  if (frame.rounds > limits_.lines / outer || (frame.rounds > 1 && is_sure_to_be_too_long(frame))) too_long();
  frame.weight = outer * frame.rounds;
  uint64_t bytes = frame.values.size() * cost::table_entry;
  for (const Frame::Binding& binding : frame.bindings) {
    bytes += sizeof binding + binding.name.size() + binding.value.size();
  }
  frame.memory.emplace(budget_, bytes);
  if (!frame.values.empty()) frame.bindings.front().value = frame.values.front();
  Frame& pushed = frames_.emplace_back(std::move(frame));
  if (pushed.on_round) pushed.on_round(pushed);
}

void Reader::read_aside(Frame frame, const std::function<void()>& each_line) {
  const Line line = line_;
  const uint32_t expansion = expansion_;
  std::string expanded;
  expanded.swap(expanded_);
  const size_t outer = std::exchange(frames_set_aside_, frames_.size());
  push(std::move(frame));
  while (advance()) each_line();
  frames_set_aside_ = outer;
  expanded.swap(expanded_);
  expansion_ = expansion;
  line_ = line;
}

void Reader::charge(uint64_t lines, uint64_t bytes) {
  lines_read_ += lines;
  bytes_read_ += bytes;
  if (lines_read_ > limits_.lines || bytes_read_ > limits_.bytes) too_long();
}

void Reader::substitute(std::string_view text, std::string& result) {
  const Frame& frame = frames_.back();
  result.clear();
  Cursor cursor(text);
  while (cursor.at != cursor.end) {
    if (*cursor.at == '\\') {
      expand_escape(frame, cursor, result);
    } else if (frame.alternate && is_word_character(*cursor.at)) {
      const std::string_view word = cursor.word();
      const std::string* value = find_binding(frame, word);
      result += value != nullptr ? *value : word;
      if (value != nullptr && cursor.ahead() == '&') ++cursor.at;
    } else {
      result += *cursor.at++;
    }
    if (result.size() > max_line_bytes) {
      line_.text = {};
      give_up(nullptr, fmt::format("this line expands to more than {} bytes", max_line_bytes));
    }
  }
}

bool Reader::advance_in_frame() {
  Frame& frame = frames_.back();
  if (frame.next == frame.body.lines.size()) return false;
  line_ = frame.body.lines[frame.next++];
  expansion_ = frame.expansion;
  if (needs_substitution(frame, line_.text)) {
    substitute(line_.text, expanded_);
    line_.text = expanded_;
  }
  charge(1, line_.text.size());
  return true;
}

bool Reader::next_round() {
  Frame& frame = frames_.back();
  for (const auto& open : frame.conditionals) diagnostics_.error({open.place}, "this .if has no .endif");
  frame.round = frame.conditionals.empty() ? frame.round + 1 : frame.rounds;
  if (frame.on_round) frame.on_round(frame);
  if (frame.round >= frame.rounds) return false;
  frame.next = 0;
  if (!frame.values.empty()) frame.bindings.front().value = frame.values[frame.round];
  return true;
}

bool Reader::advance() {
  while (!is_stopped_ && frames_.size() > frames_set_aside_) {
    if (advance_in_frame()) return true;
    line_.text = {};  // It may die with the frame, and the end of an outer round can still fail.
    if (!next_round()) frames_.pop_back();
  }
  line_.text = {};
  return false;
}

Body Reader::capture(std::span<const std::string_view> openers, std::span<const std::string_view> closers) {
  Frame& frame = frames_.back();
  const auto rest = frame.body.lines.subspan(frame.next);
  size_t count = 0;
  for (unsigned depth = 1; count < rest.size(); ++count) {
    const std::string directive = Cursor(rest[count].text).directive();
    charge(1, rest[count].text.size());
    if (std::ranges::count(openers, directive) != 0) ++depth;
    if (std::ranges::count(closers, directive) != 0 && --depth == 0) break;
  }
  frame.next += std::min(count + 1, rest.size());
  if (count == rest.size()) fail(nullptr, fmt::format("this block has no {}", closers.front()));

  const auto lines = rest.first(count);
  if (std::ranges::none_of(lines, [&](const Line& line) { return needs_substitution(frame, line.text); })) {
    return {lines, frame.body.storage};
  }
  const auto copy = std::make_shared<Copy>(Copy{Claim(budget_, cost::definition + lines.size() * cost::table_entry)});
  for (const Line& line : lines) {
    substitute(line.text, copy->texts.emplace_back());
    copy->lines.push_back({copy->texts.back(), line.file, line.number});
    copy->memory.add(copy->texts.back().capacity());
    charge(0, copy->texts.back().size());
  }
  return {copy->lines, copy};
}

void Reader::open_conditional() {
  Frame& frame = frames_.back();
  if (frame.conditionals.size() == frame.conditionals.capacity()) {
    frame.memory->add(frame.conditionals.size() * cost::table_entry);
  }
  frame.conditionals.push_back({place()});
}

void Reader::skip_branch() {
  Frame& frame = frames_.back();
  for (unsigned depth = 0; frame.next < frame.body.lines.size(); ++frame.next) {
    const std::string_view text = frame.body.lines[frame.next].text;
    const std::string directive = Cursor(text).directive();
    if (depth == 0 && (directive == ".endif" || directive == ".else" || directive == ".elseif")) return;
    if (directive.starts_with(".if")) ++depth;
    if (directive == ".endif") --depth;
    charge(1, text.size());
  }
}

bool Reader::was_passed(std::string_view word, unsigned scope_depth) const {
  const auto mentions = [&](const Frame::Binding& binding) {
    for (Cursor cursor(binding.value); !cursor.done();) {
      const std::string_view each = cursor.word();
      if (each == word) return true;
      if (each.empty()) ++cursor.at;
    }
    return false;
  };
  return std::ranges::any_of(frames_, [&](const Frame& frame) {
    return frame.kind == Frame::Kind::macro && frame.scope_depth < scope_depth &&
           std::ranges::any_of(frame.bindings, mentions);
  });
}

bool Reader::exit_macro() {
  // As in LLVM, the innermost repetition counts as a macro.
  Frame& frame = frames_.back();
  if (frame.kind == Frame::Kind::file) return false;
  frame.next = frame.body.lines.size();
  frame.round = frame.rounds;
  frame.conditionals.clear();
  return true;
}

}  // namespace gcnkit::as
