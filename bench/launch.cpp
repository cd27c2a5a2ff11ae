// The C++ side of python_launch.py: gcnkit-bench-launch DEVICE vector_add.s COUNT BATCH
#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/gcnkit.hpp>

int main(int word_count, char** words) try {
  if (word_count != 5) throw gcnkit::Error("usage: gcnkit-bench-launch DEVICE SOURCE COUNT BATCH");
  const auto device = gcnkit::Device::open(gcnkit::parse_device(words[1]));
  const gcnkit::Kernel kernel = device.load(gcnkit::assemble_file(words[2], device.target())).kernel();
  const uint32_t count = std::stoul(words[3]), batch = std::stoul(words[4]);
  const std::vector ones(count, 1.0F);
  const auto a = device.upload(ones), b = device.upload(ones), total = device.upload(ones);
  auto best = gcnkit::Seconds::max();
  for (int round = 0; round < 9; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (uint32_t i = 0; i < batch; ++i) kernel.launch({.grid = {count}}, a, b, total, count).wait();
    best = std::min<gcnkit::Seconds>(best, std::chrono::steady_clock::now() - start);
  }
  fmt::print("{:>10} {:<8} {:12.1f} us\n", count, "C++", 1e6 * best.count() / batch);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
