// Slabs, on threads that stand for the processes of MPI.
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "tests/stencil/random_formula.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/seeds.hpp"

namespace gcnkit::test {
namespace {

using stencil::Ranks;

struct Post {
  std::mutex mutex;
  std::condition_variable arrived;
  std::map<std::pair<int, int>, std::deque<std::vector<std::byte>>> messages;  ///< by sender and receiver
  bool is_abandoned = false;
};

class ThreadRanks final : public Ranks {
 public:
  ThreadRanks(Post& post, Place place) : post_(post), place_(place) {}

  Place in_job() const override { return place_; }
  Place on_machine() const override { return place_; }

  void pass(std::span<const std::byte> out, int to, std::span<std::byte> in, int from) override {
    std::unique_lock lock(post_.mutex);
    if (to != nobody) post_.messages[{place_.own, to}].emplace_back(out.begin(), out.end());
    post_.arrived.notify_all();
    if (from == nobody) return;
    auto& queue = post_.messages[{from, place_.own}];
    post_.arrived.wait(lock, [&] { return !queue.empty() || post_.is_abandoned; });
    if (queue.empty()) throw Error("another rank has failed");
    ASSERT_EQ(queue.front().size(), in.size());
    std::ranges::copy(queue.front(), in.begin());
    queue.pop_front();
  }

  void abandon() override {
    const std::scoped_lock lock(post_.mutex);
    post_.is_abandoned = true;
    post_.arrived.notify_all();
  }

 private:
  Post& post_;
  Place place_;
};

/// Returns rank 0's error, if it has one.
std::string on_ranks(int count, std::optional<uint64_t> halo, const stencil::Problem& problem,
                     const std::function<void(const stencil::Solver&)>& lead) {
  Post post;
  const auto take_part = [&](int rank) {
    return message_of<Error>([&] {
      const stencil::Solver solver(
          Device::open({.kind = DeviceKind::cpu, .threads = 1}), problem,
          {.ranks = std::make_shared<ThreadRanks>(post, Ranks::Place{rank, count}), .halo = halo});
      rank == 0 ? lead(solver) : solver.serve();
    });
  };
  std::vector<std::jthread> others;
  for (int rank = 1; rank < count; ++rank) others.emplace_back(take_part, rank);
  return take_part(0);
}

TEST(Slabs, AnyNumberOfRanksGivesTheValuesOfPlainCpp) {
  const auto [first, last] = seeds_or("100-108");
  for (unsigned seed = first; seed <= last; ++seed) {
    const int ranks = 2 + seed % 4 % 3;
    const RandomStencil random(seed, 8 * ranks);
    SCOPED_TRACE("seed " + std::to_string(seed) + ", " + random.description());
    Results results;
    const stencil::Problem problem = random.problem(results);
    const auto halo = seed % 2 == 0 ? std::optional<uint64_t>(1 + seed % 7) : std::nullopt;
    EXPECT_EQ(on_ranks(ranks, halo, problem,
                       [&](const stencil::Solver& solver) {
                         solver.advance(2);
                         solver.advance(5);
                         read_fields(solver, problem.formula, results);
                       }),
              "nothing was thrown");
    expect_same_results(results, random.evaluate(7));
  }
}

TEST(Slabs, AWriteReachesTheHalosToo) {
  const stencil::Problem problem{stencil::Formula("u = u[-1]"), {{"u", 0.0F}}, stencil::Boundary::periodic, {9}};
  std::vector<float> cells;
  on_ranks(3, 3, problem, [&](const stencil::Solver& solver) {
    solver.write("u", 2, std::vector<float>{1, 2, 3, 4, 5, 6, 7});
    solver.advance(3);
    cells = solver.field("u").values();
  });
  EXPECT_THAT(cells, testing::ElementsAre(5, 6, 7, 0, 0, 1, 2, 3, 4));
}

TEST(Slabs, ThinnerThanTheReachAreRefused) {
  const stencil::Problem problem{stencil::Formula("u = u[-4]"), {{"u", 0.0F}}, stencil::Boundary::zero, {11}};
  EXPECT_EQ(on_ranks(3, {}, problem, {}), "cannot split 11 rows among 3 ranks: each needs at least 4");
}

TEST(Slabs, RanksOnOneMachineShareItsCores) {
  const unsigned cores = std::thread::hardware_concurrency();
  const auto threads_of = [](unsigned wanted, int ranks) {
    return stencil::open_share({.kind = DeviceKind::cpu, .threads = wanted}, {0, ranks}).info().parallel_groups;
  };
  EXPECT_EQ(threads_of(0, cores), 1);
  EXPECT_EQ(threads_of(3, cores), 3);
}

}  // namespace
}  // namespace gcnkit::test
