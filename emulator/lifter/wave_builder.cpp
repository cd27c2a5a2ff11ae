#include "emulator/lifter/wave_builder.hpp"

#include "asm/isa/counters.hpp"
#include "asm/isa/descriptor.hpp"
#include "runtime/core/abi.hpp"

namespace gcnkit::lifter {
namespace {

using Kind = isa::Operand::Kind;

/// No hardware register has this number.
constexpr unsigned vskip_register = 0;

bool is_vector_register(const isa::Operand& operand) {
  return operand.kind == Kind::vgpr || operand.kind == Kind::agpr;
}

/// Only such a pair has a second life as a mask.
bool is_aligned_pair(const isa::Operand& operand) { return operand.kind == Kind::sgpr && operand.index % 2 == 0; }

}  // namespace

isa::Operand WaveBuilder::sgpr(unsigned index, unsigned dwords) {
  return {.kind = Kind::sgpr, .dwords = static_cast<uint8_t>(dwords), .index = static_cast<uint16_t>(index)};
}

isa::Operand WaveBuilder::vgpr(unsigned index) {
  return {.kind = Kind::vgpr, .dwords = 1, .index = static_cast<uint16_t>(index)};
}

U32 WaveBuilder::read_scalar(unsigned index) {
  ir::Value& word = known_.scalars[index].word;
  if (word == nullptr) word = registers.load(File::scalar, index);
  return U32(word);
}

/// M0 holds the address, and above it the type: 0 and 1 for a byte and a half, 2 for a dword, plus 4 if signed.
U32 WaveBuilder::read_lds_direct() {
  const U32 address = m0() & 0xffff;
  const AccessKind kind{.space = Space::lds, .bounded = true, .aligned = true};
  const U32 word(device.access({.kind = kind, .offset = (address & ~3U).value, .limit = lds_bytes})[0]);
  const U32 spare = 32 - (U32(8) << min(bit_field(m0(), 16, 2), 2));
  const U32 at_top = word >> (8 * address & spare) << spare;
  return select(bit_at(m0(), 18), as<U32>(as<I32>(at_top) >> spare), at_top >> spare);
}

U64 WaveBuilder::read_special(unsigned index) {
  const detail::Apertures apertures = detail::apertures_of(processor);
  switch (index) {
    case isa::reg::vccz: return to<U64>(~any_in(vcc_pair));
    case isa::reg::execz: return to<U64>(~any_in(exec_pair));
    case isa::reg::scc: return to<U64>(scc());
    case isa::reg::lds_direct: return to<U64>(read_lds_direct());
    case isa::reg::shared_base: return join(0, apertures.shared);
    case isa::reg::shared_limit: return join(~0U, apertures.shared);
    case isa::reg::private_base: return join(0, apertures.scratch);
    case isa::reg::private_limit: return join(~0U, apertures.scratch);
    default: throw Unsupported{"with this source operand"};
  }
}

U32 WaveBuilder::read(const isa::Operand& operand, unsigned dword) {
  if (is_vector_register(operand)) {
    const Known::Vector known = known_.vectors[vector_index(program, operand) + dword];
    if (known.written != nullptr && ir::is_subset(exec().value, known.lanes)) return U32(known.written);
  }
  return read_every_lane(operand, dword);
}

U32 WaveBuilder::read_every_lane(const isa::Operand& operand, unsigned dword) {
  if (operand.kind == Kind::sgpr) return read_scalar(operand.index + dword);
  if (operand.kind == Kind::special) return low(read_special(operand.index) >> 32 * dword);
  if (!is_vector_register(operand)) return dword < 2 ? static_cast<uint32_t>(operand.bits >> (32 * dword)) : 0;
  const unsigned index = vector_index(program, operand) + dword;
  ir::Value& whole = known_.vectors[index].whole;
  if (whole == nullptr) whole = registers.load(File::vector, index);
  return U32(whole);
}

U64 WaveBuilder::read_pair(const isa::Operand& operand, unsigned dword) {
  if (operand.kind == Kind::sgpr) {
    if (ir::Value pair = known_.scalars[operand.index + dword].pair) return U64(pair);
  } else if (is_vector_register(operand)) {
    const Known::Vector known = known_.vectors[vector_index(program, operand) + dword];
    if (known.pair != nullptr && ir::is_subset(exec().value, known.lanes)) return U64(known.pair);
  }

  return U64(ir::rejoin(read(operand, dword).value, read(operand, dword + 1).value));
}

ir::Values WaveBuilder::read_all(const isa::Operand& operand) {
  ir::Values values;
  for (unsigned dword = 0; dword < operand.dwords; ++dword) values.push_back(read(operand, dword).value);
  return values;
}

Bit WaveBuilder::read_mask(const isa::Operand& operand) {
  if (!is_aligned_pair(operand)) return device.unballot(read_pair(operand));
  ir::Value& mask = known_.scalars[operand.index].mask;
  if (mask == nullptr) {
    mask = stale_masks_.contains(operand.index) ? device.unballot(read_pair(operand)).value
                                                : registers.load(File::mask, operand.index);
  }
  return Bit(mask);
}

void WaveBuilder::write_scalar(unsigned index, U32 value) {
  registers.store(File::scalar, index, value.value);
  known_.scalars[index] = {.word = value.value};
  if (index > 0) known_.scalars[index - 1].pair = nullptr;
  const unsigned pair = index & ~1U;
  known_.scalars[pair].mask = nullptr;
  known_.scalars[pair].made_as_mask = false;
  stale_masks_.insert(pair);
}

void WaveBuilder::write(const isa::Operand& operand, U32 value, unsigned dword, std::optional<Bit> lanes) {
  if (operand.kind == Kind::sgpr) return write_scalar(operand.index + dword, value);
  if (!is_vector_register(operand)) throw Unsupported{"with this destination"};
  const Bit written = lanes ? *lanes : exec();
  const U32 whole = select(written, value, read_every_lane(operand, dword));
  const unsigned index = vector_index(program, operand) + dword;
  registers.store(File::vector, index, whole.value);
  known_.vectors[index] = {.whole = whole.value, .written = value.value, .lanes = written.value};
  if (index > 0) known_.vectors[index - 1].pair = nullptr;
}

void WaveBuilder::write_pair(const isa::Operand& operand, U64 value, std::optional<Bit> lanes) {
  write(operand, low(value), 0, lanes);
  write(operand, high(value), 1, lanes);
  (operand.kind == Kind::sgpr ? known_.scalars[operand.index].pair
                              : known_.vectors[vector_index(program, operand)].pair) = value.value;
}

void WaveBuilder::write_all(const isa::Operand& operand, const ir::Values& values) {
  for (unsigned dword = 0; dword < values.size(); ++dword) write(operand, U32(values[dword]), dword);
}

void WaveBuilder::write_mask(const isa::Operand& operand, Bit lanes, std::optional<U64> bits) {
  write_pair(operand, bits ? *bits : device.ballot(lanes));
  if (!is_aligned_pair(operand)) return;
  registers.store(File::mask, operand.index, lanes.value);
  known_.scalars[operand.index].mask = lanes.value;
  known_.scalars[operand.index].made_as_mask = !bits;
  stale_masks_.erase(operand.index);
}

bool WaveBuilder::holds_mask(const isa::Operand& operand) const {
  if (operand.kind != Kind::sgpr) return false;
  const auto known = known_.scalars.find(operand.index);
  return operand.index == isa::reg::exec || (known != known_.scalars.end() && known->second.made_as_mask);
}

Bit WaveBuilder::scc() { return Bit(known_.scc != nullptr ? known_.scc : registers.load(File::scc, 0)); }

void WaveBuilder::set_scc(Bit value) {
  registers.store(File::scc, 0, value.value);
  known_.scc = value.value;
}

U32 WaveBuilder::hardware_register(unsigned id) { return U32(registers.load(File::hardware, id)); }

void WaveBuilder::set_hardware_register(unsigned id, U32 value) { registers.store(File::hardware, id, value.value); }

// The variable holds the bits that differ from those at the start, so that it can start at 0.
U32 WaveBuilder::mode() {
  return (float_mode.changes ? hardware_register(isa::HardwareField::mode) : 0) ^ float_mode.at_start;
}

void WaveBuilder::set_mode(U32 value) { set_hardware_register(isa::HardwareField::mode, value ^ float_mode.at_start); }

Bit WaveBuilder::vskip() {
  if (known_.vskip != nullptr) return Bit(known_.vskip);
  return float_mode.may_skip ? hardware_register(vskip_register) != 0 : Bit(false);
}

void WaveBuilder::set_vskip(Bit value) {
  if (float_mode.may_skip) set_hardware_register(vskip_register, to<U32>(value));
  known_.vskip = value.value;
}

U64 WaveBuilder::entry_address() {
  return join(device.input(Input::entry_address, 0), device.input(Input::entry_address, 1));
}

bool WaveBuilder::has_scratch() const { return isa::rsrc2::enable_private_segment.get(program.rsrc2) != 0; }

void WaveBuilder::forget_known() {
  end_block();
  begin_block({});
}

U32 WaveBuilder::first_active_lane() { return low(trailing_zeros(device.ballot(exec()))) & (wave_size - 1); }

WaveBuilder::Known WaveBuilder::end_block() {
  for (const unsigned pair : stale_masks_) registers.store(File::mask, pair, read_mask(sgpr(pair, 2)).value);
  stale_masks_.clear();
  return std::move(known_);
}

void assume(WaveBuilder& wave, Assumption::Id id, const std::function<Bit()>& lanes) {
  if (!assumption(id).is_open_on(wave.processor)) return;
  wave.device.remark({.kind = Remark::Kind::assumption, .assumption = id}, lanes);
}

}  // namespace gcnkit::lifter
