// Writing what a Painter paints, as PNG or GIF.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <vector>

#include <gcnkit/files.hpp>

#include "lzw.hpp"
#include "painter.hpp"

struct GifFileType;

namespace wave {

/// The file appears whole or not at all. Throws gcnkit::Error.
void write_png(const std::filesystem::path& path, Painter& painter);

/// An animation that loops. The file appears at commit(), or never. Throws gcnkit::Error.
class GifWriter {
 public:
  GifWriter(const std::filesystem::path& path, Painter& painter);

  void add_frame(unsigned hundredths_of_a_second);
  void commit();

 private:
  struct Box {
    uint32_t left, top, right, bottom;
  };

  /// Brings `screen_` up to date. Returns a box round all that changed, of at least a pixel.
  Box paint();
  void put_image(Box box);
  void check(int status) const;
  void flush();

  Painter& painter_;
  std::vector<uint8_t> palette_indices_;  ///< by tone
  std::vector<Tone> ground_;
  std::vector<uint8_t> screen_;  ///< what the frames so far show
  LzwEncoder lzw_;
  gcnkit::OutputFile file_;
  std::vector<std::byte> encoded_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> gif_;
};

}  // namespace wave
