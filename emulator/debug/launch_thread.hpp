#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace gcnkit::debug {

/// A thread that takes turns with its owner, as a coroutine does. The kernel runs on it, and so can be held in the
/// middle of an instruction while the owner reads commands. Only one of the two runs at a time.
class LaunchThread {
 public:
  /// The body starts at the first resume(). It must have been brought to its end before this is destroyed.
  explicit LaunchThread(std::function<void()> body)
      : thread_([this, body = std::move(body)] {
          std::unique_lock lock(mutex_);
          turn_.wait(lock, [&] { return is_threads_turn_; });
          lock.unlock();
          try {
            body();
          } catch (...) {
            failure_ = std::current_exception();
          }
          lock.lock();
          has_ended_ = true;
          is_threads_turn_ = false;
          turn_.notify_all();
        }) {}

  /// Returns when the thread yields or ends, and throws what ended it. Meanwhile it calls `poll` now and then.
  void resume(const std::function<void()>& poll = [] {}) {
    std::unique_lock lock(mutex_);
    is_threads_turn_ = !has_ended_;
    turn_.notify_all();
    while (!turn_.wait_for(lock, std::chrono::milliseconds(10), [&] { return !is_threads_turn_; })) poll();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  /// The thread's side.
  void yield() {
    std::unique_lock lock(mutex_);
    is_threads_turn_ = false;
    turn_.notify_all();
    turn_.wait(lock, [&] { return is_threads_turn_; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable turn_;
  bool is_threads_turn_ = false;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace gcnkit::debug
