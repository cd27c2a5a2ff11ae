// A generated kernel, with all that it takes to run it.
#pragma once

#include "stencil/schedules/assembly.hpp"
#include "stencil/schedules/layout.hpp"

namespace gcnkit::schedules {

/// A probe at one step of a pass, as a wave meets it.
struct Visit {
  int64_t moment = 0;  ///< A wave's moments never go back. What they count is the schedule's affair.
  unsigned level = 0;  ///< the step, from 0
  int64_t place = 0;   ///< the register, or the run of 64 cells, that the probe is in
  unsigned lane = 0;
  const Probe* probe = nullptr;
};

/// Work for one wave.
struct Piece {
  std::vector<int64_t> words;  ///< what the schedule gives to stencil_read_piece
  std::vector<Visit> visits{};
  std::vector<int64_t> pauses{};  ///< moments at which the wave has an event with no lanes
};

/// What a schedule makes of a stencil.
struct Draft {
  Layout layout;
  std::string description{};
  Assembly macros{};                        ///< its constants, and the macros that depend on the formula
  std::vector<std::string_view> sources{};  ///< the rest of the kernel, from kernels/stencil
  std::vector<Piece> pieces{};
  unsigned most_groups = 0;  ///< the workgroups that have work
};

struct Program {
  /// A value's place among a pass's signals on the device, and among those of its steps on the host.
  struct Route {
    uint32_t slot = 0;
    uint32_t index = 0;
  };

  /// Writes the kernel. The draft's visits point into the stencil.
  Program(const Stencil& stencil, const Plan& plan, const DeviceInfo& device, Draft draft);

  Stencil stencil;
  Plan plan;
  Layout layout;
  std::string description;
  std::string text;
  /// A line of the text that stands for all that the host assumes of it, so that an edited copy can be matched.
  std::string fingerprint;
  unsigned most_groups;
  uint32_t slots = 0;  ///< in a pass
  std::vector<Route> source_routes;
  std::vector<Route> receiver_routes;

 private:
  std::string write_tables(std::vector<Piece>& pieces);
  std::string write_heading() const;

  int64_t events_ = 0;
};

/// The name of the kernel's argument for a buffer.
std::string_view name_of(Store store);

/// Each takes a plan that leaves nothing open.
Draft draft_bands(const Stencil& stencil, const Plan& plan);
Draft draft_bricks(const Stencil& stencil, const Plan& plan, const Processor& processor);
Draft draft_strips(const Stencil& stencil, const Plan& plan);
Draft draft_tiles(const Stencil& stencil, const Plan& plan);

}  // namespace gcnkit::schedules
