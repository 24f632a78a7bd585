#include <cmath>
#include <numbers>

#include "tasks/registry.h"
#include "tasks/rig.h"

namespace alula {
namespace {

using testing::ElementsAre;

constexpr float kPi = std::numbers::pi_v<float>;
constexpr int kFirstRay = 8;

struct Pose {
  float x, y, heading = 0;
};

Rig arena(const std::vector<Pose>& poses, Parameters parameters = {}) {
  parameters["discs"] = static_cast<double>(poses.size());
  Rig rig("bottleneck", 1, parameters);
  for (std::size_t i = 0; i < poses.size(); ++i) {
    rig.at("x", 0, i) = poses[i].x;
    rig.at("y", 0, i) = poses[i].y;
    rig.at("heading", 0, i) = poses[i].heading;
  }
  return rig;
}

TEST(Bottleneck, StartsApartAndAllOverTheLeftHalf) {
  Rig rig("bottleneck", 500);
  const int size = rig.env->spec().observation_size;
  std::vector<int> cells(16);  // 2 columns × 2 rows × 4 headings
  for (int disc = 0; disc < 2500; ++disc) {
    const float* own = &rig.out.observation[static_cast<std::size_t>(disc) * size];
    ASSERT_TRUE(own[0] > -9.25F && own[0] < -0.75F && std::abs(own[1]) < 9.25F);
    ++cells[(own[0] > -5) + 2 * (own[1] > 0) + 4 * (own[2] > 0) + 8 * (own[3] > 0)];
    for (int earlier = 1; earlier <= disc % 5; ++earlier) {
      const float* other = own - static_cast<std::ptrdiff_t>(earlier) * size;
      ASSERT_GT(std::hypot(own[0] - other[0], own[1] - other[1]), 1.5F);
    }
  }
  EXPECT_THAT(cells, testing::Each(testing::AllOf(testing::Gt(110), testing::Lt(200))));
}

TEST(Bottleneck, AcceleratesUpToItsLimits) {
  Rig rig = arena({{-5, 0}});
  rig.step({20, 0});
  EXPECT_FLOAT_EQ(rig.at("speed", 0), 1);
  EXPECT_FLOAT_EQ(rig.at("x", 0), -4.95F);
  for (int step = 0; step < 8; ++step) rig.step({20, -20});
  EXPECT_EQ(rig.at("speed", 0), 4);
  EXPECT_EQ(rig.at("turn_rate", 0), -4);
  EXPECT_NEAR(rig.at("heading", 0), -0.05 * (1 + 2 + 3 + 5 * 4), 1e-6);
}

TEST(Bottleneck, ADiscThatTouchesIsOutAndStaysInTheWay) {
  // Head-on into each other, into the middle wall, into the outer wall, and through the gap.
  Rig rig = arena({{-8, 6, 0}, {-5, 6, kPi}, {-3, -2.2F, 0}, {-8, -7, -kPi / 2}, {-3, 1.7F, 0}});
  for (int step = 0; step < 30; ++step) rig.step({20, 0});
  EXPECT_THAT(rig.out.active, ElementsAre(0, 0, 0, 0, 1));
  EXPECT_NEAR(rig.at("x", 0, 2), -0.69, 0.2);  // where its edge meets the wall's end
  rig.at("x", 0, 4) = rig.at("x", 0, 3) + 2;
  rig.at("y", 0, 4) = rig.at("y", 0, 3) + 0.5F;
  rig.at("heading", 0, 4) = kPi;
  for (int step = 0; step < 3; ++step) rig.step({0, 0});
  EXPECT_TRUE(rig.out.terminated[0]);
  EXPECT_EQ(rig.out.metrics[0], 0);
}

TEST(Bottleneck, RewardsAndCountsTheDiscsThatGetAcross) {
  Rig rig = arena({{-3, 0}, {-8, 8}, {-1, -8}, {-8, -8}}, {{"reward_across", 0.0}});
  double total = 0;
  for (int step = 0; step < 200; ++step) {
    ASSERT_FALSE(rig.out.has_ended(0));
    const float push = step < 4 ? 20.0F : (step >= 50 && step < 54 ? -20.0F : 0.0F);
    rig.out.step(*rig.env, std::vector<float>{push, 0, 0, 0, push, 0, 0, 0});
    total += rig.out.reward[0];
  }
  EXPECT_TRUE(rig.out.truncated[0] && !rig.out.terminated[0]);
  EXPECT_EQ(rig.out.metrics[0], 0.25);
  EXPECT_NEAR(total, (0.2 * (9 + 0.3) - 2) / 4, 1e-4);
}

// Walks along the ray in small steps until it is inside something.
float march(const std::vector<Pose>& poses, float angle) {
  const Pose& from = poses[0];
  float last_x = from.x;
  for (int millimetres = 750; millimetres < 5750; ++millimetres) {
    const float reach = static_cast<float>(millimetres) / 1000;
    const float x = from.x + reach * std::cos(angle);
    const float y = from.y + reach * std::sin(angle);
    bool is_hit = std::abs(x) > 10 || std::abs(y) > 10 || (x * last_x <= 0 && std::abs(y) > 2.5F);
    for (std::size_t j = 1; j < poses.size(); ++j) {
      is_hit = is_hit || std::hypot(x - poses[j].x, y - poses[j].y) < 0.75F;
    }
    if (is_hit) return reach - 0.75F;
    last_x = x;
  }
  return 5;
}

TEST(Bottleneck, RaysAgreeWithWalkingAlongThem) {
  for (int seed = 0; seed < 40; ++seed) {
    Rig start("bottleneck", 1, {}, seed);
    std::vector<Pose> poses;
    for (int i = 0; i < 5; ++i) {
      const float side = seed % 2 == 0 ? 1 : -1;
      poses.push_back({side * start.at("x", 0, i), start.at("y", 0, i), start.at("heading", 0, i)});
    }
    Rig rig = arena(poses);
    rig.step({0, 0});
    for (int k = 0; k < 7; ++k) {
      const float angle = poses[0].heading + static_cast<float>(k - 3) * kPi / 6;
      EXPECT_NEAR(rig.out.observation[kFirstRay + k], march(poses, angle), 2e-3) << seed;
    }
    const float bearing = std::atan2(-poses[0].y, -poses[0].x) - poses[0].heading;
    EXPECT_NEAR(rig.out.observation[6], std::hypot(poses[0].x, poses[0].y) * std::cos(bearing),
                1e-4);
    EXPECT_NEAR(rig.out.observation[7], std::hypot(poses[0].x, poses[0].y) * std::sin(bearing),
                1e-4);
  }
}

TEST(Bottleneck, EveryKeyHasAnEffect) {
  const auto run = [](const Parameters& parameters) {
    Rig rig("bottleneck", 8, parameters);
    rig.at("x", 0, 0) = 5;
    for (int step = 0; step < 10; ++step) rig.step({20, 20});
    return rig.trace(200, 8);
  };
  const std::vector<float> plain = run({});
  for (const TaskParameter& parameter : require_task("bottleneck").resolve({})) {
    const double lower = std::get<double>(parameter.value) * 0.8;
    EXPECT_FALSE(run({{parameter.key, lower > 1.5 ? std::floor(lower) : lower}}) == plain)
        << parameter.key;
  }
}

TEST(Bottleneck, RefusesWhatCannotWork) {
  const auto with = [](const std::string& key, double value) {
    return [=] { make_task("bottleneck", 1, {{key, value}}); };
  };
  EXPECT_THAT(with("gap", 1.5), is_refused("env.gap"));
  EXPECT_THAT(with("arena", 7), is_refused("env.arena is too small"));
  EXPECT_THAT(with("max_speed", 16), is_refused("jump a wall"));
  EXPECT_THAT([] { make_task("bottleneck", 1)->set_parameter("discs", 3.0); },
              is_refused("env.discs cannot take that value while"));
}

}  // namespace
}  // namespace alula
