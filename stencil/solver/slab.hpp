// One rank's part in a problem. Rank 0 stands for the whole: it tells the others what to do, and they serve it. A lone
// process is a rank 0 whose slab is the whole field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <gcnkit/stencil.hpp>

#include "stencil/solver/binding.hpp"
#include "stencil/solver/engine.hpp"
#include "stencil/solver/split.hpp"

namespace gcnkit::stencil::detail {

class Slab {
 public:
  Slab(const DeviceInfo& device, const Problem& problem, const SolverOptions& options, const EngineMaker& make_engine);
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  /// On rank 0, it lets the others go.
  ~Slab();

  const schedules::Task& whole() const { return whole_; }
  std::string description() const;

  /// These are for rank 0, and count the cells of the whole field.
  Seconds advance(uint64_t steps, const Solver::Progress& on_progress);
  void read(unsigned field, uint64_t first, std::span<float> cells);
  void write(unsigned field, uint64_t first, std::span<const float> cells);

  void serve();

 private:
  struct Order {
    enum class Kind : uint32_t { advance, send_cells, take_cells, leave };

    Kind kind;
    unsigned field = 0;
    uint64_t first = 0;
    uint64_t count = 0;  ///< of steps or of cells
  };

  Slab(const DeviceInfo& device, const BoundProblem& bound, const Problem& problem, const SolverOptions& options,
       const EngineMaker& make_engine);

  void upload(unsigned field, const Array& contents);
  void check_run(uint64_t first, uint64_t count) const;
  /// Runs an action that the other ranks take part in. If it throws, nothing more can be done.
  template <class Action>
  void together(const Action& action);

  template <class T>
  void send(std::span<const T> values, int to);
  template <class T>
  void receive(std::span<T> values, int from);
  void tell_all(const Order& order);

  Seconds take_steps(uint64_t steps, const Solver::Progress& on_progress);
  std::vector<float> excite(uint64_t steps) const;
  void record(uint64_t steps, std::span<const float> own_traces);
  void pass_halos(int direction);

  void read_own(unsigned field, uint64_t first, std::span<float> cells) const;
  void write_held(unsigned field, uint64_t first, std::span<const float> cells);

  std::shared_ptr<Ranks> ranks_;
  Ranks::Place place_;
  schedules::Task whole_;
  uint64_t row_cells_;
  Split split_;
  Split::Share share_;
  decltype(Problem::excite) excite_;
  decltype(Problem::record) record_;
  std::vector<std::vector<size_t>> receivers_by_rank_;
  std::unique_ptr<Engine> engine_;
  uint64_t steps_done_ = 0;
  bool has_failed_ = false;
  /// On rank 0: the cells that another rank sent last, and the order that it had.
  std::vector<float> fetched_;
  Order fetch_{};
};

}  // namespace gcnkit::stencil::detail
