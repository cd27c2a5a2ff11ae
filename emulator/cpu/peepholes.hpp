// Changes to lowered IR that LLVM does not make by itself.
#pragma once

namespace gcnkit::cpu {

/// x86 has vector conversions to integers, but LLVM does the saturating ones a lane at a time.
void expand_conversions();

}  // namespace gcnkit::cpu
