// Occupancy: how many workgroups of a kernel a chip holds at once.
//
// A workgroup lives on one compute unit (CU) and keeps its wave slots, registers, LDS and barrier until it ends. Each
// of these resources bounds the workgroups of a CU, and the tightest bound holds. A grid barrier hangs unless the whole
// grid is resident, so where the sources disagree, the smaller figure is taken.
#pragma once

#include <cstdint>

#include <gcnkit/code_object.hpp>
#include <gcnkit/kernel.hpp>

namespace gcnkit::detail {

/// The workgroups that an otherwise idle GCN chip holds at once. The registers come from COMPUTE_PGM_RSRC1.
Residency gcn_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                        uint32_t lds_bytes, bool trap_handler);

/// The part of gcn_residency that a grid barrier can count on. With Erratum::uneven_placement a workgroup can be left
/// waiting although there is room for it, so, as in ROCr, a CU of each shader engine is kept spare.
Residency assured_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                            uint32_t lds_bytes, bool trap_handler);

/// The assured residency beside the trap handler that ROCm installs on the chips that it supports.
Residency hsa_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                        uint32_t lds_bytes);

}  // namespace gcnkit::detail
