#include <gcnkit/kernel.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "asm/isa/control_flow.hpp"
#include "runtime/core/abi.hpp"
#include "runtime/core/arguments.hpp"
#include "runtime/core/print_buffer.hpp"
#include "runtime/core/state.hpp"

namespace gcnkit {
namespace {

using detail::GwsUse;

constexpr uint32_t usual_group_size = 256;
constexpr uint64_t max_groups = uint64_t{1} << 31;

std::string spell(Dim3 size) {
  const std::array extents{size.x, size.y, size.z};
  const unsigned count = size.z != 1 ? 3 : size.y != 1 ? 2 : 1;
  return fmt::to_string(fmt::join(std::span(extents).first(count), ","));
}

GwsUse find_gws_use(const CodeObject& object, const KernelInfo& kernel) {
  GwsUse use;
  const auto flow = isa::trace_control_flow(*object.target().processor, object.image(), kernel.entry_address);
  for (const isa::Block& block : flow.blocks) {
    for (const isa::Instruction& instruction : block.instructions) {
      use.any |= instruction.name().starts_with("ds_gws_");
      use.barrier |= instruction.name() == "ds_gws_barrier";
      use.init |= instruction.name() == "ds_gws_init";
    }
  }
  return use;
}

GwsUse gws_use(detail::ModuleState& module, size_t index) {
  const std::lock_guard lock(module.mutex);
  auto& use = module.gws_use[index];
  if (!use) use = find_gws_use(module.code->object, module.code->object.kernels()[index]);
  return *use;
}

uint32_t group_size_limit(const KernelInfo& kernel) {
  return kernel.max_group_size != 0 ? std::min(kernel.max_group_size, max_group_size) : max_group_size;
}

Dim3 suitable_group(const KernelInfo& kernel, Dim3 grid) {
  const auto extent = [&](uint32_t items, uint32_t most) {
    uint32_t size = std::clamp(items, 1U, std::max(most, 1U));
    while (kernel.uniform_groups && items % size != 0) --size;
    return size;
  };
  const uint32_t room = std::min(usual_group_size, group_size_limit(kernel));
  const uint32_t x = extent(grid.x, grid.y > 1 ? std::min(wave_size, room) : room);
  return {x, extent(grid.y, room / x), 1};
}

Dim3 checked_group(const KernelInfo& kernel, Dim3 group, Dim3 grid) {
  if (kernel.required_group) {
    const Dim3 required{(*kernel.required_group)[0], (*kernel.required_group)[1], (*kernel.required_group)[2]};
    if (group != default_group && group != required) {
      throw Error(fmt::format("kernel '{}' is written for a workgroup of {}, not {}", kernel.name, spell(required),
                              spell(group)));
    }
    group = required;
  }
  if (group == default_group) return suitable_group(kernel, grid);
  const uint32_t limit = group_size_limit(kernel);
  if (std::max({group.x, group.y, group.z}) > limit || group.volume() == 0 || group.volume() > limit) {
    throw Error(fmt::format("a workgroup of kernel '{}' must have 1 to {} work-items, not {}", kernel.name, limit,
                            spell(group)));
  }
  return group;
}

void check_grid(const KernelInfo& kernel, Dim3 grid, Dim3 group) {
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) throw Error(fmt::format("the grid {} is empty", spell(grid)));
  const Dim3 counts = detail::group_counts(grid, group);
  if (uint64_t{counts.x} * counts.y >= max_groups || counts.volume() >= max_groups) {
    throw Error(fmt::format("the grid {} is too large: a launch has fewer than 2^31 workgroups", spell(grid)));
  }
  if (kernel.uniform_groups && (grid.x % group.x != 0 || grid.y % group.y != 0 || grid.z % group.z != 0)) {
    throw Error(fmt::format("kernel '{}' needs a grid that is a multiple of its workgroup, and {} is not one of {}",
                            kernel.name, spell(grid), spell(group)));
  }
}

void check_lds(const CodeObject& object, const KernelInfo& kernel, uint64_t lds_bytes) {
  const Processor& processor = *object.target().processor;
  if (lds_bytes > processor.max_lds_bytes()) {
    throw Error(fmt::format("kernel '{}' needs {} bytes of LDS, but a workgroup on {} has at most {}", kernel.name,
                            lds_bytes, processor.name, processor.max_lds_bytes()));
  }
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

std::vector<GwsInit> gws_initialisations(const LaunchOptions& options, GwsUse use, Dim3 group) {
  for (const GwsInit& init : options.gws_init) {
    if (init.resource >= gws_resource_count || init.count >= gws_max_arrivals) {
      throw Error(fmt::format("cannot set GWS resource {} to {}: the resources are 0 to {}, and the counts 0 to {}",
                              init.resource, init.count, gws_resource_count - 1, gws_max_arrivals - 1));
    }
  }
  std::vector<GwsInit> inits = use.any ? options.gws_init : std::vector<GwsInit>{};
  if (use.barrier && !use.init && std::ranges::count(inits, 0U, &GwsInit::resource) == 0) {
    inits.push_back({0, static_cast<unsigned>(detail::group_counts(options.grid, group).volume() - 1)});
  }
  return inits;
}

/// Makes a device's runner wait its turn, and keeps alive all that it uses.
struct GuardedRunner {
  std::shared_ptr<detail::CodeState> code;
  std::vector<std::shared_ptr<detail::BufferState>> buffers;
  const KernelInfo* kernel;
  std::optional<Seconds> timeout;
  detail::Runner run;

  Seconds operator()(detail::Stop& stop) const {
    std::unique_lock turn(code->device->running, std::defer_lock);
    do {
      if (stop.cancelled()) throw KernelError(fmt::format("kernel '{}' was cancelled before it began", kernel->name));
    } while (!turn.try_lock_for(std::chrono::milliseconds(20)));
    stop.start(timeout);
    return run(stop);
  }
};

/// What was printed before a fault helps most, so it is passed on too, if the device can still be read.
detail::Runner then_print(detail::Runner run, std::shared_ptr<detail::PrintBuffer> buffer,
                          std::function<void(std::string_view)> print) {
  return [run = std::move(run), buffer = std::move(buffer), print = std::move(print)](const detail::Stop& stop) {
    std::exception_ptr failure;
    Seconds time{};
    try {
      time = run(stop);
    } catch (const KernelError&) {
      failure = std::current_exception();
    }
    try {
      if (print) print(buffer->text());
    } catch (const Error&) {
      if (!failure) throw;
    }
    if (failure) std::rethrow_exception(failure);
    return time;
  };
}

}  // namespace

void detail::check_resident(const detail::Launch& launch, const Residency& residency) {
  const uint64_t groups = detail::group_counts(launch.grid, launch.group).volume();
  if (groups <= residency.groups) return;
  throw NotResident(fmt::format(
      "kernel '{}' uses GWS, so its {} workgroups must all be resident at once, but only {} fit: {}. The largest "
      "grid that fits is {}",
      launch.kernel->name, groups, residency.groups, residency.limit, spell(residency.largest_grid())));
}

const CodeObject& Module::code_object() const { return state_->code->object; }

Kernel Module::kernel(std::string_view name) const {
  return {state_, static_cast<size_t>(&code_object().kernel(name) - code_object().kernels().data())};
}

const KernelInfo& Kernel::info() const { return module_->code->object.kernels()[index_]; }

const CodeObject& Kernel::code_object() const { return module_->code->object; }

bool Kernel::uses_gws() const { return gws_use(*module_, index_).any; }

Residency Kernel::residency(Dim3 group, uint32_t dynamic_lds_bytes) const {
  const uint64_t lds_bytes = uint64_t{info().descriptor.group_segment_fixed_size} + dynamic_lds_bytes;
  check_lds(module_->code->object, info(), lds_bytes);
  return residency_of(*module_->code, info(), gws_use(*module_, index_),
                      checked_group(info(), group, {usual_group_size}), lds_bytes);
}

Event Kernel::launch_with(const LaunchOptions& options, std::span<const Argument> arguments) const {
  return submit(options, arguments, nullptr);
}

Event Kernel::submit(const LaunchOptions& options, std::span<const Argument> arguments, cpu::Observer* observer) const {
  const detail::CodeState& code = *module_->code;
  if (options.timeout && !(options.timeout->count() > 0)) throw Error("the timeout must be above zero");
  detail::Launch launch{.kernel = &info(),
                        .grid = options.grid,
                        .global_offset = options.global_offset,
                        .dimensions = std::clamp(options.dimensions, detail::dimensions_of(options.grid), 3U)};
  launch.group = checked_group(info(), options.group, options.grid);
  check_grid(info(), launch.grid, launch.group);
  detail::pack_arguments(launch, arguments, options.extra_lds_bytes);
  check_lds(code.object, info(), launch.lds_bytes);

  GuardedRunner runner{module_->code, {}, &info(), options.timeout, nullptr};
  std::vector<detail::JobHistory*> histories;
  for (const Argument& argument : arguments) {
    const auto* buffer = std::get_if<RawBuffer>(&argument.content);
    if (buffer == nullptr) continue;
    if (buffer->state_->device != code.device) {
      throw Error(fmt::format("argument {} of kernel '{}' is a buffer of another device", &argument - arguments.data(),
                              info().name));
    }
    runner.buffers.push_back(buffer->state_);
    histories.push_back(&buffer->state_->users);
  }

  const GwsUse use = gws_use(*module_, index_);
  const DeviceInfo& device = code.device->backend->info();
  if (observer != nullptr && device.kind != DeviceKind::cpu) {
    throw Error(fmt::format("only the cpu device can check, trace or profile a kernel, and this is '{}'",
                            name_of(device.kind)));
  }
  if (use.any && !device.why_no_gws.empty()) {
    throw Error(fmt::format("kernel '{}' uses GWS, which device '{}' does not have: {}", info().name,
                            name_of(device.kind), device.why_no_gws));
  }
  launch.cooperative = use.any;
  launch.observer = observer;
  if (use.any) detail::check_resident(launch, residency_of(code, info(), use, launch.group, launch.lds_bytes));
  launch.gws_init = gws_initialisations(options, use, launch.group);

  auto printed = detail::PrintBuffer::attach(*code.device->backend, launch);
  runner.run = code.loaded->prepare(std::move(launch));
  if (printed) runner.run = then_print(std::move(runner.run), std::move(printed), options.on_print);
  auto job = std::make_shared<detail::Job>(std::move(runner));
  (options.queue ? *options.queue->jobs_ : *module_->queue).submit(job, histories);
  return Event(std::move(job));
}

}  // namespace gcnkit
