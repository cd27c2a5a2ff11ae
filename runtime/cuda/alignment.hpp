#pragma once

#include "runtime/lifter/ir.hpp"

namespace gcnkit::cuda {

/// Whether an integer is a multiple of `unit`, a power of two, in every lane and on every path. Unlike LLVM's own
/// analysis this sees through loops, which is where addresses are made.
bool is_multiple_of(lifter::ir::Value value, unsigned unit);

}  // namespace gcnkit::cuda
