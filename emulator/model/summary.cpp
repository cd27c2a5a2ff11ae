#include "emulator/model/summary.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include <fmt/core.h>

#include "emulator/check/source_lines.hpp"
#include "runtime/core/grid.hpp"

namespace gcnkit::timing {
namespace {

/// A unit that is less busy than this is not what holds a kernel up.
constexpr double least_bounding_share = 0.6;

/// How much of Tally::amounts a unit can do in a cycle. It is 0 if the chip has no such unit.
double capacity_of(Unit unit, const Chip& chip, unsigned busy_units) {
  const unsigned busy_dies = std::min(chip.dies, busy_units);
  switch (unit) {
    case Unit::matrix: return chip.processor.has_agprs ? simds_per_cu * busy_units : 0;
    case Unit::scalar:
    case Unit::vector: return simds_per_cu * busy_units;
    case Unit::lds:
    case Unit::l1: return busy_units;
    case Unit::l2: return chip.card.l2_bytes * busy_dies;
    case Unit::last_cache: return chip.design.fabric_bytes * busy_dies;
    case Unit::memory: return chip.memory_bytes();
    case Unit::atomics: return 1;
    case Unit::dispatcher: return busy_dies;
  }
  return 0;
}

void add_units(Estimate& estimate, const Chip& chip, const Tally& tally, double scale) {
  for (size_t i = 0; i < unit_count; ++i) {
    const auto unit = static_cast<Unit>(i);
    const double capacity = capacity_of(unit, chip, estimate.compute_units), amount = scale * tally.amounts[i];
    if (capacity == 0) continue;
    estimate.units.push_back({unit, std::min(amount / capacity / estimate.cycles, 1.0)});
  }
  for (const auto& [unit, bytes] : tally.traffic) {
    if (capacity_of(unit, chip, 1) != 0) estimate.traffic.push_back({unit, static_cast<uint64_t>(scale * bytes)});
  }
  const Estimate::Use busiest = std::ranges::max(estimate.units, {}, &Estimate::Use::share);
  estimate.bound = estimate.cycles / estimate.clock_hz < estimate.queued_time.count() / 2 ? "launch"
                   : busiest.share < least_bounding_share                                 ? "latency"
                                                                                          : name_of(busiest.unit);
}

/// The sums of the sites of one line.
struct LineTally : SiteTally {
  void add(const SiteTally& site, bool counts) {
    executions += counts ? site.executions : 0;
    issue += site.issue;
    conflicts += site.conflicts;
    lines += site.lines;
    std::ranges::transform(stalls, site.stalls, stalls.begin(), std::plus());
    for (const auto& [access, cycles] : site.awaited) add_awaited(access, cycles);
  }
};

void add_lines(Estimate& estimate, const checker::KernelCode& code, const Tally& tally, double scale) {
  const auto scaled = [scale](uint64_t amount) -> uint64_t { return std::llround(scale * amount); };
  const Processor& processor = *code.program.processor;
  const checker::SourceLines source(code);
  std::vector<LineTally> sums(source.lines().size());
  for (const checker::CodeSite& site : code.sites()) {
    sums[source.line_of(site)].add(tally.sites[site.index], source.counts(site));
  }

  std::vector<uint32_t> positions;  // in the estimate, of each line that ran
  for (size_t i = 0; i < sums.size(); ++i) {
    const LineTally& sum = sums[i];
    positions.push_back(estimate.lines.size());
    if (sum.issue == 0) continue;
    LineEstimate& line =
        estimate.lines.emplace_back(LineEstimate{.location = source.lines()[i].location,
                                                 .instruction = source.lines()[i].first->text(processor),
                                                 .executions = scaled(sum.executions),
                                                 .issue_cycles = scaled(sum.issue),
                                                 .bank_conflicts = scaled(sum.conflicts),
                                                 .transactions = scaled(sum.lines)});
    for (size_t cause = 0; cause < stall_count; ++cause) {
      if (sum.stalls[cause] != 0) line.stalls.push_back({static_cast<Stall>(cause), scaled(sum.stalls[cause])});
      line.stall_cycles += scaled(sum.stalls[cause]);
    }
    std::map<uint32_t, Cycles> awaited_lines;
    for (const auto& [access, cycles] : sum.awaited) awaited_lines[source.line_of(code.sites()[access])] += cycles;
    for (const auto& [awaited, cycles] : awaited_lines) {
      const auto& [location, first] = source.lines()[awaited];
      line.waits_for.push_back({location, first->text(processor), scaled(cycles)});
    }
    std::ranges::stable_sort(line.stalls, std::greater(), &LineEstimate::Cause::cycles);
    std::ranges::stable_sort(line.waits_for, std::greater(), &LineEstimate::Awaited::cycles);
  }

  estimate.timeline = tally.timeline;
  for (TimelineSlice& slice : estimate.timeline) slice.line = positions[source.line_of(code.sites()[slice.line])];
  std::ranges::stable_sort(estimate.timeline, {}, &TimelineSlice::start);
}

}  // namespace

std::string name_of(const Chip& chip) {
  if (chip.compute_units == chip.processor.compute_units) return std::string(chip.card.name);
  return fmt::format("{} with {} compute units", chip.card.name, chip.compute_units);
}

Estimate summarise(const Subject& subject, const Tally& tally) {
  const Chip& chip = subject.chip;
  const Seconds running(tally.cycles / chip.hertz());
  const uint64_t groups = detail::group_counts(subject.dispatch.grid, subject.dispatch.group).volume();
  Estimate estimate{.kernel = subject.dispatch.program.kernel->name,
                    .card = name_of(chip),
                    .clock_hz = chip.hertz(),
                    .cycles = tally.cycles,
                    .time = running + Seconds(1e-6 * chip.design.launch_alone_us),
                    .queued_time = running + Seconds(1e-6 * chip.design.launch_queued_us),
                    .compute_units = static_cast<unsigned>(std::min<uint64_t>(chip.compute_units, groups)),
                    .waves_per_cu = tally.most_waves,
                    .groups = groups,
                    .timed_groups = tally.groups};
  const double scale = static_cast<double>(groups) / tally.groups;
  add_units(estimate, chip, tally, scale);
  add_lines(estimate, subject.code.code, tally, scale);
  return estimate;
}

}  // namespace gcnkit::timing
