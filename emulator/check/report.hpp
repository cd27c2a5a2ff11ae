// One mistake shows at many instructions: in an unrolled loop, a missing wait makes each load race with each store. So
// the checks log symptoms, each with what would cure it, and a report has one finding for each cause.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "asm/isa/counters.hpp"
#include "emulator/check/places.hpp"

namespace gcnkit::checker {

/// Two symptoms have one cause if its kind and subject are the same, and there is a place where it cures both.
struct Cause {
  enum class Kind : uint8_t {
    wait_before_use,
    wait_before_barrier,  ///< The subject is the barrier's or signal's address, and the counter.
    barrier,
    global_barrier,
    invalidate,
    write_back,  ///< The subject is the address of the barrier or signal after the store.
    divergence,  ///< The subject is the barrier at which the waves fell out of step.
    shared_word,
    gws_count,
    address,  ///< An address lies outside an object, or is misaligned.
    unwritten_place,
    unwritten_operands,  ///< of one unrolled instruction
  };

  /// Whether the subject is known to be one mistake, and is not only likely to be.
  bool is_certain() const { return kind == Kind::wait_before_barrier || kind == Kind::divergence; }

  Kind kind{};
  std::array<uint64_t, 2> subject{};
  /// The addresses of the first and the last instruction before which the cure could go.
  uint64_t first = 0, last = UINT64_MAX;
};

/// A finding that has yet to be given its location.
struct Symptom : Finding {
  uint64_t address = 0;
  uint64_t other = 0;  ///< the address of the other instruction that has a part in it, or else its own
  std::vector<Cause> causes{};
  /// For a missing wait, this is the one that leaves nothing in flight on its counters, and so serves later uses too.
  std::optional<isa::Counts> full_wait{};
  /// Nothing has shown that it happens, or it may be meant, so it becomes only a note.
  bool is_note = false;
  /// If its instruction races with another, that is its cause.
  bool may_follow_from_race = false;
};

struct Report {
  std::vector<Finding> findings;
  std::vector<Finding::Note> notes{};        ///< They are worth reading only if there are no findings.
  std::vector<Finding::Note> assumptions{};  ///< about the hardware, on which a result rests
};

/// Leaves out the symptoms that the user has accepted, by `allowed` or by a comment, and folds the rest by their
/// causes.
Report report_of(std::vector<Symptom> symptoms, const Places& places, std::span<const Finding::Kind> allowed);

class Folding;

/// Folds symptoms as they come, for a debugger.
class RunningReport {
 public:
  explicit RunningReport(const Places& places);
  ~RunningReport();

  /// The result is empty for a note, for a symptom that a comment accepts, and for one whose cause is known already.
  std::optional<Finding> add(const Symptom& symptom);

 private:
  const Places& places_;
  std::unique_ptr<Folding> folding_;
  std::set<uint64_t> racing_;
};

}  // namespace gcnkit::checker
