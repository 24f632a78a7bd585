#include "experiment/report/page_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "alula/version.h"
#include "experiment/report/curves.h"
#include "io/json_text.h"
#include "tasks/registry.h"

namespace alula::report {
namespace {

using Json = std::string;
using Fields = std::vector<std::pair<std::string, Json>>;

/// Of all curves together: about 2 MB.
constexpr std::size_t kCurveNumbers = 200'000;
constexpr std::size_t kMostPoints = 200;
constexpr std::size_t kFewestPoints = 8;

/// Inside a script element only '<' can start markup.
Json text(std::string_view value) {
  Json json;
  for (const char letter : json_string(value)) json += letter == '<' ? "\\u003c" : Json(1, letter);
  return json;
}

Json flag(bool value) { return value ? "true" : "false"; }

Json number(std::optional<double> value) {
  return value && std::isfinite(*value) ? fmt::format("{}", *value) : "null";
}

// These two drop digits that nobody sees, which would treble the file.
Json five_digits(double value) {
  return std::abs(value) < 1e4 ? fmt::format("{:.5g}", value) : number(std::round(value));
}

Json three_decimals(double value) { return number(std::round(value * 1000) / 1000); }

template <class Range, class ToJson>
Json list(const Range& values, const ToJson& to_json) {
  Json json;
  for (const auto& value : values) json += (json.empty() ? "" : ",") + to_json(value);
  return "[" + json + "]";
}

template <class Map, class ToJson>
Json object(const Map& map, const ToJson& to_json) {
  Json json;
  for (const auto& [name, value] : map) {
    json += fmt::format("{}{}:{}", json.empty() ? "" : ",", text(name), to_json(value));
  }
  return "{" + json + "}";
}

Json object(const Fields& fields) { return object(fields, std::identity()); }

Json numbers(const std::vector<double>& values) { return list(values, five_digits); }

std::size_t points_per_curve(const std::vector<Comparison>& comparisons) {
  std::size_t columns = 1;
  for (const Comparison& comparison : comparisons) {
    for (const Group& group : comparison.groups) {
      std::set<std::string_view> metrics;
      for (const RunRecord* run : group.runs) {
        for (const auto& metric : run->metrics) metrics.insert(metric.first);
      }
      columns += metrics.size() * (group.runs.size() > 1 ? 5 : 2);
    }
  }
  return std::clamp(kCurveNumbers / columns, kFewestPoints, kMostPoints);
}

Json curve_json(const Curve& curve, bool has_band) {
  Fields fields = {{"steps", numbers(curve.steps)}, {"middle", numbers(curve.middle)}};
  if (has_band) {
    fields.insert(fields.end(), {{"low", numbers(curve.low)},
                                 {"high", numbers(curve.high)},
                                 {"seeds", numbers(curve.seeds)}});
  }
  return object(fields);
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
  const auto metric = [&metrics = row.evaluation.metrics](const std::string& name) {
    return metrics.contains(name) ? number(metrics.at(name)) : "null";
  };
  return object({{"quantity", text(row.quantity)},
                 {"key", text("env." + row.parameter)},
                 {"value", number(row.value)},
                 {"is_trained", flag(row.in_trained_range)},
                 {"crash_share", number(row.evaluation.terminated_share)},
                 {"rms_error_m", metric("rms_error_m")},
                 {"action_change", metric("action_change")}});
}

Json group_json(const Group& group, const std::string& score_metric, std::size_t points) {
  const auto setting = [](const auto& value) { return value ? text(*value) : "null"; };
  const auto curve = [&](const Curve& each) { return curve_json(each, group.runs.size() > 1); };
  const auto run = [&](const RunRecord* each) {
    return object({{"name", text(each->name)},
                   {"seed", text(std::to_string(each->seed))},  // JavaScript would round it
                   {"steps", number(each->steps)},
                   {"planned_steps", std::to_string(each->planned_steps)},
                   {"is_finished", flag(each->is_finished())},
                   {"score", number(each->last(score_metric))},
                   {"seconds", number(each->last("time/seconds"))}});
  };
  Fields fields = {{"label", text(group.label)},
                   {"settings", list(group.settings, setting)},
                   {"finals", object(group.finals, number)},
                   {"curves", object(group_curves(group, points), curve)},
                   {"runs", list(group.runs, run)}};
  if (group.score) {
    fields.emplace_back("score", object({{"value", number(group.score->middle)},
                                         {"low", number(group.score->interval.low)},
                                         {"high", number(group.score->interval.high)},
                                         {"values", list(group.score->values, number)}}));
  }
  if (group.replay) fields.emplace_back("replay", replay_json(*group.replay, *group.played));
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
  const auto group = [&](const Group& each) {
    return group_json(each, comparison.score_metric, points);
  };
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

std::string page_data(const std::vector<Comparison>& comparisons,
                      const std::vector<std::string>& warnings) {
  const std::size_t points = points_per_curve(comparisons);
  const auto task = [points](const Comparison& each) { return task_json(each, points); };
  return object({{"version", text(version())},
                 {"warnings", list(warnings, text)},
                 {"tasks", list(comparisons, task)}});
}

}  // namespace alula::report
