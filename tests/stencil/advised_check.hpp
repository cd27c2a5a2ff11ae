#pragma once

#include <regex>
#include <sstream>

#include <gtest/gtest.h>

#include <gcnkit/gcnkit.hpp>

namespace gcnkit::test {

/// Makes the launch that the head of an emitted kernel gives for `gcnkit check`.
inline std::vector<Finding> check_as_advised(const Device& device, const std::string& text) {
  std::smatch advice;
  const std::string line = text.substr(text.find("gcnkit check"), 500);
  EXPECT_TRUE(std::regex_search(line, advice, std::regex(R"(--grid (\d+),(\d+) (.*))")));
  std::vector<Argument> arguments;
  std::istringstream words(advice[3]);
  for (std::string word; words >> word;) {
    const uint32_t number = std::stoul(word.substr(word.rfind(':') + 1));
    arguments.push_back(word.starts_with("zeros:") ? Argument(device.allocate_bytes(4 * number)) : Argument(number));
  }
  CheckOptions options;
  const AssembleOptions strict{
      .target = device.target(), .warnings_are_errors = true, .facts = &options.facts, .always_warns = true};
  const Kernel kernel = device.load(assemble(text, strict)).kernel();
  const Dim3 grid{static_cast<uint32_t>(std::stoul(advice[1])), static_cast<uint32_t>(std::stoul(advice[2]))};
  return check(kernel, {.grid = grid}, arguments, options);
}

}  // namespace gcnkit::test
