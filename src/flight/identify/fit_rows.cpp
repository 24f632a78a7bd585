#include "flight/identify/fit_rows.h"

#include <algorithm>
#include <cmath>

namespace alula::flight::fitting {
namespace {

constexpr double kRowSeconds = 0.02;

/// Means under quadratic B-splines, one for each row: a low pass of 13 Hz for uneven samples.
template <std::size_t kWidth>
class Smoother {
 public:
  using Values = std::array<double, kWidth>;

  explicit Smoother(const Block& block)
      : start_(block.start),
        cells_(static_cast<std::size_t>((block.end - block.start) / kRowSeconds)),
        sums_(cells_ + 2),
        weights_(cells_ + 2) {}

  /// `sums` are the values times `weight`.
  void add(double time, double weight, const Values& sums) {
    const double place = (time - start_) / kRowSeconds;
    const auto cell = static_cast<std::size_t>(place);
    if (cell >= cells_) return;
    const double past = place - static_cast<double>(cell);
    const std::array shares{(1 - past) * (1 - past) / 2, 0.5 + past * (1 - past), past * past / 2};
    for (std::size_t s = 0; s < shares.size(); ++s) {
      weights_[cell + s] += shares[s] * weight;
      for (std::size_t i = 0; i < kWidth; ++i) sums_[cell + s][i] += shares[s] * sums[i];
    }
  }

  /// Those whose spline lies wholly within the block.
  std::size_t rows() const { return cells_ - 2; }

  Values row(std::size_t index) const {
    Values means = sums_[index + 2];
    for (double& mean : means) mean /= std::max(weights_[index + 2], 1e-300);
    return means;
  }

 private:
  double start_;
  std::size_t cells_;
  std::vector<Values> sums_;
  std::vector<double> weights_;
};

/// The rotors' speeds less the usual command, and their integrals, solved exactly.
class LaggingRotors {
 public:
  using PerRotor = std::array<double, kMaxRotors>;

  /// It starts early enough to have forgotten its start by `time`.
  LaggingRotors(const Series& motors, const Timing& timing, double usual_command, double time)
      : motors_(motors), timing_(timing), usual_command_(usual_command) {
    const double lead = std::min(7 * std::max(timing.lag_up, timing.lag_down), 2.0);
    held_ = std::max<std::size_t>(first_from(motors, time - timing.delay - lead), 1) - 1;
    now_ = motors.times[held_];
    for (int m = 0; m < motors.width; ++m) speeds[m] = motors.at(held_)[m] - usual_command;
    advance_to(time);
  }

  void advance_to(double time) {
    std::fill_n(integrals.begin(), motors_.width, 0);
    std::fill_n(square_integrals.begin(), motors_.width, 0);
    const double end = time - timing_.delay;
    for (; held_ + 1 < motors_.size() && motors_.times[held_ + 1] <= end; ++held_) {
      hold_until(motors_.times[held_ + 1]);
    }
    hold_until(end);
  }

  PerRotor speeds{};
  PerRotor integrals{};  // over the last advance
  PerRotor square_integrals{};

 private:
  void hold_until(double end) {
    const double dt = end - now_;
    if (dt <= 0) return;
    now_ = end;
    const std::array lags{timing_.lag_down, timing_.lag_up};
    const double down = std::exp(-dt / lags[0]);
    const std::array decays{down, lags[0] == lags[1] ? down : std::exp(-dt / lags[1])};
    for (int m = 0; m < motors_.width; ++m) {
      const double wanted = motors_.at(held_)[m] - usual_command_;
      const double gap = speeds[m] - wanted;
      const std::size_t way = gap < 0 ? 1 : 0;
      const double area = gap * lags[way] * (1 - decays[way]);
      integrals[m] += wanted * dt + area;
      square_integrals[m] += wanted * (wanted * dt + 2 * area) + gap * area * (1 + decays[way]) / 2;
      speeds[m] = wanted + gap * decays[way];
    }
  }

  const Series& motors_;
  Timing timing_;
  double usual_command_;
  std::size_t held_;
  double now_;  // on the commands' clock
};

std::vector<Driven> driven_thrust(const Block& block, const Timing& timing, double usual_command) {
  const Series& sensor = block.log->accelerometer;
  LaggingRotors lagging(block.log->motors, timing, usual_command, block.start);
  Smoother<2> smoother(block);
  const std::size_t end = first_from(sensor, block.end);
  for (std::size_t i = first_from(sensor, block.start); i < end; ++i) {
    lagging.advance_to(sensor.times[i]);
    Smoother<2>::Values sums{};
    for (int m = 0; m < block.log->motors.width; ++m) {
      sums[0] += lagging.speeds[m];
      sums[1] += lagging.speeds[m] * lagging.speeds[m];
    }
    smoother.add(sensor.times[i], 1, sums);
  }
  std::vector<Driven> rows;
  for (std::size_t r = 0; r < smoother.rows(); ++r) {
    const auto [linear, square] = smoother.row(r);
    rows.push_back({linear, square, 0, 0});
  }
  return rows;
}

}  // namespace

double time_of_row(const Block& block, std::size_t row) {
  return block.start + (static_cast<double>(row) + 1.5) * kRowSeconds;
}

Rows<Sensed> sensed_rows(const Block& block, Airspeed& airspeed) {
  const Series& accelerometer = block.log->accelerometer;
  Smoother<1> thrust(block);
  std::size_t end = first_from(accelerometer, block.end);
  for (std::size_t i = first_from(accelerometer, block.start); i < end; ++i) {
    thrust.add(accelerometer.times[i], 1, {accelerometer.at(i)[2]});
  }

  const Series& gyro = block.log->gyro;
  Smoother<6> turning(block);
  end = first_from(gyro, block.end);
  for (std::size_t i = first_from(gyro, block.start) + 1; i < end; ++i) {
    const double dt = gyro.times[i] - gyro.times[i - 1];
    Smoother<6>::Values sums;
    for (int axis = 0; axis < 3; ++axis) {
      const double before = gyro.at(i - 1)[axis];
      sums[axis] = gyro.at(i)[axis] - before;
      sums[3 + axis] = (gyro.at(i)[axis] + before) / 2 * dt;
    }
    turning.add(gyro.times[i] - dt / 2, dt, sums);
  }

  Rows<Sensed> rows;
  for (std::size_t r = 0; r < thrust.rows(); ++r) {
    airspeed.advance_to(time_of_row(block, r));
    const Vector<double>& velocity = airspeed.velocity();
    const auto [roll, pitch, yaw, x, y, z] = turning.row(r);
    rows[kThrust].push_back({thrust.row(r)[0], {velocity.z, airspeed.squared_drag(), 0}});
    rows[kRoll].push_back({roll, {x, y * z, velocity.y}});
    rows[kPitch].push_back({pitch, {y, z * x, velocity.x}});
    rows[kYaw].push_back({yaw, {z, x * y, 0}});
  }
  return rows;
}

Rows<Driven> driven_rows(const Block& block, const Rotors& rotors, const Timing& timing,
                         double usual_command) {
  const Series& gyro = block.log->gyro;
  const std::size_t first = first_from(gyro, block.start);
  const std::size_t end = first_from(gyro, block.end);
  LaggingRotors lagging(block.log->motors, timing, usual_command, gyro.times[first]);
  const auto momentum = [&] {
    double sum = 0;
    for (std::size_t m = 0; m < rotors.size(); ++m) sum += rotors[m].spin * lagging.speeds[m];
    return sum;
  };
  Smoother<8> smoother(block);
  for (std::size_t i = first + 1; i < end; ++i) {
    const double momentum_before = momentum();
    lagging.advance_to(gyro.times[i]);
    Smoother<8>::Values sums{};
    for (std::size_t m = 0; m < rotors.size(); ++m) {
      const std::array arm{rotors[m].position[1], -rotors[m].position[0], rotors[m].spin};
      for (std::size_t axis = 0; axis < 3; ++axis) {
        sums[axis] += arm[axis] * lagging.integrals[m];
        sums[3 + axis] += arm[axis] * lagging.square_integrals[m];
      }
      sums[6] += lagging.integrals[m];
    }
    sums[7] = momentum() - momentum_before;
    const double dt = gyro.times[i] - gyro.times[i - 1];
    smoother.add(gyro.times[i] - dt / 2, dt, sums);
  }

  Rows<Driven> rows{driven_thrust(block, timing, usual_command)};
  for (std::size_t r = 0; r < smoother.rows(); ++r) {
    const Smoother<8>::Values means = smoother.row(r);
    for (int axis = 0; axis < 3; ++axis) {
      const double reaction = kRoll + axis == kYaw ? means[7] : 0;
      rows[kRoll + axis].push_back({means[axis], means[3 + axis], means[6], reaction});
    }
  }
  return rows;
}

}  // namespace alula::flight::fitting
