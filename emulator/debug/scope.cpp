#include "emulator/debug/scope.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "emulator/debug/matrices.hpp"

namespace gcnkit::debug {
namespace {

using Found = std::optional<Value>;

Numbers for_each_lane(const Scope& scope, const auto& value_in) {
  Numbers numbers = integer_number(0);
  numbers.lanes = scope.lanes != 0 ? scope.lanes : scope.running_wave().lanes;
  numbers.codes.resize(wave_size);
  for (unsigned lane = 0; lane < wave_size; ++lane) numbers.codes[lane] = value_in(lane);
  return numbers;
}

const Group& running_group(const Scope& scope) {
  return scope.group != nullptr ? *scope.group : *scope.running_wave().group;
}

/// "v", "s" and "a" are whole files, which only serve to be indexed.
Found find_hardware_register(const Scope& scope, const std::string& name) {
  for (const analysis::Range pair : {analysis::vcc, analysis::exec}) {
    for (const analysis::Range range : {pair, analysis::range(pair.first), analysis::range(pair.first + 1)}) {
      if (name == analysis::name_of(range)) return Registers{range.first, unsigned{range.end} - range.first};
    }
  }
  if (name == "m0") return Registers{isa::reg::m0};
  if (name == "scc") return Registers{analysis::scc_number};
  if (name == "flat_scratch") return Registers{analysis::flat_scratch(scope.machine.source.processor()).first, 2};
  if (name.empty() || !StringRef("sva").contains(name[0])) return std::nullopt;
  const unsigned file_size = name[0] == 's' ? isa::reg::scalar_count : analysis::first_agpr - analysis::first_vgpr;
  unsigned index = 0;
  if (name.size() > 1 && (StringRef(name).drop_front().getAsInteger(10, index) || index >= file_size)) {
    return std::nullopt;
  }
  return Registers{checker::register_number(name[0], index), name.size() == 1 ? file_size : 1};
}

Found find_variable(const Scope& scope, StringRef name) {
  const SourceMap& source = scope.machine.source;
  if (name == "pc") {
    return integer_number(source.address_of(scope.running_wave().has_begun() ? scope.site : 0) - source.places.origin(),
                          true);
  }
  if (name == "line") return integer_number(source.statement_at(scope.site).location.line);
  if (name == "group" || name == "workgroup") return integer_number(running_group(scope).number);
  if (name == "wave") return integer_number(scope.running_wave().index);
  if (name == "lane") return for_each_lane(scope, [](unsigned lane) { return lane; });
  if (name.size() == 1 && StringRef("ABCD").contains(name[0])) return matrix_operand(scope, name[0]);
  size_t number = scope.history.size();
  if (!name.empty() && name.getAsInteger(10, number)) return std::nullopt;
  if (number == 0 || number > scope.history.size()) refuse("there is no value ${} yet", name.str());
  return scope.history[number - 1];
}

/// The short form's built-in names, which serve here for any kernel.
Found find_built_in(const Scope& scope, StringRef name) {
  const cpu::Dispatch& dispatch = scope.machine.dispatch;
  if (name == "group_size") return integer_number(dispatch.group.volume());
  const auto [stem, letter] = name.rsplit('_');
  const size_t axis = letter.size() == 1 ? StringRef("xyz").find(letter) : StringRef::npos;
  if (axis == StringRef::npos) return std::nullopt;
  if (stem == "group_size") return integer_number(dispatch.group[axis]);
  if (stem == "grid_size") return integer_number(dispatch.grid[axis]);
  if (stem == "group_count") return integer_number(scope.machine.group_counts[axis]);
  if (stem != "group_id" && stem != "local_id" && stem != "global_id") return std::nullopt;
  const auto id = detail::group_id_of(running_group(scope).number, scope.machine.group_counts);
  if (stem == "group_id") return integer_number(id[axis]);
  const auto size = [&](unsigned each) {
    return std::min(dispatch.group[each], dispatch.grid[each] - id[each] * dispatch.group[each]);
  };
  const uint64_t first = stem == "global_id" ? uint64_t{id[axis]} * dispatch.group[axis] : 0;
  const unsigned wave = scope.future_wave != none ? scope.future_wave : scope.running_wave().index;
  return for_each_lane(scope, [&](unsigned lane) {
    return first + detail::group_id_of(wave * wave_size + lane, {size(0), size(1), size(2)})[axis];
  });
}

const Type* declared_type(const Scope& scope, const ArgumentInfo& argument) {
  auto scalar = parse_scalar_type(argument.type_name);
  if (!scalar) scalar = parse_scalar_type(argument.value_type);
  const bool fits = argument.kind == ArgumentInfo::Kind::value && scalar && size_of(*scalar) == argument.size;
  return fits ? find_type(name_of(*scalar), scope.machine.source.processor()) : nullptr;
}

/// "arg2" is the third argument, whatever its own name.
const ArgumentInfo* find_argument(const Scope& scope, StringRef name) {
  const auto& arguments = scope.machine.source.kernel().arguments;
  const auto named = std::ranges::find(arguments, std::string_view(name), &ArgumentInfo::name);
  size_t position = named - arguments.begin();
  if (named == arguments.end() && (!name.consume_front("arg") || name.getAsInteger(10, position))) return nullptr;
  return position < arguments.size() ? &arguments[position] : nullptr;
}

Found argument_as_given(const Scope& scope, StringRef name) {
  const ArgumentInfo* argument = find_argument(scope, name);
  const auto bytes = scope.machine.dispatch.arguments;
  if (argument == nullptr || argument->size == 0 || uint64_t{argument->offset} + argument->size > bytes.size()) {
    return std::nullopt;
  }
  const Type* type = declared_type(scope, *argument);
  const unsigned bits = argument->size == 8 ? 64 : argument->size % 4 == 0 ? 32 : 8;
  Numbers numbers{.type = type != nullptr ? type : &type_of(Type::Kind::unsigned_integer, bits),
                  .reads_best_in_hex = type == nullptr && bits == 64};
  unpack(bytes.subspan(argument->offset, argument->size), *numbers.type, numbers.codes);
  numbers.count = numbers.codes.size();
  return numbers;
}

Found find_array(const Scope& scope, StringRef name) {
  for (const NamedArray& array : scope.machine.arrays) {
    const bool by_position =
        array.position != none && name.starts_with("arg") && name.drop_front(3) == std::to_string(array.position);
    if (array.name == name || by_position) return Array(array);
    if (name.ends_with(".size") && name.drop_back(5) == array.name) return integer_number(array.bytes());
  }
  return std::nullopt;
}

Numbers value_of(const SourceFacts::Constant& constant) {
  const auto* whole = std::get_if<int64_t>(&constant.value);
  return whole != nullptr ? integer_number(*whole) : real_number(std::get<double>(constant.value));
}

Found find_symbol(const Scope& scope, StringRef name) {
  const SourceMap& source = scope.machine.source;
  if (const auto* constant = source.find_constant(name, scope.site, scope.level)) return value_of(*constant);
  if (const auto addresses = source.addresses_of(name); !addresses.empty()) {
    const bool is_code = source.code.find(addresses[0]) != nullptr || addresses[0] == source.places.origin();
    return integer_number(addresses[0] + (is_code ? -source.places.origin() : scope.machine.dispatch.image_address),
                          true);
  }
  if (name == "lds") {
    return Array{0, &dword_type(), {scope.machine.dispatch.lds_bytes / 4}};
  }
  if (name != "inf" && name != "nan") return std::nullopt;
  return real_number(name == "inf" ? INFINITY : NAN);
}

/// What the next instruction to compute with a register takes it for, if that is a real.
const Type* type_at_next_use(const SourceMap& source, uint32_t writer, unsigned number) {
  constexpr size_t furthest = 2048;
  const analysis::Range range = analysis::range(number);
  for (size_t i = writer + size_t{1}; i < std::min(writer + furthest, source.code.sites().size()); ++i) {
    const analysis::Step& step = source.site(i).step;
    const bool only_copies = source.site(i).instruction.name() == "v_mov_b32";
    if (step.reads_from(range) && !only_copies) {
      if (step.is(analysis::is::matrix)) return matrix_type_of(source, source.site(i), number);
      if (!step.has(Trait::float_sources) || step.has(Trait::one_float_source, Trait::scales_by_exponent)) {
        return nullptr;
      }
      const bool widens = step.has(Trait::f32_result) && !step.has(Trait::uses_f16, Trait::uses_f64);
      const unsigned bits = step.has(Trait::only_16_bits)                                               ? 16
                            : step.has(Trait::uses_f64) && step.reads[0].end - step.reads[0].first == 2 ? 64
                            : widens || step.has(Trait::compares)                                       ? 32
                                                                                                        : 0;
      return bits != 0 ? &type_of(Type::Kind::real, bits) : nullptr;
    }
    if (step.writes_to(range)) break;
  }
  return nullptr;
}

}  // namespace

Numbers integer_number(int64_t value, bool reads_best_in_hex) {
  static const Type& type = type_of(Type::Kind::signed_integer, 64);
  return {.type = &type,
          .codes = {static_cast<uint64_t>(value)},
          .is_computed = true,
          .reads_best_in_hex = reads_best_in_hex};
}

Numbers real_number(double value) {
  return {.type = &type_of(Type::Kind::real, 64), .codes = {std::bit_cast<uint64_t>(value)}, .is_computed = true};
}

Value Scope::look_up(StringRef written) const {
  StringRef name = written;
  const bool has_dollar = name.consume_front("$");
  if (const Found variable = has_dollar ? find_variable(*this, name) : std::nullopt) return *variable;
  const RegisterName* named = machine.source.find_name(name, site, level);
  const auto* constant = named != nullptr && !has_dollar ? machine.source.find_constant(name, site, level) : nullptr;
  const auto place_of = [](const SourceFacts::Extent& extent) { return std::pair(extent.scope, extent.begin); };
  if (constant != nullptr && constant->extent.begin <= machine.source.address_of(site) &&
      place_of(constant->extent) > place_of(named->extent)) {
    return value_of(*constant);
  }
  const bool is_kernels = named == nullptr || machine.source.is_outermost(*named);
  if (const Found array = is_kernels && !has_dollar ? find_array(*this, name) : std::nullopt) return *array;
  const bool runs = wave != nullptr && wave->has_begun();
  const RegisterName* usurper = named != nullptr && runs ? usurper_of(*named) : nullptr;
  const ArgumentInfo* argument = is_kernels ? find_argument(*this, name) : nullptr;
  const bool is_loaded = named != nullptr && runs &&
                         (argument == nullptr || machine.origin_of(*wave, registers_of(*named).first).site != none);
  if (is_loaded && usurper == nullptr) {
    const Type* type = argument != nullptr ? declared_type(*this, *argument) : nullptr;
    return Registers{registers_of(*named).first, named->count,
                     type != nullptr && (type->bits >= 32 || type->is_real()) ? type : nullptr};
  }
  if (const Found given = is_kernels ? argument_as_given(*this, name) : std::nullopt) return *given;
  if (const Found built_in = is_kernels ? find_built_in(*this, name) : std::nullopt) return *built_in;
  if (usurper != nullptr) {
    refuse("'{}' is not live here: its register {} holds {}'{}'", named->name, analysis::name_of(registers_of(*named)),
           usurper->name == named->name ? "another " : "", usurper->name);
  }
  if (named != nullptr) running_wave();
  if (const Found symbol = has_dollar ? std::nullopt : find_symbol(*this, name)) return *symbol;
  if (const Found raw = find_hardware_register(*this, name.lower())) return *raw;
  if (const Found array = find_array(*this, name)) return *array;
  refuse("no register, buffer, LDS array or symbol is called '{}' here", written.str());
}

bool Scope::is_known_ahead(StringRef name) const {
  if (name == "$group" || name == "$workgroup") return true;
  const bool is_built_in = name.starts_with("group_id_") || name.starts_with("group_count_");
  const RegisterName* named = machine.source.find_name(name, site, level);
  if (name.starts_with("global_id_")) return named == nullptr && find_argument(*this, name) == nullptr;
  if (is_built_in) {
    return named == nullptr || (machine.source.is_outermost(*named) && !machine.source.is_ever_written(name));
  }
  // One with several values may differ between the places of a breakpoint.
  const auto& constants = machine.source.places.facts.constants;
  const auto found = constants.find(std::string_view(name));
  const auto is_alike = [&](const auto& each) { return each.value == found->second.front().value; };
  return named == nullptr && found != constants.end() && std::ranges::all_of(found->second, is_alike);
}

const RegisterName* Scope::usurper_of(const RegisterName& name) const {
  const RegisterName* usurper = nullptr;
  for (unsigned number = registers_of(name).first; number < registers_of(name).end; ++number) {
    const uint32_t writer = machine.origin_of(*wave, number).site;
    usurper = writer != none ? machine.source.name_written(writer, number) : nullptr;
    if (usurper == nullptr || name.variable == 0 || usurper->variable == name.variable) return nullptr;
  }
  return usurper;
}

const Wave& Scope::running_wave() const {
  if (wave == nullptr) throw NoWave("no wave is running, so there are no registers");
  if (!wave->has_begun()) throw NoWave(fmt::format("{} has not begun", machine.name_of(*wave)));
  return *wave;
}

uint64_t Scope::active_among(uint64_t some) const {
  return wave != nullptr && wave->has_begun() ? some & wave->exec() : some;
}

const Type* Scope::evident_type(const Registers& registers) const {
  const Wave::Origin& origin = machine.origin_of(running_wave(), registers.first);
  const Type* type = origin.type;
  if (type == nullptr && origin.site != none) type = type_at_next_use(machine.source, origin.site, registers.first);
  return type != nullptr && 32 * registers.count % type->bits == 0 ? type : nullptr;
}

Numbers Scope::read(const Registers& registers) const {
  const Wave& holder = running_wave();
  Numbers numbers{registers.type != nullptr ? registers.type : evident_type(registers)};
  const bool is_half_of_mask = registers.first - isa::reg::vcc < 2 || registers.first - isa::reg::exec < 2;
  const bool is_scalar_pair = !registers.are_vectors() && registers.count == 2;
  if (registers.type == nullptr && (numbers.type == nullptr || !numbers.type->is_real()) &&
      (is_scalar_pair || is_half_of_mask)) {
    numbers = {.type = &type_of(Type::Kind::unsigned_integer, is_scalar_pair ? 64 : 32), .reads_best_in_hex = true};
  }
  if (numbers.type == nullptr) numbers.type = &type_of(Type::Kind::signed_integer, 32);
  // One register stands for its pair, if the type needs that.
  std::vector<std::span<const uint32_t>> rows;
  for (unsigned i = 0; i < std::max(registers.count, numbers.type->bits / 32); ++i) {
    rows.push_back(machine.lanes_of(holder, registers.first + i));
  }
  if (registers.are_vectors()) {
    numbers.lanes = registers.lanes != 0 ? registers.lanes : lanes != 0 ? lanes : holder.lanes;
  }
  numbers.count = 32 * rows.size() / numbers.type->bits;
  numbers.codes.reserve(numbers.count * rows[0].size());
  std::vector<uint32_t> dwords(rows.size());
  for (size_t lane = 0; lane < rows[0].size(); ++lane) {
    std::ranges::transform(rows, dwords.begin(), [&](const auto& row) { return row[std::min(lane, row.size() - 1)]; });
    unpack(std::as_bytes(std::span(dwords)), *numbers.type, numbers.codes);
  }
  return numbers;
}

Table Scope::read(const Array& array, std::span<const uint64_t> corner) const {
  const auto bytes = machine.memory(array.address, std::max<uint64_t>(array.bytes(), array.shape.empty()), group);
  Table table{array.type, {corner.begin(), corner.end()}};
  const uint64_t row_length = corner.empty() ? 1 : corner.back(), total = volume_of(corner);
  for (uint64_t row = 0; table.codes.size() < total; ++row) {
    uint64_t element = 0;
    for (uint64_t axis = corner.size(), stride = 1, rest = row; axis-- > 1; rest /= corner[axis - 1]) {
      stride *= array.shape[axis];
      element += rest % corner[axis - 1] * stride;
    }
    unpack(bytes.subspan(element * array.type->bits / 8, (row_length * array.type->bits + 7) / 8), *array.type,
           table.codes);
    table.codes.resize((row + 1) * row_length);
  }
  return table;
}

Numbers Scope::numbers_of(const Value& value) const {
  if (const auto* numbers = std::get_if<Numbers>(&value)) return *numbers;
  if (const auto* registers = std::get_if<Registers>(&value)) return read(*registers);
  const auto* array = std::get_if<Array>(&value);
  if (array == nullptr) refuse("that is a matrix; choose an element, as in $A[0][1]");
  if (!array->shape.empty()) return integer_number(array->address, !is_in_lds(array->address));
  return {array->type, read(*array, {}).codes};
}

int64_t Scope::integer_of(const Value& value) const {
  const Numbers numbers = numbers_of(value);
  if (numbers.type->is_real() || numbers.count != 1) refuse("a whole number is needed here");
  const uint64_t active = active_among(numbers.lanes) != 0 ? active_among(numbers.lanes) : numbers.lanes;
  const uint64_t code = numbers.at(std::countr_zero(active) % wave_size);
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    if ((active >> lane & 1) != 0 && numbers.at(lane) != code) {
      refuse("one number is needed here, but the lanes differ");
    }
  }
  return numbers.type->integer_of(code);
}

uint64_t Scope::address_in(const Value& value) const {
  if (const auto* array = std::get_if<Array>(&value)) return array->address;
  Numbers numbers = numbers_of(as_address(value));
  if (const uint64_t active = active_among(numbers.lanes); active != 0) numbers.lanes = active;
  numbers.lanes &= -numbers.lanes;
  return integer_of(numbers);
}

Value as_address(Value value) {
  if (auto* registers = std::get_if<Registers>(&value); registers != nullptr && registers->count <= 2) {
    registers->type = &type_of(Type::Kind::unsigned_integer, 32 * registers->count);
  }
  return value;
}

}  // namespace gcnkit::debug
