#include <algorithm>

#include "sample.hpp"

extern const std::string_view scan_source;

namespace samples {
namespace {

/// The sums start afresh at each head, and at each multiple of `span`.
std::vector<uint32_t> scan_on_host(std::vector<uint32_t> values, std::span<const uint32_t> heads, size_t span) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (i % span != 0 && heads[i] == 0) values[i] += values[i - 1];
  }
  return values;
}

void scan_at_each_level(Run& run, const std::vector<uint32_t>& heads, bool segmented) {
  const uint32_t n = heads.size();
  const auto values = random_words(n, 1);
  const auto in = run.device.upload(values);
  const auto starts = run.device.upload(heads);
  const auto sums = run.device.allocate<uint32_t>(n);
  const gcnkit::Module module = run.load(scan_source, "scan.s", {{"SEGMENTED", segmented ? "1" : "0"}});
  const auto check = [&](std::string_view name, size_t span, uint32_t groups, const auto&... more) {
    const auto time = module.kernel(name).launch({.grid = {256 * groups}}, in, starts, sums, n, more...).wait();
    const std::string what = std::string(name) + (segmented ? ", segmented" : "");
    expect_equal(what, sums.download(), scan_on_host(values, heads, span));
    run.passed(what, time);
  };

  const uint32_t tiles = divide_up(n, 256);
  check("scan_waves", 64, tiles);
  check("scan_groups", 256, tiles);

  const uint32_t tiles_a_group = divide_up(tiles, module.kernel("scan_grid").residency().groups);
  const uint32_t groups = divide_up(tiles, tiles_a_group);
  const auto words = [&](size_t count) { return run.device.allocate<uint32_t>(count); };
  check("scan_grid", n, groups, tiles_a_group, words(groups), words(groups), barrier_state(run.device));
}

}  // namespace

void scan(Run& run) {
  std::vector<uint32_t> heads(run.size[0]);
  scan_at_each_level(run, heads, false);

  // The segments have all lengths, from one element to many workgroups.
  size_t at = 0;
  for (const uint32_t random : random_words(heads.size(), 2)) {
    at += 1 + (random >> 4) % (1U << random % 13);
    if (at >= heads.size()) break;
    heads[at] = 1;
  }
  scan_at_each_level(run, heads, true);
}

}  // namespace samples
