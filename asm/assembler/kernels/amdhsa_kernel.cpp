// LLVM's .amdhsa_kernel block.
#include "asm/assembler/kernels/amdhsa_kernel.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/language/expression.hpp"

namespace gcnkit::as {

using isa::set_field;
using isa::Setting;
using isa::settings;
using isa::Word;

void KernelBlock::read_setting(std::string_view word, Cursor& cursor) {
  const std::string name = lower_case(word);
  const auto* setting = std::ranges::find_if(settings, [&](const Setting& row) {
    return name.starts_with(prefix_) && std::string_view(name).substr(prefix_.size()) == row.name;
  });
  if (setting == std::end(settings)) fail(word, fmt::format("a kernel descriptor has no '{}'", word));
  check_support(*setting, word);
  const char* at = cursor.position();
  const auto value = static_cast<uint32_t>(integer(sweep_, cursor, 0, (int64_t{1} << setting->field.width) - 1, word));
  if (!values_.emplace(setting->name, value).second) fail(word, fmt::format("{} is given twice", word));
  if (!sweep_.unknown) check_value(setting->name, value, at);

  KernelDescriptor& descriptor = kernel_.descriptor;
  if (setting->word == Word::rsrc1) set_field(descriptor.compute_pgm_rsrc1, setting->field, value);
  if (setting->word == Word::rsrc2) set_field(descriptor.compute_pgm_rsrc2, setting->field, value);
  if (setting->word == Word::rsrc3) set_field(descriptor.compute_pgm_rsrc3, setting->field, value);
  if (setting->word == Word::properties) set_field(descriptor.kernel_code_properties, setting->field, value);
}

void KernelBlock::finish_entry_state() {
  KernelDescriptor& descriptor = kernel_.descriptor;
  descriptor.private_segment_fixed_size = get("private_segment_fixed_size", 0);
  descriptor.kernarg_size = get("kernarg_size", 0);
  descriptor.kernarg_preload = isa::kernarg_preload::length.put(get("user_sgpr_kernarg_preload_length", 0)) |
                               isa::kernarg_preload::offset.put(get("user_sgpr_kernarg_preload_offset", 0));
  set_user_sgprs(descriptor, find("user_sgpr_count"));
}

void KernelBlock::finish() {
  KernelDescriptor& descriptor = kernel_.descriptor;
  descriptor.group_segment_fixed_size = get("group_segment_fixed_size", 0);
  finish_entry_state();
  const RegisterCounts counts{.vgprs = require("next_free_vgpr"),
                              .sgprs = require("next_free_sgpr"),
                              .vcc = get("reserve_vcc", 1) != 0,
                              .flat_scratch = get("reserve_flat_scratch", 1) != 0,
                              .xnack_mask = isa::may_use_xnack(sweep_.session.target)};
  set_register_counts(processor_, kernel_, counts);
  kernel_.declared.agprs = counts.vgprs;
  if (!has(processor_, Feature::unified_vgprs)) return;
  const uint32_t first_agpr = require("accum_offset");
  if (first_agpr > isa::first_agpr_after(counts.vgprs)) {
    fail(nullptr, ".amdhsa_accum_offset lies beyond .amdhsa_next_free_vgpr");
  }
  set_first_agpr(processor_, descriptor, first_agpr);
  kernel_.declared.agprs -= std::min(counts.vgprs, first_agpr);
}

void KernelBlock::combine_words(uint32_t (*combine)(uint32_t, uint32_t)) const {
  const auto update = [&](std::string_view name, auto& word) {
    if (const auto stated = find(name)) word = combine(word, *stated);
  };
  update("compute_pgm_rsrc1", kernel_.descriptor.compute_pgm_rsrc1);
  update("compute_pgm_rsrc2", kernel_.descriptor.compute_pgm_rsrc2);
  update("compute_pgm_rsrc3", kernel_.descriptor.compute_pgm_rsrc3);
  update("kernel_code_properties", kernel_.descriptor.kernel_code_properties);
}

void KernelBlock::check_support(const Setting& setting, std::string_view word) const {
  if (isa::takes(processor_, setting)) return;
  if (setting.unless) {
    fail(word, fmt::format("{} sets scratch up by itself, so it has no {}; {}enable_private_segment asks for it",
                           processor_.name, word, prefix_));
  }
  const auto oldest =
      std::ranges::find_if(processors(), [&](const Processor& each) { return has(each, *setting.needs); });
  const bool starts_generation = oldest[-1].generation != oldest->generation;
  fail(word, starts_generation ? fmt::format("{} needs gfx{} or later", word, oldest->generation)
                               : fmt::format("{} needs {} or later", word, oldest->name));
}

void KernelBlock::check_value(std::string_view name, uint32_t value, const char* at) const {
  const auto limit = [&](std::string_view limited, unsigned most, std::string_view unit) {
    if (name == limited && value > most) {
      fail(at, fmt::format("{} gives a kernel at most {} {}", processor_.name, most, unit));
    }
  };
  limit("group_segment_fixed_size", processor_.max_lds_bytes(), "bytes of LDS");
  limit("next_free_vgpr", processor_.vgprs_per_simd(), "VGPRs");
  limit("next_free_sgpr", processor_.addressable_sgprs(), "SGPRs");
  if (name == "system_vgpr_workitem_id" && value == 3) fail(at, "this must be 0 (x), 1 (x and y) or 2 (x, y and z)");
  if (name == "accum_offset" && (value == 0 || value > max_registers || value % isa::accum_offset_granule != 0)) {
    fail(at, "this must be a multiple of 4 from 4 to 256");
  }
  if (name == "reserve_xnack_mask" && (value != 0) != isa::may_use_xnack(sweep_.session.target)) {
    fail(at, !has(processor_, Feature::xnack)
                 ? fmt::format("{} has no XNACK", processor_.name)
                 : fmt::format("this contradicts the target {}; pass -mcpu={}:xnack{}", sweep_.session.target.id(),
                               processor_.name, value != 0 ? '+' : '-'));
  }
}

uint32_t KernelBlock::require(std::string_view name) const {
  if (!values_.contains(name)) fail(nullptr, fmt::format("this kernel lacks .amdhsa_{}", name));
  return values_.at(name);
}

namespace {

void kernel_block(Sweep& sweep, Cursor& header) {
  Kernel kernel{std::string(header.name()), sweep.reader.place(), default_descriptor()};
  header.finish();
  KernelBlock block(sweep, kernel, ".amdhsa_");
  const BlockState state = read_block(sweep, ".end_amdhsa_kernel", [&](std::string_view word, Cursor& cursor) {
    block.read_setting(word, cursor);
    cursor.finish();
  });
  if (state == BlockState::unclosed) return;
  if (state == BlockState::sound) attempt(sweep, [&] { block.finish(); });
  block.combine_words([](uint32_t, uint32_t stated) { return stated; });
  emit_descriptor(sweep, std::move(kernel));
}

}  // namespace

constexpr Directives descriptor_directives = {{".amdhsa_kernel", kernel_block}};

}  // namespace gcnkit::as
