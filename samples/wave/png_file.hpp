#pragma once

#include <filesystem>

#include "painter.hpp"

namespace wave {

/// Whole or not at all. Throws gcnkit::Error.
void write_png(const std::filesystem::path& path, Painter& painter);

}  // namespace wave
