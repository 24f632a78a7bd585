#pragma once

#include "algorithms/batch.h"
#include "core/moments.h"

namespace alula {

/// Keeps a fine-tuned actor near the policy that it started as, while new critics know too little
/// to lead it. It lets go episode by episode, and takes a firmer hold when returns fall.
class Anchor {
 public:
  Anchor(const Learner& learner, Resources& resources);

  /// The actor is now that policy, which had this squash.
  void hold(Distribution::Squash squash);

  bool holds() const { return slack_ < 1; }
  void note_episode(double episode_return, int length);

  /// Mixes its pull into `d_output`, the gradient at the actor's `output` for that batch.
  void pull(const Batch& batch, ConstMatrix output, Matrix d_output);

  void list_state(StateList& state);

 private:
  struct alignas(kCacheLine) Shard {
    Shard(int index, const Learner& learner, Resources& resources);

    int size;
    int steps;
    Workspace pass;
    Matrix first_action;
    Matrix action;
    float* stiffness;
  };

  bool is_poor(double episode_return) const;

  const Learner& learner_;
  Network first_actor_;
  std::span<Shard> shards_;
  bool clips_ = false;
  double slack_ = 1;  // from 0, where it holds fast, to 1, where it does nothing
  double least_slack_ = 1;
  Moments first_returns_;  // of episodes with so little slack that they are the first policy's
};

}  // namespace alula
