#include "runtime/core/stop.hpp"

#include <fmt/format.h>

namespace gcnkit::detail {

void Stop::start(std::optional<Seconds> timeout) {
  timeout_ = timeout;
  started_ = std::chrono::steady_clock::now();
}

bool Stop::requested() const {
  return cancelled_ || (timeout_ && std::chrono::steady_clock::now() - started_ > *timeout_);
}

std::string Stop::reason() const {
  return cancelled_ || !timeout_ ? "was cancelled" : fmt::format("timed out after {:g} s", timeout_->count());
}

}  // namespace gcnkit::detail
