#include "run/fine_tune.h"

#include <fmt/format.h>

#include "alula/errors.h"
#include "alula/policy.h"
#include "config/keys.h"
#include "model/architecture.h"
#include "policy/actor_arrays.h"
#include "run/env_checks.h"
#include "run/run_folder.h"

namespace alula {
namespace {

/// The key's own, or else that of the key which it follows.
std::optional<Value> chosen_value(const Key& key, const Config& config) {
  const Key* shared = find_key(key.fallback.same_as);
  return key.get(config) || shared == nullptr ? key.get(config) : shared->get(config);
}

/// The keys that shape the actor, with the policy's values.
std::vector<std::pair<const Key*, Value>> actor_keys(const PolicyData& policy) {
  std::vector<std::pair<const Key*, Value>> keys;
  const auto add = [&](const std::string& name, Value value) {
    keys.emplace_back(find_key(name), std::move(value));
  };
  for (const Stack& stack : stacks()) {
    std::vector<double> widths;
    for (const Layer& layer : policy.layers) {
      if (layer.stack == stack.name) widths.push_back(layer.outputs);
    }
    add(std::string("actor_") + stack.name, widths);
  }
  add("actor_activation", std::string(name_of(policy.activation)));
  add("actor_observation", std::string(policy.sees_privileged ? "privileged" : "normal"));
  add("normalize_observations", !policy.observation_mean.empty());
  if (policy.memory_size() > 0) add("previous_action", policy.previous_action);
  return keys;
}

}  // namespace

void adopt_architecture(const PolicyData& policy, Config& config) {
  for (const auto& [key, theirs] : actor_keys(policy)) {
    if (!chosen_value(*key, config)) key->put(config, theirs);
  }
  // A whole configuration without that key is from a release that always clipped.
  if (config.algorithm == "ppo" && config.preset.value_or(true) && !config.squash &&
      policy.distribution.squash == Distribution::Squash::kTanh) {
    config.squash = "tanh";
  }
}

Config with_initial_architecture(Config config) {
  const std::string path = config.initial_policy.value_or("");
  if (!path.empty()) adopt_architecture(load_policy(path).data(), config);
  return config;
}

void start_from(const PolicyData& policy, const EnvSpec& spec, const Config& config,
                Learner& learner) {
  check_fit(policy, spec, "initial_policy");
  for (const auto& [key, theirs] : actor_keys(policy)) {
    const Value ours = chosen_value(*key, config).value_or(theirs);
    if (ours == theirs) continue;
    throw ConfigError(
        fmt::format("initial_policy has {} = {}, but this run has {}; leave that key out",
                    key->name, to_toml(theirs), to_toml(ours)));
  }
  load_weights(policy, learner.device, learner.actor);
  // New statistics would change what the actor does, and the anchor could not tell.
  constexpr double kSettledCount = 1e9;
  const double count = learner.settings.anchor_steps > 0 ? kSettledCount : 0;
  load_normalizer(policy, learner.actor_input, count);
  if (learner.problem.shares_observation) load_normalizer(policy, learner.critic_input, count);
  const Block& log_std = learner.actor.model().free();
  if (!learner.settings.learn_std) learner.device.fill(learner.actor.block(log_std), log_std.start);
  using enum Distribution::Spread;
  if (learner.distribution.spread == kOutput && policy.distribution.spread != kOutput) {
    constexpr float kModestLogStd = -1.5F;
    const Matrix bias = learner.actor.block(learner.actor.model().layers().back().blocks[1]);
    learner.device.fill(bias.col_range(policy.unit_size(), policy.unit_size()), kModestLogStd);
  }
  learner.adopt_actor(policy.distribution.squash);
}

}  // namespace alula
