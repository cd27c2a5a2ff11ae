#pragma once

#include <span>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "asm/support/budget.hpp"

namespace gcnkit::object {

/// The kernels that the metadata notes describe, without their descriptors and addresses. Throws Error.
std::vector<KernelInfo> read_kernel_metadata(std::span<const Note> notes, Claim& memory);

/// The metadata notes as one YAML document; empty if there are none.
std::string metadata_as_yaml(std::span<const Note> notes);

}  // namespace gcnkit::object
