// A vector of sums is part of a row of D, so each term is one multiply-add of a row of B's table and one number of A's.
// As many vectors as the host has room for stay in its registers while k runs, as in the inner kernel of a BLAS.
#include "emulator/cpu/matrix_routines.hpp"

#include <algorithm>
#include <map>

#include <llvm/IR/IntrinsicsX86.h>

#include "emulator/cpu/emitter.hpp"
#include "emulator/cpu/mi300x_sums.hpp"
#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// x86 multiplies pairs of 16-bit integers, so a row of a table holds two terms where both are sure to be used.
unsigned terms_per_row(const MatrixProduct& product) { return product.a == Element::i8 && !product.is_sparse ? 2 : 1; }

unsigned row_bytes(const MatrixProduct& product) { return product.lines() * 4 * product.dwords_per_sum(); }

/// The rows of numbers. A sparse A has as many again, with the place of the row of B that each number multiplies. A
/// scaled factor has two for each scale.
unsigned number_rows(const MatrixProduct& product, Side side) { return product.terms(side) / terms_per_row(product); }

llvm::Value* byte_at(llvm::Value* base, U32 offset) {
  return Builder::current().CreateInBoundsPtrAdd(base, to<U64>(offset).value);
}

/// Runs `body` for 0 to count - 1, and hands it what it returned the turn before.
ir::Values repeat(U32 count, const ir::Values& first, const std::function<ir::Values(U32, const ir::Values&)>& body) {
  if (ir::known(count.value) == 1) return body(0, first);
  Builder& builder = Builder::current();
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* top = builder.new_block();
  builder.CreateBr(top);
  builder.SetInsertPoint(top);
  ir::Values state = first;
  state.push_back(U32(0).value);
  std::vector<llvm::PHINode*> phis;
  for (ir::Value value : state) {
    phis.push_back(builder.CreatePHI(value->getType(), 2));
    phis.back()->addIncoming(value, before);
  }
  const U32 turn(phis.back());
  state = body(turn, {phis.begin(), phis.end() - 1});
  state.push_back((turn + 1).value);
  for (size_t i = 0; i < phis.size(); ++i) phis[i]->addIncoming(state[i], builder.GetInsertBlock());
  llvm::BasicBlock* after = builder.new_block();
  builder.CreateCondBr((U32(state.back()) != count).value, top, after);
  builder.SetInsertPoint(after);
  state.pop_back();
  return state;
}

void repeat(unsigned count, const std::function<void(U32)>& body) {
  repeat(count, {}, [&](U32 turn, const ir::Values&) {
    body(turn);
    return ir::Values{};
  });
}

class ProductLoops {
 public:
  ProductLoops(const MatrixProduct& product, const ir::Values& tables, llvm::Value* sums, U32 turns)
      : product_(product), tables_(tables), sums_(sums), turns_(turns) {}

  void run() {
    // AVX-512 has 32 registers, and the others 16. Half are left for the factors.
    const size_t vectors_at_once = builder_.lanes * product_.dwords_per_sum() == 16 ? 16 : 8;
    for (unsigned item = 0; item < product_.sum_items(); ++item) {
      for (unsigned lane = 0; lane < wave_size; lane += builder_.lanes) {
        vectors_.push_back({item, lane});
        const bool is_last = item + 1 == product_.sum_items() && lane + builder_.lanes == wave_size;
        if (vectors_.size() < vectors_at_once && !is_last) continue;
        multiply_vectors();
        vectors_.clear();
      }
    }
  }

 private:
  struct Vector {
    unsigned item, first_lane;
  };
  /// The same row of both tables, or for a sparse A the start of B's.
  struct Rows {
    llvm::Value* a;
    llvm::Value* b;
  };

  void multiply_vectors() {
    if (product_.is_scaled) {
      repeat(product_.depth / terms_per_scale, [&](U32 block) { add_scaled_block(block); });
      return;
    }
    ir::Values sums;
    for (const Vector vector : vectors_) sums.push_back(load_sums(vector));
    const unsigned rows = number_rows(product_, Side::a);
    sums = repeat(turns_, sums, [&](U32 turn, ir::Values state) {
      for (size_t i = 0; i < tables_.size(); i += 2) {
        state = add_rows(state, advanced({tables_[i], tables_[i + 1]}, turn * rows), rows);
      }
      return state;
    });
    for (size_t i = 0; i < sums.size(); ++i) store_sums(vectors_[i], sums[i]);
  }

  void add_scaled_block(U32 block) {
    const Rows start{tables_[0], tables_[1]};
    const ir::Values zeros(vectors_.size(), ir::spread(F32(0).value));
    const ir::Values partial = add_rows(zeros, advanced(start, block * terms_per_scale), terms_per_scale);
    const Rows first = advanced(start, product_.depth + 2 * block), second = advanced(first, 1);
    for (size_t i = 0; i < vectors_.size(); ++i) {
      const Vector vector = vectors_[i];
      const auto scale = [&](Side side, llvm::Value* Rows::* table) {
        return SplitScale{F32(numbers(first.*table, side, vector)), F32(numbers(second.*table, side, vector))};
      };
      const F32 sums(load_sums(vector));
      store_sums(vector, add_scaled(sums, F32(partial[i]), scale(Side::a, &Rows::a), scale(Side::b, &Rows::b)).value);
    }
  }

  Rows advanced(Rows rows, U32 count) const {
    const U32 bytes = count * row_bytes(product_);
    return {byte_at(rows.a, bytes), product_.is_sparse ? rows.b : byte_at(rows.b, bytes)};
  }

  ir::Values add_rows(ir::Values sums, Rows first, unsigned count) {
    const unsigned rows_per_turn = count <= 4 ? count : 2;
    sums.insert(sums.end(), {first.a, first.b});
    sums = repeat(count / rows_per_turn, sums, [&](U32, ir::Values state) {
      Rows rows{state.end()[-2], state.back()};
      for (unsigned row = 0; row < rows_per_turn; ++row, rows = advanced(rows, 1)) {
        for (size_t i = 0; i < vectors_.size(); ++i) state[i] = add_term(state[i], rows, vectors_[i]);
      }
      state.end()[-2] = rows.a;
      state.back() = rows.b;
      return state;
    });
    sums.resize(vectors_.size());
    return sums;
  }

  ir::Value add_term(ir::Value sums, Rows rows, Vector vector) {
    if (product_.is_sparse) {
      const unsigned line = product_.sum_at(vector.item, vector.first_lane).row;
      llvm::Value* place = byte_at(rows.a, product_.terms() * row_bytes(product_) + 4 * line);
      rows.b = byte_at(rows.b, U32(builder_.CreateLoad(builder_.getInt32Ty(), place)));
    }
    const ir::Value a = numbers(rows.a, Side::a, vector), b = numbers(rows.b, Side::b, vector);
    if (product_.a == Element::i8) return (U32(sums) + sums_of_pairs(a, b)).value;
    // A product of narrower numbers is exact, so a host of four lanes, which has no fused multiply-add, may do without.
    const bool is_exact = product_.a == Element::f16 || minifloat_of(product_.a);
    if (is_exact && builder_.lanes == 4) return (F32(a) * F32(b) + F32(sums)).value;
    return ir::call(ir::Function::fma, {a, b, sums});
  }

  U32 sums_of_pairs(ir::Value a, ir::Value b) {
    namespace id = llvm::Intrinsic;
    const id::ID instruction = builder_.lanes == 16  ? id::x86_avx512_pmaddw_d_512
                               : builder_.lanes == 8 ? id::x86_avx2_pmadd_wd
                                                     : id::x86_sse2_pmadd_wd;
    llvm::Type* halves = llvm::FixedVectorType::get(builder_.getInt16Ty(), 2 * builder_.lanes);
    return U32(
        builder_.CreateIntrinsic(instruction, {builder_.CreateBitCast(a, halves), builder_.CreateBitCast(b, halves)}));
  }

  /// For each sum of a vector, the number in a row of a table that belongs to its line.
  ir::Value numbers(llvm::Value* row, Side side, Vector vector) {
    std::vector<int> lines;
    for (unsigned lane = 0; lane < builder_.lanes; ++lane) {
      const auto [line_of_a, line_of_b] = product_.sum_at(vector.item, vector.first_lane + lane);
      lines.push_back(static_cast<int>(side == Side::a ? line_of_a : line_of_b));
    }
    const bool is_one = llvm::all_equal(lines);
    const int first = is_one ? lines[0] : lines[0] & -static_cast<int>(builder_.lanes);
    llvm::Type* number = builder_.type(product_.sum_type());
    ir::Value& loaded = loads_[{row, first, is_one}];
    if (loaded == nullptr || llvm::cast<llvm::Instruction>(loaded)->getParent() != builder_.GetInsertBlock()) {
      loaded = builder_.CreateLoad(builder_.type(product_.sum_type(), !is_one),
                                   builder_.CreateConstInBoundsGEP1_32(number, row, first));
    }
    if (is_one) return ir::spread(loaded);
    for (int& line : lines) line -= first;
    return builder_.CreateShuffleVector(loaded, lines);
  }

  llvm::Value* place_of(Vector vector) const {
    return byte_at(sums_, 4 * product_.dwords_per_sum() * (vector.item * wave_size + vector.first_lane));
  }

  ir::Value load_sums(Vector vector) {
    const ir::Value sums = builder_.CreateLoad(builder_.type(product_.sum_type(), true), place_of(vector));
    return product_.flushes_sums ? flush_denormal(F32(sums)).value : sums;
  }

  void store_sums(Vector vector, ir::Value sums) {
    const bool flushes = product_.flushes_sums && product_.a != Element::f16;  // Its products make no denormal.
    builder_.CreateStore(flushes ? flush_denormal(F32(sums)).value : sums, place_of(vector));
  }

  Builder& builder_ = Builder::current();
  const MatrixProduct product_;
  const ir::Values& tables_;
  llvm::Value* const sums_;
  const U32 turns_;
  std::vector<Vector> vectors_;  ///< that are in registers
  std::map<std::tuple<llvm::Value*, int, bool>, ir::Value> loads_;
};

}  // namespace

size_t staged_bytes(const MatrixProduct& product, Side side) {
  const unsigned rows = number_rows(product, side);
  const unsigned annex = product.is_scaled ? 2 * rows / terms_per_scale : product.has_annex(side) ? rows : 0;
  return size_t{rows + annex} * row_bytes(product);
}

void emit_staging(const MatrixProduct& product, Side side, const ir::Values& factor, llvm::Value* table) {
  Builder& builder = Builder::current();
  const auto store_row = [&](unsigned row, ir::Value lanes, unsigned first_lane) {
    builder.CreateAlignedStore(builder.slice(lanes, first_lane, product.lines()),
                               byte_at(table, row * row_bytes(product)), cache_line);
  };
  const unsigned rows = number_rows(product, side), step = terms_per_row(product);
  for (unsigned item = 0; item < product.items(side); item += step) {
    ir::Value numbers = item_value(product, side, factor, item);
    if (product.a == Element::i8) {
      const U32 second = step == 2 ? U32(item_value(product, side, factor, item + 1)) : 0;
      numbers = ((U32(numbers) & 0xffff) | second << 16).value;
    }
    for (unsigned row = 0; row < rows; ++row) {
      const auto [lane, its_item] = product.holder(side, row * step);
      if (its_item != item) continue;
      store_row(row, numbers, lane);
      if (!product.is_sparse || side == Side::b) continue;
      store_row(rows + row, ((row / 2 * 4 + sparse_position(U32(factor.back()), item)) * row_bytes(product)).value,
                lane);
    }
  }
  if (!product.is_scaled) return;
  const SplitScale scale = split_scale(U32(factor.back()), side);
  for (unsigned row = 0; row < 2 * rows / terms_per_scale; ++row) {
    store_row(rows + row, scale[row % 2].value, row / 2 * product.lines());
  }
}

void emit_product(const MatrixProduct& product, const ir::Values& tables, llvm::Value* sums, U32 turns) {
  ProductLoops(product, tables, sums, turns).run();
}

// A step is long, so the loops are not unrolled, and a table gives the lines of each vector of sums.
void emit_mi300x_product(const MatrixProduct& product, llvm::Value* a, llvm::Value* b, llvm::Value* sums) {
  Builder& builder = Builder::current();
  std::string lines;
  for (unsigned place = 0; place < product.sum_items() * wave_size; place += builder.lanes) {
    const auto [row, column] = product.sum_at(place / wave_size, place % wave_size);
    lines += {static_cast<char>(row), static_cast<char>(column)};
  }
  llvm::Value* table = builder.CreateGlobalString(lines);
  const auto load = [&](llvm::Value* place, bool per_lane) {
    return F32(builder.CreateLoad(builder.type(ir::Type::f32, per_lane), place));
  };
  const unsigned terms = terms_per_mi300x_step(product);
  repeat(product.terms() / terms, [&](U32 step) {
    repeat(lines.size() / 2, [&](U32 vector) {
      const auto factors = [&](Side side, llvm::Value* staged) {
        const U8 line(
            builder.CreateLoad(builder.getInt8Ty(), byte_at(table, 2 * vector + static_cast<unsigned>(side))));
        llvm::Value* first = byte_at(staged, step * terms * row_bytes(product) + 4 * to<U32>(line));
        std::vector<F32> numbers;
        for (unsigned k = 0; k < terms; ++k) {
          numbers.push_back(load(byte_at(first, k * row_bytes(product)), side == Side::b));
        }
        return numbers;
      };
      llvm::Value* place = byte_at(sums, vector * 4 * builder.lanes);
      const std::vector<F32> of_a = factors(Side::a, a), of_b = factors(Side::b, b);
      builder.CreateStore(add_step_as_mi300x(product, load(place, true), of_a, of_b).value, place);
    });
  });
}

}  // namespace gcnkit::cpu
