// GIF's LZW compression of 8-bit pixels. giflib's own takes several times as long, because it hashes each pixel.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gcnkit::stencil::detail {

class LzwEncoder {
 public:
  /// There must be a pixel. The result lasts until the next call.
  std::span<const uint8_t> encode(std::span<const uint8_t> pixels);

 private:
  static constexpr unsigned clear_code = 256, end_code = 257, first_string = 258, code_count = 4096;

  unsigned next_code() const { return first_string + used_.size(); }
  void put(unsigned code);
  /// Writes a string's code, and gives the next code to `entry`.
  void end_string(unsigned code, uint16_t& entry);
  /// Writes the clear code or the end code, and forgets all strings.
  void start_afresh(unsigned code);

  /// By pixel and code: the code of that string with the pixel added, or 0.
  std::vector<uint16_t> longer_ = std::vector<uint16_t>(256 * code_count);
  std::vector<uint16_t*> used_;
  std::vector<uint8_t> bytes_;
  uint32_t bits_ = 0;
  unsigned bit_count_ = 0;
};

}  // namespace gcnkit::stencil::detail
