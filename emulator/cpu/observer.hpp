// What the checker, the tracer and the profiler see of a dispatch. It runs on one thread while it is observed, with
// code that is compiled for the purpose, so other dispatches pay nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "emulator/cpu/engine.hpp"
#include "emulator/cpu/memory.hpp"
#include "emulator/lifter/source.hpp"
#include "emulator/lifter/watch.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::cpu {

/// The lanes of one access, before it happens.
struct Transfer {
  /// Where a lane's bytes start: an offset in LDS, or else a GPU address.
  uint64_t address(unsigned lane) const { return (request.base + offset(lane)) & alignment; }
  uint64_t offset(unsigned lane) const {
    return request.kind.wide ? offset_of<uint64_t>(context, lane) : offset_of<uint32_t>(context, lane);
  }
  /// How many of a lane's bytes pass the range check.
  unsigned bytes_in_range(unsigned lane) const {
    if (!request.kind.bounded || offset(lane) + request.kind.bytes <= request.limit) return request.kind.bytes;
    return offset(lane) < request.limit ? (request.limit - offset(lane)) & -request.kind.piece() : 0;
  }

  const WorkerContext& context;
  const Memory::Request& request;
  const uint64_t alignment = request.kind.address_mask();
};

/// A card usually deals its workgroups to the dies in turn, but does not promise to.
constexpr unsigned die_in_turn(uint32_t group, unsigned dies) { return group % dies; }

/// The calls after step() belong to that wave and that instruction. Only runs() and begin() may throw.
class Observer : public detail::Instrument {
 public:
  struct Position {
    uint32_t group;  ///< x + columns * (y + rows * z)
    uint8_t wave;
    uint8_t waves_in_group;
    int32_t pc;
    uint64_t exec;
    uint64_t choice;  ///< v_cndmask's mask, s_cselect's SCC, or v_readlane's lane
    std::byte* lds = nullptr;
  };

  virtual lifter::Watch watch() const { return lifter::Watch::steps; }

  /// Returns true if the observer has run the dispatch in its own way. The engine then does nothing more.
  virtual bool runs(Engine::Compiled& /*kernel*/, const Dispatch& /*dispatch*/, const detail::Stop& /*stop*/) {
    return false;
  }
  virtual void begin(const Dispatch& dispatch) = 0;
  /// Where the workgroup is to run. The answer for one workgroup must not change.
  virtual unsigned die_of(uint32_t group, unsigned dies) const { return die_in_turn(group, dies); }
  /// How many turns the wave should let the others take before its next instruction.
  virtual unsigned delay(const Position& /*next*/) { return 0; }
  virtual void step(const Position& position) = 0;
  virtual void access(const Transfer& /*transfer*/) {}
  virtual void gws(emulation::GwsOperation /*operation*/, unsigned /*resource*/, uint32_t /*value*/) {}
  /// What s_memtime reads, if it is not to be the host's time.
  virtual std::optional<uint64_t> clock() const { return std::nullopt; }
  /// Tells of some lanes, before the instruction takes effect. The address is the first one's, if the remark has any.
  virtual void remark(lifter::Remark /*remark*/, uint64_t /*lanes*/, uint64_t /*address*/) {}
  /// Under Watch::values: a register, as analysis::Range numbers it, and what each lane now sees in it. After an
  /// instruction that chooses its result as it runs, this tells of every register that it may have chosen.
  virtual void value(unsigned /*number*/, std::span<const uint32_t, wave_size> /*lanes*/) {}
};

}  // namespace gcnkit::cpu
