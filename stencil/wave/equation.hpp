// The wave equation as a stencil problem.
#pragma once

#include <optional>
#include <span>

#include <gcnkit/stencil.hpp>
#include <gcnkit/wave.hpp>

namespace gcnkit::stencil::detail {

/// The central weights of a second derivative: the cell's own, and then that of each distance. Throws Error unless the
/// order is 2, 4 or 8.
std::span<const float> central_weights(unsigned order);
/// The most that those weights multiply a wave by, which they do to the shortest.
double largest_gain(unsigned order);

/// The formula and its arguments: the fields `u` and `previous`, and `courant`, which is (v dt / dx)^2. If it absorbs,
/// each axis N still needs the profiles `centreN`, which add up to the cell's own weight, and `inertiaN`, whose product
/// stands for the 2 in `previous + 2 (u - previous)`. Otherwise `centre0` is that weight.
Problem wave_problem(const std::optional<Array>& initial, const Array& courant, unsigned order, bool absorbs);

/// The shape of kernels/wave_plain.s that suits a device.
wave::Plan plain_plan(const DeviceInfo& device);
/// A solver that runs that kernel, for a problem of order 2 in 2-D with no layers, sources or receivers.
Solver hand_written_solver(const Device& device, const Problem& problem, const SolverOptions& options,
                           const wave::Plan& plan);

}  // namespace gcnkit::stencil::detail
