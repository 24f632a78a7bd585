#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "alula/config.h"
#include "alula/env.h"
#include "alula/policy.h"

namespace alula {

/// Named figures of a stretch of training. One that had no sample in it is left out.
using Metrics = std::map<std::string, double>;

/// What a teacher sees of the imitation environments, one row each.
struct TeacherInput {
  std::span<const float> observation;
  std::span<const float> privileged;
  std::span<const std::uint8_t> episode_start;
};

/// Writes the teacher's action for each row, in the environment's units.
using Teacher = std::function<void(const TeacherInput& input, std::span<float> actions)>;

/// An agent in training, with its environments. It never prints, exits or writes unasked.
class Trainer {
 public:
  /// Trains on `env`, or without one on the built-in `config.task`. Throws ConfigError.
  explicit Trainer(const Config& config, std::unique_ptr<Env> env = nullptr, Teacher teacher = {});

  /// Continues from a checkpoint. An environment or teacher of your own must be passed again.
  /// A checkpoint names no device.
  static Trainer load(const std::string& path, std::unique_ptr<Env> env = nullptr,
                      Teacher teacher = {}, const std::string& device = "cpu");

  Trainer(Trainer&& other) noexcept;
  Trainer& operator=(Trainer&& other) noexcept;
  ~Trainer();

  /// Writes a checkpoint atomically, or throws WriteError.
  void save(const std::string& path) const;

  /// Trains for that many more transitions; how a run is cut into calls does not change it. Going
  /// past `config().steps` stretches the schedules to the new total. `should_stop` is asked before
  /// each step and update; if it says so, this returns false and the run can be saved or continued.
  bool advance(std::int64_t steps, const std::function<bool()>& should_stop = {});

  /// Transitions so far, summed over environments.
  std::int64_t steps() const;

  /// The means since the last call.
  Metrics take_metrics();

  /// A snapshot of the current actor.
  Policy policy() const;

  /// The resolved configuration, which repeats this run.
  const Config& config() const;

  /// The precision in use: "fp32" where the configuration asks for "bf16" and the CPU lacks it.
  const std::string& precision() const;

  /// The critic's estimate, in the task's reward units, for one raw observation (the privileged one
  /// if there is one). SAC and TD3 also need an action; a GRU is at the start of an episode.
  float value(std::span<const float> observation, std::span<const float> action = {}) const;

  /// For curricula. Checkpoints keep the change.
  void set_env_parameter(const std::string& key, const Parameter& value);

  /// Truncates every running episode before the next step.
  void restart_episodes();

  /// For Alula's own use.
  struct Impl;
  explicit Trainer(std::unique_ptr<Impl> impl);
  Impl& impl() const { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace alula
