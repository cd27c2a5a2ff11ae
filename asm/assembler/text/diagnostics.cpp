#include "asm/assembler/text/diagnostics.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/output/source_index.hpp"
#include "asm/assembler/text/cursor.hpp"

namespace gcnkit::as {
namespace {

constexpr size_t max_callers = 8;
constexpr size_t max_width = 400;

std::string printable(std::string_view text) {
  std::string result(text.substr(0, max_width));
  std::ranges::replace_if(result, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 127; }, '?');
  return text.size() > max_width ? result + "..." : result;
}

bool points_into(std::string_view text, const char* at) {
  return at != nullptr && at >= text.data() && at <= text.data() + text.size();
}

}  // namespace

uint32_t Diagnostics::expand(Place call, std::string_view macro) {
  memory_.add(cost::table_entry);
  expansions_.push_back({call, macro});
  return expansions_.size() - 1;
}

SourceFacts::Call Diagnostics::call_of(Place place) const {
  const auto is_built_in = [&](uint32_t file) {
    return std::ranges::count(embedded_files(), sources_[file].name, &EmbeddedFile::name) != 0;
  };
  SourceFacts::Call found;
  for (uint32_t index = place.expansion; index != 0; index = expansions_[index].call.expansion) {
    const auto& [call, macro] = expansions_[index];
    if (macro.empty() || is_built_in(call.file)) continue;
    if (found.number != 0) {
      found.outer = index;
      break;
    }
    found = {std::string(macro), {sources_[call.file].name, call.line}, is_built_in(place.file), index};
  }
  return found;
}

std::string Diagnostics::format(const Spot& spot, std::string_view severity, std::string_view message) const {
  const SourceFile& file = sources_[spot.place.file];
  const std::string_view written = file.line(spot.place.line);
  const std::string_view text = spot.text.empty() || spot.text.data() == written.data() ? written : spot.text;
  const size_t column = (points_into(text, spot.at) ? spot.at : Cursor(text).position()) - text.data();
  std::string result = fmt::format("{}:{}:{}: {}: {}", file.name, std::max(spot.place.line, 1U), column + 1, severity,
                                   printable(message));
  if (text.empty()) return result;
  const size_t first = column < max_width ? 0 : column - max_width / 2;
  std::string indent(text.substr(first, column - first));
  std::ranges::replace_if(indent, [](char c) { return c != '\t'; }, ' ');
  return fmt::format("{}\n{}\n{}^", result, printable(text.substr(first)), indent);
}

std::vector<std::pair<Place, std::string>> Diagnostics::callers(Place place) const {
  std::vector<std::pair<Place, std::string>> notes;
  size_t depth = 0;
  for (uint32_t index = place.expansion; index != 0; index = expansions_[index].call.expansion) {
    const auto& [call, macro] = expansions_[index];
    if (++depth >= max_callers && call.expansion != 0) continue;
    notes.emplace_back(call, macro.empty() ? "included from here" : fmt::format("in macro '{}'", macro));
  }
  return notes;
}

void Diagnostics::index_remark(const Spot& spot, std::string_view message) {
  const std::string_view written = sources_[spot.place.file].line(spot.place.line);
  index_->messages.back().remarks.push_back(
      {spot.place, points_into(written, spot.at) ? std::optional<size_t>(spot.at - written.data()) : std::nullopt,
       printable(message)});
}

void Diagnostics::add(Messages& list, const Spot& spot, std::string_view severity, std::string_view message) {
  last_ = nullptr;
  if (list.shown.size() == max_shown) {
    list.has_more = true;
    return;
  }
  // A line in a .rept says the same thing each time round.
  std::string text = format(spot, severity, message);
  const auto notes = callers(spot.place);
  for (const auto& [call, note] : notes) text += '\n' + format({call}, "note", note);
  if (std::ranges::any_of(list.shown, [&](const std::string& earlier) { return earlier.starts_with(text); })) return;
  last_ = &list.shown.emplace_back(std::move(text));
  if (index_ == nullptr) return;
  index_->messages.push_back({std::string(severity), {}});
  index_remark(spot, message);
  for (const auto& [call, note] : notes) index_remark({call}, note);
}

void Diagnostics::error(const Spot& spot, std::string_view message) {
  ++error_count_;
  add(errors_, spot, "error", message);
}

void Diagnostics::warning(const Spot& spot, std::string_view message) {
  if (warnings_are_errors_) return error(spot, fmt::format("{} [-Werror]", message));
  add(warnings_, spot, "warning", message);
}

void Diagnostics::note(const Spot& spot, std::string_view message) {
  if (last_ == nullptr) return;
  *last_ += '\n' + format(spot, "note", message);
  if (index_ != nullptr) index_remark(spot, message);
}

void Diagnostics::deliver(const AssembleOptions& options) {
  if (warnings_.has_more) warnings_.shown.push_back(sources_[0].name + ": note: further warnings are not shown");
  if (errors_.has_more) errors_.shown.push_back(sources_[0].name + ": note: further errors are not shown");
  if (options.on_warning) std::ranges::for_each(warnings_.shown, options.on_warning);
  if (!errors_.shown.empty()) throw SourceError(fmt::format("{}", fmt::join(errors_.shown, "\n")));
}

}  // namespace gcnkit::as
