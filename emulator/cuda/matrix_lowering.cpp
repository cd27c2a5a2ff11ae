// Turns each Primitive::matrix into the instructions of the tensor cores, or else into shuffles and multiply-adds.
//
// The sums of a 32 x 32 product lie otherwise in the tensor cores than in a wave's lanes. Most go straight into the
// next product, perhaps round a loop, so they stay as they are: a C that is another product's D takes its fragments,
// and a C that is made of phis gets phis of fragments. Every D is also converted back, but LLVM drops those shuffles,
// or moves them out of the loop, if nothing else reads it there.
#include <deque>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Dominators.h>

#include "emulator/cuda/lanewise_product.hpp"
#include "emulator/cuda/passes.hpp"
#include "emulator/cuda/tensor_cores.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

class MatrixLowering {
 public:
  MatrixLowering(const std::vector<Placeholder>& calls, LaneLayout layout, bool has_tensor_cores)
      : warp_(layout), has_tensor_cores_(has_tensor_cores) {
    for (const Placeholder& call : calls) calls_[call.call->getParent()].push_back(call);
  }

  void run() {
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&builder_.function)) lower_block(*block);
    for (size_t i = 0; i < joins_.size(); ++i) connect(joins_[i]);  // NOLINT(modernize-loop-convert): the list grows
    for (const Join& join : joins_) {
      builder_.SetInsertPoint(join.block->getFirstInsertionPt());
      const ir::Values dwords = join.plan->dwords_of(join.fragments);
      for (size_t i = 0; i < dwords.size(); ++i) join.dwords[i]->replaceAllUsesWith(dwords[i]);
    }
  }

 private:
  /// Phis of dwords, and the phis of fragments that take their place.
  struct Join {
    const TensorProduct* plan;
    llvm::BasicBlock* block;
    ir::Values dwords;
    Fragments fragments;
  };

  void lower_block(llvm::BasicBlock& block) {
    LanewiseProducts lanewise(warp_);
    for (const Placeholder& placeholder : calls_[&block]) {
      const MatrixCall call = MatrixCall::of(placeholder);
      builder_.SetInsertPoint(placeholder.call);
      const bool on_tensor_cores = has_tensor_cores_ && suits_tensor_cores(call.product);
      const ir::Values dwords = on_tensor_cores ? multiply(call) : lanewise.multiply(call);
      for (llvm::User* user : llvm::make_early_inc_range(placeholder.call->users())) {
        auto* extraction = llvm::cast<llvm::ExtractValueInst>(user);
        extraction->replaceAllUsesWith(dwords[extraction->getIndices()[0]]);
        extraction->eraseFromParent();
      }
      placeholder.call->eraseFromParent();
    }
  }

  ir::Values multiply(const MatrixCall& call) {
    const TensorProduct& plan =
        plans_.try_emplace(std::bit_cast<uint32_t>(call.product), call.product, warp_).first->second;
    const auto factor = [&](Side side) {
      auto& [block, fragments] = factors_[{&plan, side, call.factor(side)}];
      if (block == nullptr || !dominators_.dominates(block, builder_.GetInsertBlock())) {
        block = builder_.GetInsertBlock();
        fragments = plan.factor(side, call.factor(side));
      }
      return fragments;
    };
    const Fragments a = factor(Side::a), b = factor(Side::b);
    const Fragments sums = plan.multiply(call, a, b, fragments_of(plan, call.addend));
    const ir::Values dwords = plan.dwords_of(sums);
    if (plan.moves_sums()) sums_[{&plan, dwords}] = sums;
    return dwords;
  }

  Fragments fragments_of(const TensorProduct& plan, const ir::Values& dwords) {
    if (const auto found = sums_.find({&plan, dwords}); found != sums_.end()) return found->second;
    const auto block_of_phi = [](ir::Value dword) {
      auto* phi = llvm::dyn_cast<llvm::PHINode>(dword);
      return phi != nullptr ? phi->getParent() : nullptr;
    };
    llvm::BasicBlock* block = block_of_phi(dwords[0]);
    if (!plan.moves_sums() || block == nullptr || !llvm::all_equal(llvm::map_range(dwords, block_of_phi))) {
      return plan.sums(dwords);
    }
    Fragments phis = plan.sums(ir::Values(dwords.size(), ir::spread(U32(0).value)));
    for (auto& [indices, value] : phis.registers) {
      value = llvm::PHINode::Create(value->getType(), 2, "", block->begin());
    }
    joins_.push_back({&plan, block, dwords, phis});
    return sums_[{&plan, dwords}] = phis;
  }

  void connect(const Join& join) {
    std::map<llvm::BasicBlock*, Fragments> inputs;  // A switch may have several edges to one block.
    for (llvm::BasicBlock* from : llvm::predecessors(join.block)) {
      if (!inputs.contains(from)) {
        ir::Values dwords;
        for (ir::Value phi : join.dwords) {
          dwords.push_back(llvm::cast<llvm::PHINode>(phi)->getIncomingValueForBlock(from));
        }
        builder_.SetInsertPoint(from->getTerminator());
        inputs[from] = fragments_of(*join.plan, dwords);
      }
      for (const auto& [indices, phi] : join.fragments.registers) {
        llvm::cast<llvm::PHINode>(phi)->addIncoming(inputs[from].registers.at(indices), from);
      }
    }
  }

  Builder& builder_ = Builder::current();
  Warp warp_;
  bool has_tensor_cores_;
  llvm::DominatorTree dominators_{builder_.function};
  std::map<llvm::BasicBlock*, std::vector<Placeholder>> calls_;
  std::map<uint32_t, TensorProduct> plans_;
  /// The fragments of some dwords. Those of a factor are made where it is used, so they come with that block.
  std::map<std::tuple<const TensorProduct*, Side, ir::Values>, std::pair<llvm::BasicBlock*, Fragments>> factors_;
  std::map<std::pair<const TensorProduct*, ir::Values>, Fragments> sums_;
  std::deque<Join> joins_;
};

}  // namespace

void lower_matrices(Translation& translation, const Source& source, int compute_capability) {
  const std::vector<Placeholder> calls = matrix_placeholders(translation.primitives);
  if (calls.empty()) return;
  MatrixLowering(calls, lane_layout_of(source), compute_capability >= tensor_compute_capability).run();
  translation.llvm_pass("", "function(instsimplify,adce,early-cse,loop-mssa(licm))").run();
  fix_shuffles();
}

}  // namespace gcnkit::cuda
