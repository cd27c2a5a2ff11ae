#include <cstdlib>

#include <fmt/format.h>

#include <gcnkit/command_line.hpp>
#include <gcnkit/simulation.hpp>

#include "cli/bench/bench.hpp"
#include "cli/descriptions.hpp"

namespace gcnkit::cli::bench {
namespace {

bool is_amd_hardware(const DeviceInfo& device) {
  const bool is_amd = device.kind == DeviceKind::rocr || device.kind == DeviceKind::drm;
  return is_amd && std::getenv(SimulationOptions::variable) == nullptr;
}

std::string to_json(const Result& result) {
  const Chart& chart = result.chart;
  std::vector<std::string> points;
  for (const Series& series : chart.series) {
    for (const auto& [x, y] : series.points) {
      points.push_back(fmt::format(R"({{"max":{:.17g},"median":{:.17g},"min":{:.17g},"series":{},"x":{}}})", y.most,
                                   y.median, y.least, json_string(series.name), x));
    }
  }
  return fmt::format(R"({{"benchmark":{},"points":[{}],"title":{},"unit":{},"x":{}}})", json_string(result.benchmark),
                     fmt::join(points, ","), json_string(chart.title), json_string(chart.unit),
                     json_string(chart.x_name));
}

}  // namespace

std::string figure(double value) { return value >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value); }

std::vector<std::string> heading(const Bench& bench) {
  const DeviceInfo& device = bench.device.info();
  std::vector<std::string> lines{"device: " + describe(device)};
  if (bench.estimates()) {
    lines.emplace_back("These are estimates from gcnkit's timing model, and not measurements of an AMD GPU.");
  } else if (!is_amd_hardware(device)) {
    lines.emplace_back("The GCN code is translated: these are not figures of an AMD GPU.");
  }
  if (!device.target.has_gws()) lines.push_back("GWS is not measured: " + why_gws_is_unused(device));
  if (bench.estimates()) return lines;
  lines.push_back(fmt::format("Each figure is the median of {} samples, taken after warm-up runs.", bench.repeats));
  return lines;
}

std::string table(const Chart& chart) {
  constexpr std::string_view row = "  {:<14}{:>18}{:>10}{:>10}{:>10}\n";
  std::string text = fmt::format("{} ({})\n", chart.title, chart.unit);
  text += fmt::format(row, "", chart.x_name, "median", "min", "max");
  for (const Series& series : chart.series) {
    for (const auto& [x, y] : series.points) {
      text += fmt::format(row, series.name, x, figure(y.median), figure(y.least), figure(y.most));
    }
  }
  return text;
}

std::string json(const Bench& bench, std::span<const Result> results) {
  const DeviceInfo& device = bench.device.info();
  std::vector<std::string> charts;
  for (const Result& result : results) charts.push_back(to_json(result));
  return fmt::format(
      R"({{"amd_hardware":{},"device":"{}","device_name":{},"estimated":{},"repeats":{},"results":[{}],"target":"{}"}})",
      is_amd_hardware(device), name_of(device.kind), json_string(device.name), bench.estimates(), bench.repeats,
      fmt::join(charts, ","), device.target.id());
}

}  // namespace gcnkit::cli::bench
