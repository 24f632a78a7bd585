// Analytic policy gradients: the policy runs for a window of steps, and the gradient of the rewards
// goes back through the task's dynamics and the policy together. There is no critic and no noise.

#include <algorithm>
#include <cmath>

#include "algorithms/learner.h"
#include "core/matrix_state.h"
#include "model/unrolled.h"

namespace alula {
namespace {

constexpr Fault kNoDerivative{
    "the task", "derivative",
    "look in its equations for a slope that overflows, as of a division, log or pow near 0; "
    "if its motion is unstable, lower gamma or n_steps"};

enum ApgSum { kApgLoss, kApgClipped, kApgLost };

/// One group of environments over a window of steps.
class alignas(kCacheLine) Window {
 public:
  Window(int group, const Learner& learner, Resources& resources)
      : learner_(learner),
        device_(learner.device),
        problem_(learner.problem),
        group_(group),
        steps_(learner.settings.n_steps),
        network_(learner.actor, problem_.envs, steps_, resources),
        tape_(resources.memory.charge(Arena::kRollout)
                  .matrix(1.0 * steps_ * problem_.tape_rows, Derivative::kTapeCols)),
        d_state_(resources.memory.charge(Arena::kEnvironments)
                     .matrix(problem_.tape_rows, Derivative::kTapeCols)),
        action_(resources.memory.matrix(problem_.envs, problem_.action)),
        d_action_(resources.memory.matrix(problem_.envs, problem_.action)),
        totals_(resources.memory.array<Totals>(problem_.envs)),
        reward_sums_(resources.memory.array<float>(problem_.envs)) {}

  void act(int ended_steps, const ObservationBatch& seen, Matrix action) {
    const int step = ended_steps + steps_ahead_;
    catch_up(step);
    const Matrix input = network_.input(step);
    const ConstMatrix encoded =
        learner_.actor_input.encode(seen.observation, seen.previous_action, input);
    if (encoded.data != input.data) device_.copy(encoded, input);
    device_.for_each(problem_.envs, [to = network_.starts(step), from = seen.starts](int env) {
      to[env] = from[env];
    });
    device_.prefetch(tape_at(step));
    network_.forward(step);
    learner_.distribution.mode(device_, network_.output(step), action);
    task()->record(tape_at(step));
    if (step + 1 < steps_) network_.prefetch(step + 1, false);
  }

  void record(std::span<const float> reward) {
    device_.for_each(problem_.envs,
                     [sums = reward_sums_, reward](int env) { sums[env] += reward[env]; });
    ++forwarded_;
    ++steps_ahead_;
  }

  /// Returns how many were recorded since the last call.
  int end_steps() { return std::exchange(steps_ahead_, 0); }
  void drop_steps() { forwarded_ -= end_steps(); }

  // L = mean (−r + c Σ max(|output| − 1, 0)² / 2), where one step has that `share` in the mean
  void go_back(float share) {
    const std::span<float> gradient = learner_.actor_optimizer.gradients(group_);
    catch_up(steps_);
    Matrix d_input;
    for (int step = steps_ - 1; step >= 0; --step) {
      network_.prefetch(step, true);
      through_task(step, d_input);
      if (step > 0) device_.prefetch(tape_at(step - 1));
      through_bounds(step, d_input);
      d_input = network_.step_back(step, gradient);
      if (step > 0) learner_.actor_input.backward(network_.input(step), d_input);
    }
    network_.finish(gradient);
    forwarded_ = 0;
    device_.for_each(static_cast<int>(gradient.size()), [=](int i) { gradient[i] *= share; });
    device_.sum(problem_.envs, learner_.actor_optimizer.sums(group_),
                [totals = totals_, rewards = reward_sums_,
                 scale = static_cast<float>(learner_.settings.reward_scale)](int env, auto& sums) {
                  const auto [bound_loss, clipped, lost] = std::exchange(totals[env], {});
                  sums[kApgLoss] += bound_loss - scale * std::exchange(rewards[env], 0.0F);
                  sums[kApgClipped] += clipped + lost;
                  sums[kApgLost] += lost;
                });
  }

  void list_state(StateList& state, int steps) {
    network_.list_state(state, steps);
    add_first_rows(state, "tape", tape_, steps * problem_.tape_rows);
    state.add("reward_sums", reward_sums_);
  }

 private:
  /// Of one environment's steps in the window.
  struct Totals {
    float bound_loss;
    float clipped;
    float lost;  // gradients that were not finite
  };

  Derivative* task() const { return problem_.derivatives[group_]; }

  Matrix tape_at(int step) const {
    return tape_.row_range(step * problem_.tape_rows, problem_.tape_rows);
  }

  /// A checkpoint holds what the window's steps were given, and not their activations.
  void catch_up(int step) {
    while (forwarded_ < step) network_.forward(forwarded_++);
  }

  void through_task(int step, ConstMatrix d_next_input) {
    learner_.distribution.mode(device_, network_.output(step), action_);
    Derivative::Step back{tape_at(step), action_, {}, {}, d_state_, d_action_};
    if (!d_next_input.empty()) {
      back.d_observation = d_next_input.col_range(0, problem_.actor_observation);
      back.next_starts = network_.starts(step + 1);
    }
    task()->step_back(back);
  }

  /// From the action's gradient to the output's. One vehicle that tumbles has gradients that grow
  /// with every step back, so each is shortened before the network and earlier steps get it.
  void through_bounds(int step, ConstMatrix d_next_input) {
    if (!d_next_input.empty() && learner_.actor_input.takes_previous_action()) {
      device_.for_each(problem_.envs, problem_.action,
                       [d_action = d_action_, starts = network_.starts(step + 1), d_next_input,
                        first = problem_.actor_observation](int env, int c) {
                         if (starts[env] == 0) d_action(env, c) += d_next_input(env, first + c);
                       });
    }
    device_.for_each(
        problem_.envs,
        [d_action = d_action_, output = network_.output(step), d_output = network_.d_output(step),
         totals = totals_, limit = static_cast<float>(learner_.settings.max_action_grad_norm),
         pull = static_cast<float>(learner_.settings.bound_coef)](int env) {
          float square = 0;
          for (int c = 0; c < output.cols; ++c) square += d_action(env, c) * d_action(env, c);
          float factor = 1;
          if (!std::isfinite(square)) {
            std::fill_n(d_action.row(env), output.cols, 0.0F);
            totals[env].lost += 1;
          } else if (limit > 0 && square > limit * limit) {
            factor = limit / std::sqrt(square);
            totals[env].clipped += 1;
          }
          for (int c = 0; c < output.cols; ++c) {
            d_output(env, c) = factor * d_action(env, c);
            if (std::abs(output(env, c)) <= 1) continue;
            const float excess = output(env, c) - clip_to_unit(output(env, c));
            d_output(env, c) = pull * excess;
            totals[env].bound_loss += pull * excess * excess / 2;
          }
        });
  }

  const Learner& learner_;
  Device& device_;
  const Problem& problem_;
  int group_;
  int steps_;
  Unrolled network_;
  Matrix tape_;
  Matrix d_state_;
  Matrix action_;
  Matrix d_action_;
  std::span<Totals> totals_;
  std::span<float> reward_sums_;
  int forwarded_ = 0;
  int steps_ahead_ = 0;
};

class Apg final : public Learner {
 public:
  Apg(const Settings& run_settings, const Problem& sizes, Resources& resources)
      : Learner(run_settings, sizes, kClipped, Critic::kNone, resources),
        windows_(make_per_shard<Window>(shards.count, resources.objects, *this, resources)) {}

  static Conflict check(const Settings& settings) {
    return settings.n_envs % settings.shards != 0 ? kUnevenEnvs : refuse_kl_schedule(settings);
  }

  void act(int group, const Observations& now, Matrix action) override {
    windows_[group].act(step_, now.actor, action);
  }

  void record(int group, const Transition& transition) override {
    observe(group, transition);
    windows_[group].record(transition.reward);
  }

  void cut_episodes(int group, const Observations& /*last*/) override {
    windows_[group].drop_steps();
  }

  int most_steps_apart() const override { return settings.n_steps - step_; }

  void end_steps(int count) override {
    steps += count;
    step_ += windows_[shards.first].end_steps();
    for (Window& window : windows_) window.end_steps();
  }

  bool is_update_due() const override { return step_ == settings.n_steps; }

  void update() override {
    const InStage improving(stage_listener, Stage::kActor);
    const std::int64_t size = std::int64_t{problem.envs} * problem.groups * settings.n_steps;
    const float share = 1 / static_cast<float>(size);
    shards.each([&](int group) { windows_[group].go_back(share); });

    const double warmth = std::min(1.0, (updates + 1.0) / std::max(settings.lr_warmup_updates, 1));
    const double rate = settings.actor_learning_rate * schedule(size) * warmth;
    actor_optimizer.step(actor.parameters(), fault,
                         [share, rate, logged = stats, no_derivative = kNoDerivative,
                          advice = +"try a lower n_steps, gamma, learning_rate or reward_scale"](
                             const auto& sums, auto& update) {
                           update = {share * sums[kApgLoss], rate};
                           update.fault.advice = advice;
                           if (share * sums[kApgLost] > 0.5F) update.fault = no_derivative;
                           logged->add("clip_fraction", share * sums[kApgClipped]);
                         });
    log_step(actor_optimizer, "actor_loss");
    refresh_normalizers();  // only here, so that the gradient is of what acted
    step_ = 0;
    ++updates;
  }

  const char* what_delays_updates() const override {
    return "'n_steps': a window is {n_steps} steps in each of {n_envs} environments";
  }

  void list_passing_state(StateList& state) override {
    if (!kListsState) return;
    Learner::list_passing_state(state);
    add_counter(state, "window_step", step_, settings.n_steps);
    list_per_shard(state, windows_.size(),
                   [&](int group) { windows_[group].list_state(state, step_); });
  }

 private:
  std::span<Window> windows_;
  int step_ = 0;
};

constexpr std::array<Algorithm::Default, 9> kApgDefaults = {{{"n_envs", "32"},
                                                             {"n_steps", "64"},
                                                             {"actor_hidden", "[32, 32]"},
                                                             {"normalize_observations", "true"},
                                                             {"learning_rate", "5e-3"},
                                                             {"lr_schedule", "linear"},
                                                             {"adam_beta2", "0.99"},
                                                             {"max_grad_norm", "1"},
                                                             {"bound_coef", "1"}}};

}  // namespace

const Algorithm& apg_algorithm() {
  static constexpr Algorithm kIt{.name = "apg",
                                 .key_groups = {"rollout"},
                                 .defaults = kApgDefaults,
                                 .splits_envs = true,
                                 .needs_derivative = true,
                                 .check = Apg::check,
                                 .make = make_learner<Apg>};
  return kIt;
}

}  // namespace alula
