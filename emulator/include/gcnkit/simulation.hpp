// The simulated amdgpu driver, whose GPU is the `cpu` device. It is a library that is preloaded into a program.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/check.hpp>
#include <gcnkit/launch.hpp>
#include <gcnkit/target.hpp>

namespace gcnkit {

/// Something that goes wrong on purpose.
enum class Injection : uint8_t {
  none,
  no_driver,
  no_permission,
  no_gws,      ///< as with old firmware
  gws_busy,    ///< another owner holds all the resources
  refuse_gws,  ///< on gfx6 to gfx8, one GWS operation in three is refused, as under pre-emption
  gpu_fault,   ///< a kernel that has run for a while gets a memory fault
  gpu_reset,   ///< the driver resets the GPU under a kernel that has run for a while
};

/// Takes the names with dashes: "no-driver". Throws Error.
Injection parse_injection(std::string_view name);

/// Takes "1.11", as in Linux 6.1, or "1.17", as in Linux 6.12, and returns the minor version. Throws Error.
unsigned parse_kfd_version(std::string_view text);

struct SimulationOptions {
  /// The variable that carries them to the library.
  static constexpr const char* variable = "GCNKIT_SIMULATION";
  static constexpr unsigned most_gpus = 16;

  /// The value of that variable. Throws Error for a processor of which no chip is known.
  std::string encode() const;
  /// Throws Error if the text is damaged.
  static SimulationOptions decode(std::string_view text);

  Target target{};
  unsigned compute_units = 0;  ///< 0 is the target's largest chip
  unsigned threads = 0;        ///< 0 is every core that the process may use
  uint64_t memory_mib = 16384;
  unsigned kfd_minor_version = 17;
  Seconds job_timeout{10};  ///< the time limit of a render node's job
  Injection injection = Injection::none;
  bool check = false;  ///< print what the checker finds in each dispatch
  std::vector<Finding::Kind> allowed{};
  /// A file, to which each checked process appends one mark for its first launch, and one for its first finding.
  std::string check_log{};
  static constexpr char launch_mark = 'L', finding_mark = 'F';
  unsigned gpus = 1;  ///< all alike, each with the compute units and the memory above
};

}  // namespace gcnkit
