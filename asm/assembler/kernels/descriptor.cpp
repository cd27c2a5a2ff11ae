#include <algorithm>
#include <cstddef>

#include <fmt/format.h>
#include <llvm/BinaryFormat/ELF.h>

#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/isa/descriptor_settings.hpp"
#include "asm/object/format.hpp"

namespace gcnkit::as {
namespace {

using isa::set_field;
namespace rsrc1 = isa::rsrc1;
namespace rsrc2 = isa::rsrc2;

/// What Erratum::sgpr_init demands.
constexpr unsigned init_bug_sgprs = 96;

bool check_entry(Sweep& sweep, const Kernel& kernel, Place label) {
  const std::vector<Section>& sections = sweep.object.sections;
  // An address that was guessed in the previous sweep may lie in a section that this one lacks.
  const auto index = static_cast<size_t>(kernel.entry.section);
  if (index >= sections.size() || sections[index].kind != Section::Kind::text) {
    sweep.diagnostics.error({kernel.place}, fmt::format("no code has the label '{}'", kernel.name));
  } else if (kernel.entry.number % object::kernel_alignment != 0) {
    sweep.diagnostics.error({label}, "a kernel must start at a multiple of 256 bytes; put .p2align 8 before it");
  } else if (static_cast<uint64_t>(kernel.entry.number) >= sections[index].bytes.size()) {
    sweep.diagnostics.error({label}, fmt::format("kernel '{}' has no instructions", kernel.name));
  } else {
    return true;
  }
  return false;
}

}  // namespace

unsigned most_sgprs(const Processor& processor) {
  if (has(processor, Erratum::sgpr_init)) return init_bug_sgprs - 2;
  return processor.addressable_sgprs() - (has(processor, Feature::special_sgprs_apart) ? 0 : 2);
}

unsigned largest_group(const Processor& processor, const Kernel& kernel) {
  const unsigned allocated = isa::allocated_vgprs(processor, kernel.descriptor.compute_pgm_rsrc1);
  return std::min(max_group_size, processor.vgprs_per_simd() / allocated * simds_per_cu * wave_size);
}

KernelDescriptor default_descriptor() {
  return {.compute_pgm_rsrc1 = isa::default_modes, .compute_pgm_rsrc2 = rsrc2::enable_sgpr_workgroup_id.put(1)};
}

unsigned total_vgprs(const Processor& processor, const RegisterCounts& counts) {
  const bool are_stacked = has(processor, Feature::unified_vgprs) && counts.agprs != 0;
  return are_stacked ? isa::first_agpr_after(counts.vgprs) + counts.agprs : std::max(counts.vgprs, counts.agprs);
}

unsigned total_sgprs(const Processor& processor, const RegisterCounts& counts) {
  return counts.sgprs + isa::extra_sgprs(processor, counts.vcc, counts.flat_scratch, counts.xnack_mask);
}

void set_register_counts(const Processor& processor, Kernel& kernel, const RegisterCounts& counts) {
  kernel.declared = counts;
  kernel.agprs = counts.agprs;
  kernel.vgprs = total_vgprs(processor, counts);
  kernel.sgprs = total_sgprs(processor, counts);
  const unsigned most = has(processor, Erratum::sgpr_init) ? init_bug_sgprs : processor.addressable_sgprs();
  if ((!has(processor, Feature::special_sgprs_apart) || has(processor, Erratum::sgpr_init)) && kernel.sgprs > most) {
    fail(nullptr, fmt::format("this kernel needs {} SGPRs with VCC and flat scratch, and {} has {}", kernel.sgprs,
                              processor.name, most));
  }
  if (has(processor, Erratum::sgpr_init)) kernel.sgprs = init_bug_sgprs;
  uint32_t& word = kernel.descriptor.compute_pgm_rsrc1;
  set_field(word, rsrc1::granulated_vgpr_count, isa::granulate(kernel.vgprs, processor.vgpr_granule()));
  set_field(word, rsrc1::granulated_sgpr_count, isa::granulate(kernel.sgprs, isa::stated_sgpr_granule));
  set_first_agpr(processor, kernel.descriptor, isa::first_agpr_after(counts.vgprs));
}

void set_first_agpr(const Processor& processor, KernelDescriptor& descriptor, unsigned first) {
  if (!has(processor, Feature::unified_vgprs)) return;
  set_field(descriptor.compute_pgm_rsrc3, isa::rsrc3::accum_offset,
            isa::granulate(std::min<unsigned>(first, max_registers), isa::accum_offset_granule));
}

void set_user_sgprs(KernelDescriptor& descriptor, std::optional<unsigned> count) {
  const unsigned enabled = isa::first_register(descriptor.kernel_code_properties, isa::UserSgpr{isa::user_sgpr_kinds}) +
                           isa::kernarg_preload::length.get(descriptor.kernarg_preload);
  const unsigned counted = count.value_or(enabled);
  if (counted < enabled || counted > isa::max_user_sgprs) {
    fail(nullptr, fmt::format("this kernel enables {} user SGPRs and counts {}; the most is {}", enabled, counted,
                              isa::max_user_sgprs));
  }
  set_field(descriptor.compute_pgm_rsrc2, rsrc2::user_sgpr_count, counted);
}

void emit_descriptor(Sweep& sweep, Kernel kernel) {
  if (sweep.section().kind == Section::Kind::dropped || sweep.section().kind == Section::Kind::bss) {
    fail(nullptr, "a kernel descriptor belongs in .rodata");
  }
  align(sweep, sizeof(KernelDescriptor));
  Symbol& symbol = sweep.symbols.global(object::descriptor_symbol(kernel.name));
  define_label(sweep, symbol, nullptr);
  symbol.type = llvm::ELF::STT_OBJECT;
  symbol.size = sizeof(KernelDescriptor);
  sweep.sections.grow(sizeof(KernelDescriptor));
  append_record(sweep.section().bytes, kernel.descriptor);
  sweep.memory.add(cost::kernel + 2 * cost::name_byte * kernel.name.size());
  sweep.object.kernels.push_back(std::move(kernel));
}

void emit_descriptor_aside(Sweep& sweep, Kernel kernel) {
  sweep.sections.within(".rodata", [&] { emit_descriptor(sweep, std::move(kernel)); });
}

void connect_kernels(Sweep& sweep) {
  for (Kernel& kernel : sweep.object.kernels) {
    Symbol& code = sweep.symbols.global(kernel.name);
    Symbol& descriptor = sweep.symbols.global(object::descriptor_symbol(kernel.name));
    if (!kernel.entry.is_address() && sweep.symbols.is_defined(code)) kernel.entry = code.value;
    if (!check_entry(sweep, kernel, code.place)) continue;
    sweep.sections.raise_alignment(sweep.object.sections[kernel.entry.section], object::kernel_alignment);
    // A loader finds a kernel only by its exported symbols.
    code.binding = descriptor.binding = std::max<uint8_t>(code.binding, llvm::ELF::STB_GLOBAL);
    code.visibility = descriptor.visibility = llvm::ELF::STV_PROTECTED;
    code.type = llvm::ELF::STT_FUNC;

    constexpr uint32_t field = offsetof(KernelDescriptor, kernel_code_entry_byte_offset);
    Value target = kernel.entry;
    target.number += field;
    target.specifier = Specifier::rel64;
    sweep.object.relocations.push_back(
        {descriptor.value.section, static_cast<uint32_t>(descriptor.value.number + field), target});
  }
}

}  // namespace gcnkit::as
