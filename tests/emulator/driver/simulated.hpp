#pragma once

#include <amdgpu_drm.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>

#include <gtest/gtest.h>

#include <gcnkit/device.hpp>
#include <gcnkit/simulation.hpp>

namespace gcnkit::test {

template <class Arguments>
int error_of(int device, unsigned long request, Arguments&& arguments) {
  return ioctl(device, request, &arguments) == 0 ? 0 : errno;
}

uint64_t address_of(const auto& object) { return reinterpret_cast<uint64_t>(&object); }

drm_amdgpu_cs_chunk chunk_of(uint32_t id, const auto& content) { return {id, sizeof content / 4, address_of(content)}; }

/// For a test program that runs under `gcnkit exec`.
class Simulated : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv(SimulationOptions::variable) == nullptr) GTEST_SKIP() << "this could hang a real GPU";
    unsetenv(hide_amd_gpus_variable);
  }

  static SimulationOptions options() { return SimulationOptions::decode(std::getenv(SimulationOptions::variable)); }
};

}  // namespace gcnkit::test
