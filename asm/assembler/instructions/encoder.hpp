// From a statement to its bytes.
#pragma once

#include <memory>
#include <optional>

#include <gcnkit/target.hpp>

#include "asm/assembler/instructions/statement.hpp"

namespace gcnkit::as {

/// The bytes of an instruction, as little-endian numbers.
struct Encoded {
  uint64_t bits = 0;
  unsigned size = 0;
  uint64_t rest = 0;  ///< the second half of one that has 16

  bool operator==(const Encoded&) const = default;
};

/// LLVM's parser and encoder for one instruction at a time.
class LlvmEncoder {
 public:
  struct Result {
    Encoded code;  ///< Its size is 0 after an error.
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

  /// Throws StatementError.
  Encoded encode(const Statement& statement);
  LlvmEncoder::Result attempt(const Statement& statement);

 private:
  class Shapes;

  Target target_;
  std::unique_ptr<Shapes> shapes_;
};

/// The first integer that LLVM would cut to fit its field without a word, with the message for it.
std::optional<StatementError> find_overflow(const Statement& statement);

/// A message that says more than LLVM's `error`, where the cause can be told.
std::string explain(const Processor& processor, const Statement& statement, LlvmEncoder& encoder,
                    const std::string& error);

}  // namespace gcnkit::as
