// An estimate as text and as JSON, and its timeline as SVG and as a trace.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <span>

#include <fmt/format.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>

#include <gcnkit/model.hpp>

#include "asm/support/utf8.hpp"
#include "emulator/check/places.hpp"
#include "emulator/model/tally.hpp"

namespace gcnkit {
namespace timing {
namespace {

/// Work is drawn in strong colours, and stalls in pale ones.
struct Label {
  std::string_view name;
  std::string_view colour{};
};

constexpr std::array<Label, unit_count> unit_labels{{{"scalar unit", "#555555"},
                                                     {"vector ALU", "#009e73"},
                                                     {"matrix unit", "#d55e00"},
                                                     {"LDS", "#9b3d96"},
                                                     {"L1 cache", "#0072b2"},
                                                     {"L2 cache"},
                                                     {"last cache"},
                                                     {"memory"},
                                                     {"atomics"},
                                                     {"dispatcher"}}};

constexpr std::array<Label, stall_count> stall_labels{{{"vector memory", "#bfdff2"},
                                                       {"LDS", "#ecccea"},
                                                       {"scalar memory", "#cfd3e6"},
                                                       {"GWS", "#f3c2c2"},
                                                       {"scalar unit busy", "#bbbbbb"},
                                                       {"vector ALU busy", "#bfe8d5"},
                                                       {"matrix unit busy", "#f7cfae"},
                                                       {"LDS busy", "#d39ccf"},
                                                       {"L1 busy", "#7fbbe0"},
                                                       {"barrier", "#f5eba0"},
                                                       {"sleep", "#f0f0f0"},
                                                       {"taken branch", "#d9d9d9"},
                                                       {"instruction fetch", "#d8c3a5"},
                                                       {"scalar hazard", "#cccccc"}}};

const Label& label_of(const TimelineSlice& slice) {
  return slice.stall ? stall_labels[static_cast<size_t>(*slice.stall)] : unit_labels[static_cast<size_t>(slice.unit)];
}

std::string title_of(const TimelineSlice& slice) {
  return fmt::format("{}{}", slice.stall ? "stall: " : "", label_of(slice).name);
}

/// In code with no source, a place is the kernel's name and an offset. The name can be very long, so it is left out.
std::string place_of(const Estimate& estimate, const SourceLocation& location) {
  const bool is_offset = location.line == 0 && location.file.starts_with(estimate.kernel);
  return is_offset ? location.file.substr(estimate.kernel.size()) : checker::to_string(location);
}

std::string text_of(const Estimate& estimate, const LineEstimate& line) {
  return fmt::format("{}: {}", place_of(estimate, line.location), line.instruction);
}

uint64_t cycles_of(const LineEstimate& line) { return line.issue_cycles + line.stall_cycles; }

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string totals_of(const Estimate& estimate) {
  std::string text = fmt::format("{:<18}{:>7}\n", "unit", "busy");
  for (const auto& [unit, share] : estimate.units) {
    text += fmt::format("{:<18}{:>7}", name_of(unit), percent(share));
    const auto traffic = std::ranges::find(estimate.traffic, unit, &Estimate::Traffic::unit);
    text += traffic != estimate.traffic.end() ? fmt::format("{:>12.2f} MB\n", traffic->bytes / 1e6) : "\n";
  }
  text += fmt::format("\n{} cycles at {:g} MHz on the {}: {:.3f} us, with {:.1f} us for the launch\n", estimate.cycles,
                      estimate.clock_hz / 1e6, estimate.card, 1e6 * estimate.time.count(),
                      1e6 * (estimate.time.count() - estimate.cycles / estimate.clock_hz));
  text += fmt::format("{} workgroups on {} compute units, with up to {} waves on each", estimate.groups,
                      estimate.compute_units, estimate.waves_per_cu);
  if (estimate.timed_groups != estimate.groups) text += fmt::format("; timed from {} of them", estimate.timed_groups);
  return fmt::format("{}\nbound by: {}\n", text, estimate.bound);
}

/// How the waves' cycles divide among issuing and the kinds of stall.
std::string causes_of(const Estimate& estimate, double total) {
  std::map<std::string_view, uint64_t> sums;
  for (const LineEstimate& line : estimate.lines) {
    sums["issuing"] += line.issue_cycles;
    for (const auto& [stall, cycles] : line.stalls) sums[name_of(stall)] += cycles;
  }
  std::vector<std::pair<std::string_view, uint64_t>> causes(sums.begin(), sums.end());
  std::ranges::stable_sort(causes, std::greater(), [](const auto& cause) { return cause.second; });
  std::string text = fmt::format("{:<18}{:>7}\n", "waves", "time");
  for (const auto& [name, cycles] : causes) text += fmt::format("{:<18}{:>7}\n", name, percent(cycles / total));
  return text;
}

/// The main cause, and what the line waited for.
std::string cause_of(const Estimate& estimate, const LineEstimate& line) {
  if (line.stalls.empty()) return {};
  std::string text(name_of(line.stalls.front().stall));
  if (line.stalls.front().stall > Stall::scalar_memory || line.waits_for.empty()) return text;
  const SourceLocation& awaited = line.waits_for.front().location;
  const bool is_near = awaited.file == line.location.file && awaited.line != 0;
  return fmt::format("{}, for {}", text, is_near ? fmt::format("line {}", awaited.line) : place_of(estimate, awaited));
}

std::string table_of(const Estimate& estimate, std::span<const LineEstimate> lines, double total) {
  constexpr auto row = "{:>6} {:>11} {:>12} {:>13} {:>10} {:>12}  {:<{}}  {}\n";
  size_t width = std::string_view("cause").size();
  for (const LineEstimate& line : lines) width = std::max(width, cause_of(estimate, line).size());
  std::string text = fmt::format(row, "time", "executions", "issue cycles", "stall cycles", "conflicts", "transactions",
                                 "cause", width, "line");
  for (const LineEstimate& line : lines) {
    text +=
        fmt::format(row, percent(cycles_of(line) / total), line.executions, line.issue_cycles, line.stall_cycles,
                    line.bank_conflicts, line.transactions, cause_of(estimate, line), width, text_of(estimate, line));
  }
  return text;
}

void write_place(llvm::json::OStream& json, const auto& entry) {
  json.attribute("file", valid_utf8(entry.location.file));
  json.attribute("line", entry.location.line);
  json.attribute("instruction", valid_utf8(entry.instruction));
}

void write_line(llvm::json::OStream& json, const LineEstimate& line) {
  write_place(json, line);
  json.attribute("executions", line.executions);
  json.attribute("issue_cycles", line.issue_cycles);
  json.attribute("stall_cycles", line.stall_cycles);
  json.attribute("bank_conflicts", line.bank_conflicts);
  json.attribute("transactions", line.transactions);
  json.attributeObject("stalls", [&] {
    for (const auto& [stall, cycles] : line.stalls) json.attribute(name_of(stall), cycles);
  });
  json.attributeArray("waits_for", [&] {
    for (const LineEstimate::Awaited& awaited : line.waits_for) {
      json.object([&] {
        write_place(json, awaited);
        json.attribute("cycles", awaited.cycles);
      });
    }
  });
}

std::string json_object(unsigned indent, const std::function<void(llvm::json::OStream&)>& write) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream, indent);
  json.object([&] { write(json); });
  return text + "\n";
}

std::string xml_text(const std::string& text) {
  std::string escaped;
  for (const char c : valid_utf8(text)) {
    const bool is_control = static_cast<unsigned char>(c) < ' ';
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, is_control ? ' ' : c);
  }
  return escaped;
}

/// A SIMD, and one of its wave slots.
using Track = std::pair<unsigned, unsigned>;

std::map<Track, unsigned> rows_of(const Estimate& estimate) {
  std::map<Track, unsigned> rows;
  for (const TimelineSlice& slice : estimate.timeline) rows[{slice.simd, slice.slot}];
  for (unsigned next = 0; auto& [track, row] : rows) row = next++;
  return rows;
}

/// Joins the slices of one colour that follow each other in a wave.
std::vector<TimelineSlice> joined_slices(const Estimate& estimate) {
  std::vector<TimelineSlice> joined;
  std::map<Track, size_t> latest;
  for (const TimelineSlice& slice : estimate.timeline) {
    const auto [entry, is_first] = latest.try_emplace({slice.simd, slice.slot}, joined.size());
    if (!is_first && joined[entry->second].end == slice.start && &label_of(joined[entry->second]) == &label_of(slice)) {
      joined[entry->second].end = slice.end;
    } else {
      entry->second = joined.size();
      joined.push_back(slice);
    }
  }
  return joined;
}

}  // namespace
}  // namespace timing

std::string_view name_of(Unit unit) { return timing::unit_labels[static_cast<size_t>(unit)].name; }
std::string_view name_of(Stall stall) { return timing::stall_labels[static_cast<size_t>(stall)].name; }

// The totals come last, where a terminal still shows them after thousands of lines.
std::string profile_text(const Estimate& estimate) {
  constexpr size_t screenful = 40, worst_shown = 8;
  double total = 0;
  for (const LineEstimate& line : estimate.lines) total += timing::cycles_of(line);
  std::string text = timing::table_of(estimate, estimate.lines, total);
  if (estimate.lines.size() > screenful) {
    std::vector<LineEstimate> worst = estimate.lines;
    std::ranges::stable_sort(worst, std::greater(), &LineEstimate::stall_cycles);
    text +=
        "\nthe lines that stall longest:\n" + timing::table_of(estimate, std::span(worst).first(worst_shown), total);
  }
  return fmt::format("{}\n{}\n{}", text, timing::causes_of(estimate, total), timing::totals_of(estimate));
}

std::string to_json(const Estimate& estimate) {
  return timing::json_object(2, [&](llvm::json::OStream& json) {
    json.attribute("kernel", valid_utf8(estimate.kernel));
    json.attribute("card", estimate.card);
    json.attribute("clock_hz", estimate.clock_hz);
    json.attribute("cycles", estimate.cycles);
    json.attribute("seconds", estimate.time.count());
    json.attribute("queued_seconds", estimate.queued_time.count());
    json.attribute("bound", estimate.bound);
    json.attribute("compute_units", estimate.compute_units);
    json.attribute("waves_per_cu", estimate.waves_per_cu);
    json.attribute("groups", estimate.groups);
    json.attribute("timed_groups", estimate.timed_groups);
    json.attributeObject("units", [&] {
      for (const auto& [unit, share] : estimate.units) json.attribute(name_of(unit), share);
    });
    json.attributeObject("bytes", [&] {
      for (const auto& [unit, bytes] : estimate.traffic) json.attribute(name_of(unit), bytes);
    });
    json.attributeArray("lines", [&] {
      for (const LineEstimate& line : estimate.lines) json.object([&] { timing::write_line(json, line); });
    });
  });
}

std::string timeline_svg(const Estimate& estimate) {
  constexpr unsigned left = 110, plot_width = 1200, top = 50, row_height = 14, key_width = 190, keys_in_row = 6;
  constexpr unsigned ticks = 8;
  const auto rows = timing::rows_of(estimate);
  uint64_t end = 1;
  for (const TimelineSlice& slice : estimate.timeline) end = std::max(end, slice.end);
  const double scale = static_cast<double>(plot_width) / end;
  const unsigned bottom = top + row_height * rows.size();

  std::string body = fmt::format("<text x='10' y='24' font-size='14'>{}</text>\n",
                                 timing::xml_text(fmt::format("{} on the {}, estimated: the waves of one compute unit",
                                                              estimate.kernel, estimate.card)));
  for (const auto& [track, row] : rows) {
    body += fmt::format("<text x='10' y='{}'>SIMD {}, slot {}</text>\n", top + row_height * row + 10, track.first,
                        track.second);
  }
  for (unsigned tick = 0; tick <= ticks; ++tick) {
    body += fmt::format("<text x='{}' y='{}' text-anchor='middle'>{}{}</text>\n", left + plot_width * tick / ticks,
                        bottom + 16, end * tick / ticks, tick == ticks ? " cycles" : "");
  }
  std::map<std::string, std::string_view> keys;
  for (const TimelineSlice& slice : timing::joined_slices(estimate)) {
    const std::string title = timing::title_of(slice);
    const double width = scale * (slice.end - slice.start);
    keys[title] = timing::label_of(slice).colour;
    body += fmt::format("<rect x='{:.2f}' y='{}' width='{:.2f}' height='{}' fill='{}'>", left + scale * slice.start,
                        top + row_height * rows.at({slice.simd, slice.slot}), width, row_height - 2, keys[title]);
    if (width >= 1) {  // Nobody can point at a narrower one.
      body += fmt::format("<title>{}, {} cycles; {}</title>", title, slice.end - slice.start,
                          timing::xml_text(timing::text_of(estimate, estimate.lines[slice.line])));
    }
    body += "</rect>\n";
  }
  for (unsigned i = 0; const auto& [title, colour] : keys) {
    const unsigned x = left + key_width * (i % keys_in_row), y = bottom + 34 + 18 * (i / keys_in_row);
    body += fmt::format("<rect x='{}' y='{}' width='12' height='12' fill='{}'/><text x='{}' y='{}'>{}</text>\n", x, y,
                        colour, x + 16, y + 10, title);
    ++i;
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='11'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n{}</svg>\n",
      left + plot_width + 60, bottom + 110, body);
}

// A SIMD is a process, and a wave slot a thread. Perfetto keeps whole nanoseconds, so both ends of a slice are rounded
// to those, or neighbours would overlap.
std::string timeline_trace(const Estimate& estimate) {
  const auto nanoseconds = [&](uint64_t cycles) { return std::llround(1e9 * cycles / estimate.clock_hz); };
  return timing::json_object(0, [&](llvm::json::OStream& json) {
    const auto event = [&](const char* phase, const std::string& name, timing::Track track, const auto& write_rest) {
      json.object([&] {
        json.attribute("ph", phase);
        json.attribute("name", valid_utf8(name));
        json.attribute("pid", track.first + 1);
        json.attribute("tid", 100 * (track.first + 1) + track.second);
        write_rest();
      });
    };
    const auto name = [&](const char* what, timing::Track track, const std::string& text) {
      event("M", what, track, [&] { json.attributeObject("args", [&] { json.attribute("name", text); }); });
    };
    json.attribute("displayTimeUnit", "ns");
    json.attributeArray("traceEvents", [&] {
      for (const auto& [track, row] : timing::rows_of(estimate)) {
        name("process_name", track, fmt::format("SIMD {}", track.first));
        name("thread_name", track, fmt::format("slot {}", track.second));
      }
      for (const TimelineSlice& slice : estimate.timeline) {
        const LineEstimate& line = estimate.lines[slice.line];
        const std::string title = timing::title_of(slice);
        event("X", slice.stall ? title : line.instruction, {slice.simd, slice.slot}, [&] {
          json.attribute("cat", title);
          json.attributeBegin("ts");
          json.rawValue(fmt::format("{:.3f}", nanoseconds(slice.start) / 1e3));
          json.attributeEnd();
          json.attributeBegin("dur");
          json.rawValue(fmt::format("{:.3f}", (nanoseconds(slice.end) - nanoseconds(slice.start)) / 1e3));
          json.attributeEnd();
          json.attributeObject("args", [&] {
            json.attribute("line", valid_utf8(checker::to_string(line.location)));
            json.attribute("group", slice.group);
            json.attribute("wave", unsigned{slice.wave});
            json.attribute("cycle", slice.start);
            json.attribute("cycles", slice.end - slice.start);
          });
        });
      }
    });
  });
}

}  // namespace gcnkit
