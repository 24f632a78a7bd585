// Proximal Policy Optimization: Schulman et al., "Proximal Policy Optimization Algorithms", 2017.

#include <algorithm>
#include <cmath>

#include "algorithms/ppo_shard.h"

namespace alula {
namespace {

using Sample = Minibatches::Sample;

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
        critic_(critic_model, resources),
        critic_optimizer_(critic_model, critic_adam_options(), resources, &shards),
        actor_rate_(resources.memory.one<double>()),
        scales_(resources.memory.one<Surrogate::Scales>()),
        imitation_weight_(resources.memory.one<Imitation::Weight>()),
        surveys_(shards.count, resources.memory),
        errors_(shards.count, resources.memory),
        fits_(shards.count, resources.memory),
        shards_(
            make_per_shard<PpoShard>(shards.count, resources.objects, *this, critic_, resources)) {
    if (shards_.empty()) return;
    const Minibatches& minibatches = shards_.front().minibatches;
    batch_rows = rows_of(minibatches.max_rows(), shards.count);
    minibatch_count_ = minibatches.count();
    if (minibatches.scarce_kind() == Sample::kRl) {
      refusal =
          "imitation_fraction leaves some minibatches without a PPO row; move it towards 0.5 "
          "or raise batch_size";
    } else if (minibatches.scarce_kind() == Sample::kImitation) {
      refusal =
          "imitation_fraction leaves some minibatches without an imitation row; move it "
          "towards 0.5 or raise batch_size";
    }
  }

  static Conflict check(const Settings& settings) {
    if (settings.n_envs % settings.shards != 0) return kUnevenEnvs;
    return settings.batch_size % settings.shards != 0 ? kUnevenBatch : Conflict();
  }

  void act(int group, const Observations& now, Matrix action) override {
    shards_[group].act(step_ + shards_[group].steps_ahead, now, action);
  }

  void record(int group, const Transition& transition) override {
    shards_[group].record(step_ + shards_[group].steps_ahead++, transition);
    observe(group, transition);
  }

  void cut_episodes(int group, const Observations& last) override {
    shards_[group].steps_ahead = 0;
    shards_[group].cut_episodes(step_, last);
  }

  int most_steps_apart() const override { return settings.n_steps - step_; }

  void end_steps(int count) override {
    steps += count;
    step_ += shards_[shards.first].steps_ahead;
    for (PpoShard& shard : shards_) shard.steps_ahead = 0;
    if (step_ == settings.n_steps) finish_rollout();
  }

  bool is_update_due() const override { return step_ == settings.n_steps; }

  /// One minibatch.
  void update() override {
    select_minibatch();
    const bool actor_trains = iteration_ >= settings.actor_warmup_iterations;
    const bool critic_trains = iteration_ >= settings.critic_warmup_iterations;
    const InStage critics(stage_listener, Stage::kCritics);
    shards.each([&](int index) {
      device.side_by_side(2, [&](int task) {
        if (task == 0 && actor_trains) find_actor_gradient(index);
        if (task == 1 && critic_trains) find_critic_gradient(index);
      });
    });
    if (actor_trains && imitates()) add_imitation();
    device.side_by_side_if(
        shards.peers == nullptr, [&] { actor_trains ? improve_actor() : void(); },
        [&] { critic_trains ? improve_critic() : void(); });
    if (actor_trains) log_step(actor_optimizer, "actor_loss");
    if (critic_trains) log_step(critic_optimizer_, "critic_loss");
    ++updates;
    if (++minibatch_ < minibatch_count_) return;
    minibatch_ = 0;
    if (++epoch_ < settings.n_epochs) return;
    if (actor_trains && settings.lr_schedule == "kl" && !adapts_each_update()) adapt_rate_once();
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
    if (!kListsState) return;
    Learner::list_lasting_state(state);
    state.add("critic", critic_);
    state.add("critic_adam", critic_optimizer_);
    list_per_shard(state, shards_.size(),
                   [&](int index) { shards_[index].exploration.list_lasting_state(state); });
    state.add("actor_rate", *actor_rate_);
    add_counter(state, "iteration", iteration_);
  }

  void list_passing_state(StateList& state) override {
    if (!kListsState) return;
    Learner::list_passing_state(state);
    list_per_shard(state, shards_.size(),
                   [&](int index) { shards_[index].list_passing_state(state); });
    add_counter(state, "rollout_step", step_, settings.n_steps);
    add_counter(state, "minibatch", minibatch_, minibatch_count_ - 1);
    add_counter(state, "epoch", epoch_, settings.n_epochs - 1);
  }

 private:
  void initialize_parts() override {
    critic_.initialize(stream("critic weights"));
    critic_optimizer_.initialize();
    for (int i = 0; i < shards.count; ++i) shards_[i].minibatches.initialize(stream("shuffle", i));
    device.write(actor_rate_, settings.actor_learning_rate);
  }

  const float* estimate(ConstMatrix input, ConstMatrix /*action*/) override {
    return shards_.front().critic_run.forward(input).data;
  }

  bool imitates() const { return problem.imitation_envs > 0; }

  /// As of the rollout's start, or the last rollout would be trained at a rate of 0.
  double rate_factor() const {
    return schedule(std::int64_t{shards_.front().rollout.size} * shards.count);
  }

  void finish_rollout() {
    refresh_reward_factor();
    shards.each([&](int index) { shards_[index].finish_rollout(fits_[index]); });
    fits_.share(shards);
    device.once([fits = fits_, deviation = shards_[shards.first].acting.deviation, logged = stats,
                 is_discrete = distribution.is_discrete()] {
      logged->add("explained_variance", Rollout::explained_variance(fits.total()));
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

  void select_minibatch() {
    const InStage sampling(stage_listener, Stage::kSampling);
    shards.each([&](int index) {
      PpoShard& shard = shards_[index];
      if (minibatch_ == 0 && settings.shuffle) shard.minibatches.shuffle();
      shard.minibatches.select(minibatch_);
      shard.surrogate.survey(shard.unvalued(), surveys_[index]);
    });
    surveys_.share(shards);
    device.once([scales = scales_, surveys = surveys_, normalizes = settings.normalize_advantage,
                 ent_coef = settings.ent_coef, is_discrete = distribution.is_discrete(),
                 count = shards.count] {
      *scales = {surveys.total(), normalizes, ent_coef, is_discrete, count};
    });
  }

  /// Returns the actor's output.
  ConstMatrix evaluate_surrogate(int index) {
    PpoShard& shard = shards_[index];
    const Block& log_std = actor.model().free();
    const Matrix d_log_std = log_std.in(actor_optimizer.gradients(index).data());
    const ConstMatrix mean = shard.actor_run.forward_minibatch();
    shard.surrogate.evaluate(scales_, mean, actor.block(log_std).data, shard.actor_run.d_output(),
                             d_log_std.data, actor_optimizer.sums(index));
    if (!settings.learn_std) device.fill(d_log_std, 0);
    return mean;
  }

  /// With a teacher it stops short of going back, since that loss's weight depends on all shards.
  void find_actor_gradient(int index) {
    const InStage acting(stage_listener, Stage::kActor);
    PpoShard& shard = shards_[index];
    const ConstMatrix mean = evaluate_surrogate(index);
    if (!imitates()) return shard.actor_run.backward(actor_optimizer.gradients(index));
    shard.imitation.measure(shard.minibatches, mean, shard.actor_run.d_output(), errors_[index]);
  }

  void add_imitation() {
    const InStage acting(stage_listener, Stage::kActor);
    Imitation::weigh(*this, errors_, imitation_weight_);
    shards.each([&](int index) {
      PpoShard& shard = shards_[index];
      shard.imitation.add_gradient(shard.minibatches, imitation_weight_,
                                   shard.actor_run.d_output());
      shard.actor_run.backward(actor_optimizer.gradients(index));
    });
  }

  void improve_actor() {
    const InStage acting(stage_listener, Stage::kActor);
    const double desired_kl =
        settings.lr_schedule == "kl" && adapts_each_update() ? settings.desired_kl : 0;
    actor_optimizer.step(actor.parameters(), fault,
                         [desired_kl, scales = scales_, imitation = imitation_weight_,
                          ent_coef = settings.ent_coef, rate = actor_rate_, factor = rate_factor(),
                          logged = stats](const auto& sums, auto& update) {
                           const Surrogate::Result result(sums, *scales, ent_coef);
                           if (scales->samples > 0) {
                             if (desired_kl > 0) adapt(*rate, result.kl, desired_kl);
                             logged->add("entropy", result.entropy);
                             logged->add("kl", result.kl);
                             logged->add("clip_fraction", result.clip_fraction);
                           }
                           update = {result.loss + imitation->loss, *rate * factor,
                                     scales->samples == 0 && !imitation->has_rows};
                         });
  }

  /// An iteration's first update always finds a KL of 0 and raises the rate, so it takes two more
  /// to lower it. Shorter iterations adapt once, to the KL after their last update.
  bool adapts_each_update() const {
    return std::int64_t{settings.n_epochs} * minibatch_count_ >= 3;
  }

  void adapt_rate_once() {
    shards.each([&](int index) { evaluate_surrogate(index); });
    actor_optimizer.describe_update(
        [scales = scales_, rate = actor_rate_, desired = settings.desired_kl](const auto& sums,
                                                                              auto& /*update*/) {
          if (scales->samples > 0) adapt(*rate, Surrogate::Result(sums, *scales, 0).kl, desired);
        });
  }

  constexpr static void adapt(double& rate, double kl, double desired) {
    if (kl > 2 * desired) rate /= 1.5;
    if (kl < desired / 2) rate *= 1.5;
    rate = std::clamp(rate, 1e-6, 1e-2);
  }

  // L = mean (V − target)² / 2
  void find_critic_gradient(int index) {
    PpoShard& shard = shards_[index];
    const float* value = shard.critic_run.forward_minibatch().data;
    device.sum(shard.minibatches.rows(), critic_optimizer_.sums(index),
               [value, d_value = shard.critic_run.d_output().data, unvalued = shard.unvalued(),
                samples = shard.minibatches.samples(), target = shard.rollout.value_target,
                scales = scales_](int row, auto& sums) {
                 const auto [kind, at] = samples[row];
                 if (kind == Sample::kNone || kind == unvalued) return;
                 const float error = value[row] - target[at];
                 d_value[row] = error * (1 / scales->valued);
                 sums[0] += error * error;
                 sums[1] += value[row];
               });
    shard.critic_run.backward(critic_optimizer_.gradients(index));
  }

  void improve_critic() {
    critic_optimizer_.step(
        critic_.parameters(), fault,
        [scales = scales_, rate = settings.critic_learning_rate * rate_factor(),
         factor = reward_factor, logged = stats](const auto& sums, auto& update) {
          const float share = 1 / std::max(scales->valued, 1.0F);
          update = {share * sums[0] / 2, rate, scales->valued == 0};
          if (!update.is_empty) logged->add("mean_value", share * sums[1] / *factor);
        });
  }

  Network critic_;
  Adam critic_optimizer_;
  double* actor_rate_;
  Surrogate::Scales* scales_;
  Imitation::Weight* imitation_weight_;
  Board<Surrogate::Survey> surveys_;
  Board<Imitation::Errors> errors_;
  Board<Rollout::Fit> fits_;
  std::span<PpoShard> shards_;
  int minibatch_count_ = 0;
  int step_ = 0;
  int minibatch_ = 0;
  int epoch_ = 0;
  std::int64_t iteration_ = 0;
};

constexpr std::array<Algorithm::Default, 3> kPpoDefaults = {
    {{"n_envs", "8"}, {"batch_size", "64"}, {"normalize_observations", "true"}}};

}  // namespace

const Algorithm& ppo_algorithm() {
  static constexpr Algorithm kIt{.name = "ppo",
                                 .key_groups = {"model_free", "rollout"},
                                 .defaults = kPpoDefaults,
                                 .splits_envs = true,
                                 .trains_teams = true,
                                 .takes_teacher = true,
                                 .takes_discrete_actions = true,
                                 .check = Ppo::check,
                                 .make = make_learner<Ppo>};
  return kIt;
}

}  // namespace alula
