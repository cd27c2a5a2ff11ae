#include "sample.hpp"

#include <cmath>
#include <random>

#include <fmt/core.h>

#include <gcnkit/assemble.hpp>

namespace samples {
namespace {

template <class T>
void compare(std::string_view what, std::span<const T> actual, std::span<const T> expected, double tolerance) {
  if (actual.size() != expected.size()) {
    throw gcnkit::KernelError(fmt::format("{}: {} values, not {}", what, actual.size(), expected.size()));
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(static_cast<double>(actual[i]) - expected[i]) <= tolerance) continue;
    throw gcnkit::KernelError(fmt::format("{}: element {} is {}, but C++ gives {}", what, i, actual[i], expected[i]));
  }
}

}  // namespace

gcnkit::Module Run::load(std::string_view source, std::string_view name,
                         const std::map<std::string, std::string>& definitions) const {
  const gcnkit::AssembleOptions options{
      .target = device.target(), .definitions = definitions, .warnings_are_errors = kernel_file.empty()};
  return device.load(kernel_file.empty() ? gcnkit::assemble(source, options, name)
                                         : gcnkit::assemble_file(kernel_file, options));
}

void Run::passed(std::string_view what, gcnkit::Seconds time) {
  report += fmt::format("{}: right, in {:.3f} ms\n", what, 1e3 * time.count());
}

std::vector<uint32_t> random_words(size_t count, uint32_t seed) {
  std::mt19937 generator(seed);
  std::vector<uint32_t> words(count);
  for (uint32_t& word : words) word = generator();
  return words;
}

std::vector<float> random_floats(size_t count, uint32_t seed) {
  const std::vector<uint32_t> words = random_words(count, seed);
  std::vector<float> floats(count);
  for (size_t i = 0; i < count; ++i) floats[i] = static_cast<float>(static_cast<int32_t>(words[i])) * 0x1p-31F;
  return floats;
}

void expect_equal(std::string_view what, std::span<const uint32_t> actual, std::span<const uint32_t> expected) {
  compare(what, actual, expected, 0);
}

void expect_close(std::string_view what, std::span<const float> actual, std::span<const float> expected,
                  float tolerance) {
  compare(what, actual, expected, tolerance);
}

}  // namespace samples
