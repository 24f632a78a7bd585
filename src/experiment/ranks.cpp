// One run on the ranks of an MPI job.

#include "alula/detail/bindings.h"
#include "alula/detail/process.h"
#include "alula/errors.h"
#include "config/layers.h"
#include "experiment/setup.h"
#include "os/mpi.h"
#include "run/checkpoint.h"
#include "run/trainer_impl.h"

namespace alula {
namespace {

using Order = RankGroup::Order;

/// Stands for all of a run's instances, of which only this rank's exist.
class RankShare final : public detail::ReshapedEnv {
 public:
  RankShare(std::unique_ptr<Env> own, int first, int size)
      : own_(std::move(own)), first_(first), rewards_(size) {}

  const EnvSpec& spec() const override { return own_->spec(); }
  int size() const override { return static_cast<int>(rewards_.size()); }
  std::span<const float> own_rewards() const override { return rewards_; }
  void reset(std::uint64_t seed, const EnvOutput& output) override {
    own_->reset(seed, part(output));
  }

  void step(std::span<const float> actions, const EnvOutput& output) override {
    own_->step(part(actions), part(output));
    std::ranges::copy(dynamic_cast<const ReshapedEnv&>(*own_).own_rewards(),
                      rewards_.begin() + first_);
  }

  void set_parameter(const std::string& key, const Parameter& value) override {
    own_->set_parameter(key, value);
  }

 private:
  template <class T>
  std::span<T> part(std::span<T> all) const {
    const std::size_t width = all.size() / rewards_.size();
    return all.subspan(first_ * width, own_->size() * width);
  }

  EnvOutput part(const EnvOutput& all) const {
    return {part(all.observation),
            part(all.privileged),
            part(all.active),
            part(all.reward),
            part(all.terminated),
            part(all.truncated),
            part(all.final_observation),
            part(all.final_privileged),
            part(all.metrics),
            part(all.skipped)};
  }

  std::unique_ptr<Env> own_;
  int first_;
  std::vector<float> rewards_;
};

void broadcast_file(detail::Collectives& ranks, std::string& bytes) {
  constexpr std::size_t kPiece = 1U << 30U;  // MPI counts in ints
  const std::span<std::byte> all = std::as_writable_bytes(std::span(bytes));
  for (std::size_t first = 0; first < all.size(); first += kPiece) {
    ranks.broadcast(all.subspan(first, std::min(kPiece, all.size() - first)));
  }
}

}  // namespace

std::unique_ptr<Env> make_rank_share(
    const Settings& settings, const detail::Collectives& ranks,
    const std::function<std::unique_ptr<Env>(int first, int count)>& make) {
  const auto first_of = [&](int rank) {
    return first_shard_of(rank, ranks.size(), settings.shards) *
           (settings.n_envs / settings.shards);
  };
  const int first = first_of(ranks.rank());
  return std::make_unique<RankShare>(make(first, first_of(ranks.rank() + 1) - first), first,
                                     settings.n_envs);
}

std::shared_ptr<detail::Collectives> detail::join_job(const Hooks& hooks) {
  std::shared_ptr<Collectives> ranks;
  if (hooks.join_job) {
    ranks = hooks.join_job();
  } else if (!hooks.mpi_module.empty()) {
    ranks = load_ranks(hooks.mpi_module);
  } else {
    throw ConfigError("--mpi needs an alula that was built from source with -DALULA_MPI=ON");
  }
  require_company(*ranks);
  return ranks;
}

void detail::lead_ranks(Trainer& trainer, const Hooks& hooks) {
  std::string checkpoint = checkpoint_bytes(trainer);
  RankGroup::agree(*hooks.ranks, {Order::kLoad, std::ssize(checkpoint)});
  broadcast_file(*hooks.ranks, checkpoint);
  trainer.impl().join(hooks.ranks);
}

void detail::dismiss_ranks(const Hooks& hooks) {
  RankGroup::agree(*hooks.ranks, {Order::kFinish, 0});
  hooks.ranks->finish();
}

void detail::follow_rank_0(const Hooks& hooks) {
  defer_interrupts();  // which are for rank 0 to act on
  const Order first = RankGroup::agree(*hooks.ranks);
  if (first.kind == Order::kLoad) {
    std::string checkpoint(first.number, '\0');
    broadcast_file(*hooks.ranks, checkpoint);
    const auto source = [&] { return ByteSource(checkpoint, "rank 0's checkpoint"); };
    const CheckpointSummary summary = summary_of(source());
    RunParts parts;
    if (!summary.is_built_in_task) parts = make_run_parts(summary.config, hooks, summary.metadata);
    Trainer trainer = load_checkpoint(source(), std::move(parts.env), {}).trainer;
    checkpoint = {};
    trainer.impl().join(hooks.ranks);
    trainer.impl().follow();
  }
  hooks.ranks->finish();
}

}  // namespace alula
