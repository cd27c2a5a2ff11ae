// A check is a few instructions with their inputs and expected outputs, lane by lane. Many checks share a kernel, and
// every kernel runs on each emulating device that is usable.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>
#include <gcnkit/device.hpp>

namespace gcnkit::test {

using Words = std::vector<uint32_t>;

/// What a register should hold.
struct Expected {
  Expected(uint32_t value, uint32_t mask = ~0U, uint32_t slack = 0) : value(value), mask(mask), slack(slack) {}

  uint32_t value;
  uint32_t mask;   ///< the bits that count
  uint32_t slack;  ///< how far off it may be
};
using Expectations = std::vector<Expected>;

/// The code finds its lane's number in v0 and its inputs from v16 on, and leaves its outputs from v32 on. It may use
/// any other register below v128 and s40, and change EXEC. It has 4 KiB of LDS, 64 bytes of scratch a lane, and 4 KiB
/// of memory, at s[40:41] and through the raw descriptor s[44:47].
struct Check {
  std::string target;
  std::string code;  ///< statements, separated by newlines or " / "
  std::function<Expectations(unsigned lane)> expected;
  std::function<Words(unsigned lane)> inputs = [](unsigned) { return Words(); };
  std::string settings{};  ///< lines for the kernel's descriptor
};
using Checks = std::vector<Check>;

constexpr uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

/// The same in every lane.
inline auto always(const Expectations& words) {
  return [words](unsigned) { return words; };
}

inline Checks joined(Checks first, const Checks& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

const std::vector<Device>& emulating_devices();

void expect_to_hold(const Checks& checks);

/// The kernels that would run, for a look at what they cover.
std::vector<CodeObject> kernels_of(const Checks& checks);

/// The first of a few processors that has an instruction, by its common name.
std::string target_with(std::string_view name);

Checks worked_value_checks();
Checks comparison_checks();
Checks rounding_checks();
Checks minifloat_checks();
Checks memory_checks();
Checks operand_checks();
Checks control_checks();
Checks addressing_checks();

}  // namespace gcnkit::test
