// The launches of the kernels in held_out/.
#include "problem.hpp"

namespace bench {

std::span<const Entry> held_out_problems() {
  static const std::vector<Entry> entries{
      {"swiglu",
       [](Size size) {
         const uint32_t w = 1376, n = w * size(1000, 16'000);
         return Problem{row(n), floats(n), {noise(2 * n, -4, 4), w, n}};
       }},
      {"quantised_matvec",
       [](Size size) {
         const uint32_t each = 512, h = size(2000, 32'000);
         return Problem{workgroups(h), floats(h), {indices(each * h), noise(each * h / 8), noise(8 * each), each}};
       }},
      {"batch_norm",
       [](Size size) {
         const uint32_t c = 96, area = 56 * 56, n = c * area * size(8, 100);
         return Problem{row(n), floats(n), {noise(n), noise(c), noise(c, 0.5, 2), c, area, n}};
       }},
      {"arg_max",
       [](Size size) {
         const uint32_t w = 5003, h = size(600, 8000);
         return Problem{workgroups(h), words(h), {noise(w * h), w}};
       }},
      {"im2col",
       [](Size size) {
         const uint32_t w = size(1400, 5000), h = size(1000, 3600);
         return Problem{tiles(w / 2, h / 2, 32), floats(9 * w * h / 4), {noise(w * h), w, h}};
       }},
      {"lstm_cell",
       [](Size size) {
         const uint32_t n = size(400'009, 8'000'009);
         return Problem{row(n), floats(2 * n), {noise(4 * n, -3, 3), noise(n), n}};
       }},
      {"window_attention",
       [](Size size) {
         const uint32_t n = size(20'011, 1'000'003), window = 32;
         return Problem{
             row(n), floats(8 * n), {noise(8 * n), noise(8 * (n + window)), noise(8 * (n + window)), window, n}};
       }},
      {"forest",
       [](Size size) {
         const uint32_t n = size(20'011, 1'000'003), trees = 40;
         return Problem{row(n), floats(n), {noise(16 * n), pixels(64 * trees, 16), noise(128 * trees), trees, n}};
       }},
      {"median",
       [](Size size) {
         const uint32_t w = size(1280, 7680), h = size(720, 4320);
         return Problem{tiles(w, h), bytes(w * h), {pixels(w * h), w, h}};
       }},
      {"video_to_rgb",
       [](Size size) {
         const uint32_t w = size(1920, 7680), h = size(1080, 4320);
         return Problem{tiles(w, h, 32), words(w * h), {pixels(w * h), pixels(w * h / 2), w, h}};
       }},
      {"bilateral",
       [](Size size) {
         const uint32_t w = size(320, 1920), h = size(200, 1080);
         return Problem{tiles(w, h), floats(w * h), {noise(w * h, 0, 1), 3U, w, h}};
       }},
      {"block_transform",
       [](Size size) {
         const uint32_t w = size(1280, 7680), h = size(720, 4320);
         return Problem{tiles(w, h), floats(w * h), {noise(w * h), noise(64), w}};
       }},
      {"turn_picture",
       [](Size size) {
         const uint32_t w = size(1920, 7680), h = size(1080, 4320);
         return Problem{tiles(w, h), words(w * h), {indices(w * h), 56'756U, 32'768U, w, h}};
       }},
      {"hough",
       [](Size size) {
         const uint32_t w = size(640, 3840), h = size(480, 2160), count = 60;
         return Problem{tiles(w, h), words(count * (w + h)), {pixels(w * h), pixels(2 * count), count, w, h}};
       }},
      {"clouds",
       [](Size size) {
         const uint32_t w = size(800, 5000), h = size(600, 3500);
         return Problem{tiles(w, h), floats(w * h), {w, h}};
       }},
      {"biquad",
       [](Size size) {
         const uint32_t n = size(2000, 100'000), length = size(1000, 400);
         return Problem{row(n), floats(n * length), {noise<int16_t>(n * length, -32'000, 32'000), length, n}};
       }},
      {"maxwell",
       [](Size size) {
         const uint32_t n = size(100, 240), values = 3 * n * n * n;
         return Problem{tiles(n, n * n, 32), floats(values), {noise(values), noise(values), n}};
       }},
      {"mesh_flux",
       [](Size size) {
         const uint32_t n = size(200'003, 4'000'037);
         return Problem{row(n), floats(2 * n), {noise(n, 1, 2), noise(n), indices(3 * n, 1.05 * n), noise(3 * n), n}};
       }},
      {"kepler",
       [](Size size) {
         const uint32_t n = size(50'021, 4'000'037);
         return Problem{row(n), doubles(n), {noise<double>(n, 0, 6.28), noise<double>(n, 0, 0.7), n}};
       }},
      {"populations",
       [](Size size) {
         const uint32_t n = size(20'011, 2'000'003);
         return Problem{row(n), floats(2 * n), {noise(2 * n, 0.5, 2), 200U, n}};
       }},
      {"binomial_tree",
       [](Size size) {
         const uint32_t n = size(200, 10'000);
         return Problem{workgroups(n), floats(n), {noise(n, 80, 120), 100.0F}};
       }},
      {"cholesky",
       [](Size size) {
         const uint32_t n = size(100'003, 1'500'007);
         return Problem{row(n), floats(25 * n), {noise(25 * n), n}};
       }},
      {"deposit",
       [](Size size) {
         const uint32_t n = size(400'009, 8'000'009), side = 512;
         return Problem{row(n), words(side * side), {indices(2 * n, 256 * (side - 1)), side, n}};
       }},
      {"eliminate",
       [](Size size) {
         const uint32_t n = size(1300, 4500);
         return Problem{tiles(n, n), doubles(n * n), {noise<double>(n * n, 1, 2), 100U, n}};
       }},
      {"chacha",
       [](Size size) {
         const uint32_t n = size(60'013, 2'000'003);
         return Problem{row(n), words(16 * n), {indices(16), n}};
       }},
      {"hash_probe",
       [](Size size) {
         const uint32_t n = size(400'009, 16'000'057);
         return Problem{row(n), words(n), {indices(65'536, 1000), indices(n, 1000), 400U, n}};
       }},
      {"find_pattern",
       [](Size size) {
         const uint32_t n = size(2'000'003, 64'000'031), length = 8;
         return Problem{row(n), bytes(n), {pixels(n + length, 4), pixels(length, 4), length, n}};
       }},
      {"hamming",
       [](Size size) {
         const uint32_t n = size(20'011, 500'009), count = 500;
         return Problem{row(n), words(n), {indices(4 * n), indices(4 * count), count, n}};
       }},
      {"compact",
       [](Size size) {
         const uint32_t groups = size(4000, 100'000);
         return Problem{workgroups(groups), words(256 * groups), {indices(256 * groups, 1000), 300U}};
       }},
      {"base64",
       [](Size size) {
         const uint32_t n = size(1'000'003, 24'000'001);
         return Problem{row(n), bytes(4 * n), {pixels(3 * n), n}};
       }},
      {"revenue",
       [](Size size) {
         const uint32_t n = size(3'000'017, 60'000'011), groups = size(64, 2048);
         return Problem{workgroups(groups),
                        words(512 * groups),
                        {noise<uint16_t>(n, 0, 7 * 365), pixels(n, 11), indices(n, 1e7), 2U, n}};
       }},
      {"merge_sorted",
       [](Size size) {
         const uint32_t n = size(600'004, 12'000'004);
         return Problem{row(n / 4), words(2 * n), {rising(n, 100), rising(n, 100), n}};
       }},
  };
  return entries;
}

}  // namespace bench
