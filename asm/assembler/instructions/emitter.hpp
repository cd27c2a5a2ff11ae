// From an instruction's text, or from a Statement, to its bytes in the current section.
#pragma once

#include <string>
#include <vector>

#include "asm/assembler/directive.hpp"
#include "asm/assembler/session.hpp"

namespace gcnkit::as {

/// Where an instruction of a short kernel lies, and whether others may be inserted before it.
struct Emitted {
  int section;
  uint32_t offset;
  bool takes_insertions;
};

class CodeEmitter {
 public:
  explicit CodeEmitter(Sweep& sweep);

  /// Reads the operands of an instruction in the source, and emits it.
  void assemble(std::string_view written, Cursor& cursor);
  /// Encodes and appends a statement as it stands.
  void emit(const Statement& statement);
  /// Appends an instruction that is given as numbers. Unlike data, it takes insertions.
  void emit_words(Encoded code);
  /// Emits a statement that the user wrote, which a short kernel may have to translate.
  void emit_written(const Statement& statement);

  /// The instructions of short kernels, without the inserted ones. Insertions go by the numbers in this list.
  const std::vector<Emitted>& emitted() const { return emitted_; }
  /// The symbol .amdgcn.next_free_vgpr or .amdgcn.next_free_sgpr, which each instruction raises.
  Symbol& next_free(RegisterFile file) const { return file == RegisterFile::vgpr ? next_free_vgpr_ : next_free_sgpr_; }

 private:
  struct Mnemonic {
    std::string text;
    const isa::Opcode* opcode = nullptr;
    bool is_gcnc_gds = false;  ///< It was written gs_*, which is gcnc's name for ds_* on GDS.
  };

  const Mnemonic& look_up(std::string_view written);
  void emit_with_literal(const Value& literal);
  void append_code(const Statement& statement, Encoded code, bool is_inserted);
  /// Gives the next instruction of a short kernel its number, after what is inserted before it.
  void number_instruction();
  void insert_pending();
  void warn_of_gds(const Statement& statement);

  Sweep& sweep_;
  Symbol &next_free_vgpr_, &next_free_sgpr_;
  llvm::StringMap<Mnemonic> mnemonics_;  ///< The keys are as written, so each spelling is looked up once.
  Statement statement_;                  ///< It is used again for each instruction, which saves an allocation.
  Insertions::const_iterator next_insertion_;
  std::vector<Emitted> emitted_;
  bool has_warned_of_gds_ = false;
};

}  // namespace gcnkit::as
