#include "asm/assembler/short_form/short_kernel.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "asm/analysis/analysis.hpp"
#include "asm/isa/allocation.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::as {
namespace {

/// An erratum of gfx90a: these misread an amount that is in the last VGPR of a wave.
constexpr std::string_view wide_shifts[] = {"v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"};

/// A fork pushes four SGPRs. The smaller half of its lanes goes first, so 64 lanes nest six deep.
constexpr Register fork_stack{.file = RegisterFile::sgpr, .count = 4 * 6};

Register amount_of_wide_shift(const Statement& statement) {
  if (std::ranges::count(wide_shifts, isa::base_name(statement.mnemonic)) == 0) return {};
  const auto amount = std::ranges::find_if(statement.tokens, [](const Token& token) {
    return token.reg.file == RegisterFile::vgpr && token.reg.count == 1;
  });
  return amount == statement.tokens.end() ? Register{} : amount->reg;
}

}  // namespace

unsigned register_limit(const Processor& processor, RegisterFile file) {
  return file == RegisterFile::sgpr ? most_sgprs(processor) : max_registers;
}

unsigned register_alignment(const Processor& processor, RegisterFile file, unsigned count) {
  return file == RegisterFile::sgpr ? isa::scalar_alignment(count) : isa::vector_alignment(processor, count);
}

std::string no_room_for(Register reg, size_t in_use, unsigned limit) {
  const std::string_view name = reg.file == RegisterFile::sgpr   ? "SGPR"
                                : reg.file == RegisterFile::vgpr ? "VGPR"
                                                                 : "AGPR";
  return fmt::format("there is no room for {} more {}{}: {} of {} are in use", reg.count, name,
                     reg.count == 1 ? "" : "s", in_use, limit);
}

ShortKernel::ShortKernel(Pass& pass)
    : pass(pass),
      analysis_memory(pass.session.budget),
      number(pass.short_kernels.size()),
      first_variable(pass.variables.size()),
      first_mention_(pass.mentions.size()) {
  Session& session = pass.session;
  if (number == session.plans.size()) {
    session.plans.push_back(std::make_shared<KernelPlan>());
    session.allocations.emplace_back();
  }
  plan = *session.plans[number];
  uses_flat_scratch = allocation().callees_use_flat_scratch;
  for (const RegisterFile file : allocated_files) {
    add_raw(file, allocation().of_callees.of(file));
    plan.raw.of(file) |= found.raw.of(file);
  }
}

/// Where no registers are left, any will do to encode the instructions. Taking them in turn keeps operands apart.
uint16_t ShortKernel::first_for_now(RegisterFile file, unsigned count) {
  const unsigned limit = register_limit(pass.processor(), file);
  const unsigned alignment = register_alignment(pass.processor(), file, count);
  const RegisterSet unavailable = taken_.of(file) | plan.raw.of(file);
  for (unsigned first = 0, run = 0; first + count <= limit;) {
    if (unavailable[first + run]) {
      first = (first + run + alignment) & -alignment;
      run = 0;
    } else if (++run == count) {
      return first;
    }
  }
  const unsigned next = align_up(next_stand_in_.of(file), alignment);
  const unsigned first = next + count <= limit ? next : 0;
  next_stand_in_.of(file) = first + count;
  return first;
}

Register ShortKernel::allocate(RegisterFile file, unsigned count, const char* at) {
  if (const unsigned limit = register_limit(pass.processor(), file); count > limit) {
    fail(at, no_room_for({.file = file, .count = static_cast<uint16_t>(count)}, taken_.of(file).count(), limit));
  }
  const size_t index = pass.variables.size() - first_variable;
  const std::vector<uint16_t>& firsts = allocation().firsts;
  const bool is_known = index < firsts.size() && firsts[index] + count <= max_registers;
  const Register reg = allocate_at(file, is_known ? firsts[index] : first_for_now(file, count), count);
  pass.variables.back().is_fixed = false;
  return reg;
}

Register ShortKernel::allocate_at(RegisterFile file, unsigned first, unsigned count) {
  pass.memory.add(2 * sizeof(Variable) + cost::table_entry);
  const Register reg{file, static_cast<uint32_t>(pass.variables.size()), static_cast<uint16_t>(first),
                     static_cast<uint16_t>(count)};
  pass.variables.push_back({.reg = reg, .place = pass.reader.place(), .is_fixed = true});
  taken_.of(file) |= bits_of(reg);
  count_up_to(reg);
  return reg;
}

void ShortKernel::release(Register reg) {
  taken_.of(reg.file) &= ~bits_of(reg);
  pass.variables[reg.variable].scope_end = pass.variables.size();
}

void ShortKernel::count_up_to(Register reg) {
  next_free.of(reg.file) = std::max<unsigned>(next_free.of(reg.file), reg.first + reg.count);
}

Register ShortKernel::scratch(Scratch kind, unsigned count) {
  unsigned& needed = found.scratch[static_cast<int>(kind)];
  needed = std::max(needed, count);
  return reserve_scratch(kind, count);
}

Register ShortKernel::reserve_scratch(Scratch kind, unsigned count) {
  Register& reg = scratch_registers[static_cast<int>(kind)];
  if (reg.count < count) reg = allocate(kind == Scratch::vgprs ? RegisterFile::vgpr : RegisterFile::sgpr, count);
  return reg.part(0, count);
}

void ShortKernel::observe(const Statement& statement) {
  analysis_memory.add(analysis::bytes_per_instruction);
  const std::string_view name = statement.mnemonic;
  for (const Token& token : statement.tokens) {
    const Register reg = token.reg;
    if (reg.file == RegisterFile::special) uses_flat_scratch |= spell(reg).starts_with("flat_scratch");
    if (!is_allocated(reg.file)) continue;
    count_up_to(reg);
    if (reg.variable == 0) found.raw.of(reg.file) |= bits_of(reg);
    if (!names_.empty()) rename(reg);
  }
  falls_through = name != "s_endpgm" && name != "s_branch" && name != "s_setpc_b64";
  indexes |= name.starts_with("v_movrel") || name.starts_with("s_movrel") || name == "s_set_gpr_idx_on";
  found.may_flush |= name.starts_with("s_setreg") && statement.has_word("HW_REG_MODE");
  if (name.ends_with("_fork")) add_raw(RegisterFile::sgpr, bits_of(fork_stack));
  if (pass.processor().unified_vgprs && !statement.tokens.empty()) note_constraints(statement);
}

void ShortKernel::add_raw(RegisterFile file, const RegisterSet& registers) {
  found.raw.of(file) |= registers;
  next_free.of(file) = std::max(next_free.of(file), first_after(registers));
}

void ShortKernel::note_constraints(const Statement& statement) {
  const auto variable = [&](Register reg) -> Variable& {
    return pass.variables[reg.variable < pass.variables.size() ? reg.variable : 0];
  };
  if (statement.mnemonic.starts_with("ds_gws_")) variable(statement.tokens[0].reg).is_even = true;
  if (const Register amount = amount_of_wide_shift(statement)) {
    Variable& whole = variable(amount);
    whole.needs_next |= amount.first + 1 == whole.reg.first + whole.reg.count;
    const unsigned next = amount.first + 1;
    if (next % pass.processor().vgpr_granule() == 0 && next < max_registers) count_up_to(amount.part(1));
  }
}

void ShortKernel::name(std::string_view text, Register reg) {
  if (pass.session.options.facts == nullptr) return;
  names_.emplace(uint32_t{reg.variable}, pass.named_registers.size());
  add_name({kernel.name, pass.here(), std::string(text), reg});
}

std::span<uint32_t> ShortKernel::last_named(Register reg) {
  std::vector<uint32_t>& variables = last_named_.of(reg.file);
  variables.resize(std::max<size_t>(variables.size(), reg.first + reg.count));
  return std::span(variables).subspan(reg.first, reg.count);
}

void ShortKernel::add_name(NamedRegister named) {
  std::ranges::fill(last_named(named.reg), uint32_t{named.reg.variable});
  pass.memory.add(2 * (sizeof named + named.kernel.size() + named.name.size()));
  pass.named_registers.push_back(std::move(named));
}

/// Where names share a register, it takes the name that was used last.
void ShortKernel::rename(Register reg) {
  if (std::ranges::count(last_named(reg), uint32_t{reg.variable}) == reg.count) return;
  for (auto [each, end] = names_.equal_range(reg.variable); each != end; ++each) {
    NamedRegister named = pass.named_registers[each->second];
    named.from = pass.here();
    add_name(std::move(named));
  }
}

RegisterCounts ShortKernel::counts(const PerFile<unsigned>& highest) const {
  return {.vgprs = highest.of(RegisterFile::vgpr),
          .agprs = highest.of(RegisterFile::agpr),
          .sgprs = highest.of(RegisterFile::sgpr),
          .flat_scratch = uses_flat_scratch,
          .xnack_mask = isa::may_use_xnack(pass.session.target)};
}

void ShortKernel::finish() {
  for (size_t builtin = 0; builtin < builtin_count; ++builtin) {
    const Symbol* symbol = builtin_symbols[builtin];
    found.builtins[builtin] = symbol != nullptr && pass.symbols.was_used(*symbol) && symbol->value.reg;
  }
  for (const RegisterFile file : allocated_files) {
    if (indexes) add_raw(file, raw_tuples.of(file));
  }
  pass.session.plans[number] = std::make_shared<KernelPlan>(found);
  pass.learnt |= found != plan;
  end_variable = pass.variables.size();
  end_place = pass.reader.place();
  mention_count = pass.mentions.size() - first_mention_;
  analysis_memory.release();
  if (!allocation().firsts.empty() &&
      (allocation().firsts.size() != end_variable - first_variable || allocation().mention_count != mention_count)) {
    pass.diagnostics.error({kernel.place}, "this kernel's text depends on its own addresses or register numbers");
  }
}

}  // namespace gcnkit::as
