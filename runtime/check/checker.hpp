// Watches one dispatch on the software GPU. It keeps each wave's clock, and hands the events to the checks.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <gcnkit/check.hpp>

#include "asm/analysis/analysis.hpp"
#include "runtime/check/log.hpp"
#include "runtime/cpu/observer.hpp"

namespace gcnkit::checker {

class Checker : public cpu::Observer {
 public:
  explicit Checker(CheckOptions options = {}, std::vector<NamedBuffer> buffers = {});
  ~Checker() override;

  void begin(const cpu::Dispatch& dispatch) override;
  unsigned delay(const Position& next) override;
  void step(const Position& position) override;
  void access(const cpu::Transfer& transfer) override;
  void gws(emulation::GwsOperation operation, unsigned resource, uint32_t value) override;

  /// Makes findings of what ended the dispatch.
  void explain(const cpu::Fault& fault);
  /// The static ones too. The dispatch must have begun.
  std::vector<Finding> findings(const Target& target) const;

 private:
  class Watching;

  CheckOptions options_;
  std::vector<NamedBuffer> buffers_;
  std::unique_ptr<Watching> watching_;
};

/// What the assembler's analysis finds, less what a launch has `refuted`.
std::vector<Finding> static_findings(const Target& target, const Places& places,
                                     const std::function<bool(const analysis::Finding&)>& refuted = {});

}  // namespace gcnkit::checker
