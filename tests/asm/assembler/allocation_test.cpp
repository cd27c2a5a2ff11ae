// Named registers, against the same program with a register for every name.
#include <random>

#include <fmt/format.h>

#include "asm/assembler/limits.hpp"
#include "tests/asm/assembler/helpers.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

/// Writes one program twice: with declarations, and with an alias of a register of its own for each name. It reads
/// only what it has written, and folds all that it reads into v1. The raw registers lie below the aliases.
class RandomProgram {
 public:
  RandomProgram(unsigned seed, const Processor& processor) : random_(seed), processor_(processor) {
    code(
        "s_branch start\noutside: v_mul_u32_u24 v3, 3, v1\ns_mov_b32 s17, 5\nv_xor_b32 v1, s17, v3\ns_setpc_b64 "
        "s[12:13]");
    code("start:\n.kernel k\n.args in: u32*, out: u32*\n.group 64");
    code("v_mov_b32 v1, local_id_x\nv_lshlrev_b32 v2, 2, local_id_x\ns_mov_b64 s[8:9], 0\ns_branch main");
    const Name kept = declare('v', 1);
    code("inside:\n.scope");
    ++calls_open_;
    initialise_once(kept);
    vectors_.push_back(kept);
    statements(5, 3);
    code("s_setpc_b64 s[14:15]\n.end_scope\nmain:");
    --calls_open_;
    vectors_ = {kept};
    scalars_.clear();
    initialise_once(kept);
    statements(24, 0);
    code("global_store_dword v2, v1, out\n.end_kernel");
  }

  std::string named, numbered;

 private:
  struct Name {
    std::string text;
    unsigned count = 1;
    bool has_all_lanes = false;
  };

  template <class... Values>
  void code(fmt::format_string<Values...> format, Values&&... values) {
    const std::string text = fmt::format(format, std::forward<Values>(values)...) + '\n';
    named += text;
    numbered += text;
  }

  unsigned below(unsigned limit) { return random_() % limit; }
  std::string label() { return fmt::format("l{}", serial_++); }
  bool has_room() const { return next_vgpr_ < 230 && next_sgpr_ < 84 && first_times_ < 64; }

  Name declare(char file, unsigned count) {
    unsigned& next = file == 'v' ? next_vgpr_ : next_sgpr_;
    next += count > 1 ? next % 2 : 0;
    Name name{fmt::format("n{}", serial_++), count};
    named += fmt::format(".{}gpr {}[{}]\n", file, name.text, count);
    numbered += fmt::format(".alias {}, {}[{}:{}]\n", name.text, file, next, next + count - 1);
    next += count;
    return name;
  }

  /// The newest names are the likeliest, so that the others die.
  const Name& any_name() {
    return vectors_[vectors_.size() - 1 -
                    below(below(8) == 0 ? vectors_.size() : std::min<size_t>(vectors_.size(), 3))];
  }
  std::string part_of(const Name& name) { return fmt::format("{}[{}]", name.text, below(name.count)); }
  std::string vector() { return part_of(any_name()); }
  std::string scalar() { return scalars_.empty() ? "7" : scalars_[below(scalars_.size())].text; }

  void initialise(const Name& name) {
    for (unsigned i = 0; i < name.count; ++i) code("v_mov_b32 {}[{}], {:#x}", name.text, i, random_());
  }
  void initialise_all_lanes(const Name& name) {
    code("s_mov_b64 s[10:11], exec\ns_mov_b64 exec, -1");
    initialise(name);
    code("s_mov_b64 exec, s[10:11]");
  }
  /// Its value lasts round every loop, and from one call to the next.
  void initialise_once(const Name& name) {
    const std::string done = label();
    code("s_bitcmp1_b64 s[8:9], {0}\ns_cbranch_scc1 {1}\ns_bitset1_b64 s[8:9], {0}", first_times_++, done);
    initialise_all_lanes(name);
    code("{}:", done);
  }

  void new_name() {
    if (below(6) == 0) {
      const Name name = declare('s', 1);
      code("s_xor_b32 {}, {}, {:#x}", name.text, scalar(), random_());
      return scalars_.push_back(name);
    }
    Name name = declare('v', below(3) == 0 ? 4 : 1);
    const unsigned way = below(4);
    name.has_all_lanes = way < 2;
    way == 0 ? initialise_once(name) : way == 1 ? initialise_all_lanes(name) : initialise(name);
    vectors_.push_back(name);
  }

  void fold(const std::string& value) { code("v_alignbit_b32 v1, v1, v1, 5\nv_add_u32 v1, {}, v1", value); }

  void operation() {
    const Name name = any_name();
    const std::string x = part_of(name), y = vector(), z = vector();
    const bool is_new = processor_.generation >= 8;
    switch (below(12)) {
      case 0: return code("v_mov_b32 {}, v1", x);
      case 1: return code("v_xad_u32 {}, {}, {}, {}", x, scalar(), y, z);
      case 2: return code("global_load_dword {}, v2, in offset:{}", x, 4 * below(64));
      case 3: return code("v_swap_b32 {}, {}", x, y);
      case 4: return is_new ? code("v_mad_u16 {}, {}, {}, 3", x, y, z) : code("v_sub_u32 {}, {}, v1", x, y);
      case 5: return is_new ? code("v_mov_b32 {}, v1 row_shr:2", x) : code("v_not_b32 {}, {}", x, y);
      case 6: return name.has_all_lanes ? (code("v_readlane_b32 s16, {}, {}", x, below(64)), fold("s16")) : fold(x);
      case 7: return name.has_all_lanes ? code("v_writelane_b32 {}, 9, {}", x, below(64)) : fold(x);
      case 8: return index_into(name);
      case 9: return fold(scalar());
      default: return fold(x);
    }
  }

  void index_into(const Name& name) {
    const bool reads = below(2) == 0;
    const std::string operands = fmt::format(fmt::runtime(reads ? "v3, {}[0]" : "{}[0], v1"), name.text);
    if (processor_.generation < 9) {
      code("s_mov_b32 m0, {}\nv_movrel{}_b32 {}", below(name.count), reads ? 's' : 'd', operands);
    } else {
      code("s_set_gpr_idx_on {}, gpr_idx({})\nv_mov_b32 {}\ns_set_gpr_idx_off", below(name.count),
           reads ? "SRC0" : "DST", operands);
    }
    if (reads) fold("v3");
  }

  void scope(unsigned depth) {
    const size_t vectors = vectors_.size(), scalars = scalars_.size();
    code(".scope");
    statements(2 + below(6), depth + 1);
    code(".end_scope");
    vectors_.resize(vectors);
    scalars_.resize(scalars);
  }

  void control(unsigned depth) {
    const std::string first = label(), second = label(), third = label();
    switch (below(6)) {
      case 0: {
        const std::string turns = declare('s', 1).text;
        code("s_mov_b32 {}, 2\n{}:", turns, first);
        scope(depth);
        scope(depth);
        return code("s_sub_u32 {0}, {0}, 1\ns_cbranch_scc0 {1}", turns, first);
      }
      case 1:
      case 2: {
        const std::string saved = declare('s', 2).text;
        code("v_and_b32 v3, {}, v1\nv_cmp_eq_u32 vcc, 0, v3\ns_and_saveexec_b64 {}, vcc", 1 << below(6), saved);
        scope(depth);
        if (below(2) == 0) {
          code("s_andn2_b64 exec, {}, exec", saved);
          scope(depth);
        }
        return below(2) == 0 ? code("s_mov_b64 exec, {}", saved) : code("s_or_b64 exec, exec, {}", saved);
      }
      case 3: {  // out of a scope, through another, and back
        code(".scope");
        const Name name = declare('v', 1);
        initialise(name);
        code("s_branch {}\n{}:", first, serial_);
        const unsigned back = serial_++;
        fold(name.text);
        code("s_branch {}\n.end_scope\n{}:", third, first);
        scope(depth);
        return code("s_branch {}b\n{}:", back, third);
      }
      case 4:
        if (calls_open_ == 0 && below(2) == 0) return call("inside", 14);
        return call("outside", 12);
      default:
        code("s_bitcmp0_b32 {}, {}\ns_cbranch_scc1 {}", scalar(), below(4), second);
        scope(depth);
        return code("{}:", second);
    }
  }

  void call(std::string_view function, unsigned link) {
    if (processor_.generation >= 9) return code("s_call_b64 s[{}:{}], {}", link, link + 1, function);
    code("s_getpc_b64 s[18:19]\ns_add_u32 s18, s18, {0}@rel32@lo+4\ns_addc_u32 s19, s19, {0}@rel32@hi+12", function);
    code("s_swappc_b64 s[{}:{}], s[18:19]", link, link + 1);
  }

  void statements(unsigned count, unsigned depth) {
    while (count-- != 0) {
      const unsigned kind = has_room() ? below(10) : 9;
      kind < 3 ? new_name() : kind < 6 && depth < 3 ? control(depth) : operation();
    }
    fold(vector());
  }

  std::mt19937 random_;
  const Processor& processor_;
  std::vector<Name> vectors_, scalars_;
  unsigned next_vgpr_ = 4, next_sgpr_ = 20, serial_ = 1, first_times_ = 0, calls_open_ = 0;
};

std::vector<uint32_t> run(const Device& device, const CodeObject& object) {
  std::vector<uint32_t> in(128);
  for (uint32_t bits = 0; uint32_t& word : in) word = bits += 0x9e3779b9;
  const auto out = device.allocate<uint32_t>(64);
  device.load(object).kernel().launch({.grid = {64}}, device.upload(in), out);
  return out.download();
}

TEST(Allocation, GivesWhatARegisterForEveryNameGives) {
  constexpr std::string_view targets[] = {"gfx900", "gfx803", "gfx90a", "gfx600"};
  unsigned named_registers = 0, numbered_registers = 0;
  // --gtest_random_seed picks other programs.
  const unsigned first_seed = GTEST_FLAG_GET(random_seed) * 100;
  for (unsigned seed = first_seed; seed < first_seed + 16; ++seed) {
    const Target target = Target::parse(targets[seed % std::size(targets)]);
    const Device device = Device::open({.kind = DeviceKind::cpu, .target = target});
    const RandomProgram program(seed, *target.processor);
    const CodeObject named = assemble(program.named, {.target = target});
    const CodeObject numbered = assemble(program.numbered, {.target = target});
    SCOPED_TRACE(fmt::format("seed {} on {}:\n{}", seed, target.id(), program.named));
    EXPECT_NO_THROW(EXPECT_EQ(run(device, named), run(device, numbered)));
    named_registers += named.kernel("k").vgpr_count;
    numbered_registers += numbered.kernel("k").vgpr_count;
  }
  EXPECT_LT(named_registers, numbered_registers * 3 / 4);
}

unsigned vgprs_of(const std::string& body, std::string_view target = "gfx900") {
  return assemble(lines(".kernel k / " + body + " / .end_kernel"), options_for(target)).kernel("k").vgpr_count;
}

/// Three hundred scopes in a loop, each with its own `t`.
std::string in_turn(const std::string& body) {
  return ".vgpr x / .sgpr saved[2], n / top: / .rept 300 / .scope / .vgpr t / " + body +
         " / .end_scope / .endr / s_cbranch_scc0 top / s_endpgm / f: s_setpc_b64 s[30:31]";
}

TEST(Allocation, EndsALifeAtAWriteThatCoversItsReads) {
  for (const char* body : {
           "v_mov_b32 t, x / v_add_u32 x, x, t",
           "v_add_co_u32 t, saved, x, x / v_mov_b32 x, t",
           "v_mov_b32 t, x / s_and_saveexec_b64 saved, vcc / v_mov_b32 t, 0 / s_or_b64 exec, exec, saved / v_mov_b32 "
           "x, t",
           "s_mov_b64 saved, exec / v_mov_b32 t, x / 1: v_cmpx_eq_u32 vcc, t, x / s_cbranch_execnz 1b / s_mov_b64 "
           "exec, saved / v_mov_b32 x, t",
           "s_mov_b64 exec, 1 / v_mov_b32 t, x / v_readfirstlane_b32 n, t / s_mov_b64 exec, -1",
           "v_mov_b32 t, x / v_readlane_b32 n, t, 5",
           "ds_read_u16_d16 t, x / ds_read_u16_d16_hi t, x / v_mov_b32 x, t",
           "v_fma_f16 t, x, x, x / v_add_f16 x, t, x",
           "v_mov_b32 t, x / s_call_b64 s[30:31], f / v_mov_b32 x, t",
       }) {
    EXPECT_EQ(vgprs_of(in_turn(body)), 2) << body;
  }
}

TEST(Allocation, KeepsWhatAWriteLeavesAlone) {
  for (const char* body : {
           "s_and_saveexec_b64 saved, vcc / v_mov_b32 t, 0 / s_mov_b64 exec, saved / v_mov_b32 x, t",
           "v_mov_b32 t, x row_shr:1 / v_mov_b32 x, t",
           "v_fma_f16 t, x, x, x / v_mov_b32 x, t",
           "v_fmac_f32 t, x, x",
           "v_writelane_b32 t, 0, 0 / v_mov_b32 x, t",
           "v_ashr_pk_i8_i32 t, x, x, 1 / v_mov_b32 x, t",
           "v_cvt_pk_fp8_f32 t, x, x / v_mov_b32 x, t",
           "v_cvt_sr_fp8_f32 t, x, x / v_mov_b32 x, t",
           "v_cvt_sr_bf16_f32 t, x, x / v_mov_b32 x, t",
           "v_cvt_scalef32_f16_fp8 t, x, x / v_mov_b32 x, t",
           "v_cvt_scalef32_pk_fp4_f16 t, x, x / v_mov_b32 x, t",
           "s_and_saveexec_b64 saved, vcc / v_mov_b32 t, 0 / v_permlane16_swap_b32 x, t fi:1 / s_mov_b64 exec, saved",
       }) {
    EXPECT_THAT(outcome(".kernel k / " + in_turn(body) + " / .end_kernel", "gfx950"),
                HasSubstr("no room for 1 more VGPR"))
        << body;
  }
}

TEST(Allocation, SharesWithinAScopeWhereThatGainsWaves) {
  const auto chain = [](int names) {
    return fmt::format(
        ".vgpr x / v_mov_b32 x, 0 / .rept {} / .vgpr t\\+ / v_mov_b32 t\\+, x / v_not_b32 x, t\\+ / .endr", names);
  };
  EXPECT_EQ(vgprs_of(chain(20)), 21);
  EXPECT_EQ(vgprs_of(chain(100)), 2);
  EXPECT_EQ(vgprs_of(".group 1024 / " + chain(1000)), 2);
  EXPECT_EQ(vgprs_of(".vgpr reserved[50] / " + chain(100)), 52);
  EXPECT_EQ(vgprs_of(".waits manual / " + chain(100)), 101);
}

TEST(Allocation, FollowsALongChainOfMasksWithinItsBudget) {
  const std::string source = lines(
      ".kernel k / .vgpr x / v_mov_b32 x, 0 / .rept 10000 / v_cmpx_lt_u32 vcc, 1, x / v_mov_b32 x, 0 / .endr / "
      ".end_kernel");
  EXPECT_NO_THROW(as::assemble_within({.work = 1 << 25}, source, {}, "k.s"));
}

TEST(Allocation, ALoadThatNothingWaitsForKeepsItsRegister) {
  const auto with = [](const std::string& wait) {
    return vgprs_of(".waits manual / .scope / .vgpr unread / ds_read_b32 unread, local_id_x / .end_scope / " + wait +
                    " / .vgpr x / v_mov_b32 x, 0");
  };
  EXPECT_EQ(with("s_waitcnt vmcnt(0)"), 3);
  EXPECT_EQ(with("s_waitcnt lgkmcnt(0)"), 2);
}

TEST(Allocation, CountsAndAvoidsTheRegistersOfCallees) {
  const std::string callee = "f: v_mov_b32 v0, 0 / v_mov_b32 v40, 0 / s_mov_b32 s50, 0 / s_setpc_b64 s[30:31] / ";
  const std::string source =
      callee + ".kernel k / s_call_b64 s[30:31], f / ds_write_b32 local_id_x, local_id_x / .end_kernel";
  std::string listing;
  const CodeObject object = assemble(lines(source), {.on_listing = [&](std::string_view text) { listing = text; }});
  EXPECT_EQ(object.kernel("k").vgpr_count, 41);
  EXPECT_GT(object.kernel("k").sgpr_count, 51);
  EXPECT_THAT(listing, HasSubstr("ds_write_b32 v1, v1"));
}

TEST(Allocation, LeavesAVgprAfterTheAmountOfAWideShift) {
  const std::string body = ".vgpr p[2], q[2], r[3], n / v_mov_b32 n, 4 / v_lshlrev_b64 q, n, 1";
  EXPECT_EQ(vgprs_of(body, "gfx908"), 8);
  EXPECT_EQ(vgprs_of(body, "gfx90a"), 9);
}

}  // namespace
}  // namespace gcnkit::test
