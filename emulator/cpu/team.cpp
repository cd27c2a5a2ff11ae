#include "emulator/cpu/team.hpp"

#include <immintrin.h>

#include <system_error>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit::cpu {
namespace {

/// Spins briefly, since the next order or the last worker is usually near, and then sleeps.
uint32_t await_change(const std::atomic<uint32_t>& word, uint32_t old) {
  constexpr unsigned spins = 1024;
  for (unsigned i = 0; i < spins && word == old; ++i) _mm_pause();
  word.wait(old);
  return word;
}

}  // namespace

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
