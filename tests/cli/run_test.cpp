#include <csignal>
#include <regex>

#include <fmt/core.h>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class Run : public Sandbox {
 protected:
  Run() {
    std::filesystem::copy_file(GCNKIT_TEST_KERNELS, path("k.s"));
    write("x.npy", npy_file("<f4", "(2, 3)", bytes_of<float>({1, 2, 3, 4, 5, 6})));
  }

  static std::string launch(const std::string& rest) { return "gcnkit run k.s --device cpu --kernel " + rest; }
};

TEST_F(Run, PrintsOnlyValuesAndSavesTheShape) {
  const Outcome outcome = run(launch("axpy --grid 6 0.5 x.npy zeros:f32:3x2 --print y --print 1 --save 2=y.npy"));
  EXPECT_EQ(outcome.out, "0.5 1\n1.5 2\n2.5 3\n1 2 3\n4 5 6\n");
  EXPECT_THAT(outcome.err, HasSubstr("device: cpu"));
  EXPECT_EQ(read("y.npy"), npy_file("<f4", "(3, 2)", bytes_of<float>({0.5, 1, 1.5, 2, 2.5, 3})));
}

TEST_F(Run, TakesArgumentsByNameAndLeavesTheirFilesAlone) {
  const std::string before = read("x.npy");
  EXPECT_EQ(output_of(launch("axpy --grid 5 y=x.npy -2 x.npy --print y")), "-1 -2 -3\n-4 -5 6\n");
  EXPECT_EQ(read("x.npy"), before);
}

TEST_F(Run, ParsesScalarsOfEveryWidthAndPlacesDynamicLds) {
  EXPECT_EQ(output_of(launch("store_scalars --grid 1 zeros:i32:4 -128 u32:0xfffffffe i64:-4294967297 lds:8 --print 0")),
            "-128 -2 -2 16\n");
}

TEST_F(Run, TakesStructsAndVectorsAndSeesAChangedHeader) {
  write("k.cl", R"(#include "factor.h"
    typedef struct { char c; double d; short s; } S;
    kernel void k(global float* out, S s, float3 v) { *out = FACTOR * (s.c + s.d + s.s + v.z); })");
  const std::string command =
      "gcnkit run k.cl --device cpu --grid 1 zeros:f32:1 i8:1,f64:.5,i16:20 f32:0,0,300 --print 0";
  write("factor.h", "#define FACTOR 1");
  EXPECT_EQ(output_of(command), "321.5\n");
  write("factor.h", "#define FACTOR 2");
  EXPECT_EQ(output_of(command), "643\n");
}

TEST_F(Run, PrintsEveryType) {
  write("a.npy", npy_file(">f2", "(2,)", std::string("\xc1\0\x7c\0", 4)));
  write("b.npy", npy_file("<u8", "()", bytes_of<uint64_t>({UINT64_MAX})));
  write("c.npy", npy_file("|i1", "(2,)", "\xff\x41"));
  write("d.npy", npy_file("<V2", "(1,)", "\x80\x3f"));  // bfloat16, as NumPy saves it
  write("e.npy", npy_file("<f1", "(1,)", "\xbc"));
  EXPECT_EQ(output_of("for f in a b c d e; do " + launch("nothing --grid 1 $f.npy --print 0; done")),
            "-2.5 inf\n18446744073709551615\n-1 65\n16256\n188\n");
}

TEST_F(Run, ReadsSourcesAndCodeObjectsFromStandardInput) {
  const std::string rest = " | gcnkit run - --kernel axpy --grid 2 3 x.npy zeros:f32:2 --print 2";
  EXPECT_EQ(output_of("cat k.s" + rest), "3 6\n");
  EXPECT_EQ(output_of("gcnkit as k.s --offload-arch=tahiti -o -" + rest), "3 6\n");
}

TEST_F(Run, TakesTypedArgumentsForAKernelThatDeclaresNone) {
  write("bare.s", R"(
    bare:
      s_load_dwordx4 s[0:3], s[0:1], 0
      s_waitcnt lgkmcnt(0)
      v_mov_b32 v1, s2
      global_store_dword v0, v1, s[0:1]
      s_endpgm
    .rodata
    .amdhsa_kernel bare
      .amdhsa_user_sgpr_kernarg_segment_ptr 1
      .amdhsa_next_free_vgpr 2
      .amdhsa_next_free_sgpr 4
    .end_amdhsa_kernel)");
  EXPECT_EQ(output_of("gcnkit run bare.s --grid 1 zeros:f32:1 f32:2.5 --print 0"), "2.5\n");
  expect_failure("gcnkit run bare.s --grid 1 zeros:f32:1 2.5", 2, "argument 1: the kernel declares no scalar type");
}

TEST_F(Run, PlacesArgumentsByOffsetWhateverTheMetadataSays) {
  // This declares one number, and reads a pointer and a number beyond it.
  write("wrong.s", R"(
    .kernel wrong
    .args unused: u32
      s_load_dwordx4 s[20:23], kernarg_ptr, 0x100
      v_mov_b32 v1, 0
      v_mov_b32 v2, s22
      v_mov_b32 v3, s23
      global_store_dwordx2 v1, v[2:3], s[20:21]
    .end_kernel)");
  const std::string command = "gcnkit run wrong.s --device cpu --grid 1 @256=zeros:u32:2 ";
  EXPECT_EQ(output_of(command + "u32:7 --print @0x100"), "7 0\n");
  EXPECT_EQ(output_of(command + "@268=u32:8 @0=f32:1 --print 0"), "0 8\n");
  expect_failure(command + "@260=u32:1", 2, "at bytes 256 and 260 overlap");
  expect_failure(command + "@4294967295=u32:1", 2, "past the limit");
  expect_failure(command + "@x=u32:1", 2, "argument 1");
}

TEST_F(Run, LetsPaddingBeLeftOut) {
  std::string text = output_of("gcnkit as k.s -o - | gcnkit dis -");
  text = std::regex_replace(text, std::regex(R"(\.name: +(small|wide)\b)"), ".name: pad");
  write("padded.s", text);
  const std::string command = "gcnkit run padded.s --device cpu --kernel store_scalars --grid 1 zeros:i32:4 ";
  EXPECT_EQ(output_of(command + "7 lds:8 --print 0"), "0 7 0 16\n");
  EXPECT_EQ(output_of(command + "6 7 -1 lds:8 --print 0"), "6 7 -1 16\n");
  expect_failure(command + "7", 2, "takes 3 arguments besides its padding");
}

TEST_F(Run, FillsTheDeviceAndRefusesMore) {
  // A CU holds 32 waves.
  EXPECT_EQ(output_of(launch("meet --cus 2 --grid max --gws-init 3=63 zeros:u32:1 --print 0")), "64\n");
  expect_failure(launch("meet --cus 2 --grid 4160 zeros:u32:1"), 2, "4096");
  const std::string info = output_of("gcnkit info k.s --kernel meet --cus 2");
  EXPECT_THAT(info, AllOf(HasSubstr("kernel meet(uint* count)"), HasSubstr("4096 work-items"), Not(HasSubstr("axpy"))));
  EXPECT_THAT(info, ContainsRegex("GWS +used"));
  EXPECT_THAT(output_of("gcnkit info k.s --kernel store_scalars"), ContainsRegex("LDS +12 bytes.*GWS +not used"));
}

TEST_F(Run, EachRepeatStartsFromTheGivenBuffers) {
  write("count.s",
        ".kernel count\n.args n: u32*\nv_mov_b32 v1, 0\nv_mov_b32 v2, 1\nglobal_atomic_add v1, v2, n\n.end_kernel\n");
  const Outcome outcome = run("gcnkit run count.s --device cpu --grid 100 zeros:u32:1 --repeat 4 --print n");
  EXPECT_EQ(outcome.out, "100\n");
  EXPECT_THAT(outcome.err, HasSubstr("the median of 4"));
}

TEST_F(Run, TakesAGridInEverySpelling) {
  for (const std::string grid : {"32,16", "32x16", "32,0x10", "0X20,16"}) {
    EXPECT_THAT(run(launch("nothing x.npy --grid " + grid)).err, HasSubstr("nothing: 32x16 work-items")) << grid;
  }
}

TEST_F(Run, RefusesAThousandsSeparator) {
  expect_failure(launch("nothing x.npy --grid 1,024"), 2, "a comma separates axes");
}

TEST_F(Run, TakesEveryNegativeNumberAsAnArgument) {
  EXPECT_EQ(output_of(launch("axpy --grid 1 -.5 x.npy zeros:f32:1 --print y")), "-0.5\n");
  EXPECT_EQ(output_of(launch("axpy --grid 1 -inf x.npy zeros:f32:1 --print y")), "-inf\n");
}

TEST_F(Run, TakesNullAndLdsThatNoArgumentPointsTo) {
  write("k.cl", R"(kernel void k(global int* out, global int* absent, int n) {
    volatile local int* far = (local int*)(size_t)n;
    *far = absent ? 1 : 7;
    *out = *far;
  })");
  const std::string command = "gcnkit run k.cl --device cpu --grid 1 zeros:i32:1 --print out ";
  EXPECT_EQ(output_of(command + "--lds 4100 null 4096"), "7\n");
  EXPECT_EQ(output_of(command + "null 4096"), "0\n");
  expect_failure(command + "null null", 2, "it is no pointer");
  EXPECT_THAT(run(launch("nothing x.npy --cus 1 --grid max --group 64 --lds 32768")).err, HasSubstr(" 128 work-items"));
}

TEST_F(Run, PadsDynamicLdsFromTheEndOfTheLdsOption) {
  // 12 bytes of the kernel's, 1 of --lds, 3 of padding and the argument's come to just over half of a CU's LDS.
  const std::string command = launch("store_scalars --cus 1 --grid max --group 64 --lds 1 zeros:i32:4 0 0 0 ");
  EXPECT_THAT(run(command + "lds:32753").err, HasSubstr(" 64 work-items"));
  EXPECT_THAT(run(command + "lds:32752").err, HasSubstr(" 128 work-items"));
}

TEST_F(Run, GivesRecursionAStack) {
  write("k.cl", R"(int odd(int n);
    __attribute__((noinline)) int even(int n) { volatile int t[8]; t[n & 7] = n; return n ? odd(n - 1) + t[n & 7] : 0; }
    __attribute__((noinline)) int odd(int n) { volatile int t[8]; t[n & 7] = n; return even(n - 1) - t[n & 7]; }
    __attribute__((noinline)) int sum(int n) { volatile int t[8]; t[n & 7] = n; return n ? sum(n - 1) + t[n & 7] : 0; }
    kernel void mutual(global int* out, int n) { *out = even(n); }
    kernel void direct(global int* out, int n) { *out = sum(n); })");
  const std::string command = "gcnkit run k.cl --device cpu --grid 1 zeros:i32:1 40 --print out --kernel ";
  EXPECT_EQ(output_of(command + "mutual"), "20\n");
  EXPECT_EQ(output_of(command + "direct"), "820\n");
}

TEST_F(Run, PrintsStringsThatLookPadded) {
  write(
      "k.cl",
      R"(kernel void k() { printf("<%s|%s|%s|%s|%s|%s|%d>", "a\1bc!", "abcd\1", "ab\1", "a\2\2", "\2\2", "abc\2", 8); })");
  EXPECT_THAT(run("gcnkit run k.cl --device cpu --grid 1").err, HasSubstr("<a\1bc!|abcd\1|ab\1|a\2\2|\2\2|abc\2|8>"));
}

TEST_F(Run, SavesWhateverBecomesOfStandardError) {
  for (const std::string redirection : {"2>&-", "2>/dev/full"}) {
    output_of("rm -f y.npy; " + launch("axpy --grid 1 3 x.npy zeros:f32:1 --save y=y.npy " + redirection));
    EXPECT_EQ(read("y.npy"), npy_file("<f4", "(1,)", bytes_of<float>({3}))) << redirection;
  }
}

TEST_F(Run, AnEmptyCacheVariableCountsAsUnset) {
  output_of("mkdir home; HOME=$PWD/home XDG_CACHE_HOME= " + launch("nothing x.npy --grid 1"));
  EXPECT_TRUE(std::filesystem::exists(path("home/.cache/gcnkit")));
  EXPECT_FALSE(std::filesystem::exists(path("gcnkit")));
}

TEST_F(Run, TakesATypeFromOldMetadataAndWarnsOfNone) {
  const std::string code =
      ".p2align 8\nk: s_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr "
      "1\n.end_amdhsa_kernel\n";
  write("bare.s", code);
  EXPECT_THAT(run("gcnkit as bare.s").err, HasSubstr("hipModuleLoad"));
  expect_failure("gcnkit run bare.s --device cpu --grid 1 0.5", 2, "as in f32:0.5\n");
  write("typed.s", code + R"(.amdgpu_metadata
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .sgpr_count: 1, .vgpr_count: 1, .kernarg_segment_size: 4, .kernarg_segment_align: 4,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, .max_flat_workgroup_size: 64,
     .args: [{.size: 4, .offset: 0, .value_kind: by_value, .value_type: i32}]}
.end_amdgpu_metadata)");
  output_of("gcnkit run typed.s --device cpu --grid 1 -3 && gcnkit run typed.s --device cpu --grid 1 f32:0.5");
  expect_failure("gcnkit run typed.s --device cpu --grid 1 0.5", 2, "not a whole number");
}

TEST_F(Run, NoOutputReplacesASourceOrAnotherOutput) {
  const std::string source = read("k.s");
  expect_failure(launch("nothing --grid 1 x.npy --save 0=k.s"), 2, "would overwrite an input");
  expect_failure("gcnkit dis k.s -o ./k.s", 2, "would overwrite an input");
  expect_failure(launch("axpy --grid 1 1 x.npy x.npy --save x=a.npy --save y=./a.npy"), 2, "two outputs");
  expect_failure("gcnkit as k.s -o k.d -MD", 2, "two outputs would go to 'k.d'");
  expect_failure("gcnkit as k.s -MF k.d -o no/such.hsaco", 2, "cannot write 'no/such.hsaco'");
  output_of("gcnkit as k.s -o /dev/null --listing /dev/null");
  const std::string includer = "echo '.include \"k.s\"' | gcnkit ";
  expect_failure(includer + "dis - -o k.s", 2, "would overwrite an input");
  expect_failure(includer + "run - --kernel nothing --grid 1 x.npy --save 0=k.s", 2, "would overwrite an input");
  EXPECT_THAT(files(), ElementsAre("k.s", "x.npy"));
  EXPECT_EQ(read("k.s"), source);
}

TEST_F(Run, RefusesBadUsageByName) {
  write("short.npy", read("x.npy").substr(0, 130));
  write("double.npy", npy_file("<f8", "(1,)", "12345678"));
  const std::pair<std::string, std::string> cases[] = {
      {"axpy 1 x.npy x.npy", "--grid is needed"},
      {"axpy --grid 0", "--grid: '0' is not a whole number from 1"},
      {"axpy --grid 1,1,1,1", "more than three"},
      {"axpy --grid 64 --group 8,8 1 x.npy x.npy", "the workgroup is 8 along y, but --grid gives no size"},
      {"axpy --grid 1 --frobnicate", "--frobnicate"},
      {"axpy --grid 1 -mcpu=gfx1030", "-mcpu: unknown processor"},
      {"axpy --grid 1 --timeout 0", "above zero"},
      {"axpy --grid 1 --gws-init 64=1", "from 0 to 63"},
      {"axpy --grid 1 --trace --repeat 2", "cannot be timed"},
      {"absent --grid 1", "axpy"},
      {"axpy --grid 1 1 x.npy", "takes 3 arguments, but was given 2"},
      {"axpy --grid 1 a=1 a=2 x.npy", "given twice"},
      {"axpy --grid 1 b=1 x.npy x.npy", "no argument 'b'"},
      {"axpy --grid 1 1x x.npy x.npy", "argument 0 (float a): '1x' is not a number"},
      {"axpy --grid 1 1e39 x.npy x.npy", "too large for f32"},
      {"axpy --grid 1 q32:1 x.npy x.npy", "'q32' is no type"},
      {"axpy --grid 1 1 7 x.npy", "'7' is no buffer"},
      {"axpy --grid 1 1 missing.npy x.npy", "No such file"},
      {"axpy --grid 1 1 short.npy x.npy", "cut short"},
      {"axpy --grid 1 1 double.npy x.npy", "f64"},
      {"axpy --grid 1 1 zeros:8 x.npy", "zeros:TYPE:SHAPE"},
      {"axpy --grid 1 1 zeros:f32:99999999x99999999 x.npy", "out of memory"},
      {"axpy --grid 1 1 x.npy x.npy --print a", "not a buffer"},
      {"axpy --grid 1 1 x.npy x.npy --print 3", "no argument '3'"},
      {"axpy --grid 1 1 x.npy x.npy --print 2 >/dev/full", "standard output"},
      {"store_scalars --grid 1 zeros:u32:4 128 0 0 lds:0", "from -128 to 127"},
      {"forever --grid 1 zeros:u32:1 --save 0=no/such.npy", "cannot write 'no/such.npy'"},
  };
  for (const auto& [rest, message] : cases) expect_failure(launch(rest), 2, message);
  expect_failure("gcnkit", 2, "Usage");
  expect_failure("gcnkit walk", 2, "unknown command 'walk'");
  expect_failure("gcnkit run missing.s --grid 1", 2, "missing.s");
  expect_failure("echo v_nonsense | gcnkit run - --grid 1", 1, ":1:1: error");
}

TEST_F(Run, LeavesNoOutputAfterAFaultATimeoutOrCtrlC) {
  const std::string rest = " --grid 64 zeros:u32:1 --save 0=out.npy";
  expect_failure(launch("wild" + rest), 3, "k.s:");
  expect_failure(launch("forever --timeout 0.1" + rest), 3, "timed out");
  expect_failure(launch("meet --gws-init 3=1" + rest), 3, "deadlock");
  expect_failure("timeout --preserve-status -sINT 1.5 " + launch("forever" + rest), 128 + SIGINT, "cancelled");
  EXPECT_THAT(files(), ElementsAre("k.s", "x.npy"));
}

TEST_F(Run, AFullDiskIsAnErrorAndKeepsTheOldFile) {
  write("out.npy", "old");
  expect_failure("trap '' XFSZ; ulimit -f 64; " + launch("nothing --grid 1 zeros:u8:100000 --save 0=out.npy"), 2,
                 "cannot write 'out.npy': File too large");
  EXPECT_EQ(read("out.npy"), "old");
  EXPECT_THAT(files(), ElementsAre("k.s", "out.npy", "x.npy"));
}

TEST_F(Run, ReadsArraysFromPipesAndRefusesFilesWithoutEnd) {
  const std::string from_pipe = " | " + launch("nothing --grid 1 pipe.npy --print 0");
  EXPECT_EQ(output_of("ln -s /dev/stdin pipe.npy; cat x.npy /dev/zero" + from_pipe), "1 2 3\n4 5 6\n");
  expect_failure("head -c 133 x.npy" + from_pipe, 2, "cut short: 5 of 24 bytes");
  expect_failure("yes" + from_pipe, 2, "not a .npy file");
  expect_failure("mkdir folder.npy; " + launch("nothing --grid 1 folder.npy"), 2, "Is a directory");
  expect_failure("truncate -s 100G huge.s; gcnkit as huge.s", 2, "'huge.s': it has more than 512 MiB");
  expect_failure("gcnkit as /dev/zero", 2, "more than 512 MiB");
}

TEST_F(Run, TheCacheNeverChangesAResult) {
  const std::string in_cache = "export XDG_CACHE_HOME=$PWD; ";
  const std::string axpy = launch("axpy --grid 3 2 x.npy zeros:f32:3 --print y");
  EXPECT_EQ(output_of(in_cache + "for i in 1 2 3 4; do " + axpy + " & done; wait"), "2 4 6\n2 4 6\n2 4 6\n2 4 6\n");
  const std::string entry = in_cache + "entry=$(echo gcnkit/llvmcache-*); ";
  output_of(entry + "cp $entry sound; XDG_CACHE_HOME=$PWD/other " + launch("nothing --grid 1 x.npy"));
  for (const std::string damage : {"truncate -s 0 $entry", "truncate -s 300 $entry", "cp other/*/llvmcache-* $entry",
                                   "yes | head -c 64 | dd of=$entry bs=1 seek=100 conv=notrunc"}) {
    EXPECT_EQ(output_of(fmt::format("{}{} && {} && cmp $entry sound", entry, damage, axpy)), "2 4 6\n") << damage;
  }
  EXPECT_EQ(output_of("XDG_CACHE_HOME=$PWD/k.s " + axpy), "2 4 6\n") << "a cache that cannot be written";
  output_of(entry + "touch -d '40 days ago' gcnkit/*; " + launch("nothing --grid 1 x.npy") + " && test ! -e $entry");
}

TEST_F(Run, EveryCommandHasHelpWithExamples) {
  for (const std::string command :
       {"", "as", "dis", "run", "check", "debug", "info", "bench", "selftest", "exec", "lsp"}) {
    EXPECT_THAT(output_of("gcnkit " + command + " --help"), HasSubstr("Examples:\n  gcnkit " + command));
  }
  EXPECT_EQ(output_of("gcnkit --version"), "gcnkit " GCNKIT_VERSION "\n");
  EXPECT_THAT(output_of("gcnkit info"), AllOf(HasSubstr("rocr: "), HasSubstr("drm: "), HasSubstr("cpu: ")));
}

}  // namespace
}  // namespace gcnkit::test
