#include <fmt/format.h>

#include <cmath>

#include "alula/errors.h"
#include "alula/evaluate.h"
#include "command.h"
#include "output.h"
#include "setup.h"

namespace alula::cli {
namespace {

Parameters parameter_changes(const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    if (setting.find("env.") != setting.find_first_not_of(" \t")) {
      throw ConfigError(fmt::format("eval changes only the task, with --set env.KEY=VALUE, not {}",
                                    json_string(setting)));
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

/// NaN if no episode survived to give it.
double metric(const RobustnessRow& row, const std::string& name) {
  return row.evaluation.metrics.contains(name) ? row.evaluation.metrics.at(name) : NAN;
}

std::string to_json(const std::vector<RobustnessRow>& rows) {
  std::vector<std::string> objects;
  objects.reserve(rows.size());
  for (const RobustnessRow& row : rows) {
    objects.push_back(
        json_object({{"quantity", json_string(row.quantity)},
                     {"key", json_string("env." + row.parameter)},
                     {"value", json_number(row.value)},
                     {"in_trained_range", row.in_trained_range ? "true" : "false"},
                     {"terminated_share", json_number(row.evaluation.terminated_share)},
                     {"rms_error_m", json_number(metric(row, "rms_error_m"))},
                     {"action_change", json_number(metric(row, "action_change"))}}));
  }
  return json_array(objects);
}

Table to_table(const std::vector<RobustnessRow>& rows) {
  const auto figure = [](double value) {
    return std::isnan(value) ? "-" : fmt::format("{:.3f}", value);
  };
  Table table = {{"QUANTITY", "SETTING", "TRAINED", "CRASHES", "RMS ERROR [m]", "ACTION CHANGE"}};
  for (const RobustnessRow& row : rows) {
    table.push_back({row.quantity, fmt::format("env.{}={:.4g}", row.parameter, row.value),
                     row.in_trained_range ? "yes" : "no",
                     fmt::format("{:.1f}%", 100 * row.evaluation.terminated_share),
                     figure(metric(row, "rms_error_m")), figure(metric(row, "action_change"))});
  }
  return table;
}

int eval(const Arguments& arguments, const Hooks& hooks) {
  const auto episodes = static_cast<int>(
      arguments.integer("--episodes", 1, detail::kMostEpisodes).value_or(kDefaultEpisodes));
  const auto seed = static_cast<std::uint64_t>(arguments.integer("--seed", 0).value_or(0));
  const Parameters changes = parameter_changes(arguments.all("--set"));
  const Policy policy = detail::load_policy(arguments.text("RUN"));

  std::vector<RobustnessRow> robustness;
  if (arguments.has("--robustness"))
    robustness = evaluate_robustness(policy, episodes, seed, changes);
  const Evaluation result =
      evaluate(policy, *detail::make_task_of(policy, episodes, changes, hooks), episodes, seed);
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
