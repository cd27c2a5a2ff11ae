#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <gcnkit/gcnkit.hpp>

namespace gcnkit::test {

/// A test that runs on `cpu` and on `cuda`, and is skipped where a device is missing.
class OnEachDevice : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override {
    try {
      device_ = open();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static Device open(std::string_view target = "gfx900") {
    return Device::open({.kind = GetParam(), .target = Target::parse(target)});
  }

  const Device& device() const { return *device_; }

  /// The only kernel of a source, which is called "test.s" in messages.
  Kernel kernel(std::string_view source, std::string_view target = "gfx900") const {
    return device().load(assemble(source, {.target = Target::parse(target)}, "test.s")).kernel();
  }

 private:
  std::optional<Device> device_;
};

/// The message of the E that `action` throws.
template <class E>
std::string message_of(const auto& action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "nothing was thrown";
}

template <class E = Error>
auto throws_code(ErrorCode code) {
  return testing::Throws<E>(testing::Property(&Error::code, code));
}

}  // namespace gcnkit::test

#define GCNKIT_RUN_ON_EACH_DEVICE(Suite)                                                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(gcnkit::DeviceKind::cpu, gcnkit::DeviceKind::cuda), \
                           [](const auto& instance) { return std::string(name_of(instance.param)); })

/// For a suite that needs no fixture of its own.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a name
#define GCNKIT_ON_EACH_DEVICE(Suite)          \
  using Suite = ::gcnkit::test::OnEachDevice; \
  GCNKIT_RUN_ON_EACH_DEVICE(Suite)
// NOLINTEND(bugprone-macro-parentheses)
