// Finds races, stale reads, misused barriers and the like, by reasoning about what orders two accesses. So a fault is
// found even where the run gives the right answer.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/assemble.hpp>
#include <gcnkit/code_object.hpp>
#include <gcnkit/kernel.hpp>
#include <gcnkit/launch.hpp>

namespace gcnkit {

struct Finding {
  enum class Kind : uint8_t {
    race_lds,
    race_global,
    stale_read,
    missing_waitcnt,
    hazard,
    uninit_lds,
    uninit_register,
    out_of_bounds,
    register_count,
    divergent_barrier,
    gws_protocol,
    deadlock,
    not_resident,
    trap,
    timeout,
    misaligned,
    unbound_descriptor,
  };

  /// Without line information the line is 0, and the file names the instruction: "wave+0x48".
  struct Note {
    SourceLocation location;
    std::string message;
    std::string disassembly{};
  };

  Kind kind{};
  SourceLocation location;
  std::string message;
  std::vector<Note> notes{};  ///< the other instructions that have a part in it
  std::string fix{};          ///< may be empty
  uint64_t count = 1;         ///< how often it happened; the message is about the first time
  /// The instructions around it, in whole lines. They are left out where there is a line of source to look at.
  std::string disassembly{};
};

/// "race-lds"
std::string_view name_of(Finding::Kind kind);
/// Throws Error, which lists the kinds.
Finding::Kind parse_finding_kind(std::string_view name);
/// As a compiler would put it, in whole lines.
std::string to_string(const Finding& finding);
std::string to_string(const Finding::Note& note);
/// {"findings": [...]}
std::string to_json(std::span<const Finding> findings);

/// Keeps a report short enough to read.
class ReportLimit {
 public:
  /// How many findings of one kind are shown, and how many notes.
  static constexpr unsigned most_shown = 10;

  /// As to_string() for the first few of a kind, then one line to say that there are more, and then nothing.
  std::string text_of(const Finding& finding);
  std::string text_of(const Finding::Note& note);

 private:
  std::map<Finding::Kind, uint64_t> findings_;
  uint64_t notes_ = 0;
};

struct CheckOptions {
  /// A seed for the order in which waves run. Without one, each runs for as long as it can; if the kernel has atomics,
  /// flags or semaphores and is clean so, it runs again in the opposite order.
  std::optional<uint64_t> schedule{};
  /// From AssembleOptions::facts. It gives LDS arrays, registers and macros their names, and has the comments that
  /// accept findings.
  SourceFacts facts{};
  /// Receives the notes: the assumptions about the hardware that a result rests on and, if there are no findings, what
  /// may be meant or lies on a path that no wave took.
  std::function<void(const Finding::Note&)> on_doubt{};
  /// The kinds that are not reported.
  std::vector<Finding::Kind> allowed{};
};

/// The checks that need no launch: waits, wait states, register counts, and registers that no path writes.
std::vector<Finding> check(const CodeObject& code, const KernelInfo& kernel, const CheckOptions& options = {});

/// One launch under watch, which changes the buffers as any launch does. The static checks give findings only on the
/// paths that its waves took. A deadlock, a timeout, a fault or a grid that is not resident is a finding. Throws Error
/// if the launch is refused, or the kernel is not on the `cpu` device, and KernelError if an accepted access faults.
std::vector<Finding> check(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                           const CheckOptions& options = {});

}  // namespace gcnkit
