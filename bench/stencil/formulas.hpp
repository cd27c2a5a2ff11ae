// The formulas of the benchmark, each as text for gcnkit and as C++ for the plain loops.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#ifdef __CUDACC__
#define BENCH_INLINE __host__ __device__ __forceinline__
#define BENCH_UNROLL _Pragma("unroll")
#else
#define BENCH_INLINE [[gnu::always_inline]] inline
#define BENCH_UNROLL _Pragma("GCC unroll 256")
#endif

namespace bench {

/// `previous` is overwritten by the next value of u, as is usual in a wave solver.
enum Array : uint8_t { u, v, c, previous };

inline std::string exactly(float value) { return "(" + std::to_string(value * 0x1p40) + " / 1099511627776)"; }

/// In C++, `at(array, z, y, x)` reads a neighbour. Two axes are z and x.
template <int Axes, int Reach, int Fields = 1, bool Periodic = false>
struct FormulaShape {
  static constexpr int axes = Axes, reach = Reach, fields = Fields;
  static constexpr bool is_periodic = Periodic, has_previous = false, has_constant = false;
  /// The range of the starting values.
  static constexpr float low = 0, high = 1;
};

template <int Axes, int Order>
struct Wave : FormulaShape<Axes, Order / 2> {
  static constexpr bool has_previous = true, has_constant = true;
  static constexpr float low = -0.5F, high = 0.5F;

  BENCH_INLINE static constexpr float weight(int distance) {
    constexpr float weights[][5] = {
        {-2, 1}, {-2.5F, 4.F / 3, -1.F / 12}, {-205.F / 72, 1.6F, -0.2F, 8.F / 315, -1.F / 560}};
    return weights[Order / 4][distance];
  }

  static std::string text() {
    std::string sum = exactly(Axes * weight(0)) + " * u";
    for (int distance = 1; distance <= Order / 2; ++distance) {
      const auto pair = [&](const std::string& before, const std::string& after) {
        const std::string rest = std::to_string(distance) + after + "]";
        return "(u[" + before + "-" + rest + " + u[" + before + rest + ")";
      };
      const std::string ring = Axes == 2 ? pair("", ",0") + " + " + pair("0,", "")
                                         : pair("", ",0,0") + " + " + pair("0,0,", "") + " + " + pair("0,", ",0");
      sum = Order == 2 ? ring + " + " + sum : sum + " + " + exactly(weight(distance)) + " * (" + ring + ")";
    }
    return "u = 2*u - previous + c * (" + sum + ")\nprevious = u";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    float sum = Axes * weight(0) * at(u);
    BENCH_UNROLL
    for (int k = 1; k <= Order / 2; ++k) {
      const float ring = (at(u, -k, 0, 0) + at(u, k, 0, 0)) + (at(u, 0, 0, -k) + at(u, 0, 0, k));
      sum += weight(k) * (Axes == 2 ? ring : ring + (at(u, 0, -k, 0) + at(u, 0, k, 0)));
    }
    next[u] = 2 * at(u) - at(previous) + at(c) * sum;
  }
};

struct GrayScott : FormulaShape<2, 1, 2, true> {
  static std::string text() {
    return "let r = u*v*v\n"
           "u = u + 0.16 * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u) - r + 0.035 * (1 - u)\n"
           "v = v + 0.08 * (v[-1,0] + v[1,0] + v[0,-1] + v[0,1] - 4*v) + r - 0.095 * v";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    const auto laplacian = [&](Array a) {
      return at(a, -1, 0, 0) + at(a, 1, 0, 0) + at(a, 0, 0, -1) + at(a, 0, 0, 1) - 4 * at(a);
    };
    const float r = at(u) * at(v) * at(v);
    next[u] = at(u) + 0.16F * laplacian(u) - r + 0.035F * (1 - at(u));
    next[v] = at(v) + 0.08F * laplacian(v) + r - 0.095F * at(v);
  }
};

struct Life : FormulaShape<2, 1, 1, true> {
  static std::string text() {
    return "let n = u[-1,-1] + u[-1,0] + u[-1,1] + u[0,-1] + u[0,1] + u[1,-1] + u[1,0] + u[1,1]\n"
           "u = n > 2.5 && n < 3.5 || u > 0.5 && n > 1.5 && n < 3.5";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    const float n = at(u, -1, 0, -1) + at(u, -1, 0, 0) + at(u, -1, 0, 1) + at(u, 0, 0, -1) + at(u, 0, 0, 1) +
                    at(u, 1, 0, -1) + at(u, 1, 0, 0) + at(u, 1, 0, 1);
    next[u] = (n < 3.5F) & ((n > 2.5F) | ((at(u) > 0.5F) & (n > 1.5F))) ? 1 : 0;
  }
};

/// Perona and Malik's diffusion, which spares the edges in a picture.
struct Denoise : FormulaShape<2, 1> {
  static std::string text() {
    return "let n = u[-1,0] - u\nlet s = u[1,0] - u\nlet w = u[0,-1] - u\nlet e = u[0,1] - u\n"
           "u = u + 0.2 * (n / (1 + 9*n*n) + s / (1 + 9*s*s) + w / (1 + 9*w*w) + e / (1 + 9*e*e))";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    const auto flow = [&](int z, int x) {
      const float rise = at(u, z, 0, x) - at(u);
      return rise / (1 + 9 * rise * rise);
    };
    next[u] = at(u) + 0.2F * (flow(-1, 0) + flow(1, 0) + flow(0, -1) + flow(0, 1));
  }
};

/// The mean of a cube of 27 cells.
struct Blur : FormulaShape<3, 1> {
  static std::string text() {
    std::string sum;
    for (int i = 0; i < 27; ++i) {
      sum += (i == 0 ? "u[" : " + u[") + std::to_string(i / 9 - 1) + "," + std::to_string(i / 3 % 3 - 1) + "," +
             std::to_string(i % 3 - 1) + "]";
    }
    return "u = (" + sum + ") * (1 / 27)";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    float sum = at(u, -1, -1, -1);
    BENCH_UNROLL
    for (int i = 1; i < 27; ++i) sum += at(u, i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1);
    next[u] = sum * (1.F / 27);
  }
};

/// Burgers' equation on a ring, with differences of the fourth order.
struct Burgers : FormulaShape<1, 2, 1, true> {
  static std::string text() {
    return "u = u - 0.01 * u * (8 * (u[1] - u[-1]) - (u[2] - u[-2])) + 0.02 * (16 * (u[1] + u[-1]) - (u[2] + u[-2]) - "
           "30*u)";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    const auto n = [&](int x) { return at(u, 0, 0, x); };
    next[u] = n(0) - 0.01F * n(0) * (8 * (n(1) - n(-1)) - (n(2) - n(-2))) +
              0.02F * (16 * (n(1) + n(-1)) - (n(2) + n(-2)) - 30 * n(0));
  }
};

/// A weighted mean of a square or a cube, whose weights fall with the distance.
template <int Axes, int Reach>
struct Smooth : FormulaShape<Axes, Reach> {
  static constexpr int side = 2 * Reach + 1, count = side * side * (Axes == 3 ? side : 1);

  struct Tap {
    int z, y, x;
    float weight;
  };

  BENCH_INLINE static constexpr Tap tap(int i) {
    const int z = i / (count / side) - Reach, y = Axes == 3 ? i / side % side - Reach : 0, x = i % side - Reach;
    return {z, y, x, static_cast<float>(4 * Reach * Reach - z * z - y * y - x * x) / (4.F * Reach * Reach * count)};
  }

  static std::string text() {
    std::string sum;
    for (int i = 0; i < count; ++i) {
      const auto [z, y, x, weight] = tap(i);
      sum += (i == 0 ? "" : " + ") + exactly(weight) + " * u[" + std::to_string(z) + "," +
             (Axes == 3 ? std::to_string(y) + "," : "") + std::to_string(x) + "]";
    }
    return "u = " + sum;
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    float sum = 0;
    BENCH_UNROLL
    for (int i = 0; i < count; ++i) sum += tap(i).weight * at(u, tap(i).z, tap(i).y, tap(i).x);
    next[u] = sum;
  }
};

// The rest, and the last Smooth, were set aside. No schedule was tuned to them.

/// Heat in a body whose conductivity varies.
struct Heat : FormulaShape<3, 1> {
  static constexpr bool has_constant = true;

  static std::string text() {
    return "u = u + c * (u[-1,0,0] + u[1,0,0] + u[0,-1,0] + u[0,1,0] + u[0,0,-1] + u[0,0,1] - 6*u)";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    next[u] = at(u) + at(c) * (at(u, -1, 0, 0) + at(u, 1, 0, 0) + at(u, 0, -1, 0) + at(u, 0, 1, 0) + at(u, 0, 0, -1) +
                               at(u, 0, 0, 1) - 6 * at(u));
  }
};

/// FitzHugh and Nagumo's excitable medium.
struct Nerve : FormulaShape<2, 1, 2> {
  static std::string text() {
    return "u = u + 0.2 * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u) + 0.05 * (u - u*u*u - v)\n"
           "v = v + 0.004 * (u - 0.5*v)";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    const float laplacian = at(u, -1, 0, 0) + at(u, 1, 0, 0) + at(u, 0, 0, -1) + at(u, 0, 0, 1) - 4 * at(u);
    next[u] = at(u) + 0.2F * laplacian + 0.05F * (at(u) - at(u) * at(u) * at(u) - at(v));
    next[v] = at(v) + 0.004F * (at(u) - 0.5F * at(v));
  }
};

/// Swift and Hohenberg's equation of convection rolls, with a biharmonic term.
struct Rolls : FormulaShape<2, 2, 1, true> {
  static std::string text() {
    return "let near = u[-1,0] + u[1,0] + u[0,-1] + u[0,1]\nlet skew = u[-1,-1] + u[-1,1] + u[1,-1] + u[1,1]\n"
           "let far = u[-2,0] + u[2,0] + u[0,-2] + u[0,2]\nu = u + 0.02 * (6*near - 2*skew - far - 12.7*u - u*u*u)";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    const auto n = [&](int z, int x) { return at(u, z, 0, x); };
    const float near = n(-1, 0) + n(1, 0) + n(0, -1) + n(0, 1), skew = n(-1, -1) + n(-1, 1) + n(1, -1) + n(1, 1);
    const float far = n(-2, 0) + n(2, 0) + n(0, -2) + n(0, 2);
    next[u] = at(u) + 0.02F * (6 * near - 2 * skew - far - 12.7F * at(u) - at(u) * at(u) * at(u));
  }
};

/// Travel times, by Godunov's scheme for the eikonal equation.
struct Eikonal : FormulaShape<2, 1> {
  static constexpr bool has_constant = true;

  static std::string text() {
    return "let a = min(u[-1,0], u[1,0])\nlet b = min(u[0,-1], u[0,1])\nlet gap = min(abs(a - b), c)\n"
           "u = min(u, min(a, b) + 0.5 * (gap + sqrt(2*c*c - gap*gap)))";
  }

  template <class At>
  BENCH_INLINE static void step(const At& at, float* next) {
    const auto least = [](float a, float b) { return a < b ? a : b; };
    const float a = least(at(u, -1, 0, 0), at(u, 1, 0, 0)), b = least(at(u, 0, 0, -1), at(u, 0, 0, 1));
    const float gap = least(fabsf(a - b), at(c));
    next[u] = least(at(u), least(a, b) + 0.5F * (gap + sqrtf(2 * at(c) * at(c) - gap * gap)));
  }
};

using Formulas =
    std::tuple<Wave<2, 2>, Wave<2, 4>, Wave<2, 8>, Wave<3, 2>, Wave<3, 4>, Wave<3, 8>, GrayScott, Life, Denoise, Blur,
               Burgers, Smooth<2, 6>, Smooth<3, 2>, Heat, Nerve, Rolls, Eikonal, Smooth<2, 5>>;
inline constexpr std::array formula_names{"wave2",      "wave4", "wave8",   "wave2", "wave4",   "wave8",
                                          "gray-scott", "life",  "denoise", "blur",  "burgers", "smooth13",
                                          "smooth5",    "heat",  "nerve",   "rolls", "eikonal", "smooth11"};

/// Calls `use` with the formula that has this place in Formulas.
template <class Use>
void with_formula(size_t number, Use use) {
  std::apply([&, i = size_t{0}](auto... formulas) mutable { ((i++ == number ? use(formulas) : void()), ...); },
             Formulas{});
}

/// What a plain loop is asked to do.
struct Job {
  size_t formula = 0;
  int depth = 1, height = 1, width = 1;
  std::vector<float> start{};  ///< of every field that changes
  std::vector<float> constant{};
  unsigned checked_steps = 0;
  unsigned timed_steps = 0;
};

struct Result {
  std::vector<float> checked;  ///< u after the checked steps
  double seconds = 0;          ///< of the timed steps, the median of three runs
};

/// A step at a time with OpenMP, in blocks of rows, built with -O3 for this processor.
Result step_natively(const Job& job, unsigned threads);
/// A step a launch in a CUDA graph. It is the best of threads that take one cell or four, in one plane or in many.
Result step_with_cuda(const Job& job);

}  // namespace bench
