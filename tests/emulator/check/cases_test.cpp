#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <gcnkit/gcnkit.hpp>

namespace gcnkit {
namespace {

using testing::HasSubstr;

// v0 is the local id, and v2 the workgroups less one. v1 is the offset of the lane's own word of `data`, and v3 that of
// the next workgroup's. v4 is the lane's own address in LDS, and v5 one of another wave's.
constexpr std::string_view prologue = R"(
.macro meet
  s_waitcnt 0
  ds_gws_barrier v2 gds
  s_waitcnt 0
.endm
.macro leaders_meet
  s_cmp_lg_u32 wave, 0
  s_cbranch_scc1 joined
  meet
  buffer_wbinvl1
joined:
.endm
.macro arrive counter
  s_mov_b64 s[44:45], exec
  s_mov_b64 exec, 1
  v_mov_b32 v20, 0
  v_mov_b32 v21, 1
  global_atomic_add v20, v21, data offset:3072 + 128 * \counter
  s_mov_b64 exec, s[44:45]
.endm
.macro await counter
  v_mov_b32 v20, 0
again\@:
  global_load_dword v21, v20, data offset:3072 + 128 * \counter sc1
  s_waitcnt vmcnt(0)
  v_cmp_ge_u32 vcc, last, v21
  s_cbranch_vccnz again\@
.endm
.macro count_in counter
  s_waitcnt 0
  arrive \counter
  await \counter
.endm
.macro tell_die  // It goes into s40, and into a table for the other workgroups.
  s_getreg_b32 s40, hwreg(HW_REG_XCC_ID, 0, 4)
  v_lshlrev_b32 v20, 2, group_id_x
  v_mov_b32 v21, s40
  global_store_dword v20, v21, data offset:3584 sc1
.endm
.macro is_elsewhere group  // It reads that workgroup's die into s41, and sets SCC if that differs from s40.
  s_load_dword s41, data, 3584 + 4 * \group glc
  s_waitcnt 0
  s_cmp_lg_u32 s40, s41
.endm
.kernel k
.args data: u32*, last: u32
.group ITEMS
.lds tile: u32[256]
.sgpr wave, next
  v_mov_b32 v0, local_id_x
  v_mov_b32 v2, last
  v_readfirstlane_b32 wave, v0
  s_lshr_b32 wave, wave, 6
  v_lshlrev_b32 v4, 2, v0
  v_xor_b32 v5, 256, v4
  s_mul_i32 next, group_id_x, 4 * ITEMS
  v_add_u32 v1, next, v4
  s_add_u32 next, next, 4 * ITEMS
  s_cmp_eq_u32 group_id_x, last
  s_cselect_b32 next, 0, next
  v_add_u32 v3, next, v4
  s_mov_b32 m0, 0xffff
  s_nop 4
.waits manual
)";

struct Case {
  std::string name, shape, kinds, words;
  std::vector<std::string> lines;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }

std::vector<Case> read_cases(const std::string& name) {
  std::vector<Case> cases;
  std::ifstream file(GCNKIT_SOURCE_DIR "/tests/emulator/check/" + name);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("==")) {
      Case& added = cases.emplace_back();
      std::istringstream fields(line.substr(2));
      for (std::string* field : {&added.name, &added.shape, &added.kinds, &added.words}) {
        std::getline(fields >> std::ws, *field, '|');
        field->erase(field->find_last_not_of(' ') + 1);
      }
    } else if (!cases.empty()) {
      cases.back().lines.push_back(line);
    }
  }
  return cases;
}

std::string report_of(const std::vector<Finding>& findings) {
  std::string report;
  for (const Finding& finding : findings) report += to_string(finding);
  return report;
}

std::string kinds_of(const std::vector<Finding>& findings) {
  std::multiset<std::string_view> kinds;
  for (const Finding& finding : findings) kinds.insert(name_of(finding.kind));
  return fmt::to_string(fmt::join(kinds, " "));
}

bool names_line(const std::vector<Finding>& findings, unsigned line) {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    return finding.location.line == line || (!finding.notes.empty() && finding.notes[0].location.line == line);
  });
}

/// One of a case's two kernels.
class Variant {
 public:
  Variant(const Case& each, bool mended) : mended_(mended), source_(prologue) {
    std::istringstream words(each.shape);
    words >> shape_;
    for (std::string word; words >> word;) settings_[word.substr(0, 3)] = word.substr(4);
    for (const std::string& line : each.lines) {
      if (line.starts_with(mended ? '-' : '+')) continue;
      if (line.ends_with("// here")) marked_line = std::ranges::count(source_, '\n') + 1;
      source_ += line.substr(line.starts_with('-') || line.starts_with('+') ? 1 : 0) + '\n';
    }
    source_ += ".end_kernel\n";
  }

  std::vector<Finding> check(std::optional<uint64_t> schedule) {
    const uint32_t groups = number(shape_), items = std::stoul(shape_.substr(shape_.find('x') + 1));
    CheckOptions options{.schedule = schedule};
    const Target target = Target::parse(settings_["cpu"]);
    const auto device = Device::open({.kind = DeviceKind::cpu, .compute_units = number(settings_["cus"])});
    const auto module = device.load(assemble(
        source_, {.target = target, .definitions = {{"ITEMS", std::to_string(items)}}, .facts = &options.facts},
        "k.s"));
    LaunchOptions launch{.grid = {groups * items}};
    if (module.kernel().uses_gws()) {
      launch.gws_init = {{0, settings_.contains("gws") ? number(settings_["gws"]) : groups - 1}};
    }
    return gcnkit::check(module.kernel(), launch, std::vector<Argument>{device.allocate<uint32_t>(1024), groups - 1},
                         options);
  }

  unsigned marked_line = 0;

 private:
  unsigned number(const std::string& text) const { return std::stoul(text.substr(mended_ ? text.find('/') + 1 : 0)); }

  bool mended_;
  std::string source_, shape_;
  std::map<std::string, std::string> settings_{{"cpu", "gfx900"}, {"cus", "0"}};
};

class Cases : public testing::TestWithParam<Case> {};

TEST_P(Cases, TheFaultIsFound) {
  Variant faulty(GetParam(), false);
  const std::vector<Finding> findings = faulty.check({});
  EXPECT_EQ(kinds_of(findings), GetParam().kinds) << report_of(findings);
  EXPECT_THAT(report_of(findings), HasSubstr(GetParam().words));
  EXPECT_TRUE(names_line(findings, faulty.marked_line)) << faulty.marked_line << '\n' << report_of(findings);
  std::string reports;
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    const std::string report = report_of(faulty.check(seed));
    EXPECT_EQ(report, report_of(faulty.check(seed)));
    reports += report;
  }
  EXPECT_THAT(reports, HasSubstr(name_of(findings.at(0).kind)));
}

TEST_P(Cases, TheTwinIsClean) {
  Variant mended(GetParam(), true);
  EXPECT_EQ(report_of(mended.check({})), "");
  for (uint64_t seed = 1; seed <= 4; ++seed) EXPECT_EQ(report_of(mended.check(seed)), "") << "seed " << seed;
}

INSTANTIATE_TEST_SUITE_P(Check, Cases, testing::ValuesIn(read_cases("cases.txt")), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Dies, Cases, testing::ValuesIn(read_cases("cases_dies.txt")),
                         testing::PrintToStringParamName());

TEST(Check, ATiledMatrixProductNeedsBothItsBarriers) {
  constexpr std::string_view source = R"(
    kernel void product(global const float* a, global const float* b, global float* c, int n) {
      local float left[16][16], right[16][16];
      const int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
      float sum = 0;
      for (int k = 0; k < n; k += 16) {
        left[y][x] = a[row * n + k + x];
        right[y][x] = b[(k + y) * n + column];
        FIRST(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 16; ++i) sum += left[y][i] * right[i][x];
        SECOND(CLK_LOCAL_MEM_FENCE);
      }
      c[row * n + column] = sum;
    })";
  const auto device = Device::open({.kind = DeviceKind::cpu});
  const auto report = [&](const std::string& first, const std::string& second) {
    const auto module =
        device.load(assemble(source, {.definitions = {{"FIRST", first}, {"SECOND", second}}}, "product.cl"));
    const auto matrix = [&] { return device.allocate<float>(32 * 32); };
    return report_of(check(module.kernel(), {.grid = {32, 32}, .group = {16, 16}},
                           std::vector<Argument>{matrix(), matrix(), matrix(), 32}));
  };
  EXPECT_EQ(report("barrier", "barrier"), "");
  for (const char* stand_in : {"(void)", "mem_fence"}) {
    EXPECT_THAT(report(stand_in, "barrier"), HasSubstr("[race-lds]"));
    EXPECT_THAT(report("barrier", stand_in), HasSubstr("[race-lds]"));
  }
}

TEST(Check, OpenClWantsEveryWorkItemAtABarrier) {
  const auto device = Device::open({.kind = DeviceKind::cpu});
  const auto report = [&](const std::string& turns) {
    CheckOptions options;
    const auto module = device.load(assemble(
        "kernel void k(global int* a, int n) { for (int i = 0; i < TURNS; ++i) barrier(CLK_LOCAL_MEM_FENCE); }",
        {.definitions = {{"TURNS", turns}}, .facts = &options.facts}, "k.cl"));
    return report_of(check(module.kernel(), {.grid = {100}, .group = {100}},
                           std::vector<Argument>{device.allocate<int>(1), 3}, options));
  };
  EXPECT_EQ(report("n"), "");
  EXPECT_THAT(report("get_local_id(0) % n"), HasSubstr("reaches this barrier without its lane 0"));
}

TEST(Check, ACompiledFlagGivesOrder) {
  constexpr std::string_view source = R"(
    kernel void pass(global int* data, global atomic_int* flag) {
      if (get_group_id(0) == 1) {
        data[0] = 5;
        __opencl_atomic_store(flag, 1, RELEASE, memory_scope_device);
      } else {
        TEST(__opencl_atomic_load(flag, memory_order_acquire, memory_scope_device) == 0) UNSET;
        data[1] = data[0];
      }
    })";
  const auto device = Device::open({.kind = DeviceKind::cpu});
  for (const auto& [test, unset] : {std::pair{"while", "continue"}, {"if", "return"}}) {
    const auto report = [&](const std::string& order) {
      const AssembleOptions options{.definitions = {{"RELEASE", order}, {"TEST", test}, {"UNSET", unset}},
                                    .compiler_options = {"-cl-std=CL2.0"}};
      return report_of(check(device.load(assemble(source, options, "flag.cl")).kernel(), {.grid = {2}, .group = {1}},
                             std::vector<Argument>{device.allocate<int>(2), device.allocate_bytes(4)}));
    };
    EXPECT_EQ(report("memory_order_release"), "") << test;
    EXPECT_THAT(report("memory_order_relaxed"), HasSubstr("[race-global]")) << test;
  }
}

}  // namespace
}  // namespace gcnkit
