#include "emulator/cuda/gpu.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "emulator/cuda/codegen.hpp"

namespace gcnkit::cuda {

static_assert(slot_lead == emulation::AddressSpace::lead);

NvidiaGpu::NvidiaGpu(unsigned index) {
  driver.check(driver.device_get(&device_, static_cast<int>(index)), "find an NVIDIA GPU");
  if (compute_capability() < oldest_compute_capability || attribute(DeviceAttribute::cooperative_launch) == 0) {
    throw Error(ErrorCode::no_device,
                fmt::format("{} is too old: gcnkit needs compute capability 7.0 and cooperative launches", name()));
  }
  CuContext context = nullptr;
  driver.check(driver.retain_context(&context, device_), "open the GPU");
  context_.reset(context, [this](CuContext) { driver.release_context(device_); });
  launches_ = make_stream();
  copies_ = make_stream();
  fills_ = make_stream();
}

int NvidiaGpu::compute_capability() const {
  return 10 * attribute(DeviceAttribute::capability_major) + attribute(DeviceAttribute::capability_minor);
}

int NvidiaGpu::attribute(DeviceAttribute attribute) const {
  int value = 0;
  driver.check(driver.device_attribute(&value, attribute, device_), "query the GPU");
  return value;
}

std::string NvidiaGpu::name() const {
  std::array<char, 256> name{};
  driver.check(driver.device_name(name.data(), name.size() - 1, device_), "query the GPU");
  return name.data();
}

uint64_t NvidiaGpu::memory_bytes() const {
  size_t bytes = 0;
  driver.check(driver.device_memory(&bytes, device_), "query the GPU");
  return bytes;
}

std::shared_ptr<OpaqueStream> NvidiaGpu::make_stream() {
  const Current current(*this);
  CuStream stream = nullptr;
  driver.check(driver.create_stream(&stream, stream_non_blocking), "create a stream");
  return {stream, [this](CuStream old) { when_idle([this, old] { driver.destroy_stream(old); }); }};
}

std::shared_ptr<OpaqueEvent> NvidiaGpu::make_event() {
  const Current current(*this);
  CuEvent event = nullptr;
  driver.check(driver.create_event(&event, 0), "create an event");
  return {event, [this](CuEvent old) { when_idle([this, old] { driver.destroy_event(old); }); }};
}

std::shared_ptr<void> NvidiaGpu::reserve(size_t size) {
  const Current current(*this);
  CuPointer memory = 0;
  driver.check(driver.allocate(&memory, std::max<size_t>(size, 1)), fmt::format("allocate {} bytes on the GPU", size));
  return {reinterpret_cast<void*>(memory),
          [this, memory](void*) { when_idle([this, memory] { driver.free(memory); }); }};
}

std::shared_ptr<void> NvidiaGpu::reserve_on_host(size_t size) {
  const Current current(*this);
  void* memory = nullptr;
  driver.check(driver.allocate_host(&memory, size, host_memory_mapped), "share memory with the GPU");
  return {memory, [this](void* old) { when_idle([this, old] { driver.free_host(old); }); }};
}

void NvidiaGpu::copy_in(CuPointer to, std::span<const std::byte> bytes) const {
  const Current current(*this);
  driver.check(driver.copy_in(to, bytes.data(), bytes.size(), copies_.get()), "copy to the GPU");
  driver.check(driver.synchronise(copies_.get()), "copy to the GPU");
}

void NvidiaGpu::copy_out(std::span<std::byte> bytes, CuPointer from) const {
  const Current current(*this);
  driver.check(driver.copy_out(bytes.data(), from, bytes.size(), copies_.get()), "copy from the GPU");
  driver.check(driver.synchronise(copies_.get()), "copy from the GPU");
}

void NvidiaGpu::copy(CuPointer to, CuPointer from, size_t size) const {
  const Current current(*this);
  driver.check(driver.copy(to, from, size, launches()), "copy on the GPU");
  driver.check(driver.synchronise(launches()), "copy on the GPU");
}

void NvidiaGpu::follow(CuStream other) {
  const Current current(*this);
  if (driver.query_stream(other) == 0) return;
  const auto event = make_event();
  driver.check(driver.record(event.get(), other), "follow the other stream");
  driver.check(driver.wait_for_event(launches(), event.get(), 0), "follow the other stream");
}

bool NvidiaGpu::holds(CuPointer memory) const {
  const Current current(*this);
  int ordinal = -1;
  return driver.pointer_attribute(&ordinal, pointer_device_ordinal, memory) == 0 && ordinal == device_;
}

void NvidiaGpu::clear(CuPointer memory, size_t size) const {
  const Current current(*this);
  driver.check(driver.fill(memory, 0, size, fills_.get()), "clear memory");
  driver.check(driver.synchronise(fills_.get()), "clear memory");
}

uint64_t NvidiaGpu::map(CuPointer backing, uint64_t size, bool is_borrowed) {
  constexpr uint64_t largest = (uint64_t{1} << slot_bits) - 2 * slot_lead;
  if (size >= largest) {
    throw Error(ErrorCode::limit,
                fmt::format("a buffer on the cuda device must be smaller than {} GiB", largest >> 30));
  }
  const std::lock_guard lock(mutex_);
  const bool reuses = is_borrowed && !slots_to_lend_.empty();
  const uint64_t address = addresses_.map(size, backing, true, backing % detail::buffer_alignment,
                                          reuses ? slots_to_lend_.extract(slots_to_lend_.begin()).value() : 0);
  slots_.resize(std::max<size_t>(slots_.size(), (address >> slot_bits) + 1));
  slots_[address >> slot_bits] = {backing, size};
  slots_were_touched_ = true;
  return address;
}

void NvidiaGpu::unmap(uint64_t address, bool is_borrowed) {
  const std::lock_guard lock(mutex_);
  slots_[address >> slot_bits] = {};
  slots_were_touched_ = true;
  if (is_borrowed) slots_to_lend_.insert(address >> slot_bits);
  addresses_.unmap(address);
}

void NvidiaGpu::update_table(CuPointer table, uint64_t& version, CuStream stream) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(slots_were_touched_, false) &&
      std::memcmp(slots_.data(), sent_slots_.data(), slots_.size() * sizeof(BufferSlot)) != 0) {
    std::ranges::copy(slots_, sent_slots_.begin());
    ++version_;
  }
  if (version == version_) return;
  const size_t count = version == 0 ? slot_count : slots_.size();  // A new module's table may hold anything.
  driver.check(driver.copy_in(table, sent_slots_.data(), count * sizeof(BufferSlot), stream), "copy to the GPU");
  version = version_;
}

void NvidiaGpu::when_idle(std::function<void()> release) {
  const std::lock_guard lock(mutex_);
  if (busy_) return releases_.push_back(std::move(release));
  const Current current(*this);
  release();
}

NvidiaGpu::Busy::Busy(NvidiaGpu& gpu) : gpu_(gpu) {
  const std::lock_guard lock(gpu_.mutex_);
  gpu_.busy_ = true;
}

NvidiaGpu::Busy::~Busy() {
  const std::lock_guard lock(gpu_.mutex_);
  const Current current(gpu_);
  gpu_.busy_ = false;
  for (const auto& release : std::exchange(gpu_.releases_, {})) release();
}

GpuAllocation::GpuAllocation(NvidiaGpu& gpu, size_t size) : gpu_(gpu), size_(size), memory_(gpu.reserve(size)) {
  gpu.clear(NvidiaGpu::pointer_to(memory_), size);
  address_ = gpu.map(NvidiaGpu::pointer_to(memory_), size);
}

GpuAllocation::GpuAllocation(NvidiaGpu& gpu, const BorrowedMemory& memory)
    : gpu_(gpu), size_(memory.bytes), memory_(std::shared_ptr<void>(), memory.data), is_borrowed_(true) {
  if (!memory.writable) throw Error(ErrorCode::unsupported, "the cuda device cannot protect read-only memory");
  const CuPointer start = NvidiaGpu::pointer_to(memory_);
  if (size_ != 0 && !(gpu.holds(start) && gpu.holds(start + size_ - 1))) {
    throw Error(fmt::format("cannot borrow {} bytes at {:#x}: they are not in the memory of this GPU", size_, start));
  }
  address_ = gpu.map(start, size_, true);
}

}  // namespace gcnkit::cuda
