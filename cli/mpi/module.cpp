#include <mpi.h>

#include <list>
#include <string>

#include "../mpi_ranks.h"

// No call's result is checked: by default, MPI ends the job on an error.

namespace alula::cli {
namespace {

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int to, const void* bytes, std::size_t size) override {
    outbox_.remove_if([](Letter& letter) {
      int is_sent = 0;
      MPI_Test(&letter.request, &is_sent, MPI_STATUS_IGNORE);
      return is_sent != 0;
    });
    Letter& letter = outbox_.emplace_back();
    letter.bytes.assign(static_cast<const char*>(bytes), size);
    MPI_Isend(letter.bytes.data(), static_cast<int>(size), MPI_BYTE, to, kTag, MPI_COMM_WORLD,
              &letter.request);
  }

  // A blocking receive would spin, on a core that a trial needs.
  int receive(void* bytes, std::size_t size) override {
    int has_come = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, kTag, MPI_COMM_WORLD, &has_come, &status);
    if (has_come == 0) return -1;
    MPI_Recv(bytes, static_cast<int>(size), MPI_BYTE, status.MPI_SOURCE, kTag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return status.MPI_SOURCE;
  }

  void finish() override {
    for (Letter& letter : outbox_) MPI_Wait(&letter.request, MPI_STATUS_IGNORE);
    MPI_Finalize();
  }

 private:
  static constexpr int kTag = 0;

  struct Letter {
    std::string bytes;
    MPI_Request request;
  };

  int rank_ = 0;
  int size_ = 1;
  std::list<Letter> outbox_;
};

}  // namespace
}  // namespace alula::cli

alula::cli::Ranks* alula_join_ranks_v1() { return new alula::cli::MpiRanks; }
