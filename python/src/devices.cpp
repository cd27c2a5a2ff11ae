// Devices and their buffers.
#include <variant>

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "bindings.hpp"
#include "waiting.hpp"

namespace gcnkit::python {
namespace {

std::string label_of(const Device& device) { return name_of(device.info().kind, device.info().index); }

ForeignArray array_from(nb::handle object, const Device& device) try {
  if (auto array = ForeignArray::of(object, device)) return *std::move(array);
  throw Error(fmt::format("is a {}, which has neither DLPack nor the buffer protocol", nb::inst_name(object).c_str()));
} catch (const Error& error) {
  throw Error(fmt::format("the array {}", error.what()));
}

DeviceArray zeros(const OpenDevice& self, const std::variant<size_t, std::vector<size_t>>& shape, nb::handle dtype) {
  const std::string name = nb::cast<std::string>(call_python("gcnkit._arrays", "dtype_name", dtype));
  const ElementType* type = nullptr;
  try {
    type = &ElementType::named(name);
  } catch (const Error& error) {
    throw Error(fmt::format("the buffer {}", error.what()));
  }
  return DeviceArray::allocate(self, shape.index() == 0 ? std::vector{std::get<0>(shape)} : std::get<1>(shape), *type);
}

nb::object shape_of(const DeviceArray& self) { return nb::tuple(nb::cast(self.shape)); }

nb::object download(const DeviceArray& self) {
  nb::object result = call_python("gcnkit._arrays", "empty", shape_of(self), self.type->name);
  const std::span bytes = array_from(result, self.owner.device).bytes();
  without_gil([&] { self.buffer.read_bytes(bytes); });
  return result;
}

void write_buffer(const DeviceArray& self, nb::handle source) {
  const auto check = [&](const ElementType* type, const std::vector<size_t>& shape) {
    if (type == self.type && shape == self.shape) return;
    throw Error(fmt::format("cannot write {} of shape ({}) to a buffer of {} of shape ({})",
                            type != nullptr ? type->name : "records", fmt::join(shape, ", "), self.type->name,
                            fmt::join(self.shape, ", ")));
  };
  if (nb::isinstance<DeviceArray>(source)) {
    const auto& other = nb::cast<const DeviceArray&>(source);
    check(other.type, other.shape);
    return without_gil([&] { self.buffer.copy_from(other.buffer); });
  }
  const ForeignArray array = array_from(source, self.owner.device);
  check(array.type, array.shape());
  self.fill_from(array);
}

DeviceArray slice_of(const DeviceArray& self, const nb::slice& rows) {
  if (self.shape.empty()) throw nb::index_error("a buffer without axes has no slices");
  const auto [first, end, step, count] = rows.compute(self.shape[0]);
  if (step != 1) throw Error("a view of a buffer has no gaps, so a slice's step must be 1");
  const size_t row_bytes = self.buffer.size_bytes() / std::max<size_t>(self.shape[0], 1);
  DeviceArray view = self;
  view.buffer = self.buffer.view_bytes(first * row_bytes, count * row_bytes, self.type->storage);
  view.shape[0] = count;
  return view;
}

std::pair<int, int> dlpack_device(const DeviceArray& self) {
  const DeviceInfo& info = self.owner.device.info();
  if (uses_host_memory(self.owner.device)) return {nb::device::cpu::value, 0};
  if (info.kind == DeviceKind::cuda) return {nb::device::cuda::value, info.index};
  throw nb::buffer_error("only buffers on cpu, model and cuda can be shared; use numpy()");
}

/// Every launch from Python has ended when its call returns, so the consumer's stream has nothing to wait for.
nb::object export_dlpack(nb::pointer_and_handle<DeviceArray> self, const nb::kwargs& options) {
  const auto& [owner, buffer, shape, type] = *self.p;
  const auto [place, index] = dlpack_device(*self.p);
  const nb::ndarray<nb::array_api> array(buffer.data(), shape.size(), shape.data(), self.h, nullptr,
                                         {static_cast<uint8_t>(type->code), type->bits, 1}, place, index);
  options["stream"] = nb::none();
  return nb::cast(array).attr("__dlpack__")(**options);
}

void bind_buffer(nb::module_& module) {
  nb::class_<DeviceArray>(module, "Buffer", "An array that stays on a device. On cpu and cuda it has DLPack.")
      .def_prop_ro("shape", shape_of, nb::sig("def shape(self) -> tuple[int, ...]"))
      .def_prop_ro(
          "dtype", [](const DeviceArray& self) { return self.type->name; }, "NumPy's name for its elements.")
      .def_prop_ro("nbytes", [](const DeviceArray& self) { return self.buffer.size_bytes(); })
      .def_prop_ro(
          "address", [](const DeviceArray& self) { return self.buffer.address(); },
          "The address at which kernels see it, for tables of pointers.")
      .def("numpy", download, nb::sig("def numpy(self) -> numpy.typing.NDArray[typing.Any]"), "Returns a copy of it.")
      .def("write", write_buffer, "source"_a, "Copies an array or a buffer of the same type and shape into it.")
      .def("__getitem__", slice_of, "rows"_a, "Returns a view of a run of its first axis.")
      .def("__len__", [](const DeviceArray& self) { return self.shape.empty() ? 1 : self.shape[0]; })
      .def(
          "__array__", [](const DeviceArray& self, const nb::args&, const nb::kwargs&) { return download(self); },
          nb::sig("def __array__(self, *arguments: object, **options: object) -> numpy.typing.NDArray[typing.Any]"))
      .def("__dlpack_device__", dlpack_device)
      .def("__dlpack__", export_dlpack, nb::sig("def __dlpack__(self, **options: object) -> object"))
      .def("__repr__", [](const DeviceArray& self) {
        return fmt::format("<gcnkit.Buffer of {} {} on {}>", self.type->name, nb::repr(shape_of(self)).c_str(),
                           label_of(self.owner.device));
      });
}

}  // namespace

OpenDevice::OpenDevice(DeviceOptions options)
    : device(without_gil([&] {
        options.on_compile = [](std::string_view, Seconds) { throw_if_interrupted(); };
        return Device::open(options);
      })) {}

void bind_devices(nb::module_& module) {
  bind_buffer(module);
  nb::class_<OpenDevice>(module, "Device", "Something that runs GCN kernels.")
      .def(
          "__init__",
          [](OpenDevice* self, std::optional<std::string_view> name, std::optional<std::string_view> mcpu,
             unsigned threads, unsigned compute_units, bool exact_mfma) {
            DeviceOptions options = name ? parse_device(*name) : DeviceOptions{};
            if (mcpu) options.target = Target::parse(*mcpu);
            options.threads = threads;
            options.compute_units = compute_units;
            options.exact_mfma = exact_mfma;
            new (self) OpenDevice(options);
          },
          "name"_a = nb::none(), nb::kw_only(), "mcpu"_a = nb::none(), "threads"_a = 0, "compute_units"_a = 0,
          "exact_mfma"_a = false,
          "Opens 'cpu', 'cuda', 'rocr', 'drm' or 'model', with ':N' for the Nth of a kind. The default is the first\n"
          "usable of rocr, cuda and cpu. `mcpu` is the target of sources that name none. The rest are the options of\n"
          "`gcnkit run`.")
      .def_prop_ro(
          "kind", [](const OpenDevice& self) { return name_of(self.device.info().kind); }, "As in 'cuda'.")
      .def_prop_ro(
          "name", [](const OpenDevice& self) { return self.device.info().name; }, "The chip that does the work.")
      .def_prop_ro("target", [](const OpenDevice& self) { return self.device.target().id(); })
      .def_prop_ro("compute_units", [](const OpenDevice& self) { return self.device.info().compute_units; })
      .def_prop_ro("memory_bytes", [](const OpenDevice& self) { return self.device.info().memory_bytes; })
      .def(
          "load",
          [](const OpenDevice& self, nb::handle source, nb::handle defines) {
            const Code code = code_for(self.device.target(), source, defines);
            return LoadedModule{self, code, without_gil([&] { return self.device.load(code.object); })};
          },
          "code"_a, nb::kw_only(), "defines"_a = nb::none(),
          nb::sig("def load(self, code: Code | bytes | str | os.PathLike[str], *, "
                  "defines: collections.abc.Mapping[str, object] | None = None) -> Module"),
          "Loads a Code, the bytes of a code object, or a file: a source or a code object.")
      .def("zeros", zeros, "shape"_a, "dtype"_a = "float32", "Returns a new buffer. `dtype` is NumPy's or PyTorch's.")
      .def(
          "upload",
          [](const OpenDevice& self, nb::handle array) {
            return DeviceArray::copy_of(self, array_from(array, self.device));
          },
          "array"_a, "Returns a new buffer that holds a copy of the array.")
      .def("__repr__", [](const OpenDevice& self) {
        return fmt::format("<gcnkit.Device {} ({}) as {}>", label_of(self.device), self.device.info().name,
                           self.device.target().id());
      });
}

}  // namespace gcnkit::python
