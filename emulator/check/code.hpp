// A kernel's instructions, with what an observer wants to know of each.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "asm/analysis/step.hpp"
#include "asm/isa/control_flow.hpp"
#include "emulator/lifter/program.hpp"
#include "emulator/protocol/access_kind.hpp"

namespace gcnkit::checker {

/// A wave's operations of one queue finish in order, but for scalar ones.
enum Queue : uint8_t { vector_queue, lds_queue, scalar_queue, gws_queue, no_queue };

/// Each is filled by the loads of one queue.
enum Cache : uint8_t { vector_cache, scalar_cache, cache_count };
constexpr Cache cache_of(Queue queue) { return queue == scalar_queue ? scalar_cache : vector_cache; }

/// How an undefined source reaches an instruction's result.
enum class Dependence : uint8_t {
  on_any,
  on_any_part,  ///< of a wide operand
  upwards,      ///< the low dword of a 64-bit result depends only on low dwords
  on_choice,
  lane_masks,
  across_lanes,
  one_lane,
  none,
  memory,
  branch,
};

struct Site {
  enum class Role : uint8_t { other, wait, barrier, invalidate, end };

  /// Or is an atomic that returns, or has an operand in LDS.
  bool loads() const { return reads_lds_direct || (dependence == Dependence::memory && !step.writes[0].empty()); }
  bool accesses_only_lds() const {
    return reads_lds_direct || (dependence == Dependence::memory && step.is(analysis::is::lds));
  }
  /// Of a workgroup, or of GWS.
  bool is_barrier() const { return step.is(analysis::is::barrier | analysis::is::gws); }
  /// Whether it waits for a flag, in a way that can see the flag change.
  bool polls(emulation::Space space) const { return spins && (bypasses_cache || space == emulation::Space::lds); }
  /// Whether it can see another wave's signal.
  bool acquires(emulation::Space space) const {
    return loads() && (polls(space) || bypasses_cache || step.is(analysis::is::store));
  }
  std::string text(const Processor& processor) const;

  isa::Instruction instruction;
  analysis::Step step;
  std::vector<uint16_t> sources{}, targets{};  ///< the registers of `step`, one by one
  uint32_t index = 0;
  uint32_t block = 0;
  Queue queue = no_queue;
  Role role = Role::other;
  Dependence dependence = Dependence::on_any;
  bool starts_block = false;
  bool reads_exec = false;  ///< as a value, without naming it
  bool reads_lds_direct = false;
  bool spins = false;           ///< it reads one place again and again, until the value ends its loop
  bool peeks = false;           ///< it reads a word once, with glc, and the value guards other loads
  bool guesses = false;         ///< it loads the value that a compare-and-swap tries first
  bool bypasses_cache = false;  ///< by glc, or by an invalidate in that loop
  bool contends = false;        ///< its loop repeats a swap or a compare-and-swap until that succeeds
  bool is_read_back = false;    ///< it stores, and its loop goes on until a load finds the value there
  bool rings_host = false;      ///< it is the last store before an interrupt, so it sets a mailbox that the host clears
};

/// A basic block.
struct Block {
  uint32_t first = 0, end = 0;  ///< its sites
  std::vector<unsigned> successors{}, predecessors{};
  bool has_barrier = false;
};

class Code {
 public:
  explicit Code(const lifter::Program& program);

  const std::vector<Site>& sites() const { return sites_; }
  const Site& at(int32_t pc) const { return sites_[indices_[(program.entry + pc - first_address_) / 4]]; }
  /// In reverse post-order, so the entry comes first, and an edge to a block that is not later closes a loop.
  const std::vector<Block>& blocks() const { return blocks_; }
  std::span<const Site> sites_of(unsigned block) const {
    return std::span(sites_).first(blocks_[block].end).subspan(blocks_[block].first);
  }
  /// Null unless the block ends in a conditional branch.
  const Site* branch_of(unsigned block) const;
  /// The first barrier or atomic that a wave can come to after `site`; null if there is none.
  const Site* next_synchronisation(const Site& site) const;
  /// Null if no instruction starts at that address.
  const Site* find(uint64_t address) const;
  /// Whether a wave can learn of another's progress in a way that depends on which of them runs first.
  bool listens() const;
  /// Past every register that the code names or starts with.
  unsigned register_end() const { return register_end_; }

  const lifter::Program program;

 private:
  void add_block(unsigned index, const isa::Block& traced);

  std::vector<Site> sites_;  ///< by address
  std::vector<Block> blocks_;
  uint64_t first_address_ = 0;
  std::vector<uint32_t> indices_;
  uint16_t register_end_ = analysis::first_vgpr + 4;
};

}  // namespace gcnkit::checker
