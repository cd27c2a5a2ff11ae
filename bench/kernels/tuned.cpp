// The launches of the kernels in tuned/.
#include "problem.hpp"

namespace bench {

std::span<const Entry> tuned_problems() {
  static const std::vector<Entry> entries{
      {"triad",
       [](Size size) {
         const uint32_t n = size(4'000'037, 32'000'037);
         return Problem{row(n), floats(n), {noise(n), noise(n), 3.0F, n}};
       }},
      {"axpy4",
       [](Size size) {
         const uint32_t n = size(1'000'037, 8'000'037);
         return Problem{row(n), floats(4 * n), {noise(4 * n), noise(4 * n), 3.0F, n}};
       }},
      {"leaky_relu",
       [](Size size) {
         const uint32_t n = size(4'000'037, 32'000'037);
         return Problem{workgroups(size(64, 2048)), floats(n), {noise(n), n}};
       }},
      {"grey",
       [](Size size) {
         const uint32_t n = size(4'000'037, 32'000'037);
         return Problem{row(n), bytes(n), {pixels(3 * n), n}};
       }},
      {"records",
       [](Size size) {
         const uint32_t n = size(1'000'037, 8'000'037);
         return Problem{row(n), floats(n), {noise(7 * n), n}};
       }},
      {"transpose",
       [](Size size) {
         const uint32_t w = size(2500, 7000), h = size(1500, 4500);
         return Problem{tiles(w, h), floats(w * h), {noise(w * h), w, h}};
       }},
      {"jacobi",
       [](Size size) {
         const uint32_t w = size(2500, 7000), h = size(1500, 4500);
         return Problem{tiles(w, h, 64), floats(w * h), {noise(w * h), w, h}};
       }},
      {"star25",
       [](Size size) {
         const uint32_t n = size(136, 400);
         return Problem{tiles(n, n, 32), floats(n * n * n), {noise(n * n * n), noise(5), n}};
       }},
      {"blur",
       [](Size size) {
         const uint32_t w = size(1920, 7000), h = size(1080, 4500);
         return Problem{tiles(w, h), bytes(w * h), {pixels(w * h), w, h}};
       }},
      {"fir",
       [](Size size) {
         const uint32_t n = size(500'037, 8'000'037), taps = 63;
         return Problem{row(n), floats(n), {noise(n + taps), noise(taps), taps, n}};
       }},
      {"lattice",
       [](Size size) {
         const uint32_t w = size(700, 2500), h = size(500, 1500);
         return Problem{tiles(w, h, 64), floats(9 * w * h), {noise(9 * w * h, 0.1, 0.2), w, h}};
       }},
      {"stencil",
       [](Size size) {
         const uint32_t w = size(1500, 5000), h = size(1000, 3500);
         return Problem{tiles(w, h), floats(w * h), {noise(w * h), noise(25), w, h}};
       }},
      {"matmul",
       [](Size size) {
         const uint32_t n = size(300, 1500);
         return Problem{tiles(n, n), floats(n * n), {noise(n * n), noise(n * n), n}};
       }},
      {"sgemm",
       [](Size size) {
         const uint32_t n = size(400, 2000);
         return Problem{tiles(n, n), floats(n * n), {noise(n * n), noise(n * n), n}};
       }},
      {"blocked_gemm",
       [](Size size) {
         const uint32_t n = size(448, 2560);
         return Problem{tiles(n / 4, n / 4), floats(n * n), {noise(n * n), noise(n * n), n}};
       }},
      {"matvec",
       [](Size size) {
         const uint32_t n = size(2000, 7000);
         return Problem{row(n), floats(n), {noise(n * n), noise(n), n}};
       }},
      {"vecmat",
       [](Size size) {
         const uint32_t n = size(1500, 5000);
         return Problem{row(n), doubles(n), {noise<double>(n * n), noise<double>(n), n}};
       }},
      {"softmax",
       [](Size size) {
         const uint32_t w = 3000, h = size(300, 8000);
         return Problem{workgroups(h), floats(w * h), {noise(w * h, -5, 5), w}};
       }},
      {"short_softmax",
       [](Size size) {
         const uint32_t w = 20, h = size(50'037, 1'000'037);
         return Problem{row(h), floats(w * h), {noise(w * h, -5, 5), w, h}};
       }},
      {"csr",
       [](Size size) {
         const uint32_t n = size(100'037, 1'000'037);
         return Problem{row(n), floats(n), {rising(n + 1, 32), indices(32 * n, n), noise(32 * n), noise(n), n}};
       }},
      {"gather",
       [](Size size) {
         const uint32_t n = size(250'037, 2'000'037), each = 9;
         return Problem{row(n), floats(n), {noise(n * each), indices(n * each, n), noise(n), each, n}};
       }},
      {"binary_search",
       [](Size size) {
         const uint32_t n = size(200'037, 8'000'037), length = 100'000;
         return Problem{row(n), words(n), {rising(length, 100), indices(n, 50 * length), length, n}};
       }},
      {"tables",
       [](Size size) {
         const uint32_t n = size(300'037, 8'000'037);
         return Problem{row(n), words(n), {indices(n), indices(1024), 10U, n}};
       }},
      {"chase",
       [](Size size) {
         const uint32_t n = size(100'037, 2'000'037);
         return Problem{row(n), words(n), {indices(n, n), 32U, n}};
       }},
      {"histogram",
       [](Size size) {
         const uint32_t n = size(4'000'037, 96'000'037);
         return Problem{workgroups(size(256, 2048)), words(256), {pixels(n), n}};
       }},
      {"tally",
       [](Size size) {
         const uint32_t n = size(1'000'037, 16'000'037), bins = 100'000;
         return Problem{row(n), words(bins), {indices(n, bins), n}};
       }},
      {"scatter_min",
       [](Size size) {
         const uint32_t n = size(1'000'037, 16'000'037);
         return Problem{row(n), words(n / 8), {indices(n, n >> 3), indices(n), n}};
       }},
      {"insertion_sort",
       [](Size size) {
         const uint32_t n = size(20'037, 1'000'037), length = 25;
         return Problem{row(n), floats(n), {noise(n * length), length, n}};
       }},
      {"reduce",
       [](Size size) {
         const uint32_t n = size(4'000'037, 48'000'037), groups = groups_for(n, 512);
         return Problem{workgroups(groups), floats(groups), {noise(n), n}};
       }},
      {"scan",
       [](Size size) {
         const uint32_t n = size(2'000'037, 16'000'037);
         return Problem{row(n), words(n), {indices(n, 1e6), n}};
       }},
      {"bitonic",
       [](Size size) {
         const uint32_t groups = size(500, 20'000);
         return Problem{workgroups(groups), words(512 * groups), {indices(512 * groups)}};
       }},
      {"gelu",
       [](Size size) {
         const uint32_t n = size(1'000'037, 32'000'037);
         return Problem{row(n), floats(n), {noise(n, -4, 4), n}};
       }},
      {"spectrum",
       [](Size size) {
         const uint32_t n = size(8'037, 500'037), length = 100;
         return Problem{row(n), floats(n), {noise(length), length, n}};
       }},
      {"nearest",
       [](Size size) {
         const uint32_t n = size(50'037, 1'000'037), count = 50;
         return Problem{row(n), floats(n), {noise(16 * n), noise(16 * count), count, n}};
       }},
      {"darts",
       [](Size size) {
         const uint32_t n = size(20'037, 1'000'037);
         return Problem{row(n), words(n), {300U, n}};
       }},
      {"modular_power",
       [](Size size) {
         const uint32_t n = size(100'037, 4'000'037);
         return Problem{row(n), words(n), {indices(n, 9e8), 998'244'351U, n}};
       }},
      {"collatz",
       [](Size size) {
         const uint32_t n = size(100'037, 4'000'037);
         return Problem{row(n), words(n), {n}};
       }},
      {"euclid",
       [](Size size) {
         const uint32_t n = size(200'037, 8'000'037);
         return Problem{row(n), words(n), {indices(n), indices(n), n}};
       }},
      {"materials",
       [](Size size) {
         const uint32_t n = size(300'037, 16'000'037);
         return Problem{row(n), floats(n), {noise(n, 0.5, 3), indices(n / 32 + 1, 3), n}};
       }},
      {"nbody", [](Size size) { return nbody_problem(size(4090, 135'000)); }},
      {"mandelbrot",
       [](Size size) {
         const uint32_t w = size(600, 4200), h = size(500, 3500);
         return Problem{tiles(w, h), words(w * h), {w, h, 3.0F / w, 256U}};
       }},
      {"options",
       [](Size size) {
         const uint32_t n = size(300'037, 8'000'037);
         return Problem{row(n),
                        doubles(n),
                        {noise<double>(n, 5, 30), noise<double>(n, 1, 100), noise<double>(n, 0.25, 10), 0.02, 0.3, n}};
       }},
      {"hash",
       [](Size size) {
         const uint32_t n = size(1'000'037, 8'000'037), length = 6;
         return Problem{row(n), words(n), {indices(n * length), length, n}};
       }},
      {"layer_norm",
       [](Size size) {
         const uint32_t w = 2304, h = size(900, 10'000);
         return Problem{workgroups(h), floats(w * h), {noise(w * h), noise(w), w}};
       }},
      {"adam",
       [](Size size) {
         const uint32_t n = size(1'500'007, 12'000'007);
         return Problem{row(n), floats(3 * n), {noise(n), noise(n), noise(n), noise(n, 0.1, 1), n}};
       }},
      {"rotary",
       [](Size size) {
         const uint32_t n = size(500'032, 16'000'000);
         return Problem{row(n), floats(2 * n), {noise(2 * n), n}};
       }},
      {"convolution",
       [](Size size) {
         const uint32_t c = 16, w = size(300, 1400), h = size(250, 1100);
         return Problem{tiles(w, h, 32), floats(w * h), {noise(c * w * h), noise(9 * c), c, w, h}};
       }},
      {"max_pool",
       [](Size size) {
         const uint32_t w = size(1200, 3500), h = size(900, 2500);
         return Problem{tiles(w, h, 32), floats(w * h), {noise(4 * w * h), w, h}};
       }},
      {"embedding",
       [](Size size) {
         const uint32_t bags = size(2000, 50'000), length = 20, rows = 30'000;
         return Problem{row(128 * bags),
                        floats(128 * bags),
                        {noise(128 * rows), indices(bags * length, rows), length, 128 * bags}};
       }},
      {"sobel",
       [](Size size) {
         const uint32_t w = size(1920, 7680), h = size(1080, 4320);
         return Problem{tiles(w, h, 32), floats(w * h), {pixels(w * h), w, h}};
       }},
      {"zoom",
       [](Size size) {
         const uint32_t w = size(1920, 7680), h = size(1080, 4320);
         return Problem{tiles(w, h), floats(w * h), {noise(w * h), 0.375F, w, h}};
       }},
      {"disparity",
       [](Size size) {
         const uint32_t w = size(400, 1920), h = size(300, 1080);
         return Problem{tiles(w, h, 32), words(w * h), {pixels(w * h), pixels(w * h), 24U, w, h}};
       }},
      {"ray_cast",
       [](Size size) {
         const uint32_t n = size(100, 400);
         return Problem{tiles(4 * n, 4 * n), words(16 * n * n), {pixels(n * n * n), n}};
       }},
      {"heat",
       [](Size size) {
         const uint32_t n = size(130, 300);
         return Problem{row(n * n * n), doubles(n * n * n), {noise<double>(n * n * n), n}};
       }},
      {"gram",
       [](Size size) {
         const uint32_t n = size(500, 2500), depth = 150;
         return Problem{tiles(n, n), floats(n * n), {noise(n * depth), depth, n}};
       }},
      {"tridiagonal",
       [](Size size) {
         const uint32_t n = size(20'011, 300'007), length = 60;
         return Problem{row(n), floats(2 * n * length), {noise(n * length, 3, 4), noise(n * length), length, n}};
       }},
      {"molecules",
       [](Size size) {
         const uint32_t n = size(30'011, 500'009), count = 48;
         return Problem{row(n), floats(n), {noise(4 * n), indices(n * count, n), count, n}};
       }},
      {"coulomb",
       [](Size size) {
         const uint32_t w = size(300, 1600), h = size(250, 1200), count = 200;
         return Problem{tiles(w, h), floats(w * h), {noise(4 * count, 0.1, 1), count, w, h}};
       }},
      {"fft",
       [](Size size) {
         const uint32_t groups = size(300, 20'000);
         return Problem{workgroups(groups), floats(1024 * groups), {noise(1024 * groups)}};
       }},
      {"frontier",
       [](Size size) {
         const uint32_t n = size(200'003, 2'000'003);
         return Problem{row(n), words(n), {rising(n + 1, 20), indices(20 * n, n), pixels(n, 12), n}};
       }},
      {"crc",
       [](Size size) {
         const uint32_t n = size(30'011, 500'009), length = 100;
         return Problem{row(n), words(n), {pixels(n * length), indices(256), length, n}};
       }},
      {"philox",
       [](Size size) {
         const uint32_t n = size(500'009, 8'000'009);
         return Problem{row(n), words(4 * n), {7U, n}};
       }},
      {"least_factor",
       [](Size size) {
         const uint32_t n = size(30'011, 2'000'003);
         return Problem{row(n), words(n), {1'000'001U, n}};
       }},
      {"edit_distance",
       [](Size size) {
         const uint32_t n = size(5'003, 300'007), length = 40;
         return Problem{row(n), words(n), {pixels(n * length, 4), pixels(length, 4), length, n}};
       }},
      {"group_by",
       [](Size size) {
         const uint32_t n = size(2'000'003, 32'000'011);
         return Problem{workgroups(size(64, 1024)), words(1024), {indices(n, 1024), indices(n, 1000), n}};
       }},
  };
  return entries;
}

}  // namespace bench
