#pragma once

#include <cmath>

#include "core/arena.h"
#include "core/derivative.h"
#include "tasks/rig.h"

namespace alula {

/// Some steps of a differentiable task under given actions, and the gradient of a loss by each of
/// them. An instance's loss is its weighted rewards, plus the product of each observation that is
/// acted on with weights of its own; a step's part is discounted by the options' decay.
class Rollout {
 public:
  using Steps = std::vector<std::vector<float>>;  // per step, a row for each instance

  Rollout(std::unique_ptr<Env> made, int steps, const Derivative::Options& options = {})
      : env(std::move(made)),
        out(*env),
        actions(steps, std::vector<float>(env->size() * env->spec().action_low.size())),
        seen_weights(steps - 1, std::vector<float>(options.of_privileged ? out.privileged.size()
                                                                         : out.observation.size())),
        derivative_(dynamic_cast<Derivative&>(*env)),
        options_(options) {
    if (!derivative_.prepare(options)) throw std::logic_error("the task has no derivative");
    tape_.resize(static_cast<std::size_t>(steps + 1) * derivative_.tape_rows(env->size()));
  }

  void randomize(float action_reach, float weight_reach) {
    Random random(3);
    const std::vector<float>& rest = env->spec().rest_action;
    for (std::vector<float>& step : actions) {
      for (std::size_t i = 0; i < step.size(); ++i) {
        step[i] = (rest.empty() ? 0 : rest[i % rest.size()]) + action_reach * random.uniform(-1, 1);
      }
    }
    for (std::vector<float>& step : seen_weights) {
      for (float& weight : step) weight = weight_reach * random.uniform(-1, 1);
    }
  }

  /// Plays from the same start each time, and gives each instance's loss.
  std::vector<double> play() {
    out.reset(*env, 1);
    starts_.clear();
    std::vector<double> losses(env->size());
    for (std::size_t step = 0; step < actions.size(); ++step) {
      derivative_.record(tape_at(step));
      out.step(*env, within_bounds(actions[step]));
      const double discount = std::pow(options_.decay, step);
      starts_.emplace_back();
      for (std::size_t i = 0; i < losses.size(); ++i) {
        starts_.back().push_back(out.has_ended(i));
        losses[i] += discount * (options_.reward_weight * out.reward[i] +
                                 options_.decay * weighted_observation(step, i));
      }
    }
    return losses;
  }

  /// Of the last play. Each step's is of the loss as discounted from that step on.
  Steps gradient() {
    Steps d_actions = actions;
    for (std::size_t step = actions.size(); step-- > 0;) {
      const bool is_last = step == seen_weights.size();
      derivative_.step_back({tape_at(step), rows(actions[step]),
                             is_last ? Matrix() : rows(seen_weights[step]), starts_[step],
                             tape_at(actions.size()), rows(d_actions[step])});
    }
    return d_actions;
  }

  /// The same for one action of one step in each instance, by central differences.
  std::vector<double> differences(std::size_t step, std::size_t action, float nudge) {
    const std::vector<float> original = actions[step];
    std::vector<double> slopes(env->size());
    for (const float signed_nudge : {nudge, -nudge}) {
      for (std::size_t i = action; i < original.size(); i += width()) {
        actions[step][i] = original[i] + signed_nudge;
      }
      const std::vector<double> losses = play();
      for (std::size_t i = 0; i < slopes.size(); ++i) {
        slopes[i] += losses[i] / (2 * signed_nudge * std::pow(options_.decay, step));
      }
    }
    actions[step] = original;
    return slopes;
  }

  /// Whether gradient and differences agree at that step, in the mean over instances and actions
  /// and relative to their size. A mean, since now and then a difference straddles a kink.
  testing::AssertionResult agrees_at(std::size_t step, float nudge, double tolerance) {
    play();
    const std::vector<float> found = gradient()[step];
    double error = 0;
    double size = 0;
    for (std::size_t action = 0; action < width(); ++action) {
      const std::vector<double> slopes = differences(step, action, nudge);
      for (std::size_t i = 0; i < slopes.size(); ++i) {
        error += std::abs(found[i * width() + action] - slopes[i]);
        size += std::abs(slopes[i]);
      }
    }
    if (error < tolerance * size) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "step " << step << " is off by " << error / size;
  }

  std::unique_ptr<Env> env;
  EnvBuffers out;
  Steps actions;       // -1 and 1 are the bounds
  Steps seen_weights;  // of the observation after each step but the last

 private:
  struct alignas(kCacheLine) TapeRow {
    std::array<float, Derivative::kTapeCols> values;
  };

  std::size_t width() const { return env->spec().action_low.size(); }

  Matrix rows(std::vector<float>& values) const {
    return {values.data(), env->size(), static_cast<int>(values.size()) / env->size()};
  }

  Matrix tape_at(std::size_t step) {
    const int count = derivative_.tape_rows(env->size());
    return {tape_[step * count].values.data(), count, Derivative::kTapeCols};
  }

  std::vector<float> within_bounds(std::vector<float> values) const {
    const EnvSpec& spec = env->spec();
    for (std::size_t i = 0, action = 0; i < values.size(); action = ++i % width()) {
      const float half = (spec.action_high[action] - spec.action_low[action]) / 2;
      values[i] = (spec.action_low[action] + half) + half * values[i];
    }
    return values;
  }

  double weighted_observation(std::size_t step, std::size_t instance) const {
    if (step == seen_weights.size()) return 0;
    const float* seen = (options_.of_privileged ? out.privileged : out.observation).data();
    const float* weights = seen_weights[step].data();
    const std::size_t size = seen_weights[step].size() / env->size();
    double sum = 0;
    for (std::size_t k = instance * size; k < (instance + 1) * size; ++k) {
      sum += double{weights[k]} * seen[k];
    }
    return sum;
  }

  Derivative& derivative_;
  Derivative::Options options_;
  std::vector<TapeRow> tape_;
  std::vector<std::vector<std::uint8_t>> starts_;
};

}  // namespace alula
