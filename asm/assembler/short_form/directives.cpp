// The directives of the short kernel form.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/descriptor_settings.hpp"
#include "asm/object/format.hpp"

namespace gcnkit::as {
namespace {

struct ValueType {
  std::string_view name;
  std::string_view opencl_name;
  uint32_t size;
};

constexpr ValueType types[] = {
    {"i8", "char", 1},  {"u8", "uchar", 1},  {"i16", "short", 2},  {"u16", "ushort", 2},
    {"i32", "int", 4},  {"u32", "uint", 4},  {"i64", "long", 8},   {"u64", "ulong", 8},
    {"f16", "half", 2}, {"f32", "float", 4}, {"f64", "double", 8},
};

/// Wide LDS instructions need this much, so an array that they could serve gets it.
constexpr uint32_t lds_array_alignment = 16;

const ValueType& find_type(std::string_view word) {
  const auto* type = std::ranges::find(types, lower_case(word), &ValueType::name);
  if (type == std::end(types)) fail(word, "expected a type: i8, u8, i16, u16, i32, u32, i64, u64, f16, f32 or f64");
  return *type;
}

ShortKernel& current(Pass& pass) {
  if (!pass.kernel) fail(nullptr, "this directive belongs between .kernel and .end_kernel");
  return *pass.kernel;
}

std::string_view new_name(Cursor& cursor) {
  if (!starts_name(cursor.peek())) fail(cursor.at, "expected a name");
  const std::string_view word = cursor.word();
  if (is_reserved_register_name(word)) fail(word, fmt::format("'{}' is reserved; choose another name", word));
  return word.substr(0, word.find(Symbols::depth_mark));
}

void open_scope(Pass& pass, Cursor&) {
  if (pass.open_scopes.size() == max_nesting) {
    give_up(nullptr, fmt::format("scopes nest more than {} deep", max_nesting));
  }
  pass.symbols.open_scope();
  pass.open_scopes.push_back(pass.reader.place());
  if (!pass.kernel) return;
  pass.kernel->scope_registers.emplace_back();
  pass.kernel->outer_automatic.push_back(pass.kernel->automatic);
}

void leave_scope(Pass& pass) {
  pass.symbols.close_scope();
  pass.open_scopes.pop_back();
  if (!pass.kernel) return;
  ShortKernel& kernel = *pass.kernel;
  for (const Register reg : kernel.scope_registers.back()) kernel.release(reg);
  kernel.scope_registers.pop_back();
  kernel.automatic = kernel.outer_automatic.back();
  kernel.outer_automatic.pop_back();
}

void close_scope(Pass& pass, Cursor&) {
  if (pass.symbols.depth() == (pass.kernel ? pass.kernel->depth : 0)) fail(nullptr, "there is no .scope before this");
  leave_scope(pass);
}

void close_forgotten_scopes(Pass& pass, unsigned depth) {
  while (pass.symbols.depth() > depth) {
    pass.diagnostics.error({pass.open_scopes.back()}, "this .scope has no .end_scope");
    leave_scope(pass);
  }
}

void open_kernel(Pass& pass, Cursor& cursor) {
  if (pass.kernel) fail(nullptr, fmt::format("kernel '{}' has no .end_kernel before this", pass.kernel->kernel.name));
  const char* at = cursor.position();
  const std::string name(cursor.name());
  if (pass.section().kind != Section::Kind::text) switch_section(pass, ".text");
  align(pass, object::kernel_alignment);
  attempt(pass, [&] { define_label(pass, pass.symbols.global(name), at); });

  pass.kernel = std::make_shared<ShortKernel>(pass.session.budget);
  ShortKernel& kernel = *pass.kernel;
  kernel.kernel = {.name = name,
                   .place = pass.reader.place(),
                   .descriptor = default_descriptor(),
                   .entry = pass.here(),
                   .first_instruction = pass.instruction_count};
  kernel.kernel.descriptor.compute_pgm_rsrc1 |= isa::rsrc1::float_denorm_mode_32.put(isa::keep_denormals);
  if (pass.short_kernel_count < pass.session.plans.size()) kernel.plan = *pass.session.plans[pass.short_kernel_count];
  open_scope(pass, cursor);
  kernel.depth = pass.symbols.depth();
  emit_prologue(pass);
}

Parameter parse_parameter(Cursor& cursor, std::string_view name) {
  std::string_view word = cursor.word();
  const bool in_lds = lower_case(word) == "lds";
  if (in_lds) word = cursor.word();
  const ValueType& type = find_type(word);
  Parameter parameter{.name = std::string(name), .type_name = std::string(type.opencl_name), .size = type.size};
  if (cursor.accept('*')) {
    parameter.type_name += '*';
    parameter.kind = in_lds ? ArgumentInfo::Kind::dynamic_lds : ArgumentInfo::Kind::buffer;
    parameter.size = in_lds ? 4 : 8;
    parameter.pointee_align = in_lds ? lds_array_alignment : 0;
  } else if (in_lds) {
    fail(cursor.at, "expected '*': an argument in LDS is a pointer");
  } else {
    parameter.is_signed = type.name.starts_with('i');
  }
  return parameter;
}

void arguments(Pass& pass, Cursor& cursor) {
  ShortKernel& kernel = current(pass);
  std::vector<Parameter>& parameters = kernel.found.parameters;
  do {
    const std::string_view name = new_name(cursor);
    cursor.expect(':');
    Parameter parameter = parse_parameter(cursor, name);
    parameter.offset =
        parameters.empty() ? 0 : align_up(parameters.back().offset + parameters.back().size, parameter.size);
    const size_t index = parameters.size();
    const bool planned = index < kernel.parameter_registers.size() && kernel.plan.parameters[index] == parameter;
    const Register reg =
        planned ? kernel.parameter_registers[index]
                : kernel.allocate(pass.processor(), RegisterFile::sgpr, (parameter.size + 3) / 4, start_of(name));
    declare(pass, pass.symbols.at_depth(name, kernel.depth), {.reg = reg}, start_of(name));
    note_name(pass, name, reg);
    pass.memory.add(cost::argument + 2 * cost::name_byte * name.size());
    parameters.push_back(std::move(parameter));
  } while (cursor.accept(','));
}

void group(Pass& pass, Cursor& cursor) {
  ShortKernel& kernel = current(pass);
  if (kernel.found.group) fail(nullptr, "this kernel already has its .group");
  const char* at = cursor.position();
  std::array<uint32_t, 3> sizes{1, 1, 1};
  size_t dimensions = 0;
  do {
    sizes[dimensions++] = integer(pass, cursor, 1, max_group_size, "a workgroup's size");
  } while (dimensions < 3 && cursor.accept(','));
  const uint32_t volume = sizes[0] * sizes[1] * sizes[2];
  if (volume > max_group_size) {
    fail(at, fmt::format("a workgroup has at most {} work-items, not {}", max_group_size, volume));
  }
  kernel.found.group = sizes;
  fix_group_size(pass, sizes);
}

uint32_t lds_alignment(uint64_t bytes, const ValueType& type) {
  if (bytes >= lds_array_alignment) return lds_array_alignment;
  return bytes >= sizeof(uint64_t) ? sizeof(uint64_t) : type.size;
}

void lds(Pass& pass, Cursor& cursor) {
  uint32_t& used = current(pass).kernel.descriptor.group_segment_fixed_size;
  do {
    const std::string_view name = new_name(cursor);
    cursor.expect(':');
    const ValueType& type = find_type(cursor.word());
    uint64_t bytes = type.size;
    while (cursor.accept('[')) {
      bytes = std::min<uint64_t>(bytes * integer(pass, cursor, 0, INT32_MAX, "an array's length"), INT32_MAX);
      cursor.expect(']');
    }
    const uint32_t offset = align_up(used, lds_alignment(bytes, type));
    declare(pass, pass.symbols.local(name), {.number = offset}, start_of(name));
    declare(pass, pass.symbols.local(fmt::format("{}.size", name)), {.number = static_cast<int64_t>(bytes)},
            start_of(name));
    if (const Processor& processor = pass.processor(); offset + bytes > processor.max_lds_bytes()) {
      fail(name, fmt::format("this takes the kernel's LDS to {} bytes, and {} gives a workgroup {}", offset + bytes,
                             processor.name, processor.max_lds_bytes()));
    }
    used = offset + bytes;
    if (SourceFacts* facts = pass.session.options.facts) {
      facts->kernels[current(pass).kernel.name].lds_arrays[offset] = {std::string(name), used - offset};
    }
  } while (cursor.accept(','));
}

/// Reads one of two words, and tells whether it was the first.
bool choice(Cursor& cursor, std::string_view first, std::string_view second) {
  const std::string_view word = cursor.word();
  const std::string lower = lower_case(word);
  if (lower != first && lower != second) fail(word, fmt::format("expected '{}' or '{}'", first, second));
  return lower == first;
}

void denormals(Pass& pass, Cursor& cursor) {
  uint32_t& word = current(pass).kernel.descriptor.compute_pgm_rsrc1;
  const uint32_t keep = isa::rsrc1::float_denorm_mode_32.put(isa::keep_denormals);
  word = choice(cursor, "keep", "flush") ? word | keep : word & ~keep;
}

void waits(Pass& pass, Cursor& cursor) { current(pass).automatic = choice(cursor, "auto", "manual"); }

void cooperative(Pass& pass, Cursor& cursor) {
  if (cursor.done()) {
    if (!pass.kernel) fail(nullptr, "outside .kernel and .end_kernel, this needs the name of a kernel");
    pass.kernel->kernel.cooperative = true;
    return;
  }
  const std::string_view name = cursor.name();
  pass.memory.add(cost::table_entry + name.size());
  pass.cooperative_kernels.emplace(name, pass.reader.place());
}

template <RegisterFile file>
void registers(Pass& pass, Cursor& cursor) {
  ShortKernel& kernel = current(pass);
  if (file == RegisterFile::agpr && !pass.processor().has_agprs) {
    fail(nullptr, fmt::format("{} has no AGPRs", pass.processor().name));
  }
  do {
    const std::string_view name = new_name(cursor);
    // A call protects its arguments from the names that it can see in the macro's body. This is any other.
    if (const Symbol& outer = pass.symbols.find(name); pass.symbols.is_defined(outer) &&
                                                       outer.scope != pass.symbols.scope() &&
                                                       pass.reader.was_passed(name, pass.symbols.depth())) {
      fail(name, fmt::format("this would hide the '{}' that was passed to the macro; choose another name", name));
    }
    uint16_t count = 1;
    if (cursor.accept('[')) {
      count = integer(pass, cursor, 1, max_registers, "the number of registers");
      cursor.expect(']');
    }
    Register reg{file, false, 0, count};  // after an error, this keeps the name's uses from adding theirs
    attempt(pass, [&] {
      reg = kernel.allocate(pass.processor(), file, count, start_of(name));
      kernel.scope_registers.back().push_back(reg);
    });
    declare(pass, pass.symbols.local(name), {.reg = reg}, start_of(name));
    note_name(pass, name, reg);
  } while (cursor.accept(','));
}

void alias(Pass& pass, Cursor& cursor) {
  const std::string_view name = new_name(cursor);
  cursor.expect(',');
  const char* at = cursor.position();
  const Register reg = parse_register(pass, cursor);
  if (!reg) fail(at, "expected a register");
  Symbol& symbol = pass.symbols.local(name);
  if (pass.symbols.is_defined(symbol) && symbol.kind == Symbol::Kind::label) declare(pass, symbol, {}, start_of(name));
  pass.symbols.define(symbol, {.reg = reg}, Symbol::Kind::variable, pass.reader.place());
}

/// A workgroup's waves all lie on one compute unit, so the registers of each bound its size.
void check_group_fits(const Processor& processor, const Kernel& kernel) {
  if (!kernel.group) return;
  const auto [x, y, z] = *kernel.group;
  if (const unsigned most = largest_group(processor, kernel); x * y * z > most) {
    fail(nullptr, fmt::format("with {} VGPRs, a workgroup of {} has at most {} work-items, and .group asks for {}",
                              kernel.vgprs, processor.name, most, x * y * z));
  }
}

void describe_arguments(ShortKernel& state) {
  std::vector<ArgumentInfo> arguments;
  for (const Parameter& each : state.found.parameters) {
    const std::string value_kind(object::value_kinds[static_cast<int>(each.kind)]);
    arguments.push_back({each.name, each.kind, value_kind, each.type_name, each.offset, each.size, each.pointee_align});
  }
  if (state.kernel.arguments) std::ranges::copy(*state.kernel.arguments, std::back_inserter(arguments));
  state.kernel.descriptor.kernarg_size =
      arguments.empty() ? 0 : align_up(arguments.back().offset + arguments.back().size, 4);
  state.kernel.arguments = std::move(arguments);
}

void keep_plan(Pass& pass, ShortKernel& state) {
  for (size_t builtin = 0; builtin < builtin_count; ++builtin) {
    const Symbol* symbol = state.builtin_symbols[builtin];
    state.found.builtins[builtin] = symbol != nullptr && pass.symbols.was_used(*symbol) && symbol->value.reg;
  }
  auto& plans = pass.session.plans;
  plans.resize(std::max(plans.size(), ++pass.short_kernel_count));
  plans[pass.short_kernel_count - 1] = std::make_shared<KernelPlan>(state.found);
  pass.learnt |= state.found != state.plan;
}

void close_kernel(Pass& pass, Cursor&) {
  ShortKernel& state = current(pass);
  close_forgotten_scopes(pass, state.depth);
  const Value entry = state.kernel.entry;
  if (pass.section_index != entry.section) switch_section(pass, pass.object.sections[entry.section].name);
  if (state.falls_through) attempt(pass, [&] { generate(pass, "s_endpgm"); });
  pass.symbols.global(state.kernel.name).size = pass.here().number - entry.number;
  leave_scope(pass);
  keep_plan(pass, state);
  describe_arguments(state);

  const RegisterCounts counts{.vgprs = state.next_free.of(RegisterFile::vgpr),
                              .agprs = state.next_free.of(RegisterFile::agpr),
                              .sgprs = state.next_free.of(RegisterFile::sgpr),
                              .flat_scratch = state.uses_flat_scratch,
                              .xnack_mask = isa::may_use_xnack(pass.session.target)};
  Kernel kernel = std::move(state.kernel);
  kernel.group = state.found.group;
  kernel.end_instruction = pass.instruction_count;
  pass.kernel.reset();
  set_register_counts(pass.processor(), kernel, counts);
  check_group_fits(pass.processor(), kernel);
  emit_descriptor_aside(pass, std::move(kernel));
}

constexpr Directive short_form_table[] = {
    {".kernel", open_kernel},
    {".end_kernel", close_kernel},
    {".args", arguments},
    {".group", group},
    {".lds", lds},
    {".denormals", denormals},
    {".waits", waits},
    {".cooperative", cooperative},
    {".vgpr", registers<RegisterFile::vgpr>},
    {".sgpr", registers<RegisterFile::sgpr>},
    {".agpr", registers<RegisterFile::agpr>},
    {".alias", alias},
    {".scope", open_scope},
    {".end_scope", close_scope},
};

}  // namespace

void note_name(Pass& pass, std::string_view name, Register reg) {
  if (pass.session.options.facts == nullptr) return;
  const std::string& kernel = pass.kernel->kernel.name;
  pass.memory.add(2 * (sizeof(NamedRegister) + kernel.size() + name.size()));
  pass.named_registers.push_back({kernel, pass.here(), std::string(name), reg});
}

Directives short_form_directives() { return short_form_table; }

void mark_cooperative_kernels(Pass& pass) {
  for (Kernel& kernel : pass.object.kernels) kernel.cooperative |= pass.cooperative_kernels.erase(kernel.name) != 0;
  for (const auto& [name, place] : pass.cooperative_kernels) {
    pass.diagnostics.error({place}, fmt::format("there is no kernel '{}'", name));
  }
}

void finish_short_form(Pass& pass) {
  if (!pass.kernel) return close_forgotten_scopes(pass, 0);
  pass.diagnostics.error({pass.kernel->kernel.place}, "this kernel has no .end_kernel");
  keep_plan(pass, *pass.kernel);
}

}  // namespace gcnkit::as
