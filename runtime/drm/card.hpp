#pragma once

#include <optional>
#include <string>

#include <gcnkit/device.hpp>

#include "runtime/drm/library.hpp"

namespace gcnkit::drm {

/// An open render node of the amdgpu driver.
struct Card {
  const Processor& processor() const { return *info.target.processor; }

  Owned<amdgpu_device_handle> handle;
  DeviceInfo info{};
  double clock_hertz = 0;  ///< of timestamps
  /// A job that runs for longer will never end: the driver gave it up, and cannot reset this chip.
  std::optional<Seconds> patience{};
};

/// The first card that runs code for `target`, or that gcnkit supports if that is empty. Throws Error.
Card open_card(const std::optional<Target>& target);

/// Empty if the card runs code for the target.
std::optional<std::string> why_incompatible(const Card& card, const Target& code);

}  // namespace gcnkit::drm
