#include "runtime/amd/opening.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "asm/isa/features.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::amd {
namespace {

bool agree(const Processor& gpu, const Processor& code) {
  return &gpu == &code || (has(gpu, Feature::portable_code) && gpu.generation == code.generation);
}

bool agree(Target::Feature gpu, Target::Feature code) {
  return gpu == code || gpu == Target::Feature::any || code == Target::Feature::any;
}

std::optional<std::string> why_incompatible(const Target& gpu, const Target& code) {
  if (agree(*gpu.processor, *code.processor) && agree(gpu.xnack, code.xnack) && agree(gpu.sramecc, code.sramecc)) {
    return std::nullopt;
  }
  return fmt::format("the GPU is a {}, which cannot run code for {}", gpu.id(), code.id());
}

}  // namespace

void check_not_hidden() {
  if (std::getenv(hide_amd_gpus_variable) != nullptr) {
    throw Error(ErrorCode::no_device, fmt::format("{} is set", hide_amd_gpus_variable));
  }
}

std::string explain_open_failure(std::string_view path, int error) {
  if (error == ENOENT) return fmt::format("there is no {}, so the amdgpu driver offers no GPU this way", path);
  if (error == EACCES || error == EPERM) {
    return fmt::format("no permission to open {}; join its group (sudo usermod -aG render $USER) and log in again",
                       path);
  }
  return fmt::format("cannot open {}: {}", path, std::strerror(error));
}

void check_compatible(const Target& gpu, const std::optional<Target>& code) {
  if (const auto why = code ? why_incompatible(gpu, *code) : std::nullopt) throw Error(ErrorCode::unsupported, *why);
}

void check_compatible(const Target& gpu, const CodeObject& code) {
  if (const auto why = why_incompatible(gpu, code.target())) {
    throw Error(ErrorCode::unsupported, fmt::format("cannot load '{}': {}", code.name(), *why));
  }
}

void complete_description(DeviceInfo& info) {
  // A kernel that holds most of the VGPRs leaves no room for a desktop's shaders until it ends.
  constexpr Seconds frame{1.0 / 60};
  if (has(*info.target.processor, Feature::graphics)) info.time_slice = frame;
  unsigned threads = 0;
  info.runs_on_host = !(std::ifstream(host_threads_file) >> threads).fail();
  info.parallel_groups = info.runs_on_host ? detail::host_threads(threads) : info.compute_units;
}

}  // namespace gcnkit::amd
