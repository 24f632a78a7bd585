#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/key_error.h"
#include "tasks/built_in.h"

namespace alula {
namespace {

constexpr int kMaxDiscs = 16;
constexpr int kMaxRays = 32;
constexpr int kOwnStateSize = 6;
constexpr int kPrivilegedPerDisc = kOwnStateSize + 3;
constexpr float kPi = std::numbers::pi_v<float>;
constexpr float kRateHz = 20;
constexpr float kDt = 1 / kRateHz;
constexpr float kStartClearance = 0.1F;

struct Point {
  float x = 0;
  float y = 0;
};

float length(float x, float y) { return std::sqrt(x * x + y * y); }

/// A square arena around the origin, split by a thin wall along x = 0 with a gap in its middle.
struct Rules {
  explicit Rules(ParameterTable& table)
      : discs(table.integer("discs", 5, {1, kMaxDiscs}, "Agents in the team")),
        radius(table.single("diameter", 1.5, {0.1, 100}, "Diameter of a disc [m]") / 2),
        half_arena(table.single("arena", 20, {1, 1000}, "Side of the square arena [m]") / 2),
        half_gap(table.single("gap", 5, {0.1, 1000}, "Opening in the middle wall [m]") / 2),
        max_acceleration(table.single("max_acceleration", 20, {0.01, 1000},
                                      "Bound of both actions [m/s^2, rad/s^2]")),
        max_speed(table.single("max_speed", 4, {0.01, 100}, "Forwards or backwards [m/s]")),
        max_turn_rate(table.single("max_turn_rate", 4, {0.01, 60}, "Either way [rad/s]")),
        rays(table.integer("rays", 7, {1, kMaxRays}, "Distance sensors of a disc")),
        ray_range(table.single("ray_range", 5, {0.01, 1000}, "How far a ray sees [m]")),
        ray_fan(table.single("ray_fan_degrees", 180, {0, 360}, "From the first ray to the last") *
                (kPi / 180)),
        time_limit(table.integer("episode_steps", 200, kEpisodeSteps,
                                 "Steps until the time limit, at 20 Hz")),
        reward_progress(table.single("reward_progress", 0.2, {0, 1000},
                                     "Per m that a disc gains towards the gap and beyond it")),
        reward_across(table.single("reward_across", 0.01, {0, 1000},
                                   "Per step that a disc is alive on the far side")),
        cost_touch(table.single("cost_touch", 2, {0, 1000}, "For a disc that goes out")) {
    table.refuse_unknown_keys();
    check();
    for (int k = 0; k < rays; ++k) {
      const float share = rays == 1 ? 0.5F : static_cast<float>(k) / static_cast<float>(rays - 1);
      ray_directions[k] = {std::cos((share - 0.5F) * ray_fan), std::sin((share - 0.5F) * ray_fan)};
    }
  }

  float start_margin() const { return radius + kStartClearance; }

  int discs;
  float radius;
  float half_arena;
  float half_gap;
  float max_acceleration;
  float max_speed;
  float max_turn_rate;
  int rays;
  float ray_range;
  float ray_fan;
  int time_limit;
  float reward_progress;
  float reward_across;
  float cost_touch;
  std::array<Point, kMaxRays> ray_directions{};  // in the disc's frame, from right to left

 private:
  void check() const {
    if (half_gap <= radius || half_gap >= half_arena) {
      throw KeyError({"env.gap", "env.diameter", "env.arena"},
                     "env.gap must be wider than env.diameter and narrower than env.arena");
    }
    if (max_speed * kDt > radius) {
      throw KeyError({"env.max_speed", "env.diameter"},
                     fmt::format("env.max_speed may be at most {:.4g} for this env.diameter, or a "
                                 "disc could jump a wall",
                                 radius * kRateHz));
    }
    // With this much room at least one try in five places a disc, wherever the others are.
    const float depth = half_arena - 2 * start_margin();
    const float room = depth * 2 * (half_arena - start_margin());
    const float spacing = radius + start_margin();
    if (depth <= 0 || static_cast<float>(discs - 1) * kPi * spacing * spacing > 0.8F * room) {
      throw KeyError({"env.arena", "env.discs", "env.diameter"},
                     "env.arena is too small to start env.discs discs of env.diameter in one half");
    }
  }
};

class Bottleneck {
 public:
  explicit Bottleneck(ParameterTable& table) : rules_(table) {}

  EnvSpec spec() const {
    const float bound = rules_.max_acceleration;
    const std::vector<std::string> own{"x [m]",           "y [m]",       "cos_heading [1]",
                                       "sin_heading [1]", "speed [m/s]", "turn_rate [rad/s]"};
    EnvSpec spec{.name = "bottleneck",
                 .observation_size = observation_size(),
                 .privileged_size = rules_.discs * kPrivilegedPerDisc,
                 .agents = rules_.discs,
                 .action_low = {-bound, -bound},
                 .action_high = {bound, bound},
                 .observation_names = own,
                 .action_names = {"acceleration [m/s^2]", "angular_acceleration [rad/s^2]"},
                 .metrics = {{"success"}},
                 .control_rate_hz = kRateHz};
    spec.observation_names.insert(spec.observation_names.end(), {"gap_ahead [m]", "gap_left [m]"});
    for (int k = 0; k < rules_.rays; ++k) {
      spec.observation_names.push_back(fmt::format("ray_{} [m]", k));
    }
    std::vector<std::string> all = own;
    all.insert(all.end(), {"alive [1]", "way_to_go [m]", "clearance [m]"});
    for (int i = 0; i < rules_.discs; ++i) {
      for (const std::string& name : all) {
        spec.privileged_names.push_back(fmt::format("disc_{}_{}", i, name));
      }
    }
    return spec;
  }

  int time_limit() const { return rules_.time_limit; }
  bool is_active(int disc) const { return alive_[disc]; }

  void reset(Random& random) {
    const float margin = rules_.start_margin();
    const float edge = rules_.half_arena - margin;
    for (int i = 0; i < rules_.discs; ++i) {
      do {
        x_[i] = random.uniform(-edge, -margin);
        y_[i] = random.uniform(-edge, edge);
      } while (clearance(i, i) < kStartClearance);
      heading_[i] = random.uniform(-kPi, kPi);
      speed_[i] = turn_rate_[i] = 0;
      alive_[i] = true;
    }
  }

  StepResult step(std::span<const float> action, Random& /*random*/) {
    float reward = 0;
    for (int i = 0; i < rules_.discs; ++i) {
      if (!alive_[i]) continue;
      const float before = way_to_go(i);
      drive(i, action.subspan(2 * static_cast<std::size_t>(i), 2));
      reward += rules_.reward_progress * (before - way_to_go(i));
    }
    bool is_anyone_left = false;
    for (int i = 0; i < rules_.discs; ++i) {
      if (alive_[i] && clearance(i, rules_.discs) <= 0) {
        alive_[i] = false;
        speed_[i] = turn_rate_[i] = 0;
        reward -= rules_.cost_touch;
      }
      if (has_made_it(i)) reward += rules_.reward_across;
      is_anyone_left = is_anyone_left || alive_[i];
    }
    return {.reward = reward / static_cast<float>(rules_.discs), .terminated = !is_anyone_left};
  }

  void observe(std::span<float> observation) const {
    for (int i = 0; i < rules_.discs; ++i) {
      const std::span<float> row =
          observation.subspan(static_cast<std::size_t>(i) * observation_size());
      const Point ahead = write_own_state(i, row);
      row[kOwnStateSize] = -(x_[i] * ahead.x + y_[i] * ahead.y);
      row[kOwnStateSize + 1] = x_[i] * ahead.y - y_[i] * ahead.x;
      for (int k = 0; k < rules_.rays; ++k) {
        const Point ray = rules_.ray_directions[k];
        row[kOwnStateSize + 2 + k] =
            cast_ray(i, {ahead.x * ray.x - ahead.y * ray.y, ahead.y * ray.x + ahead.x * ray.y});
      }
    }
  }

  void observe_privileged(std::span<float> privileged) const {
    for (int i = 0; i < rules_.discs; ++i) {
      const std::span<float> row =
          privileged.subspan(static_cast<std::size_t>(i) * kPrivilegedPerDisc);
      write_own_state(i, row);
      row[kOwnStateSize] = alive_[i] ? 1 : 0;
      row[kOwnStateSize + 1] = way_to_go(i);
      row[kOwnStateSize + 2] = clearance(i, rules_.discs);
    }
  }

  void metrics(std::span<float> figures) const {
    int across = 0;
    for (int i = 0; i < rules_.discs; ++i) across += has_made_it(i) ? 1 : 0;
    figures[0] = static_cast<float>(across) / static_cast<float>(rules_.discs);
  }

  void list_state(StateList& state) {
    const auto add = [&](std::string_view name, auto& values) {
      state.add(name, std::span(values.data(), static_cast<std::size_t>(rules_.discs)));
    };
    add("x", x_);
    add("y", y_);
    add("heading", heading_);
    add("speed", speed_);
    add("turn_rate", turn_rate_);
    add("alive", alive_);
  }

 private:
  int observation_size() const { return kOwnStateSize + 2 + rules_.rays; }
  bool has_made_it(int i) const { return alive_[i] && x_[i] > rules_.radius; }

  void drive(int i, std::span<const float> action) {
    const auto limit = [](float value, float bound) { return std::clamp(value, -bound, bound); };
    speed_[i] =
        limit(speed_[i] + limit(action[0], rules_.max_acceleration) * kDt, rules_.max_speed);
    turn_rate_[i] = limit(turn_rate_[i] + limit(action[1], rules_.max_acceleration) * kDt,
                          rules_.max_turn_rate);
    heading_[i] += turn_rate_[i] * kDt;
    if (std::abs(heading_[i]) > kPi) heading_[i] -= std::copysign(2 * kPi, heading_[i]);
    x_[i] += speed_[i] * kDt * std::cos(heading_[i]);
    y_[i] += speed_[i] * kDt * std::sin(heading_[i]);
  }

  /// The length of a safe way: to a lane that starts before the gap, and along it far enough into
  /// the right half to leave room for the others.
  float way_to_go(int i) const {
    const float lane_start = -2 * rules_.radius;
    const float half_lane = (rules_.half_gap - rules_.radius) / 2;
    const float aside = x_[i] < 0 ? std::max(std::abs(y_[i]) - half_lane, 0.0F) : 0;
    return length(std::min(x_[i] - lane_start, 0.0F), aside) +
           std::max(0.6F * rules_.half_arena - std::max(x_[i], lane_start), 0.0F);
  }

  /// From disc i's edge to the nearest wall or any of the first `others` discs.
  float clearance(int i, int others) const {
    float nearest = std::min(rules_.half_arena - std::max(std::abs(x_[i]), std::abs(y_[i])),
                             length(x_[i], std::max(rules_.half_gap - std::abs(y_[i]), 0.0F)));
    for (int j = 0; j < others; ++j) {
      if (j != i) nearest = std::min(nearest, length(x_[j] - x_[i], y_[j] - y_[i]) - rules_.radius);
    }
    return nearest - rules_.radius;
  }

  /// From disc i's edge to the first thing in that direction.
  float cast_ray(int i, Point ray) const {
    float reach = rules_.radius + rules_.ray_range;
    const auto meet_outer_wall = [&](float start, float slope) {
      const float distance = rules_.half_arena - (slope < 0 ? -start : start);
      if (distance < reach * std::abs(slope)) reach = std::max(distance, 0.0F) / std::abs(slope);
    };
    meet_outer_wall(x_[i], ray.x);
    meet_outer_wall(y_[i], ray.y);
    if (x_[i] * ray.x < 0) {
      const float to_middle = -x_[i] / ray.x;
      if (std::abs(y_[i] + to_middle * ray.y) >= rules_.half_gap)
        reach = std::min(reach, to_middle);
    }
    for (int j = 0; j < rules_.discs; ++j) {
      const float along = (x_[j] - x_[i]) * ray.x + (y_[j] - y_[i]) * ray.y;
      const float beside = (x_[j] - x_[i]) * ray.y - (y_[j] - y_[i]) * ray.x;
      const float half_chord_squared = rules_.radius * rules_.radius - beside * beside;
      if (half_chord_squared > 0 && along > 0) {
        reach = std::min(reach, along - std::sqrt(half_chord_squared));
      }
    }
    return std::max(reach - rules_.radius, 0.0F);
  }

  /// Returns the direction that the disc faces.
  Point write_own_state(int i, std::span<float> row) const {
    const Point ahead{std::cos(heading_[i]), std::sin(heading_[i])};
    const std::array own{x_[i], y_[i], ahead.x, ahead.y, speed_[i], turn_rate_[i]};
    std::copy(own.begin(), own.end(), row.begin());
    return ahead;
  }

  Rules rules_;
  std::array<float, kMaxDiscs> x_{}, y_{}, heading_{}, speed_{}, turn_rate_{};
  std::array<bool, kMaxDiscs> alive_{};
};

}  // namespace

Task bottleneck_task() {
  return declared_task("bottleneck", "ppo", "Five discs pass a gap without touching",
                       build_batch<Bottleneck>,
                       {"bottleneck",
                        "src/tasks/templates/scene_bottleneck.js",
                        {{"x", 0, kPrivilegedPerDisc},
                         {"y", 1, kPrivilegedPerDisc},
                         {"heading"},
                         {"alive", 6, kPrivilegedPerDisc}}});
}

}  // namespace alula
