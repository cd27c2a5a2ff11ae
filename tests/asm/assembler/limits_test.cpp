// Each way to ask for too much ends in one error. The limits are lowered, so that they are quick to reach.
#include "asm/assembler/limits.hpp"

#include <gmock/gmock.h>

#include "tests/asm/assembler/helpers.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

constexpr as::Limits small{
    .lines = 1 << 20, .bytes = 1 << 26, .object_bytes = 1 << 22, .memory = 2 << 20, .work = 1 << 24};

/// The warnings, or else the errors.
std::string messages(const std::string& source, AssembleOptions options = {}) try {
  std::string warnings;
  options.on_warning = [&](std::string_view warning) { warnings += warning; };
  as::assemble_within(small, lines(source), options, "k.s");
  return warnings;
} catch (const SourceError& error) {
  return error.what();
}

std::string repeat(int times, const std::string& body) { return fmt::format(".rept {} / {} / .endr / ", times, body); }

std::string copies(int times, const std::string& text) {
  std::string all;
  while (times-- != 0) all += text;
  return all;
}

TEST(Limits, WhateverIsKeptCountsAsMemory) {
  const std::string long_name(1000, 'x');
  const std::string sources[] = {
      repeat(100000, "s_nop 0"),
      repeat(10000, "a\\+:"),
      repeat(1000, long_name + "\\+:"),
      repeat(10000, ".section .text.a\\+"),
      repeat(100, ".section .text.a\\+ / .p2align 14"),
      repeat(200000, ".pushsection .data"),
      repeat(10000, ".file 1 \"a\\+\""),
      ".file 1 \"a\" / " + repeat(100000, ".loc 1 1"),
      ".macro m / .endm / " + repeat(100000, "m"),
      repeat(100, ".macro m\\+ / " + copies(30, long_name) + "\\+ / .endm"),
      ".irpc x " + copies(50, long_name) + " / .text / .endr",
      "a: .data / " + repeat(10000, ".quad a"),
      repeat(30000, "s_branch later"),
      repeat(1000, ".kernel k\\+ / .end_kernel"),
      ".kernel k / " + repeat(20000, "s_nop 0") + ".end_kernel",
      ".amdgpu_metadata / a: [" + copies(10000, "1,") + "] / .end_amdgpu_metadata",
      copies(100000, ".text\n"),
  };
  for (const std::string& source : sources) {
    EXPECT_THAT(messages(source), testing::ContainsRegex("^k.s:[0-9:]+ error: this needs more than 2 MiB of memory"))
        << source.substr(0, 80);
  }
  EXPECT_EQ(messages(repeat(5000, "s_nop 0")), "");
  EXPECT_THAT(messages(repeat(5000, "s_nop 0"), {.on_listing = [](std::string_view) {}}), HasSubstr("of memory"));
}

TEST(Limits, ALongSourceGetsFewerPasses) {
  const std::string restless = "a: .fill 1 - (b - a) / b: / ";
  EXPECT_THAT(messages(restless), HasSubstr("do not settle in 50 passes"));
  EXPECT_THAT(messages(restless + repeat(450000, "x = 1")), HasSubstr("do not settle in 5 passes"));
}

TEST(Limits, WhatIsFreedNoLongerCounts) {
  EXPECT_EQ(messages(repeat(20000, ".irp x, \\+ / y = \\x + \\+ / .endr")), "");
}

TEST(Limits, CodeThatIsTooMuchToAnalyseIsAssembledUnlessItNeedsWaits) {
  const std::string branches = repeat(3000, "s_cbranch_scc0 . + 4");
  EXPECT_THAT(messages(branches), HasSubstr("k.s:2:1: warning: the static checks are left out"));
  EXPECT_THAT(messages(".kernel k / " + branches + ".end_kernel"),
              HasSubstr("k.s:1:1: error: cannot insert the waits"));
  EXPECT_THAT(messages(".kernel k / .waits manual / " + branches + ".end_kernel"), HasSubstr("warning: the static"));

  const std::string descriptor =
      ".amdhsa_kernel k\\+ / .amdhsa_next_free_vgpr 1 / .amdhsa_next_free_sgpr 1 / .end_amdhsa_kernel";
  EXPECT_THAT(messages(repeat(100, "k\\+:") + repeat(5000, "s_nop 0") + ".rodata / " + repeat(100, descriptor)),
              HasSubstr("too many paths"));
}

TEST(Limits, ARepetitionThatCannotFitIsRefusedAtItsStart) {
  EXPECT_THAT(messages(repeat(1 << 20, ".text / .text")), HasSubstr("k.s:1:1: error: the source expands"));
  EXPECT_EQ(messages(repeat(1 << 20, ".text / .exitm")), "");
}

TEST(Limits, ADescriptorThatIsAddedLastMayBeTooMuch) {
  EXPECT_THAT([] { as::assemble_within({.object_bytes = 1 << 20}, lines(".uax.uav9 / .fill 1 << 20"), {}, "k.s"); },
              testing::ThrowsMessage<SourceError>(HasSubstr("larger than 1 MiB")));
}

TEST(Limits, OnlyDataMayHaveLongLines) {
  EXPECT_EQ(messages(".data / .byte " + copies(40000, "1,") + "1"), "");
  EXPECT_THAT(messages("s_nop " + copies(40000, "1,")), HasSubstr("this line has more than 65536 bytes"));
}

}  // namespace
}  // namespace gcnkit::test
