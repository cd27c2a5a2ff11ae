// The launches of the kernels in held_out/.
#include "problem.hpp"

namespace bench {

std::span<const Entry> held_out_problems() {
  static const std::vector<Entry> entries{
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
