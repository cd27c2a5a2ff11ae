// Numbers on the command line. Each parser takes the whole text or throws Error.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <gcnkit/launch.hpp>
#include <gcnkit/scalar.hpp>

namespace gcnkit::cli {

/// Decimal, or hexadecimal after 0x.
uint64_t parse_whole(std::string_view text, uint64_t least, uint64_t most);
/// The parser of such a number.
inline auto whole_from(uint64_t least, uint64_t most) {
  return [=](std::string_view text) { return parse_whole(text, least, most); };
}
/// Such as "64x64" or "256,256".
std::vector<uint64_t> parse_wholes(std::string_view text, char separator, uint64_t least, uint64_t most);
struct Dimensions {
  Dim3 sizes;
  unsigned count = 0;  ///< of those that were written
};
/// "256", "64,4" or "64x4".
Dimensions parse_dimensions(std::string_view text);

/// Finite and above zero.
double parse_positive(std::string_view text);
inline Seconds parse_seconds(std::string_view text) { return Seconds(parse_positive(text)); }

/// Also takes "inf" and "nan" for a float.
Argument::Value parse_scalar(std::string_view text, ScalarType type);

}  // namespace gcnkit::cli
