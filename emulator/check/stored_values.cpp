#include "emulator/check/stored_values.hpp"

#include <algorithm>

#include "asm/isa/descriptor.hpp"

namespace gcnkit::checker {
namespace {

Criterion data_of(const CodeSite& store) {
  return {&store, {store.step.reads[analysis::Step::data], store.step.reads[analysis::Step::src2]}};
}

/// Whether its result differs between waves by chance, even if its operands do not.
bool is_unpredictable(const CodeSite* site) {
  return site->effect.writes() ||
         site->step.has(Trait::gets_hardware_register, Trait::addressed_by_m0, Trait::reads_clock, Trait::scratch);
}

bool is_arithmetic(const CodeSite& site) { return !site.loads() && site.step.has(Trait::combines_arithmetically); }

bool compares_order(const CodeSite& site) {
  return site.step.has(Trait::vector_alu) &&
         site.step.has(Trait::holds_if_less) != site.step.has(Trait::holds_if_greater);
}

bool looks_across_lanes(const CodeSite* site) {
  return site->taint == TaintRule::one_lane || site->taint == TaintRule::across_lanes ||
         (site->step.has(Trait::counts_bits) && site->step.has(Trait::scalar));
}

}  // namespace

StoredValues::Uniformity StoredValues::uniformity_of(const CodeSite& store) {
  const auto [known, is_new] = uniformities_.try_emplace(&store);
  if (is_new) known->second = find_uniformity(store);
  return known->second;
}

const StoredValues::Sources& StoredValues::sources_of(const CodeSite& store) {
  const auto [known, is_new] = sources_.try_emplace(&store);
  if (is_new) known->second = find_sources(store);
  return known->second;
}

// Within a workgroup, waves often repeat each other's work, such as a table or the total that each takes from one of
// its lanes. Workgroups that store the same ids to one place have more likely lost their offsets.
StoredValues::Uniformity StoredValues::find_uniformity(const CodeSite& store) const {
  const auto reads_one_lane = [](const CodeSite* site) { return site->taint == TaintRule::one_lane; };
  const Slice slice =
      backward_slice(code_, std::array{data_of(store)}, [&](const CodeSite& site) { return !reads_one_lane(&site); });
  const auto has = [&](auto predicate) { return std::ranges::any_of(slice.sites, predicate); };
  const auto [sgprs, lane_ids] = analysis::registers_at_launch(*code_.program.processor, code_.program.rsrc2);
  const bool depends_on_lane = slice.at_entry.overlaps(lane_ids) ||
                               has([](const CodeSite* site) { return site->step.has(Trait::counts_lower_lanes); });
  const bool has_vector_load = has([](const CodeSite* site) { return site->loads() && site->queue != scalar_queue; });
  if (has(is_unpredictable) || (depends_on_lane && has_vector_load)) return Uniformity::nobody;
  const analysis::Range workgroup_ids{static_cast<uint16_t>(isa::rsrc2::user_sgpr_count.get(code_.program.rsrc2)),
                                      sgprs.end};
  const bool is_of_workgroup = depends_on_lane || slice.at_entry.overlaps(workgroup_ids) || has(reads_one_lane) ||
                               has(&CodeSite::accesses_only_lds);
  return is_of_workgroup ? Uniformity::workgroup : Uniformity::grid;
}

StoredValues::Sources StoredValues::find_sources(const CodeSite& store) const {
  const Criterion data = data_of(store);
  const Slice computed = backward_slice(code_, {&data, 1}, stops_at_loads);
  std::vector<Criterion> addends, all{data};
  for (const CodeSite* site : computed.sites) {
    if (is_arithmetic(*site)) addends.push_back(Criterion::of_sources(*site));
  }
  // In `if (x > *p) *p = x`, the old value decides only whether the lane stores.
  const auto is_mask_logic = [](const CodeSite& site) { return site.taint == TaintRule::lane_masks; };
  for (const CodeSite* site :
       backward_slice(code_, std::array{Criterion{&store, {analysis::exec}}}, is_mask_logic).sites) {
    const Criterion compared = Criterion::of_sources(*site);
    if (!compares_order(*site) || !compared.registers.overlaps(data.registers)) continue;
    all.push_back(compared);
    all.back().registers.set(analysis::exec, false);
  }
  return {backward_slice(code_, all, stops_at_loads), backward_slice(code_, addends, stops_at_loads),
          std::ranges::any_of(computed.sites, looks_across_lanes)};
}

}  // namespace gcnkit::checker
