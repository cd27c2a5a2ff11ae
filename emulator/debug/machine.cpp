#include "emulator/debug/machine.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include "asm/isa/allocation.hpp"
#include "asm/support/bytes.hpp"
#include "emulator/check/runs.hpp"
#include "emulator/lifter/registers.hpp"

namespace gcnkit::debug {
namespace {

using Position = cpu::Observer::Position;

/// Recursion deeper than this is not followed.
constexpr size_t most_stacks = 1 << 20;

/// The type that a pointer argument declares, as in "float*".
const Type* pointee_of(const ArgumentInfo& argument, const Processor& processor) {
  const auto scalar = parse_scalar_type(StringRef(argument.type_name).rtrim("* "));
  return scalar ? find_type(gcnkit::name_of(*scalar), processor) : nullptr;
}

NamedArray flat_array(std::string name, uint64_t address, uint64_t bytes, const Type* declared) {
  const Type& type = declared != nullptr ? *declared
                     : bytes % 4 == 0    ? dword_type()
                                         : type_of(Type::Kind::unsigned_integer, 8);
  return {{address, &type, {bytes / type.bytes()}}, std::move(name)};
}

std::vector<NamedArray> with_kernels_arrays(std::vector<NamedArray> arrays, const SourceMap& source,
                                            const cpu::Dispatch& dispatch) {
  for (const auto& [offset, array] : source.places.kernel_facts().lds_arrays) {
    arrays.push_back(
        {{offset, find_type(array.type, source.processor()), {array.shape.begin(), array.shape.end()}}, array.name});
  }
  // Dynamic LDS reaches from an argument's offset to that of the next.
  uint32_t end = dispatch.lds_bytes;
  for (const ArgumentInfo& argument : source.kernel().arguments | std::views::reverse) {
    const std::optional<uint32_t> offset = checker::dynamic_lds_offset(argument, dispatch);
    if (!offset || *offset > end) continue;
    arrays.push_back(flat_array(argument.name, *offset, std::exchange(end, *offset) - *offset,
                                pointee_of(argument, source.processor())));
  }
  for (const SymbolInfo& symbol : source.code.program.object->symbols()) {
    if (symbol.kind != SymbolInfo::Kind::object || symbol.size == 0) continue;
    arrays.push_back(flat_array(symbol.name, dispatch.image_address + symbol.address, symbol.size, nullptr));
  }
  return arrays;
}

/// Whether the result is the bits of the first source, whatever they mean.
bool copies(const CodeSite& site) {
  static const isa::Opcode& move = isa::find_opcode("v_mov_b32");
  return site.instruction.name() == move.name ||
         site.step.has(Trait::scalar_move, Trait::selects, Trait::reads_agpr, Trait::writes_agpr, Trait::reads_lane,
                       Trait::reads_first_lane);
}

/// Null if the instruction only moves bits.
const Type* computed_type(const CodeSite& site) {
  const auto real = [](unsigned bits) { return &type_of(Type::Kind::real, bits); };
  const isa::Instruction& instruction = site.instruction;
  if (site.queue != checker::no_queue || copies(site)) return nullptr;
  if (instruction.has(Trait::f32_result)) return real(32);
  if (instruction.has(Trait::uses_f64) && instruction.dst.dwords >= 2) return real(64);
  if (instruction.has(Trait::uses_f16) && instruction.has(Trait::only_16_bits)) return real(16);
  // A conversion may give anything.
  if (instruction.has(Trait::float_sources, Trait::uses_f16) && !instruction.has(Trait::matrix)) return nullptr;
  return &type_of(Type::Kind::signed_integer, 32);
}

}  // namespace

std::vector<NamedArray> arrays_of(const SourceMap& source, std::span<const Argument> arguments,
                                  std::span<const std::vector<uint64_t>> shapes) {
  const auto& declared = source.kernel().arguments;
  std::vector<NamedArray> arrays;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* buffer = std::get_if<RawBuffer>(&arguments[i].content);
    if (buffer == nullptr) continue;
    const auto offset = arguments[i].offset;
    const size_t place = offset ? std::ranges::find(declared, *offset, &ArgumentInfo::offset) - declared.begin() : i;
    const ArgumentInfo argument = place < declared.size() ? declared[place] : ArgumentInfo();
    const auto given = buffer->element_type();
    NamedArray& array = arrays.emplace_back(flat_array(
        argument.name.empty() ? fmt::format("arg{}", i) : argument.name, buffer->address(), buffer->size_bytes(),
        given ? find_type(gcnkit::name_of(*given), source.processor()) : pointee_of(argument, source.processor())));
    array.position = i;
    if (i < shapes.size() && !shapes[i].empty() && volume_of(shapes[i]) == array.shape[0]) array.shape = shapes[i];
  }
  return arrays;
}

Machine::Machine(const SourceMap& source, const cpu::Dispatch& dispatch, std::vector<NamedArray> buffers,
                 Journal* journal)
    : source(source),
      dispatch(dispatch),
      group_counts(detail::group_counts(dispatch.grid, dispatch.group)),
      names(dispatch, {}, {}),
      arrays(with_kernels_arrays(std::move(buffers), source, dispatch)),
      journal_(journal),
      first_agpr_slot_(lifter::vector_index(dispatch.program, {.kind = isa::Operand::Kind::agpr})),
      vector_count_(isa::allocated_vgprs(source.processor(), dispatch.program.rsrc1)) {
  for (const CodeSite& site : source.code.sites()) {
    result_types_.push_back(computed_type(site));
    for (const auto* numbers : {&site.sources, &site.targets}) {
      for (const unsigned number : *numbers) {
        if (number >= analysis::first_vgpr) vector_count_ = std::max(vector_count_, vector_slot(number) + 1);
      }
    }
  }
}

unsigned Machine::vector_slot(unsigned number) const {
  return number >= analysis::first_agpr ? first_agpr_slot_ + number - analysis::first_agpr
                                        : number - analysis::first_vgpr;
}

bool Machine::is_launch_of_wave(const Position& position) const {
  if (position.pc != 0) return false;
  const auto group = groups_.find(position.group);
  return group == groups_.end() || group->second.waves[position.wave].scalars.empty();
}

void Machine::launch_wave(const Position& position) {
  const auto [entry, is_new] = groups_.try_emplace(position.group);
  Group& group = entry->second;
  if (is_new) {
    group = {.number = position.group,
             .lds = position.lds,
             .begun_at = time() + 1,
             .waves = std::vector<Wave>(position.waves_in_group)};
    for (unsigned index = 0; Wave& wave : group.waves) {
      wave.group = &group;
      wave.index = index++;
    }
  }
  launched_ = &group.waves[position.wave];
  launched_->lanes = position.exec;
  launched_->scalars.resize(analysis::scc_number + 1);
  launched_->vectors.resize(vector_count_);
  if (journal_ != nullptr) {
    journal_->hold(std::span(launched_->scalars).size_bytes() + std::span(launched_->vectors).size_bytes());
  }
}

bool Machine::step(const Position& position) {
  if (is_launch_of_wave(position)) {
    launch_wave(position);
    return false;
  }
  launched_ = nullptr;
  loaded_ = nullptr;
  complete_instruction();
  const bool goes_on =
      current_ != nullptr && current_->group->number == position.group && current_->index == position.wave;
  Wave* wave = goes_on ? current_ : &groups_.at(position.group).waves[position.wave];
  const CodeSite& site = source.code.at(position.pc);
  save(wave->now);
  follow_calls(wave->now, site);
  wave->now.site = site.index;
  ++wave->now.steps;
  move_to(wave);
  return true;
}

void Machine::finish() {
  complete_instruction();
  move_to(nullptr);
}

void Machine::move_to(Wave* wave) {
  if (last_ != current_) save(last_);
  last_ = current_;
  if (current_ != wave) save(current_);
  current_ = wave;
  if (journal_ != nullptr) journal_->end_step();
  // last_ may be a wave of the workgroup that ended last, so that one stays.
  while (ended_groups_.size() > 1 &&
         (journal_ == nullptr || groups_.at(ended_groups_.front()).ended_at < journal_->first_time())) {
    groups_.erase(ended_groups_.front());
    ended_groups_.pop_front();
    ++forgotten_groups_;
  }
}

void Machine::complete_instruction() {
  if (current_ == nullptr) return;
  const CodeSite::Role role = source.site(current_->now.site).role;
  if (role != CodeSite::Role::barrier && role != CodeSite::Role::end) return;
  save(current_->now);
  if (role == CodeSite::Role::barrier) {
    ++current_->now.barriers;
    return;
  }
  current_->now.has_ended = true;
  Group& group = groups_.at(current_->group->number);
  if (!std::ranges::all_of(group.waves, [](const Wave& wave) { return wave.now.has_ended; })) return;
  group.ended_at = time() + 1;
  ended_groups_.push_back(group.number);
}

// GCN has no call stack. A jump through registers counts as a return if it leads to the instruction after an open call.
void Machine::follow_calls(Wave::Progress& progress, const CodeSite& next) {
  progress.previous = progress.site;
  if (progress.site == none) return;
  const isa::Instruction& done = source.site(progress.site).instruction;
  if (done.opcode->flow != isa::Flow::call && done.opcode->flow != isa::Flow::leave) return;
  for (uint32_t stack = progress.stack; stack != 0; stack = calls_[stack].caller) {
    if (source.site(calls_[stack].site).instruction.next_address() != next.instruction.address) continue;
    progress.previous = calls_[stack].site;
    progress.stack = calls_[stack].caller;
    return;
  }
  const bool calls = done.opcode->flow == isa::Flow::call && done.next_address() != next.instruction.address;
  if (!calls || calls_.size() == most_stacks) return;
  const auto [entry, is_new] = stacks_.try_emplace({progress.stack, progress.site}, calls_.size());
  if (is_new) calls_.push_back({progress.site, progress.stack});
  progress.stack = entry->second;
}

const Type* Machine::type_of_result(const CodeSite& site) const {
  if (const Type* computed = result_types_[site.index]) return computed;
  if (site.queue != checker::no_queue) return loaded_;
  const isa::Operand& from = site.instruction.src[0];
  if (!copies(site)) return nullptr;
  if (from.kind == isa::Operand::Kind::constant && from.index >= isa::reg::one_half &&
      from.index <= isa::reg::inverse_two_pi) {
    return &type_of(Type::Kind::real, site.instruction.dst.dwords == 2 ? 64 : 32);
  }
  return site.step.reads[0].empty() ? nullptr : origin_of(*current_, site.step.reads[0].first).type;
}

bool Machine::value(unsigned number, std::span<const uint32_t, wave_size> lanes) {
  if (!has_register(number)) return false;
  const auto write = [&](auto& held) {
    const auto fresh = lanes.first(held.lanes.size());
    if (launched_ == nullptr) {
      const CodeSite& site = source.site(current_->now.site);
      if (!site.step.writes_to(analysis::range(number)) && std::ranges::equal(fresh, held.lanes)) return false;
      if (journal_ != nullptr) journal_->save(&held, sizeof held, Change::Of::a_register, number);
      held.origin = {site.index,
                     site.step.writes[0].overlaps(analysis::range(number)) ? type_of_result(site) : nullptr};
    }
    std::ranges::copy(fresh, held.lanes.begin());
    return true;
  };
  Wave& wave = launched_ != nullptr ? *launched_ : *current_;
  return number < analysis::first_vgpr ? write(wave.scalars[number]) : write(wave.vectors[vector_slot(number)]);
}

const cpu::Region* Machine::region_at(uint64_t address) {
  for (const cpu::Region& region : regions_) {
    if (address - region.address < region.size) return &region;
  }
  const auto found = dispatch.memory->find(address);
  return found ? &regions_.emplace_back(*found) : nullptr;
}

// A read that the code does not show to be a spin counts as one once it has gone to the same place twice running. Of a
// loop's several such reads, the first is followed.
void Machine::note_poll(const CodeSite& site, uint64_t address) {
  Wave::Wait& wait = current_->wait;
  const bool is_followed = wait.poll_site == site.index;
  const bool shares_its_loop = wait.poll_site != none && source.is_in_poll_loop(wait.poll_site, site.index);
  if (!site.spins && !is_followed && shares_its_loop) return;
  save(wait);
  wait = {
      .polled = address, .poll_site = site.index, .is_polling = site.spins || (is_followed && wait.polled == address)};
}

std::optional<uint64_t> Machine::polled_by(const Wave& wave) const {
  const bool polls = wave.wait.is_polling && source.is_in_poll_loop(wave.wait.poll_site, wave.now.site);
  return polls ? std::optional(wave.wait.polled) : std::nullopt;
}

void Machine::access(const cpu::Transfer& transfer) {
  const cpu::Memory::Request& request = transfer.request;
  if (request.active == 0) return;
  const uint64_t first = transfer.address(std::countr_zero(request.active));
  if (source.may_poll(current_->now.site)) note_poll(source.site(current_->now.site), first);
  if (request.kind.dwords_returned() != 0) {
    const NamedArray* array = array_at(first);
    // Narrow integers mostly stand for something else, and are extended if they do not.
    if (array != nullptr && (array->type->is_real() || array->type->bits >= 32)) loaded_ = array->type;
  }
  if (journal_ == nullptr || !request.kind.writes()) return;
  const cpu::Region lds{0, largest_lds_bytes, request.lds};
  checker::for_each_run(transfer, [&](const checker::LaneRun& run) {
    // A run may start before its region, and its first lanes fail the range check.
    for (unsigned i = 0; i < run.count; ++i) {
      const uint64_t start = run.only(i).address, end = run.address + run.extent();
      const cpu::Region* region = request.kind.space == emulation::Space::lds ? &lds : region_at(start);
      if (region == nullptr || !region->writable || start - region->address >= region->size) continue;
      const uint64_t offset = start - region->address;
      return journal_->save(region->host + offset, std::min(end - start, region->size - offset), Change::Of::memory,
                            start);
    }
  });
}

void Machine::gws(unsigned resource) {
  emulation::GwsResource& state = dispatch.gws->resources[dispatch.gws_base + resource];
  save(state);
  save(current_->wait);
  current_->wait = {.resource = resource, .ticket = emulation::BarrierWord{state.barrier}.next()};
}

const Group* Machine::find_group(uint32_t number) const {
  const auto found = groups_.find(number);
  if (found == groups_.end()) return nullptr;
  const bool is_resident = journal_ == nullptr || (found->second.begun_at <= time() && time() < found->second.ended_at);
  return is_resident ? &found->second : nullptr;
}

uint32_t Machine::groups_begun() const {
  const auto has_begun = [&](const auto& entry) { return journal_ == nullptr || entry.second.begun_at <= time(); };
  return dispatch.first_group + forgotten_groups_ + std::ranges::count_if(groups_, has_begun);
}

std::vector<const Group*> Machine::resident_groups() const {
  std::vector<const Group*> resident;
  for (const auto& [number, group] : groups_) {
    if (find_group(number) != nullptr) resident.push_back(&group);
  }
  return resident;
}

bool Machine::has_register(unsigned number) const {
  if (number < analysis::first_vgpr) return number <= analysis::scc_number;
  return number < analysis::register_count && vector_slot(number) < vector_count_;
}

std::span<const uint32_t> Machine::lanes_of(const Wave& wave, unsigned number) const {
  if (!has_register(number)) refuse("the kernel has no register {}", analysis::name_of(analysis::range(number)));
  if (number < analysis::first_vgpr) return wave.scalars[number].lanes;
  return wave.vectors[vector_slot(number)].lanes;
}

const Wave::Origin& Machine::origin_of(const Wave& wave, unsigned number) const {
  static const Wave::Origin unknown;
  if (!has_register(number)) return unknown;
  return number < analysis::first_vgpr ? wave.scalars[number].origin : wave.vectors[vector_slot(number)].origin;
}

std::span<const std::byte> Machine::memory(uint64_t address, uint64_t size, const Group* group) const {
  if (is_in_lds(address)) {
    if (!lies_within(address, size, dispatch.lds_bytes)) {
      refuse("cannot read {} bytes at offset {} of LDS, of which a workgroup has {}", size, address,
             dispatch.lds_bytes);
    }
    if (group == nullptr) refuse("LDS belongs to a workgroup, and none is running");
    return {group->lds + address, size};
  }
  const auto region = dispatch.memory->find(address);
  if (!region || !lies_within(address - region->address, size, region->size)) {
    refuse("cannot read {} bytes at {:#x}, {}", size, address, dispatch.memory->describe(address));
  }
  return {region->host + (address - region->address), size};
}

const NamedArray* Machine::array_at(uint64_t address) const {
  const auto found = std::ranges::find_if(
      arrays, [&](const Array& array) { return address >= array.address && address - array.address < array.bytes(); });
  return found != arrays.end() ? &*found : nullptr;
}

std::string Machine::describe(uint64_t address) const {
  const NamedArray* array = array_at(address);
  if (array != nullptr && !array->name.empty()) return fmt::format("{}+{}", array->name, address - array->address);
  return is_in_lds(address) ? fmt::format("lds+{}", address) : fmt::format("{:#x}", address);
}

}  // namespace gcnkit::debug
