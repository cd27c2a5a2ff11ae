// .func and .for: against the code that they stand for, and against macros on random programs.
#include <random>

#include <fmt/format.h>

#include "tests/asm/assembler/helpers.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

GCNKIT_ON_EACH_DEVICE(Subroutines);

std::string in_kernel(const std::string& body) { return ".kernel k / " + body + " / .end_kernel"; }

TEST(CountedLoops, StandFor) {
  const std::pair<std::string, std::string> cases[] = {
      {".for i, 0, 3 / .long i / .end_for", ".long 0, 1, 2"},
      {".for i, 7, 0, -3 / .long i / .end_for / .FOR i, -2, 3, 2 / .long \\i / .ENDFOR", ".long 7, 4, 1, -2, 0, 2"},
      {".for i, 2, 2 / nonsense / .end_for / .for i, 3, 0 / nonsense / .end_for / .long 9", ".long 9"},
      {".for i, 0, 3 / .for j, i, 3 / .long 10 * i + j / .end_for / .end_for", ".long 0, 1, 2, 11, 12, 22"},
      {"i = 5 / n = 0 / .for i, 0, 4 / n = n + i / .end_for / .long i, n", ".long 5, 6"},
      {".for i, 0, 2 / s_cbranch_scc0 skip / v_mov_b32 v[i], i / skip: / .end_for",
       "s_cbranch_scc0 1 / v_mov_b32 v0, 0 / s_cbranch_scc0 1 / v_mov_b32 v1, 1"},
      {"s_branch case_1 / .for i, 0, 2 / case_\\i: s_nop i / .end_for", "s_branch 1 / s_nop 0 / s_nop 1"},
      {".macro m x / .for i, 0, 2 / .long \\x + i / .end_for / .endm / .for i, 1, 3 / m 10*i / .end_for",
       ".long 10, 11, 20, 21"},
      {".for i, 0, 9 / .if i == 2 / .exitm / .endif / .long i / .end_for", ".long 0, 1"},
      {in_kernel(".for i, 0, 2 / .vgpr t, u\\i / v_mov_b32 t, i / v_mov_b32 u\\i, t / .end_for / v_mov_b32 u1, u0"),
       "v_mov_b32 v0, 0 / v_mov_b32 v1, v0 / v_mov_b32 v0, 1 / v_mov_b32 v2, v0 / v_mov_b32 v2, v1 / s_endpgm"},
      {in_kernel(".vgpr r[2] / .alias x, r[0] / .for i, 0, 2 / v_mov_b32 x, i / .alias x, r[1] / .end_for"),
       "v_mov_b32 v0, 0 / v_mov_b32 v1, 1 / s_endpgm"},
  };
  for (const auto& [source, expected] : cases) EXPECT_EQ(outcome(source), outcome(expected)) << source;
  EXPECT_EQ(assemble(lines(".for n, 1, 4 / .kernel k\\n / .group 64 * n / .end_kernel / .end_for")).kernels().size(),
            3);
}

TEST(Functions, StandFor) {
  const std::string twice = ".func twice x / v_add_f32 x, x, x / .end_func / ";
  const std::pair<std::string, std::string> cases[] = {
      // A variable that every call passes is not moved.
      {twice + in_kernel(".vgpr a / v_mov_b32 a, 1.0 / call twice a / call twice(a)"),
       "v_mov_b32 v0, 1.0 / s_call_b64 s[0:1], f / s_call_b64 s[0:1], f / s_endpgm / "
       "f: v_add_f32 v0, v0, v0 / s_setpc_b64 s[0:1]"},
      {twice + in_kernel(".vgpr a, b / v_mov_b32 a, 1.0 / v_mov_b32 b, 2.0 / call twice, a / call twice x=b"),
       "v_mov_b32 v0, 1.0 / v_mov_b32 v1, 2.0 / v_mov_b32 v2, v0 / s_call_b64 s[0:1], f / v_mov_b32 v0, v2 / "
       "v_mov_b32 v2, v1 / s_call_b64 s[0:1], f / v_mov_b32 v1, v2 / s_endpgm / "
       "f: v_add_f32 v2, v2, v2 / s_setpc_b64 s[0:1]"},
      // A load stays in flight across a return, and a wait state is counted through a call.
      {".func get -> x: vgpr / v_mov_b32 x, 0 / ds_read_b32 x, x / .end_func / " +
           in_kernel(".vgpr a / call get a / s_nop 3 / v_mov_b32 a, a"),
       "s_call_b64 s[0:1], f / s_nop 3 / s_waitcnt lgkmcnt(0) / v_mov_b32 v0, v0 / s_endpgm / "
       "f: v_mov_b32 v0, 0 / ds_read_b32 v0, v0 / s_setpc_b64 s[0:1]"},
      {".func shift x / v_mov_b32 x, x row_shr:1 / .end_func / " + in_kernel(".vgpr a / v_mov_b32 a, 0 / call shift a"),
       "v_mov_b32 v0, 0 / s_call_b64 s[0:1], f / s_endpgm / f: s_nop 0 / v_mov_b32 v0, v0 row_shr:1 / s_setpc_b64 "
       "s[0:1]"},
      // A constant keeps the value that it had at the definition, which may come after the call.
      {in_kernel("call f") + " / n = 1 / .macro m / s_nop n / .endm / .func f / m / s_nop n / ret / .end_func / n = 2",
       "s_call_b64 s[0:1], f / s_endpgm / f: s_nop 1 / s_nop 1 / s_setpc_b64 s[0:1]"},
      {".func unused / nonsense / .end_func / " + in_kernel("s_nop 1"), "s_nop 1 / s_endpgm"},
  };
  for (const auto& [source, expected] : cases) EXPECT_EQ(outcome(source), outcome(expected)) << source;
}

TEST(Functions, TakeEachFormOfSignature) {
  const auto with = [](const std::string& head, const std::string& call) {
    return outcome(fmt::format(".func f{} / v_mul_f32 y, k, x / .end_func / {}", head,
                               in_kernel(".vgpr a, b / v_mov_b32 a, 0 / call f" + call)));
  };
  const std::string expected = with(" x, k, y", " a, 2.0, b");
  ASSERT_EQ(expected.find("error"), std::string::npos) << expected;
  for (const std::string head :
       {" x: vgpr, k: sgpr -> y: vgpr", "(vgpr x, sgpr k, out vgpr y)", ", x: v, k: f32, y: out", "(in x, k) -> (y)",
        " / .args x: VGPR, k: s f32 / .results y"}) {
    for (const std::string call : {" a, 2.0, b", "(a, 2.0) -> b", ", y=b, x=a, k=(1.0 + 1)", " a 0x40000000 -> b"}) {
      EXPECT_EQ(with(head, call), expected) << head << call;
    }
  }
}

TEST(Functions, AndLoopsHaveErrorsThatTeach) {
  const auto calling = [](const std::string& head, const std::string& body, const std::string& call) {
    return fmt::format(".func f {} / {} / .end_func / {}", head, body, in_kernel(".vgpr a, t[2] / .sgpr n / " + call));
  };
  const std::pair<std::string, std::string> cases[] = {
      {calling("", "call f", "call f"), "k.s:2:1: error: this call is recursive (f -> f)"},
      {".func g / call f / .end_func / " + calling("", "call g", "call f / call g"), "recursive (f -> g -> f)"},
      {calling("x", "call f x[0]", "call f t"), "recursive (f -> f)"},
      {calling("x -> y", "s_nop 0", "call f a"), "f(x, out y) needs an argument for 'y'"},
      {calling("x", "s_nop 0", "call f a, a"), "too many arguments for f(x)"},
      {calling("x", "s_nop 0", "call f z=a"), "f(x) has no parameter 'z'"},
      {calling("x: vgpr", "s_nop 0", "call f t"), "'x' of function 'f' takes 1 register, not 2"},
      {calling("x: sgpr", "s_nop 0", "call f a"), "v_readfirstlane_b32"},
      {calling("-> y: vgpr", "s_nop 0", "call f n"), "a scalar register cannot hold"},
      {calling("-> y", "s_nop 0", "call f 1"), "is a result, so it needs a register"},
      {calling("-> y, z", "s_nop 0", "call f a, a"), "in the same register as 'y'"},
      {calling("-> y", "s_nop 0", "call f a"), "k.s:1:1: error: function 'f' never writes its result 'y'"},
      {calling("x: f32", "s_nop 0", "call f 2"), "takes a float; write 2.0"},
      {calling("x: agpr", "s_nop 0", "call f a"), "gfx900 has none"},
      {calling("x", "s_mov_b32 x, 0", "call f a"), "note: in function 'f', called here, which makes 'x' a VGPR"},
      {calling("x y", "s_nop 0", "call f a"), "expected ',' between the parameters"},
      {calling("v0", "s_nop 0", ""), "a parameter needs a name of its own"},
      {calling("", "s_branch done", "call f / done:"), "k.s:2:1: error: this branch leaves function 'f'"},
      {calling("", "s_nop 0 / .args x", ""), "must come straight after .func"},
      {calling("", ".end_kernel", "call f"), "a kernel cannot end inside"},
      {calling("", ".scope", "call f"), "this .scope has no .end_scope"},
      {calling("", "s_nop 0", "f a"), "'f' is a function, so write 'call f'"},
      {calling("", "s_nop 0", "call g"), "unknown function 'g'"},
      {calling("", "s_nop 0", "ret"), "a kernel ends with s_endpgm"},
      {".macro m / .endm / " + in_kernel("call m"), "'m' is a macro"},
      {".func f / .end_func / .func f / .end_func", "already defined, at k.s:1"},
      {".func f / s_nop 0", "k.s:1:1: error: this block has no .end_func"},
      {"call f", "belongs between .kernel and .end_kernel"},
      {".for i, 4 / .end_for", "write '.for NAME, FIRST, END'"},
      {".for i, 0, 4, 0 / .end_for", "step cannot be 0"},
      {".for i, 0, n / .end_for / n = 2", "defined further down"},
      {".for i, 0, 1 << 40 / s_nop 0 / .end_for", "expands to more than"},
      {".for i, 0, 2 / i = 3 / .end_for", "'i' is already defined"},
      {".for i, 0, 2 / .end_scope / .end_for", "there is no .scope before this"},
      {".for i, 0, 2 / .kernel k / .end_for", "must end there"},
      {".for i, 0, 2 / .kernel k / .rept 1 / s_nop \\i / .endr / .end_for", "s_nop \\i"},
      {".for i, 0, 2", "this block has no .end_for"},
  };
  for (const auto& [source, message] : cases) EXPECT_THAT(outcome(source), HasSubstr(message)) << source;
}

TEST(Functions, AreNotRepeatedForEachCall) {
  const auto size = [](unsigned calls) {
    return outcome(".func f x / .rept 100 / v_add_u32 x, 1, x / .endr / .end_func / " +
                   in_kernel(fmt::format(".rept {} / call f local_id_x / .endr", calls)))
        .size();
  };
  EXPECT_EQ(size(51) - size(1), 50 * sizeof "00000000");
}

// Each function's registers are free again once it has returned.
TEST(Functions, FitWhereTheirRegistersTogetherWouldNot) {
  const std::string source =
      ".for n, 0, 150 / .func f\\n x -> y / .vgpr t[8] / .sgpr u / s_mov_b32 u, n / v_mov_b32 t[7], u / "
      "v_add_u32 y, t[7], x / .end_func / .end_for / " +
      in_kernel(
          ".for n, 0, 150 / .vgpr a, b / call f\\n local_id_x -> a / call f\\n a -> b / ds_write_b32 a, b / .end_for");
  EXPECT_EQ(warnings_of(source), "");
}

std::vector<uint32_t> results_of(const Device& device, const std::string& source) {
  std::vector<uint32_t> table(256);
  for (uint32_t i = 0; i < table.size(); ++i) table[i] = i * 2654435761U;
  const auto out = device.allocate<uint32_t>(100);
  const CodeObject code = assemble(source, {.target = device.target(), .warnings_are_errors = true});
  device.load(code).kernel().launch({.grid = {100}, .group = {100}}, device.upload(table), out).wait();
  return out.download();
}

std::string storing(const std::string& body) {
  return ".kernel k\n.args table: u32*, out: u32*\n.vgpr at, sum\nv_lshlrev_b32 at, 2, local_id_x\n" + body +
         "\nglobal_store_dword at, sum, out\n.end_kernel\n";
}

TEST_P(Subroutines, PassAndReturn) {
  struct Case {
    std::string functions, body;
    uint32_t (*expected)(uint32_t id);
    std::vector<std::string_view> targets{"gfx600", "gfx803", "gfx942"};
  };
  const Case cases[] = {
      // An input is a copy, and a result may go where an input came from.
      {".func f x -> y / v_add_u32 x, 1, x / v_mov_b32 y, 0 / v_add_u32 y, x, x / .end_func",
       ".vgpr a / v_mov_b32 a, local_id_x / call f a -> a / call f a -> sum / v_add_u32 sum, a, sum",
       [](uint32_t id) { return 2 * (2 * id + 3) + 2 * id + 2; }},
      // SCC lasts across a call, and across an early return from a function that keeps it.
      {".func f n / .keep scc / s_cmp_eq_u32 n, 0 / s_cbranch_scc1 on / ret / on: s_mov_b32 n, 9 / .end_func",
       ".sgpr n / s_mov_b32 n, 5 / s_cmp_eq_u32 0, 0 / call f 1 / call f n / s_addc_u32 n, n, 0 / v_mov_b32 sum, n",
       [](uint32_t) { return 6U; }},
      // A result returns in the lanes of the call, and an input has all its lanes.
      {".func f x -> y / .sgpr first / v_readlane_b32 first, x, 3 / v_mov_b32 y, first / s_mov_b64 exec, 0 / .end_func",
       ".sgpr all[2] / s_mov_b64 all, exec / v_mov_b32 sum, 0 / v_cmpx_lt_u32 vcc, 69, local_id_x / "
       "call f at -> sum / call f local_id_x -> at / s_mov_b64 exec, all",
       [](uint32_t id) { return id > 69 ? 67U * 4 : 0; }},
      {".func f x: vgpr f64, n: u64 -> y: sgpr / v_readfirstlane_b32 y, x[1] / s_add_u32 y, y, n[1] / .end_func",
       "call f 1.0, 7 << 32 -> sum", [](uint32_t) { return 0x3ff00007U; }},
      // M0 lasts across a function that borrows it for LDS.
      {".func f x / .lds spare: u32[100] / ds_write_b32 at, x offset:spare / ds_read_b32 x, at offset:spare / "
       ".end_func",
       ".sgpr row[2], n / s_mov_b64 row, -1 / v_mov_b32 sum, 0 / .for i, 0, 2 / s_mov_b32 row[i], 5 + i / "
       "s_mov_b32 m0, i / call f sum / s_movrels_b32 n, row[0] / v_add_u32 sum, n, sum / .end_for",
       [](uint32_t) { return 11U; }},
      // The function is beyond the reach of s_call_b64.
      {".func f x / v_add_u32 x, 1, x / .end_func",
       "v_mov_b32 sum, 0 / call f sum / global_store_dword at, sum, out / s_endpgm / .fill 40000, 4, 0xbf800000",
       [](uint32_t) { return 1U; }},
      {".func f x: agpr[2], y: agpr -> z: agpr / .vgpr t, u / v_accvgpr_read_b32 t, x[1] / v_accvgpr_read_b32 u, y / "
       "v_add_u32 t, t, u / v_accvgpr_write_b32 z, t / .end_func",
       ".agpr r / call f 0, 1000 -> r / call f 0, r -> sum",
       [](uint32_t) { return 1000U; },
       {"gfx908", "gfx90a"}},
  };
  for (const Case& each : cases) {
    std::vector<uint32_t> expected;
    for (uint32_t id = 0; id < 100; ++id) expected.push_back(each.expected(id));
    for (const std::string_view target : each.targets) {
      try {
        EXPECT_EQ(results_of(open(target), lines(each.functions + " / " + storing(each.body))), expected)
            << each.body << " on " << target;
      } catch (const Error& error) {
        ADD_FAILURE() << each.body << " on " << target << ": " << error.what();
      }
    }
  }
}

/// Writes one program twice: with functions, and with macros of the same bodies.
class RandomCalls {
 public:
  explicit RandomCalls(unsigned seed) : random_(seed) {
    for (; defined_ < 5; ++defined_) {
      vectors_ = {"\\x", "\\pair[0]", "\\pair[1]"};
      scalars_ = {"\\n"};
      pairs_ = {"\\pair"};
      const std::string body = below(2) == 0 ? "v_mov_b32 \\x, \\pair[1]\n" + block(6, 1) : block(6, 1);
      with_functions += fmt::format(".func f{} x, pair, n\n{}.end_func\n", defined_, body);
      with_macros += fmt::format(".macro f{} x, pair, n\n{}.endm\n", defined_, body);
    }
    vectors_ = {"sum"};
    scalars_ = pairs_ = {};
    const std::string kernel = storing(".lds cells: u32[100]\nv_mov_b32 sum, local_id_x\n" + block(14, 0));
    with_functions += kernel;
    with_macros = ".macro call what:vararg\n\\what\n.endm\n" + with_macros + kernel;
  }

  std::string with_functions, with_macros;

 private:
  unsigned below(size_t limit) { return random_() % limit; }
  std::string any(const std::vector<std::string>& names) { return names[below(names.size())]; }

  std::string block(unsigned length, unsigned depth) {
    const auto outer = std::tuple(vectors_, scalars_, pairs_);
    const std::string p = fmt::format("p{}", serial_++), x = p + 'x', n = p + 'n';
    std::string text = fmt::format(
        ".scope\n.vgpr {0}[2], {1}\n.sgpr {2}\ns_mov_b32 {2}, {3}\nv_mov_b32 {0}[0], {2}\nv_mov_b32 {0}[1], at\n"
        "v_not_b32 {1}, at\n",
        p, x, n, random_());
    vectors_.insert(vectors_.end(), {p + "[0]", p + "[1]", x});
    scalars_.push_back(n);
    pairs_.push_back(p);
    for (unsigned count = 1 + below(length); count != 0; --count) text += statement(depth);
    std::tie(vectors_, scalars_, pairs_) = outer;
    const std::string to = any(vectors_);
    for (const std::string& each : {p + "[0]", p + "[1]", x, n}) {
      text += fmt::format("v_alignbit_b32 {0}, {0}, {0}, 5\nv_add_u32 {0}, {1}, {0}\n", to, each);
    }
    return text + ".end_scope\n";
  }

  std::string statement(unsigned depth) {
    const std::string a = any(vectors_), b = any(vectors_), n = any(scalars_), pair = any(pairs_);
    const std::string own = fmt::format("t{}", serial_++);
    switch (below(depth < 3 ? 11 : 8)) {
      case 0: return fmt::format("v_xor_b32 {0}, {1}, {0}\n", a, n);
      case 1: return fmt::format("s_mul_i32 {0}, {0}, 77\n", n);
      case 2: return fmt::format("v_and_b32 {0}, 0x3fc, {1}\nglobal_load_dword {0}, {0}, table\n", a, b);
      case 3: return fmt::format("ds_write_b32 at, {}\nds_read_b32 {}, at\n", b, a);
      case 8:
        return fmt::format(
            ".scope\n.sgpr {0}[2]\nv_cmp_lt_u32 vcc, {1}, {2}\ns_and_saveexec_b64 {0}, vcc\n{3}s_mov_b64 exec, {0}\n"
            ".end_scope\n",
            own, a, b, block(3, depth + 1));
      case 9:
        return fmt::format(
            ".scope\n.sgpr {0}\ns_mov_b32 {0}, 2\nagain:\n{1}s_sub_u32 {0}, {0}, 1\ns_cmp_lg_u32 {0}, 0\n"
            "s_cbranch_scc1 again\n.end_scope\n",
            own, block(3, depth + 1));
      case 10: return block(4, depth + 1);
      default:
        if (defined_ == 0 || a.starts_with(pair + '[')) return fmt::format("v_sub_u32 {0}, {1}, {0}\n", a, b);
        return fmt::format("call f{} {}, {}, {}\n", below(defined_), a, pair, n);
    }
  }

  std::mt19937 random_;
  unsigned defined_ = 0, serial_ = 0;
  std::vector<std::string> vectors_, scalars_, pairs_;
};

TEST_P(Subroutines, ComputeWhatMacrosCompute) {
  constexpr std::string_view targets[] = {"gfx600", "gfx701", "gfx803", "gfx900", "gfx90a", "gfx942"};
  for (unsigned seed = 0; seed < (GetParam() == DeviceKind::cpu ? 60U : 6U); ++seed) {
    const RandomCalls program(seed);
    const Device device = open(targets[seed % std::size(targets)]);
    ASSERT_EQ(results_of(device, program.with_functions), results_of(device, program.with_macros))
        << "seed " << seed << '\n'
        << program.with_functions;
  }
}

}  // namespace
}  // namespace gcnkit::test
