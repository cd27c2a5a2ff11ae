// Sources for code object version 2, whose .amd_kernel_code_t block put a header of 256 bytes before each kernel. The
// block becomes a descriptor in .rodata, so the kernel's label ends up at its first instruction.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/isa/descriptor_settings.hpp"

namespace gcnkit::as {
namespace {

namespace rsrc1 = isa::rsrc1;
namespace rsrc2 = isa::rsrc2;

enum V2Word : uint8_t { rsrc1_word, rsrc2_word, properties, private_bytes, lds_bytes, kernarg_bytes, word_count };

/// A field of the first two words may also be called "compute_pgm_rsrcN_" and its short name.
struct V2Field {
  std::string_view name;
  std::string_view short_name;
  V2Word word;
  isa::BitField bits;
};

constexpr V2Field v2_fields[] = {
    {"granulated_workitem_vgpr_count", "vgprs", rsrc1_word, rsrc1::granulated_vgpr_count},
    {"granulated_wavefront_sgpr_count", "sgprs", rsrc1_word, rsrc1::granulated_sgpr_count},
    {"priority", "priority", rsrc1_word, rsrc1::priority},
    {"float_mode", "float_mode", rsrc1_word, {12, 8}},
    {"priv", "priv", rsrc1_word, {20, 1}},
    {"enable_dx10_clamp", "dx10_clamp", rsrc1_word, rsrc1::enable_dx10_clamp},
    {"debug_mode", "debug_mode", rsrc1_word, {22, 1}},
    {"enable_ieee_mode", "ieee_mode", rsrc1_word, rsrc1::enable_ieee_mode},
    {"enable_sgpr_private_segment_wave_byte_offset", "scratch_en", rsrc2_word, rsrc2::enable_private_segment},
    {"user_sgpr_count", "user_sgpr", rsrc2_word, rsrc2::user_sgpr_count},
    {"enable_sgpr_workgroup_id_x", "tgid_x_en", rsrc2_word, isa::field_of("system_sgpr_workgroup_id_x")},
    {"enable_sgpr_workgroup_id_y", "tgid_y_en", rsrc2_word, isa::field_of("system_sgpr_workgroup_id_y")},
    {"enable_sgpr_workgroup_id_z", "tgid_z_en", rsrc2_word, isa::field_of("system_sgpr_workgroup_id_z")},
    {"enable_sgpr_workgroup_info", "tg_size_en", rsrc2_word, rsrc2::enable_sgpr_workgroup_info},
    {"enable_vgpr_workitem_id", "tidig_comp_cnt", rsrc2_word, rsrc2::enable_vgpr_workitem_id},
    {"enable_exception_msb", "excp_en_msb", rsrc2_word, {13, 2}},
    {"granulated_lds_size", "lds_size", rsrc2_word, rsrc2::granulated_lds_size},
    {"enable_exception", "excp_en", rsrc2_word, {24, 7}},
    {"enable_sgpr_private_segment_buffer", {}, properties, isa::field_of("user_sgpr_private_segment_buffer")},
    {"enable_sgpr_dispatch_ptr", {}, properties, isa::field_of("user_sgpr_dispatch_ptr")},
    {"enable_sgpr_queue_ptr", {}, properties, isa::field_of("user_sgpr_queue_ptr")},
    {"enable_sgpr_kernarg_segment_ptr", {}, properties, isa::field_of("user_sgpr_kernarg_segment_ptr")},
    {"enable_sgpr_dispatch_id", {}, properties, isa::field_of("user_sgpr_dispatch_id")},
    {"enable_sgpr_flat_scratch_init", {}, properties, isa::field_of("user_sgpr_flat_scratch_init")},
    {"enable_sgpr_private_segment_size", {}, properties, isa::field_of("user_sgpr_private_segment_size")},
    {"is_dynamic_callstack", {}, properties, isa::field_of("uses_dynamic_stack")},
    {"workitem_private_segment_byte_size", {}, private_bytes, {0, 31}},
    {"workgroup_group_segment_byte_size", {}, lds_bytes, {0, 31}},
    {"kernarg_segment_byte_size", {}, kernarg_bytes, {0, 31}},
};

/// Fields that start so told tools about the kernel, and never reached the hardware.
constexpr std::string_view informative[] = {
    "amd_code_version_",
    "kernel_code_version_",
    "amd_machine_",
    "machine_",
    "kernel_code_entry_",
    "kernel_code_prefetch_",
    "max_scratch_backing_",
    "is_ptr64",
    "is_debug_enabled",
    "is_xnack_enabled",
    "private_element_size",
    "workgroup_fbarrier_count",
    "wavefront_sgpr_count",
    "workitem_vgpr_count",
    "reserved_",
    "debug_wavefront_",
    "debug_private_",
    "kernarg_segment_alignment",
    "group_segment_alignment",
    "private_segment_alignment",
    "wavefront_size",
    "call_convention",
    "runtime_loader_kernel_symbol",
    "enable_trap_handler",
    "compute_pgm_rsrc2_trap_handler",
};

/// A current descriptor has no room for these, so they must be 0.
constexpr std::string_view withdrawn[] = {
    "enable_sgpr_grid_workgroup_count_",
    "enable_ordered_append_gds",
    "gds_segment_byte_size",
    "enable_wavefront_size32",
    "enable_wgp_mode",
    "enable_mem_ordered",
    "enable_fwd_progress",
    "compute_pgm_rsrc1_wgp_mode",
    "compute_pgm_rsrc1_mem_ordered",
    "compute_pgm_rsrc1_fwd_progress",
};

using V2Words = std::array<uint32_t, word_count>;

bool starts_with_any(std::string_view name, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

void read_field(Sweep& sweep, V2Words& words, std::string_view word, Cursor& cursor) {
  const std::string name = lower_case(word);
  const auto* field = std::ranges::find_if(v2_fields, [&](const V2Field& row) {
    return name == row.name || name == fmt::format("compute_pgm_rsrc{}_{}", row.word + 1, row.short_name);
  });
  cursor.expect('=');
  if (field != std::end(v2_fields)) {
    const int64_t value = integer(sweep, cursor, 0, (int64_t{1} << field->bits.width) - 1, word);
    isa::set_field(words[field->word], field->bits, value);
  } else if (name == "compute_pgm_resource_registers") {
    const uint64_t both = integer(sweep, cursor);
    words[rsrc1_word] = both;
    words[rsrc2_word] = both >> 32;
  } else if (starts_with_any(name, withdrawn)) {
    if (integer(sweep, cursor) != 0) fail(word, fmt::format("code objects after version 2 have no {}", word));
  } else if (starts_with_any(name, informative)) {
    integer(sweep, cursor);
  } else {
    fail(word, fmt::format(".amd_kernel_code_t has no field '{}'", word));
  }
  cursor.finish();
}

void fill_descriptor(const Processor& processor, const V2Words& words, Kernel& kernel) {
  KernelDescriptor& descriptor = kernel.descriptor;
  descriptor.compute_pgm_rsrc1 = words[rsrc1_word] & ~(isa::rsrc1::reserved | isa::rsrc1::priority.put(UINT32_MAX));
  descriptor.compute_pgm_rsrc2 = words[rsrc2_word] & ~isa::rsrc2::reserved;
  descriptor.group_segment_fixed_size =
      std::max(words[lds_bytes], rsrc2::granulated_lds_size.get(words[rsrc2_word]) * processor.lds_granule());
  descriptor.kernel_code_properties = words[properties];
  descriptor.private_segment_fixed_size = words[private_bytes];
  descriptor.kernarg_size = words[kernarg_bytes];
  kernel.kernarg_align = 16;
  kernel.declared.vgprs = isa::allocated_vgprs(processor, words[rsrc1_word]);
  kernel.declared.agprs = kernel.declared.vgprs;          // The header has no field for them.
  kernel.declared.sgprs = processor.addressable_sgprs();  // Only the allocation bounds them.
  kernel.vgprs = kernel.declared.vgprs;
  kernel.sgprs = isa::stated_sgprs(words[rsrc1_word]);
  set_first_agpr(processor, descriptor, kernel.vgprs);

  if (descriptor.group_segment_fixed_size > processor.max_lds_bytes()) {
    fail(nullptr, fmt::format("{} gives a kernel at most {} bytes of LDS", processor.name, processor.max_lds_bytes()));
  }
  set_user_sgprs(descriptor, rsrc2::user_sgpr_count.get(words[rsrc2_word]));
}

void v2_kernel_block(Sweep& sweep, Cursor& header) {
  header.finish();
  const Symbol* label = sweep.definitions.last_label;
  if (sweep.definitions.version2_kernel != nullptr && sweep.symbols.is_defined(*sweep.definitions.version2_kernel) &&
      sweep.definitions.version2_kernel->value == sweep.here()) {
    label = sweep.definitions.version2_kernel;
  }
  const Place place = sweep.reader.place();
  V2Words words{};
  const BlockState state = read_block(sweep, ".end_amd_kernel_code_t", [&](std::string_view word, Cursor& cursor) {
    read_field(sweep, words, word, cursor);
  });
  if (state == BlockState::unclosed) return;
  if (label == nullptr || label->value != sweep.here()) {
    return sweep.diagnostics.error({place}, "this block must come straight after its kernel's label");
  }
  Kernel kernel{.name = std::string(label->name), .place = place};
  if (state == BlockState::sound) fill_descriptor(sweep.processor(), words, kernel);
  emit_descriptor_aside(sweep, std::move(kernel));
}

void isa_directive(Sweep& sweep, Cursor& cursor) {
  if (cursor.done()) return;
  const char* at = cursor.position();
  std::string name = "gfx";
  for (int part = 0; part < 3; ++part, cursor.accept(',')) {
    name += fmt::format("{:x}", present_integer(sweep, cursor, 0, 15));
  }
  cursor.rest();
  set_target(sweep, name, at);
}

}  // namespace

constexpr Directives version2_directives = {
    {".hsa_code_object_version", [](Sweep&, Cursor& cursor) { cursor.rest(); }},
    {".hsa_code_object_isa", isa_directive},
    {".amdgpu_hsa_kernel",
     [](Sweep& sweep, Cursor& cursor) { sweep.definitions.version2_kernel = &sweep.symbols.global(cursor.name()); }},
    {".amd_kernel_code_t", v2_kernel_block},
};

}  // namespace gcnkit::as
