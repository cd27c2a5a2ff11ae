#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace gcnkit::object {

/// $XDG_CACHE_HOME/gcnkit, which may not exist yet.
std::filesystem::path cache_folder();

/// What `compile` returns, or returned in an earlier process for the same key and the same LLVM. The files
/// are in that folder. One that is missing, damaged or cannot be written only costs time.
std::string cached_on_disk(std::string_view key, const std::function<std::string()>& compile);

/// Whether there is a file for the key.
bool is_on_disk(std::string_view key);

}  // namespace gcnkit::object
