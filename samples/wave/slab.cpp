#include "slab.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace wave {
namespace {

/// On busy cores each round trip costs a time slice, so rows travel together.
constexpr uint32_t batch_cells = 1 << 20;

uint32_t choose_depth(uint32_t height, uint32_t ranks, std::optional<uint32_t> wanted) {
  if (ranks > height) throw gcnkit::Error(fmt::format("cannot split {} rows among {} ranks", height, ranks));
  const uint32_t rows = height / ranks;
  constexpr uint32_t rows_a_halo_row = 16, deepest = 64;  // so the halos add at most an eighth to the work
  return std::min(rows, wanted.value_or(std::clamp(rows / rows_a_halo_row, 1U, deepest)));
}

}  // namespace

Slab::Slab(Ranks& ranks, const gcnkit::Device& device, const Problem& whole, Method method,
           std::optional<uint32_t> depth)
    : ranks_(ranks),
      width_(whole.width),
      height_(whole.height),
      depth_(choose_depth(height_, ranks.count(), depth)),
      first_(first_row_of(ranks.own())),
      end_(first_row_of(ranks.own() + 1)),
      top_(first_ - std::min(first_, depth_ + 1)),  // a solver keeps its outermost rows at zero
      solver_(device, own_part(whole), method) {}

uint32_t Slab::first_row_of(int rank) const { return uint64_t{height_} * rank / ranks_.count(); }

int Slab::owner_of(uint32_t y) const {
  int owner = 0;
  while (first_row_of(owner + 1) <= y) ++owner;
  return owner;
}

size_t Slab::batch_size(uint32_t y) const {
  return size_t{width_} * std::clamp(batch_cells / width_, 1U, first_row_of(owner_of(y) + 1) - y);
}

Problem Slab::own_part(const Problem& whole) const {
  const auto shifted = [top = top_](const Rows& rows) {
    return [top, rows](uint32_t y, std::span<float> row) { rows(top + y, row); };
  };
  return {width_, std::min(height_, end_ + depth_ + 1) - top_, shifted(whole.initial), shifted(whole.courant_squared)};
}

std::string Slab::description() const {
  return fmt::format("{}; {} ranks, halos of {} rows", solver_.description(), ranks_.count(), depth_);
}

void Slab::pass_halo(int to, uint32_t sent_row, int from, uint32_t received_row) {
  const size_t size = 2 * size_t{width_};
  std::vector<float> out(size * depth_), in(out.size());
  for (uint32_t i = 0; i < depth_ && to != Ranks::nobody; ++i) {
    solver_.read_state(sent_row + i - top_, std::span(out).subspan(i * size, size));
  }
  ranks_.pass(out, to, in, from);
  for (uint32_t i = 0; i < depth_ && from != Ranks::nobody; ++i) {
    solver_.write_state(received_row + i - top_, std::span(in).subspan(i * size, size));
  }
}

void Slab::take_steps(uint64_t steps, const Solver::Progress& on_progress) {
  const int above = first_ == 0 ? Ranks::nobody : ranks_.own() - 1;
  const int below = end_ == height_ ? Ranks::nobody : ranks_.own() + 1;
  for (uint64_t done = 0; done < steps;) {
    const uint64_t slice = std::min<uint64_t>(depth_, steps - done);
    solver_.advance(slice);
    pass_halo(above, first_, below, end_);
    pass_halo(below, end_ - depth_, above, first_ - depth_);
    done += slice;
    if (on_progress) on_progress(done);
  }
  ranks_.meet();
}

void Slab::tell(Order order, uint64_t value) {
  std::array<uint64_t, 2> words{static_cast<uint64_t>(order), value};
  ranks_.broadcast(words);
}

gcnkit::Seconds Slab::advance(uint64_t steps, const Solver::Progress& on_progress) {
  const auto start = std::chrono::steady_clock::now();
  batch_.clear();
  tell(Order::advance, steps);
  take_steps(steps, on_progress);
  return std::chrono::steady_clock::now() - start;
}

void Slab::read_row(uint32_t y, std::span<float> row) {
  if (y < end_) return solver_.read_row(y, row);
  if (y < batch_top_ || y - batch_top_ >= batch_.size() / width_) {
    tell(Order::send_rows, batch_top_ = y);
    batch_.resize(batch_size(y));
    ranks_.pass({}, Ranks::nobody, batch_, owner_of(y));
  }
  std::copy_n(&batch_[size_t{y - batch_top_} * width_], width_, row.begin());
}

void Slab::dismiss() {
  tell(Order::leave, 0);
  ranks_.finish();
}

void Slab::serve() {
  for (std::array<uint64_t, 2> words{};;) {
    ranks_.broadcast(words);
    const auto order = static_cast<Order>(words[0]);
    const uint64_t value = words[1];
    if (order == Order::leave) return ranks_.finish();
    if (order == Order::advance) take_steps(value, {});
    if (order == Order::send_rows && owner_of(value) == ranks_.own()) {
      batch_.resize(batch_size(value));
      for (size_t row = 0; row < batch_.size() / width_; ++row) {
        solver_.read_row(value + row - top_, std::span(batch_).subspan(row * width_, width_));
      }
      ranks_.pass(batch_, 0, {}, Ranks::nobody);
    }
  }
}

}  // namespace wave
