#include "arguments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <gcnkit/error.hpp>

namespace gcnkit::python {
namespace {

struct Struct {
  nb::dict members;
  uint32_t align;
};

std::optional<DeclaredType> type_of(const ArgumentInfo* parameter) {
  return parameter != nullptr ? declared_type(*parameter) : std::nullopt;
}

void check_type(const ElementType* given, const ArgumentInfo* parameter) {
  const std::optional<DeclaredType> declared = type_of(parameter);
  if (given == nullptr || !declared || declared->admits(given->storage)) return;
  throw Error(fmt::format("holds {}, but the kernel declares {}", given->name, name_of(declared->element)));
}

Argument value_of(std::span<const std::byte> bytes, std::optional<ScalarType> type = std::nullopt) {
  return Argument::Value{{bytes.begin(), bytes.end()}, type};
}

/// A number takes the type that the kernel declares, or else the size, or else 32 bits.
Argument number_argument(nb::handle number, const ArgumentInfo* parameter) {
  if (parameter != nullptr && parameter->kind == ArgumentInfo::Kind::buffer) {
    throw Error("is a number, where the kernel takes a pointer; pass an array, a Buffer or None");
  }
  const std::optional<DeclaredType> declared = type_of(parameter);
  const ScalarType* type = declared ? &declared->element : nullptr;
  const size_t size = parameter != nullptr ? std::clamp(parameter->size, 1U, 8U) : 4;
  const bool takes_integer = type != nullptr && !is_float(*type);
  if (takes_integer && PyFloat_Check(number.ptr())) {
    throw Error(fmt::format("is a float, but the kernel declares {}", name_of(*type)));
  }
  if (type != nullptr ? !takes_integer : PyFloat_Check(number.ptr())) {
    const double wide = nb::cast<double>(nb::float_(number));
    if (size == 8) return wide;
    const auto half = static_cast<_Float16>(wide);
    const auto single = static_cast<float>(wide);
    if (std::isfinite(wide) && !std::isfinite(size == 2 ? static_cast<float>(half) : single)) {
      throw Error("is out of range");
    }
    return size == 2 ? value_of(std::as_bytes(std::span(&half, 1)), ScalarType::f16) : single;
  }
  // Where no type is declared, the number may be meant as signed or as unsigned.
  const bool is_signed = takes_integer && is_signed_integer(*type);
  const nb::int_ integer(number);
  const uint64_t most = UINT64_MAX >> (64 - 8 * size);
  const int64_t least = takes_integer && !is_signed ? 0 : -static_cast<int64_t>(most / 2) - 1;
  if (integer < nb::int_(least) || integer > nb::int_(is_signed ? most / 2 : most)) {
    throw Error(fmt::format("is {}, which is out of range", nb::str(integer).c_str()));
  }
  const uint64_t bits = PyLong_AsUnsignedLongLongMask(integer.ptr());
  return value_of(std::as_bytes(std::span(&bits, 1)).first(size));
}

/// NumPy's scalars keep their type. Bytes and the structures of ctypes have none.
Argument value_argument(nb::handle value) {
  const bool is_numpy = nb::hasattr(value, "dtype");
  const auto bytes = is_numpy ? nb::cast<nb::bytes>(value.attr("tobytes")()) : nb::bytes(value);
  std::optional<ScalarType> type;
  if (is_numpy && value.attr("dtype").attr("names").is_none()) {
    const ElementType& element = ElementType::named(nb::cast<std::string>(value.attr("dtype").attr("name")));
    if (element.bytes() == size_of(element.storage)) type = element.storage;
  }
  return value_of({static_cast<const std::byte*>(bytes.data()), bytes.size()}, type);
}

/// NumPy's scalars and records look like its arrays, DLPack included, but lack __array_function__. Those of ctypes
/// have no length.
bool is_by_value(nb::handle value, const ArgumentInfo* parameter) {
  if (nb::isinstance<nb::bytes>(value)) return parameter == nullptr || parameter->kind != ArgumentInfo::Kind::buffer;
  if (PyObject_CheckBuffer(value.ptr()) == 0 || nb::hasattr(value, "__array_function__")) return false;
  return nb::hasattr(value, "__array_interface__") || !nb::hasattr(value, "__len__");
}

uint32_t bytes_of(const Argument& argument) {
  if (const auto* value = std::get_if<Argument::Value>(&argument.content)) return value->bytes.size();
  return std::holds_alternative<Lds>(argument.content) ? sizeof(uint32_t) : sizeof(uint64_t);
}

uint32_t aligned(uint32_t offset, uint32_t alignment) { return (offset + alignment - 1) / alignment * alignment; }

}  // namespace

std::string LaunchArguments::Place::name() const {
  if (!member.empty()) return fmt::format("member {} of argument {}", member, position);
  if (parameter == nullptr || parameter->name.empty()) return fmt::format("argument {}", position);
  return fmt::format("argument {} ('{}')", position, parameter->name);
}

LaunchArguments::LaunchArguments(const Device& device, const KernelInfo& kernel, const nb::args& values)
    : device_(device), kernel_(kernel) {
  const bool has_struct =
      std::any_of(values.begin(), values.end(), [](nb::handle each) { return nb::isinstance<Struct>(each); });
  const auto is_given = [](const ArgumentInfo& each) { return each.kind != ArgumentInfo::Kind::hidden; };
  auto next = kernel.arguments.begin();
  uint32_t end = 0;
  for (size_t position = 0; position < values.size(); ++position) {
    next = std::find_if(next, kernel.arguments.end(), is_given);
    const Place place{.position = position, .parameter = next != kernel.arguments.end() ? &*next++ : nullptr};
    if (nb::isinstance<Struct>(values[position])) {
      end = add_struct(values[position], place, place.parameter != nullptr ? place.parameter->offset : aligned(end, 8));
      continue;
    }
    add(values[position], place);
    if (!has_struct) continue;
    // Once an argument has an offset, the library checks none against the metadata.
    Argument& added = arguments_.back();
    if (place.parameter != nullptr && bytes_of(added) != place.parameter->size) {
      throw Error(
          fmt::format("{} of kernel '{}' must have {} bytes", place.name(), kernel.name, place.parameter->size));
    }
    added.offset = place.parameter != nullptr ? place.parameter->offset : aligned(end, std::gcd(bytes_of(added), 8U));
    end = *added.offset + bytes_of(added);
  }
}

uint32_t LaunchArguments::add_struct(nb::handle members, const Place& place, uint32_t start) {
  const auto& layout = nb::cast<const Struct&>(members);
  uint32_t end = start;
  for (const auto [name, value] : layout.members) {
    add(value, {.position = place.position, .member = nb::repr(name).c_str()});
    const uint32_t size = bytes_of(arguments_.back());
    arguments_.back().offset = start + aligned(end - start, std::max(std::gcd(size, 8U), layout.align));
    end = *arguments_.back().offset + size;
  }
  return end;
}

void LaunchArguments::add(nb::handle value, const Place& place) try {
  // NumPy's float64 is also a Python float. Where nothing is declared, it keeps its size as other scalars do.
  if (PyLong_Check(value.ptr()) ||
      (place.parameter != nullptr ? PyFloat_Check(value.ptr()) : PyFloat_CheckExact(value.ptr()))) {
    arguments_.push_back(number_argument(value, place.parameter));
  } else if (value.is_none()) {
    arguments_.emplace_back(nullptr);
  } else if (nb::isinstance<DeviceArray>(value)) {
    const auto& array = nb::cast<const DeviceArray&>(value);
    check_type(array.type, place.parameter);
    arguments_.emplace_back(array.buffer);
  } else if (nb::isinstance<Lds>(value)) {
    arguments_.emplace_back(nb::cast<Lds>(value));
  } else if (is_by_value(value, place.parameter)) {
    arguments_.push_back(value_argument(value));
  } else if (auto array = ForeignArray::of(value, device_, &followed_)) {
    check_type(array->type, place.parameter);
    arrays_.push_back({*std::move(array), arguments_.size(), place});
    arguments_.emplace_back(nullptr);  // lend() puts the buffer here
  } else {
    throw Error(fmt::format("is a {}, which is neither a number nor an array", nb::inst_name(value).c_str()));
  }
} catch (const Error& error) {
  throw Error(fmt::format("{} of kernel '{}' {}", place.name(), kernel_.name, error.what()));
}

std::span<const Argument> LaunchArguments::lend() {
  std::ranges::sort(arrays_, {}, [](const ArrayArgument& each) { return each.array.bytes().data(); });
  for (const ArrayArgument& each : arrays_) {
    const std::span bytes = each.array.bytes();
    if (regions_.empty() || bytes.data() >= std::to_address(regions_.back().bytes.end())) {
      regions_.push_back({bytes, each.array.writable, {&each, 1}});
      continue;
    }
    Region& last = regions_.back();
    last.bytes = {last.bytes.data(), std::max(std::to_address(last.bytes.end()), std::to_address(bytes.end()))};
    last.writable |= each.array.writable;
    last.arrays = {last.arrays.data(), &each + 1};
  }
  for (Region& region : regions_) {
    if (!region.arrays.front().array.is_on_gpu && !uses_host_memory(device_)) {
      region.copy = device_.allocate_bytes(region.bytes.size());
      region.copy->write_bytes(region.bytes);
    }
    const RawBuffer whole = region.copy
                                ? *region.copy
                                : device_.borrow_bytes({region.bytes.data(), region.bytes.size(), {}, region.writable});
    for (const ArrayArgument& each : region.arrays) {
      const std::span bytes = each.array.bytes();
      arguments_[each.argument].content = whole.view_bytes(bytes.data() - region.bytes.data(), bytes.size());
    }
  }
  return arguments_;
}

void LaunchArguments::take_back() const {
  for (const Region& region : regions_) {
    if (!region.copy || region.writable) continue;
    std::vector<std::byte> now(region.bytes.size());
    region.copy->read_bytes(now);
    if (std::ranges::equal(now, region.bytes)) continue;
    throw KernelError(
        fmt::format("kernel '{}' wrote to {}, which is read-only", kernel_.name, region.arrays.front().place.name()));
  }
  for (const Region& region : regions_) {
    if (region.copy && region.writable) region.copy->read_bytes(region.bytes);
  }
}

void bind_arguments(nb::module_& module) {
  nb::class_<Lds>(module, "Lds", "The argument for a pointer to dynamic LDS, as OpenCL's __local parameters are.")
      .def(nb::init<uint32_t>(), "bytes"_a)
      .def_ro("bytes", &Lds::bytes);
  nb::class_<Struct>(
      module, "Struct",
      "Arguments that the kernel reads as one C struct. Its members may be arrays.\n\n"
      "They lie in the order given, each at a multiple of its size and of `align`. An int has 32 bits and\n"
      "a float is fp32; use NumPy's scalars for other sizes.")
      .def(
          "__init__",
          [](Struct* self, nb::handle members, uint32_t align) {
            if (align == 0 || align > 4096) throw Error("a Struct's alignment must be 1 to 4096");
            const nb::module_ builtins = nb::module_::import_("builtins");
            const bool has_names = nb::hasattr(members, "keys");
            new (self) Struct{
                nb::cast<nb::dict>(builtins.attr("dict")(has_names ? members : builtins.attr("enumerate")(members))),
                align};
          },
          "members"_a, nb::kw_only(), "align"_a = 1,
          nb::sig(
              "def __init__(self, members: collections.abc.Mapping[str, object] | collections.abc.Sequence[object], "
              "*, align: int = 1) -> None"));
}

}  // namespace gcnkit::python
