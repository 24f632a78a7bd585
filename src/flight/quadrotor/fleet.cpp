#include "flight/quadrotor/fleet.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numbers>
#include <utility>

#include "alula/batch_env.h"

namespace alula {
namespace {

constexpr int kStoredActions = std::max(kMaxActionHistory, kMaxDelaySteps + 1);

float draw(Random& random, Bounds bounds) {
  return random.uniform(static_cast<float>(bounds.low), static_cast<float>(bounds.high));
}

float draw_either_sign(Random& random, Bounds bounds) {
  const float side = random.uniform(-1, 1);
  const double size = bounds.low + (bounds.high - bounds.low) * std::abs(side);
  return std::copysign(static_cast<float>(size), side);
}

void copy_row(std::span<const float> from, std::span<float> to, std::size_t row, std::size_t size) {
  std::copy_n(&from[row * size], size, &to[row * size]);
}

}  // namespace

Fleet::Fleet(QuadrotorParameters parameters, int count, TaskMode mode)
    : parameters_(std::move(parameters)),
      is_training_(mode == TaskMode::kTraining),
      rotors_(parameters_.rotors()),
      count_(static_cast<std::size_t>(count)),
      // An odd number of cache lines, so that the fields do not all compete for one cache set.
      stride_((((count_ + kMaxLanes - 1) / kMaxLanes) | 1U) * kMaxLanes),
      storage_(static_cast<std::size_t>(actions(kStoredActions, rotors_)) * stride_ + kMaxLanes),
      steps_(stride_),
      noise_keys_(2 * stride_),
      random_(stride_) {
  void* start = storage_.data();
  std::size_t space = storage_.size() * sizeof(float);
  fields_ = static_cast<float*>(std::align(kMaxLanes * sizeof(float), sizeof(float), start, space));
  seed(0);  // the padding is not listed, so a restored fleet must find it ready
}

void Fleet::seed(std::uint64_t seed) {
  std::fill(storage_.begin(), storage_.end(), 0.0F);
  for (std::size_t i = 0; i < stride_; ++i) {
    random_[i] = Random(seed, "env", i);
    draw_start(i);
    if (i >= count_) at(kDelay, i) = 0;  // padding must not decide how many actions are kept
  }
}

void Fleet::restart(std::size_t i, bool has_crashed, const EnvOutput& output) {
  output.terminated[i] = has_crashed ? 1 : 0;
  output.truncated[i] = is_out_of_time(i) ? 1 : 0;
  copy_row(output.observation, output.final_observation, i, parameters_.observation_size());
  copy_row(output.privileged, output.final_privileged, i, parameters_.privileged_size());
  const bool is_scored = !has_crashed && at(kScoredSteps, i) > 0;
  const float steps = is_scored ? at(kScoredSteps, i) : std::numeric_limits<float>::quiet_NaN();
  output.metrics[2 * i] = std::sqrt(at(kSquaredErrorSum, i) / steps);
  output.metrics[2 * i + 1] =
      std::sqrt(at(kSquaredChangeSum, i) / (steps * static_cast<float>(rotors_)));
  draw_start(i);
}

// No parameter changes how many numbers are drawn, so that pinning one leaves the rest as it was.
void Fleet::draw_start(std::size_t i) {
  const QuadrotorParameters& p = parameters_;
  Random& random = random_[i];
  steps_[i] = 0;
  at(kSquaredErrorSum, i) = at(kSquaredChangeSum, i) = at(kScoredSteps, i) = 0;

  const std::uint64_t key = random.bits();
  noise_keys_[i] = static_cast<std::uint32_t>(key);
  noise_keys_[stride_ + i] = static_cast<std::uint32_t>(key >> 32U);

  at(kPhase, i) = random.uniform(-0.5F, 0.5F);
  const auto shrinkage = [&](float lot, float share) {
    return is_training_ && lot < share ? lot / share : 1;
  };
  at(kPathSize, i) = p.path_size * shrinkage(random.uniform(), p.small_path_share);
  at(kTimeLimit, i) =
      static_cast<float>(p.episode_steps) * shrinkage(Random(key).uniform(), p.short_episode_share);

  draw_pose(i);
  draw_physics(i);

  const int remembered = std::max({p.action_history, static_cast<int>(at(kDelay, i)), 1});
  for (int r = 0; r < rotors_; ++r) {
    const Rotor& rotor = p.airframe.rotors[r];
    at(kRotorSpeeds + r, i) = rotor.hover_speed;
    for (int age = 0; age < remembered; ++age)
      at(actions(age, rotors_) + r, i) = rotor.hover_action();
  }
}

void Fleet::draw_pose(std::size_t i) {
  const QuadrotorParameters& p = parameters_;
  Random& random = random_[i];
  for (int axis = 0; axis < 3; ++axis) {
    at(kPosition + axis, i) = random.uniform(-p.start_position, p.start_position);
    at(kVelocity + axis, i) = random.uniform(-p.start_velocity, p.start_velocity);
    at(kBodyRate + axis, i) = random.uniform(-p.start_body_rate, p.start_body_rate);
  }
  // A uniform height and longitude give a uniform point on the sphere.
  const float height = random.uniform(-1, 1);
  const float longitude = random.uniform(0, 2 * std::numbers::pi_v<float>);
  const float half_angle = random.uniform(0, p.start_angle / 2);
  const float sine = std::sin(half_angle);
  const float across = sine * std::sqrt(1 - height * height);
  at(kQuaternion, i) = std::cos(half_angle);
  at(kQuaternion + 1, i) = across * std::cos(longitude);
  at(kQuaternion + 2, i) = across * std::sin(longitude);
  at(kQuaternion + 3, i) = sine * height;
}

void Fleet::draw_physics(std::size_t i) {
  const QuadrotorParameters& p = parameters_;
  Random& random = random_[i];
  at(kMassScale, i) = draw(random, p.mass_scale);
  at(kInertiaScale, i) = draw(random, p.inertia_scale);
  at(kLagScale, i) = draw(random, p.lag_scale);
  const float half_step = static_cast<float>(0.5 / p.control_rate_hz) / at(kLagScale, i);
  at(kHalfStepDecay, i) = std::exp(-half_step / p.airframe.lag_up);
  at(kHalfStepDecay + 1, i) = std::exp(-half_step / p.airframe.lag_down);
  const int delays = static_cast<int>(p.delay_steps.high - p.delay_steps.low) + 1;
  at(kDelay, i) = static_cast<float>(p.delay_steps.low + random.below(delays));

  const float thrust_scale = draw(random, p.thrust_scale);
  for (int r = 0; r < rotors_; ++r) {
    at(thrust_scales(rotors_) + r, i) =
        thrust_scale * (1 + p.motor_mismatch * random.uniform(-1, 1));
  }
  Random gusts(random.bits());
  for (int axis = 0; axis < 3; ++axis) {
    at(kWind + axis, i) = draw_either_sign(random, p.wind);
    at(kTorque + axis, i) = draw_either_sign(random, p.torque);
    at(kGust + axis, i) = p.gust > 0 ? p.gust * gusts.normal() : 0;
  }
}

void Fleet::list_state(StateList& state) {
  const auto add = [&](std::string_view name, auto* first, int width) {
    state.add(name, *first);
    detail::StateArray& array = state.arrays().back();
    array.is_matrix = true;
    array.rows = array.max_rows = count_;
    array.cols = static_cast<std::size_t>(width);
    array.row_stride = sizeof(*first);
    array.col_stride = stride_ * sizeof(*first);
  };
  const auto add_field = [&](std::string_view name, int field, int width = 1) {
    add(name, &at(field, 0), width);
  };
  add_field("position", kPosition, 3);
  add_field("velocity", kVelocity, 3);
  add_field("quaternion", kQuaternion, 4);
  add_field("body_rate", kBodyRate, 3);
  add_field("reference_position", kReferencePosition, 3);
  add_field("reference_velocity", kReferenceVelocity, 3);
  add_field("reference_acceleration", kReferenceAcceleration, 3);
  add_field("phase", kPhase);
  add_field("path_size", kPathSize);
  add_field("time_limit", kTimeLimit);
  add_field("wind", kWind, 3);
  add_field("gust", kGust, 3);
  add_field("torque", kTorque, 3);
  add_field("mass_scale", kMassScale);
  add_field("inertia_scale", kInertiaScale);
  add_field("lag_scale", kLagScale);
  add_field("delay_steps", kDelay);
  state.require_range(0, kMaxDelaySteps);
  add_field("half_step_decay", kHalfStepDecay, 2);
  add_field("metric_sums", kSquaredErrorSum, 3);
  add_field("rotor_speeds", kRotorSpeeds, rotors_);
  add_field("thrust_scales", thrust_scales(rotors_), rotors_);
  add_field("actions", actions(0, rotors_), kStoredActions * rotors_);
  add("noise_keys", noise_keys_.data(), 2);
  add("episode.steps", steps_.data(), 1);
  state.require_range(0, std::numeric_limits<std::int32_t>::max() - 1);
  const std::size_t first = state.arrays().size();
  state.add("episode.random", random_.front());
  detail::widen_state(state, first, std::as_bytes(std::span(random_).first(count_)),
                      sizeof(Random));
}

}  // namespace alula
