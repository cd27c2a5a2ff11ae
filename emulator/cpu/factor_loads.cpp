#include "emulator/cpu/factor_loads.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/VectorUtils.h>

#include "emulator/lifter/builder.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

constexpr const char* lines_mark = "gcn.lines";

}  // namespace

ir::Values deinterleaved(ir::Value elements, unsigned stride) {
  if (stride == 1) return {elements};
  Builder& builder = Builder::current();
  const unsigned half = llvm::cast<llvm::FixedVectorType>(elements->getType())->getNumElements() / 2;
  ir::Values sorted(stride);
  for (unsigned first = 0; first < 2; ++first) {
    const ir::Value every_other =
        builder.opaque(builder.CreateShuffleVector(elements, llvm::createStrideMask(first, 2, half)));
    for (unsigned i = first; ir::Value part : deinterleaved(every_other, stride / 2)) {
      sorted[std::exchange(i, i + 2)] = part;
    }
  }
  return sorted;
}

void mark_factor_loads(const Primitives& primitives) {
  Builder& builder = Builder::current();
  llvm::DenseSet<ir::Value> seen;
  for (const Placeholder& product : matrix_placeholders(primitives)) {
    const MatrixCall call = MatrixCall::of(product);
    if (call.product.lines() == wave_size) continue;
    // A kernel that loads a turn ahead passes its factors through phis.
    for (ir::Values sources{call.factor(Side::a)[0], call.factor(Side::b)[0]}; !sources.empty();) {
      auto* source = llvm::dyn_cast<llvm::Instruction>(sources.back());
      sources.pop_back();
      if (source == nullptr || !seen.insert(source).second) continue;
      if (llvm::isa<llvm::PHINode, llvm::ExtractValueInst>(source)) {
        llvm::append_range(sources, source->operand_values());
      }
      const auto load = Placeholder::match(source, primitives, Primitive::access);
      if (!load) continue;
      if (load->site.access.bytes != 4 && load->site.access.bytes != 8) continue;
      llvm::Metadata* lines = llvm::ConstantAsMetadata::get(builder.getInt32(call.product.lines()));
      source->setMetadata(lines_mark, llvm::MDNode::get(builder.getContext(), lines));
    }
  }
}

unsigned lines_loaded_by(const Placeholder& access) {
  const llvm::MDNode* mark = access.call->getMetadata(lines_mark);
  return mark != nullptr ? llvm::mdconst::extract<llvm::ConstantInt>(mark->getOperand(0))->getZExtValue() : 0;
}

Bit continues_line(U32 offsets, unsigned lines, unsigned bytes) {
  Builder& builder = Builder::current();
  std::vector<int> firsts;
  std::vector<uint32_t> distances;
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    firsts.push_back(static_cast<int>(lane % lines));
    distances.push_back(lane / lines * bytes);
  }
  return offsets == U32(builder.CreateShuffleVector(offsets.value, firsts)) +
                        U32(llvm::ConstantDataVector::get(builder.getContext(), distances));
}

ir::Value load_lines(llvm::Value* origin, llvm::Value* offsets, unsigned lines, unsigned bytes) {
  Builder& builder = Builder::current();
  const unsigned lanes_per_line = wave_size / lines;
  llvm::Type* type = llvm::FixedVectorType::get(builder.getIntNTy(8 * bytes), lanes_per_line);
  ir::Values rows;
  for (unsigned line = 0; line < lines; ++line) {
    // It is volatile, or LLVM would extract it from the vector that was stored there, which is slower.
    const U32 offset(builder.CreateLoad(builder.getInt32Ty(),
                                        builder.CreateConstGEP1_32(builder.getInt32Ty(), offsets, line), true));
    rows.push_back(
        builder.CreateAlignedLoad(type, builder.CreatePtrAdd(origin, to<U64>(offset).value), llvm::Align(1)));
  }
  return llvm::concatenateVectors(
      builder, deinterleaved(builder.opaque(llvm::concatenateVectors(builder, rows)), lanes_per_line));
}

}  // namespace gcnkit::cpu
