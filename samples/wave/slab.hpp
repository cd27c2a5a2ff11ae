// One rank's share of a field that is split by rows.
//
// A wave moves one row a step. So a rank that also holds `depth` of each neighbour's rows, its halo, can take that many
// steps alone: the halo goes wrong from the outside in, and is replaced before the error reaches the rank's own rows.
// These get the very operations that one process would give them, and hence the same bits.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gcnkit/wave.hpp>

#include "ranks.hpp"

namespace wave {

using namespace gcnkit::wave;

/// Rank 0 calls advance(), read_row() and at last dismiss(). The others call serve(), and do as it says.
class Slab {
 public:
  /// `depth` is cut to the rows of the smallest slab. Throws gcnkit::Error if there are more ranks than rows.
  Slab(Ranks& ranks, const gcnkit::Device& device, const Problem& whole, Method method, std::optional<uint32_t> depth);

  /// Returns the time by the host's clock, with the exchanges.
  gcnkit::Seconds advance(uint64_t steps, const Solver::Progress& on_progress);
  /// Reads any row of the whole field.
  void read_row(uint32_t y, std::span<float> row);
  void dismiss();
  void serve();

  std::string description() const;

 private:
  enum class Order : uint8_t { advance, send_rows, leave };

  uint32_t first_row_of(int rank) const;
  int owner_of(uint32_t y) const;
  /// The values that one message carries, from row `y` on.
  size_t batch_size(uint32_t y) const;
  Problem own_part(const Problem& whole) const;
  void tell(Order order, uint64_t value);
  void take_steps(uint64_t steps, const Solver::Progress& on_progress);
  void pass_halo(int to, uint32_t sent_row, int from, uint32_t received_row);

  Ranks& ranks_;
  uint32_t width_;
  uint32_t height_;
  uint32_t depth_;
  uint32_t first_;  ///< the rank's own rows
  uint32_t end_;
  uint32_t top_;  ///< the row of the whole field that is the solver's row 0
  Solver solver_;
  std::vector<float> batch_;  ///< on rank 0, the rows that another rank sent last
  uint32_t batch_top_ = 0;
};

}  // namespace wave
