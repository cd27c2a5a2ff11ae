// Runs the static analysis on the linked code, and turns its findings into insertions, warnings and errors.
#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "asm/analysis/allocation_check.hpp"
#include "asm/analysis/analysis.hpp"
#include "asm/assembler/checks.hpp"
#include "asm/assembler/short_form/functions.hpp"

namespace gcnkit::as {
namespace {

class Reviewer {
 public:
  Reviewer(Sweep& sweep, const CodeObject& object) : sweep_(sweep), object_(object) {
    for (const auto& kernel : sweep.short_form.kernels) own_jumps_.merge(jumps_of_functions(*kernel));
  }

  Review run() {
    for (const Kernel& kernel : sweep_.object.kernels) check_kernel(kernel);
    // Bare code is taken to start at its first instruction.
    if (const Section& text = sweep_.object.sections[0]; sweep_.object.kernels.empty() && !text.rows.empty()) {
      if (const auto report = analyse(text.address + text.rows.front().offset, {}, text.rows.front().place)) {
        for (const analysis::Violation& violation : report->violations) warn(violation);
      }
    }
    if (review_.insertions.empty()) {
      for (const size_t index : review_.unwarned_kernels) warn_of_timing(sweep_.object.kernels[index]);
    }
    review_.instruction_count = sweep_.emitter.emitted().size();
    return std::move(review_);
  }

  /// Reviews kernels as if nothing could be inserted.
  std::vector<Review::Remark> warnings_of(std::span<const size_t> kernels) {
    for (const size_t index : kernels) warn_of_timing(sweep_.object.kernels[index]);
    return std::move(review_.remarks);
  }

 private:
  /// The address and the number of an instruction before which others may be inserted.
  using Open = std::pair<uint32_t, uint32_t>;

  /// The checker reports these findings itself, with what it sees at run time.
  bool leaves_findings() const { return session_.options.facts != nullptr && !session_.options.always_warns; }

  Place place_of(uint64_t address) const { return sweep_.object.place_of(address, session_.compiled); }

  /// Code that is too large to analyse is still assembled, unless it counts on insertions.
  std::optional<analysis::KernelReport> analyse(uint64_t entry, analysis::Options options, Place place) {
    options.budget = &session_.budget;
    options.object = &object_;
    try {
      return analysis::analyse(sweep_.object.target, object_.image().first(code_end_), entry, options);
    } catch (const OverBudget& error) {
      const bool is_error = !open_.empty();
      add({place,
           fmt::format("{}: {}", is_error ? "cannot insert the waits" : "the static checks are left out", error.what()),
           is_error});
      return std::nullopt;
    }
  }

  std::vector<Open> instructions_of(const Kernel& kernel, bool take_insertions) const {
    std::vector<Open> found;
    for (size_t index = kernel.first_instruction; index < kernel.end_instruction; ++index) {
      const auto [section, offset, takes_insertions] = sweep_.emitter.emitted()[index];
      if (takes_insertions == take_insertions) found.emplace_back(sweep_.object.address_of(section, offset), index);
    }
    if (!std::ranges::is_sorted(found)) std::ranges::sort(found);
    return found;
  }

  /// The number of the instruction at an address, if it is among these.
  static std::optional<size_t> number_in(const std::vector<Open>& instructions, uint64_t address) {
    const auto found = std::ranges::lower_bound(instructions, address, {}, &Open::first);
    return found == instructions.end() || found->first != address ? std::nullopt : std::optional<size_t>(found->second);
  }

  /// The instruction before which a fix is to be inserted, if any.
  std::optional<size_t> place_of_fix(const analysis::Violation& violation) const {
    if (violation.fix.empty()) return std::nullopt;
    if (const auto open = number_in(open_, violation.address)) return open;
    return violation.kind == analysis::Violation::Kind::m0_unset ? std::nullopt
                                                                 : number_in(mendable_, violation.address);
  }

  /// Keeps no more than can be shown, and one to tell that there are more.
  void add(Review::Remark remark) {
    auto& seen = remark.is_error ? errors_ : warnings_;
    if (seen.size() <= max_shown && seen.emplace(remark.place, remark.message).second) {
      review_.remarks.push_back(std::move(remark));
    }
  }

  void warn(const analysis::Violation& violation) {
    const bool is_error = violation.kind == analysis::Violation::Kind::m0_lost;
    if (leaves_findings() && !is_error) return;
    Review::Remark remark{place_of(violation.address), violation.message, is_error};
    if (violation.cause) remark.note = {place_of(*violation.cause), violation.note};
    add(std::move(remark));
  }

  void warn_of_timing(const Kernel& kernel) {
    open_.clear();
    const auto report = analyse(sweep_.object.address_of(kernel.entry), {&kernel.descriptor}, kernel.place);
    if (!report) return;
    for (const analysis::Violation& violation : report->violations) warn(violation);
  }

  void check_kernel(const Kernel& kernel) {
    open_ = instructions_of(kernel, true);
    mendable_ = kernel.is_stated && !open_.empty() ? instructions_of(kernel, false) : std::vector<Open>();
    analysis::Options options{&kernel.descriptor};
    const bool is_short = kernel.end_instruction != 0;
    if (kernel.is_stated ? !open_.empty() : is_short) {
      options.inserts = [&](uint64_t address) { return number_in(open_, address).has_value(); };
    }
    if (!mendable_.empty()) options.mends = [&](uint64_t address) { return number_in(mendable_, address).has_value(); };
    const auto report = analyse(sweep_.object.address_of(kernel.entry), options, kernel.place);
    if (!report) return;
    for (const analysis::Violation& violation : report->violations) {
      if (const auto instruction = place_of_fix(violation)) {
        session_.insertions_memory.add(cost::insertion);
        review_.insertions.emplace_hint(review_.insertions.end(), *instruction, violation.fix);
        if (session_.index != nullptr && violation.cause) {
          session_.index->causes.emplace(place_of(violation.address), place_of(*violation.cause));
        }
      } else if (!options.mends || violation.kind == analysis::Violation::Kind::m0_lost) {
        warn(violation);
      }
    }
    if (options.mends) review_.unwarned_kernels.push_back(&kernel - sweep_.object.kernels.data());
    for (const auto& [from, to] : report->computed_jumps) {
      if (is_short && !own_jumps_.contains(from)) {
        review_.jumps.insert({place_of(from), place_of(to), place_of(to - 4) != place_of(to)});
      }
    }
    // A compiler ends a path so where it cannot be reached.
    if (report->open_end && !session_.compiled && !leaves_findings()) {
      add({place_of(*report->open_end),
           fmt::format("the code of kernel '{}' runs out after this; end it with s_endpgm", kernel.name)});
    }
    check_counts(kernel, report->registers);
    check_stated_count(kernel.stated_vgprs, report->registers.vgprs, ".vgpr_count");
    check_stated_count(kernel.stated_sgprs, report->registers.sgprs, ".sgpr_count");
  }

  /// Registers past the allocation are another wave's. Those that are only undeclared are the kernel's own by luck.
  void check_counts(const Kernel& kernel, const analysis::RegisterUse& use) {
    const auto complain = [&](uint64_t address, std::string message, bool is_error) {
      add({place_of(address),
           std::move(message),
           is_error && !kernel.lenient,
           {{kernel.place, "the kernel's registers are declared here"}}});
    };
    const auto faults =
        analysis::check_allocation(sweep_.processor(), kernel.descriptor.compute_pgm_rsrc1,
                                   kernel.descriptor.compute_pgm_rsrc3, use, fmt::format("kernel '{}'", kernel.name));
    for (const analysis::AllocationFault& fault : faults) {
      if (!leaves_findings()) complain(fault.address, fault.message, !fault.may_be_meant);
    }
    if (!faults.empty()) return;
    const auto check = [&](analysis::RegisterCount used, unsigned declared, std::string_view file) {
      if (used.count <= declared) return;
      std::string message = fmt::format(
          "this needs {} {}, but kernel '{}' declares {}; only the rounding of the allocation gives it them",
          used.count, file, kernel.name, declared);
      if (leaves_findings()) {
        session_.options.facts->kernels[kernel.name].undeclared_registers[used.address] = std::move(message);
      } else {
        complain(used.address, std::move(message), false);
      }
    };
    check(use.vgprs, kernel.declared.vgprs, "VGPRs");
    check(use.agprs, kernel.declared.agprs, "AGPRs");
    check(use.sgprs, kernel.declared.sgprs, "SGPRs");
  }

  /// The hardware goes by the descriptor, but runtimes work out occupancy from the metadata.
  void check_stated_count(const std::optional<StatedCount>& stated, analysis::RegisterCount used, const char* key) {
    if (!stated || stated->count >= used.count) return;
    add({stated->place,
         fmt::format("{} is {}, but the code needs {}", key, stated->count, used.count),
         false,
         {{place_of(used.address), "the last of them is used here"}}});
  }

  Sweep& sweep_;
  Session& session_ = sweep_.session;
  const CodeObject& object_;
  isa::StatedJumps own_jumps_;  ///< Calls and returns stay right wherever their code moves.
  uint64_t code_end_ = sweep_.object.code_end();
  std::vector<Open> open_;      ///< those of the kernel in hand
  std::vector<Open> mendable_;  ///< those under `.waits manual`, if it has a region to mend them after
  std::set<std::pair<Place, std::string>> errors_, warnings_;
  Review review_;
};

}  // namespace

Review review(Sweep& sweep, const CodeObject& object) { return Reviewer(sweep, object).run(); }

void confirm_insertions(Sweep& sweep, const CodeObject& object, Review& review) {
  if (sweep.emitter.emitted().size() != review.instruction_count) {
    review.remarks = {{{}, "the instructions depend on addresses, which inserted waits move; use .waits manual", true}};
    return;
  }
  std::ranges::move(Reviewer(sweep, object).warnings_of(review.unwarned_kernels), std::back_inserter(review.remarks));
  if (review.jumps.empty()) return;
  const std::set<Review::Jump> now = Reviewer(sweep, object).run().jumps;
  const auto is_lost = [&](const Review::Jump& jump) { return !now.contains(jump); };
  if (const auto lost = std::ranges::find_if(review.jumps, is_lost); lost != review.jumps.end()) {
    review.remarks.push_back(
        {lost->from,
         "inserted waits move this jump's target; compute its offset from labels, or use .waits manual",
         true,
         {{lost->to, "without them it would go here"}}});
  }
}

void note_origins(Sweep& sweep, SourceFacts& facts) {
  facts.is_opencl = sweep.session.compiled;
  sweep.names.write_to(facts);
  for (const Section& section : sweep.object.sections) {
    for (size_t i = 0; i < section.rows.size(); ++i) {
      const LineRow& row = section.rows[i];
      if (i != 0 && row.place.expansion == section.rows[i - 1].place.expansion) continue;
      const SourceFacts::Call& call = facts.calls[section.address + row.offset] = sweep.diagnostics.call_of(row.place);
      sweep.memory.add(2 * cost::table_entry + call.macro.size() + call.location.file.size());
      for (uint32_t outer = call.outer; outer != 0 && !facts.outer_calls.contains(outer);) {
        const SourceFacts::Call& added = facts.outer_calls[outer] = sweep.diagnostics.call_of({.expansion = outer});
        sweep.memory.add(2 * cost::table_entry + added.macro.size() + added.location.file.size());
        outer = added.outer;
      }
    }
  }
}

void Review::report(Diagnostics& diagnostics) const {
  for (const Remark& remark : remarks) {
    remark.is_error ? diagnostics.error({remark.place}, remark.message)
                    : diagnostics.warning({remark.place}, remark.message);
    if (remark.note) diagnostics.note({remark.note->first}, remark.note->second);
  }
}

}  // namespace gcnkit::as
