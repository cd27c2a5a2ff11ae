// From a kernel's global addresses to CUDA's.
//
// An access can only be right in one buffer: that of the pointer argument which it is an index away from (origins.hpp),
// or else the one in whose slot its base or its address lies. So a lane that is outside that buffer is at fault, and
// the code that finds out which access it was never comes back, and keeps no register from the rest.
// To look up each lane's slot is slow, so where a pointer argument is likely, its buffer is tried first.
//
// Accesses whose addresses differ by constants form a *cluster*, and one comparison covers its whole span. In general
// that compares a 64-bit position in the buffer. But most addresses are a pointer argument plus a scaled 32-bit index,
// and if the buffer is small, the index itself is compared, as an unsigned number. One that passes is far from where it
// would wrap or turn negative, so it can take the cluster's constants in 32 bits or in 64 alike.
#pragma once

#include <optional>
#include <span>

#include "emulator/cuda/address.hpp"
#include "emulator/cuda/origins.hpp"

namespace gcnkit::cuda {

/// The window of the slot that the address is in. Unlike on the CPU, the address may lie outside the slot's buffer, and
/// one of the distances is then negative.
lifter::Window window_around(lifter::U64 address);

/// In the kernel's own address space, or in LDS.
lifter::U64 address_of(const lifter::Access& access);

/// A scalar is taken to be the same in every thread.
lifter::Bit in_any_lane(Warp& warp, lifter::Bit lanes);

struct AccessSite : lifter::Access {
  int32_t pc = 0;
  lifter::Bit enabled = true;      ///< the active lanes that are not past the limit
  lifter::U32 wanted = 0;          ///< the bytes that the limit leaves each of those
  lifter::ir::Values otherwise{};  ///< what a load gives the other lanes, if that is not 0
  uint64_t mask = -1;              ///< takes off the low bits that the hardware drops, unless they are known to be 0
  bool is_unread = false;          ///< a plain global load whose result nothing reads
};

/// What the range checks of a kernel share.
struct CheckedKernel {
  const lifter::Source& source;
  Warp& warp;
  const CongruenceAnalysis& congruence;
  const Origins& origins;
  llvm::Value* workspace;
};

/// The range check of one batch of global accesses.
class RangeCheck {
 public:
  enum class Guessing : uint8_t { forbidden, allowed };

  RangeCheck(const CheckedKernel& kernel, std::span<const AccessSite> batch, Guessing guessing);

  /// Whether it has guessed at a buffer. A suspect lane may then be in another, and only a check without guesses knows.
  bool has_guessed() const { return llvm::any_of(clusters_, std::mem_fn(&Cluster::is_guess)); }

  /// The quick test, which holds at least in each lane that is at fault. It is a scalar if it is the same in all.
  lifter::Bit is_suspect() const { return is_suspect_; }
  /// Whether that test holds in no other lane.
  bool is_exact() const;
  /// Ends the launch if a descriptor breaks the kernel's promise that it fits. The other tests rely on this one.
  void leave_if_too_long() const;
  /// Ends the launch if a lane is at fault.
  void leave_if_at_fault() const;
  /// Ends the launch, and names the first access that has a lane at fault.
  void report_fault() const;

  /// CUDA's address of an access.
  lifter::U64 host_address(size_t access) const;

 private:
  struct Extent {
    lifter::U64 start = 0;
    lifter::U64 backing = 0;
    lifter::U64 bytes = 0;
  };

  /// Where the span ends, in bytes from Cluster::common, for the lanes of a mask.
  struct SpanEnd {
    lifter::ir::Value lanes;
    int64_t end;
  };

  struct Cluster {
    const AccessSite* first;
    Address common;  ///< what the members' addresses share
    std::optional<uint32_t> argument{};
    bool is_guess = false;
    bool is_relative = false;  ///< The pointer argument starts its buffer, and has been taken out of `common`.
    bool by_index = false;
    int64_t lowest = 0;           ///< where the span starts
    std::vector<SpanEnd> ends{};  ///< The first has the most lanes.
    Extent buffer{};
    lifter::ir::Value position = nullptr;  ///< of `lowest` in the buffer: in bytes, or by index in units of the factor
  };

  struct Member {
    const AccessSite* access;
    size_t cluster = 0;
    int64_t displacement = 0;  ///< in bytes from Cluster::common
    int32_t added = 0;         ///< the part of that which was added to the index, in its units
  };

  /// The cluster of just this member, whose displacement it finds.
  Cluster alone(Member& member) const;
  void add(const AccessSite& access);
  bool trusts_descriptor(const AccessSite& access) const;
  std::optional<size_t> pointee_of(const Cluster& cluster) const;
  bool has_small_buffer(const Cluster& cluster) const;
  bool needs_lookup_by_lane(const Cluster& cluster) const;
  Extent buffer_of(const Cluster& cluster) const;
  void place(Cluster& cluster) const;
  lifter::Bit is_outside(const Cluster& cluster, int64_t end) const;
  lifter::Bit test(bool bounded) const;
  lifter::U64 address_at_fault(const Member& member) const;

  const CheckedKernel& kernel_;
  const Guessing guessing_;
  const bool descriptors_fit_ = kernel_.source.descriptors_fit();
  std::vector<Cluster> clusters_;
  std::vector<Member> members_;
  lifter::Bit is_at_fault_unbounded_ = false;
  lifter::Bit is_suspect_ = false;
};

}  // namespace gcnkit::cuda
