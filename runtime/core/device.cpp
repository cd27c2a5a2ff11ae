#include <gcnkit/device.hpp>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "runtime/core/registry.hpp"
#include "runtime/core/state.hpp"

namespace gcnkit {
namespace {

constexpr std::array<std::string_view, 4> kind_names{"rocr", "drm", "cuda", "cpu"};

struct Driver {
  DeviceKind kind;
  std::unique_ptr<detail::Backend> (*open)(const DeviceOptions&);
};

/// In the order of preference.
constexpr std::array drivers{
    Driver{DeviceKind::rocr, detail::open_rocr},
    Driver{DeviceKind::drm, detail::open_drm},
    Driver{DeviceKind::cuda, detail::open_cuda},
    Driver{DeviceKind::cpu, detail::open_cpu},
};

std::unique_ptr<detail::Backend> open_backend(const DeviceOptions& options) {
  std::string why = "this build has no driver for it";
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

}  // namespace

std::string_view name_of(DeviceKind kind) { return kind_names[static_cast<size_t>(kind)]; }

DeviceKind parse_device_kind(std::string_view name) {
  const auto found = std::ranges::find(kind_names, name);
  if (found == kind_names.end()) {
    throw Error(fmt::format("unknown device '{}'; the devices are {}", name, fmt::join(kind_names, ", ")));
  }
  return static_cast<DeviceKind>(found - kind_names.begin());
}

Device Device::open(const DeviceOptions& options) {
  auto state = std::make_shared<detail::DeviceState>();
  state->device->backend = open_backend(options);
  return Device(std::move(state));
}

std::vector<DeviceStatus> Device::survey(const DeviceOptions& options) {
  std::vector<DeviceStatus> statuses;
  for (const Driver& driver : drivers) {
    if (options.kind && options.kind != driver.kind) continue;
    try {
      statuses.push_back({driver.kind, driver.open(options)->info(), ""});
    } catch (const Error& error) {
      statuses.push_back({driver.kind, std::nullopt, error.what()});
    }
  }
  return statuses;
}

const DeviceInfo& Device::info() const { return state_->device->backend->info(); }

Module Device::load(const CodeObject& code) const {
  auto module = std::make_shared<detail::ModuleState>();
  module->code = std::make_shared<detail::CodeState>(detail::CodeState{state_->device, code, nullptr});
  module->code->loaded = state_->device->backend->load(module->code->object);
  module->queue = state_->queue;
  module->gws_use.resize(code.kernels().size());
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
