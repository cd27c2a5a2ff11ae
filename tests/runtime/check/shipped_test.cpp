// The shipped kernels are clean on every generation, and stop being so when a barrier, a wait or an invalidate goes.
#include <algorithm>
#include <fstream>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "asm/isa/control_flow.hpp"
#include "tests/runtime/check/shipped.hpp"

namespace gcnkit::test {
namespace {

namespace fs = std::filesystem;

constexpr std::array generations{"gfx600", "gfx701", "gfx803", "gfx900", "gfx90a"};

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
  if (Target::parse(target).processor->generation < shipped.first_generation) return;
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

TEST(ShippedKernels, AreCleanOnEveryGeneration) {
  for (const Shipped& shipped : shipped_files()) {
    for (uint64_t seed = 0; const char* target : generations) {
      for_each_kernel(shipped, target, [&](const CodeObject& code, const KernelInfo& kernel, CheckOptions options) {
        if (++seed % 2 == 0) options.schedule = seed;
        EXPECT_EQ(shipped.report(code, kernel, options), "");
      });
    }
  }
}

CodeObject without(const CodeObject& code, const isa::Instruction& instruction) {
  constexpr std::array s_nop{std::byte{0}, std::byte{0}, std::byte{0x80}, std::byte{0xbf}};
  const uint64_t entry = code.kernels().front().entry_address;
  const uint64_t first = std::min(entry, instruction.address), end = std::max(entry, instruction.next_address());
  std::vector<std::byte> elf(code.bytes().begin(), code.bytes().end());
  const auto start = std::ranges::search(elf, code.image().subspan(first, end - first)).begin();
  for (uint64_t at = instruction.address; at < instruction.next_address(); at += s_nop.size()) {
    std::ranges::copy(s_nop, start + (at - first));
  }
  return CodeObject(std::move(elf));
}

/// "s_barrier in group_barrier_lds": the instruction, and the user's macro call that made it.
std::string describe(const KernelInfo& kernel, const isa::Instruction& instruction, const SourceFacts& facts) {
  const std::string& macro = std::prev(facts.calls.upper_bound(instruction.address))->second.macro;
  return fmt::format("{}: {}{}{}", kernel.name, instruction.name(), macro.empty() ? "" : " in ", macro);
}

bool synchronises(const isa::Instruction& instruction) {
  return std::ranges::any_of(std::array{"s_waitcnt", "s_barrier", "ds_gws_barrier", "buffer_wbinvl1", "s_dcache_inv"},
                             [&](const char* prefix) { return instruction.name().starts_with(prefix); });
}

void mutate(const Shipped& shipped, const std::string& target) {
  for_each_kernel(shipped, target, [&](const CodeObject& code, const KernelInfo& kernel, CheckOptions options) {
    const auto flow = isa::trace_control_flow(*code.target().processor, code.image(), kernel.entry_address);
    for (const isa::Block& block : flow.blocks) {
      for (const isa::Instruction& instruction : block.instructions) {
        if (!synchronises(instruction)) continue;
        const CodeObject mutant = without(code, instruction);
        bool caught = !check(mutant, kernel).empty();
        for (uint64_t seed = 0; seed < 3 && !caught; ++seed) {
          options.schedule = seed != 0 ? std::optional(seed) : std::nullopt;
          caught = !shipped.report(mutant, kernel, options).empty();
        }
        const auto at = code.source_location(instruction.address).value_or(SourceLocation{});
        fmt::print("{} {} {} {}:{}\n", caught ? "caught" : "SURVIVES", target,
                   describe(kernel, instruction, options.facts), at.file, at.line);
      }
    }
  });
}

TEST(ShippedKernels, DISABLED_Mutation) {
  for (const Shipped& shipped : shipped_files()) mutate(shipped, "gfx900");
}

}  // namespace
}  // namespace gcnkit::test
