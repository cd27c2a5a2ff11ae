#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "emulator/cuda/control.hpp"
#include "emulator/cuda/driver.hpp"
#include "emulator/host/address_space.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::cuda {

/// An NVIDIA GPU, open, with the table of its buffers.
class NvidiaGpu {
 public:
  /// Makes the GPU's context this thread's own while it lives.
  class Current {
   public:
    explicit Current(const NvidiaGpu& gpu) : driver_(gpu.driver) { driver_.push_context(gpu.context_.get()); }
    ~Current() {
      CuContext popped = nullptr;
      driver_.pop_context(&popped);
    }

   private:
    const DriverApi& driver_;
  };

  /// Marks a kernel as running while it lives.
  class Busy {
   public:
    explicit Busy(NvidiaGpu& gpu);
    ~Busy();

   private:
    NvidiaGpu& gpu_;
  };

  /// Throws Error if it cannot run kernels.
  explicit NvidiaGpu(unsigned index);

  int attribute(DeviceAttribute attribute) const;
  /// 90 stands for 9.0.
  int compute_capability() const;
  std::string name() const;
  uint64_t memory_bytes() const;

  // A stream or an event must not outlive the NvidiaGpu.
  std::shared_ptr<OpaqueStream> make_stream();
  std::shared_ptr<OpaqueEvent> make_event();
  std::shared_ptr<void> reserve(size_t size);
  /// Host memory that kernels reach at the same address.
  std::shared_ptr<void> reserve_on_host(size_t size);
  static CuPointer pointer_to(const std::shared_ptr<void>& memory) { return reinterpret_cast<CuPointer>(memory.get()); }

  /// These two wait for the copy, and not for a running kernel.
  void copy_in(CuPointer to, std::span<const std::byte> bytes) const;
  void copy_out(std::span<std::byte> bytes, CuPointer from) const;
  /// This one follows whatever is on the stream of launches.
  void copy(CuPointer to, CuPointer from, size_t size) const;
  /// Clearing is a kernel itself, and may have to wait for room beside a running one.
  void clear(CuPointer memory, size_t size) const;

  CuStream launches() const { return launches_.get(); }
  /// Makes the stream of launches wait for what is now on another.
  void follow(CuStream other);
  /// Whether the address is in this GPU's memory.
  bool holds(CuPointer memory) const;

  /// Gives device memory a GPU address, which is as far from being aligned as the memory is.
  /// Borrowed memory takes the slots that borrowed memory has left, so a launch that borrows what the last one did
  /// finds the table up to date.
  uint64_t map(CuPointer backing, uint64_t size, bool is_borrowed = false);
  void unmap(uint64_t address, bool is_borrowed);
  /// Brings a kernel's copy of the table up to date, if `version` is behind.
  void update_table(CuPointer table, uint64_t& version, CuStream stream);
  const emulation::AddressSpace& addresses() const { return addresses_; }

  /// Freeing memory or a module would wait for a running kernel, which may still be using it. It is put off instead.
  void when_idle(std::function<void()> release);

  const DriverApi& driver = DriverApi::get();

 private:
  int device_ = 0;
  std::shared_ptr<OpaqueContext> context_;
  emulation::AddressSpace addresses_{slot_bits};

  std::mutex mutex_;
  std::vector<BufferSlot> slots_;  ///< as far as any has been used
  /// The driver may read these until the launch begins.
  std::vector<BufferSlot> sent_slots_ = std::vector<BufferSlot>(slot_count);
  uint64_t version_ = 1;  ///< that of `sent_slots_`
  bool slots_were_touched_ = false;
  std::set<uint64_t> slots_to_lend_;
  bool busy_ = false;
  std::vector<std::function<void()>> releases_;

  std::shared_ptr<OpaqueStream> launches_;
  std::shared_ptr<OpaqueStream> copies_;
  std::shared_ptr<OpaqueStream> fills_;
};

/// Device memory with a GPU address.
class GpuAllocation : public detail::Allocation {
 public:
  /// New memory holds zeros.
  GpuAllocation(NvidiaGpu& gpu, size_t size);
  GpuAllocation(NvidiaGpu& gpu, const BorrowedMemory& memory);
  ~GpuAllocation() override { gpu_.unmap(address_, is_borrowed_); }

  size_t size() const { return size_; }
  uint64_t address() const override { return address_; }
  void write(size_t offset, std::span<const std::byte> bytes) override {
    gpu_.copy_in(NvidiaGpu::pointer_to(memory_) + offset, bytes);
  }
  void read(size_t offset, std::span<std::byte> bytes) override {
    gpu_.copy_out(bytes, NvidiaGpu::pointer_to(memory_) + offset);
  }
  void copy(size_t offset, const Allocation& source, size_t source_offset, size_t size) override {
    gpu_.copy(NvidiaGpu::pointer_to(memory_) + offset, reinterpret_cast<CuPointer>(source.data()) + source_offset,
              size);
  }
  std::byte* data() const override { return static_cast<std::byte*>(memory_.get()); }

 private:
  NvidiaGpu& gpu_;
  size_t size_;
  std::shared_ptr<void> memory_;
  uint64_t address_ = 0;
  bool is_borrowed_ = false;
};

}  // namespace gcnkit::cuda
