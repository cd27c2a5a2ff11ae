#pragma once

#include <span>

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>

#include "emulator/cpu/affine.hpp"
#include "emulator/cpu/batches.hpp"
#include "emulator/cpu/emitter.hpp"
#include "emulator/cpu/passes.hpp"
#include "emulator/cpu/runs.hpp"
#include "emulator/lifter/provenance.hpp"

namespace gcnkit::cpu {

/// Where some lanes lie: the whole wave, or one of its rows.
struct Pattern {
  llvm::Value* first_lane;  ///< a host pointer
  Steps steps;
};

/// Whether vector loads or stores can perform an access with these steps, and pay.
bool suits_pattern(lifter::AccessKind kind, const Steps& steps, size_t parts, bool masks_bytes);

/// Every lane must be in range, even those that are off. The data are in units of the kind, or of 8 bytes.
lifter::ir::Values load_patterns(lifter::AccessKind kind, unsigned unit, std::span<const Pattern> patterns,
                                 bool masks_bytes);
void store_patterns(const lifter::Access& access, std::span<const Pattern> patterns);

bool is_contiguous(const Steps& steps, int64_t bytes);
/// Of some accesses of several dwords whose lanes are contiguous, those that move_elements() may perform.
std::vector<llvm::CallInst*> find_elementwise(std::span<const lifter::Placeholder> dense);
/// Loads or stores the dwords in the order of memory, 64 to each register.
lifter::ir::Values move_elements(const lifter::Access& access, llvm::Value* first_lane);

/// Values of 64 bits from pairs of dwords, and back.
lifter::ir::Values paired(const lifter::ir::Values& words);
lifter::ir::Values unpaired(const lifter::ir::Values& pairs);

/// What each turn of the loop adds to all the addresses of an access, if that is constant and no part of them falls.
/// An offset or an index of 32 bits may wrap.
std::optional<int64_t> step_of_addresses(const llvm::Loop& loop, const lifter::Access& access);

/// An access whose addresses have a known pattern, in the whole wave or in each of its rows, becomes plain vector loads
/// or stores behind a scalar range check (range_checks.cpp). Another has each lane checked, and is gathered or
/// scattered (gathers.cpp), or moved several turns at once (walks.cpp). Anything else, and anything that fails its
/// check, calls Callbacks::access.
class HostMemoryLowering : Emitter {
 public:
  HostMemoryLowering(const lifter::Source& source, VectorFeatures vectors) : source_(source), vectors_(vectors) {}

  /// Decides how each access is to be done. access() needs that, and call_general() does not.
  void plan(const lifter::Primitives& primitives);

  std::optional<Affine> form_of(llvm::Value* value) { return wave_ ? wave_->form_of(value) : std::nullopt; }
  lifter::Window window(const lifter::Placeholder& call);
  lifter::ir::Values access(const lifter::Placeholder& call);
  /// The entry of WorkerContext::regions is left with the region of the access. `is_seldom` asks for call_seldom().
  lifter::ir::Values call_general(const lifter::Access& access, lifter::I32 pc,
                                  unsigned entry = WorkerContext::no_entry, bool is_seldom = false);

 private:
  /// Each lane reads on from where it did in the last turn of a loop.
  struct Walk {
    lifter::ir::Value lanes;  ///< a variable: those whose bytes have been read ahead
    lifter::ir::Value used;   ///< a variable: how far into those bytes this turn is
    unsigned lines;           ///< those of factor_loads.hpp, or else one for each lane

    unsigned bytes_ahead() const { return lines == wave_size ? bytes_read_ahead : line_bytes_read_ahead; }
  };
  /// What each lane has stored in the last turns of a loop, and has yet to write. The first three are variables.
  struct Trail {
    lifter::ir::Value bytes;  ///< of each lane, which is 0 outside the loop
    lifter::ir::Value origin;
    lifter::ir::Value lanes;
    llvm::Value* offsets;
    llvm::Value* dwords;
  };
  struct Plan {
    std::vector<Pattern> patterns{};  ///< in the quick copy of a run
    bool is_elementwise = false;
    bool is_general = false;
    bool is_in_loop = false;  ///< of the kernel itself, which mostly has values to keep in registers
    unsigned entry = WorkerContext::no_entry;
    std::optional<Walk> walk{};
    std::optional<Trail> trail{};
  };
  struct Cluster;
  struct Scattered {
    lifter::U64 origin;  ///< in the host's memory
    lifter::U32 offsets;
    lifter::Bit inside;  ///< If any lane is, offset 0 is within range too.
  };

  void analyse(const lifter::Primitives& primitives);
  /// The analyses by which the access has patterns: that of the wave, those of its rows, or none.
  std::span<AffineAnalysis> parts_of(const lifter::Access& access);
  bool is_batch(const llvm::Loop& loop) const {
    return wave_in_batch_ != nullptr && loop.isOutermost() && loop.contains(wave_in_batch_);
  }
  /// It may miss some that are.
  bool is_in_scratch(const lifter::Access& access) const { return scratch_addresses_.contains(access.base.value); }
  unsigned new_entry(bool writes);
  lifter::U64 region_field(unsigned entry, size_t field);
  llvm::Value* data_field(unsigned dword);
  void store_data(const lifter::Access& access);
  /// The results that a callback has left in WorkerContext::data.
  lifter::ir::Values load_data(lifter::AccessKind kind);
  lifter::Window window_of(const lifter::Access& access);

  void check_run(const AccessRun& run, const llvm::LoopInfo& loops);
  void check_offsets(Cluster& cluster, lifter::ir::Values& conditions);
  void check_addresses(Cluster& cluster, lifter::ir::Values& conditions);
  void check_convoys(const AccessRun& run, const llvm::Loop& loop, std::vector<Cluster>& clusters,
                     lifter::ir::Values& conditions);
  lifter::I64 distance_ahead(llvm::Value* place, int64_t turns);
  void prefetch_ahead(const std::vector<Cluster>& clusters, const llvm::Loop* loop);
  lifter::ir::Values by_patterns(const lifter::Placeholder& call, std::span<const Pattern> patterns) const;

  Scattered locate(const lifter::Access& access, unsigned bytes, unsigned entry);
  /// `routine` is an offset into LaneRoutines.
  void move_lanes(size_t routine, const Scattered& places, lifter::U64 lanes, llvm::Value* dwords);
  lifter::ir::Values by_routine(const lifter::Access& access, const Scattered& places, lifter::Bit lanes);
  /// `lines` is that of factor_loads.hpp.
  lifter::ir::Values by_gather(const lifter::Access& access, int32_t pc, unsigned entry, unsigned lines);

  void plan_walks(const llvm::LoopInfo& loops, const llvm::DominatorTree& dominators,
                  const lifter::Primitives& primitives);
  void plan_read_ahead(const lifter::Placeholder& load, const llvm::Loop& loop, int64_t step, unsigned lines);
  lifter::ir::Values by_walk(const lifter::Access& access, Walk walk, int32_t pc, unsigned entry);
  void plan_write_behind(const lifter::Placeholder& store, const llvm::Loop& loop);
  void write_behind(const Trail& trail);
  void by_trail(const lifter::Access& access, const Trail& trail, int32_t pc, unsigned entry);

  const lifter::Source& source_;
  VectorFeatures vectors_;
  llvm::Instruction* const wave_in_batch_ = wave_in_batch();
  std::optional<AffineAnalysis> wave_;
  std::vector<AffineAnalysis> rows_;
  llvm::SetVector<llvm::Value*> scratch_addresses_;
  llvm::DenseMap<llvm::CallInst*, Plan> plans_;
  unsigned entries_ = 0;
  unsigned prefetches_ = 0;
};

}  // namespace gcnkit::cpu
