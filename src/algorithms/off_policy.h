#pragma once

#include <optional>

#include "algorithms/acting.h"
#include "algorithms/anchor.h"
#include "algorithms/twin_critics.h"

namespace alula {

/// Where an update's randomness comes from. Tests put in their own.
class Draws {
 public:
  virtual void batch(const ReplayBatch& batch) = 0;
  virtual void noise(std::span<float> noise) = 0;

 protected:
  ~Draws() = default;
};

/// What SAC and TD3 share: the warm-up, the replay, the twin critics and the schedule of updates.
class OffPolicy : public Learner, protected Draws {
 public:
  static Conflict check(const Settings& settings);

  void act(const Observations& now, Matrix action) final;
  void record(const Transition& transition) final;
  bool is_update_due() const final { return pending_updates_ > 0 && !settings.overlap; }
  int updates_beside_step() const final;
  void update() final { update_from(*this); }
  void update_from(Draws& draws);
  const char* what_delays_updates() const final;
  void adopt_actor(Distribution::Squash squash) override;
  void succeed(const Learner& old, bool has_only_lasting_state) final;
  void demonstrate(const Transition& transition) final;
  void add_hindsight(int env, int steps_ago, ConstMatrix hindsight, float weight) final;
  void note_episode(double episode_return, int length) final;
  void list_lasting_state(StateList& state) override;
  void list_passing_state(StateList& state) final;

 protected:
  /// What one update is to do.
  struct Step {
    std::span<Batch* const> critic_batches;  // none before the critics start, one if shared, or two
    const Batch* actor_batch;                // null unless the actor is due
    Draws& draws;
    std::int64_t number;  // from 1

    bool is_every(int interval) const { return number % interval == 0; }
  };

  /// One pass of an actor over a batch, and the actions drawn from it.
  struct Proposal {
    Proposal(const Learner& learner, int sequences, int steps, Resources& resources);

    Matrix noise;
    Workspace pass;
    Draw draw;
  };

  OffPolicy(const Settings& run_settings, const Problem& sizes, Distribution actions,
            Resources& resources);
  ~OffPolicy() = default;

  /// Turns the actor's output and standard normal noise into an action in [-1, 1].
  virtual void explore(ConstMatrix output, ConstMatrix noise, Matrix action) = 0;
  virtual void learn(const Step& step) = 0;
  void initialize_parts() override;

  bool is_anchored() const { return anchor_ && anchor_->holds(); }

  /// Goes back from `d_output_` through the pass that gave `now_`, and steps the actor.
  void step_actor(const Batch& batch, Workspace& pass);

 private:
  Batch first_batch_;
  std::optional<Batch> second_batch_;  // these two without shared_batch
  std::optional<Batch> own_actor_batch_;
  Batch& actor_batch_;

 protected:
  TwinCritics critics_;
  Proposal next_;  // for the critics' targets
  Proposal now_;   // for the actor's loss
  Matrix d_output_;

 private:
  void batch(const ReplayBatch& batch) final { sampler_.sample(batch); }
  void noise(std::span<float> noise) final { device.gaussian_noise(noise_stream_.bits(), noise); }
  const float* estimate(ConstMatrix input, ConstMatrix action) final {
    return critics_.estimate(input, action);
  }
  bool is_warming_up() const { return steps < settings.learning_starts; }
  int most_updates_per_round() const;
  bool has_started(std::int64_t own_start) const {
    return steps > std::max(own_start, settings.learning_starts);
  }

  ReplayBuffer replay_;
  std::optional<ReplayBuffer> demonstrations_;
  std::optional<Anchor> anchor_;
  ReplaySampler sampler_;
  Random noise_stream_;
  Stepper stepper_;
  ExplorationNoise exploration_;
  int steps_since_round_ = 0;
  int pending_updates_ = 0;
};

}  // namespace alula
