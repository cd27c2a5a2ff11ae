// The command processor: PM4 packets set its registers, and a dispatch packet starts the kernel that they describe.
#include <algorithm>

#include <fmt/core.h>

#include "asm/isa/features.hpp"
#include "emulator/driver/engines.hpp"

namespace gcnkit::sim {
namespace {

namespace pm4 = amd::pm4;
using amd::join_halves;
using pm4::Opcode;

constexpr unsigned max_nesting = 2;
constexpr isa::BitField indirect_buffer_size{0, 20};
constexpr isa::BitField indirect_buffer_chain{20, 1};
constexpr isa::BitField write_one_address{16, 1};
constexpr isa::BitField release_interrupt_select{24, 3};
constexpr isa::BitField release_data_select{29, 3};
constexpr isa::BitField register_number{0, 16};

/// The fewest dwords after the header.
size_t least_body(Opcode opcode) {
  switch (opcode) {
    case Opcode::indirect_buffer: return 3;
    case Opcode::dispatch_direct:
    case Opcode::surface_sync:
    case Opcode::write_data: return 4;
    case Opcode::copy_data: return 5;
    case Opcode::acquire_mem:
    case Opcode::release_mem: return 6;
    default: return 1;
  }
}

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

}  // namespace

void Pm4Processor::run(std::span<const uint32_t> words, unsigned depth) {
  while (!words.empty()) {
    const uint32_t header = words.front();
    words = words.subspan(1);
    if (header == pm4::filler || header == version().filler) continue;
    const auto opcode = static_cast<Opcode>(pm4::opcode.get(header));
    const size_t size = pm4::count.get(header) + 1;
    if (pm4::type.get(header) != pm4::command_type || size > words.size() || size < least_body(opcode)) {
      throw Error(fmt::format("the PM4 packet with header {:#010x} is malformed", header));
    }
    execute(opcode, words.first(size), depth);
    words = words.subspan(size);
  }
}

void Pm4Processor::execute(Opcode opcode, Body body, unsigned depth) {
  switch (opcode) {
    case Opcode::nop:
    case Opcode::context_control:
    case Opcode::surface_sync: return;  // a dispatch has ended before the next packet is read
    case Opcode::event_write:
      if (body.size() > 1) throw_not_simulated("an EVENT_WRITE that writes to memory");
      return;
    case Opcode::acquire_mem:
      if (!version().acquire_mem) throw Error("this chip has no ACQUIRE_MEM packet");
      return;
    case Opcode::set_sh_reg: return set_registers(body);
    case Opcode::dispatch_direct: return dispatch(body);
    case Opcode::copy_data: return copy_data(body);
    case Opcode::indirect_buffer:
      if (indirect_buffer_chain.get(body[2]) != 0) throw_not_simulated("a chained INDIRECT_BUFFER");
      if (depth == max_nesting) throw Error("INDIRECT_BUFFER packets nest too deeply");
      return run(work_.memory.array<const uint32_t>(join_halves(body[0], body[1]), indirect_buffer_size.get(body[2])),
                 depth + 1);
    case Opcode::write_data:
      if (pm4::destination_select.get(body[0]) != pm4::to_memory || write_one_address.get(body[0]) != 0) break;
      std::ranges::copy(body.subspan(3),
                        work_.memory.array<uint32_t>(join_halves(body[1], body[2]), body.size() - 3).begin());
      return;
    case Opcode::release_mem:
      if (release_data_select.get(body[1]) == 0 && release_interrupt_select.get(body[1]) == 0) return;
      throw_not_simulated("a RELEASE_MEM that writes to memory or interrupts");
  }
  throw_not_simulated(fmt::format("PM4 packet {:#04x} (first dword {:#x})", static_cast<int>(opcode), body[0]));
}

void Pm4Processor::set_registers(Body body) {
  const uint32_t first = register_number.get(body[0]);
  if (first < pm4::first_compute_register || first + body.size() - 1 > pm4::end_of_compute_registers) {
    throw Error(ErrorCode::unsupported,
                fmt::format("SET_SH_REG of register {:#x} is not simulated: it is not one of compute's", first));
  }
  std::ranges::copy(body.subspan(1), &registers_[first - pm4::first_compute_register]);
}

uint32_t Pm4Processor::get(unsigned number) const {
  if (const auto value = registers_[number - pm4::first_compute_register]) return *value;
  throw Error(fmt::format("a dispatch needs SH register {:#x}, which the job has not set", number));
}

void Pm4Processor::check_set(unsigned first, unsigned count) const {
  for (unsigned number = first; number < first + count; ++number) get(number);
}

cpu::Dispatch Pm4Processor::shape_of(Body body) const {
  const uint32_t initiator = body[3];
  std::array<uint32_t, 3> group{};
  std::array<uint32_t, 3> grid{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    if ((initiator & pm4::force_start_at_000) == 0 && get(pm4::start_x + axis) != 0) {
      throw_not_simulated("a dispatch that starts past workgroup 0");
    }
    const uint32_t threads = get(pm4::num_thread_x + axis);
    group[axis] = pm4::num_thread_full.get(threads);
    const uint32_t last = (initiator & pm4::partial_tg_en) != 0 ? pm4::num_thread_partial.get(threads) : group[axis];
    if (last == 0 || last > group[axis]) {
      throw Error(fmt::format("COMPUTE_NUM_THREAD is {:#x}, which is no size", threads));
    }
    grid[axis] = (initiator & pm4::use_thread_dimensions) != 0 ? body[axis] : (body[axis] - 1) * group[axis] + last;
  }
  return {.grid = {grid[0], grid[1], grid[2]}, .group = {group[0], group[1], group[2]}};
}

void Pm4Processor::load_program(cpu::Dispatch& dispatch) const {
  const Processor& processor = work_.gpu.model.processor();
  const uint32_t rsrc2 = get(pm4::pgm_rsrc2);
  dispatch.program.rsrc1 = get(pm4::pgm_rsrc1);
  dispatch.program.rsrc2 = rsrc2;
  if (has(processor, Feature::rsrc3)) dispatch.program.rsrc3 = get(pm4::pgm_rsrc3);
  if (pm4::rsrc2_trap_present.get(rsrc2) != 0) check_set(pm4::tba_lo);
  dispatch.lds_bytes = isa::rsrc2::granulated_lds_size.get(rsrc2) * processor.lds_granule();
  const size_t user_sgprs = std::min<size_t>(isa::rsrc2::user_sgpr_count.get(rsrc2), dispatch.user_sgprs.size());
  for (size_t i = 0; i < user_sgprs; ++i) dispatch.user_sgprs[i] = get(pm4::user_data + i);
}

void Pm4Processor::dispatch(Body body) {
  const Processor& processor = work_.gpu.model.processor();
  const uint32_t initiator = body[3];
  if ((initiator & pm4::compute_shader_en) == 0) throw Error("a dispatch lacks COMPUTE_SHADER_EN");
  if (std::ranges::count(body.first(3), 0U) != 0) return;
  cpu::Dispatch dispatch = shape_of(body);
  load_program(dispatch);
  if (dispatch.group.volume() > max_group_size || dispatch.lds_bytes > processor.max_lds_bytes()) {
    throw Error("a dispatch has more work-items or LDS than a workgroup may");
  }
  const bool spreads_waves = pm4::force_simd_dist.get(get(pm4::resource_limits)) != 0;
  if (amd::gws_needs_simd_dist(processor) && work_.gws_count != 0 && !spreads_waves) {
    throw Error(
        fmt::format("on {}, a dispatch with GWS needs FORCE_SIMD_DIST in COMPUTE_RESOURCE_LIMITS", processor.name));
  }
  check_set(pm4::static_thread_mgmt_se0, 2);
  if (!version().two_shader_engines) check_set(pm4::static_thread_mgmt_se2, 2);
  if (has(processor, Feature::several_dies)) {
    if (get(pm4::tg_chunk_size) != 0) throw Error("a job runs on one die, so COMPUTE_TG_CHUNK_SIZE must be 0");
  } else if (has(processor, Feature::eight_shader_engines)) {
    check_set(pm4::static_thread_mgmt_se4, 4);
  }
  if (has(processor, Feature::architected_scratch) && get(pm4::tmpring_size) != 0) {
    dispatch.scratch_address = join_halves(get(pm4::dispatch_scratch_base), get(pm4::dispatch_scratch_base + 1))
                               << pm4::pgm_address_shift;
  }
  check_flaw(work_.flaw, dispatch, initiator);
  const uint64_t entry = join_halves(get(pm4::pgm_lo), get(pm4::pgm_hi)) << pm4::pgm_address_shift;
  work_.gpu.run(work_, entry, dispatch, get(pm4::tmpring_size), /*dies=*/1);
}

void Pm4Processor::copy_data(Body body) {
  const uint32_t source = pm4::source_select.get(body[0]);
  if (pm4::destination_select.get(body[0]) != pm4::to_memory ||
      (source != pm4::from_gpu_clock && source != pm4::from_immediate)) {
    throw_not_simulated(fmt::format("COPY_DATA with control {:#x}", body[0]));
  }
  const uint64_t value = source == pm4::from_gpu_clock ? SimulatedGpu::clock() : join_halves(body[1], body[2]);
  const uint64_t address = join_halves(body[3], body[4]);
  if (pm4::copy_64_bits.get(body[0]) != 0) {
    work_.memory.at<uint64_t>(address) = value;
  } else {
    work_.memory.at<uint32_t>(address) = amd::low_half(value);
  }
}

}  // namespace gcnkit::sim
