#include "gather.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace wave {
namespace {

using gcnkit::stencil::Recording;

constexpr size_t values_a_write = 1 << 18;
constexpr uint64_t narrowest_picture = 256;
constexpr uint64_t largest_picture_side = 2048;

/// A few receivers get several pixels each, and a great many are thinned.
uint64_t picture_width(uint64_t receivers) {
  return std::min((narrowest_picture + receivers - 1) / receivers * receivers, largest_picture_side);
}

}  // namespace

std::filesystem::path Gather::checked_path(const std::filesystem::path& path) {
  if (Recording::format_of(path) != Recording::Format::gif) return path;
  throw gcnkit::Error(fmt::format("'{}' must end in .npy or .png", path.string()));
}

Gather::Gather(uint64_t steps, uint64_t receivers)
    : steps_(steps),
      receivers_(receivers),
      steps_a_row_(steps == 0 ? 1 : (steps - 1) / largest_picture_side + 1),
      width_(picture_width(receivers)) {}

void Gather::open(const std::filesystem::path& path, std::vector<Recording>& recordings) {
  if (Recording::format_of(path) == Recording::Format::npy) {
    arrays_.emplace_back(path, gcnkit::ArrayLayout{gcnkit::ScalarType::f32, {steps_, receivers_}});
    return;
  }
  const uint64_t height = steps_ == 0 ? 1 : (steps_ - 1) / steps_a_row_ + 1;
  pixels_.resize(height * width_);
  recordings.emplace_back(path, gcnkit::stencil::Array::view({height, width_}, pixels_),
                          gcnkit::stencil::Look{.as_waves = true});
}

void Gather::record(uint64_t step, std::span<const float> values) {
  unwritten_.insert(unwritten_.end(), values.begin(), values.end());
  if (unwritten_.size() >= values_a_write || step + 1 == steps_) flush();
  if (pixels_.empty() || step % steps_a_row_ != 0) return;
  for (uint64_t x = 0; x < width_; ++x) pixels_[step / steps_a_row_ * width_ + x] = values[x * receivers_ / width_];
}

void Gather::flush() {
  for (gcnkit::NpyWriter& array : arrays_) array.write(std::as_bytes(std::span(unwritten_)));
  unwritten_.clear();
}

void Gather::commit() {
  for (gcnkit::NpyWriter& array : arrays_) array.commit();
}

}  // namespace wave
