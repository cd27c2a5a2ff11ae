#include "emulator/check/stored_values.hpp"

#include <algorithm>

#include "asm/isa/descriptor.hpp"

namespace gcnkit::checker {
namespace {

bool mentions(const Site& site, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return site.instruction.name().find(part) != std::string_view::npos; });
}

Use data_of(const Site& store) {
  return {&store, {store.step.reads[analysis::Step::data], store.step.reads[analysis::Step::src2]}};
}

/// Whether its result differs between waves by chance, even if its operands do not.
bool is_unpredictable(const Site* site) {
  return site->step.is(analysis::is::store | analysis::is::getreg) || mentions(*site, {"addtid", "time"}) ||
         site->instruction.encoding == isa::Encoding::scratch;
}

bool is_arithmetic(const Site& site) {
  return !site.loads() && mentions(site, {"_add", "_sub", "_mul", "_mad", "_mac", "_fma", "_xor", "_not", "_dot"});
}

bool compares_order(const Site& site) {
  return mentions(site, {"v_cmp"}) && mentions(site, {"lt_", "le_", "gt_", "ge_"});
}

bool looks_across_lanes(const Site* site) {
  return site->dependence == Dependence::one_lane || site->dependence == Dependence::across_lanes ||
         mentions(*site, {"s_bcnt"});
}

}  // namespace

StoredValues::Uniformity StoredValues::uniformity_of(const Site& store) {
  const auto [known, is_new] = uniformities_.try_emplace(&store);
  if (is_new) known->second = find_uniformity(store);
  return known->second;
}

const StoredValues::Sources& StoredValues::sources_of(const Site& store) {
  const auto [known, is_new] = sources_.try_emplace(&store);
  if (is_new) known->second = find_sources(store);
  return known->second;
}

// Within a workgroup, waves often repeat each other's work, such as a table or the total that each takes from one of
// its lanes. Workgroups that store the same ids to one place have more likely lost their offsets.
StoredValues::Uniformity StoredValues::find_uniformity(const Site& store) const {
  const auto reads_one_lane = [](const Site* site) { return site->dependence == Dependence::one_lane; };
  const Slice slice =
      backward_slice(code_, std::array{data_of(store)}, [&](const Site& site) { return !reads_one_lane(&site); });
  const auto has = [&](auto predicate) { return std::ranges::any_of(slice.sites, predicate); };
  const auto [sgprs, lane_ids] = analysis::registers_at_launch(*code_.program.processor, code_.program.rsrc2);
  const bool depends_on_lane =
      slice.at_entry.overlaps(lane_ids) || has([](const Site* site) { return mentions(*site, {"mbcnt"}); });
  const bool has_vector_load = has([](const Site* site) { return site->loads() && site->queue != scalar_queue; });
  if (has(is_unpredictable) || (depends_on_lane && has_vector_load)) return Uniformity::nobody;
  const analysis::Range workgroup_ids{static_cast<uint16_t>(isa::rsrc2::user_sgpr_count.get(code_.program.rsrc2)),
                                      sgprs.end};
  const bool is_of_workgroup =
      depends_on_lane || slice.at_entry.overlaps(workgroup_ids) || has(reads_one_lane) || has(&Site::accesses_only_lds);
  return is_of_workgroup ? Uniformity::workgroup : Uniformity::grid;
}

StoredValues::Sources StoredValues::find_sources(const Site& store) const {
  const Use data = data_of(store);
  const Slice computed = backward_slice(code_, {&data, 1}, stops_at_loads);
  std::vector<Use> addends, all{data};
  for (const Site* site : computed.sites) {
    if (is_arithmetic(*site)) addends.push_back(Use::of_sources(*site));
  }
  // In `if (x > *p) *p = x`, the old value decides only whether the lane stores.
  const auto is_mask_logic = [](const Site& site) { return site.dependence == Dependence::lane_masks; };
  for (const Site* site : backward_slice(code_, std::array{Use{&store, {analysis::exec}}}, is_mask_logic).sites) {
    const Use compared = Use::of_sources(*site);
    if (!compares_order(*site) || !compared.registers.overlaps(data.registers)) continue;
    all.push_back(compared);
    all.back().registers.set(analysis::exec, false);
  }
  return {backward_slice(code_, all, stops_at_loads), backward_slice(code_, addends, stops_at_loads),
          std::ranges::any_of(computed.sites, looks_across_lanes)};
}

}  // namespace gcnkit::checker
