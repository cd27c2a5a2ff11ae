#include "cli/bench/report.hpp"

#include <cstdlib>

#include <fmt/core.h>
#include <llvm/Support/JSON.h>

#include <gcnkit/simulation.hpp>

#include "cli/descriptions.hpp"

namespace gcnkit::cli::bench {
namespace {

bool is_amd_hardware(const DeviceInfo& device) {
  const bool is_amd = device.kind == DeviceKind::rocr || device.kind == DeviceKind::drm;
  return is_amd && std::getenv(SimulationOptions::variable) == nullptr;
}

llvm::json::Object to_json(const Result& result) {
  llvm::json::Array points;
  for (const Series& series : result.chart.series) {
    for (const auto& [x, y] : series.points) {
      points.push_back(llvm::json::Object{
          {"series", series.name}, {"x", x}, {"median", y.median}, {"min", y.least}, {"max", y.most}});
    }
  }
  return llvm::json::Object{{"benchmark", result.benchmark},
                            {"title", result.chart.title},
                            {"x", result.chart.x_name},
                            {"unit", result.chart.unit},
                            {"points", std::move(points)}};
}

}  // namespace

std::string figure(double value) { return value >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value); }

std::vector<std::string> heading(const Bench& bench) {
  const DeviceInfo& device = bench.device.info();
  std::vector<std::string> lines{"device: " + describe(device)};
  if (!is_amd_hardware(device)) lines.emplace_back("The GCN code is translated: these are not figures of an AMD GPU.");
  if (!device.target.gws) lines.push_back("GWS is not measured: " + device.why_no_gws);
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
  llvm::json::Array charts;
  for (const Result& result : results) charts.push_back(to_json(result));
  std::string text;
  llvm::raw_string_ostream(text) << llvm::json::Value(llvm::json::Object{{"device", std::string(name_of(device.kind))},
                                                                         {"device_name", device.name},
                                                                         {"target", device.target.id()},
                                                                         {"amd_hardware", is_amd_hardware(device)},
                                                                         {"repeats", bench.repeats},
                                                                         {"results", std::move(charts)}});
  return text;
}

}  // namespace gcnkit::cli::bench
