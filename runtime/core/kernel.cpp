#include <gcnkit/kernel.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "runtime/core/abi.hpp"
#include "runtime/core/grid.hpp"
#include "runtime/core/launch_checks.hpp"
#include "runtime/core/print_buffer.hpp"
#include "runtime/core/state.hpp"

namespace gcnkit {
namespace {

using detail::GwsUse;

GwsUse gws_use(detail::ModuleState& module, size_t index) {
  const std::lock_guard lock(module.mutex);
  auto& use = module.gws_use[index];
  if (!use) use = GwsUse::of(module.code->object, module.code->object.kernels()[index]);
  return *use;
}

Residency residency_of(const detail::CodeState& code, const KernelInfo& kernel, GwsUse use, Dim3 group,
                       uint32_t lds_bytes) {
  Residency residency = code.loaded->residency(kernel, group, lds_bytes);
  if (use.barrier && residency.groups > gws_max_arrivals) {
    residency.groups = gws_max_arrivals;
    residency.limit = fmt::format("a GWS barrier counts at most {} arrivals", gws_max_arrivals);
  }
  return residency;
}

void check_device(const DeviceInfo& device, const KernelInfo& kernel, GwsUse use,
                  const detail::Instrument* instrument) {
  if (instrument != nullptr && device.kind != instrument->device()) {
    const bool estimates = instrument->device() == DeviceKind::model;
    throw Error(ErrorCode::unsupported,
                fmt::format("only the {} device can {} a kernel, and this is '{}'", name_of(instrument->device()),
                            estimates ? "estimate the cycles of" : "check, trace or profile",
                            name_of(device.kind, device.index)));
  }
  if (use.any && !device.why_no_gws.empty()) {
    throw Error(ErrorCode::unsupported,
                fmt::format("kernel '{}' uses GWS, which device '{}' does not have: {}", kernel.name,
                            name_of(device.kind, device.index), device.why_no_gws));
  }
}

/// grid_sync(), and grid_barrier on a chip of several dies, keep their counts in this variable of the code object.
void reset_barrier(detail::CodeState& code) {
  const auto symbols = code.object.symbols();
  const auto counts = std::ranges::find(symbols, "__gcnkit_barrier", &SymbolInfo::name);
  if (counts != symbols.end()) code.loaded->clear_after_failure(*counts);
}

/// Makes a device's runner wait its turn, and keeps alive all that it uses.
struct GuardedRunner {
  std::shared_ptr<detail::CodeState> code;
  std::vector<std::shared_ptr<detail::BufferState>> buffers;
  const KernelInfo* kernel;
  std::optional<Seconds> timeout;
  const std::atomic<bool>* cancel;
  detail::Runner run;
  std::shared_ptr<detail::Allocation> grid_record{};

  Seconds operator()(detail::Stop& stop) const {
    stop.follow(cancel);
    std::unique_lock turn(code->device->running, std::defer_lock);
    do {
      if (stop.cancelled()) {
        throw KernelError(ErrorCode::cancelled, fmt::format("kernel '{}' was cancelled before it began", kernel->name));
      }
    } while (!turn.try_lock_for(std::chrono::milliseconds(20)));
    if (code->barrier_was_abandoned) reset_barrier(*code);
    code->barrier_was_abandoned = true;
    stop.start(timeout);
    const Seconds time = run(stop);
    code->barrier_was_abandoned = false;
    return time;
  }
};

}  // namespace

const CodeObject& Module::code_object() const { return state_->code->object; }

Kernel Module::kernel(std::string_view name) const {
  return {state_, static_cast<size_t>(&code_object().kernel(name) - code_object().kernels().data())};
}

const KernelInfo& Kernel::info() const { return module_->code->object.kernels()[index_]; }

const CodeObject& Kernel::code_object() const { return module_->code->object; }

bool Kernel::uses_gws() const { return gws_use(*module_, index_).any; }

bool Kernel::is_cooperative() const { return info().cooperative || gws_use(*module_, index_).barrier; }

Residency Kernel::residency(Dim3 group, uint32_t dynamic_lds_bytes) const {
  const uint64_t lds_bytes = uint64_t{info().descriptor.group_segment_fixed_size} + dynamic_lds_bytes;
  detail::check_lds(module_->code->object, info(), lds_bytes);
  return residency_of(*module_->code, info(), gws_use(*module_, index_),
                      detail::checked_group(info(), group, {detail::usual_group_size}), lds_bytes);
}

LaunchOptions Kernel::with_largest_grid(LaunchOptions options, std::span<const Argument> arguments) const {
  detail::Launch launch{.kernel = &info()};
  detail::pack_arguments(launch, arguments, options.extra_lds_bytes);
  const Residency room = residency(options.group, launch.lds_bytes - info().descriptor.group_segment_fixed_size);
  if (room.groups == 0) {
    throw Error(ErrorCode::not_resident, fmt::format("not even one workgroup is resident: {}", room.limit));
  }
  options.grid = room.largest_grid();
  options.group = room.group;
  return options;
}

Event Kernel::launch_with(const LaunchOptions& options, std::span<const Argument> arguments) const {
  return submit(options, arguments, nullptr);
}

void detail::Instrument::launch_and_wait(const Kernel& kernel, const LaunchOptions& options,
                                         std::span<const Argument> arguments) {
  kernel.submit(options, arguments, this).wait();
}

/// Everything that can refuse a launch happens here, in the caller's thread. The job that is queued only runs it.
Event Kernel::submit(const LaunchOptions& options, std::span<const Argument> arguments,
                     detail::Instrument* instrument) const {
  const detail::CodeState& code = *module_->code;
  if (options.timeout && !(options.timeout->count() > 0)) throw Error("the timeout must be above zero");
  detail::Launch launch{.kernel = &info(), .grid = options.grid, .global_offset = options.global_offset};
  launch.group = detail::checked_group(info(), options.group, options.grid);
  launch.dimensions = std::max(
      {std::min(options.dimensions, 3U), detail::dimensions_of(launch.grid), detail::dimensions_of(launch.group)});
  detail::check_grid(info(), launch.grid, launch.group);
  detail::pack_arguments(launch, arguments, options.extra_lds_bytes);
  detail::check_lds(code.object, info(), launch.lds_bytes);

  GuardedRunner runner{module_->code, {}, &info(), options.timeout, options.cancel, nullptr};
  std::vector<detail::JobHistory*> histories;
  for (const Argument& argument : arguments) {
    const auto* buffer = std::get_if<RawBuffer>(&argument.content);
    if (buffer == nullptr) continue;
    if (buffer->state_->storage->device != code.device) {
      throw Error(fmt::format("argument {} of kernel '{}' is a buffer of another device", &argument - arguments.data(),
                              info().name));
    }
    const detail::BufferState& state = *buffer->state_;
    launch.buffers_repeat |= state.offset != 0 || buffer->address() % detail::buffer_alignment != 0 ||
                             std::ranges::any_of(runner.buffers, [&](const auto& other) {
                               return other->storage == state.storage || other->overlaps(state);
                             });
    runner.buffers.push_back(buffer->state_);
    histories.push_back(&state.storage->users);
  }

  const GwsUse use = gws_use(*module_, index_);
  check_device(code.device->info, info(), use, instrument);
  launch.cooperative = is_cooperative();
  launch.uses_gws = use.any;
  launch.instrument = instrument;
  if (launch.cooperative) {
    detail::check_resident(launch, residency_of(code, info(), use, launch.group, launch.lds_bytes));
  }
  launch.gws_init = detail::gws_initialisations(options, use, launch.group);

  runner.grid_record = detail::attach_grid_record(*code.device->backend, launch);
  auto printed = detail::PrintBuffer::attach(*code.device->backend, launch);
  runner.run = code.loaded->prepare(std::move(launch));
  if (printed) runner.run = detail::then_print(std::move(runner.run), std::move(printed), options.on_print);
  auto job = std::make_shared<detail::Job>(std::move(runner));
  (options.queue ? *options.queue->jobs_ : *module_->queue).submit(job, histories);
  return Event(std::move(job));
}

}  // namespace gcnkit
