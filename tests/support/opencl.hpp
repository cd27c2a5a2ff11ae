#pragma once

#include <string>

#include <gtest/gtest.h>

#include <gcnkit/gcnkit.hpp>

namespace gcnkit::test {

/// Why this machine cannot compile OpenCL C, or nothing.
inline const std::string& lack_of_opencl() {
  static const std::string reason = [] {
    try {
      assemble("", {}, "empty.cl");
      return std::string();
    } catch (const Error& error) {
      return std::string(error.what());
    }
  }();
  return reason;
}

}  // namespace gcnkit::test

/// For a test that runs on a GPU, since the tests may have been copied to a machine that has one and no clang.
#define GCNKIT_SKIP_WITHOUT_OPENCL() \
  if (!::gcnkit::test::lack_of_opencl().empty()) GTEST_SKIP() << ::gcnkit::test::lack_of_opencl()
