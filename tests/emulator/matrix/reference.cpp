// The layouts are the formulas and tables of sections 7.1 and 7.5 of the MI350 manual. The formats are LLVM's.
#include "tests/emulator/matrix/reference.hpp"

#include <cmath>
#include <map>
#include <random>
#include <regex>

#include <fmt/format.h>
#include <llvm/ADT/APFloat.h>

#include "asm/isa/decode.hpp"
#include "asm/isa/form.hpp"

namespace gcnkit::test {
namespace {

using llvm::APFloat;

const llvm::fltSemantics* semantics_of(const std::string& type) {
  static const std::map<std::string, const llvm::fltSemantics*> all{{"f64", &APFloat::IEEEdouble()},
                                                                    {"f32", &APFloat::IEEEsingle()},
                                                                    {"xf32", &APFloat::IEEEsingle()},
                                                                    {"f16", &APFloat::IEEEhalf()},
                                                                    {"bf16", &APFloat::BFloat()},
                                                                    {"fp8", &APFloat::Float8E4M3FN()},
                                                                    {"bf8", &APFloat::Float8E5M2()},
                                                                    {"fp8 fnuz", &APFloat::Float8E4M3FNUZ()},
                                                                    {"bf8 fnuz", &APFloat::Float8E5M2FNUZ()},
                                                                    {"fp6", &APFloat::Float6E2M3FN()},
                                                                    {"bf6", &APFloat::Float6E3M2FN()},
                                                                    {"fp4", &APFloat::Float4E2M1FN()}};
  return type[0] == 'i' ? nullptr : all.at(type);
}

int bits_in(const std::string& type) {
  return type[0] == 'i' ? std::stoi(type.substr(1)) : static_cast<int>(APFloat::getSizeInBits(*semantics_of(type)));
}

uint64_t get_item(std::span<const uint32_t> dwords, int item, int bits) {
  uint64_t code = 0;
  for (int i = 0, at = item * bits; i < bits; ++i, ++at) code |= uint64_t{dwords[at / 32] >> at % 32 & 1} << i;
  return code;
}

void set_item(std::span<uint32_t> dwords, int item, int bits, uint64_t code) {
  for (int i = 0, at = item * bits; i < bits; ++i, ++at) {
    dwords[at / 32] = (dwords[at / 32] & ~(1U << at % 32)) | (code >> i & 1) << at % 32;
  }
}

double value_of(uint64_t code, const std::string& type) {
  const llvm::APInt bits(bits_in(type), type == "xf32" ? code >> 13 << 13 : code);
  return type[0] == 'i' ? static_cast<double>(bits.getSExtValue())
                        : APFloat(*semantics_of(type), bits).convertToDouble();
}

uint64_t code_of(double value, const std::string& type) {
  if (type[0] == 'i') return static_cast<int64_t>(value);
  APFloat number(value);
  bool is_inexact = false;
  number.convert(*semantics_of(type), APFloat::rmNearestTiesToEven, &is_inexact);
  return number.bitcastToAPInt().getZExtValue();
}

/// Narrow types get any code, and wide ones numbers near 1.
uint64_t random_code(std::mt19937& random, const std::string& type, bool specials) {
  const bool is_special = specials && random() % 300 == 0;
  if (type[0] != 'i' && bits_in(type) > 8) {
    constexpr std::array<double, 3> odd_ones{INFINITY, -INFINITY, NAN};
    const double number =
        std::ldexp(std::uniform_real_distribution(-2.0, 2.0)(random), static_cast<int>(random() % 8) - 4);
    return code_of(is_special ? odd_ones[random() % 3] : number, type);
  }
  for (int tries = 0;; ++tries) {
    const uint64_t code = random() >> (32 - bits_in(type));
    if (std::isfinite(value_of(code, type)) ? !is_special || tries > 1000 : is_special) return code;
  }
}

std::string registers(char file, unsigned first, unsigned count) {
  return count == 1 ? fmt::format("{}{}", file, first) : fmt::format("{}[{}:{}]", file, first, first + count - 1);
}

}  // namespace

std::string kernel_around(const std::string& code) {
  std::string text = ".kernel product\n.args lanes: u32*\n.group 64\n.vgpr place\nv_lshlrev_b32 place, 8, local_id_x\n";
  for (unsigned i = 0; i < 64; i += 4) {
    text += fmt::format("global_load_dwordx4 {}, place, lanes offset:{}\n", registers('v', 16 + i, 4), 4 * i);
  }
  for (unsigned i = 0; i < 32; ++i) text += fmt::format("v_accvgpr_write_b32 a{}, v{}\n", i, 48 + i);
  text += code + "\n";
  for (unsigned i = 0; i < 32; ++i) text += fmt::format("v_accvgpr_read_b32 v{}, a{}\n", 48 + i, i);
  for (unsigned i = 32; i < 64; i += 4) {
    text += fmt::format("global_store_dwordx4 place, {}, lanes offset:{}\n", registers('v', 16 + i, 4), 4 * i);
  }
  return text + ".end_kernel\n";
}

Lanes run_on(const Device& device, const std::string& target, const std::string& code, const Lanes& lanes) {
  const Kernel kernel =
      device.load(assemble(kernel_around(code), {.target = Target::parse(target)}, "test.s")).kernel();
  auto buffer = device.allocate<uint32_t>(lanes.size() * sizeof(Lane) / 4);
  buffer.write_bytes(std::as_bytes(std::span(lanes)));
  kernel.launch({.grid = {wave_size}}, buffer).wait();
  Lanes after(lanes.size());
  buffer.read_bytes(std::as_writable_bytes(std::span(after)));
  return after;
}

std::vector<std::string> matrix_mnemonics(const std::string& target) {
  std::vector<std::string> mnemonics;
  for (const isa::Form* form : isa::forms(*Target::parse(target).processor)) {
    const isa::Opcode& opcode = isa::opcodes()[form->opcode];
    if (opcode.has(Trait::matrix) && std::ranges::count(mnemonics, opcode.mnemonic) == 0) {
      mnemonics.emplace_back(opcode.mnemonic);
    }
  }
  return mnemonics;
}

Reference::Reference(const std::string& target, const std::string& mnemonic, Modifiers modifiers)
    : target_(target), mnemonic_(mnemonic), modifiers_(modifiers) {
  static const std::regex pattern(
      R"(v_(mfma|mfma_scale|smfmac)_([fi]\d\d)_(\d+)x\d+x(\d+)(?:_\d+b)?_?([a-z0-9]+)(?:_([fb][pf]8))?(?:_1k)?)");
  std::smatch parts;
  if (!std::regex_match(mnemonic, parts, pattern)) throw Error("cannot read " + mnemonic);
  is_sparse = parts[1] == "smfmac";
  is_scaled = parts[1] == "mfma_scale";
  sum_type_ = parts[2];
  size = std::stoi(parts[3]);
  depth = std::stoi(parts[4]);
  types_ = {parts[5], parts[6].matched ? parts[6] : parts[5]};
  has_formats_ = types_[0] == "f8f6f4";
  const std::array<std::string, 5> formats{"fp8", "bf8", "fp6", "bf6", "fp4"};
  if (has_formats_) types_ = {formats.at(modifiers.cbsz), formats.at(modifiers.blgp)};
  if (parts[6].matched && target == "gfx942") types_ = {types_[0] + " fnuz", types_[1] + " fnuz"};
  for (const isa::Form* form : isa::forms(*Target::parse(target).processor)) {
    if (isa::opcodes()[form->opcode].mnemonic == mnemonic) sum_dwords = form->fields()[0].dwords;
  }
  blocks = sum_dwords * 32 / bits_in(sum_type_) * 64 / (size * size);
}

std::string Reference::text(unsigned d, unsigned c) const {
  const auto [cbsz, abid, blgp, bytes] = modifiers_;
  const auto source = [&](int side) { return registers('v', 16 + 8 * side, items(side) * bits_in(types_[side]) / 32); };
  std::string text = fmt::format("{} {}, {}, {}, {}", mnemonic_, registers('a', d, sum_dwords), source(0), source(1),
                                 is_sparse ? "v32" : registers('a', c, sum_dwords));
  if (is_scaled) {
    text += fmt::format(", v32, v33 op_sel:[{},{},0] op_sel_hi:[{},{},0]", bytes[0] % 2, bytes[1] % 2, bytes[0] / 2,
                        bytes[1] / 2);
  }
  if (cbsz != 0) text += fmt::format(" cbsz:{}", cbsz);
  if (abid != 0) text += fmt::format(" abid:{}", abid);
  if (blgp == 0) return text;
  return text + (sum_type_ == "f64" ? fmt::format(" neg:[{},{},{}]", blgp & 1, blgp >> 1 & 1, blgp >> 2)
                                    : fmt::format(" blgp:{}", blgp));
}

Lanes Reference::random_lanes(unsigned seed, bool specials) const {
  std::mt19937 random(seed);
  Lanes lanes(wave_size);
  for (Lane& lane : lanes) {
    for (int side = 0; side < 2; ++side) {
      for (int item = 0; item < items(side); ++item) {
        set_item(side == 0 ? lane.a : lane.b, item, bits_in(types_[side]), random_code(random, types_[side], specials));
      }
      lane.extra[side] = random();
      for (int byte = 0; is_scaled && byte < 4; ++byte) {
        // The scales of A and B are far from 1, and nearly cancel.
        const uint64_t scale = (side == 0 ? 247 : 0) + random() % 8;
        set_item(lane.extra, 4 * side + byte, 8, specials && random() % 50 == 0 ? 255 : scale);
      }
    }
    const int bits = bits_in(sum_type_);
    for (int item = 0; item < 32 * 32 / bits; ++item) {
      set_item(lane.sums, item, bits, random_code(random, sum_type_, specials));
    }
  }
  return lanes;
}

Reference::Place Reference::place_of_factor(int side, int block, int line, int k) const {
  const int half = stored_depth(side) / 2;
  const bool is_in_halves = items(side) * bits_in(types_[side]) == 256;
  const int per_lane = is_in_halves ? items(side) / 2 : items(side), within = is_in_halves ? k % half : k;
  return {line + size * (block + blocks * (within / per_lane)), within % per_lane + (within != k ? per_lane : 0)};
}

Reference::Place Reference::place_of_sum(int block, int row, int column) const {
  const int height = sum_type_ == "f64" ? 1 : 4, item_blocks = (64 * height + size * size - 1) / (size * size);
  const int item_rows = 64 / item_blocks / size, groups = size / (height * item_rows);
  // AMD's calculator, and its own example, have the blocks of the 4x4 fp64 product within each row.
  const int group =
      height == 1 && size == 4 ? block + 4 * row : row / height % item_rows + item_rows * (block % item_blocks);
  return {column + size * group, row % height + height * (row / (height * item_rows) + groups * (block / item_blocks))};
}

void Reference::set_factor(Lanes& lanes, int side, int line, int k, double value) const {
  const auto [lane, item] = place_of_factor(side, 0, line, k);
  set_item(side == 0 ? lanes[lane].a : lanes[lane].b, item, bits_in(types_[side]), code_of(value, types_[side]));
}

void Reference::set_sum(Lanes& lanes, int row, int column, double value) const {
  const auto [lane, item] = place_of_sum(0, row, column);
  set_item(lanes[lane].sums, item, bits_in(sum_type_), code_of(value, sum_type_));
}

double Reference::sum(const Lanes& lanes, int block, int row, int column) const {
  const auto [lane, item] = place_of_sum(block, row, column);
  return value_of(get_item(lanes[lane].sums, item, bits_in(sum_type_)), sum_type_);
}

double Reference::factor(const Lanes& lanes, int side, int block, int line, int k) const {
  auto [lane, item] = place_of_factor(side, block, line, k);
  const auto [cbsz, abid, blgp, bytes] = modifiers_;
  if (!is_sparse && !has_formats_ && sum_type_ != "f64") {
    // The manual's formula holds only where one block serves all. This is the rule of AMD's calculator.
    const int shared_block = (block >> cbsz << cbsz) + static_cast<int>(abid);
    const std::array patterns{lane,      lane % 32,      lane % 32 + 32, (lane + 16) % 64,
                              lane % 16, lane % 16 + 16, lane % 16 + 32, lane % 16 + 48};
    lane = side == 0 ? place_of_factor(side, shared_block, line, k).lane : patterns[blgp];
  }
  const double value =
      value_of(get_item(side == 0 ? lanes[lane].a : lanes[lane].b, item, bits_in(types_[side])), types_[side]);
  // The manual of gfx90a has its matrix instructions flush fp16 denormals.
  if (target_ == "gfx90a" && types_[side] == "f16" && std::abs(value) < 0x1p-14) return std::copysign(0.0, value);
  return sum_type_ == "f64" && (blgp >> side & 1) != 0 ? -value : value;
}

long double Reference::scale(const Lanes& lanes, int side, int line, int k) const {
  if (!is_scaled) return 1;
  const auto code = static_cast<int>(
      get_item(lanes[line + size * (k / 32)].extra, 4 * side + static_cast<int>(modifiers_.scale_bytes[side]), 8));
  return code == 255 ? NAN : std::ldexp(1.0L, code - 127);
}

Sum Reference::expected(const Lanes& lanes, int block, int row, int column) const {
  const bool is_wide = sum_type_ == "f64", is_whole = sum_type_ == "i32";
  const double addend = sum(lanes, block, row, column) * (is_wide && (modifiers_.blgp & 4) != 0 ? -1 : 1);
  const auto at_least_normal = [&](double value, int side) {
    if (is_whole || value == 0) return 0.0;
    return std::max(std::abs(value), std::ldexp(1.0, APFloat::semanticsMinExponent(*semantics_of(types_[side]))));
  };
  Sum result{addend, addend, std::abs(addend)};
  for (int k = 0; k < stored_depth(0); ++k) {
    int k_of_b = k;
    if (is_sparse) {
      const auto [lane, item] = place_of_factor(0, block, row, k);
      const int set = modifiers_.cbsz == 0 ? static_cast<int>(modifiers_.abid) % (16 / items(0)) : 0;
      k_of_b = k / 2 * 4 + static_cast<int>(get_item(lanes[lane].extra, set * items(0) + item, 2));
    }
    const double a = factor(lanes, 0, block, row, k), b = factor(lanes, 1, block, column, k_of_b);
    const long double scales = scale(lanes, 0, row, k) * scale(lanes, 1, column, k);
    result.exact += scales * a * b;
    result.bound += scales * at_least_normal(a, 0) * at_least_normal(b, 1);
    result.chained = is_wide
                         ? std::fma(a, b, result.chained)
                         : std::fmaf(static_cast<float>(a), static_cast<float>(b), static_cast<float>(result.chained));
  }
  result.bound = (depth + 2) * (is_wide ? result.bound * 0x1p-52 : result.bound * 0x1p-23 + 0x1p-126);
  if (!is_whole) return result;
  const double wrapped = static_cast<int32_t>(static_cast<int64_t>(result.exact));
  return {wrapped, wrapped, 0};
}

}  // namespace gcnkit::test
