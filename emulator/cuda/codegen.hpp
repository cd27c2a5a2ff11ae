#pragma once

#include <string>

#include "emulator/lifter/source.hpp"

namespace gcnkit::cuda {

inline constexpr const char* kernel_name = "gcn_kernel";
inline constexpr const char* slot_table_name = "gcn_slots";
/// The start of the name of each function that a very long kernel is cut into.
inline constexpr const char* segment_name = "gcn_segment";
/// A variable that exists only if the kernel neither reads its launch block nor waits for other waves.
inline constexpr const char* self_contained_name = "gcn_self_contained";
/// PTX that needs no tensor cores is for the oldest GPUs that schedule threads independently. The driver compiles it
/// for any later one.
inline constexpr int oldest_compute_capability = 70;

/// PTX in which a warp runs a wave and a block a workgroup. None of the source's own text goes into it. Throws Error.
std::string generate_ptx(const lifter::Source& source, int compute_capability = oldest_compute_capability);

}  // namespace gcnkit::cuda
