#include "asm/disassembler/descriptor_text.hpp"

#include <algorithm>
#include <array>

#include "asm/analysis/analysis.hpp"
#include "asm/isa/descriptor_settings.hpp"
#include "asm/object/catalyst.hpp"

namespace gcnkit::dis {
namespace {

using isa::Word;
namespace rsrc1 = isa::rsrc1;

class DescriptorWriter {
 public:
  DescriptorWriter(Text& text, const CodeObject& object, const KernelInfo& kernel, Budget& budget)
      : text_(text),
        target_(object.target()),
        processor_(*target_.processor),
        descriptor_(kernel.descriptor),
        use_(analysis::registers_used(processor_, object.image(), kernel.entry_address, budget)) {}

  void run() {
    line("group_segment_fixed_size", descriptor_.group_segment_fixed_size);
    line("private_segment_fixed_size", descriptor_.private_segment_fixed_size);
    line("kernarg_size", descriptor_.kernarg_size);
    line("user_sgpr_count", take(Word::rsrc2, isa::rsrc2::user_sgpr_count));
    if (descriptor_.kernarg_preload != 0) {
      line("user_sgpr_kernarg_preload_length", isa::kernarg_preload::length.get(descriptor_.kernarg_preload));
      line("user_sgpr_kernarg_preload_offset", isa::kernarg_preload::offset.get(descriptor_.kernarg_preload));
    }
    line("next_free_vgpr", (take(Word::rsrc1, rsrc1::granulated_vgpr_count) + 1) * processor_.vgpr_granule());
    if (has(processor_, Feature::unified_vgprs)) {
      line("accum_offset", isa::accum_offset_granule * (take(Word::rsrc3, isa::rsrc3::accum_offset) + 1));
    }
    scalar_registers();
    for (const isa::Setting& setting : isa::settings) {
      if (setting.word != Word::none && isa::takes(processor_, setting)) {
        line(setting.name, take(setting.word, setting.field));
      }
    }
    for (unsigned i = 0; i < words_.size(); ++i) {
      if ((words_[i] & ~stated_[i]) != 0) text_ << "  .amdhsa_" << whole_words[i] << ' ' << Hex{words_[i]} << '\n';
    }
  }

 private:
  void line(std::string_view name, uint32_t value) { text_ << "  .amdhsa_" << name << ' ' << value << '\n'; }

  uint32_t take(Word word, isa::BitField field) {
    stated_[static_cast<int>(word)] |= field.put(~0U);
    return field.get(words_[static_cast<int>(word)]);
  }

  /// The descriptor holds only the sum of the numbered SGPRs and the reserved ones, rounded up to 8.
  void scalar_registers() {
    const unsigned total = isa::stated_sgprs(descriptor_.compute_pgm_rsrc1);
    constexpr unsigned most_without_flat_scratch = 104;
    const bool xnack = isa::may_use_xnack(target_);
    // LLVM keeps the room of flat scratch on gfx6, which lacks it, and takes no line that frees it.
    const bool flat_scratch = processor_.has_flat()
                                  ? use_.flat_scratch || total > most_without_flat_scratch
                                  : use_.sgprs.count + isa::extra_sgprs(processor_, true, true, false) <= total;
    const unsigned extra = isa::extra_sgprs(processor_, use_.vcc, flat_scratch, xnack);
    const unsigned numbered = std::min(total - std::min(total, extra), processor_.addressable_sgprs());
    line("next_free_sgpr", numbered);
    line("reserve_vcc", use_.vcc ? 1 : 0);
    if (!has(processor_, Feature::architected_scratch) && (processor_.has_flat() || !flat_scratch)) {
      line("reserve_flat_scratch", flat_scratch ? 1 : 0);
    }
    if (numbered + extra + isa::stated_sgpr_granule > total) take(Word::rsrc1, rsrc1::granulated_sgpr_count);
  }

  Text& text_;
  const Target& target_;
  const Processor& processor_;
  const KernelDescriptor& descriptor_;
  analysis::RegisterUse use_;
  std::array<uint32_t, 4> words_ = words_of(descriptor_);
  std::array<uint32_t, 4> stated_{};
};

}  // namespace

void write_descriptor(Text& text, const CodeObject& object, const KernelInfo& kernel, std::string_view label,
                      Budget& budget) {
  text << ".amdhsa_kernel " << label << '\n';
  DescriptorWriter(text, object, kernel, budget).run();
  text << ".end_amdhsa_kernel\n";
}

void write_catalyst_abi(Text& text, const CatalystAbi& abi) {
  for (const unsigned uav : abi.uavs) text << ".uax.uav" << uav << '\n';
  unsigned index = 0;
  for (const auto& data : abi.user_data) {
    text << fmt::format(".ue({}) {} slot= {} s[{}:{}]\n", index++,
                        object::user_data_classes[static_cast<int>(data.kind)], data.slot, data.first_sgpr,
                        data.first_sgpr + data.dwords() - 1);
  }
}

}  // namespace gcnkit::dis
