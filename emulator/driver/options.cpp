#include <gcnkit/simulation.hpp>

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "runtime/amd/chips.hpp"

namespace gcnkit {
namespace {

constexpr std::array<std::string_view, 8> injection_names{"none",     "no-driver",  "no-permission", "no-gws",
                                                          "gws-busy", "refuse-gws", "gpu-fault",     "gpu-reset"};

}  // namespace

Injection parse_injection(std::string_view name) {
  const auto found = std::ranges::find(injection_names, name);
  if (found == injection_names.end()) {
    throw Error(fmt::format("unknown fault '{}'; the faults are {}", name, fmt::join(injection_names, ", ")));
  }
  return static_cast<Injection>(found - injection_names.begin());
}

unsigned parse_kfd_version(std::string_view text) {
  for (const unsigned minor : {11, 17}) {
    if (text == fmt::format("1.{}", minor)) return minor;
  }
  throw Error(fmt::format("KFD '{}' is not simulated; the versions are 1.11 (Linux 6.1) and 1.17 (Linux 6.12)", text));
}

std::string SimulationOptions::encode() const {
  amd::chip_of(*target.processor);
  std::ostringstream checking;
  checking << std::quoted(check_log);
  for (const Finding::Kind kind : allowed) checking << ' ' << name_of(kind);
  return fmt::format("{} {} {} {} {} {} {} {:d} {} {}", target.id(), gpus, compute_units, threads, memory_mib,
                     job_timeout.count(), injection_names[static_cast<size_t>(injection)], check, kfd_minor_version,
                     checking.str());
}

SimulationOptions SimulationOptions::decode(std::string_view text) {
  SimulationOptions options;
  std::string target;
  std::string injection;
  double seconds = 0;
  std::istringstream words{std::string(text)};
  words.imbue(std::locale::classic());
  if (!(words >> target >> options.gpus >> options.compute_units >> options.threads >> options.memory_mib >> seconds >>
        injection >> options.check >> options.kfd_minor_version >> std::quoted(options.check_log)) ||
      options.gpus == 0 || options.gpus > most_gpus) {
    throw Error(fmt::format("{} is damaged: '{}'", variable, text));
  }
  for (std::string kind; words >> kind;) options.allowed.push_back(parse_finding_kind(kind));
  options.target = Target::parse(target);
  options.job_timeout = Seconds(seconds);
  options.injection = parse_injection(injection);
  return options;
}

}  // namespace gcnkit
