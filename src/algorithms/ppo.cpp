// Proximal Policy Optimization: Schulman et al., "Proximal Policy Optimization Algorithms", 2017.

#include "algorithms/ppo.h"

#include <algorithm>
#include <cmath>

#include "algorithms/imitation.h"
#include "algorithms/rollout_runner.h"
#include "algorithms/surrogate.h"
#include "core/parallel.h"
#include "core/stage_times.h"
#include "kernels/elementwise.h"
#include "nn/action_bounds.h"

namespace alula {
namespace {

int chunk_length(const Settings& settings) {
  return settings.is_recurrent() ? std::min(settings.sequence_length, settings.n_steps) : 1;
}

class Ppo final : public Algorithm {
 public:
  Ppo(Agent& agent, int imitation_envs)
      : agent_(agent),
        settings_(agent.settings),
        advantage_options_{settings_.gamma, settings_.gae_lambda, settings_.bootstrap_time_limit,
                           settings_.ignore_termination},
        critic_(critic_shape(settings_, agent.problem), agent.stream("critic weights")),
        critic_optimizer_(critic_.layout(), critic_adam_options(settings_)),
        log_std_(agent.actor.layout().find("log_std")),
        std_(agent.problem.action),
        exploration_(agent.problem.actor_rows(), agent.problem.action, settings_.noise_correlation,
                     agent.stream("exploration")),
        rollout_(agent.problem, settings_.n_steps),
        minibatches_(rollout_, chunk_length(settings_), settings_.batch_size, imitation_envs),
        actor_run_(agent.actor, agent.actor_input, rollout_, minibatches_, agent.problem.agents),
        critic_run_(critic_, agent.critic_input, rollout_, minibatches_, 1),
        surrogate_(settings_, rollout_, agent.problem.agents,
                   minibatches_.max_chunks() * minibatches_.chunk_length()),
        imitation_(agent, imitation_envs),
        shuffling_(agent.stream("shuffle")),
        actor_rate_(settings_.actor_learning_rate) {}

  // a = μ + σ · noise
  void act(const Situation& situation, Matrix action) override {
    if (step_ == 0) begin_rollout();
    const Matrix mean = rollout_.mean.view().row_range(step_ * action.rows, action.rows);
    const auto run_actor = [&] { copy(actor_run_.forward_step(step_, situation.actor), mean); };
    const auto run_critic = [&] {
      copy(critic_run_.forward_step(step_, situation.critic),
           rollout_.at_step(rollout_.value, step_));
    };
    side_by_side_if(is_worth_sharing(critic_.layout().size() * rollout_.envs), run_actor,
                    run_critic);

    const Matrix sample = rollout_.action.view().row_range(step_ * action.rows, action.rows);
    const ConstMatrix noise = exploration_.next(situation.actor.starts);
    kernels::exponential(rollout_.log_std, std_);
    for (int c = 0; c < action.cols; ++c) {
      for (int r = 0; r < action.rows; ++r) {
        sample(r, c) = mean(r, c) + std_[c] * noise(r, c);
        action(r, c) = clip_to_unit(sample(r, c));
      }
    }
    imitation_.label(step_, situation.teacher_action, action);
  }

  void record(const Transition& transition) override {
    actor_run_.stepper.commit();
    critic_run_.stepper.commit();
    rollout_.store(step_, transition);
    agent_.observe(transition);

    const bool is_last = step_ + 1 == rollout_.steps;
    const auto ends_with_value = [&](Outcome outcome) {
      return outcome != Outcome::kRunning && advantage_options_.bootstraps(outcome);
    };
    if (is_last ||
        std::any_of(transition.outcome.begin(), transition.outcome.end(), ends_with_value)) {
      const View next{
          transition.next_critic_observation, transition.action.reshaped(rollout_.envs), {}};
      copy(critic_run_.stepper.forward(next), rollout_.at_step(rollout_.final_value, step_));
    }
    ++step_;
    if (is_last) finish_rollout();
  }

  void cut_episodes(const Situation& last) override {
    if (step_ > 0)
      rollout_.cut_episodes(step_ - 1, critic_run_.stepper.forward(last.critic).flat());
  }

  bool is_update_due() const override { return step_ == rollout_.steps; }
  bool has_updated() const override { return updates_ > 0; }

  /// One minibatch.
  void update() override {
    const InStage sampling(Stage::kSampling);
    if (minibatch_ == 0 && settings_.shuffle) minibatches_.shuffle(shuffling_);
    minibatches_.select(minibatch_);
    const InStage critics(Stage::kCritics);
    side_by_side([&] { improve_actor(); }, [&] { fit_critic(); });
    ++updates_;
    if (++minibatch_ < minibatches_.count()) return;
    minibatch_ = 0;
    if (++epoch_ == settings_.n_epochs) finish_iteration();
  }

  float value(ConstMatrix critic_input, ConstMatrix /*action*/) const override {
    Workspace pass(critic_, 1, 1, Workspace::Use::kForward);
    return critic_.forward({critic_input}, pass)(0, 0);
  }

  void list_state(StateList& state) override {
    state.add("critic", critic_);
    state.add("critic_adam", critic_optimizer_);
    state.add("exploration", exploration_);
    state.add("rollout", rollout_);
    state.add("rollout.actor", actor_run_);
    state.add("rollout.critic", critic_run_);
    state.add("minibatches", minibatches_);
    state.add("imitation", imitation_);
    state.add("shuffling", shuffling_);
    state.add("actor_rate", actor_rate_);
    const auto add_counter = [&](const char* name, auto& counter, double largest) {
      state.add(name, counter);
      state.require_range(0, largest);
    };
    add_counter("rollout_step", step_, rollout_.steps);
    add_counter("minibatch", minibatch_, minibatches_.count() - 1);
    add_counter("epoch", epoch_, settings_.n_epochs - 1);
    add_counter("iteration", iteration_, kLargestCount);
    add_counter("updates", updates_, kLargestCount);
  }

 private:
  std::span<const float> log_std() const {
    return log_std_.in(agent_.actor.parameters().data()).flat();
  }

  /// As of the rollout's start, or the last rollout would be trained at a rate of 0.
  double scheduled(double initial_rate) const {
    return agent_.scheduled(initial_rate, std::ssize(rollout_.outcome));
  }

  void begin_rollout() {
    std::copy_n(log_std().data(), log_std_.cols, rollout_.log_std.begin());
    imitation_.begin_rollout(updates_);
  }

  void finish_rollout() {
    agent_.refresh_reward_factor();
    rollout_.compute_advantages(advantage_options_, agent_.reward_factor());
    agent_.stats.add(Stat::kExplainedVariance, rollout_.explained_variance());
    for (const float deviation : std_) agent_.stats.add(Stat::kActionStd, deviation);
  }

  void finish_iteration() {
    epoch_ = 0;
    step_ = 0;
    ++iteration_;
    agent_.refresh_normalizers();  // only here, so that training sees the inputs that acting saw
    if (settings_.restart_each_iteration) agent_.wants_new_episodes = true;
  }

  void improve_actor() {
    const InStage actor(Stage::kActor);
    if (iteration_ < settings_.actor_warmup_iterations || minibatches_.samples().empty()) return;
    const ConstMatrix mean = actor_run_.forward_minibatch();
    const Matrix d_mean = actor_run_.d_output();
    const Matrix d_log_std = log_std_.in(agent_.actor_optimizer.gradients().data());

    double loss = 0;
    if (!minibatches_.rl_samples().empty()) {
      const Surrogate::Result result =
          surrogate_.evaluate(minibatches_.rl_samples(), mean, log_std(), d_mean, d_log_std.flat());
      loss = result.loss;
      adapt_rate(result.kl);
      agent_.stats.add(Stat::kEntropy, result.entropy);
      agent_.stats.add(Stat::kKl, result.kl);
      agent_.stats.add(Stat::kClipFraction, result.clip_fraction);
    }
    if (!settings_.learn_std || minibatches_.rl_samples().empty()) fill(d_log_std, 0);
    loss += imitation_.add_gradient(rollout_, minibatches_.imitation_samples(), mean, d_mean);

    actor_run_.backward(agent_.actor_optimizer);
    agent_.step_actor(scheduled(actor_rate_), loss);
  }

  void adapt_rate(double kl) {
    if (settings_.lr_schedule != "kl") return;
    if (kl > 2 * settings_.desired_kl) actor_rate_ /= 1.5;
    if (kl < settings_.desired_kl / 2) actor_rate_ *= 1.5;
    actor_rate_ = std::clamp(actor_rate_, 1e-6, 1e-2);
  }

  // L = mean (V − target)² / 2
  void fit_critic() {
    // The teacher's returns say nothing about the student's value.
    const auto samples =
        imitation_.teacher_drives() ? minibatches_.rl_samples() : minibatches_.samples();
    if (iteration_ < settings_.critic_warmup_iterations || samples.empty()) return;
    const float* value = critic_run_.forward_minibatch().data;
    float* d_value = critic_run_.d_output().data;
    const float share = 1 / static_cast<float>(samples.size());
    float square_error = 0;
    float value_sum = 0;
    for (const auto [row, index] : samples) {
      const float error = value[row] - rollout_.value_target[index];
      d_value[row] = share * error;
      square_error += error * error;
      value_sum += value[row];
    }
    critic_run_.backward(critic_optimizer_);

    const double loss = share * square_error / 2;
    const double rate = scheduled(settings_.critic_learning_rate);
    agent_.stats.add(Stat::kCriticGradNorm,
                     critic_optimizer_.step(critic_.parameters(), rate, loss));
    agent_.stats.add(Stat::kCriticLoss, loss);
    agent_.stats.add(Stat::kCriticLearningRate, rate);
    agent_.stats.add(Stat::kMeanValue, share * value_sum / agent_.reward_factor());
  }

  Agent& agent_;
  const Settings& settings_;
  AdvantageOptions advantage_options_;
  Network critic_;
  Adam critic_optimizer_;
  Block log_std_;
  Buffer<float> std_;
  ExplorationNoise exploration_;
  Rollout rollout_;
  Minibatches minibatches_;
  RolloutRunner actor_run_;
  RolloutRunner critic_run_;
  Surrogate surrogate_;
  Imitation imitation_;
  Random shuffling_;
  double actor_rate_;
  int step_ = 0;
  int minibatch_ = 0;
  int epoch_ = 0;
  std::int64_t iteration_ = 0;
  std::int64_t updates_ = 0;
};

}  // namespace

std::unique_ptr<Algorithm> make_ppo(Agent& agent, int imitation_envs) {
  return std::make_unique<Ppo>(agent, imitation_envs);
}

}  // namespace alula
