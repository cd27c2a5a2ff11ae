// How much scratch a kernel's code shows that it needs. An address that is computed at run time shows nothing.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <gcnkit/code_object.hpp>

#include "asm/analysis/step.hpp"
#include "asm/isa/control_flow.hpp"

namespace gcnkit::analysis {

struct ScratchUse {
  /// The address of an access, if there is any, and of the one that reaches furthest if any is at a constant.
  std::optional<uint64_t> access;
  uint32_t bytes = 0;  ///< for each work-item, up to the end of that one
};

/// `steps` are the outline's instructions, and lie in `image`. Throws OverBudget.
ScratchUse find_scratch_use(const Processor& processor, std::span<const std::byte> image,
                            const KernelDescriptor& descriptor, const isa::Outline& outline,
                            std::span<const Step> steps, Budget& budget);

}  // namespace gcnkit::analysis
