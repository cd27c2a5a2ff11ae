#include "emulator/cuda/launcher.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include <gcnkit/error.hpp>

#include "emulator/host/launch_block.hpp"
#include "emulator/host/report.hpp"

namespace gcnkit::cuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

static_assert(std::extent_v<decltype(Control::gws)> == gws_resource_count);

constexpr auto time_spent_spinning = 2ms;
constexpr auto time_between_probes = 25ms;

/// Proves that a running kernel has deadlocked. The host cannot see the warps or pause them, so it asks them.
///
/// Control::census counts the waves that have begun and ended. Every 25 ms the host raises Control::probe. A wave
/// answers a probe if it has been in one wait since before the last probe, has seen this one, and has then failed once
/// more to get past. It adds itself to that probe's counter in Control::stuck. Waves at s_barrier run no code, so the
/// first of their workgroup to answer adds them too. note_stall() in device/library.cpp is that side of the protocol.
///
/// If as many answer as are alive, each was already waiting when the probe was raised, and a waiting wave changes no
/// memory. So each has looked at memory that no other could still change, and has found no reason to go on. The host's
/// copy of the counters is not atomic, and a workgroup may be just about to begin. It therefore asks for two such full
/// sets in a row, with no wave begun or ended between them.
class DeadlockProbe {
 public:
  /// Takes the answers to the last probe.
  bool proves_deadlock(const Control& control) {
    uint32_t begun = 0;
    uint32_t ended = 0;
    for (const Control::Census& shard : control.census) {
      begun += shard.begun;
      ended += shard.ended;
    }
    const bool all_stuck =
        begun != ended && control.stuck[probe_ % Control::probes_kept] - stuck_before_ == begun - ended;
    full_sets_ = all_stuck && begun == begun_ && ended == ended_ ? full_sets_ + 1 : 0;
    begun_ = begun;
    ended_ = ended;
    stuck_before_ = control.stuck[++probe_ % Control::probes_kept];
    return full_sets_ >= 2;
  }

  uint32_t next() const { return probe_; }

 private:
  uint32_t probe_ = 0;
  uint32_t stuck_before_ = 0;
  uint32_t begun_ = 0;
  uint32_t ended_ = 0;
  unsigned full_sets_ = 0;
};

}  // namespace

Pointees pointees_of(const detail::Launch& launch, const emulation::AddressSpace& addresses) {
  Pointees pointees{};
  for (auto pointee = pointees.begin(); const uint32_t offset : pointer_offsets(*launch.kernel)) {
    uint64_t address = 0;
    if (offset + sizeof address <= launch.kernarg.size()) {
      std::memcpy(&address, &launch.kernarg[offset], sizeof address);
    }
    if (const auto buffer = addresses.find(address)) *pointee = {buffer->backing, buffer->size};
    ++pointee;
  }
  return pointees;
}

Launcher::Launcher(NvidiaGpu& gpu)
    : gpu_(gpu),
      began_(gpu.make_event()),
      ended_(gpu.make_event()),
      workspace_(gpu.reserve(sizeof(Workspace) + block_capacity)),
      control_(NvidiaGpu::pointer_to(workspace_) + offsetof(Workspace, control)),
      alarm_(std::static_pointer_cast<uint32_t>(gpu.reserve_on_host(sizeof(uint32_t)))),
      block_address_(gpu.map(control_ + sizeof(Control), block_capacity)),
      gds_(gpu, gds_bytes) {
  uint32_t* const alarm = alarm_.get();
  gpu.copy_in(NvidiaGpu::pointer_to(workspace_) + offsetof(Workspace, alarm), std::as_bytes(std::span(&alarm, 1)));
}

Seconds Launcher::run(const Task& task, const detail::Stop& stop) {
  const NvidiaGpu::Current current(gpu_);
  const NvidiaGpu::Busy busy(gpu_);
  start(task);
  const Ending ending = watch(stop);
  if (*alarm_ != 0 || ending != Ending::by_itself) throw_if_failed(task, stop, ending == Ending::deadlocked);
  float milliseconds = 0;
  gpu_.driver.check(gpu_.driver.elapsed(&milliseconds, began_.get(), ended_.get()), "time the kernel");
  return Seconds(milliseconds / 1000.0);
}

void Launcher::throw_if_failed(const Task& task, const detail::Stop& stop, bool deadlocked) {
  control_is_fresh_ = false;
  const Control control = read_control();
  const emulation::Reporter reporter(task.program, task.launch.grid, task.launch.group, task.kernel->residency.groups);
  if (control.faulted != 0) {
    throw KernelError(
        reporter.place(control.fault.wave) +
        reporter.fault(control.fault, gpu_.addresses().describe(control.fault.address), task.launch.kernarg));
  }
  // A kernel that ended by itself just as it was told to has left no records.
  if (control.record_count == 0) return;
  throw KernelError(deadlocked ? ErrorCode::deadlock : stop.code(),
                    reporter.standstill(deadlocked, stop, read_records(control.record_count), gws_when_stopped_));
}

detail::Scratch Launcher::provide_scratch(const Task& task, Parameters& parameters) {
  detail::Scratch scratch = task.scratch;
  if (scratch.size == 0) return scratch;
  if (!scratch_ || scratch_->size() < scratch.size) scratch_.emplace(gpu_, scratch.size);
  scratch.address = scratch_->address();
  parameters.scratch_bytes_per_wave = scratch.bytes_per_wave;
  const uint32_t slots = scratch.size / scratch.bytes_per_wave / detail::waves_in(task.launch.group);
  if (slots < detail::group_counts(task.launch.grid, task.launch.group).volume()) {
    parameters.scratch_slots = slots;
    gpu_.clear(parameters.workspace + offsetof(Workspace, scratch_taken), sizeof(Workspace::scratch_taken));
  }
  return scratch;
}

void Launcher::start(const Task& task) {
  const detail::Launch& launch = task.launch;
  GpuKernel& kernel = *task.kernel;
  const DriverApi& driver = gpu_.driver;
  CuStream stream = gpu_.launches();
  Control control{};
  for (const GwsInit& init : launch.gws_init) emulation::HostGws(control.gws[init.resource]).init(init.count);
  upload_.assign(sizeof control + emulation::launch_block_size(launch), std::byte{});
  std::memcpy(upload_.data(), &control, sizeof control);

  const Dim3 groups = detail::group_counts(launch.grid, launch.group);
  constexpr uint32_t most_blocks_in_y_or_z = 65535;
  const bool is_one_row = std::max(groups.y, groups.z) > most_blocks_in_y_or_z;
  const Dim3 blocks = is_one_row ? Dim3{static_cast<uint32_t>(groups.volume()), 1, 1} : groups;
  Parameters parameters{.workspace = NvidiaGpu::pointer_to(workspace_),
                        .entry_address = task.image_address + task.program.entry,
                        .gds_address = gds_.address(),
                        .columns = is_one_row ? Divisor::of(groups.x) : Divisor{},
                        .rows = Divisor::of(groups.y),
                        .grid_size = {launch.grid.x, launch.grid.y, launch.grid.z}};
  const std::span block = std::span(upload_).subspan(sizeof control);
  const detail::Scratch scratch = provide_scratch(task, parameters);
  parameters.scratch_address = scratch.address;
  parameters.user_sgprs = emulation::fill_launch_block(block, launch, *task.program.processor,
                                                       {block_address_, task.image_address, scratch});
  std::copy_n(&block[emulation::arguments_offset], std::min(launch.kernarg.size(), parameters.arguments.size()),
              parameters.arguments.begin());

  parameters.pointees = pointees_of(launch, gpu_.addresses());

  gpu_.update_table(kernel.table, kernel.table_version, stream);
  // A copy takes longer than a short kernel does.
  if (!control_is_fresh_ || !kernel.is_self_contained) {
    driver.check(driver.copy_in(control_, upload_.data(), upload_.size(), stream), "copy to the GPU");
  }
  control_is_fresh_ = kernel.is_self_contained;
  *alarm_ = 0;
  driver.check(driver.record(began_.get(), stream), "time the kernel");
  void* parameter = &parameters;
  driver.check(launch.cooperative
                   ? driver.launch_cooperative(kernel.function, blocks.x, blocks.y, blocks.z, kernel.threads, 1, 1,
                                               kernel.shared_bytes, stream, &parameter)
                   : driver.launch(kernel.function, blocks.x, blocks.y, blocks.z, kernel.threads, 1, 1,
                                   kernel.shared_bytes, stream, &parameter, nullptr),
               "launch the kernel");
  driver.check(driver.record(ended_.get(), stream), "time the kernel");
}

Launcher::Ending Launcher::watch(const detail::Stop& stop) {
  const auto began = Clock::now();
  auto next_probe = began + time_between_probes;
  DeadlockProbe probe;
  bool deadlocked = false;
  bool stopping = false;
  CuResult state = not_ready;
  while ((state = gpu_.driver.query(ended_.get())) == not_ready) {
    const auto now = Clock::now();
    if (now - began > time_spent_spinning) std::this_thread::sleep_for(100us);
    if (now >= next_probe && !stopping) {
      deadlocked = probe.proves_deadlock(read_control());
      write_word(offsetof(Control, probe), probe.next());
      next_probe = Clock::now() + time_between_probes;
    }
    // The word is written again and again, in case the first write came before the launch's own reset.
    if (deadlocked || stop.requested()) {
      if (!std::exchange(stopping, true)) std::ranges::copy(read_control().gws, gws_when_stopped_.begin());
      write_word(offsetof(Control, stop), 1);
    }
  }
  gpu_.driver.check(state, "run the kernel");
  return deadlocked ? Ending::deadlocked : stopping ? Ending::stopped : Ending::by_itself;
}

Control Launcher::read_control() const {
  Control control{};
  gpu_.copy_out(std::as_writable_bytes(std::span(&control, 1)), control_);
  return control;
}

void Launcher::write_word(size_t offset, uint32_t value) {
  control_is_fresh_ = false;
  gpu_.copy_in(control_ + offset, std::as_bytes(std::span(&value, 1)));
}

/// The first record of each wave. A later one is of where it went after the stop had freed it from s_barrier.
std::vector<emulation::WaveRecord> Launcher::read_records(uint32_t count) const {
  std::vector<emulation::WaveRecord> records(std::min(count, Workspace::most_records));
  gpu_.copy_out(std::as_writable_bytes(std::span(records)), NvidiaGpu::pointer_to(workspace_));
  const auto wave = [](const emulation::WaveRecord& record) { return std::pair(record.group, record.wave); };
  std::stable_sort(records.begin(), records.end(), [&](const auto& a, const auto& b) { return wave(a) < wave(b); });
  records.erase(std::ranges::unique(records, {}, wave).begin(), records.end());
  return records;
}

}  // namespace gcnkit::cuda
