// The short form is written in gfx9's spellings, and has gfx9's meanings. A translation says the same for gfx6 to gfx8,
// in as many instructions as it takes, or refuses. It writes only what the original would, and the kernel's scratch
// registers: never VCC, SCC or M0. Whatever has none goes to the encoder as it stands, which accepts it or says that
// the target lacks it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::as {

inline bool overlap(Register a, Register b) {
  return a.file == b.file && a.variable == b.variable && a.first < b.first + b.count && b.first < a.first + a.count;
}

/// The parts of a statement, and the means to emit others in its place.
class Translator {
 public:
  Translator(Pass& pass, const Statement& statement)
      : pass_(pass),
        statement_(statement),
        generation_(pass.processor().generation),
        name_(isa::base_name(statement.mnemonic)) {}

  virtual ~Translator() = default;

  /// False if the statement needs no translation.
  bool run();

 protected:
  using Tokens = std::span<const Token>;

  virtual bool translate() = 0;

  /// Divides the tokens into operands and modifiers, and takes "offset:N" out of those. Gives the number of operands.
  size_t split();
  /// As generated text.
  std::string operand(size_t index) const;
  /// The first `count` operands, with another in one place.
  std::string operands_with(size_t place, Register other, size_t count) const;
  std::string_view suffix() const { return statement_.mnemonic.substr(name_.size()); }
  Register reg(size_t index) const { return operands_[index].size() == 1 ? operands_[index][0].reg : Register{}; }
  /// Throws Mistake unless the operand is VGPRs, and `count` of them if that is not 0.
  Register vgprs(size_t index, unsigned count) const;

  void check_offset(int64_t low, int64_t high) const;
  /// The reason follows the target's name.
  [[noreturn]] void refuse(std::string_view reason, const char* at = nullptr) const;

  Register scratch(Scratch kind, unsigned count) { return pass_.kernel->scratch(kind, count); }
  Register pair() { return scratch(Scratch::sgpr_pair, 2); }

  template <class... Values>
  bool code(fmt::format_string<Values...> format, Values&&... values) {
    const std::string text = fmt::format(format, std::forward<Values>(values)...);
    has_generated_ = true;
    vector_instructions_ += text.starts_with("v_") ? 1 : 0;
    generate(pass_, text);
    return true;
  }
  bool add(Register result, const std::string& a, const std::string& b) {
    return code("{}_e64 {}, {}, {}, {}", isa::spelling_for(generation_, "v_add_co_u32"), result, pair(), a, b);
  }

  Pass& pass_;
  const Statement& statement_;
  unsigned generation_;
  std::string_view name_;
  std::vector<Tokens> operands_;
  Tokens modifier_tokens_;
  std::string addressing_;  ///< the modifiers of a buffer access that come before its offset
  std::string modifiers_;
  int64_t offset_ = 0;
  const char* offset_at_ = nullptr;
  bool swaps_operands_ = false;

 private:
  bool has_generated_ = false;
  unsigned vector_instructions_ = 0;
};

// translate_vector.cpp, translate_memory.cpp
bool translate_vector(Pass& pass, const Statement& statement);
bool translate_memory(Pass& pass, const Statement& statement);

}  // namespace gcnkit::as
