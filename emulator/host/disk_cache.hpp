#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "asm/object/disk_cache.hpp"
#include "emulator/lifter/pass_log.hpp"

/// The hashes of the sources that decide what code is generated.
extern const std::string_view gcnkit_compiler_fingerprint;

namespace gcnkit::emulation {

/// What `compile` returns, or returned in an earlier process for the same key and the same build of gcnkit.
inline std::string cached_on_disk(std::string_view key, const std::function<std::string()>& compile) {
  if (lifter::PassLog::is_wanted()) return compile();
  return object::cached_on_disk(std::string(gcnkit_compiler_fingerprint).append(key), compile);
}

}  // namespace gcnkit::emulation
