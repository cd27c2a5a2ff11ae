// The solver behind gcnkit.stencil, which gcnkit/_stencil.py wraps.
#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <gcnkit/stencil.hpp>

#include "arrays.hpp"
#include "waiting.hpp"

namespace gcnkit::python {
namespace {

stencil::Array array_over(const DeviceArray& array) {
  return {{array.shape.begin(), array.shape.end()}, [buffer = array.buffer](uint64_t first, std::span<float> cells) {
            buffer.read_bytes(std::as_writable_bytes(cells), first * sizeof(float));
          }};
}

/// The arrays that the value reads from are added to `held`.
stencil::Value stencil_value(nb::handle value, const OpenDevice& device, std::vector<ForeignArray>& held) {
  if (nb::isinstance<nb::float_>(value)) return nb::cast<float>(value);
  const auto demand_floats = [](const ElementType* type) {
    if (type != &ElementType::named("float32")) throw Error("must hold float32");
  };
  if (nb::isinstance<DeviceArray>(value)) {
    demand_floats(nb::cast<const DeviceArray&>(value).type);
    return array_over(nb::cast<const DeviceArray&>(value));
  }
  const auto array = ForeignArray::of(value, device.device);
  demand_floats(array ? array->type : nullptr);
  if (array->is_on_gpu) return array_over(DeviceArray::copy_of(device, *array));
  held.push_back(*array);
  return stencil::Array::view(array->shape(), {static_cast<const float*>(array->array.data()), array->array.size()});
}

nb::dict solve_stencil(const OpenDevice& device, const std::string& text, uint64_t steps, std::string_view boundary,
                       const nb::dict& values) {
  stencil::Problem problem{
      .formula = stencil::Formula(text), .arguments = {}, .boundary = stencil::parse_boundary(boundary)};
  std::vector<ForeignArray> held;
  for (const auto [key, value] : values) {
    const auto name = nb::cast<std::string>(key);
    try {
      problem.arguments.emplace(name, stencil_value(value, device, held));
    } catch (const Error& error) {
      throw Error(fmt::format("'{}' {}", name, error.what()));
    }
  }
  device.fork_guard->before_launch();
  const stencil::Solver solver = without_gil([&] {
    stencil::Solver made(device.device, problem);
    made.advance(steps, [](uint64_t) { throw_if_interrupted(); });
    return made;
  });
  nb::dict fields;
  for (const std::string& name : problem.formula.fields()) {
    const nb::object field = call_python("gcnkit._arrays", "empty", solver.shape(), "float32");
    const auto cells = nb::cast<nb::ndarray<float>>(field);
    without_gil([&] { solver.field(name).read(0, {cells.data(), cells.size()}); });
    fields[name.c_str()] = field;
  }
  return fields;
}

}  // namespace

void bind_stencils(nb::module_& module) {
  module.def(
      "solve_stencil", solve_stencil, "device"_a, "text"_a, "steps"_a, "boundary"_a, "values"_a,
      nb::sig("def solve_stencil(device: Device, text: str, steps: int, boundary: str, values: dict[str, object]) "
              "-> dict[str, numpy.typing.NDArray[numpy.float32]]"));
}

}  // namespace gcnkit::python
