#include "stencil/schedules/rings.hpp"

namespace gcnkit::schedules {

Rings::Rings(const Stencil& stencil, const Plan& plan) : stencil_(stencil) {
  const int64_t reach = stencil.reach[z_axis];
  const auto need = [&](Stream stream, int64_t lag) {
    Range& lags = rings.try_emplace(stream, Ring{{lag, lag + 1}}).first->second.lags;
    lags = {std::min(lags.begin, lag), std::max(lags.end, lag + 1)};
  };
  for (const unsigned field : stencil.arrays) {
    need({field, 0}, (leads(field) ? 0 : reach) - plan.ahead);
    const Range offsets = stencil.offsets(field, z_axis);
    for (unsigned level = 0; level < plan.depth; ++level) {
      for (const int64_t dz : {offsets.begin, offsets.end - 1}) need(stream_of(field, level), (level + 1) * reach - dz);
      if (stencil.field(field).next) need(stream_of(field, level + 1), (level + 1) * reach);
    }
  }
  // A ring whose length divides the turns of the loop comes round by itself, and needs no moves.
  for (auto& [stream, ring] : rings) {
    ring.length = ring.lags.size();
    while (ring.length < plan.turns && plan.turns % ring.length != 0) ++ring.length;
  }
}

Rings::Stream Rings::stream_of(unsigned field, unsigned steps) const {
  if (!stencil_.field(field).next) return {field, 0};
  const std::optional<unsigned> leader = stencil_.leader_of[field];
  return leader && steps != 0 ? Stream{*leader, steps - 1} : Stream{field, steps};
}

std::string Rings::sheet(Stream stream, int64_t lag, int64_t turn) const {
  const Ring& ring = rings.at(stream);
  return fmt::format("{}.{}.{}", stencil_.field(stream.field).name, stream.steps,
                     wrapped(lag - ring.lags.begin - turn, ring.length));
}

void Rings::write_moves(Assembly& out, int64_t turns) const {
  const auto move = [&](const std::string& to, const std::string& from) {
    out.code("stencil_each v_mov_b32 {}[cell], {}[cell]", to, from);
  };
  for (const auto& [stream, ring] : rings) {
    if (turns % ring.length == 0) continue;
    std::map<std::string, std::string> destinations;
    for (int64_t lag = ring.lags.begin + 1; lag < ring.lags.end; ++lag) {
      destinations[sheet(stream, lag, turns)] = sheet(stream, lag, 0);
    }
    while (!destinations.empty()) {
      const auto is_free = [&](const auto& entry) { return !destinations.contains(entry.second); };
      auto entry = std::ranges::find_if(destinations, is_free);
      if (entry == destinations.end()) {  // Only cycles are left.
        entry = destinations.begin();
        destinations["spare_sheet"] = std::exchange(entry->second, "spare_sheet");
      }
      move(entry->second, entry->first);
      destinations.erase(entry);
    }
  }
}

}  // namespace gcnkit::schedules
