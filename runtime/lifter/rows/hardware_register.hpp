#pragma once

namespace gcnkit::lifter::hwreg {

inline constexpr unsigned trapsts = 3;
inline constexpr unsigned trapsts_mem_viol_bit = 8;

}  // namespace gcnkit::lifter::hwreg
