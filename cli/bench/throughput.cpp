// The benchmarks of memory and arithmetic.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>

#include <gcnkit/model.hpp>

#include "cli/bench/bench.hpp"

extern const std::string_view bench_instructions_source;
extern const std::string_view bench_memory_source;

namespace gcnkit::cli::bench {
namespace {

constexpr uint32_t group_size = 256;

/// Whether each of the first `count` words is what `expected` gives for its index.
bool holds(const Buffer<uint32_t>& buffer, size_t count, const auto& expected) {
  Words words(count);
  buffer.read(words);
  for (uint32_t i = 0; i < count; ++i) {
    if (words[i] != static_cast<uint32_t>(expected(i))) return false;
  }
  return true;
}

using Pair = std::array<uint64_t, 2>;

template <class T>
Pair to_bits(T a, T b) {
  Pair bits{};
  std::memcpy(&bits[0], &a, sizeof a);
  std::memcpy(&bits[1], &b, sizeof b);
  return bits;
}

template <class Operation>
Pair fibonacci(uint64_t links) {
  uint32_t a = 3, b = 5;
  for (; links > 0; --links) {
    a = Operation()(a, b);
    b = Operation()(b, a);
  }
  return to_bits(a, b);
}

/// Halving is exact, so this rounds as a fused multiply-add does.
template <class T>
Pair circle(uint64_t links) {
  T a = 3, b = 5;
  for (; links > 0; --links) {
    a += b / 2;
    b -= a / 2;
  }
  return to_bits(a, b);
}

struct Chain {
  std::string_view instruction;
  Pair (*after)(uint64_t links);  ///< a link is two instructions
};

constexpr Chain chains[] = {
    {"v_add_u32", fibonacci<std::plus<>>}, {"v_mul_lo_u32", fibonacci<std::multiplies<>>},
    {"v_fma_f32", circle<float>},          {"v_fma_f64", circle<double>},
    {"s_add_u32", fibonacci<std::plus<>>}, {"s_mul_i32", fibonacci<std::multiplies<>>},
};
constexpr uint32_t links_a_turn = 8;
constexpr uint32_t most_chains = 4;

Work chain_work(const Device& device, const Kernel& kernel, const Chain& chain, uint32_t count, uint32_t waves) {
  const auto values = device.allocate<Pair>(size_t{waves} * wave_size * most_chains);
  return {[=](uint32_t turns) {
            values.write(std::vector(values.size(), chain.after(0)));
            return kernel.launch({.grid = {waves * wave_size}}, values, turns).wait();
          },
          [=](uint32_t turns) {
            const auto right = std::ranges::count(values.download(), chain.after(uint64_t{turns} * links_a_turn));
            return right == int64_t{waves} * wave_size * count;
          }};
}

constexpr uint32_t chased_a_turn = 16, gathered_a_turn = 8;

/// The sum of the indices that a lane of `lds_bandwidth` reads.
uint32_t gathered_sum(uint32_t lane, uint32_t stride, uint32_t turns) {
  constexpr uint32_t apart = 32, shifts = 8;
  uint32_t sum = 0;
  for (uint32_t turn = 0; turn < shifts; ++turn) {
    const uint32_t repeats = turns / shifts + (turn < turns % shifts ? 1 : 0);
    for (uint32_t i = 0; i < gathered_a_turn; ++i) sum += repeats * (lane * stride + turn + apart * i);
  }
  return sum;
}

/// From within the smallest L1 to well beyond the largest cache, as far as the device has room.
Words working_sets(const Bench& bench) {
  Words kibibytes{8, 16, 32, 64, 256, 1024, 2048, 4096, 8192, 16384, 32768, 131072, 262144, 1048576};
  std::erase_if(kibibytes, [&](uint64_t size) { return 4 * (size << 10) > bench.device.info().memory_bytes; });
  return bench.sweep(kibibytes);
}

}  // namespace

Charts lds(const Bench& bench) {
  const Module module = bench.load(bench_memory_source, "memory.s");
  const Kernel chase = module.kernel("lds_latency");
  const Kernel gather = module.kernel("lds_bandwidth");
  const uint32_t items = group_size * bench.busy_groups(gather);
  const auto out = bench.device.allocate<uint32_t>(items);
  Chart latency{"LDS latency", "stride in dwords", "ns"};
  Chart bandwidth{"LDS bandwidth", latency.x_name, "GB/s"};
  for (const uint32_t stride : bench.sweep({1, 2, 4, 8, 16, 32, 33})) {
    const auto chased = [&](uint32_t turns) {
      return holds(out, wave_size, [&](uint32_t lane) { return 4 * lane * stride * turns; });
    };
    const auto gathered = [&](uint32_t turns) {
      return holds(out, items, [&](uint32_t i) { return gathered_sum(i % wave_size, stride, turns); });
    };
    const auto runner = [&](const Kernel& kernel, uint32_t grid) {
      return [=](uint32_t turns) { return kernel.launch({.grid = {grid}}, out, stride, turns).wait(); };
    };
    latency.add("ds_read_b32", stride, bench.time({runner(chase, wave_size), chased}, chased_a_turn * nanosecond));
    bandwidth.add("ds_read_b32", stride, bench.rate({runner(gather, items), gathered}, 4.0 * gathered_a_turn * items));
  }
  return {latency, bandwidth};
}

Charts global_memory(const Bench& bench) {
  constexpr uint32_t words_a_wave = 1024;
  const Module module = bench.load(bench_memory_source, "memory.s");
  Chart chart{"Global memory bandwidth", "MiB a buffer", "GB/s"};
  for (const uint32_t mebibytes : bench.sweep({1, 4, 32, 256})) {
    Words counting((size_t{mebibytes} << 20) / sizeof(uint32_t));
    std::iota(counting.begin(), counting.end(), 0);
    const auto in = bench.device.upload(counting);
    const auto out = bench.device.allocate<uint32_t>(in.size());
    const uint32_t waves = in.size() / words_a_wave;
    // A turn is a launch: a workgroup that went over its own part again would find it in a cache.
    const auto add = [&](std::string_view name, unsigned buffers, size_t results, const auto& expected) {
      std::optional<Estimate> modelled;
      const auto run = [&, kernel = module.kernel(name)](uint32_t turns) {
        const LaunchOptions options{.grid = {waves * wave_size}};
        if (bench.estimates()) {
          if (!modelled) modelled = estimate(kernel, options, std::vector<Argument>{in, out});
          return Seconds(turns * modelled->cycles / modelled->clock_hz);
        }
        Seconds total{};
        for (; turns > 0; --turns) total += kernel.launch(options, in, out).wait();
        return total;
      };
      const Work work{run, [&](uint32_t /*turns*/) { return holds(out, results, expected); }};
      chart.add(name, mebibytes, bench.rate(work, static_cast<double>(buffers * in.size_bytes())));
    };
    add("read", 1, waves, [](uint32_t i) { return words_a_wave / 2 * (2 * i * words_a_wave + words_a_wave - 1); });
    add("write", 1, in.size(), [](uint32_t i) { return 4 * i; });
    add("copy", 2, in.size(), [](uint32_t i) { return i; });
  }
  return {chart};
}

Charts latency(const Bench& bench) {
  constexpr uint32_t loads_a_turn = 16, line_bytes = 128, most_warmed = 16 << 20;
  const Module module = bench.load(bench_memory_source, "memory.s");
  const Kernel chase = module.kernel("global_latency"), read = module.kernel("read");
  Chart chart{"Latency of a load", "KiB", "ns"};
  for (const uint32_t kibibytes : working_sets(bench)) {
    const uint32_t bytes = kibibytes << 10, warming_turns = std::min(bytes, most_warmed) / line_bytes / loads_a_turn;
    const auto zeros = bench.device.allocate<uint32_t>(bytes / sizeof(uint32_t));
    const auto out = bench.device.allocate<uint32_t>(kibibytes);
    // The step is odd, so the chase visits every line. A small buffer gets a whole round first.
    const uint32_t step = line_bytes * (bytes / line_bytes * 3 / 8 | 1);
    const auto all_turns = [=](uint32_t turns) { return turns + (bytes <= most_warmed ? warming_turns : 0); };
    const auto run = [&](uint32_t turns) {
      // A large one is read whole, so that a cache holds what it can of it, and not just what the last run read.
      if (bytes > most_warmed && !bench.estimates()) {
        read.launch({.grid = {kibibytes / 4 * wave_size}}, zeros, out).wait();
      }
      return chase.launch({.grid = {wave_size}}, zeros, out, bytes, step, all_turns(turns)).wait();
    };
    const auto is_right = [&](uint32_t turns) {
      return holds(out, 1, [&](uint32_t) { return all_turns(turns) * loads_a_turn * step % bytes; });
    };
    chart.add("one wave", kibibytes, bench.time({run, is_right}, loads_a_turn * nanosecond));
  }
  return {chart};
}

Charts caches(const Bench& bench) {
  constexpr uint32_t bytes_a_turn = 4 * 16 * group_size;
  const Kernel kernel = bench.load(bench_memory_source, "memory.s").kernel("reread");
  const uint32_t groups = bench.busy_groups(kernel);
  const auto out = bench.device.allocate<uint32_t>(groups * group_size);
  Chart chart{"Bandwidth of reading again", "KiB", "GB/s"};
  for (const uint32_t kibibytes : working_sets(bench)) {
    const uint32_t bytes = kibibytes << 10, pieces = bytes / (bytes_a_turn / 4);
    const auto in = bench.device.allocate<uint32_t>(bytes / sizeof(uint32_t));
    in.write(Words{1});  // so a work-item's sum says how often it came to the first word
    const uint32_t apart = pieces / groups | 1;
    const auto visits = [&](uint32_t item, uint32_t turns) -> uint64_t {
      const uint32_t first = item / group_size * apart % pieces;
      return item % group_size != 0 ? 0 : (first + uint64_t{4} * turns + pieces - 1) / pieces - (first != 0 ? 1 : 0);
    };
    const Work work{
        [&](uint32_t turns) {
          return kernel.launch({.grid = {groups * group_size}}, in, out, bytes, apart, turns).wait();
        },
        [&](uint32_t turns) { return holds(out, out.size(), [&](uint32_t item) { return visits(item, turns); }); }};
    chart.add("whole device", kibibytes, bench.rate(work, static_cast<double>(bytes_a_turn) * groups));
  }
  return {chart};
}

Charts atomics(const Bench& bench) {
  const Module module = bench.load(bench_memory_source, "memory.s");
  Chart chart{"Atomic additions", "counters", "billions a second"};
  for (const uint32_t count : bench.sweep({1, 4, 16, 64, 256})) {
    const auto counters = bench.device.allocate<uint32_t>(count);
    for (const bool in_lds : {false, true}) {
      const Kernel kernel = module.kernel(in_lds ? "lds_atomics" : "global_atomics");
      const uint32_t items = group_size * bench.busy_groups(kernel);
      const Work work{[&](uint32_t turns) {
                        counters.write(Words(count));
                        return kernel.launch({.grid = {items}}, counters, count - 1, turns).wait();
                      },
                      [&](uint32_t turns) { return counters.download() == Words(count, items / count * turns); }};
      chart.add(in_lds ? "LDS" : "global", count, bench.rate(work, items));
    }
  }
  return {chart};
}

Charts instructions(const Bench& bench) {
  const Module module = bench.load(bench_instructions_source, "instructions.s");
  Chart latency{"Instruction latency", "waves", "ns"};
  Chart throughput{"Instruction throughput", "waves", "billion wave instructions a second"};
  for (const Chain& chain : chains) {
    const std::string name(chain.instruction);
    const Work alone = chain_work(bench.device, module.kernel(name + "_1"), chain, 1, 1);
    latency.add(name, 1, bench.time(alone, 2 * links_a_turn * nanosecond));
    const Kernel wide = module.kernel(name + "_4");
    for (const uint32_t waves : {1U, bench.busy_groups(wide)}) {
      const Work work = chain_work(bench.device, wide, chain, most_chains, waves);
      throughput.add(name, waves, bench.rate(work, 2.0 * links_a_turn * most_chains * waves));
    }
  }
  return {latency, throughput};
}

}  // namespace gcnkit::cli::bench
