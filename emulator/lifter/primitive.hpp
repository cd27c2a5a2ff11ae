// The few things that differ between devices. The lifter emits each as a call to a placeholder, so that LLVM can fold
// and hoist around it and the passes can still recognise it. A device replaces them last (replace_primitives).
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <gcnkit/target.hpp>

#include "emulator/lifter/value.hpp"
#include "emulator/lifter/watch.hpp"
#include "emulator/protocol/access_kind.hpp"
#include "emulator/protocol/gws.hpp"
#include "emulator/protocol/records.hpp"

namespace gcnkit::lifter {

using emulation::AccessKind;
using emulation::GwsOperation;
using emulation::Operation;
using emulation::Space;
using emulation::Trap;

enum class Primitive : uint8_t {
  // The pure primitives, which LLVM may merge, move and drop.
  input,
  lane_id,
  ballot,
  unballot,
  any,
  read_lane,
  permute,
  gather_lanes,
  estimate,
  real_part,
  meaning,
  matrix,
  window,  ///< of the memory that may be written, if Site::index is 1
  // The primitives that have effects.
  access,
  barrier,
  pace,  ///< The other waves of the workgroup may catch up, as pacing.hpp explains.
  gws,
  clock,
  sleep,
  trap,
  end,
  poll,
  // The fence pass turns the first two of the next four into the other two.
  memory_wait,  ///< The wave has waited for its stores.
  invalidate,
  release,
  acquire,
  remark,  ///< to an observer
};

constexpr bool is_pure(Primitive primitive) { return primitive < Primitive::access; }

/// Values that a wave is started with, all 32 bits wide. Those with an index have it in Site::index.
enum class Input : uint8_t {
  user_sgpr,
  argument,  ///< the dword at a byte offset in the kernarg segment
  group_id,
  grid_size,
  entry_address,    ///< its low or high half
  gds_address,      ///< likewise
  scratch_address,  ///< likewise
  wave_in_group,
  die,  ///< that the workgroup runs on
  scratch_offset,
};

enum class Estimate : uint8_t { reciprocal, reciprocal_root };
/// The two results of frexp, and that of ldexp.
enum class RealPart : uint8_t { fraction, exponent, scaled };

/// The fp32 instructions of which compilers make a division, a root or an exponential. rows/meanings.hpp has their
/// code.
enum class Meaning : uint8_t { reciprocal, root, exp2, mantissa, exponent, scale };

/// Arguments beyond this are read from memory. It keeps within what CUDA passes to a kernel by value.
inline constexpr uint32_t inline_argument_bytes = 1024;

/// The lane that each lane reads.
using Permutation = std::array<int8_t, wave_size>;
inline constexpr int8_t no_lane = -1;  ///< the result does not matter

/// What is constant about a primitive. A placeholder's first operand is an index into a table of these.
struct Site {
  bool accesses(Space space) const { return primitive == Primitive::access && access.space == space; }
  bool is_input(Input which) const { return primitive == Primitive::input && input == which; }

  Primitive primitive{};
  int32_t pc = 0;  ///< the instruction, in bytes from the kernel's entry
  /// It is an access by which the wave may be watching for another's signal, as analysis::watching_reads() says.
  bool watches = false;
  Input input{};
  unsigned index = 0;
  Permutation permutation{};
  AccessKind access{};
  GwsOperation gws{};
  Trap trap{};
  Remark remark{};
};

/// What a dump calls it: "ballot", "global load".
std::string name_of(const Site& site);

/// The mapped memory around an address: `below` bytes before it and `above` from it on, both 0 if there is none.
struct Window {
  ir::Values values() const { return {host.value, below.value, above.value}; }

  U64 host = 0;  ///< where the device really keeps the byte at that address
  U64 below = 0;
  U64 above = 0;
};

/// Each active lane accesses base + displacement + offset. In LDS the base is 0.
struct Access {
  bool has_window() const { return kind.space == Space::global && !kind.wide; }

  AccessKind kind;
  U64 base = 0;
  U64 displacement = 0;  ///< apart from the base, so that the base's window can leave a loop
  ir::Value offset;      ///< unsigned, of 32 or 64 bits
  U32 limit = 0;         ///< on the offset, if the kind is bounded
  Bit active = true;
  ir::Values data{};
  std::optional<Window> window{};  ///< of the base
};

/// Emits primitives, and keeps their sites.
class Primitives {
 public:
  /// Says which instruction the primitives that follow belong to. The parameters are as in Site.
  void set_instruction(int32_t pc, bool watches = false) {
    pc_ = pc;
    watches_ = watches;
  }
  /// From now on remarks are emitted.
  void expect_observer() { has_observer_ = true; }
  bool has_observer() const { return has_observer_; }
  /// The device divides quickly, and has instructions for real_part().
  void expect_exact_reals() { has_exact_reals_ = true; }
  bool has_exact_reals() const { return has_exact_reals_; }
  /// Whether a Meaning stays a primitive, which the device must then spell out.
  void keep_meanings(bool whole) { keeps_meanings_ = whole; }
  bool keeps_meanings() const { return keeps_meanings_; }
  const Site& site(size_t index) const { return sites_[index]; }

  U32 input(Input input, unsigned index = 0);
  U32 lane_id();
  U64 ballot(Bit lanes);
  Bit unballot(U64 mask);
  Bit any(Bit lanes);
  U32 read_lane(U32 lanes, U32 lane);
  U32 permute(U32 lanes, const Permutation& sources);
  /// Each lane reads the lane that it names, which is below 64.
  U32 gather_lanes(U32 lanes, U32 sources);

  /// The result is good to 19 bits, and exact for zeros, infinities and NaN. Denormal operands and results count as
  /// zeros in fp32, and may in fp64.
  ir::Value estimate(Estimate what, ir::Value real);
  /// The operands are a vector of fp32 or fp64, and an exponent if it is to be scaled. That rounds to nearest.
  ir::Value real_part(RealPart what, const ir::Values& operands);

  /// The result is right in the lanes of `exec`, which is the call's first operand.
  ir::Value meaning(Meaning what, Bit exec, const ir::Values& operands);

  /// MatrixCall, in matrix.hpp, gives these their meaning.
  ir::Values matrix(uint32_t product, const ir::Values& operands, unsigned results) {
    return emit({.primitive = Primitive::matrix, .index = product}, operands, ir::Type::i32, results, true);
  }

  /// Returns AccessKind::dwords_returned() values; less than a dword is zero-extended.
  ir::Values access(Access access);
  /// Emits a primitive that has no operands and no result, such as a barrier.
  void statement(Primitive primitive) { emit({primitive}, {}); }
  /// Returns whether the operation was refused, which only a simulated driver asks for.
  Bit gws(GwsOperation operation, U32 resource, U32 value);
  U64 clock();
  /// Ends the launch with an error. The code after it is never reached.
  void trap(Trap trap);
  /// `before` is the access that the fence is for.
  void release(AccessKind before);
  /// Lets the device stop or switch the wave. `idle` says that the last turn of the loop changed nothing. Returns the
  /// number of turns until the next poll.
  I32 poll(Bit idle);

  /// Tells of the lanes, if there are any, and of the first one's address. Without an observer, neither function runs.
  void remark(Remark remark, const std::function<Bit()>& lanes, const std::function<U64(U32 lane)>& address = {});
  /// Tells of those lanes of an access that are in range and have low bits that the alignment drops.
  void remark_misaligned(const Access& access, unsigned alignment, const std::function<U32()>& low_bits);

 private:
  ir::Values emit(Site site, const ir::Values& operands, ir::Type result = {}, unsigned results = 0,
                  bool per_lane = false);

  std::vector<Site> sites_;
  std::map<std::tuple<Primitive, Input, unsigned, Permutation>, size_t> pure_sites_;
  int32_t pc_ = 0;
  bool watches_ = false;
  bool has_observer_ = false;
  bool has_exact_reals_ = false;
  bool keeps_meanings_ = false;
};

}  // namespace gcnkit::lifter
