// The .npy reader, through a file in memory and through a pipe, which must give the same values.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include <gcnkit/error.hpp>
#include <gcnkit/npy.hpp>

namespace {

std::vector<std::byte> read_values(int descriptor) try {
  gcnkit::NpyReader reader("/proc/self/fd/" + std::to_string(descriptor));
  std::vector<float> values(reader.layout().size());
  reader.read_floats(values.size() / 2, std::span(values).first(values.size() / 2));
  std::vector<std::byte> bytes(reader.layout().size_bytes());
  reader.read_bytes(0, bytes);
  return bytes;
} catch (const gcnkit::Error&) {
  return {};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t pipe_capacity = 4096;
  static const int file = memfd_create("input.npy", 0);
  std::array<int, 2> ends{};
  if (size > pipe_capacity) return -1;
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0) std::abort();
  if (pipe(ends.data()) != 0 || write(ends[1], data, size) < 0 || close(ends[1]) != 0) std::abort();
  if (read_values(file) != read_values(ends[0])) std::abort();
  close(ends[0]);
  return 0;
}
