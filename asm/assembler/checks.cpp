// Runs the static analysis on the linked code, and turns its findings into insertions, warnings and errors.
#include <algorithm>

#include <fmt/format.h>

#include "asm/analysis/analysis.hpp"
#include "asm/assembler/checks.hpp"
#include "asm/isa/descriptor.hpp"

namespace gcnkit::as {
namespace {

class Checker {
 public:
  Checker(const Pass& pass, std::span<const std::byte> image)
      : pass_(pass), processor_(pass.processor()), image_(image) {
    for (size_t index = 0; index < pass.emitted.size(); ++index) {
      const Emitted& emitted = pass.emitted[index];
      if (emitted.origin == Emitted::Origin::written)
        open_.emplace_back(section(emitted.section).address + emitted.offset, index);
    }
    std::ranges::sort(open_);
  }

  Review run() {
    for (const Kernel& kernel : pass_.object.kernels) check_kernel(kernel);
    // Bare code is taken to start at its first instruction.
    if (const Section& text = section(0); pass_.object.kernels.empty() && !text.rows.empty()) {
      const uint64_t entry = text.address + text.rows.front().offset;
      for (const auto& finding : analysis::analyse(pass_.object.target, code(), entry).findings) warn(finding);
    }

    return std::move(review_);
  }

 private:
  const Section& section(int index) const { return pass_.object.sections[index]; }

  /// The image up to the end of its code.
  std::span<const std::byte> code() const {
    uint64_t end = 0;
    for (const Section& each : pass_.object.sections) {
      if (each.kind == Section::Kind::text) end = each.address + each.bytes.size();
    }
    return image_.first(std::min(end, image_.size()));
  }

  Place place_of(uint64_t address) const {
    for (const Section& each : pass_.object.sections) {
      if (each.kind != Section::Kind::text || address - each.address >= each.bytes.size()) continue;
      const auto& rows = pass_.session.compiled && !each.stated_rows.empty() ? each.stated_rows : each.rows;
      const auto after = std::ranges::upper_bound(rows, address - each.address, {}, &Row::offset);
      if (after != rows.begin()) return after[-1].place;
    }
    return {};
  }

  /// The number of the instruction at an address, if instructions may be inserted before it.
  std::optional<size_t> open_instruction(const Kernel& kernel, uint64_t address) const {
    const auto found = std::ranges::lower_bound(open_, std::pair{address, size_t{0}});
    if (found == open_.end() || found->first != address) return std::nullopt;
    if (found->second < kernel.first_instruction || found->second >= kernel.end_instruction) return std::nullopt;
    return found->second;
  }

  void warn(const analysis::Finding& finding) {
    if (pass_.session.options.facts != nullptr) return;
    Review::Remark remark{place_of(finding.address), finding.message};
    if (finding.cause) remark.note = {place_of(*finding.cause), finding.note};
    review_.remarks.push_back(std::move(remark));
  }

  void check_kernel(const Kernel& kernel) {
    const bool is_short = kernel.end_instruction != 0;
    analysis::Options options{&kernel.descriptor};
    if (is_short) options.inserts = [&](uint64_t address) { return open_instruction(kernel, address).has_value(); };
    const uint64_t entry = section(kernel.entry.section).address + kernel.entry.number;
    const analysis::Report report = analysis::analyse(pass_.object.target, code(), entry, options);
    for (const analysis::Finding& finding : report.findings) {
      const auto instruction = finding.fix.empty() ? std::nullopt : open_instruction(kernel, finding.address);
      if (instruction) {
        review_.insertions.emplace(*instruction, finding.fix);
      } else {
        warn(finding);
      }
    }
    check_counts(kernel, report.registers);
  }

  void check_counts(const Kernel& kernel, const analysis::RegisterUse& use) {
    const auto complain = [&](uint64_t address, std::string message) {
      if (SourceFacts* facts = pass_.session.options.facts) {
        facts->kernels[kernel.name].undeclared_registers[address] = std::move(message);
        return;
      }
      review_.remarks.push_back({place_of(address),
                                 std::move(message),
                                 !kernel.lenient,
                                 {{kernel.place, "the kernel's registers are declared here"}}});
    };
    const auto check = [&](analysis::RegisterCount used, unsigned declared, std::string_view file) {
      if (used.count <= declared) return true;
      complain(used.address,
               fmt::format("this needs {} {}, but kernel '{}' declares {}", used.count, file, kernel.name, declared));
      return false;
    };
    check(use.vgprs, kernel.declared.vgprs, "VGPRs");
    check(use.agprs, kernel.declared.agprs, "AGPRs");
    const unsigned granule = processor_.sgpr_granule();
    const unsigned stated = (isa::rsrc1::granulated_sgpr_count.get(kernel.descriptor.compute_pgm_rsrc1) + 1) * 8;
    const unsigned allocated = (stated + granule - 1) / granule * granule;
    const unsigned extra = extra_sgprs(processor_, use.vcc, use.flat_scratch, use.xnack_mask);
    if (check(use.sgprs, std::min(kernel.declared.sgprs, allocated), "SGPRs") && use.sgprs.count + extra > allocated) {
      complain(use.sgprs.address,
               fmt::format("s{} overlaps {}, which lies at the end of the kernel's {} SGPRs", use.sgprs.count - 1,
                           use.flat_scratch ? "FLAT_SCRATCH"
                           : use.xnack_mask ? "XNACK_MASK"
                                            : "VCC",
                           allocated));
    }
  }

  const Pass& pass_;
  const Processor& processor_;
  std::span<const std::byte> image_;
  std::vector<std::pair<uint64_t, size_t>> open_;  ///< addresses and numbers
  Review review_;
};

}  // namespace

Review review(const Pass& pass, std::span<const std::byte> image) { return Checker(pass, image).run(); }

void note_origins(const Pass& pass, SourceFacts& facts) {
  facts.is_opencl = pass.session.compiled;
  for (const Section& section : pass.object.sections) {
    for (size_t i = 0; i < section.rows.size(); ++i) {
      const Row& row = section.rows[i];
      if (i != 0 && row.place.expansion == section.rows[i - 1].place.expansion) continue;
      facts.calls[section.address + row.offset] = pass.diagnostics.call_of(row.place);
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
