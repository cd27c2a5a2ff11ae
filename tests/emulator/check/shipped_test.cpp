// The shipped kernels are clean on every generation, and stop being so when a barrier, a wait or an invalidate goes.
#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/emulator/check/mutants.hpp"
#include "tests/emulator/check/shipped.hpp"

namespace gcnkit::test {
namespace {

namespace fs = std::filesystem;

TEST(ShippedKernels, AreAllListed) {
  for (const char* folder : {"kernels", "samples"}) {
    for (const fs::path& path : fs::recursive_directory_iterator(fs::path(GCNKIT_SOURCE_DIR) / folder)) {
      if (path.extension() != ".s" && path.extension() != ".cl") continue;
      const std::string file = path.lexically_relative(GCNKIT_SOURCE_DIR);
      EXPECT_NE(std::ranges::count(shipped_files(), file, &Shipped::file), 0)
          << file << " needs a launch in shipped.cpp";
    }
  }
}

/// Calls `visit(code, kernel, options)` for each kernel of a file, and again for those that differ without GWS.
void for_each_kernel(const Shipped& shipped, const std::string& target, const auto& visit) {
  if (shipped.needs_mfma && !Target::parse(target).processor->unified_vgprs) return;
  std::set<std::string> with_gws;
  for (const bool no_gws : {false, true}) {
    if (no_gws && (with_gws.empty() || shipped.needs_gws)) return;
    CheckOptions options;
    const CodeObject code = shipped.assemble(target, no_gws, options);
    const Module module = Device::open({.kind = DeviceKind::cpu}).load(code);
    for (const KernelInfo& kernel : code.kernels()) {
      SCOPED_TRACE(fmt::format("{} {} {}{}", shipped.file, kernel.name, target, no_gws ? " --no-gws" : ""));
      if (module.kernel(kernel.name).uses_gws()) with_gws.insert(kernel.name);
      if (!no_gws || with_gws.contains(kernel.name)) visit(code, kernel, options);
    }
  }
}

class ShippedKernelsOn : public testing::TestWithParam<std::string> {};

// Every other kernel runs in a random order.
TEST_P(ShippedKernelsOn, AreClean) {
  uint64_t seed = Target::parse(GetParam()).processor->generation;
  for (const Shipped& shipped : shipped_files()) {
    for_each_kernel(shipped, GetParam(), [&](const CodeObject& code, const KernelInfo& kernel, CheckOptions options) {
      if (++seed % 2 == 0) options.schedule = seed;
      options.on_doubt = [](const Finding::Note& note) { ADD_FAILURE() << to_string(note); };
      EXPECT_EQ(shipped.report(code, kernel, options), "");
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, ShippedKernelsOn,
                         testing::Values("gfx600", "gfx701", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx950"),
                         [](const auto& each) { return each.param; });

struct Mutants {
  unsigned count = 0;
  std::multiset<std::string> survivors;  ///< "sgemm: s_waitcnt at gcnkit/fences.inc:11"
};

void mutate(const Shipped& shipped, const std::string& target, Mutants& mutants) {
  for_each_kernel(shipped, target, [&](const CodeObject& code, const KernelInfo& kernel, const CheckOptions& options) {
    for (const Mutant& mutant : mutants_of(code, kernel)) {
      ++mutants.count;
      if (!check(mutant.code, kernel).empty() || !shipped.report(mutant.code, kernel, options).empty()) continue;
      const auto [file, line] = code.source_location(mutant.address).value_or(SourceLocation{});
      mutants.survivors.insert(
          fmt::format("{}: {} at {}:{}", kernel.name, mutant.loss, fs::path(file).filename().string(), line));
    }
  });
}

// The only survivors are waits with nothing in flight, and invalidates of a cache that the kernel does not use.
TEST(ShippedKernels, NeedTheirBarriersWaitsAndInvalidates) {
  using testing::ContainsRegex;
  Mutants mutants;
  for (const Shipped& shipped : shipped_files()) {
    const fs::path name = fs::path(shipped.file).stem();
    if (name == "vector_add" || name == "sgemm" || name == "wave_plain") mutate(shipped, "gfx900", mutants);
  }
  EXPECT_GT(mutants.count, 4 * mutants.survivors.size());
  EXPECT_THAT(mutants.survivors,
              testing::Each(ContainsRegex("^(sgemm: s_waitcnt|wave_plain: (s_waitcnt|s_dcache_inv)) at [a-z]*.inc")));
}

// scripts/mutate runs this. docs/checker.md says why the survivors are harmless.
TEST(ShippedKernels, DISABLED_ListSurvivingMutants) {
  const char* target = std::getenv("GCNKIT_MUTATE");
  Mutants mutants;
  for (const Shipped& shipped : shipped_files()) {
    if (!shipped.file.starts_with("tests/samples/")) mutate(shipped, target != nullptr ? target : "gfx900", mutants);
  }
  const auto& survivors = mutants.survivors;
  for (auto each = survivors.begin(); each != survivors.end(); each = survivors.upper_bound(*each)) {
    fmt::print("{:3} {}\n", survivors.count(*each), *each);
  }
  fmt::print("{} mutants, {} caught\n", mutants.count, mutants.count - survivors.size());
  EXPECT_LT(survivors.size(), mutants.count);
}

}  // namespace
}  // namespace gcnkit::test
