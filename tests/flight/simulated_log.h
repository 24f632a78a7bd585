#pragma once

// The log of a simulated multirotor under feedback, in gusts. It shares no equations with Alula.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "flight/logs/flight_log.h"

namespace alula::simulated {

constexpr double kGravity = 9.81;
constexpr double kGyroNoise = 0.02;
constexpr double kAccelerometerNoise = 0.2;

struct Triple {
  double x = 0;
  double y = 0;
  double z = 0;
};

struct Vehicle {
  int rotor_count = 4;
  double mass = 1.2;
  Triple inertia{0.010, 0.014, 0.020};
  std::array<double, 3> curve{0, 0, 11};
  double torque_ratio = 0.018;
  double lag_up = 0.04;
  double lag_down = 0.04;
  double delay = 0;

  /// On a ring, clockwise from the front right.
  Rotors rotors() const {
    Rotors ring;
    for (int r = 0; r < rotor_count; ++r) {
      const double bearing = -std::numbers::pi * (2 * r + 1) / rotor_count;
      ring.add() = {.position = {static_cast<float>(0.2 * std::cos(bearing)),
                                 static_cast<float>(0.2 * std::sin(bearing)), 0},
                    .spin = r % 2 == 0 ? -1.0F : 1.0F};
    }
    return ring;
  }

  double thrust(double speed) const { return curve[0] + speed * (curve[1] + speed * curve[2]); }

  double speed_for(double force) const {
    const double square = curve[1] * curve[1] + 4 * curve[2] * (force - curve[0]);
    return std::clamp((std::sqrt(std::max(square, 0.0)) - curve[1]) / (2 * curve[2]), 0.05, 1.0);
  }

  double hover() const { return speed_for(mass * kGravity / rotor_count); }
};

/// Four manoeuvres in turn, each of this size.
struct Plan {
  double climb = 1;
  double roll = 1;
  double pitch = 1;
  double yaw = 1;
  double spin = 0;  // a steady yaw rate while it rolls and pitches
  double seconds_each = 10;
  double seconds_on_ground = 2;  // at first, with idling motors
  unsigned seed = 1;
};

class Simulation {
 public:
  Simulation(const Vehicle& vehicle, const Plan& plan)
      : vehicle_(vehicle),
        plan_(plan),
        rotors_(vehicle.rotors()),
        random_(plan.seed),
        speeds_(vehicle.rotor_count, vehicle.hover()) {
    log_.name = "simulated";
    log_.motors.width = vehicle.rotor_count;
    log_.gyro.width = log_.accelerometer.width = 3;
  }

  flight::FlightLog run() {
    const auto on_ground = static_cast<int>(plan_.seconds_on_ground / kPeriod);
    const auto in_air = static_cast<int>(4 * plan_.seconds_each / kPeriod);
    const auto late = static_cast<int>(std::lround(vehicle_.delay / kStep));
    for (int tick = 0; tick < on_ground; ++tick) {
      const Triple gyro = sense(tick * kPeriod, {0, 0, kGravity});
      log_.motors.times.push_back(tick * kPeriod);
      for (const Rotor& rotor : rotors_) {
        log_.motors.values.push_back(static_cast<float>(0.2 - gyro.x * rotor.position[1]));
      }
    }
    for (int step = 0; step < kStepsPerTick * in_air; ++step) {
      if (step % kStepsPerTick == 0) {
        const double time = on_ground * kPeriod + step * kStep;
        steer(time, step * kStep, sense(time, specific_force()));
        blow();
      }
      advance(log_.motors.at(on_ground + std::max(step - late, 0) / kStepsPerTick));
    }
    return log_;
  }

 private:
  static constexpr int kStepsPerTick = 4;
  static constexpr double kStep = 0.001;
  static constexpr double kPeriod = kStepsPerTick * kStep;

  /// Close enough to normal, and the same with every standard library.
  double noise(double deviation) {
    const auto uniform = [&] { return static_cast<double>(random_()) / 2147483647 - 0.5; };
    return 2 * deviation * (uniform() + uniform() + uniform());
  }

  Triple record(flight::Series& series, double time, const Triple& truth, double deviation) {
    const Triple read{truth.x + noise(deviation), truth.y + noise(deviation),
                      truth.z + noise(deviation)};
    series.times.push_back(time);
    for (const double each : {read.x, read.y, read.z}) {
      series.values.push_back(static_cast<float>(each));
    }
    return read;
  }

  /// Returns the gyro's reading.
  Triple sense(double time, const Triple& force) {
    record(log_.accelerometer, time, force, kAccelerometerNoise);
    return record(log_.gyro, time, {rate_.x + 0.003, rate_.y - 0.002, rate_.z}, kGyroNoise);
  }

  Triple specific_force() const {
    double thrust = 0;
    for (const double speed : speeds_) thrust += vehicle_.thrust(speed);
    return {-0.3 * velocity_.x, -0.3 * velocity_.y,
            thrust / vehicle_.mass - 0.4 * velocity_.z + updraught_};
  }

  void steer(double time, double aloft, const Triple& gyro) {
    const auto turn = static_cast<int>(aloft / plan_.seconds_each);
    const double wave = 0.6 * std::sin(4.4 * aloft) + 0.4 * std::sin(10.7 * aloft);
    const auto during = [&](int own, double size) { return turn == own ? size * wave : 0; };
    const double yaw_rate = during(3, 1.5 * plan_.yaw) + (turn == 1 || turn == 2 ? plan_.spin : 0);
    const Triple& inertia = vehicle_.inertia;
    const Triple torque{inertia.x * (40 * (during(1, 0.4 * plan_.roll) - up_.y) - 10 * gyro.x),
                        inertia.y * (40 * (during(2, 0.4 * plan_.pitch) + up_.x) - 10 * gyro.y),
                        inertia.z * 3 * (yaw_rate - gyro.z)};
    const double lift = vehicle_.mass * (kGravity + during(0, 7 * plan_.climb));
    log_.motors.times.push_back(time);
    for (const Rotor& rotor : rotors_) {
      const double tilting = (torque.x * rotor.position[1] - torque.y * rotor.position[0]) / 0.02;
      const double force = lift + tilting + torque.z * rotor.spin / vehicle_.torque_ratio;
      log_.motors.values.push_back(
          static_cast<float>(vehicle_.speed_for(force / vehicle_.rotor_count)));
    }
  }

  /// Gusts that last some 0.3 s, as accelerations.
  void blow() {
    constexpr double kFading = kPeriod / 0.3;
    const auto next = [&](double& gust, double deviation) {
      gust += noise(deviation * std::sqrt(2 * kFading)) - kFading * gust;
    };
    next(updraught_, 0.08);
    next(buffet_.x, 0.3);
    next(buffet_.y, 0.3);
    next(buffet_.z, 0.08);
  }

  void advance(const float* commands) {
    Triple torque;
    for (int r = 0; r < vehicle_.rotor_count; ++r) {
      const double gap = commands[r] - speeds_[r];
      const double change =
          gap * kStep / ((gap > 0 ? vehicle_.lag_up : vehicle_.lag_down) + kStep / 2);
      const double force = vehicle_.thrust(speeds_[r] + change / 2);
      speeds_[r] += change;
      torque.x += force * rotors_[r].position[1];
      torque.y -= force * rotors_[r].position[0];
      torque.z += force * rotors_[r].spin * vehicle_.torque_ratio;
    }
    const auto [a, b, c] = vehicle_.inertia;
    const auto [p, q, r] = rate_;
    rate_.x += kStep * ((torque.x + (b - c) * q * r) / a - 0.4 * p + buffet_.x);
    rate_.y += kStep * ((torque.y + (c - a) * r * p) / b - 0.4 * q + buffet_.y);
    rate_.z += kStep * ((torque.z + (a - b) * p * q) / c - 0.2 * r + buffet_.z);

    const Triple force = specific_force();
    velocity_.x += kStep * (force.x - kGravity * up_.x);
    velocity_.y += kStep * (force.y - kGravity * up_.y);
    velocity_.z += kStep * (force.z - kGravity * up_.z);
    turn_back(velocity_);
    turn_back(up_);
  }

  /// Each part uses the newest of the others, which keeps the length.
  void turn_back(Triple& fixed) const {
    fixed.x -= kStep * (rate_.y * fixed.z - rate_.z * fixed.y);
    fixed.y -= kStep * (rate_.z * fixed.x - rate_.x * fixed.z);
    fixed.z -= kStep * (rate_.x * fixed.y - rate_.y * fixed.x);
  }

  Vehicle vehicle_;
  Plan plan_;
  Rotors rotors_;
  std::minstd_rand random_;
  flight::FlightLog log_;
  std::vector<double> speeds_;
  Triple rate_;
  Triple velocity_;  // this and the next in the body's axes
  Triple up_{0, 0, 1};
  Triple buffet_;
  double updraught_ = 0;
};

inline flight::FlightLog log_of(const Vehicle& vehicle, const Plan& plan = {}) {
  return Simulation(vehicle, plan).run();
}

}  // namespace alula::simulated
