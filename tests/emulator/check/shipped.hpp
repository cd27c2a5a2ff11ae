// A small launch of every kernel that the project ships.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <gcnkit/gcnkit.hpp>

namespace gcnkit::test {

/// How to launch the kernels of one file. Every pointer gets a buffer of its own.
struct Shipped {
  std::string file;  ///< from the project's root
  Dim3 groups;
  std::map<std::string, int> numbers{};  ///< by the argument's name
  std::map<std::string, std::string> definitions{};
  std::set<std::string> single{};  ///< the kernels that are written for one workgroup
  bool needs_gws = false;
  bool needs_mfma = false;  ///< as gfx90a has it
  uint8_t fill = 0;         ///< of the buffers

  CodeObject assemble(const std::string& target, bool no_gws, CheckOptions& options) const;
  /// The findings, as text.
  std::string report(const CodeObject& code, const KernelInfo& kernel, const CheckOptions& options) const;
};

const std::vector<Shipped>& shipped_files();

}  // namespace gcnkit::test
