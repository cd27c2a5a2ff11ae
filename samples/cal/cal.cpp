#include "sample.hpp"

extern const std::string_view cal_source;

void samples::cal(Run& run) {
  const uint32_t groups = run.size[0];
  const uint32_t threads = 256 * groups;
  const auto numbers = random_words(4 * size_t{threads}, 1);
  std::vector<uint32_t> mirrored(numbers.size()), from_last_wavefront(numbers.size()), totals(64);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const size_t thread = i / 4;
    mirrored[i] = numbers[4 * (thread ^ 255) + i % 4];
    from_last_wavefront[i] = numbers[4 * (thread | 192) + i % 4];
    totals[thread % 64] += numbers[i];
  }

  const gcnkit::Module module = run.load(cal_source, "cal.s");
  const auto words = [&](size_t count) { return run.device.allocate<uint32_t>(count); };
  const auto in = run.device.upload(numbers);
  const auto out = words(numbers.size());
  const auto sums = words(64);
  const gcnkit::LaunchOptions launch{.grid = {threads}};

  auto time =
      module.kernel("kernel_array").launch(launch, in, out, words(64 * groups), sums, barrier_state(run.device)).wait();
  expect_equal("slots", out.download(), mirrored);
  expect_equal("shared registers", sums.download(), totals);
  run.passed("kernel_array", time);

  time = module.kernel("broadcast").launch(launch, in, out).wait();
  expect_equal("broadcast", out.download(), from_last_wavefront);
  run.passed("broadcast", time);
}
