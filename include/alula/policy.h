#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "alula/random.h"

namespace alula {

class PolicyState;
struct PolicyData;

/// A trained actor with its normaliser and action scaling: raw observation in, final action out.
/// It is immutable, cheap to copy and safe to share between threads.
class Policy {
 public:
  /// Throws FileError for a file that is damaged, foreign or of a newer format.
  static Policy load(const std::string& path);

  /// Replaces the file atomically, or throws WriteError.
  void save(const std::string& path) const;

  int observation_size() const;
  int action_size() const;
  bool is_recurrent() const;

  /// The best action for each of the state's rows. Advances the state and allocates nothing.
  /// Throws ConfigError for a wrong size or a non-finite observation, and then changes nothing.
  void act(std::span<const float> observation, std::span<float> action, PolicyState& state) const;

  /// As `act`, but drawn from the policy's distribution, if it has one (SAC and PPO).
  void sample(std::span<const float> observation, std::span<float> action, PolicyState& state,
              Random& random) const;

  /// For Alula's own use.
  explicit Policy(PolicyData data);
  const PolicyData& data() const;

 private:
  friend class PolicyState;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

/// The memory and scratch space for running one policy on `rows` episodes side by side.
class PolicyState {
 public:
  explicit PolicyState(const Policy& policy, int rows = 1);
  PolicyState(PolicyState&& other) noexcept;
  PolicyState& operator=(PolicyState&& other) noexcept;
  ~PolicyState();

  /// Begins a new episode in every row, or in one.
  void reset();
  void reset(int row);

  /// The memory, row by row; empty for a feed-forward policy. A row of zeros starts an episode.
  std::span<float> memory();

 private:
  friend class Policy;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace alula
