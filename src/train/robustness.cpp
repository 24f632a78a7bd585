#include "train/robustness.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "alula/errors.h"
#include "alula/evaluate.h"
#include "flight/quadrotor/parameters.h"
#include "policy/policy_data.h"

namespace alula {
namespace {

struct Sweep {
  std::string quantity;
  std::string key;
  Bounds trained;
  std::vector<double> values;
};

/// The middle and ends of the range, and 1.5 and 2 times as far out. A range that is too narrow to
/// set the scale gets `least_reach` instead.
std::vector<double> around(Bounds trained, double least_reach) {
  const double middle = (trained.low + trained.high) / 2;
  const double stride = std::max(trained.high - middle, least_reach) / 2;
  std::vector<double> values{trained.low, middle, trained.high};
  for (const double beyond : {stride, 2 * stride}) {
    if (trained.low - beyond >= kScaleBounds.low) values.push_back(trained.low - beyond);
    values.push_back(std::min(trained.high + beyond, kScaleBounds.high));
  }
  return values;
}

std::vector<double> delays(Bounds trained) {
  std::vector<double> values{0, trained.low};
  for (const double beyond : {0, 1, 2, 4}) {
    values.push_back(std::min<double>(trained.high + beyond, kMaxDelaySteps));
  }
  return values;
}

std::vector<double> winds(Bounds trained) {
  std::vector<double> values{0};
  for (const double beyond : {0.0, 0.5, 1.0, 3.0}) {
    values.push_back(std::min(trained.high + beyond * std::max(trained.high, 0.05), kMaxWind));
  }
  return values;
}

std::vector<Sweep> plan(const QuadrotorParameters& trained) {
  std::vector<Sweep> sweeps{
      {"mass", "mass_scale", trained.mass_scale, around(trained.mass_scale, 0.1)},
      {"thrust", "thrust_scale", trained.thrust_scale, around(trained.thrust_scale, 0.1)},
      {"lag", "lag_scale", trained.lag_scale, around(trained.lag_scale, 0.5)},
      {"delay", "delay_steps", trained.delay_steps, delays(trained.delay_steps)},
      {"wind", "wind", trained.wind, winds(trained.wind)},
  };
  for (Sweep& sweep : sweeps) {
    std::vector<double>& values = sweep.values;
    for (double& value : values) value = std::round(value * 1e6) / 1e6;  // 0.7, not 0.70000001
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
  }
  return sweeps;
}

double metric(const Evaluation& evaluation, const std::string& name) {
  const auto found = evaluation.metrics.find(name);
  return found == evaluation.metrics.end() ? std::numeric_limits<double>::quiet_NaN()
                                           : found->second;
}

}  // namespace

bool has_robustness_table(const Policy& policy) {
  return policy.data().is_built_in_task && is_quadrotor_task(policy.data().task);
}

std::vector<RobustnessRow> measure_robustness(const Policy& policy, int episodes,
                                              std::uint64_t seed, const Parameters& changes) {
  const PolicyData& data = policy.data();
  if (!has_robustness_table(policy)) {
    throw ConfigError(
        "a robustness table needs a policy for a quadrotor task, and this one is for '" +
        data.task + "'");
  }
  std::vector<RobustnessRow> rows;
  for (const Sweep& sweep : plan(quadrotor_parameters(data.task, data.env))) {
    for (const double value : sweep.values) {
      Parameters pinned = changes;
      pinned[sweep.key] = value;
      const Evaluation evaluation = evaluate(policy, episodes, seed, pinned);
      rows.push_back({
          .quantity = sweep.quantity,
          .key = sweep.key,
          .value = value,
          .is_trained = value >= sweep.trained.low - 1e-6 && value <= sweep.trained.high + 1e-6,
          .crash_share = evaluation.terminated_share,
          .rms_error_m = metric(evaluation, "rms_error_m"),
          .action_change = metric(evaluation, "action_change"),
      });
    }
  }
  return rows;
}

}  // namespace alula
