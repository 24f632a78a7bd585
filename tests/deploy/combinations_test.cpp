// The features together, in random configurations. Each is refused at the start, or else it trains
// to the same bits however it is carried out, and its export agrees with its policy.

#include <dlfcn.h>
#include <fmt/format.h>

#include "alula/export.h"
#include "config/keys.h"
#include "formats/file_support.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

constexpr int kCombinations = 48;
constexpr int kSteps = 120;

/// A key that applies to the algorithm is set to one of its values every other time.
const std::vector<std::pair<std::string, std::vector<std::string>>> kChoices = {
    {"precision", {"bf16"}},
    {"batch_size", {"1", "7", "70"}},
    {"normalize_observations", {"true", "false"}},
    {"normalize_rewards", {"true"}},
    {"ignore_termination", {"true"}},
    {"actor_observation", {"normal", "normal", "privileged"}},
    {"noise_correlation", {"0.7"}},
    {"actor_encoder", {"3", "20,5"}},
    {"actor_gru", {"1", "17", "5,4"}},
    {"actor_hidden", {"[]", "9,33", "72,72"}},
    {"critic_encoder", {"6"}},
    {"critic_gru", {"3", "18", "4,2"}},
    {"critic_hidden", {"[]", "17,8", "72,72"}},
    {"activation", {"tanh", "fast_tanh", "elu", "gelu"}},
    {"critic_layer_norm", {"true"}},
    {"previous_action", {"false"}},
    {"sequence_length", {"1", "3", "7"}},
    {"burn_in", {"1", "2"}},
    {"windows_from_start", {"true"}},
    {"full_window_probability", {"0.5"}},
    {"lr_schedule", {"linear", "linear", "cosine", "cosine", "kl"}},
    {"weight_decay", {"0.1"}},
    {"max_grad_norm", {"0.5"}},
    {"buffer_size", {"64"}},
    {"actor_learning_starts", {"50"}},
    {"train_freq", {"3"}},
    {"gradient_steps", {"2"}},
    {"policy_delay", {"3"}},
    {"n_step", {"2", "5"}},
    {"shared_batch", {"false"}},
    {"tune_alpha", {"false"}},
    {"entropy_bonus", {"reward", "none"}},
    {"n_steps", {"1", "5"}},
    {"learn_std", {"false"}},
    {"bound_coef", {"0.5"}},
    {"shuffle", {"false"}},
    {"actor_warmup_iterations", {"1"}},
    {"restart_each_iteration", {"true"}},
    {"imitation_fraction", {"0.3", "1"}},
    {"imitation_ratio", {"0.5"}},
    {"teacher_forcing_updates", {"4"}},
};

struct Combination {
  std::string keys = fmt::format("steps={} learning_rate=0.003", kSteps);
  Config config;
  Task task;
  Teacher teacher;
};

Combination draw_combination(Random& random) {
  const auto sometimes = [&](int one_in) { return random.below(one_in) == 0; };
  const std::string algorithm(algorithm_names().at(random.below(3)));
  Combination drawn;
  drawn.keys += " sequence_length=4 algorithm=" + algorithm;
  if (algorithm == "ppo") drawn.keys += " n_steps=8";
  for (const auto& [key, values] : kChoices) {
    if (!find_key(key)->applies_to(algorithm) || sometimes(2)) continue;
    drawn.keys += fmt::format(" {}={}", key, values[random.below(static_cast<int>(values.size()))]);
  }
  drawn.config = configure(algorithm, drawn.keys);

  EnvSpec& spec = drawn.task.spec;
  drawn.task.envs = 1 + random.below(5);
  spec.observation_size = 1 + random.below(19);
  spec.privileged_size = sometimes(3) ? 0 : 1 + random.below(19);
  spec.agents = sometimes(algorithm == "ppo" ? 3 : 20) ? 3 : 1;
  if (sometimes(2)) {
    spec.action_low = {-2, 0, 5};
    spec.action_high = {2, 10, 5.5F};
  }
  if (sometimes(4)) drawn.task.filler = 0;
  if (algorithm == "ppo" && sometimes(2)) {
    drawn.teacher = [](const TeacherInput& input, std::span<float> actions) {
      std::ranges::fill(actions, input.observation[0]);
    };
  }
  return drawn;
}

Trainer start(const Combination& drawn, int threads) {
  Config config = drawn.config;
  config.threads = threads;
  return Trainer(config, env_of(drawn.task), drawn.teacher);
}

/// With other threads, stopped after some step or update, and continued from a checkpoint.
Trainer trained_with_a_break(const Combination& drawn, const std::string& path, Random& random) {
  Trainer first = start(drawn, 2 + random.below(2));
  int turns = random.below(kSteps / drawn.task.envs);
  EXPECT_FALSE(first.advance(kSteps, [&] { return turns-- == 0; }));
  first.save(path);
  Trainer second = Trainer::load(path, env_of(drawn.task), drawn.teacher);
  second.impl().set_threads(2);
  second.impl().advance_to(kSteps);
  return second;
}

void expect_exported_c_agrees(const Policy& policy, const Scratch& folder, Random& random) {
  export_c(policy, folder.path());
  const std::string command = fmt::format(
      "cc -std=c99 -Wall -Wextra -Werror -fPIC -shared '{0}/policy.c' -o '{0}/policy.so'",
      folder.path());
  ASSERT_EQ(std::system(command.c_str()), 0);
  void* const opened = dlopen((folder / "policy.so").c_str(), RTLD_NOW);
  ASSERT_NE(opened, nullptr);
  const std::shared_ptr<void> library(opened, dlclose);
  const auto self_test = reinterpret_cast<int (*)()>(dlsym(opened, "policy_self_test"));
  const auto step =
      reinterpret_cast<int (*)(void*, const float*, float*)>(dlsym(opened, "policy_step"));
  EXPECT_EQ(self_test(), 0);

  PolicyState state(policy);
  std::vector<float> memory(state.memory().size() + 1);
  std::vector<float> observation(policy.observation_size());
  std::vector<float> expected(policy.action_size());
  std::vector<float> action(policy.action_size());
  for (int i = 0; i < 10; ++i) {
    for (float& element : observation) element = random.uniform(-2, 2);
    policy.act(observation, expected, state);
    ASSERT_EQ(step(memory.data(), observation.data(), action.data()), 0);
    EXPECT_THAT(action, testing::Pointwise(testing::FloatNear(1e-4F), expected));
  }
}

/// Returns whether it was accepted.
bool check_combination(int seed) {
  Random random(seed, "combination");
  const Combination drawn = draw_combination(random);
  SCOPED_TRACE(fmt::format("seed {}: {}", seed, drawn.keys));
  std::optional<Trainer> whole;
  try {
    whole = start(drawn, 1);
  } catch (const ConfigError&) {
    return false;
  }
  const Scratch folder;
  EXPECT_NO_THROW({
    whole->advance(kSteps);
    whole->save(folder / "whole");
    trained_with_a_break(drawn, folder / "part", random).save(folder / "resumed");
    EXPECT_TRUE(read_file(folder / "resumed") == read_file(folder / "whole"));
    EXPECT_TRUE(whole->take_metrics().contains("actor_loss"));
    expect_exported_c_agrees(whole->policy(), folder, random);
  });
  return true;
}

// ALULA_COMBINATIONS=2000 searches further.
TEST(Combinations, WorkOrAreRefusedAtTheStart) {
  const char* const wanted = std::getenv("ALULA_COMBINATIONS");
  const int count = wanted != nullptr ? std::stoi(wanted) : kCombinations;
  int accepted = 0;
  setenv("ALULA_EMULATE_BF16", "1", 1);
  for (int seed = 0; seed < count; ++seed) accepted += check_combination(seed) ? 1 : 0;
  unsetenv("ALULA_EMULATE_BF16");
  RecordProperty("accepted", accepted);
  EXPECT_GT(accepted, count / 2);
  EXPECT_LT(accepted, count);
}

}  // namespace
}  // namespace alula::probe
