#include "stencil/pictures/lzw.hpp"

#include <bit>

namespace gcnkit::stencil::detail {

// The decoder learns each string one code later than the encoder, so the newest sets the width.
void LzwEncoder::put(unsigned code) {
  bits_ |= code << bit_count_;
  bit_count_ += std::bit_width(next_code() - 1);
  for (; bit_count_ >= 8; bit_count_ -= 8, bits_ >>= 8) bytes_.push_back(bits_);
}

void LzwEncoder::end_string(unsigned code, uint16_t& entry) {
  put(code);
  entry = next_code();
  used_.push_back(&entry);
}

void LzwEncoder::start_afresh(unsigned code) {
  put(code);
  for (uint16_t* entry : used_) *entry = 0;
  used_.clear();
}

std::span<const uint8_t> LzwEncoder::encode(std::span<const uint8_t> pixels) {
  bytes_.clear();
  bits_ = bit_count_ = 0;
  put(clear_code);
  uint16_t* const longer = longer_.data();
  size_t string = pixels.front();
  for (const size_t pixel : pixels.subspan(1)) {
    if (uint16_t& entry = longer[pixel * code_count + string]; entry != 0) {
      string = entry;
    } else {
      end_string(string, entry);
      if (next_code() == code_count) start_afresh(clear_code);
      string = pixel;
    }
  }
  end_string(string, longer[end_code]);  // the decoder counts a string here too, and none extends the end code
  start_afresh(end_code);
  if (bit_count_ != 0) bytes_.push_back(bits_);
  return bytes_;
}

}  // namespace gcnkit::stencil::detail
