// MPI's default error handler ends the job, so no call's result needs checking.
#include <mpi.h>

#include "ranks.hpp"

namespace {

class MpiRanks final : public wave::Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);  // devices have threads of their own
    MPI_Comm_rank(MPI_COMM_WORLD, &own_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
  }

  int own() const override { return own_; }
  int count() const override { return count_; }

  void broadcast(std::span<uint64_t> words) override {
    MPI_Bcast(words.data(), words.size(), MPI_UINT64_T, 0, MPI_COMM_WORLD);
  }

  void pass(std::span<const float> out, int to, std::span<float> in, int from) override {
    MPI_Sendrecv(out.data(), out.size(), MPI_FLOAT, to == nobody ? MPI_PROC_NULL : to, 0, in.data(), in.size(),
                 MPI_FLOAT, from == nobody ? MPI_PROC_NULL : from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }

  void meet() override { MPI_Barrier(MPI_COMM_WORLD); }
  void finish() override { MPI_Finalize(); }

 private:
  int own_ = 0;
  int count_ = 0;
};

}  // namespace

wave::Ranks* gcnkit_wave_start_mpi() {
  static MpiRanks ranks;
  return &ranks;
}
