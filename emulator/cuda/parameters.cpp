#include "emulator/cuda/parameters.hpp"

#include "emulator/lifter/builder.hpp"

namespace gcnkit::cuda {

std::vector<uint32_t> pointer_offsets(const KernelInfo& kernel) {
  std::vector<uint32_t> offsets;
  for (const ArgumentInfo& argument : kernel.arguments) {
    const bool fits = argument.offset <= lifter::inline_argument_bytes - sizeof(uint64_t) &&
                      offsets.size() < std::tuple_size_v<Pointees>;
    if (argument.kind == ArgumentInfo::Kind::buffer && fits) offsets.push_back(argument.offset);
  }
  return offsets;
}

// At the entry, two loads of one parameter become one, whatever the kernel does between their uses.
lifter::ir::Value load_parameter(lifter::ir::Type type, size_t offset) {
  lifter::Builder& builder = lifter::Builder::current();
  llvm::IRBuilder<> entry(&builder.function.getEntryBlock(), builder.function.getEntryBlock().begin());
  return entry.CreateLoad(builder.type(type),
                          entry.CreateConstGEP1_64(entry.getInt8Ty(), builder.function.getArg(0), offset));
}

}  // namespace gcnkit::cuda
