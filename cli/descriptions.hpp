// Devices, kernels and sizes in words.
#pragma once

#include <string>
#include <string_view>

#include <gcnkit/device.hpp>

namespace gcnkit::cli {

/// "256" or "64x4"
std::string to_string(Dim3 size);

/// "float* out", or as much of that as the metadata gives.
std::string declaration_of(const ArgumentInfo& parameter);
/// "kernel scale(float* data, float factor)"
std::string signature_of(const KernelInfo& kernel);

/// For a device whose target does not use GWS.
std::string why_gws_is_unused(const DeviceInfo& device);

/// Prints the device's facts, or why it cannot be used, to standard output.
void print_status(const DeviceStatus& status);
void print_row(std::string_view label, std::string_view text);

}  // namespace gcnkit::cli
