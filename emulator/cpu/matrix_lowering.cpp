// Turns each Primitive::matrix into a few calls. A kernel has thousands of them but few shapes, so each shape's code is
// a function of its own, which is compiled once.
#include <algorithm>
#include <bit>
#include <map>

#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>

#include "emulator/cpu/accumulators.hpp"
#include "emulator/cpu/deferred_products.hpp"
#include "emulator/cpu/factor_loads.hpp"
#include "emulator/cpu/matrix_routines.hpp"
#include "emulator/cpu/mi300x_sums.hpp"
#include "emulator/cpu/passes.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

class MatrixLowering {
 public:
  MatrixLowering(const Primitives& primitives, unsigned vector_dwords, bool exact)
      : primitives_(primitives), vector_dwords_(vector_dwords), exact_(exact) {}

  void add(const MatrixCall& matrices, llvm::Value* sums, bool may_wait) {
    MatrixProduct product = matrices.product;
    // Products of fp16 make no denormal, so only the first of a chain need flush.
    if (product.flushes_sums && product.a == Element::f16 && are_flushed(matrices.addend)) product.flushes_sums = false;
    const ir::Values tables{staged(matrices, Side::a), staged(matrices, Side::b)};
    const auto chain = chains_.try_emplace({product.dwords_per_sum(), matrices.home}, Chain{product, sums}).first;
    llvm::append_range(chain->second.tables, tables);
    if (!may_wait || !is_worth_joining(product) || chain->second.tables.size() == 2 * longest_chain) finish(chain);
  }

  /// This follows the last add().
  void defer() {
    for (ProductCall& each : calls_) each.may_wait &= !restaged_.contains(each.call->getParent());
    defer_products(calls_, [&](const MatrixProduct& product, const ir::Values& tables, llvm::Value* sums, U32 turns) {
      multiply(product, tables, sums, turns);
    });
  }

 private:
  /// Products that wait to be added to the same sums in one call. A short one spends as long loading and storing its
  /// sums as multiplying.
  struct Chain {
    MatrixProduct product;
    llvm::Value* sums;
    ir::Values tables{};
  };
  using Chains = std::map<std::pair<unsigned, unsigned>, Chain>;  ///< by the width of the sums and their home

  static constexpr unsigned most_terms_to_join = 8;
  static constexpr size_t longest_chain = 4;

  /// A factor that was staged earlier in a block.
  struct Table {
    llvm::Value* memory;
    llvm::BasicBlock* block;
    ir::Values factor;
  };

  /// A wave's tile seldom has more factors on one side than this. More tables would only fill the cache.
  static constexpr size_t tables_kept = 16;

  bool is_exact(const MatrixProduct& product) const { return exact_ && has_own_rounding(product); }
  bool is_worth_joining(const MatrixProduct& product) const {
    return product.terms() <= most_terms_to_join && !product.flushes_sums && !is_exact(product);
  }

  Chains::iterator finish(Chains::iterator chain) {
    const auto& [product, sums, tables] = chain->second;
    llvm::CallInst* call = multiply(product, tables, sums, std::nullopt);
    const bool may_wait = is_worth_joining(product) && !product.is_sparse;
    calls_.push_back({call, product, may_wait});
    return chains_.erase(chain);
  }

  llvm::CallInst* multiply(const MatrixProduct& product, const ir::Values& tables, llvm::Value* sums,
                           std::optional<U32> turns) {
    const std::string name =
        fmt::format("product {:x} {}{}", std::bit_cast<uint32_t>(product), tables.size() / 2, turns ? " by turns" : "");
    ir::Values arguments = tables;
    arguments.push_back(sums);
    if (is_exact(product)) {
      const unsigned lanes_of_f64 = std::min(vector_dwords_ / 2, unsigned{product.size});
      return call_routine(name, lanes_of_f64, arguments,
                          [&](const ir::Values& own) { emit_mi300x_product(product, own[0], own[1], own[2]); });
    }
    if (turns) arguments.push_back(turns->value);
    return call_routine(name, vector_dwords_ / product.dwords_per_sum(), arguments, [&](ir::Values own) {
      const U32 own_turns = turns ? U32(own.back()) : 1;
      llvm::Value* own_sums = own[tables.size()];
      own.resize(tables.size());
      emit_product(product, own, own_sums, own_turns);
    });
  }

  /// Whether the dwords come, perhaps through phis, from zeros and from products that flush.
  bool are_flushed(const ir::Values& dwords) const {
    llvm::SmallSetVector<ir::Value, 16> sources(dwords.begin(), dwords.end());
    for (size_t i = 0; i < sources.size(); ++i) {
      if (llvm::isa<llvm::PHINode, llvm::ExtractValueInst>(sources[i])) {
        sources.insert_range(llvm::cast<llvm::User>(sources[i])->operand_values());
      } else if (const auto call = Placeholder::match(sources[i], primitives_)) {
        if (call->site.primitive != Primitive::matrix || !MatrixCall::of(*call).product.flushes_sums) return false;
      } else if (ir::known(sources[i]) != 0) {
        return false;
      }
    }
    return true;
  }

  llvm::Value* staged(const MatrixCall& matrices, Side side) {
    const MatrixProduct product = matrices.product;
    const ir::Values& factor = matrices.factor(side);
    const std::string name = fmt::format("stage {:x} {}", std::bit_cast<uint32_t>(product), static_cast<int>(side));
    std::vector<Table>& tables = tables_[name];  // the least recently used first
    llvm::BasicBlock* block = builder_.GetInsertBlock();
    auto table =
        std::ranges::find_if(tables, [&](const Table& each) { return each.block == block && each.factor == factor; });
    if (table == tables.end()) {
      if (tables.empty() || (tables[0].block == block && tables.size() < tables_kept)) {
        tables.insert(tables.begin(), {reserve_aligned(staged_bytes(product, side)), block, {}});
      }
      table = tables.begin();
      if (table->block == block && !table->factor.empty()) restaged_.insert(block);
      for (auto chain = chains_.begin(); chain != chains_.end();) {
        chain = llvm::is_contained(chain->second.tables, table->memory) ? finish(chain) : std::next(chain);
      }
      *table = {table->memory, block, factor};
      stage(name, matrices, side, table->memory);
    }
    std::rotate(table, table + 1, tables.end());
    return tables.back().memory;
  }

  void stage(const std::string& name, const MatrixCall& matrices, Side side, llvm::Value* table) {
    const MatrixProduct product = matrices.product;
    const ir::Values& factor = matrices.factor(side);
    const bool needs_decoding = width_of(product.a) < 32;
    if (!needs_decoding) return emit_staging(product, side, factor, table);
    llvm::Type* dword = factor[0]->getType();
    llvm::Value*& dwords = arguments_[factor.size()];
    if (dwords == nullptr) dwords = reserve_aligned(factor.size() * 4 * wave_size);
    for (unsigned i = 0; i < factor.size(); ++i) {
      builder_.CreateAlignedStore(factor[i], builder_.CreateConstInBoundsGEP1_32(dword, dwords, i), cache_line);
    }
    call_routine(name, wave_size, {dwords, table}, [&](const ir::Values& places) {
      Builder& inner = Builder::current();
      ir::Values loaded;
      for (unsigned i = 0; i < factor.size(); ++i) {
        loaded.push_back(
            inner.CreateAlignedLoad(dword, inner.CreateConstInBoundsGEP1_32(dword, places[0], i), cache_line));
      }
      emit_staging(product, side, loaded, places[1]);
    });
  }

  /// Calls a function, which `define` fills if the module lacks it. None of its pointers overlaps another that is
  /// written.
  llvm::CallInst* call_routine(const std::string& name, unsigned lanes, const ir::Values& places,
                               const std::function<void(const ir::Values&)>& define) {
    llvm::Module& module = *builder_.function.getParent();
    llvm::Function* routine = module.getFunction(name);
    if (routine == nullptr) {
      auto* type = llvm::FunctionType::get(builder_.getVoidTy(), types_of(places), false);
      routine = llvm::Function::Create(type, llvm::Function::InternalLinkage, name, module);
      routine->addFnAttrs(llvm::AttrBuilder(module.getContext(), builder_.function.getAttributes().getFnAttrs()));
      routine->setOnlyAccessesArgMemory();
      ir::Values arguments;
      for (llvm::Argument& argument : routine->args()) {
        if (argument.getType()->isPointerTy()) argument.addAttr(llvm::Attribute::NoAlias);
        arguments.push_back(&argument);
      }
      Builder inner(*routine, lanes);
      inner.SetInsertPoint(inner.new_block());
      define(arguments);
      inner.CreateRetVoid();
    }
    return builder_.CreateCall(routine, places);
  }

  Builder& builder_ = Builder::current();
  const Primitives& primitives_;
  unsigned vector_dwords_;
  bool exact_;
  Chains chains_;
  std::vector<ProductCall> calls_;
  llvm::DenseSet<llvm::BasicBlock*> restaged_;        ///< the blocks that fill some table twice
  std::map<std::string, std::vector<Table>> tables_;  ///< by the name of the routine that fills them
  std::map<size_t, llvm::Value*> arguments_;          ///< of those routines, by their number of dwords
};

}  // namespace

void lower_matrices(const Primitives& primitives, const llvm::TargetMachine& machine, const Shape& shape) {
  const auto has = [&](const char* features) { return machine.getMCSubtargetInfo()->checkFeatures(features); };
  MatrixLowering lowering(primitives, has("+avx512bw") ? 16 : has("+avx2") ? 8 : 4, shape.exact_mfma);
  mark_factor_loads(primitives);
  accumulate_in_memory(primitives, [&](const MatrixCall& call, llvm::Value* sums, bool may_wait) {
    lowering.add(call, sums, may_wait);
  });
  lowering.defer();
}

}  // namespace gcnkit::cpu
