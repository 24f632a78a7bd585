#include "algorithms/anchor.h"

#include <algorithm>
#include <cmath>

namespace alula {

Anchor::Shard::Shard(int /*index*/, const Learner& learner, Resources& resources)
    : size(learner.settings.actor_batch_size / learner.shards.count),
      steps(learner.settings.is_recurrent() ? learner.settings.sequence_length : 1),
      pass(learner.actor.model(), size, steps, Workspace::Use::kForward, resources),
      first_action(resources.memory.matrix(rows_of(size, steps), learner.problem.action)),
      action(resources.memory.matrix(first_action.rows, first_action.cols)),
      stiffness(resources.memory.one<float>()) {}

Anchor::Anchor(const Learner& learner, Resources& resources)
    : learner_(learner),
      first_actor_(learner.actor.model(), resources),
      shards_(make_per_shard<Shard>(learner.shards.count, resources.objects, learner, resources)) {}

void Anchor::hold(Distribution::Squash squash) {
  first_actor_.assign(learner_.actor);
  slack_ = least_slack_ = 0;
  clips_ = squash == Distribution::Squash::kClip;
}

bool Anchor::is_poor(double episode_return) const {
  constexpr double kHarmlessShare = 0.05;
  const double usual = first_returns_.mean();
  return episode_return <
         usual - std::max(std::sqrt(first_returns_.variance()), kHarmlessShare * std::abs(usual));
}

void Anchor::note_episode(double episode_return, int length) {
  constexpr double kHarmlessSlack = 0.2;
  constexpr double kSetback = 8;
  constexpr double kSlowestPace = 0.1;  // since a better way may lie beyond worse ones
  // Returns must have time to show what the slack so far has done.
  const double fewest_episodes = 20.0 * std::max(learner_.problem.envs, 4);
  const double step =
      std::min(length / static_cast<double>(learner_.settings.anchor_steps), 1 / fewest_episodes);
  const bool acts_as_first = slack_ < kHarmlessSlack;
  if (acts_as_first) first_returns_.add(episode_return);
  least_slack_ += kSlowestPace * step;
  slack_ += !acts_as_first && is_poor(episode_return) ? -kSetback * step * slack_ : step;
  slack_ = std::min(std::max(slack_, least_slack_), 1.0);
}

// g ← s g + (1 − s) · rms(g) / D · (a − a₀), with the slack s. Whatever the critics' units,
// the two balance where actions have moved by about D s / (1 − s). A log std is held too, or the
// critics would get their way through the noise.
void Anchor::pull(const Batch& batch, ConstMatrix output, Matrix d_output) {
  constexpr float kHalfwayDistance = 0.1F;
  constexpr float kLargestSquashed = 0.995F;
  constexpr float kActionPerLogStd = 0.2F;
  if (!holds()) return;
  const auto s = static_cast<float>(slack_);
  Device& device = learner_.device;
  Shard& own = shards_[batch.shard];
  const int size = own.action.cols;
  const ConstMatrix first_output = first_actor_.forward(batch.actor_now(), own.pass);
  (clips_ ? kClipped : kDeterministic).mode(device, first_output, own.first_action);
  kDeterministic.mode(device, output, own.action);
  device.sum<std::array<float, 2>>(
      d_output.rows,
      [=, weight = batch.weight](int r, auto& sums) {
        for (int c = 0; c < size; ++c) {
          sums[0] += d_output(r, c) * d_output(r, c);
          sums[1] += weight[r] * weight[r];
        }
      },
      [=, stiffness = own.stiffness](const auto& sums) {
        *stiffness = sums[1] > 0 ? (1 - s) * std::sqrt(sums[0] / sums[1]) / kHalfwayDistance : 0;
      });
  device.for_each(d_output.rows, d_output.cols,
                  [=, weight = batch.weight, stiffness = own.stiffness, action = own.action,
                   first = own.first_action, limit = clips_ ? kLargestSquashed : 1](int r, int c) {
                    const float distance =
                        c < size ? action(r, c) - std::min(std::max(first(r, c), -limit), limit)
                                 : kActionPerLogStd * (output(r, c) - first_output(r, c));
                    d_output(r, c) = s * d_output(r, c) + weight[r] * *stiffness * distance;
                  });
}

void Anchor::list_state(StateList& state) {
  state.add("actor", first_actor_);
  state.add("clips", clips_);
  state.add("slack", slack_);
  state.add("least_slack", least_slack_);
  state.add("first_returns", first_returns_);
}

}  // namespace alula
