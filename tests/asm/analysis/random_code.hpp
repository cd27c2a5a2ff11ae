// Random kernels over a few registers, each written twice: for the assembler, and in LLVM's machine IR.
#pragma once

#include <random>
#include <string>
#include <vector>

#include <gcnkit/target.hpp>

namespace gcnkit::test {

struct RandomInstruction {
  std::string text;
  /// Empty for the kinds that the assembler also inserts, which are read back from its output.
  std::string machine_ir;
};

/// Block i has the label bi, or bb.i. The first instruction is an s_sleep, and no other is.
using RandomKernel = std::vector<std::vector<RandomInstruction>>;

RandomKernel random_kernel(const Processor& processor, std::mt19937& random);

}  // namespace gcnkit::test
