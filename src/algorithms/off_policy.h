#pragma once

#include <vector>

#include "algorithms/acting.h"
#include "algorithms/algorithm.h"
#include "algorithms/twin_critics.h"

namespace alula {

/// Where an update's randomness comes from. Tests put in their own.
class Draws {
 public:
  virtual ~Draws() = default;
  virtual void batch(ReplayBatch& batch) = 0;
  virtual void noise(std::span<float> noise) = 0;
};

/// What SAC and TD3 share: the warm-up, the replay, the twin critics and the schedule of updates.
class OffPolicy : public Algorithm {
 public:
  explicit OffPolicy(Agent& agent);

  void act(const Situation& situation, Matrix action) final;
  void record(const Transition& transition) final;
  bool is_update_due() const final { return pending_updates_ > 0; }
  void update() final { update_from(replay_); }
  bool has_updated() const final { return updates_ > 0; }
  void update_from(Draws& draws);
  float value(ConstMatrix critic_input, ConstMatrix action) const final {
    return critics_.value(critic_input, action);
  }
  void list_state(StateList& state) override;

 protected:
  /// One turn of the schedule.
  struct Turn {
    std::span<Batch> critic_batches;  // none before the critics start, one if shared, or two
    const Batch* actor_batch;         // null unless the actor is due
    Draws& draws;
    std::int64_t number;  // from 1

    bool is_every(int interval) const { return number % interval == 0; }
  };

  /// Turns the actor's output and standard normal noise into an action in [-1, 1].
  virtual void explore(ConstMatrix output, ConstMatrix noise, Matrix action) = 0;
  virtual void learn(const Turn& turn) = 0;

  const Batch& critic_batch_shape() const { return batches_.front(); }
  const Batch& actor_batch_shape() const { return batches_.back(); }

  Agent& agent_;
  const Settings& settings_;
  std::vector<Batch> batches_;  // one shared, or one for each critic and the actor
  TwinCritics critics_;

 private:
  struct Replay final : Draws {
    explicit Replay(const Agent& agent);
    void batch(ReplayBatch& batch) override { sampler.sample(batch); }
    void noise(std::span<float> noise) override;

    ReplayBuffer buffer;
    ReplaySampler sampler;
    Random noise_stream;
  };

  bool is_warming_up() const { return agent_.steps < settings_.learning_starts; }
  bool has_started(std::int64_t own_start) const {
    return agent_.steps > std::max(own_start, settings_.learning_starts);
  }

  Replay replay_;
  Stepper stepper_;
  ExplorationNoise exploration_;
  int steps_since_round_ = 0;
  int pending_updates_ = 0;
  std::int64_t updates_ = 0;
};

}  // namespace alula
