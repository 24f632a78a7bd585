#pragma once

#include <optional>

#include "algorithms/acting.h"
#include "algorithms/anchor.h"
#include "algorithms/twin_critics.h"

namespace alula {

/// Where an update's randomness comes from. Tests put in their own.
class Draws {
 public:
  virtual void batch(int shard, const ReplayBatch& batch) = 0;
  virtual void noise(int shard, std::span<float> noise) = 0;

 protected:
  ~Draws() = default;
};

/// What SAC and TD3 share: the warm-up, the replay, the twin critics and the schedule of updates.
class OffPolicy : public Learner, protected Draws {
 public:
  static Conflict check(const Settings& settings);

  void act(int group, const Observations& now, Matrix action) final;
  void record(int group, const Transition& transition) final;
  void end_steps(int count) final;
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
    bool trains_critics;
    bool trains_actor;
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

  struct alignas(kCacheLine) Shard {
    Shard(int own_index, const OffPolicy& learner, Resources& resources);

    /// None before the critics start, one if it is shared, or two.
    std::span<Batch* const> critic_batches(const Step& step) const {
      return std::span(of_critics).first(!step.trains_critics ? 0 : (second_batch ? 2 : 1));
    }

    int index;
    Batch first_batch;
    std::optional<Batch> second_batch;  // these two without shared_batch
    std::optional<Batch> own_actor_batch;
    std::array<Batch*, 2> of_critics;
    Batch& actor_batch;
    Proposal next;                      // for the critics' targets
    Proposal now;                       // for the actor's loss
    Workspace* actor_pass = &now.pass;  // the one that gave `now`
    Matrix d_output;
    ReplaySampler sampler;
    Random noise_stream;
  };

  OffPolicy(const Settings& run_settings, const Problem& sizes, Distribution actions,
            Resources& resources);
  ~OffPolicy() = default;

  /// Turns the actor's output and standard normal noise into an action in [-1, 1].
  virtual void explore(ConstMatrix output, ConstMatrix noise, Matrix action) = 0;
  virtual void learn(const Step& step) = 0;
  void initialize_parts() override;

  bool is_anchored() const { return anchor_ && anchor_->holds(); }

  /// Has each shard sample, call set_targets(shard) and find its gradients, and steps the critics.
  template <class SetTargets>
  void improve_critics(const Step& step, const SetTargets& set_targets) {
    shards.each([&](int index) {
      Shard& shard = shards_[index];
      sample(shard, step);
      set_targets(shard);
      if (step.trains_critics) critics_.find_gradients(*shard.of_critics[0], *shard.of_critics[1]);
    });
    if (step.trains_critics) critics_.improve();
  }

  /// Has each shard call find_loss(shard, sums), which fills in its d_output, and go back from
  /// there. Then steps the actor; `describe` is for Adam::step.
  template <class FindLoss, class Describe>
  void improve_actor(const FindLoss& find_loss, const Describe& describe) {
    shards.each([&](int index) {
      Shard& shard = shards_[index];
      find_loss(shard, actor_optimizer.sums(index));
      if (anchor_) anchor_->pull(shard.actor_batch, shard.now.draw.output, shard.d_output);
      actor.backward(shard.d_output, *shard.actor_pass, actor_optimizer.gradients(index));
    });
    actor_optimizer.step(actor.parameters(), fault, describe);
    log_step(actor_optimizer, "actor_loss");
  }

  TwinCritics critics_;

 private:
  void sample(Shard& shard, const Step& step);
  void batch(int shard, const ReplayBatch& batch) final { shards_[shard].sampler.sample(batch); }
  void noise(int shard, std::span<float> noise) final {
    device.gaussian_noise(shards_[shard].noise_stream.bits(), noise);
  }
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
  std::span<Shard> shards_;
  Stepper stepper_;
  ExplorationNoise exploration_;
  int steps_since_round_ = 0;
  int pending_updates_ = 0;
};

}  // namespace alula
