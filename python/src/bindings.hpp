// The parts of the module `gcnkit._core`, and the objects that more than one of them handles.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string_view>
#include <vector>

#include <nanobind/nanobind.h>

#include <gcnkit/assemble.hpp>
#include <gcnkit/device.hpp>

namespace gcnkit::python {

namespace nb = nanobind;
using namespace nb::literals;

/// A code object, and what its source says that the checker and the tracer report by.
struct Code {
  CodeObject object;
  std::shared_ptr<const SourceFacts> facts = std::make_shared<SourceFacts>();
};

/// A device's threads start at its first launch, and fork() does not copy them. So a child would wait for ever if it
/// launched on that device, or closed it.
class ForkGuard {
 public:
  ForkGuard(Device device, Queue queue) : held_(std::make_unique<Held>(Held{std::move(device), std::move(queue)})) {}
  ~ForkGuard();

  /// Throws Error if another process has launched on the device.
  void before_launch();

 private:
  struct Held {
    Device device;
    Queue queue;
  };

  std::unique_ptr<Held> held_;
  pid_t launcher_ = 0;  ///< The GIL guards it.
};

struct OpenDevice {
  explicit OpenDevice(DeviceOptions options);

  Device device;
  /// The main thread does not queue behind other threads' launches, where Ctrl-C could not reach it.
  Queue main_queue = device.create_queue();
  std::shared_ptr<ForkGuard> fork_guard = std::make_shared<ForkGuard>(device, main_queue);
};

struct LoadedModule {
  OpenDevice device;
  Code code;
  Module module;
};

inline bool uses_host_memory(const Device& device) {
  return device.info().kind == DeviceKind::cpu || device.info().kind == DeviceKind::model;
}

/// Takes a path, the bytes of a code object, or a Code. A source that names no target is assembled for `target`.
Code code_for(const Target& target, nb::handle source, nb::handle defines);

/// A message may quote a source, and a kernel may print bytes, that are not UTF-8.
inline nb::object decoded(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace");
}

/// Calls a function or class that is written in Python, in one of the package's modules.
template <class... Arguments>
nb::object call_python(const char* module, const char* name, Arguments&&... arguments) {
  return nb::module_::import_(module).attr(name)(std::forward<Arguments>(arguments)...);
}

void bind_code(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_arguments(nb::module_& module);
void bind_reports(nb::module_& module);
void bind_estimates(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_stencils(nb::module_& module);

}  // namespace gcnkit::python
