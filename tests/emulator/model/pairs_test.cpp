// Pairs of kernels that do the same work, and whose order on a card is known from AMD's guides to optimisation.
#include "tests/emulator/model/trial.hpp"

namespace gcnkit::test {
namespace {

struct Pair {
  std::string name;
  Trial quick;
  Trial slow;
};

/// `make` is given true for the variant that should be quicker.
template <class Make>
Pair pair(const char* name, Make make) {
  return {name, make(true), make(false)};
}

std::string arithmetic(unsigned count) { return times(count, "v_add_f32 sum[1], sum[1], sum[2]"); }
std::string each_of_four(const std::string& line) { return ".irpc i, 0123\n" + line + "\n.endr\n"; }
std::string at_stride(unsigned bytes) { return fmt::format("v_mul_u32_u24 at, {}, local_id_x\n", bytes); }

const std::string load = "global_load_dword x[0], at, in\n", use = "v_add_u32 sum[0], sum[0], x[0]\n";
const std::string advance = "v_add_u32 at, 256, at\n", wait = "s_waitcnt vmcnt(0) lgkmcnt(0)\n";

std::vector<Pair> prefetching() {
  return {
      pair("LoadBeforeIndependentWork",
           [](bool early) { return Trial{(early ? load + arithmetic(60) : arithmetic(60) + load) + use}; }),
      pair("WaitForThePrefetchLate",
           [](bool late) { return Trial{loop(32, load + advance + (late ? "" : wait) + arithmetic(50) + use)}; }),
      pair("ReadLdsAhead",
           [](bool late) {
             return Trial{loop(32, "ds_read_b32 x[0], at\n" + (late ? "" : wait) + arithmetic(12) + use)};
           }),
      pair("LoadBehindMatrixInstructions",
           [](bool late) {
             const std::string products = times(8, "v_mfma_f32_32x32x8_f16 sum, x[4:5], x[6:7], sum");
             return Trial{loop(32, load + advance + (late ? "" : wait) + products + "v_mov_b32 x[8], x[0]")};
           }),
  };
}

std::vector<Pair> padding() {
  const auto in_lds = [](const std::string& access, unsigned stride, const char* processor) {
    return Trial{at_stride(stride) + loop(64, access + "\n" + wait), processor};
  };
  return {
      pair("ReadAPaddedColumn", [&](bool pads) { return in_lds("ds_read_b32 x[0], at", pads ? 132 : 128, "gfx900"); }),
      pair("WriteAPaddedColumn", [&](bool pads) { return in_lds("ds_write_b32 at, id", pads ? 68 : 64, "gfx803"); }),
      pair("ReadPaddedRowsOfQuads",
           [&](bool pads) { return in_lds("ds_read_b128 x[0:3], at", pads ? 144 : 128, "gfx90a"); }),
      pair("PadAPitchOf512Bytes",
           [](bool pads) { return Trial{.body = at_stride(pads ? 640 : 512) + loop(32, load + use), .group = 128}; }),
  };
}

std::vector<Pair> unrolling() {
  return {
      pair("UnrollArithmetic",
           [](bool unrolls) { return Trial{unrolls ? loop(32, arithmetic(8)) : loop(256, arithmetic(1))}; }),
      pair("KeepFourLoadsInFlight",
           [](bool unrolls) {
             const std::string four = each_of_four("global_load_dword x[\\i], at, in offset:256 * \\i") +
                                      each_of_four("v_add_u32 sum[0], sum[0], x[\\i]") + "v_add_u32 at, 1024, at";
             return Trial{unrolls ? loop(16, four) : loop(64, load + advance + use)};
           }),
      pair("KeepFourLdsReadsInFlight",
           [](bool unrolls) {
             const std::string read = "ds_read_b32 x[\\i], at offset:256 * \\i\n",
                               add = "v_add_u32 sum[0], sum[0], x[\\i]";
             return Trial{loop(16, unrolls ? each_of_four(read) + each_of_four(add) : each_of_four(read + add))};
           }),
      pair("LoadScalarsTogether",
           [](bool unrolls) {
             const std::string read = "s_load_dword s[\\i], in, 4 * \\i\n", add = "s_add_u32 s[4], s[4], s[\\i]";
             return Trial{loop(16, unrolls ? each_of_four(read) + each_of_four(add) : each_of_four(read + add))};
           }),
  };
}

std::vector<Pair> occupancy() {
  const std::string waits = loop(8, "global_load_dword x[0], at, in glc\n" + use);
  return {
      pair("UseLessLds", [&](bool less) { return Trial{waits, "gfx900", 32, 256, less ? 4096U : 65536U, 2}; }),
      pair("UseFewerRegisters",
           [&](bool fewer) { return Trial{(fewer ? "" : "v_mov_b32 v200, 0\n") + waits, "gfx906", 32, 256, 4, 2}; }),
      pair(
          "FillAllFourSimds",
          [](bool fills) { return Trial{.body = loop(fills ? 16 : 64, arithmetic(16)), .group = fills ? 256U : 64U}; }),
      pair("FillAllComputeUnits",
           [](bool fills) { return Trial{loop(fills ? 8 : 64, arithmetic(16)), "gfx908", fills ? 8U : 1U, 1024}; }),
  };
}

std::vector<Pair> coalescing() {
  const auto strided = [](bool dense, const std::string& access, const char* processor) {
    return Trial{
        fmt::format("v_mul_u32_u24 at, {}, id\n", dense ? 4 : 128) + times(4, access) + wait, processor, 16, 256, 4, 4};
  };
  return {
      pair("LoadNeighbouringDwords", [&](bool dense) { return strided(dense, load, "gfx942"); }),
      pair("StoreNeighbouringDwords",
           [&](bool dense) { return strided(dense, "global_store_dword at, id, out", "gfx900"); }),
      pair("LoadAStructAtOnce",
           [](bool once) {
             const std::string fields = once ? "global_load_dwordx4 x[0:3], at, in\n"
                                             : each_of_four("global_load_dword x[\\i], at, in offset:4 * \\i");
             return Trial{.body = at_stride(16) + loop(32, fields + wait), .processor = "gfx90a", .group = 1024};
           }),
      pair("SpreadAtomicsOverLines",
           [](bool spreads) {
             return Trial{(spreads ? "" : "v_mov_b32 at, 0\n") + loop(8, "global_atomic_add at, id, out"), "gfx942",
                          64};
           }),
  };
}

class KnownOrder : public testing::TestWithParam<Pair> {};

TEST_P(KnownOrder, HoldsByATenth) { EXPECT_LT(1.1 * GetParam().quick.cycles(), GetParam().slow.cycles()); }

std::string name_of_pair(const testing::TestParamInfo<Pair>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(Prefetching, KnownOrder, testing::ValuesIn(prefetching()), name_of_pair);
INSTANTIATE_TEST_SUITE_P(Padding, KnownOrder, testing::ValuesIn(padding()), name_of_pair);
INSTANTIATE_TEST_SUITE_P(Unrolling, KnownOrder, testing::ValuesIn(unrolling()), name_of_pair);
INSTANTIATE_TEST_SUITE_P(Occupancy, KnownOrder, testing::ValuesIn(occupancy()), name_of_pair);
INSTANTIATE_TEST_SUITE_P(Coalescing, KnownOrder, testing::ValuesIn(coalescing()), name_of_pair);

}  // namespace
}  // namespace gcnkit::test
