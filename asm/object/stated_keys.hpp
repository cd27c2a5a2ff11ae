// The keys of a kernel's metadata that the short form cannot derive, and that .metadata states.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gcnkit::object {

using StatedValue = std::variant<uint32_t, bool, std::string, std::vector<uint32_t>>;
/// The keys lack their leading dot.
using StatedKeys = std::map<std::string, StatedValue>;

constexpr bool is_derived_key(std::string_view key) {
  constexpr std::string_view derived[] = {"args",
                                          "symbol",
                                          "kernarg_segment_size",
                                          "group_segment_fixed_size",
                                          "private_segment_fixed_size",
                                          "wavefront_size",
                                          "sgpr_count",
                                          "vgpr_count",
                                          "agpr_count",
                                          "reqd_workgroup_size"};
  return std::ranges::count(derived, key) != 0;
}

}  // namespace gcnkit::object
