#include "runtime/drm/commands.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "asm/isa/features.hpp"
#include "asm/support/assert.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit::drm {
namespace {

using amd::high_half;
using amd::low_half;
namespace pm4 = amd::pm4;
namespace sdma = amd::sdma;

/// The engines fetch whole groups of this many dwords.
constexpr size_t fetch_dwords = 8;

// The bits of CP_COHER_CNTL, which says what to do to the caches.
constexpr uint32_t write_back_l2 = 1 << 18;
constexpr uint32_t invalidate_l1 = 1 << 22;
constexpr uint32_t invalidate_l2 = 1 << 23;
constexpr uint32_t invalidate_scalar_cache = 1 << 27;
constexpr uint32_t invalidate_instruction_cache = 1 << 29;
constexpr uint32_t poll_interval = 10;

// EVENT_WRITE: the events that wait for the end of compute shaders, and of graphics ones.
constexpr uint32_t partial_flush_index = 4 << 8;
constexpr uint32_t cs_partial_flush = 0x07 | partial_flush_index;
constexpr uint32_t ps_partial_flush = 0x10 | partial_flush_index;

/// CONTEXT_CONTROL: neither load registers from memory nor shadow them there.
constexpr uint32_t enable_nothing = 1U << 31;

constexpr uint32_t every_cu = 0xffffffff;
constexpr uint32_t gfx6_default_max_wave_id = 0x190;

/// Every version of the copy engine can move this much with one packet.
constexpr uint64_t bytes_per_copy = 1 << 19;

void pad(std::vector<uint32_t>& words, uint32_t filler) { words.resize(align_up(words.size(), fetch_dwords), filler); }

uint32_t resource_limits_for(const Processor& processor, const detail::Launch& launch) {
  const bool waves_wait_for_others = launch.cooperative || launch.uses_gws;
  return pm4::simd_dest_cntl.put(detail::waves_in(launch.group) % simds_per_cu == 0 ? 1 : 0) |
         pm4::force_simd_dist.put(waves_wait_for_others && amd::gws_needs_simd_dist(processor) ? 1 : 0);
}

}  // namespace

ComputeCommands::ComputeCommands(const Card& card)
    : card_(card), processor_(card.processor()), version_(card.family().pm4) {
  if (card.launch_engine() == AMDGPU_HW_IP_GFX) take_over_graphics_ring();
  invalidate_caches();
  set(pm4::start_x, {0, 0, 0});
  set(pm4::static_thread_mgmt_se0, {every_cu, every_cu});
  if (version_.two_shader_engines) {
    set(pm4::max_wave_id, {gfx6_default_max_wave_id});
  } else {
    set(pm4::static_thread_mgmt_se2, {every_cu, every_cu});
  }
  if (has(processor_, Feature::several_dies)) {
    set(pm4::tg_chunk_size, {0});
  } else if (has(processor_, Feature::eight_shader_engines)) {
    set(pm4::static_thread_mgmt_se4, {every_cu, every_cu, every_cu, every_cu});
  }
}

void ComputeCommands::dispatch(const detail::Launch& launch, const DispatchState& state) {
  set_program(launch, state);
  std::array<uint32_t, 3> threads{};
  uint32_t initiator = pm4::compute_shader_en | pm4::force_start_at_000;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const uint32_t last = (launch.grid[axis] - 1) % launch.group[axis] + 1;
    threads[axis] = pm4::num_thread_full.put(launch.group[axis]) | pm4::num_thread_partial.put(last);
    if (last != launch.group[axis]) initiator |= pm4::partial_tg_en;
  }
  set(pm4::num_thread_x, {threads[0], threads[1], threads[2]});

  const bool in_threads = card_.flaw == amd::ComputeFlaw::many_groups;
  if (in_threads) initiator |= pm4::use_thread_dimensions;
  const Dim3 size = in_threads ? launch.grid : detail::group_counts(launch.grid, launch.group);
  packet(pm4::Opcode::dispatch_direct, {size.x, size.y, size.z, initiator});
  packet(pm4::Opcode::event_write, {cs_partial_flush});
}

void ComputeCommands::write_timestamp(uint64_t address) {
  const uint32_t control = pm4::source_select.put(pm4::from_gpu_clock) | pm4::destination_select.put(pm4::to_memory) |
                           pm4::copy_64_bits.put(1) | pm4::write_confirm.put(1);
  packet(pm4::Opcode::copy_data, {control, 0, 0, low_half(address), high_half(address)});
}

std::vector<uint32_t> ComputeCommands::finish() {
  pad(words_, version_.filler);
  return std::move(words_);
}

void ComputeCommands::packet(pm4::Opcode opcode, std::initializer_list<uint32_t> start,
                             std::span<const uint32_t> rest) {
  const bool concerns_shaders = opcode == pm4::Opcode::set_sh_reg || opcode == pm4::Opcode::dispatch_direct;
  words_.push_back(pm4::type.put(pm4::command_type) | pm4::count.put(start.size() + rest.size() - 1) |
                   pm4::opcode.put(static_cast<uint32_t>(opcode)) | pm4::compute_shader.put(concerns_shaders ? 1 : 0));
  words_.insert(words_.end(), start);
  words_.insert(words_.end(), rest.begin(), rest.end());
}

void ComputeCommands::set(pm4::Register first, std::initializer_list<uint32_t> values) {
  packet(pm4::Opcode::set_sh_reg, {first}, values);
}

/// The job before may still be running, and a large workgroup is safe only alone.
void ComputeCommands::take_over_graphics_ring() {
  packet(pm4::Opcode::context_control, {enable_nothing, enable_nothing});
  packet(pm4::Opcode::event_write, {ps_partial_flush});
  packet(pm4::Opcode::event_write, {cs_partial_flush});
}

void ComputeCommands::invalidate_caches() {
  const uint32_t actions = invalidate_l1 | invalidate_l2 | invalidate_scalar_cache | invalidate_instruction_cache |
                           (version_.writes_back_l2 ? write_back_l2 : 0);
  if (card_.launch_engine() == AMDGPU_HW_IP_GFX && version_.surface_sync) {
    return packet(pm4::Opcode::surface_sync, {actions, UINT32_MAX, 0, poll_interval});
  }
  GCNKIT_ASSERT(version_.acquire_mem);
  packet(pm4::Opcode::acquire_mem, {actions, UINT32_MAX, version_.whole_range_high, 0, 0, poll_interval});
}

void ComputeCommands::set_program(const detail::Launch& launch, const DispatchState& state) {
  const KernelDescriptor& descriptor = launch.kernel->descriptor;
  const uint32_t granules = align_up(launch.lds_bytes, processor_.lds_granule()) / processor_.lds_granule();
  const uint64_t entry = state.entry >> pm4::pgm_address_shift;
  set(pm4::pgm_lo, {low_half(entry), high_half(entry)});
  // Old compilers set TRAP_PRESENT, though it is reserved.
  set(pm4::pgm_rsrc1,
      {descriptor.compute_pgm_rsrc1 & ~isa::rsrc1::reserved,
       (descriptor.compute_pgm_rsrc2 & ~isa::rsrc2::reserved) | isa::rsrc2::granulated_lds_size.put(granules)});
  if (has(processor_, Feature::rsrc3)) set(pm4::pgm_rsrc3, {descriptor.compute_pgm_rsrc3});
  set(pm4::resource_limits, {resource_limits_for(processor_, launch)});
  set(pm4::tmpring_size, {state.tmpring_size});
  if (has(processor_, Feature::architected_scratch)) {
    const uint64_t scratch = state.scratch_address >> pm4::pgm_address_shift;
    set(pm4::dispatch_scratch_base, {low_half(scratch), high_half(scratch)});
  }
  packet(pm4::Opcode::set_sh_reg, {pm4::user_data}, state.user_sgprs);
}

std::vector<uint32_t> copy_commands(const amd::SdmaVersion& version, uint64_t destination, uint64_t source,
                                    uint64_t size) {
  std::vector<uint32_t> words;
  for (uint64_t done = 0; done < size; done += bytes_per_copy) {
    const uint32_t count = std::min(bytes_per_copy, size - done);
    const uint64_t to = destination + done;
    const uint64_t from = source + done;
    if (version.gfx6_packets) {
      const uint32_t header =
          sdma::gfx6_opcode.put(sdma::gfx6_copy) | sdma::gfx6_counts_bytes.put(1) | sdma::gfx6_count.put(count);
      words.insert(words.end(), {header, low_half(to), low_half(from), high_half(to), high_half(from)});
    } else {
      words.insert(words.end(), {static_cast<uint32_t>(sdma::Opcode::copy), count - version.count_bias, 0,
                                 low_half(from), high_half(from), low_half(to), high_half(to)});
    }
  }
  pad(words, version.gfx6_packets ? sdma::gfx6_opcode.put(sdma::gfx6_nop) : 0);
  return words;
}

}  // namespace gcnkit::drm
