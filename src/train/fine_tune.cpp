#include "train/fine_tune.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "alula/errors.h"
#include "alula/policy.h"
#include "policy/actor_arrays.h"
#include "train/env_checks.h"
#include "train/run_folder.h"

namespace alula {
namespace {

/// Calls visit(key, the configuration's value, the policy's) for each key that shapes the actor.
template <class Keys, class Visit>
void for_each_actor_key(const PolicyData& policy, Keys& keys, const Visit& visit) {
  const NetworkShape shape = shape_of(policy);
  visit("actor_encoder", keys.actor_encoder, shape.encoder);
  visit("actor_gru", keys.actor_gru, shape.gru);
  visit("actor_hidden", keys.actor_hidden, shape.hidden);
  visit("actor_activation", keys.actor_activation, std::string(name_of(shape.activation)));
  visit("actor_observation", keys.actor_observation,
        std::string(policy.sees_privileged ? "privileged" : "normal"));
  visit("normalize_observations", keys.normalize_observations, !policy.observation_mean.empty());
  if (!shape.gru.empty()) visit("previous_action", keys.previous_action, policy.previous_action);
}

}  // namespace

void adopt_architecture(const PolicyData& policy, Config& config) {
  const std::optional<std::string> activation = config.actor_activation;
  for_each_actor_key(policy, config, [](const char* /*key*/, auto& value, const auto& theirs) {
    if (!value) value = theirs;
  });
  if (config.activation) config.actor_activation = activation;
}

Config with_initial_architecture(Config config) {
  const std::string path = config.initial_policy.value_or("");
  if (!path.empty()) adopt_architecture(load_policy(path).data(), config);
  return config;
}

void start_from(const PolicyData& policy, const EnvSpec& spec, Agent& agent) {
  check_fit(policy, spec, "initial_policy");
  for_each_actor_key(
      policy, agent.settings, [](const char* key, const auto& value, const auto& theirs) {
        if (value == theirs) return;
        throw ConfigError(
            fmt::format("initial_policy has {} = {}, but this run has {}; leave that key out", key,
                        theirs, value));
      });
  load_weights(policy, agent.actor);
  load_normalizer(policy, agent.actor_input);
  if (agent.problem.shares_observation) load_normalizer(policy, agent.critic_input);
  if (!agent.settings.learn_std) {
    fill(agent.actor.block("log_std"), static_cast<float>(std::log(agent.settings.initial_std)));
  }
}

}  // namespace alula
