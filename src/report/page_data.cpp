#include "report/page_data.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "alula/version.h"
#include "report/curves.h"
#include "tasks/registry.h"

namespace alula::report {
namespace {

using Json = nlohmann::json;

/// Of all curves together: about 2 MB.
constexpr std::size_t kCurveNumbers = 200'000;
constexpr std::size_t kMostPoints = 200;
constexpr std::size_t kFewestPoints = 8;

/// Without digits that nobody sees, which would treble the file.
Json with_decimals(double value, int decimals) {
  if (std::abs(value) > 1e15 || decimals > 22) return value;
  const double scale = std::pow(10.0, std::max(decimals, 0));
  const double rounded = std::round(value * scale) / scale;
  return rounded == std::round(rounded) ? Json(static_cast<std::int64_t>(rounded)) : Json(rounded);
}

Json with_five_digits(double value) {
  if (!std::isnormal(value)) return std::isfinite(value) ? Json(0) : Json();
  return with_decimals(value, 4 - static_cast<int>(std::floor(std::log10(std::abs(value)))));
}

Json with_three_decimals(double value) { return with_decimals(value, 3); }

Json numbers(const std::vector<double>& values, Json (*round)(double) = with_five_digits) {
  Json list = Json::array();
  for (const double value : values) list.push_back(round(value));
  return list;
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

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

Json curves_json(const Group& group, std::size_t points) {
  Json curves = Json::object();
  for (const auto& [key, curve] : group_curves(group, points)) {
    Json& json = curves[key];
    json = {{"steps", numbers(curve.steps)}, {"middle", numbers(curve.middle)}};
    if (group.runs.size() == 1) continue;
    json["low"] = numbers(curve.low);
    json["high"] = numbers(curve.high);
    json["seeds"] = numbers(curve.seeds);
  }
  return curves;
}

Json replay_json(const Showcase& showcase) {
  const Replay& replay = showcase.replay;
  Json constants = Json::object();
  for (const auto& [name, values] : replay.constants) constants[name] = numbers(values);
  Json episodes = Json::array();
  for (const Episode& episode : replay.episodes) {
    Json channels;
    for (const auto& [name, frames] : episode.channels) {
      for (const auto& frame : frames)
        channels[name].push_back(numbers(frame, with_three_decimals));
    }
    episodes.push_back(
        {{"steps", episode.steps}, {"is_cut", episode.is_cut}, {"channels", channels}});
  }
  return {{"run", showcase.run->name},
          {"scene", replay.scene.name},
          {"constants", constants},
          {"steps_per_second", replay.scene.steps_per_second},
          {"is_real_time", replay.is_real_time},
          {"stride", replay.stride},
          {"episodes", episodes}};
}

Json robustness_json(const Showcase& showcase) {
  Json rows = Json::array();
  for (const RobustnessRow& row : showcase.robustness) {
    rows.push_back({{"quantity", row.quantity},
                    {"key", "env." + row.key},
                    {"value", row.value},
                    {"is_trained", row.is_trained},
                    {"crash_share", row.crash_share},
                    {"rms_error_m", row.rms_error_m},
                    {"action_change", row.action_change}});
  }
  return {{"run", showcase.run->name}, {"episodes", showcase.robustness_episodes}, {"rows", rows}};
}

Json group_json(const Group& group, const std::string& score_metric, std::size_t points) {
  Json json = {{"label", group.label},
               {"settings", Json::array()},
               {"finals", group.finals},
               {"curves", curves_json(group, points)}};
  for (const auto& value : group.settings) json["settings"].push_back(or_null(value));
  for (const RunRecord* run : group.runs) {
    json["runs"].push_back({{"name", run->name},
                            {"seed", std::to_string(run->seed)},  // JavaScript would round it
                            {"steps", run->steps},
                            {"planned_steps", run->planned_steps},
                            {"is_finished", run->is_finished()},
                            {"score", or_null(run->last(score_metric))},
                            {"seconds", or_null(run->last("time/seconds"))}});
  }
  if (group.score) {
    json["score"] = {{"value", group.score->middle},
                     {"low", group.score->interval.low},
                     {"high", group.score->interval.high},
                     {"values", group.score->values}};
  }
  return json;
}

Json task_json(const Comparison& comparison, const Showcases& showcases, std::size_t points) {
  const Task* built_in = find_task(comparison.task);
  Json groups = Json::array();
  for (const Group& group : comparison.groups) {
    groups.push_back(group_json(group, comparison.score_metric, points));
    if (!showcases.contains(&group)) continue;
    const Showcase& showcase = showcases.at(&group);
    if (!showcase.is_built_in_task) {
      built_in = nullptr;  // a user's own task, under the same name
      continue;
    }
    if (!showcase.replay.episodes.empty()) groups.back()["replay"] = replay_json(showcase);
    if (!showcase.robustness.empty()) groups.back()["robustness"] = robustness_json(showcase);
  }
  return {{"name", comparison.task},
          {"summary", built_in ? built_in->summary : ""},
          {"scene", built_in ? built_in->scene.name : ""},
          {"is_built_in", built_in != nullptr},
          {"can_crash", built_in && built_in->steps_to_survive},
          {"score_metric", comparison.score_metric},
          {"shared", comparison.shared},
          {"differing", comparison.differing},
          {"groups", std::move(groups)}};
}

}  // namespace

std::string page_data(const std::vector<Comparison>& comparisons, const Showcases& showcases,
                      const std::vector<std::string>& warnings) {
  const std::size_t points = points_per_curve(comparisons);
  Json data = {{"version", std::string(version())}, {"warnings", warnings}};
  for (const Comparison& each : comparisons) {
    data["tasks"].push_back(task_json(each, showcases, points));
  }
  return data.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace alula::report
