// The formats that `drm` writes and the simulated driver reads. The GPU has two kinds of engine, each with a language:
// PM4 for the command processor, and SDMA (system DMA) for the copy engines. The names are those of Linux's sid.h,
// vid.h and soc15d.h.
#pragma once

#include <cstdint>

#include "asm/isa/descriptor.hpp"

namespace gcnkit::amd {

using isa::BitField;

constexpr uint32_t low_half(uint64_t value) { return static_cast<uint32_t>(value); }
constexpr uint32_t high_half(uint64_t value) { return static_cast<uint32_t>(value >> 32); }
constexpr uint64_t join_halves(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }

namespace pm4 {

// A packet is a header and `count` + 1 dwords.
inline constexpr BitField predicated{0, 1};
inline constexpr BitField compute_shader{1, 1};
inline constexpr BitField opcode{8, 8};
inline constexpr BitField count{16, 14};
inline constexpr BitField type{30, 2};
inline constexpr uint32_t command_type = 3;

/// A NOP with the largest count is taken to have no body.
inline constexpr uint32_t filler = 0xffff1000;

enum class Opcode : uint8_t {
  nop = 0x10,
  set_base = 0x11,
  dispatch_direct = 0x15,
  dispatch_indirect = 0x16,
  set_predication = 0x20,
  cond_exec = 0x22,
  pred_exec = 0x23,
  context_control = 0x28,
  write_data = 0x37,
  wait_reg_mem = 0x3c,
  indirect_buffer = 0x3f,
  copy_data = 0x40,
  cp_dma = 0x41,
  pfp_sync_me = 0x42,
  surface_sync = 0x43,
  event_write = 0x46,
  event_write_eop = 0x47,
  event_write_eos = 0x48,
  release_mem = 0x49,
  dma_data = 0x50,
  acquire_mem = 0x58,
  set_sh_reg = 0x76,
  set_sh_reg_index = 0x9b,
};

/// COMPUTE_* registers, as SET_SH_REG numbers them.
enum Register : uint16_t {
  first_compute_register = 0x200,
  start_x = 0x204,
  num_thread_x = 0x207,
  max_wave_id = 0x20b,  ///< only on gfx6
  pgm_lo = 0x20c,
  pgm_hi = 0x20d,
  tba_lo = 0x20e,                 ///< the trap handler's address
  dispatch_scratch_base = 0x210,  ///< with Feature::architected_scratch; two registers, shifted as pgm_lo is
  pgm_rsrc1 = 0x212,
  pgm_rsrc2 = 0x213,
  resource_limits = 0x215,
  static_thread_mgmt_se0 = 0x216,
  tmpring_size = 0x218,
  static_thread_mgmt_se2 = 0x219,  ///< from gfx7
  static_thread_mgmt_se4 = 0x225,  ///< with Feature::eight_shader_engines
  tg_chunk_size = 0x227,  ///< with Feature::several_dies: the workgroups that a die takes in turn, or 0 for all
  pgm_rsrc3 = 0x22d,      ///< with Feature::rsrc3
  user_data = 0x240,
  end_of_compute_registers = 0x280,
};

inline constexpr unsigned pgm_address_shift = 8;
inline constexpr BitField rsrc2_trap_present{6, 1};
inline constexpr BitField num_thread_full{0, 16};
inline constexpr BitField num_thread_partial{16, 16};
inline constexpr BitField tmpring_waves{0, 12};
inline constexpr BitField tmpring_wave_size{12, 13};

// The fields of COMPUTE_RESOURCE_LIMITS.
inline constexpr BitField simd_dest_cntl{22, 1};   ///< It spreads a workgroup's waves evenly over the SIMDs.
inline constexpr BitField force_simd_dist{23, 1};  ///< It spreads successive workgroups over them too.

/// The bits of COMPUTE_DISPATCH_INITIATOR.
enum Initiator : uint8_t {
  compute_shader_en = 1 << 0,
  partial_tg_en = 1 << 1,
  force_start_at_000 = 1 << 2,
  ordered_append_enbl = 1 << 3,
  use_thread_dimensions = 1 << 5,
};

// The first dword of COPY_DATA and of WRITE_DATA.
inline constexpr BitField source_select{0, 4};
inline constexpr BitField destination_select{8, 4};
inline constexpr BitField copy_64_bits{16, 1};
inline constexpr BitField write_confirm{20, 1};
inline constexpr uint32_t to_memory = 5;
inline constexpr uint32_t from_immediate = 5;
inline constexpr uint32_t from_gpu_clock = 9;

}  // namespace pm4

namespace sdma {

inline constexpr BitField opcode{0, 8};
inline constexpr BitField sub_opcode{8, 8};

enum class Opcode : uint8_t {
  nop = 0,
  copy = 1,
  write = 2,
  fence = 5,
  trap = 6,
  poll_regmem = 8,
  atomic = 10,
  constant_fill = 11,
  timestamp = 13,
};

// gfx6 has an older engine, with a header of its own.
inline constexpr BitField gfx6_count{0, 20};
inline constexpr BitField gfx6_counts_bytes{26, 1};
inline constexpr BitField gfx6_opcode{28, 4};
inline constexpr uint32_t gfx6_copy = 3;
inline constexpr uint32_t gfx6_nop = 15;

}  // namespace sdma

/// The answer to AMDGPU_INFO_GPUVM_FAULT, a query of Linux 6.7, which is newer than Debian 12's headers.
struct VmFault {
  static constexpr uint32_t query = 0x23;

  bool operator==(const VmFault&) const = default;

  uint64_t address = 0;
  uint32_t status = 0;
  uint32_t hub = 0;
};

}  // namespace gcnkit::amd
