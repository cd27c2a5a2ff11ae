#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "runtime/rocr/agent.hpp"

namespace gcnkit::rocr {

/// A code object that ROCr has loaded on a GPU.
class Executable {
 public:
  /// Throws Error.
  Executable(const Agent& agent, const CodeObject& code);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  /// The address of a kernel's descriptor. Throws Error.
  uint64_t kernel_object(const KernelInfo& kernel) const;

 private:
  explicit Executable(hsa_agent_t gpu) : gpu_(gpu) {}

  hsa_agent_t gpu_;
  std::vector<std::byte> elf_;  // ROCr keeps pointers into it
  hsa_code_object_reader_t reader_{};
  hsa_executable_t executable_{};
};

}  // namespace gcnkit::rocr
