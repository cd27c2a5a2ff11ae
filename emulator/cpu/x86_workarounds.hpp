#pragma once

namespace gcnkit::cpu {

/// Hides from LLVM 22's x86 back end the patterns that it gets wrong. No pass may run after this.
void work_around_x86_faults();

}  // namespace gcnkit::cpu
