// The table of matrix instructions, and their one row. The row applies the modifiers, which move or change whole lanes,
// and leaves the product itself to the device. EXEC plays no part.
#include "emulator/lifter/matrix.hpp"

#include <map>
#include <string>

#include <fmt/format.h>

#include "emulator/lifter/rows/alu.hpp"

namespace gcnkit::lifter {
namespace {

struct MatrixShape {
  uint32_t size, depth, blocks = 1;
};

/// The instructions whose names differ only in the shape. FP8 and BF8 stand as OCP's formats.
struct MatrixFamily {
  std::string prefix, suffix;
  Element a, b;
  std::vector<MatrixShape> shapes;
};

std::vector<MatrixFamily> matrix_families() {
  using enum Element;
  const std::vector<MatrixShape> four_to_a_lane{{32, 4, 2}, {16, 4, 4}, {4, 4, 16}, {32, 8}, {16, 16}};
  const std::vector<MatrixShape> sparse_words{{32, 16}, {16, 32}, {32, 32}, {16, 64}};
  const std::vector<MatrixShape> sparse_bytes{{32, 32}, {16, 64}, {32, 64}, {16, 128}};
  // clang-format off
  std::vector<MatrixFamily> families{
      {"v_mfma_f64_",       "f64",     f64,  f64,  {{16, 4}, {4, 4, 4}}},
      {"v_mfma_f32_",       "f32",     f32,  f32,  {{32, 1, 2}, {16, 1, 4}, {4, 1, 16}, {32, 2}, {16, 4}}},
      {"v_mfma_f32_",       "_xf32",   xf32, xf32, {{32, 4}, {16, 8}}},
      {"v_mfma_f32_",       "f16",     f16,  f16,  four_to_a_lane},
      {"v_mfma_f32_",       "_f16",    f16,  f16,  {{32, 16}, {16, 32}}},
      {"v_mfma_f32_",       "bf16",    bf16, bf16, {{32, 2, 2}, {16, 2, 4}, {4, 2, 16}, {32, 4}, {16, 8}}},
      {"v_mfma_f32_",       "bf16_1k", bf16, bf16, four_to_a_lane},
      {"v_mfma_f32_",       "_bf16",   bf16, bf16, {{32, 16}, {16, 32}}},
      {"v_mfma_i32_",       "i8",      i8,   i8,   four_to_a_lane},
      {"v_mfma_i32_",       "_i8",     i8,   i8,   {{32, 16}, {16, 32}, {32, 32}, {16, 64}}},
      {"v_mfma_f32_",       "_f8f6f4", e4m3, e4m3, {{32, 64}, {16, 128}}},
      {"v_mfma_scale_f32_", "_f8f6f4", e4m3, e4m3, {{32, 64}, {16, 128}}},
      {"v_smfmac_f32_",     "_f16",    f16,  f16,  sparse_words},
      {"v_smfmac_f32_",     "_bf16",   bf16, bf16, sparse_words},
      {"v_smfmac_i32_",     "_i8",     i8,   i8,   sparse_bytes},
  };
  // clang-format on
  constexpr std::array bytes{std::pair("_fp8", e4m3), std::pair("_bf8", e5m2)};
  for (const auto& [name_of_a, a] : bytes) {
    for (const auto& [name_of_b, b] : bytes) {
      const std::string suffix = std::string(name_of_a) + name_of_b;
      families.push_back({"v_mfma_f32_", suffix, a, b, {{32, 16}, {16, 32}}});
      families.push_back({"v_smfmac_f32_", suffix, a, b, sparse_bytes});
    }
  }
  return families;
}

const std::map<std::string, MatrixProduct, std::less<>>& products_by_name() {
  static const auto table = [] {
    std::map<std::string, MatrixProduct, std::less<>> products;
    for (const auto& [prefix, suffix, a, b, shapes] : matrix_families()) {
      for (const auto [size, depth, blocks] : shapes) {
        products[fmt::format("{0}{1}x{1}x{2}{3}", prefix, size, depth, suffix)] =
            MatrixProduct{size, depth, blocks, a, b};
      }
    }
    return products;
  }();
  return table;
}

/// `code` is CBSZ or BLGP, of an instruction with Trait::matrix_formats.
Element element_with_code(unsigned code) {
  constexpr std::array elements{Element::e4m3, Element::e5m2, Element::e2m3, Element::e3m2, Element::e2m1};
  if (code >= elements.size()) throw Unsupported{fmt::format("with format {}", code)};
  return elements[code];
}

class MatrixRow {
 public:
  MatrixRow(WaveBuilder& wave, const Instruction& instruction)
      : wave_(wave), instruction_(instruction), product_(product_of(wave.processor, instruction)) {}

  void run() {
    const MatrixCall call{
        product_, {factor(Side::a), factor(Side::b)}, addend(), vector_index(wave_.program, instruction_.dst)};
    const bool may_saturate = has(wave_.processor, Feature::matrix_saturates) && may_overflow();
    const Bit saturates = may_saturate ? modes_.flag(isa::mode::fp16_overflow) : Bit(false);
    const ir::Values sums =
        ir::choose(saturates.value, [&] { return saturated(call); }, [&] { return with_denormal_rules(call); });
    for (unsigned i = 0; i < sums.size(); ++i) wave_.write(instruction_.dst, U32(sums[i]), i, Bit(true));
  }

 private:
  /// CBSZ and ABID give the lanes of one block of A to others, and BLGP moves groups of B's lanes.
  unsigned broadcast_source(Side side, unsigned lane) const {
    if (product_.is_sparse || instruction_.has(Trait::matrix_formats, Trait::matrix_f64)) return lane;
    if (side == Side::a) {
      const unsigned shared = (std::min(1U << instruction_.cbsz, unsigned{product_.blocks}) - 1) * product_.size;
      return (lane & ~shared) | (instruction_.abid * product_.size & shared);
    }
    const unsigned pattern = instruction_.blgp;
    if (pattern >= 4) return lane % 16 + 16 * (pattern - 4);
    return pattern == 0 ? lane : pattern == 3 ? (lane + 16) % wave_size : lane % 32 + 32 * (pattern - 1);
  }

  /// Only the sources of an fp64 product can be negated.
  U32 source(const isa::Operand& operand, unsigned dword) {
    const U32 bits = wave_.read_every_lane(operand, dword);
    return operand.neg && dword % 2 == 1 ? bits ^ Format<float>::sign : bits;
  }

  ir::Values factor(Side side) {
    constexpr uint32_t bits_of_xf32 = ~0U << 13;
    Permutation sources{};
    bool moves = false;
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      sources[lane] = static_cast<int8_t>(broadcast_source(side, lane));
      moves |= sources[lane] != static_cast<int8_t>(lane);
    }
    ir::Values dwords;
    for (unsigned dword = 0; dword < product_.dwords(side); ++dword) {
      U32 bits = source(instruction_.src[static_cast<size_t>(side)], dword);
      if (product_.a == Element::xf32) bits = bits & bits_of_xf32;
      dwords.push_back((moves ? wave_.device.permute(bits, sources) : bits).value);
    }
    if (product_.has_annex(side)) dwords.push_back((product_.is_scaled ? scale(side) : positions()).value);
    return dwords;
  }

  /// Of a constant, the exponent counts.
  U32 scale(Side side) {
    const isa::Operand& operand = instruction_.scale(static_cast<unsigned>(side));
    const bool is_constant = operand.kind == isa::Operand::Kind::constant;
    return wave_.read_every_lane(operand) >>
           (is_constant ? Format<float>::fraction_bits : 8 * instruction_.scale_byte(static_cast<unsigned>(side)));
  }

  /// The register may have room for several sets of positions. ABID chooses one, unless CBSZ is set.
  U32 positions() {
    const unsigned set = instruction_.cbsz % 4 == 0 ? instruction_.abid : 0;
    return wave_.read_every_lane(instruction_.sparse_index()) >> set * 2 * product_.items(Side::a) % 32;
  }

  /// A scalar or a constant stands for every element.
  ir::Values addend() {
    using Kind = isa::Operand::Kind;
    const isa::Operand& operand = instruction_.src[2];
    const bool is_tile = operand.kind == Kind::vgpr || operand.kind == Kind::agpr;
    ir::Values dwords;
    for (unsigned dword = 0; dword < product_.sum_dwords(); ++dword) {
      dwords.push_back(source(operand, is_tile ? dword : dword % product_.dwords_per_sum()).value);
    }
    return dwords;
  }

  /// Section 7.3 of the MI300 manual and 7.1 of the MI200's have the rules.
  ir::Values with_denormal_rules(MatrixCall call) {
    const bool keeps = has(wave_.processor, Feature::matrix_keeps_denormals);
    const Element element = product_.a;
    const bool always_flushes = (element == Element::bf16 && !keeps) ||
                                (element == Element::f16 && has(wave_.processor, Feature::matrix_flushes_f16));
    const bool factors_obey_mode = element == Element::f32;
    const bool sums_obey_mode = product_.sum_type() == ir::Type::f32 && !keeps && !always_flushes;
    // A device flushes faster than these selects, so they are only for a mode that is not simply to flush.
    const bool mode_flushes = ir::known(modes_.denormals<float>().value) == 0;
    const auto obey = [&](bool obeys, ir::Values& dwords, auto flush) {
      if (!obeys || mode_flushes) return;
      for (ir::Value& dword : dwords) dword = bits_of((modes_.*flush)(as<F32>(U32(dword)))).value;
    };
    const bool device_flushes = wave_.float_mode.device_flushes_f32 && !wave_.float_mode.by_instruction;
    call.product.flushes_factors = always_flushes || (factors_obey_mode && mode_flushes && !device_flushes);
    call.product.flushes_sums = (always_flushes || (sums_obey_mode && mode_flushes)) && !device_flushes;
    for (ir::Values& dwords : call.factors) obey(factors_obey_mode, dwords, &Modes::input<float>);
    obey(sums_obey_mode, call.addend, &Modes::input<float>);
    ir::Values sums = call.emit(wave_.device);
    obey(sums_obey_mode, sums, &Modes::result<float>);
    return sums;
  }

  /// The products of fp16 and of unscaled minifloats are too small to carry a finite C past the largest number.
  bool may_overflow() const {
    return product_.is_scaled ||
           (product_.a != Element::f64 && product_.a != Element::f16 && !minifloat_of(product_.a));
  }

  /// MODE.FP16_OVFL turns an overflow into the largest number. An infinite operand still gives infinity.
  ir::Values saturated(const MatrixCall& call) {
    const ir::Value zero = U32(0).value;
    MatrixCall alone = call;
    std::ranges::fill(alone.addend, zero);
    if (product_.a == Element::i8) {
      ir::Values sums = alone.emit(wave_.device);
      for (size_t i = 0; i < sums.size(); ++i) sums[i] = ir::call(ir::Function::sadd_sat, {call.addend[i], sums[i]});
      return sums;
    }
    // A product with zeros is NaN just where the other factor's line is not finite.
    ir::Values probe = call.addend;
    for (const Side side : both_sides) {
      MatrixCall with_zeros = call;
      std::fill_n(with_zeros.factors[static_cast<size_t>(side)].begin(), product_.dwords(side), zero);
      with_zeros.addend = probe;
      probe = with_zeros.emit(wave_.device);
    }
    ir::Values sums = with_denormal_rules(call);
    for (size_t i = 0; i < sums.size(); ++i) {
      const U32 bits(sums[i]);
      sums[i] = (bits - to<U32>(is_infinite(as<F32>(bits)) & is_finite(as<F32>(U32(probe[i]))))).value;
    }
    return sums;
  }

  WaveBuilder& wave_;
  const Instruction& instruction_;
  const MatrixProduct product_;
  const Modes modes_ = modes_of(wave_);
};

}  // namespace

MatrixProduct product_of(const Processor& processor, const Instruction& instruction) {
  MatrixProduct product = products_by_name().find(instruction.name())->second;
  product.is_sparse = instruction.has(Trait::matrix_sparse);
  product.is_scaled = instruction.has(Trait::matrix_scaled);
  if (instruction.has(Trait::matrix_formats)) {
    product.a = element_with_code(instruction.cbsz);
    product.b = element_with_code(instruction.blgp);
  } else if (minifloat_of(product.a) && fp8_of(processor) == e4m3_fnuz) {
    const auto own = [](Element ocp) { return ocp == Element::e4m3 ? Element::e4m3_fnuz : Element::e5m2_fnuz; };
    product.a = own(product.a);
    product.b = own(product.b);
  }
  return product;
}

void add_matrix_rows(Rows& rows) {
  for (const auto& entry : products_by_name()) {
    rows.add(entry.first,
             [](WaveBuilder& wave, const Instruction& instruction) { MatrixRow(wave, instruction).run(); });
  }
}

}  // namespace gcnkit::lifter
