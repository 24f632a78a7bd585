#include <mpi.h>

#include <list>
#include <numeric>
#include <string>
#include <vector>

#include "../mpi.h"

// No call's result is checked: by default, MPI ends the job on an error.

namespace alula {
namespace {

std::vector<int> offsets_of(std::span<const int> sizes) {
  std::vector<int> offsets(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
  return offsets;
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int to, std::string bytes) override {
    pending_.remove_if([](PendingSend& each) {
      int is_sent = 0;
      MPI_Test(&each.request, &is_sent, MPI_STATUS_IGNORE);
      return is_sent != 0;
    });
    PendingSend& each = pending_.emplace_back();
    each.bytes = std::move(bytes);
    MPI_Isend(each.bytes.data(), static_cast<int>(each.bytes.size()), MPI_BYTE, to, kTag,
              MPI_COMM_WORLD, &each.request);
  }

  // A blocking receive would spin, on a core that a trial needs.
  int receive(std::string& bytes) override {
    int has_come = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, kTag, MPI_COMM_WORLD, &has_come, &status);
    if (has_come == 0) return -1;
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    bytes.resize(size);
    MPI_Recv(bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, kTag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return status.MPI_SOURCE;
  }

  void broadcast(std::span<std::byte> bytes) override {
    MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
  }

  void all_gather(std::span<std::byte> pieces, std::span<const int> sizes) override {
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, pieces.data(), sizes.data(), offsets_of(sizes).data(),
                   MPI_BYTE, MPI_COMM_WORLD);
  }

  void all_to_all(std::span<std::byte> sent, std::span<const int> sent_sizes,
                  std::span<std::byte> received, std::span<const int> received_sizes) override {
    MPI_Alltoallv(sent.data(), sent_sizes.data(), offsets_of(sent_sizes).data(), MPI_BYTE,
                  received.data(), received_sizes.data(), offsets_of(received_sizes).data(),
                  MPI_BYTE, MPI_COMM_WORLD);
  }

  void finish() override {
    for (PendingSend& each : pending_) MPI_Wait(&each.request, MPI_STATUS_IGNORE);
    MPI_Finalize();
  }

 private:
  static constexpr int kTag = 0;

  struct PendingSend {
    std::string bytes;
    MPI_Request request;
  };

  int rank_ = 0;
  int size_ = 1;
  std::list<PendingSend> pending_;
};

}  // namespace
}  // namespace alula

alula::Ranks* alula_join_ranks_v3() { return new alula::MpiRanks; }
