// The flight tasks' equations are plain templates too: on floats, they give what their traced
// programs give.

#include <type_traits>

#include "flight/multirotor/equations.h"
#include "flight/quadrotor/equations.h"
#include "tasks/rig.h"

namespace alula {
namespace {

struct NoNoise {
  float steps = 0;
  static float normal() { return 0; }
};

const Parameters kNoiseless{
    {"position_noise", 0.0}, {"velocity_noise", 0.0}, {"body_rate_noise", 0.0},
    {"attitude_noise", 0.0}, {"delay_steps", 2.0},
};

template <class Task>
void expect_same_flight(const Task& task, const std::string& name, const Parameters& parameters) {
  using State = typename Task::template State<float>;
  static_assert(std::is_trivially_copyable_v<Task> && std::is_trivially_copyable_v<State>,
                "no heap: both can be copied to a device byte by byte");
  for (int seed = 1; seed <= 20; ++seed) {
    Rig rig(name, 1, parameters, seed);
    State state{};
    Random random(seed, "env", 0);
    task.reset(state, random, 1);
    NoNoise context;
    std::vector<float> seen(rig.out.observation.size());
    for (int step = 0; step < 20; ++step) {
      std::vector<float> action = rig.env->spec().rest_action;
      for (float& each : action) each += random.uniform(-0.1F, 0.3F);
      rig.step(action);
      context.steps += 1;
      const StepOf<float> result = task.step(state, std::span<const float>(action), context);
      ASSERT_FALSE(result.terminated || rig.out.has_ended(0));
      task.observe(state, std::span(seen), context);
      ASSERT_NEAR(result.reward, rig.out.reward[0], 1e-3);
      ASSERT_THAT(seen, testing::Pointwise(testing::FloatNear(1e-3F), rig.out.observation));
    }
  }
}

TEST(PlainEquations, FlyTheQuadrotor) {
  ParameterTable table(kNoiseless);
  expect_same_flight(flight::Quadrotor{"", read_quadrotor_parameters(table, "crazyflie"), false},
                     "quadrotor", kNoiseless);
}

TEST(PlainEquations, FlyTheMultirotor) {
  const Parameters parameters = overlay(kNoiseless, {{"gust_share", 0.0}});
  ParameterTable table(parameters);
  expect_same_flight(flight::Multirotor{multirotor::read_rules(table), false}, "multirotor",
                     parameters);
}

}  // namespace
}  // namespace alula
