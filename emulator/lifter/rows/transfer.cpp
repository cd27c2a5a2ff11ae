#include "emulator/lifter/rows/transfer.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "asm/analysis/memory_model.hpp"
#include "asm/isa/features.hpp"

namespace gcnkit::lifter {

using Part = Subword::Part;

Row transfer_row(Addressing addressing, AccessKind kind, Subword subword) {
  return [=](WaveBuilder& wave, const Instruction& instruction) {
    AccessKind access = kind;
    access.coherent = analysis::memory_effect(instruction).reads_coherently();
    ir::Values data = wave.read_all(instruction.data[0]);
    for (ir::Value word : wave.read_all(instruction.data[1])) data.push_back(word);
    data.resize(kind.dwords_sent());
    if (kind.writes() && subword.part == Part::high_half) data[0] = (U32(data[0]) >> 16).value;
    ir::Values results = addressing(wave, instruction, access, data);
    const unsigned spare = 32 - 8 * kind.unit();
    if (subword.sign_extend) results[0] = (I32(results[0]) << spare >> spare).value;
    if (!results.empty()) deliver(wave, instruction, results, subword.part);
  };
}

void deliver(WaveBuilder& wave, const Instruction& instruction, const ir::Values& results, Part part) {
  if (instruction.lds) {
    assume(wave, Assumption::Id::lds_load_offset, [&] { return wave.exec() & (wave.offset(instruction) != 0); });
    const AccessKind kind{.operation = Operation::store, .bytes = static_cast<uint8_t>(4 * results.size())};
    access_lds(wave, kind, staged_lds_offset(wave, instruction, kind.dwords()), wave.exec(), results);
  } else if (part == Part::whole) {
    wave.write_all(instruction.dst, results);
  } else {
    wave.write(instruction.dst, with_loaded_half(wave, instruction, 0, U32(results[0]), part));
  }
  if (instruction.tfe) wave.write(instruction.dst, 0, instruction.dst.dwords - 1);  // every page is resident
}

// A register with ECC can only be written whole. Like LLVM, this takes ECC to be on unless the target says otherwise.
U32 with_loaded_half(WaveBuilder& wave, const Instruction& instruction, unsigned dword, U32 half, Part part) {
  const U32 loaded = part == Part::low_half ? half & 0xffff : half << 16;
  const U32 other = wave.read(instruction.dst, dword) & (part == Part::low_half ? 0xffff0000 : 0xffff);
  if (!has(wave.processor, Feature::sramecc) || wave.program.sramecc == Target::Feature::off) return loaded | other;
  if (wave.program.sramecc == Target::Feature::any) {
    assume(wave, Assumption::Id::d16_with_ecc, [&] { return wave.exec() & (other != 0); });
  }
  return loaded;
}

void round_down(WaveBuilder& wave, Access& access, unsigned alignment, Bit lanes) {
  const U32 offset(access.offset);
  wave.device.remark_misaligned(access, alignment, [&] { return select(lanes, offset, 0); });
  access.offset = select(lanes, offset & -alignment, offset).value;
}

void assume_whole_pieces(WaveBuilder& wave, const Access& access) {
  const AccessKind kind = access.kind;
  if (kind.piece() == 1) return;
  assume(wave, Assumption::Id::straddling_dword, [&] {
    const U32 left = access.limit - min(access.limit, U32(access.offset));
    return access.active & (left < kind.bytes) & ((left & (kind.piece() - 1)) != 0);
  });
}

AccessKind in_data_share(const WaveBuilder& wave, AccessKind kind) {
  kind.bounded = true;
  kind.aligned = kind.atomic() || !has(wave.processor, Feature::unaligned_lds);
  return kind;
}

ir::Values access_lds(WaveBuilder& wave, AccessKind kind, U32 offset, Bit active, const ir::Values& data) {
  kind.space = Space::lds;
  return wave.device.access({.kind = in_data_share(wave, kind),
                             .offset = offset.value,
                             .limit = wave.lds_bytes,
                             .active = active,
                             .data = data});
}

U32 staged_lds_offset(WaveBuilder& wave, const Instruction& instruction, unsigned dwords) {
  const uint32_t start_mask = std::max(std::bit_ceil(wave.processor.max_lds_bytes()) - 1, 0xffffU);
  return (wave.m0() & start_mask) + wave.offset(instruction) + 4 * std::bit_ceil(dwords) * wave.device.lane_id();
}

ir::Values access_once(WaveBuilder& wave, Access access) {
  access.active = access.active & (wave.device.lane_id() == 0);
  ir::Values results = wave.device.access(access);
  for (ir::Value& word : results) word = wave.device.read_lane(U32(word), 0).value;
  return results;
}

ir::Values access_in_pieces(WaveBuilder& wave, AccessKind kind, const ir::Values& data, U32 offset,
                            const Piece& access) {
  if (kind.atomic()) return access(kind, 0, data);
  const auto in_units = [&](uint8_t unit) {
    AccessKind piece = kind;
    piece.bytes = unit;
    std::vector<U32> words(kind.dwords_returned(), 0);
    for (unsigned done = 0; done < kind.bytes; done += unit) {
      const unsigned shift = 8 * (done % 4);
      const ir::Values got =
          access(piece, done, kind.writes() ? ir::Values{(U32(data[done / 4]) >> shift).value} : data);
      if (!got.empty()) words[done / 4] = words[done / 4] | U32(got[0]) << shift;
    }
    ir::Values results;
    for (const U32 word : words) results.push_back(word.value);
    return results;
  };
  if (kind.bytes == 1 || ir::known(offset.value) == 0) return in_units(kind.unit());
  const Bit straddles = wave.device.any(wave.exec() & ((offset & (kind.unit() - 1)) != 0));
  return ir::choose(
      straddles.value, [&] { return in_units(1); }, [&] { return in_units(kind.unit()); }, ir::Odds::nearly_never);
}

void add_transfer_rows(Rows& rows, const std::string& prefix, Addressing addressing) {
  using enum Operation;
  const auto add_row = [&](const std::string& name, Operation operation, uint8_t bytes, Subword subword = {}) {
    rows.add(prefix + name, transfer_row(addressing, {.operation = operation, .bytes = bytes}, subword));
  };
  using Width = std::pair<std::string, uint8_t>;
  for (const auto& [width, bytes] : {Width{"byte", 1}, {"short", 2}}) {
    add_row("_load_u" + width, load, bytes);
    add_row("_load_s" + width, load, bytes, {.sign_extend = true});
    add_row("_store_" + width, store, bytes);
    add_row("_store_" + width + "_d16_hi", store, bytes, {Part::high_half});
  }
  for (const auto& [suffix, part] :
       {std::pair<std::string, Part>{"_d16", Part::low_half}, {"_d16_hi", Part::high_half}}) {
    add_row("_load_ubyte" + suffix, load, 1, {part});
    add_row("_load_sbyte" + suffix, load, 1, {part, true});
    add_row("_load_short" + suffix, load, 2, {part});
  }
  for (const auto& [width, bytes] : {Width{"dword", 4}, {"dwordx2", 8}, {"dwordx3", 12}, {"dwordx4", 16}}) {
    add_row("_load_" + width, load, bytes);
    add_row("_store_" + width, store, bytes);
  }
  add_atomic_rows(rows, prefix, addressing);
}

void add_atomic_rows(Rows& rows, const std::string& prefix, Addressing addressing) {
  using enum Operation;
  const auto add_row = [&](const std::string& name, Operation operation, uint8_t bytes) {
    rows.add(prefix + name, transfer_row(addressing, {.operation = operation, .bytes = bytes}));
  };
  add_row("_atomic_add_f32", flushing_float_add, 4);  // whatever the mode is
  add_row("_atomic_pk_add_f16", half_pair_add, 4);
  add_row("_atomic_pk_add_bf16", bfloat_pair_add, 4);
  add_row("_atomic_add_f64", float_add, 8);
  add_row("_atomic_min_f64", float_min, 8);
  add_row("_atomic_max_f64", float_max, 8);
  // clang-format off
  const std::pair<std::string, Operation> atomics[] = {
      {"swap", swap},   {"cmpswap", compare_swap}, {"add", add},        {"sub", sub},
      {"smin", smin},   {"umin", umin},            {"smax", smax},      {"umax", umax},
      {"and", bit_and}, {"or", bit_or},            {"xor", bit_xor},    {"inc", inc},
      {"dec", dec},     {"fmin", float_min},       {"fmax", float_max}, {"fcmpswap", float_compare_swap},
  };
  // clang-format on
  for (const auto& [name, operation] : atomics) {
    add_row("_atomic_" + name, operation, 4);
    add_row("_atomic_" + name + "_x2", operation, 8);
  }
}

}  // namespace gcnkit::lifter
