#include "tasks/quadrotor/airframe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "alula/errors.h"
#include "config/toml_text.h"

namespace alula {
namespace {

using List = std::vector<double>;

std::string rotor_key(int index, std::string_view figure) {
  return fmt::format("airframe.rotors.{}.{}", index, figure);
}

/// Adds four rotors in an X: front right, back right, back left, front left.
Parameters with_x_rotors(Parameters airframe, double offset) {
  for (int i = 0; i < 4; ++i) {
    const bool is_front = i == 0 || i == 3;
    const bool is_left = i >= 2;
    airframe[rotor_key(i, "position")] =
        List{is_front ? offset : -offset, is_left ? offset : -offset, 0};
    airframe[rotor_key(i, "direction")] = std::string(i % 2 == 0 ? "ccw" : "cw");
  }
  return airframe;
}

Parameters named_airframe(const Parameter& name) {
  const auto* text = std::get_if<std::string>(&name);
  if (text != nullptr && *text == "crazyflie") {
    return with_x_rotors({{"airframe.mass", 0.027},
                          {"airframe.inertia", List{1.4e-5, 1.4e-5, 2.17e-5}},
                          {"airframe.thrust_curve", List{0, 0, 0.149}},
                          {"airframe.torque_ratio", 0.006},
                          {"airframe.lag_up", 0.06},
                          {"airframe.lag_down", 0.06}},
                         0.028);
  }
  if (text != nullptr && *text == "x500") {
    return with_x_rotors({{"airframe.mass", 2.0},
                          {"airframe.inertia", List{0.0217, 0.0217, 0.04}},
                          {"airframe.thrust_curve", List{0, 0, 8.55}},
                          {"airframe.torque_ratio", 0.016},
                          {"airframe.lag_up", 0.0125},
                          {"airframe.lag_down", 0.025}},
                         0.174);
  }
  if (text == nullptr || !text->ends_with(".toml")) {
    refuse_parameter("airframe", R"("crazyflie", "x500", the path of a .toml file or a table)",
                     name);
  }
  Parameters airframe;
  for (const auto& [key, value] : load_parameters(*text)) airframe["airframe." + key] = value;
  return airframe;
}

bool has_rotor(const Parameters& given, int index) {
  const std::string prefix = rotor_key(index, "");
  const auto next = given.lower_bound(prefix);
  return next != given.end() && next->first.starts_with(prefix);
}

/// Replaces `airframe` by the figures it names. A table with a list of rotors of its own describes
/// another machine, so it never borrows figures from a preset that it did not name.
void expand_airframe(Parameters& given, const std::string& fallback) {
  const bool lists_rotors = given.contains(rotor_key(0, "position")) &&
                            given.contains(rotor_key(0, "direction")) && has_rotor(given, 1);
  const auto name = given.extract("airframe");
  if (name.empty() && lists_rotors) return;
  for (const auto& [key, value] :
       named_airframe(name.empty() ? Parameter(fallback) : name.mapped())) {
    if (!lists_rotors || !key.starts_with("airframe.rotors.")) given.try_emplace(key, value);
  }
}

std::array<float, 3> three_floats(const List& list) {
  return {static_cast<float>(list[0]), static_cast<float>(list[1]), static_cast<float>(list[2])};
}

/// The defaults here are placeholders: `require_complete` refuses an airframe that relies on one.
Airframe declare_airframe(ParameterTable& table) {
  const auto number = [&](const std::string& key, Bounds bounds, std::string_view help) {
    return table.single("airframe." + key, bounds.high, bounds, help);
  };
  const auto triple = [&](const std::string& key, Bounds bounds, std::string_view help) {
    return three_floats(table.numbers(key, List(3, std::max(bounds.low, 0.0)), bounds, help));
  };
  Airframe airframe;
  airframe.mass = number("mass", {1e-4, 1e5}, "Take-off mass [kg]");
  const auto [xx, yy, zz] =
      triple("airframe.inertia", {1e-10, 1e7}, "Moments of inertia about x, y and z [kg m^2]");
  const auto [xy, xz, yz] = triple("airframe.inertia_products", {-1e7, 1e7},
                                   "The inertia matrix's entries xy, xz and yz [kg m^2]");
  airframe.inertia = {{{xx, xy, xz}, {xy, yy, yz}, {xz, yz, zz}}};
  airframe.is_inertia_diagonal = xy == 0 && xz == 0 && yz == 0;
  airframe.thrust_curve =
      triple("airframe.thrust_curve", {-1e7, 1e7},
             "c0, c1, c2: one rotor at speed r in [0, 1] gives c0 + c1 r + c2 r^2 [N]");
  airframe.torque_ratio = number("torque_ratio", {0, 10}, "A rotor's torque per thrust [m]");
  airframe.lag_up = number("lag_up", {1e-4, 10}, "Time constant of a rotor speeding up [s]");
  airframe.lag_down = number("lag_down", {1e-4, 10}, "Time constant of a rotor slowing down [s]");
  for (int i = 0; i == 0 || has_rotor(table.given(), i); ++i) {
    if (i == kMaxRotors) {
      throw ConfigError(fmt::format("env.airframe.rotors may list at most {} rotors", kMaxRotors));
    }
    Rotor& rotor = airframe.rotors.emplace_back();
    rotor.position = triple(rotor_key(i, "position"), {-100, 100},
                            "From the centre of mass: forward, left, up [m]");
    const std::string direction =
        table.choice(rotor_key(i, "direction"), {"cw", "ccw"}, R"("cw" or "ccw", seen from above)");
    rotor.spin = direction == "cw" ? 1 : -1;
  }
  return airframe;
}

void require_complete(ParameterTable& table) {
  for (const TaskParameter& parameter : table.declared()) {
    const std::string& key = parameter.key;
    if (!key.starts_with("airframe.") || key == "airframe.inertia_products") continue;
    if (!table.given().contains(key)) {
      throw ConfigError(fmt::format("the airframe lacks env.{}: {}", key, parameter.help));
    }
  }
}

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
/// eigenvalue. A flat body's smallest is 0, hence the slack for figures that were rounded.
Matrix3 invert_inertia(const Matrix3& inertia) {
  constexpr double kSlack = 1e-3;
  const double trace = static_cast<double>(inertia[0][0]) + inertia[1][1] + inertia[2][2];
  Matrix3d matrix;
  Matrix3d covariance;
  for (int i = 0; i < 9; ++i) {
    matrix[i / 3][i % 3] = inertia[i / 3][i % 3];
    covariance[i / 3][i % 3] = (i % 4 == 0 ? (0.5 + kSlack) * trace : 0) - matrix[i / 3][i % 3];
  }
  if (!is_positive_definite(matrix) || !is_positive_definite(covariance)) {
    throw ConfigError(
        "no body has this env.airframe.inertia: each principal moment must be positive and at most "
        "the sum of the other two");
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
    throw ConfigError("env.airframe.thrust_curve must rise towards full speed");
  }
  const double weight = airframe.mass * gravity;
  const auto count = static_cast<double>(airframe.rotors.size());
  const double peak = c0 + c1 + c2;
  if (count * peak <= weight) {
    throw ConfigError(
        fmt::format("the airframe cannot lift itself: env.airframe.mass weighs {:.4g} N, and "
                    "env.airframe.thrust_curve gives {:.4g} N in all",
                    weight, count * peak));
  }
  if (count * c0 >= weight) {
    throw ConfigError(fmt::format(
        "the airframe cannot descend: env.airframe.thrust_curve gives {:.4g} N at idle, and "
        "env.airframe.mass weighs {:.4g} N",
        count * c0, weight));
  }
  // A rotor that must idle for the others to balance could not steer.
  const double least = 0.99 * c0 / weight + 0.01 / count;
  const List shares = balanced_shares(airframe, {least, peak / weight});
  if (shares.empty()) {
    throw ConfigError(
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

Airframe read_airframe(ParameterTable& table, const std::string& fallback, double gravity) {
  expand_airframe(table.given(), fallback);
  Airframe airframe = declare_airframe(table);
  table.refuse_unknown_keys({"airframe"});
  require_complete(table);
  airframe.inverse_inertia = invert_inertia(airframe.inertia);
  find_hover(airframe, gravity);
  return airframe;
}

}  // namespace alula
