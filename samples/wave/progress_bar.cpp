#include "progress_bar.hpp"

#include <unistd.h>

#include <cstdio>
#include <string>

#include <fmt/core.h>

namespace wave {
namespace {

using namespace std::chrono_literals;

constexpr auto first_bar = 700ms;
constexpr auto between_bars = 80ms;
constexpr auto between_log_lines = 10'000ms;
constexpr int bar_width = 30;

}  // namespace

ProgressBar::ProgressBar(uint64_t total_steps)
    : total_(total_steps),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      next_(start_ + (on_terminal_ ? first_bar : between_log_lines)) {}

ProgressBar::~ProgressBar() {
  if (shown_ && on_terminal_) std::fputs("\r\033[K", stderr);
}

void ProgressBar::update(uint64_t done) {
  const auto now = Clock::now();
  if (now < next_ || done == 0 || done > total_) return;
  next_ = now + (on_terminal_ ? between_bars : between_log_lines);
  shown_ = true;
  const double share = static_cast<double>(done) / static_cast<double>(total_);
  const double seconds_left = std::chrono::duration<double>(now - start_).count() * (1 - share) / share;
  const std::string bar(static_cast<size_t>(share * bar_width), '#');
  fmt::print(stderr, "{}[{:<{}}] {:3.0f}%  step {} of {}, {:.0f} s left{}", on_terminal_ ? "\r" : "", bar, bar_width,
             100 * share, done, total_, seconds_left, on_terminal_ ? "\033[K" : "\n");
}

}  // namespace wave
