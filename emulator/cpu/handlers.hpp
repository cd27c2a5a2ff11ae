#pragma once

#include <vector>

#include "emulator/cpu/bytecode.hpp"
#include "emulator/lifter/float_mode.hpp"
#include "emulator/lifter/primitive.hpp"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace gcnkit::cpu {

/// Adds a Handler for each form, in terms of primitives, and then one that starts a wave. Throws Error, as lift() does.
std::vector<llvm::Function*> lift_handlers(const lifter::Source& source, const Bytecode& code, lifter::FloatMode mode,
                                           lifter::Primitives& primitives, llvm::Module& module);

/// Where the instruction is that the current Builder's handler runs.
lifter::I32 handled_pc();

/// Defines the array of the handlers, under entry_name. One that does nothing is dropped, and leaves a null pointer.
void tabulate_handlers(const std::vector<llvm::Function*>& handlers, llvm::Module& module);

}  // namespace gcnkit::cpu
