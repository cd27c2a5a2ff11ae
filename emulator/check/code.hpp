// A kernel's instructions, with what an observer wants to know of each.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "asm/analysis/memory_model.hpp"
#include "asm/analysis/step.hpp"
#include "asm/isa/control_flow.hpp"
#include "emulator/lifter/program.hpp"
#include "emulator/protocol/access_kind.hpp"

namespace gcnkit::checker {

/// A wave's operations of one queue finish in order, except for those of the scalar queue.
enum MemoryQueue : uint8_t { vector_queue, lds_queue, scalar_queue, gws_queue, no_queue };

/// Each of these caches is filled by the loads of one queue.
enum L1Cache : uint8_t { vector_cache, scalar_cache, cache_count };
constexpr L1Cache cache_of(MemoryQueue queue) { return queue == scalar_queue ? scalar_cache : vector_cache; }

/// How taint, which marks an undefined value, passes from an instruction's sources to its result.
enum class TaintRule : uint8_t {
  any_source,     ///< from any source that is wholly undefined
  any_part,       ///< from any dword of a source
  upwards,        ///< from low dwords to both halves of a 64-bit result, but from high dwords only to the high half
  chosen_source,  ///< from the condition, and from the source that it selects
  lane_masks,     ///< bit by bit
  across_lanes,   ///< only from a source that is undefined in every lane
  one_lane,       ///< from the lane that is read
  none,
  memory,  ///< The address and the data are sinks, where taint is reported.
  branch,  ///< The condition or the target is a sink.
};

/// One instruction of the kernel.
struct CodeSite {
  enum class Role : uint8_t {
    other,
    wait,
    barrier,
    invalidate,
    write_back,            ///< of its die's L2
    scalar_write_back,     ///< s_dcache_wb
    idle_cache_operation,  ///< buffer_inv or buffer_wbl2 without sc1
    reads_die,
    end,
  };

  /// Whether it is a load or an atomic that returns, or has an operand in LDS.
  bool loads() const { return reads_lds_direct || (taint == TaintRule::memory && !step.writes[0].empty()); }
  bool accesses_only_lds() const { return reads_lds_direct || effect.space == analysis::MemorySpace::lds; }
  /// Whether it is s_barrier or a GWS operation.
  bool is_barrier() const { return effect.action == analysis::MemoryEffect::Action::synchronise; }
  /// Whether it has a cache on its way, and goes past it.
  bool skips_cache() const { return effect.bypasses_cache && effect.cache != analysis::Cache::none; }
  /// Whether it is a read that is meant to see the signal of another wave, which must be within its `reach`.
  bool acquires() const { return spins || effect.reads_coherently(); }
  std::string text(const Processor& processor) const;

  isa::Instruction instruction;
  analysis::Step step;
  analysis::MemoryEffect effect;
  std::vector<uint16_t> sources{}, targets{};  ///< the registers of `step`, one by one
  uint32_t index = 0;
  uint32_t block = 0;
  MemoryQueue queue = no_queue;
  Role role = Role::other;
  TaintRule taint = TaintRule::any_source;
  bool starts_block = false;
  bool reads_exec = false;  ///< It reads EXEC as a value, without naming it.
  bool reads_lds_direct = false;
  /// The waves whose writes it sees with no invalidate, other than one in the loop in which it spins.
  analysis::Scope reach = analysis::Scope::wave;

  // The part that it plays in signalling, which mark_flag_reads() finds.
  bool spins = false;         ///< It reads one place again and again, until the value ends its loop.
  bool peeks = false;         ///< It reads a word once, coherently, and the value guards other loads.
  bool guesses = false;       ///< It loads the value that a compare-and-swap tries first.
  bool contends = false;      ///< Its loop repeats a swap or a compare-and-swap until that succeeds.
  bool is_read_back = false;  ///< It stores, and its loop goes on until a load finds the value there.
  bool rings_host = false;    ///< It is the last store before an interrupt, so it sets a mailbox that the host clears.
  bool is_written_back_soon = false;  ///< It stores, and buffer_wbl2 follows before the wave can spin or end.
};

class KernelCode {
 public:
  explicit KernelCode(const lifter::Program& program);

  const std::vector<CodeSite>& sites() const { return sites_; }
  const CodeSite& at(int32_t pc) const { return sites_[indices_[(program.entry + pc - first_address_) / 4]]; }
  /// The shared graph. A block's `first` and `end` number the sites.
  const isa::ControlFlow& flow() const { return flow_; }
  const std::vector<isa::Block>& blocks() const { return flow_.blocks; }
  std::span<const CodeSite> sites_of(unsigned block) const {
    return std::span(sites_).first(blocks()[block].end).subspan(blocks()[block].first);
  }
  /// The conditional branch that ends the block, or null.
  const CodeSite* branch_of(unsigned block) const;
  /// The first barrier or atomic that a wave can come to after `site`; null if there is none.
  const CodeSite* next_synchronisation(const CodeSite& site) const;
  /// The instruction that starts at that address, or null.
  const CodeSite* find(uint64_t address) const;
  /// Whether a wave can learn of another's progress in a way that depends on which of them runs first.
  bool listens() const;
  /// Whether a wave can ask which die it runs on.
  bool reads_die() const;
  /// A number past that of every register that the code names or starts with.
  unsigned register_end() const { return register_end_; }

  const lifter::Program program;

 private:
  void add_sites(unsigned index);

  isa::ControlFlow flow_;
  std::vector<CodeSite> sites_;  ///< by address
  uint64_t first_address_ = 0;
  std::vector<uint32_t> indices_;
  uint16_t register_end_ = analysis::first_vgpr + 4;
};

/// Sets the members of each CodeSite that tell its part in signalling. `sites` are those of `code`.
void mark_flag_reads(const KernelCode& code, std::span<CodeSite> sites);

}  // namespace gcnkit::checker
