#pragma once

#include <cstdint>

#include "algorithms/registry.h"
#include "algorithms/stats.h"
#include "core/moments.h"
#include "core/stage.h"
#include "experience/transition.h"
#include "model/adam.h"
#include "model/distribution.h"
#include "model/input_encoder.h"
#include "model/network.h"

namespace alula {

#ifdef ALULA_FREESTANDING
inline constexpr bool kListsState = false;  // which would take a heap
#else
inline constexpr bool kListsState = true;
#endif

/// The base of every algorithm: the actor, the input and reward scaling, and the counters. It knows
/// no file, clock or environment. Between any two calls its state is complete.
class Learner {
 public:
  enum class Critic { kNone, kOfState, kOfAction };

  /// Gives the weights their first values. The arguments are the host's: a unit action or nothing,
  /// and Categorical::ends.
  void initialize(std::span<const float> rest_action = {}, std::span<const int> ends = {});

  /// Call after giving the actor other weights, those of a policy with that squash.
  virtual void adopt_actor(Distribution::Squash /*squash*/) {}

  /// Call after copying the state of `old`, which had other settings; or only its lasting state.
  virtual void succeed(const Learner& /*old*/, bool /*has_only_lasting_state*/) {}

  /// Keeps a step that someone else took, as the first environment's.
  virtual void demonstrate(const Transition& /*transition*/) {}

  /// As ReplayBuffer::add_hindsight.
  virtual void add_hindsight(int /*env*/, int /*steps_ago*/, ConstMatrix /*hindsight*/,
                             float /*weight*/) {}

  /// Told of each episode that has ended, after its last step was recorded.
  virtual void note_episode(double /*episode_return*/, int /*length*/) {}

  // These three are for one group of environments, and may run beside another group's.

  /// Writes an exploring unit action for each agent.
  virtual void act(int group, const Observations& now, Matrix action) = 0;

  /// What came of that action. If the environment fails, this is never called.
  virtual void record(int group, const Transition& transition) = 0;

  /// The running episodes end here, before their time.
  virtual void cut_episodes(int /*group*/, const Observations& /*last*/) {}

  /// How often each group may act and record before `end_steps`.
  virtual int most_steps_apart() const { return 1; }

  /// Call it once all groups have recorded equally often, with the steps that they took in all.
  /// Until then, `cut_episodes` drops what a group has recorded.
  virtual void end_steps(int count) = 0;

  /// Updates come one small piece at a time, so that a run can stop between any two.
  virtual bool is_update_due() const = 0;
  virtual void update() = 0;

  /// With `overlap`: how many updates to make between the next `act` and its `record`. They touch
  /// nothing that those two share.
  virtual int updates_beside_step() const { return 0; }

  /// The keys that keep the first update waiting. "{key}" stands for that key's value.
  virtual const char* what_delays_updates() const = 0;

  /// The number that was not finite, if an update has met one. No optimiser steps from then until
  /// this is called.
  Fault take_fault();

  /// The means since the last call, in the order of kStatNames; NaN where there was nothing.
  std::array<double, kStatNames.size()> take_stats();

  /// The critic's estimate, in the task's reward units, for one observation and action.
  float value(ConstMatrix observation, ConstMatrix action);

  /// What lasts is what was learnt. The rest is of the episodes, batches and rounds in progress,
  /// and its shape follows n_envs and the like. Whoever adds state lists the base's first, and
  /// begins by looking at kListsState.
  virtual void list_lasting_state(StateList& state);
  virtual void list_passing_state(StateList& state);
  void list_state(StateList& state) {
    list_lasting_state(state);
    list_passing_state(state);
  }

  /// What the schedule multiplies learning rates by at this step, or at an earlier one.
  double schedule(std::int64_t steps_ago = 0) const;

  Random stream(std::string_view purpose, int index = 0) const {
    return Random(settings.seed, purpose, index);
  }

  AdamOptions critic_adam_options() const;

  /// After an optimiser's step: logs its loss, norm and rate from `loss` on, or keeps its fault.
  void log_step(const Adam& optimizer, Stat loss);

  Device& device;
  Settings settings;
  const Problem problem;
  Shards shards;
  const std::span<int> choice_ends;
  const Distribution distribution;
  const bool has_critic;
  InputEncoder actor_input;
  InputEncoder critic_input;
  const Model critic_model;
  Network actor;
  Adam actor_optimizer;

  std::int64_t steps = 0;
  std::int64_t updates = 0;
  bool wants_new_episodes = true;  // before the next step
  StageListener stage_listener = nullptr;

  // What an algorithm's constructor finds.
  int batch_rows = 0;             // of the critic's largest pass
  const char* refusal = nullptr;  // why it cannot run at these sizes, if so

  // On the device.
  Stats* const stats;
  Fault* const fault;
  float* const reward_factor;  // what rewards are multiplied by

 protected:
  Learner(const Settings& run_settings, const Problem& sizes, Distribution actions, Critic critic,
          Resources& resources);
  ~Learner() = default;

  virtual void initialize_parts() {}

  /// The critic's output for one encoded input, if there is a critic.
  virtual const float* estimate(ConstMatrix /*input*/, ConstMatrix /*action*/) { return nullptr; }

  /// Adds a step to the running statistics.
  void observe(int group, const Transition& transition);

  /// Let those statistics take effect.
  void refresh_normalizers();
  void refresh_reward_factor();

  double* largest_return() const { return &returns_[0]->largest; }

 private:
  struct Returns {
    Moments moments;
    double largest;  // in size

    constexpr void operator+=(const Returns& other) {
      moments += other.moments;
      largest = std::max(largest, other.largest);
    }
  };

  struct Group {
    Group(int /*index*/, const Problem& problem, Arena& memory)
        : discounted_return(memory.array<double>(problem.envs)),
          discounted_steps(memory.array<double>(problem.envs)),
          counted_rows(memory.array<std::uint8_t>(problem.envs + problem.actor_rows())) {}

    std::span<double> discounted_return;
    std::span<double> discounted_steps;  // the same sum for rewards of 1
    std::span<std::uint8_t> counted_rows;
  };

  Board<Returns> returns_;
  std::span<Group> groups_;
  Matrix value_input_;
  Matrix no_previous_action_;
};

/// For Algorithm::make.
template <class Kind>
Learner* make_learner(const Settings& settings, const Problem& problem, Resources& resources) {
  Learner* learner = resources.objects.make<Kind>(settings, problem, resources);
  return resources.objects.fits() ? learner : nullptr;
}

}  // namespace alula
