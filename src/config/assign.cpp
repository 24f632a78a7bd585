#include "config/assign.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "algorithms/registry.h"
#include "alula/errors.h"
#include "core/key_error.h"
#include "core/suggest.h"
#include "formats/toml_text.h"

namespace alula {
namespace {

constexpr std::string_view kEnvPrefix = "env.";

/// Stable-Baselines3's names for what is called something else here.
constexpr auto kForeignNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"action_noise", "use 'exploration_noise' (td3) and 'noise_correlation'"},
    {"activation_fn", "use 'activation'"},
    {"clip_range_vf", "the value loss is not clipped, so leave it out"},
    {"ent_coef", "for sac use 'alpha', and 'tune_alpha' instead of \"auto\""},
    {"eval_freq", "use 'eval_interval'"},
    {"log_std_init", "use 'initial_std' (ppo), which is not a logarithm"},
    {"lstm_hidden_size", "use 'actor_gru' and 'critic_gru'"},
    {"n_critics", "sac and td3 always have two critics, so leave it out"},
    {"n_eval_episodes", "use 'eval_episodes'"},
    {"n_steps", "for n-step returns use 'n_step'"},
    {"n_timesteps", "use 'steps'"},
    {"net_arch", "use 'actor_hidden' and 'critic_hidden'"},
    {"norm_obs", "use 'normalize_observations'"},
    {"norm_reward", "use 'normalize_rewards'"},
    {"normalize", "use 'normalize_observations' and 'normalize_rewards'"},
    {"optimize_memory_usage", "each observation is always stored once, so leave it out"},
    {"policy", "'actor_hidden', 'actor_gru' and the like describe the networks"},
    {"policy_kwargs", "use 'actor_hidden', 'critic_hidden' and 'activation'"},
    {"replay_buffer_class",
     "hindsight replay is on for an environment with goals, so leave it out"},
    {"replay_buffer_kwargs", "for hindsight replay use 'n_sampled_goal'"},
    {"goal_selection_strategy", "it is always \"future\", so leave it out"},
    {"custom_objects", "pass each key to change as a keyword of its own"},
    {"save_freq", "use 'checkpoint_interval'"},
    {"sde_sample_freq", "for smooth exploration use 'noise_correlation'"},
    {"target_kl", "use 'desired_kl' with lr_schedule = \"kl\", which adapts the rate"},
    {"tensorboard_log", "every run folder holds TensorBoard events, so leave it out"},
    {"total_timesteps", "use 'steps'"},
    {"use_sde", "for smooth exploration use 'noise_correlation'"},
    {"verbose", "progress is an option of the command or of learn(), so leave it out"},
    {"vf_coef", "the critic has an optimiser of its own, so use 'critic_learning_rate'"},
});

std::string foreign_advice(std::string_view name) {
  for (const auto& [foreign, advice] : kForeignNames) {
    if (foreign == name) return fmt::format("; that is Stable-Baselines3's name: {}", advice);
  }
  return "";
}

[[noreturn]] void refuse(const Key& key, const Value& value, std::string_view advice = {}) {
  const auto* text = std::get_if<std::string>(&value);
  if (text && key.type == KeyType::kNumber && text->find(',') != std::string::npos) {
    advice = "; write a decimal point, not a comma";
  } else if (text && key.type == KeyType::kInteger && text->find(',') != std::string::npos) {
    advice = "; leave out the commas";
  } else if (text && lower_case(*text) == "auto" && !key.fallback.automatic.empty()) {
    advice = "; leave it unset for the automatic value";
  } else if (text && lower_case(*text).starts_with("auto") && key.name == "ent_coef") {
    advice = "; for sac use 'alpha' and 'tune_alpha'";
  }
  throw ConfigError(fmt::format("'{}' must be {}, not {}{}", key.name, key.describe_values(),
                                in_quotes(text ? *text : to_toml(value)), advice));
}

bool is_within(const Allowed& allowed, double number) {
  // Training is in float, where a number close to an excluded end becomes that end.
  const double rounded = static_cast<float>(number);
  return number >= allowed.low && number <= allowed.high &&
         !(allowed.excludes_low && rounded == allowed.low) &&
         !(allowed.excludes_high && rounded == allowed.high);
}

double checked_number(const Key& key, const Value& value) {
  const Value floats = as_floats(value);
  const auto* number = std::get_if<double>(&floats);
  if (!number) refuse(key, value);
  if (!std::isfinite(*number)) refuse(key, value, "; it must be finite");
  if (std::abs(*number) > std::numeric_limits<float>::max()) {
    refuse(key, value, "; that is too large for a 32-bit float");
  }
  if (!is_within(key.allowed, *number)) refuse(key, value);
  return *number;
}

/// "100.000" is a hundred thousand in much of the world, and a hundred in TOML.
bool has_thousands_point(std::string_view text) {
  const std::size_t point = text.find('.');
  return point <= 3 && text.size() == point + 4 &&
         text.find_first_not_of("0123456789.") == std::string_view::npos;
}

std::int64_t checked_integer(const Key& key, const Value& value) {
  const double number = checked_number(key, value);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
  if (number != std::floor(number)) refuse(key, value);
  if (std::abs(number) > 0x1p53) refuse(key, value, "; that is too large");
  return static_cast<std::int64_t>(number);
}

std::vector<double> checked_widths(const Key& key, const Value& value) {
  const Value floats = as_floats(value);
  const auto* widths = std::get_if<std::vector<double>>(&floats);
  if (!widths) refuse(key, value, "; for example [64, 64]");
  if (widths->size() > kMaxLayers) refuse(key, value);
  for (const double width : *widths) {
    if (width != std::floor(width) || width < key.allowed.low || width > key.allowed.high) {
      refuse(key, value);
    }
  }
  return *widths;
}

std::string checked_text(const Key& key, const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (!text || text->find('\0') != std::string::npos) refuse(key, value);
  if (parse_value(to_toml(value)) != value) refuse(key, value, "; it must be UTF-8");
  const std::vector<std::string>& choices = key.allowed.choices;
  if (choices.empty()) return *text;
  std::string choice = lower_case(trimmed(*text));
  if (std::ranges::find(choices, choice) == choices.end()) refuse(key, value);
  return choice;
}

}  // namespace

Value checked_value(const Key& key, const Value& value) {
  if (key.type == KeyType::kText) return checked_text(key, value);
  const auto* text = std::get_if<std::string>(&value);
  if (text && key.type == KeyType::kInteger && has_thousands_point(trimmed(*text))) {
    refuse(key, value, "; write it without a thousands separator");
  }
  const Value unquoted = text ? parse_value(*text) : value;
  if (key.type == KeyType::kInteger) return checked_integer(key, unquoted);
  if (key.type == KeyType::kNumber) return checked_number(key, unquoted);
  if (key.type == KeyType::kWidths) return checked_widths(key, unquoted);
  if (!std::holds_alternative<bool>(unquoted)) refuse(key, value);
  return std::get<bool>(unquoted);
}

void set_value(Config& config, std::string_view name, const Value& value) {
  if (name.starts_with(kEnvPrefix)) {
    config.env[std::string(name.substr(kEnvPrefix.size()))] = value;
    return;
  }
  const Key* key = find_key(name);
  if (!key) throw ConfigError(describe_unknown_key(name, config.algorithm.value_or("")));
  key->put(config, checked_value(*key, value));
}

void Config::set(std::string_view key, std::string_view value) {
  const std::string_view name = trimmed(key);
  const Key* known = find_key(name);
  const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
  if (!known || is_quoted) {
    set_value(*this, name, parse_value(value));
  } else if (known->type == KeyType::kWidths && !trimmed(value).starts_with('[')) {
    set_value(*this, name, fmt::format("[{}]", value));  // Shells treat brackets as patterns.
  } else {
    set_value(*this, name, std::string(value));
  }
}

std::string describe_unknown_key(std::string_view name, std::string_view algorithm) {
  const bool has_algorithm = find_algorithm(algorithm) != nullptr;
  const std::string start = fmt::format("unknown key {}{}", in_quotes(name),
                                        has_algorithm ? fmt::format(" for {}", algorithm) : "");
  const std::string_view head = name.substr(0, name.find('.'));
  if (const Key* key = find_key(head)) {
    return fmt::format("'{}' must be {}", head, key->describe_values());
  }
  if (const std::string advice = foreign_advice(head); !advice.empty()) return start + advice;
  if (head == "env") return start + "; name the task with 'task', and its parameters under [env]";
  if (lower_case(head) == "env") return start + "; write 'env' in lower case";
  if (head != name) return start + "; keys are flat, and the only table is [env]";
  if (find_key(lower_case(name))) {
    return fmt::format("{}; keys are lower case: did you mean '{}'?", start, lower_case(name));
  }
  if (name == "algo") return start + "; did you mean 'algorithm'?";
  if (name == "lr") return start + "; did you mean 'learning_rate'?";

  std::vector<std::string> names;
  for (const Key& key : all_keys()) {
    if (!has_algorithm || key.applies_to(algorithm)) names.emplace_back(key.name);
  }
  const std::string guess = did_you_mean(name, names);
  return start + (guess.empty() ? "; 'alula config TASK' lists the keys" : guess);
}

void require_keys_of(std::string_view algorithm, const Config& config) {
  for (const Key& key : all_keys()) {
    if (key.applies_to(algorithm) || !key.get(config)) continue;
    std::string advice =
        key.name == "ent_coef" && algorithm != "sac" ? "" : foreign_advice(key.name);
    if (advice.empty()) advice = "; remove it or change the algorithm";
    throw KeyError({std::string(key.name)},
                   fmt::format("'{}' is a key of {}, not of {}{}", key.name,
                               key.describe_algorithms(), algorithm, advice));
  }
}

}  // namespace alula
