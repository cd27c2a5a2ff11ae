#include "report.hpp"

#include <fmt/core.h>
#include <llvm/Support/JSON.h>

namespace wave {

double Report::cell_updates_per_second() const {
  return time.count() > 0 ? static_cast<double>(size.cells()) * static_cast<double>(steps) / time.count() : 0;
}

std::string Report::text() const {
  return fmt::format("{}x{}, {} step{} in {:.3f} s: {:.2f} billion cell updates a second", size.width, size.height,
                     steps, steps == 1 ? "" : "s", time.count(), cell_updates_per_second() / 1e9);
}

std::string Report::json() const {
  std::string result;
  llvm::raw_string_ostream stream(result);
  llvm::json::OStream json(stream);
  json.object([&] {
    json.attribute("device", std::string(name_of(device.kind)));
    json.attribute("device_name", device.name);
    json.attribute("target", device.target.id());
    json.attribute("kernel", method == Method::plain ? "plain" : "tuned");
    json.attribute("description", description);
    json.attribute("width", size.width);
    json.attribute("height", size.height);
    json.attribute("steps", steps);
    json.attribute("seconds", time.count());
    json.attribute("cell_updates_per_second", cell_updates_per_second());
  });
  return result;
}

}  // namespace wave
