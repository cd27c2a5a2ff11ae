#include <algorithm>
#include <cmath>
#include <cstring>

#include "contender.hpp"

namespace bench {
namespace {

class NativeNbody : public Launch {
 public:
  NativeNbody(const Problem& problem, unsigned threads)
      : bodies_(std::get<Input>(problem.arguments[0])),
        softening_(std::get<float>(problem.arguments[1])),
        pulls_(problem.output.bytes / sizeof(float)),
        threads_(threads) {}

  std::optional<double> run() override {
    const auto* body = static_cast<const float*>(bodies_.data.get());
    const size_t end = pulls_.size();
#pragma omp parallel for num_threads(threads_) schedule(dynamic, 256)
    for (size_t i = 0; i < end; i += 4) {
      float x = 0, y = 0, z = 0;
#pragma omp simd reduction(+ : x, y, z)
      for (size_t j = 0; j < end; j += 4) {
        const float dx = body[j] - body[i], dy = body[j + 1] - body[i + 1], dz = body[j + 2] - body[i + 2];
        const float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + softening_);
        const float strength = body[j + 3] * inverse * inverse * inverse;
        x += strength * dx;
        y += strength * dy;
        z += strength * dz;
      }
      std::ranges::copy(std::array{x, y, z}, &pulls_[i]);
    }
    return std::nullopt;
  }

  void write_output(std::span<const std::byte> bytes) override {
    std::memcpy(pulls_.data(), bytes.data(), bytes.size());
  }
  void read_output(std::span<std::byte> bytes) override { std::memcpy(bytes.data(), pulls_.data(), bytes.size()); }

 private:
  Input bodies_;
  float softening_;
  std::vector<float> pulls_;
  unsigned threads_;
};

}  // namespace

Contender native_contender(unsigned threads) {
  return [=](const std::string&, const Problem& problem) { return std::make_unique<NativeNbody>(problem, threads); };
}

}  // namespace bench
