// Copies of a code object with one of the instructions that give order taken out, or weakened.
#pragma once

#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>

namespace gcnkit::test {

struct Mutant {
  CodeObject code;
  std::string loss;  ///< "s_waitcnt", or "sc1 of global_load_dword"
  uint64_t address = 0;
};

std::vector<Mutant> mutants_of(const CodeObject& code, const KernelInfo& kernel);

}  // namespace gcnkit::test
