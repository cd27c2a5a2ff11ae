// Random programs for one wave. LLVM's faults hide behind constants, narrow results and values that have one use, so
// the choices lean towards those. The model runs each step as it is made, and one that has no single outcome is
// repaired or left out. Every loop takes two turns.
#include "tests/emulator/differential/generator.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

#include <fmt/format.h>

#include "tests/emulator/differential/instructions.hpp"

namespace gcnkit::test {
namespace {

/// Eight registers of each kind hold data. The SGPRs are also four masks.
constexpr unsigned data_count = 8, first_data_vgpr = 8, first_data_sgpr = 20;
constexpr unsigned lane_vgpr = 18, spare_vgpr = 19, spare_mask = 28;
/// Results go after the bytes that the random accesses use.
constexpr unsigned accessed_bytes = 8192, result_bytes = 4 * lanes * data_count, lds_bytes = 2048;

Step valu(const std::string& name, Operand result, const std::vector<Operand>& sources) {
  return step_of(VectorInstruction{&operation_named(name), result, sources});
}

Step set_sgpr(unsigned number, uint32_t value) {
  return {fmt::format("s_mov_b32 s{}, {:#x}\n", number, value), [=](Wave& wave) { wave.sgprs[number] = value; }};
}

Step set_mask(unsigned first, uint64_t mask) { return set_sgpr(first, mask) + set_sgpr(first + 1, mask >> 32); }
Step set_vgpr(unsigned number, uint32_t value) {
  return set_sgpr(spare_mask, value) + valu("mov_b32", v(number), {s(spare_mask)});
}
Step all_lanes() {
  return {"s_mov_b64 exec, -1\n", [](Wave& wave) { wave.exec = ~uint64_t{0}; }};
}

Step choose(unsigned result, unsigned if_clear, unsigned if_set, unsigned mask) {
  return {fmt::format("v_cndmask_b32 v{}, v{}, v{}, s[{}:{}]\n", result, if_clear, if_set, mask, mask + 1),
          [=](Wave& wave) {
            wave.each_active([&](unsigned lane) {
              wave.vgprs[result][lane] = wave.vgprs[(wave.pair(mask) >> lane & 1) != 0 ? if_set : if_clear][lane];
            });
          }};
}

/// offset = lane * stride + start
Step offsets(unsigned lane, int stride, unsigned start) {
  return set_vgpr(offset_vgpr + 1, start) + set_sgpr(spare_mask, stride) +
         valu("mad_i32_i24", v(offset_vgpr), {v(lane), s(spare_mask), v(offset_vgpr + 1)});
}

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  RandomProgram generate() {
    program_.target = one_of({"gfx900", "gfx900", "gfx906", "gfx90a", "gfx942", "gfx950"});
    program_.groups = one_in(6) ? 1 : 17;
    program_.start.denormals = one_in(2) ? 0xf : 0xc;
    program_.start.memory.resize(accessed_bytes + result_bytes);
    for (unsigned at = 0; at < accessed_bytes; at += 4) {
      const uint32_t word = edgy_word();
      std::memcpy(&program_.start.memory[at], &word, sizeof word);
    }
    choose_theme();
    program_.prologue = prologue();
    wave_ = program_.start;
    program_.prologue.run(wave_);
    for (unsigned count = 8 + below(40); count-- > 0;) try_to_add(one_in(12) ? compound() : simple());
    if (!one_in(3)) try_to_add(all_lanes());
    for (unsigned i = 0; i < data_count; ++i) try_to_add(save(i));
    return program_;
  }

 private:
  // Each draw is a statement or a braced list of its own, since C++ leaves the order of arguments open.
  unsigned below(size_t bound) { return random_() % bound; }
  bool one_in(unsigned count) { return below(count) == 0; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  uint32_t edgy_half() {
    const uint32_t sign = below(2) << 15;
    return one_in(3) ? below(0x10000)
                     : sign | one_of({0, 1, 2, 0x7f, 0x80, 0xff, 0x3ff, 0x400, 0x401, 0x1c00, 0x3800, 0x3c00, 0x4000,
                                      0x7bff, 0x7d00, 0x7fff});
  }

  /// Often at the edge of a range: as an integer, a float, two halves or the top of a double.
  uint32_t edgy_word() {
    const uint32_t sign = below(2) << 31, bits = random_();
    switch (below(8)) {
      case 0: return bits;
      case 1: return static_cast<int32_t>(bits) >> below(32);
      case 2: return sign | (bits & 0xffffff);
      case 3: return sign | (bits & 0x7fffff) | one_of({1, 2, 24, 60, 64, 103, 113, 126, 127, 128, 158, 254}) << 23;
      case 4:
        return sign | one_of({0, 1, 2, 0x100000, 0x7fffff, 0x800000, 0x3f000000, 0x3f800000, 0x3ff00000, 0x7f800000,
                              0x7fc00000, 0x7ff40000});
      case 5: return one_of({0xffU, 0xffffU, 0xff00U, 0xffffffU, 0xffff0000U, 0x7fffffffU, ~0U, 8U, 16U, 24U, 32U});
      default: {
        const uint32_t low = edgy_half();
        return low | edgy_half() << 16;
      }
    }
  }

  uint64_t edgy_mask() {
    const unsigned lane = below(lanes);
    const uint64_t bits = std::mt19937_64(random_())();
    const uint64_t mask =
        one_of<uint64_t>({1, 1, 0x0001000100010001, 0x0001000100010001, 0x0101010101010101, 0x5555555555555555, 0xffff,
                          0xffffffff, bits, ~uint64_t{0} << below(lanes)});
    const uint64_t turned = one_in(3) ? mask : std::rotl(mask, static_cast<int>(lane));
    return one_in(4) ? ~turned : turned;
  }

  /// A program keeps to a few operations, mostly of one type, so that they meet each other.
  void choose_theme() {
    const std::string type = one_of({"_", "_", "16", "f16", "f32", "f32", "f64", "i32", "u32"});
    while (theme_.size() < 12) {
      const Operation& operation = operations()[below(operations().size())];
      if (operation.name.find(type) != std::string::npos || one_in(20)) theme_.push_back(&operation);
    }
    changes_mode_ = one_in(4);
    if (one_in(3)) program_.start.lds.resize(lds_bytes);
  }

  /// Mostly the last result, so that chains form.
  unsigned vgpr(unsigned dwords = 1) {
    const unsigned number = one_in(2) ? last_vgpr_ : first_data_vgpr + below(data_count);
    return number & -std::bit_ceil(dwords);
  }
  unsigned sgpr(unsigned dwords = 1) {
    const unsigned number = one_in(2) ? last_sgpr_ : first_data_sgpr + below(data_count);
    return number & -dwords;
  }
  unsigned new_vgpr(unsigned dwords = 1) { return last_vgpr_ = vgpr(dwords); }
  unsigned new_sgpr(unsigned dwords = 1) { return last_sgpr_ = sgpr(dwords); }

  Step prologue() {
    using enum MemoryInstruction::Route;
    using enum MemoryInstruction::Action;
    // A lane's number is a constant to LLVM, and a work-item's is not.
    Step all{
        fmt::format(fmt::runtime(one_in(2) ? "v_mov_b32 v{0}, local_id_x\n"
                                           : "v_mbcnt_lo_u32_b32 v{0}, -1, 0\nv_mbcnt_hi_u32_b32 v{0}, -1, v{0}\n"),
                    lane_vgpr),
        [](Wave& wave) { wave.each_active([&](unsigned lane) { wave.vgprs[lane_vgpr][lane] = lane; }); }};
    for (unsigned at = 0; at < program_.start.lds.size(); at += 16 * lanes) {
      all = all + offsets(lane_vgpr, 16, at) + step_of({base_and_offset, load, 16, first_data_vgpr}) +
            step_of({lds, store, 16, first_data_vgpr});
    }
    for (unsigned i = 0; i < data_count; ++i) {
      const unsigned number = first_data_vgpr + i;
      if (one_in(4)) {
        all = all + constant(number);
      } else if (i > 0 && one_in(4)) {  // the same in every lane, but not known
        all = all + read_lane(spare_mask, number - 1) + valu("mov_b32", v(number), {s(spare_mask)});
      } else {
        all = all + offsets(lane_vgpr, 4, 4 * lanes * i) + step_of({base_and_offset, load, 4, number});
      }
      all = all + (one_in(2) ? set_sgpr(first_data_sgpr + i, edgy_word()) : read_lane(first_data_sgpr + i, number));
    }
    return changes_mode_ ? all + set_mode() : all;
  }

  /// The same in every lane, or not.
  Step constant(unsigned number) {
    const Step uniform = set_vgpr(number, edgy_word());
    return one_in(2)
               ? uniform
               : uniform + valu(one_of({"add_u32", "mul_lo_u32", "lshrrev_b32"}), v(number), {v(lane_vgpr), v(number)});
  }

  Step read_lane(unsigned to, unsigned from) {
    const unsigned lane = below(lanes);
    return {fmt::format("v_readlane_b32 s{}, v{}, {}\n", to, from, lane),
            [=](Wave& wave) { wave.sgprs[to] = wave.vgprs[from][lane]; }};
  }

  /// To a constant, or to a value that only the launch knows.
  Step set_mode() {
    const unsigned denormals = below(16);
    const std::string text = one_in(2) ? fmt::format("s_mov_b32 s36, {}\n", denormals)
                                       : fmt::format("s_xor_b32 s36, two, {}\n", denormals ^ 2);
    return {text + "s_setreg_b32 hwreg(HW_REG_MODE, 4, 4), s36\n", [=](Wave& wave) { wave.denormals = denormals; }};
  }

  Operand source(Type type, const VectorInstruction& instruction) {
    using enum VectorInstruction::Form;
    const unsigned dwords = type.bits == 64 ? 2 : 1;
    const bool may_be_scalar =
        instruction.form != row_shift && std::ranges::count(instruction.sources, Operand::sgpr, &Operand::kind) == 0;
    if (instruction.form == plain && one_in(4)) {
      return imm(type.is_real() ? one_of({0, 1, 2, 2, -2, 4, -8})
                                : one_of({0, 1, -1, 3, 7, 8, 15, 16, 17, 24, 31, 32, 48}));
    }
    Operand operand = may_be_scalar && one_in(4) ? s(sgpr(dwords)) : v(vgpr(dwords));
    if (instruction.form == sdwa) {
      operand.select = static_cast<Operand::Select>(below(7));
      operand.sext = !type.is_real() && one_in(2);
    } else if (type.bits == 16 && (instruction.form == packed || instruction.operation->has(Operation::selects))) {
      operand.select = one_of({Operand::word0, Operand::word1});
      operand.select_for_high = one_of({Operand::word0, Operand::word1});
    }
    operand.neg = type.is_real() && one_in(5);
    operand.abs = type.is_real() && instruction.form != packed && one_in(6);
    return operand;
  }

  Step arithmetic() {
    using enum VectorInstruction::Form;
    const Operation& operation = *theme_[below(theme_.size())];
    VectorInstruction instruction{&operation};
    if (operation.has(Operation::short_form)) instruction.form = one_of({plain, plain, plain, sdwa, sdwa, row_shift});
    if (operation.has(Operation::packs) && one_in(3)) instruction.form = packed;
    for (const Type type : operation.sources) instruction.sources.push_back(source(type, instruction));
    const unsigned bits = operation.result.bits;
    instruction.result = bits == 1 ? s(new_sgpr(2)) : v(new_vgpr(bits == 64 ? 2 : 1));
    if (instruction.form == row_shift) {
      instruction.shift = 1 + below(15);
    } else {
      instruction.clamp = (operation.result.is_real() || operation.has(Operation::saturates)) && one_in(5);
    }
    if (instruction.form == sdwa) {
      instruction.result.select = static_cast<Operand::Select>(below(7));
      instruction.unused = static_cast<VectorInstruction::Unused>(below(3));
    } else if (instruction.form == plain && bits == 16 && operation.has(Operation::selects) && one_in(2)) {
      instruction.result.select = Operand::word1;
    }
    return settled(step_of(instruction), instruction.result.number, bits == 64 ? 2 : 1);
  }

  /// Overwrites the lanes of a result that the model cannot vouch for.
  Step settled(const Step& step, unsigned result, unsigned dwords) {
    Wave after = wave_;
    step.run(after);
    const uint64_t doubtful = after.unsettled;
    if (doubtful == 0) return step;
    Step all{step.text, [=](Wave& wave) {
               step.run(wave);
               wave.unsettled &= ~doubtful;
             }};
    all = all + set_mask(spare_mask, doubtful);
    for (unsigned i = 0; i < dwords; ++i) all = all + choose(result + i, result + i, lane_vgpr, spare_mask);
    return all;
  }

  /// A few bits of a register, in a VGPR or an SGPR.
  Step narrow_factor(Operand factor) {
    const std::vector operands{v(vgpr()), imm(one_of({0, 0, 8, 16})), imm(one_of({7, 8, 15, 16, 16, 24}))};
    if (factor.kind == Operand::vgpr) return valu(one_of({"bfe_i32", "bfe_i32", "bfe_u32"}), factor, operands);
    const unsigned from = sgpr(), spare = one_of({16, 24});
    return {fmt::format("s_sext_i32_i{} s{}, s{}\n", 32 - spare, factor.number, from),
            [=](Wave& wave) { wave.sgprs[factor.number] = static_cast<int32_t>(wave.sgprs[from] << spare) >> spare; }};
  }

  /// Narrow factors, a wide product, and then a part of it.
  Step widening_product() {
    const unsigned low = new_vgpr(2);
    const Operand other = one_in(3) ? v(low + 1) : s(spare_mask);
    Step all = narrow_factor(v(low));
    all = all + narrow_factor(other);
    if (one_in(2)) {
      all = all + valu(one_of({"mul_hi_i32", "mul_hi_u32", "mul_hi_i32_i24", "mul_lo_u32"}), v(low), {other, v(low)});
    } else {
      all = all + valu(one_of({"mad_i64_i32", "mad_u64_u32"}), v(low), {other, v(low), imm(0)});
      const int shift = one_of({8, 16, 16, 17, 24, 31, 32, 40});
      all = all + valu(one_of({"lshrrev_b64", "ashrrev_i64"}), v(low), {imm(shift), v(low)});
    }
    return one_in(3) ? all
                     : all + valu(one_of({"add_u16", "sub_u16", "max_i16", "lshrrev_b32", "ashrrev_i32"}), v(low),
                                  {imm(16), v(low)});
  }

  Step mask_logic() {
    const std::string name = one_of({"and", "or", "xor", "andn2"});
    const unsigned a = sgpr(2), b = sgpr(2), to = new_sgpr(2);
    return {fmt::format("s_{}_b64 s[{}:{}], s[{}:{}], s[{}:{}]\n", name, to, to + 1, a, a + 1, b, b + 1),
            [=](Wave& wave) {
              const uint64_t x = wave.pair(a), y = wave.pair(b);
              wave.set_pair(to, name == "and" ? x & y : name == "or" ? x | y : name == "xor" ? x ^ y : x & ~y);
            }};
  }

  Step new_mask(unsigned first) {
    if (one_in(3)) return set_mask(first, edgy_mask());
    if (one_in(2)) {
      const std::vector operands{v(vgpr()), v(first_data_vgpr + below(data_count))};
      return valu(one_of({"cmp_lt_u32", "cmp_ge_i16", "cmp_lt_f32"}), s(first), operands);
    }
    const int period = one_of({1, 3, 7, 15, 15, 31, 63});
    const std::vector operands{imm(static_cast<int>(below(period + 1))), v(spare_vgpr)};
    return valu("and_b32", v(spare_vgpr), {imm(period), v(lane_vgpr)}) +
           valu(one_of({"cmp_eq_u32", "cmp_eq_u32", "cmp_lt_u32", "cmp_ge_u32"}), s(first), operands);
  }

  Step change_exec() {
    if (wave_.exec != ~uint64_t{0} && !one_in(4)) return all_lanes();
    const unsigned mask = new_sgpr(2);
    const Step narrow{fmt::format("s_and_b64 exec, exec, s[{}:{}]\n", mask, mask + 1),
                      [=](Wave& wave) { wave.exec &= wave.pair(mask); }};
    return one_in(3) ? narrow : new_mask(mask) + narrow;
  }

  /// Leaves in the spare VGPR which element each lane takes: each way is one that a device has its own code for.
  Step elements() {
    const Operand lane = v(lane_vgpr), element = v(spare_vgpr), bound = imm(static_cast<int>(below(lanes)));
    switch (below(10)) {
      case 0: return valu("sub_u32", element, {imm(63), lane});
      case 1: return valu("xor_b32", element, {bound, lane});
      case 2:
        return valu("lshrrev_b32", element, {imm(4), lane}) +
               valu("mad_u32_u24", element, {element, imm(static_cast<int>(below(8))), lane});
      case 3: return valu(one_of({"min_u32", "max_u32", "lshrrev_b32", "and_b32"}), element, {bound, lane});
      case 4: return valu("and_b32", element, {imm(63), v(vgpr())});
      case 5: return valu("xor_b32", element, {s(sgpr()), lane}) + valu("and_b32", element, {imm(63), element});
      default: return valu("mov_b32", element, {lane});
    }
  }

  Step access() {
    using enum MemoryInstruction::Route;
    using enum MemoryInstruction::Action;
    using Part = MemoryInstruction::Part;
    MemoryInstruction access{one_of({base_and_offset, base_and_offset, address, flat, buffer}),
                             one_of({load, load, signed_load, store, store, store, store, add}),
                             one_of({1U, 1U, 2U, 2U, 4U, 8U, 8U, 12U, 16U})};
    if (!program_.start.lds.empty() && one_in(2)) access.route = lds;
    if (access.action == add) access.bytes = 4;
    if (access.bytes < 4 && one_in(3)) {
      access.part = access.action == store || one_in(2) ? Part::high_half : Part::low_half;
    }
    if (access.action == signed_load && access.bytes > (access.part == Part::whole ? 2 : 1)) access.action = load;
    const bool loads = access.action <= signed_load;
    access.data = loads ? new_vgpr((access.bytes + 3) / 4) : vgpr((access.bytes + 3) / 4);
    access.glc = loads && access.route != lds && one_in(5);
    access.has_ecc = program_.target != "gfx900";
    const unsigned alignment =
        one_of({1U, std::min(access.bytes, 4U), std::min(access.bytes, 4U), std::bit_ceil(access.bytes), 16U});
    const unsigned stride =
        one_in(4) ? one_of({0, 1, 2, 3, 4, 6, 8, 12, 20, 24, 40, 68}) : access.bytes * one_of({1, 1, 1, 2, 3, 4});
    access.displacement = below(8) * alignment;
    access.records = one_in(2) ? accessed_bytes : 4 * below(lanes * stride / 4 + 64);
    const Step placing = offsets(spare_vgpr, static_cast<int>(stride), below(16) * alignment);
    return elements() + placing + step_of(access);
  }

  Step simple() {
    switch (below(24)) {
      case 0:
      case 1: return constant(new_vgpr());
      case 2: return new_mask(new_sgpr(2));
      case 3: return mask_logic();
      case 4: {
        const std::array operands{vgpr(), vgpr(), sgpr(2)};
        return choose(new_vgpr(), operands[0], operands[1], operands[2]);
      }
      case 5: return one_in(2) ? read_lane(new_sgpr(), last_vgpr_) : set_sgpr(last_sgpr_, edgy_word());
      case 6:
      case 7: return change_exec();
      case 8: return widening_product();
      case 9:
      case 10:
      case 11:
      case 12: return access();
      case 13: return changes_mode_ ? set_mode() : arithmetic();
      default: return arithmetic();
    }
  }

  /// A loop, or a few steps that a branch may skip.
  Step compound() {
    const Wave before = wave_;
    Step body;
    for (unsigned count = 1 + below(5); count-- > 0;) {
      if (const Step step = simple(); advance(step)) body = body + step;
    }
    wave_ = before;
    ++labels_;
    if (one_in(2)) {
      return {
          fmt::format(
              "s_mov_b32 s37, two\nagain{0}:\n{1}s_sub_u32 s37, s37, 1\ns_cmp_lg_u32 s37, 0\ns_cbranch_scc1 again{0}\n",
              labels_, body.text),
          (body + body).run};
    }
    const unsigned tested = sgpr();
    return {fmt::format("s_bitcmp0_b32 s{2}, 0\ns_cbranch_scc1 past{0}\n{1}past{0}:\n", labels_, body.text, tested),
            [=](Wave& wave) {
              if (wave.sgprs[tested] % 2 == 1) body.run(wave);
            }};
  }

  /// Stores a data register, or a part of it.
  Step save(unsigned index) {
    const unsigned bytes = one_of({1, 2, 2, 4, 4, 4, 4});
    return offsets(lane_vgpr, static_cast<int>(bytes), accessed_bytes + 4 * lanes * index) +
           step_of({MemoryInstruction::Route::base_and_offset, MemoryInstruction::Action::store, bytes,
                    first_data_vgpr + index});
  }

  /// Runs the step on the model, if it has one outcome.
  bool advance(const Step& step) {
    Wave after = wave_;
    step.run(after);
    if (after.is_ambiguous || after.unsettled != 0) return false;
    wave_ = after;
    return true;
  }

  void try_to_add(const Step& step) {
    if (advance(step)) program_.steps.push_back(step);
  }

  std::mt19937 random_;
  RandomProgram program_;
  Wave wave_;  ///< after the steps so far
  std::vector<const Operation*> theme_;
  bool changes_mode_ = false;
  unsigned last_vgpr_ = first_data_vgpr;
  unsigned last_sgpr_ = first_data_sgpr;
  unsigned labels_ = 0;
};

}  // namespace

RandomProgram RandomProgram::of(unsigned seed) { return Generator(seed).generate(); }

std::string RandomProgram::source() const {
  std::string text = fmt::format(".kernel random\n.args memory: u8*, two: u32\n.group 64\n.denormals {}\n",
                                 start.denormals % 4 == 0 ? "flush" : "keep");
  if (!start.lds.empty()) text += fmt::format(".lds shared: u8[{}]\n", start.lds.size());
  text += "s_cmp_lg_u32 group_id_x, 0\ns_cbranch_scc1 done\n" + prologue.text;
  for (const Step& step : steps) text += "\n" + step.text;
  return text + "done:\n.end_kernel\n";
}

std::optional<std::vector<uint8_t>> RandomProgram::expected() const {
  Wave wave = start;
  prologue.run(wave);
  for (const Step& step : steps) {
    step.run(wave);
    if (wave.is_ambiguous || wave.unsettled != 0) return std::nullopt;
  }
  return wave.memory;
}

}  // namespace gcnkit::test
