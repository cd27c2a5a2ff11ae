#pragma once

#include <cstdlib>

#include <gtest/gtest.h>

#include <gcnkit/device.hpp>
#include <gcnkit/simulation.hpp>

namespace gcnkit::test {

/// For a test program that runs under `gcnkit exec`.
class Simulated : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv(SimulationOptions::variable) == nullptr) GTEST_SKIP() << "this could hang a real GPU";
    unsetenv(hide_amd_gpus_variable);
  }
};

}  // namespace gcnkit::test
