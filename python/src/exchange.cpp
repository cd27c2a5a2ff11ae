#include "exchange.hpp"

#include <gcnkit/error.hpp>

namespace gcnkit::python {
namespace {

constexpr const char* unused_tensor = "dltensor_versioned";

/// nanobind caches a name only while it is still a literal.
bool holds_for(nb::handle tensor, const auto& predicate) {
  const nb::object method = nb::getattr(tensor, predicate, nb::handle());
  return method && method().is(Py_True);
}

/// PyTorch's C function omits the checks of its __dlpack__. A write would bypass autograd, and a lazy conjugate's
/// memory does not hold its values.
bool may_be_refused(nb::handle tensor) {
  return nb::getattr(tensor, "requires_grad", nb::none()).is(Py_True) || holds_for(tensor, "is_conj");
}

}  // namespace

const ExchangeApi* ExchangeApi::of(nb::handle object) {
  constexpr const char* name = "dlpack_exchange_api";
  // An array with the buffer protocol is quick already, and a failed look-up is not.
  if (PyObject_CheckBuffer(object.ptr()) != 0) return nullptr;
  const nb::object capsule = nb::getattr(object.type(), "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (api != nullptr && api->major_ != 1) api = api->older_;
  return api;
}

nb::object ExchangeApi::capsule_of(nb::handle object) const {
  // __dlpack__ lets this pass too.
  if (holds_for(object, "is_neg")) {
    throw Error("is negated lazily, so its memory holds other values; use resolve_neg()");
  }
  ManagedTensor* tensor = nullptr;
  if (may_be_refused(object) || export_managed_(object.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return {};
  }
  // A consumer renames the capsule when it takes the tensor over.
  return nb::steal(PyCapsule_New(tensor, unused_tensor, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, unused_tensor) == 0) return;
    auto* unused = static_cast<ManagedTensor*>(PyCapsule_GetPointer(capsule, unused_tensor));
    if (unused->deleter != nullptr) unused->deleter(unused);
  }));
}

void* ExchangeApi::stream_of(int place, int index) const {
  void* stream = nullptr;
  if (current_stream_(place, index, &stream) != 0) throw nb::python_error();
  return stream;
}

}  // namespace gcnkit::python
