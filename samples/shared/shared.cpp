#include <numeric>

#include "sample.hpp"

extern const std::string_view shared_source;

void samples::shared(Run& run) {
  const gcnkit::Module module = run.load(shared_source, "shared.s");
  const auto check = [&](std::string_view name, uint32_t work_items, const std::vector<uint32_t>& expected) {
    const auto out = run.device.allocate<uint32_t>(expected.size());
    const auto time = module.kernel(name).launch({.grid = {work_items}}, out).wait();
    expect_equal(name, out.download(), expected);
    run.passed(name, time);
  };

  std::vector<uint32_t> counting(256);
  std::iota(counting.begin(), counting.end(), 0);
  check("shared_sum", 512, std::vector<uint32_t>(512, 511 * 512 / 2));
  check("constant_offsets", 128, counting);
  check("same_element", 128, std::vector<uint32_t>(128, 100));
}
