// The matrix instructions: D = A B + C for each of several blocks, with the elements spread over the lanes. The layout
// is that of section 7.1.4 of the MI300 manual, which has the same instructions. EXEC plays no part.
#include <string>

#include "asm/isa/decode.hpp"
#include "emulator/lifter/rows/alu.hpp"

namespace gcnkit::lifter {
namespace {

constexpr int lanes = wave_size;

enum class Element : uint8_t { f64, f32, f16, bf16, i8 };

class MatrixProduct {
 public:
  MatrixProduct(WaveBuilder& wave, const Instruction& instruction) : wave_(wave), instruction_(instruction) {
    const std::string shape(instruction.name().substr(std::string_view("v_mfma_f32_").size()));
    size_ = std::stoi(shape);
    depth_ = std::stoi(shape.substr(shape.rfind('x') + 1));
    const auto has = [&](const char* part) { return shape.find(part) != std::string::npos; };
    element_ = has("f64")    ? Element::f64
               : has("f32")  ? Element::f32
               : has("bf16") ? Element::bf16
               : has("f16")  ? Element::f16
                             : Element::i8;
    items_ = instruction.dst.dwords / (element_ == Element::f64 ? 2 : 1);
    blocks_ = items_ * lanes / (size_ * size_);
  }

  void run() {
    ir::Values results;
    for (int item = 0; item < items_; ++item) {
      if (element_ == Element::f64) {
        const U64 sum = bits_of(sum_of_doubles(item));
        results.insert(results.end(), {low(sum).value, high(sum).value});
      } else {
        results.push_back((element_ == Element::i8 ? sum_of_integers(item) : bits_of(sum_of_singles(item))).value);
      }
    }
    for (unsigned i = 0; i < results.size(); ++i) wave_.write(instruction_.dst, U32(results[i]), i, Bit(true));
  }

 private:
  struct Place {
    int block, row, column;
  };

  /// The element of D that a lane holds as one of its items.
  Place result_at(int item, int lane) const {
    const int column = lane % size_, group = lane / size_;
    if (element_ == Element::f64) {
      return size_ == 4 ? Place{group % 4, group / 4, column} : Place{0, 4 * item + group, column};
    }
    if (size_ == 4) return {group, item, column};
    const int items_per_block = items_ / blocks_;
    return {item / items_per_block, item % 4 + 4 * (group + lanes / size_ * (item % items_per_block / 4)), column};
  }

  /// BLGP moves groups of B's lanes.
  int regrouped(int lane) const {
    const int pattern = instruction_.blgp;
    if (pattern >= 4) return lane % 16 + 16 * (pattern - 4);
    return pattern == 0 ? lane : pattern == 3 ? (lane + 16) % lanes : lane % 32 + 32 * (pattern - 1);
  }

  /// For each lane, a dword of the k-th factor from A or B of one of its items.
  U32 factor(unsigned source, int item, int k, int width, int dword = 0) const {
    const int per_lane = depth_ * size_ * blocks_ / lanes;
    Permutation sources{};
    for (int lane = 0; lane < lanes; ++lane) {
      const Place place = result_at(item, lane);
      const int group = (1 << instruction_.cbsz) - 1;  // of blocks that share block ABID of A
      const int block = source == 0 ? ((place.block & ~group) | (instruction_.abid & group)) % blocks_ : place.block;
      const int holder = (source == 0 ? place.row : place.column) + size_ * (block + blocks_ * (k / per_lane));
      sources[lane] = static_cast<int8_t>(source == 0 ? holder : regrouped(holder));
    }
    const int first_bit = k % per_lane * width;
    return wave_.device.permute(wave_.read_every_lane(instruction_.src[source], first_bit / 32 + dword), sources) >>
           first_bit % 32;
  }

  /// A constant stands for every element.
  U32 addend(int dword, int dwords_per_item = 1) const {
    const isa::Operand& operand = instruction_.src[2];
    return wave_.read_every_lane(operand,
                                 operand.kind == isa::Operand::Kind::constant ? dword % dwords_per_item : dword);
  }

  U32 sum_of_integers(int item) const {
    I32 sum = as<I32>(addend(item));
    for (int k = 0; k < depth_; ++k) {
      sum = sum + to<I32>(to<I8>(factor(0, item, k, 8))) * to<I32>(to<I8>(factor(1, item, k, 8)));
    }
    return as<U32>(sum);
  }

  F32 sum_of_singles(int item) const {
    const Modes modes = modes_of(wave_);
    const bool flushes =
        element_ == Element::bf16 || (element_ == Element::f16 && has(wave_.processor, Feature::matrix_flushes_f16));
    const auto value = [&](unsigned source, int k) {
      if (element_ == Element::f32) return modes.input(as<F32>(factor(source, item, k, 32)));
      const U32 bits = factor(source, item, k, 16);
      if (element_ == Element::bf16) return flush_denormal(as<F32>(bits << 16));
      return to<F32>(flush_if(flushes, from_bits<Half>(to<U16>(bits))));
    };
    F32 sum = flush_if(flushes, modes.input(as<F32>(addend(item))));
    for (int k = 0; k < depth_; ++k) {
      sum = fma(value(0, k), value(1, k), sum);
      if (element_ != Element::f16) sum = modes.result(sum);  // no product of halves is so small
    }
    return flush_if(flushes, modes.result(sum));
  }

  F64 sum_of_doubles(int item) const {
    const auto value = [&](unsigned source, int k) {
      return as<F64>(join(factor(source, item, k, 64), factor(source, item, k, 64, 1)));
    };
    F64 sum = as<F64>(join(addend(2 * item, 2), addend(2 * item + 1, 2)));
    for (int k = 0; k < depth_; ++k) sum = fma(value(0, k), value(1, k), sum);
    return sum;
  }

  WaveBuilder& wave_;
  const Instruction& instruction_;
  Element element_;
  int size_;   ///< the rows of a block, and its columns
  int depth_;  ///< the terms of each sum
  int items_;  ///< of D in a lane
  int blocks_;
};

}  // namespace

void add_matrix_rows(Rows& rows) {
  for (const isa::Opcode& opcode : isa::opcodes()) {
    if (!opcode.has(Trait::matrix) || rows.find(opcode.name) != nullptr) continue;
    rows.add(opcode.name,
             [](WaveBuilder& wave, const Instruction& instruction) { MatrixProduct(wave, instruction).run(); });
  }
}

}  // namespace gcnkit::lifter
