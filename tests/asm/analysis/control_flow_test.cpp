#include "asm/isa/control_flow.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include <gmock/gmock.h>

#include <gcnkit/assemble.hpp>

namespace gcnkit::test {
namespace {

using Names = std::set<std::string>;

/// The labels that the instruction at the label `jump` may go to. A target without one is "?".
Names targets_of(const std::string& source) {
  const CodeObject object = assemble("start:\n" + source, {.target = Target::parse("gfx900")});
  std::map<uint64_t, std::string> names;
  std::map<std::string, uint64_t> addresses;
  for (const SymbolInfo& symbol : object.symbols()) {
    addresses[symbol.name] = symbol.address;
    names[symbol.address] = symbol.name;
  }
  const uint64_t entry = addresses.at("start");
  const auto flow =
      isa::trace_control_flow(*object.target().processor, object.image(), entry, isa::linkage_of(object, entry));
  Names targets;
  for (const isa::Block& block : flow.blocks) {
    if (block.instructions.empty() || block.instructions.back().address != addresses.at("jump")) continue;
    for (const unsigned next : block.successors) {
      targets.insert(names.try_emplace(flow.blocks[next].address, "?").first->second);
    }
  }
  return targets;
}

TEST(ControlFlow, StepsOverCalls) {
  const CodeObject object = assemble(R"(
      s_call_b64 s[0:1], function
      s_call_b64 s[0:1], function
      s_endpgm
    function:
      s_setpc_b64 s[0:1]
  )",
                                     {.target = Target::parse("gfx900")});
  const uint64_t entry = std::ranges::find(object.symbols(), "function", &SymbolInfo::name)->address - 12;
  isa::Outline outline = isa::trace_outline(*object.target().processor, object.image(), entry, [](const auto&) {});
  const auto edges = [&] {
    std::map<uint64_t, std::vector<uint64_t>> all;
    for (const auto& node : outline.nodes) {
      for (const unsigned next : node.successors) {
        all[node.address - entry].push_back(outline.nodes[next].address - entry);
      }
    }
    return all;
  };
  using Edges = decltype(edges());
  EXPECT_EQ(edges(), (Edges{{0, {12}}, {4, {12}}, {12, {4, 8}}}));
  isa::step_over_calls(outline);
  EXPECT_EQ(edges(), (Edges{{0, {12, 4}}, {4, {12, 8}}}));
  for (const auto& node : outline.nodes) {
    EXPECT_EQ(node.returns, node.address == entry + 12);
    EXPECT_EQ(node.in_callee, node.returns);
    EXPECT_EQ(node.after_call ? outline.nodes[*node.after_call].address : 0,
              node.address < entry + 8 ? node.address + 4 : 0);
  }
}

TEST(ControlFlow, ReturnsPastEachGetpc) {
  EXPECT_EQ(targets_of(R"(
         s_getpc_b64 s[4:5]
         s_branch f
      a: s_getpc_b64 s[4:5]
         s_branch f
      b: s_endpgm
      f: s_mov_b64 s[8:9], s[4:5]
         s_add_u32 s6, 4, s8
         s_addc_u32 s7, s9, 0
   jump: s_setpc_b64 s[6:7])"),
            (Names{"a", "b"}));
}

TEST(ControlFlow, PairsEachAddressWithItsOwnOffset) {
  EXPECT_EQ(targets_of(R"(
         s_getpc_b64 s[4:5]
         s_mov_b32 s8, 8
         s_branch f
      a: s_mov_b32 s8, 4
         s_getpc_b64 s[4:5]
         s_branch f
      b: s_endpgm
      f: s_add_u32 s4, s4, s8
         s_addc_u32 s5, s5, 0
   jump: s_setpc_b64 s[4:5])"),
            (Names{"a", "b"}));
}

TEST(ControlFlow, LeavesOutTheHalfOfALongBranchThatIsNeverTaken) {
  EXPECT_EQ(targets_of(R"(
         s_getpc_b64 s[4:5]
         s_add_i32 s6, 16, 4
         s_cmp_ge_i32 s6, 0
         s_cbranch_scc1 a
         s_sub_u32 s4, s4, s6
   jump: s_setpc_b64 s[4:5]
      a: s_endpgm)"),
            Names());
}

TEST(ControlFlow, ReturnsOnlyToTheFunctionsOwnCallersThoughItsLinkWasSpilt) {
  EXPECT_EQ(targets_of(R"(
         s_call_b64 s[30:31], f
      a: s_call_b64 s[30:31], g
      b: s_call_b64 s[30:31], f
      c: s_endpgm
      f: v_writelane_b32 v9, s30, 0
         s_call_b64 s[30:31], g
      d: v_readlane_b32 s30, v9, 0
   jump: s_setpc_b64 s[30:31]
      g: s_setpc_b64 s[30:31])"),
            (Names{"a", "c"}));
}

TEST(ControlFlow, ReturnsPastAGetpcThatWasSpilt) {
  EXPECT_THAT(targets_of(R"(
         s_getpc_b64 s[4:5]
         s_branch f
         s_endpgm
      f: v_writelane_b32 v9, s4, 0
         v_readlane_b32 s4, v9, 0
         s_add_u32 s4, s4, 4
   jump: s_setpc_b64 s[4:5])"),
              testing::Contains("?"));
}

TEST(ControlFlow, FollowsAPointerInData) {
  EXPECT_THAT(targets_of(R"(
   jump: s_setpc_b64 s[0:1]
   .La:  s_endpgm
   .data
         .quad .La)"),
              testing::Contains("?"));
}

}  // namespace
}  // namespace gcnkit::test
