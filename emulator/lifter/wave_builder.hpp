#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "asm/isa/features.hpp"
#include "asm/isa/instruction.hpp"
#include "emulator/lifter/float_mode.hpp"
#include "emulator/lifter/primitive.hpp"
#include "emulator/lifter/program.hpp"
#include "emulator/lifter/registers.hpp"
#include "emulator/lifter/value.hpp"

namespace gcnkit::lifter {

/// Thrown by a row for a form of its instruction that it cannot run. The lifter adds the name and the line.
struct Unsupported {
  std::string what;
};

/// Builds the IR of one wave: it turns a row's reads and writes of registers into SSA values.
///
/// An SGPR is an i32, and a VGPR a vector of i32 with the lanes that one thread runs. A write to a VGPR is
/// `select(exec, new, old)`.
///
/// A pair of SGPRs may be a number, such as an address, or a lane mask, and the code does not say which. A mask is best
/// kept as one Boolean a lane: packing it into 64 bits and back costs a vote on `cuda`, and hides its logic from LLVM.
/// So each aligned pair has both forms. The invariant is that between blocks the two agree: bit n of the integer is
/// lane n of the Booleans. write_mask() sets both at once. A write of an integer marks the Booleans stale, and they are
/// made again when they are read or the block ends. Either form may thus be read at any time, and the one that nothing
/// reads is dead code. A mask that only selects lanes is never packed, and a saved and restored EXEC folds to a
/// constant.
///
/// Within a block, and on into a block that has no other predecessor, `Known` remembers the value that was last written
/// to each register. That lets a read return something simpler than the register holds:
///
/// - If EXEC lies within the lanes of the last write, read() gives `new` without its select. The two differ only
///   outside EXEC, which most instructions ignore; the rest call read_every_lane(). So a value that is the same in
///   every lane stays a scalar.
/// - A pair that was written whole is read whole, so a 64-bit address stays one value.
class WaveBuilder {
 public:
  static constexpr isa::Operand exec_pair{.kind = isa::Operand::Kind::sgpr, .dwords = 2, .index = isa::reg::exec};
  static constexpr isa::Operand vcc_pair{.kind = isa::Operand::Kind::sgpr, .dwords = 2, .index = isa::reg::vcc};

  WaveBuilder(const Program& program, FloatMode float_mode, uint32_t lds_bytes, Primitives& primitives,
              Registers& registers)
      : program(program),
        processor(*program.processor),
        float_mode(float_mode),
        lds_bytes(lds_bytes),
        device(primitives),
        registers(registers) {}

  /// One dword of any operand. In a vector register, only the lanes in EXEC are meaningful.
  U32 read(const isa::Operand& operand, unsigned dword = 0);
  U64 read_pair(const isa::Operand& operand, unsigned dword = 0);
  ir::Values read_all(const isa::Operand& operand);
  /// The same, for an instruction that looks at lanes outside EXEC.
  U32 read_every_lane(const isa::Operand& operand, unsigned dword = 0);
  Bit read_mask(const isa::Operand& operand);
  Bit any_in(const isa::Operand& mask) { return device.any(read_mask(mask)); }

  /// A vector register is written in the lanes of EXEC, or else in `lanes`.
  void write(const isa::Operand& operand, U32 value, unsigned dword = 0, std::optional<Bit> lanes = std::nullopt);
  void write_pair(const isa::Operand& operand, U64 value, std::optional<Bit> lanes = std::nullopt);
  void write_all(const isa::Operand& operand, const ir::Values& values);
  /// `bits` is the same mask as an integer, if the caller has it.
  void write_mask(const isa::Operand& operand, Bit lanes, std::optional<U64> bits = std::nullopt);
  /// Whether the operand is more likely a lane mask than a number. Either guess gives right code.
  bool holds_mask(const isa::Operand& operand) const;

  /// The immediate offset of a memory instruction, which the interpreter's handlers take when they run.
  U32 offset(const isa::Instruction& instruction) { return registers.offset(instruction); }
  Bit exec() { return read_mask(exec_pair); }
  U32 m0() { return read(sgpr(isa::reg::m0)); }
  Bit scc();
  void set_scc(Bit value);
  /// A hardware register of s_getreg and s_setreg, by its number.
  U32 hardware_register(unsigned id);
  void set_hardware_register(unsigned id, U32 value);
  /// MODE without VSKIP, which is kept apart so that the rest may stay a constant.
  U32 mode();
  void set_mode(U32 value);
  Bit vskip();
  void set_vskip(Bit value);
  U64 entry_address();
  bool has_scratch() const;
  isa::Operand flat_scratch_pair() const { return sgpr(processor.addressable_sgprs(), 2); }
  /// The lowest lane in EXEC, or 0 if there is none.
  U32 first_active_lane();

  static isa::Operand sgpr(unsigned index, unsigned dwords = 1);
  static isa::Operand vgpr(unsigned index);

  /// The values that registers are known to hold. They carry over to a block that has one predecessor.
  struct Known {
    struct Scalar {
      ir::Value word = nullptr;
      ir::Value pair = nullptr;  ///< with the next register
      ir::Value mask = nullptr;  ///< likewise
      bool made_as_mask = false;
    };
    struct Vector {
      ir::Value whole = nullptr;
      ir::Value written = nullptr;  ///< equal to it in `lanes`, and simpler
      ir::Value lanes = nullptr;
      ir::Value pair = nullptr;  ///< `written`, with the next register's
    };
    std::map<unsigned, Scalar> scalars;
    std::map<unsigned, Vector> vectors;
    ir::Value scc = nullptr;
    ir::Value vskip = nullptr;
  };
  void begin_block(Known known) { known_ = std::move(known); }
  Known end_block();
  /// Must be called around a branch within an instruction, across which none of those values holds.
  void forget_known();

  const Program& program;
  const Processor& processor;
  const FloatMode float_mode;
  const uint32_t lds_bytes;
  Primitives& device;
  Registers& registers;

  /// Where the last instruction of a block sends the wave, if it has a choice.
  struct Exit {
    std::optional<Bit> taken;
    std::optional<U64> address;
  };
  Exit exit;

 private:
  using File = Registers::File;

  U32 read_scalar(unsigned index);
  U64 read_special(unsigned index);
  U32 read_lds_direct();
  void write_scalar(unsigned index, U32 value);

  Known known_;
  std::set<unsigned> stale_masks_;  ///< the pairs that were written as integers in this block
};

/// Tells an observer of the lanes in which a card may do otherwise, if the question is open on this processor.
void assume(WaveBuilder& wave, Assumption::Id id, const std::function<Bit()>& lanes);

}  // namespace gcnkit::lifter
