#include "emulator/check/lost_updates.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "emulator/check/waves.hpp"

namespace gcnkit::checker {
namespace {

constexpr size_t loads_kept = 16;

bool store_one_value(const cpu::Transfer& store, unsigned lane, unsigned other) {
  const emulation::AccessKind kind = store.request.kind;
  return std::ranges::all_of(std::span(store.context.data).first(kind.dwords()), [&](const auto& lanes) {
    return std::memcmp(&lanes[lane], &lanes[other], kind.unit()) == 0;
  });
}

void report_lost_update(Log& log, const ShadowWave& wave, const CodeSite& load, const cpu::Transfer& store,
                        unsigned lane, unsigned other) {
  const emulation::Space space = store.request.kind.space;
  Symptom* symptom = log.add(race_in(space), *wave.site, load, RaceVariety::between_lanes);
  if (symptom == nullptr) return;
  const uint64_t address = store.address(lane);
  symptom->message =
      fmt::format("lost update: lanes {} and {} of {} each read {} and write it back; only one write stays", lane,
                  other, log.names.who(wave.id), log.names.where(space, address));
  symptom->notes = {log.note(load, "they read it here")};
  symptom->fix = fmt::format("update it with {}, or let only one lane do so",
                             log.places.worded("an atomic", "an atomic function, such as atomic_add"));
  symptom->causes = {{Cause::Kind::shared_word, {log.names.object_at(space, address)}}};
}

}  // namespace

void RecentLoads::add(const CodeSite& site, const cpu::Transfer& transfer) {
  Load& load = loads_.size() < loads_kept ? loads_.emplace_back() : loads_[count_ % loads_kept];
  ++count_;
  load.site = &site;
  load.kind = transfer.request.kind;
  load.active = transfer.request.active;
  load.addresses.resize_for_overwrite(load.kind.scalar ? 1 : wave_size);
  for (unsigned lane = 0; uint64_t& address : load.addresses) address = transfer.address(lane++);
}

void check_lost_updates(Log& log, StoredValues& values, const ShadowWave& wave, const cpu::Transfer& store) {
  for (const RecentLoads::Load& load : wave.recent_loads.all()) {
    if (load.kind.space != store.request.kind.space) continue;
    llvm::SmallVector<std::pair<uint64_t, unsigned>, wave_size> updates;  // an address, and its lane
    for (uint64_t lanes = store.request.active; lanes != 0; lanes &= lanes - 1) {
      const unsigned lane = std::countr_zero(lanes);
      if (load.covers(lane, store.address(lane)) && store.bytes_in_range(lane) != 0) {
        updates.emplace_back(store.address(lane), lane);
      }
    }
    if (updates.size() < 2) continue;
    const StoredValues::Sources& sources = values.sources_of(*wave.site);
    if (!sources.all.contains(*load.site)) continue;
    // Who writes a scalar load by hand means the wave as a whole. A compiler means each work-item.
    const bool is_for_wave = sources.combines_lanes || (load.kind.scalar && !log.places.may_be_compiled());
    const bool each_counts = sources.accumulated.contains(*load.site) && !is_for_wave;
    std::ranges::sort(updates);
    const auto* lost = std::ranges::adjacent_find(updates, [&](const auto& a, const auto& b) {
      // Lanes that read back what they stored find out who has won, provided that they stored different values.
      return a.first == b.first &&
             (store_one_value(store, a.second, b.second) ? each_counts : !wave.site->is_read_back);
    });
    if (lost != updates.end()) return report_lost_update(log, wave, *load.site, store, lost[0].second, lost[1].second);
  }
}

}  // namespace gcnkit::checker
