#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <gcnkit/code_object.hpp>
#include <gcnkit/error.hpp>
#include <gcnkit/target.hpp>

namespace gcnkit {

/// What a source says that its code object does not. The checker reports by it.
struct SourceFacts {
  struct LdsArray {
    std::string name;
    uint32_t bytes = 0;
    std::string type{};  ///< of its elements, as in "f32"
    std::vector<uint32_t> shape{};
  };
  /// The code in which a name has a meaning.
  struct Extent {
    uint64_t begin = 0, end = UINT64_MAX;  ///< the addresses of its definition, and of the end of its scope
    uint32_t scope = 0;                    ///< greater for a scope inside another; 0 outside all
    uint32_t call = 0;                     ///< the number of the macro call that opened the scope, or 0
  };
  struct NamedRegisters {
    std::string name;
    char file = 'v';  ///< or 's' or 'a'
    unsigned first = 0;
    unsigned count = 0;
    uint32_t variable = 0;  ///< the same for a name and its aliases; 0 for registers that the source chose by number
    Extent extent{};
  };
  struct Constant {
    std::variant<int64_t, double> value;
    Extent extent{};
  };
  struct OfKernel {
    /// The named registers, by the address at which they are declared. A register keeps its name until it is given
    /// another.
    std::multimap<uint64_t, NamedRegisters> registers;
    std::map<uint32_t, LdsArray> lds_arrays;  ///< by offset
    /// Messages about registers that are allocated but not declared, by the instruction's address.
    std::map<uint64_t, std::string> undeclared_registers;
  };

  /// The innermost macro call that the user wrote. `macro` is empty for code outside any.
  struct Call {
    std::string macro{};
    SourceLocation location{};
    bool is_built_in = false;  ///< the macro is one of gcnkit's
    uint32_t number = 0;       ///< differs from call to call
    uint32_t outer = 0;        ///< the number of the user's call that this one lies in; 0 if there is none
  };

  /// One word of a comment "gcnkit: allow KIND, KIND", which accepts findings on its line.
  struct Allowance {
    SourceLocation location{};
    std::string kind{};
  };

  std::map<std::string, OfKernel> kernels;
  std::map<uint64_t, Call> calls;        ///< each holds from its address to the next
  std::map<uint32_t, Call> outer_calls;  ///< by number
  /// The symbols that a code object lacks. A constant or an alias has each of its meanings, in the order of their
  /// addresses, and a loop's counter has one for each round.
  std::map<std::string, std::vector<Constant>, std::less<>> constants;
  std::map<std::string, std::vector<NamedRegisters>, std::less<>> aliases;
  std::map<std::string, int64_t, std::less<>> local_labels;  ///< the addresses of those that start with ".L"
  bool is_opencl = false;
  std::vector<Allowance> allowances;
};

struct AssembleOptions {
  /// The target, as -mcpu gives it. It is an error if the source names another processor.
  std::optional<Target> target{};
  /// The target of a source that names none, when `target` is empty.
  Target default_target{};
  /// The barrier include uses atomics, as under --no-gws. A target without GWS implies it.
  bool no_gws = false;
  std::vector<std::filesystem::path> include_directories{};
  /// Symbols to define, as -D NAME=VALUE does.
  std::map<std::string, std::string> definitions{};
  /// Options for the OpenCL C compiler, as in clBuildProgram: "-cl-std=CL2.0", "-cl-mad-enable".
  std::vector<std::string> compiler_options{};
  /// The version to write, 4 to 6, unless the source states one.
  unsigned code_object_version = 5;
  bool warnings_are_errors = false;
  /// Receives each warning, in a compiler's format.
  std::function<void(std::string_view)> on_warning{};
  /// Receives the listing: each instruction as it was encoded, with its line, and what was inserted.
  std::function<void(std::string_view)> on_listing{};
  /// Receives each file that was read.
  std::function<void(const std::filesystem::path&)> on_dependency{};
  /// If set, it is filled in, and what the static checks find is left for gcnkit::check to report.
  SourceFacts* facts = nullptr;
  /// Reports what the static checks find although `facts` is set.
  bool always_warns = false;
};

/// Assembles text; `name` stands for it in messages and line information. If that ends in ".cl", the text
/// is OpenCL C. Throws SourceError.
CodeObject assemble(std::string_view source, const AssembleOptions& options = {}, std::string_view name = "<source>");

/// Assembles a file, or reads it if it is a code object or a bundle of them. "-" is standard input. Throws Error if
/// the file cannot be read, and SourceError.
CodeObject assemble_file(const std::filesystem::path& path, const AssembleOptions& options = {});

/// Assembles a file that has been read already, as a pipe must be if it is to be assembled twice.
CodeObject assemble_file(const std::filesystem::path& path, std::string text, const AssembleOptions& options);

/// Assembles a file for a device: `target` serves unless the file names its own.
CodeObject assemble_file(const std::filesystem::path& path, const Target& target);

}  // namespace gcnkit
