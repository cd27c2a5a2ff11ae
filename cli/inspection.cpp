#include "cli/inspection.hpp"

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "cli/values.hpp"

namespace gcnkit::cli {
namespace {

SourceLocation parse_line(std::string_view text) {
  const size_t colon = text.rfind(':');
  const bool has_file = colon != std::string_view::npos;
  return {std::string(text.substr(0, has_file ? colon : 0)),
          static_cast<unsigned>(parse_whole(text.substr(has_file ? colon + 1 : 0), 1, UINT32_MAX))};
}

void print_profile(const std::vector<LineProfile>& lines) {
  constexpr auto row = "{:>12} {:>6} {:>14} {:>12}  {}\n";
  fmt::print(stderr, row, "executions", "lanes", "bank conflicts", "transactions", "line");
  for (const LineProfile& line : lines) {
    const auto& [file, number] = line.location;
    fmt::print(stderr, row, line.executions,
               fmt::format("{:.1f}", static_cast<double>(line.active_lanes) / line.executions), line.bank_conflicts,
               line.transactions,
               fmt::format("{}{}: {}", file, number != 0 ? fmt::format(":{}", number) : "", line.instruction));
  }
}

}  // namespace

void Inspection::add_options(Command& command) {
  command.flag("--trace", "Show one wave's instructions, with the values that they write", trace_);
  command.option("--trace-wave", "GROUP[,WAVE]", "The wave to trace or dump. Default: 0,0",
                 [this](const std::string& text) {
                   const std::vector<uint64_t> numbers = parse_wholes(text, ',', 0, UINT32_MAX);
                   if (numbers.size() > 2) throw Error(fmt::format("'{}' is not of the form GROUP[,WAVE]", text));
                   options_.group = numbers[0];
                   options_.wave = numbers.size() == 2 ? numbers[1] : 0;
                   wave_given_ = true;
                 });
  command.option("--dump-at", "[FILE:]LINE", "Show that wave's registers whenever it comes to a line",
                 append(options_.dump_at, parse_line));
  command.flag("--profile", "Count executions, lanes, bank conflicts and transactions for each line", profile_);
}

void Inspection::run(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments) const {
  if (profile_ && traces()) throw Error("a launch can be traced or profiled, but not both");
  if (profile_) return print_profile(profile(kernel, launch, arguments));
  TraceOptions options = options_;
  options.instructions = trace_ || options.dump_at.empty();
  trace(kernel, launch, arguments, options, [](std::string_view line) { fmt::print(stderr, "{}\n", line); });
}

}  // namespace gcnkit::cli
