#include <gcnkit/device.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ranges>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/simulation.hpp>

#include "runtime/core/host_threads.hpp"
#include "runtime/core/registry.hpp"
#include "runtime/core/state.hpp"

namespace gcnkit {
namespace {

struct Driver {
  DeviceKind kind;
  std::string_view name;
  std::unique_ptr<detail::Backend> (*open)(const DeviceOptions&);
};

/// In the order of DeviceKind.
constexpr std::array drivers{
    Driver{DeviceKind::rocr, "rocr", detail::open_rocr},
    Driver{DeviceKind::drm, "drm", detail::open_drm},
    Driver{DeviceKind::cuda, "cuda", detail::open_cuda},
    Driver{DeviceKind::cpu, "cpu", detail::open_cpu},
};

std::unique_ptr<detail::Backend> open_backend(const DeviceOptions& options) {
  std::string why;
  for (const Driver& driver : drivers) {
    if (options.kind && options.kind != driver.kind) continue;
    try {
      return driver.open(options);
    } catch (const Error& error) {
      why = error.what();
    }
  }
  throw Error(fmt::format("device '{}' is not usable: {}", name_of(options.kind.value_or(DeviceKind::cpu)), why));
}

/// The AMD devices take the simulated driver for a real one, so only here is it known whose cores do their work.
DeviceInfo describe_backend(const detail::Backend& backend) {
  DeviceInfo info = backend.info();
  const char* simulation = std::getenv(SimulationOptions::variable);
  info.runs_on_host = info.kind == DeviceKind::cpu;
  if (simulation != nullptr && (info.kind == DeviceKind::rocr || info.kind == DeviceKind::drm)) {
    info.runs_on_host = true;
    info.parallel_groups = detail::host_threads(SimulationOptions::decode(simulation).threads);
  }
  return info;
}

}  // namespace

std::string_view name_of(DeviceKind kind) { return drivers[static_cast<size_t>(kind)].name; }

DeviceKind parse_device_kind(std::string_view name) {
  const auto found = std::ranges::find(drivers, name, &Driver::name);
  if (found == drivers.end()) {
    throw Error(fmt::format("unknown device '{}'; the devices are {}", name,
                            fmt::join(drivers | std::views::transform(&Driver::name), ", ")));
  }
  return found->kind;
}

Device Device::open(const DeviceOptions& options) {
  auto state = std::make_shared<detail::DeviceState>();
  state->device->backend = open_backend(options);
  state->device->info = describe_backend(*state->device->backend);
  return Device(std::move(state));
}

std::vector<DeviceStatus> Device::survey(const DeviceOptions& options) {
  std::vector<DeviceStatus> statuses;
  for (const Driver& driver : drivers) {
    if (options.kind && options.kind != driver.kind) continue;
    try {
      statuses.push_back({driver.kind, describe_backend(*driver.open(options)), ""});
    } catch (const Error& error) {
      statuses.push_back({driver.kind, std::nullopt, error.what()});
    }
  }
  return statuses;
}

const DeviceInfo& Device::info() const { return state_->device->info; }

Module Device::load(const CodeObject& code) const {
  auto module = std::make_shared<detail::ModuleState>();
  module->code = std::make_shared<detail::CodeState>(detail::CodeState{state_->device, code, nullptr});
  module->code->loaded = state_->device->backend->load(module->code->object);
  module->queue = state_->queue;
  module->gws_use.resize(code.kernels().size(),
                         detail::may_hold_gws(code) ? std::nullopt : std::optional(detail::GwsUse{}));
  return Module(std::move(module));
}

Queue Device::queue() const { return Queue(state_->queue); }

Queue Device::create_queue() const { return Queue(std::make_shared<detail::JobQueue>()); }

RawBuffer Device::allocate_bytes(size_t size, std::optional<ScalarType> element_type) const {
  if (size > info().memory_bytes) {
    throw Error(fmt::format("out of memory: a buffer of {} bytes does not fit in the {} MiB of device '{}'", size,
                            info().memory_bytes >> 20, name_of(info().kind)));
  }
  auto buffer = std::make_shared<detail::BufferState>();
  buffer->device = state_->device;
  buffer->memory = state_->device->backend->allocate(size);
  buffer->size = size;
  buffer->element_type = element_type;
  return RawBuffer(std::move(buffer));
}

}  // namespace gcnkit
