#include <gcnkit/ranks.hpp>

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <thread>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "stencil/mpi/module.hpp"

namespace gcnkit::stencil {
namespace {

/// The module is in lib/, and this code is there too, or in a program in bin/. Otherwise the loader searches.
std::filesystem::path find_mpi_module() {
  constexpr const char* name = "libgcnkit_mpi.so";
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&join_ranks), &self);
  std::filesystem::path beside = std::filesystem::path(self.dli_fname).parent_path() / ".." / "lib" / name;
  std::error_code ignored;
  return std::filesystem::exists(beside, ignored) ? beside : name;
}

std::vector<unsigned> usable_indices(DeviceOptions options, DeviceKind kind) {
  options.kind = kind;
  std::vector<unsigned> indices;
  for (const DeviceStatus& status : Device::survey(options)) {
    if (status.info) indices.push_back(status.index);
  }
  return indices;
}

}  // namespace

std::shared_ptr<Ranks> join_ranks() {
  const char* count = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (count == nullptr || std::string_view(count) == "1") return nullptr;
  void* module = dlopen(find_mpi_module().c_str(), RTLD_NOW | RTLD_GLOBAL);  // Open MPI's plugins need its symbols
  if (module == nullptr) {
    throw Error(ErrorCode::unsupported, fmt::format("several ranks need a build with Open MPI: {}", dlerror()));
  }
  return std::shared_ptr<Ranks>(reinterpret_cast<decltype(&gcnkit_start_mpi)>(dlsym(module, "gcnkit_start_mpi"))());
}

Device open_share(DeviceOptions options, Ranks::Place place) {
  Device first = Device::open(options);
  const DeviceInfo& info = first.info();
  if (info.kind == DeviceKind::cpu) {
    // Ranks that mpirun has bound to cores of their own see only those.
    const unsigned share = std::max(std::thread::hardware_concurrency() / place.count, 1U);
    if (options.threads != 0 || place.count == 1 || info.parallel_groups <= share) return first;
    options.threads = share;
  } else {
    if (options.index || place.own == 0 || Device::count(info.kind) == 1) return first;
    const std::vector<unsigned> indices = usable_indices(options, info.kind);
    if (indices.empty()) return first;
    options.index = indices[place.own % indices.size()];
  }
  options.kind = info.kind;
  return Device::open(options);
}

}  // namespace gcnkit::stencil
