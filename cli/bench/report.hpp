// The results as a table, as JSON and as a picture. Each of them names the device.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/bench/bench.hpp"

namespace gcnkit::cli::bench {

struct Result {
  std::string benchmark;
  Chart chart;
};

/// Three digits, or all that come before the point.
std::string figure(double value);

/// The device and the method, in a few lines.
std::vector<std::string> heading(const Bench& bench);
std::string table(const Chart& chart);
std::string json(const Bench& bench, std::span<const Result> results);
std::string svg(const Bench& bench, std::span<const Result> results);

}  // namespace gcnkit::cli::bench
