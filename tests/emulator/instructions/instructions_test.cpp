#include <set>

#include <gmock/gmock.h>

#include <gcnkit/gcnkit.hpp>

#include "asm/isa/decode.hpp"
#include "emulator/lifter/rows/rows.hpp"
#include "tests/emulator/instructions/check.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Instructions, GiveTheManualsValues) { expect_to_hold(worked_value_checks()); }
TEST(Instructions, CompareAsTheHostDoes) { expect_to_hold(comparison_checks()); }
TEST(Instructions, RoundAsTheHostDoes) { expect_to_hold(rounding_checks()); }
TEST(Instructions, ConvertNarrowFloatsAsLlvmDoes) { expect_to_hold(minifloat_checks()); }
TEST(Instructions, LoadStoreAndUpdateMemory) { expect_to_hold(memory_checks()); }
TEST(Instructions, FetchTheirOperands) { expect_to_hold(operand_checks()); }
TEST(Instructions, ControlTheWave) { expect_to_hold(control_checks()); }
TEST(Instructions, AddressMemory) { expect_to_hold(addressing_checks()); }

std::set<std::string_view> names_in(const std::vector<CodeObject>& kernels) {
  std::set<std::string_view> names;
  for (const CodeObject& kernel : kernels) {
    uint64_t address = kernel.kernel().entry_address;
    while (const auto instruction = isa::decode(*kernel.target().processor, kernel.image().subspan(address), address)) {
      names.insert(instruction->name());
      if (instruction->name() == "s_endpgm") break;
      address = instruction->next_address();
    }
  }
  return names;
}

TEST(Instructions, EachHasAMeaningAndACheckOrIsRefusedOnPurpose) {
  std::set<std::string_view> checked;
  for (const auto suite : {worked_value_checks, comparison_checks, rounding_checks, minifloat_checks, memory_checks,
                           operand_checks, control_checks, addressing_checks}) {
    checked.merge(names_in(kernels_of(suite())));
  }
  for (const isa::Opcode& opcode : isa::opcodes()) {
    const bool is_refused = lifter::reason_to_refuse(opcode).has_value();
    EXPECT_NE(lifter::Rows::all().find(opcode.name) != nullptr, is_refused) << opcode.name;
    if (opcode.has(Trait::matrix)) continue;  // matrix_test runs each of these.
    EXPECT_TRUE(is_refused || checked.contains(opcode.name)) << opcode.name << " has no check";
  }
}

/// The checks pass over a device that is missing, and this case says so.
TEST(Instructions, AreAlsoCheckedOnCuda) {
  const DeviceStatus cuda = Device::survey({.kind = DeviceKind::cuda}).front();
  if (!cuda.info) GTEST_SKIP() << "every instruction ran on cpu alone: " << cuda.why_unusable;
  EXPECT_EQ(emulating_devices().size(), 2U);
}

TEST(Instructions, GraphicsAreRefusedByNameAndLine) {
  const Device device = Device::open({.kind = DeviceKind::cpu});
  const Module module = device.load(assemble(".kernel k\n exp null off, off, off, off\n.end_kernel", {}, "draw.s"));
  EXPECT_THAT([&] { module.kernel().launch({.grid = {64}}).wait(); },
              ThrowsMessage<Error>(HasSubstr("draw.s:2: exp (a graphics instruction)")));
}

}  // namespace
}  // namespace gcnkit::test
