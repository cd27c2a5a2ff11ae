// The directives that declare names: .args, .lds, .vgpr, .sgpr, .agpr and .alias.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/object/value_types.hpp"

namespace gcnkit::as {
namespace {

using object::lds_array_alignment;
using object::ValueType;

const ValueType& find_type(std::string_view word) {
  const auto* type = std::ranges::find(object::value_types, lower_case(word), &ValueType::name);
  if (type == std::end(object::value_types)) {
    fail(word, "expected a type: i8, u8, i16, u16, i32, u32, i64, u64, f16, f32 or f64");
  }
  return *type;
}

std::string_view new_name(Cursor& cursor) {
  if (!starts_name(cursor.peek())) fail(cursor.at, "expected a name");
  const std::string_view word = cursor.word();
  if (is_reserved_register_name(word)) fail(word, fmt::format("'{}' is reserved; choose another name", word));
  return word.substr(0, word.find(Symbols::depth_mark));
}

/// Declares a name whose declaration was refused, so that its uses add no errors of their own.
void declare_faulty(Sweep& sweep, Symbol& symbol) {
  if (sweep.symbols.is_defined(symbol)) return;
  sweep.symbols.define(symbol, {.missing = &sweep.symbols.faulty}, Symbol::Kind::variable, sweep.reader.place());
}

/// Moves to the comma that ends a declaration.
void skip_declaration(Cursor& cursor) {
  for (int depth = 0; !cursor.done() && (depth > 0 || *cursor.at != ','); ++cursor.at) {
    depth += *cursor.at == '(' ? 1 : *cursor.at == ')' ? -1 : 0;
  }
}

/// Reads "NAME ..., NAME ...". A mistake spoils only its own name, and one in the directive as a whole is told once.
template <class Check, class Declare, class Spoil>
void read_declarations(Sweep& sweep, Cursor& cursor, Check check, Declare declare_one, Spoil spoil) {
  const bool is_allowed = attempt(sweep, check);
  for (bool has_more = true; has_more;) {
    const Cursor start = cursor;
    if (!is_allowed || !attempt(sweep, [&] { declare_one(new_name(cursor)); }) || sweep.unknown) {
      cursor = start;
      if (starts_name(cursor.peek())) spoil(cursor.word());
      skip_declaration(cursor);
    } else if (!cursor.done() && cursor.peek() != ',') {
      attempt(sweep, [&] { cursor.expect(','); });
      if (starts_name(cursor.peek())) continue;
      skip_declaration(cursor);
    }
    has_more = cursor.accept(',');
  }
}

void declare_argument(Sweep& sweep, Cursor& cursor, std::string_view name) {
  ShortKernel& kernel = *sweep.kernel();
  std::vector<Parameter>& parameters = kernel.found.parameters;
  cursor.expect(':');
  Parameter parameter = parse_parameter(cursor, name);
  parameter.offset =
      parameters.empty() ? 0 : align_up(parameters.back().offset + parameters.back().size, parameter.size);
  const size_t index = parameters.size();
  const bool planned = index < kernel.parameter_registers.size() && kernel.plan.parameters[index] == parameter;
  const Register reg =
      planned ? kernel.parameter_registers[index] : kernel.allocate(RegisterFile::sgpr, (parameter.size + 3) / 4);
  declare(sweep, sweep.symbols.at_depth(name, kernel.depth), {.reg = reg}, start_of(name));
  kernel.name(name, reg);
  sweep.memory.add(cost::argument + 2 * cost::name_byte * name.size());
  parameters.push_back(std::move(parameter));
}

void arguments(Sweep& sweep, Cursor& cursor) {
  if (sweep.kernel() && sweep.kernel()->stated) return place_arguments(sweep, cursor);
  read_declarations(
      sweep, cursor, [&] { current_kernel(sweep); },
      [&](std::string_view name) { declare_argument(sweep, cursor, name); },
      [&](std::string_view name) {
        declare_faulty(sweep, sweep.symbols.at_depth(name, sweep.kernel() ? sweep.kernel()->depth : 0));
      });
}

uint32_t lds_alignment(uint64_t bytes, const ValueType& type) {
  if (bytes >= lds_array_alignment) return lds_array_alignment;
  return bytes >= sizeof(uint64_t) ? sizeof(uint64_t) : type.size;
}

Symbol& size_symbol(Sweep& sweep, std::string_view array) {
  return sweep.symbols.at_depth(fmt::format("{}.size", array), sweep.symbols.depth_for(array));
}

/// Reads what follows "@", for code that has an array's offset as a number.
uint32_t stated_lds_offset(Sweep& sweep, Cursor& cursor, std::string_view name, uint32_t used) {
  const auto offset = static_cast<uint32_t>(integer(sweep, cursor, 0, sweep.processor().max_lds_bytes(), "an offset"));
  if (offset < used) {
    fail(name, fmt::format("the code expects '{}' at offset {}, but the LDS that is declared before it ends at {}",
                           name, offset, used));
  }
  return offset;
}

void declare_lds(Sweep& sweep, Cursor& cursor, std::string_view name) {
  ShortKernel& kernel = *sweep.kernel();
  uint32_t& used = kernel.kernel.descriptor.group_segment_fixed_size;
  if (kernel.dynamic_lds) {
    fail(name, fmt::format("this would overlap '{}', whose size the launch gives; write that size between its "
                           "brackets, or 0 if the launch gives none",
                           *kernel.dynamic_lds));
  }
  cursor.expect(':');
  const ValueType& type = find_type(cursor.word());
  uint64_t bytes = type.size;
  std::vector<uint32_t> shape;
  bool is_dynamic = false;
  while (cursor.accept('[')) {
    is_dynamic |= shape.empty() && cursor.peek() == ']';
    shape.push_back(shape.empty() && is_dynamic ? 0 : integer(sweep, cursor, 0, INT32_MAX, "an array's length"));
    bytes = std::min<uint64_t>(bytes * shape.back(), INT32_MAX);
    cursor.expect(']');
  }
  const uint32_t offset = cursor.accept('@')
                              ? stated_lds_offset(sweep, cursor, name, used)
                              : align_up(used, is_dynamic ? lds_array_alignment : lds_alignment(bytes, type));
  if (sweep.unknown) return;
  if (const Processor& processor = sweep.processor(); offset + bytes > processor.max_lds_bytes()) {
    fail(name, fmt::format("this takes the kernel's LDS to {} bytes, and {} gives a workgroup {}", offset + bytes,
                           processor.name, processor.max_lds_bytes()));
  }
  declare(sweep, sweep.symbols.local(name), {.number = offset}, start_of(name));
  used = offset + bytes;
  if (is_dynamic) {
    kernel.dynamic_lds = name;
    return;
  }
  declare(sweep, size_symbol(sweep, name), {.number = static_cast<int64_t>(bytes)}, start_of(name));
  if (SourceFacts* facts = sweep.session.options.facts) {
    facts->kernels[kernel.kernel.name].lds_arrays[offset] = {std::string(name), used - offset, std::string(type.name),
                                                             shape};
  }
}

void lds(Sweep& sweep, Cursor& cursor) {
  read_declarations(
      sweep, cursor, [&] { current_kernel(sweep); }, [&](std::string_view name) { declare_lds(sweep, cursor, name); },
      [&](std::string_view name) {
        declare_faulty(sweep, sweep.symbols.local(name));
        declare_faulty(sweep, size_symbol(sweep, name));
      });
}

void declare_registers(Sweep& sweep, Cursor& cursor, std::string_view name, RegisterFile file) {
  // A call protects its arguments from the names that it can see in the macro's body. This is any other.
  if (const Symbol& outer = sweep.symbols.find(name); sweep.symbols.is_defined(outer) &&
                                                      outer.scope != sweep.symbols.scope() &&
                                                      sweep.reader.was_passed(name, sweep.symbols.depth())) {
    fail(name, fmt::format("this would hide the '{}' that was passed to the macro; choose another name", name));
  }
  unsigned count = 1;
  if (cursor.accept('[')) {
    count = integer(sweep, cursor, 1, max_registers, "the number of registers");
    cursor.expect(']');
  }
  if (sweep.unknown) return;
  ShortKernel& kernel = *sweep.kernel();
  const Register reg = kernel.allocate(file, count, start_of(name));
  kernel.scopes[sweep.symbols.depth_for(name) - kernel.depth].registers.push_back(reg);
  declare(sweep, sweep.symbols.local(name), {.reg = reg}, start_of(name));
  kernel.name(name, reg);
}

template <RegisterFile file>
void registers(Sweep& sweep, Cursor& cursor) {
  const auto check = [&] {
    current_kernel(sweep);
    if (file == RegisterFile::agpr && !has(sweep.processor(), Feature::agprs)) {
      fail(nullptr, fmt::format("{} has no AGPRs", sweep.processor().name));
    }
  };
  read_declarations(
      sweep, cursor, check, [&](std::string_view name) { declare_registers(sweep, cursor, name, file); },
      [&](std::string_view name) { declare_faulty(sweep, sweep.symbols.local(name)); });
}

void alias(Sweep& sweep, Cursor& cursor) {
  const std::string_view name = new_name(cursor);
  Symbol& symbol = sweep.symbols.local(name);
  // A label cannot be set again, and declaring it reports that.
  const bool is_label = sweep.symbols.is_defined(symbol) && symbol.kind == Symbol::Kind::label;
  if (is_label) declare(sweep, symbol, {}, start_of(name));
  const bool is_sound = attempt(sweep, [&] {
    cursor.expect(',');
    const char* at = cursor.position();
    const Register reg = parse_register(sweep, cursor);
    if (!reg) fail(at, "expected a register");
    sweep.symbols.define(symbol, {.reg = reg}, Symbol::Kind::variable, sweep.reader.place());
  });
  if (is_sound) return;
  declare_faulty(sweep, symbol);
  cursor.rest();
}

}  // namespace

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

constexpr Directives declaration_directives = {
    {".args", arguments},
    {".lds", lds},
    {".vgpr", registers<RegisterFile::vgpr>},
    {".sgpr", registers<RegisterFile::sgpr>},
    {".agpr", registers<RegisterFile::agpr>},
    {".alias", alias},
};

unsigned size_of_type(std::string_view name) {
  const auto* type = std::ranges::find(object::value_types, name, &ValueType::name);
  return type == std::end(object::value_types) ? 0 : type->size;
}

}  // namespace gcnkit::as
