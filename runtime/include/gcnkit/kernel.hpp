#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gcnkit/code_object.hpp>
#include <gcnkit/launch.hpp>

namespace gcnkit {

namespace detail {
class Instrument;
struct ModuleState;
}  // namespace detail

/// How much of a kernel a device holds at once. A grid barrier needs the whole grid to be resident.
struct Residency {
  Dim3 group;  ///< the workgroup size that this is about
  uint32_t groups_per_cu = 0;
  uint32_t groups = 0;  ///< on the whole device
  std::string limit;    ///< the resource that binds: "84 VGPRs allow 3 waves a SIMD"

  /// The largest grid that is resident at once, with the workgroups in a row along x.
  Dim3 largest_grid() const { return {groups * group.x, group.y, group.z}; }
};

/// One kernel of a module. Copies share the module, and keep it loaded.
class Kernel {
 public:
  const KernelInfo& info() const;
  const CodeObject& code_object() const;
  bool uses_gws() const;
  /// Whether it has a grid barrier, of GWS (global wave sync) or of atomics. If so, a grid that is not resident at once
  /// is refused.
  bool is_cooperative() const;
  Residency residency(Dim3 group = default_group, uint32_t dynamic_lds_bytes = 0) const;

  /// The options, with the largest grid that is resident at once with these arguments. Throws Error if none is.
  LaunchOptions with_largest_grid(LaunchOptions options, std::span<const Argument> arguments) const;

  /// Checks the arguments against the metadata and queues the launch. Throws Error if it is refused.
  Event launch_with(const LaunchOptions& options, std::span<const Argument> arguments) const;

  template <std::convertible_to<Argument>... Arguments>
  Event launch(const LaunchOptions& options, const Arguments&... arguments) const {
    return launch_with(options, std::vector<Argument>{Argument(arguments)...});
  }

 private:
  friend class Module;
  friend class detail::Instrument;
  Kernel(std::shared_ptr<detail::ModuleState> module, size_t index) : module_(std::move(module)), index_(index) {}
  Event submit(const LaunchOptions& options, std::span<const Argument> arguments, detail::Instrument* instrument) const;

  std::shared_ptr<detail::ModuleState> module_;
  size_t index_;
};

/// A code object that is loaded on a device.
class Module {
 public:
  const CodeObject& code_object() const;
  /// An empty name asks for the only kernel.
  Kernel kernel(std::string_view name = {}) const;

 private:
  friend class Device;
  explicit Module(std::shared_ptr<detail::ModuleState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::ModuleState> state_;
};

}  // namespace gcnkit
