// Launches in flight, and their order.
//
// A launch becomes a Job. Each queue and each buffer has a JobHistory, and a new job is appended to those of its queue
// and of all its buffers, which makes it wait for the last job of each. Submissions are serialised across the process,
// so a job waits only for jobs that were submitted before it, and no cycle of waits can form.
//
// Each queue has a thread that runs its jobs in order. But a caller that waits for a job that is ready runs it itself,
// which spares a short kernel two context switches. Whichever thread moves the job from `queued` to `running` has it.
//
// A failure is reported once. A history keeps its first failed job until a wait has thrown that job's error.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

class Job {
 public:
  using Work = std::function<Seconds(Stop&)>;

  /// `work` holds all that the launch needs, and is dropped when it ends.
  explicit Job(Work work) : work_(std::move(work)) {}

  /// A new job is told what comes before it, and only then released to run.
  void run_after(std::shared_ptr<Job> earlier);
  void release() { phase_ = Phase::queued; }

  /// The queue's thread calls this. It waits for the earlier jobs, then runs this one unless a waiter has.
  void drive();
  /// Returns once the job has ended.
  void settle();
  bool wait_for(Seconds limit);
  /// Returns the time of a job that has ended, or throws its error.
  Seconds report();
  void cancel() noexcept { stop_.cancel(); }

  bool ended() const { return phase_ == Phase::ended; }
  /// Whether it has yet to end, or has failed and nobody has been told.
  bool needs_attention() const { return !ended() || (failure_ && !reported_); }

 private:
  enum class Phase : uint8_t { held, queued, running, ended };

  /// Returns at once if another thread has claimed the job, or it is not ready.
  void try_run();
  void await_end();

  Work work_;
  Stop stop_;
  std::mutex mutex_;
  std::condition_variable has_ended_;
  std::vector<std::shared_ptr<Job>> earlier_;
  std::atomic<Phase> phase_ = Phase::held;
  std::atomic<bool> reported_ = false;
  Seconds duration_{};
  std::exception_ptr failure_;
};

/// The jobs that a buffer or a queue has had and that still matter to it. Each runs after the one before.
class JobHistory {
 public:
  void append(const std::shared_ptr<Job>& job);
  /// Waits for them all, and throws the first failure that has not been reported.
  void finish();

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<Job>> jobs_;
  std::shared_ptr<Job> failed_;
};

class JobQueue {
 public:
  /// Waits for the jobs that are left.
  ~JobQueue();

  /// The job also runs after the last one in each of `shared`.
  void submit(const std::shared_ptr<Job>& job, const std::vector<JobHistory*>& shared);
  void finish() { history_.finish(); }

 private:
  void serve();

  JobHistory history_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<std::shared_ptr<Job>> waiting_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace gcnkit::detail
