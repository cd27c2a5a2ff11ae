// What the hardware leaves to the programmer: waits for memory, wait states, M0, and registers that hold nothing.
// One analysis says what the assembler inserts in a short kernel and what it warns of elsewhere.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>
#include <gcnkit/target.hpp>

#include "asm/analysis/step.hpp"
#include "asm/isa/counters.hpp"
#include "asm/support/budget.hpp"

namespace gcnkit::analysis {

/// What is kept of each instruction of the kernel in hand, while its tables grow.
inline constexpr uint64_t bytes_per_instruction = 144;

struct Options {
  /// Says which registers hold a value at the entry. Without one, all but M0 may.
  const KernelDescriptor* descriptor = nullptr;
  /// Set where the caller will insert each Violation::fix: whether it will before the instruction at this address.
  /// Where it will, the rules are the safe ones. Elsewhere they report only what is wrong in any program.
  std::function<bool(uint64_t address)> inserts{};
  /// Without one, the analysis has a whole budget to itself.
  Budget* budget = nullptr;
  /// What the code lies in, if anything. It tells where a jump through a pointer may go.
  const CodeObject* object = nullptr;
  /// Set where the caller will also mend the timing of the code around those instructions: whether it can before the
  /// one at this address. There, the checks of timing report only what was pending at the end of a region that
  /// `inserts`.
  std::function<bool(uint64_t address)> mends{};
};

/// Addresses are offsets into the code.
struct Violation {
  enum class Kind : uint8_t {
    missing_wait,
    hazard,
    uninitialised_register,
    m0_unset,
    m0_lost,  ///< an insertion would change what the program means
    erratum,
  };

  Kind kind{};
  uint64_t address = 0;
  std::string message{};
  /// The instruction that cures it when put just before `address`, after any label. Empty if there is none.
  std::string fix{};
  /// The other instruction (the load, the earlier write), and the words for a note on it.
  std::optional<uint64_t> cause{};
  std::string note{};
  Range registers{};     ///< those that the message opens with, if any
  isa::Counts counts{};  ///< of the missing wait
};

/// How many registers of one file the code needs, and the instruction that names the highest.
struct RegisterCount {
  unsigned count = 0;
  uint64_t address = 0;
};

struct RegisterUse {
  RegisterCount sgprs, vgprs, agprs;  ///< the numbered ones
  std::bitset<register_count> named;
  bool vcc = false, flat_scratch = false, xnack_mask = false;
};

void count_registers(const Processor& processor, const Step& step, RegisterUse& use);

struct KernelReport {
  /// By address. The fixes for one address are in the order of their insertion.
  std::vector<Violation> violations;
  RegisterUse registers;
  /// An instruction after which the code runs out, unless it is a trap or a call.
  std::optional<uint64_t> open_end;
  /// Each jump to an address in registers, with each place that it is known to go to.
  std::vector<std::pair<uint64_t, uint64_t>> computed_jumps;
};

/// Covers the code that can be reached from `entry`, with the functions that it calls. Throws
/// OverBudget.
KernelReport analyse(const Target& target, std::span<const std::byte> code, uint64_t entry,
                     const Options& options = {});

/// Only the registers, of the same code.
RegisterUse registers_used(const Processor& processor, std::span<const std::byte> code, uint64_t entry, Budget& budget);

/// The rules for waits and wait states, along the paths that waves really take. A static analysis must allow for every
/// path, and programs know more about their branches than it can.
class PathCheck {
 public:
  /// What matters of a wave's past. It is all zeros at the entry.
  using Position = std::array<uint32_t, 2>;

  /// `steps` are those of the kernel and its functions, with each basic block in one piece.
  PathCheck(const Target& target, Options options, std::vector<Step> steps);
  ~PathCheck();

  /// A wave runs the basic block of the steps from `first` up to `end`.
  void advance(Position& position, unsigned first, unsigned end);
  /// They are in the order of their addresses, and an instruction has at most one of each kind.
  std::vector<Violation> violations() const;
  size_t violation_count() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gcnkit::analysis
