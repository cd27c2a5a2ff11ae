// Random programs must leave in memory what a model of the wave does. GCNKIT_TEST_SEEDS=FIRST-LAST runs more than the
// usual few. A failure prints its seed, and the program without the steps that it does not need.
#include <fmt/format.h>

#include "tests/emulator/differential/generator.hpp"
#include "tests/emulator/differential/hosts.hpp"
#include "tests/support/seeds.hpp"

namespace gcnkit::test {
namespace {

/// Empty if the device agrees with the model, or the model has no answer.
std::string disagreement(const Device& device, const RandomProgram& program) {
  const auto expected = program.expected();
  if (!expected) return "";
  try {
    const auto memory = device.upload(program.start.memory);
    const Module module = device.load(assemble(program.source(), {.target = Target::parse(program.target)}));
    module.kernel().launch({.grid = {program.groups * lanes}, .timeout = Seconds(60)}, memory, 2).wait();
    const std::vector<uint8_t> got = memory.download();
    const size_t at = std::ranges::mismatch(got, *expected).in1 - got.begin();
    if (at == got.size()) return "";
    const auto dword = [&](const std::vector<uint8_t>& bytes) { return std::span(bytes).subspan(at & -4, 4); };
    return fmt::format("the bytes at {} are {:02x}, not {:02x}", at & -4, fmt::join(dword(got), " "),
                       fmt::join(dword(*expected), " "));
  } catch (const Error& error) {
    return error.what();
  }
}

RandomProgram shrunk(const Device& device, RandomProgram program) {
  for (size_t i = program.steps.size(); i-- > 0;) {
    RandomProgram shorter = program;
    shorter.steps.erase(shorter.steps.begin() + static_cast<ptrdiff_t>(i));
    if (!disagreement(device, shorter).empty()) program = shorter;
  }
  return program;
}

void expect_agreement(const Device& device, unsigned seed) {
  const RandomProgram whole = RandomProgram::of(seed);
  ASSERT_TRUE(whole.expected()) << "seed " << seed;
  if (disagreement(device, whole).empty()) return;
  const RandomProgram program = shrunk(device, whole);
  ADD_FAILURE() << fmt::format("seed {} for {}, in {} workgroups: {}\n{}", seed, program.target, program.groups,
                               disagreement(device, program), program.source());
}

GCNKIT_ON_EACH_HOST(Differential);

TEST_P(Differential, RandomProgramsAgreeWithAModelOfTheWave) {
  const auto [first, last] = seeds_or("1-25");
  for (unsigned seed = first; seed <= last; ++seed) expect_agreement(device(), seed);
}

// These faults of ptxas depend on how it allocates registers, so a short kernel does not show them.
TEST_P(Differential, AMaskedWriteOutlivesALoopThatChangesItsSources) {
  for (const unsigned seed : {5887, 66479}) expect_agreement(device(), seed);
}

TEST_P(Differential, AHighHalfIsZeroAfterAMaskedWriteOfAHalf) { expect_agreement(device(), 60460); }

TEST_P(Differential, TheLowDwordOfAMinimumDependsOnTheHighOnes) { expect_agreement(device(), 57055); }

TEST_P(Differential, ADwordOutlivesTheUseOfItsLowHalf) {
  for (const unsigned seed : {15328, 16940, 17819, 20525}) expect_agreement(device(), seed);
}

}  // namespace
}  // namespace gcnkit::test
