#include "arrays.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "exchange.hpp"
#include "waiting.hpp"

namespace gcnkit::python {
namespace {

using Kind = nb::dlpack::dtype_code;

// clang-format off
constexpr ElementType element_types[] = {
    {"float32",         Kind::Float,           32,  ScalarType::f32},
    {"float64",         Kind::Float,           64,  ScalarType::f64},
    {"float16",         Kind::Float,           16,  ScalarType::f16},
    {"int8",            Kind::Int,             8,   ScalarType::i8},
    {"int16",           Kind::Int,             16,  ScalarType::i16},
    {"int32",           Kind::Int,             32,  ScalarType::i32},
    {"int64",           Kind::Int,             64,  ScalarType::i64},
    {"uint8",           Kind::UInt,            8,   ScalarType::u8},
    {"uint16",          Kind::UInt,            16,  ScalarType::u16},
    {"uint32",          Kind::UInt,            32,  ScalarType::u32},
    {"uint64",          Kind::UInt,            64,  ScalarType::u64},
    {"bool",            Kind::Bool,            8,   ScalarType::u8},
    {"complex64",       Kind::Complex,         64,  ScalarType::f32},
    {"complex128",      Kind::Complex,         128, ScalarType::f64},
    {"bfloat16",        Kind::Bfloat,          16,  ScalarType::u16},
    {"float8_e4m3fn",   Kind::Float8_E4M3FN,   8,   ScalarType::u8},
    {"float8_e4m3fnuz", Kind::Float8_E4M3FNUZ, 8,   ScalarType::u8},
    {"float8_e5m2",     Kind::Float8_E5M2,     8,   ScalarType::u8},
    {"float8_e5m2fnuz", Kind::Float8_E5M2FNUZ, 8,   ScalarType::u8},
    {"float8_e8m0fnu",  Kind::Float8_E8M0FNU,  8,   ScalarType::u8},
};
// clang-format on

const ElementType* type_of(nb::dlpack::dtype dtype) {
  const auto* found = std::ranges::find_if(element_types, [&](const ElementType& type) {
    return dtype == nb::dlpack::dtype{static_cast<uint8_t>(type.code), type.bits, 1};
  });
  return found != std::end(element_types) ? found : nullptr;
}

bool is_contiguous(const nb::ndarray<nb::ro>& array) {
  int64_t expected = 1;
  for (size_t axis = array.ndim(); axis-- > 0; expected *= static_cast<int64_t>(array.shape(axis))) {
    if (array.shape(axis) != 1 && array.stride(axis) != expected) return array.size() == 0;
  }
  return true;
}

void demand_contiguous(bool is_so) {
  if (!is_so) throw Error("is a strided view, and a kernel needs its elements side by side in C order");
}

/// Takes a capsule of DLPack, or anything that nanobind can get one from.
std::optional<ForeignArray> import_array(nb::handle object) {
  ForeignArray found;
  if (nb::ndarray<> writable; nb::try_cast(object, writable, /*convert=*/false)) {
    found.array = nb::ndarray<nb::ro>(writable);
  } else if (nb::try_cast(object, found.array, /*convert=*/false)) {
    found.writable = false;
  } else {
    return std::nullopt;
  }
  demand_contiguous(is_contiguous(found.array));
  found.type = type_of(found.array.dtype());
  return found;
}

/// NumPy exports neither records nor the types of ml_dtypes, but it can show them as unsigned integers.
std::optional<ForeignArray> import_unusual_numpy(nb::handle object) {
  const nb::object dtype = object.attr("dtype");
  const bool is_record = !dtype.attr("names").is_none();
  if (!nb::cast<bool>(dtype.attr("isnative"))) throw Error("has its bytes in the wrong order");
  if (nb::cast<bool>(dtype.attr("hasobject"))) throw Error("holds Python objects");
  demand_contiguous(nb::cast<bool>(object.attr("flags").attr("c_contiguous")));
  const ElementType* type = is_record ? nullptr : &ElementType::named(nb::cast<std::string>(dtype.attr("name")));
  auto found = is_record ? import_array(object.attr("reshape")(-1).attr("view")("u1"))
                         : import_array(object.attr("view")(fmt::format("u{}", type->bytes())));
  if (found) found->type = type;
  return found;
}

/// The producer makes the stream wait for its own, as the protocol asks.
nb::object export_capsule(nb::handle object, nb::handle stream) {
  const nb::object dlpack = object.attr("__dlpack__");
  try {
    return dlpack("stream"_a = stream, "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return dlpack("stream"_a = stream);  // A producer of before DLPack 1.0 has no other form.
  }
}

bool is_on_host(int place) { return place == nb::device::cpu::value || place == nb::device::cuda_host::value; }

void demand_same_gpu(int place, unsigned index, const Device& device) {
  if (place != nb::device::cuda::value && place != nb::device::cuda_managed::value) {
    throw Error(fmt::format("is on a device that gcnkit cannot share memory with (DLPack's type {})", place));
  }
  if (const DeviceInfo& info = device.info(); info.kind != DeviceKind::cuda || info.index != index) {
    throw Error(fmt::format("is on '{}', but the device is '{}'", name_of(DeviceKind::cuda, index),
                            name_of(info.kind, info.index)));
  }
}

void follow(void* stream, const Device& device, FollowedStream* followed) {
  if (followed == nullptr || std::exchange(*followed, stream) != stream) device.follow_cuda_stream(stream);
}

/// CuPy's __dlpack__ makes an event for each array, which is slow. Its CUDA array interface names the stream instead.
nb::object export_from_gpu(nb::handle object, const Device& device, FollowedStream* followed) {
  const nb::object interface = nb::getattr(object, "__cuda_array_interface__", nb::none());
  const nb::object stream = interface.is_none() ? interface : interface.attr("get")("stream");
  if (stream.is_none()) return export_capsule(object, nb::int_(reinterpret_cast<uintptr_t>(device.cuda_stream())));
  follow(PyLong_AsVoidPtr(nb::int_(stream).ptr()), device, followed);
  constexpr int no_stream = -1;
  return export_capsule(object, nb::int_(no_stream));
}

/// The result is empty where only __dlpack__ will do.
std::optional<ForeignArray> import_by_exchange(nb::handle object, const Device& device, FollowedStream* followed) {
  const ExchangeApi* api = ExchangeApi::of(object);
  const nb::object capsule = api != nullptr ? api->capsule_of(object) : nb::object();
  auto found = capsule ? import_array(capsule) : std::nullopt;
  if (!found || found->array.data() == nullptr) return std::nullopt;
  const int place = found->array.device_type(), index = found->array.device_id();
  if (is_on_host(place)) return found;
  demand_same_gpu(place, index, device);
  follow(api->stream_of(place, index), device, followed);
  found->is_on_gpu = true;
  return found;
}

}  // namespace

const ElementType& ElementType::named(std::string_view name) {
  const auto* found = std::ranges::find(element_types, name, &ElementType::name);
  if (found == std::end(element_types)) throw Error(fmt::format("has elements of {}, which no kernel can take", name));
  return *found;
}

std::optional<ForeignArray> ForeignArray::of(nb::handle object, const Device& device, FollowedStream* followed) try {
  if (auto found = import_by_exchange(object, device, followed)) return found;
  const bool has_dlpack = nb::hasattr(object, "__dlpack_device__");
  const auto [place, index] = has_dlpack ? nb::cast<std::pair<int, unsigned>>(object.attr("__dlpack_device__")())
                                         : std::pair(nb::device::cpu::value, 0U);
  if (is_on_host(place)) {
    if (PyObject_CheckBuffer(object.ptr()) == 0) {
      return has_dlpack ? import_array(export_capsule(object, nb::none())) : std::nullopt;
    }
    // ctypes gives no strides, which nanobind needs, and a memoryview fills them in.
    auto found = has_dlpack ? import_array(object) : import_array(call_python("builtins", "memoryview", object));
    return found || !nb::hasattr(object, "__array_interface__") ? found : import_unusual_numpy(object);
  }
  demand_same_gpu(place, index, device);
  auto found = import_array(export_from_gpu(object, device, followed));
  if (found) found->is_on_gpu = true;
  return found;
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw;
  throw Error(fmt::format("cannot be shared: {}", nb::str(error.value()).c_str()));
}

DeviceArray DeviceArray::allocate(const OpenDevice& owner, std::vector<size_t> shape, const ElementType& type) {
  size_t bytes = type.bytes();
  for (const size_t length : shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes)) throw Error(ErrorCode::out_of_memory, "that shape is too large");
  }
  return {owner, without_gil([&] { return owner.device.allocate_bytes(bytes, type.storage); }), std::move(shape),
          &type};
}

DeviceArray DeviceArray::copy_of(const OpenDevice& owner, const ForeignArray& array) {
  const DeviceArray copy = array.type != nullptr ? allocate(owner, array.shape(), *array.type)
                                                 : allocate(owner, {array.bytes().size()}, ElementType::named("uint8"));
  copy.fill_from(array);
  return copy;
}

void DeviceArray::fill_from(const ForeignArray& array) const {
  const std::span bytes = array.bytes();
  without_gil([&] {
    array.is_on_gpu ? buffer.copy_from(owner.device.borrow_bytes({bytes.data(), bytes.size()}))
                    : buffer.write_bytes(bytes);
  });
}

}  // namespace gcnkit::python
