#include "asm/assembler/opencl/tools.hpp"

#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include <fmt/format.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include "asm/isa/features.hpp"

namespace gcnkit::as {
namespace {

using std::filesystem::path;

[[noreturn]] void ask_to_install(std::string_view missing, std::string_view variable) {
  throw Error(ErrorCode::compiler,
              fmt::format("OpenCL C needs {0}. Install Debian's clang-{1} and rocm-device-libs, or run 'micromamba "
                          "install -c conda-forge clang={1} rocm-device-libs', or set {2}",
                          missing, LLVM_VERSION_MAJOR, variable));
}

std::optional<std::string> chosen_by(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

/// A name without a slash is looked for on the PATH.
std::optional<path> find_program(const std::string& name) {
  const auto found = llvm::sys::findProgramByName(name);
  return found && llvm::sys::fs::can_execute(*found) ? std::optional<path>(*found) : std::nullopt;
}

path find_clang() {
  constexpr const char* variable = "GCNKIT_CLANG";
  if (const auto chosen = chosen_by(variable)) {
    if (const auto found = find_program(*chosen)) return *found;
    throw Error(ErrorCode::compiler, fmt::format("{} names '{}', which is no program", variable, *chosen));
  }
  // The repairs read what clang makes, so it must be of the LLVM that gcnkit holds.
  const std::string versioned = fmt::format("clang-{}", LLVM_VERSION_MAJOR);
  for (const std::string& name : {versioned, std::string(GCNKIT_BUILD_CLANG)}) {
    if (const auto found = find_program(name)) return *found;
  }
  ask_to_install(versioned, variable);
}

path bitcode_in(const path& folder, std::string_view library) { return folder / fmt::format("{}.bc", library); }

bool holds(const path& folder, std::string_view library) {
  return llvm::sys::fs::exists(bitcode_in(folder, library).string());
}

/// The last that matches, which is of the newest version, or else none.
path last_match(const char* pattern) {
  glob_t matches{};
  const path last = ::glob(pattern, 0, nullptr, &matches) == 0 ? matches.gl_pathv[matches.gl_pathc - 1] : "";
  ::globfree(&matches);
  return last;
}

path find_library_folder(const path& clang) {
  constexpr const char* variable = "GCNKIT_DEVICE_LIBRARIES";
  if (const auto chosen = chosen_by(variable)) {
    if (holds(*chosen, "opencl")) return *chosen;
    throw Error(ErrorCode::compiler, fmt::format("{} names '{}', which has no opencl.bc", variable, *chosen));
  }
  // These are the places of conda-forge, the build, Debian 12, Debian 13 and ROCm.
  for (const path& folder :
       {clang.parent_path().parent_path() / "lib/amdgcn/bitcode", path(GCNKIT_BUILD_LIBRARIES),
        last_match("/usr/lib/*-linux-gnu/amdgcn/bitcode"), last_match("/usr/lib/llvm-*/lib/clang/*/amdgcn/bitcode"),
        path("/opt/rocm/amdgcn/bitcode")}) {
    if (!folder.empty() && holds(folder, "opencl")) return folder;
  }
  ask_to_install("the bitcode of ROCm's device libraries", variable);
}

}  // namespace

OpenClTools::OpenClTools() : clang_(find_clang()), library_folder_(find_library_folder(clang_)) {}

bool OpenClTools::has_library(std::string_view name) const { return holds(library_folder_, name); }

path OpenClTools::library(std::string_view name) const {
  if (has_library(name)) return bitcode_in(library_folder_, name);
  throw Error(ErrorCode::compiler, fmt::format("OpenCL C needs {}; install a newer rocm-device-libs",
                                               bitcode_in(library_folder_, name).string()));
}

std::vector<path> OpenClTools::libraries(const AssembleOptions& options, const Processor& processor) const {
  // Libraries that are older than the processor have the first of its kind, gfx940, whose code serves as well.
  std::string version = fmt::format("oclc_isa_version_{}", processor.name.substr(3));
  if (has(processor, Feature::scope_bits) && !has_library(version)) version = "oclc_isa_version_940";
  std::vector<path> all{library("opencl"),
                        library("ocml"),
                        library("ockl"),
                        library("oclc_wavefrontsize64_on"),
                        library(options.code_object_version == 4 ? "oclc_abi_version_400" : "oclc_abi_version_500"),
                        library(version)};
  const auto is_given = [&](std::string_view option) {
    return std::ranges::count(options.compiler_options, option) != 0;
  };
  const bool is_relaxed = is_given("-cl-fast-relaxed-math");
  const std::pair<std::string_view, bool> switches[] = {
      {"daz_opt", is_given("-cl-denorms-are-zero")},
      {"finite_only", is_relaxed || is_given("-cl-finite-math-only")},
      {"unsafe_math", is_relaxed || is_given("-cl-unsafe-math-optimizations")},
      {"correctly_rounded_sqrt", is_given("-cl-fp32-correctly-rounded-divide-sqrt")}};
  for (const auto& [name, is_on] : switches) {
    // A release that no longer reads a switch does not ship it.
    const std::string file = fmt::format("oclc_{}_{}", name, is_on ? "on" : "off");
    if (has_library(file)) all.push_back(library(file));
  }
  return all;
}

}  // namespace gcnkit::as
