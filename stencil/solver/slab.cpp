#include "stencil/solver/slab.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "stencil/solver/batches.hpp"

namespace gcnkit::stencil::detail {
namespace {

/// The values of sources and receivers that are held at once.
constexpr uint64_t most_signal_values = 2 << 20;

/// Memory is promised a buffer at a time, so a host would find out only when it was filled.
void check_memory(const DeviceInfo& device, const schedules::Task& task) {
  const auto fields =
      std::ranges::count(task.update.fields, std::optional<unsigned>(), &schedules::Field::profile_axis);
  const uint64_t bytes = fields * count_cells(task.shape) * sizeof(float);
  if (bytes <= device.memory_bytes) return;
  throw Error(
      ErrorCode::out_of_memory,
      fmt::format("out of memory: fields of shape {} take {} MiB, and device '{}' has {}", to_string(task.shape),
                  bytes >> 20, name_of(device.kind, device.index), device.memory_bytes >> 20));
}

}  // namespace

Slab::Slab(const DeviceInfo& device, const Problem& problem, const SolverOptions& options,
           const EngineMaker& make_engine) try
    : Slab(device, bind_problem(problem), problem, options, make_engine) {
} catch (...) {
  if (options.ranks) options.ranks->abandon();
}

Slab::Slab(const DeviceInfo& device, const BoundProblem& bound, const Problem& problem, const SolverOptions& options,
           const EngineMaker& make_engine)
    : ranks_(options.ranks),
      place_(ranks_ ? ranks_->in_job() : Ranks::Place{}),
      whole_(bound.task),
      row_cells_(count_cells(whole_.shape) / whole_.shape[0]),
      split_(whole_, place_, options.halo),
      share_(split_.share_of(whole_)),
      excite_(problem.excite),
      record_(problem.record),
      receivers_by_rank_(place_.count) {
  for (size_t i = 0; i < whole_.receivers.size(); ++i) {
    receivers_by_rank_[split_.owner_of(whole_.receivers[i].cell[0])].push_back(i);
  }
  check_memory(device, share_.task);
  engine_ = make_engine(share_.task);
  for (unsigned field = 0; field < bound.contents.size(); ++field) upload(field, bound.contents[field]);
}

Slab::~Slab() {
  try {
    if (place_.own == 0 && !has_failed_) tell_all({Order::Kind::leave});
  } catch (...) {
    ranks_->abandon();
  }
}

std::string Slab::description() const {
  if (place_.count == 1) return engine_->description();
  return fmt::format("{}; {} ranks, halos of {} rows", engine_->description(), place_.count, split_.halo());
}

void Slab::upload(unsigned field, const Array& contents) {
  const auto copy = [&](uint64_t from, uint64_t to, uint64_t count) {
    in_batches(count, [&](uint64_t offset, std::span<float> batch) {
      contents.read(from + offset, batch);
      engine_->write(field, to + offset, batch);
    });
  };
  const std::optional<unsigned> profile_axis = whole_.update.fields[field].profile_axis;
  if (profile_axis.value_or(0) != 0) return copy(0, 0, contents.shape[0]);
  const uint64_t cells = profile_axis ? 1 : row_cells_;
  for (const Split::Run& run : split_.runs()) copy(run.in_whole * cells, run.in_slab * cells, run.rows * cells);
}

void Slab::check_run(uint64_t first, uint64_t count) const {
  const uint64_t cells = count_cells(whole_.shape);
  if (first <= cells && count <= cells - first) return;
  throw Error(fmt::format("a field of shape {} has no {} cells from cell {}", to_string(whole_.shape), count, first));
}

template <class Action>
void Slab::together(const Action& action) {
  if (has_failed_) throw Error("the solver was stopped part of the way, and is of no further use");
  try {
    action();
  } catch (...) {
    has_failed_ = true;
    if (ranks_) ranks_->abandon();
    throw;
  }
}

template <class T>
void Slab::send(std::span<const T> values, int to) {
  ranks_->pass(std::as_bytes(values), to, {}, Ranks::nobody);
}

template <class T>
void Slab::receive(std::span<T> values, int from) {
  ranks_->pass({}, Ranks::nobody, std::as_writable_bytes(values), from);
}

void Slab::tell_all(const Order& order) {
  if (place_.own != 0) throw Error("only rank 0 uses its solver; the others serve it");
  for (int rank = 1; rank < place_.count; ++rank) send<Order>({&order, 1}, rank);
}

Seconds Slab::advance(uint64_t steps, const Solver::Progress& on_progress) {
  const auto start = std::chrono::steady_clock::now();
  Seconds in_kernel{};
  fetched_.clear();
  together([&] {
    tell_all({.kind = Order::Kind::advance, .count = steps});
    in_kernel = take_steps(steps, on_progress);
    for (int rank = 1; rank < place_.count; ++rank) receive<float>({}, rank);
  });
  return place_.count == 1 ? in_kernel : std::chrono::steady_clock::now() - start;
}

Seconds Slab::take_steps(uint64_t steps, const Solver::Progress& on_progress) {
  uint64_t longest_round = split_.steps_between_exchanges();
  if (const size_t points = whole_.sources.size() + whole_.receivers.size(); points != 0) {
    longest_round = std::clamp<uint64_t>(most_signal_values / points, 1, longest_round);
  }
  Seconds time{};
  for (uint64_t done = 0; done < steps;) {
    const uint64_t round = std::min(longest_round, steps - done);
    std::vector<float> traces(round * share_.task.receivers.size());
    Solver::Progress in_round;
    if (on_progress) in_round = [&](uint64_t more) { on_progress(done + more); };
    time += engine_->advance(round, {excite(round), traces}, in_round);
    for (const int direction : {-1, 1}) pass_halos(direction);
    record(round, traces);
    steps_done_ += round;
    done += round;
    if (on_progress && done < steps) on_progress(done);
  }
  return time;
}

std::vector<float> Slab::excite(uint64_t steps) const {
  std::vector<float> all(whole_.sources.size()), own;
  for (uint64_t step = 0; step < steps && !all.empty(); ++step) {
    excite_(steps_done_ + step, all);
    for (const size_t source : share_.sources) own.push_back(all[source]);
  }
  return own;
}

void Slab::record(uint64_t steps, std::span<const float> own_traces) {
  const size_t count = whole_.receivers.size();
  if (count == 0) return;
  if (place_.own != 0) return send(own_traces, 0);
  std::vector<float> all(steps * count), sent;
  for (int rank = 0; rank < place_.count; ++rank) {
    if (rank != 0) {
      sent.resize(steps * receivers_by_rank_[rank].size());
      receive<float>(sent, rank);
    }
    const float* value = rank == 0 ? own_traces.data() : sent.data();
    for (uint64_t step = 0; step < steps; ++step) {
      for (const size_t receiver : receivers_by_rank_[rank]) all[step * count + receiver] = *value++;
    }
  }
  for (uint64_t step = 0; step < steps; ++step) {
    record_(steps_done_ + step, std::span(all).subspan(step * count, count));
  }
}

/// Every rank sends its nearest rows one way, and gets the halo on its other side.
void Slab::pass_halos(int direction) {
  const int to = split_.neighbour(direction), from = split_.neighbour(-direction);
  const uint64_t halo = split_.halo() * row_cells_;
  const uint64_t first = split_.own_rows().in_slab * row_cells_, end = first + split_.own_rows().rows * row_cells_;
  const uint64_t sent = direction < 0 ? first : end - halo, received = direction < 0 ? end : first - halo;
  std::vector<float> in;
  for (unsigned field = 0; field < whole_.update.fields.size(); ++field) {
    if (!whole_.update.fields[field].next) continue;
    in_batches(halo, [&](uint64_t offset, std::span<float> out) {
      if (to != Ranks::nobody) engine_->read(field, sent + offset, out);
      in.resize(out.size());
      ranks_->pass(std::as_bytes(out), to, std::as_writable_bytes(std::span(in)), from);
      if (from != Ranks::nobody) engine_->write(field, received + offset, in);
    });
  }
}

void Slab::read_own(unsigned field, uint64_t first, std::span<float> cells) const {
  const Split::Run& own = split_.own_rows();
  engine_->read(field, first - own.in_whole * row_cells_ + own.in_slab * row_cells_, cells);
}

void Slab::read(unsigned field, uint64_t first, std::span<float> cells) {
  check_run(first, cells.size());
  if (place_.own != 0) throw Error("only rank 0 can read a field");
  together([&] {
    while (!cells.empty()) {
      const int owner = split_.owner_of(first / row_cells_);
      uint64_t count = split_.first_row_of(owner + 1) * row_cells_ - first;
      if (owner == 0) {
        count = std::min<uint64_t>(count, cells.size());
        read_own(field, first, cells.first(count));
      } else {
        // A whole batch is fetched, since a picture asks for a row at a time.
        if (field != fetch_.field || first < fetch_.first || first >= fetch_.first + fetched_.size()) {
          fetch_ = {Order::Kind::send_cells, field, first, std::min(count, batch_cells)};
          send<Order>({&fetch_, 1}, owner);
          fetched_.resize(fetch_.count);
          receive<float>(fetched_, owner);
        }
        count = std::min<uint64_t>(fetch_.first + fetch_.count - first, cells.size());
        std::copy_n(&fetched_[first - fetch_.first], count, cells.begin());
      }
      first += count;
      cells = cells.subspan(count);
    }
  });
}

void Slab::write_held(unsigned field, uint64_t first, std::span<const float> cells) {
  for (const Split::Run& run : split_.runs()) {
    const uint64_t start = run.in_whole * row_cells_;
    const uint64_t from = std::max(first, start), to = std::min(first + cells.size(), start + run.rows * row_cells_);
    if (from >= to) continue;
    engine_->write(field, run.in_slab * row_cells_ + (from - start), cells.subspan(from - first, to - from));
  }
}

void Slab::write(unsigned field, uint64_t first, std::span<const float> cells) {
  check_run(first, cells.size());
  fetched_.clear();
  together([&] {
    for (uint64_t offset = 0; offset < cells.size(); offset += batch_cells) {
      const std::span batch = cells.subspan(offset, std::min(batch_cells, cells.size() - offset));
      tell_all({Order::Kind::take_cells, field, first + offset, batch.size()});
      for (int rank = 1; rank < place_.count; ++rank) send(batch, rank);
      write_held(field, first + offset, batch);
    }
  });
}

void Slab::serve() {
  if (place_.own == 0) throw Error("rank 0 uses its solver, and only the others serve");
  together([&] {
    std::vector<float> cells;
    for (Order order{};;) {
      receive<Order>({&order, 1}, 0);
      switch (order.kind) {
        case Order::Kind::advance:
          take_steps(order.count, {});
          send<float>({}, 0);
          break;
        case Order::Kind::send_cells:
          cells.resize(order.count);
          read_own(order.field, order.first, cells);
          send<float>(cells, 0);
          break;
        case Order::Kind::take_cells:
          cells.resize(order.count);
          receive<float>(cells, 0);
          write_held(order.field, order.first, cells);
          break;
        case Order::Kind::leave: return;
      }
    }
  });
}

}  // namespace gcnkit::stencil::detail
