#include "emulator/check/code.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "asm/disassembler/instruction_text.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::checker {
namespace {

namespace is = analysis::is;

MemoryQueue queue_of(const analysis::Step& step) {
  if (step.is(is::gws)) return gws_queue;
  if (step.is(is::lds | is::gds)) return lds_queue;
  if (step.is(is::vmem)) return vector_queue;
  return step.is(is::smem) ? scalar_queue : no_queue;
}

// Where all the waves share one L2, invalidating it or writing it back changes nothing for them.
CodeSite::Role role_of(const CodeSite& site) {
  if (site.step.has(Trait::waitcnt)) return CodeSite::Role::wait;
  if (site.step.has(Trait::barrier)) return CodeSite::Role::barrier;
  if (site.effect.invalidates() && site.effect.cache != analysis::Cache::l2) return CodeSite::Role::invalidate;
  if (site.instruction.scoped && site.step.has(Trait::writes_back_l2, Trait::invalidates_by_scope)) {
    return site.effect.writes_back() ? CodeSite::Role::write_back : CodeSite::Role::idle_cache_operation;
  }
  if (site.step.has(Trait::writes_back_scalar_cache)) return CodeSite::Role::scalar_write_back;
  if (analysis::reads_die(site.instruction)) return CodeSite::Role::reads_die;
  return site.step.is(is::end) ? CodeSite::Role::end : CodeSite::Role::other;
}

TaintRule taint_rule_of(const CodeSite& site) {
  const analysis::Step& step = site.step;
  const isa::Flow flow = step.opcode->flow;
  if (step.is(is::lane_read)) return TaintRule::one_lane;
  if (step.is(is::dpp | is::matrix) || step.has(Trait::permutes_lanes)) return TaintRule::across_lanes;
  if (site.queue != no_queue) return TaintRule::memory;
  if (flow != isa::Flow::next && flow != isa::Flow::call) return TaintRule::branch;
  if (step.has(Trait::selects)) return TaintRule::chosen_source;
  if (step.has(Trait::carries_upward)) return TaintRule::upwards;
  if (step.has(Trait::uses_f64) || (step.has(Trait::compares) && step.is(is::valu))) return TaintRule::any_part;
  const bool cancels = step.has(Trait::cancels_itself) && step.reads[0] == step.reads[1];
  if (cancels || step.has(Trait::writes_lane, Trait::conditional_move, Trait::swaps_registers)) return TaintRule::none;
  return step.has(Trait::mask_logic) ? TaintRule::lane_masks : TaintRule::any_source;
}

std::vector<uint16_t> numbers_of(std::span<const analysis::Range> ranges) {
  std::vector<uint16_t> numbers;
  for (const analysis::Range range : ranges) {
    for (uint16_t number = range.first; number < range.end; ++number) numbers.push_back(number);
  }
  return numbers;
}

CodeSite site_for(const Processor& processor, const isa::Instruction& instruction) {
  CodeSite site{instruction, analysis::summarise(processor, instruction), analysis::memory_effect(instruction)};
  site.sources = numbers_of(site.step.reads);
  site.targets = numbers_of(site.step.writes);
  site.queue = queue_of(site.step);
  site.role = role_of(site);
  site.taint = taint_rule_of(site);
  site.reads_exec = instruction.has(Trait::reads_exec, Trait::branches_on_exec) ||
                    (instruction.has(Trait::compares) && instruction.has(Trait::writes_exec));
  site.reads_lds_direct = site.step.is(is::lds_as_operand);
  site.reach = site.reads_lds_direct ? analysis::Scope::workgroup : site.effect.scope;
  return site;
}

}  // namespace

std::string CodeSite::text(const Processor& processor) const {
  dis::Text text;
  dis::write_instruction(text, processor, instruction);
  return text.str();
}

KernelCode::KernelCode(const lifter::Program& program) : program(program), flow_(lifter::Source(program, {}).flow) {
  std::vector<unsigned> by_address(blocks().size());
  std::iota(by_address.begin(), by_address.end(), 0);
  std::ranges::sort(by_address, {}, [&](unsigned index) { return blocks()[index].address; });
  sites_.reserve(std::ranges::max_element(blocks(), {}, &isa::Block::end)->end);
  for (const unsigned index : by_address) add_sites(index);
  if (sites_.empty()) return;
  first_address_ = sites_.front().instruction.address;
  for (const CodeSite& site : sites_) {
    const size_t slot = (site.instruction.address - first_address_) / 4;
    if (slot >= indices_.size()) indices_.resize(slot + 1);
    indices_[slot] = site.index;
  }
  mark_flag_reads(*this, sites_);
}

void KernelCode::add_sites(unsigned index) {
  isa::Block& block = flow_.blocks[index];
  block.first = block.end = sites_.size();
  for (const isa::Instruction& instruction : block.instructions) {
    CodeSite& site = sites_.emplace_back(site_for(*program.processor, instruction));
    site.index = block.end++;
    site.block = index;
    site.starts_block = site.index == block.first;
    for (const auto* numbers : {&site.sources, &site.targets}) {
      for (const uint16_t number : *numbers) register_end_ = std::max<uint16_t>(register_end_, number + 1);
    }
  }
}

const CodeSite* KernelCode::branch_of(unsigned block) const {
  return blocks()[block].exit == isa::Flow::branch ? &sites_of(block).back() : nullptr;
}

const CodeSite* KernelCode::next_synchronisation(const CodeSite& site) const {
  std::set<unsigned> seen;
  std::map<unsigned, uint32_t> pending{{site.block, site.index + 1}};  // blocks, each with the site to start from
  while (!pending.empty()) {
    const auto start = pending.extract(pending.begin());
    const isa::Block& block = blocks()[start.key()];
    for (const CodeSite& each : std::span(sites_).first(block.end).subspan(start.mapped())) {
      if (each.is_barrier() || each.step.has(Trait::atomic)) return &each;
    }
    for (const unsigned next : block.successors) {
      if (seen.insert(next).second) pending.emplace(next, blocks()[next].first);
    }
  }
  return nullptr;
}

bool KernelCode::listens() const {
  return std::ranges::any_of(sites_, [](const CodeSite& site) {
    if (site.queue == gws_queue) return site.step.has(Trait::gws_semaphore_wait);
    const bool only_streams = site.effect.scope == analysis::Scope::die && !site.spins;
    return site.role == CodeSite::Role::reads_die || (site.loads() && site.acquires() && !only_streams);
  });
}

bool KernelCode::reads_die() const {
  return std::ranges::count(sites_, CodeSite::Role::reads_die, &CodeSite::role) != 0;
}

const CodeSite* KernelCode::find(uint64_t address) const {
  const uint64_t slot = (address - first_address_) / 4;
  const CodeSite* site = slot < indices_.size() ? &sites_[indices_[slot]] : nullptr;
  return site != nullptr && site->instruction.address == address ? site : nullptr;
}

}  // namespace gcnkit::checker
