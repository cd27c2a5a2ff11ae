// The short form is written in gfx9's spellings, and has gfx9's meanings. Where the target lacks an instruction, or
// gives it another meaning, a translation says the same in as many instructions as it takes, or refuses. It writes only
// what the original would, and the kernel's scratch registers: never VCC, SCC or M0, and it restores EXEC and MODE. A
// statement that has no translation goes to the encoder as it stands, which accepts it or says that the target lacks
// it.
#pragma once

#include <vector>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::as {

inline bool overlap(Register a, Register b) {
  return a.file == b.file && a.variable == b.variable && a.first < b.first + b.count && b.first < a.first + a.count;
}

/// The parts of a statement, and the means to emit others in its place. Each family of instructions derives from it.
/// A function that translates returns whether it has done so, and code() returns true to make that brief.
class Translator {
 public:
  Translator(Sweep& sweep, const Statement& statement)
      : sweep_(sweep), statement_(statement), name_(isa::base_name(statement.mnemonic)) {}
  virtual ~Translator() = default;

  bool run();

 protected:
  virtual bool translate() = 0;

  /// Whether the target has a feature or an erratum.
  bool target_has(auto fact) const { return has(sweep_.processor(), fact); }
  bool target_lacks_it() const { return local(*statement_.opcode) == nullptr; }
  bool loads() const { return statement_.has(Trait::loads) && !statement_.has(Trait::atomic); }
  /// The target's opcode with the same meaning, or null.
  const isa::Opcode* local(const isa::Opcode& opcode) const;

  /// Divides the tokens into operands and modifiers, and takes "offset:N" out of those. Returns the number of operands.
  size_t split();
  /// The first `count` operands, with another in one place.
  std::vector<Tokens> operands_with(size_t place, Register other, size_t count) const;
  std::string_view suffix() const { return statement_.mnemonic.substr(name_.size()); }
  Register reg(size_t index) const { return operands_[index].size() == 1 ? operands_[index][0].reg : Register{}; }
  /// Throws StatementError unless the operand is VGPRs, and `count` of them if that is not 0.
  Register vgprs(size_t index, unsigned count) const;

  void check_offset(int64_t low, int64_t high) const;
  /// The reason follows the target's name.
  [[noreturn]] void refuse(std::string_view reason, const char* at = nullptr) const;

  Register scratch(ScratchKind kind, unsigned count) { return sweep_.kernel()->scratch(kind, count); }
  Register pair() { return scratch(ScratchKind::sgpr_pair, 2); }

  /// Emits the same operands under another name.
  bool rename(std::string_view name);
  bool code(std::string_view mnemonic, const std::vector<Tokens>& operands, const std::vector<Tokens>& modifiers = {});
  /// Emits what gfx9 calls `name`, with its carry going to the scratch pair.
  bool with_carry(std::string_view name, const Tokens& result, const Tokens& a, const Tokens& b,
                  const Tokens& modifiers = {});
  /// Puts a value in the first register of the scratch pair.
  Register in_sgpr(const Tokens& value);
  void copy(Register to, Register from);

  Sweep& sweep_;
  const Statement& statement_;
  std::string_view name_;  ///< the mnemonic without its suffix
  std::vector<Tokens> operands_;
  Tokens addressing_;  ///< the modifiers of a buffer access that come before its offset
  Tokens modifiers_;
  int64_t offset_ = 0;
  const char* offset_at_ = nullptr;
  bool swaps_operands_ = false;

 private:
  bool has_generated_ = false;
  unsigned vector_instructions_ = 0;
};

bool translate_scalar(Sweep& sweep, const Statement& statement);
bool translate_vector(Sweep& sweep, const Statement& statement);
bool translate_memory(Sweep& sweep, const Statement& statement);
bool translate_caches(Sweep& sweep, const Statement& statement);
bool translate_errata(Sweep& sweep, const Statement& statement);

}  // namespace gcnkit::as
