#include "stencil/stepper.hpp"

#include <gcnkit/assemble.hpp>
#include <gcnkit/error.hpp>

#include "stencil/schedules/planner.hpp"
#include "stencil/schedules/program.hpp"
#include "stencil/schedules/storage.hpp"

namespace gcnkit::schedules {
namespace {

/// The signals of one launch take no more than this, unless a single pass needs it.
constexpr int64_t most_signals = 1 << 22;

Program program_for(const Stencil& stencil, const Plan& plan, const DeviceInfo& device) {
  if (plan.schedule == Schedule::strips) return {stencil, plan, device, draft_strips(stencil, plan)};
  if (plan.schedule != Schedule::tiles && plan.schedule != Schedule::resident) {
    return {stencil, plan, device, draft_bands(stencil, plan)};
  }
  const Stencil flat = stencil.as_one_plane().value_or(stencil);
  return {flat, plan, device,
          flat.is_one_plane() ? draft_tiles(flat, plan) : draft_bricks(flat, plan, *device.target.processor)};
}

struct Assembled {
  Program program;
  CodeObject code;
};

/// The quickest plan whose kernel `accepts` takes. Only the assembler knows for sure whether its registers suffice.
Assembled assemble_best(const Task& task, const DeviceInfo& device, const Plan& wanted,
                        const std::function<bool(const Assembled&)>& accepts = {}) {
  const Stencil stencil(task);
  const std::vector<Plan> plans = rank_plans(stencil, device, wanted);
  const std::string name = task.update.assembly.empty() ? "stencil.s" : task.update.assembly_name;
  const bool is_edited = !task.kernel_source.empty();
  std::string why_not;
  for (const Plan& plan : plans) {
    Program program = program_for(stencil, plan, device);
    if (is_edited && task.kernel_source.find(program.fingerprint) == std::string::npos) continue;
    if (is_edited) {
      Assembled edited{std::move(program), assemble(task.kernel_source, {.target = device.target}, task.kernel_name)};
      if (!accepts || accepts(edited)) return edited;
      throw Error(ErrorCode::not_resident,
                  fmt::format("the kernel '{}' takes too much of the device", task.kernel_name));
    }
    try {
      CodeObject code = assemble(program.text, {.target = device.target}, name);
      Assembled assembled{std::move(program), std::move(code)};
      if (!accepts || accepts(assembled)) return assembled;
    } catch (const SourceError& error) {
      if (plan.schedule == Schedule::plain || plan.schedule == Schedule::bands) throw;
      why_not = fmt::format(":\n{}", error.what());
    }
  }
  if (is_edited) {
    throw Error(fmt::format(
        "the kernel '{}' was emitted for other fields, points, options or another device, or has lost its fingerprint",
        task.kernel_name));
  }
  throw Error(ErrorCode::unsupported, fmt::format("the schedule '{}' cannot do this stencil on this device{}",
                                                  schedule_names.at(static_cast<size_t>(wanted.schedule)), why_not));
}

}  // namespace

Plan choose_plan(const Task& task, const DeviceInfo& device, const Plan& wanted) {
  return assemble_best(task, device, wanted).program.plan;
}

std::string emit_kernel(const Task& task, const DeviceInfo& device, const Plan& wanted) {
  return assemble_best(task, device, wanted).program.text;
}

struct Stepper::State {
  State(const Device& device, const Task& task, const Plan& wanted)
      : device(device),
        program(assemble_best(task, device.info(), wanted, [&](const Assembled& each) { return load(each); }).program),
        storage(device, program.stencil, program.layout),
        source_count(task.sources.size()),
        receiver_count(task.receivers.size()) {}

  /// Returns whether enough workgroups are resident.
  bool load(const Assembled& assembled) {
    const Program& candidate = assembled.program;
    kernel = device.load(assembled.code).kernel();
    groups = std::min({candidate.plan.groups, candidate.most_groups, kernel->residency().groups});
    return candidate.plan.schedule == Schedule::resident ? groups == candidate.most_groups : groups != 0;
  }

  Event launch(uint32_t steps, const Buffer<float>& signals) {
    const Plan& plan = program.plan;
    Event event = kernel->launch({.grid = {groups * wave_size, plan.waves}}, storage.buffer(Store::old),
                                 storage.buffer(Store::next), storage.buffer(Store::constants), signals, barrier,
                                 steps_left, steps);
    // The buffers change places at every step of bands, and otherwise at every pass.
    const int64_t exchanges = plan.schedule == Schedule::bands ? steps : divide_up(steps, plan.depth);
    if (exchanges % 2 != 0) storage.swap_old_and_next();
    return event;
  }

  /// Takes steps whose signals fit in the device's buffer. A slice begins with the pass at its start.
  Seconds advance(uint64_t steps, const Signals& signals, const Progress& on_progress) {
    const unsigned depth = program.plan.depth;
    std::vector<float> slots;
    std::span<float> pending;  // where the receivers of the last slice belong
    const auto collect = [&] {
      if (pending.empty()) return;
      signal_buffer.read(slots);
      route(program.receiver_routes, depth * receiver_count, pending.size(),
            [&](size_t slot, size_t index) { pending[index] = slots[slot]; });
    };
    const auto launch_slice = [&](uint64_t first, uint32_t count) {
      collect();
      slots.resize(divide_up(count, depth) * program.slots);
      if (slots.size() > signal_buffer.size()) signal_buffer = device.allocate<float>(slots.size());
      if (source_count != 0) {
        const std::span sources = signals.sources.subspan(first * source_count, count * source_count);
        route(program.source_routes, depth * source_count, sources.size(),
              [&](size_t slot, size_t index) { slots[slot] = sources[index]; });
        signal_buffer.write(slots);
      }
      pending = signals.receivers.subspan(first * receiver_count, count * receiver_count);
      return launch(count, signal_buffer);
    };
    const Seconds time = run_in_slices(device.info(), steps, depth, steps_left, launch_slice, on_progress);
    collect();
    return time;
  }

  /// Pairs each of `count` values on the host, of which a pass has `a_pass`, with its slots on the device.
  template <class Move>
  void route(const std::vector<Program::Route>& routes, size_t a_pass, size_t count, Move move) const {
    for (size_t first_slot = 0, first = 0; first < count; first_slot += program.slots, first += a_pass) {
      for (const Program::Route& each : routes) {
        if (first + each.index < count) move(first_slot + each.slot, first + each.index);
      }
    }
  }

  Device device;
  std::optional<Kernel> kernel;
  unsigned groups = 0;
  Program program;
  Storage storage;
  size_t source_count;
  size_t receiver_count;
  Buffer<float> signal_buffer = device.allocate<float>(1);
  Buffer<uint32_t> barrier = device.allocate<uint32_t>(barrier_state_dwords);
  Buffer<uint32_t> steps_left = device.allocate<uint32_t>(1);
};

Stepper::Stepper(const Device& device, const Task& task, const Plan& wanted)
    : state_(std::make_unique<State>(device, task, wanted)) {}
Stepper::Stepper(Stepper&&) noexcept = default;
Stepper& Stepper::operator=(Stepper&&) noexcept = default;
Stepper::~Stepper() = default;

void Stepper::write(unsigned field, uint64_t first_cell, std::span<const float> cells) {
  state_->storage.write(field, static_cast<int64_t>(first_cell), cells);
}

void Stepper::read(unsigned field, uint64_t first_cell, std::span<float> cells) const {
  state_->storage.read(field, static_cast<int64_t>(first_cell), cells);
}

Seconds Stepper::advance(uint64_t steps, const Signals& signals, const Progress& on_progress) {
  const size_t sources = state_->source_count, receivers = state_->receiver_count;
  if (signals.sources.size() != steps * sources || signals.receivers.size() != steps * receivers) {
    throw Error("the signals must have a value for each step and each source or receiver");
  }
  const uint32_t slots = state_->program.slots;
  const uint64_t batch = slots == 0 ? steps : divide_up(most_signals, slots) * plan().depth;
  Seconds total{};
  for (uint64_t done = 0; done < steps; done += batch) {
    if (on_progress && done != 0) on_progress(done);
    const Progress from_here = [&](uint64_t more) { on_progress(done + more); };
    total += state_->advance(std::min(batch, steps - done),
                             {signals.sources.subspan(done * sources), signals.receivers.subspan(done * receivers)},
                             on_progress ? from_here : Progress{});
  }
  return total;
}

std::string Stepper::description() const { return state_->program.description; }
const Plan& Stepper::plan() const { return state_->program.plan; }

}  // namespace gcnkit::schedules
