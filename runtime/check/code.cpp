#include "runtime/check/code.hpp"

#include <algorithm>

#include "asm/disassembler/instruction_text.hpp"
#include "runtime/check/flags.hpp"
#include "runtime/lifter/source.hpp"

namespace gcnkit::checker {
namespace {

namespace is = analysis::is;

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

Queue queue_of(const analysis::Step& step) {
  if (step.is(is::gws)) return gws_queue;
  if (step.is(is::lds | is::gds)) return lds_queue;
  if (step.is(is::vmem)) return vector_queue;
  return step.is(is::smem) ? scalar_queue : no_queue;
}

Site::Role role_of(const analysis::Step& step) {
  if (step.is(is::wait)) return Site::Role::wait;
  if (step.is(is::barrier)) return Site::Role::barrier;
  if (starts_with_any(step.opcode->name, {"buffer_wbinvl1", "s_dcache_inv"})) return Site::Role::invalidate;
  return step.opcode->name.starts_with("s_endpgm") ? Site::Role::end : Site::Role::other;
}

Dependence dependence_of(const Site& site) {
  const std::string_view name = site.instruction.name();
  const auto& reads = site.step.reads;
  if (starts_with_any(name, {"v_readfirstlane", "v_readlane"})) return Dependence::one_lane;
  if (site.step.is(is::dpp | is::matrix) || starts_with_any(name, {"ds_swizzle", "ds_permute", "ds_bpermute"})) {
    return Dependence::across_lanes;
  }
  if (site.queue != no_queue) return Dependence::memory;
  if (starts_with_any(name, {"s_cbranch_", "s_setpc"})) return Dependence::branch;
  if (starts_with_any(name, {"v_cndmask", "s_cselect"})) return Dependence::on_choice;
  if (starts_with_any(name, {"v_lshl_b64", "v_lshlrev_b64", "s_lshl_b64", "v_mad_u64", "v_mad_i64"})) {
    return Dependence::upwards;
  }
  if (name.ends_with("_f64") || (name.starts_with("v_cmp") && name.ends_with("64"))) return Dependence::on_any_part;
  const bool cancels = starts_with_any(name.substr(2), {"xor_b", "sub_u", "sub_i", "sub_co"}) && reads[0] == reads[1];
  if (cancels || starts_with_any(name, {"v_writelane", "s_cmov", "v_swap"})) return Dependence::none;
  const bool logic = starts_with_any(name, {"s_and", "s_or", "s_xor", "s_nand", "s_nor", "s_xnor", "s_not", "s_mov"});
  return logic && name.ends_with("_b64") ? Dependence::lane_masks : Dependence::on_any;
}

std::vector<uint16_t> numbers_of(std::span<const analysis::Range> ranges) {
  std::vector<uint16_t> numbers;
  for (const analysis::Range range : ranges) {
    for (uint16_t number = range.first; number < range.end; ++number) numbers.push_back(number);
  }
  return numbers;
}

Site site_for(const Processor& processor, const isa::Instruction& instruction) {
  Site site{instruction, analysis::summarise(processor, instruction)};
  site.sources = numbers_of(site.step.reads);
  site.targets = numbers_of(site.step.writes);
  site.queue = queue_of(site.step);
  site.role = role_of(site.step);
  site.dependence = dependence_of(site);
  site.copies_scalar = starts_with_any(instruction.name(), {"v_mov_b32", "v_pk_mov_b32"}) &&
                       site.step.reads[0].end <= analysis::first_vgpr;
  site.bypasses_cache = instruction.glc || instruction.gds;
  return site;
}

}  // namespace

std::string Site::text(const Processor& processor) const {
  dis::Text text;
  dis::write_instruction(text, processor, instruction);
  return text.str();
}

Code::Code(const lifter::Program& program) : program(program) {
  const lifter::Source source(program, {});
  for (const isa::Block& block : source.flow.blocks) {
    for (const isa::Instruction& instruction : block.instructions) {
      const Site& site = sites_.emplace_back(site_for(*program.processor, instruction));
      for (const auto* numbers : {&site.sources, &site.targets}) {
        for (const uint16_t number : *numbers) register_end_ = std::max<uint16_t>(register_end_, number + 1);
      }
    }
  }
  if (sites_.empty()) return;
  std::ranges::sort(sites_, {}, [](const Site& site) { return site.instruction.address; });
  first_address_ = sites_.front().instruction.address;
  indices_.resize((sites_.back().instruction.address - first_address_) / 4 + 1);
  for (uint32_t index = 0; Site& site : sites_) {
    indices_[(site.instruction.address - first_address_) / 4] = site.index = index++;
  }
  mark_flag_reads(sites_);
}

bool Code::listens() const {
  return std::ranges::any_of(sites_, [](const Site& site) {
    if (site.queue == gws_queue) return site.instruction.name() == "ds_gws_sema_p";
    return site.spins || site.acquires(emulation::Space::global);
  });
}

const Site* Code::find(uint64_t address) const {
  const auto site =
      std::ranges::lower_bound(sites_, address, {}, [](const Site& each) { return each.instruction.address; });
  return site != sites_.end() && site->instruction.address == address ? &*site : nullptr;
}

}  // namespace gcnkit::checker
