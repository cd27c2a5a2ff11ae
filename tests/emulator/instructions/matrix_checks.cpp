// Matrix products against a triple loop, with the elements placed by the formulas of the MI300 manual, section 7.1.4.
#include <bit>
#include <set>

#include <fmt/core.h>

#include "asm/isa/decode.hpp"
#include "asm/isa/form.hpp"
#include "tests/emulator/instructions/check.hpp"

namespace gcnkit::test {
namespace {

/// Small integers, which every format holds and sums exactly.
int element(int matrix, int block, int row, int column) {
  return (7 * matrix + 5 * block + 3 * row + 11 * column + row * column) % 9 - 4;
}

uint64_t encoded(int value, const std::string& type) {
  if (type.starts_with("f64")) return std::bit_cast<uint64_t>(static_cast<double>(value));
  if (type.starts_with("f16")) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  if (type.starts_with('i')) return static_cast<uint32_t>(value) & (type == "i8" ? 0xff : ~0U);
  return std::bit_cast<uint32_t>(static_cast<float>(value)) >> (type.starts_with("bf16") ? 16 : 0);
}

void put(Words& words, size_t first, int item, int bits, uint64_t value) {
  words.at(first + item * bits / 32) |= static_cast<uint32_t>(value << item * bits % 32);
  if (bits == 64) words.at(first + 2 * item + 1) = value >> 32;
}

/// With `broadcasts`, all blocks take the last block of A, and B's upper lanes stand in for its lower ones.
Check check_of(const std::string& target, const isa::Form& form, bool broadcasts) {
  const std::string name(isa::opcodes()[form.opcode].name), sum_type = name.substr(7, 3);
  size_t digits = 0;
  const int size = std::stoi(name.substr(11)), depth = std::stoi(name.substr(name.rfind('x') + 1), &digits);
  const std::string type = name.substr(name.rfind('x') + 1 + digits);
  const int dwords = form.fields()[0].dwords, factor_dwords = form.fields()[1].dwords;
  const int sum_bits = sum_type == "f64" ? 64 : 32, blocks = dwords * 32 / sum_bits * 64 / (size * size);
  const int per_lane = depth * size * blocks / 64, bits = 32 * factor_dwords / per_lane;
  const int height = sum_bits == 64 ? 1 : 4, item_blocks = (64 * height + size * size - 1) / (size * size);
  const int item_rows = 64 / item_blocks / size, groups = size / (height * item_rows);

  std::vector<Words> inputs(wave_size, Words(4)), sums(wave_size, Words(dwords));
  for (int b = 0; b < blocks; ++b) {
    for (int i = 0; i < size; ++i) {
      for (int k = 0; k < depth; ++k) {
        Words& lane = inputs[i + size * (b + blocks * (k / per_lane))];
        put(lane, 0, k % per_lane, bits, encoded(element(0, b, i, k), type));
        put(lane, 2, k % per_lane, bits, encoded(element(1, b, k, i), type));
      }
      for (int j = 0; j < size; ++j) {
        int sum = 0;
        for (int k = 0; k < depth; ++k) {
          sum += element(0, broadcasts ? blocks - 1 : b, i, k) * element(1, broadcasts ? b | blocks / 2 : b, k, j);
        }
        // AMD's own example of the 4x4 fp64 product has its blocks within each row.
        const int lane =
            j +
            size * (sum_bits == 64 && size == 4 ? b + 4 * i : i / height % item_rows + item_rows * (b % item_blocks));
        put(sums[lane], 0, i % height + height * (i / (height * item_rows) + groups * (b / item_blocks)), sum_bits,
            encoded(2 * sum, sum_type));
      }
    }
  }
  const std::string product = fmt::format(
      "{0} a[0:{1}], v[16:{2}], v[18:{3}], a[0:{1}] {4} / ", name, dwords - 1, 15 + factor_dwords, 17 + factor_dwords,
      broadcasts ? fmt::format("cbsz:{} abid:{} blgp:2", std::countr_zero(unsigned(blocks)), blocks - 1) : "");
  std::string code;
  for (int i = 0; i < dwords; ++i) code += fmt::format("v_accvgpr_write_b32 a{}, 0 / ", i);
  code += product + product;
  for (int i = 0; i < dwords; ++i) code += fmt::format("v_accvgpr_read_b32 v{}, a{} / ", 32 + i, i);
  return {target, fmt::format("; {}\n{}", name, code),
          [sums](unsigned lane) { return Expectations(sums[lane].begin(), sums[lane].end()); },
          [inputs](unsigned lane) { return inputs[lane]; }};
}

}  // namespace

Checks matrix_checks() {
  Checks checks;
  std::set<std::string_view> seen;
  for (const char* target : {"gfx908", "gfx90a"}) {
    for (const isa::Form* form : isa::forms(*Target::parse(target).processor)) {
      const isa::Opcode& opcode = isa::opcodes()[form->opcode];
      if (!opcode.has(Trait::matrix) || !seen.insert(opcode.name).second) continue;
      checks.push_back(check_of(target, *form, false));
      if (opcode.name == "v_mfma_f32_4x4x1f32") checks.push_back(check_of(target, *form, true));
    }
  }
  return checks;
}

}  // namespace gcnkit::test
