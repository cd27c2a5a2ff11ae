#include "asm/disassembler/distances.hpp"

#include <algorithm>

#include "asm/disassembler/instruction_text.hpp"
#include "asm/disassembler/pc_offsets.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/descriptor.hpp"
#include "asm/object/elf_reader.hpp"

namespace gcnkit::dis {
namespace {

class DistanceWriter {
 public:
  DistanceWriter(Listing& listing, const CodeObject& object, const Reach* reach, Budget& budget)
      : listing_(listing), object_(object), reach_(reach), budget_(budget) {}

  bool run() {
    for (const SectionInfo& section : object_.sections()) {
      if (section.executable) write_section({section.address, section.address + section.size});
    }
    if (reach_ == nullptr) return leaves_section_;
    for (const KernelInfo& kernel : object_.kernels()) assert_second_entry(kernel);
    for (const uint64_t target : reach_->jump_targets) {
      if (!targets_.contains(target)) give_up_on(target);
    }
    if (!has_given_up_) return leaves_section_;
    const auto has_code = [](const SectionInfo& section) { return section.executable && section.size != 0; };
    listing_.fix_layout(std::ranges::find_if(object_.sections(), has_code)->address);
    return true;
  }

 private:
  const Processor& processor() const { return *object_.target().processor; }
  isa::Instruction instruction_at(uint64_t address) const {
    return isa::decode(processor(), object_.image().subspan(address), address).value();
  }

  /// Without kernels, nothing tells data from code.
  bool may_run(uint64_t address) const {
    if (reach_ == nullptr) return false;
    if (object_.kernels().empty()) {
      const SectionInfo* section = object::section_at(object_.sections(), address);
      return section != nullptr && section->executable;
    }
    const auto next = reach_->blocks.upper_bound(address);
    return next != reach_->blocks.begin() && address < std::prev(next)->second;
  }

  /// The instruction may lead anywhere, so nothing may move.
  void give_up_on(uint64_t address) {
    if (!may_run(address)) return;
    listing_.remark(address, "the layout is fixed, since a distance from or to here is not understood");
    has_given_up_ = true;
  }

  void assert_second_entry(const KernelInfo& kernel) {
    if (kernel.descriptor.kernarg_preload == 0) return;
    constexpr unsigned distance = isa::kernarg_preload::prologue_bytes;
    const uint64_t start = kernel.entry_address + distance;
    listing_.precede(start, fmt::format(".assert_distance {}, ., {}  // firmware that preloads starts here",
                                        listing_.refer(start, kernel.entry_address), distance));
  }

  void write_section(Extent code) {
    const Listing::Unlabelled rest = listing_.find_labels(code);
    for (const uint64_t branch : rest.branches) give_up_on(branch);
    const auto is_code = [&](uint64_t address) { return may_run(address); };
    std::vector<PcOffset> offsets;
    std::map<uint64_t, unsigned> uses_of_holders;
    Claim memory(budget_);
    for (const uint64_t address : rest.pc_readers) {
      const PcUses uses =
          find_pc_uses(processor(), object_.image().first(code.end), instruction_at(address), is_code, budget_);
      if (!uses.is_complete) give_up_on(address);
      memory.add(4 * sizeof(PcOffset) * uses.offsets.size());
      for (const PcOffset& offset : uses.offsets) {
        offsets.push_back(offset);
        if (offset.holder) ++uses_of_holders[offset.holder->address];
      }
    }
    for (PcOffset& offset : offsets) {
      if (offset.holder && uses_of_holders[offset.holder->address] != 1) offset.holder.reset();
      write_offset(offset, code.contains(offset.target));
    }
  }

  /// Code that is not to be edited keeps its distances within a section.
  void write_offset(const PcOffset& offset, bool is_near) {
    if (object::section_at(object_.sections(), offset.target) == nullptr) return give_up_on(offset.getpc);
    targets_.insert(offset.target);
    leaves_section_ |= !is_near;
    if (is_near && (reach_ == nullptr || (offset.target == offset.pc && !offset.holder))) return;
    if (can_spell(offset, is_near)) {
      spell(offset, is_near);
    } else if (reach_ != nullptr) {
      listing_.precede(offset.getpc, fmt::format(".assert_distance {}, {}, {}", listing_.refer(offset.getpc, offset.pc),
                                                 listing_.refer(offset.getpc, offset.target),
                                                 static_cast<int64_t>(offset.target - offset.pc)));
    }
    if (!is_near) return;
    Listing::Mark& mark = listing_.mark(offset.target);
    mark.is_code |= reach_->blocks.contains(offset.target);
    mark.is_data |= !mark.is_code && !may_run(offset.target);
  }

  /// A relocation cannot be negated or be an inline constant, and a difference of labels cannot span sections.
  bool can_spell(const PcOffset& offset, bool is_near) const {
    const auto has_text = [&](uint64_t address) { return assembles_back(processor(), instruction_at(address)); };
    if (!offset.holder || !has_text(offset.holder->address)) return false;
    if (offset.high_holder && (offset.holder->is_subtracted || !has_text(*offset.high_holder))) return false;
    return is_near || (offset.holder->is_literal && !offset.holder->is_subtracted);
  }

  void spell(const PcOffset& offset, bool is_near) {
    const PcOffset::Holder& holder = *offset.holder;
    const std::string& target = listing_.refer(holder.address, offset.target);
    // A relocation counts from the literal, 4 bytes into its instruction.
    const auto relocate = [&](std::string_view half, uint64_t address, int64_t excess) {
      listing_.spell_number(address, fmt::format("{}@rel32@{}{:+}", listing_.refer(address, offset.target), half,
                                                 static_cast<int64_t>(address + 4 - offset.pc) + excess));
    };
    if (offset.high_holder) relocate("hi", *offset.high_holder, 0);
    if (!is_near || (offset.high_holder && holder.is_literal)) return relocate("lo", holder.address, offset.excess());
    const std::string& start = listing_.refer(holder.address, offset.pc);
    std::string distance = holder.is_subtracted ? start + '-' + target : target + '-' + start;
    if (offset.excess() != 0) distance += fmt::format("{:+}", offset.excess());
    listing_.spell_number(holder.address, holder.is_literal ? distance : fmt::format("shortest({})", distance));
    if (offset.high_holder) return;
    listing_.precede(offset.getpc, offset.target < offset.pc
                                       ? fmt::format(".assert_order {}, .", listing_.refer(offset.getpc, offset.target))
                                       : fmt::format(".assert_order {}, {}", listing_.refer(offset.getpc, offset.pc),
                                                     listing_.refer(offset.getpc, offset.target)));
  }

  Listing& listing_;
  const CodeObject& object_;
  const Reach* reach_;
  Budget& budget_;
  std::set<uint64_t> targets_;
  bool leaves_section_ = false, has_given_up_ = false;
};

}  // namespace

bool write_distances_as_labels(Listing& listing, const CodeObject& object, const Reach* reach, Budget& budget) {
  return DistanceWriter(listing, object, reach, budget).run();
}

}  // namespace gcnkit::dis
