// Watches one dispatch on the software GPU. It keeps each wave's clock, and hands the events to the checks.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <gcnkit/check.hpp>

#include "emulator/check/names.hpp"
#include "emulator/check/report.hpp"
#include "emulator/check/schedule.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit::checker {

class LiveFindings;

/// The buffers among a launch's arguments.
std::vector<NamedBuffer> buffers_of(const KernelInfo& kernel, std::span<const Argument> arguments);

class Checker : public cpu::Observer {
 public:
  explicit Checker(const Target& target, SourceFacts facts = {}, std::vector<NamedBuffer> buffers = {},
                   const Schedule& schedule = {});
  ~Checker() override;

  void begin(const cpu::Dispatch& dispatch) override;
  unsigned die_of(uint32_t group, unsigned dies) const override { return schedule_.die_of(group, dies); }
  unsigned delay(const Position& next) override;
  void step(const Position& position) override;
  void access(const cpu::Transfer& transfer) override;
  void remark(lifter::Remark remark, uint64_t lanes, uint64_t address) override;
  void gws(emulation::GwsOperation operation, unsigned resource, uint32_t value) override;

  /// Makes findings of what ended the dispatch.
  void explain(const cpu::Fault& fault);
  /// Returns a function that undoes what the dispatch did to the code object's variables. It is empty if the dispatch
  /// has changed more than those and its buffers, and so cannot be run again.
  std::function<void()> undo_variables() const;
  /// Whether a wave looked at a flag only once, and too soon to run what it guards.
  bool peeked_early() const;
  /// For a debugger, which calls it after each instruction and after explain(): the findings that are new.
  std::vector<Finding> take_findings();
  /// The report includes the static checks. The dispatch must be over.
  Report report(std::span<const Finding::Kind> allowed);

 private:
  class Watching;

  Target target_;
  SourceFacts facts_;
  std::vector<NamedBuffer> buffers_;
  Schedule schedule_;
  std::unique_ptr<Watching> watching_;
  std::unique_ptr<LiveFindings> live_;
};

}  // namespace gcnkit::checker
