// Turns a fitted model into an airframe's figures, and decides which of them count as determined.

#include "flight/identify/fit_figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "flight/identify/fit_noise.h"
#include "flight/identify/fit_thrust.h"

namespace alula::flight::fitting {
namespace {

constexpr double kMostDoubt = 0.2;  // a standard deviation, as a share of the value
constexpr double kMostHoverDoubt = 0.05;
constexpr double kMostFlatnessDoubt = 0.1;
constexpr double kMostLagDoubt = 0.3;
constexpr double kMostDelayDoubt = 0.004;  // s
constexpr double kModelDoubt = 0.02;       // for what no number of blocks would reveal
constexpr double kFlatBodyDoubt = 0.25;
constexpr double kFlattest = 1.09;  // Izz / (Ixx + Iyy): an airframe may have 10% more than a body

struct Wording {
  const char* motion;
  const char* manoeuvre;
};

constexpr PerChannel<Wording> kWordings{{
    {"vertical acceleration",
     "fly 20 s of sharp throttle pulses, up and down, one or two a second"},
    {"roll", "rock it sharply left and right by 20 degrees or more, for 20 s"},
    {"pitch", "rock it sharply forward and back by 20 degrees or more, for 20 s"},
    {"yaw", "turn it sharply left and right, reversing every second or so, for 20 s"},
}};

double doubt_of(const Estimate& estimate) {
  return estimate.value > 0 ? estimate.deviation / estimate.value : HUGE_VAL;
}

Estimate with_doubt(double value, double doubt) { return {value, value * doubt}; }

class Judge {
 public:
  Judge(const Evidence& evidence, const Selection& selection, double mass, Fit& fit)
      : evidence_(evidence),
        selection_(selection),
        model_(selection.plain.model),
        hover_thrust_(mass * kGravity / static_cast<double>(evidence.rotors.size())),
        fit_(fit) {}

  void judge_all(std::optional<double> given_inertia_z) {
    compare_logs();
    judge_thrust();
    judge_lags();
    judge_delay();
    const std::optional<Estimate> x = judge_inertia("inertia_x", kRoll);
    const std::optional<Estimate> y = judge_inertia("inertia_y", kPitch);
    judge_torque_ratio(judge_inertia_z(x, y, given_inertia_z));
    judge_noise("gyro_noise", &FlightLog::gyro);
    judge_noise("accelerometer_noise", &FlightLog::accelerometer);
  }

 private:
  Figure& figure(std::string_view name) {
    return *std::ranges::find_if(fit_.figures, [&](const Figure& f) { return f.name == name; });
  }

  void accept(std::string_view name, const Estimate& estimate) {
    figure(name).values.push_back(estimate.value);
    figure(name).uncertainties.push_back(estimate.deviation);
  }

  /// Noise in the commands and feedback on gusts bias a gain in a way that no jackknife sees. This
  /// is the gap between the regression and its reverse, and half as much again for feedback.
  double bias_of(int channel) const {
    const double unexplained = selection_.plain.unexplained[channel];
    return std::hypot(1.5 * unexplained / (1 - unexplained), kModelDoubt);
  }

  double gain_doubt(Channel channel) const {
    if (!selection_.used[channel]) return HUGE_VAL;
    const auto gain = [=](const Model& model) { return model.terms[channel][kGain]; };
    return std::hypot(doubt_of(selection_.plain.estimate(gain)), bias_of(channel));
  }

  /// Why a channel does not tell enough.
  std::string trouble_with(Channel channel) const {
    const auto [motion, manoeuvre] = kWordings[channel];
    if (selection_.is_contradicted && channel != kThrust) {
      return "the commands call for turns that the vehicle does not make: check the rotors' order, "
             "positions and directions, and that nothing held the vehicle";
    }
    if (evidence_.lively_blocks[channel] < kFewestLivelyBlocks) {
      return fmt::format("the flight has too little {}: {}", motion, manoeuvre);
    }
    if (selection_.reversed[channel]) {
      return fmt::format(
          "{} goes against the commands: check the rotors' order, positions and directions, and "
          "that the log's axes are forward, left and up",
          motion);
    }
    if (!selection_.used[channel]) {
      return fmt::format(
          "the commands explain too little of the {}: check that the rotors are listed in the "
          "order of the log's motors, and in calm air {}",
          motion, manoeuvre);
    }
    return fmt::format("the {} in the flight leaves it too uncertain: in calm air, {}", motion,
                       manoeuvre);
  }

  /// One curve cannot serve flights with different batteries or payloads.
  void compare_logs() {
    const std::vector<double> commands = hover_commands(evidence_, model_);
    std::vector<std::pair<double, std::string>> hovers;
    std::vector<double> own;
    for (std::size_t b = 0; b < commands.size(); ++b) {
      const FlightLog* log = evidence_.blocks[b].log;
      own.push_back(commands[b]);
      if (b + 1 < commands.size() && evidence_.blocks[b + 1].log == log) continue;
      hovers.emplace_back(quantile_of(std::exchange(own, {}), 0.5), log->name);
    }
    if (hovers.empty()) return;
    const auto [low, high] = std::ranges::minmax(hovers);
    if (high.first < (1 + kMostHoverDoubt) * low.first) return;
    fit_.notes.push_back(fmt::format(
        "{} hovers at a command of {:.3g}, but {} at {:.3g}. The thrust curve is a compromise, "
        "which its uncertainty does not cover: keep to one payload and charge in all logs.",
        low.second, low.first, high.second, high.first));
  }

  void judge_thrust() {
    const Estimate hover = hover_command(evidence_, model_);
    if (!(doubt_of(hover) < kMostHoverDoubt && hover.value < 1) || evidence_.blocks.size() < 2) {
      figure("hover_command").reason = figure("thrust_curve").reason =
          "the flight shows no steady hover command: hover for 10 s, and keep to one battery and "
          "payload in all logs";
      return;
    }
    accept("hover_command", hover);
    const double doubt = gain_doubt(kThrust);
    CurveShape shape = shape_of(evidence_, model_, hover.value);
    const bool has_three_terms = selection_.free[kBend];
    const bool is_square =
        !has_three_terms && std::abs(shape.slope / 2 - 1) < std::clamp(2 * doubt, 0.05, 0.1);
    const auto simplified = [&](const CurveShape& found) {
      return has_three_terms ? found : CurveShape::plainest(is_square ? 2 : found.slope);
    };
    shape = simplified(shape);
    if (!(doubt < kMostDoubt) || !shape.is_sound(hover.value)) {
      figure("thrust_curve").reason = trouble_with(kThrust);
      return;
    }

    const Curve curve = shape.curve(hover.value, hover_thrust_);
    const double curvature_deviation =
        selection_.plain.shared(kBend).deviation * shape.slope * hover.value;
    const auto varied = [&](double slope, double curvature, double command) {
      return simplified({shape.slope + slope, shape.curvature + curvature})
          .curve(hover.value + command, hover_thrust_);
    };
    const std::array others{varied(shape.slope * doubt, 0, 0), varied(0, curvature_deviation, 0),
                            varied(0, 0, hover.deviation)};
    for (std::size_t i = 0; i < curve.size(); ++i) {
      const auto change = [&](std::size_t other) { return others[other][i] - curve[i]; };
      accept("thrust_curve", {curve[i], std::hypot(change(0), change(1), change(2))});
    }
    slope_ = with_doubt(curve[1] + 2 * curve[2] * evidence_.usual_command, doubt);
    const auto [low, high] = speeds_flown(evidence_, model_);
    fit_.notes.push_back(fmt::format(
        "The thrust curve rests on speeds from {:.2f} to {:.2f}, and is extrapolated beyond.{}",
        low, high,
        has_three_terms ? "" : " The logs call for no more terms, so the others are held at 0."));
  }

  double least_bias() const {
    double least = HUGE_VAL;
    for (const Channel channel : {kThrust, kRoll, kPitch}) {
      if (selection_.used[channel]) least = std::min(least, bias_of(channel));
    }
    return least;
  }

  /// Real motors have no one lag: half the gap between that of climbs and that of rolls and
  /// pitches, as a share. The jackknife misses it, since it asks each kind of block alike.
  double lag_disagreement() {
    const UsedChannels climbs = selection_.used & UsedChannels().set(kThrust);
    const UsedChannels tilts = selection_.used & UsedChannels().set(kRoll).set(kPitch);
    if (climbs.none() || tilts.none()) return 0;
    const auto log_lag = [&](UsedChannels used) {
      return regress(evidence_, model_, FreeShared().set(kLogLag), used).shared(kLogLag);
    };
    const Estimate climbing = log_lag(climbs);
    const Estimate tilting = log_lag(tilts);
    const double gap = std::abs(climbing.value - tilting.value);
    const double by_chance = std::hypot(climbing.deviation, tilting.deviation);
    if (gap > std::max(3 * by_chance, kMostDoubt)) {
      fit_.notes.push_back(fmt::format(
          "The lag, up and down together, is {:.2g} s in climbs, but {:.2g} s in rolls and "
          "pitches. The result is a compromise, and its uncertainty includes this.",
          std::exp(climbing.value), std::exp(tilting.value)));
    }
    return gap > by_chance ? std::sqrt(gap * gap - by_chance * by_chance) / 2 : 0;
  }

  /// How late commands may be in the log, on average, if it holds only some of them. Autopilots
  /// steer at 200 Hz or more, and about as often as they log the gyro.
  double command_lateness() const {
    double most = 0;
    const FlightLog* seen = nullptr;
    for (const Block& block : evidence_.blocks) {
      if (std::exchange(seen, block.log) == block.log) continue;
      const double steering = std::min(usual_period(block.log->gyro), 0.005);
      most = std::max(most, (usual_period(block.log->motors) - steering) / 2);
    }
    return most;
  }

  void judge_lags() {
    const double disagreement = lag_disagreement();
    const double lateness = command_lateness();
    for (const auto& [name, member] :
         {std::pair{"lag_up", &Timing::lag_up}, std::pair{"lag_down", &Timing::lag_down}}) {
      const auto lag_of = [which = member](const Model& model) { return model.timing().*which; };
      const Estimate lag = selection_.plain.estimate(lag_of);
      const double hidden = selection_.full.estimate(lag_of).deviation;
      const double deviation =
          std::hypot(std::max(lag.deviation, hidden), least_bias() * lag.value);
      if (deviation < kMostLagDoubt * lag.value) {
        accept(name, {lag.value, std::hypot(deviation, disagreement * lag.value, lateness)});
      } else {
        figure(name).reason = fmt::format(
            "the flight has too few quick changes that follow the commands: {}; then {}",
            kWordings[kThrust].manoeuvre, kWordings[kRoll].manoeuvre);
      }
    }
    if (!figure("lag_up").values.empty() && lateness > 0.1 * model_.timing().lag_up) {
      fit_.notes.push_back(fmt::format(
          "The motors are logged so slowly that the lag or the delay may be {:.0f} ms too short: "
          "log them at their full rate.",
          1000 * lateness));
    }
    if (!figure("lag_up").values.empty() && !selection_.free[kLogLagRatio]) {
      fit_.notes.emplace_back(
          "The logs show no difference between speeding up and slowing down, so one lag serves "
          "for both.");
    }
  }

  void judge_delay() {
    Figure& delay = figure("delay");
    if (figure("lag_up").values.empty()) {
      delay.reason = figure("lag_up").reason;
      return;
    }
    const bool is_free = selection_.free[kDelay];
    const Estimate found = (is_free ? selection_.plain : selection_.full).shared(kDelay);
    const double deviation = std::hypot(found.deviation, is_free ? 0 : found.value, 0.0002);
    if (is_free && found.value < 0) {
      delay.reason = fmt::format(
          "the motion comes {:.1f} ms before its commands, so these are logged late: log the "
          "motors at their full rate",
          -1000 * found.value);
    } else if (is_free || deviation < kMostDelayDoubt) {
      accept("delay", {model_.shared[kDelay], std::hypot(deviation, command_lateness())});
    } else {
      delay.reason = fmt::format("it cannot be told from the lag, which includes it: {}",
                                 kWordings[kRoll].manoeuvre);
    }
  }

  /// The rotors' slope over a channel's gain: an inertia, or for yaw, that over the torque ratio.
  /// If it is not determined, it gives `name` its reason.
  std::optional<Estimate> inertia_from(Channel channel, std::string_view name) {
    const double doubt = gain_doubt(channel);
    if (doubt < kMostDoubt && !slope_) {
      figure(name).reason = figure("thrust_curve").reason;
    } else if (slope_ && std::hypot(doubt, doubt_of(*slope_)) < kMostDoubt) {
      return with_doubt(slope_->value / model_.terms[channel][kGain],
                        std::hypot(doubt, doubt_of(*slope_)));
    } else {
      figure(name).reason = trouble_with(slope_ && doubt < doubt_of(*slope_) ? kThrust : channel);
    }
    return std::nullopt;
  }

  std::optional<Estimate> judge_inertia(std::string_view name, Channel channel) {
    const std::optional<Estimate> inertia = inertia_from(channel, name);
    if (!inertia) return std::nullopt;
    // What the mass would have if it were all in the rotors.
    double at_rotors = 0;
    for (const Rotor& rotor : evidence_.rotors) {
      at_rotors += hover_thrust_ / kGravity * std::pow(rotor.position[channel == kRoll ? 1 : 0], 2);
    }
    if (inertia->value < at_rotors / 30) {
      figure(name).reason =
          "it turns too quickly for its mass and size: check that the gyro is in rad/s, and that "
          "the rotors' positions are in metres";
      return std::nullopt;
    }
    accept(name, *inertia);
    return inertia;
  }

  /// Izz / (Ixx + Iyy), from the gyroscopic terms (Iyy - Izz) / Ixx and (Izz - Ixx) / Iyy.
  Estimate flatness() const {
    const Estimate found = selection_.plain.estimate([](const Model& model) {
      const double x = 1 / model.terms[kRoll][kGain];
      const double y = 1 / model.terms[kPitch][kGain];
      return 0.5 + (model.terms[kPitch][kCoupling] * y - model.terms[kRoll][kCoupling] * x) /
                       (2 * (x + y));
    });
    return {found.value, std::hypot(found.deviation, bias_of(kRoll), bias_of(kPitch))};
  }

  /// Returns the one that the airframe will have: measured, or else given, or else assumed.
  std::optional<Estimate> judge_inertia_z(const std::optional<Estimate>& x,
                                          const std::optional<Estimate>& y,
                                          std::optional<double> given) {
    std::string& reason = figure("inertia_z").reason;
    if (!x || !y) {
      reason = figure(x ? "inertia_y" : "inertia_x").reason;
      return given ? std::optional(Estimate{*given, 0}) : std::nullopt;
    }
    const double sum = x->value + y->value;
    const auto fits_a_body = [&](double z) {
      return z > std::abs(x->value - y->value) && z < kFlattest * sum;
    };
    Estimate share = flatness();
    if (!(doubt_of(share) < kMostFlatnessDoubt && fits_a_body(share.value * sum))) {
      reason =
          "yaw shows only torque_ratio / inertia_z, which is what a controller needs, so "
          "torque_ratio is in proportion to it. To measure each, rock the vehicle for 20 s while "
          "it spins about z, once in 2 s or faster";
      if (given && fits_a_body(*given)) return Estimate{*given, 0};
      reason += ". It is taken as inertia_x + inertia_y, as for a flat body";
      if (given) reason += ", since the given one fits no body that has those";
      share = {1, kFlatBodyDoubt};
    }
    const Estimate z = with_doubt(std::min(share.value, 1.0) * sum,
                                  std::hypot((x->deviation + y->deviation) / sum, doubt_of(share)));
    accept("inertia_z", z);
    return z;
  }

  void judge_torque_ratio(const std::optional<Estimate>& z) {
    const std::optional<Estimate> per_ratio = inertia_from(kYaw, "torque_ratio");
    if (!per_ratio) return;
    if (z) {
      accept("torque_ratio", with_doubt(z->value / per_ratio->value,
                                        std::hypot(doubt_of(*z), doubt_of(*per_ratio))));
    } else {
      figure("torque_ratio").reason = figure("inertia_z").reason;
    }
  }

  void judge_noise(std::string_view name, Series FlightLog::*sensor) {
    if (const std::optional<Estimate> noise = sensor_noise(evidence_.blocks, sensor)) {
      accept(name, *noise);
    } else {
      figure(name).reason =
          "noise cannot be told from motion: log the sensor at 100 Hz or more, for 5 s of flight";
    }
  }

  const Evidence& evidence_;
  const Selection& selection_;
  const Model& model_;
  double hover_thrust_;
  Fit& fit_;
  std::optional<Estimate> slope_;  // of one rotor's thrust, at the usual command
};

}  // namespace

std::vector<Figure> undetermined_figures(const std::string& reason) {
  constexpr std::pair<const char*, const char*> kNamesAndUnits[] = {
      {"thrust_curve", "N"},   {"hover_command", ""},          {"lag_up", "s"},
      {"lag_down", "s"},       {"inertia_x", "kg m²"},         {"inertia_y", "kg m²"},
      {"inertia_z", "kg m²"},  {"torque_ratio", "m"},          {"delay", "s"},
      {"gyro_noise", "rad/s"}, {"accelerometer_noise", "m/s²"}};
  std::vector<Figure> figures;
  for (const auto& [name, unit] : kNamesAndUnits) figures.push_back({name, unit, {}, {}, reason});
  return figures;
}

void judge_figures(const Evidence& evidence, const Selection& selection, double mass,
                   std::optional<double> given_inertia_z, Fit& fit) {
  fit.figures = undetermined_figures("");
  Judge(evidence, selection, mass, fit).judge_all(given_inertia_z);
}

}  // namespace alula::flight::fitting
