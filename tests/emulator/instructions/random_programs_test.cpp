// Random programs, compiled by clang for each generation and for the host, must agree. They are in the part of C that
// OpenCL C shares, and have no undefined behaviour. GCNKIT_TEST_SEEDS=FIRST-LAST runs more than the usual few.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <random>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <gcnkit/files.hpp>
#include <gcnkit/gcnkit.hpp>

#include "tests/emulator/instructions/check.hpp"
#include "tests/support/opencl.hpp"
#include "tests/support/seeds.hpp"

namespace gcnkit::test {
namespace {

class Writer {
 public:
  explicit Writer(unsigned seed) : random_(seed) {}

  std::string program() {
    const std::string helper = body(2);
    may_call_ = true;
    return fmt::format(R"(
#ifdef __OPENCL_C_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#endif
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
static __attribute__((noinline)) u64 helper(u64 x, u32 uniform) {{ {} }}
u64 run(u64 x, u32 uniform) {{ {} }}
#ifdef __OPENCL_C_VERSION__
kernel void k(global u64* data, u32 uniform) {{ data[get_global_id(0)] = run(data[get_global_id(0)], uniform); }}
#endif
)",
                       helper, body(5));
  }

 private:
  unsigned below(unsigned bound) { return random_() % bound; }
  std::string one_of(std::initializer_list<const char*> choices) { return choices.begin()[below(choices.size())]; }
  std::string variable() { return one_of({"a", "b", "c", "d", "e", "f"}); }

  std::string leaf() {
    if (below(5) == 0) return fmt::format("{}u", random_() >> below(32));
    return below(6) == 0 ? "uniform" : variable();
  }

  /// Reals stay far from the ends of their range, where the generations' denormal modes differ.
  std::string real(const std::string& type, unsigned depth) {
    const std::string a = fmt::format("({})(short)({})", type, value(depth));
    const std::string b = fmt::format("(({})(u8)({}) + ({})0.3)", type, value(depth), type);
    const std::string operation = one_of({"+", "-", "*", "/"});
    return fmt::format("(u32)(int)(({} {} {}) * 100)", a, operation, b);
  }

  std::string value(unsigned depth) {
    if (depth-- == 0) return leaf();
    const bool is_wide = below(4) == 0;
    const std::string type = is_wide ? "u64" : "u32", with_sign = is_wide ? "long" : "int";
    const std::string a = fmt::format("({})({})", type, value(depth)),
                      b = fmt::format("({})({})", type, value(below(depth + 1)));
    const unsigned last_bit = is_wide ? 63 : 31;
    switch (below(13)) {
      case 0: return fmt::format("{} {} ({} & {})", a, one_of({"<<", ">>"}), b, last_bit);
      case 1: return fmt::format("({}){} >> ({} & {})", with_sign, a, b, last_bit);
      case 2: return fmt::format("(u32){} {} ((u32){} | 1)", a, one_of({"/", "%"}), b);
      case 3: return fmt::format("({}){} {} {}", with_sign, a, one_of({"/", "%"}), 3 + below(999));
      case 4: return fmt::format("({}){}", one_of({"u8", "u16", "signed char", "short"}), a);
      case 5: return fmt::format("({0}){1} < ({0}){2} ? {1} : {2}", below(2) == 0 ? type : with_sign, a, b);
      case 6:
        return fmt::format("__builtin_{}((u32){} | 256)", one_of({"popcount", "clz", "ctz", "bswap32", "bitreverse32"}),
                           a);
      case 7: return real(one_of({"float", "double"}), depth);
      case 8: return fmt::format("table[{} & 7]", a);
      case 9:
        return may_call_ && below(3) == 0 ? fmt::format("helper({}, uniform)", a) : fmt::format("{} * {} >> 24", a, b);
      default: return fmt::format("{} {} {}", a, one_of({"+", "-", "*", "&", "|", "^"}), b);
    }
  }

  std::string statements(unsigned count, unsigned depth) {
    std::string text;
    while (count-- > 0) {
      const std::string x = value(2);
      switch (depth == 0 ? 3 + below(3) : below(6)) {
        case 0:
          text += fmt::format("if (({}) & 4) {{ {} }}", x, statements(2, depth - 1));
          text += fmt::format(" else {{ {} }}\n", statements(1, depth - 1));
          break;
        case 1:
          text += fmt::format("for (u32 n = ({}) & 3; n > 0; --n) {{ {} if (a % 5 == 0) break; }}\n", x,
                              statements(2, depth - 1));
          break;
        case 2:
          text += fmt::format("switch (({}) & 3) {{ case 0: b += c; case 1: {} break; case 2: e ^= f; }}\n", x,
                              statements(1, depth - 1));
          break;
        case 3: text += fmt::format("table[{} & 7] = {};\n", variable(), x); break;
        default: text += fmt::format("{} ^= {};\n", variable(), x); break;
      }
    }
    return text;
  }

  std::string body(unsigned count) {
    return "u32 a = x, b = x >> 32, table[8] = {a, b, 3, 4, 5, a ^ b, 7, 8}; u8 c = x >> 7; u16 d = x >> 19; u64 e = "
           "x, f = x * x;\n" +
           statements(count, 2) + "return a + 3 * b + 5 * c + 7 * d + 11 * e + 13 * f + table[a & 7];";
  }

  std::mt19937 random_;
  bool may_call_ = false;
};

std::vector<uint64_t> on_the_host(const std::string& program, std::vector<uint64_t> data, uint32_t uniform) {
  const std::string stem = fmt::format("{}gcnkit-random-{}", testing::TempDir(), getpid());
  const std::string source = stem + ".c", library = stem + ".so";
  write_file(source, std::as_bytes(std::span(program)));
  const char* words[] = {GCNKIT_CLANG,   "-w", "-ffp-contract=off", "-shared", "-fPIC", "-nostdlib",
                         source.c_str(), "-o", library.c_str(),     nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, words[0], nullptr, nullptr, const_cast<char**>(words), environ) == 0) {
    waitpid(child, nullptr, 0);
  }
  void* loaded = dlopen(library.c_str(), RTLD_NOW);
  std::filesystem::remove(source);
  std::filesystem::remove(library);
  if (loaded == nullptr) throw Error(dlerror());
  const auto run = reinterpret_cast<uint64_t (*)(uint64_t, uint32_t)>(dlsym(loaded, "run"));
  for (uint64_t& x : data) x = run(x, uniform);
  dlclose(loaded);
  return data;
}

TEST(RandomPrograms, AgreeWithTheHost) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  constexpr std::array targets = {"gfx600", "gfx701", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx950"};
  const auto [first, last] = seeds_or("1-7");
  for (unsigned seed = first; seed <= last; ++seed) {
    const std::string program = Writer(seed).program();
    std::mt19937_64 random(seed);
    const unsigned items = seed % 2 == 0 ? 128 : 100;  // whole waves, or a partial one
    std::vector<uint64_t> inputs(items);
    for (uint64_t& x : inputs) x = random();
    const auto uniform = static_cast<uint32_t>(random());
    const std::vector<uint64_t> expected = on_the_host(program, inputs, uniform);
    const char* target = targets[seed % targets.size()];
    const CodeObject code = assemble(
        program,
        {.target = Target::parse(target), .compiler_options = {"-w", "-cl-fp32-correctly-rounded-divide-sqrt"}},
        "random.cl");
    for (const Device& device : emulating_devices()) {
      const auto data = device.upload(inputs);
      device.load(code)
          .kernel()
          .launch({.grid = {items}, .group = {items}, .timeout = Seconds(60)}, data, uniform)
          .wait();
      EXPECT_TRUE(data.download() == expected)
          << "seed " << seed << " for " << target << " on " << name_of(device.info().kind) << program;
    }
  }
}

}  // namespace
}  // namespace gcnkit::test
