#include "ranks.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace wave {

Ranks* join_ranks() {
  const char* count = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (count == nullptr || std::string_view(count) == "1") return nullptr;
  void* module = dlopen("libgcnkit_wave_mpi.so", RTLD_NOW | RTLD_GLOBAL);  // Open MPI's plugins need its symbols
  if (module == nullptr) throw gcnkit::Error(fmt::format("several ranks need a build with Open MPI: {}", dlerror()));
  return reinterpret_cast<decltype(&gcnkit_wave_start_mpi)>(dlsym(module, "gcnkit_wave_start_mpi"))();
}

}  // namespace wave
