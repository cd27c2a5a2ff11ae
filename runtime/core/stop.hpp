#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>

#include <gcnkit/launch.hpp>

namespace gcnkit::detail {

/// Tells a running launch to end early. Devices poll it from every wait.
class Stop {
 public:
  void cancel() noexcept { cancelled_ = true; }
  /// The timeout counts from here.
  void start(std::optional<Seconds> timeout);

  bool cancelled() const { return cancelled_; }
  bool has_timeout() const { return timeout_.has_value(); }
  bool requested() const;
  /// Once requested: "timed out after 2 s" or "was cancelled".
  std::string reason() const;

 private:
  std::atomic<bool> cancelled_ = false;
  std::optional<Seconds> timeout_;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace gcnkit::detail
