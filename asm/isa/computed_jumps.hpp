// Where a jump to an address in registers may go. A return goes to the instruction after some call; any other jump or
// call goes to an address that the program has taken, or into a table of branches that follows it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "asm/isa/control_flow.hpp"
#include "asm/isa/flow.hpp"

namespace gcnkit::isa {

/// Follows the addresses that s_getpc_b64, s_add_u32 and s_addc_u32 build along a run of instructions.
class CodeAddresses {
 public:
  struct Held {
    uint64_t value;
    uint64_t since;  ///< the address of the s_getpc_b64
  };

  std::optional<Held> in(const Operand& pair) const;
  /// Returns the address that the instruction completes, if it does.
  std::optional<uint64_t> step(const Instruction& instruction);

 private:
  std::map<int, Held> known_;
};

class ComputedJumps {
 public:
  ComputedJumps(const Processor& processor, std::span<const std::byte> image, const Linkage& linkage);

  void take(uint64_t address);
  /// Takes note of an instruction that ends a block, under a number of the caller's. `targets` are its evident ones.
  void note(size_t number, const Instruction& instruction, Flow flow, const std::vector<uint64_t>& targets,
            std::optional<CodeAddresses::Held> held);

  /// The possible targets of each jump that has a choice. `has_leader(a, b)` says whether a block starts after a and up
  /// to b, for then another path may bring another address.
  std::map<size_t, std::vector<uint64_t>> candidates(const std::function<bool(uint64_t, uint64_t)>& has_leader);

 private:
  struct Jump {
    size_t number;
    Flow flow;
    uint64_t address;
    unsigned source;  ///< the register that holds the target
    bool needs_register;
    std::optional<CodeAddresses::Held> held;
    std::vector<uint64_t> targets;
  };

  const std::set<uint64_t>& taken();

  const Processor& processor_;
  std::span<const std::byte> image_;
  const Linkage& linkage_;
  std::vector<Jump> jumps_;
  std::set<uint64_t> taken_, after_calls_, forked_;
  std::set<unsigned> link_registers_;
  bool has_pointers_ = false;
};

}  // namespace gcnkit::isa
