// What clang makes of each ordering and scope is clean, and stops being so when a part of it goes.
#include <map>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <gcnkit/gcnkit.hpp>

#include "tests/emulator/check/mutants.hpp"

namespace gcnkit::test {
namespace {

constexpr std::string_view message_passing = R"(
  #define LOAD(order) __opencl_atomic_load(flag, memory_order_##order, SCOPE)
  #define STORE(order) __opencl_atomic_store(flag, 1, memory_order_##order, SCOPE)
  #define ADD(order) __opencl_atomic_fetch_add(flag, 1, memory_order_##order, SCOPE)
  #define SWAP(order) __opencl_atomic_exchange(flag, 0, memory_order_##order, SCOPE)
  #define FENCE(order) atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_##order, SCOPE)
  kernel void pass(global int* data, global atomic_int* flag) {
    const int id = get_global_id(0);
    if (id == 64) {
      data[id] = id;
      SEND;
    } else if (id == 0) {
      RECEIVE;
      data[id] = data[id + 64];
    }
  })";

struct Protocol {
  const char *send, *receive;
  /// What clang emits there that passing one message does not need.
  std::vector<std::string> spare{};
};

// A loop that invalidates at each turn sees the flag even without sc1. The stronger orders also make the sender acquire
// and the receiver release.
const Protocol protocols[] = {
    {"STORE(release)", "while (!LOAD(acquire))", {"sc1 of global_load_dword"}},
    {"STORE(seq_cst)", "while (!LOAD(seq_cst))", {"s_waitcnt", "sc1 of global_load_dword"}},
    {"STORE(release)", "if (!LOAD(acquire)) return"},
    {"FENCE(release); STORE(relaxed)", "while (!LOAD(relaxed)); FENCE(acquire)"},
    {"ADD(release)", "while (!SWAP(acquire))"},
    {"ADD(acq_rel)",
     "while (!SWAP(seq_cst))",
     {"s_waitcnt", "buffer_inv", "sc1 of buffer_inv", "buffer_wbl2", "sc1 of buffer_wbl2", "s_waitcnt"}},
};

CodeObject compile(const Protocol& protocol, const std::string& scope, const char* target) {
  return assemble(
      message_passing,
      {.target = Target::parse(target),
       .definitions = {{"SEND", protocol.send}, {"RECEIVE", protocol.receive}, {"SCOPE", "memory_scope_" + scope}},
       .compiler_options = {"-cl-std=CL2.0"}},
      "pass.cl");
}

/// The two waves form one workgroup or two.
std::string findings_in(const CodeObject& code, unsigned groups) {
  static const auto device = Device::open({.kind = DeviceKind::cpu});
  std::string text;
  for (const Finding& finding : check(device.load(code).kernel(), {.grid = {128}, .group = {128 / groups}},
                                      std::vector<Argument>{device.allocate<int>(128), device.allocate_bytes(4)})) {
    text += to_string(finding);
  }
  return text;
}

TEST(Orderings, AreCleanAtEveryScopeThatHoldsBothWaves) {
  for (const Protocol& protocol : protocols) {
    SCOPED_TRACE(fmt::format("{}, {}", protocol.send, protocol.receive));
    for (const auto& [target, scope] : {std::pair{"gfx942", "device"}, {"gfx950", "all_svm_devices"}}) {
      const CodeObject code = compile(protocol, scope, target);
      EXPECT_EQ(findings_in(code, 1) + findings_in(code, 2), "") << scope;
    }
    const CodeObject code = compile(protocol, "work_group", "gfx942");
    EXPECT_EQ(findings_in(code, 1), "");
    EXPECT_THAT(findings_in(code, 2), testing::HasSubstr("[race-global]"));
  }
}

TEST(Orderings, APlainLoadMayPollWithinItsWorkgroup) {
  const CodeObject code = compile(protocols[0], "work_group", "gfx90a");
  EXPECT_EQ(findings_in(code, 1), "");
  EXPECT_THAT(findings_in(code, 2), testing::HasSubstr("add glc to the load"));
}

TEST(Orderings, RelaxedAtomicsDoNotRaceButOrderNothing) {
  const Protocol relaxed{"STORE(relaxed)", "while (!LOAD(relaxed))"};
  EXPECT_THAT(findings_in(compile(relaxed, "device", "gfx942"), 2), testing::HasSubstr("[race-global]"));
  const Protocol alone{"STORE(relaxed)", "data[1] = LOAD(relaxed); STORE(relaxed); ADD(relaxed); return"};
  EXPECT_EQ(findings_in(compile(alone, "device", "gfx942"), 2), "");
}

TEST(Orderings, NeedEachOfTheirPartsAcrossDies) {
  for (const Protocol& protocol : protocols) {
    SCOPED_TRACE(fmt::format("{}, {}", protocol.send, protocol.receive));
    const CodeObject code = compile(protocol, "device", "gfx942");
    std::vector<std::string> survivors;
    for (const Mutant& mutant : mutants_of(code, code.kernels().front())) {
      const std::string report = findings_in(mutant.code, 2);
      if (report.empty()) {
        survivors.push_back(mutant.loss);
      } else {
        EXPECT_THAT(report, testing::ContainsRegex("fix: [^\n]*" + mutant.loss.substr(0, mutant.loss.find(' '))));
      }
    }
    EXPECT_THAT(survivors, testing::UnorderedElementsAreArray(protocol.spare));
  }
}

}  // namespace
}  // namespace gcnkit::test
