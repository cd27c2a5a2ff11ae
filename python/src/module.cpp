#include <gcnkit/error.hpp>

#include "bindings.hpp"

namespace gcnkit::python {
namespace {

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* name = dynamic_cast<const SourceError*>(&error) != nullptr   ? "SourceError"
                       : dynamic_cast<const KernelError*>(&error) != nullptr ? "KernelError"
                                                                             : "Error";
    const nb::object raised = call_python("gcnkit._errors", name, decoded(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace gcnkit::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace gcnkit::python;
  nb::set_leak_warnings(false);  // Python does not promise to destroy every object at exit.
  nb::register_exception_translator(translate_error);
  module.attr("__version__") = GCNKIT_VERSION;
  bind_code(module);
  bind_devices(module);
  bind_arguments(module);
  bind_reports(module);
  bind_estimates(module);
  bind_kernels(module);
  bind_stencils(module);
}
