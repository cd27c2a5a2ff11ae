#include "runtime/cpu/team.hpp"

#include <immintrin.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <system_error>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit::cpu {
namespace {

constexpr unsigned spins = 256;
constexpr unsigned yields = 2048;

/// Spins briefly, since the next order or the last worker is usually near, and then sleeps.
uint32_t await_change(const std::atomic<uint32_t>& word, uint32_t old) {
  for (unsigned i = 0; i < 4 * spins && word == old; ++i) _mm_pause();
  word.wait(old);
  return word;
}

}  // namespace

void Backoff::wait() {
  // The tries between waits may themselves be slow, with many waves or busy cores.
  constexpr unsigned waits_between_looks = 16;
  if (waits_ % waits_between_looks == waits_between_looks - 1) {
    const auto now = std::chrono::steady_clock::now();
    if (waits_ < waits_between_looks) began_ = now;
    if (now - began_ > std::chrono::milliseconds(20)) waits_ = spins + yields;
  }
  if (waits_ < spins) {
    _mm_pause();
  } else if (!is_long()) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    return;
  }
  ++waits_;
}

bool Backoff::is_long() const { return waits_ >= spins + yields; }

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                         : std::max(std::thread::hardware_concurrency(), 1U);
}

Team::~Team() {
  job_ = nullptr;
  for (const auto& member : members_) {
    ++member->orders;
    member->orders.notify_one();
    member->thread.join();
  }
}

void Team::run(unsigned count, const std::function<void(unsigned)>& job) {
  while (members_.size() + 1 < count) {
    auto member = std::make_unique<Member>();
    try {
      member->thread = std::thread(&Team::serve, this, std::ref(*member), members_.size() + 1);
    } catch (const std::system_error& error) {
      throw Error(fmt::format("cannot start {} threads: {}", count, error.what()));
    }
    members_.push_back(std::move(member));
  }
  job_ = &job;
  working_ = count - 1;
  for (unsigned i = 0; i + 1 < count; ++i) {
    ++members_[i]->orders;
    members_[i]->orders.notify_one();
  }
  job(0);
  for (uint32_t left = working_; left != 0;) left = await_change(working_, left);
}

void Team::serve(Member& member, unsigned index) {
  for (uint32_t done = 0;;) {
    done = await_change(member.orders, done);
    if (job_ == nullptr) return;
    (*job_)(index);
    --working_;
    working_.notify_one();
  }
}

}  // namespace gcnkit::cpu
