#include <gcnkit/device.hpp>

#include <sched.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <thread>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "runtime/core/backend.hpp"
#include "runtime/core/state.hpp"

namespace gcnkit {
namespace {

struct KindRow {
  DeviceKind kind;
  std::string_view name;
  unsigned (*count)();
  std::unique_ptr<detail::Backend> (*open)(const DeviceOptions&);
};

unsigned only_one() { return 1; }

/// The rows are in the order of DeviceKind.
constexpr std::array kind_rows{
    KindRow{DeviceKind::rocr, "rocr", detail::count_rocr, detail::open_rocr},
    KindRow{DeviceKind::drm, "drm", detail::count_drm, detail::open_drm},
    KindRow{DeviceKind::cuda, "cuda", detail::count_cuda, detail::open_cuda},
    KindRow{DeviceKind::cpu, "cpu", only_one, detail::open_cpu},
    KindRow{DeviceKind::model, "model", only_one, detail::open_model},
};

const KindRow& row_of(DeviceKind kind) { return kind_rows[static_cast<size_t>(kind)]; }

void check_choice(const DeviceOptions& options) {
  if (options.index && !options.kind) throw Error("a device's index needs its kind too");
}

/// The indices to try. Where there is no device, opening the first says why.
auto indices_of(DeviceKind kind, std::optional<unsigned> index) {
  const uint64_t first = index.value_or(0);
  return std::views::iota(first, first + (index ? 1 : std::max(Device::count(kind), 1U)));
}

std::unique_ptr<detail::Backend> open_backend(DeviceKind kind, unsigned index, DeviceOptions options) {
  if (options.exact_mfma && kind != DeviceKind::cpu && kind != DeviceKind::model) {
    throw Error(ErrorCode::no_device, "only cpu has exact MFMA");
  }
  if (const unsigned count = row_of(kind).count(); index >= count) {
    throw Error(ErrorCode::no_device, count == 1
                                          ? fmt::format("there is only {}:0", name_of(kind))
                                          : fmt::format("there are only {0}:0 to {0}:{1}", name_of(kind), count - 1));
  }
  options.index = index;
  return row_of(kind).open(options);
}

DeviceInfo describe_backend(const detail::Backend& backend, unsigned index) {
  DeviceInfo info = backend.info();
  info.index = index;
  return info;
}

std::shared_ptr<detail::BufferState> buffer_over(std::shared_ptr<detail::OpenBackend> device,
                                                 std::unique_ptr<detail::Allocation> memory,
                                                 const BorrowedMemory& kind) {
  auto storage = std::make_shared<detail::Storage>();
  storage->device = std::move(device);
  storage->memory = std::move(memory);
  storage->writable = kind.writable;
  return std::make_shared<detail::BufferState>(
      detail::BufferState{std::move(storage), 0, kind.bytes, kind.element_type});
}

}  // namespace

unsigned detail::host_threads(unsigned wanted) {
  if (wanted != 0) return wanted;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(std::thread::hardware_concurrency(), 1U);
}

std::string_view name_of(DeviceKind kind) { return row_of(kind).name; }

std::string name_of(DeviceKind kind, unsigned index) {
  return index == 0 ? std::string(name_of(kind)) : fmt::format("{}:{}", name_of(kind), index);
}

DeviceKind parse_device_kind(std::string_view name) {
  const auto found = std::ranges::find(kind_rows, name, &KindRow::name);
  if (found == kind_rows.end()) {
    throw Error(fmt::format("unknown device '{}'; the devices are {}", name,
                            fmt::join(kind_rows | std::views::transform(&KindRow::name), ", ")));
  }
  return found->kind;
}

DeviceOptions parse_device(std::string_view text) {
  const size_t colon = text.find(':');
  DeviceOptions options{.kind = parse_device_kind(text.substr(0, colon))};
  if (colon == std::string_view::npos) return options;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + colon + 1, last, options.index.emplace());
  if (error != std::errc{} || end != last) {
    throw Error(fmt::format("'{}' is not of the form {}:N, where N counts from 0", text, name_of(*options.kind)));
  }
  return options;
}

Device Device::open(const DeviceOptions& options) {
  check_choice(options);
  auto state = std::make_shared<detail::DeviceState>();
  const auto kinds = options.kind ? std::span(&*options.kind, 1) : std::span<const DeviceKind>(default_device_kinds);
  std::vector<std::string> refusals;
  for (const DeviceKind kind : kinds) {
    refusals.clear();
    for (const unsigned index : indices_of(kind, options.index)) {
      try {
        state->device->backend = open_backend(kind, index, options);
        state->device->info = describe_backend(*state->device->backend, index);
        return Device(std::move(state));
      } catch (const Error& error) {
        refusals.push_back(fmt::format("device '{}' is not usable: {}", name_of(kind, index), error.what()));
      }
    }
  }
  throw Error(ErrorCode::no_device, fmt::to_string(fmt::join(refusals, "; ")));
}

std::vector<DeviceStatus> Device::survey(const DeviceOptions& options) {
  check_choice(options);
  std::vector<DeviceStatus> statuses;
  for (const KindRow& row : kind_rows) {
    if (options.kind && options.kind != row.kind) continue;
    for (const unsigned index : indices_of(row.kind, options.index)) {
      try {
        statuses.push_back({row.kind, describe_backend(*open_backend(row.kind, index, options), index), "", index});
      } catch (const Error& error) {
        statuses.push_back({row.kind, std::nullopt, error.what(), index});
      }
    }
  }
  return statuses;
}

unsigned Device::count(DeviceKind kind) try { return row_of(kind).count(); } catch (const Error&) {
  return 0;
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
    throw Error(ErrorCode::out_of_memory,
                fmt::format("out of memory: a buffer of {} bytes does not fit in the {} MiB of device '{}'", size,
                            info().memory_bytes >> 20, name_of(info().kind, info().index)));
  }
  return RawBuffer(buffer_over(state_->device, state_->device->backend->allocate(size), {nullptr, size, element_type}));
}

RawBuffer Device::borrow_bytes(const BorrowedMemory& memory) const {
  if (memory.data == nullptr && memory.bytes != 0) throw Error("cannot borrow the memory at a null pointer");
  return RawBuffer(buffer_over(state_->device, state_->device->backend->borrow(memory), memory));
}

void* Device::cuda_stream() const { return state_->device->backend->cuda_stream(); }

void Device::follow_cuda_stream(void* stream) const { state_->device->backend->follow_cuda_stream(stream); }

}  // namespace gcnkit
