#include "simulation.hpp"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/command_line.hpp>
#include <gcnkit/error.hpp>
#include <gcnkit/npy.hpp>

#include "painter.hpp"
#include "picture_files.hpp"

namespace wave {
namespace {

using gcnkit::Seconds;
using gcnkit::cli::check_interrupt;

constexpr uint64_t most_frames = 200;
constexpr uint32_t largest_frame_side = 1024;
constexpr unsigned frame_hundredths = 4;
constexpr unsigned last_frame_hundredths = 150;
constexpr size_t values_a_write = 1 << 18;

/// Shows on standard error once a run has lasted a while: as a bar on a terminal, and as an occasional line in a log.
class ProgressBar {
 public:
  explicit ProgressBar(uint64_t total_steps) : total_(total_steps) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_ && on_terminal_) std::fputs("\r\033[K", stderr);
  }

  void update(uint64_t done) {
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

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::milliseconds first_bar{700}, between_bars{80}, between_log_lines{10'000};
  static constexpr int bar_width = 30;

  uint64_t total_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + (on_terminal_ ? first_bar : between_log_lines);
};

Rows rows_of(const Stepper& stepper) {
  return [&stepper](uint32_t y, std::span<float> row) {
    check_interrupt();
    stepper.read_row(y, row);
  };
}

Seconds advance(const Stepper& stepper, uint64_t from, uint64_t to, ProgressBar& progress) {
  const Seconds time = stepper.advance(to - from, [&](uint64_t done) {
    check_interrupt();
    progress.update(from + done);
  });
  progress.update(to);
  return time;
}

Seconds animate(const Stepper& stepper, const Inputs& inputs, uint64_t steps, const std::filesystem::path& path) {
  const uint32_t stride = divide_up(std::max(inputs.size.width, inputs.size.height), largest_frame_side);
  Painter painter(inputs, rows_of(stepper), stride);
  GifWriter gif(path, painter);
  ProgressBar progress(steps);
  const uint64_t steps_a_frame = (steps - 1) / most_frames + 1;
  Seconds time{};
  for (uint64_t done = 0; done < steps;) {
    gif.add_frame(frame_hundredths);
    const uint64_t next = done + std::min(steps_a_frame, steps - done);
    time += advance(stepper, done, next, progress);
    done = next;
  }
  gif.add_frame(last_frame_hundredths);
  gif.commit();
  return time;
}

void write_npy(const std::filesystem::path& path, Size size, const Rows& field) {
  gcnkit::NpyWriter file(path, {gcnkit::ScalarType::f32, {size.height, size.width}});
  std::vector<float> values;
  for (uint32_t y = 0; y < size.height; ++y) {
    values.resize(values.size() + size.width);
    field(y, std::span(values).last(size.width));
    if (values.size() < values_a_write && y + 1 < size.height) continue;
    file.write(std::as_bytes(std::span(values)));
    values.clear();
  }
  file.commit();
}

}  // namespace

Output Output::at(const std::filesystem::path& path) {
  const auto is = [&](const char* extension) { return strcasecmp(path.extension().c_str(), extension) == 0; };
  if (is(".npy")) return {path, Format::npy};
  if (is(".png")) return {path, Format::png};
  if (is(".gif")) return {path, Format::gif};
  throw gcnkit::Error(fmt::format("'{}' must end in .npy, .png or .gif", path.string()));
}

Seconds simulate(const Stepper& stepper, const Inputs& inputs, uint64_t steps, const std::optional<Output>& output) {
  gcnkit::cli::defer_interrupts();
  if (output && output->format == Output::Format::gif) return animate(stepper, inputs, steps, output->path);
  const Seconds time = [&] {
    ProgressBar progress(steps);
    return advance(stepper, 0, steps, progress);
  }();
  if (output && output->format == Output::Format::npy) write_npy(output->path, inputs.size, rows_of(stepper));
  if (output && output->format == Output::Format::png) {
    Painter painter(inputs, rows_of(stepper), 1);
    write_png(output->path, painter);
  }
  return time;
}

}  // namespace wave
