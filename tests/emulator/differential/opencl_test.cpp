// Random OpenCL C on narrow types, of which clang makes SDWA, 16-bit and 24-bit instructions and stores under constant
// masks. Each expression is built twice: as text, and as its value in each work-item.
#include <cstring>
#include <random>

#include <fmt/format.h>

#include "tests/emulator/differential/hosts.hpp"
#include "tests/support/opencl.hpp"
#include "tests/support/seeds.hpp"

namespace gcnkit::test {
namespace {

class NarrowProgram {
 public:
  static constexpr unsigned items = 17 * wave_size;  // enough to be optimised

  explicit NarrowProgram(unsigned seed) : random_(seed) {
    for (uint8_t& byte : in) byte = below(3) == 0 ? std::array{0, 0x7f, 0x80, 0xff}[below(4)] : below(256);
    uniform = random_();
    source = "kernel void k(global const uchar* in, global uchar* out, uint uniform) {\n  uint i = get_global_id(0);\n";
    for (unsigned area = 0; area < areas; ++area) add_store(area);
    source += "}\n";
  }

  std::string source;
  uint32_t uniform = 0;
  std::vector<uint8_t> in = std::vector<uint8_t>(size_t{4} * items);
  std::vector<uint8_t> expected = std::vector<uint8_t>(size_t{areas} * area_bytes, 0xa5);

 private:
  static constexpr unsigned areas = 6, area_bytes = 8 * items;

  struct Narrow {
    const char* name;
    unsigned bytes;
    bool is_signed;

    int64_t cut(uint64_t value) const {
      const unsigned spare = 64 - 8 * bytes;
      return is_signed ? static_cast<int64_t>(value << spare) >> spare : static_cast<int64_t>(value << spare >> spare);
    }
  };

  /// Its type is long, and its value fits 32 bits.
  struct Expression {
    std::string text;
    std::function<int64_t(unsigned item)> value;
  };

  unsigned below(unsigned bound) { return random_() % bound; }
  Narrow narrow() {
    constexpr Narrow types[] = {{"char", 1, true},    {"uchar", 1, false}, {"short", 2, true},
                                {"ushort", 2, false}, {"short", 2, true},  {"int", 4, true}};
    return types[below(std::size(types))];
  }

  Expression leaf() {
    const Narrow type = narrow();
    if (below(3) == 0) {
      return {fmt::format("(long)({})uniform", type.name), [=, this](unsigned) { return type.cut(uniform); }};
    }
    if (const int64_t constant = type.cut(random_()); below(4) == 0) {
      return {fmt::format("({}L)", constant), [=](unsigned) { return constant; }};
    }
    return {fmt::format("(long)((global const {}*)in)[i]", type.name), [=, this](unsigned item) {
              uint64_t bits = 0;
              std::memcpy(&bits, &in[item * type.bytes], type.bytes);
              return type.cut(bits);
            }};
  }

  Expression expression(unsigned depth) {
    if (depth == 0) return leaf();
    const Expression a = expression(depth - 1), b = expression(below(depth));
    const int shift = std::array{1, 7, 8, 15, 16, 17, 24, 32}[below(8)];
    const Narrow type = narrow();
    const auto with = [&](const char* form, int64_t (*meaning)(int64_t, int64_t, int)) {
      return Expression{
          fmt::format("(long)({})({})", type.name, fmt::format(fmt::runtime(form), a.text, b.text, shift)),
          [=](unsigned item) { return type.cut(meaning(a.value(item), b.value(item), shift)); }};
    };
    switch (below(10)) {
      case 0: return with("{0} + {1}", [](int64_t x, int64_t y, int) { return x + y; });
      case 1: return with("({0} + {1} + 1) >> 1", [](int64_t x, int64_t y, int) { return (x + y + 1) >> 1; });
      case 2: return with("{0} ^ {1} >> {2}", [](int64_t x, int64_t y, int n) { return x ^ y >> n; });
      case 3: return with("max({0}, {1})", [](int64_t x, int64_t y, int) { return std::max(x, y); });
      case 4:
        return with("clamp({0} - {1}, 0L, 255L)",
                    [](int64_t x, int64_t y, int) { return std::clamp<int64_t>(x - y, 0, 255); });
      case 5:
        return with("clamp({0} + {1}, -32768L, 32767L)",
                    [](int64_t x, int64_t y, int) { return std::clamp<int64_t>(x + y, -32768, 32767); });
      case 6: return with("{0} / {2} - {1}", [](int64_t x, int64_t y, int n) { return x / n - y; });
      default: return with("{0} * {1} >> {2}", [](int64_t x, int64_t y, int n) { return x * y >> n; });
    }
  }

  /// In every work-item, or in one of each few.
  void add_store(unsigned area) {
    const Expression stored = expression(1 + below(3));
    const Narrow type = narrow();
    const unsigned stride = 1 + below(2), period = std::array{1, 1, 2, 16, 16, 64}[below(6)], chosen = below(period);
    source += fmt::format("  if (get_local_id(0) % {} == {}) ((global {}*)(out + {}))[{} * i] = {};\n", period, chosen,
                          type.name, area * area_bytes, stride, stored.text);
    for (unsigned item = chosen; item < items; item += period) {
      const int64_t value = stored.value(item);
      std::memcpy(&expected[area * area_bytes + stride * item * type.bytes], &value, type.bytes);
    }
  }

  std::mt19937 random_;
};

GCNKIT_ON_EACH_HOST(NarrowOpenCl);

TEST_P(NarrowOpenCl, AgreesWithPlainArithmetic) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  constexpr std::array targets{"gfx900", "gfx803", "gfx90a", "gfx701", "gfx942", "gfx950"};
  const auto [first, last] = seeds_or("1-6");
  for (unsigned seed = first; seed <= last; ++seed) {
    const NarrowProgram program(seed);
    const char* target = targets[seed % targets.size()];
    const CodeObject code =
        assemble(program.source, {.target = Target::parse(target), .compiler_options = {"-w"}}, "narrow.cl");
    const auto out = device().upload(std::vector<uint8_t>(program.expected.size(), 0xa5));
    device().load(code).kernel().launch({.grid = {NarrowProgram::items}, .group = {wave_size}},
                                        device().upload(program.in), out, program.uniform);
    EXPECT_TRUE(out.download() == program.expected) << "seed " << seed << " for " << target << "\n" << program.source;
  }
}

}  // namespace
}  // namespace gcnkit::test
