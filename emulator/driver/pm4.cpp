// The packets and their fields are those of Linux's soc15d.h and Mesa's sid.h.
#include "emulator/driver/pm4.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include <fmt/core.h>

#include "emulator/driver/engines.hpp"

namespace gcnkit::sim {
namespace {

namespace pm4 = amd::pm4;
using amd::join_halves;
using isa::BitField;
using pm4::Opcode;

/// The packets that draw, or that save what drawing has written.
constexpr std::array<uint8_t, 10> drawing_opcodes{0x24, 0x25, 0x27, 0x2c, 0x2d, 0x2e, 0x30, 0x34, 0x35, 0x38};
/// The packets of the graphics ring that matter only to drawing: CLEAR_STATE, those about indices and instances,
/// and those that set context registers.
constexpr std::array<uint8_t, 8> drawing_state_opcodes{0x12, 0x13, 0x26, 0x2a, 0x2f, 0x51, 0x69, 0x9f};
/// The packets that set the registers of the whole chip, none of which the simulation has.
constexpr std::array<uint8_t, 3> configuring_opcodes{0x68, 0x79, 0x7a};

constexpr unsigned max_nesting = 2;
constexpr BitField indirect_buffer_size{0, 20};
constexpr BitField indirect_buffer_chain{20, 1};
constexpr BitField register_number{0, 16};
constexpr BitField short_address_high{0, 16};
constexpr BitField skipped_dwords{0, 14};
constexpr BitField for_first_die{24, 1};

// SET_BASE.
constexpr BitField base_index{0, 4};
constexpr uint32_t base_of_indirect_arguments = 1;

// SET_PREDICATION.
constexpr BitField predicate_address_high{0, 8};
constexpr BitField predicate_runs_if_set{8, 1};
constexpr BitField predicate_operation{16, 3};
enum PredicateOperation : uint8_t { no_predicate = 0, boolean_64 = 3, boolean_32 = 4 };

// WAIT_REG_MEM.
constexpr BitField wait_comparison{0, 3};
constexpr BitField wait_for_memory{4, 2};
constexpr BitField wait_after_writing{6, 2};

// COPY_DATA and WRITE_DATA.
constexpr BitField write_one_address{16, 1};
enum DataPlace : uint8_t { in_register = 0, in_memory = 1, in_l2 = 2 };
constexpr uint32_t first_sh_register = 0x2c00;

// CP_DMA and DMA_DATA.
constexpr BitField dma_destination{20, 2};
constexpr BitField dma_source{29, 2};
constexpr BitField dma_address_modes{26, 4};  // registers, or addresses that stand still
enum DmaPlace : uint8_t { dma_gds = 1, dma_immediate = 2, dma_nowhere = 2 };

// EVENT_WRITE, and the packets that write at the end of the pipeline.
constexpr BitField event_type{0, 6};
enum EventType : uint8_t { count_pixels = 0x15, start_statistics = 0x19, stop_statistics, sample_statistics = 0x1e };
constexpr BitField release_interrupt{24, 3};
constexpr BitField release_data{29, 3};
enum ReleaseData : uint8_t { no_data, value_32, value_64, gpu_clock };
constexpr uint32_t end_of_shader_value = 2;

/// The fewest dwords after the header.
size_t least_body(Opcode opcode, const amd::Pm4Version& version) {
  switch (opcode) {
    case Opcode::dispatch_indirect: return 2;
    case Opcode::set_predication: return version.short_predicates ? 2 : 3;
    case Opcode::set_base:
    case Opcode::indirect_buffer: return 3;
    case Opcode::cond_exec: return version.short_conditions ? 3 : 4;
    case Opcode::dispatch_direct:
    case Opcode::event_write_eos:
    case Opcode::surface_sync:
    case Opcode::write_data: return 4;
    case Opcode::copy_data:
    case Opcode::cp_dma:
    case Opcode::event_write_eop: return 5;
    case Opcode::acquire_mem:
    case Opcode::dma_data:
    case Opcode::release_mem:
    case Opcode::wait_reg_mem: return 6;
    default: return 1;
  }
}

uint64_t qword_at(Pm4Processor::Words body, size_t index) { return join_halves(body[index], body[index + 1]); }

/// An address whose second dword holds other fields too.
uint64_t short_address_at(Pm4Processor::Words body, size_t index) {
  return join_halves(body[index], short_address_high.get(body[index + 1]));
}

}  // namespace

void Pm4Processor::run(Words words) {
  while (!words.empty()) {
    words = words.subspan(run_packet(words));
    if (chained_) words = *std::exchange(chained_, std::nullopt);
  }
}

size_t Pm4Processor::run_packet(Words words) {
  const uint32_t header = words.front();
  if (header == pm4::filler || header == version().filler) return 1;
  const auto opcode = static_cast<Opcode>(pm4::opcode.get(header));
  const size_t size = pm4::count.get(header) + 1;
  if (pm4::type.get(header) != pm4::command_type || size >= words.size() || size < least_body(opcode, version())) {
    throw Error(fmt::format("the PM4 packet with header {:#010x} is malformed", header));
  }
  if (skips_predicated_ && pm4::predicated.get(header) != 0) return 1 + size;
  return std::min(1 + size + execute(opcode, words.subspan(1, size)), words.size());
}

/// Returns how many of the dwords after the packet are to be skipped.
size_t Pm4Processor::execute(Opcode opcode, Words body) {
  switch (opcode) {
    case Opcode::cond_exec: return skipped_by_condition(body);
    case Opcode::pred_exec: return for_first_die.get(body[0]) != 0 ? 0 : skipped_dwords.get(body[0]);
    case Opcode::nop:
    case Opcode::context_control:
    case Opcode::pfp_sync_me:
    case Opcode::surface_sync: break;
    case Opcode::acquire_mem:
      if (!version().acquire_mem) throw Error("this chip has no ACQUIRE_MEM packet");
      break;
    case Opcode::indirect_buffer: follow_indirect_buffer(body); break;
    case Opcode::set_predication: set_predication(body); break;
    case Opcode::wait_reg_mem: wait(body); break;
    case Opcode::set_sh_reg:
    case Opcode::set_sh_reg_index: registers_.set(register_number.get(body[0]), body.subspan(1)); break;
    case Opcode::set_base:
      if (base_index.get(body[0]) == base_of_indirect_arguments) indirect_base_ = qword_at(body, 1);
      break;
    case Opcode::dispatch_direct: dispatch(body.first<3>(), body[3]); break;
    case Opcode::dispatch_indirect: dispatch_indirect(body); break;
    case Opcode::write_data:
      if (write_one_address.get(body[0]) != 0) throw_not_simulated("a WRITE_DATA whose address stands still");
      store(body[0], qword_at(body, 1), body.subspan(3));
      break;
    case Opcode::copy_data: copy_data(body); break;
    case Opcode::cp_dma: move_bytes(body[1], short_address_at(body, 0), short_address_at(body, 2), body[4]); break;
    case Opcode::dma_data: move_bytes(body[0], qword_at(body, 1), qword_at(body, 3), body[5]); break;
    case Opcode::event_write: write_event(body); break;
    case Opcode::event_write_eop: release(body[2], short_address_at(body, 1), qword_at(body, 3)); break;
    case Opcode::event_write_eos:
      if (release_data.get(body[2]) != end_of_shader_value) throw_not_simulated("an EVENT_WRITE_EOS from GDS");
      release(release_data.put(value_32), short_address_at(body, 1), body[3]);
      break;
    case Opcode::release_mem: release(body[1], qword_at(body, 2), qword_at(body, 4)); break;
    default: {
      const auto number = static_cast<uint8_t>(opcode);
      const auto is_among = [&](const auto& opcodes) { return std::ranges::count(opcodes, number) != 0; };
      if (is_among(configuring_opcodes) || (work_.on_graphics_ring && is_among(drawing_state_opcodes))) break;
      if (work_.on_graphics_ring && is_among(drawing_opcodes)) {
        throw NotCompute(fmt::format("the program draws (PM4 packet {:#04x})", number));
      }
      throw_not_simulated(fmt::format("PM4 packet {:#04x} (first dword {:#x})", number, body[0]));
    }
  }
  return 0;
}

/// The packet is a call, or with its chain bit a jump.
void Pm4Processor::follow_indirect_buffer(Words body) {
  if (work_.stop.requested()) throw cpu::Fault("a chain of command buffers " + work_.stop.reason(), work_.stop);
  const uint32_t size = indirect_buffer_size.get(body[2]);
  const Words buffer = work_.memory.array<const uint32_t>(qword_at(body, 0), size);
  if (indirect_buffer_chain.get(body[2]) != 0) {
    if (work_.in_user_queue && depth_ == 0) throw Error("a queue's own INDIRECT_BUFFER packet cannot be chained");
    chained_ = buffer;
    return;
  }
  if (depth_ == max_nesting) throw Error("INDIRECT_BUFFER packets nest too deeply");
  ++depth_;
  run(buffer);
  --depth_;
}

size_t Pm4Processor::skipped_by_condition(Words body) const {
  return work_.memory.at<const uint32_t>(qword_at(body, 0)) != 0 ? 0 : skipped_dwords.get(body.back());
}

void Pm4Processor::set_predication(Words body) {
  const bool is_short = version().short_predicates;
  const uint32_t control = body[is_short ? 1 : 0];
  const uint64_t address = is_short ? join_halves(body[0], predicate_address_high.get(control)) : qword_at(body, 1);
  const bool runs_if_set = predicate_runs_if_set.get(control) != 0;
  switch (predicate_operation.get(control)) {
    case no_predicate: skips_predicated_ = false; break;
    case boolean_32: skips_predicated_ = (work_.memory.at<const uint32_t>(address) != 0) != runs_if_set; break;
    case boolean_64: skips_predicated_ = (work_.memory.at<const uint64_t>(address) != 0) != runs_if_set; break;
    default: throw NotCompute("the program makes work depend on what it has drawn");
  }
}

void Pm4Processor::wait(Words body) const {
  if (wait_for_memory.get(body[0]) == 0) {
    if (wait_after_writing.get(body[0]) != 0) return;  // It flushes the host's write cache, which the simulation lacks.
    throw_not_simulated("a WAIT_REG_MEM for a register");
  }
  const uint32_t& watched = work_.memory.at<const uint32_t>(qword_at(body, 1));
  work_.wait_until([&] {
    return poll_holds(wait_comparison.get(body[0]), __atomic_load_n(&watched, __ATOMIC_ACQUIRE) & body[4], body[3]);
  });
}

void Pm4Processor::dispatch(std::span<const uint32_t, 3> size, uint32_t initiator) {
  const uint64_t invocations = registers_.dispatch(size, initiator);
  if (counts_invocations_) invocations_ += invocations;
}

/// The packet has an offset from SET_BASE's address, or on the compute rings from gfx7 a whole address.
void Pm4Processor::dispatch_indirect(Words body) {
  const bool has_offset = body.size() == 2;
  if (has_offset && !indirect_base_) throw Error("a DISPATCH_INDIRECT needs a base, which the job has not set");
  const uint64_t address = has_offset ? *indirect_base_ + body[0] : qword_at(body, 0);
  dispatch(work_.memory.at<const std::array<uint32_t, 3>>(address), body.back());
}

void Pm4Processor::store(uint32_t control, uint64_t address, Words values) {
  switch (pm4::destination_select.get(control)) {
    case in_register: return registers_.set(amd::low_half(address) - first_sh_register, values);
    case in_memory:
    case in_l2:
    case pm4::to_memory:
      std::atomic_thread_fence(std::memory_order_release);
      for (size_t i = 0; i < values.size(); ++i) work_.memory.at<uint32_t>(address + i * sizeof(uint32_t)) = values[i];
      return;
    default: throw_not_simulated(fmt::format("a WRITE_DATA or COPY_DATA with control {:#x}", control));
  }
}

void Pm4Processor::copy_data(Words body) {
  const bool is_wide = pm4::copy_64_bits.get(body[0]) != 0;
  uint64_t value = qword_at(body, 1);
  switch (pm4::source_select.get(body[0])) {
    case pm4::from_immediate: break;
    case pm4::from_gpu_clock: value = SimulatedGpu::clock(); break;
    case in_memory:
    case in_l2:
      value = is_wide ? work_.memory.at<const uint64_t>(value) : work_.memory.at<const uint32_t>(value);
      break;
    default: throw_not_simulated(fmt::format("a COPY_DATA with control {:#x}", body[0]));
  }
  const std::array halves{amd::low_half(value), amd::high_half(value)};
  store(body[0], qword_at(body, 3), Words(halves).first(is_wide ? 2 : 1));
}

/// A copy to nowhere, or on to itself, is how Mesa fetches code into the L2 cache.
void Pm4Processor::move_bytes(uint32_t control, uint64_t source, uint64_t destination, uint32_t command) const {
  const uint32_t from = dma_source.get(control), to = dma_destination.get(control);
  const uint32_t bytes = version().dma_bytes.get(command);
  if (from == dma_gds || to == dma_gds || dma_address_modes.get(command) != 0) {
    throw_not_simulated("a DMA of the command processor with GDS or registers");
  }
  if (to == dma_nowhere) return;
  if (from != dma_immediate) {
    if (source != destination) work_.memory.copy(destination, source, bytes);
    return;
  }
  if ((destination | bytes) % sizeof(uint32_t) != 0) throw_not_simulated("a DMA that fills a part of a dword");
  work_.memory.fill(destination, bytes / sizeof(uint32_t), amd::low_half(source));
}

/// Most events only flush or wait. Those that write are queries, where nothing but compute has anything to count.
void Pm4Processor::write_event(Words body) {
  const uint32_t type = event_type.get(body[0]);
  if (type == start_statistics || type == stop_statistics) counts_invocations_ = type == start_statistics;
  if (body.size() < 3) return;
  const uint64_t address = short_address_at(body, 1);
  if (type == sample_statistics) {
    constexpr size_t counters = 11;
    work_.memory.at<std::array<uint64_t, counters>>(address) = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, invocations_};
  } else if (type == count_pixels) {
    // Each count has 64 bits, but RADV aligns the ones that it never reads only as dwords.
    constexpr uint32_t is_valid = 1U << 31;
    constexpr uint64_t stride = 16;
    for (unsigned i = 0; i < work_.gpu.model.render_back_ends(); ++i) {
      work_.memory.at<std::array<uint32_t, 2>>(address + i * stride) = {0, is_valid};
    }
  } else {
    throw NotCompute(fmt::format("the program asks about its drawing (event {:#04x})", type));
  }
}

void Pm4Processor::release(uint32_t control, uint64_t address, uint64_t value) const {
  switch (const uint32_t data = release_data.get(control)) {
    case no_data: break;
    case value_32: std::atomic_ref(work_.memory.at<uint32_t>(address)) = amd::low_half(value); break;
    case value_64: std::atomic_ref(work_.memory.at<uint64_t>(address)) = value; break;
    case gpu_clock: std::atomic_ref(work_.memory.at<uint64_t>(address)) = SimulatedGpu::clock(); break;
    default: throw_not_simulated(fmt::format("a RELEASE_MEM or EVENT_WRITE_EOP with data of kind {}", data));
  }
  if (release_interrupt.get(control) != 0) work_.interrupt();
}

}  // namespace gcnkit::sim
