#include <optional>
#include <ranges>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <gcnkit/gcnkit.hpp>

#include "tests/emulator/debug/kernels.hpp"

namespace gcnkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class DebugSession : public testing::Test {
 protected:
  /// The kernel gets a zeroed buffer of floats, and then the number 5, if it takes them.
  void open(std::string_view source, uint32_t grid, size_t floats = 0, std::string_view target = "gfx900") {
    debugger_.reset();
    options.facts = {};
    const CodeObject code = assemble(source, {.target = Target::parse(target), .facts = &options.facts}, "k.s");
    const Device device = Device::open({.kind = DeviceKind::cpu, .target = code.target()});
    std::vector<Argument> arguments{device.allocate<float>(floats != 0 ? floats : grid), 5U};
    arguments.erase(arguments.begin() + code.kernel().arguments.size(), arguments.end());
    debugger_.emplace(device.load(code).kernel(), LaunchOptions{.grid = {grid}}, arguments, options,
                      [this](std::string_view text) { output_ += text; });
  }

  /// Runs commands that semicolons part, and returns what the last one prints.
  std::string run(std::string_view commands) {
    for (const auto command : std::views::split(commands, ';')) {
      output_.clear();
      try {
        debugger_->execute({command.begin(), command.end()});
      } catch (const Error& error) {
        return fmt::format("error: {}", error.what());
      }
    }
    return output_;
  }

  std::string value(const std::string& expression) {
    const std::string text = run("print " + expression);
    return text.starts_with('$') ? text.substr(text.find('=') + 2, text.size() - text.find('=') - 3) : text;
  }

  DebugOptions options;

 private:
  std::string output_;
  std::optional<Debugger> debugger_;
};

TEST_F(DebugSession, BreaksForAChosenWaveOrOnACondition) {
  open(exchange_source, 512);
  EXPECT_THAT(run("b last workgroup 2 wave 1; r"), HasSubstr("Breakpoint 1, workgroup 2 wave 1, exchange at k.s:36"));
  EXPECT_EQ(value("value[3]"), "8.0");
  EXPECT_EQ(value("own"), "[256, 260, ... 508]");
  EXPECT_EQ(value("tile[1][0:2]"), "{128.0, 130.0, 132.0}");
  EXPECT_EQ(value("*other lanes 1,5"), "[2.0, 10.0]");
  EXPECT_EQ(value("out[128]@2"), "{130.0, 132.0}");
  EXPECT_THAT(run("d; tbreak k.s:26 if value == 200.0 && group_id_x == 3; c"), HasSubstr("workgroup 3 wave 1"));
  EXPECT_THAT(run("c"), HasSubstr("The kernel has ended"));
  EXPECT_THAT(run("b 26; ignore 3 2; run"), HasSubstr("workgroup 1 wave 0"));
}

TEST_F(DebugSession, StepsThroughMacrosFunctionsAndLoops) {
  open(exchange_source, 128);
  EXPECT_THAT(run("b 25 wave 0; r; step"), HasSubstr("macro twice at k.s:4"));
  EXPECT_EQ(run("step; bt"), "#0  macro twice at k.s:5\n#1  exchange at k.s:25\n");
  EXPECT_EQ(value("t[9]"), "9.0");
  EXPECT_THAT(run("finish"), HasSubstr("k.s:26"));
  EXPECT_EQ(value("t"), "7");
  EXPECT_THAT(run("next 3"), HasSubstr("k.s:31"));
  EXPECT_THAT(run("next"), AllOf(HasSubstr("k.s:33"), Not(HasSubstr("add_two"))));
  EXPECT_THAT(run("reverse-next"), HasSubstr("k.s:31"));
  EXPECT_EQ(run("tb increment wave 0; c; bt"),
            "#0  increment at k.s:9\n#1  add_two at k.s:13\n#2  exchange at k.s:31\n");
  EXPECT_EQ(value("x[0]"), "128.0");
  EXPECT_THAT(run("finish"), HasSubstr("add_two"));
  EXPECT_THAT(run("advance 14; p half[0]"), HasSubstr("= 129.0"));
  EXPECT_THAT(run("up; p t"), HasSubstr("= 7"));
}

TEST_F(DebugSession, GivesSymbolsTheValuesThatTheLineHad) {
  open(R"(.set half, 0.5
.set total, 0
.kernel k
.args out: f32*, n: u32
.vgpr row[3]
.for i, 0, 3
.set total, total + 10
.alias item, row[i]
    v_mov_b32 item, total + i
    s_nop 0
.end_for
.for n, 7, 8
    v_mov_b32 row[0], later
.end_for
    s_nop 0
.end_kernel
.set later, 1
.set later, 2
)",
       256);
  run("b 10 if i == 1 && group_id_x == 0; r");
  EXPECT_EQ(value("i"), "1");
  EXPECT_EQ(value("total"), "20");
  EXPECT_EQ(value("item"), "21");
  EXPECT_EQ(value("half * 3"), "1.5");
  EXPECT_THAT(run("next 2; p item"), HasSubstr("= 32"));
  EXPECT_THAT(run("d; reverse-next 4; p i"), HasSubstr("= 0"));
  EXPECT_THAT(run("advance 13; p n"), HasSubstr("= 7"));
  EXPECT_EQ(value("later"), "1");
  EXPECT_THAT(run("next; p n"), HasSubstr("= 5"));
  EXPECT_THAT(value("i"), HasSubstr("is called 'i' here"));
  EXPECT_THAT(run("set skip on; b 10 if i == 2 && group_id_x == 0; r; p total"), HasSubstr("= 30"));
}

TEST_F(DebugSession, SeesNamesFromTheSelectedFrame) {
  open(exchange_source, 128);
  EXPECT_THAT(run("tb 25 if t == 7; r; p t"), HasSubstr("= 7"));
  EXPECT_THAT(run("tb twice wave 1; r"), HasSubstr("macro twice at k.s:4"));
  EXPECT_THAT(run("next; p t[0]"), HasSubstr("= 64.0"));
  EXPECT_THAT(run("up; p t"), HasSubstr("= 7"));
  EXPECT_THAT(run("tb 14; c; info locals"), AllOf(HasSubstr("half ="), Not(HasSubstr("own ="))));
  EXPECT_THAT(run("up; info locals"), AllOf(HasSubstr("own ="), Not(HasSubstr("return"))));
}

TEST_F(DebugSession, ReadsBitsAsEachType) {
  open(".kernel k\n.vgpr x, pair[2]\nv_mov_b32 x, 0xc0403c38\nv_cvt_f64_u32 pair, local_id_x\ns_nop 0\n.end_kernel\n",
       64, 0, "gfx942");
  run("b 5; r; lane 3");
  EXPECT_EQ(value("/u x"), "3225435192");
  EXPECT_EQ(value("/d x"), "-1069532104");
  EXPECT_EQ(value("/f16 x"), "(1.0546875, -2.125)");
  EXPECT_EQ(value("/bf16 x"), "(0.011230469, -3.0)");
  EXPECT_EQ(value("/e4m3 x"), "(1.0, 1.5, 2.0, -2.0)");
  EXPECT_EQ(value("/fp8 x"), "(0.5, 0.75, 1.0, -1.0)");
  EXPECT_EQ(value("/bf8 x"), "(0.25, 0.5, 1.0, -1.0)");
  EXPECT_EQ(value("/fp32 x"), "-3.0036755");
  EXPECT_EQ(value("pair"), "3.0");
  EXPECT_EQ(value("x == 0xc0403c38 && x < 0"), "1");
}

TEST_F(DebugSession, ComputesWithMasksAsUnsignedNumbers) {
  open(exchange_source, 128);
  run("start");
  for (const auto& [expression, expected] : {std::pair{"exec > 0", "1"},
                                             {"exec >> 32", "4294967295"},
                                             {"exec / 4 % 1000", "903"},
                                             {"(exec & exec << 63) >= 0x8000000000000000", "1"},
                                             {"abs(exec) > 1", "1"},
                                             {"exec == -1", "1"},
                                             {"-8 >> u64(1)", "-4"},
                                             {"u32(1) - 2 < 0", "1"}}) {
    EXPECT_EQ(value(expression), expected) << expression;
  }
}

TEST_F(DebugSession, TakesLanesInAWaveThatHasNotBegun) {
  open(exchange_source, 128);
  EXPECT_THAT(run("start; wave 1"), HasSubstr("has not begun"));
  EXPECT_THAT(run("lanes 2; x 4 * $lane"), HasSubstr("tile+8:"));
  EXPECT_EQ(value("out[$lane:3]"), "{0.0, 0.0}");
}

TEST_F(DebugSession, TakesARegistersTypeFromItsUseAfterACopy) {
  open(".kernel k\n.vgpr x, y\nv_mov_b32 x, 1.5\nv_mov_b32 y, x\nv_add_f32 y, x, y\n.end_kernel\n", 64);
  EXPECT_THAT(run("b 4; r; p x"), HasSubstr("= 1.5"));
}

TEST_F(DebugSession, ShowsMatrixOperands) {
  open(product_source, 64, 0, "gfx90a");
  run("b 10; r");
  EXPECT_EQ(value("$A[5]"), "{80.0, 81.0, 82.0, 83.0}");
  EXPECT_EQ(value("matrix(b)[2][7]"), "226.0");
  EXPECT_THAT(run("next; print d"), HasSubstr("f32[16][16], D of v_mfma_f32_16x16x4f32"));
  for (int i = 0; i < 16; ++i) {
    for (int j = 0; j < 16; ++j) {
      int sum = 0;
      for (int k = 0; k < 4; ++k) sum += (16 * i + k) * (k + 32 * j);
      ASSERT_EQ(value(fmt::format("$D[{}][{}]", i, j)), fmt::format("{}.0", sum));
    }
  }
}

TEST_F(DebugSession, WatchesInBothDirections) {
  open(exchange_source, 256);
  EXPECT_THAT(run("watch out[200]; r"),
              HasSubstr("by workgroup 1 wave 1 at k.s:38\nOld value = 0.0\nNew value = 18.0"));
  EXPECT_THAT(run("d; c; watch tile[1][1]; rc"), HasSubstr("about to be changed by workgroup 0 wave 1 at k.s:26"));
  EXPECT_EQ(value("tile[1][1]"), "0.0");
  EXPECT_EQ(value("out[200]"), "0.0");
  EXPECT_THAT(run("rc"), HasSubstr("No more reverse-execution history"));
}

// With room for only a few steps, going back has to run the launch again, also in a random order of waves.
TEST_F(DebugSession, GoesBackToTheStatesThatItCameThrough) {
  const auto state = {"info registers", "info waves", "print lds", "print/x out", "bt"};
  for (const size_t room : {size_t{1} << 12, size_t{1} << 24}) {
    options.history_bytes = room;
    options.schedule = 3;
    open(exchange_source, 384);
    const auto snapshot = [&] {
      std::string text;
      for (const char* command : state) {
        const std::string output = run(command);
        text += output.substr(output.starts_with('$') ? output.find('=') : 0);
      }
      return text;
    };
    std::vector<std::string> states;
    for (std::string stop = run("b 22; b 9; b 30; b 38; r"); !stop.starts_with("[The kernel"); stop = run("c")) {
      states.push_back(snapshot());
    }
    ASSERT_EQ(states.size(), 6U * 5);
    for (; !states.empty(); states.pop_back()) {
      run("rc");
      ASSERT_EQ(snapshot(), states.back()) << room << " bytes, stop " << states.size();
    }
  }
}

TEST_F(DebugSession, StopsAtFindingsAndFaultsBeforeTheirInstructions) {
  open(".set RACE, 1\n" + std::string(exchange_source), 256, 200);
  EXPECT_THAT(run("allow uninit-lds; r"), AllOf(HasSubstr("[race-lds]"), HasSubstr("wave 1, exchange at k.s:27")));
  EXPECT_EQ(value("tile[1][1]"), "0.0");
  EXPECT_THAT(run("c"), AllOf(HasSubstr("[out-of-bounds]"), HasSubstr("workgroup 1 wave 1 lane 8 stored")));
  EXPECT_EQ(value("own[8]"), "800");
  EXPECT_THAT(run("rc"), HasSubstr("[race-lds]"));

  open(
      ".kernel k\n.args p: f32*\n.vgpr x, y\n.waits manual\ns_waitcnt 0\nv_mov_b32 x, 0\nglobal_load_dword y, x, p\n"
      "v_mov_b32 x, y\n.end_kernel\n",
      64);
  EXPECT_THAT(run("r"), AllOf(HasSubstr("[missing-waitcnt]"), HasSubstr("k at k.s:8")));
}

TEST_F(DebugSession, SaysWhatEachWaveOfADeadlockWaitsFor) {
  open(R"(.kernel stuck
.args flag: f32*
.group 128
.vgpr zero, seen
    v_mov_b32 zero, 0
    v_cmp_gt_u32 vcc, 64, local_id_x
    s_cbranch_vccnz meet
poll:
    global_load_dword seen, zero, flag offset:8 glc
    v_cmp_eq_u32 vcc, 0, seen
    s_cbranch_vccnz poll
meet:
    s_barrier
.end_kernel
)",
       128);
  EXPECT_THAT(run("r"), AllOf(HasSubstr("[deadlock]"), HasSubstr("workgroup 0 wave 1, stuck at k.s:11")));
  EXPECT_THAT(run("i waves"),
              AllOf(HasSubstr("waits at s_barrier for wave 1"), HasSubstr("polls flag+8, which holds 0")));
  EXPECT_THAT(run("wave 0; p local_id_x[1]"), HasSubstr("= 1"));
  EXPECT_THAT(run("rs; rs"), HasSubstr("k.s:7"));
}

TEST_F(DebugSession, SeesThatAWaveSpinsWhateverItsLoopIsLike) {
  const auto waves_in = [&](std::string_view turn) {
    open(fmt::format(".kernel k\n.args flag: f32*\n.group 64\n.vgpr at, seen\nv_mov_b32 at, 8\npoll:\n{}\n"
                     "v_cmp_eq_u32 vcc, 0, seen\ns_cbranch_vccnz poll\n.end_kernel\n",
                     turn),
         64);
    return run("r; info waves");
  };
  const std::string load = "global_load_dword seen, at, flag glc\n";
  EXPECT_THAT(waves_in(load + ".rept 100\ns_nop 0\n.endr"), HasSubstr("polls flag+8, which holds 0"));
  EXPECT_THAT(waves_in(load + "v_add_u32 at, at, seen"), HasSubstr("polls flag+8, which holds 0"));
  EXPECT_THAT(waves_in("v_mov_b32 seen, 0"), HasSubstr("spins in a loop"));
}

TEST_F(DebugSession, CountsTheWorkgroupsThatHaveYetToBegin) {
  open(R"(.kernel k
.args flag: f32*
.group 64
.sgpr seen
    s_cmp_eq_u32 group_id_x, 0
    s_cbranch_scc0 done
poll:
    s_load_dword seen, flag, 0 glc
    s_cmp_eq_u32 seen, 0
    s_cbranch_scc1 poll
done:
.end_kernel
)",
       192);
  EXPECT_THAT(run("r; info waves"), AllOf(HasSubstr("polls flag"), Not(HasSubstr("yet to begin"))));
  EXPECT_THAT(run("b 6 workgroup 0; rc; info waves"), HasSubstr("2 more workgroups have yet to begin"));
}

TEST_F(DebugSession, SkipsTheWorkgroupsThatNothingCanStopIn) {
  open(exchange_source, 128 * 40);
  EXPECT_THAT(
      run("set skip on; b last if group_id_x == 39; r"),
      AllOf(HasSubstr("39 workgroups before workgroup 39 ran compiled"), HasSubstr("Breakpoint 1, workgroup 39")));
  EXPECT_THAT(run("d; rc"), HasSubstr("No more reverse-execution history"));
  EXPECT_EQ(value("out[128 * 39 - 1]@2"), "{128.0, 0.0}");
  run("start");
  EXPECT_EQ(value("out[0]"), "0.0");
  EXPECT_THAT(run("b last if value > 0 && global_id_x == 128 * 30 + 70; c"),
              AllOf(HasSubstr("30 workgroups before"), HasSubstr("workgroup 30 wave 1")));

  // A fault on the way is shown all the same.
  open(exchange_source, 128 * 40, 128 * 20);
  EXPECT_THAT(run("set skip on; b last workgroup last; r"), HasSubstr("workgroup 20 wave 1 lane 0 stored"));
}

// Each workgroup sets its flag, and then polls that of a neighbour.
TEST_F(DebugSession, SkipsWorkgroupsThatWaitOnlyForEarlierOnes) {
  const auto chain = [](std::string_view neighbour) {
    return fmt::format(R"(.kernel chain
.args flags: f32*
.group 64
.vgpr own, other, seen, one
    v_lshlrev_b32 own, 2, group_id_x
    {}
    v_mov_b32 one, 1
    global_store_dword own, one, flags glc
poll:
    global_load_dword seen, other, flags glc
    v_cmp_eq_u32 vcc, 0, seen
    s_cbranch_vccnz poll
done:
.end_kernel
)",
                       neighbour);
  };
  open(chain("v_and_b32 other, ~4, own"), 64 * 40);
  EXPECT_THAT(run("set skip on; b done workgroup last; r"),
              AllOf(HasSubstr("ran compiled"), HasSubstr("Breakpoint 1, workgroup 39")));
  open(chain("v_xor_b32 other, 4, own"), 64 * 40);
  EXPECT_THAT(run("set skip on; b done workgroup last; r"),
              AllOf(Not(HasSubstr("ran compiled")), HasSubstr("Breakpoint 1, workgroup 39")));
}

TEST_F(DebugSession, FollowsIndexedWrites) {
  open(".kernel k\n.vgpr row[4]\nv_mov_b32 row[2], 1\ns_mov_b32 m0, 2\nv_movreld_b32 row[0], 9\ns_nop 0\n.end_kernel\n",
       64, 0, "gfx803");
  EXPECT_THAT(run("b 6; r; p row[2]"), HasSubstr("= 9"));
  EXPECT_THAT(run("rs; p row[2]"), HasSubstr("= 1"));
}

TEST_F(DebugSession, RefusesWrongCommandsAndGoesOn) {
  open(exchange_source, 128);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"step", "not running"},
      {"b 99", "no instruction at line 99"},
      {"b nowhere", "no label, function or macro 'nowhere'"},
      {"b 26 workgroup 1", "no workgroup 1"},
      {"b 26 if valeu > 0", "'valeu'"},
      {"p v0", "no wave is running"},
      {"p out[128]", "outside 0 to 127"},
      {"p 1 / 0", "division by zero"},
      {"p/q 1", "no format"},
      {"p " + std::string(128, '(') + "1" + std::string(128, ')'), "at most 128 terms"},
      {"p " + std::string(4000, '-') + "1", "at most 128 terms"},
      {std::string(4097, 'p'), "at most 4096 bytes"},
      {"set var n = 1", "cannot change a value"},
      {"re", "could be"},
  };
  for (const auto& [command, message] : cases) {
    EXPECT_THAT(run(command), AllOf(HasSubstr("error: "), HasSubstr(message)));
  }
  EXPECT_EQ(value(std::string(127, '(') + "1" + std::string(127, ')')), "1");
  EXPECT_THAT(run("START\r"), HasSubstr("Temporary breakpoint 1"));
}

}  // namespace
}  // namespace gcnkit::test
