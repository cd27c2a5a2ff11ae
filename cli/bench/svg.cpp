#include <algorithm>
#include <climits>
#include <cmath>

#include <fmt/core.h>

#include "cli/bench/bench.hpp"

namespace gcnkit::cli::bench {
namespace {

constexpr int panel_width = 560, panel_height = 300, heading_height = 90, line_height = 18;
constexpr int plot_left = 70, plot_width = 350, plot_top = 40, plot_height = 200;
constexpr std::string_view colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

std::string label(double x, double y, std::string_view anchor, const std::string& text,
                  std::string_view fill = "#222") {
  std::string escaped;
  for (const char c : text) escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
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
    for (const uint64_t value : xs_) {
      text += label(x(value), plot_top + plot_height + line_height, "middle", std::to_string(value));
    }
    return text;
  }

 private:
  std::vector<uint64_t> xs_;
  int low_ = INT_MAX, high_ = INT_MIN;  ///< powers of ten
};

std::string draw(const Chart& chart) {
  const Axes axes(chart);
  std::string text = label(plot_left, plot_top - 14, "start", fmt::format("{} ({})", chart.title, chart.unit));
  text += label(plot_left + plot_width / 2.0, plot_top + plot_height + 38, "middle", chart.x_name) + axes.draw();
  for (size_t index = 0; index < chart.series.size(); ++index) {
    const std::string_view colour = colours[index % std::size(colours)];
    text += label(plot_left + plot_width + 12, plot_top + 12 + line_height * index, "start", chart.series[index].name,
                  colour);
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

}  // namespace

std::string svg(const Bench& bench, std::span<const Result> results) {
  std::string text = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='13'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n",
      panel_width * std::min<size_t>(results.size(), 2), heading_height + panel_height * ((results.size() + 1) / 2));
  double y = 4;
  for (const std::string& words : heading(bench)) text += label(16, y += line_height, "start", words);
  for (size_t index = 0; index < results.size(); ++index) {
    text += fmt::format("<g transform='translate({} {})'>\n{}</g>\n", index % 2 * panel_width,
                        heading_height + index / 2 * panel_height, draw(results[index].chart));
  }
  return text + "</svg>\n";
}

}  // namespace gcnkit::cli::bench
