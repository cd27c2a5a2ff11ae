// The software GPU. It takes a dispatch as the hardware does, as register values and addresses, so the `cpu` device
// and the simulated driver both drive it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <gcnkit/device.hpp>
#include <gcnkit/error.hpp>
#include <gcnkit/launch.hpp>
#include <gcnkit/target.hpp>

#include "emulator/lifter/program.hpp"
#include "emulator/protocol/gws.hpp"
#include "runtime/core/abi.hpp"
#include "runtime/core/stop.hpp"

namespace gcnkit::cpu {

/// GPU addresses [address, address + size) and the host memory behind them.
struct Region {
  uint64_t address = 0;
  uint64_t size = 0;
  std::byte* host = nullptr;
  bool writable = true;
  std::shared_ptr<void> owner{};  ///< held until the dispatch ends
};

class AddressMap {
 public:
  virtual ~AddressMap() = default;
  /// The region that holds `address`, if any. Called from every thread of a dispatch, which remembers the answer.
  virtual std::optional<Region> find(uint64_t address) const = 0;
  /// For a fault's message: "at offset 1028 of a buffer of 1024 bytes". May be empty.
  virtual std::string describe(uint64_t /*address*/) const { return {}; }
};

/// The 64 GWS resources. They start uninitialised, and keep their state from one dispatch to the next.
struct GwsUnit {
  std::array<emulation::GwsResource, gws_resource_count> resources{};
};

class Observer;

struct Dispatch {
  lifter::Program program;
  uint64_t image_address = 0;  ///< where kernels see program.image
  detail::UserSgprs user_sgprs{};
  /// If program.kernel is set: its kernarg segment, and whether two arguments may point into one buffer.
  std::span<const std::byte> arguments{};
  bool buffers_repeat = true;
  bool exact_mfma = false;
  Dim3 grid;  ///< in work-items
  Dim3 group;
  Dim3 first_group_id{0, 0, 0};  ///< added to the ids that the workgroups see
  /// Only the workgroups from the first up to the end run. A debugger launches a grid in two parts.
  uint32_t first_group = 0, end_group = UINT32_MAX;
  uint32_t lds_bytes = 0;
  uint64_t scratch_address = 0;
  uint32_t scratch_bytes_per_wave = 0;  ///< a wave's scratch offset is its slot times this
  uint32_t resident_groups = 0;         ///< how many the modelled chip holds at once

  uint64_t gds_address = 0;  ///< of gds_bytes bytes; with none, a GDS access faults

  const AddressMap* memory = nullptr;
  GwsUnit* gws = nullptr;
  /// The resources that the dispatch may use; any other is a fault.
  unsigned gws_base = 0;
  unsigned gws_count = 0;
  /// If set, asked before each GWS operation that the hardware would not replay. True refuses it and sets
  /// TRAPSTS.MEM_VIOL, as pre-emption does.
  std::function<bool()> refuse_gws{};
  /// Whether the host or another engine may change memory meanwhile, so that a spin is no proof of a deadlock.
  bool shares_memory = false;
  Observer* observer = nullptr;
  const CompileObserver* on_compile = nullptr;
};

/// A KernelError that keeps its cause, for a driver to pass on.
class Fault : public KernelError {
 public:
  enum class Cause : uint8_t { memory, instruction, trap, gws, deadlock, stopped };

  /// The message starts with `place`, as in "wave.s:12: ".
  Fault(const std::string& description, Cause cause, uint64_t address, const std::string& place = {})
      : KernelError(cause == Cause::deadlock ? ErrorCode::deadlock : ErrorCode::fault, place + description),
        cause(cause),
        address(address),
        place_length_(place.size()) {}
  /// For work that timed out or was cancelled.
  Fault(const std::string& message, const detail::Stop& stop) : KernelError(stop.code(), message) {}

  /// The message without its place.
  const char* description() const { return what() + place_length_; }

  Cause cause = Cause::stopped;
  uint64_t address = 0;  ///< of a memory fault

 private:
  size_t place_length_ = 0;
};

class Engine {
 public:
  /// 0 threads means every core that the process may use.
  explicit Engine(unsigned threads);
  ~Engine();

  unsigned threads() const;

  class Compiled;
  /// Compiles what the dispatch needs, unless that has been done. Throws Error for an instruction that cannot be run.
  std::shared_ptr<Compiled> compile(const Dispatch& dispatch);

  /// Runs to the end, with the calling thread as one of the workers. Throws Fault. Several threads may call it; a
  /// dispatch that finds the workers busy runs on its caller's thread alone.
  void run(Compiled& compiled, const Dispatch& dispatch, const detail::Stop& stop);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gcnkit::cpu
