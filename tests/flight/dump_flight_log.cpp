// Prints what is read from a flight log as JSON, for test_flight_logs.py.
//
//   dump_flight_log LOG [--parameters]

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "alula/errors.h"
#include "flight/logs/flight_log.h"
#include "flight/logs/ulog.h"
#include "formats/value.h"

namespace {

using namespace alula;
using namespace alula::flight;

/// The readers' messages are plain enough for TOML's strings to be JSON's.
std::string json_string(std::string_view text) { return to_toml(std::string(text)); }

void print_log(const FlightLog& log) {
  const auto print_series = [](std::string_view name, const Series& series) {
    fmt::print("{}: {{\"width\": {}, \"times\": [{}], \"values\": [{}]}},\n", json_string(name),
               series.width, fmt::join(series.times, ", "), fmt::join(series.values, ", "));
  };
  fmt::print("{{");
  print_series("motors", log.motors);
  print_series("gyro", log.gyro);
  print_series("accelerometer", log.accelerometer);
  std::vector<std::string> rotors;
  for (const Rotor& rotor : log.rotors) {
    rotors.push_back(fmt::format("[{}, {}]", fmt::join(rotor.position, ", "), rotor.spin));
  }
  fmt::print("\"rotors\": [{}],\n\"notes\": {},\n\"advice\": {}}}\n", fmt::join(rotors, ", "),
             json_string(fmt::format("{}", fmt::join(log.notes, "\n"))), json_string(log.advice));
}

void print_parameters(const std::string& path) {
  std::vector<std::string> entries;
  const auto add = [&](std::string_view name, double value) {
    entries.push_back(fmt::format("[{}, {}]", json_string(name), value));
  };
  log_reading::walk_ulog(ByteSource::open(path), {add, [](auto&&...) {}});
  fmt::print("[{}]\n", fmt::join(entries, ", "));
}

}  // namespace

int main(int count, char** arguments) try {
  if (count == 2) print_log(read_flight_log(arguments[1]));
  if (count == 3) print_parameters(arguments[1]);
  return count == 2 || count == 3 ? 0 : 2;
} catch (const Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
