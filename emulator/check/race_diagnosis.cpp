// Says why two accesses race, and what would order them.
#include <algorithm>

#include <fmt/format.h>

#include "emulator/check/races.hpp"

namespace gcnkit::checker {
namespace {

using emulation::Space;

uint64_t address_of(const CodeSite* site) { return site != nullptr ? site->instruction.address : 0; }

/// A cure that has to go between the two instructions.
Cause between(Cause::Kind kind, std::array<uint64_t, 2> subject, const CodeSite& a, const CodeSite& b) {
  const auto [low, high] = std::minmax(a.instruction.address, b.instruction.address);
  return {kind, subject, std::min(low + 1, high), high};
}

RaceDiagnosis still_in_flight(const Log& log, const ShadowWave& wave, const Stamp& seen, Space space) {
  const isa::Counter counter = seen.queue == vector_queue ? isa::vmcnt : isa::lgkmcnt;
  const std::string wait = fmt::format("'s_waitcnt {}(0)'", isa::counter_names[counter]);
  const std::string fence = fmt::format("give the barrier or fence between them {}, or the signal memory_order_release",
                                        space == Space::lds ? "CLK_LOCAL_MEM_FENCE" : "CLK_GLOBAL_MEM_FENCE");
  const CodeSite& site = log.site_of(seen);
  if (seen.wave == wave.id) {
    return {"that access may still be in flight",
            log.places.worded(fmt::format("add {} between the two", wait), "put a fence between the two"),
            {between(Cause::Kind::wait_before_use, {}, site, *wave.site)}};
  }
  const CodeSite* barrier = log.code.next_synchronisation(site);
  RaceDiagnosis diagnosis{
      "that access may still be in flight at the barrier or signal between them",
      log.places.worded(fmt::format("add {} after that access, before the barrier or signal", wait), fence),
      {{Cause::Kind::wait_before_barrier, {address_of(barrier), counter}}}};
  // An access may stay in flight over several barriers, and a wait before the last of them serves the most.
  if (seen.wave.group() == wave.id.group()) {
    const ShadowWave& other = wave.group->waves[seen.wave.in_group()];
    if (other.at_last_barrier.issued[seen.queue] >= seen.time && other.last_barrier != nullptr) {
      barrier = other.last_barrier;
      diagnosis.causes.push_back({Cause::Kind::wait_before_barrier, {address_of(barrier), counter}});
    }
  }
  if (space == Space::global && wave.clock.of(seen.wave).writing_back >= seen.time) {
    diagnosis.fix = log.places.worded(fmt::format("add {} after the buffer_wbl2, before the signal", wait), fence);
  }
  if (barrier != nullptr && barrier->is_barrier()) diagnosis.note = log.note(*barrier, "it is not waited for here");
  return diagnosis;
}

RaceDiagnosis within_workgroup(const Log& log, const CodeSite& a, const CodeSite& b, Space space) {
  const auto [first, second] =
      std::minmax({address_of(log.code.next_synchronisation(a)), address_of(log.code.next_synchronisation(b))});
  return {log.places.worded("no s_barrier lies between them, and a wait alone orders only one wave's accesses",
                            "no barrier lies between them"),
          space == Space::lds
              ? log.places.worded("add 's_waitcnt lgkmcnt(0)' and s_barrier between them, or alternate two buffers",
                                  "add barrier(CLK_LOCAL_MEM_FENCE) between them, or alternate two buffers")
              : log.places.worded("add s_barrier between them", "add barrier(CLK_GLOBAL_MEM_FENCE) between them"),
          {between(Cause::Kind::barrier, {first, second}, a, b)}};
}

RaceDiagnosis between_workgroups(const Log& log, const ShadowWave& wave, const Stamp& seen) {
  const CodeSite& site = log.site_of(seen);
  const CodeSite* signal = log.code.next_synchronisation(site);
  const GroupTimes* known = wave.clock.others.find(seen.wave.group());
  if (known != nullptr && (*known)[seen.wave.in_group()] == Times{} && signal != nullptr &&
      signal->role != CodeSite::Role::barrier) {
    const auto speaker = std::ranges::find_if(*known, [](const Times& times) { return times != Times{}; });
    return {
        fmt::format("only wave {} of that workgroup reached the barrier or signal, and it had not waited for wave {}",
                    speaker - known->begin(), seen.wave.in_group()),
        log.places.worded("add s_barrier before one wave speaks for its workgroup",
                          "add barrier(CLK_GLOBAL_MEM_FENCE) before one work-item speaks for its workgroup"),
        {{Cause::Kind::barrier, {address_of(signal)}}}};
  }
  return {fmt::format("no global barrier or signal lies between them, and {} holds only one workgroup",
                      log.places.worded("s_barrier", "barrier()")),
          log.places.worded("put a global barrier between them, with s_barrier before and after it if one wave speaks "
                            "for its workgroup; or use atomics",
                            "put grid_sync() between them, or use two launches or atomic functions"),
          {between(Cause::Kind::global_barrier, {}, site, *wave.site)}};
}

/// Where one of two accesses is atomic at some scope, those that fall short of the device's: "the load".
std::string short_of_device(const Log& log, const Stamp& a, const Stamp& b) {
  const Scope first = atomic_scope(log, a), second = atomic_scope(log, b);
  if (std::max(first, second) == Scope::wave) return "";
  std::vector<const char*> names;
  for (const Stamp* each : {&a, &b}) {
    const CodeSite& site = log.site_of(*each);
    if (site.instruction.scoped && site.effect.scope < Scope::device) {
      names.push_back(each->writes() ? "the store" : "the load");
    }
  }
  return fmt::to_string(fmt::join(names, " and "));
}

}  // namespace

RaceDiagnosis diagnose_race(const Log& log, const ShadowWave& wave, const Stamp& seen, const Stamp& access, Space space,
                            uint64_t address) {
  if (wave.knows_issued(seen)) return still_in_flight(log, wave, seen, space);
  RaceDiagnosis diagnosis = seen.wave.group() == wave.id.group()
                                ? within_workgroup(log, log.site_of(seen), *wave.site, space)
                                : between_workgroups(log, wave, seen);
  // A barrier is not the cure for every race.
  const auto may_be_flag = [&](const Stamp& read, const Stamp& store) {
    return log.site_of(read).peeks && store.mode == Mode::write;
  };
  if (seen.site == access.site) {
    const std::string cure = fmt::format("use an atomic if the {} are meant to set one word, or else give each its own",
                                         log.places.worded("waves", "work-items"));
    diagnosis.fix = seen.time == access.time
                        ? cure
                        : fmt::format("{}; if they are in different turns of a loop, {}", cure, diagnosis.fix);
    diagnosis.causes = {{Cause::Kind::shared_word, {log.names.object_at(space, address)}}};
  } else if (const std::string narrow = short_of_device(log, seen, access); !narrow.empty()) {
    diagnosis.fix += "; if the word is a flag, " +
                     log.places.worded("add sc1 to " + narrow, "use atomic functions at memory_scope_device");
  } else if (may_be_flag(seen, access) || may_be_flag(access, seen)) {
    diagnosis.fix += "; if the word is a flag, set it " +
                     log.places.worded("after the data's stores and 's_waitcnt vmcnt(0)'", "with memory_order_release");
  }
  return diagnosis;
}

}  // namespace gcnkit::checker
