// Only a kernel can initialise a GWS resource.
#pragma once

#include <gcnkit/code_object.hpp>

#include "runtime/core/backend.hpp"

namespace gcnkit::amd {

CodeObject assemble_gws_initialiser(const Target& target);
detail::Launch gws_initialisation(const CodeObject& initialiser, GwsInit init);

}  // namespace gcnkit::amd
