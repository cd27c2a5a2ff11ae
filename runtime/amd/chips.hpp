// What a driver must know of a GPU beyond its instruction set. `drm`, `rocr` and the simulated driver all read the two
// tables in chips.cpp, and none of them compares a generation or a processor's name.
#pragma once

#include <cstdint>
#include <string_view>

#include <gcnkit/target.hpp>

#include "runtime/amd/packets.hpp"

namespace gcnkit::amd {

/// A version of PM4, the language of the command processor.
struct Pm4Version {
  uint32_t filler;            ///< a packet of one dword that does nothing
  bool two_shader_engines;    ///< It has two masks of compute units, and COMPUTE_MAX_WAVE_ID among compute's registers.
  bool acquire_mem;           ///< It has ACQUIRE_MEM, a packet that invalidates caches.
  bool surface_sync;          ///< The graphics ring invalidates them with SURFACE_SYNC.
  bool writes_back_l2;        ///< Those packets have a bit that writes the L2 cache back.
  uint32_t whole_range_high;  ///< the high dword of the size that covers every address
  BitField dma_bytes;         ///< the size of a copy or a fill by the command processor
  bool short_conditions;      ///< COND_EXEC has no dword of flags.
  bool short_predicates;      ///< SET_PREDICATION has its operation and the top of its address in one dword.
};

/// A version of SDMA, the language of the copy engines.
struct SdmaVersion {
  bool gfx6_packets = false;      ///< The engine is SDMA's forerunner, whose packets have none of the fields below.
  BitField byte_count{};          ///< the size of a linear copy or a fill
  BitField write_count{};         ///< the size of a write, in dwords
  uint32_t count_bias = 0;        ///< A packet holds a size less this.
  BitField window_pitch{};        ///< the distance between the rows of a sub-window copy
  uint32_t window_size_bias = 0;  ///< A packet holds a window's extents less this.
  bool trap_has_context = false;  ///< A trap has a second dword.
};

/// How a program tells a queue of new packets. The numbers are those of KFD's topology.
enum class Doorbell : uint8_t {
  doubled_ring,  ///< A doorbell has 32 bits, and the ring of packets must be mapped twice in a row.
  narrow,        ///< It has 32 bits, and the queue's id says where it lies.
  wide,          ///< It has 64 bits, and the driver says where it lies.
};

/// What KFD, the compute half of the amdgpu driver, offers. ROCr reaches a GPU only through it.
struct KfdSupport {
  bool supported = false;
  Doorbell doorbell = Doorbell::narrow;
  unsigned firmware_version = 0;  ///< a recent one
  bool gws = false;               ///< With recent firmware, a queue can own the GWS resources.
  bool queue_exceptions = false;  ///< Recent firmware reports a queue's errors to the driver.
  bool vendor_packets = false;    ///< AMD's own AQL packets have formats. Without them, such a slot holds bare PM4.
  bool xnack_per_process = false;
};

/// How images are laid out. Mesa and ROCr ask, whether or not a program has any.
struct Tiling {
  uint32_t address_config;  ///< GB_ADDR_CONFIG
  bool has_tables;          ///< Tables of modes say the rest.
};

/// What the amdgpu driver offers through a render node, which is how libdrm reaches a GPU.
struct RenderSupport {
  bool gws;                ///< A job can own the GWS resources.
  bool reports_faults;     ///< From Linux 6.7, a program can ask for the address of its last memory fault.
  bool faults_hang;        ///< A memory fault hangs the job. Elsewhere the access goes to a dummy page.
  bool kills_waves_first;  ///< When a graphics job times out, the driver tries that before it blames the context.
};

/// The processors that the drivers treat alike.
struct ChipFamily {
  std::string_view processors;  ///< their names, separated by spaces
  unsigned address_bits;        ///< the width of a program's GPU addresses
  Pm4Version pm4;
  SdmaVersion sdma;
  RenderSupport render;
  KfdSupport kfd;
  Tiling tiling;
};

/// Throws Error for a processor that has no row.
const ChipFamily& family_of(const Processor& processor);

/// Linux sets FORCE_SIMD_DIST for the queues that own GWS on such a chip, so a job has to do so itself.
bool gws_needs_simd_dist(const Processor& processor);

/// What can hang a chip's compute rings. Mesa works round the same three.
enum class ComputeFlaw : uint8_t {
  none,
  large_groups,  ///< a workgroup of over 256 work-items, beside other work
  many_groups,   ///< a grid of over 4096 workgroups, unless it is given in work-items
  any_job,
};

/// The version of one of a chip's blocks.
struct BlockVersion {
  uint8_t major = 0, minor = 0, revision = 0;
};

/// What a chip says of itself in its table of "IP discovery". Earlier chips have none, and so all zeros.
struct Discovery {
  BlockVersion compute{}, copy{}, bus{};
};

/// How Linux identifies a chip. Several chips may have one processor.
struct Chip {
  std::string_view name;
  std::string_view processor;
  uint32_t linux_family;    ///< AMDGPU_FAMILY_*
  uint32_t first_revision;  ///< its external revisions run up to the next chip's
  uint16_t pci_id;          ///< the id of one product
  uint32_t revision;        ///< that product's external revision
  ComputeFlaw flaw = ComputeFlaw::none;
  Discovery discovery{};
};

/// The first chip that has the processor. Throws Error if Linux knows none.
const Chip& chip_of(const Processor& processor);

/// The result is null if the chip is unknown.
const Chip* find_chip(uint32_t linux_family, uint32_t external_revision);

}  // namespace gcnkit::amd
