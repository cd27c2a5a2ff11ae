#include <gcnkit/launch.hpp>

#include "runtime/core/job.hpp"

namespace gcnkit {

Seconds Event::wait() const {
  job_->settle();
  return job_->report();
}

bool Event::wait_for(Seconds limit) const { return job_->wait_for(limit); }

void Event::cancel() const noexcept { job_->cancel(); }

void Queue::finish() const { jobs_->finish(); }

}  // namespace gcnkit
