#pragma once

#include <cstdlib>
#include <string>
#include <utility>

namespace gcnkit::test {

/// The first and the last seed of a random test, from GCNKIT_TEST_SEEDS=FIRST-LAST if that is set.
inline std::pair<unsigned, unsigned> seeds_or(const char* usual) {
  const char* asked = std::getenv("GCNKIT_TEST_SEEDS");
  const std::string seeds = asked != nullptr ? asked : usual;
  return {std::stoul(seeds), std::stoul(seeds.substr(seeds.find('-') + 1))};
}

}  // namespace gcnkit::test
