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

class Apg final : public Learner {
 public:
  Apg(const Settings& run_settings, const Problem& sizes, Resources& resources)
      : Learner(run_settings, sizes, kClipped, Critic::kNone, resources),
        window_(actor, problem.envs, settings.n_steps, resources),
        tape_(resources.memory.charge(Arena::kRollout)
                  .matrix(1.0 * settings.n_steps * problem.tape_rows, Derivative::kTapeCols)),
        d_state_(resources.memory.charge(Arena::kEnvironments)
                     .matrix(problem.tape_rows, Derivative::kTapeCols)),
        action_(resources.memory.matrix(problem.envs, problem.action)),
        d_action_(resources.memory.matrix(problem.envs, problem.action)),
        totals_(resources.memory.array<Totals>(problem.envs)),
        reward_sums_(resources.memory.array<float>(problem.envs)) {}

  void act(const Observations& now, Matrix action) override {
    catch_up();
    const Matrix input = window_.input(step_);
    const ConstMatrix encoded =
        actor_input.encode(now.actor.observation, now.actor.previous_action, input);
    if (encoded.data != input.data) device.copy(encoded, input);
    device.for_each(problem.envs, [to = window_.starts(step_), from = now.actor.starts](int env) {
      to[env] = from[env];
    });
    window_.forward(step_);
    distribution.mode(device, window_.output(step_), action);
    device.once([task = problem.derivative, tape = tape_at(step_)] { task->record(tape); });
  }

  void record(const Transition& transition) override {
    observe(transition);
    device.for_each(problem.envs, [sums = reward_sums_, reward = transition.reward](int env) {
      sums[env] += reward[env];
    });
    forwarded_ = ++step_;
  }

  bool is_update_due() const override { return step_ == settings.n_steps; }

  // L = mean (−r + c Σ max(|output| − 1, 0)² / 2)
  void update() override {
    const InStage improving(stage_listener, Stage::kActor);
    catch_up();
    Matrix d_input;
    for (int step = settings.n_steps - 1; step >= 0; --step) {
      through_task(step, d_input);
      through_bounds(step, d_input);
      d_input = window_.step_back(step, actor_optimizer.gradients());
      if (step > 0) actor_input.backward(window_.input(step), d_input);
    }
    window_.finish(actor_optimizer.gradients());
    improve_actor();
    refresh_normalizers();  // only here, so that the gradient is of what acted
    forwarded_ = step_ = 0;
    ++updates;
  }

  const char* what_delays_updates() const override {
    return "'n_steps': a window is {n_steps} steps in each of {n_envs} environments";
  }

  void list_passing_state(StateList& state) override {
    Learner::list_passing_state(state);
    add_counter(state, "window_step", step_, settings.n_steps);
    window_.list_state(state, step_);
    add_first_rows(state, "tape", tape_, step_ * problem.tape_rows);
    state.add("reward_sums", reward_sums_);
  }

 private:
  /// Of one environment's steps in the window.
  struct Totals {
    float bound_loss;
    float clipped;
    float lost;  // gradients that were not finite
  };

  Matrix tape_at(int step) const {
    return tape_.row_range(step * problem.tape_rows, problem.tape_rows);
  }

  /// A checkpoint holds what the window's steps were given, and not their activations.
  void catch_up() {
    while (forwarded_ < step_) window_.forward(forwarded_++);
  }

  void through_task(int step, ConstMatrix d_next_input) {
    distribution.mode(device, window_.output(step), action_);
    Derivative::Step back{tape_at(step), action_, {}, {}, d_state_, d_action_};
    if (!d_next_input.empty()) {
      back.d_observation = d_next_input.col_range(0, problem.actor_observation);
      back.next_starts = window_.starts(step + 1);
    }
    device.once([task = problem.derivative, back] { task->step_back(back); });
  }

  /// From the action's gradient to the output's. One vehicle that tumbles has gradients that grow
  /// with every step back, so each is shortened before the network and earlier steps get it.
  void through_bounds(int step, ConstMatrix d_next_input) {
    if (!d_next_input.empty() && actor_input.takes_previous_action()) {
      device.for_each(problem.envs, problem.action,
                      [d_action = d_action_, starts = window_.starts(step + 1), d_next_input,
                       first = problem.actor_observation](int env, int c) {
                        if (starts[env] == 0) d_action(env, c) += d_next_input(env, first + c);
                      });
    }
    device.for_each(problem.envs, [d_action = d_action_, output = window_.output(step),
                                   d_output = window_.d_output(step), totals = totals_,
                                   limit = static_cast<float>(settings.max_action_grad),
                                   pull = static_cast<float>(settings.bound_coef)](int env) {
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

  void improve_actor() {
    const std::int64_t window = std::int64_t{problem.envs} * settings.n_steps;
    const float share = 1 / static_cast<float>(window);
    const double warmth = std::min(1.0, (updates + 1.0) / std::max(settings.warmup_updates, 1));
    device.for_each(
        static_cast<int>(actor.model().size()),
        [share, gradient = actor_optimizer.gradients()](int i) { gradient[i] *= share; });
    device.sum<std::array<double, 3>>(
        problem.envs,
        [totals = totals_, rewards = reward_sums_, scale = settings.reward_scale](int env,
                                                                                  auto& sums) {
          const auto [bound_loss, clipped, lost] = std::exchange(totals[env], {});
          sums[0] += bound_loss - scale * std::exchange(rewards[env], 0.0F);
          sums[1] += clipped + lost;
          sums[2] += lost;
        },
        [share, update = actor_optimizer.update(), logged = stats,
         rate = settings.actor_learning_rate * schedule(window) * warmth](const auto& sums) {
          const auto [loss, clipped, lost] = sums;
          *update = {share * loss, rate};
          update->fault.advice = "try a lower n_steps, gamma, learning_rate or reward_scale";
          if (share * lost > 0.5) update->fault = kNoDerivative;
          logged->add("clip_fraction", share * clipped);
        });
    actor_optimizer.step(actor.parameters(), fault);
    log_step(actor_optimizer, "actor_loss");
  }

  Unrolled window_;
  Matrix tape_;
  Matrix d_state_;
  Matrix action_;
  Matrix d_action_;
  std::span<Totals> totals_;
  std::span<float> reward_sums_;
  int step_ = 0;
  int forwarded_ = 0;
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

extern constexpr Algorithm kApg{.name = "apg",
                                .key_groups = {"rollout"},
                                .defaults = kApgDefaults,
                                .needs_derivative = true,
                                .check = refuse_kl_schedule,
                                .make = make_learner<Apg>};

}  // namespace alula
