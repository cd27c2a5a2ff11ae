#include "emulator/model/executor.hpp"

#include <algorithm>
#include <bit>

#include "emulator/check/footprint.hpp"
#include "emulator/cpu/lane_routines.hpp"
#include "runtime/core/grid.hpp"

namespace gcnkit::timing {
namespace {

using emulation::Activity;

// A stretch is kept short enough for the traces of all waves to stay small.
constexpr size_t longest_trace = 256, most_traced_lines = 512;

}  // namespace

Executor::Executor(cpu::Dispatcher& dispatcher, const TimedCode& code, const Chip& chip, Journal* journal)
    : WorkerContext{},
      dispatcher_(dispatcher),
      code_(code),
      chip_(chip),
      journal_(journal),
      float_control_(dispatcher.kernel.flushes_denormals) {
  callbacks.lanes = cpu::lane_routines();
  callbacks.access = forward<&Executor::on_access>;
  callbacks.barrier = forward<&Executor::on_barrier>;
  callbacks.gws = forward<&Executor::on_gws>;
  callbacks.poll = forward<&Executor::on_poll>;
  callbacks.trap = forward<&Executor::on_trap>;
  callbacks.clock = forward<&Executor::on_clock>;
  callbacks.step = forward<&Executor::on_step>;
  callbacks.remark = [](WorkerContext*, uint32_t, uint64_t, uint64_t) {};
  cpu::describe_dispatch(dispatcher.dispatch, *this);
  memory_.attach(*dispatcher.dispatch.memory, false, nullptr);
  fibers_.make_room_for(dispatcher.kernel.interpreter()->frame_bytes());
}

void Executor::advance(Strand& strand, Cycles now) {
  strand.trace.clear();
  strand.lines.clear();
  if (strand.fiber == nullptr) strand.fiber = &fibers_.create();
  strand_ = &strand;
  now_ = now;
  group_id = detail::group_id_of(strand.record.group, dispatcher_.groups);
  wave_in_group = strand.record.wave;
  die = strand.die;
  scratch_offset = strand.scratch_offset;
  lds = strand.lds;
  fibers_.switch_to(*strand.fiber);
}

/// The body of every fiber.
void Executor::run_wave() {
  dispatcher_.kernel.interpreter()->run(*this);
  strand_->has_ended = progressed_ = true;
  rereads_ = 0;
  fibers_.release(*std::exchange(strand_->fiber, nullptr));
  fibers_.yield();
}

void Executor::pause(Activity activity, int32_t pc) {
  strand_->record.activity = activity;
  strand_->record.pc = pc;
  strand_->idle_polls = 0;
  progressed_ = true;
  fibers_.yield();
}

void Executor::fault(emulation::FaultRecord fault, int32_t pc) {
  fault.wave.group = strand_->record.group;
  fault.wave.wave = strand_->record.wave;
  fault.wave.pc = pc;
  dispatcher_.fail(fault);
  while (true) pause(Activity::running, pc);
}

void Executor::on_step(int32_t pc, uint64_t /*exec*/, uint64_t /*choice*/) {
  Strand& strand = *strand_;
  const uint32_t site = code_.index_at(pc);
  const bool is_full = strand.trace.size() >= longest_trace || strand.lines.size() >= most_traced_lines;
  if (is_full || (code_.sites[site].is_ordered && !strand.trace.empty())) {
    if (strand.idle_polls == 0) strand.record = {strand.record.group, pc, strand.record.wave};
    fibers_.yield();
  }
  strand.trace.push_back({site});
}

void Executor::on_access(int32_t pc, uint64_t kind, uint64_t base, uint32_t limit, uint64_t active,
                         uint32_t /*entry*/) {
  const cpu::Memory::Request request{std::bit_cast<emulation::AccessKind>(kind), base, limit, active, lds};
  request.kind.space == emulation::Space::lds ? note_lds({*this, request}) : note_lines({*this, request});
  if (const auto wild = memory_.access(*this, request)) {
    fault({.lane = static_cast<uint8_t>(wild->lane), .access = request.kind, .address = wild->address}, pc);
  }
}

void Executor::note_lds(const cpu::Transfer& transfer) {
  if (transfer.request.active == 0) return;
  Executed& executed = strand_->trace.back();
  const unsigned banks = checker::lds_banks(chip_.processor), conflicts = checker::bank_conflicts(transfer, banks);
  executed.conflicts += conflicts;
  executed.lds_cycles += conflicts + wave_size * std::bit_ceil(transfer.request.kind.dwords()) / banks;
}

// The L1 takes 16 lanes in a cycle if they ask for neighbouring dwords, and otherwise at most one quad.
void Executor::note_lines(const cpu::Transfer& transfer) {
  const emulation::AccessKind kind = transfer.request.kind;
  std::vector<uint64_t>& lines = strand_->lines;
  Executed& executed = strand_->trace.back();
  const size_t first = lines.size();
  const bool is_short = kind.scalar || kind.writes();
  const checker::Quads quads = checker::append_lines(
      transfer, is_short ? checker::short_line_shift : checker::line_shift(chip_.processor), lines);
  const std::span touched = std::span(lines).subspan(first);
  executed.lines += touched.size();
  executed.lanes = std::popcount(transfer.request.active);
  executed.bytes = executed.lanes * kind.bytes;
  const bool is_quick = quads.are_regular && kind.bytes <= sizeof(uint32_t);
  executed.l1_cycles += std::max<size_t>(is_quick ? touched.size() : quads.cycles, issue_period);
  if (journal_ == nullptr) return;
  if (code_.sites[executed.site].may_watch) note_watched(touched);
  if (!kind.writes()) return;
  for (const uint64_t line : touched) journal_->save(line, memory_.region_at(line << checker::short_line_shift, true));
}

void Executor::note_watched(std::span<const uint64_t> lines) {
  for (const uint64_t line : lines) rereads_ = watched_lines_.insert(line).second ? 0 : rereads_ + 1;
}

bool Executor::awaits_outsider() const {
  constexpr uint64_t most_rereads = 1 << 16;
  return rereads_ > most_rereads;
}

uint32_t Executor::on_gws(int32_t pc, uint32_t operation, uint32_t resource, uint32_t value) {
  if (resource >= dispatcher_.dispatch.gws_count) {
    fault({.wave = {.resource = static_cast<uint8_t>(resource)}, .trap = emulation::Trap::gws_resource}, pc);
  }
  strand_->gws = {static_cast<emulation::GwsOperation>(operation), value};
  strand_->record.resource = resource;
  pause(strand_->gws.operation == emulation::GwsOperation::barrier ? Activity::gws_barrier : Activity::gws_semaphore,
        pc);
  return 0;
}

int32_t Executor::on_poll(int32_t pc, uint32_t idle) {
  const bool stays = idle != 0 && (strand_->idle_polls == 0 || strand_->record.pc == pc);
  strand_->idle_polls = stays ? strand_->idle_polls + 1 : 0;
  strand_->record.activity = stays ? Activity::spinning : Activity::running;
  strand_->record.pc = pc;
  progressed_ |= !stays;
  return idle != 0 ? 1 : cpu::turns_between_polls;
}

uint64_t Executor::on_clock() {
  const isa::Opcode* opcode = code_.code.sites()[strand_->trace.back().site].step.opcode;
  if (opcode == &isa::find_opcode("s_memtime")) return now_;
  return now_ * static_cast<uint64_t>(chip_.design.real_time_mhz) / chip_.card.mhz;
}

}  // namespace gcnkit::timing
