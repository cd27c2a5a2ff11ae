// The start of a short kernel: what the hardware is asked to put in registers, and the code that loads the rest.
//
// Sizes come from the dispatch packet, which every runtime fills in. Only a count of workgroups that would take a
// division comes from a hidden argument.
#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/descriptor.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit::as {
namespace {

constexpr std::string_view builtin_names[builtin_count] = {
    "local_id_x",   "local_id_y",   "local_id_z",   "group_id_x",    "group_id_y",    "group_id_z",
    "group_size_x", "group_size_y", "group_size_z", "group_count_x", "group_count_y", "group_count_z",
    "grid_size_x",  "grid_size_y",  "grid_size_z",  "group_size",    "kernarg_ptr",   "dispatch_ptr",
};

// Offsets in hsa_kernel_dispatch_packet_t.
constexpr unsigned packet_group_size = 4;
constexpr unsigned packet_grid_size = 12;

/// The descriptor that stands in for global addressing holds these words after its base: no bound, and raw dwords.
constexpr uint32_t unbounded_buffer[] = {0xffffffff, 0xf000};

constexpr unsigned packed_id_bits = 10;
constexpr unsigned widest_load = 16;

/// The second source of s_bfe.
constexpr unsigned bit_field(unsigned offset, unsigned width) { return offset | width << 16; }

class Prologue {
 public:
  explicit Prologue(Sweep& sweep)
      : sweep_(sweep),
        state_(*sweep.kernel()),
        plan_(state_.plan),
        descriptor_(state_.kernel.descriptor),
        needed_(plan_.builtins) {}

  void emit() {
    add_dependencies();
    reserve_initial_sgprs();
    reserve_local_ids();
    move_away_from_raw();
    unpack_local_ids();
    load_parameters();
    load_sizes();
    if (needed_[kernarg_ptr] || needed_[dispatch_ptr]) code("s_waitcnt", {Tokens::drain("lgkmcnt")});
    for (const Statement& statement : after_loads_) sweep_.emitter.emit(statement);
    for (const Register reg : temporaries_) state_.release(reg);
    reserve_scratch();
  }

  void define_names() {
    for (unsigned builtin = 0; builtin < builtin_count; ++builtin) {
      const Register stand_in{builtin < group_id ? RegisterFile::vgpr : RegisterFile::sgpr, 0, 0,
                              static_cast<uint16_t>(builtin >= kernarg_ptr ? 2 : 1)};
      Symbol& symbol = sweep_.symbols.local(builtin_names[builtin]);
      sweep_.symbols.define(symbol, {.reg = registers_[builtin] ? registers_[builtin] : stand_in},
                            Symbol::Kind::declared, {});
      state_.builtin_symbols[builtin] = &symbol;
      if (plan_.builtins[builtin] && registers_[builtin]) state_.name(symbol.name, registers_[builtin]);
    }
    if (plan_.group) fix_group_size(sweep_, plan_.group);
  }

 private:
  bool needs_division(unsigned axis) const {
    return needed_[group_count + axis] && !(plan_.group && std::has_single_bit((*plan_.group)[axis]));
  }

  void add_dependencies() {
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (needed_[group_count + axis]) needed_.set(grid_size + axis);
      if (!plan_.group && (needed_[group_volume] || needs_division(axis))) needed_.set(group_size + axis);
      if (needed_[grid_size + axis] || needed_[group_size + axis]) needed_.set(dispatch_ptr);
      if (needs_division(axis) || !plan_.parameters.empty()) needed_.set(kernarg_ptr);
    }
  }

  Register sgprs(unsigned count) { return state_.allocate(RegisterFile::sgpr, count); }

  void reserve_initial_sgprs() {
    uint16_t next = 0;
    const auto take = [&](unsigned builtin, uint16_t count) {
      registers_[builtin] = state_.allocate_at(RegisterFile::sgpr, next, count);
      next += count;
    };
    for (const auto& [builtin, kind] :
         {std::pair{dispatch_ptr, isa::UserSgpr::dispatch_ptr}, {kernarg_ptr, isa::UserSgpr::kernarg_segment_ptr}}) {
      if (!needed_[builtin]) continue;
      descriptor_.kernel_code_properties |= 1 << static_cast<int>(kind);
      take(builtin, 2);
    }
    descriptor_.compute_pgm_rsrc2 = isa::rsrc2::user_sgpr_count.put(next);
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (!needed_[group_id + axis]) continue;
      descriptor_.compute_pgm_rsrc2 |= isa::rsrc2::enable_sgpr_workgroup_id.put(1 << axis);
      take(group_id + axis, 1);
    }
  }

  void reserve_local_ids() {
    uint16_t last_local_id = needed_[local_id + 2] ? 2 : needed_[local_id + 1] ? 1 : 0;
    descriptor_.compute_pgm_rsrc2 |= isa::rsrc2::enable_vgpr_workitem_id.put(last_local_id);
    const bool ids_are_packed = has(sweep_.processor(), Feature::packed_local_ids) && last_local_id != 0;
    if (ids_are_packed) last_local_id = 0;
    for (uint16_t axis = 0; axis <= last_local_id; ++axis) {
      const Register reg = state_.allocate_at(RegisterFile::vgpr, axis, 1);
      if (ids_are_packed) packed_ids_ = reg;
      if (needed_[local_id + axis]) {
        registers_[local_id + axis] = reg;
      } else {
        temporaries_.push_back(reg);
      }
    }
  }

  /// A name must not share the register in which the hardware left it with a raw register.
  void move_away_from_raw() {
    for (unsigned builtin = 0; builtin < builtin_count; ++builtin) {
      const Register initial = registers_[builtin];
      if (!initial || !plan_.builtins[builtin]) continue;
      const RegisterSet& raw = plan_.raw.of(initial.file);
      if (!raw[initial.first] && !raw[initial.first + initial.count - 1]) continue;
      registers_[builtin] = state_.allocate(initial.file, initial.count);
      const std::string_view scalar_move = initial.count == 1 ? "s_mov_b32" : "s_mov_b64";
      code(initial.file == RegisterFile::vgpr ? "v_mov_b32" : scalar_move, {registers_[builtin], initial});
    }
  }

  void unpack_local_ids() {
    for (int axis = 2; packed_ids_ && axis >= 0; --axis) {
      Register& reg = registers_[local_id + axis];
      if (!needed_[local_id + axis]) continue;
      if (!reg) reg = state_.allocate(RegisterFile::vgpr, 1);
      code("v_bfe_u32", {reg, packed_ids_, packed_id_bits * axis, packed_id_bits});
    }
  }

  void load(Register destination, Builtin base, unsigned offset) {
    code(destination.count == 1 ? "s_load_dword" : fmt::format("s_load_dwordx{}", destination.count),
         {destination, registers_[base], has(sweep_.processor(), Feature::gcn3_encoding) ? offset : offset / 4});
  }

  unsigned parameter_bytes() const {
    return plan_.parameters.empty() ? 0 : plan_.parameters.back().offset + plan_.parameters.back().size;
  }

  /// The SGPRs mirror the arguments' memory, so that wide loads fill them.
  void load_parameters() {
    std::vector<Register> words;
    for (const unsigned count = (parameter_bytes() + 3) / 4; words.size() < count;) {
      const Register block = sgprs(std::bit_floor(std::min<unsigned>(count - words.size(), widest_load)));
      load(block, kernarg_ptr, 4 * words.size());
      for (unsigned index = 0; index < block.count; ++index) words.push_back(block.part(index));
    }
    for (const Parameter& parameter : plan_.parameters) {
      Register reg = words[parameter.offset / 4].part(0, (parameter.size + 3) / 4);
      if (parameter.size < 4) {
        const Register word = std::exchange(reg, sgprs(1));
        later(parameter.is_signed ? "s_bfe_i32" : "s_bfe_u32",
              {reg, word, bit_field(parameter.offset % 4 * 8, parameter.size * 8)});
      }
      state_.parameter_registers.push_back(reg);
    }
  }

  void load_sizes() {
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (needed_[grid_size + axis]) {
        load(registers_[grid_size + axis] = sgprs(1), dispatch_ptr, packet_grid_size + 4 * axis);
      }
      if (!needed_[group_size + axis]) continue;
      const Register size = registers_[group_size + axis] = sgprs(1);
      load(size, dispatch_ptr, packet_group_size + axis / 2 * 4);
      later("s_bfe_u32", {size, size, bit_field(axis % 2 * 16, 16)});
    }
    if (needed_[group_volume]) {
      const Register volume = registers_[group_volume] = sgprs(1);
      later("s_mul_i32", {volume, registers_[group_size], registers_[group_size + 1]});
      later("s_mul_i32", {volume, volume, registers_[group_size + 2]});
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (needed_[group_count + axis]) count_groups(axis);
    }
  }

  /// Counts a partial workgroup too.
  void count_groups(unsigned axis) {
    const Register count = registers_[group_count + axis] = sgprs(1);
    const Register grid = registers_[grid_size + axis];
    if (!needs_division(axis)) {
      later("s_sub_u32", {count, grid, 1});
      later("s_lshr_b32", {count, count, std::countr_zero((*plan_.group)[axis])});
      return later("s_add_u32", {count, count, 1});
    }
    if (sweep_.object.version < 5) {
      fail(nullptr, fmt::format("{} needs code object version 5, or a .group size that is a power of 2",
                                builtin_names[group_count + axis]));
    }
    const uint32_t offset = align_up(parameter_bytes(), 8) + 4 * axis;
    if (!state_.kernel.arguments) state_.kernel.arguments.emplace();
    state_.kernel.arguments->push_back({.kind = ArgumentInfo::Kind::hidden,
                                        .value_kind = fmt::format("hidden_block_count_{}", "xyz"[axis]),
                                        .offset = offset,
                                        .size = 4});
    load(count, kernarg_ptr, offset);
    const Register covered = temporaries_.emplace_back(sgprs(1));
    later("s_mul_i32", {covered, count, plan_.group ? Tokens((*plan_.group)[axis]) : registers_[group_size + axis]});
    later("s_cmp_lt_u32", {covered, grid});
    later("s_addc_u32", {count, count, 0});
  }

  void reserve_scratch() {
    for (uint8_t kind = 0; kind < scratch_kinds; ++kind) {
      if (plan_.scratch[kind] == 0) continue;
      const Register reg = state_.reserve_scratch(ScratchKind{kind}, plan_.scratch[kind]);
      if (ScratchKind{kind} != ScratchKind::descriptor) continue;
      for (const unsigned word : {0, 1}) code("s_mov_b32", {reg.part(2 + word), unbounded_buffer[word]});
    }
  }

  void code(std::string_view mnemonic, const std::vector<Tokens>& operands) {
    sweep_.emitter.emit(make_statement(mnemonic, operands));
  }
  /// Holds an instruction back until the loads have arrived.
  void later(std::string_view mnemonic, const std::vector<Tokens>& operands) {
    after_loads_.push_back(make_statement(mnemonic, operands));
  }

  Sweep& sweep_;
  ShortKernel& state_;
  const KernelPlan& plan_;
  KernelDescriptor& descriptor_;
  std::bitset<builtin_count> needed_;
  std::array<Register, builtin_count> registers_{};
  std::vector<Register> temporaries_;
  std::vector<Statement> after_loads_;
  Register packed_ids_{};
};

}  // namespace

void emit_prologue(Sweep& sweep) {
  Prologue prologue(sweep);
  attempt(sweep, [&] { prologue.emit(); });
  prologue.define_names();
}

void fix_group_size(Sweep& sweep, const std::optional<std::array<uint32_t, 3>>& group) {
  const auto fix = [&](unsigned builtin, uint32_t size) {
    const Value value = group ? Value{.number = size} : Value{.missing = &sweep.symbols.faulty};
    sweep.symbols.define(*sweep.kernel()->builtin_symbols[builtin], value, Symbol::Kind::declared, {});
  };
  const std::array<uint32_t, 3> sizes = group.value_or(std::array<uint32_t, 3>{});
  for (unsigned axis = 0; axis < 3; ++axis) fix(group_size + axis, sizes[axis]);
  fix(group_volume, sizes[0] * sizes[1] * sizes[2]);
}

}  // namespace gcnkit::as
