#pragma once

#include <span>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "asm/object/stated_keys.hpp"
#include "asm/support/budget.hpp"

namespace gcnkit::object {

/// The kernels that the metadata notes describe, without their descriptors and addresses. Throws Error.
std::vector<KernelInfo> read_kernel_metadata(std::span<const Note> notes, Claim& memory);

/// The metadata notes as one YAML document; empty if there are none.
std::string metadata_as_yaml(std::span<const Note> notes);

/// What the short form would not derive.
struct UnderivedMetadata {
  std::map<std::string, StatedKeys> keys;  ///< by the symbol of their kernel's descriptor
  std::string yaml;                        ///< what belongs to no kernel, such as the formats of printf; may be empty
};
UnderivedMetadata underived_metadata(std::span<const Note> notes);

}  // namespace gcnkit::object
