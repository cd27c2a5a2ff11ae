// Launches kernels/wave_plain.s, which is written by hand.
#include <algorithm>
#include <utility>

#include <gcnkit/assemble.hpp>
#include <gcnkit/wave.hpp>

#include "stencil/solver/slab.hpp"
#include "stencil/wave/equation.hpp"

extern const std::string_view wave_plain_source;

namespace gcnkit::stencil::detail {
namespace {

using wave::divide_up;

/// The kernel addresses a field with 32 bits, and reads a little way past it.
bool fits_in_32_bits(const Shape& shape) {
  constexpr uint64_t most_cells = 1'000'000'000;
  return shape[0] * shape[1] <= most_cells && (shape[0] + 1) * shape[1] * sizeof(float) <= UINT32_MAX;
}

class PlainWave final : public Engine {
 public:
  PlainWave(const Device& device, const schedules::Task& task, const wave::Plan& plan)
      : device_(device.info()),
        row_bytes_(task.shape[1] * sizeof(float)),
        batch_bytes_(plan.waves * wave_size * sizeof(float)),
        in_runs_(plan.in_runs),
        kernel_(device
                    .load(assemble(wave_plain_source,
                                   {.target = device.target(), .definitions = {{"WAVES", std::to_string(plan.waves)}}},
                                   "wave_plain.s"))
                    .kernel()),
        most_groups_(std::min(plan.groups, kernel_.residency().groups)),
        now_(changing_field(task.update, "u")),
        then_(changing_field(task.update, "previous")),
        barrier_(device.allocate<uint32_t>(schedules::barrier_state_dwords)),
        steps_left_(device.allocate<uint32_t>(1)) {
    for (const schedules::Field& field : task.update.fields) {
      if (!field.next) courant_ = fields_.size();
      fields_.push_back(device.allocate<float>(count_cells(task.shape)));
    }
  }

  void write(unsigned field, uint64_t first_cell, std::span<const float> cells) override {
    fields_[field].write(cells, first_cell);
  }
  void read(unsigned field, uint64_t first_cell, std::span<float> cells) const override {
    fields_[field].read(cells, first_cell);
  }
  Seconds advance(uint64_t steps, const schedules::Signals& /*signals*/, const Solver::Progress& on_progress) override {
    const auto launch_slice = [this](uint64_t, uint32_t slice) { return launch(slice); };
    return schedules::run_in_slices(device_, steps, 1, steps_left_, launch_slice, on_progress);
  }
  std::string description() const override { return wave::Plan{}.description(); }

 private:
  Event launch(uint32_t steps) {
    const uint32_t field_bytes = fields_[now_].size_bytes();
    const uint32_t first = row_bytes_ / batch_bytes_ * batch_bytes_;
    const uint32_t batches = std::max(divide_up(field_bytes - row_bytes_ - first, batch_bytes_), 1U);
    const uint32_t batches_a_group = divide_up(batches, most_groups_);
    const uint32_t groups = divide_up(batches, batches_a_group);
    const uint32_t spacing = in_runs_ ? batches_a_group * batch_bytes_ : batch_bytes_;
    const uint32_t stride = in_runs_ ? batch_bytes_ : groups * batch_bytes_;
    const uint32_t items = batch_bytes_ / sizeof(float);
    Event event = kernel_.launch({.grid = {groups * items}}, fields_[now_], fields_[then_], fields_[courant_], barrier_,
                                 steps_left_, row_bytes_, field_bytes, steps, first, spacing, stride,
                                 in_runs_ ? spacing : field_bytes);
    if (steps % 2 != 0) std::swap(fields_[now_], fields_[then_]);  // they change places at every step
    return event;
  }

  DeviceInfo device_;
  uint32_t row_bytes_;
  uint32_t batch_bytes_;
  bool in_runs_;
  Kernel kernel_;
  uint32_t most_groups_;
  std::vector<Buffer<float>> fields_;
  unsigned now_;
  unsigned then_;
  unsigned courant_ = 0;
  Buffer<uint32_t> barrier_;
  Buffer<uint32_t> steps_left_;
};

}  // namespace

wave::Plan plain_plan(const DeviceInfo& device) {
  if (device.runs_on_host) return {.waves = 1, .groups = device.parallel_groups, .in_runs = true};
  return {.waves = 16};
}

Solver hand_written_solver(const Device& device, const Problem& problem, const SolverOptions& options,
                           const wave::Plan& plan) {
  const auto make_engine = [&](const schedules::Task& task) -> std::unique_ptr<Engine> {
    if (fits_in_32_bits(task.shape)) return std::make_unique<PlainWave>(device, task, plan);
    return generated_engines(device, options, {schedules::Schedule::plain})(task);
  };
  return Access::solver_of(std::make_shared<Slab>(device.info(), problem, options, make_engine));
}

}  // namespace gcnkit::stencil::detail
