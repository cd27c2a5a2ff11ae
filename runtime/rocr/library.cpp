#include "runtime/rocr/library.hpp"

#include <fmt/core.h>

namespace gcnkit::rocr {

void Library::check(hsa_status_t status, std::string_view action) const {
  if (status != HSA_STATUS_SUCCESS) throw Error(fmt::format("cannot {}: {}", action, describe(status)));
}

const Library& hsa() {
  static const Library library;
  return library;
}

}  // namespace gcnkit::rocr
