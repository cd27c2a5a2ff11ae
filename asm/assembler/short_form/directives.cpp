// The directives that open, set up and close a short kernel and its scopes.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/assembler/short_form/functions.hpp"
#include "asm/isa/descriptor_settings.hpp"
#include "asm/object/format.hpp"

namespace gcnkit::as {
namespace {

void begin_scope(Sweep& sweep, Cursor&) { open_scope(sweep, {sweep.reader.place()}); }

/// Code is mended for what is pending after an instruction of a region. Deleting the last one is an edit too, so an
/// empty region gets one.
void choose_waits(Sweep& sweep, ShortKernel& kernel, bool inserts) {
  const size_t count = sweep.emitter.emitted().size();
  if (inserts && !kernel.settings.inserts) kernel.region_start = count;
  if (!inserts && kernel.stated && std::exchange(kernel.region_start, std::nullopt) == count) {
    attempt(sweep, [&] { sweep.emitter.emit(make_statement("s_nop", {0})); });
  }
  kernel.settings.inserts = inserts;
}

void leave_scope(Sweep& sweep) {
  sweep.names.end_scope(sweep.short_form.open_scopes.back().place);
  sweep.symbols.close_scope();
  sweep.short_form.open_scopes.pop_back();
  if (!sweep.kernel()) return;
  ShortKernel& kernel = *sweep.kernel();
  const ShortKernel::Scope& scope = kernel.scopes.back();
  for (const size_t keep : scope.keeps) attempt(sweep, [&] { end_keep(sweep, kernel.keeps[keep]); });
  for (const Register reg : scope.registers) kernel.release(reg);
  choose_waits(sweep, kernel, scope.outer.inserts);
  kernel.settings = scope.outer;
  kernel.scopes.pop_back();
}

void close_scope(Sweep& sweep, Cursor&) {
  const unsigned outermost = sweep.kernel() ? sweep.kernel()->depth : 0;
  if (sweep.symbols.depth() == outermost || sweep.short_form.open_scopes.back().is_implied) {
    fail(nullptr, "there is no .scope before this");
  }
  leave_scope(sweep);
}

void close_forgotten_scopes(Sweep& sweep, unsigned depth) {
  while (sweep.symbols.depth() > depth) {
    const auto [place, is_implied] = sweep.short_form.open_scopes.back();
    if (is_implied) give_up(nullptr, "a kernel cannot end inside a .for or a .func that it has opened");
    sweep.diagnostics.error({place}, "this .scope has no .end_scope");
    leave_scope(sweep);
  }
}

void close_kernel(Sweep& sweep, Cursor&);

void open_kernel(Sweep& sweep, Cursor& cursor) {
  if (sweep.kernel()) {
    attempt(sweep, [&] {
      fail(nullptr, fmt::format("kernel '{}' has no .end_kernel before this", sweep.kernel()->kernel.name));
    });
    close_kernel(sweep, cursor);
  }
  if (sweep.section().kind != Section::Kind::text) sweep.sections.select(".text");
  align(sweep, object::kernel_alignment);
  std::string name;
  const bool has_good_name = attempt(sweep, [&] {
    const char* at = cursor.position();
    name = cursor.name();
    define_label(sweep, sweep.symbols.global(name), at);
  });
  if (!has_good_name) cursor.rest();

  ShortKernel& kernel = *sweep.short_form.kernels.emplace_back(std::make_shared<ShortKernel>(sweep));
  sweep.short_form.open_kernel = &kernel;
  kernel.has_good_name = has_good_name;
  kernel.kernel = {.name = name,
                   .place = sweep.reader.place(),
                   .descriptor = default_descriptor(),
                   .entry = sweep.here(),
                   .first_instruction = sweep.emitter.emitted().size()};
  kernel.kernel.descriptor.compute_pgm_rsrc1 = isa::short_form_modes;
  begin_scope(sweep, cursor);
  kernel.depth = sweep.symbols.depth();
  emit_prologue(sweep);
}

std::array<uint32_t, 3> parse_group(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  std::array<uint32_t, 3> sizes{1, 1, 1};
  size_t dimensions = 0;
  do {
    sizes[dimensions++] = integer(sweep, cursor, 1, max_group_size, "a workgroup's size");
  } while (dimensions < 3 && cursor.accept(','));
  cursor.finish();
  const uint32_t volume = sizes[0] * sizes[1] * sizes[2];
  if (volume > max_group_size || sweep.unknown) {
    fail(at, fmt::format("a workgroup has at most {} work-items, not {}", max_group_size, volume));
  }
  return sizes;
}

void group(Sweep& sweep, Cursor& cursor) {
  ShortKernel& kernel = current_kernel(sweep);
  if (kernel.found.group) fail(nullptr, "this kernel already has its .group");
  if (!attempt(sweep, [&] { kernel.found.group = parse_group(sweep, cursor); })) cursor.rest();
  fix_group_size(sweep, kernel.found.group);
}

/// Reads one of two words, and tells whether it was the first.
bool choice(Cursor& cursor, std::string_view first, std::string_view second) {
  const std::string_view word = cursor.word();
  const std::string lower = lower_case(word);
  if (lower != first && lower != second) fail(word, fmt::format("expected '{}' or '{}'", first, second));
  return lower == first;
}

void denormals(Sweep& sweep, Cursor& cursor) {
  uint32_t& word = current_kernel(sweep).kernel.descriptor.compute_pgm_rsrc1;
  const uint32_t keep = isa::rsrc1::float_denorm_mode_32.put(isa::keep_denormals);
  const bool keeps = choice(cursor, "keep", "flush");
  word = keeps ? word | keep : word & ~keep;
  sweep.kernel()->found.flushes = !keeps;
}

void waits(Sweep& sweep, Cursor& cursor) {
  ShortKernel& kernel = current_kernel(sweep);
  choose_waits(sweep, kernel, choice(cursor, "auto", "manual"));
}

void translations(Sweep& sweep, Cursor& cursor) {
  current_kernel(sweep).settings.translates = choice(cursor, "on", "off");
}

void cooperative(Sweep& sweep, Cursor& cursor) {
  if (cursor.done()) {
    if (!sweep.kernel()) fail(nullptr, "outside .kernel and .end_kernel, this needs the name of a kernel");
    sweep.kernel()->kernel.cooperative = true;
    return;
  }
  const std::string_view name = cursor.name();
  sweep.memory.add(cost::table_entry + name.size());
  sweep.short_form.cooperative_kernels.emplace(name, sweep.reader.place());
}

void instruction_words(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  std::array<uint64_t, 4> words{};
  unsigned count = 0;
  do {
    words[count++] = integer(sweep, cursor, 0, UINT32_MAX, "a word");
  } while (count < words.size() && cursor.accept(','));
  if (count == 3) fail(at, "an instruction has 1, 2 or 4 words");
  sweep.emitter.emit_words({words[0] | words[1] << 32, 4 * count, words[2] | words[3] << 32});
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

/// A branch that gives a count of words has counted gfx9's instructions, so none of them may be translated.
void check_counted_branches(Sweep& sweep, const ShortKernel& kernel) {
  const auto end = [](const TranslatedCode& translation) { return translation.code.end; };
  for (const auto& [skipped, place] : kernel.counted_branches) {
    const auto first = std::ranges::upper_bound(kernel.translations, skipped.start, {}, end);
    if (first == kernel.translations.end() || first->code.start >= skipped.end) continue;
    sweep.diagnostics.error({place}, "this branch needs a label, since an instruction before its target is translated");
  }
}

void close_kernel(Sweep& sweep, Cursor&) {
  ShortKernel& state = current_kernel(sweep);
  close_forgotten_scopes(sweep, state.depth);
  const Value entry = state.kernel.entry;
  if (sweep.sections.index() != entry.section) sweep.sections.select(sweep.object.sections[entry.section].name);
  if (state.falls_through && !state.stated) attempt(sweep, [&] { sweep.emitter.emit({"s_endpgm"}); });
  emit_subroutines(sweep);
  if (state.stated) finish_stated_entry(sweep, state);
  leave_scope(sweep);
  sweep.short_form.open_kernel = nullptr;
  state.finish();
  check_counted_branches(sweep, state);
  if (!state.has_good_name) return;

  if (!state.stated) describe_arguments(state);
  sweep.symbols.global(state.kernel.name).size = sweep.here().number - entry.number;
  Kernel kernel = state.kernel;
  kernel.group = state.found.group;
  kernel.end_instruction = sweep.emitter.emitted().size();
  state.object_index = sweep.object.kernels.size();
  state.stated ? set_stated_counts(state, kernel)
               : set_register_counts(sweep.processor(), kernel, state.counts(state.next_free));
  emit_descriptor_aside(sweep, std::move(kernel));
}

}  // namespace

constexpr Directives short_form_directives = {
    {".kernel", open_kernel},
    {".end_kernel", close_kernel},
    {".group", group},
    {".denormals", denormals},
    {".waits", waits},
    {".cooperative", cooperative},
    {".translations", translations},
    {".inst", instruction_words},
    {".keep", keep_directive},
    {".scope", begin_scope},
    {".end_scope", close_scope},
};

void open_scope(Sweep& sweep, OpenScope scope, const Symbols::Names* own_names) {
  if (sweep.short_form.open_scopes.size() == max_nesting) {
    give_up(nullptr, fmt::format("scopes nest more than {} deep", max_nesting));
  }
  sweep.symbols.open_scope(own_names);
  sweep.short_form.open_scopes.push_back(scope);
  if (sweep.kernel()) sweep.kernel()->scopes.push_back({sweep.kernel()->settings});
}

void close_implied_scope(Sweep& sweep, unsigned depth) {
  if (sweep.kernel() && sweep.kernel()->depth > depth) {
    give_up(nullptr, "a kernel that starts in a .for must end there");
  }
  close_forgotten_scopes(sweep, depth + 1);
  leave_scope(sweep);
}

ShortKernel& current_kernel(Sweep& sweep) {
  if (!sweep.kernel()) fail(nullptr, "this directive belongs between .kernel and .end_kernel");
  return *sweep.kernel();
}

void mark_cooperative_kernels(Sweep& sweep) {
  std::map<std::string, Place>& named = sweep.short_form.cooperative_kernels;
  for (Kernel& kernel : sweep.object.kernels) kernel.cooperative |= named.erase(kernel.name) != 0;
  for (const auto& [name, at] : named) sweep.diagnostics.error({at}, fmt::format("there is no kernel '{}'", name));
}

void finish_short_form(Sweep& sweep) {
  if (!sweep.kernel()) return close_forgotten_scopes(sweep, 0);
  sweep.diagnostics.error({sweep.kernel()->kernel.place}, "this kernel has no .end_kernel");
  sweep.kernel()->finish();
}

}  // namespace gcnkit::as
