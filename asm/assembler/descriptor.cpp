// The target, and kernel descriptors.
#include <algorithm>
#include <cstddef>

#include <fmt/format.h>
#include <llvm/BinaryFormat/ELF.h>

#include "asm/assembler/pass.hpp"
#include "asm/isa/descriptor_settings.hpp"

namespace gcnkit::as {
namespace {

using isa::BitField;
using isa::Setting;
using isa::settings;
using isa::Word;
using isa::rsrc3::accum_offset;
namespace rsrc1 = isa::rsrc1;
namespace rsrc2 = isa::rsrc2;

/// gfx802 and gfx805 must always be given this many SGPRs.
constexpr unsigned init_bug_sgprs = 96;
bool has_init_bug(const Processor& processor) { return processor.name == "gfx802" || processor.name == "gfx805"; }

template <class Integer>
void replace(Integer& word, BitField field, uint32_t value) {
  word = (word & ~field.put(~0U)) | field.put(value);
}

/// Reads an .amdhsa_kernel block.
class Block {
 public:
  Block(Pass& pass, Kernel& kernel) : pass_(pass), processor_(pass.processor()), kernel_(kernel) {}

  void read_setting(std::string_view word, Cursor& cursor) {
    const std::string name = lower_case(word);
    const auto* setting = std::ranges::find_if(settings, [&](const Setting& row) {
      return name.starts_with(".amdhsa_") && std::string_view(name).substr(8) == row.name;
    });
    if (setting == std::end(settings)) fail(word, fmt::format("a kernel descriptor has no '{}'", word));
    check_support(*setting, word);
    const char* at = cursor.position();
    const auto value = static_cast<uint32_t>(integer(pass_, cursor, 0, (int64_t{1} << setting->field.width) - 1, word));
    cursor.finish();
    if (!values_.emplace(setting->name, value).second) fail(word, fmt::format("{} is given twice", word));
    if (!pass_.unknown) check_value(setting->name, value, at);

    KernelDescriptor& descriptor = kernel_.descriptor;
    if (setting->word == Word::rsrc1) replace(descriptor.compute_pgm_rsrc1, setting->field, value);
    if (setting->word == Word::rsrc2) replace(descriptor.compute_pgm_rsrc2, setting->field, value);
    if (setting->word == Word::rsrc3) replace(descriptor.compute_pgm_rsrc3, setting->field, value);
    if (setting->word == Word::properties) replace(descriptor.kernel_code_properties, setting->field, value);
  }

  void finish() {
    KernelDescriptor& descriptor = kernel_.descriptor;
    descriptor.group_segment_fixed_size = get("group_segment_fixed_size", 0);
    descriptor.private_segment_fixed_size = get("private_segment_fixed_size", 0);
    descriptor.kernarg_size = get("kernarg_size", 0);
    const uint32_t preloaded = get("user_sgpr_kernarg_preload_length", 0);
    descriptor.kernarg_preload = preloaded | get("user_sgpr_kernarg_preload_offset", 0) << 7;
    const unsigned implied =
        isa::first_register(descriptor.kernel_code_properties, isa::UserSgpr{isa::user_sgpr_kinds}) + preloaded;
    const unsigned user_sgprs = get("user_sgpr_count", implied);
    if (user_sgprs < implied || user_sgprs > 16) {
      fail(nullptr,
           fmt::format("this kernel enables {} user SGPRs and counts {}; the most is 16", implied, user_sgprs));
    }
    replace(descriptor.compute_pgm_rsrc2, rsrc2::user_sgpr_count, user_sgprs);

    RegisterCounts counts{.vgprs = require("next_free_vgpr"),
                          .sgprs = require("next_free_sgpr"),
                          .vcc = get("reserve_vcc", 1) != 0,
                          .flat_scratch = get("reserve_flat_scratch", 1) != 0,
                          .xnack_mask = may_use_xnack(pass_.session.target)};
    set_register_counts(processor_, kernel_, counts);
    kernel_.declared.agprs = counts.vgprs;
    if (!processor_.unified_vgprs) return;
    const uint32_t first_agpr = require("accum_offset");
    if (first_agpr > (std::max(counts.vgprs, 1U) + 3) / 4 * 4) {
      fail(nullptr, ".amdhsa_accum_offset lies beyond .amdhsa_next_free_vgpr");
    }
    replace(descriptor.compute_pgm_rsrc3, accum_offset, first_agpr / 4 - 1);
    kernel_.declared.agprs -= std::min(counts.vgprs, first_agpr);
  }

  void override_words() const {
    KernelDescriptor& descriptor = kernel_.descriptor;
    descriptor.compute_pgm_rsrc1 = get("compute_pgm_rsrc1", descriptor.compute_pgm_rsrc1);
    descriptor.compute_pgm_rsrc2 = get("compute_pgm_rsrc2", descriptor.compute_pgm_rsrc2);
    descriptor.compute_pgm_rsrc3 = get("compute_pgm_rsrc3", descriptor.compute_pgm_rsrc3);
    descriptor.kernel_code_properties = get("kernel_code_properties", descriptor.kernel_code_properties);
  }

 private:
  void check_support(const Setting& setting, std::string_view word) const {
    constexpr const char* needs[] = {"", "gfx7 or later", "gfx8 or later", "gfx9 or later", "gfx90a"};
    if (isa::meets(processor_, setting.needs)) return;
    fail(word, fmt::format("{} needs {}", word, needs[static_cast<int>(setting.needs)]));
  }

  void check_value(std::string_view name, uint32_t value, const char* at) const {
    const auto limit = [&](std::string_view limited, unsigned most, std::string_view unit) {
      if (name == limited && value > most)
        fail(at, fmt::format("{} gives a kernel at most {} {}", processor_.name, most, unit));
    };
    limit("group_segment_fixed_size", processor_.max_lds_bytes(), "bytes of LDS");
    limit("next_free_vgpr", processor_.vgprs_per_simd(), "VGPRs");
    limit("next_free_sgpr", processor_.addressable_sgprs(), "SGPRs");
    if (name == "system_vgpr_workitem_id" && value == 3) fail(at, "this must be 0 (x), 1 (x and y) or 2 (x, y and z)");
    if (name == "accum_offset" && (value < 4 || value > 256 || value % 4 != 0)) {
      fail(at, "this must be a multiple of 4 from 4 to 256");
    }
    if (name == "reserve_xnack_mask" && (value != 0) != may_use_xnack(pass_.session.target)) {
      fail(at, !processor_.has_xnack ? fmt::format("{} has no XNACK", processor_.name)
                                     : fmt::format("this contradicts the target {}; pass -mcpu={}:xnack{}",
                                                   pass_.session.target.id(), processor_.name, value != 0 ? '+' : '-'));
    }
  }

  uint32_t get(std::string_view name, uint32_t fallback) const {
    return values_.contains(name) ? values_.at(name) : fallback;
  }
  uint32_t require(std::string_view name) const {
    if (!values_.contains(name)) fail(nullptr, fmt::format("this kernel lacks .amdhsa_{}", name));
    return values_.at(name);
  }

  Pass& pass_;
  const Processor& processor_;
  Kernel& kernel_;
  std::map<std::string_view, uint32_t> values_;
};

void kernel_block(Pass& pass, Cursor& header) {
  Kernel kernel{std::string(header.name()), pass.reader.place(), default_descriptor()};
  header.finish();
  Block block(pass, kernel);
  bool sound = true;
  const bool closed = read_block(pass, ".end_amdhsa_kernel", [&](std::string_view word, Cursor& cursor) {
    sound &= attempt(pass, [&] { block.read_setting(word, cursor); }) && !pass.unknown;
  });
  if (!closed) return pass.diagnostics.error({kernel.place}, "this block has no .end_amdhsa_kernel");
  if (sound) attempt(pass, [&] { block.finish(); });
  block.override_words();
  emit_descriptor(pass, std::move(kernel));
}

void target_directive(Pass& pass, Cursor& cursor) {
  const char* at = cursor.position();
  std::string id = cursor.string();
  constexpr std::string_view triple = "amdgcn-amd-amdhsa-";
  if (id.starts_with(triple)) id.erase(0, id.find('-', triple.size()) + 1);
  // Code object version 3 wrote features as "gfx900+xnack".
  for (const auto& [old, modern] :
       {std::pair<std::string_view, const char*>{"+xnack", ":xnack+"}, {"+sram-ecc", ":sramecc+"}}) {
    if (const size_t found = id.find(old); found != std::string::npos) id.replace(found, old.size(), modern);
  }
  set_target(pass, id, at);
}

void version_directive(Pass& pass, Cursor& cursor) {
  const char* at = cursor.position();
  const int64_t version = present_integer(pass, cursor, 2, 6, "the version of a code object");
  if (version >= 4) {
    pass.object.version = version;
  } else {
    pass.diagnostics.warning(pass.spot(at), fmt::format("code object version {} is obsolete; writing version {}",
                                                        version, pass.object.version));
  }
}

template <bool is_v2>
void metadata_block(Pass& pass, Cursor&) {
  static constexpr std::string_view closer[] = {is_v2 ? ".end_amd_amdgpu_hsa_metadata" : ".end_amdgpu_metadata"};
  const Body body = pass.reader.capture({}, closer);
  if (pass.metadata) fail(nullptr, "the source already has its metadata");
  pass.metadata = body;
  pass.metadata_place = pass.reader.place();
  pass.metadata_is_v2 = is_v2;
}

constexpr Directive descriptor_table[] = {
    {".amdgcn_target", target_directive},
    {".amd_amdgpu_isa", target_directive},
    {".amdhsa_code_object_version", version_directive},
    {".amdhsa_kernel", kernel_block},
    {".amdgpu_metadata", metadata_block<false>},
    {".amd_amdgpu_hsa_metadata", metadata_block<true>},
};

}  // namespace

std::span<const Directive> descriptor_directives() { return descriptor_table; }

void set_target(Pass& pass, std::string_view id, const char* at) {
  Session& session = pass.session;
  // Code object version 2 had other names for some processors, the odd ones with XNACK.
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {"gfx800", "gfx802"},        {"gfx804", "gfx803"},        {"gfx901", "gfx900:xnack+"},
      {"gfx903", "gfx902:xnack+"}, {"gfx905", "gfx904:xnack+"}, {"gfx907", "gfx906:xnack+"},
  };
  for (const auto& [old, current] : renamed) {
    if (id == old) id = current;
  }
  Target target;
  try {
    target = Target::parse(id);
  } catch (const Error& error) {
    throw Mistake{at, error.what(), true};
  }
  Target wanted = target;
  if (session.options.target || session.source_named_target) {
    const auto merge = [](Target::Feature& stated, Target::Feature fixed) {
      if (stated == Target::Feature::any) stated = fixed;
      return fixed == Target::Feature::any || stated == fixed;
    };
    if (target.processor != session.target.processor || !merge(wanted.xnack, session.target.xnack) ||
        !merge(wanted.sramecc, session.target.sramecc)) {
      throw Mistake{at, fmt::format("this source is for {}, but the target is {}", target.id(), session.target.id()),
                    true};
    }
  }
  session.source_named_target = true;
  if (wanted.id() == session.target.id()) return;
  session.retarget(wanted);
  pass.learnt = true;
  pass.reader.stop();
}

unsigned most_sgprs(const Processor& processor) {
  return has_init_bug(processor) ? init_bug_sgprs - 2
                                 : processor.addressable_sgprs() - (processor.generation <= 7 ? 2 : 0);
}

unsigned largest_group(const Processor& processor, const Kernel& kernel) {
  const unsigned allocated =
      (rsrc1::granulated_vgpr_count.get(kernel.descriptor.compute_pgm_rsrc1) + 1) * processor.vgpr_granule();
  return std::min(max_group_size, processor.vgprs_per_simd() / allocated * simds_per_cu * wave_size);
}

KernelDescriptor default_descriptor() {
  return {.compute_pgm_rsrc1 =
              rsrc1::float_denorm_mode_16_64.put(3) | rsrc1::enable_dx10_clamp.put(1) | rsrc1::enable_ieee_mode.put(1),
          .compute_pgm_rsrc2 = rsrc2::enable_sgpr_workgroup_id.put(1)};
}

void set_register_counts(const Processor& processor, Kernel& kernel, const RegisterCounts& counts) {
  const unsigned first_agpr = (std::max(counts.vgprs, 1U) + 3) / 4 * 4;
  kernel.declared = counts;
  kernel.agprs = counts.agprs;
  kernel.vgprs =
      processor.unified_vgprs && counts.agprs != 0 ? first_agpr + counts.agprs : std::max(counts.vgprs, counts.agprs);
  kernel.sgprs = counts.sgprs + extra_sgprs(processor, counts.vcc, counts.flat_scratch, counts.xnack_mask);
  const unsigned most = has_init_bug(processor) ? init_bug_sgprs : processor.addressable_sgprs();
  if ((processor.generation <= 7 || has_init_bug(processor)) && kernel.sgprs > most) {
    fail(nullptr, fmt::format("this kernel needs {} SGPRs with VCC and flat scratch, and {} has {}", kernel.sgprs,
                              processor.name, most));
  }
  if (has_init_bug(processor)) kernel.sgprs = init_bug_sgprs;
  uint32_t& word = kernel.descriptor.compute_pgm_rsrc1;
  replace(word, rsrc1::granulated_vgpr_count, (std::max(kernel.vgprs, 1U) - 1) / processor.vgpr_granule());
  replace(word, rsrc1::granulated_sgpr_count, (std::max(kernel.sgprs, 1U) - 1) / 8);
  if (processor.unified_vgprs)
    replace(kernel.descriptor.compute_pgm_rsrc3, accum_offset, std::min(first_agpr, 256U) / 4 - 1);
}

void emit_descriptor(Pass& pass, Kernel kernel) {
  if (pass.section().kind == Section::Kind::dropped || pass.section().kind == Section::Kind::bss) {
    fail(nullptr, "a kernel descriptor belongs in .rodata");
  }
  align(pass, sizeof(KernelDescriptor));
  Symbol& symbol = pass.symbols.global(kernel.name + ".kd");
  define_label(pass, symbol, nullptr);
  symbol.type = llvm::ELF::STT_OBJECT;
  symbol.size = sizeof(KernelDescriptor);
  grow(pass, sizeof(KernelDescriptor));
  pass.section().bytes.append(reinterpret_cast<const char*>(&kernel.descriptor), sizeof(KernelDescriptor));
  pass.object.kernels.push_back(std::move(kernel));
}

void emit_descriptor_aside(Pass& pass, Kernel kernel) {
  const std::pair saved{pass.section_index, pass.previous_section};
  switch_section(pass, ".rodata");
  attempt(pass, [&] { emit_descriptor(pass, std::move(kernel)); });
  std::tie(pass.section_index, pass.previous_section) = saved;
}

void connect_kernels(Pass& pass) {
  for (Kernel& kernel : pass.object.kernels) {
    Symbol& code = pass.symbols.global(kernel.name);
    Symbol& descriptor = pass.symbols.global(kernel.name + ".kd");
    if (!kernel.entry.is_address() && pass.symbols.is_defined(code)) kernel.entry = code.value;
    if (!kernel.entry.is_address() || pass.object.sections[kernel.entry.section].kind != Section::Kind::text) {
      pass.diagnostics.error({kernel.place}, fmt::format("no code has the label '{}'", kernel.name));
      continue;
    }
    Section& section = pass.object.sections[kernel.entry.section];
    if (kernel.entry.number % kernel_alignment != 0) {
      pass.diagnostics.error({code.place}, "a kernel must start at a multiple of 256 bytes; put .p2align 8 before it");
    } else if (kernel.entry.number < 0 || std::cmp_greater_equal(kernel.entry.number, section.bytes.size())) {
      pass.diagnostics.error({code.place}, fmt::format("kernel '{}' has no instructions", kernel.name));
    }
    section.alignment = std::max<uint64_t>(section.alignment, kernel_alignment);
    // A loader finds a kernel only by its exported symbols.
    code.binding = descriptor.binding = std::max<uint8_t>(code.binding, llvm::ELF::STB_GLOBAL);
    code.visibility = descriptor.visibility = llvm::ELF::STV_PROTECTED;
    code.type = llvm::ELF::STT_FUNC;

    constexpr uint32_t field = offsetof(KernelDescriptor, kernel_code_entry_byte_offset);
    Value target = kernel.entry;
    target.number += field;
    target.specifier = Specifier::rel64;
    pass.object.relocations.push_back(
        {descriptor.value.section, static_cast<uint32_t>(descriptor.value.number + field), target});
  }
}

}  // namespace gcnkit::as
