#include "emulator/model/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <llvm/Support/MathExtras.h>

#include "runtime/core/grid.hpp"

namespace gcnkit::timing {
namespace {

// These are in Tally::work, of which a core does about ten million a second.
constexpr uint64_t most_work_whole = 3'000'000;
constexpr uint64_t least_work_of_survey = 1'000'000;
/// Each wave of the survey should get well into its loops.
constexpr uint64_t survey_work_of_a_wave = 3'000;
constexpr uint64_t work_of_pilot = 1'000'000;

constexpr unsigned probed_groups = 3;
/// With more compute units, the pilot's requests come more evenly, as a chip's do.
constexpr uint64_t wanted_pilot_units = 8;
constexpr uint64_t least_pilot_rounds = 3;

class Sampler {
 public:
  explicit Sampler(const Subject& subject) : subject_(subject) {}

  Timing whole() const {
    const Selection all{groups_, [](uint64_t index) { return index; }};
    Simulation simulation(subject_, {chip_.dies, chip_.compute_units}, all, nullptr);
    simulation.run();
    return {std::move(simulation.tally), true};
  }

  /// The result is empty if a sample would save little.
  std::optional<Tally> sample() {
    if (groups_ <= 2 * probed_groups) return std::nullopt;
    const Tally probed = probe();
    work_of_group_ = probed.work / probed_groups + 1;
    if (work_of_group_ <= most_work_whole / groups_) return std::nullopt;
    std::optional<Tally> tally = survey();
    if (!tally) tally = pilot();
    // The first or the last workgroup often has work that no other has.
    tally->cycles = std::max(tally->cycles, is_uneven_ ? probed.cycles : 0);
    return tally;
  }

 private:
  Tally probe() {
    const Selection ends_and_middle{probed_groups,
                                    [&](uint64_t index) { return index * (groups_ - 1) / (probed_groups - 1); }};
    Journal journal;
    Simulation simulation(subject_, {1, probed_groups}, ends_and_middle, &journal);
    simulation.run();
    is_uneven_ = simulation.tally.cycles > 2 * simulation.first_end;
    return std::move(simulation.tally);
  }

  std::optional<Tally> survey() {
    const unsigned dies = std::min<uint64_t>(chip_.dies, groups_),
                   units = llvm::divideCeil(chip_.compute_units, chip_.dies);
    const Selection of_first_die{llvm::divideCeil(groups_, dies), [&](uint64_t index) { return index * dies; }};
    const uint64_t waves = std::min(of_first_die.count, units * round_) * detail::waves_in(subject_.dispatch.group);
    const uint64_t enough = std::max(least_work_of_survey, waves * std::min(survey_work_of_a_wave, work_of_group_));
    const bool can_finish = work_of_group_ * of_first_die.count <= enough + work_of_pilot;

    Journal journal;
    Simulation simulation(subject_, {.compute_units = units, .of_chip = 1.0 / dies}, of_first_die, &journal);
    outcomes_.resize(subject_.code.sites.size());
    simulation.memory().record(outcomes_);
    const bool finished = simulation.run(can_finish ? 2 * (enough + work_of_pilot) : enough);
    Tally& tally = simulation.tally;
    if (!finished) return std::nullopt;
    return with_atomics_of_all(std::move(tally));
  }

  Tally pilot() const {
    const uint64_t busy_units = std::min<uint64_t>(chip_.compute_units, groups_);
    const uint64_t of_a_unit = llvm::divideCeil(groups_, busy_units);
    const uint64_t affordable = work_of_pilot / work_of_group_;
    const uint64_t rounds = of_a_unit / round_;
    const uint64_t kept_rounds =
        std::min(rounds, std::max(affordable / wanted_pilot_units / round_, least_pilot_rounds));
    const uint64_t kept = of_a_unit - (rounds - kept_rounds) * round_;
    const uint64_t units = std::clamp<uint64_t>(affordable / kept, 1, llvm::divideCeil(busy_units, chip_.dies));

    // The busiest compute units set the time, so the pilot's are such, and get bandwidth in proportion.
    const double share = static_cast<double>(units * of_a_unit) / groups_;
    const Portion portion{1, static_cast<unsigned>(units), share * chip_.dies, share};
    const uint64_t count = units * kept;
    // One workgroup is drawn from each of `count` equal parts of the grid. A fixed step could stay in one column.
    const auto group_at = [&](uint64_t index) {
      return std::min<uint64_t>((index + spread(index + 1)) * groups_ / count, groups_ - 1);
    };
    Journal journal;
    Simulation simulation(subject_, portion, {count, group_at}, &journal);
    simulation.memory().replay(outcomes_);
    simulation.run();
    if (kept_rounds != rounds) {
      const double pace = (simulation.rounds[kept_rounds - 1] - simulation.rounds[0]) / (kept_rounds - 1);
      simulation.tally.cycles += std::llround(pace * (rounds - kept_rounds));
    }
    return with_atomics_of_all(std::move(simulation.tally));
  }

  /// A line on which the sample's atomics met is taken to get those of the other workgroups too.
  Tally with_atomics_of_all(Tally tally) const {
    tally.cycles =
        std::max<Cycles>(tally.cycles, static_cast<double>(tally.of(Unit::atomics)) * groups_ / tally.groups);
    return tally;
  }

  const Subject& subject_;
  const Chip& chip_ = subject_.chip;
  const uint64_t groups_ = detail::group_counts(subject_.dispatch.grid, subject_.dispatch.group).volume();
  const uint64_t round_ = std::max(subject_.groups_per_cu, 1U);  ///< of one compute unit
  uint64_t work_of_group_ = 0;
  bool is_uneven_ = false;
  std::vector<Outcomes> outcomes_;
};

}  // namespace

Timing time_launch(const Subject& subject, bool may_sample) {
  Sampler sampler(subject);
  if (!may_sample || subject.code.depends_on_time) return sampler.whole();
  try {
    if (std::optional<Tally> tally = sampler.sample()) return {*std::move(tally)};
  } catch (const cpu::Fault& fault) {
    // The sample may have lacked a workgroup that another waits for, in a way that the code did not show.
    if (fault.cause != cpu::Fault::Cause::deadlock) throw;
  }
  return sampler.whole();
}

}  // namespace gcnkit::timing
