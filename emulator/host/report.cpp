#include "emulator/host/report.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>
#include <vector>

#include <fmt/format.h>

#include "emulator/host/address_space.hpp"
#include "runtime/core/grid.hpp"

namespace gcnkit::emulation {
namespace {

constexpr size_t waves_named = 3;

std::string barrier_state(BarrierWord word) {
  if (!word.initialised()) return "was never initialised";
  const int32_t missing = BarrierWord::distance(word.next(), word.last()) + 1;
  const int32_t arrived = BarrierWord::distance(word.first(), word.next());
  return fmt::format("{}has {} of {} arrivals", word.first() != 0 ? "has opened before, and now " : "", arrived,
                     arrived + missing);
}

std::string activity(const WaveRecord& wave, std::span<const GwsResource> gws) {
  switch (wave.activity) {
    case Activity::running: return "running in this loop";
    case Activity::spinning: return "spinning in this loop, in which nothing changes";
    case Activity::s_barrier: return "waiting at s_barrier";
    case Activity::gws_barrier:
      return fmt::format("waiting at GWS barrier {}, which {}", wave.resource,
                         barrier_state({gws[wave.resource].barrier}));
    case Activity::gws_semaphore:
      return fmt::format(
          "waiting at GWS semaphore {}, which {}", wave.resource,
          BarrierWord{gws[wave.resource].barrier}.initialised() ? "has no permits" : "was never initialised");
  }
  return {};
}

uint64_t waves_in_grid(Dim3 grid, Dim3 group) {
  uint64_t waves = 0;
  // Along each axis a workgroup is whole, or is the partial one at the end.
  for (unsigned partial = 0; partial < 8; ++partial) {
    uint64_t groups = 1;
    uint64_t items = 1;
    for (unsigned axis = 0; axis < 3; ++axis) {
      const bool last = (partial >> axis & 1) != 0;
      groups *= last ? 1 : grid[axis] / group[axis];
      items *= last ? grid[axis] % group[axis] : group[axis];
    }
    waves += groups * ((items + wave_size - 1) / wave_size);
  }
  return waves;
}

}  // namespace

std::string Reporter::place(const WaveRecord& wave) const { return program_.place(program_.entry + wave.pc) + ": "; }

std::string Reporter::who(const WaveRecord& wave) const {
  const Dim3 counts = detail::group_counts(grid_, group_);
  const std::array id = detail::group_id_of(wave.group, counts);
  return fmt::format("workgroup {} wave {}", fmt::join(std::span(id).first(detail::dimensions_of(counts)), ","),
                     wave.wave);
}

std::string Reporter::argument_near(uint64_t address, std::span<const std::byte> kernarg) const {
  if (program_.kernel == nullptr) return {};
  for (const ArgumentInfo& argument : program_.kernel->arguments) {
    uint64_t pointer = 0;
    if (argument.kind != ArgumentInfo::Kind::buffer || argument.name.empty() ||
        argument.offset + sizeof pointer > kernarg.size()) {
      continue;
    }
    std::memcpy(&pointer, &kernarg[argument.offset], sizeof pointer);
    if (pointer != 0 && address - pointer + AddressSpace::lead < 2 * AddressSpace::lead) {
      return fmt::format(" (argument '{}')", argument.name);
    }
  }
  return {};
}

std::string Reporter::state_of_other_waves(bool deadlock) const {
  if (!deadlock) return "had ended, or had yet to begin";
  if (detail::group_counts(grid_, group_).volume() <= resident_groups_) return "had ended";
  return fmt::format("had ended, or had no room to begin: {} workgroups fit at once", resident_groups_);
}

std::string Reporter::fault(const FaultRecord& fault, std::string_view location,
                            std::span<const std::byte> kernarg) const {
  const std::string opening = fmt::format("{} faulted: {}", program_.title(), who(fault.wave));
  switch (fault.trap) {
    case Trap::s_trap: return opening + " ran s_trap";
    case Trap::astray: return opening + " ran on into bytes that are no instruction";
    case Trap::wild_jump: return opening + " jumped to an address that is no known code";
    case Trap::gws_resource:
      return fmt::format("{} used GWS resource {}, which this launch was not given", opening, fault.wave.resource);
    case Trap::memory: break;
  }
  const AccessKind& access = fault.access;
  return fmt::format("{}{} {} {} bytes at the wild address {:#x}{}", opening,
                     access.scalar ? "" : fmt::format(" lane {}", fault.lane),
                     access.atomic()   ? "updated"
                     : access.writes() ? "stored"
                                       : "loaded",
                     access.bytes, fault.address,
                     location.empty() ? "" : fmt::format(", {}{}", location, argument_near(fault.address, kernarg)));
}

std::string Reporter::standstill(bool deadlock, const detail::Stop& stop, std::span<const WaveRecord> waves,
                                 std::span<const GwsResource> gws) const {
  std::string text = fmt::format("{} {}", program_.title(), deadlock ? "deadlocked: no wave can move" : stop.reason());
  if (deadlock && stop.has_timeout()) text += ", so it was ended before its timeout";
  std::map<std::tuple<int32_t, Activity, uint8_t>, std::vector<WaveRecord>> places;
  for (const WaveRecord& wave : waves) places[{wave.pc, wave.activity, wave.resource}].push_back(wave);
  for (auto& [key, here] : places) {
    std::ranges::sort(here, {}, [](const WaveRecord& wave) { return std::pair(wave.group, wave.wave); });
    std::vector<std::string> names;
    for (size_t i = 0; i < std::min(here.size(), waves_named); ++i) names.push_back(who(here[i]));
    if (here.size() > waves_named) names.emplace_back("...");
    text += fmt::format("\n{}{} {} {} ({})", place(here[0]), here.size(), here.size() == 1 ? "wave is" : "waves are",
                        activity(here[0], gws), fmt::join(names, "; "));
  }
  const uint64_t total = waves_in_grid(grid_, group_);
  if (total > waves.size()) {
    text += fmt::format("\n{} of the {} waves {}", total - waves.size(), total, state_of_other_waves(deadlock));
  }
  return text;
}

}  // namespace gcnkit::emulation
