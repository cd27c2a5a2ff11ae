// DLPack's C exchange API, which PyTorch has from 2.10. It gives a tensor and its stream without running Python code,
// and so takes a small part of the time of __dlpack__. nanobind has neither the API nor these declarations of dlpack.h.
#pragma once

#include <cstdint>

#include "bindings.hpp"

namespace gcnkit::python {

class ExchangeApi {
 public:
  /// Null if the object's type has none.
  static const ExchangeApi* of(nb::handle object);

  /// A capsule as from __dlpack__, but nothing waits for the tensor's stream. It is null for a tensor that __dlpack__
  /// may refuse, since that gives the reason.
  nb::object capsule_of(nb::handle object) const;
  /// The stream that the library now uses on a device.
  void* stream_of(int place, int index) const;

 private:
  /// The start of DLManagedTensorVersioned.
  struct ManagedTensor {
    uint32_t major, minor;
    void* context;
    void (*deleter)(ManagedTensor*);
  };

  // This is the layout of DLPackExchangeAPI. Its functions return 0, or else set Python's error.
  uint32_t major_;
  [[maybe_unused]] uint32_t minor_;
  const ExchangeApi* older_;
  [[maybe_unused]] void (*allocate_)();
  int (*export_managed_)(void* object, ManagedTensor** tensor);
  [[maybe_unused]] void (*import_managed_)();
  [[maybe_unused]] void (*export_view_)();
  int (*current_stream_)(int32_t place, int32_t index, void** stream);
};

}  // namespace gcnkit::python
