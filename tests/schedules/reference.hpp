// Takes a task's steps in plain C++, a cell at a time.
#pragma once

#include <bit>
#include <cmath>
#include <random>

#include "stencil/schedules/simplify.hpp"
#include "stencil/stepper.hpp"

namespace gcnkit::schedules {

/// The fields of a task, and the signals of all its steps.
struct State {
  std::vector<std::vector<float>> fields;
  std::vector<float> sources;
  std::vector<float> receivers;
};

inline State random_state(const Task& task, unsigned steps) {
  std::minstd_rand random(task.shape.back());
  const auto noise = [&](size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution(0.05F, 0.3F)(random);
    return values;
  };
  size_t cells = 1;
  for (const uint64_t length : task.shape) cells *= length;
  State state{{}, noise(steps * task.sources.size()), noise(steps * task.receivers.size())};
  for (const Field& field : task.update.fields) {
    state.fields.push_back(noise(field.profile_axis ? task.shape[*field.profile_axis] : cells));
  }
  return state;
}

inline float flushed(float value) { return std::fabs(value) < 0x1p-126F ? std::copysign(0.0F, value) : value; }

inline float evaluate(Operation operation, float a, float b, float c) {
  switch (operation) {
    case Operation::negate: return -a;
    case Operation::abs: return std::fabs(a);
    case Operation::sqrt: return std::sqrt(a);
    case Operation::exp: return std::exp(a);
    case Operation::logical_not: return a == 0 ? 1 : 0;
    case Operation::add: return a + b;
    case Operation::subtract: return a - b;
    case Operation::multiply: return a * b;
    case Operation::divide: return a / b;
    case Operation::min: return std::fmin(a, b);
    case Operation::max: return std::fmax(a, b);
    case Operation::less: return a < b ? 1 : 0;
    case Operation::less_equal: return a <= b ? 1 : 0;
    case Operation::equal: return a == b ? 1 : 0;
    case Operation::not_equal: return a != b ? 1 : 0;
    case Operation::logical_and: return a != 0 && b != 0 ? 1 : 0;
    case Operation::logical_or: return a != 0 || b != 0 ? 1 : 0;
    case Operation::select: return a != 0 ? b : c;
    default: return std::fma(a, b, c);
  }
}

/// Products are fused where the schedules fuse them, so that the bits can be compared.
inline State step_in_plain_cpp(const Task& task, State state, unsigned steps) {
  const Update update = simplified(task.update);
  const Offset reach = task.update.reach();
  int64_t size[max_axes] = {1, 1, 1};
  std::ranges::copy(task.shape, size);
  const auto index_of = [&](const auto& cell) { return (cell[0] * size[1] + cell[1]) * size[2] + cell[2]; };
  const auto read = [&](const Node& node, const int64_t* cell) {
    const float* values = state.fields[node.field].data();
    if (const auto axis = update.fields[node.field].profile_axis) return values[cell[*axis]];
    int64_t place[max_axes];
    for (unsigned axis = 0; axis < max_axes; ++axis) {
      place[axis] = cell[axis] + node.offset.data()[axis];
      if (place[axis] >= 0 && place[axis] < size[axis]) continue;
      if (task.edges[axis] != Edge::periodic) return 0.0F;
      place[axis] = (place[axis] + max_reach * size[axis]) % size[axis];
    }
    return values[index_of(place)];
  };
  std::vector<float> values(update.nodes.size());
  for (unsigned step = 0; step < steps; ++step) {
    auto next = state.fields;
    for (int64_t i = 0; i < size[0] * size[1] * size[2]; ++i) {
      const int64_t cell[] = {i / size[2] / size[1], i / size[2] % size[1], i % size[2]};
      const auto is_kept = [&](unsigned axis) {
        return task.edges[axis] == Edge::fixed && (cell[axis] < reach[axis] || cell[axis] >= size[axis] - reach[axis]);
      };
      if (is_kept(0) || is_kept(1) || is_kept(2)) continue;
      for (float* value = values.data(); const Node& node : update.nodes) {
        const auto operand = [&](size_t n) { return n < node.operands.size() ? values[node.operands[n]] : 0; };
        *value++ = node.operation == Operation::number ? node.value
                   : node.operation == Operation::read
                       ? read(node, cell)
                       : flushed(evaluate(node.operation, operand(0), operand(1), operand(2)));
      }
      for (size_t field = 0; field < next.size(); ++field) {
        if (const auto node = update.fields[field].next) next[field][i] = values[*node];
      }
    }
    state.fields = std::move(next);
    for (size_t i = step * task.sources.size(); const Point& point : task.sources) {
      state.fields[point.field][index_of(point.cell)] += state.sources[i++];
    }
    for (size_t i = step * task.receivers.size(); const Point& point : task.receivers) {
      state.receivers[i++] = state.fields[point.field][index_of(point.cell)];
    }
  }
  return state;
}

/// Takes the steps in two calls, so that the second starts from whatever the first leaves.
inline State step_on_device(Stepper& stepper, const Task& task, State state, unsigned steps) {
  for (unsigned field = 0; field < state.fields.size(); ++field) stepper.write(field, 0, state.fields[field]);
  for (const auto& [first, count] : {std::pair(0U, steps / 4), std::pair(steps / 4, steps - steps / 4)}) {
    stepper.advance(count,
                    {std::span(state.sources).subspan(first * task.sources.size(), count * task.sources.size()),
                     std::span(state.receivers).subspan(first * task.receivers.size(), count * task.receivers.size())});
  }
  for (unsigned field = 0; field < state.fields.size(); ++field) stepper.read(field, 0, state.fields[field]);
  return state;
}

/// Says where two states first differ in their bits, or nothing.
inline std::string difference(const State& got, const State& expected) {
  for (size_t field = 0; field <= got.fields.size(); ++field) {
    const bool is_field = field < got.fields.size();
    const std::vector<float>& a = is_field ? got.fields[field] : got.receivers;
    const std::vector<float>& b = is_field ? expected.fields[field] : expected.receivers;
    for (size_t i = 0; i < a.size(); ++i) {
      if (std::bit_cast<uint32_t>(a[i]) == std::bit_cast<uint32_t>(b[i]) || (std::isnan(a[i]) && std::isnan(b[i]))) {
        continue;
      }
      return (is_field ? "field " + std::to_string(field) : "receivers") + ", value " + std::to_string(i) + ": " +
             std::to_string(a[i]) + " for " + std::to_string(b[i]);
    }
  }
  return "";
}

}  // namespace gcnkit::schedules
