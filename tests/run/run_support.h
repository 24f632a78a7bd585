#pragma once

#include <cmath>
#include <functional>
#include <string>

#include "alula/batch_env.h"
#include "alula/trainer.h"
#include "formats/file_support.h"

namespace alula {

/// Short episodes, a replay buffer that wraps and several updates in a row, all in a few hundredths
/// of a second.
inline Config small_config(const std::string& algorithm, bool recurrent = false) {
  Config config;
  config.task = "recall";
  config.env = {{"episode_steps", 11.0}, {"wait_steps", 2.0}};
  config.algorithm = algorithm;
  config.preset = false;
  config.seed = 3;
  config.steps = 600;
  config.n_envs = 3;
  config.actor_hidden = std::vector{9};
  config.normalize_observations = true;
  config.eval_episodes = 2;
  config.eval_interval = 200;
  config.log_interval = 50;
  if (recurrent) config.actor_gru = std::vector{5};
  if (algorithm == "apg") {
    config.task = "pendulum-position";
    config.env = {{"episode_steps", 11.0}};
    config.n_steps = 8;
    config.lr_schedule = "constant";
    return config;
  }
  config.critic_hidden = config.actor_hidden;
  config.batch_size = 12;
  config.normalize_rewards = true;
  config.noise_correlation = 0.5;
  if (algorithm == "ppo") {
    config.n_steps = 16;
    config.n_epochs = 2;
    config.lr_schedule = "kl";
  } else {
    config.buffer_size = 200;
    config.learning_starts = 60;
    config.train_freq = 2;
    config.gradient_steps = 3;
    config.n_step = 2;
  }
  if (recurrent) {
    config.critic_gru = config.actor_gru;
    config.sequence_length = 4;
  }
  return config;
}

/// Says yes once it has said no that many times.
inline std::function<bool()> stop_after(int turns) {
  return [turns]() mutable { return turns-- <= 0; };
}

inline std::string checkpoint_bytes(const Trainer& trainer) {
  const Scratch scratch;
  trainer.save(scratch / "checkpoint");
  return read_file(scratch / "checkpoint");
}

/// An environment of the user's own, which cannot save its state.
struct Slider {
  float limit = 1;
  int observation_size = 1;
  float bonus = 0;
  float position = 0;

  EnvSpec spec() const {
    return {.observation_size = observation_size, .action_low = {-limit}, .action_high = {limit}};
  }
  static int time_limit() { return 7; }
  void reset(Random& random) { position = random.uniform(-1, 1); }
  StepResult step(std::span<const float> action, Random& /*random*/) {
    position += 0.1F * action[0];
    return {.reward = bonus - std::abs(position)};
  }
  void observe(std::span<float> row) const { std::fill(row.begin(), row.end(), position); }
  void set_parameter(const std::string& /*key*/, const Parameter& value) {
    bonus = static_cast<float>(as_number(value));
  }
};

struct SavedSlider : Slider {
  void list_state(StateList& state) { state.add("position", position); }
};

inline Config own_env_config(const std::string& algorithm) {
  Config config = small_config(algorithm);
  config.task = "slider";
  config.env.clear();
  return config;
}

}  // namespace alula
