#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <span>

#include "alula/detail/commands.h"
#include "alula/version.h"
#include "core/statistics.h"
#include "experiment/report/stages.h"
#include "formats/json_text.h"
#include "formats/value.h"
#include "formats/web_page.h"
#include "tasks/registry.h"

namespace alula::report {
namespace {

using web::Fields;
using web::Json;
using web::list;
using web::object;
using web::text;

/// Of all curves together: about 2 MB.
constexpr std::size_t kCurveNumbers = 200'000;
constexpr std::size_t kMostPoints = 200;
constexpr std::size_t kFewestPoints = 8;

Json flag(bool value) { return value ? "true" : "false"; }

Json number(std::optional<double> value) {
  return value && std::isfinite(*value) ? marked_as_float(json_number(*value)) : "null";
}

/// Without digits that nobody sees, which would treble the file.
Json rounded(double value, double scale) {
  return std::isfinite(value * scale) ? fmt::format("{}", std::round(value * scale) / scale)
                                      : "null";
}

Json five_digits(double value) {
  return std::abs(value) < 1e4 ? fmt::format("{:.5g}", value) : rounded(value, 1);
}

Json three_decimals(double value) { return rounded(value, 1000); }

Json hex_digits(std::string_view bytes) {
  const std::span view(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  return fmt::format("\"{:02x}\"", fmt::join(view, ""));
}

Json numbers(const std::vector<double>& values) { return list(values, five_digits); }

std::set<std::string> metrics_of(const Group& group) {
  std::set<std::string> metrics;
  for (const RunRecord* run : group.runs) {
    for (const auto& metric : run->metrics) metrics.insert(metric.first);
  }
  return metrics;
}

Json episode_json(const Episode& episode) {
  const auto frames = [](const std::vector<std::vector<double>>& channel) {
    return list(channel, [](const auto& frame) { return list(frame, three_decimals); });
  };
  return object({{"steps", number(episode.steps)},
                 {"is_cut", flag(episode.is_cut)},
                 {"channels", object(episode.channels, frames)}});
}

Json replay_json(const Replay& replay, const RunRecord& run) {
  return object({{"run", text(run.name)},
                 {"scene", text(replay.scene.name)},
                 {"constants", object(replay.constants, numbers)},
                 {"steps_per_second", number(replay.scene.steps_per_second)},
                 {"is_real_time", flag(replay.is_real_time)},
                 {"stride", number(replay.stride)},
                 {"episodes", list(replay.episodes, episode_json)}});
}

Json row_json(const RobustnessRow& row) {
  Fields fields = {{"quantity", text(row.quantity)},
                   {"key", text("env." + row.parameter)},
                   {"value", number(row.value)},
                   {"in_trained_range", flag(row.in_trained_range)},
                   {"terminated_share", number(row.evaluation.terminated_share)}};
  for (const auto& [name, value] : row.evaluation.metrics) fields.emplace_back(name, number(value));
  return object(fields);
}

Json group_json(const Group& group, const Comparison& comparison, std::size_t points) {
  const auto setting = [&group](const std::string& key) {
    const std::optional<std::string> value = group.runs.front()->setting(key);
    return value ? text(*value) : "null";
  };
  Fields curves;
  for (const std::string& metric : metrics_of(group)) {
    curves.emplace_back(metric, object(make_curve(group, metric, points), numbers));
  }
  const auto run = [&](const RunRecord* each) {
    return object({{"name", text(each->name)},
                   {"seed", text(std::to_string(each->seed))},  // JavaScript would round it
                   {"steps", number(each->steps)},
                   {"planned_steps", std::to_string(each->planned_steps)},
                   {"is_finished", flag(each->is_finished())},
                   {"score", number(each->last(comparison.score_metric))},
                   {"seconds", number(each->last("time/seconds"))}});
  };
  Fields fields = {{"label", text(group.label)},
                   {"settings", list(comparison.differing, setting)},
                   {"finals", object(group.finals, number)},
                   {"curves", object(curves)},
                   {"runs", list(group.runs, run)}};
  if (!group.scores.empty()) {
    const Interval interval = bootstrap_interval(group.scores);
    fields.emplace_back("score", object({{"value", number(group.score)},
                                         {"low", number(interval.low)},
                                         {"high", number(interval.high)},
                                         {"values", list(group.scores, number)}}));
  }
  if (group.replay) fields.emplace_back("replay", replay_json(*group.replay, *group.played));
  if (!group.video.empty()) fields.emplace_back("video", hex_digits(group.video));
  if (!group.robustness.empty()) {
    const std::size_t episodes = group.robustness.front().evaluation.returns.size();
    fields.emplace_back("robustness", object({{"run", text(group.played->name)},
                                              {"episodes", std::to_string(episodes)},
                                              {"rows", list(group.robustness, row_json)}}));
  }
  return object(fields);
}

Json task_json(const Comparison& comparison, std::size_t points) {
  const bool is_own = std::ranges::any_of(comparison.groups, &Group::is_own_task);
  const Task* built_in = is_own ? nullptr : find_task(comparison.task);
  const auto pair = [](const auto& each) {
    return list(std::array{each.first, each.second}, text);
  };
  const auto group = [&](const Group& each) { return group_json(each, comparison, points); };
  return object({{"name", text(comparison.task)},
                 {"summary", text(built_in ? built_in->summary : "")},
                 {"is_built_in", flag(built_in != nullptr)},
                 {"can_crash", flag(built_in && built_in->steps_to_survive)},
                 {"scene", text(built_in ? built_in->scene.name : "")},
                 {"score_metric", text(comparison.score_metric)},
                 {"shared", list(comparison.shared, pair)},
                 {"differing", list(comparison.differing, text)},
                 {"groups", list(comparison.groups, group)}});
}

}  // namespace

std::string page_data(const std::vector<Comparison>& comparisons, const Warnings& warnings) {
  std::size_t columns = 1;
  for (const Comparison& comparison : comparisons) {
    for (const Group& group : comparison.groups) {
      columns += metrics_of(group).size() * (group.runs.size() > 1 ? 5 : 2);
    }
  }
  const std::size_t points = std::clamp(kCurveNumbers / columns, kFewestPoints, kMostPoints);
  const auto task = [points](const Comparison& each) { return task_json(each, points); };
  const auto warning = [](const std::string& each) { return text(without_flat_paths(each)); };
  return object({{"version", text(version())},
                 {"warnings", list(warnings, warning)},
                 {"tasks", list(comparisons, task)}});
}

}  // namespace alula::report

std::string alula::detail::to_json(const std::vector<RobustnessRow>& rows) {
  return report::list(rows, report::row_json);
}
