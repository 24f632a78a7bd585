#include <fmt/format.h>

#include <cmath>
#include <cstdlib>

#include "config/helpers.h"
#include "config/keys.h"
#include "config/layers.h"
#include "os/file.h"
#include "tasks/registry.h"

namespace alula {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::filesystem::path kRoot = std::filesystem::path(ALULA_TESTS_DIR).parent_path();

Config resolve(const std::string& text) {
  return parse("task = 'pendulum'\npreset = false\n" + text).resolved();
}

TEST(Resolving, EveryTaskAndAlgorithmIsCompleteStableAndStorable) {
  for (const Task& task : all_tasks()) {
    for (const std::string_view algorithm : algorithm_names()) {
      SCOPED_TRACE(fmt::format("{} {}", task.name, algorithm));
      Config config;
      config.task = task.name;
      config.algorithm = algorithm;
      const Config resolved = config.resolved();
      EXPECT_EQ(resolved.preset, false);
      EXPECT_EQ(resolved.resolved(), resolved);
      EXPECT_EQ(parse(resolved.to_toml()), resolved);
      EXPECT_EQ(resolved.env.size(), task.resolve(resolved.env).size());
      for (const Key& key : all_keys()) {
        if (!key.applies_to(algorithm) || key.default_for(algorithm)) {
          EXPECT_EQ(key.get(resolved).has_value(), key.applies_to(algorithm)) << key.name;
        }
      }
    }
  }
}

TEST(Resolving, EveryPresetFileIsAppliedUnlessSkipped) {
  int count = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(kRoot / "presets")) {
    if (file.path().extension() != ".toml") continue;
    const auto folder = file.path().parent_path().filename();
    if (folder == "registered" || folder == "airframes") continue;  // see tests/program and flight
    if (folder == "layers") continue;  // see the tests of goals and fine-tuning
    SCOPED_TRACE(file.path());
    ++count;
    Config config;
    config.task = file.path().parent_path().filename().string();
    config.algorithm = file.path().stem().string();
    const auto finish = [](const Config& given) {
      return given.task == "gymnasium" ? resolve_for_own_env(with_gymnasium_preset(given))
                                       : given.resolved();
    };
    const Config tuned = finish(config);
    config.preset = false;
    EXPECT_EQ(tuned, finish(lay_over(Config::load(file.path()), config)));
    const int width = config.algorithm == "apg" ? 32 : 64;
    EXPECT_EQ(finish(config).actor_hidden, (std::vector{width, width}));
  }
  EXPECT_GE(count, 3);
}

TEST(Resolving, TheGymnasiumPresetsGiveWayToTheUsersKeys) {
  const auto with = [](const std::string& text) {
    return resolve_for_own_env(with_gymnasium_preset(parse_config(text, "test")));
  };
  for (const std::string algorithm : {"algorithm = 'sac'\n", "algorithm = 'td3'\n"}) {
    const auto pace = [&](const std::string& text) {
      const Config config = with(algorithm + text);
      return std::tuple(config.n_envs, config.train_freq, config.gradient_steps,
                        config.eager_steps > 0);
    };
    EXPECT_EQ(pace(""), std::tuple(4, 1, 2, true));
    EXPECT_EQ(pace("n_envs = 1"), std::tuple(1, 4, 2, true));
    EXPECT_EQ(pace("n_envs = 2"), std::tuple(2, 2, 2, true));
    EXPECT_EQ(pace("n_envs = 999"), std::tuple(999, 1, 2, true));
    EXPECT_EQ(pace("gradient_steps = 3"), std::tuple(1, 1, 3, false));
    EXPECT_EQ(pace("n_envs = 2\ntrain_freq = 1"), std::tuple(2, 1, 1, false));
    EXPECT_EQ(pace("task = 'lab:Rig-v0'"), std::tuple(1, 4, 2, true));
    const Config usual = with(algorithm);
    EXPECT_TRUE(usual.critic_atoms > 0 && usual.overlap == true && usual.lr_floor > 0 &&
                usual.observation_epsilon > 1e-8);
    EXPECT_EQ(with(algorithm + "train_freq = 1000").overlap, false);
    EXPECT_EQ(with(algorithm + "lr_schedule = 'linear'").lr_floor, 0);
    EXPECT_EQ(with(algorithm + "normalize_observations = true").observation_epsilon, 1e-8);
    EXPECT_EQ(with(algorithm + "n_step = 3").n_step_starts, 0);
    EXPECT_EQ(with(algorithm + "gamma = 1").critic_atoms, 0);
    EXPECT_EQ(with(algorithm + "normalize_rewards = false").critic_atoms, 0);
  }
  EXPECT_EQ(with("tune_alpha = false").critic_atoms, 0);
  EXPECT_EQ(with("tune_alpha = false").alpha, 0.2);
  EXPECT_EQ(with("tune_alpha = false\ncritic_atoms = 9").critic_atoms, 9);
  EXPECT_EQ(with("algorithm = 'ppo'\nn_envs = 1").train_freq, std::nullopt);
}

TEST(Resolving, TheTaskChoosesTheAlgorithm) {
  for (const Task& task : all_tasks()) {
    Config config;
    config.task = task.name;
    EXPECT_EQ(config.resolved().algorithm, task.default_algorithm);
  }
}

TEST(Resolving, DefaultsDependOnTheAlgorithm) {
  EXPECT_EQ(resolve("algorithm = 'sac'").policy_delay, 1);
  EXPECT_EQ(resolve("algorithm = 'td3'").policy_delay, 2);
  EXPECT_EQ(resolve("algorithm = 'ppo'").n_envs, 8);
}

TEST(Resolving, TheDefaultsAreTheCustomaryOnes) {
  const std::vector<std::pair<std::string, std::string>> defaults = {
      {"sac", "gamma = 0.99\nalpha = 0.5\ntau = 0.005\nn_step = 1\nshared_batch = true"},
      {"sac", "activation = 'relu'\nactor_hidden = [64, 64]\ncritic_hidden = [64, 64]"},
      {"td3", "exploration_noise = 0.1\ntarget_policy_noise = 0.2\ntarget_noise_clip = 0.5"},
      {"ppo", "initial_std = 0.5\nclip_range = 0.2\nent_coef = 0.01\nn_epochs = 10"},
      {"ppo", "gamma = 0.99\ngae_lambda = 0.95\ndesired_kl = 0.008\nprevious_action = true"}};
  for (const auto& [algorithm, lines] : defaults) {
    const std::string chosen = "algorithm = '" + algorithm + "'\n";
    EXPECT_EQ(resolve(chosen + lines), resolve(chosen)) << lines;
  }
}

TEST(Resolving, AnOwnEnvironmentGetsNoPresetAndKeepsItsParameters) {
  const Config own = resolve_for_own_env(parse("task = 'pendulum'\nenv.anything = 1"));
  Config expected = resolve("algorithm = 'sac'");
  expected.env = {{"anything", 1.0}};
  EXPECT_EQ(own, expected);
}

TEST(Resolving, ATasksNumbersMayBeQuoted) {
  EXPECT_EQ(resolve("env.g = '3.5'"), resolve("env.g = 3.5"));
}

TEST(Resolving, PathsHoldFromAnyFolder) {
  EXPECT_EQ(resolve("initial_policy = 'p'").initial_policy,
            (std::filesystem::current_path() / "p").string());
  EXPECT_EQ(resolve("").initial_policy, "");
}

TEST(Resolving, BadCombinationsAreRefused) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"lr_schedule = 'kl'", "only for ppo"},
      {"critic_gru = [8]\nburn_in = 4\nsequence_length = 4", "less than 'sequence_length'"},
      {"alpha = 0", "tune_alpha = false"},
      {"actor_batch_size = 7", "shared_batch = false"},
      {"n_epochs = 1", "key of ppo"},
      {"algorithm = 'apg'\nlr_schedule = 'kl'", "only for ppo"},
      {"algorithm = 'apg'\nbatch_size = 8", "key of sac, td3 and ppo, not of apg"},
      {"algorithm = 'ppo'\nmax_action_grad_norm = 1", "key of apg, not of ppo"},
      {"[env]\nactor_learning_rate = 1", "goes above [env]"},
      {"algorithm = 'ppo'\nlr_schedule = 'kl'", "(nothing was thrown)"},
      {"burn_in = 4\nsequence_length = 4\nactor_encoder = [8]", "(nothing was thrown)"},
      {"alpha = 0\ntune_alpha = false", "(nothing was thrown)"},
      {"actor_batch_size = 7\nshared_batch = false", "(nothing was thrown)"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { resolve(each.first); }), HasSubstr(each.second));
  }
  EXPECT_THAT(refusal([] { Config().resolved(); }), HasSubstr("no task"));
}

TEST(Resolving, MembersSetInCodeAreCheckedToo) {
  Config config;
  config.task = "pendulum";
  config.gamma = std::nan("");
  EXPECT_THAT(refusal([&] { config.resolved(); }), HasSubstr("'gamma'"));
  config.gamma.reset();
  config.critic_hidden = std::vector{-1};
  EXPECT_THAT(refusal([&] { resolve_for_own_env(config); }), HasSubstr("'critic_hidden'"));
}

TEST(Layers, ASharedKeyOverridesEarlierPrefixedOnesButNotItsOwnLayers) {
  const Config base = parse("actor_learning_rate = 1\ncritic_learning_rate = 2\nseed = 5");
  const Config top = parse("learning_rate = 3\ncritic_learning_rate = 4");
  EXPECT_EQ(lay_over(base, top), parse("learning_rate = 3\ncritic_learning_rate = 4\nseed = 5"));
  EXPECT_EQ(lay_over(top, base), parse("learning_rate = 3\nactor_learning_rate = 1\n"
                                       "critic_learning_rate = 2\nseed = 5"));
}

TEST(Layers, EditingTheSharedKeyOfAPrintedConfigurationReachesThePrefixedOnes) {
  std::string text = resolve("learning_rate = 0.25").to_toml();
  EXPECT_THAT(text, HasSubstr("\n# actor_learning_rate = 0.25\n"));
  EXPECT_THAT(text, Not(HasSubstr("n_epochs")));
  const std::string line = "\nlearning_rate = 0.25";
  text.replace(text.find(line), line.size(), "\nlearning_rate = 0.5");
  EXPECT_EQ(make_settings(parse(text).resolved()).actor_learning_rate, 0.5);
}

TEST(Settings, HoldInheritedAndAutomaticValues) {
  const Settings settings = make_settings(resolve("tau = 0.5\nactor_activation = 'tanh'"));
  EXPECT_EQ(settings.critic_tau, 0.5);
  EXPECT_EQ(settings.actor_activation, "tanh");
  EXPECT_EQ(settings.critic_activation, "relu");
  EXPECT_TRUE(std::isnan(settings.target_entropy));
  EXPECT_EQ(make_settings(resolve("target_entropy = -2")).target_entropy, -2);
}

TEST(Keys, InheritOnlyFromAKeyOfTheSameTypeThatHasADefault) {
  for (const Key& key : all_keys()) {
    if (key.fallback.same_as.empty()) continue;
    const Key* shared = find_key(key.fallback.same_as);
    ASSERT_NE(shared, nullptr) << key.name;
    EXPECT_EQ(shared->type, key.type) << key.name;
    EXPECT_TRUE(shared->default_for("sac")) << key.name;
  }
}

std::string describe_default(const Key& key) {
  if (!key.fallback.same_as.empty()) return fmt::format("as `{}`", key.fallback.same_as);
  if (!key.fallback.automatic.empty()) return std::string(key.fallback.automatic);
  std::string first;
  std::string others;
  for (const std::string_view algorithm : algorithm_names()) {
    if (!key.applies_to(algorithm)) continue;
    const std::string value = fmt::format("`{}`", to_toml(*key.default_for(algorithm)));
    if (first.empty()) first = value;
    if (value != first) others += fmt::format("; {} {}", algorithm, value);
  }
  return first + others;
}

/// Shorter than in a message.
std::string describe_values(const Key& key) {
  if (key.type == KeyType::kBool) return "boolean";
  if (key.type == KeyType::kWidths) return "widths";
  const Allowed& range = key.allowed;
  if (key.type == KeyType::kText) return key.describe_values();
  const char* const type = key.type == KeyType::kInteger ? "integer" : "number";
  if (std::isinf(range.low)) return type;
  if (std::isinf(range.high) || range.high == std::numeric_limits<int>::max()) {
    return fmt::format("{} {}{}", type, range.excludes_low ? ">" : "≥", range.low);
  }
  return fmt::format("{} {}…{}{}", type, range.low, range.excludes_high ? "<" : "", range.high);
}

std::string key_reference() {
  std::string text;
  for (const char* group : {"sac, td3, ppo and apg", "sac, td3 and ppo", "sac and td3",
                            "ppo and apg", "sac", "td3", "ppo", "apg"}) {
    text += fmt::format("\n### For {}\n\n| Key | Default | Takes | Meaning |\n|---|---|---|---|\n",
                        group);
    for (const Key& key : all_keys()) {
      if (key.describe_algorithms() != group) continue;
      text += fmt::format("| `{}` | {} | {} | {} |\n", key.name, describe_default(key),
                          describe_values(key), key.help);
    }
  }
  return text;
}

TEST(Keys, TheReferencePageIsCurrent) {
  const std::string path = kRoot / "docs/configuration.md";
  const std::string page = read_file(path);
  const std::string_view marker = "-->\n";
  const std::string expected = page.substr(0, page.rfind(marker) + marker.size()) + key_reference();
  if (std::getenv("ALULA_UPDATE_DOCS")) write_file(path, expected);
  EXPECT_TRUE(read_file(path) == expected) << "run: ALULA_UPDATE_DOCS=1 build/tests/test_config";
  for (const Key& key : all_keys()) {
    EXPECT_NE(expected.find(fmt::format("\n| `{}` |", key.name)), std::string::npos) << key.name;
  }
}

}  // namespace
}  // namespace alula
