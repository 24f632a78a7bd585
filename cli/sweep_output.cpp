#include "sweep_output.h"

#include <fmt/format.h>

#include <cmath>

#include "output.h"

namespace alula::cli {
namespace {

std::string figure(double value) { return std::isnan(value) ? "-" : fmt::format("{:.5g}", value); }

std::vector<std::string> to_row(const sweep::Standing& standing) {
  std::vector<std::string> row = {standing.rank > 0 ? std::to_string(standing.rank) : "-"};
  for (const sweep::Choice& choice : standing.setting->point) row.push_back(choice.shown());
  const std::string interval = figure(standing.ci_low) + " to " + figure(standing.ci_high);
  const std::string failures = fmt::format(", {} failed", standing.failed);
  row.insert(row.end(), {figure(standing.iqm), std::isnan(standing.ci_low) ? "-" : interval,
                         figure(standing.mean), figure(standing.min), figure(standing.max),
                         fmt::format("{}/{}{}", standing.finished, standing.trials.size(),
                                     standing.failed > 0 ? failures : "")});
  return row;
}

std::string to_json(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return json_string(*text);
  // JSON spells the rest as TOML does, but has neither nan nor inf.
  const std::string toml = to_toml(value);
  return toml.find('n') == std::string::npos ? toml : json_string(toml);
}

std::string to_json(const sweep::Plan& plan, int trial, const sweep::TrialResult& result) {
  JsonFields fields = {{"seed", std::to_string(plan.seed_of(trial))},
                       {"run", json_string(plan.folder_of(trial))}};
  if (result.score) fields.emplace_back("mean_return", json_number(*result.score));
  if (!result.error.empty()) fields.emplace_back("error", json_string(result.error));
  return json_object(fields);
}

std::string to_json(const sweep::Plan& plan, const sweep::Standing& standing,
                    const std::vector<sweep::TrialResult>& results) {
  JsonFields grid;
  for (const sweep::Choice& choice : standing.setting->point) {
    grid.emplace_back(choice.key, to_json(choice.value));
  }
  std::vector<std::string> trials;
  for (const int trial : standing.trials) trials.push_back(to_json(plan, trial, results[trial]));
  JsonFields fields = {{"rank", standing.rank > 0 ? std::to_string(standing.rank) : "null"},
                       {"grid", json_object(grid)}};
  for (const auto& [name, value] : standing.figures())
    fields.emplace_back(name, json_number(value));
  fields.emplace_back("finished", std::to_string(standing.finished));
  fields.emplace_back("failed", std::to_string(standing.failed));
  fields.emplace_back("trials", json_array(trials));
  return json_object(fields);
}

}  // namespace

void print_sweep_table(const sweep::Plan& plan, const std::vector<sweep::Standing>& standings,
                       double seconds) {
  Table table = {{"RANK"}};
  for (const sweep::Choice& choice : plan.settings.front().point) table[0].push_back(choice.key);
  table[0].insert(table[0].end(), {"IQM", "95% INTERVAL", "MEAN", "MIN", "MAX", "SEEDS"});
  int finished = 0;
  for (const sweep::Standing& standing : standings) {
    table.push_back(to_row(standing));
    finished += standing.finished;
  }
  print_line(fmt::format("{}: {}/{} trials after {:.2f} s; mean returns over {} episodes",
                         plan.folder, finished, plan.trials(), seconds, plan.episodes));
  print_table(table);
}

void print_sweep_json(const sweep::Plan& plan, const std::vector<sweep::Standing>& standings,
                      const std::vector<sweep::TrialResult>& results, double seconds) {
  std::vector<std::string> settings;
  for (const sweep::Standing& each : standings) settings.push_back(to_json(plan, each, results));
  print_line(json_object({{"sweep", json_string(plan.folder)},
                          {"seconds", json_number(seconds)},
                          {"episodes", std::to_string(plan.episodes)},
                          {"settings", json_array(settings)}}));
}

}  // namespace alula::cli
