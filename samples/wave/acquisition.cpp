// The sources and the receivers of a survey.
#include <strings.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ranges>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "inputs.hpp"

namespace wave {
namespace {

using gcnkit::Error;
using gcnkit::wave::Position;

constexpr size_t most_points = 1 << 20;

/// The default wavelet has enough cells a wavelength to keep its shape across a field.
double cells_a_wavelength(unsigned order) { return order == 2 ? 24 : order == 4 ? 14 : 10; }

void check_count(double points) {
  if (points > most_points) {
    throw Error(gcnkit::ErrorCode::limit, fmt::format("there may be at most {} points", most_points));
  }
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> words;
  for (const auto word : std::views::split(text, separator)) words.emplace_back(word.begin(), word.end());
  return words;
}

double parse_coordinate(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(value)) throw Error(fmt::format("'{}' is not a number", text));
  return value;
}

/// Parses "N", or "START:STOP:STEP", which is `first:end:1` where a part is left out.
std::vector<double> parse_coordinates(const std::string& text, double first, double end) {
  const std::vector<std::string> parts = split_at(text, ':');
  if (parts.size() <= 1) return {parse_coordinate(text)};
  const auto part = [&](size_t i, double usual) {
    return i < parts.size() && !parts[i].empty() ? parse_coordinate(parts[i]) : usual;
  };
  const double start = part(0, first), step = part(2, 1), count = std::ceil((part(1, end) - start) / step);
  if (parts.size() > 3 || step == 0) throw Error(fmt::format("'{}' is not of the form START:STOP:STEP", text));
  if (count < 1) throw Error(fmt::format("'{}' has no points", text));
  check_count(count);
  std::vector<double> coordinates(count);
  for (size_t i = 0; i < coordinates.size(); ++i) coordinates[i] = start + i * step;
  return coordinates;
}

std::vector<Position> parse_positions(const std::string& text, const Survey& survey) {
  const Shape& shape = survey.velocity.shape;
  const std::vector<std::string> axes = split_at(text, ',');
  if (axes.size() != shape.size()) {
    throw Error(fmt::format("'{}' is neither a .npy file nor of the form {}, which a {}-D field needs", text,
                            shape.size() == 3 ? "Z,Y,X" : "Z,X", shape.size()));
  }
  const double margin = std::max<uint64_t>(survey.absorbing_cells, survey.order / 2);
  std::vector<Position> positions(1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const double first = axis == 0 && survey.free_surface ? survey.order / 2 : margin;  // NOLINT(*-integer-division)
    const std::vector<double> coordinates = parse_coordinates(axes[axis], first, shape[axis] - margin);
    check_count(static_cast<double>(positions.size()) * coordinates.size());
    std::vector<Position> longer;
    for (const Position& position : positions) {
      for (const double coordinate : coordinates) longer.emplace_back(position).push_back(coordinate);
    }
    positions = std::move(longer);
  }
  return positions;
}

std::vector<Position> read_positions(const std::filesystem::path& path, size_t axes) {
  const Array array = Array::load(path);
  if (array.shape.empty() || array.shape.size() > 2 || array.shape.back() != axes || array.shape.front() == 0) {
    throw Error(fmt::format("'{}' has shape {}, but positions in a {}-D field have shape (N, {})", path.string(),
                            gcnkit::stencil::to_string(array.shape), axes, axes));
  }
  check_count(array.shape.front());
  const std::vector<float> values = array.values();
  std::vector<Position> positions;
  for (auto at = values.begin(); at != values.end(); at += axes) positions.emplace_back(at, at + axes);
  return positions;
}

std::vector<Position> positions_of(std::string_view option, const std::vector<std::string>& texts,
                                   const Survey& survey) try {
  std::vector<Position> all;
  for (const std::string& text : texts) {
    const bool is_file = strcasecmp(std::filesystem::path(text).extension().c_str(), ".npy") == 0;
    const auto more = is_file ? read_positions(text, survey.velocity.shape.size()) : parse_positions(text, survey);
    all.insert(all.end(), more.begin(), more.end());
    check_count(all.size());
  }
  return all;
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("{}: {}", option, error.what()));
}

void read_wavelet(const std::filesystem::path& path, Inputs& inputs) {
  const Array array = Array::load(path);
  const Shape& shape = array.shape;
  const size_t sources = inputs.survey.sources.size();
  const size_t columns = shape.size() == 2 ? shape[1] : 1;
  if (shape.empty() || shape.size() > 2 || shape[0] == 0 || (columns != 1 && columns != sources)) {
    throw Error(fmt::format("'{}' has shape {}, but a wavelet has shape (steps,) or (steps, {})", path.string(),
                            gcnkit::stencil::to_string(shape), sources));
  }
  std::vector<float> values = array.values();
  if (const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
      bad != values.end()) {
    throw Error(fmt::format("'{}' holds {} at step {}", path.string(), *bad, (bad - values.begin()) / columns));
  }
  inputs.wavelet_steps = shape[0];
  inputs.survey.wavelet = [values = std::move(values), columns](size_t source, uint64_t step) {
    return step < values.size() / columns ? values[step * columns + source % columns] : 0;
  };
}

void make_ricker(std::optional<double> wanted, Inputs& inputs) {
  Survey& survey = inputs.survey;
  const double frequency = wanted.value_or(inputs.slowest / (cells_a_wavelength(survey.order) * survey.dx));
  if (frequency * survey.dt >= 0.5) {
    throw Error(fmt::format("--frequency: steps of {} cannot sample a frequency of {}; the default here is {:.3g}",
                            survey.dt, frequency, inputs.slowest / (cells_a_wavelength(survey.order) * survey.dx)));
  }
  inputs.wavelet_steps = 2 * gcnkit::wave::ricker_delay / (frequency * survey.dt);
  survey.wavelet = [frequency, dt = double{survey.dt}](size_t, uint64_t step) {
    return gcnkit::wave::ricker(frequency, step * dt);
  };
}

}  // namespace

void add_acquisition(const InputOptions& options, Inputs& inputs) {
  Survey& survey = inputs.survey;
  survey.sources = positions_of("--source", options.sources, survey);
  survey.receivers = positions_of("--receivers", options.receivers, survey);
  if (options.frequency && options.wavelet) {
    throw Error("--frequency is the Ricker wavelet's, which --wavelet replaces");
  }
  if (survey.sources.empty()) {
    if (options.frequency || options.wavelet) throw Error("--frequency and --wavelet need a --source");
  } else if (options.wavelet) {
    read_wavelet(*options.wavelet, inputs);
  } else {
    make_ricker(options.frequency, inputs);
  }
}

std::string warn_of_absorbed_points(const Survey& survey) {
  const auto is_absorbed = [&](const Position& position) {
    for (size_t axis = 0; axis < position.size(); ++axis) {
      const bool is_near = position[axis] < survey.absorbing_cells && !(axis == 0 && survey.free_surface);
      if (is_near || position[axis] > survey.velocity.shape[axis] - 1 - survey.absorbing_cells) return true;
    }
    return false;
  };
  const auto warn = [&](const std::vector<Position>& positions, std::string_view kind) -> std::string {
    const auto count = std::ranges::count_if(positions, is_absorbed);
    if (count == 0) return {};
    return fmt::format("warning: the absorbing layers, the outer {} cells, hold {} of the {} {}\n",
                       survey.absorbing_cells, count, positions.size(), kind);
  };
  return warn(survey.sources, "sources") + warn(survey.receivers, "receivers");
}

}  // namespace wave
