// Turns a fitted model into an airframe's figures, and decides which of them count as determined.

#include "flight/identify/fit_figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "flight/identify/fit_noise.h"
#include "flight/identify/fit_thrust.h"

namespace alula::flight::fitting {
namespace {

constexpr double kMostDoubt = 0.2;  // a standard deviation, as a share of the value
constexpr double kMostHoverDoubt = 0.05;
constexpr double kMostDelayDoubt = 0.004;  // s
constexpr double kModelDoubt = 0.02;       // for what no number of blocks would reveal
constexpr double kFlatBodyDoubt = 0.15;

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

  void judge_all() {
    judge_thrust();
    judge_lags();
    judge_delay();
    judge_yaw(judge_inertia("inertia_x", kRoll), judge_inertia("inertia_y", kPitch));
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
    if (!has_three_terms) {
      fit_.notes.push_back(fmt::format(
          "The thrust curve has {}, since the logs call for no more; the others are held at 0.",
          is_square ? "one term" : "two terms"));
    }
  }

  double least_bias() const {
    double least = HUGE_VAL;
    for (const Channel channel : {kThrust, kRoll, kPitch}) {
      if (selection_.used[channel]) least = std::min(least, bias_of(channel));
    }
    return least;
  }

  void judge_lags() {
    for (const auto& [name, member] :
         {std::pair{"lag_up", &Timing::lag_up}, std::pair{"lag_down", &Timing::lag_down}}) {
      const auto lag_of = [which = member](const Model& model) { return model.timing().*which; };
      const Estimate lag = selection_.plain.estimate(lag_of);
      if (!(std::hypot(doubt_of(lag), least_bias()) < kMostDoubt)) {
        figure(name).reason = fmt::format(
            "the flight has too few quick changes that follow the commands: {}; then {}",
            kWordings[kThrust].manoeuvre, kWordings[kRoll].manoeuvre);
        continue;
      }
      const double hidden = std::min(lag.value, selection_.full.estimate(lag_of).deviation);
      accept(name,
             {lag.value, std::hypot(std::max(lag.deviation, hidden), least_bias() * lag.value)});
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
      accept("delay", {model_.shared[kDelay], deviation});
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
      figure(name).reason = "it rests on the thrust curve, and " + figure("thrust_curve").reason;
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
    if (inertia) accept(name, *inertia);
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

  void judge_yaw(const std::optional<Estimate>& x, const std::optional<Estimate>& y) {
    const std::optional<Estimate> per_ratio = inertia_from(kYaw, "torque_ratio");
    if (!x || !y) {
      const std::string reason = "it rests on the inertia about x and y, and " +
                                 figure(x ? "inertia_y" : "inertia_x").reason;
      figure("inertia_z").reason = reason;
      if (!per_ratio) return;
      figure("torque_ratio").reason = reason;
      fit_.notes.push_back(fmt::format("Yaw shows only that torque_ratio / inertia_z is {:.3g}.",
                                       1 / per_ratio->value));
      return;
    }
    const double sum = x->value + y->value;
    const double least = std::abs(x->value - y->value) / sum;
    Estimate share = flatness();
    if (doubt_of(share) < kFlatBodyDoubt / 2 && share.value > least && share.value < 1.15) {
      share.value = std::min(share.value, 1.0);
    } else {
      share = {1, kFlatBodyDoubt};
      fit_.notes.push_back(fmt::format(
          "inertia_z is not measured, but taken as inertia_x + inertia_y, as for a flat body, with "
          "{:.0f}% added to its uncertainty. Yaw shows only torque_ratio / inertia_z, which is all "
          "that a controller needs. To measure each, rock the vehicle while it spins fast about z.",
          100 * kFlatBodyDoubt));
    }
    const double sum_doubt = (x->deviation + y->deviation) / sum;
    accept("inertia_z", with_doubt(share.value * sum, std::hypot(sum_doubt, doubt_of(share))));
    if (!per_ratio) return;
    // The thrust curve's slope cancels.
    const double doubt = std::hypot(std::max(gain_doubt(kRoll), gain_doubt(kPitch)),
                                    gain_doubt(kYaw), doubt_of(share));
    accept("torque_ratio", with_doubt(share.value * sum / per_ratio->value, doubt));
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

void judge_figures(const Evidence& evidence, const Selection& selection, double mass, Fit& fit) {
  fit.figures = undetermined_figures("");
  Judge(evidence, selection, mass, fit).judge_all();
}

}  // namespace alula::flight::fitting
