#include "run/rank_group.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>
#include <numeric>

#include "algorithms/registry.h"
#include "alula/errors.h"
#include "run/state_bytes.h"

namespace alula {
namespace {

/// By list_per_shard's prefix.
int shard_of(std::string_view name) {
  if (name.starts_with("env.")) name.remove_prefix(std::strlen("env."));
  if (!name.starts_with("shard")) return 0;
  int shard = 0;
  std::from_chars(name.data() + std::strlen("shard"), name.data() + name.size(), shard);
  return shard;
}

bool is_of_metrics(std::string_view name) {
  return name.find(".stats.") != std::string_view::npos ||
         name.find(".task_metrics.") != std::string_view::npos;
}

int as_message_size(std::size_t bytes) {
  if (bytes > std::numeric_limits<int>::max()) {
    throw Error("the ranks would exchange more than 2 GB at once; lower n_steps or n_envs");
  }
  return static_cast<int>(bytes);
}

}  // namespace

void check_ranks(const Settings& settings, int ranks) {
  if (!find_algorithm(settings.algorithm)->splits_envs) {
    throw ConfigError(fmt::format(
        "--mpi is for ppo and apg; {} learns from one replay buffer, so give it threads instead",
        settings.algorithm));
  }
  if (settings.device != "cpu") throw ConfigError("--mpi shares a run among CPUs; set device=cpu");
  if (settings.shards < ranks) {
    throw ConfigError(
        fmt::format("{} ranks need at least as many shards, but the run has shards = {}; start "
                    "fewer ranks, or a new run with --set shards={}",
                    ranks, settings.shards, ranks));
  }
}

RankGroup::RankGroup(std::shared_ptr<detail::Collectives> ranks, Shards& shards)
    : ranks_(std::move(ranks)), sizes_(ranks_->size()) {
  for (int rank = 0; rank <= ranks_->size(); ++rank) {
    firsts_.push_back(first_shard_of(rank, ranks_->size(), shards.count));
  }
  shards.first = firsts_[ranks_->rank()];
  shards.end = firsts_[ranks_->rank() + 1];
  if (ranks_->size() > 1) shards.peers = this;
}

RankGroup::Order RankGroup::agree(detail::Collectives& ranks, Order order) {
  ranks.broadcast(std::as_writable_bytes(std::span(&order, 1)));
  return order;
}

std::span<const int> RankGroup::sizes(std::size_t bytes_per_shard) {
  as_message_size(bytes_per_shard * firsts_.back());
  for (int rank = 0; rank < ranks_->size(); ++rank) {
    sizes_[rank] = static_cast<int>(bytes_per_shard) * shards_of(rank);
  }
  return sizes_;
}

void RankGroup::share(void* rows, std::size_t row_bytes) {
  ranks_->all_gather({static_cast<std::byte*>(rows), row_bytes * firsts_.back()}, sizes(row_bytes));
}

void RankGroup::trade(Matrix rows) {
  const int own = ranks_->rank();
  const int slice = rows.cols / rows.rows;
  const auto block = [&](int from, int to) {
    return rows.row_range(firsts_[from], shards_of(from))
        .col_range(firsts_[to] * slice, shards_of(to) * slice);
  };
  sent_.resize(static_cast<std::size_t>(shards_of(own)) * rows.cols);
  received_.resize(sent_.size());
  float* next = sent_.data();
  for (int to = 0; to < ranks_->size(); ++to) {
    const Matrix piece = block(own, to);
    copy(piece, {std::exchange(next, next + piece.size()), piece.rows, piece.cols});
  }
  const std::span<const int> both_ways = sizes(sizeof(float) * slice * shards_of(own));
  ranks_->all_to_all(std::as_writable_bytes(std::span(sent_)), both_ways,
                     std::as_writable_bytes(std::span(received_)), both_ways);
  const int width = shards_of(own) * slice;
  copy(ConstMatrix(received_.data(), rows.rows, width),
       rows.col_range(firsts_[own] * slice, width));
}

void RankGroup::gather(StateList& state, bool only_metrics) {
  std::vector<std::vector<std::span<std::byte>>> stretches(ranks_->size());  // by their owner
  std::vector<std::size_t> totals(ranks_->size());
  for (const detail::StateArray& array : state.arrays()) {
    const auto owner =
        std::ranges::upper_bound(firsts_, shard_of(array.name)) - firsts_.begin() - 1;
    if (owner == 0 || owner == ranks_->size()) continue;
    if (only_metrics && !is_of_metrics(array.name)) continue;
    for_each_stretch(array, [&](std::size_t row, std::size_t col, std::size_t bytes) {
      stretches[owner].emplace_back(element_of(array, row, col), bytes);
      totals[owner] += bytes;
    });
  }
  std::vector<std::byte> sent;
  for (const std::span<std::byte> stretch : stretches[ranks_->rank()]) {
    sent.insert(sent.end(), stretch.begin(), stretch.end());
  }
  std::vector<int> sent_sizes(ranks_->size());
  sent_sizes.front() = as_message_size(sent.size());
  if (ranks_->rank() > 0)
    return ranks_->all_to_all(sent, sent_sizes, {}, std::vector<int>(totals.size()));

  std::ranges::transform(totals, sizes_.begin(), as_message_size);
  std::vector<std::byte> received(as_message_size(std::reduce(totals.begin(), totals.end())));
  ranks_->all_to_all(sent, sent_sizes, received, sizes_);
  const std::byte* next = received.data();
  for (const std::vector<std::span<std::byte>>& of_rank : stretches) {
    for (const std::span<std::byte> stretch : of_rank) {
      std::memcpy(stretch.data(), std::exchange(next, next + stretch.size()), stretch.size());
    }
  }
}

}  // namespace alula
