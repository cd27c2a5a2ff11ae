// Loops in which each lane copies along a row of its own, which `cpu` reads ahead and writes behind.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

constexpr std::string_view row_copy = R"(
    .kernel copy
    .args in: u8*, out: u8*, pitch: u32, turns: u32, rows: u32, shift: u32
    .group 64
    .vgpr from, to, x
      v_lshl_add_u32 from, group_id_x, 6, local_id_x
      v_cmpx_gt_u32 vcc, rows, from
      v_mul_lo_u32 from, from, pitch
      v_add_u32 to, shift, from
    next:
      global_load_{0} x, from, in
      v_add_u32 x, turns, x
      global_store_{1} to, x, out
      v_add_u32 from, {2}, from
      v_add_u32 to, {2}, to
      s_sub_u32 turns, turns, 1
      s_cmp_lg_u32 turns, 0
      s_cbranch_scc1 next
    .end_kernel)";

struct Rows {
  uint32_t pitch, turns, count, shift;  ///< The pitch and the shift are in elements.
};

/// `out` may be `in`.
template <class T>
void copy_rows(const std::vector<T>& in, std::vector<T>& out, Rows rows) {
  for (uint32_t turn = 0; turn < rows.turns; ++turn) {
    for (uint32_t row = 0; row < rows.count; ++row) {
      out[row * rows.pitch + turn + rows.shift] = in[row * rows.pitch + turn] + rows.turns - turn;
    }
  }
}

class Walks : public OnEachHost {
 protected:
  template <class T>
  Kernel copy_of(std::string_view load, std::string_view store) const {
    return kernel(fmt::format(row_copy, load, store, sizeof(T)));
  }

  template <class T>
  static void launch(const Kernel& copy, const Buffer<T>& in, const Buffer<T>& out, Rows rows) {
    constexpr uint32_t bytes = sizeof(T);
    copy.launch({.grid = {(rows.count + 63) / 64 * 64}}, RawBuffer(in), RawBuffer(out), rows.pitch * bytes, rows.turns,
                rows.count, rows.shift * bytes)
        .wait();
  }

  template <class T>
  void check(std::string_view load, std::string_view store) const {
    const Kernel copy = copy_of<T>(load, store);
    // These end within a copy and at its end, fill their buffers, overlap, and are long enough to poll.
    for (const Rows rows :
         {Rows{41, 37, 150, 0}, {64, 64, 128, 0}, {50, 3, 70, 1}, {3, 40, 32, 0}, {4200, 4150, 3, 2}}) {
      std::vector<T> in((rows.count - 1) * rows.pitch + rows.turns + rows.shift), wanted(in.size());
      for (size_t i = 0; i < in.size(); ++i) in[i] = i * 2654435761U >> 7;
      const auto out = device().allocate<T>(in.size());
      launch(copy, device().upload(in), out, rows);
      copy_rows(in, wanted, rows);
      EXPECT_EQ(out.download(), wanted) << store << " in rows of " << rows.turns;
      if (rows.shift == 0) continue;
      const auto both = device().upload(in);
      launch(copy, both, both, rows);
      copy_rows(in, in, rows);
      EXPECT_EQ(both.download(), in) << store << " in place, in rows of " << rows.turns;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, Walks, testing::ValuesIn(Walks::hosts()), testing::PrintToStringParamName());

TEST_P(Walks, GiveWhatOneTurnAfterAnotherWould) {
  check<uint8_t>("ubyte", "byte");
  check<uint16_t>("ushort", "short");
  check<uint32_t>("dword", "dword");
}

TEST_P(Walks, FaultAtTheFirstStoreBeyondTheBuffer) {
  const auto in = device().allocate<uint32_t>(64 * 64), out = device().allocate<uint32_t>(64 * 64);
  EXPECT_THAT([&] { launch(copy_of<uint32_t>("dword", "dword"), in, out, {64, 64, 64, 3}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("lane 63 stored 4 bytes")));
}

}  // namespace
}  // namespace gcnkit::test
