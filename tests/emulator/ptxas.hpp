// Without a GPU, NVIDIA's assembler can still say whether PTX is well formed.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <span>
#include <string>

#include <gtest/gtest.h>
#include <llvm/Support/Program.h>

#include <gcnkit/files.hpp>

namespace gcnkit::test {

inline bool has_ptxas() { return bool(llvm::sys::findProgramByName("ptxas")); }

/// If it does not, ptxas prints why.
inline bool ptxas_accepts(const std::string& ptx, const std::string& architecture = "sm_90") {
  const std::string path = testing::TempDir() + "gcnkit-" + std::to_string(getpid()) + ".ptx";
  write_file(path, std::as_bytes(std::span(ptx)));
  const int status = llvm::sys::ExecuteAndWait(*llvm::sys::findProgramByName("ptxas"),
                                               {"ptxas", "-arch", architecture, "-O0", path, "-o", "/dev/null"});
  std::filesystem::remove(path);
  return status == 0;
}

}  // namespace gcnkit::test
