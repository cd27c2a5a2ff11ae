#pragma once

#include <cstdint>

#include <gcnkit/code_object.hpp>
#include <gcnkit/kernel.hpp>

namespace gcnkit::detail {

/// The workgroups that an otherwise idle GCN chip holds at once. The registers come from COMPUTE_PGM_RSRC1.
Residency gcn_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                        uint32_t lds_bytes, bool trap_handler);

/// The same, with the trap handler that ROCm installs on the chips that it supports.
Residency hsa_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                        uint32_t lds_bytes);

}  // namespace gcnkit::detail
