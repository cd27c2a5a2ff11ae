#include <gcnkit/stencil_program.hpp>

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

#include <fmt/format.h>

namespace gcnkit::cli {
namespace {

constexpr uint64_t deepest_halo = 4096;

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
    if (now < next_ || done == 0 || done >= total_) return;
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

}  // namespace

void add_stencil_options(Command& command, StencilSettings& settings) {
  command.option("--schedule", fmt::to_string(fmt::join(stencil::schedule_names(), "|")),
                 "How the kernel divides the work. Each gives the same bits", store(settings.solver.schedule));
  command.option("--halo", "ROWS", "Under mpirun: the rows that ranks exchange",
                 store(settings.solver.halo, whole_from(1, deepest_halo)));
  add_device_options(command, settings.device);
  add_target_option(command, settings.device.target);
  command.flag("--json", "Print the run's figures as JSON", settings.json);
}

StencilRun::StencilRun(const StencilSettings& settings) : settings_(settings) {
  settings_.solver.ranks = stencil::join_ranks();
}

bool StencilRun::leads() const { return !settings_.solver.ranks || settings_.solver.ranks->in_job().own == 0; }

Device StencilRun::open_device() {
  const auto& ranks = settings_.solver.ranks;
  Device device = stencil::open_share(settings_.device, ranks ? ranks->on_machine() : stencil::Ranks::Place{});
  device_ = device.info();
  if (leads()) {
    fmt::print(stderr, "device: {}\n", describe(device_));
  } else if (device_.kind != DeviceKind::cpu) {
    fmt::print(stderr, "device of rank {}: {}\n", ranks->in_job().own, describe(device_));
  }
  return device;
}

void StencilRun::simulate(const stencil::Solver& solver, uint64_t steps, std::span<stencil::Recording> recordings) {
  fmt::print(stderr, "kernel: {}\n", solver.description());
  cells_ = stencil::count_cells(solver.shape());
  steps_ = steps;
  ProgressBar progress(steps);
  time_ = stencil::simulate(solver, steps, recordings, [&](uint64_t done) {
    check_interrupt();
    progress.update(done);
  });
}

void StencilRun::report(std::string_view size, std::string_view members) const {
  const double seconds = time_.count();
  const double rate = seconds > 0 ? static_cast<double>(cells_) * static_cast<double>(steps_) / seconds : 0;
  const std::string time = seconds >= 1 ? fmt::format("{:.3f} s", seconds) : fmt::format("{:.3f} ms", 1e3 * seconds);
  const std::string billions = rate >= 1e9 ? fmt::format("{:.2f}", rate / 1e9) : fmt::format("{:.3g}", rate / 1e9);
  fmt::print(stderr, "{}, {} step{} in {}{}: {} billion cell updates a second\n", size, steps_, steps_ == 1 ? "" : "s",
             time, device_.kind == DeviceKind::model ? " (an estimate)" : "", billions);
  if (!settings_.json) return;
  fmt::print(R"({{"device":"{}","device_name":{},"target":"{}",{},)"
             R"("steps":{},"seconds":{:.17g},"cell_updates_per_second":{:.17g}}})"
             "\n",
             name_of(device_.kind), json_string(device_.name), device_.target.id(), members, steps_, seconds, rate);
}

}  // namespace gcnkit::cli
