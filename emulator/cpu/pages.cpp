#include "emulator/cpu/pages.hpp"

#include <sys/mman.h>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit::cpu {

Pages::Pages(size_t size)
    : data_(static_cast<std::byte*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
      size_(size) {
  if (data_ == MAP_FAILED) throw Error(fmt::format("out of memory: cannot allocate {} bytes", size));
}

Pages::~Pages() { munmap(data_, size_); }

}  // namespace gcnkit::cpu
