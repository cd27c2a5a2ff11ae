// A compilation that its caller can give up. Neither one of LLVM's passes nor NVIDIA's assembler can be interrupted, so
// it runs on a thread of its own, which is left to end by itself.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <gcnkit/device.hpp>

namespace gcnkit::emulation {

/// Returns what `compile` does, and calls `on_compile` meanwhile, as DeviceOptions says. If that throws, `compile` runs
/// on until its next pass, so it must own all that it uses. The process waits for it before it exits.
std::shared_ptr<void> compile_watched(std::function<std::shared_ptr<void>()> compile, const std::string& title,
                                      const CompileObserver& on_compile);

/// The same, for a function that returns a shared_ptr<T>.
template <class T>
std::shared_ptr<T> compile_watched(std::function<std::shared_ptr<void>()> compile, const std::string& title,
                                   const CompileObserver& on_compile) {
  return std::static_pointer_cast<T>(compile_watched(std::move(compile), title, on_compile));
}

}  // namespace gcnkit::emulation
