// The results as a table, as JSON and as a picture. Each of them names the device.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>

#include <gcnkit/simulation.hpp>

#include "cli/bench/bench.hpp"
#include "cli/device_options.hpp"

namespace gcnkit::cli::bench {
namespace {

bool is_amd_hardware(const DeviceInfo& device) {
  const bool is_amd = device.kind == DeviceKind::rocr || device.kind == DeviceKind::drm;
  return is_amd && std::getenv(SimulationOptions::variable) == nullptr;
}

/// Three digits, or all that come before the point.
std::string figure(double value) { return value >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value); }

constexpr int panel_width = 560, panel_height = 300, heading_height = 90;
constexpr int plot_left = 70, plot_width = 350, plot_top = 40, plot_height = 200;
constexpr std::string_view colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

std::string label(double x, double y, std::string_view anchor, const std::string& text,
                  std::string_view fill = "#222") {
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(text, stream);
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y, anchor, fill, escaped);
}

std::string line(double x1, double y1, double x2, double y2, std::string_view colour) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='{}'/>\n", x1, y1, x2, y2, colour);
}

/// The values of x are evenly spaced, and y is logarithmic over whole decades.
class Axes {
 public:
  explicit Axes(const Chart& chart) {
    for (const Series& series : chart.series) {
      for (const Point& point : series.points) {
        if (std::ranges::count(xs_, point.x) == 0) xs_.push_back(point.x);
        low_ = std::min<int>(low_, std::floor(std::log10(point.y.least)));
        high_ = std::max<int>(high_, std::floor(std::log10(point.y.most)) + 1);
      }
    }
    std::ranges::sort(xs_);
  }

  double x(uint64_t value) const {
    return plot_left + plot_width * (0.5 + (std::ranges::find(xs_, value) - xs_.begin())) / xs_.size();
  }
  double y(double value) const { return plot_top + plot_height * (high_ - std::log10(value)) / (high_ - low_); }

  std::string draw() const {
    std::string text;
    for (int decade = low_; decade <= high_; ++decade) {
      const double value = std::pow(10, decade);
      text += line(plot_left, y(value), plot_left + plot_width, y(value), "#ddd");
      text += label(plot_left - 6, y(value) + 4, "end", figure(value));
    }
    for (const uint64_t value : xs_)
      text += label(x(value), plot_top + plot_height + 18, "middle", std::to_string(value));
    return text;
  }

 private:
  std::vector<uint64_t> xs_;
  int low_ = 99, high_ = -99;
};

std::string draw(const Chart& chart) {
  const Axes axes(chart);
  std::string text = label(plot_left, plot_top - 14, "start", fmt::format("{} ({})", chart.title, chart.unit));
  text += label(plot_left + plot_width / 2.0, plot_top + plot_height + 38, "middle", chart.x_name) + axes.draw();
  for (size_t index = 0; index < chart.series.size(); ++index) {
    const std::string_view colour = colours[index % std::size(colours)];
    text += label(plot_left + plot_width + 12, plot_top + 12 + 18 * index, "start", chart.series[index].name, colour);
    std::string path;
    for (const auto& [at, value] : chart.series[index].points) {
      const double x = axes.x(at), y = axes.y(value.median);
      path += fmt::format("{:.1f},{:.1f} ", x, y);
      text += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='{}'/>\n", x, y, colour);
      text += line(x, axes.y(value.least), x, axes.y(value.most), colour);
    }
    text += fmt::format("<polyline points='{}' fill='none' stroke='{}'/>\n", path, colour);
  }
  return text;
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

std::string svg(const Bench& bench, std::span<const Result> results) {
  std::string text = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='13'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n",
      panel_width * std::min<size_t>(results.size(), 2), heading_height + panel_height * ((results.size() + 1) / 2));
  double y = 4;
  for (const std::string& words : heading(bench)) text += label(16, y += 18, "start", words);
  for (size_t index = 0; index < results.size(); ++index) {
    text += fmt::format("<g transform='translate({} {})'>\n{}</g>\n", index % 2 * panel_width,
                        heading_height + index / 2 * panel_height, draw(results[index].chart));
  }
  return text + "</svg>\n";
}

}  // namespace gcnkit::cli::bench
