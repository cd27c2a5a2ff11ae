#pragma once

#include <ostream>

#include "tests/emulator/settings.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit::test {

struct Host {
  const char* name;
  DeviceKind kind;
  const char* features;  ///< that `cpu` does without
  bool is_present;
  const char* tier = "whole";

  friend void PrintTo(const Host& host, std::ostream* out) {
    *out << host.name;
  }  // NOLINT(readability-identifier-naming)
};

/// A test that runs on `cpu` with each generation of x86's vectors that this machine has, in its interpreter, and on
/// `cuda`.
class OnEachHost : public testing::TestWithParam<Host> {
 public:
  static std::vector<Host> hosts() {
    return {{"avx512", DeviceKind::cpu, "", __builtin_cpu_supports("avx512f") != 0},
            {"avx2", DeviceKind::cpu, "-avx512f", __builtin_cpu_supports("avx2") != 0},
            {"sse2", DeviceKind::cpu, "-sse3,-popcnt,-lzcnt,-bmi,-bmi2", true},
            {"interpreter", DeviceKind::cpu, "", true, "interpreter"},
            {"cuda", DeviceKind::cuda, "", true}};
  }

 protected:
  void SetUp() override {
    if (!GetParam().is_present) GTEST_SKIP() << "this processor lacks " << GetParam().name;
    try {
      device_ = Device::open({.kind = GetParam().kind, .threads = 2});
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  const Device& device() const { return *device_; }
  Kernel kernel(std::string_view source, std::string_view target = "gfx900") const {
    return device().load(assemble(source, {.target = Target::parse(target)}, "test.s")).kernel();
  }

 private:
  ScopedSetting features_ = without_features(GetParam().features);
  ScopedSetting tier_ = in_tier(GetParam().tier);
  std::optional<Device> device_;
};

}  // namespace gcnkit::test

// NOLINTBEGIN(bugprone-macro-parentheses): it is a name
#define GCNKIT_ON_EACH_HOST(Suite)          \
  using Suite = ::gcnkit::test::OnEachHost; \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(Suite::hosts()), testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)
