#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include <gcnkit/recording.hpp>

namespace gcnkit::stencil::detail {

/// A recording in one format. The functions mean what those of Recording do. A file is not opened before it
/// is written, so that a process that is killed during a long run leaves none behind.
class FieldFile {
 public:
  virtual ~FieldFile() = default;

  virtual void add_frame() {}
  virtual void finish(const std::function<void()>& on_part) = 0;
  virtual void commit() = 0;
};

std::unique_ptr<FieldFile> open_png(const std::filesystem::path& path, const Array& field, const Look& look);
std::unique_ptr<FieldFile> open_gif(const std::filesystem::path& path, const Array& field, const Look& look);

}  // namespace gcnkit::stencil::detail
