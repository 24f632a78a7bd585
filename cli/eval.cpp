#include <cmath>

#include "alula/errors.h"
#include "command.h"
#include "output.h"

namespace alula::cli {
namespace {

Parameters parameter_changes(const Call& call) {
  for (const std::string& setting : call.given.at("--set")) {
    if (setting.find("env.") != setting.find_first_not_of(" \t")) {
      throw ConfigError("eval changes only the task, with --set env.KEY=VALUE, not " +
                        to_json(setting));
    }
  }
  return call.with_settings({}).env;
}

void print_json(const Evaluation& result, const std::vector<RobustnessRow>& robustness) {
  JsonFields metrics;
  for (const auto& [name, value] : result.metrics) metrics.emplace_back(name, json_number(value));
  JsonFields fields = {{"episodes", std::to_string(result.returns.size())},
                       {"mean_return", json_number(result.mean_return)},
                       {"std_return", json_number(result.std_return)},
                       {"mean_length", json_number(result.mean_length)},
                       {"terminated_share", json_number(result.terminated_share)},
                       {"metrics", json_object(metrics)}};
  if (!robustness.empty()) fields.emplace_back("robustness", to_json(robustness));
  print_line(json_object(fields));
}

void print_tables(const Evaluation& result, const std::vector<RobustnessRow>& robustness) {
  Table rows = {{"episodes", std::to_string(result.returns.size())},
                {"mean_return", fmt::format("{:.5g}", result.mean_return)},
                {"std_return", fmt::format("{:.5g}", result.std_return)},
                {"mean_length", fmt::format("{:.5g}", result.mean_length)},
                {"terminated_share", fmt::format("{:.4g}", result.terminated_share)}};
  for (const auto& [name, value] : result.metrics) {
    rows.push_back({name, fmt::format("{:.4g}", value)});
  }
  print_table(rows);
  if (robustness.empty()) return;
  rows = {{"quantity", "setting", "trained", "crashes"}};
  for (const auto& metric : robustness.front().evaluation.metrics) rows[0].push_back(metric.first);
  for (const RobustnessRow& row : robustness) {
    rows.push_back({row.quantity, fmt::format("env.{}={:.4g}", row.parameter, row.value),
                    row.in_trained_range ? "yes" : "no",
                    fmt::format("{:.1f}%", 100 * row.evaluation.terminated_share)});
    for (const auto& [name, value] : row.evaluation.metrics) {
      rows.back().push_back(std::isnan(value) ? "-" : fmt::format("{:.3f}", value));
    }
  }
  print_line("");
  print_table(rows);
}

}  // namespace

int eval(const Call& call) {
  const auto episodes = static_cast<int>(
      call.integer("--episodes", 1, detail::kMostEpisodes).value_or(kDefaultEpisodes));
  const auto seed = static_cast<std::uint64_t>(call.integer("--seed", 0).value_or(0));
  const Parameters changes = parameter_changes(call);
  const Policy policy = detail::load_policy(call.text("RUN"));

  if (call.has("--video")) {
    detail::write_video(policy, changes, seed, call.text("--video"), call.hooks);
  }
  std::vector<RobustnessRow> robustness;
  if (call.has("--robustness")) robustness = evaluate_robustness(policy, episodes, seed, changes);
  const Evaluation result = evaluate(
      policy, *detail::make_task_of(policy, episodes, changes, call.hooks), episodes, seed);
  call.has("--json") ? print_json(result, robustness) : print_tables(result, robustness);
  return kSuccess;
}

}  // namespace alula::cli
