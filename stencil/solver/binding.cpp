#include "stencil/solver/binding.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "stencil/formula/parser.hpp"

namespace gcnkit::stencil::detail {
namespace {

using schedules::Field;
using schedules::Node;
using schedules::Operation;

/// All the faults are named at once, since a misspelt name makes one of each kind.
void check_names(const ParsedFormula& formula, const std::map<std::string, Value>& arguments) {
  const std::vector<Field>& fields = formula.update.fields;
  std::vector<std::string> faults;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (arguments.contains(fields[i].name)) continue;
    faults.push_back(fmt::format("'{}' is missing: {}:{} needs an array or a number for it", fields[i].name,
                                 formula.name, formula.first_lines[i]));
  }
  for (const auto& [name, value] : arguments) {
    if (std::ranges::count(fields, name, &Field::name) != 0) continue;
    faults.push_back(fmt::format("'{}' is unused: {} has no field or constant of that name", name, formula.name));
  }
  if (!faults.empty()) throw Error(fmt::to_string(fmt::join(faults, "; ")));
}

void check_shape(const ParsedFormula& formula, std::string_view owner, const Shape& shape) {
  const auto refuse = [&](const std::string& rule) {
    throw Error(fmt::format("{} has shape {}, but {}", owner, to_string(shape), rule));
  };
  if (formula.axes != 0 && shape.size() != formula.axes) {
    refuse(fmt::format("the offsets in {} are {}-D", formula.name, formula.axes));
  }
  if (shape.empty() || shape.size() > schedules::max_axes) refuse("an array needs 1 to 3 axes");
  if (count_cells(shape) == 0) refuse("an array needs a cell");
}

Shape common_shape(const ParsedFormula& formula, const Problem& problem) {
  Shape shape = problem.shape;
  std::string origin = "the problem";
  if (!shape.empty()) check_shape(formula, origin, shape);
  for (const Field& field : formula.update.fields) {
    const auto* array = std::get_if<Array>(&problem.arguments.at(field.name));
    if (array == nullptr) continue;
    const std::string owner = fmt::format("'{}'", field.name);
    check_shape(formula, owner, array->shape);
    if (shape.empty()) {
      shape = array->shape;
      origin = owner;
    }
    if (array->shape != shape) {
      throw Error(fmt::format("{} has shape {}, but {} has shape {}", owner, to_string(array->shape), origin,
                              to_string(shape)));
    }
  }
  if (shape.empty()) {
    const auto first = std::ranges::find_if(formula.update.fields, [](const Field& field) { return !!field.next; });
    throw Error(fmt::format("no argument is an array, so '{}' has no shape; give an array or a shape", first->name));
  }
  return shape;
}

bool is_read_at_an_offset(const schedules::Update& update, unsigned field) {
  return std::ranges::any_of(update.nodes, [field](const Node& node) {
    return node.operation == Operation::read && node.field == field && node.offset != schedules::Offset{};
  });
}

Array line_of(const Profile& profile, const std::string& name, const Shape& shape) {
  if (profile.axis >= shape.size() || profile.values.size() != shape[profile.axis]) {
    throw Error(fmt::format("'{}' has {} values along axis {}, but the fields have shape {}", name,
                            profile.values.size(), profile.axis, to_string(shape)));
  }
  return Array::view({profile.values.size()}, profile.values);
}

schedules::Plateau longest_plateau(const std::vector<float>& values) {
  schedules::Plateau longest;
  for (uint64_t begin = 0, end = 0; begin < values.size(); begin = end) {
    while (end < values.size() && std::bit_cast<uint32_t>(values[end]) == std::bit_cast<uint32_t>(values[begin])) ++end;
    if (end - begin > longest.end - longest.begin) longest = {begin, end, values[begin]};
  }
  return longest;
}

std::vector<schedules::Point> bind_points(const schedules::Task& task, const std::vector<Point>& points,
                                          std::string_view role) {
  std::vector<schedules::Point> bound;
  for (const Point& point : points) {
    if (!std::ranges::equal(point.cell, task.shape, std::less())) {
      throw Error(fmt::format("the {} at {} is outside '{}', of shape {}", role, to_string(point.cell), point.field,
                              to_string(task.shape)));
    }
    bound.push_back({changing_field(task.update, point.field)});
    std::ranges::copy(point.cell, bound.back().cell.begin());
  }
  return bound;
}

schedules::Edge edge_of(Boundary boundary) {
  if (boundary == Boundary::fixed) return schedules::Edge::fixed;
  return boundary == Boundary::zero ? schedules::Edge::zero : schedules::Edge::periodic;
}

}  // namespace

unsigned changing_field(const schedules::Update& update, std::string_view name) {
  const auto found = std::ranges::find(update.fields, name, &Field::name);
  if (found == update.fields.end() || !found->next) {
    throw Error(fmt::format("'{}' is not a field that the formula assigns", name));
  }
  return found - update.fields.begin();
}

BoundProblem bind_problem(const Problem& problem) {
  const ParsedFormula& formula = Access::parsed(problem.formula);
  check_names(formula, problem.arguments);
  BoundProblem bound{{formula.update, common_shape(formula, problem)}, {}};
  auto& [task, contents] = bound;
  task.edges.fill(edge_of(problem.boundary));

  // A number that only the cell itself reads is no field, so the others get new places.
  task.update.fields.clear();
  std::vector<std::variant<unsigned, float>> meanings;
  for (Field field : formula.update.fields) {
    const Value& value = problem.arguments.at(field.name);
    const bool needs_cells = field.next || is_read_at_an_offset(formula.update, meanings.size());
    if (const auto* number = std::get_if<float>(&value)) {
      if (!needs_cells) {
        meanings.emplace_back(*number);
        continue;
      }
      contents.push_back(Array::filled(task.shape, *number));
    } else if (const auto* profile = std::get_if<Profile>(&value)) {
      if (needs_cells) throw Error(fmt::format("'{}' is a profile, so it is only read, with no offset", field.name));
      contents.push_back(line_of(*profile, field.name, task.shape));
      field.profile_axis = profile->axis;
      field.plateau = longest_plateau(profile->values);
    } else {
      contents.push_back(std::get<Array>(value));
    }
    meanings.emplace_back(static_cast<unsigned>(task.update.fields.size()));
    task.update.fields.push_back(field);
  }
  for (Node& node : task.update.nodes) {
    if (node.operation != Operation::read) continue;
    if (const auto* number = std::get_if<float>(&meanings[node.field])) {
      node = {.operation = Operation::number, .value = *number, .name = formula.update.fields[node.field].name};
    } else {
      node.field = std::get<unsigned>(meanings[node.field]);
    }
  }

  task.sources = bind_points(task, problem.sources, "source");
  task.receivers = bind_points(task, problem.receivers, "receiver");
  if (!task.sources.empty() && !problem.excite) throw Error("a problem with sources needs a function to excite them");
  if (!task.receivers.empty() && !problem.record) {
    throw Error("a problem with receivers needs a function to record them");
  }
  return bound;
}

}  // namespace gcnkit::stencil::detail
