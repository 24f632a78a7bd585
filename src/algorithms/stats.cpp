#include "algorithms/stats.h"

namespace alula {
namespace {

constexpr std::array kNames = {
    "episode_return",
    "episode_length",
    "terminated_share",
    "actor_loss",
    "actor_grad_norm",
    "actor_learning_rate",
    "critic_loss",
    "critic_grad_norm",
    "critic_learning_rate",
    "mean_value",
    "entropy",
    "action_std",
    "alpha",
    "alpha_loss",
    "kl",
    "clip_fraction",
    "explained_variance",
    "imitation/error",
    "imitation/norm",
    "imitation/rl_norm",
    "imitation/weight",
    "imitation/ratio",
    "imitation/capped",
    "imitation/fell_back",
};
static_assert(kNames.size() == static_cast<std::size_t>(Stat::kCount));

}  // namespace

std::map<std::string, double> Stats::take() {
  std::map<std::string, double> means;
  for (std::size_t i = 0; i < meters_.size(); ++i) {
    const double mean = meters_[i].take();
    if (!std::isnan(mean)) means[kNames[i]] = mean;
  }
  return means;
}

void Stats::list_state(StateList& state) {
  for (std::size_t i = 0; i < meters_.size(); ++i) state.add(kNames[i], meters_[i].state());
}

}  // namespace alula
