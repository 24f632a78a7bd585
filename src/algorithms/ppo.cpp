// Proximal Policy Optimization: Schulman et al., "Proximal Policy Optimization Algorithms", 2017.

#include <algorithm>
#include <cmath>

#include "algorithms/imitation.h"
#include "algorithms/rollout_runner.h"
#include "algorithms/surrogate.h"

namespace alula {
namespace {

using Sample = Minibatches::Sample;

int chunk_length(const Settings& settings) {
  return settings.is_recurrent() ? std::min(settings.sequence_length, settings.n_steps) : 1;
}

Distribution distribution_for(const Settings& settings, const Problem& problem) {
  using enum Distribution::Squash;
  if (problem.discrete_elements > 0) return {kArgmax, Distribution::Spread::kNone};
  return settings.squash == "tanh" ? Distribution{kTanh, kGaussian.spread} : kGaussian;
}

class Ppo final : public Learner {
 public:
  Ppo(const Settings& run_settings, const Problem& sizes, Resources& resources)
      : Learner(run_settings, sizes, distribution_for(run_settings, sizes), Critic::kOfState,
                resources),
        advantage_options_{settings.gamma, settings.gae_lambda, settings.bootstrap_time_limit,
                           settings.ignore_termination},
        critic_(critic_model, resources),
        critic_optimizer_(critic_model, critic_adam_options(), resources),
        critic_share_(resources.memory.one<float>()),
        actor_rate_(resources.memory.one<double>()),
        exploration_(*this, resources.memory),
        acting_(problem.actor_rows(), problem.action, resources.memory),
        rollout_(problem, settings.n_steps, resources.memory),
        minibatches_(rollout_, chunk_length(settings), settings.batch_size, problem.imitation_envs,
                     resources),
        actor_run_(*this, actor, actor_input, minibatches_, problem.agents, resources),
        critic_run_(*this, critic_, critic_input, minibatches_, 1, resources),
        surrogate_(*this, rollout_, minibatches_, resources.memory),
        imitation_(*this, rollout_, minibatches_.max_rows(), resources.memory) {
    batch_rows = minibatches_.max_rows();
    if (minibatches_.scarce_kind() == Sample::kRl) {
      refusal =
          "imitation_fraction leaves some minibatches without a PPO row; move it towards 0.5 "
          "or raise batch_size";
    } else if (minibatches_.scarce_kind() == Sample::kImitation) {
      refusal =
          "imitation_fraction leaves some minibatches without an imitation row; move it "
          "towards 0.5 or raise batch_size";
    }
  }

  void act(const Observations& now, Matrix action) override {
    if (step_ == 0) begin_rollout();
    const int first_row = step_ * action.rows;
    const Matrix mean = rollout_.mean.row_range(first_row, action.rows);
    const Matrix value = rollout_.at_step(rollout_.value, step_);
    device.side_by_side_if(
        is_acting_shared(), [&] { device.copy(actor_run_.forward_step(step_, now.actor), mean); },
        [&] {
          if (are_values_deferred()) return void(critic_run_.record(step_, now.critic));
          device.copy(critic_run_.forward_step(step_, now.critic), value);
        });

    acting_.unsquashed = rollout_.action.row_range(first_row, action.rows);
    acting_.action = action;
    distribution.draw(device, mean, rollout_.log_std.data(), exploration_.next(now.actor.starts),
                      acting_);
    imitation_.label(step_, now.teacher_action, action);
  }

  void record(const Transition& transition) override {
    actor_run_.stepper.commit();
    critic_run_.stepper.commit();
    rollout_.store(device, step_, transition);
    observe(transition);

    const bool is_last = step_ + 1 == rollout_.steps;
    if (is_last || (transition.counts.terminated > 0 && settings.ignore_termination) ||
        (transition.counts.truncated > 0 && settings.bootstrap_time_limit)) {
      const ObservationBatch next{
          transition.next_critic_observation, transition.action.reshaped(rollout_.envs), {}};
      device.copy(critic_run_.stepper.forward(next), rollout_.at_step(rollout_.final_value, step_));
    }
    ++step_;
    if (is_last) finish_rollout();
  }

  void cut_episodes(const Observations& last) override {
    if (step_ == 0) return;
    rollout_.cut_episodes(device, step_ - 1, critic_run_.stepper.forward(last.critic).data);
  }

  bool is_update_due() const override { return step_ == rollout_.steps; }

  /// One minibatch.
  void update() override {
    const InStage sampling(stage_listener, Stage::kSampling);
    if (minibatch_ == 0 && settings.shuffle) minibatches_.shuffle();
    minibatches_.select(minibatch_);
    const bool actor_trains = iteration_ >= settings.actor_warmup_iterations;
    const bool critic_trains = iteration_ >= settings.critic_warmup_iterations;
    const InStage critics(stage_listener, Stage::kCritics);
    device.side_by_side(2, [&](int task) {
      if (task == 0 && actor_trains) improve_actor();
      if (task == 1 && critic_trains) fit_critic();
    });
    if (actor_trains) log_step(actor_optimizer, "actor_loss");
    if (critic_trains) log_step(critic_optimizer_, "critic_loss");
    ++updates;
    if (++minibatch_ < minibatches_.count()) return;
    minibatch_ = 0;
    if (++epoch_ < settings.n_epochs) return;
    if (actor_trains && settings.lr_schedule == "kl" && !adapts_each_update()) {
      adapt_rate(evaluate_surrogate(actor_run_.forward_minibatch()));
    }
    finish_iteration();
  }

  const char* what_delays_updates() const override {
    return "'n_steps': a rollout is {n_steps} steps in each of {n_envs} environments";
  }

  void succeed(const Learner& old, bool /*has_only_lasting_state*/) override {
    if (settings.lr_schedule == "kl" &&
        settings.actor_learning_rate == old.settings.actor_learning_rate)
      return;
    device.write(actor_rate_, settings.actor_learning_rate);
  }

  void list_lasting_state(StateList& state) override {
    Learner::list_lasting_state(state);
    state.add("critic", critic_);
    state.add("critic_adam", critic_optimizer_);
    exploration_.list_lasting_state(state);
    state.add("actor_rate", *actor_rate_);
    add_counter(state, "iteration", iteration_);
  }

  void list_passing_state(StateList& state) override {
    Learner::list_passing_state(state);
    exploration_.list_passing_state(state);
    state.add("rollout", rollout_);
    state.add("rollout.actor", actor_run_);
    state.add("rollout.critic", critic_run_);
    minibatches_.list_state(state);
    state.add("imitation", imitation_);
    add_counter(state, "rollout_step", step_, rollout_.steps);
    add_counter(state, "minibatch", minibatch_, minibatches_.count() - 1);
    add_counter(state, "epoch", epoch_, settings.n_epochs - 1);
  }

 private:
  void initialize_parts() override {
    critic_.initialize(stream("critic weights"));
    critic_optimizer_.initialize();
    minibatches_.initialize(stream("shuffle"));
    device.write(actor_rate_, settings.actor_learning_rate);
  }

  const float* estimate(ConstMatrix input, ConstMatrix /*action*/) override {
    return critic_run_.forward(input).data;
  }

  Matrix log_std() const { return actor.block(actor.model().free()); }
  Matrix d_log_std() const { return actor.model().free().in(actor_optimizer.gradients().data()); }

  /// As of the rollout's start, or the last rollout would be trained at a rate of 0.
  double rate_factor() const { return schedule(rollout_.size); }

  bool is_acting_shared() const {
    return critic_model.size() * problem.envs >= kMultiplyAddsPerShare;
  }

  /// A few rows at each step cost more than all of them at the rollout's end.
  bool are_values_deferred() const { return !is_acting_shared() && !critic_.is_recurrent(); }

  void begin_rollout() {
    if (!distribution.is_discrete()) {
      device.copy(log_std(), {rollout_.log_std.data(), 1, problem.action});
    }
    imitation_.begin_rollout();
  }

  void finish_rollout() {
    if (are_values_deferred())
      critic_run_.forward_rollout({rollout_.value.data(), rollout_.size, 1});
    refresh_reward_factor();
    rollout_.compute_advantages(device, advantage_options_, reward_factor);
    device.once([rollout = rollout_, deviation = acting_.deviation, logged = stats,
                 is_discrete = distribution.is_discrete()] {
      logged->add("explained_variance", rollout.explained_variance());
      if (is_discrete) return;
      for (const float each : deviation.top(1).flat()) logged->add("action_std", each);
    });
  }

  void finish_iteration() {
    epoch_ = 0;
    step_ = 0;
    ++iteration_;
    refresh_normalizers();  // only here, so that training sees the inputs that acting saw
    if (settings.restart_each_iteration) wants_new_episodes = true;
  }

  const Surrogate::Result* evaluate_surrogate(ConstMatrix mean) {
    return surrogate_.evaluate(mean, log_std().data, actor_run_.d_output(), d_log_std().data);
  }

  void improve_actor() {
    const InStage acting(stage_listener, Stage::kActor);
    const ConstMatrix mean = actor_run_.forward_minibatch();
    const Surrogate::Result* result = evaluate_surrogate(mean);
    if (settings.lr_schedule == "kl" && adapts_each_update()) adapt_rate(result);
    device.once([result, update = actor_optimizer.update(), rate = actor_rate_,
                 factor = rate_factor(), logged = stats] {
      *update = {result->loss, *rate * factor, result->samples == 0};
      if (update->is_empty) return;
      logged->add("entropy", result->entropy);
      logged->add("kl", result->kl);
      logged->add("clip_fraction", result->clip_fraction);
    });
    if (!settings.learn_std) device.fill(d_log_std(), 0);
    imitation_.add_loss(minibatches_, mean, actor_run_.d_output());
    actor_run_.improve(actor_optimizer);
  }

  /// An iteration's first update always finds a KL of 0 and raises the rate, so it takes two more
  /// to lower it. Shorter iterations adapt once, to the KL after their last update.
  bool adapts_each_update() const {
    return std::int64_t{settings.n_epochs} * minibatches_.count() >= 3;
  }

  void adapt_rate(const Surrogate::Result* result) {
    device.once([result, rate = actor_rate_, desired = settings.desired_kl] {
      if (result->samples == 0) return;
      if (result->kl > 2 * desired) *rate /= 1.5;
      if (result->kl < desired / 2) *rate *= 1.5;
      *rate = std::clamp(*rate, 1e-6, 1e-2);
    });
  }

  // L = mean (V − target)² / 2
  void fit_critic() {
    const float* value = critic_run_.forward_minibatch().data;
    float* d_value = critic_run_.d_output().data;
    const int rows = minibatches_.rows();
    // The teacher's returns say nothing about the student's value.
    const Sample::Kind left_out = imitation_.teacher_drives() ? Sample::kImitation : Sample::kNone;
    device.sum<std::array<float, 3>>(
        rows,
        [=, samples = minibatches_.samples(), target = rollout_.value_target](int row, auto& sums) {
          const auto [kind, index] = samples[row];
          if (kind == Sample::kNone || kind == left_out) return;
          auto& [count, square_error, value_sum] = sums;
          const float error = d_value[row] = value[row] - target[index];
          count += 1;
          square_error += error * error;
          value_sum += value[row];
        },
        [update = critic_optimizer_.update(), rate = settings.critic_learning_rate * rate_factor(),
         factor = reward_factor, logged = stats, share = critic_share_](const auto& sums) {
          const auto [count, square_error, value_sum] = sums;
          *share = 1 / std::max(count, 1.0F);
          *update = {*share * square_error / 2, rate, count == 0};
          if (count > 0) logged->add("mean_value", *share * value_sum / *factor);
        });
    device.for_each(rows, [d_value, share = critic_share_](int row) { d_value[row] *= *share; });
    critic_run_.improve(critic_optimizer_);
  }

  AdvantageOptions advantage_options_;
  Network critic_;
  Adam critic_optimizer_;
  float* critic_share_;  // of one sample in its loss
  double* actor_rate_;
  ExplorationNoise exploration_;
  Draw acting_;
  Rollout rollout_;
  Minibatches minibatches_;
  RolloutRunner actor_run_;
  RolloutRunner critic_run_;
  Surrogate surrogate_;
  Imitation imitation_;
  int step_ = 0;
  int minibatch_ = 0;
  int epoch_ = 0;
  std::int64_t iteration_ = 0;
};

constexpr std::array<Algorithm::Default, 3> kPpoDefaults = {
    {{"n_envs", "8"}, {"batch_size", "64"}, {"normalize_observations", "true"}}};

}  // namespace

extern constexpr Algorithm kPpo{.name = "ppo",
                                .key_groups = {"model_free", "rollout"},
                                .defaults = kPpoDefaults,
                                .trains_teams = true,
                                .takes_teacher = true,
                                .takes_discrete_actions = true,
                                .make = make_learner<Ppo>};

}  // namespace alula
