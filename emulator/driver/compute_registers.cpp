#include "emulator/driver/compute_registers.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include <fmt/core.h>

#include "asm/isa/features.hpp"
#include "emulator/driver/engines.hpp"

namespace gcnkit::sim {
namespace {

namespace pm4 = amd::pm4;
using amd::join_halves;

/// Mesa leaves unset the user SGPRs that a shader does not read. As an address, this value faults.
constexpr uint32_t unset_user_sgpr = 0xbadbad00;

void check_flaw(amd::ComputeFlaw flaw, const cpu::Dispatch& dispatch, uint32_t initiator) {
  using amd::ComputeFlaw;
  constexpr uint64_t largest_safe_group = 256, most_safe_groups = 4096;
  const uint64_t groups = detail::group_counts(dispatch.grid, dispatch.group).volume();
  if (flaw == ComputeFlaw::any_job ||
      (flaw == ComputeFlaw::large_groups && dispatch.group.volume() > largest_safe_group) ||
      (flaw == ComputeFlaw::many_groups && groups > most_safe_groups &&
       (initiator & pm4::use_thread_dimensions) == 0)) {
    throw Error("this dispatch can hang the compute rings of this chip");
  }
}

/// The registers that hold a mask of compute units, one for each shader engine.
std::vector<unsigned> mask_registers(const Model& model) {
  std::vector<unsigned> numbers;
  const auto add = [&](unsigned first, unsigned count) {
    for (unsigned i = 0; i < count; ++i) numbers.push_back(first + i);
  };
  add(pm4::static_thread_mgmt_se0, 2);
  if (!model.family.pm4.two_shader_engines) add(pm4::static_thread_mgmt_se2, 2);
  if (has(model.processor(), Feature::eight_shader_engines) && !has(model.processor(), Feature::several_dies)) {
    add(pm4::static_thread_mgmt_se4, 4);
  }
  return numbers;
}

}  // namespace

ComputeRegisters::ComputeRegisters(const Work& work) : work_(work) {
  if (!work.in_user_queue) return;
  for (const unsigned number : mask_registers(work.gpu.model)) set(number, std::array{UINT32_MAX});
  set(pm4::tg_chunk_size, std::array{0U});
}

void ComputeRegisters::set(uint32_t first, std::span<const uint32_t> values) {
  if (work_.on_graphics_ring && first + values.size() <= pm4::first_compute_register) {
    return;  // only drawing reads them
  }
  if (first < pm4::first_compute_register || first + values.size() > pm4::end_of_compute_registers) {
    throw_not_simulated(fmt::format("SH register {:#x}, which is not one of compute's,", first));
  }
  std::ranges::copy(values, &values_[first - pm4::first_compute_register]);
}

uint32_t ComputeRegisters::get(unsigned number) const {
  if (slot(number)) return *slot(number);
  throw Error(fmt::format("a dispatch needs SH register {:#x}, which the job has not set", number));
}

/// `size` is where the grid ends, though it may start past 0.
cpu::Dispatch ComputeRegisters::shape_of(std::span<const uint32_t, 3> size, uint32_t initiator) const {
  std::array<uint32_t, 3> group{}, grid{}, first{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const uint32_t threads = get(pm4::num_thread_x + axis);
    group[axis] = pm4::num_thread_full.get(threads);
    const uint32_t last = (initiator & pm4::partial_tg_en) != 0 ? pm4::num_thread_partial.get(threads) : group[axis];
    if (last == 0 || last > group[axis]) {
      throw Error(fmt::format("COMPUTE_NUM_THREAD is {:#x}, which is no size", threads));
    }
    const bool counts_items = (initiator & pm4::use_thread_dimensions) != 0;
    const uint64_t end = counts_items ? size[axis] : uint64_t{size[axis] - 1} * group[axis] + last;
    if (end > UINT32_MAX) throw_not_simulated("a dispatch of 2^32 or more work-items along an axis");
    if ((initiator & pm4::force_start_at_000) == 0) first[axis] = get(pm4::start_x + axis);
    grid[axis] = end - std::min(end, uint64_t{first[axis]} * group[axis]);
  }
  return {.grid = {grid[0], grid[1], grid[2]},
          .group = {group[0], group[1], group[2]},
          .first_group_id = {first[0], first[1], first[2]}};
}

void ComputeRegisters::load_program(cpu::Dispatch& dispatch) const {
  const Processor& processor = work_.gpu.model.processor();
  const uint32_t rsrc2 = get(pm4::pgm_rsrc2);
  dispatch.program.rsrc1 = get(pm4::pgm_rsrc1);
  dispatch.program.rsrc2 = rsrc2;
  if (has(processor, Feature::rsrc3)) dispatch.program.rsrc3 = get(pm4::pgm_rsrc3);
  if (pm4::rsrc2_trap_present.get(rsrc2) != 0 && !work_.in_user_queue) get(pm4::tba_lo);
  dispatch.lds_bytes = isa::rsrc2::granulated_lds_size.get(rsrc2) * processor.lds_granule();
  const size_t user_sgprs = std::min<size_t>(isa::rsrc2::user_sgpr_count.get(rsrc2), dispatch.user_sgprs.size());
  for (size_t i = 0; i < user_sgprs; ++i) dispatch.user_sgprs[i] = slot(pm4::user_data + i).value_or(unset_user_sgpr);
}

void ComputeRegisters::check_placement() const {
  const Processor& processor = work_.gpu.model.processor();
  const bool spreads_waves = pm4::force_simd_dist.get(get(pm4::resource_limits)) != 0 || work_.in_user_queue;
  if (amd::gws_needs_simd_dist(processor) && work_.gws_count != 0 && !spreads_waves) {
    throw Error(
        fmt::format("on {}, a dispatch with GWS needs FORCE_SIMD_DIST in COMPUTE_RESOURCE_LIMITS", processor.name));
  }
  if (has(processor, Feature::several_dies) && get(pm4::tg_chunk_size) != 0) {
    throw Error("a job runs on one die, so COMPUTE_TG_CHUNK_SIZE must be 0");
  }
}

/// A shader engine of a simulated chip may have more compute units than its mask has bits, which then repeat.
unsigned ComputeRegisters::unmasked_compute_units() const {
  const Model& model = work_.gpu.model;
  unsigned count = 0;
  for (unsigned engine = 0; const unsigned number : mask_registers(model)) {
    const uint32_t mask = get(number);
    if (engine++ >= model.engines_per_die()) continue;
    for (unsigned unit = 0; unit < model.units_per_engine(); ++unit) count += std::rotr(mask, unit) & 1;
  }
  return count;
}

uint64_t ComputeRegisters::dispatch(std::span<const uint32_t, 3> size, uint32_t initiator) const {
  const Processor& processor = work_.gpu.model.processor();
  if ((initiator & pm4::compute_shader_en) == 0) throw Error("a dispatch lacks COMPUTE_SHADER_EN");
  if ((initiator & pm4::ordered_append_enbl) != 0) throw_not_simulated("a dispatch with ordered append");
  if (std::ranges::count(size, 0U) != 0) return 0;
  cpu::Dispatch dispatch = shape_of(size, initiator);
  if (dispatch.grid.volume() == 0) return 0;
  load_program(dispatch);
  if (dispatch.group.volume() > max_group_size || dispatch.lds_bytes > processor.max_lds_bytes()) {
    throw Error("a dispatch has more work-items or LDS than a workgroup may");
  }
  check_placement();
  check_flaw(work_.flaw, dispatch, initiator);
  const bool has_scratch = isa::rsrc2::enable_private_segment.get(dispatch.program.rsrc2) != 0;
  const uint32_t tmpring_size = has_scratch ? get(pm4::tmpring_size) : 0;
  if (has(processor, Feature::architected_scratch) && tmpring_size != 0) {
    dispatch.scratch_address = join_halves(get(pm4::dispatch_scratch_base), get(pm4::dispatch_scratch_base + 1))
                               << pm4::pgm_address_shift;
  }
  Work masked = work_;
  masked.compute_units = std::min(work_.compute_units, unmasked_compute_units());
  const uint64_t entry = join_halves(get(pm4::pgm_lo), get(pm4::pgm_hi)) << pm4::pgm_address_shift;
  work_.gpu.run(masked, entry, dispatch, tmpring_size, /*dies=*/1);
  return dispatch.grid.volume();
}

}  // namespace gcnkit::sim
