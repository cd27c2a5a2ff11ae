#include <gcnkit/wave.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include <gcnkit/assemble.hpp>
#include <gcnkit/error.hpp>

extern const std::string_view wave_plain_source;
extern const std::string_view wave_tiles_source;
extern const std::string_view wave_strips_source;
extern const std::string_view wave_bands_source;

namespace gcnkit::wave {
namespace {

constexpr uint32_t cell_bytes = sizeof(float);
constexpr uint64_t upload_cells = 1 << 20;
constexpr uint32_t barrier_dwords = 4;
constexpr std::chrono::milliseconds progress_interval{100};

uint64_t pitch_for(uint32_t width, const Plan& plan) {
  constexpr uint32_t cells_a_line = 16;
  const uint64_t lines = divide_up(width, cells_a_line);
  // With an odd number of lines, the rows of a block do not compete for the same sets of the cache.
  if (plan.kernel == Plan::Kernel::bands) return (lines | 1) * cells_a_line;
  return plan.kernel == Plan::Kernel::strips ? lines * cells_a_line : width;
}

/// How far past the field a kernel reads.
uint64_t margin_rows(const Plan& plan) {
  if (plan.kernel == Plan::Kernel::tiles) return plan.cells * plan.waves;
  return plan.in_place() ? 1 : 2 * plan.depth + plan.ahead;
}

uint32_t checked_pitch(uint32_t width, uint32_t height, const Plan& plan) {
  const uint64_t pitch = pitch_for(width, plan), margin = margin_rows(plan);
  if (width < least_side || height < least_side || uint64_t{width} * height > max_cells) {
    throw Error(fmt::format("cannot solve a field of {}x{}: it must be at least 3x3, and at most {} cells", width,
                            height, max_cells));
  }
  if (pitch * (height + margin) * cell_bytes > UINT32_MAX) {
    throw Error(ErrorCode::limit,
                fmt::format("cannot solve a field of {}x{}: with a margin of {} rows it takes more than 4 GiB", width,
                            height, margin));
  }
  return pitch;
}

Kernel load_kernel(const Device& device, const Plan& plan) {
  const std::array sources{std::pair{wave_plain_source, "wave_plain.s"}, std::pair{wave_tiles_source, "wave_tiles.s"},
                           std::pair{wave_strips_source, "wave_strips.s"},
                           std::pair{wave_bands_source, "wave_bands.s"}};
  const auto& [source, name] = sources.at(static_cast<size_t>(plan.kernel));
  const AssembleOptions options{.target = device.target(),
                                .definitions = {{"DEPTH", std::to_string(plan.depth)},
                                                {"ROWS", std::to_string(plan.cells)},
                                                {"COLUMNS", std::to_string(plan.cells)},
                                                {"AHEAD", std::to_string(plan.ahead)},
                                                {"WAVES", std::to_string(plan.waves)}}};
  return device.load(assemble(source, options, name)).kernel();
}

/// Spreads at most `most` workers over columns and rows of work, so that the busiest has the least. Each does
/// `extra_rows` more than its share.
Dim3 arrange(uint32_t columns, uint32_t rows, uint32_t extra_rows, uint32_t most) {
  Dim3 best;
  const auto cost = [&](Dim3 groups) {
    return std::pair(uint64_t{divide_up(columns, groups.x)} * (divide_up(rows, groups.y) + extra_rows),
                     groups.volume());
  };
  for (uint32_t across = 1; across <= std::min(columns, most); ++across) {
    const Dim3 groups{across, std::min(rows, most / across)};
    if (cost(groups) < cost(best)) best = groups;
  }
  return best;
}

/// A small part of the driver's limit, and no more than a desktop can spare. Empty if neither binds.
std::optional<Seconds> time_for_a_launch(const DeviceInfo& device) {
  if (!device.launch_time_limit) return device.time_slice;
  const Seconds safe = *device.launch_time_limit / 8;
  return std::min(safe, device.time_slice.value_or(safe));
}

}  // namespace

Solver::Solver(const Device& device, const Problem& problem, Method method)
    : Solver(device, problem, Plan::choose(device, problem.width, problem.height, method)) {}

Solver::Solver(const Device& device, const Problem& problem, const Plan& plan)
    : device_(device.info()),
      width_(problem.width),
      pitch_(checked_pitch(problem.width, problem.height, plan)),
      height_(problem.height),
      plan_(plan),
      kernel_(load_kernel(device, plan)),
      courant_(device.allocate<float>(size_t{pitch_} * height_)),
      barrier_(device.allocate<uint32_t>(barrier_dwords)),
      steps_left_(device.allocate<uint32_t>(1)) {
  plan_.groups = std::min(plan.groups, kernel_.residency().groups);
  while (fields_.size() < (plan.in_place() ? 2 : 4)) fields_.push_back(device.allocate<float>(courant_.size()));
  upload(problem.initial, std::span(fields_).first(2));
  upload(problem.courant_squared, std::span(&courant_, 1));
}

void Solver::upload(const Rows& rows, std::span<const Buffer<float>> destinations) const {
  const uint32_t batch = std::min(divide_up(upload_cells, width_), height_);
  std::vector<float> cells(size_t{batch} * pitch_);
  for (uint32_t top = 0; top < height_; top += batch) {
    const uint32_t count = std::min(batch, height_ - top);
    for (uint32_t y = top; y < top + count; ++y) {
      const std::span row = std::span(cells).subspan(size_t{y - top} * pitch_, width_);
      rows(y, row);
      row.front() = row.back() = 0;
      if (y == 0 || y == height_ - 1) std::ranges::fill(row, 0.0F);
    }
    const std::span filled = std::span(cells).first(size_t{count} * pitch_);
    for (const auto& buffer : destinations) buffer.write(filled, size_t{top} * pitch_);
  }
}

Event Solver::launch_plain(uint32_t steps) const {
  const uint32_t items = plan_.waves * wave_size;
  const uint32_t batch_bytes = items * cell_bytes;
  const uint32_t row_bytes = width_ * cell_bytes;
  const uint32_t field_bytes = row_bytes * height_;
  const uint32_t first = row_bytes / batch_bytes * batch_bytes;
  const uint32_t batches = divide_up(field_bytes - row_bytes - first, batch_bytes);
  const uint32_t batches_a_group = divide_up(batches, plan_.groups);
  const uint32_t groups = divide_up(batches, batches_a_group);
  const bool in_runs = plan_.in_runs;
  const uint32_t spacing = in_runs ? batches_a_group * batch_bytes : batch_bytes;
  const uint32_t stride = in_runs ? batch_bytes : groups * batch_bytes;
  return kernel_.launch({.grid = {groups * items}}, fields_[0], fields_[1], courant_, barrier_, steps_left_, row_bytes,
                        field_bytes, steps, first, spacing, stride, in_runs ? spacing : field_bytes);
}

Event Solver::launch_tiles(uint32_t steps) const {
  const uint32_t margins = 2 * plan_.depth;
  const Dim3 groups = arrange(divide_up(width_, wave_size - margins),
                              divide_up(height_, plan_.cells * plan_.waves - margins), 0, plan_.groups);
  return kernel_.launch({.grid = {groups.x * wave_size, groups.y * plan_.waves}}, fields_[0], fields_[1], fields_[2],
                        fields_[3], courant_, barrier_, steps_left_, width_, height_, steps);
}

Event Solver::launch_strips(uint32_t steps) const {
  const uint32_t strips = divide_up(pitch_, wave_size * plan_.cells - 2 * plan_.depth);
  const Dim3 waves = arrange(strips, height_, 2 * plan_.depth, plan_.groups * plan_.waves);
  return kernel_.launch({.grid = {divide_up(waves.volume(), plan_.waves) * wave_size, plan_.waves}}, fields_[0],
                        fields_[1], fields_[2], fields_[3], courant_, barrier_, steps_left_, pitch_, height_, steps,
                        waves.x, divide_up(height_, waves.y));
}

Event Solver::launch_bands(uint32_t steps) const {
  const uint32_t band_rows = std::max(divide_up(height_, plan_.groups), 2 * plan_.depth);
  return kernel_.launch({.grid = {divide_up(height_, band_rows) * wave_size}}, fields_[0], fields_[1], courant_,
                        barrier_, steps_left_, pitch_ * cell_bytes, width_ * cell_bytes, height_, steps, plan_.depth,
                        band_rows, plan_.cells * wave_size * cell_bytes);
}

Event Solver::launch(uint32_t steps) const {
  switch (plan_.kernel) {
    case Plan::Kernel::tiles: return launch_tiles(steps);
    case Plan::Kernel::strips: return launch_strips(steps);
    case Plan::Kernel::bands: return launch_bands(steps);
    case Plan::Kernel::plain: break;
  }
  return launch_plain(steps);
}

Seconds Solver::run_slice(uint32_t steps, uint64_t done_before, const Progress& on_progress) {
  if (on_progress) steps_left_.write(std::span(&steps, 1));
  const Event event = launch(steps);
  try {
    while (on_progress && !event.wait_for(progress_interval)) {
      on_progress(done_before + steps - steps_left_.peek(0));
    }
  } catch (...) {
    event.cancel();
    throw;
  }
  const Seconds time = event.wait();
  // The two halves change places at every step, or else at every pass.
  const uint32_t exchanges = plan_.in_place() ? steps : divide_up(steps, plan_.depth);
  if (exchanges % 2 != 0) std::ranges::rotate(fields_, fields_.begin() + std::ssize(fields_) / 2);
  return time;
}

void Solver::read_state(uint32_t y, std::span<float> state) const {
  for (const size_t age : {0, 1}) fields_[age].read(state.subspan(age * width_, width_), size_t{y} * pitch_);
}

void Solver::write_state(uint32_t y, std::span<const float> state) const {
  for (const size_t age : {0, 1}) fields_[age].write(state.subspan(age * width_, width_), size_t{y} * pitch_);
}

Seconds Solver::advance(uint64_t steps, const Progress& on_progress) {
  // A slice is sized by the one before it.
  constexpr double most_growth = 16;
  const auto aim = time_for_a_launch(device_);
  const double most_passes = UINT32_MAX / plan_.depth;  // NOLINT(bugprone-integer-division): whole passes
  double passes = aim ? 1 : most_passes;
  Seconds total{};
  for (uint64_t done = 0; done < steps;) {
    const uint32_t slice = std::min(steps - done, static_cast<uint64_t>(passes) * plan_.depth);
    const Seconds time = run_slice(slice, done, on_progress);
    total += time;
    done += slice;
    if (aim) passes = std::clamp(passes * std::min(most_growth, *aim / time), 1.0, most_passes);
    if (on_progress && done < steps) on_progress(done);
  }
  return total;
}

void Solver::read_row(uint32_t y, std::span<float> row) const { fields_[0].read(row, size_t{y} * pitch_); }

std::vector<float> Solver::field() const {
  std::vector<float> cells = fields_[0].download();
  for (size_t y = 1; y < height_ && pitch_ != width_; ++y) std::copy_n(&cells[y * pitch_], width_, &cells[y * width_]);
  cells.resize(size_t{width_} * height_);
  return cells;
}

}  // namespace gcnkit::wave
