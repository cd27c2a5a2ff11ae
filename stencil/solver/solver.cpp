// The public classes, over the parser and a rank's slab.
#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>
#include <gcnkit/stencil.hpp>

#include "stencil/formula/parser.hpp"
#include "stencil/solver/slab.hpp"

namespace gcnkit::stencil {
namespace {

std::vector<std::string> names_in(const schedules::Update& update, bool changing) {
  std::vector<std::string> names;
  for (const schedules::Field& field : update.fields) {
    if (field.next.has_value() == changing) names.push_back(field.name);
  }
  return names;
}

}  // namespace

Formula::Formula(std::string_view text, std::string_view name)
    : parsed_(std::make_shared<detail::ParsedFormula>(detail::parse_formula(text, name))) {}

Formula Formula::load(const std::filesystem::path& path) {
  const std::vector<std::byte> text = read_file(path);
  return Formula({reinterpret_cast<const char*>(text.data()), text.size()}, path == "-" ? "<stdin>" : path.native());
}

std::vector<std::string> Formula::fields() const { return names_in(parsed_->update, true); }
std::vector<std::string> Formula::constants() const { return names_in(parsed_->update, false); }

Boundary parse_boundary(std::string_view name) {
  constexpr std::array<std::string_view, 3> names{"fixed", "zero", "periodic"};
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw Error(fmt::format("unknown boundary '{}'; the boundaries are {}", name, fmt::join(names, ", ")));
  }
  return static_cast<Boundary>(found - names.begin());
}

std::vector<std::string> schedule_names() {
  return {schedules::schedule_names.begin(), schedules::schedule_names.end()};
}

std::string emit(const DeviceInfo& device, const Problem& problem, const SolverOptions& options) {
  return detail::generated_kernel(device, detail::bind_problem(problem).task, detail::plan_of(options));
}

Solver::Solver(const Device& device, const Problem& problem, const SolverOptions& options)
    : Solver(std::make_shared<detail::Slab>(device.info(), problem, options,
                                            detail::generated_engines(device, options, detail::plan_of(options)))) {}

Seconds Solver::advance(uint64_t steps, const Progress& on_progress) const {
  return slab_->advance(steps, on_progress);
}

Array Solver::field(std::string_view name) const {
  return {shape(), [slab = slab_, field = detail::changing_field(slab_->whole().update, name)](
                       uint64_t first, std::span<float> cells) { slab->read(field, first, cells); }};
}

void Solver::write(std::string_view name, uint64_t first, std::span<const float> cells) const {
  slab_->write(detail::changing_field(slab_->whole().update, name), first, cells);
}

void Solver::serve() const { slab_->serve(); }

const Shape& Solver::shape() const { return slab_->whole().shape; }

std::string Solver::description() const { return slab_->description(); }

}  // namespace gcnkit::stencil
