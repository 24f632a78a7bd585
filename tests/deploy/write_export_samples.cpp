// Writes a policy of each kind to a folder, as KIND.safetensors, and what `Policy` does with it
// over 1,000 steps, as KIND.json. The tests in Python compare the exports with that.

#include <cstddef>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "alula/policy.h"
#include "alula/trainer.h"
#include "deploy/random_policy.h"

namespace alula {
namespace {

constexpr int kSteps = 1000;

nlohmann::json trace_of(const Policy& policy) {
  const PolicyData& data = policy.data();
  nlohmann::json trace = {{"low", data.action_low}, {"high", data.action_high}};
  Random random(2, "trace");
  PolicyState state(policy);
  std::vector<float> observation(static_cast<std::size_t>(policy.observation_size()));
  std::vector<float> action(static_cast<std::size_t>(policy.action_size()));
  for (int step = 0; step < kSteps; ++step) {
    const bool starts = step < 3 || random.below(40) == 0;
    if (starts) state.reset();
    // Now and then far enough out to reach the normaliser's clip and saturate the action.
    const float spread = step % 10 == 9 ? 12 : 1;
    for (float& value : observation) value = spread * random.uniform(-1, 1);
    policy.act(observation, action, state);
    trace["starts"].push_back(starts);
    trace["observations"].push_back(observation);
    trace["actions"].push_back(action);
    trace["memories"].push_back(std::vector(state.memory().begin(), state.memory().end()));
  }
  return trace;
}

Policy briefly_trained(const std::string& algorithm, bool recurrent,
                       const std::string& task = "pendulum") {
  Config config;
  config.task = task;
  config.algorithm = algorithm;
  config.preset = false;
  config.threads = 1;
  config.steps = 256;
  config.batch_size = 16;
  config.actor_hidden = config.critic_hidden = {16};
  if (recurrent) {
    config.actor_gru = {8};
    config.sequence_length = 4;
  }
  config.set(algorithm == "ppo" ? "n_steps" : "learning_starts", algorithm == "ppo" ? "16" : "220");
  Trainer trainer(config);
  trainer.advance(256);
  return trainer.policy();
}

PolicyData with_hostile_text(PolicyData data) {
  data.observation_names = {"*/ int broken = ; /*", "trigraph ?\?/", "splice *\\\n/ broken",
                            "@name@ @end@ @nothing@ {} %s", "m/s\u00b2 \u202e \r\n#error broken"};
  data.action_names = {std::string("nul \0 \"quote\" \\", 15), "/*/ **// ?\?\?/",
                       std::string(10000, '*') + "/"};
  data.task = "*/\n#error broken\n@if recurrent@";
  data.metadata = {{"/ key *", "/ value */ broken \\"}};
  data.control_rate_hz = 50;
  return data;
}

std::vector<std::pair<std::string, Policy>> all_samples() {
  std::vector<std::pair<std::string, Policy>> samples;
  const auto add = [&](const std::string& kind, const PolicyShape& shape) {
    samples.emplace_back(kind, Policy(random_policy(shape)));
  };
  // Widths such as 23 use every size of block in the exported product.
  for (const std::string_view name : kActivationNames) {
    PolicyShape shape{.hidden = {23, 16}, .activation = *find_activation(name)};
    shape.squash = Squash::kClip;
    add(std::string(name), shape);
    shape.encoder = {9};
    shape.gru = {21};
    shape.squash = Squash::kTanh;
    shape.normalizes = shape.previous_action = true;
    add(std::string(name) + "_gru", shape);
  }
  add("linear", {.observations = 1, .actions = 1, .squash = Squash::kClip});
  add("discrete", {.actions = 1, .hidden = {9}, .squash = Squash::kArgmax});
  add("discrete_gru",
      {.gru = {7}, .squash = Squash::kArgmax, .normalizes = true, .previous_action = true});
  add("bare_gru", {.gru = {1}, .squash = Squash::kClip});
  add("stacked_gru", {.gru = {17, 4, 6}, .previous_action = true});
  add("mlp_64", {.observations = 37, .actions = 4, .hidden = {64, 64}, .normalizes = true});
  add("tanh_mlp_64", {.observations = 37,
                      .actions = 4,
                      .hidden = {64, 64},
                      .activation = Activation::kTanh,
                      .normalizes = true});
  add("small_mlp_64", {.observations = 3, .actions = 1, .hidden = {64, 64}});
  add("gru_64", {.observations = 37,
                 .actions = 4,
                 .encoder = {64},
                 .gru = {64},
                 .hidden = {64},
                 .activation = Activation::kGelu,
                 .normalizes = true,
                 .previous_action = true});
  samples.emplace_back("quadrotor",
                       Policy::load(ALULA_TESTS_DIR "/samples/quadrotor-ppo.safetensors"));
  samples.emplace_back("multirotor", briefly_trained("ppo", false, "multirotor"));
  samples.emplace_back("multirotor_gru", briefly_trained("sac", true, "multirotor"));
  samples.emplace_back("hostile", Policy(with_hostile_text(random_policy({}))));
  for (const std::string algorithm : {"sac", "td3", "ppo"}) {
    samples.emplace_back(algorithm, briefly_trained(algorithm, false));
    samples.emplace_back(algorithm + "_gru", briefly_trained(algorithm, true));
  }
  return samples;
}

}  // namespace
}  // namespace alula

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: write_export_samples FOLDER");
  for (const auto& [kind, policy] : alula::all_samples()) {
    const std::string stem = std::string(argv[1]) + "/" + kind;
    policy.save(stem + ".safetensors");
    std::ofstream(stem + ".json") << alula::trace_of(policy);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
