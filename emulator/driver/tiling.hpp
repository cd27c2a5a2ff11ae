#pragma once

#include <linux/kfd_ioctl.h>

#include <gcnkit/target.hpp>

namespace gcnkit::sim {

/// Says how the chip tiles images. HIP has ROCr set up its library of layouts, though no image is used.
void describe_tiling(const Processor& processor, kfd_ioctl_get_tile_config_args& arguments);

}  // namespace gcnkit::sim
