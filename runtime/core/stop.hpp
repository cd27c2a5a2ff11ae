#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/launch.hpp>

namespace gcnkit::detail {

/// Tells a running launch to end early. Devices poll it from every wait.
class Stop {
 public:
  void cancel() noexcept { cancelled_ = true; }
  /// The caller's own flag, if there is one, cancels too.
  void follow(const std::atomic<bool>* flag) { followed_ = flag; }
  /// The timeout counts from here.
  void start(std::optional<Seconds> timeout) {
    timeout_ = timeout;
    started_ = std::chrono::steady_clock::now();
  }

  bool cancelled() const { return cancelled_ || (followed_ != nullptr && *followed_); }
  bool has_timeout() const { return timeout_.has_value(); }
  bool requested() const {
    return cancelled() || (timeout_ && std::chrono::steady_clock::now() - started_ > *timeout_);
  }

  /// Why the stop was requested.
  ErrorCode code() const { return cancelled() || !timeout_ ? ErrorCode::cancelled : ErrorCode::timeout; }
  /// The same reason in words: "was cancelled" or "timed out after 2 s".
  std::string reason() const {
    return code() == ErrorCode::cancelled ? "was cancelled" : fmt::format("timed out after {:g} s", timeout_->count());
  }

 private:
  std::atomic<bool> cancelled_ = false;
  const std::atomic<bool>* followed_ = nullptr;
  std::optional<Seconds> timeout_;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace gcnkit::detail
