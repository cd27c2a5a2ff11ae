// OpenCL C goes through clang as far as assembly, so that it needs no linker and gets the same checks as any source.
#include "asm/assembler/opencl/compile.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <gcnkit/files.hpp>

#include "asm/assembler/opencl/repairs.hpp"
#include "asm/assembler/opencl/tools.hpp"
#include "asm/assembler/text/cursor.hpp"
#include "asm/assembler/text/source.hpp"
#include "asm/object/disk_cache.hpp"

namespace gcnkit::as {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prelude_name = "gcnkit/opencl_prelude.h";

class WorkDirectory {
 public:
  WorkDirectory() {
    llvm::SmallString<64> path;
    if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("gcnkit", path)) {
      throw Error(ErrorCode::file, fmt::format("cannot make a temporary directory: {}", error.message()));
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
    contents.append("\"\n").append(without_byte_order_mark(text));
    write_file(path_ / name, std::as_bytes(std::span(contents)));
  }

 private:
  fs::path path_;
};

using Arguments = std::vector<std::string>;

class Compilation {
 public:
  Compilation(std::string_view source, const std::string& name, const AssembleOptions& options)
      : name_(name), options_(options), target_(options.target.value_or(options.default_target)) {
    work.write("prelude.h", prelude_name, std::ranges::find(embedded_files(), prelude_name, &EmbeddedFile::name)->text);
    work.write("input.cl", name, source);
  }

  /// The front end alone is quick. Its IR holds all that the source includes, and so is the key to the assembly.
  std::string assembly() const {
    std::string ir = clang({from_source(), {"-emit-llvm", "-Xclang", "-disable-llvm-passes"}});
    const std::string warnings = read_text(work / "log");
    if (!warnings.empty() && options_.on_warning) options_.on_warning(warnings);
    replace_all(ir, work / "", "");
    const RepairedProgram program = repair_program(ir, tools_.library("opencl"));
    // A launch initialises the resource of grid_sync() only for a kernel that initialises none itself.
    if (has_gws() && !program.kernels_with_both.empty()) {
      throw SourceError(fmt::format("{}:1:1: error: kernel '{}' cannot use both grid_sync() and gws_init()", name_,
                                    program.kernels_with_both.front()));
    }
    std::string key = ir + program.ir;
    for (const std::string& word : command({with_libraries()})) {
      std::error_code no_file;
      key += fmt::format("{} {}{}", word, fs::last_write_time(word, no_file).time_since_epoch().count(), '\0');
    }
    std::string assembly = object::cached_on_disk(key, [&] {
      std::string input = program.ir;
      // LLVM turns calls of printf into stores only while the library's empty one is not linked in.
      if (program.prints) input = clang({from_ir(input.empty() ? ir : input), {"-O0", "-emit-llvm"}});
      // The source is preferred to its IR, because it gives better errors.
      return clang({input.empty() ? from_source() : from_ir(input), with_libraries()});
    });
    assembly = with_waits_for_write_backs(assembly);
    for (const std::string& kernel : program.cooperative_kernels) {
      assembly += fmt::format(".cooperative \"{}\"\n", kernel);
    }
    return assembly;
  }

  const WorkDirectory work;

 private:
  bool has_gws() const { return target_.has_gws() && !options_.no_gws; }

  Arguments from_source() const {
    const fs::path directory = fs::path(name_).parent_path();
    Arguments words{"-x", "cl", work / "input.cl", "-Wno-error=incompatible-pointer-types", "-D__OPENCL_VERSION__=200"};
    words.push_back(fmt::format("-D__GCNKIT_HAS_GWS__={:d}", has_gws()));
    words.push_back(fmt::format("-D__GCNKIT_DIES__={}", target_.processor->dies));
    words.insert(words.end(),
                 {"-include", work / "prelude.h", "-iquote", directory.empty() ? "." : directory.string()});
    words.insert(words.end(), {"-MMD", "-MT", "rule", "-MF", work / "rule"});
    for (const fs::path& include : options_.include_directories) words.push_back("-I" + fs::absolute(include).string());
    for (const auto& [symbol, value] : options_.definitions) words.push_back(fmt::format("-D{}={}", symbol, value));
    return words;
  }

  Arguments from_ir(std::string_view ir) const {
    write_file(work / "input.ll", std::as_bytes(std::span(ir)));
    return {"-x", "ir", work / "input.ll"};
  }

  Arguments with_libraries() const {
    Arguments words{"-w", "-mllvm", "-amdgpu-internalize-symbols"};  // The last drops each kernel's callable copy.
    for (const fs::path& library : tools_.libraries(options_, *target_.processor)) {
      words.insert(words.end(), {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", library});
    }
    return words;
  }

  Arguments command(std::initializer_list<Arguments> parts) const {
    Arguments words{tools_.clang(),
                    "-cl-std=CL1.2",
                    "-cl-kernel-arg-info",
                    "-O2",
                    "-S",
                    "-gline-tables-only",
                    "-fdebug-compilation-dir=.",
                    "--target=amdgcn-amd-amdhsa",
                    "-mcpu=" + target_.id(),
                    fmt::format("-mcode-object-version={}", options_.code_object_version),
                    "-nogpulib",
                    "-fno-crash-diagnostics",
                    "-Wno-unused-command-line-argument"};
    if (options_.warnings_are_errors) words.emplace_back("-Werror");
    words.insert(words.end(), options_.compiler_options.begin(), options_.compiler_options.end());
    for (const Arguments& part : parts) words.insert(words.end(), part.begin(), part.end());
    return words;
  }

  std::string clang(std::initializer_list<Arguments> parts) const {
    Arguments words = command(parts);
    words.insert(words.end(), {"-o", work / "output"});
    const std::vector<llvm::StringRef> arguments(words.begin(), words.end());
    const std::string log = work / "log";
    fs::remove(log);
    std::string failure;
    const int status = llvm::sys::ExecuteAndWait(words.front(), arguments, std::nullopt,
                                                 {"", llvm::StringRef(log), llvm::StringRef(log)}, 0, 0, &failure);
    if (status < 0) {
      throw Error(ErrorCode::compiler, fmt::format("cannot compile {} with {}: {}", name_, words.front(), failure));
    }
    if (status != 0) {
      // A message that is missing or cut short means that clang could not even write its log.
      const std::string message = read_text(log);
      if (message.ends_with('\n')) throw SourceError(message);
      throw Error(
          ErrorCode::file,
          fmt::format("cannot compile {}: clang could not write to {}; is that disk full? TMPDIR chooses another",
                      name_, work / ""));
    }
    return read_text(work / "output");
  }

  const std::string& name_;
  const AssembleOptions& options_;
  Target target_;
  OpenClTools tools_;
};

/// The files that the source includes, from clang's Make rule.
std::vector<std::string> included_files(const WorkDirectory& work) {
  std::vector<std::string> files;
  const std::string rule = read_text(work / "rule") + '\n';
  std::string path;
  for (size_t at = rule.find(':') + 1; at < rule.size(); ++at) {
    const bool is_escaped = rule[at] == '\\' || rule[at] == '$';
    if (is_escaped) ++at;
    if (rule[at] != '\n' && (is_escaped || rule[at] != ' ')) {
      path += rule[at];
    } else if (!path.empty()) {
      if (!path.starts_with(work / "")) files.push_back(path);
      path.clear();
    }
  }
  return files;
}

}  // namespace

std::string compile_opencl(std::string_view source, const std::string& name, const AssembleOptions& options) {
  const Compilation compilation(source, name, options);
  std::string assembly = compilation.assembly();
  if (options.facts != nullptr) note_allowances(source, name, *options.facts);
  for (const std::string& file : included_files(compilation.work)) {
    if (options.on_dependency) options.on_dependency(file);
    if (options.facts != nullptr) note_allowances(read_text(file), file, *options.facts);
  }
  return assembly;
}

}  // namespace gcnkit::as
