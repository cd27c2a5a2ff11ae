#include "stencil/schedules/stencil.hpp"

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "stencil/schedules/simplify.hpp"

namespace gcnkit::schedules {
namespace {

/// Kernels count places along an axis in 31 bits, and runs of 32 bytes in a field likewise.
void check_limits(const std::vector<uint64_t>& shape) {
  constexpr uint64_t longest_axis = 2'000'000'000, most_cells = 12'000'000'000;
  uint64_t cells = 1;
  for (const uint64_t length : shape) {
    if (length == 0) throw Error("a field has no cells");
    if (length > longest_axis || length > most_cells / cells) {
      throw Error(ErrorCode::limit,
                  fmt::format("a field of {} is too large: it may have {} cells, and {} along an axis",
                              fmt::join(shape, "x"), most_cells, longest_axis));
    }
    cells *= length;
  }
}

}  // namespace

Stencil::Stencil(const Task& task) : update(simplified(task.update)), reach(task.update.reach()) {
  check_limits(task.shape);
  std::ranges::copy(task.shape, size.begin());
  for (const unsigned axis : all_axes) edges[axis] = reach[axis] != 0 ? task.edges[axis] : Edge::fixed;
  for (const bool is_source : {true, false}) {
    for (unsigned number = 0; const Point& point : is_source ? task.sources : task.receivers) {
      probes.push_back({is_source, number++, point.field});
      std::ranges::copy(point.cell, probes.back().cell.begin());
    }
  }
  find_histories();
  lay_out_axes();
}

// A wave lies along x, so a short last axis would leave most lanes idle.
void Stencil::lay_out_axes() {
  constexpr int64_t full_row = 96, much_longer = 4;
  std::vector<unsigned> order;
  for (const unsigned axis : all_axes) {
    const auto varies = [&](const Field& each) { return each.profile_axis == axis; };
    if (size[axis] > 1 || reach[axis] != 0 || std::ranges::any_of(update.fields, varies)) order.push_back(axis);
  }
  if (order.empty()) order = {0};
  const auto longest = std::ranges::max_element(order, {}, [&](unsigned axis) { return size[axis]; });
  if (size[order.back()] < full_row && size[*longest] >= much_longer * size[order.back()]) {
    std::for_each(longest + 1, order.end(), [&](unsigned axis) { moved_cells *= size[axis]; });
    std::ranges::rotate(order, longest + 1);
  }
  std::array<std::optional<unsigned>, max_axes> sources;
  sources[x_axis] = order.back();
  std::copy(order.begin(), order.end() - 1, sources.begin());
  rearrange(sources);
}

std::optional<Stencil> Stencil::as_one_plane() const {
  if (size[y_axis] != 1 || reach[y_axis] != 0 || !profiles_along(y_axis).empty()) return {};
  Stencil flat = *this;
  flat.rearrange({std::nullopt, z_axis, x_axis});
  return flat;
}

bool Stencil::is_one_plane() const { return size[z_axis] == 1 && reach[z_axis] == 0 && profiles_along(z_axis).empty(); }

void Stencil::rearrange(const std::array<std::optional<unsigned>, max_axes>& sources) {
  const auto move = [&]<class T>(std::array<T, max_axes>& values, std::type_identity_t<T> filler) {
    const std::array<T, max_axes> before = values;
    for (const unsigned axis : all_axes) values[axis] = sources[axis] ? before[*sources[axis]] : filler;
  };
  move(size, 1);
  move(reach, 0);
  move(edges, Edge::fixed);
  for (Node& node : update.nodes) move(node.offset, 0);
  for (Probe& probe : probes) move(probe.cell, 0);
  for (Field& each : update.fields) {
    if (each.profile_axis) each.profile_axis = std::ranges::find(sources, each.profile_axis) - sources.begin();
  }
  list_reads();
}

// A history keeps its own values at a fixed edge. Kernels may ignore those, if nothing looks at them.
void Stencil::find_histories() {
  history_of.resize(update.fields.size());
  leader_of.resize(update.fields.size());
  for (unsigned number = 0; number < update.fields.size(); ++number) {
    if (!field(number).next) continue;
    const Node& next = update.nodes[*field(number).next];
    const unsigned leader = next.field;
    const auto reads_around = [&](const Node& node) {
      return node.operation == Operation::read && node.field == number && node.offset != Offset{};
    };
    const auto interferes = [&](const Probe& probe) {
      return probe.field == number || (probe.field == leader && changes_edge(probe));
    };
    const bool copies = next.operation == Operation::read && next.offset == Offset{} && leader != number;
    if (copies && field(leader).next && !history_of[leader] && !leader_of[leader] && !history_of[number] &&
        std::ranges::none_of(update.nodes, reads_around) && std::ranges::none_of(probes, interferes)) {
      history_of[leader] = number;
      leader_of[number] = leader;
    } else {
      computed.push_back(number);
    }
  }
}

void Stencil::list_reads() {
  reads.clear();
  arrays.clear();
  profiles.clear();
  for (const Node& node : update.nodes) {
    if (node.operation == Operation::read) reads.push_back({node.field, node.offset});
  }
  for (unsigned number = 0; number < update.fields.size(); ++number) {
    if (!field(number).next && std::ranges::count(reads, number, &Read::field) == 0) continue;
    (field(number).profile_axis ? profiles : arrays).push_back(number);
  }
}

Range Stencil::updated(unsigned axis) const {
  const int64_t rim = edges[axis] == Edge::fixed ? reach[axis] : 0;
  return {rim, std::max(rim, size[axis] - rim)};
}

bool Stencil::changes_edge(const Probe& probe) const {
  const auto at_edge = [&](unsigned axis) { return !updated(axis).contains(probe.cell[axis]); };
  return probe.is_source && std::ranges::any_of(all_axes, at_edge);
}

Range Stencil::interior(unsigned axis) const {
  Range range = is_periodic(axis) || reach[axis] == 0 ? Range{INT32_MIN, INT32_MAX} : updated(axis);
  for (const unsigned profile : profiles_along(axis)) {
    const Plateau& plateau = field(profile).plateau;
    range.begin = std::max<int64_t>(range.begin, plateau.begin);
    range.end = std::max(range.begin, std::min<int64_t>(range.end, plateau.end));
  }
  return range;
}

std::vector<int64_t> Stencil::images(const Probe& probe, unsigned axis, Range within) const {
  const int64_t place = probe.cell[axis];
  if (!probe.is_source || !is_periodic(axis)) return std::vector<int64_t>(within.contains(place) ? 1 : 0, place);
  std::vector<int64_t> places;
  for (int64_t image = within.begin + wrapped(place - within.begin, size[axis]); image < within.end;
       image += size[axis]) {
    places.push_back(image);
  }
  return places;
}

Range Stencil::offsets(unsigned field, unsigned axis) const {
  Range range{0, 1};
  for (const Read& read : reads) {
    if (read.field != field) continue;
    range = {std::min<int64_t>(range.begin, read.offset[axis]), std::max<int64_t>(range.end, read.offset[axis] + 1)};
  }
  return range;
}

bool Stencil::is_read_around(unsigned field) const {
  return std::ranges::any_of(reads, [&](const Read& read) { return read.field == field && read.offset != Offset{}; });
}

std::vector<unsigned> Stencil::profiles_along(unsigned axis) const {
  std::vector<unsigned> found = profiles;
  std::erase_if(found, [&](unsigned profile) { return field(profile).profile_axis != axis; });
  return found;
}

unsigned Stencil::cost() const {
  constexpr unsigned cost_of_function = 22;
  unsigned total = 0;
  for (const Node& node : update.nodes) {
    switch (node.operation) {
      case Operation::number:
      case Operation::read:
      case Operation::negate:
      case Operation::abs: break;
      case Operation::sqrt:
      case Operation::exp:
      case Operation::divide: total += cost_of_function; break;
      case Operation::call: total += node.operands.size(); break;
      default: ++total;
    }
  }
  return total;
}

}  // namespace gcnkit::schedules
