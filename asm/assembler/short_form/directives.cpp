// The directives that open, set up and close a short kernel and its scopes.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/descriptor_settings.hpp"
#include "asm/object/format.hpp"

namespace gcnkit::as {
namespace {

void open_scope(Pass& pass, Cursor&) {
  if (pass.open_scopes.size() == max_nesting) {
    give_up(nullptr, fmt::format("scopes nest more than {} deep", max_nesting));
  }
  pass.symbols.open_scope();
  pass.open_scopes.push_back(pass.reader.place());
  if (pass.kernel) pass.kernel->scopes.push_back({pass.kernel->settings});
}

void leave_scope(Pass& pass) {
  pass.symbols.close_scope();
  pass.open_scopes.pop_back();
  if (!pass.kernel) return;
  ShortKernel& kernel = *pass.kernel;
  const ShortKernel::Scope& scope = kernel.scopes.back();
  for (const size_t keep : scope.keeps) attempt(pass, [&] { end_keep(pass, kernel.keeps[keep]); });
  for (const Register reg : scope.registers) kernel.release(reg);
  kernel.settings = scope.outer;
  kernel.scopes.pop_back();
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

void close_kernel(Pass& pass, Cursor&);

void open_kernel(Pass& pass, Cursor& cursor) {
  if (pass.kernel) {
    attempt(pass, [&] {
      fail(nullptr, fmt::format("kernel '{}' has no .end_kernel before this", pass.kernel->kernel.name));
    });
    close_kernel(pass, cursor);
  }
  if (pass.section().kind != Section::Kind::text) switch_section(pass, ".text");
  align(pass, object::kernel_alignment);
  std::string name;
  const bool has_good_name = attempt(pass, [&] {
    const char* at = cursor.position();
    name = cursor.name();
    define_label(pass, pass.symbols.global(name), at);
  });
  if (!has_good_name) cursor.rest();

  pass.kernel = std::make_shared<ShortKernel>(pass);
  ShortKernel& kernel = *pass.short_kernels.emplace_back(pass.kernel);
  kernel.has_good_name = has_good_name;
  kernel.kernel = {.name = name,
                   .place = pass.reader.place(),
                   .descriptor = default_descriptor(),
                   .entry = pass.here(),
                   .first_instruction = pass.instruction_count};
  kernel.kernel.descriptor.compute_pgm_rsrc1 |= isa::rsrc1::float_denorm_mode_32.put(isa::keep_denormals);
  open_scope(pass, cursor);
  kernel.depth = pass.symbols.depth();
  emit_prologue(pass);
}

std::array<uint32_t, 3> parse_group(Pass& pass, Cursor& cursor) {
  const char* at = cursor.position();
  std::array<uint32_t, 3> sizes{1, 1, 1};
  size_t dimensions = 0;
  do {
    sizes[dimensions++] = integer(pass, cursor, 1, max_group_size, "a workgroup's size");
  } while (dimensions < 3 && cursor.accept(','));
  cursor.finish();
  const uint32_t volume = sizes[0] * sizes[1] * sizes[2];
  if (volume > max_group_size || pass.unknown) {
    fail(at, fmt::format("a workgroup has at most {} work-items, not {}", max_group_size, volume));
  }
  return sizes;
}

void group(Pass& pass, Cursor& cursor) {
  ShortKernel& kernel = current_kernel(pass);
  if (kernel.found.group) fail(nullptr, "this kernel already has its .group");
  if (!attempt(pass, [&] { kernel.found.group = parse_group(pass, cursor); })) cursor.rest();
  fix_group_size(pass, kernel.found.group);
}

/// Reads one of two words, and tells whether it was the first.
bool choice(Cursor& cursor, std::string_view first, std::string_view second) {
  const std::string_view word = cursor.word();
  const std::string lower = lower_case(word);
  if (lower != first && lower != second) fail(word, fmt::format("expected '{}' or '{}'", first, second));
  return lower == first;
}

void denormals(Pass& pass, Cursor& cursor) {
  uint32_t& word = current_kernel(pass).kernel.descriptor.compute_pgm_rsrc1;
  const uint32_t keep = isa::rsrc1::float_denorm_mode_32.put(isa::keep_denormals);
  const bool keeps = choice(cursor, "keep", "flush");
  word = keeps ? word | keep : word & ~keep;
  pass.kernel->found.may_flush |= !keeps;
}

void waits(Pass& pass, Cursor& cursor) { current_kernel(pass).settings.inserts = choice(cursor, "auto", "manual"); }

void translations(Pass& pass, Cursor& cursor) {
  current_kernel(pass).settings.translates = choice(cursor, "on", "off");
}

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

/// A count of words is that of gfx9's instructions.
void check_counted_branches(Pass& pass, const ShortKernel& kernel) {
  const auto end = [](const Translation& translation) { return translation.code.end; };
  for (const auto& [skipped, place] : kernel.counted_branches) {
    const auto first = std::ranges::upper_bound(kernel.translations, skipped.start, {}, end);
    if (first == kernel.translations.end() || first->code.start >= skipped.end) continue;
    pass.diagnostics.error({place}, "this branch needs a label, since an instruction before its target is translated");
  }
}

void close_kernel(Pass& pass, Cursor&) {
  ShortKernel& state = current_kernel(pass);
  close_forgotten_scopes(pass, state.depth);
  const Value entry = state.kernel.entry;
  if (pass.section_index != entry.section) switch_section(pass, pass.object.sections[entry.section].name);
  if (state.falls_through) attempt(pass, [&] { generate(pass, "s_endpgm"); });
  leave_scope(pass);
  pass.kernel.reset();
  state.finish();
  check_counted_branches(pass, state);
  if (!state.has_good_name) return;

  describe_arguments(state);
  pass.symbols.global(state.kernel.name).size = pass.here().number - entry.number;
  Kernel kernel = state.kernel;
  kernel.group = state.found.group;
  kernel.end_instruction = pass.instruction_count;
  state.object_index = pass.object.kernels.size();
  set_register_counts(pass.processor(), kernel, state.counts(state.next_free));
  emit_descriptor_aside(pass, std::move(kernel));
}

constexpr Directive short_form_table[] = {
    {".kernel", open_kernel},
    {".end_kernel", close_kernel},
    {".group", group},
    {".denormals", denormals},
    {".waits", waits},
    {".cooperative", cooperative},
    {".translations", translations},
    {".keep", keep_directive},
    {".scope", open_scope},
    {".end_scope", close_scope},
};

}  // namespace

ShortKernel& current_kernel(Pass& pass) {
  if (!pass.kernel) fail(nullptr, "this directive belongs between .kernel and .end_kernel");
  return *pass.kernel;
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
  pass.kernel->finish();
}

}  // namespace gcnkit::as
