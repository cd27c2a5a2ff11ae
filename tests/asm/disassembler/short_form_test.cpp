// `gcnkit dis --short`: unchanged, edited, and with regions handed to `.waits auto`.
#include <deque>
#include <random>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "asm/isa/allocation.hpp"
#include "asm/isa/counters.hpp"
#include "asm/isa/decode.hpp"
#include "tests/asm/assembler/helpers.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string short_form_of(const CodeObject& object) { return disassemble(object, {.short_form = true}); }

std::string short_form_of(const std::string& source, std::string_view target = "gfx900") {
  return short_form_of(assemble(lines(source), options_for(target)));
}

/// Gives each line to `edit`, and joins what that returns.
std::string edited(const std::string& text, const auto& edit) {
  std::istringstream stream(text);
  std::string result;
  for (std::string line; std::getline(stream, line);) result += edit(line) + '\n';
  return result;
}

/// Hands each kernel over whole, without the waits that it had.
std::string with_automatic_waits(const std::string& text) {
  bool is_in_kernel = false;
  return edited(text, [&](const std::string& line) -> std::string {
    is_in_kernel = line == ".waits manual" || (is_in_kernel && line != ".end_kernel");
    if (is_in_kernel && (line.starts_with("  s_waitcnt") || line.starts_with("  s_nop"))) return "";
    return line == ".waits manual" ? ".waits auto" : line;
  });
}

/// Moves all code apart, but for the three instructions that take an address.
std::string spread_out(const std::string& text) {
  return edited(text, [](const std::string& line) {
    return line.starts_with("  v_") || line.starts_with("  s_setpc") ? "s_nop 1\n" + line : line;
  });
}

class CompiledKernels : public testing::TestWithParam<std::string> {
 protected:
  static constexpr uint32_t lanes = 64, n = 5;

  /// What the kernels of everything.cl store, from `in[i] = 3 * i`.
  static uint32_t expected(std::string_view kernel, uint32_t i) {
    constexpr uint32_t primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
    const auto scramble = [&](uint32_t x) { return x * primes[x % 8] + 1; };
    if (kernel == "calls") return scramble(3 * i) + scramble(n);
    if (kernel == "pointers") return 3 * i / 2;
    if (kernel == "reverses") return 3 * (63 - i) + n + lanes;
    return 3 * (i % 4 * 16 + n) + i + 3 * (i % 4 * 16 + 3) + 3 * ((i + n) % 40) + i;
  }

  void expect_to_run(const std::string& source) const {
    const Device device = Device::open({.kind = DeviceKind::cpu, .target = original_.target()});
    const AssembleOptions options{.on_warning = [](std::string_view warning) { ADD_FAILURE() << warning; }};
    const Module module = device.load(assemble(source, options));
    std::vector<uint32_t> in(lanes);
    for (uint32_t i = 0; i < lanes; ++i) in[i] = 3 * i;
    for (const KernelInfo& kernel : original_.kernels()) {
      const auto out = device.allocate<uint32_t>(lanes);
      module.kernel(kernel.name).launch({.grid = {lanes}, .group = Dim3{lanes}}, out, device.upload(in), n).wait();
      const std::vector<uint32_t> found = out.download();
      for (uint32_t i = 0; i < lanes; ++i) ASSERT_EQ(found[i], expected(kernel.name, i)) << kernel.name << ' ' << i;
    }
  }

  const CodeObject original_ = CodeObject::read(fmt::format("{}/everything-{}.co", GCNKIT_CLANG_OBJECTS, GetParam()));
  const std::string text_ = short_form_of(original_);
};

INSTANTIATE_TEST_SUITE_P(, CompiledKernels, testing::Values("gfx700", "gfx803", "gfx906", "gfx942"),
                         [](const auto& instance) { return instance.param; });

TEST_P(CompiledKernels, ComeBackWithTheirEntryStateAndArguments) {
  EXPECT_THAT(text_, HasSubstr(", arg0.offset"));
  EXPECT_THAT(text_, Not(HasSubstr("s_nop 0\n  s_nop 0\n  s_nop 0")));
  const CodeObject again = assemble(text_);
  const Bytes before = code_of(original_), after = code_of(again);
  ASSERT_LE(after.size(), before.size());
  EXPECT_TRUE(std::equal(after.begin(), after.end(), before.begin()));
  const auto facts = [](const KernelInfo& kernel) {
    constexpr unsigned bits_of_counts = 10;
    const KernelDescriptor& descriptor = kernel.descriptor;
    std::string text =
        fmt::format("{} {} {} {} {} {} {} {} {} {} {} {}", descriptor.group_segment_fixed_size,
                    descriptor.private_segment_fixed_size, descriptor.compute_pgm_rsrc1 >> bits_of_counts,
                    descriptor.compute_pgm_rsrc2, descriptor.kernel_code_properties, descriptor.kernarg_preload,
                    kernel.kernarg_size, kernel.max_group_size, kernel.required_group.has_value(),
                    kernel.uniform_groups, kernel.uses_dynamic_stack, kernel.language);
    for (const ArgumentInfo& each : kernel.arguments) {
      text += fmt::format("\n{} {} {} {}", each.value_kind, each.type_name, each.offset, each.size);
    }
    return text;
  };
  for (const KernelInfo& kernel : original_.kernels()) EXPECT_EQ(facts(again.kernel(kernel.name)), facts(kernel));
}

TEST_P(CompiledKernels, RunWhenMovedAndWithAutomaticWaits) { expect_to_run(spread_out(with_automatic_waits(text_))); }

TEST(ShortDisassembly, RegisterCountsFollowAnEdit) {
  const std::string text =
      short_form_of(llvm_kernel("v_mov_b32 v1, 0 / v_accvgpr_write_b32 a1, v1", ".amdhsa_accum_offset 4"), "gfx90a");
  const KernelInfo kernel =
      assemble(replaced(text, "s_endpgm", "v_mov_b32 v70, 0\ns_mov_b32 s40, 0\ns_endpgm")).kernel();
  const Processor& processor = *Target::parse("gfx90a").processor;
  EXPECT_EQ(isa::first_agpr(processor, kernel.descriptor.compute_pgm_rsrc3), 72);
  EXPECT_EQ(kernel.vgpr_count, 80);
  EXPECT_EQ(kernel.sgpr_count, 48);
  EXPECT_FALSE(kernel.declares_arguments);
}

TEST(ShortDisassembly, TheLargestWorkgroupFollowsAnEdit) {
  const std::string source =
      ".kernel k / .prologue off / .metadata max_flat_workgroup_size=512 / {} / s_endpgm / .end_kernel";
  const auto largest = [&](std::string_view code) {
    return assemble(lines(replaced(source, "{}", code))).kernel().max_group_size;
  };
  EXPECT_EQ(largest(""), 512);
  EXPECT_EQ(largest("v_mov_b32 v200, 0"), 256);
}

TEST(ShortDisassembly, KeepsRegistersThatOnlyAnIndexOrAnAliasReaches) {
  const std::string indexed = short_form_of(llvm_kernel("s_mov_b32 m0, 2 / v_movreld_b32 v1, v0"), "gfx803");
  EXPECT_THAT(indexed, HasSubstr(".reserve v[0:3]"));
  EXPECT_THAT(disassemble(assemble(replaced(indexed, "s_endpgm", ".vgpr t\nv_mov_b32 t, 7\ns_endpgm"))),
              HasSubstr("v_mov_b32_e32 v4, 7"));

  const std::string aliased =
      short_form_of(replaced(llvm_kernel("v_accvgpr_write_b32 a1, v0 / v_mov_b32 v0, v5", ".amdhsa_accum_offset 4"),
                             "vgpr 4", "vgpr 8"),
                    "gfx90a");
  const CodeObject again = assemble(replaced(aliased, "s_endpgm", ".vgpr t[4]\nv_mov_b32 t[0], 7\ns_endpgm"));
  EXPECT_EQ(again.kernel().descriptor.compute_pgm_rsrc3, 0);
  EXPECT_THAT(disassemble(again), HasSubstr("v_mov_b32_e32 v6, 7"));
}

TEST(ShortDisassembly, WritesComputedAddressesWithLabels) {
  const std::string forwards = "s_add_i32 s2, there-here+16, -16 / s_add_u32 s0, s0, s2 / s_addc_u32 s1, s1, 0";
  const std::string backwards =
      "s_add_i32 s2, back-here2-4, 4 / s_abs_i32 s2, s2 / s_sub_u32 s0, s0, s2 / s_subb_u32 s1, s1, 0";
  const auto source = [&](std::string_view filler) {
    return llvm_kernel(fmt::format(
        "back: / .rept 20 / s_nop 2 / .endr / s_getpc_b64 s[0:1] / here: {} / s_cbranch_scc0 there / {} / there: "
        "s_getpc_b64 s[0:1] / here2: {} / s_setpc_b64 s[0:1]",
        forwards, filler, backwards));
  };
  const std::string text = short_form_of(source(""));
  EXPECT_THAT(text, Not(HasSubstr(".assert_distance")));
  EXPECT_EQ(words_of(assemble(replaced(text, "s_cbranch_scc0 there", "s_cbranch_scc0 there\ns_sleep 2"))),
            outcome(source("s_sleep 2")));
}

TEST(ShortDisassembly, KeepsDataAmongTheCodeAndLabelsThatKernelsShare) {
  const std::string source =
      ".p2align 8 / other: s_branch shared / " +
      llvm_kernel(
          "s_getpc_b64 s[0:1] / s_add_u32 s0, s0, table@rel32@lo+4 / s_addc_u32 s1, s1, table@rel32@hi+12 / "
          "shared: s_endpgm / table: .long 0x7ffe0280") +
      " / .amdhsa_kernel other / .amdhsa_next_free_vgpr 4 / .amdhsa_next_free_sgpr 8 / .end_amdhsa_kernel";
  const CodeObject again = assemble(short_form_of(source));
  EXPECT_EQ(words_of(again), outcome(source));
  EXPECT_LE(again.kernel("k").vgpr_count, 4);  // The table reads as an instruction that writes v255.
}

TEST(ShortDisassembly, KeepsArgumentsOfEveryKind) {
  const std::string arguments =
      ".args p: f32* @ 0x8\n"
      ".args pad: b96 @ 0x10 value_type=i32\n"
      ".args v: void* @ 0x20 type_name=\"float4*\", \"a; \\042b\": i16 @ 0x28\n"
      ".args l: lds void* @ 0x2c pointee_align=4\n"
      ".args picture: b64 @ 0x30 value_kind=image\n"
      ".args block_count_x: hidden b32 @ 0x38\n";
  const std::string text = short_form_of(
      ".kernel k / .prologue off / .descriptor user_sgpr_kernarg_segment_ptr=1, compute_pgm_rsrc1=0x400\n" + arguments +
      ".args last: u64 / .waits manual / s_mov_b64 s[2:3], s[0:1] / s_load_dwordx4 s[4:7], s[2:3], 0x20 / "
      "s_load_dword s0, s[0:1], 0x14 / s_waitcnt 0 / s_load_dword s0, s[0:1], 8 / s_endpgm / .end_kernel");
  EXPECT_THAT(text, HasSubstr(arguments + ".args last: u64 @ 0x40\n"));
  EXPECT_THAT(text, HasSubstr("compute_pgm_rsrc1=0x400"));
  EXPECT_THAT(text, HasSubstr("s[2:3], v.offset  // also a; \"b, l\n  s_load_dword s0, s[0:1], (pad.offset+4)\n"));
  EXPECT_THAT(text, HasSubstr("s_load_dword s0, s[0:1], 0x8\n"));
  EXPECT_EQ(short_form_of(text), text);
}

TEST(ShortDisassembly, RefusesWhatCannotBeMeant) {
  for (const auto& [code, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {".descriptor ieee_mode=0", "needs '.prologue off'"},
           {".args a: u32 / .prologue off", "must come before .args"},
           {".prologue off / .descriptor next_free_vgpr=4", "is derived"},
           {".prologue off / .descriptor tg_split=1", "needs gfx90a"},
           {".prologue off / .descriptor user_sgpr_dispatch_ptr=1, user_sgpr_count=1", "enables 2 user SGPRs"},
           {".prologue off / .metadata vgpr_count=4", "is derived"},
           {".prologue off / .metadata max_flat_workgroup_size=\"x\"", "not one that its key allows"},
           {".prologue off / .args a: b32 value_kind=nonsense", "not one that its key allows"},
           {".prologue off / .args a: u64 @ 0, b: u32 @ 4", "overlaps the one at offset 0x0"},
           {".prologue off / .args a: b12", "whole bytes"},
           {".prologue off / .metadata off / .args a: u32", "has no .args"},
           {".prologue off / v_mov_b32 v1, local_id_x", "cannot use 'local_id_x'"},
           {".scratch 4", "needs '.prologue off'"},
           {".assert_distance k, 8, 8", "expected a label"},
           {".reserve a[0:3]", "gfx900 has no a3"},
           {".inst 1, 2, 3", "1, 2 or 4 words"},
       }) {
    EXPECT_THAT(outcome(".kernel k / " + code + " / s_endpgm / .end_kernel"), HasSubstr(message)) << code;
  }
}

// Regions

/// A kernel whose waits are by hand, but for those between `<` and `>`.
std::string with_region(const std::string& code) {
  return ".kernel k / .prologue off / .descriptor user_sgpr_count=8 / "
         ".translations off / .waits manual / " +
         replaced(replaced(code, "<", ".waits auto /"), ">", "/ .waits manual") + " / s_endpgm / .end_kernel";
}

TEST(Regions, WhatPassesThroughIsWaitedForWhereItIsNeeded) {
  struct Case {
    std::string code;  ///< `+` marks what must be inserted.
    const char* target = "gfx942";
  };
  const std::string a = "global_load_dword v1, v0, s[0:1] / ", b = "global_load_dword v2, v0, s[0:1] / ";
  const std::string use_a = "v_mov_b32 v3, v1",
                    fill = "s_mov_b32 m0, 0 / s_nop 0 / buffer_load_dword v0, s[0:3], 0 offen lds";
  const Case cases[] = {
      // The loads were swapped, or one was taken out, or the wait was.
      {"< " + b + a + "s_nop 0 > / s_waitcnt vmcnt(1) / +s_waitcnt vmcnt(0) / " + use_a},
      {a + "< s_nop 0 > / s_waitcnt vmcnt(1) / +s_waitcnt vmcnt(0) / " + use_a},
      {a + "< +s_nop 0 > / s_waitcnt vmcnt(1) / +s_waitcnt vmcnt(0) / " + use_a},
      {a + ".scope / < +s_nop 0 / .end_scope > / s_waitcnt vmcnt(1) / +s_waitcnt vmcnt(0) / " + use_a},
      {a + "< s_nop 0 > / " + b + "+s_waitcnt vmcnt(1) / " + use_a},
      {a + b + "< +s_waitcnt vmcnt(1) / " + use_a + " >"},
      // A count that is still right stays, and the other load stays in flight.
      {"< " + a + b + "s_nop 0 > / s_waitcnt vmcnt(1) / " + use_a},
      {a + "top: / +s_waitcnt vmcnt(0) / " + use_a + " / < " + a + "s_nop 0 > / s_cbranch_execz top"},
      {"< " + a + "s_nop 0 > / +s_waitcnt vmcnt(0) / .inst 0x7e060301"},
      // No register shows what these waits were counted for.
      {fill + " / < s_nop 0 > / s_waitcnt vmcnt(1) / +s_waitcnt vmcnt(0) / s_barrier"},
      {fill + " / < s_nop 0 > / " + fill + " / +s_waitcnt vmcnt(1) / ds_read_b32 v1, v0"},
      {"< global_store_dword v0, v0, s[0:1] > / +s_waitcnt vmcnt(0) / s_waitcnt vmcnt(1)"},
      {"< ds_read_b32 v1, v0 > / +s_waitcnt lgkmcnt(0) / s_barrier"},
      {"ds_write_b32 v0, v0 / s_waitcnt lgkmcnt(3) / s_barrier / < +s_waitcnt lgkmcnt(0) / s_barrier >"},
      {"< global_store_dword v0, v0, s[0:1] > / ds_write_b32 v0, v0 / s_waitcnt lgkmcnt(3) / +s_waitcnt vmcnt(0) / "
       "s_barrier"},
      {"< ds_write_b32 v0, v0 > / ds_write_b32 v0, v0 / +s_waitcnt lgkmcnt(0) / s_waitcnt lgkmcnt(4) / s_barrier"},
      // Wait states.
      {"< v_readfirstlane_b32 s0, v0 > / s_nop 1 / +s_nop 2 / " + a + "s_nop 0"},
      {"v_readfirstlane_b32 s0, v0 / < s_nop 1 > / +s_nop 2 / " + a + "s_nop 0"},
      // A matrix instruction was taken out, whose passes had stalled the next.
      {"< s_nop 0 > / v_mov_b32 v4, 0 / +s_nop 1 / v_mfma_f32_4x4x1_16b_f32 v[4:7], v0, v0, v[4:7]"},
      {"< s_load_dword s4, s[0:1], 0 / v_cmp_eq_u32 vcc, 0, v0 > / +s_waitcnt lgkmcnt(0) / +s_mov_b64 vcc, vcc / "
       "s_cbranch_vccz end / end:",
       "gfx700"},
  };
  for (const auto& [code, target] : cases) {
    const std::string marked = lines(with_region(code));
    const std::string source =
        edited(marked, [](const std::string& line) { return line.starts_with('+') ? "" : line; });
    const std::string by_hand = edited(marked, [](const std::string& line) {
      return line.starts_with('+') ? line.substr(1) : line == ".waits auto" ? "" : line;
    });
    EXPECT_EQ(disassemble(assemble(source, options_for(target))), disassemble(assemble(by_hand, options_for(target))))
        << code;
    EXPECT_EQ(warnings_of(source, target), "") << code;
  }
}

TEST(Regions, AFaultThatTheyHaveNoPartInStaysAWarning) {
  const std::string source = with_region("< s_nop 0 > / ds_read_b32 v1, v0 / v_mov_b32 v2, v1");
  EXPECT_THAT(warnings_of(source), HasSubstr("v1 is read before its load has finished"));
  EXPECT_THAT(disassemble(assemble(lines(source))), Not(HasSubstr("s_waitcnt")));
}

TEST(Regions, AreDrainedBeforeACallOutOfTheKernel) {
  const std::string source = "f: v_mov_b32 v2, v1 / s_setpc_b64 s[30:31] / " +
                             with_region("< ds_read_b32 v1, v0 > / s_nop 0 / s_call_b64 s[30:31], f");
  EXPECT_THAT(disassemble(assemble(lines(source))), HasSubstr("s_waitcnt lgkmcnt(0)\n  s_call_b64"));
}

/// A model of vmcnt, in which loads finish as late as they may. It runs the code twice, as the body of a loop.
bool reads_too_early(const CodeObject& object) {
  const Processor& processor = *object.target().processor;
  const Bytes code = code_of(object);
  std::deque<unsigned> loading;
  for (size_t done = 0; done < 2 * code.size();) {
    const isa::Instruction instruction = isa::decode(processor, std::span(code).subspan(done % code.size()), 0).value();
    done += instruction.size;
    if (instruction.name() == "global_load_dword") loading.push_back(instruction.dst.index);
    if (instruction.name() == "v_mov_b32" && std::ranges::count(loading, instruction.src[0].index) != 0) return true;
    if (instruction.name() != "s_waitcnt") continue;
    while (loading.size() > isa::counts_of(processor, instruction.simm16)[isa::vmcnt]) loading.pop_front();
  }
  return false;
}

TEST(Regions, AnyShuffleOrCutOfALoopIsSafe) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  unsigned unsafe_by_hand = 0;
  for (int round = 0; round < 150; ++round) {
    std::string loop = ".kernel k / .prologue off / top:";
    for (int i = 0; i < 24; ++i) {
      const unsigned reg = 1 + random() % 8;
      loop += random() % 2 == 0 ? fmt::format(" / global_load_dword v{}, v0, s[0:1]", reg)
                                : fmt::format(" / v_mov_b32 v9, v{}", reg);
    }
    // The assembler's waits are the loosest that serve, as a person would count them.
    std::istringstream text(short_form_of(loop + " / s_cbranch_execz top / s_endpgm / .end_kernel", "gfx900:xnack-"));
    std::vector<std::string> all;
    for (std::string line; std::getline(text, line);) all.push_back(line);
    const auto first = std::ranges::find(all, "top:") + 1 + random() % 16, last = first + 2 + random() % 6;
    std::shuffle(first, last, random);
    if (random() % 2 == 0) *first = "s_nop 0";
    unsafe_by_hand += reads_too_early(assemble(fmt::to_string(fmt::join(all, "\n")))) ? 1 : 0;
    first->insert(0, ".waits auto\n");
    last->insert(0, ".waits manual\n");
    const std::string source = fmt::to_string(fmt::join(all, "\n"));
    ASSERT_FALSE(reads_too_early(assemble(source))) << source;
  }
  EXPECT_GT(unsafe_by_hand, 30);
}

}  // namespace
}  // namespace gcnkit::test
