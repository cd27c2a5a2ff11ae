// A few lines of assembly, run on the `model` device inside a standard kernel.
#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <gcnkit/gcnkit.hpp>

namespace gcnkit::test {

/// The kernel starts with `id` set to the work-item's number in the grid, and `at` to 4 times that.
struct Trial {
  struct Result {
    Estimate estimate;
    std::vector<uint32_t> out;
  };

  std::string source() const {
    return fmt::format(R"(.include "gcnkit/barrier.inc"
.include "gcnkit/ids.inc"
.kernel trial
.args in: u32*, out: u32*
.group {}
.lds tile: u8[{}]
.sgpr n, before[2], after[2], s[8]
.vgpr id, at, x[16], sum[16]
absolute_id id
v_lshlrev_b32 at, 2, id
{}
.end_kernel
)",
                       group, lds_bytes, body);
  }

  Result run(const EstimateOptions& options = {}) const {
    const Device device =
        Device::open({.kind = DeviceKind::model, .target = Target::parse(processor), .compute_units = units});
    const Kernel kernel = device.load(assemble(source(), {.target = device.target()}, "trial.s")).kernel();
    const auto in = device.allocate<uint32_t>(words), out = device.allocate<uint32_t>(words);
    const LaunchOptions launch{.grid = {groups * group}, .timeout = timeout};
    return {estimate(kernel, launch, std::vector<Argument>{in, out}, options), out.download()};
  }

  uint64_t cycles() const { return run().estimate.cycles; }

  std::string body;
  std::string processor = "gfx942";
  uint32_t groups = 1;
  uint32_t group = 64;
  uint32_t lds_bytes = 16384;
  unsigned units = 0;
  uint32_t words = 1 << 18;  ///< of each buffer
  Seconds timeout{60};
};

/// Runs `turn` so many times. It may be used once in a kernel.
inline std::string loop(unsigned turns, const std::string& turn) {
  return fmt::format("s_mov_b32 n, {}\nagain:\n{}\ns_sub_u32 n, n, 1\ns_cmp_lg_u32 n, 0\ns_cbranch_scc1 again\n", turns,
                     turn);
}

inline std::string times(unsigned count, const std::string& lines) {
  return fmt::format(".rept {}\n{}\n.endr\n", count, lines);
}

}  // namespace gcnkit::test
