// An instruction with its names and expressions resolved, and the encoders that take it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/target.hpp>

#include "asm/assembler/cursor.hpp"
#include "asm/assembler/symbols.hpp"

namespace gcnkit::as {

struct Token {
  enum class Kind : uint8_t { punctuation, word, reg, integer, real };

  Kind kind;
  bool is_operand = false;  ///< a number that is a whole operand or a memory offset, not a field of a modifier
  Register reg{};
  int64_t value = 0;  ///< a character, an integer, or the bits of a double
  std::string_view word{};
  const char* source = nullptr;

  bool is_addressing_mode() const { return word == "offen" || word == "idxen" || word == "addr64"; }
  bool is(char c) const { return kind == Kind::punctuation && value == c; }
};

constexpr bool is_inline_integer(int64_t value) { return value >= -16 && value <= 64; }

struct Statement {
  std::string_view mnemonic;  ///< in lower case
  std::vector<Token> tokens;
};

std::string spell(Register reg);
std::string spell(const Token& token);
std::string spell(std::span<const Token> tokens);

/// The bytes of an instruction, as a little-endian number. None is longer than 8.
struct Code {
  uint64_t bits = 0;
  unsigned size = 0;

  bool operator==(const Code&) const = default;
};

/// LLVM's parser and encoder for one instruction at a time.
class LlvmEncoder {
 public:
  struct Result {
    Code code;  ///< of size 0 after an error
    std::string error;
    const char* at = nullptr;
  };

  explicit LlvmEncoder(const Target& target);
  ~LlvmEncoder();

  Result encode(const Statement& statement);

 private:
  struct Machinery;
  std::unique_ptr<Machinery> machinery_;
};

/// Gives LLVM's bytes, but asks it only about instructions of a shape that it has not seen often.
class Encoder {
 public:
  explicit Encoder(const Target& target);
  ~Encoder();

  /// Throws Mistake.
  Code encode(const Statement& statement);
  LlvmEncoder::Result attempt(const Statement& statement);

 private:
  class Shapes;
  std::unique_ptr<Shapes> shapes_;
};

/// The first integer that LLVM would cut to fit its field without a word, with the message for it.
std::optional<Mistake> find_overflow(const Statement& statement);

/// A message that says more than LLVM's `error`, where the cause can be told.
std::string explain(const Processor& processor, const Statement& statement, LlvmEncoder& encoder,
                    const std::string& error);

}  // namespace gcnkit::as
