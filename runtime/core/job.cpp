#include "runtime/core/job.hpp"

#include <algorithm>
#include <utility>

#include "asm/support/assert.hpp"

namespace gcnkit::detail {

void Job::run_after(std::shared_ptr<Job> earlier) {
  GCNKIT_ASSERT(phase_ == Phase::held);
  if (earlier.get() != this && !earlier->ended()) earlier_.push_back(std::move(earlier));
}

void Job::drive() {
  std::unique_lock lock(mutex_);
  const auto earlier = earlier_;
  lock.unlock();
  for (const auto& job : earlier) job->await_end();
  try_run();
}

void Job::settle() {
  try_run();
  await_end();
}

void Job::try_run() {
  std::unique_lock lock(mutex_);
  if (phase_ != Phase::queued || !std::ranges::all_of(earlier_, &Job::ended)) return;
  phase_ = Phase::running;
  earlier_.clear();
  lock.unlock();

  try {
    duration_ = std::exchange(work_, nullptr)(stop_);
  } catch (...) {
    failure_ = std::current_exception();
  }

  lock.lock();
  phase_ = Phase::ended;
  has_ended_.notify_all();
}

void Job::await_end() {
  std::unique_lock lock(mutex_);
  has_ended_.wait(lock, [&] { return ended(); });
}

bool Job::wait_for(Seconds limit) {
  constexpr Seconds longest = std::chrono::years(100);  // more would overflow the clock
  std::unique_lock lock(mutex_);
  return has_ended_.wait_for(lock, std::min(limit, longest), [&] { return ended(); });
}

Seconds Job::report() {
  GCNKIT_ASSERT(ended());
  reported_ = true;
  if (failure_) std::rethrow_exception(failure_);
  return duration_;
}

void JobHistory::append(const std::shared_ptr<Job>& job) {
  const std::lock_guard lock(mutex_);
  if (!jobs_.empty()) job->run_after(jobs_.back());
  for (; !jobs_.empty() && jobs_.front()->ended(); jobs_.pop_front()) {
    if (!failed_ || !failed_->needs_attention()) failed_ = jobs_.front();
  }
  jobs_.push_back(job);
}

void JobHistory::finish() {
  std::unique_lock lock(mutex_);
  auto jobs = jobs_;
  if (failed_) jobs.push_front(failed_);
  lock.unlock();

  if (!jobs.empty()) jobs.back()->settle();
  for (const auto& job : jobs) {
    if (job->needs_attention()) job->report();
  }
}

JobQueue::~JobQueue() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  has_work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void JobQueue::submit(const std::shared_ptr<Job>& job, const std::vector<JobHistory*>& shared) {
  // The whole process submits one job at a time, or two jobs could each come to wait for the other.
  static std::mutex submission;
  {
    const std::scoped_lock lock(submission, mutex_);
    if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
    history_.append(job);
    for (JobHistory* history : shared) history->append(job);
    job->release();
    waiting_.push_back(job);
  }
  has_work_.notify_one();
}

void JobQueue::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const auto job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    job->drive();
    lock.lock();
  }
}

}  // namespace gcnkit::detail

namespace gcnkit {

Seconds Event::wait() const {
  job_->settle();
  return job_->report();
}

bool Event::wait_for(Seconds limit) const { return job_->wait_for(limit); }

void Event::cancel() const noexcept { job_->cancel(); }

void Queue::finish() const { jobs_->finish(); }

}  // namespace gcnkit
