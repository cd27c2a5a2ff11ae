// Loads a code object through ROCr.
#include <elf.h>

#include <algorithm>

#include <fmt/core.h>

#include "runtime/amd/launching.hpp"
#include "runtime/amd/opening.hpp"
#include "runtime/rocr/agent.hpp"
#include "runtime/rocr/launcher.hpp"

namespace gcnkit::rocr {
namespace {

/// ROCr 5 refuses code object version 6, which only adds generic processors to version 5.
constexpr std::byte abi_of_version_5{3};

}  // namespace

// Delegating makes the destructor run if a later step throws.
Executable::Executable(const Agent& agent, const CodeObject& code) : Executable(agent.gpu) {
  const std::string action = fmt::format("load '{}'", code.name());
  amd::check_compatible(agent.info.target, code);
  if (std::ranges::any_of(code.kernels(), [](const KernelInfo& kernel) { return kernel.catalyst.has_value(); })) {
    throw Error(
        ErrorCode::unsupported,
        fmt::format("cannot {}: ROCr cannot start a kernel as the Catalyst driver does; use --device drm", action));
  }
  check_not_lost(gpu_);
  elf_.assign(code.bytes().begin(), code.bytes().end());
  elf_[EI_ABIVERSION] = std::min(elf_[EI_ABIVERSION], abi_of_version_5);

  const Libhsa& api = hsa();
  hsa_profile_t profile{};
  api.check(api.hsa_agent_get_info(gpu_, HSA_AGENT_INFO_PROFILE, &profile), action);
  api.check(api.hsa_code_object_reader_create_from_memory(elf_.data(), elf_.size(), &reader_), action);
  api.check(api.hsa_executable_create_alt(profile, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable_),
            action);
  api.check(api.hsa_executable_load_agent_code_object(executable_, gpu_, reader_, nullptr, nullptr), action);
  api.check(api.hsa_executable_freeze(executable_, nullptr), action);
}

Executable::~Executable() {
  if (executable_.handle != 0) hsa().hsa_executable_destroy(executable_);
  if (reader_.handle != 0) hsa().hsa_code_object_reader_destroy(reader_);
}

uint64_t Executable::kernel_object(const KernelInfo& kernel) const {
  if (kernel.descriptor_address % amd::descriptor_alignment != 0) {
    throw Error(
        ErrorCode::unsupported,
        fmt::format("the descriptor of kernel '{}' must lie at a multiple of {} bytes; put .p2align 6 before it",
                    kernel.name, amd::descriptor_alignment));
  }
  const std::string action = fmt::format("find kernel '{}'", kernel.name);
  hsa_executable_symbol_t symbol{};
  uint64_t address = 0;
  hsa().check(hsa().hsa_executable_get_symbol_by_name(executable_, kernel.symbol.c_str(), &gpu_, &symbol), action);
  hsa().check(hsa().hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &address), action);
  return address;
}

}  // namespace gcnkit::rocr
