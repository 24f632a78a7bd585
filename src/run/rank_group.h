#pragma once

#include <memory>
#include <string>
#include <vector>

#include "alula/detail/process.h"
#include "core/settings.h"
#include "ops/shards.h"

namespace alula {

/// The first shard of a rank. Each runs those up to the next one's.
inline int first_shard_of(int rank, int ranks, int shards) {
  return static_cast<int>(std::int64_t{rank} * shards / ranks);
}

/// Throws ConfigError unless such a run can be spread over that many ranks.
void check_ranks(const Settings& settings, int ranks);

/// The ranks that share a run. Each holds a whole trainer, but runs only its own shards, so what it
/// holds of the others is stale. Rank 0 keeps the run, and the others do as it orders.
class RankGroup final : public Peers {
 public:
  struct Order {
    enum Kind : std::int64_t { kFinish, kLoad, kWork, kSendState, kSendMetrics };
    Kind kind;
    std::int64_t number;  // the size of a checkpoint to load, or the step to work towards
  };

  /// Gives `shards` this rank's share.
  RankGroup(std::shared_ptr<detail::Collectives> ranks, Shards& shards);

  /// Rank 0 passes an order, and all get it.
  static Order agree(detail::Collectives& ranks, Order order = {});
  Order agree(Order order = {}) { return agree(*ranks_, order); }

  /// Brings rank 0's copy of the other ranks' shards up to date.
  void gather(StateList& state, bool only_metrics);

  void share(void* rows, std::size_t row_bytes) override;
  void trade(Matrix rows) override;

 private:
  int shards_of(int rank) const { return firsts_[rank + 1] - firsts_[rank]; }
  std::span<const int> sizes(std::size_t bytes_per_shard);

  std::shared_ptr<detail::Collectives> ranks_;
  std::vector<int> firsts_;  // of each rank's shards, and then their end
  std::vector<int> sizes_;
  std::vector<float> sent_;
  std::vector<float> received_;
};

}  // namespace alula
