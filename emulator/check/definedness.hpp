// Taint tracking for undefined values, in the manner of Memcheck and MemorySanitizer. Each register has a mask of the
// lanes in which nothing has defined it, and each instruction passes those on by its TaintRule. Copying such a value,
// or computing with it, is harmless, and compilers do both. So taint is reported only at a sink: a store to global
// memory, an atomic, an address, EXEC or a branch. The report names the first read, which the taint carries as its
// origin.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "emulator/check/log.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit::checker {

class Definedness {
  struct Origin;

 public:
  /// By address, where the undefined values came from that were stored in a workgroup's LDS.
  using LdsOrigins = std::unordered_map<uint32_t, Origin>;

  void begin(WaveId wave, Log& log);
  /// `choice` is as in Observer::Position.
  void step(const CodeSite& site, uint64_t exec, uint64_t choice);
  /// The instruction's address is used, in some lane.
  void access(const CodeSite& site, const cpu::Transfer& transfer);
  /// The instruction's data goes to global memory, or into an atomic.
  void store(const CodeSite& site, const cpu::Transfer& transfer);
  /// Whether any of the instruction's data is undefined.
  bool stores_undefined() const { return stored_.lanes != 0; }
  /// A dword of the instruction's data goes to LDS. Returns whether it is undefined.
  bool store_in_lds(const CodeSite& site, unsigned dword, unsigned lane, uint32_t address, LdsOrigins& origins) const;
  /// The instruction has read LDS that nothing had written, into a dword of its result.
  void load_unwritten(const CodeSite& site, unsigned dword, unsigned lane, uint32_t address, const LdsOrigins& origins);
  /// The instruction has mixed what it loaded among each row of lanes, so only a wholly undefined row stays so.
  void transpose(const CodeSite& site);
  /// The instruction's result rests on an assumption in these lanes. `is_used` is set wherever an undefined one would
  /// be reported.
  void follow(const CodeSite& site, uint64_t lanes, bool& is_used);

 private:
  /// The first read of what was undefined.
  struct Origin {
    const CodeSite* site = nullptr;  ///< null for a register that has not been read yet
    uint32_t place = 0;              ///< a register's number, or an address
    bool in_lds = false;
    bool* is_used = nullptr;  ///< of a value that is only followed
  };
  struct Undefined {
    uint64_t lanes = 0;  ///< of a scalar register: all, unless it holds a lane mask
    Origin origin{};
  };

  /// The lanes in which the whole operand is undefined. Compilers leave unused parts of wide operands so.
  Undefined whole(const CodeSite& site, analysis::Range registers) const;
  static Undefined either(const Undefined& a, const Undefined& b);
  Undefined any_part(const CodeSite& site, analysis::Range registers, uint64_t lanes) const;
  Undefined source(const CodeSite& site, unsigned operand, bool by_any_part = false) const;
  Undefined of_lane_masks(const CodeSite& site, uint64_t exec) const;
  Undefined result(const CodeSite& site, uint64_t exec, uint64_t choice) const;
  bool reads_only_defined(const CodeSite& site, uint64_t exec) const;
  void define_targets(const CodeSite& site, uint64_t exec);
  void write_upwards(const CodeSite& site, uint64_t exec);
  void step_memory(const CodeSite& site, uint64_t exec);
  void write(const CodeSite& site, Undefined value, uint64_t exec);
  void report(const Undefined& value, const CodeSite& sink, const char* use);

  WaveId wave_;
  Log* log_ = nullptr;
  std::vector<Undefined> registers_;  ///< as analysis::Range numbers them
  Undefined address_, stored_;        ///< of the instruction
};

}  // namespace gcnkit::checker
