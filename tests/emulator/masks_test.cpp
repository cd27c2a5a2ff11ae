// The lifter reasons about EXEC across branches and loops. Random programs that do little but juggle masks must give
// what a model of one wave gives. GCNKIT_TEST_SEEDS=FIRST-LAST runs more than the usual few.
#include <array>
#include <functional>
#include <random>

#include <fmt/format.h>

#include "tests/support/devices.hpp"
#include "tests/support/seeds.hpp"

namespace gcnkit {
namespace {

struct WaveModel {
  static constexpr unsigned exec = 0;

  template <class Visit>
  void each_active(Visit visit) const {
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      if ((masks[exec] >> lane & 1) != 0) visit(lane);
    }
  }

  std::array<uint64_t, 6> masks{~uint64_t{0}};
  std::array<std::array<uint32_t, wave_size>, 4> values{};
  std::array<uint32_t, wave_size> memory{};
};

/// Instructions, and their meaning.
struct Fragment {
  std::string text;
  std::function<void(WaveModel&)> run = [](WaveModel&) {};
};

Fragment operator+(const Fragment& first, const Fragment& second) {
  return {first.text + second.text, [=](WaveModel& wave) {
            first.run(wave);
            second.run(wave);
          }};
}

class MaskJuggler {
 public:
  explicit MaskJuggler(unsigned seed) : random_(seed) {}

  Fragment program() {
    Fragment all = block(3, 0) + block(3, 0);
    for (unsigned value = 0; value < 4; ++value) {
      if (below(3) == 0) all = all + logic("or", 0, 0, 1 + below(5));
      all = all + add_to_memory(value);
    }
    return all;
  }

 private:
  unsigned below(unsigned bound) { return random_() % bound; }
  static std::string mask(unsigned index) { return index == 0 ? "exec" : fmt::format("m{}x", index); }

  static Fragment logic(const std::string& name, unsigned to, unsigned a, unsigned b) {
    return {fmt::format("s_{}_b64 {}, {}, {}\n", name, mask(to), mask(a), mask(b)), [=](WaveModel& wave) {
              const uint64_t x = wave.masks[a], y = wave.masks[b];
              wave.masks[to] = name == "and" ? x & y : name == "or" ? x | y : name == "xor" ? x ^ y : x & ~y;
            }};
  }

  Fragment compare(unsigned to) {
    const unsigned value = below(4);
    const uint32_t bound = random_();
    return {fmt::format("v_mov_b32 t, {}\nv_cmp_lt_u32 {}, x[{}], t\n", bound, mask(to), value), [=](WaveModel& wave) {
              uint64_t result = 0;
              wave.each_active([&](unsigned lane) { result |= uint64_t{wave.values[value][lane] < bound} << lane; });
              wave.masks[to] = result;
            }};
  }

  static Fragment add_to_memory(unsigned value) {
    return {fmt::format("global_atomic_add at, x[{}], out\n", value), [=](WaveModel& wave) {
              wave.each_active([&](unsigned lane) { wave.memory[lane] += wave.values[value][lane]; });
            }};
  }

  Fragment arithmetic() {
    const unsigned to = below(4), a = below(4), b = below(4), chooser = 1 + below(5), other = below(wave_size);
    const auto write = [&](const std::string& text, auto result) {
      return Fragment{text, [=](WaveModel& wave) {
                        const WaveModel before = wave;
                        wave.each_active([&](unsigned lane) { wave.values[to][lane] = result(before, lane); });
                      }};
    };
    switch (below(8)) {
      case 0:
        return write(fmt::format("v_readlane_b32 word, x[{}], {}\nv_mov_b32 x[{}], word\n", a, other, to),
                     [=](const WaveModel& wave, unsigned) { return wave.values[a][other]; });
      case 1:
        return write(fmt::format("v_cndmask_b32 x[{}], x[{}], x[{}], {}\n", to, a, b, mask(chooser)),
                     [=](const WaveModel& wave, unsigned lane) {
                       return wave.values[(wave.masks[chooser] >> lane & 1) != 0 ? b : a][lane];
                     });
      case 2: return add_to_memory(a);
      default:
        return write(fmt::format("v_mul_lo_u32 t, x[{}], odd\nv_add3_u32 x[{}], t, x[{}], at\n", a, to, b),
                     [=](const WaveModel& wave, unsigned lane) {
                       return wave.values[a][lane] * 0x9e3779b1 + wave.values[b][lane] + 4 * lane;
                     });
    }
  }

  Fragment unless_empty(const Fragment& body) {
    return {fmt::format("s_cbranch_execz l{0}\n{1}l{0}:\n", ++labels_, body.text), [=](WaveModel& wave) {
              if (wave.masks[0] != 0) body.run(wave);
            }};
  }

  /// Ends after a few turns, or when no lane is left.
  Fragment loop(const Fragment& body, unsigned depth) {
    return {
        fmt::format("s_mov_b32 turns[{2}], limit\nl{0}:\n{1}s_cbranch_execz e{0}\ns_sub_u32 turns[{2}], turns[{2}], 1\n"
                    "s_cbranch_scc0 l{0}\ne{0}:\n",
                    ++labels_, body.text, depth),
        [=](WaveModel& wave) {
          for (int turn = 0; turn <= 3 && (turn == 0 || wave.masks[0] != 0); ++turn) body.run(wave);
        }};
  }

  /// Mostly the patterns of a compiler, with a stray operation now and then.
  Fragment block(unsigned length, unsigned depth) {
    Fragment all;
    while (length-- > 0) {
      const unsigned own = 1 + depth, test = 4 + below(2);
      const unsigned choice = below(depth < 3 ? 12 : 6);
      if (choice == 0) {
        const char* name = std::array{"and", "or", "xor", "andn2"}[below(4)];
        const unsigned to = below(6), a = below(6);
        all = all + logic(name, to, a, below(6));
      } else if (choice < 6) {
        all = all + arithmetic();
      } else if (const Fragment body = block(2, depth + 1); choice < 9) {
        all = all + compare(test) + logic("and", own, 0, 0) + logic("and", 0, 0, test) + unless_empty(body) +
              logic("or", 0, 0, own);
      } else if (choice < 11) {
        const Fragment leave = compare(test) + logic("or", own, own, test) + logic("andn2", 0, 0, own);
        all = all + logic("xor", own, own, own) + loop(body + leave, depth) + logic("or", 0, 0, own);
      } else {
        all = all + loop(body, depth);
      }
    }
    return all;
  }

  std::mt19937 random_;
  unsigned labels_ = 0;
};

constexpr std::string_view before_the_juggling = R"(
.kernel juggle
.args out: u32*, odd: u32, limit: u32
.group 64
.sgpr m1x[2], m2x[2], m3x[2], m4x[2], m5x[2], turns[3], word
.vgpr x[4], t, at
  v_lshlrev_b32 at, 2, local_id_x
.irp m, m1x, m2x, m3x, m4x, m5x
  s_mov_b64 \m, 0
.endr
.irp i, 0, 1, 2, 3
  v_add_u32 t, \i, at
  v_mul_lo_u32 x[\i], t, odd
.endr
)";

GCNKIT_ON_EACH_DEVICE(Masks);

TEST_P(Masks, RandomJugglingAgreesWithAModelOfTheWave) {
  const auto [first, last] = test::seeds_or("1-25");
  for (unsigned seed = first; seed <= last; ++seed) {
    const Fragment program = MaskJuggler(seed).program();
    WaveModel wave;
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      for (unsigned i = 0; i < 4; ++i) wave.values[i][lane] = (4 * lane + i) * 0x9e3779b1;
    }
    program.run(wave);
    const auto out = device().allocate<uint32_t>(wave_size);
    const Module module = device().load(assemble(fmt::format("{}{}.end_kernel", before_the_juggling, program.text)));
    module.kernel().launch({.grid = {wave_size}, .timeout = Seconds(20)}, out, 0x9e3779b1U, 3);
    EXPECT_TRUE(std::ranges::equal(out.download(), wave.memory)) << "seed " << seed << "\n" << program.text;
  }
}

}  // namespace
}  // namespace gcnkit
