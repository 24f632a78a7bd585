// Whether PX4's module can run a policy, and how to train one that it can.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>

#include "alula/errors.h"
#include "flight/airframe.h"
#include "flight/px4/raptor.h"
#include "formats/value.h"
#include "policy/policy_data.h"
#include "tasks/registry.h"

namespace alula::raptor {
namespace {

constexpr const char* kTask = "multirotor-px4";

bool has_the_task(const PolicyData& data) { return data.is_built_in_task && data.task == kTask; }

/// Nothing if the policy's task has none.
std::optional<Airframe> airframe_of(const PolicyData& data) {
  const bool has_one = data.is_built_in_task && data.env.contains("airframe.mass");
  if (!has_one && !has_the_task(data)) return std::nullopt;
  Parameters given;
  for (const auto& entry : data.env) {
    if (entry.first.starts_with("airframe.")) given.insert(entry);
  }
  const auto gravity = data.env.find("gravity");
  ParameterTable table(given);
  return read_airframe(table, "x500",
                       gravity == data.env.end() ? 9.81 : as_number(gravity->second));
}

/// A policy keeps its airframe's figures, not its file's name. Only numbers reach the command.
std::string airframe_options(const Airframe& airframe) {
  std::string options;
  const auto set = [&](const std::string& key, const std::string& value) {
    options += fmt::format(" --set 'env.airframe.{}={}'", key, value);
  };
  const auto list = [](const std::array<float, 3>& values) {
    return fmt::format("[{}]", fmt::join(values, ","));
  };
  const Matrix3& inertia = airframe.inertia;
  set("mass", fmt::to_string(airframe.mass));
  set("inertia", list({inertia[0][0], inertia[1][1], inertia[2][2]}));
  set("inertia_products", list({inertia[0][1], inertia[0][2], inertia[1][2]}));
  set("thrust_curve", list(airframe.thrust_curve));
  set("torque_ratio", fmt::to_string(airframe.torque_ratio));
  set("lag_up", fmt::to_string(airframe.lag_up));
  set("lag_down", fmt::to_string(airframe.lag_down));
  for (std::size_t i = 0; i < airframe.rotors.size(); ++i) {
    set(fmt::format("rotors.{}.position", i), list(airframe.rotors[i].position));
    set(fmt::format("rotors.{}.direction", i), airframe.rotors[i].spin > 0 ? "cw" : "ccw");
  }
  return options;
}

/// As "encoder 16, gru 16".
std::string inner_layers(const PolicyData& data) {
  std::vector<std::string> names;
  for (const Layer& layer : std::span(data.layers).first(data.layers.size() - 1)) {
    names.push_back(fmt::format("{} {}", layer.stack, layer.outputs));
  }
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

std::vector<std::string> misfits(const PolicyData& data) {
  if (!has_the_task(data)) {
    return {data.task.empty() ? "it was not trained on a task of Alula's"
                              : fmt::format("it was trained on {}", in_quotes(data.task))};
  }
  std::vector<std::string> reasons;
  const std::string layers = fmt::format("encoder {0}, gru {0}", kWidth);
  if (inner_layers(data) != layers) {
    reasons.push_back(fmt::format("its layers are {}, not {}", inner_layers(data), layers));
  }
  if (data.activation != Activation::kRelu) {
    reasons.push_back(fmt::format("its activation is {}, not relu", name_of(data.activation)));
  }
  if (!data.observation_mean.empty()) reasons.emplace_back("it has normalize_observations");
  if (data.previous_action) reasons.emplace_back("it has previous_action");
  if (data.distribution.squash != Distribution::Squash::kClip) {
    reasons.emplace_back("it squashes its actions with tanh, and the module clips them");
  }
  // A policy from a wrapped environment may bear the task's name and still differ from it.
  const EnvSpec spec = make_task(kTask, 1, data.env)->spec();
  if (data.sees_privileged) {
    reasons.emplace_back("it sees the privileged observation");
  } else if (data.observation_size() != spec.observation_size ||
             data.action_low != spec.action_low || data.action_high != spec.action_high ||
             data.control_rate_hz != spec.control_rate_hz) {
    reasons.emplace_back("its observation, action range or rate is not the task's");
  }
  return reasons;
}

[[noreturn]] void refuse(const std::vector<std::string>& reasons, const char* for_what,
                         const std::string& options) {
  throw ConfigError(fmt::format(
      "PX4's mc_raptor cannot run this policy: {}. To train one that it can{}:\n  alula train {}{}",
      fmt::join(reasons, "; "), for_what, kTask, options));
}

}  // namespace

std::array<std::size_t, kOutputs> require_fit(const PolicyData& data) {
  const std::optional<Airframe> airframe = airframe_of(data);
  if (!airframe) refuse(misfits(data), "", " --set env.airframe=x500");
  const auto corners = corner_rotors(airframe->rotors);
  if (!corners) {
    throw ConfigError(
        "PX4's mc_raptor flies four rotors, one in each corner, and this policy's airframe has "
        "others; export it as c, with a controller for your own firmware");
  }
  const std::vector<std::string> reasons = misfits(data);
  if (!reasons.empty()) refuse(reasons, ", for the same airframe", airframe_options(*airframe));
  return *corners;
}

}  // namespace alula::raptor
