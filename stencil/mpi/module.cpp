// MPI's default error handler ends the job, so no call's result needs checking.
#include "module.hpp"

#include <mpi.h>

#include <exception>

namespace {

using gcnkit::stencil::Ranks;

Ranks::Place place_in(MPI_Comm group) {
  Ranks::Place place;
  MPI_Comm_rank(group, &place.own);
  MPI_Comm_size(group, &place.count);
  return place;
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Initialized(&was_initialised_);
    // Devices have threads of their own.
    if (was_initialised_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_dup(MPI_COMM_WORLD, &job_);  // keeps these messages apart from the program's
    MPI_Comm_split_type(job_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine_);
  }

  /// Finalising waits for the other ranks, which may be waiting for this one. mpirun ends them if it is left out.
  ~MpiRanks() override {
    if (was_initialised_ == 0 && !is_abandoned_ && std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  Place in_job() const override { return place_in(job_); }
  Place on_machine() const override { return place_in(machine_); }

  void pass(std::span<const std::byte> out, int to, std::span<std::byte> in, int from) override {
    MPI_Sendrecv(out.data(), out.size(), MPI_BYTE, to == nobody ? MPI_PROC_NULL : to, 0, in.data(), in.size(), MPI_BYTE,
                 from == nobody ? MPI_PROC_NULL : from, 0, job_, MPI_STATUS_IGNORE);
  }

  void abandon() override { is_abandoned_ = true; }

 private:
  int was_initialised_ = 0;
  bool is_abandoned_ = false;
  MPI_Comm job_{};
  MPI_Comm machine_{};
};

}  // namespace

Ranks* gcnkit_start_mpi() { return new MpiRanks; }
