// What follows from an airframe's figures, and whether they can be true.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/key_error.h"
#include "flight/airframe.h"

namespace alula {
namespace {

using List = std::vector<double>;
using Matrix3d = std::array<std::array<double, 3>, 3>;

double cofactor(const Matrix3d& m, int row, int col) {
  const auto at = [&](int down, int right) { return m[(row + down) % 3][(col + right) % 3]; };
  return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
}

double determinant(const Matrix3d& m) {
  return m[0][0] * cofactor(m, 0, 0) + m[0][1] * cofactor(m, 0, 1) + m[0][2] * cofactor(m, 0, 2);
}

bool is_positive_definite(const Matrix3d& m) {
  return m[0][0] > 0 && cofactor(m, 2, 2) > 0 && determinant(m) > 0;
}

/// J belongs to a body only if trace(J) / 2 - J, the covariance of its mass, has no negative
/// eigenvalue. A flat body's smallest is 0, so measured figures are given some slack.
Matrix3 invert_inertia(const Matrix3& inertia) {
  constexpr double kExcess = 0.1;  // of one moment over the other two, each measured to 5%
  constexpr double kSlack = kExcess / (4 + 2 * kExcess);
  const double trace = static_cast<double>(inertia[0][0]) + inertia[1][1] + inertia[2][2];
  Matrix3d matrix;
  Matrix3d covariance;
  for (int i = 0; i < 9; ++i) {
    matrix[i / 3][i % 3] = inertia[i / 3][i % 3];
    covariance[i / 3][i % 3] = (i % 4 == 0 ? (0.5 + kSlack) * trace : 0) - matrix[i / 3][i % 3];
  }
  if (!is_positive_definite(matrix) || !is_positive_definite(covariance)) {
    throw KeyError(
        {"env.airframe.inertia"},
        "no body has this env.airframe.inertia: each principal moment must be positive and at most "
        "the sum of the other two, plus 10% for errors of measurement");
  }
  Matrix3 inverse;
  for (int i = 0; i < 9; ++i) {
    inverse[i / 3][i % 3] =
        static_cast<float>(cofactor(matrix, i % 3, i / 3) / determinant(matrix));
  }
  return inverse;
}

/// Each rotor's share of the weight such that the moments cancel, or nothing if there is none. It
/// projects in turn onto each of the four equations and onto the range that a rotor has.
List balanced_shares(const Airframe& airframe, Bounds range) {
  const std::size_t count = airframe.rotors.size();
  std::array<List, 4> equations;
  for (const Rotor& rotor : airframe.rotors) {
    equations[0].push_back(1);
    equations[1].push_back(rotor.position[0]);
    equations[2].push_back(rotor.position[1]);
    equations[3].push_back(rotor.spin * airframe.torque_ratio);
  }
  List shares(count, 1 / static_cast<double>(count));
  for (int round = 0; round < 100'000; ++round) {
    double largest_move = 0;
    for (std::size_t e = 0; e < equations.size(); ++e) {
      const List& row = equations[e];
      const double norm = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
      if (norm == 0) continue;
      const double excess =
          std::inner_product(row.begin(), row.end(), shares.begin(), e == 0 ? -1.0 : 0.0);
      largest_move = std::max(largest_move, std::abs(excess) / std::sqrt(norm));
      for (std::size_t i = 0; i < count; ++i) {
        shares[i] = std::clamp(shares[i] - excess / norm * row[i], range.low, range.high);
      }
    }
    if (largest_move < 1e-10) return shares;
  }
  return {};
}

void find_hover(Airframe& airframe, double gravity) {
  const double c0 = airframe.thrust_curve[0];
  const double c1 = airframe.thrust_curve[1];
  const double c2 = airframe.thrust_curve[2];
  if (c1 + c2 <= 0 || c1 + 2 * c2 <= 0) {
    throw KeyError({"env.airframe.thrust_curve"},
                   "env.airframe.thrust_curve must rise towards full speed");
  }
  const double weight = airframe.mass * gravity;
  const auto count = static_cast<double>(airframe.rotors.size());
  const double peak = c0 + c1 + c2;
  if (count * peak <= weight) {
    throw KeyError(
        {"env.airframe.mass", "env.airframe.thrust_curve"},
        fmt::format("the airframe cannot lift itself: env.airframe.mass weighs {:.4g} N, and "
                    "env.airframe.thrust_curve gives {:.4g} N in all",
                    weight, count * peak));
  }
  if (count * c0 >= weight) {
    throw KeyError(
        {"env.airframe.thrust_curve", "env.airframe.mass"},
        fmt::format(
            "the airframe cannot descend: env.airframe.thrust_curve gives {:.4g} N at idle, and "
            "env.airframe.mass weighs {:.4g} N",
            count * c0, weight));
  }
  // A rotor that must idle for the others to balance could not steer.
  const double least = 0.99 * c0 / weight + 0.01 / count;
  const List shares = balanced_shares(airframe, {least, peak / weight});
  if (shares.empty()) {
    throw KeyError(
        {"env.airframe.rotors"},
        "the airframe cannot hover: no thrusts carry its weight and cancel all moments; in "
        "env.airframe.rotors, positions count from the centre of mass and both directions are "
        "needed");
  }
  for (std::size_t i = 0; i < shares.size(); ++i) {
    // The rising root of c2 r² + c1 r = lift, in the form that allows c2 = 0.
    const double lift = shares[i] * weight - c0;
    const double divisor = c1 + std::sqrt(std::max(0.0, c1 * c1 + 4 * c2 * lift));
    airframe.rotors[i].hover_speed = divisor > 0 ? static_cast<float>(2 * lift / divisor) : 0;
  }
}

}  // namespace

std::optional<std::array<std::size_t, 4>> corner_rotors(const Rotors& rotors) {
  constexpr std::array<std::array<float, 2>, 4> kSigns = {{{1, -1}, {-1, -1}, {-1, 1}, {1, 1}}};
  std::array<std::size_t, 4> indices{};
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Rotor* found = std::ranges::find_if(rotors, [&](const Rotor& rotor) {
      return rotor.position[0] * kSigns[i][0] > 0 && rotor.position[1] * kSigns[i][1] > 0;
    });
    if (found == rotors.end() || rotors.size() != indices.size()) return std::nullopt;
    indices[i] = found - rotors.begin();
  }
  return indices;
}

void require_balance(const Rotors& rotors) {
  // Each rotor could carry twice the weight, so only their places and directions can fail.
  Airframe ideal{.mass = 1, .thrust_curve = {0, 2, 0}, .torque_ratio = 1, .rotors = rotors};
  find_hover(ideal, 1);
}

void derive_physics(Airframe& airframe, double gravity) {
  airframe.inverse_inertia = invert_inertia(airframe.inertia);
  find_hover(airframe, gravity);
}

}  // namespace alula
