#include "emulator/check/code.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "asm/disassembler/instruction_text.hpp"
#include "emulator/check/flags.hpp"
#include "emulator/lifter/source.hpp"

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
  site.reads_exec =
      instruction.has(Trait::reads_exec) || starts_with_any(instruction.name(), {"s_cbranch_exec", "v_cmpx"});
  site.reads_lds_direct =
      instruction.src[0].kind == isa::Operand::Kind::special && instruction.src[0].index == isa::reg::lds_direct;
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
  const std::vector<isa::Block>& flow = source.flow.blocks;
  std::vector<unsigned> by_address(flow.size());
  std::iota(by_address.begin(), by_address.end(), 0);
  std::ranges::sort(by_address, {}, [&](unsigned index) { return flow[index].address; });
  blocks_.resize(flow.size());
  for (const unsigned index : by_address) add_block(index, flow[index]);
  if (sites_.empty()) return;
  first_address_ = sites_.front().instruction.address;
  for (const Site& site : sites_) {
    const size_t slot = (site.instruction.address - first_address_) / 4;
    if (slot >= indices_.size()) indices_.resize(slot + 1);
    indices_[slot] = site.index;
  }
  mark_flag_reads(*this, sites_);
}

void Code::add_block(unsigned index, const isa::Block& traced) {
  Block& block = blocks_[index] = {.successors = traced.successors, .predecessors = traced.predecessors};
  block.first = block.end = sites_.size();
  for (const isa::Instruction& instruction : traced.instructions) {
    Site& site = sites_.emplace_back(site_for(*program.processor, instruction));
    site.index = block.end++;
    site.block = index;
    site.starts_block = site.index == block.first;
    block.has_barrier |= site.is_barrier();
    for (const auto* numbers : {&site.sources, &site.targets}) {
      for (const uint16_t number : *numbers) register_end_ = std::max<uint16_t>(register_end_, number + 1);
    }
  }
}

const Site* Code::branch_of(unsigned block) const {
  const std::span sites = sites_of(block);
  return !sites.empty() && sites.back().instruction.opcode->flow == isa::Flow::branch ? &sites.back() : nullptr;
}

const Site* Code::next_synchronisation(const Site& site) const {
  std::set<unsigned> seen;
  std::map<unsigned, uint32_t> pending{{site.block, site.index + 1}};  // blocks, each with the site to start from
  while (!pending.empty()) {
    const auto start = pending.extract(pending.begin());
    const Block& block = blocks_[start.key()];
    for (const Site& each : std::span(sites_).first(block.end).subspan(start.mapped())) {
      if (each.is_barrier() || each.instruction.name().find("_atomic_") != std::string_view::npos) return &each;
    }
    for (const unsigned next : block.successors) {
      if (seen.insert(next).second) pending.emplace(next, blocks_[next].first);
    }
  }
  return nullptr;
}

bool Code::listens() const {
  return std::ranges::any_of(sites_, [](const Site& site) {
    if (site.queue == gws_queue) return site.instruction.name() == "ds_gws_sema_p";
    return site.spins || site.acquires(emulation::Space::global);
  });
}

const Site* Code::find(uint64_t address) const {
  const uint64_t slot = (address - first_address_) / 4;
  const Site* site = slot < indices_.size() ? &sites_[indices_[slot]] : nullptr;
  return site != nullptr && site->instruction.address == address ? site : nullptr;
}

}  // namespace gcnkit::checker
