#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "algorithms/state_access.h"
#include "alula/errors.h"
#include "alula/trainer.h"
#include "core/derivative.h"
#include "formats/file_support.h"
#include "policy/policy_data.h"
#include "run/trainer_impl.h"
#include "support/devices.h"

namespace alula::probe {

/// Where one instance is.
struct Place {
  int env = 0;
  int time = 0;
  float goal = 0;  // drawn from [-1, 1] for each episode
  Random random{};

  float sign() const { return goal > 0 ? 1 : -1; }

  void list_state(StateList& state) {
    state.add("time", time);
    state.add("goal", goal);
    state.add("random", random);
  }
};

/// A step as the environment saw it.
struct Step {
  Place place;
  std::vector<float> observation;
  std::vector<float> action;
};

/// A task that a test changes to its needs. As it stands, the best action is the goal.
struct Task {
  using Observe = std::function<void(const Place&, std::span<float>)>;

  EnvSpec spec{.observation_size = 2, .action_low = {-1}, .action_high = {1}};
  int envs = 2;
  std::function<int(const Place&)> length = [](const Place& at) { return 3 + at.env % 3; };
  std::function<bool(const Place&)> terminates = [](const Place& at) { return at.goal > 0; };
  Observe observe = [](const Place& at, std::span<float> row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = i % 2 == 0 ? at.goal : static_cast<float>(at.time) / 4;
    }
  };
  Observe observe_privileged = observe;
  std::function<float(const Place&, std::span<const float>)> reward =
      [](const Place& at, std::span<const float> action) {
        float sum = 0;
        for (const float element : action) sum -= (element - at.goal) * (element - at.goal);
        return sum;
      };

  /// If set, a reset takes a step of its own, and this is shown before it.
  std::optional<float> filler{};
  /// Called after each step, with what was written.
  std::function<void(const EnvOutput&)> after_step{};
  std::vector<Step>* log = nullptr;
  Device* device = &cpu_device();  // which has the tape

  void set_episodes(int steps, bool is_terminal) {
    length = [steps](const Place&) { return steps; };
    terminates = [is_terminal](const Place&) { return is_terminal; };
  }
};

/// Its parameter "bonus" is added to every reward. With several agents, the last leaves early.
/// No action changes where it is, so its derivative is that of the reward alone.
class ProbeEnv final : public Env, public Derivative {
 public:
  explicit ProbeEnv(Task task) : task_(std::move(task)), places_(task_.envs) {}

  const EnvSpec& spec() const override { return task_.spec; }
  int size() const override { return task_.envs; }

  void reset(std::uint64_t seed, const EnvOutput& output) override {
    for (int env = 0; env < size(); ++env) {
      places_[env] = {env, 0, 0, Random(seed, "probe", env)};
      begin_episode(places_[env]);
      show(places_[env], output.observation, output.privileged);
    }
  }

  void step(std::span<const float> actions, const EnvOutput& output) override {
    for (int env = 0; env < size(); ++env) {
      Place& at = places_[env];
      at.env = env;
      if (at.time == kAwaitingReset) {
        output.skipped[env] = 1;
        output.reward[env] = std::nanf("");
        begin_episode(at);
      } else {
        advance(at, row(actions, env), output);
      }
      show(at, output.observation, output.privileged);
      if (spec().agents > 1 && at.time >= 2) row(output.active, env).back() = 0;
    }
    if (task_.after_step) task_.after_step(output);
  }

  void set_parameter(const std::string& key, const Parameter& value) override {
    if (key != "bonus") return Env::set_parameter(key, value);
    bonus_ = static_cast<float>(as_number(value));
  }

  void list_state(StateList& state) override {
    for (int env = 0; env < size(); ++env) state.add(std::to_string(env), places_[env]);
  }

  bool prepare(const Options& options) override {
    reward_weight_ = options.reward_weight;
    return true;
  }
  int tape_rows(int envs) const override { return envs; }
  void set_difficulty(float difficulty) override { difficulty_ = difficulty; }

  void record(Matrix tape) override {
    task_.device->once([&] { write(tape); });
  }

  void step_back(const Derivative::Step& step) override {
    task_.device->once([&] { go_back(step); });
  }

 private:
  static constexpr int kAwaitingReset = -1;

  void write(Matrix tape) const {
    for (int env = 0; env < size(); ++env) {
      tape(env, 0) = static_cast<float>(places_[env].time);
      tape(env, 1) = places_[env].goal;
    }
  }

  void go_back(const Derivative::Step& step) const {
    constexpr float kNudge = 0.01F;
    for (int env = 0; env < size(); ++env) {
      const Place at{env, static_cast<int>(step.tape(env, 0)), step.tape(env, 1)};
      const auto reward_with = [&](int nudged, float nudge) {
        std::array<float, 4> action{};
        for (int c = 0; c < step.action.cols; ++c) {
          const float share = (step.action(env, c) + (c == nudged ? nudge : 0) + 1) / 2;
          action.at(c) = std::lerp(spec().action_low[c], spec().action_high[c], share);
        }
        return task_.reward(at, std::span(action).first(step.action.cols));
      };
      for (int c = 0; c < step.action.cols; ++c) {
        const float slope = (reward_with(c, kNudge) - reward_with(c, -kNudge)) / (2 * kNudge);
        step.d_action(env, c) = reward_weight_ * slope;
      }
    }
  }

  template <class T>
  std::span<T> row(std::span<T> all, int env) const {
    const std::size_t width = all.size() / size();
    return all.subspan(env * width, width);
  }

  void begin_episode(Place& at) const {
    at.time = 0;
    at.goal = difficulty_ * at.random.uniform(-1, 1);
  }

  void advance(Place& at, std::span<const float> action, const EnvOutput& output) {
    if (task_.log != nullptr) {
      std::vector<float> seen(row(output.observation, 0).size());
      task_.observe(at, seen);
      task_.log->push_back({at, seen, {action.begin(), action.end()}});
    }
    output.reward[at.env] = task_.reward(at, action) + bonus_;
    if (++at.time < task_.length(at)) return;
    (task_.terminates(at) ? output.terminated : output.truncated)[at.env] = 1;
    show(at, output.final_observation, output.final_privileged);
    std::ranges::fill(row(output.metrics, at.env), static_cast<float>(at.time));
    begin_episode(at);
    if (task_.filler) at.time = kAwaitingReset;
  }

  void show(const Place& at, std::span<float> observation, std::span<float> privileged) const {
    task_.observe(at, row(observation, at.env));
    if (!privileged.empty()) task_.observe_privileged(at, row(privileged, at.env));
    if (at.time != kAwaitingReset) return;
    std::ranges::fill(row(observation, at.env), task_.filler.value_or(0));
    std::ranges::fill(row(privileged, at.env), task_.filler.value_or(0));
  }

  Task task_;
  std::vector<Place> places_;
  float bonus_ = 0;
  float reward_weight_ = 0;
  float difficulty_ = 1;
};

inline std::unique_ptr<Env> env_of(const Task& task) { return std::make_unique<ProbeEnv>(task); }

/// Small settings for a learner such as "sac" or "ppo_gru", and then "key=value key=value".
inline Config configure(const std::string& learner, const std::string& changes = "") {
  const std::string algorithm = learner.substr(0, 3);
  std::string keys = "algorithm=" + algorithm + " preset=false threads=1 actor_hidden=16 ";
  keys += "device=" + test::kTestDevice + " ";
  if (learner.ends_with("_gru")) keys += "actor_gru=8 ";
  if (algorithm == "apg") {
    keys += "n_steps=8 lr_schedule=constant lr_warmup_updates=0 ";
  } else {
    keys += "critic_hidden=16 batch_size=16 ";
    keys += algorithm == "ppo" ? "n_steps=16 n_epochs=2 " : "learning_starts=20 buffer_size=5000 ";
    if (learner.ends_with("_gru")) keys += "critic_gru=8 sequence_length=4 ";
  }
  Config config;
  std::istringstream words(keys + changes);
  for (std::string word; words >> word;) {
    const std::size_t sign = word.find('=');
    config.set(word.substr(0, sign), word.substr(sign + 1));
  }
  return config;
}

inline Trainer trained(const Config& config, const Task& task, std::int64_t steps,
                       const Teacher& teacher = {}) {
  Trainer trainer(config, env_of(task), teacher);
  trainer.advance(steps);
  return trainer;
}

inline std::vector<double> state_of(const Trainer& trainer, const std::string& prefix = "") {
  return StateAccess(trainer.impl()).read_all(prefix);
}

/// The weights of the actor and the first critic, if there is one.
inline std::vector<double> weights_of(const Trainer& trainer) {
  std::vector<double> weights = state_of(trainer, "actor.");
  if (!trainer.impl().learner->has_critic) return weights;
  const bool is_ppo = trainer.config().algorithm == "ppo";
  const std::vector<double> critic = state_of(trainer, is_ppo ? "critic." : "critic1.");
  weights.insert(weights.end(), critic.begin(), critic.end());
  return weights;
}

/// The best action at the start of an episode.
inline std::vector<float> action_of(const Policy& policy, const std::vector<float>& observation) {
  PolicyState state(policy);
  std::vector<float> action(policy.action_size());
  policy.act(observation, action, state);
  return action;
}

inline float value_of(const Trainer& trainer, const std::vector<float>& observation) {
  const std::vector<float> action(trainer.config().algorithm == "ppo" ? 0 : 1);
  return trainer.value(observation, action);
}

/// A suite that runs for several learners.
class LearnerTest : public testing::TestWithParam<std::string> {
 protected:
  static bool is_ppo() { return GetParam().starts_with("ppo"); }
  static bool is_apg() { return GetParam().starts_with("apg"); }
  static bool is_sac() { return GetParam().starts_with("sac"); }
  static Config config(const std::string& changes = "") { return configure(GetParam(), changes); }

  /// All that takes another path through the learner.
  static Config with_every_option(const std::string& changes = "") {
    std::string keys =
        "normalize_observations=true activation=gelu weight_decay=0.1 max_grad_norm=1 ";
    if (is_apg()) {
      return config(keys + "actor_encoder=6 max_action_grad_norm=0.5 curriculum_fraction=0.001 " +
                    changes);
    }
    keys += "normalize_rewards=true critic_layer_norm=true critic_encoder=6 noise_correlation=0.5 ";
    keys += is_ppo() ? "lr_schedule=kl bound_coef=1 "
                     : "shared_batch=false n_step=3 critic_atoms=19 recent_steps=30 overlap=true ";
    return config(keys + changes);
  }
};

inline const auto kFeedForward = testing::Values("sac", "td3", "ppo");
inline const auto kModelFree =
    testing::Values("sac", "td3", "ppo", "sac_gru", "td3_gru", "ppo_gru");
inline const auto kEveryLearner =
    testing::Values("sac", "td3", "ppo", "apg", "sac_gru", "td3_gru", "ppo_gru", "apg_gru");

inline std::string learner_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace alula::probe
