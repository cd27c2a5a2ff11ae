// A short kernel under `.prologue off`, as `gcnkit dis --short` writes them. Its code relies on where the hardware
// leaves things and where the arguments lie, so the source states those. The register counts and the metadata are
// derived.
#include <algorithm>
#include <bit>
#include <charconv>
#include <numeric>

#include <fmt/format.h>

#include "asm/analysis/step.hpp"
#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/kernels/amdhsa_kernel.hpp"
#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/object/format.hpp"

namespace gcnkit::as {
namespace {

constexpr int64_t most_argument_bytes = INT32_MAX;

ShortKernel& kernel_without_prologue(Sweep& sweep) {
  ShortKernel& kernel = current_kernel(sweep);
  if (!kernel.stated) fail(nullptr, "this needs '.prologue off' before it");
  return kernel;
}

void prologue_directive(Sweep& sweep, Cursor& cursor) {
  ShortKernel& state = current_kernel(sweep);
  if (const std::string_view word = cursor.word(); !equals_folded(word, "off")) fail(word, "expected 'off'");
  if (state.stated) fail(nullptr, "this kernel already has its '.prologue off'");
  if (!state.found.parameters.empty()) fail(nullptr, "this must come before .args");
  state.stated = std::make_shared<KernelBlock>(sweep, state.kernel, "");
  state.kernel.arguments.emplace();
  state.kernel.is_stated = true;
}

void descriptor_directive(Sweep& sweep, Cursor& cursor) {
  constexpr std::string_view derived[] = {"group_segment_fixed_size", "next_free_vgpr", "next_free_sgpr",
                                          "reserve_flat_scratch", "reserve_xnack_mask"};
  ShortKernel& state = kernel_without_prologue(sweep);
  do {
    const std::string_view word = cursor.word();
    if (std::ranges::count(derived, lower_case(word)) != 0) fail(word, "this is derived; .lds and .reserve add to it");
    cursor.expect('=');
    state.stated->read_setting(word, cursor);
  } while (cursor.accept(','));
}

void scratch_directive(Sweep& sweep, Cursor& cursor) {
  uint32_t& bytes = kernel_without_prologue(sweep).least_scratch;
  bytes = std::max<uint32_t>(bytes, integer(sweep, cursor, 0, INT32_MAX, "a size"));
}

void reserve_directive(Sweep& sweep, Cursor& cursor) {
  ShortKernel& state = current_kernel(sweep);
  do {
    const char* at = cursor.position();
    const Register reg = parse_register(sweep, cursor);
    if (!is_allocated(reg.file) || reg.variable != 0) fail(at, "expected registers by number, such as v[0:63]");
    const Processor& processor = sweep.processor();
    if ((reg.file == RegisterFile::agpr && !has(processor, Feature::agprs)) ||
        (reg.file == RegisterFile::sgpr && reg.first + reg.count > processor.addressable_sgprs())) {
      fail(at, fmt::format("{} has no {}", processor.name, spell(reg.part(reg.count - 1))));
    }
    state.add_raw(reg.file, bits_of(reg));
  } while (cursor.accept(','));
}

object::StatedValue parse_stated_value(Sweep& sweep, Cursor& cursor) {
  const auto number = [&] { return static_cast<uint32_t>(integer(sweep, cursor, 0, UINT32_MAX)); };
  if (cursor.peek() == '"') return cursor.string();
  if (cursor.accept('[')) {
    std::vector<uint32_t> list;
    while (!cursor.accept(']')) {
      if (!list.empty()) cursor.expect(',');
      list.push_back(number());
    }
    return list;
  }
  const Cursor start = cursor;
  if (const std::string word = lower_case(cursor.word()); word == "true" || word == "false") return word == "true";
  cursor = start;
  return number();
}

void metadata_directive(Sweep& sweep, Cursor& cursor) {
  Kernel& kernel = kernel_without_prologue(sweep).kernel;
  if (equals_folded(Cursor(cursor).rest(), "off")) {
    if (kernel.arguments && !kernel.arguments->empty()) fail(nullptr, "a kernel with .args has metadata");
    kernel.arguments.reset();
    cursor.rest();
    return;
  }
  do {
    const std::string_view word = cursor.name();
    const std::string key = lower_case(word);
    if (object::is_derived_key(key)) fail(word, "this is derived");
    cursor.expect('=');
    if (!kernel.stated_keys.emplace(key, parse_stated_value(sweep, cursor)).second) {
      fail(word, fmt::format("{} is given twice", word));
    }
    sweep.memory.add(cost::yaml_item * (1 + (cursor.at - start_of(word)) / 8));
  } while (cursor.accept(','));
}

/// Reads a type. Beside those of any kernel, there are `void*` and `bN`, for which the metadata names no type.
ArgumentInfo parse_placed_type(Cursor& cursor) {
  const Cursor start = cursor;
  std::string word = lower_case(cursor.word());
  const bool in_lds = word == "lds";
  if (in_lds) word = lower_case(cursor.word());
  if (word == "void") {
    cursor.expect('*');
    return {.kind = in_lds ? ArgumentInfo::Kind::dynamic_lds : ArgumentInfo::Kind::buffer, .size = in_lds ? 4U : 8U};
  }
  if (!in_lds && word.starts_with('b')) {
    uint32_t bits = 0;
    const auto [stop, error] = std::from_chars(&word[1], std::to_address(word.end()), bits);
    if (error != std::errc{} || *stop != '\0' || bits % 8 != 0) {
      fail(Cursor(start).position(), "expected 'b' and a number of bits that makes whole bytes, such as b96");
    }
    return {.size = bits / 8};
  }
  cursor = start;
  const Parameter typed = parse_parameter(cursor, "");
  return {.kind = typed.kind, .type_name = typed.type_name, .size = typed.size, .pointee_align = typed.pointee_align};
}

void parse_attribute(Sweep& sweep, Cursor& cursor, ArgumentInfo& argument) {
  const std::string_view word = cursor.word();
  const std::string key = lower_case(word);
  std::string* text = key == "type_name"    ? &argument.type_name
                      : key == "value_type" ? &argument.value_type
                      : key == "value_kind" ? &argument.value_kind
                                            : nullptr;
  if (text == nullptr && key != "pointee_align") {
    fail(word, "expected type_name, value_type, value_kind or pointee_align");
  }
  cursor.expect('=');
  if (text != nullptr) {
    *text = cursor.peek() == '"' ? cursor.string() : cursor.name();
    return;
  }
  argument.pointee_align = integer(sweep, cursor, 0, INT32_MAX, "an alignment");
  if (std::popcount(argument.pointee_align) > 1) fail(word, "this must be a power of 2");
}

/// Gives an argument its bytes: those from `offset`, or else the next ones after all that are taken.
void take_bytes(ShortKernel& state, ArgumentInfo& argument, std::optional<int64_t> offset, const char* at) {
  std::map<uint32_t, uint32_t>& taken = state.argument_bytes;
  const int64_t alignment = std::gcd(argument.size, 8U);
  const int64_t first = offset.value_or(taken.empty() ? 0 : align_up<int64_t>(taken.rbegin()->second, alignment));
  const int64_t end = first + argument.size;
  if (end > most_argument_bytes) fail(at, "this argument ends past 2 GiB");
  argument.offset = first;
  if (argument.size == 0) return;
  if (const auto next = taken.lower_bound(end); next != taken.begin() && std::prev(next)->second > first) {
    fail(at, fmt::format("this argument overlaps the one at offset {:#x}", std::prev(next)->first));
  }
  taken[first] = end;
}

void place_argument(Sweep& sweep, Cursor& cursor, ShortKernel& state) {
  const char* at = cursor.position();
  const std::string name(cursor.peek() == '"' ? cursor.string() : cursor.name());
  cursor.expect(':');
  Cursor lookahead = cursor;
  const bool is_hidden = equals_folded(lookahead.word(), "hidden");
  if (is_hidden) cursor = lookahead;
  ArgumentInfo argument = parse_placed_type(cursor);
  argument.name = is_hidden ? "" : name;
  argument.value_kind = is_hidden ? "hidden_" + name : object::value_kinds[static_cast<int>(argument.kind)];
  std::optional<int64_t> offset;
  if (cursor.accept('@')) offset = integer(sweep, cursor, 0, most_argument_bytes, "an offset");
  while (!cursor.done() && cursor.peek() != ',') parse_attribute(sweep, cursor, argument);
  take_bytes(state, argument, offset, at);

  // Metadata often repeats a name, such as "pad". The first keeps it.
  Symbol& symbol = sweep.symbols.at_depth(name + ".offset", state.depth);
  if (!sweep.symbols.is_defined(symbol)) declare(sweep, symbol, {.number = argument.offset}, at);
  sweep.memory.add(cost::argument + 2 * cost::name_byte * (cursor.at - at));
  state.kernel.arguments->push_back(std::move(argument));
}

/// Only a prologue could fill the built-in registers.
void refuse_builtins(Sweep& sweep, ShortKernel& state) {
  for (Symbol*& symbol : state.builtin_symbols) {
    if (symbol->value.reg && sweep.symbols.was_used(*symbol)) {
      sweep.diagnostics.error({state.kernel.place},
                              fmt::format("this kernel has no prologue, so it cannot use '{}'", symbol->name));
    }
    symbol = nullptr;
  }
}

}  // namespace

constexpr Directives no_prologue_directives = {
    {".prologue", prologue_directive}, {".descriptor", descriptor_directive}, {".metadata", metadata_directive},
    {".reserve", reserve_directive},   {".scratch", scratch_directive},
};

void place_arguments(Sweep& sweep, Cursor& cursor) {
  ShortKernel& state = kernel_without_prologue(sweep);
  if (!state.kernel.arguments) fail(nullptr, "a kernel under '.metadata off' has no .args");
  do {
    place_argument(sweep, cursor, state);
  } while (cursor.accept(','));
}

void finish_stated_entry(Sweep& sweep, ShortKernel& state) {
  refuse_builtins(sweep, state);
  attempt(sweep, [&] { state.stated->finish_entry_state(); });
  state.stated->combine_words([](uint32_t word, uint32_t more) { return word | more; });
  KernelDescriptor& descriptor = state.kernel.descriptor;
  descriptor.private_segment_fixed_size = std::max({descriptor.private_segment_fixed_size, state.least_scratch,
                                                    sweep.session.allocations[state.number].scratch_bytes});
  if (!state.argument_bytes.empty()) {
    descriptor.kernarg_size = std::max(descriptor.kernarg_size, state.argument_bytes.rbegin()->second);
  }
  const auto [sgprs, vgprs] = analysis::registers_at_launch(sweep.processor(), descriptor.compute_pgm_rsrc2);
  state.add_raw(RegisterFile::sgpr, bits_of({.count = sgprs.end}));
  state.add_raw(RegisterFile::vgpr, bits_of({.count = static_cast<uint16_t>(vgprs.end - vgprs.first)}));
  // No name may take a register that the code has by its other name.
  if (const auto first_agpr = state.stated->find("accum_offset")) {
    state.add_raw(RegisterFile::vgpr, state.found.raw.of(RegisterFile::agpr) << *first_agpr);
    state.add_raw(RegisterFile::agpr, state.found.raw.of(RegisterFile::vgpr) >> *first_agpr);
  }
}

void set_stated_counts(const ShortKernel& state, Kernel& kernel) {
  RegisterCounts used = state.counts(state.next_free);
  used.vcc = state.stated->get("reserve_vcc", 1) != 0;
  RegisterCounts allocated = used;
  // Code that reaches its AGPRs by the names of VGPRs needs them to stay where they start.
  if (const auto first_agpr = state.stated->find("accum_offset")) {
    allocated.vgprs = *first_agpr;
    allocated.agprs = std::max(used.agprs, used.vgprs - std::min(used.vgprs, *first_agpr));
  }
  set_register_counts(state.sweep.processor(), kernel, allocated);
  kernel.declared = used;
}

}  // namespace gcnkit::as
