// Threads that stay ready between dispatches. They start when they are first needed.
#pragma once

#include <immintrin.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <system_error>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit::cpu {

class ThreadPool {
 public:
  ~ThreadPool() {
    job_ = nullptr;
    wake(members_.size());
    for (const auto& member : members_) member->thread.join();
  }

  /// Runs job(0) on this thread and job(1) to job(count - 1) on others, and waits for them. The job does not throw.
  void run(unsigned count, const std::function<void(unsigned)>& job) {
    while (members_.size() + 1 < count) {
      auto member = std::make_unique<PoolThread>();
      try {
        member->thread = std::thread(&ThreadPool::serve, this, std::ref(*member), members_.size() + 1);
      } catch (const std::system_error& error) {
        throw Error(ErrorCode::out_of_memory, fmt::format("cannot start {} threads: {}", count, error.what()));
      }
      members_.push_back(std::move(member));
    }
    job_ = &job;
    working_ = count - 1;
    wake(count - 1);
    job(0);
    for (uint32_t left = working_; left != 0;) left = await_change(working_, left);
  }

 private:
  struct alignas(64) PoolThread {
    std::atomic<uint32_t> jobs_given = 0;
    std::thread thread;
  };

  /// Spins briefly, since the next job or the last worker is usually near, and then sleeps.
  static uint32_t await_change(const std::atomic<uint32_t>& word, uint32_t old) {
    constexpr unsigned spins = 1024;
    for (unsigned i = 0; i < spins && word == old; ++i) _mm_pause();
    word.wait(old);
    return word;
  }

  void wake(size_t count) {
    for (size_t i = 0; i < count; ++i) {
      ++members_[i]->jobs_given;
      members_[i]->jobs_given.notify_one();
    }
  }

  void serve(PoolThread& member, unsigned index) {
    for (uint32_t done = 0;;) {
      done = await_change(member.jobs_given, done);
      if (job_ == nullptr) return;
      (*job_)(index);
      --working_;
      working_.notify_one();
    }
  }

  std::vector<std::unique_ptr<PoolThread>> members_;
  const std::function<void(unsigned)>* job_ = nullptr;  ///< Null tells the threads to end.
  std::atomic<uint32_t> working_ = 0;
};

}  // namespace gcnkit::cpu
