#include "flight/crazyflie/app.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "alula/errors.h"
#include "alula/version.h"
#include "core/embedded.h"
#include "deploy/c_export.h"
#include "deploy/text.h"
#include "flight/crazyflie/app_files.h"
#include "flight/multirotor/parameters.h"
#include "formats/value.h"
#include "policy/policy_data.h"

namespace alula::crazyflie {
namespace {

constexpr double kStabilizerHz = 1000;

// At an estimated 7 cycles each and 168 MHz: two thirds of a tick, and a fifth of the processor.
constexpr std::int64_t kMostMultiplyAdds = 16'000;
constexpr double kMostMultiplyAddsPerSecond = 5e6;

struct Motor {
  const char* place;
  bool is_clockwise;
};

/// M1 to M4, in the order of `corner_rotors`.
constexpr std::array<Motor, 4> kMotors = {
    {{"front right", false}, {"back right", true}, {"back left", false}, {"front left", true}}};

[[noreturn]] void refuse(const std::string& reason, std::string_view remedy = "") {
  throw ConfigError(fmt::format(
      "the policy does not fit a Crazyflie: {}; make one that does with `alula train multirotor "
      "--set env.airframe=AIRFRAME{}`, where AIRFRAME is crazyflie or your own file",
      reason, remedy));
}

void check_task(const PolicyData& data) {
  if (data.task != "multirotor" || !data.is_built_in_task) {
    refuse(data.task.empty()
               ? "it names no task"
               : fmt::format("its task is {}, not the built-in multirotor", in_quotes(data.task)));
  }
  if (data.sees_privileged) {
    refuse("it sees the privileged observation, which no sensor gives",
           " --set actor_observation=normal");
  }
  if (!find_controller(data)) refuse("its observation, actions or rate are not its task's");
}

/// For each of M1 to M4, the airframe's rotor.
std::array<std::size_t, 4> find_motors(const Rotors& rotors) {
  const auto corners = corner_rotors(rotors);
  if (!corners) {
    refuse(rotors.size() == kMotors.size()
               ? "its airframe does not have one rotor in each corner of an X"
               : fmt::format("its airframe has {} rotors, not 4", rotors.size()));
  }
  for (std::size_t i = 0; i < kMotors.size(); ++i) {
    const auto [place, is_clockwise] = kMotors[i];
    if ((rotors[(*corners)[i]].spin > 0) != is_clockwise) {
      refuse(fmt::format("its airframe's {} rotor turns {}, and a Crazyflie's M{} turns {}", place,
                         is_clockwise ? "ccw" : "cw", i + 1, is_clockwise ? "cw" : "ccw"));
    }
  }
  return *corners;
}

/// How many of the stabilizer's ticks a step lasts.
std::int64_t check_timing(const PolicyData& data) {
  const double rate = data.control_rate_hz;
  const double ticks = std::round(kStabilizerHz / rate);
  if (std::abs(ticks * rate / kStabilizerHz - 1) > 0.01) {
    refuse(fmt::format("its rate of {:g} Hz does not divide the firmware's {:g} Hz", rate,
                       kStabilizerHz),
           " --set env.control_rate_hz=100");
  }
  const auto most =
      std::min(kMostMultiplyAdds, static_cast<std::int64_t>(kMostMultiplyAddsPerSecond / rate));
  if (data.multiply_adds() > most) {
    refuse(fmt::format("a step takes {} multiply-adds, and at {:g} Hz there is time for {}",
                       data.multiply_adds(), rate, most),
           " --set actor_gru=32 --set actor_hidden=64 --set env.control_rate_hz=100");
  }
  return std::llround(ticks);
}

float hover_duty(const Rotors& rotors) {
  float sum = 0;
  for (const Rotor& rotor : rotors) sum += rotor.hover_speed;
  return sum / static_cast<float>(rotors.size());
}

TemplateFields app_fields(const PolicyData& data) {
  check_task(data);
  ParameterTable table(data.env);
  const Rotors rotors = multirotor::read_rules(table).airframe.rotors;
  TemplateFields fields;
  fields.values["rotor_of_motor"] = fmt::format("{}", fmt::join(find_motors(rotors), ", "));
  fields.values["ticks_per_step"] = std::to_string(check_timing(data));
  fields.values["hover_duty"] = float_literal(hover_duty(rotors));
  fields.values["version"] = version();
  return fields;
}

std::string fill(const TemplateFields& fields, std::string_view name) {
  return fields.fill(
      embedded_file(fmt::format("src/flight/crazyflie/templates/{}.in", name)).value());
}

}  // namespace

std::vector<std::string> export_app(const Policy& policy, const std::string& folder) {
  const TemplateFields fields = app_fields(policy.data());
  // The stabilizer's stack is 1,800 bytes, and no setting of the firmware changes that.
  const CText c = translate_to_c(policy, "policy", ScratchMemory::kStatic);

  std::vector<AppFile> files = {{"policy.c", c.source},
                                {"policy.h", c.header + fill(fields, "policy_end.h")}};
  for (const char* name : {"alula_controller.c", "Kbuild", "Makefile", "app-config"}) {
    files.push_back({name, fill(fields, name), /*suits_any_policy=*/true});
  }
  return write_app_files(folder, files);
}

}  // namespace alula::crazyflie
