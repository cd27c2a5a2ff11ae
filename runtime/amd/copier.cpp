#include "runtime/amd/copier.hpp"

#include <algorithm>
#include <cstring>

namespace gcnkit::amd {

void Copier::write(uint64_t destination, std::span<const std::byte> bytes) {
  const std::lock_guard lock(mutex_);
  for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
    const size_t size = std::min(staging_bytes, bytes.size() - done);
    std::memcpy(staging(), &bytes[done], size);
    copy_from_staging(destination + done, size);
  }
}

void Copier::read(uint64_t source, std::span<std::byte> bytes) {
  const std::lock_guard lock(mutex_);
  for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
    const size_t size = std::min(staging_bytes, bytes.size() - done);
    copy_to_staging(source + done, size);
    std::memcpy(&bytes[done], staging(), size);
  }
}

void Copier::clear(uint64_t destination, size_t size) {
  const std::lock_guard lock(mutex_);
  std::memset(staging(), 0, std::min(staging_bytes, size));
  for (size_t done = 0; done < size; done += staging_bytes) {
    copy_from_staging(destination + done, std::min(staging_bytes, size - done));
  }
}

}  // namespace gcnkit::amd
