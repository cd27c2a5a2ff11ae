#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <gcnkit/code_object.hpp>
#include <gcnkit/target.hpp>

#include "asm/isa/control_flow.hpp"

namespace gcnkit::lifter {

/// A kernel's machine code, with the registers that say how it starts.
struct Program {
  const Processor* processor = nullptr;
  std::span<const std::byte> image;  ///< holds the code, and may run on past it
  uint64_t entry = 0;                ///< an offset into the image
  uint32_t rsrc1 = 0;
  uint32_t rsrc2 = 0;
  uint32_t rsrc3 = 0;
  Target::Feature sramecc = Target::Feature::any;

  /// Both are null where the code comes from a driver's queue. They give messages their names and source lines, and
  /// tell the compiler where the arguments are.
  const CodeObject* object = nullptr;
  const KernelInfo* kernel = nullptr;

  /// Where there is no object: the address that the image was relocated for.
  uint64_t loaded_at = 0;

  static Program of(const CodeObject& object, const KernelInfo& kernel);

  /// Says where the program's computed jumps may go. The result refers to this Program.
  isa::Linkage linkage() const;

  /// "kernel 'wave'"
  std::string title() const;
  /// "wave.s:12", or failing that "wave+0x48". A line of gcnkit's own includes comes with the user's last before it.
  std::string place(uint64_t address) const;
};

}  // namespace gcnkit::lifter
