// Random programs must at least compile for the processors that this machine is not.
#include "emulator/cpu/codegen.hpp"
#include "emulator/cuda/codegen.hpp"
#include "tests/emulator/differential/generator.hpp"
#include "tests/emulator/ptxas.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/seeds.hpp"

namespace gcnkit::test {
namespace {

void for_each_random_source(const std::function<void(const lifter::Source&)>& compile) {
  const auto [first, last] = seeds_or("1-10");
  for (unsigned seed = first; seed <= last; ++seed) {
    const RandomProgram program = RandomProgram::of(seed);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + program.source());
    const CodeObject object = assemble(program.source(), {.target = Target::parse(program.target)});
    const lifter::Shape shape{.group = {lanes},
                              .lds_bytes = static_cast<uint32_t>(program.start.lds.size()),
                              .buffers_repeat = false,
                              .few_waves = program.groups == 1};
    EXPECT_NO_THROW(compile({lifter::Program::of(object, object.kernels()[0]), shape}));
  }
}

TEST(OtherHosts, Avx512WithHalvesCompiles) {
  cpu::HostTarget::get();  // which initialises the back end
  const cpu::HostTarget host{"sapphirerapids", ""};
  for_each_random_source([&](const lifter::Source& source) { cpu::generate_object(source, host); });
}

TEST(OtherHosts, PtxasAcceptsThePtx) {
  if (!has_ptxas()) GTEST_SKIP() << "ptxas is not installed";
  for_each_random_source([](const lifter::Source& source) { EXPECT_TRUE(ptxas_accepts(cuda::generate_ptx(source))); });
}

}  // namespace
}  // namespace gcnkit::test
