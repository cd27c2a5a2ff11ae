#pragma once

#include <cstdint>

#include <gcnkit/code_object.hpp>
#include <gcnkit/kernel.hpp>

namespace gcnkit::detail {

/// The workgroups that an otherwise idle GCN chip holds at once. The registers come from COMPUTE_PGM_RSRC1.
Residency gcn_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                        uint32_t lds_bytes, bool trap_handler);

/// Whether the chip's launcher can leave a workgroup waiting although there is room for it, so that a grid barrier
/// hangs. Against that, Linux forces waves to spread over the SIMDs, and ROCr keeps a CU of each shader engine spare.
bool places_groups_unevenly(const Processor& processor);

/// The part of gcn_residency that a grid barrier can count on.
Residency assured_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                            uint32_t lds_bytes, bool trap_handler);

/// The same, with the trap handler that ROCm installs on the chips that it supports.
Residency hsa_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                        uint32_t lds_bytes);

}  // namespace gcnkit::detail
