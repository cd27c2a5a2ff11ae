#include "stencil/schedules/program.hpp"

#include <bit>
#include <functional>
#include <tuple>

extern const std::string_view stencil_common_source;
extern const std::string_view stencil_functions_source;

namespace gcnkit::schedules {
namespace {

/// The visits that a wave serves with one access.
struct ProbeEvent {
  Visit first;  ///< It has no probe in a pause.

  uint64_t lanes = 0;
  uint32_t slot = 0;  ///< of its lowest lane
};

constexpr int64_t never = INT32_MAX;

bool adds(const Visit& visit) { return visit.probe != nullptr && visit.probe->is_source; }

auto event_key(const Visit& visit) { return std::tuple(visit.moment, !adds(visit), visit.place); }

bool needs_functions(const Update& update) {
  return std::ranges::any_of(update.nodes, [](const Node& node) {
    return node.operation == Operation::divide || node.operation == Operation::sqrt || node.operation == Operation::exp;
  });
}

}  // namespace

std::string_view name_of(Store store) { return std::array{"old", "new", "constants"}[static_cast<size_t>(store)]; }

Program::Program(const Stencil& stencil, const Plan& plan, const DeviceInfo& device, Draft draft)
    : stencil(stencil),
      plan(plan),
      layout(draft.layout),
      description(draft.description),
      most_groups(draft.most_groups) {
  const std::string tables = write_tables(draft.pieces);
  std::string assumed = fmt::format("{} {} {} {} {}", description, layout.row, layout.plane, layout.bytes(), tables);
  for (const Layout::Place& place : layout.places) assumed += fmt::format(" {} {}", name_of(place.store), place.origin);
  fingerprint = fmt::format("// Fingerprint of the layout: {:016x}", std::hash<std::string>()(assumed));
  // The user's macros come first, so that their lines keep their numbers.
  Assembly out{stencil.update.assembly + (stencil.update.assembly.empty() ? "" : "\n") + write_heading()};
  out.line("{}", fingerprint);
  out.set("DEPTH", plan.depth);
  out.set("WAVES", plan.waves);
  if (plan.waves > 1 && std::min(plan.groups, most_groups) <= device.parallel_groups) {
    // Every processor has at least the registers of the oldest, and the same text serves them all.
    const Processor& oldest = processors().front();
    const int64_t share = oldest.vgprs_per_simd() / std::max<int64_t>(divide_up(plan.waves, simds_per_cu), 2);
    out.set("CLAIMED_VGPRS", share - share % oldest.vgpr_granule());
  }
  for (const unsigned axis : all_axes) {
    out.set(fmt::format("SIZE_{}", axis_names[axis]), stencil.size[axis]);
    out.set(fmt::format("PERIODIC_{}", axis_names[axis]), stencil.is_periodic(axis) ? 1 : 0);
  }
  out.set("ROW_BYTES", layout.row * cell_bytes);
  out.set("PLANE_BYTES", layout.plane * cell_bytes);
  out.set("PROFILE_MARGIN", profile_margin * cell_bytes);
  out.set("PROFILE_BYTES", layout.profile_cells * cell_bytes);
  out.set("PIECES", std::ssize(draft.pieces));
  out.set("PIECE_BYTES", 4 * (2 + std::ssize(draft.pieces.front().words)));
  out.set("EVENTS", events_);
  out.set("SLOTS", slots);
  out.set("NEVER", never);
  for (const auto* fields : {&stencil.arrays, &stencil.profiles}) {
    for (const unsigned field : *fields) {
      out.line(".set {}.start, {}  // in {}", stencil.field(field).name, layout.start_bytes(field),
               name_of(layout.places[field].store));
    }
  }
  out.text += draft.macros.text;
  if (needs_functions(stencil.update)) out.line("{}", stencil_functions_source);
  out.line("{}", stencil_common_source);
  for (const std::string_view source : draft.sources) out.line("{}", source);
  text = out.text + tables;
}

std::string Program::write_heading() const {
  const unsigned checked_steps = plan.depth + 1;
  Assembly out;
  out.line("// A stencil on {} cells (z, y, x): {}.", fmt::join(stencil.size, " x "), description);
  out.line("//");
  out.line(
      "// The macro stencil_update is the formula. After the macros that are made for it comes the schedule, and then");
  out.line(
      "// the list of work. Cell (z, y, x) of a field lies NAME.start + z * PLANE_BYTES + y * ROW_BYTES + 4 * x bytes "
      "into");
  out.line("// its buffer. `gcnkit stencil --kernel FILE` runs an edited copy, and this checks one:");
  out.line("//");
  out.line(
      "//     gcnkit check FILE --grid {},{} zeros:f32:{} zeros:f32:{} zeros:f32:{} zeros:f32:{} zeros:u32:4 "
      "zeros:u32:1 {}\n",
      wave_size * (plan.schedule == Schedule::resident ? most_groups : std::min(most_groups, 4U)), plan.waves,
      layout.changing_cells, layout.changing_cells, layout.constant_cells, std::max(2 * slots, 1U), checked_steps);
  return out.text;
}

std::string Program::write_tables(std::vector<Piece>& pieces) {
  const auto sources = std::ranges::count(stencil.probes, true, &Probe::is_source);
  const auto receivers = std::ssize(stencil.probes) - sources;
  Assembly piece_lines, event_lines;
  for (Piece& piece : pieces) {
    // Two probes on one cell go into different events, in their order.
    std::ranges::sort(piece.visits, {}, [](const Visit& visit) { return std::pair(event_key(visit), visit.probe); });
    std::vector<ProbeEvent> events;
    std::vector<size_t> event_of;
    for (const Visit& visit : piece.visits) {
      const uint64_t lane = uint64_t{1} << visit.lane;
      if (events.empty() || event_key(events.back().first) != event_key(visit) || (events.back().lanes & lane) != 0) {
        events.push_back({visit, 0, slots});
      }
      events.back().lanes |= lane;
      event_of.push_back(events.size() - 1);
      ++slots;
    }
    for (size_t i = 0; i < piece.visits.size(); ++i) {
      const Visit& visit = piece.visits[i];
      const ProbeEvent& event = events[event_of[i]];
      const bool is_source = visit.probe->is_source;
      (is_source ? source_routes : receiver_routes)
          .push_back({event.slot + std::popcount(event.lanes & ((uint64_t{1} << visit.lane) - 1)),
                      static_cast<uint32_t>(visit.level * (is_source ? sources : receivers) + visit.probe->number)});
    }
    for (const int64_t moment : piece.pauses) events.push_back({{moment}});
    std::ranges::stable_sort(events, {}, [](const ProbeEvent& event) { return event.first.moment; });
    const auto moment_of = [&](size_t i) { return i < events.size() ? events[i].first.moment : never; };
    piece_lines.code(".long {}, {}, {}", events_, events.empty() ? "NEVER" : std::to_string(moment_of(0)),
                     fmt::join(piece.words, ", "));
    for (size_t i = 0; i < events.size(); ++i, ++events_) {
      const auto& [first, lanes, slot] = events[i];
      event_lines.code(".quad {:#x}, {}", lanes, first.place);
      event_lines.code(".long {}, {}, {:d}, {}", slot, first.level, adds(first), moment_of(i + 1));
    }
  }
  Assembly out;
  out.line(".rodata\n.p2align 5");
  if (plan.schedule != Schedule::plain && plan.schedule != Schedule::bands) {
    out.line("descriptors_fit:  // a promise to `cuda` that none reaches beyond its buffer");
  }
  out.line("// A line for each piece: its first event, that one's moment, and the words of stencil_read_piece.");
  out.line("stencil_tables:\n{}.p2align 5", piece_lines.text);
  if (slots != 0) {
    out.line(
        "// Two lines for each event: its lanes and place; its slot, its level, whether it adds, and the next one's "
        "moment.");
  }
  return out.text + event_lines.text;
}

}  // namespace gcnkit::schedules
