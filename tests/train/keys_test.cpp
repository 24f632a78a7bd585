// No key is ignored, by any algorithm that it applies to.

#include "config/keys.h"

#include <map>
#include <set>

#include "alula/run.h"
#include "os/parallel.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

/// Runs a configuration, and returns what a key should change.
using Effect = std::vector<double> (*)(const Config& config);

Task task_with_privileges() {
  Task task;
  task.spec.privileged_size = 4;
  return task;
}

std::vector<double> weights(const Config& config) {
  const bool imitates = config.algorithm == "ppo" && config.imitation_weight.has_value();
  const Teacher teacher = [](const TeacherInput&, std::span<float> actions) {
    std::ranges::fill(actions, 0.5F);
  };
  return weights_of(trained(config, task_with_privileges(), 64, imitates ? teacher : Teacher()));
}

std::vector<double> weights_on_built_in(const Config& config) {
  Trainer trainer(config);
  trainer.advance(64);
  return weights_of(trainer);
}

/// A preset may equal the defaults in any one key, so this looks at them all.
std::vector<double> resolved_text(const Config& config) {
  const std::string text = Trainer(config).config().to_toml();
  return {text.begin(), text.end()};
}

std::vector<double> threads(const Config& config) {
  std::vector<double> seen;
  Trainer(config, env_of({})).advance(1, [&] {
    seen.push_back(team_size());
    return false;
  });
  return seen;
}

/// For each line of metrics: its step, its evaluation, and the step of the last checkpoint.
std::vector<double> run_record(const Config& config) {
  const Scratch scratch;
  const std::string folder = scratch / "folder";
  Run run = Run::start(config, folder,
                       {.env = env_of({}), .make_evaluation_env = [] { return env_of({}); }});
  std::vector<double> record;
  run.train({.on_metrics = [&](std::int64_t step, const Metrics& metrics) {
    const Trainer saved = Trainer::load(folder + "/checkpoint.safetensors", env_of({}));
    const auto evaluation = metrics.find("eval/mean_return");
    record.insert(record.end(), {static_cast<double>(step), static_cast<double>(saved.steps()),
                                 evaluation == metrics.end() ? 0 : evaluation->second});
    return true;
  }});
  return record;
}

/// Each value, and the one that `context` leaves the key with, must have an effect of its own.
struct Entry {
  std::vector<std::string> values;  // FILE stands for a policy file
  std::string context{};
  Effect effect = weights;
};

const std::string kGru = "actor_gru=4 critic_gru=4 sequence_length=4";
const std::string kTeacher = "imitation_weight=1 ";
const std::string kRun = "steps=40 log_interval=20";
const std::string kDeep = "actor_hidden=8,8 critic_hidden=8,8";
const std::vector<std::string> kActivations = {"tanh", "fast_tanh", "elu", "gelu"};

const std::map<std::string, Entry> kEntries = {
    {"task", {{"pendulum-position"}, "task=pendulum", weights_on_built_in}},
    {"algorithm", {}},  // has a test of its own, below
    {"preset", {{"true"}, "task=quadrotor", resolved_text}},
    {"seed", {{"1"}}},
    {"steps", {{"200"}, "steps=100 lr_schedule=linear"}},
    {"n_envs", {{"3"}, "task=pendulum n_envs=2", weights_on_built_in}},
    {"threads", {{"2", "3"}, "", threads}},
    {"shards", {{"2"}, "task=pendulum n_envs=2", weights_on_built_in}},
    {"precision", {}},  // these three have tests in speed_keys_test.cpp
    {"blas", {}},
    {"device", {}},
    {"profile", {}},
    {"initial_policy", {{"FILE"}, "normalize_observations=false"}},
    {"log_interval", {{"10"}, kRun, run_record}},
    {"eval_interval", {{"20"}, kRun, run_record}},
    {"eval_episodes", {{"0", "3"}, kRun, run_record}},
    {"checkpoint_interval", {{"10"}, kRun, run_record}},
    {"gamma", {{"0.5"}, "task=pendulum n_envs=2", weights_on_built_in}},
    {"batch_size", {{"8"}}},
    {"normalize_observations", {{"true"}, "normalize_observations=false"}},
    {"observation_epsilon", {{"1"}, "normalize_observations=true"}},
    {"normalize_rewards", {{"true"}}},
    {"reward_scale", {{"3"}}},
    {"ignore_termination", {{"true"}}},
    {"actor_observation", {{"privileged"}}},
    {"noise_correlation", {{"0.5"}}},
    {"actor_encoder", {{"4", "4,4"}}},
    {"actor_gru", {{"4", "4,4"}, "sequence_length=4"}},
    {"actor_hidden", {{"4", "4,4"}}},
    {"critic_encoder", {{"4", "4,4"}}},
    {"critic_gru", {{"4", "4,4"}, "sequence_length=4"}},
    {"critic_hidden", {{"4", "4,4"}}},
    {"activation", {kActivations}},
    {"actor_activation", {kActivations}},
    {"critic_activation", {kActivations}},
    {"critic_layer_norm", {{"true"}}},
    {"critic_atoms", {{"2", "9"}}},
    {"sequence_length", {{"2"}, kGru}},
    {"previous_action", {{"false"}, kGru}},
    {"burn_in", {{"1"}, kGru}},
    {"windows_from_start", {{"true"}, kGru}},
    {"full_window_probability", {{"0.5", "0"}, kGru}},
    {"learning_rate", {{"0.01"}}},
    {"actor_learning_rate", {{"0.01"}}},
    {"critic_learning_rate", {{"0.01"}}},
    {"alpha_learning_rate", {{"0.01"}}},
    {"lr_schedule", {{"linear", "cosine"}, "steps=100"}},
    {"adam_beta1", {{"0.5"}}},
    {"actor_adam_beta1", {{"0.5"}}},
    {"critic_adam_beta1", {{"0.5"}}},
    {"alpha_adam_beta1", {{"0.5"}, "alpha_learning_rate=0.1"}},
    {"adam_beta2", {{"0.5"}}},
    {"actor_adam_beta2", {{"0.5"}}},
    {"critic_adam_beta2", {{"0.5"}}},
    {"alpha_adam_beta2", {{"0.5"}, "alpha_learning_rate=0.1"}},
    {"adam_epsilon", {{"0.5"}}},
    {"actor_adam_epsilon", {{"0.5"}}},
    {"critic_adam_epsilon", {{"0.5"}}},
    {"alpha_adam_epsilon", {{"0.5"}}},
    {"weight_decay", {{"1"}, kDeep}},
    {"input_weight_decay", {{"1"}, kDeep}},
    {"hidden_weight_decay", {{"1"}, kDeep}},
    {"output_weight_decay", {{"1"}, kDeep}},
    {"lr_floor", {{"0.5"}, "lr_schedule=linear"}},
    {"max_grad_norm", {{"0.01"}}},
    {"max_grad_value", {{"0.01"}}},
    {"buffer_size", {{"20"}}},
    {"recent_steps", {{"10", "30"}}},
    {"learning_starts", {{"30"}}},
    {"actor_learning_starts", {{"30"}}},
    {"critic_learning_starts", {{"30"}}},
    {"train_freq", {{"2"}}},
    {"gradient_steps", {{"2"}}},
    {"eager_steps", {{"30", "40"}}},
    {"overlap", {{"true"}}},
    {"policy_delay", {{"3"}}},
    {"target_update_interval", {{"3"}, "tau=0.5"}},
    {"actor_target_update_interval", {{"3"}, "tau=0.5"}},
    {"critic_target_update_interval", {{"3"}, "tau=0.5"}},
    {"tau", {{"0.5"}}},
    {"actor_tau", {{"0.5"}}},
    {"critic_tau", {{"0.5"}}},
    {"n_step", {{"2", "3"}}},
    {"n_step_starts", {{"30", "40"}, "n_step=3"}},
    {"n_sampled_goal", {}},  // these four have tests in tests/python
    {"demonstration_fraction", {}},
    {"anchor_steps", {}},
    {"info_keys", {}},
    {"shared_batch", {{"false"}}},
    {"actor_batch_size", {{"8"}, "shared_batch=false"}},
    {"alpha", {{"0.1"}}},
    {"tune_alpha", {{"false"}}},
    {"target_entropy", {{"2"}}},
    {"entropy_bonus", {{"reward", "none"}}},
    {"exploration_noise", {{"0.3"}}},
    {"target_policy_noise", {{"0.4"}}},
    {"target_noise_clip", {{"0.1"}}},
    {"n_steps", {{"4"}}},
    {"n_epochs", {{"3"}}},
    {"gae_lambda", {{"0.5"}}},
    {"clip_range", {{"0.01"}, "learning_rate=0.01"}},
    {"ent_coef", {{"0.5"}}},
    {"bound_coef", {{"2"}, "learning_rate=0.5"}},
    {"initial_std", {{"0.2"}}},
    {"learn_std", {{"false"}}},
    {"squash", {{"tanh"}}},
    {"normalize_advantage", {{"false"}}},
    {"shuffle", {{"false"}}},
    {"bootstrap_time_limit", {{"false"}}},
    {"desired_kl", {{"1e-9"}, "lr_schedule=kl"}},
    {"actor_warmup_iterations", {{"1"}}},
    {"critic_warmup_iterations", {{"1"}}},
    {"restart_each_iteration", {{"true"}}},
    {"teacher", {{"FILE"}}},
    {"imitation_fraction", {{"0", "1"}, kTeacher}},
    {"teacher_forcing_updates", {{"1"}, kTeacher}},
    {"imitation_weight", {{"5"}, kTeacher}},
    {"imitation_ratio", {{"1", "2"}, kTeacher}},
    {"imitation_max_weight", {{"0.1"}, kTeacher + "imitation_ratio=1"}},
    {"lr_warmup_updates", {{"2", "3"}}},
    {"max_action_grad_norm", {{"0.1"}}},
    {"curriculum_fraction", {{"0.5", "1"}, "steps=64"}},
};

class Keys : public LearnerTest {
 protected:
  /// Without the keys of other algorithms.
  static Config config(const std::string& context) {
    Config config = LearnerTest::config(context);
    for (const Key& key : all_keys()) {
      if (!key.applies_to(GetParam())) key.put(config, std::nullopt);
    }
    return config;
  }
};

TEST_P(Keys, EachHasAnEffect) {
  const Scratch scratch;
  const std::string policy_file = scratch / "policy_file";
  trained(configure("sac", "seed=9"), task_with_privileges(), 0).policy().save(policy_file);
  std::map<std::pair<std::string, Effect>, std::vector<double>> baselines;
  for (const Key& key : all_keys()) {
    const std::string name(key.name);
    ASSERT_TRUE(kEntries.contains(name)) << "add an entry for " << name;
    if (!key.applies_to(GetParam())) continue;
    const auto& [values, context, effect] = kEntries.at(name);
    std::vector<double>& baseline = baselines[{context, effect}];
    if (baseline.empty()) {
      baseline = effect(config(context));
      ASSERT_TRUE(effect(config(context)) == baseline) << name << ": runs differ by themselves";
    }
    std::set<std::vector<double>> effects = {baseline};
    for (const std::string& value : values) {
      Config changed = config(context);
      changed.set(name, value == "FILE" ? policy_file : value);
      EXPECT_TRUE(effects.insert(effect(changed)).second) << name << " = " << value;
    }
  }
  EXPECT_EQ(kEntries.size(), all_keys().size()) << "an entry has no key";
}

TEST_P(Keys, ASharedKeyIsAllThatFollowIt) {
  for (const Key& shared : all_keys()) {
    const std::string name(shared.name);
    // These two also mean something of their own.
    if (name == "learning_starts" || name == "batch_size" || !kEntries.contains(name)) continue;
    const Entry& entry = kEntries.at(name);
    Config each = config(entry.context);
    for (const Key& key : all_keys()) {
      if (key.fallback.same_as != name || !key.applies_to(GetParam())) continue;
      each.set(key.name, entry.values.at(0));
    }
    if (each == config(entry.context)) continue;
    EXPECT_TRUE(weights(each) ==
                weights(config(entry.context + " " + name + "=" + entry.values[0])))
        << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Keys, testing::Values("sac", "td3", "ppo", "apg"), learner_name);

TEST(AlgorithmKey, EachAlgorithmIsItsOwn) {
  for (const std::string algorithm : {"sac", "td3", "ppo", "apg"}) {
    const Metrics metrics = trained(configure(algorithm), {}, 64).take_metrics();
    EXPECT_TRUE(metrics.contains("actor_loss"));
    EXPECT_EQ(metrics.contains("alpha"), algorithm == "sac");
    EXPECT_EQ(metrics.contains("clip_fraction"), algorithm == "ppo" || algorithm == "apg");
    EXPECT_EQ(metrics.contains("critic_loss"), algorithm != "apg");
  }
}

}  // namespace
}  // namespace alula::probe
