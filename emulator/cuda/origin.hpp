#pragma once

#include <optional>

#include "emulator/lifter/primitive.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cuda {

/// The offset of the one pointer argument that an access seems to start from. It is only a guess.
std::optional<uint32_t> origin_of(const lifter::Access& access, const lifter::Source& source,
                                  const lifter::Primitives& primitives);

}  // namespace gcnkit::cuda
