// OpenCL C goes through clang as far as assembly, so that it needs no linker and gets the same checks as any source.
#include "asm/assembler/opencl.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <gcnkit/files.hpp>

#include "asm/assembler/source.hpp"

namespace gcnkit::as {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prelude_name = "gcnkit/opencl_prelude.h";

class WorkDirectory {
 public:
  WorkDirectory() {
    llvm::SmallString<64> path;
    if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("gcnkit", path)) {
      throw Error(fmt::format("cannot make a temporary directory: {}", error.message()));
    }
    path_ = path.str().str();
  }
  WorkDirectory(const WorkDirectory&) = delete;
  WorkDirectory& operator=(const WorkDirectory&) = delete;
  ~WorkDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string operator/(std::string_view name) const { return path_ / name; }

  /// Messages and line information will call the file `shown`.
  void write(std::string_view name, std::string_view shown, std::string_view text) const {
    std::string contents = "#line 1 \"";
    for (const unsigned char c : shown) contents += fmt::format("\\{:03o}", c);
    contents.append("\"\n").append(text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text);
    write_file(path_ / name, std::as_bytes(std::span(contents)));
  }

 private:
  fs::path path_;
};

bool has_option(const AssembleOptions& options, std::string_view option) {
  return std::ranges::count(options.compiler_options, option) != 0;
}

/// The built-in functions, and the switches that they read.
std::vector<std::string> device_libraries(const AssembleOptions& options, const Processor& processor) {
  const auto state = [&](std::string_view library, std::string_view option, bool follows_fast_math) {
    const bool is_on =
        has_option(options, option) || (follows_fast_math && has_option(options, "-cl-fast-relaxed-math"));
    return fmt::format("oclc_{}_{}", library, is_on ? "on" : "off");
  };
  return {"opencl",
          "ocml",
          "ockl",
          "oclc_wavefrontsize64_on",
          state("daz_opt", "-cl-denorms-are-zero", false),
          state("finite_only", "-cl-finite-math-only", true),
          state("unsafe_math", "-cl-unsafe-math-optimizations", true),
          state("correctly_rounded_sqrt", "-cl-fp32-correctly-rounded-divide-sqrt", false),
          options.code_object_version == 4 ? "oclc_abi_version_400" : "oclc_abi_version_500",
          fmt::format("oclc_isa_version_{}", processor.name.substr(3))};
}

std::vector<std::string> command(const WorkDirectory& work, const std::string& name, const AssembleOptions& options) {
  const Target target = options.target.value_or(options.default_target);
  const fs::path directory = fs::path(name).parent_path();
  std::vector<std::string> words{GCNKIT_CLANG,
                                 "-x",
                                 "cl",
                                 "-cl-std=CL1.2",
                                 "-cl-kernel-arg-info",
                                 "-O2",
                                 "-S",
                                 "-gline-tables-only",
                                 "-fdebug-compilation-dir=.",
                                 "--target=amdgcn-amd-amdhsa",
                                 "-mcpu=" + target.id(),
                                 fmt::format("-mcode-object-version={}", options.code_object_version),
                                 "-nogpulib",
                                 "-D__OPENCL_VERSION__=200",
                                 "-mllvm",
                                 "-amdgpu-internalize-symbols",  // drops the callable copy of each kernel
                                 "-fno-crash-diagnostics",
                                 "-Wno-error=incompatible-pointer-types",
                                 "-Wno-linker-warnings",
                                 "-include",
                                 work / "prelude.h",
                                 "-iquote",
                                 directory.empty() ? "." : directory.string(),
                                 fmt::format("-D__GCNKIT_HAS_GWS__={:d}", target.gws && !options.no_gws),
                                 "-MMD",
                                 "-MT",
                                 "rule",
                                 "-MF",
                                 work / "rule",
                                 "-o",
                                 work / "output"};
  for (const std::string& library : device_libraries(options, *target.processor)) {
    const fs::path path = fs::path(GCNKIT_DEVICE_LIBRARIES) / (library + ".bc");
    if (!fs::exists(path)) throw Error(fmt::format("OpenCL C needs {}; install rocm-device-libs", path.string()));
    words.insert(words.end(), {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", path});
  }
  for (const fs::path& include : options.include_directories) words.push_back("-I" + fs::absolute(include).string());
  for (const auto& [symbol, value] : options.definitions) words.push_back(fmt::format("-D{}={}", symbol, value));
  if (options.warnings_are_errors) words.emplace_back("-Werror");
  words.insert(words.end(), options.compiler_options.begin(), options.compiler_options.end());
  words.push_back(work / "input.cl");
  return words;
}

void report_dependencies(const WorkDirectory& work, const AssembleOptions& options) {
  const std::string rule = read_text(work / "rule") + '\n';
  std::string path;
  for (size_t at = rule.find(':') + 1; at < rule.size(); ++at) {
    const bool is_escaped = rule[at] == '\\' || rule[at] == '$';
    if (is_escaped) ++at;
    if (rule[at] != '\n' && (is_escaped || rule[at] != ' ')) {
      path += rule[at];
    } else if (!path.empty()) {
      if (!path.starts_with(work / "")) options.on_dependency(path);
      path.clear();
    }
  }
}

/// A launch initialises the resource of grid_sync() only for a kernel that initialises none itself.
void check_gws_use(std::string_view assembly, const std::string& name) {
  while (!assembly.empty()) {
    const std::string_view function = assembly.substr(0, assembly.find("\n.Lfunc_end", 1));
    if (function.find("; gcnkit: grid_sync") < function.size() && function.find("ds_gws_init") < function.size()) {
      throw SourceError(fmt::format("{}:1:1: error: a kernel cannot use both grid_sync() and gws_init()", name));
    }
    assembly.remove_prefix(function.size());
  }
}

}  // namespace

std::string compile_opencl(std::string_view source, const std::string& name, const AssembleOptions& options) {
  const WorkDirectory work;
  work.write("prelude.h", prelude_name, std::ranges::find(embedded_files(), prelude_name, &EmbeddedFile::name)->text);
  work.write("input.cl", name, source);
  const std::vector<std::string> words = command(work, name, options);
  const std::vector<llvm::StringRef> arguments(words.begin(), words.end());
  const std::string log = work / "log";
  std::string failure;
  const int status = llvm::sys::ExecuteAndWait(words.front(), arguments, std::nullopt,
                                               {"", llvm::StringRef(log), llvm::StringRef(log)}, 0, 0, &failure);
  if (status < 0) throw Error(fmt::format("cannot compile {} with {}: {}", name, words.front(), failure));
  const std::string messages = read_text(log);
  if (status != 0) throw SourceError(messages);
  if (!messages.empty() && options.on_warning) options.on_warning(messages);
  if (options.on_dependency) report_dependencies(work, options);
  std::string assembly = read_text(work / "output");
  check_gws_use(assembly, name);
  return assembly;
}

}  // namespace gcnkit::as
