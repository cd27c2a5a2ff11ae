// The fields of a kernel descriptor, by the names in LLVM's AMDGPUUsage.
#pragma once

#include <cstdint>

namespace gcnkit::isa {

struct BitField {
  unsigned shift;
  unsigned width;

  constexpr uint32_t get(uint32_t word) const { return word >> shift & ((1U << width) - 1); }
  constexpr uint32_t put(uint32_t value) const { return (value & ((1U << width) - 1)) << shift; }
};

/// In the last dword of a buffer's descriptor.
inline constexpr BitField buffer_data_format{15, 4};

namespace rsrc1 {
inline constexpr BitField granulated_vgpr_count{0, 6};
inline constexpr BitField granulated_sgpr_count{6, 4};
inline constexpr BitField priority{10, 2};
inline constexpr BitField float_round_mode_32{12, 2};
inline constexpr BitField float_round_mode_16_64{14, 2};
inline constexpr BitField float_denorm_mode_32{16, 2};
inline constexpr BitField float_denorm_mode_16_64{18, 2};
inline constexpr BitField enable_dx10_clamp{21, 1};
inline constexpr BitField enable_ieee_mode{23, 1};
inline constexpr BitField fp16_overflow{26, 1};
/// What a descriptor must leave to the command processor: PRIV, DEBUG_MODE, BULKY and CDBG_USER.
inline constexpr uint32_t reserved = 1 << 20 | 1 << 22 | 1 << 24 | 1 << 25;
}  // namespace rsrc1

namespace rsrc2 {
inline constexpr BitField enable_private_segment{0, 1};
inline constexpr BitField user_sgpr_count{1, 5};
inline constexpr BitField enable_sgpr_workgroup_id{7, 3};  // a bit a dimension
inline constexpr BitField enable_sgpr_workgroup_info{10, 1};
inline constexpr BitField enable_vgpr_workitem_id{11, 2};
inline constexpr BitField granulated_lds_size{15, 9};
/// The command processor fills these in too: TRAP_PRESENT, two exceptions and the size of LDS.
inline constexpr uint32_t reserved = 1 << 6 | 3 << 13 | granulated_lds_size.put(UINT32_MAX);
}  // namespace rsrc2

/// The arguments that arrive in SGPRs, after the other user SGPRs. Both fields count dwords.
namespace kernarg_preload {
inline constexpr BitField length{0, 7};
inline constexpr BitField offset{7, 9};
/// Firmware that preloads starts a kernel this far past its entry. The code in between is for firmware that does not.
inline constexpr unsigned prologue_bytes = 256;
}  // namespace kernarg_preload

/// The fields of a wave's MODE register.
namespace mode {
inline constexpr BitField round_32{0, 2};
inline constexpr BitField round_16_64{2, 2};
inline constexpr BitField denormals_32{4, 2};
inline constexpr BitField denormals_16_64{6, 2};
inline constexpr BitField dx10_clamp{8, 1};
inline constexpr BitField ieee{9, 1};
inline constexpr BitField fp16_overflow{23, 1};
inline constexpr BitField gpr_indexing{27, 1};  ///< s_set_gpr_idx_on sets it.
inline constexpr BitField vskip{28, 1};
inline constexpr BitField branch_depth{29, 3};

constexpr uint32_t at_launch(uint32_t rsrc1) {
  constexpr BitField float_modes{12, 8};
  return float_modes.get(rsrc1) | dx10_clamp.put(rsrc1::enable_dx10_clamp.get(rsrc1)) |
         ieee.put(rsrc1::enable_ieee_mode.get(rsrc1)) | fp16_overflow.put(rsrc1::fp16_overflow.get(rsrc1));
}
}  // namespace mode

/// The user SGPRs in the order in which they are loaded, which is also their bit in kernel_code_properties.
enum class UserSgpr : uint8_t {
  private_segment_buffer,
  dispatch_ptr,
  queue_ptr,
  kernarg_segment_ptr,
  dispatch_id,
  flat_scratch_init,
  private_segment_size,
};
inline constexpr unsigned user_sgpr_kinds = 7;

constexpr unsigned dwords(UserSgpr kind) {
  return kind == UserSgpr::private_segment_buffer ? 4 : kind == UserSgpr::private_segment_size ? 1 : 2;
}

constexpr bool enabled(uint16_t properties, UserSgpr kind) {
  return (properties >> static_cast<unsigned>(kind) & 1) != 0;
}

/// The register in which an enabled user SGPR starts.
constexpr unsigned first_register(uint16_t properties, UserSgpr kind) {
  unsigned index = 0;
  for (unsigned earlier = 0; earlier < static_cast<unsigned>(kind); ++earlier) {
    if (enabled(properties, static_cast<UserSgpr>(earlier))) index += dwords(static_cast<UserSgpr>(earlier));
  }
  return index;
}

}  // namespace gcnkit::isa
