// The .npy reader, through a file in memory.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include <gcnkit/error.hpp>
#include <gcnkit/npy.hpp>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("input.npy", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0) std::abort();
  try {
    gcnkit::NpyReader reader("/proc/self/fd/" + std::to_string(file));
    std::vector<float> values(reader.layout().size());
    reader.read_floats(0, values);
    reader.read_floats(values.size() / 2, std::span(values).first(values.size() / 2));
  } catch (const gcnkit::Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
