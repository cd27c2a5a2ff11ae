#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <gcnkit/launch.hpp>

#include "asm/isa/control_flow.hpp"
#include "emulator/lifter/program.hpp"
#include "emulator/lifter/watch.hpp"

namespace gcnkit::lifter {

/// What is known of a launch when its kernel is compiled. Launches that agree in this share their code.
struct Shape {
  static Shape of(Dim3 grid, Dim3 group, uint32_t lds_bytes, const Processor& processor);

  Dim3 group;
  bool whole_groups = true;    ///< the grid is a multiple of the workgroup
  uint32_t lds_bytes = 0;      ///< as allocated
  bool buffers_repeat = true;  ///< two arguments may point into one buffer
  bool few_waves = false;
  bool exact_mfma = false;        ///< as in DeviceOptions
  bool has_large_buffer = false;  ///< On `cuda`, an argument points to more than 32-bit indices reach safely.
  Watch watch = Watch::nothing;

  bool operator==(const Shape&) const = default;
};

/// A kernel, decoded, and the shape to compile it for.
struct Source {
  Source(const Program& program, const Shape& shape);

  /// The cache key, which is equal only for sources that compile to the same code.
  std::string key() const;
  /// Whether a buffer argument starts at this offset.
  bool has_pointer_at(uint32_t offset) const;
  /// Whether the code object promises, with a symbol of that name, that no descriptor reaches beyond its buffer.
  bool descriptors_fit() const;
  /// Whether some branch leads back. A call or a return does not count.
  bool has_loop() const;
  bool any_instruction(const std::function<bool(const isa::Instruction&)>& matches) const;

  /// Keeps the program's object alive, for a compilation that outlasts the launch which asked for it.
  std::shared_ptr<const CodeObject> object;
  Program program;
  Shape shape;
  isa::ControlFlow flow;
  /// Whether a back end's full effort pays. It does not on a few waves that each run straight through, and its time
  /// grows faster than a kernel's length.
  bool worth_optimising;
};

}  // namespace gcnkit::lifter
