// Views, copies on the device, and borrowed memory.
#include <array>

#include "tests/support/devices.hpp"
#include "tests/support/opencl.hpp"

namespace gcnkit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

GCNKIT_ON_EACH_DEVICE(Buffers);

constexpr std::string_view increment = R"(
.kernel increment
.args out: u32*, in: u32*
.vgpr at, x
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword x, at, in
    v_add_u32 x, 1, x
    global_store_dword at, x, out
.end_kernel)";

TEST_P(Buffers, ViewsShareTheirBuffersMemoryAndOrder) {
  const auto whole = device().upload(std::vector<uint32_t>{10, 20, 30, 40, 50, 60, 70});
  kernel(increment).launch({.grid = {2}}, whole.view(3, 4).view(2, 2), whole.view(1, 2));
  whole.view(0, 2).copy_from(whole.view(5, 2));
  EXPECT_THAT(whole.download(), ElementsAre(21, 31, 30, 40, 50, 21, 31));
  EXPECT_THROW(whole.view(6, 2), Error);
  EXPECT_THROW(whole.view(SIZE_MAX / 4 + 1, 1), Error);
  EXPECT_THAT(message_of<Error>([&] { whole.view(0, 3).copy_from(whole.view(2, 3)); }), HasSubstr("overlap"));
  EXPECT_THAT(message_of<Error>([&] { whole.view(0, 3).copy_from(whole.view(5, 2)); }), HasSubstr("8 bytes"));
}

TEST_P(Buffers, BorrowedMemoryHasItsOwnBounds) {
  const auto whole = device().upload(std::vector<uint32_t>{10, 20, 30, 40, 50});
  const auto part = device().borrow(std::span(static_cast<uint32_t*>(whole.data()) + 1, 2));
  kernel(increment).launch({.grid = {2}}, part, part).wait();
  EXPECT_THAT(message_of<KernelError>([&] { kernel(increment).launch({.grid = {3}}, part, part).wait(); }),
              HasSubstr("at offset 8 of a buffer of 8 bytes"));
  EXPECT_THAT(whole.download(), ElementsAre(10, 21, 31, 40, 50));
}

// Each turn reads what the last one wrote, which a device misses if it takes `out` for `spare` and reads ahead.
TEST_P(Buffers, AnAddressInANumberMayLeadIntoAnotherArgument) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  constexpr std::string_view source = R"(
    kernel void count(global uint* in, global uint* spare, ulong address, uint length) {
      global uint* out = address != 0 ? (global uint*)(ADDRESS) : spare;
      const uint row = get_global_id(0) * length;
      for (uint i = 1; i < length; ++i) out[row + i] = in[row + i - 1] + 1;
    })";
  constexpr uint32_t rows = 4096, length = 40;
  for (const std::string address : {"address", "upsample(spare[9], spare[0])"}) {
    const auto cells = device().allocate<uint32_t>(rows * length);
    std::array<uint32_t, 10> halves{static_cast<uint32_t>(cells.address())};
    halves.back() = cells.address() >> 32;
    device()
        .load(assemble(source, {.definitions = {{"ADDRESS", address}}}, "k.cl"))
        .kernel()
        .launch({.grid = {rows}}, cells, device().upload(halves), cells.address(), length);
    const std::vector<uint32_t> counted = cells.download();
    for (uint32_t i = 0; i < counted.size(); ++i) ASSERT_EQ(counted[i], i % length) << address << ", cell " << i;
  }
}

TEST(BorrowedConstants, CannotBeWritten) {
  static constexpr std::array<uint32_t, 2> constants{1, 2};
  const Device device = Device::open({.kind = DeviceKind::cpu});
  const Kernel kernel = device.load(assemble(increment)).kernel();
  const auto fixed = device.borrow(std::span<const uint32_t>(constants));
  std::array<uint32_t, 2> out{};
  kernel.launch({.grid = {2}}, device.borrow(std::span<uint32_t>(out)), fixed).wait();
  EXPECT_THAT(out, ElementsAre(2, 3));
  EXPECT_THAT(message_of<KernelError>([&] { kernel.launch({.grid = {2}}, fixed, fixed).wait(); }),
              HasSubstr("read-only"));
  EXPECT_THROW(fixed.write(out), Error);
}

}  // namespace
}  // namespace gcnkit::test
