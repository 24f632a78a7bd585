#include <cmath>
#include <map>

#include "alula/evaluate.h"
#include "policy/policy_data.h"
#include "tasks/rig.h"

namespace alula {
namespace {

using testing::ElementsAre;

/// Always commands hover, which holds only while nothing is off.
Policy open_loop_policy(const std::string& task, const Parameters& env) {
  const EnvSpec spec = make_task(task, 1, env)->spec();
  const int actions = static_cast<int>(spec.action_low.size());
  PolicyData data;
  std::vector<float> bias = spec.rest_action;
  bias.resize(actions);
  data.put("output.weight",
           {std::vector<float>(bias.size() * spec.observation_size), spec.observation_size});
  data.put("output.bias", {bias});
  data.distribution = kGaussian;
  data.action_low = spec.action_low;
  data.action_high = spec.action_high;
  data.task = task;
  data.is_built_in_task = true;
  data.env = env;
  return Policy(data);
}

TEST(Robustness, GoesUpToAndPastTheTrainedRange) {
  std::map<std::string, std::vector<double>> within;
  std::map<std::string, std::vector<double>> past;
  for (const RobustnessRow& row : evaluate_robustness(open_loop_policy("quadrotor", {}), 1)) {
    (row.in_trained_range ? within : past)[row.quantity].push_back(row.value);
  }
  EXPECT_THAT(within["mass"], ElementsAre(0.8, 1, 1.2));
  EXPECT_THAT(past["mass"], ElementsAre(0.6, 0.7, 1.3, 1.4));
  EXPECT_THAT(past["thrust"], ElementsAre(0.8, 0.85, 1.15, 1.2));
  EXPECT_THAT(past["lag"], ElementsAre(0.25, 1.75, 2));
  EXPECT_THAT(within["delay"], ElementsAre(0, 1));
  EXPECT_THAT(past["delay"], ElementsAre(2, 3, 5));
  EXPECT_THAT(past["wind"], ElementsAre(0.075, 0.1, 0.2));
}

TEST(Robustness, EachRowFliesWithItsValue) {
  Parameters still{{"path", std::string("hover")}, {"mass_scale", 1.0}, {"thrust_scale", 1.0}};
  for (const char* key :
       {"start_position", "start_velocity", "start_body_rate", "start_angle_degrees", "wind"}) {
    still[key] = 0.0;
  }
  // The error is that of a steady acceleration, at the one step that is scored.
  const Parameters changes{
      {"episode_seconds", 1.0}, {"settle_seconds", 0.99}, {"max_position_error", 1.0}};
  const auto rows = evaluate_robustness(open_loop_policy("quadrotor", still), 2, 0, changes);
  ASSERT_GT(rows.size(), 20);
  for (const RobustnessRow& row : rows) {
    const std::map<std::string, double> pull{{"mass", std::abs(1 / row.value - 1)},
                                             {"thrust", std::abs(row.value - 1)},
                                             {"wind", std::sqrt(3) * row.value}};
    const double error = pull.contains(row.quantity) ? 9.81 / 2 * pull.at(row.quantity) : 0;
    EXPECT_EQ(row.evaluation.terminated_share, 0) << row.quantity << row.value;
    EXPECT_NEAR(row.evaluation.metrics.at("rms_error_m"), error, 1e-3) << row.quantity << row.value;
    EXPECT_NEAR(row.evaluation.metrics.at("action_change"), 0, 1e-6);
  }
}

/// The error is that of a steady acceleration for 0.1 s.
Parameters still_multirotor() {
  Parameters still{{"hover_share", 1.0},
                   {"mass_scale", 1.0},
                   {"thrust_scale", 1.0},
                   {"weak_motor", 1.0},
                   {"side_drag", 0.01},
                   {"gravity", 10.0},
                   {"wind", 0.0},
                   {"episode_seconds", 0.1},
                   {"settle_seconds", 0.09},
                   {"max_body_rate", 1e3},
                   {"airframe.inertia", std::vector{1e3, 1e3, 1e3}}};
  for (const char* key :
       {"start_position", "start_velocity", "start_body_rate", "start_tilt_degrees", "flip_share",
        "takeoff_share", "jump_share", "gust_share", "vertical_drag", "delay_steps"}) {
    still[key] = 0.0;
  }
  return still;
}

TEST(Robustness, EachRowOfTheMultirotorFliesWithItsValue) {
  const Parameters still = still_multirotor();
  std::map<std::string, int> past_training;
  for (const RobustnessRow& row : evaluate_robustness(open_loop_policy("multirotor", still), 2)) {
    past_training[row.parameter] += row.in_trained_range ? 0 : 1;
    const std::map<std::string, double> pull{{"mass_scale", 10 * std::abs(1 / row.value - 1)},
                                             {"thrust_scale", 10 * std::abs(row.value - 1)},
                                             {"weak_motor", 10 * (1 - row.value) / 4},
                                             {"wind", 0.01 * row.value}};
    const double error = pull.contains(row.parameter) ? 0.005 * pull.at(row.parameter) : 0;
    EXPECT_NEAR(row.evaluation.metrics.at("rms_error_m"), error, 1e-6)
        << row.parameter << row.value;
  }
  for (const char* key :
       {"mass_scale", "thrust_scale", "weak_motor", "lag_scale", "delay_steps", "wind"}) {
    EXPECT_GE(past_training[key], 3) << key;
  }
}

TEST(Robustness, OnAnotherAirframeTheMultirotorsActionsKeepTheirSpeeds) {
  Parameters light = still_multirotor();
  light["airframe.mass"] = 0.02;
  light["extra_lag"] = 0.0;
  const Parameters heavy{{"airframe.mass", 0.025}, {"airframe.lag_down", 1e-4}};
  const Policy policy = open_loop_policy("multirotor", light);
  EXPECT_NEAR(evaluate(policy, 2).metrics.at("rms_error_m"), 0, 1e-5);
  // It sinks at a fifth of gravity.
  EXPECT_NEAR(evaluate(policy, 2, 0, heavy).metrics.at("rms_error_m"), 0.005 * 9.81 / 5, 1e-3);
}

TEST(Robustness, RowsWithoutSurvivorsHaveNoError) {
  const RobustnessRow lightest =
      evaluate_robustness(open_loop_policy("quadrotor-x500", {}), 4).front();
  EXPECT_EQ(lightest.evaluation.terminated_share, 1);
  EXPECT_TRUE(std::isnan(lightest.evaluation.metrics.at("rms_error_m")));
}

TEST(Robustness, IsOnlyForFlight) {
  EXPECT_THAT([] { evaluate_robustness(open_loop_policy("pendulum", {}), 1); },
              is_refused("'pendulum'"));
}

}  // namespace
}  // namespace alula
