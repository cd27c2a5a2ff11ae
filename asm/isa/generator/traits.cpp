// The one place where mnemonics are classified by their spelling. LLVM's own descriptions add the effects on SCC, EXEC,
// VCC, M0 and memory.
#include "asm/isa/generator/traits.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace gcnkit::isa::generator {
namespace {

/// The patterns are the shell's, with extended globs: "@(a|b)" is either, and "!(a)" is anything else.
template <class Property>
struct Rule {
  Property property;
  const char* pattern;

  bool matches(const std::string& name) const { return ::fnmatch(pattern, name.c_str(), FNM_EXTMATCH) == 0; }
};

// clang-format off
constexpr Rule<Trait> trait_rules[] = {
    {Trait::merges,                   "@(s_bitset|s_cmov|v_cvt_pkaccum)*"},

    {Trait::scalar,                   "s_*"},
    {Trait::vector_alu,               "v_*"},
    {Trait::data_share,               "ds_*"},
    {Trait::buffer,                   "?(t)buffer_*"},
    {Trait::flat,                     "flat_*"},
    {Trait::global,                   "global_*"},
    {Trait::scratch,                  "scratch_*"},
    {Trait::image,                    "image_*"},
    {Trait::scalar_load,              "s_?(buffer_)load_*"},
    {Trait::scalar_store,             "s_?(buffer_|scratch_)store_*"},
    {Trait::scalar_buffer,            "s_buffer_*"},
    {Trait::scalar_scratch,           "s_scratch_*"},

    {Trait::atomic,                   "*_atomic_*"},
    {Trait::compare_swap,             "@(*cmpswap*|ds_cmpst*)"},
    {Trait::exchange,                 "@(*_atomic_swap*|ds_wrxchg*)"},
    {Trait::formatted,                "*_format_*"},
    {Trait::byte_access,              "*_@(load|store)_?([su])byte"},
    {Trait::short_access,             "*_@(load|store)_?([su])short"},
    {Trait::three_dwords,             "*_dwordx3"},
    {Trait::d16,                      "*_d16*"},
    {Trait::d16_high,                 "*_d16_hi*"},
    {Trait::stores_low_half,          "@(*_store_byte|*_store_short|ds_write_b8|ds_write_b16)"},
    {Trait::two_addresses,            "ds_@(read|write|wrxchg)2*"},
    {Trait::stores_from_lds,          "buffer_store_lds_*"},
    {Trait::addressed_by_m0,          "ds_*_addtid_*"},
    {Trait::counts_lanes,             "ds_@(append|consume)"},
    {Trait::ordered_count,            "ds_ordered_count"},
    {Trait::permutes_lanes,           "ds_@(swizzle|permute|bpermute)_*"},
    {Trait::touches_no_lds,           "ds_@(swizzle|permute|bpermute|nop)*"},
    {Trait::probes_address,           "s_atc_probe*"},
    {Trait::invalidates_vector_cache, "buffer_wbinvl1*"},
    {Trait::invalidates_scalar_cache, "s_dcache_inv*"},
    {Trait::invalidates_l2,           "buffer_invl2"},
    {Trait::writes_back_l2,           "buffer_wbl2"},
    {Trait::writes_back_scalar_cache, "s_dcache_wb*"},
    {Trait::image_gather,             "image_gather4*"},
    {Trait::image_atomic,             "image_atomic_*"},

    {Trait::gws,                      "ds_gws_*"},
    {Trait::gws_init,                 "ds_gws_init"},
    {Trait::gws_barrier,              "ds_gws_barrier"},
    {Trait::gws_semaphore_wait,       "ds_gws_sema_p"},
    {Trait::gws_takes_value,          "ds_gws_@(init|barrier|sema_br)"},

    {Trait::waitcnt,                  "s_waitcnt"},
    {Trait::nop,                      "s_nop"},
    {Trait::barrier,                  "s_barrier"},
    {Trait::trap,                     "s_trap"},
    {Trait::message,                  "s_@(sendmsg|ttracedata)*"},
    {Trait::gets_pc,                  "s_getpc_b64"},
    {Trait::reads_clock,              "s_mem?(real)time"},
    {Trait::returns_from_trap,        "s_rfe*"},
    {Trait::branches_on_scc,          "s_cbranch_scc?"},
    {Trait::branches_on_vcc,          "s_cbranch_vcc*"},
    {Trait::branches_on_exec,         "s_cbranch_exec*"},
    {Trait::taken_if_set,             "s_cbranch_@(scc1|vccnz|execnz)"},
    {Trait::gets_hardware_register,   "s_getreg_*"},
    {Trait::sets_hardware_register,   "s_setreg_*"},
    {Trait::sets_vskip,               "s_setvskip"},
    {Trait::short_immediate,          "s_@(nop|waitcnt|sleep|sethalt|setkill|setprio|incperflevel|decperflevel|trap)"},
    {Trait::short_constant,           "s_@(movk|cmovk|cmpk|addk|mulk)_*"},

    {Trait::relative_source,          "?_movrels?(d)_*"},
    {Trait::relative_result,          "?_movrel?(s)d_*"},
    {Trait::starts_indexing,          "s_set_gpr_idx_on"},
    {Trait::ends_indexing,            "s_set_gpr_idx_off"},
    {Trait::sets_index,               "s_set_gpr_idx_@(on|idx)"},
    {Trait::sets_index_mode,          "s_set_gpr_idx_@(on|mode)"},

    {Trait::reads_first_lane,         "v_readfirstlane_*"},
    {Trait::reads_lane,               "v_readlane_*"},
    {Trait::writes_lane,              "v_writelane_*"},
    {Trait::counts_lower_lanes,       "v_mbcnt_*"},
    {Trait::saves_exec,               "s_*_saveexec_b64"},

    {Trait::scalar_move,              "s_@(mov_b32|mov_b64|movk_i32)"},
    {Trait::conditional_move,         "s_cmov*"},
    {Trait::selects,                  "@(s_cselect|v_cndmask)_*"},
    {Trait::swaps_registers,          "v_swap_*"},
    {Trait::mask_logic,               "s_@(and|or|xor|nand|nor|xnor|not|mov)*_b64"},
    {Trait::logical_and,              "s_and?(_saveexec)_b64"},
    {Trait::logical_and_not,          "s_andn2?(_saveexec)_b64"},
    {Trait::logical_or,               "s_or?(_saveexec)_b64"},
    {Trait::logical_xor,              "s_xor?(_saveexec)_b64"},
    {Trait::counts_bits,              "?_?(m)bcnt*"},
    {Trait::compares,                 "?_cmp*"},
    {Trait::holds_if_less,            "?_cmp*_@(lt|le|lg|ne|neq|nge|ngt)_*"},
    {Trait::holds_if_equal,           "?_cmp*_@(eq|le|ge|nlg|ngt|nlt)_*"},
    {Trait::holds_if_greater,         "?_cmp*_@(gt|ge|lg|ne|neq|nle|nlt)_*"},
    {Trait::signed_integers,          "*_i@(16|24|32|64)"},
    {Trait::accumulates,              "v_@(*mac_*|dot?c_*)"},
    {Trait::combines_arithmetically,  "*_@(add|sub|mul|mad|mac|fma|xor|not|dot)*"},
    {Trait::carries_upward,           "@(?_lshl?(rev)_b64|v_mad_[iu]64_*)"},
    {Trait::reversed_sources,         "v_@(sub|subb|lshl|lshr|ashr|pk_lshl|pk_lshr|pk_ashr)rev_*"},
    {Trait::commutative,              "v_@(@(add|addc|mul|mac|fmac|and|or|xor|xnor|cmp*_@(eq|ne|neq|lg|nlg))_*|@(min|max)_?[0-9]*)"},
    {Trait::cancels_itself,           "?_@(xor_b|sub_u|sub_i|sub_co)*"},
    {Trait::wide_shift,               "v_@(lshl|lshr|ashr)rev_?64"},
    {Trait::short_mad_f16,            "v_@(mac|madak|madmk)_f16"},
    {Trait::legacy,                   "*_legacy_*"},
    {Trait::uses_f16,                 "*@(f16|_mix)*"},
    {Trait::uses_f64,                 "*_f64*"},
    {Trait::f32_result,               "!(*_[bfiu][0-9]*)_f32?(_*)"},
    {Trait::float_sources,            "v_!(pack_*)f@(16|32|64)"},
    {Trait::one_float_source,         "v_@(ldexp|cmp?(x)_class|trig_preop|cvt_pk?(accum)_u8)_*"},
    {Trait::integer_sources,          "@(v_mul|v_mad|v_cvt|s_mul)*_[iu]+([!_])"},
    {Trait::packed_f16,               "v_pk_*f16"},
    {Trait::only_16_bits,             "!(*32*)16"},
    {Trait::fma_f64,                  "v_fma?(c)_f64"},
    {Trait::div_fmas,                 "v_div_fmas_*"},
    {Trait::scales_by_exponent,       "v_ldexp_*"},
    {Trait::mixed_precision,          "v_*_mix*"},
    {Trait::writes_low_half,          "v_*_mixlo_*"},
    {Trait::writes_high_half,         "v_*_mixhi_*"},
    {Trait::dot_product,              "v_dot*"},
    {Trait::quad_sad,                 "v_?(m)qsad_*"},
    {Trait::interpolates,             "v_interp_*"},
    {Trait::moves_attribute,          "v_interp_mov_*"},

    {Trait::matrix,                   "v_mfma_*"},
    {Trait::matrix_f64,               "v_mfma_f64_*"},
    {Trait::matrix_16x16,             "v_mfma_*_16x16x*"},
    {Trait::matrix_32x32,             "v_mfma_*_32x32x*"},
    {Trait::reads_agpr,               "v_accvgpr_read*"},
    {Trait::writes_agpr,              "v_accvgpr_write*"},
};

/// The first that matches holds.
constexpr Rule<Flow> flow_rules[] = {
    {Flow::fork,   "s_cbranch_?_fork"},
    {Flow::join,   "s_cbranch_join"},
    {Flow::branch, "s_cbranch_*"},
    {Flow::jump,   "s_branch"},
    {Flow::call,   "s_@(call|swappc)_b64"},
    {Flow::leave,  "s_@(setpc_b64|rfe*)"},
    {Flow::end,    "s_endpgm*"},
    {Flow::next,   "*"},
};
// clang-format on

}  // namespace

EnumSet<Trait> traits_of(const std::string& name) {
  EnumSet<Trait> traits;
  for (const Rule<Trait>& rule : trait_rules) {
    if (rule.matches(name)) traits.add(rule.property);
  }
  return traits;
}

Flow flow_of(const std::string& name) {
  return std::ranges::find_if(flow_rules, [&](const Rule<Flow>& rule) { return rule.matches(name); })->property;
}

}  // namespace gcnkit::isa::generator
