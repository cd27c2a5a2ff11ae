// `gcnkit as` beside LLVM's own programs.
#include <random>

#include <gcnkit/disassemble.hpp>

#include "tests/asm/assembler/helpers.hpp"
#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

class As : public Sandbox {
 protected:
  std::string llvm(const std::string& command) const { return output_of(LLVM_TOOLS "/" + command); }
};

/// Fills in a pattern at random: V and S are register numbers, E an even one, Q a multiple of 4, N any integer, O an
/// offset, R a real.
std::string instantiate(std::string_view pattern, std::mt19937& random) {
  const auto below = [&](uint32_t limit) { return static_cast<int64_t>(random() % limit); };
  const std::array<int64_t, 11> edges{0x3f800000, 0xbf000000, 0x3e22f983, 0xfffffff0, -0x40800000, 0x3f80,
                                      0x3c00,     0xfff0,     64,         65,         -17};
  const std::array reals{"0.5", "-4.0", "0.0", "1.0000000001", "0.15915494", "-0.25"};
  std::string line;
  for (const char c : pattern) {
    const int64_t first = c == 'E' ? 2 * below(50) : 4 * below(25);
    switch (c) {
      case 'V': line += std::to_string(below(256)); break;
      case 'S': line += std::to_string(below(4) == 0 ? below(3) : below(102)); break;
      case 'E': line += fmt::format("[{}:{}]", first, first + 1); break;
      case 'Q': line += fmt::format("[{}:{}]", first, first + 3); break;
      case 'N':
        line += std::to_string(below(4) == 0 ? edges[below(11)] : static_cast<int32_t>(random()) >> below(32));
        break;
      case 'H':
        line += std::to_string(below(4) == 0 ? edges[5 + below(6)] : static_cast<int16_t>(random()) >> below(16));
        break;
      case 'O': line += std::to_string(below(4096) >> below(12)); break;
      case 'R':
        line +=
            below(4) == 0 ? reals[below(6)] : fmt::format("{:.9f}", static_cast<double>(below(2000000)) / 997 - 999);
        break;
      default: line += c;
    }
  }
  return line + '\n';
}

// Each pattern comes up often enough for its shape to be learnt, so most of these bytes are predicted.
TEST_F(As, EncodesAsLlvmDoes) {
  const std::vector<std::string_view> everywhere{"v_add_f32 vV, N, vV",
                                                 "v_mul_f32 vV, R, vV",
                                                 "v_fma_f32 vV, -vV, |sS|, vV clamp",
                                                 "s_add_u32 sS, sS, sS",
                                                 "s_and_b64 sE, sE, N",
                                                 "s_movk_i32 sS, H",
                                                 "v_cmp_lt_f64 vcc, R, vE",
                                                 "v_mov_b32 vV, R",
                                                 "v_cmp_eq_u32 sE, sS, vV",
                                                 "ds_read_b64 vE, vV offset:O",
                                                 "buffer_load_dword vV, vV, sQ, sS offen offset:O"};
  const std::pair<const char*, std::vector<std::string_view>> targets[] = {
      {"gfx600", {"v_madak_f32 vV, vV, vV, R"}},
      {"gfx701", {"s_load_dwordx4 sQ, sE, O"}},
      {"gfx803", {"v_add_f16 vV, R, vV", "v_add_u16 vV, H, vV", "v_add_f16 vV, H, vV", "s_load_dword sS, sE, O"}},
      {"gfx90a", {"global_load_dwordx2 vE, vV, sE offset:-O", "v_mov_b32 vV, vV row_shr:1", "ds_write_b128 vV, aQ"}},
      {"gfx950",
       {"v_cvt_f32_bf16 vV, H", "v_cvt_f32_bf16 vV, R", "v_dot2c_f32_bf16 vV, H, vV", "v_mov_b64 vE, N",
        "v_fmaak_f32 vV, vV, vV, R", "scratch_load_dword vV, vV, sS offset:O sc0 nt",
        "v_mfma_scale_f32_16x16x128_f8f6f4 aQ, vQ, vQ, aQ, vV, vV cbsz:4 blgp:4"}},
  };
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const auto& [target, own] : targets) {
    std::string source;
    for (int round = 0; round < 500; ++round) {
      for (const std::string_view pattern : everywhere) source += instantiate(pattern, random);
      for (const std::string_view pattern : own) source += instantiate(pattern, random);
    }
    write("k.s", source);
    llvm(fmt::format("llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={} --no-warn -filetype=obj k.s -o k.o", target));
    llvm("llvm-objcopy -O binary -j .text k.o expected.bin");
    output_of(fmt::format("gcnkit as k.s -mcpu={} --raw && cmp k.bin expected.bin", target));
  }
}

TEST_F(As, ALearntShapeKeepsItsErrors) {
  const std::pair<const char*, const char*> cases[] = {
      {"v_fma_f32 v\\+, s1, s1, v0", "v_fma_f32 v0, s1, s2, v0"},
      {"s_mov_b64 s[2*\\+:2*\\++1], 0", "s_mov_b64 s[3:4], 0"},
      {"s_mov_b32 s\\+, 0", "s_mov_b32 s102, 0"},
      {"buffer_load_dword v0, off, s[0:3], 0 offset:100+\\+", "buffer_load_dword v0, off, s[0:3], 0 offset:4096"},
      {"s_add_u32 s\\+, 100, 100", "s_add_u32 s0, 100, 101"},
  };
  for (const auto& [good, bad] : cases) {
    EXPECT_THAT(outcome(fmt::format(".rept 40 / {} / .endr / {}", good, bad)), testing::StartsWith("k.s:4:")) << bad;
  }
}

// The objects differ in layout, so the comparison is of relocated code with its addresses taken out.
TEST_F(As, AssemblesClangsOutputWithoutAWarning) {
  write("k.cl", R"(
    __constant float table[4] = {1, 2, 3, 4};
    __attribute__((noinline)) float look_up(float x, int i) { return x * table[i & 3]; }
    kernel void k(global float* a, int n, local float* t) {
      const int i = __builtin_amdgcn_workitem_id_x();
      float own[20];
      for (int j = 0; j < n; ++j) own[j] = a[j] / t[i + j];
      t[i] = own[i];
      __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
      __builtin_amdgcn_s_barrier();
      a[i] = look_up(t[n], i);
    })");
  for (const char* options : {"gfx600 -O2", "gfx803 -O0 -g", "gfx900 -O2 -g", "gfx90a -O2",
                              "gfx942 -O2 -mllvm -amdgpu-kernarg-preload-count=3", "gfx950 -O0"}) {
    const std::string clang = fmt::format("clang --target=amdgcn-amd-amdhsa -nogpulib -mcpu={} ", options);
    llvm(clang + "-S k.cl");
    llvm(clang + "k.s -o expected.hsaco");
    output_of("gcnkit as k.s -Werror");
    const CodeObject ours = CodeObject::read(path("k.hsaco"));
    const CodeObject theirs = CodeObject::read(path("expected.hsaco"));
    KernelDescriptor descriptor = ours.kernel().descriptor;
    descriptor.kernel_code_entry_byte_offset = theirs.kernel().descriptor.kernel_code_entry_byte_offset;
    EXPECT_EQ(std::memcmp(&descriptor, &theirs.kernel().descriptor, sizeof descriptor), 0) << options;
    EXPECT_EQ(ours.metadata_text(), theirs.metadata_text()) << options;

    const std::string our_words = words_of(ours);
    const std::string their_words = words_of(theirs);
    ASSERT_EQ(our_words.size(), their_words.size()) << options;
    const auto distance_to_table = [](const CodeObject& object) {
      return std::ranges::find(object.symbols(), "table", &SymbolInfo::name)->address - object.kernel().entry_address;
    };
    for (size_t at = 0; at < our_words.size(); at += 9) {
      const uint32_t difference =
          std::stoul(our_words.substr(at, 8), nullptr, 16) - std::stoul(their_words.substr(at, 8), nullptr, 16);
      EXPECT_THAT(difference,
                  testing::AnyOf(0, static_cast<uint32_t>(distance_to_table(ours) - distance_to_table(theirs))))
          << options;
    }
  }
}

TEST_F(As, WritesWhatLlvmReads) {
  output_of("mkdir 'my dir'");
  write("my dir/m.inc", ".macro twice x\n  v_add_f32 \\x, \\x, \\x\n.endm\n");
  write("k.s", ".include \"m.inc\"\n.kernel k\n.args n: u32\n.rept COUNT\n twice local_id_x\n.endr\n.end_kernel\n");
  output_of("gcnkit as k.s -I 'my dir' -D COUNT=1 -MD -o k.co");
  EXPECT_EQ(read("k.d"), "k.co: k.s my\\ dir/m.inc\n");
  EXPECT_THAT(llvm("llvm-objdump -d -l k.co"), HasSubstr("m.inc:2\n\tv_add_f32_e32 v0, v0, v0"));
  const std::string tables = llvm("llvm-readelf -a k.co 2>&1");
  EXPECT_THAT(tables, testing::AllOf(HasSubstr("k.kd"), HasSubstr(".type_name:      uint"),
                                     testing::Not(HasSubstr("warning"))));
  EXPECT_THAT(llvm("llvm-dwarfdump --verify k.co"), HasSubstr("No errors"));
}

TEST_F(As, LeavesNoFileAfterAnError) {
  write("k.s", "s_load_dword s4, s[0:1], 0\nv_mov_b32 v1, s4\n");
  expect_failure("gcnkit as k.s -Werror -MD", 1, "k.s:2:1: error: ");
  expect_failure("gcnkit as k.s -mcpu=gfx9000", 2, "unknown processor");
  expect_failure("gcnkit as k.s -D N=x", 2, "cannot define N=x");
  expect_failure("gcnkit as k.s -o k.s", 2, "would overwrite");
  expect_failure("gcnkit as missing.s", 2, "cannot read");
  EXPECT_THAT(files(), testing::ElementsAre("k.s"));
}

TEST_F(As, ReadsClangsBundles) {
  write("k.s", ".kernel k\n.end_kernel");
  const std::string bundle =
      "\"" LLVM_TOOLS
      "/clang-offload-bundler\" -type=o -output=b.co -input=/dev/null "
      "-input=gfx803 -input=gfx906 -targets=host-x86_64-unknown-linux-gnu-,hipv4-amdgcn-amd-amdhsa--gfx803,"
      "hipv4-amdgcn-amd-amdhsa--gfx906:xnack-";
  output_of("for t in gfx803 gfx906; do gcnkit as k.s -mcpu=$t -o $t; done; " + bundle);
  output_of("for t in gfx803 gfx906; do gcnkit as b.co -mcpu=$t -o - | cmp - $t || exit; done");
  expect_failure("gcnkit info b.co", 2, "no code for gfx900; choose one of gfx803, gfx906");
  for (const std::string size : {"28", "70", "-1"}) {
    expect_failure("head -c " + size + " b.co | gcnkit info -", 2, "truncated or damaged");
  }
  expect_failure(bundle + " -compress; gcnkit info b.co", 2, "--no-offload-compress");
}

TEST_F(As, NamesAProcessorThatItLacksBeforeAskingForALink) {
  write("k.cl", "kernel void k() {}");
  output_of(LLVM_TOOLS "/clang -c -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib k.cl -o k.o");
  expect_failure("gcnkit dis k.o", 2, "built for gfx1030, which gcnkit does not support");
}

TEST_F(As, EscapesWhatMakeWouldMisread) {
  write("a;b:c d.s", "s_endpgm");
  output_of("gcnkit as 'a;b:c d.s' -o k.hsaco -MD");
  EXPECT_EQ(read("k.d"), R"(k.hsaco: a\\\;b\:c\ d.s)"
                         "\n");
}

TEST_F(As, MarksTheKernelsThatReachGridSync) {
  constexpr std::string_view source = R"(
    __attribute__((noinline)) void meet() { grid_sync(); }
    kernel void through_a_call() { meet(); }
    kernel void alone(global int* a) { *a = 1; })";
  for (const bool no_gws : {false, true}) {
    const CodeObject object = assemble(source, {.no_gws = no_gws}, "k.cl");
    EXPECT_TRUE(object.kernel("through_a_call").cooperative);
    EXPECT_FALSE(object.kernel("alone").cooperative);
  }
}

TEST_F(As, WaitsForTheWriteBackOfAReleaseFence) {
  const CodeObject object = assemble(
      "kernel void k(global int* flag) {\n"
      "  const int old = flag[get_local_id(0)];\n"
      "  if (old == 7) __builtin_amdgcn_fence(__ATOMIC_RELEASE, \"agent\");\n"
      "  flag[64] = 1;\n}",
      options_for("gfx942"), "k.cl");
  EXPECT_THAT(disassemble(object), testing::ContainsRegex("buffer_wbl2 sc1\n  s_waitcnt vmcnt\\(0\\)"));
}

TEST_F(As, ReadsMetadataWhoseKeysAreNumbers) {
  write("k.s",
        ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: []\nvendor.sizes: {3: 32, true: "
        "1}\n.end_amdgpu_metadata\n");
  llvm("llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj k.s -o k.o");
  llvm("ld.lld -shared k.o -o k.co");
  EXPECT_THAT(output_of("gcnkit dis k.co"), testing::ContainsRegex("3: +32"));
}

TEST_F(As, RefusesHugeInputQuickly) {
  expect_failure("truncate -s 65M zeros; gcnkit dis --raw zeros", 2, "the limit is 64 MiB");
  expect_failure(R"(yes '"\' | head -1000000 | tr -d '\n' | gcnkit as -)", 1, "<stdin>:1:");
}

TEST_F(As, AGcncListingRunsThroughDrm) {
  write("k.s", R"(
    .uax.uav10
    .ue(0) PTR_UAV_TABLE slot= 0 s[2:3]
    .ue(1) IMM_CONST_BUFFER slot= 0 s[4:7]
      s_load_dwordx4 s[12:15], s[2:3], 0x50
      s_buffer_load_dword s0, s[4:7], 8  // the number of workgroups
      s_waitcnt lgkmcnt(0)
      v_mov_b32 v0, s0
      buffer_atomic_add v0, off, s[12:15], 0
      s_endpgm)");
  EXPECT_EQ(
      output_of("gcnkit exec -mcpu=hawaii -- gcnkit run k.s --device drm --grid 96 --group 32 zeros:u32:1 --print 0"),
      "288\n");
}

TEST_F(As, FindsTheToolsForOpenClWhenItRuns) {
  write("k.cl", "kernel void k() {}");
  output_of("mkdir -p own/bin own/lib/amdgcn/bitcode && touch own/lib/amdgcn/bitcode/opencl.bc");
  write("own/bin/clang-22", "#!/bin/sh\ntouch ran\nexec " LLVM_TOOLS "/clang \"$@\"\n");
  // The libraries beside that clang come first, and they are incomplete.
  expect_failure("chmod +x own/bin/*; PATH=$PWD/own/bin:$PATH gcnkit as k.cl", 2, "own/lib/amdgcn/bitcode/ocml.bc");
  output_of("rm -r ran own/lib && GCNKIT_CLANG=own/bin/clang-22 gcnkit as k.cl && test -f ran");
  expect_failure("GCNKIT_CLANG=absent gcnkit as k.cl", 2, "GCNKIT_CLANG names 'absent', which is no program");
  expect_failure("GCNKIT_DEVICE_LIBRARIES=own gcnkit as k.cl", 2, "names 'own', which has no opencl.bc");
}

TEST_F(As, CompilesOpenCl) {
  write("size.h", "#define N 64\n");
  write(
      "k.cl",
      "\xef\xbb\xbf#include \"size.h\"\r\nkernel void k(global float* a) {\r\n  register int i = get_global_id(0);\r\n"
      "  a[i] = sqrt(a[i + N * M]);\r\n  grid_sync();\r\n}\r\n");
  EXPECT_THAT(output_of("gcnkit as k.cl -D M=2 -MD -Werror --listing -"),
              testing::AllOf(HasSubstr("ds_gws_barrier"), HasSubstr("k.cl:4")));
  EXPECT_EQ(read("k.d"), "k.hsaco: k.cl size.h\n");
  EXPECT_THAT(output_of("gcnkit as k.cl -D M=2 --no-gws -Werror --listing -"), testing::Not(HasSubstr("ds_gws")));
  expect_failure("gcnkit as k.cl", 1, "k.cl:4:25: error: use of undeclared identifier 'M'");
  write("k.cl", "int missing(void);\nkernel void k(global int* a) {\n  *a = missing();\n}\n");
  expect_failure("gcnkit as k.cl", 1, "k.cl:3:1: error: unknown name 'missing'");
  write("k.cl", "kernel void k() { gws_init(0, 1); grid_sync(); }");
  expect_failure("gcnkit as k.cl", 1, "cannot use both");
}

TEST(Operands, AConstantThatLlvmWouldEncodeAsARegisterIsRefused) {
  const AssembleOptions options{.target = Target::parse("gfx950")};
  EXPECT_NO_THROW(assemble("v_cvt_scalef32_sr_pk_fp4_f32 v0, v[4:5], v2, v3", options));
  EXPECT_THROW(assemble("v_cvt_scalef32_sr_pk_fp4_f32 v0, 1.0, v2, v3", options), SourceError);
}

}  // namespace
}  // namespace gcnkit::test
