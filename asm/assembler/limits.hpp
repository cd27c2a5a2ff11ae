// How large a source may be. docs/assembler.md states the same.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <gcnkit/assemble.hpp>

#include "asm/support/budget.hpp"

namespace gcnkit::as {

/// The limits that take seconds to reach. Tests and fuzzers lower them.
struct Limits {
  uint64_t lines = 1 << 24;  ///< Lines and bytes are counted after expansion.
  uint64_t bytes = 1 << 30;
  uint64_t object_bytes = 1 << 28;
  uint64_t memory = Budget::default_bytes;
  uint64_t work = Budget::default_work;
};

CodeObject assemble_within(const Limits& limits, std::string source, AssembleOptions options, const std::string& name);

inline constexpr size_t max_line_bytes = 1 << 16;
inline constexpr size_t max_frames = 1000;
/// Recursion that branches without end is told by how much happens this deep, long before the limit on lines.
inline constexpr size_t deep_frame = 16;
inline constexpr size_t max_deep_frames = 1 << 18;
inline constexpr size_t max_parameters = 1024;
/// This limits the depth of parentheses, and that of scopes.
inline constexpr size_t max_nesting = 256;
inline constexpr size_t max_symbols = 1 << 22;
inline constexpr size_t max_kernels = 1 << 16;
inline constexpr size_t max_subroutines = 1024;  ///< in one kernel
inline constexpr unsigned max_sweeps = 50;
/// A long source gets fewer sweeps: those that read twice the limit on lines, but at least this many.
inline constexpr unsigned assured_sweeps = 5;
inline constexpr unsigned max_errors = 1000;
/// This many errors are shown, and as many warnings.
inline constexpr size_t max_shown = 100;

/// The memory that each thing takes at its peak, in bytes. That includes its copies in the ELF file, and in the code
/// object that is read from it.
namespace cost {
inline constexpr uint64_t object_byte = 3;
inline constexpr uint64_t name_byte = 4;
inline constexpr uint64_t row = 24;
inline constexpr uint64_t table_entry = 64;  ///< a call, a forward branch, an open block
inline constexpr uint64_t insertion = 128;
inline constexpr uint64_t relocation = 256;
inline constexpr uint64_t symbol = 352;
inline constexpr uint64_t definition = 448;  ///< a macro, a section or a file
inline constexpr uint64_t listed_line = 512;
inline constexpr uint64_t yaml_item = 640;
inline constexpr uint64_t argument = 1536;
inline constexpr uint64_t kernel = 4096;
}  // namespace cost

}  // namespace gcnkit::as
