#include "emulator/driver/model.hpp"

#include <cstdlib>

namespace gcnkit::sim {
namespace {

SimulationOptions options_from_environment() {
  const char* text = std::getenv(SimulationOptions::variable);
  return text != nullptr ? SimulationOptions::decode(text) : SimulationOptions{};
}

}  // namespace

const Model& Model::of_process() {
  static const Model instance;
  return instance;
}

Model::Model()
    : options(options_from_environment()),
      chip(amd::chip_of(processor())),
      compute_units(options.compute_units != 0 ? options.compute_units : processor().compute_units) {}

unsigned Model::kfd_gws_count() const { return processor().generation >= 9 ? render_gws_count() : 0; }

unsigned Model::render_gws_count() const {
  return processor().generation >= 7 && !injects(Injection::no_gws) ? gws_resource_count : 0;
}

std::optional<Seconds> Model::time_to_injection() const {
  return injects(Injection::gpu_fault) || injects(Injection::gpu_reset) ? std::optional(Seconds(0.5)) : std::nullopt;
}

}  // namespace gcnkit::sim
