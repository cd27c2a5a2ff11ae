#include "simulation.hpp"

#include <strings.h>

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/npy.hpp>

#include "cli/interrupt.hpp"
#include "gif_file.hpp"
#include "painter.hpp"
#include "png_file.hpp"
#include "progress_bar.hpp"

namespace wave {
namespace {

using gcnkit::Seconds;
using gcnkit::cli::check_interrupt;

constexpr uint64_t most_frames = 200;
constexpr uint32_t largest_frame_side = 1024;
constexpr unsigned frame_hundredths = 4;
constexpr unsigned last_frame_hundredths = 150;
constexpr size_t values_a_write = 1 << 18;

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
