#include "cli/selftest/probes.hpp"

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/assumptions.hpp>
#include <gcnkit/gcnkit.hpp>

extern const std::string_view selftest_probes_source;

namespace gcnkit::cli {
namespace {

/// The words that the probe leaves, or why it left none.
std::string outcome_of(const Device& device, const CodeObject& probes, std::string_view name) {
  constexpr uint32_t lanes = 4;
  std::vector<uint32_t> memory(64);
  std::iota(memory.begin(), memory.end(), 0x100);
  try {
    const auto out = device.allocate<uint32_t>(lanes);
    device.load(probes)
        .kernel(name)
        .launch({.grid = {lanes}, .timeout = Seconds(20)}, out, device.upload(memory))
        .wait();
    return fmt::format("{:x}", fmt::join(out.download(), " "));
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

void print_probes(const Device& device) {
  const CodeObject probes = assemble(selftest_probes_source, {.target = device.target()}, "<probes>");
  const Device model = Device::open({.kind = DeviceKind::cpu, .target = device.target()});
  fmt::print("  Probes of what gcnkit assumes:\n");
  for (const Assumption& each : assumptions) {
    if (std::ranges::count(probes.kernels(), each.name, &KernelInfo::name) == 0) continue;
    fmt::print("    {:<24}", each.name);
    std::fflush(stdout);
    const std::string seen = outcome_of(device, probes, each.name);
    const std::string assumed = outcome_of(model, probes, each.name);
    fmt::print("{} gives {:<20} assumed {:<20} ", name_of(device.info().kind), seen + ',', assumed + ':');
    fmt::print("{}\n", seen == assumed ? "the same" : fmt::format("DIFFERENT from \"{}\"", each.assumed));
  }
}

}  // namespace gcnkit::cli
