#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace gcnkit::cpu {

/// Threads that stay ready between dispatches. They start when they are first needed.
class Team {
 public:
  ~Team();

  /// Runs job(0) on this thread and job(1) to job(count - 1) on others, and waits for them. The job does not throw.
  void run(unsigned count, const std::function<void(unsigned)>& job);

 private:
  struct alignas(64) Member {
    std::atomic<uint32_t> orders = 0;  ///< counts them
    std::thread thread;
  };

  void serve(Member& member, unsigned index);

  std::vector<std::unique_ptr<Member>> members_;
  const std::function<void(unsigned)>* job_ = nullptr;  ///< null tells the threads to end
  std::atomic<uint32_t> working_ = 0;
};

}  // namespace gcnkit::cpu
