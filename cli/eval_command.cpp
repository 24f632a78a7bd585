#include <fmt/format.h>

#include <cmath>

#include "alula/errors.h"
#include "alula/evaluate.h"
#include "command.h"
#include "io/value.h"
#include "output.h"
#include "setup.h"
#include "train/robustness.h"
#include "train/run_folder.h"

namespace alula::cli {
namespace {

Parameters parameter_changes(const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    if (!trimmed(setting).starts_with("env.")) {
      throw ConfigError(fmt::format("eval changes only the task, with --set env.KEY=VALUE, not {}",
                                    in_quotes(setting)));
    }
  }
  Config config;
  apply_settings(settings, config);
  return config.env;
}

JsonFields to_json(const Evaluation& result) {
  JsonFields metrics;
  for (const auto& [name, value] : result.metrics) metrics.emplace_back(name, json_number(value));
  return {{"episodes", std::to_string(result.returns.size())},
          {"mean_return", json_number(result.mean_return)},
          {"std_return", json_number(result.std_return)},
          {"mean_length", json_number(result.mean_length)},
          {"terminated_share", json_number(result.terminated_share)},
          {"metrics", json_object(metrics)}};
}

Table to_table(const Evaluation& result) {
  Table rows = {{"episodes", std::to_string(result.returns.size())},
                {"mean_return", fmt::format("{:.5g}", result.mean_return)},
                {"std_return", fmt::format("{:.5g}", result.std_return)},
                {"mean_length", fmt::format("{:.5g}", result.mean_length)},
                {"terminated_share", fmt::format("{:.4g}", result.terminated_share)}};
  for (const auto& [name, value] : result.metrics) {
    rows.push_back({name, fmt::format("{:.4g}", value)});
  }
  return rows;
}

std::string to_json(const std::vector<RobustnessRow>& rows) {
  std::vector<std::string> objects;
  objects.reserve(rows.size());
  for (const RobustnessRow& row : rows) {
    objects.push_back(json_object({{"quantity", json_string(row.quantity)},
                                   {"key", json_string("env." + row.key)},
                                   {"value", json_number(row.value)},
                                   {"in_trained_range", row.is_trained ? "true" : "false"},
                                   {"terminated_share", json_number(row.crash_share)},
                                   {"rms_error_m", json_number(row.rms_error_m)},
                                   {"action_change", json_number(row.action_change)}}));
  }
  return json_array(objects);
}

Table to_table(const std::vector<RobustnessRow>& rows) {
  const auto figure = [](double value) {
    return std::isnan(value) ? "-" : fmt::format("{:.3f}", value);
  };
  Table table = {{"QUANTITY", "SETTING", "TRAINED", "CRASHES", "RMS ERROR [m]", "ACTION CHANGE"}};
  for (const RobustnessRow& row : rows) {
    table.push_back({row.quantity, fmt::format("env.{}={:.4g}", row.key, row.value),
                     row.is_trained ? "yes" : "no", fmt::format("{:.1f}%", 100 * row.crash_share),
                     figure(row.rms_error_m), figure(row.action_change)});
  }
  return table;
}

int eval(const Arguments& arguments, const Hooks& hooks) {
  const auto episodes = static_cast<int>(
      arguments.integer("--episodes", 1, kMostEpisodes).value_or(kDefaultEpisodes));
  const auto seed = static_cast<std::uint64_t>(arguments.integer("--seed", 0).value_or(0));
  const Parameters changes = parameter_changes(arguments.all("--set"));
  const Policy policy = load_policy(arguments.text("RUN"));

  std::vector<RobustnessRow> robustness;
  if (arguments.has("--robustness"))
    robustness = measure_robustness(policy, episodes, seed, changes);
  const Evaluation result =
      evaluate(policy, *make_task_of(policy, episodes, changes, hooks), episodes, seed);
  if (arguments.has("--json")) {
    JsonFields fields = to_json(result);
    if (!robustness.empty()) fields.emplace_back("robustness", to_json(robustness));
    print_line(json_object(fields));
    return kSuccess;
  }
  print_table(to_table(result));
  if (!robustness.empty()) {
    print_line("");
    print_table(to_table(robustness));
  }
  return kSuccess;
}

}  // namespace

Command eval_command() {
  return {
      "eval",
      "Evaluate a policy on the task that it was trained on",
      {{"RUN", "", "A run's folder, or a policy file"},
       {"--episodes", "N", fmt::format("Episodes to run; {} by default", kDefaultEpisodes)},
       {"--seed", "N", "Decides the episodes; 0 by default"},
       {"--set", "env.KEY=VALUE", "Change a parameter of the task; may be repeated"},
       {"--robustness", "", "For the quadrotor: push mass, thrust, lag, delay and wind in turn"},
       json_option()},
      eval};
}

}  // namespace alula::cli
