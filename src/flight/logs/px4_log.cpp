// What PX4's topics and parameters mean. One walk through the file picks a source for each signal,
// and a second reads those alone.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "flight/logs/log_builder.h"
#include "flight/logs/readers.h"
#include "flight/logs/ulog.h"

namespace alula::flight::log_reading {
namespace {

struct Px4Topic {
  Signal signal;
  std::string_view name;
  std::string_view field;
  std::string_view sample_time;  // a field that is closer to the truth than `timestamp`
  std::string_view time_offset;  // a field, in microseconds from `timestamp`
  std::string_view filter;       // the parameter of a low-pass filter that delays it
};

// sensor_gyro and sensor_accel are missing: they are uncalibrated, and in the board's axes.
// A command acts once it is published; its timestamp_sample is that of the gyro reading behind it.
constexpr std::array<Px4Topic, 5> kPx4Topics = {{
    {kMotors, "actuator_motors", "control", "", "", ""},
    {kGyro, "sensor_combined", "gyro_rad", "", "", ""},
    {kGyro, "vehicle_angular_velocity", "xyz", "timestamp_sample", "", "IMU_GYRO_CUTOFF"},
    {kAccelerometer, "sensor_combined", "accelerometer_m_s2", "",
     "accelerometer_timestamp_relative", ""},
    {kAccelerometer, "vehicle_acceleration", "xyz", "timestamp_sample", "", "IMU_ACCEL_CUTOFF"},
}};

/// Where a topic's numbers lie in its messages.
class Px4Layout {
 public:
  Px4Layout(const Px4Topic& topic, const UlogFormat& format)
      : values_(format.numbers(topic.field, 3)),
        published_(format.numbers("timestamp")),
        sampled_(topic.sample_time.empty() ? nullptr : format.numbers(topic.sample_time)),
        offset_(topic.time_offset.empty() ? nullptr : format.numbers(topic.time_offset)) {}

  bool is_complete() const { return values_ != nullptr && published_ != nullptr; }
  int count() const { return static_cast<int>(std::min<std::size_t>(values_->count, kMaxRotors)); }
  double value(const char* data, int index) const { return values_->load(data, index); }

  /// NaN if the message says that the values are invalid.
  double time(const char* data) const {
    constexpr double kInvalidOffset = 0x7fffffff;
    constexpr double kLongestLatency = 1e5;
    const double published = published_->load(data);
    if (offset_ != nullptr) {
      const double offset = offset_->load(data);
      return offset == kInvalidOffset ? NAN : (published + offset) / 1e6;
    }
    // Some publishers leave the time of the sample at zero.
    const double sampled = sampled_ != nullptr ? sampled_->load(data) : 0;
    const bool is_set = sampled > 0 && std::abs(published - sampled) < kLongestLatency;
    return (is_set ? sampled : published) / 1e6;
  }

 private:
  const UlogField* values_;
  const UlogField* published_;
  const UlogField* sampled_;
  const UlogField* offset_;
};

/// An index into kPx4Topics, and an instance.
using Px4Source = std::pair<std::size_t, int>;

/// Calls `visit(source, layout, data)` for the messages of kPx4Topics.
template <class Visitor>
UlogLosses walk_px4_topics(const ByteSource& file, decltype(UlogVisitor::parameter) on_parameter,
                           Visitor visit) {
  std::array<std::optional<Px4Layout>, kPx4Topics.size()> layouts;
  const auto on_data = [&](const UlogFormat& format, int instance, const char* data) {
    for (std::size_t i = 0; i < kPx4Topics.size(); ++i) {
      if (format.name != kPx4Topics[i].name) continue;
      if (!layouts[i]) layouts[i].emplace(kPx4Topics[i], format);
      if (layouts[i]->is_complete()) visit(Px4Source{i, instance}, *layouts[i], data);
    }
  };
  return walk_ulog(file, {std::move(on_parameter), on_data});
}

class Px4Parameters {
 public:
  void set(std::string_view name, double value) {
    constexpr std::size_t kMostKept = 1000;
    const bool is_used = name.starts_with("CA_R") || name == "CA_AIRFRAME" ||
                         name == "THR_MDL_FAC" || name == "SDLOG_PROFILE";
    if (!is_used || !(std::abs(value) < 1e9) || values_.size() == kMostKept) return;
    const auto entry = values_.emplace(name, value).first;
    if (std::exchange(entry->second, value) != value) changed_.emplace(name);
  }

  /// Its last value.
  double get(const std::string& name, double fallback) const {
    const auto entry = values_.find(name);
    return entry == values_.end() ? fallback : entry->second;
  }

  bool has_changed(const std::string& prefix) const {
    const auto next = changed_.lower_bound(prefix);
    return next != changed_.end() && next->starts_with(prefix);
  }

  int rotor_count() const {
    return static_cast<int>(std::clamp<double>(get("CA_ROTOR_COUNT", 0), 0, kMaxRotors));
  }

 private:
  std::map<std::string, double> values_;
  std::set<std::string> changed_;
};

/// How much one source has to offer.
struct Px4Tally {
  double worth = 0;  // its samples, but for those that come faster than a fit needs
  double latest_time = -HUGE_VAL;
  int slots = 0;
  std::array<std::size_t, kMaxRotors> running{};  // how often each motor is

  void add(const Px4Topic& topic, const Px4Layout& layout, const char* data) {
    constexpr double kAmpleRate = 150;
    const double time = layout.time(data);
    if (!std::isfinite(time)) return;
    worth += std::clamp((time - std::exchange(latest_time, time)) * kAmpleRate, 0.0, 1.0);
    if (topic.signal != kMotors) return;
    slots = layout.count();
    for (int i = 0; i < slots; ++i) running[i] += layout.value(data, i) > 0 ? 1 : 0;
  }

  /// One damaged message must not add a motor.
  int motors_in_use() const {
    const std::size_t rarely = std::ranges::max(running) / 100;
    int count = slots;
    while (count > 0 && running[count - 1] <= rarely) --count;
    return count;
  }
};

std::optional<Px4Source> best_source(const std::map<Px4Source, Px4Tally>& tallies, Signal signal) {
  std::optional<Px4Source> best;
  double best_worth = 0;
  for (const auto& [source, tally] : tallies) {
    const Px4Topic& topic = kPx4Topics[source.first];
    const double worth = tally.worth * (topic.filter.empty() ? 1 : 0.8);
    if (topic.signal != signal || worth <= best_worth) continue;
    best = source;
    best_worth = worth;
  }
  return best;
}

/// The s for which command = factor s² + (1 - factor) s, as PX4's output drivers find it.
double px4_motor_signal(double command, double factor) {
  if (!std::isfinite(command) || command <= 0) return 0;
  command = std::min(command, 1.0);
  if (!(factor > 0 && factor <= 1)) return command;
  const double linear = 1 - factor;
  return 2 * command / (linear + std::sqrt(linear * linear + 4 * factor * command));
}

std::vector<Rotor> px4_rotors(const Px4Parameters& parameters, int motors,
                              std::vector<std::string>& notes) {
  const auto none = [&](std::string_view cause) {
    notes.push_back(fmt::format("The log's parameters do not give the rotors: {}.", cause));
    return std::vector<Rotor>();
  };
  const int count = parameters.rotor_count();
  if (count == 0) return none("CA_ROTOR_COUNT is missing or 0");
  if (const double kind = parameters.get("CA_AIRFRAME", 0); kind != 0) {
    return none(fmt::format("CA_AIRFRAME is {}, and a plain multirotor has 0", kind));
  }
  if (motors != 0 && motors != count) {
    return none(fmt::format("CA_ROTOR_COUNT is {}, but {} motors are commanded", count, motors));
  }
  std::vector<Rotor> rotors(count);
  for (int i = 0; i < count; ++i) {
    const auto get = [&](std::string_view figure, double fallback) {
      return static_cast<float>(parameters.get(fmt::format("CA_ROTOR{}_{}", i, figure), fallback));
    };
    constexpr float kSteepestTilt = 0.1F;  // its tangent
    if (std::hypot(get("AX", 0), get("AY", 0)) >= kSteepestTilt * -get("AZ", -1)) {
      return none(fmt::format("CA_ROTOR{}_AX, _AY and _AZ do not point up", i));
    }
    if (get("KM", 0) == 0) return none(fmt::format("CA_ROTOR{}_KM is missing or 0", i));
    // Subtracting, unlike negating, makes no -0.
    rotors[i].position = {get("PX", 0), 0 - get("PY", 0), 0 - get("PZ", 0)};
    rotors[i].spin = get("KM", 0) > 0 ? -1 : 1;
  }
  if (std::ranges::all_of(
          rotors, [&](const Rotor& rotor) { return rotor.position == rotors.front().position; })) {
    return none("CA_ROTOR*_PX and _PY put them all in one place");
  }
  if (parameters.has_changed("CA_ROTOR")) {
    notes.emplace_back("CA_ROTOR* changed during the log; its rotors have the last values.");
  }
  return rotors;
}

void note_px4_commands(const Px4Parameters& parameters, std::vector<std::string>& notes) {
  const double factor = parameters.get("THR_MDL_FAC", 0);
  const bool has_changed = parameters.has_changed("THR_MDL_FAC");
  if (factor != 0 || has_changed) {
    notes.push_back(fmt::format(
        "THR_MDL_FAC {} {:.3g}, so commands were converted to the signal that each motor got. The "
        "thrust curve is over that signal, which a command equals only with THR_MDL_FAC 0.",
        has_changed ? "changed during the log to" : "is", factor));
  }
  if (parameters.get("CA_R_REV", 0) != 0) {
    notes.emplace_back("CA_R_REV makes motors reversible; reverse commands count as stopped.");
  }
}

std::string px4_advice(const Px4Parameters& parameters, bool has_motor_topic) {
  constexpr int kFullRate = 8 | 16;  // "System identification" and "High rate"
  const int profile = static_cast<int>(parameters.get("SDLOG_PROFILE", 1));
  std::string advice;
  if (!has_motor_topic && parameters.rotor_count() == 0) {
    advice = "Fly with PX4 1.14 or later, which logs actuator_motors. ";
  }
  if ((profile & kFullRate) == kFullRate) {
    return advice + fmt::format(
                        "SDLOG_PROFILE is {}, which asks for the full rate, so remove any "
                        "etc/logging/logger_topics.txt from the SD card, or use a faster card.",
                        profile);
  }
  return advice + fmt::format(
                      "Change SDLOG_PROFILE from {} to {} and reboot, to log motors and sensors "
                      "at their full rate.",
                      profile, profile | kFullRate);
}

}  // namespace

FlightLog read_px4_log(const ByteSource& source) {
  Px4Parameters parameters;
  std::map<Px4Source, Px4Tally> tallies;
  const UlogLosses losses = walk_px4_topics(
      source, [&](std::string_view name, double value) { parameters.set(name, value); },
      [&](Px4Source from, const Px4Layout& layout, const char* data) {
        tallies[from].add(kPx4Topics[from.first], layout, data);
      });

  const std::array chosen = {best_source(tallies, kMotors), best_source(tallies, kGyro),
                             best_source(tallies, kAccelerometer)};
  int motors = 0;
  if (chosen[kMotors]) {
    const Px4Tally& tally = tallies[*chosen[kMotors]];
    motors = std::clamp(parameters.rotor_count(), tally.motors_in_use(), tally.slots);
  }
  LogBuilder builder(motors);
  double factor = 0;
  walk_px4_topics(
      source,
      [&](std::string_view name, double value) { factor = name == "THR_MDL_FAC" ? value : factor; },
      [&](Px4Source from, const Px4Layout& layout, const char* data) {
        const Signal signal = kPx4Topics[from.first].signal;
        const int width = signal == kMotors ? motors : 3;
        if (from != chosen[signal] || width == 0) return;
        std::array<double, kMaxRotors> values{};
        for (int k = 0; k < width; ++k) {
          const double value = layout.value(data, k);
          // PX4's axes are forward, right, down.
          values[k] =
              signal == kMotors ? px4_motor_signal(value, factor) : (k == 0 ? value : -value);
        }
        builder.add(signal, layout.time(data), values);
      });

  FlightLog log;
  losses.damage.add_to(log.notes);
  if (losses.dropouts > 0) {
    log.notes.push_back(fmt::format("The logger had dropouts: {}, of {:.3g} s in all.",
                                    losses.dropouts, losses.dropout_seconds));
  }
  constexpr std::array kMissing = {"The log has no actuator_motors.",
                                   "The log has no sensor_combined or vehicle_angular_velocity.",
                                   "The log has no sensor_combined or vehicle_acceleration."};
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (!chosen[i]) {
      log.notes.emplace_back(kMissing[i]);
    } else if (const Px4Topic& topic = kPx4Topics[chosen[i]->first]; !topic.filter.empty()) {
      log.notes.push_back(
          fmt::format("sensor_combined is missing or slow, so {} was read, which {} delays.",
                      topic.name, topic.filter));
    }
  }
  if (chosen[kMotors] && motors == 0)
    log.notes.emplace_back("No motor ever runs in actuator_motors.");
  if (motors > 0) note_px4_commands(parameters, log.notes);
  builder.finish(log);
  log.rotors = px4_rotors(parameters, motors, log.notes);
  log.advice = px4_advice(parameters, chosen[kMotors].has_value());
  return log;
}

}  // namespace alula::flight::log_reading
