#include "asm/assembler/short_form/short_kernel.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "asm/analysis/analysis.hpp"
#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/short_form/functions.hpp"
#include "asm/isa/allocation.hpp"

namespace gcnkit::as {
namespace {

/// A fork pushes four SGPRs. The smaller half of its lanes goes first, so 64 lanes nest six deep.
constexpr Register fork_stack{.file = RegisterFile::sgpr, .count = 4 * 6};

std::string_view title_of(RegisterFile file) {
  return file == RegisterFile::sgpr ? "SGPR" : file == RegisterFile::vgpr ? "VGPR" : "AGPR";
}

}  // namespace

unsigned register_limit(const Processor& processor, RegisterFile file) {
  return file == RegisterFile::sgpr ? most_sgprs(processor) : max_registers;
}

unsigned register_alignment(const Processor& processor, RegisterFile file, unsigned count) {
  return file == RegisterFile::sgpr ? isa::scalar_alignment(count) : isa::vector_alignment(processor, count);
}

std::string describe_shape(Register reg) {
  if (reg.count != 1) return fmt::format("{} {}s", reg.count, title_of(reg.file));
  return fmt::format("{} {}", reg.file == RegisterFile::vgpr ? "a" : "an", title_of(reg.file));
}

std::string no_room_for(Register reg, size_t in_use, unsigned limit) {
  return fmt::format("there is no room for {} more {}{}: {} of {} are in use", reg.count, title_of(reg.file),
                     reg.count == 1 ? "" : "s", in_use, limit);
}

void note_mentions(Sweep& sweep, const Statement& statement) {
  if (std::ranges::none_of(statement.tokens, [](const Token& token) { return token.reg.variable != 0; })) return;
  ShortForm& form = sweep.short_form;
  const bool is_by_hand = !sweep.kernel() || !sweep.kernel()->settings.inserts;
  for (const Token& token : statement.tokens) {
    if (!token.reg) continue;
    form.mentions_memory.add(2 * sizeof(Mention));
    form.mentions.push_back({sweep.sections.index(), static_cast<uint32_t>(sweep.here().number), token.reg});
    // A name that is defined further down has no variable yet.
    if (token.reg.variable < form.variables.size()) form.variables[token.reg.variable].is_by_hand |= is_by_hand;
  }
}

ShortKernel::ShortKernel(Sweep& sweep)
    : sweep(sweep),
      analysis_memory(sweep.session.budget),
      number(sweep.short_form.kernels.size()),
      first_variable(sweep.short_form.variables.size()),
      target_needs_translations(needs_translations(sweep.processor())),
      functions(std::make_shared<KernelFunctions>()),
      first_mention_(sweep.short_form.mentions.size()) {
  Session& session = sweep.session;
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
  const unsigned limit = register_limit(sweep.processor(), file);
  const unsigned alignment = register_alignment(sweep.processor(), file, count);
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
  if (const unsigned limit = register_limit(sweep.processor(), file); count > limit) {
    fail(at, no_room_for({.file = file, .count = static_cast<uint16_t>(count)}, taken_.of(file).count(), limit));
  }
  const size_t index = sweep.short_form.variables.size() - first_variable;
  const std::vector<uint16_t>& firsts = allocation().firsts;
  const bool is_known = index < firsts.size() && firsts[index] + count <= max_registers;
  const Register reg = allocate_at(file, is_known ? firsts[index] : first_for_now(file, count), count);
  sweep.short_form.variables.back().is_fixed = false;
  sweep.short_form.variables.back().local_of = functions->open;
  return reg;
}

Register ShortKernel::allocate_at(RegisterFile file, unsigned first, unsigned count) {
  sweep.memory.add(2 * sizeof(Variable) + cost::table_entry);
  const Register reg{file, static_cast<uint32_t>(sweep.short_form.variables.size()), static_cast<uint16_t>(first),
                     static_cast<uint16_t>(count)};
  sweep.short_form.variables.push_back({.reg = reg, .place = sweep.reader.place(), .is_fixed = true});
  taken_.of(file) |= bits_of(reg);
  count_up_to(reg);
  return reg;
}

void ShortKernel::release(Register reg) {
  taken_.of(reg.file) &= ~bits_of(reg);
  sweep.short_form.variables[reg.variable].scope_end = sweep.short_form.variables.size();
}

void ShortKernel::count_up_to(Register reg) {
  next_free.of(reg.file) = std::max<unsigned>(next_free.of(reg.file), reg.first + reg.count);
}

Register ShortKernel::scratch(ScratchKind kind, unsigned count) {
  unsigned& needed = found.scratch[static_cast<int>(kind)];
  needed = std::max(needed, count);
  return reserve_scratch(kind, count);
}

Register ShortKernel::reserve_scratch(ScratchKind kind, unsigned count) {
  Register& reg = scratch_registers[static_cast<int>(kind)];
  if (reg.count < count) reg = allocate(kind == ScratchKind::vgprs ? RegisterFile::vgpr : RegisterFile::sgpr, count);
  return reg.part(0, count);
}

void ShortKernel::observe(const Statement& statement) {
  analysis_memory.add(analysis::bytes_per_instruction);
  for (const Token& token : statement.tokens) {
    const Register reg = token.reg;
    if (reg.file == RegisterFile::special) uses_flat_scratch |= spell(reg).starts_with("flat_scratch");
    if (!is_allocated(reg.file)) continue;
    count_up_to(reg);
    if (reg.variable == 0) found.raw.of(reg.file) |= bits_of(reg);
    if (!names_.empty()) rename(reg);
  }
  const isa::Flow flow = statement.opcode->flow;
  falls_through = isa::falls_through(flow);
  uses_flat_scratch |= statement.has(Trait::scratch);
  indexes |= statement.has(Trait::relative_source, Trait::relative_result, Trait::starts_indexing);
  if (flow == isa::Flow::fork) add_raw(RegisterFile::sgpr, bits_of(fork_stack));
  if (!statement.tokens.empty()) note_constraints(statement);
}

void ShortKernel::add_raw(RegisterFile file, const RegisterSet& registers) {
  found.raw.of(file) |= registers;
  next_free.of(file) = std::max(next_free.of(file), first_after(registers));
}

void ShortKernel::note_constraints(const Statement& statement) {
  const auto variable = [&](Register reg) -> Variable& {
    return sweep.short_form.variables[reg.variable < sweep.short_form.variables.size() ? reg.variable : 0];
  };
  const Processor& processor = sweep.processor();
  if (statement.has(Trait::gws) && has(processor, Feature::aligned_vgpr_tuples)) {
    variable(statement.tokens[0].reg).is_even = true;
  }
  if (!statement.has(Trait::wide_shift) || !has(processor, Erratum::shift64_last_vgpr)) return;
  for (const Token& token : statement.tokens) {
    // The amount is the only operand that is a single register.
    if (token.reg.file != RegisterFile::vgpr || token.reg.count != 1) continue;
    const unsigned next = token.reg.first + 1;
    Variable& whole = variable(token.reg);
    whole.needs_next |= next == unsigned{whole.reg.first} + whole.reg.count;
    if (next % processor.vgpr_granule() == 0 && next < max_registers) count_up_to(token.reg.part(1));
  }
}

void ShortKernel::name(std::string_view text, Register reg, bool is_in_scope) {
  if (sweep.session.options.facts == nullptr) return;
  names_.emplace(uint32_t{reg.variable}, sweep.names.registers.size());
  add_name({kernel.name, sweep.here(), std::string(text), reg,
            is_in_scope ? std::optional(sweep.symbols.scope()) : std::nullopt});
}

std::span<uint32_t> ShortKernel::last_named(Register reg) {
  std::vector<uint32_t>& variables = last_named_.of(reg.file);
  variables.resize(std::max<size_t>(variables.size(), reg.first + reg.count));
  return std::span(variables).subspan(reg.first, reg.count);
}

void ShortKernel::add_name(NamedRegister named) {
  std::ranges::fill(last_named(named.reg), uint32_t{named.reg.variable});
  sweep.memory.add(2 * (sizeof named + named.kernel.size() + named.name.size()));
  sweep.names.registers.push_back(std::move(named));
}

/// Where names share a register, it takes the name that was used last.
void ShortKernel::rename(Register reg) {
  if (std::ranges::count(last_named(reg), uint32_t{reg.variable}) == reg.count) return;
  for (auto [each, end] = names_.equal_range(reg.variable); each != end; ++each) {
    NamedRegister named = sweep.names.registers[each->second];
    named.from = sweep.here();
    add_name(std::move(named));
  }
}

RegisterCounts ShortKernel::counts(const PerFile<unsigned>& highest) const {
  return {.vgprs = highest.of(RegisterFile::vgpr),
          .agprs = highest.of(RegisterFile::agpr),
          .sgprs = highest.of(RegisterFile::sgpr),
          .flat_scratch = uses_flat_scratch,
          .xnack_mask = isa::may_use_xnack(sweep.session.target)};
}

void ShortKernel::finish() {
  for (size_t builtin = 0; builtin < builtin_count; ++builtin) {
    const Symbol* symbol = builtin_symbols[builtin];
    found.builtins[builtin] = symbol != nullptr && sweep.symbols.was_used(*symbol) && symbol->value.reg;
  }
  for (const RegisterFile file : allocated_files) {
    if (indexes) add_raw(file, raw_tuples.of(file));
  }
  sweep.session.plans[number] = std::make_shared<KernelPlan>(found);
  sweep.must_repeat |= found != plan;
  end_variable = sweep.short_form.variables.size();
  end_place = sweep.reader.place();
  mention_count = sweep.short_form.mentions.size() - first_mention_;
  analysis_memory.release();
  if (!allocation().firsts.empty() &&
      (allocation().firsts.size() != end_variable - first_variable || allocation().mention_count != mention_count)) {
    sweep.diagnostics.error({kernel.place}, "this kernel's text depends on its own addresses or register numbers");
  }
}

}  // namespace gcnkit::as
