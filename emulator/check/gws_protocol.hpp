// Follows the GWS resources as the hardware keeps them, passes clocks through them, and finds the uses whose outcome
// depends on which wave comes first.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "emulator/check/log.hpp"
#include "emulator/check/waves.hpp"
#include "emulator/cpu/engine.hpp"

namespace gcnkit::checker {

class GwsProtocol {
 public:
  GwsProtocol(Log& log, const cpu::Dispatch& dispatch);

  void operate(ShadowWave& wave, emulation::GwsOperation operation, unsigned id, uint32_t value, uint64_t exec);
  /// Says, after a deadlock, why the barriers that have waves waiting never filled.
  void explain_deadlock();

 private:
  struct Arrival {
    ShadowWave* wave;  ///< only while it is queued
    Stamp stamp;
    uint32_t count;
  };
  struct Resource {
    unsigned id = 0;
    std::optional<uint32_t> counter{};  ///< empty until it is initialised
    std::optional<uint32_t> preset{};   ///< what the launch found it set to
    std::optional<Stamp> init{};        ///< the last one of this launch
    std::optional<Stamp> early{};       ///< an operation that came before any
    std::vector<Arrival> queue{};
    std::vector<Arrival> last_round{};
    VectorClock semaphore{};
  };

  void initialise(Resource& resource, ShadowWave& wave, uint32_t value);
  void check_initialised(Resource& resource, const ShadowWave& wave);
  void check_drained(const Resource& resource, const ShadowWave& wave);
  void check_counts_agree(const Resource& resource, const Arrival& arrival);
  void check_follows_last_round(const Resource& resource, const ShadowWave& wave);
  static void arrive(Resource& resource, const Arrival& arrival);
  void report_no_lanes(const ShadowWave& wave);
  void report_overtaking(const Resource& resource, const Stamp& user, const Stamp& init);
  static void mention_preset(const Resource& resource, Finding& finding);
  bool blame_group_barrier(const Resource& resource, Finding& finding) const;
  void explain_shortfall(const Resource& resource);

  Log& log_;
  uint64_t groups_;
  std::array<Resource, gws_resource_count> resources_;
};

}  // namespace gcnkit::checker
