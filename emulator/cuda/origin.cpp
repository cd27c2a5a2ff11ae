#include "emulator/cuda/origin.hpp"

#include <llvm/ADT/SetVector.h>

#include "emulator/lifter/placeholder.hpp"

namespace gcnkit::cuda {

using namespace lifter;

std::optional<uint32_t> origin_of(const Access& access, const Source& source, const Primitives& primitives) {
  constexpr size_t patience = 200;
  if (access.kind.space != Space::global || access.kind.bounded) return {};
  std::optional<uint32_t> origin;
  llvm::SetVector<ir::Value> terms;
  terms.insert(access.kind.wide ? access.offset : access.base.value);
  for (size_t i = 0; i < terms.size() && i < patience; ++i) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(terms[i]);
    if (instruction == nullptr || instruction->getType()->isIntOrIntVectorTy(1)) continue;
    if (const auto call = Placeholder::match(instruction, primitives)) {
      if (call->site.primitive != Primitive::input || call->site.input != Input::argument) continue;
      const uint32_t offset = call->site.index;
      if (!source.has_pointer_at(offset)) continue;
      if (origin.value_or(offset) != offset) return {};
      origin = offset;
    } else if (llvm::isa<llvm::SelectInst>(instruction) && ir::is_vector(instruction->getOperand(0))) {
      terms.insert(instruction->getOperand(1));  // the other is what the register held before
    } else if (!llvm::isa<llvm::CallInst>(instruction)) {
      terms.insert(instruction->op_begin(), instruction->op_end());
    }
  }
  return origin;
}

}  // namespace gcnkit::cuda
