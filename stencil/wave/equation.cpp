#include "stencil/wave/equation.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit::stencil::detail {
namespace {

/// The sum of the cells at that distance along each axis.
std::string ring_of(size_t axes, int distance) {
  std::vector<std::string> pairs;
  for (size_t axis = 0; axis < axes; ++axis) {
    std::vector<int> before(axes), after(axes);
    before[axis] = -distance;
    after[axis] = distance;
    pairs.push_back(fmt::format("(u[{}] + u[{}])", fmt::join(before, ","), fmt::join(after, ",")));
  }
  return fmt::to_string(fmt::join(pairs, " + "));
}

/// The weight of the cell itself is rounded down, since a sum of weights above zero would make a constant field grow.
float centre_weight(std::span<const float> weights, size_t axes) {
  double exact = 0;
  for (const float weight : weights.subspan(1)) exact -= 2.0 * axes * weight;
  const auto rounded = static_cast<float>(exact);
  return rounded > exact ? std::nextafter(rounded, -INFINITY) : rounded;
}

Array with_zero_ring(const Array& array, uint64_t width) {
  const Shape& shape = array.shape;
  const auto is_outer = [width](uint64_t index, uint64_t length) { return index < width || index + width >= length; };
  return {shape, [=](uint64_t first, std::span<float> cells) {
            array.read(first, cells);
            const uint64_t length = shape.back();
            for (uint64_t row = first / length; row * length < first + cells.size(); ++row) {
              const auto clear = [&](uint64_t from, uint64_t to) {
                const uint64_t end = std::min(row * length + to, first + cells.size());
                for (uint64_t cell = std::max(row * length + from, first); cell < end; ++cell) cells[cell - first] = 0;
              };
              const uint64_t rows = shape[shape.size() - 2];
              const bool all = is_outer(row % rows, rows) || (shape.size() == 3 && is_outer(row / rows, shape[0]));
              clear(0, all ? length : width);
              clear(length - width, length);
            }
          }};
}

}  // namespace

std::span<const float> central_weights(unsigned order) {
  static constexpr float second[] = {-2, 1};
  static constexpr float fourth[] = {-5.0F / 2, 4.0F / 3, -1.0F / 12};
  static constexpr float eighth[] = {-205.0F / 72, 8.0F / 5, -1.0F / 5, 8.0F / 315, -1.0F / 560};
  switch (order) {
    case 2: return second;
    case 4: return fourth;
    case 8: return eighth;
    default: throw Error(fmt::format("the order may be 2, 4 or 8, but not {}", order));
  }
}

double largest_gain(unsigned order) {
  const std::span weights = central_weights(order);
  double gain = -weights[0];
  for (const float weight : weights.subspan(1)) gain += 2 * std::abs(weight);
  return gain;
}

// Order 2 has the operations of wave_cell in kernels/wave.inc, and so its bits.
Problem wave_problem(const std::optional<Array>& initial, const Array& courant, unsigned order, bool absorbs) {
  const std::span weights = central_weights(order);
  const size_t axes = courant.shape.size();
  std::vector<std::string> rings, centres, inertias;
  for (int distance = order / 2; distance > 0; --distance) {
    const std::string ring = ring_of(axes, distance);
    rings.push_back(order == 2 ? ring : fmt::format("{} * ({})", weights[distance], ring));
  }
  for (size_t axis = 0; axis < axes; ++axis) {
    centres.push_back(fmt::format("centre{}", axis));
    inertias.push_back(fmt::format("inertia{}", axis));
  }
  const std::string centre = absorbs ? fmt::format("({})", fmt::join(centres, " + ")) : "centre0";
  const std::string coasting =
      absorbs ? fmt::format("previous + ({}) * (u - previous)", fmt::join(inertias, " * ")) : "2*u - previous";
  const std::string text = fmt::format("let laplacian = {} + {} * u\nu = {} + courant * laplacian\nprevious = u\n",
                                       fmt::join(rings, " + "), centre, coasting);

  const Value start = initial ? Value(with_zero_ring(*initial, order / 2)) : 0.0F;
  return {Formula(text, "wave"),
          {{"u", start},
           {"previous", start},
           {"courant", with_zero_ring(courant, order / 2)},
           {"centre0", centre_weight(weights, axes)}}};
}

}  // namespace gcnkit::stencil::detail
