// Prints a line of JSON for each flight log: what is read from it, or the message of its error.
//
//   dump_flight_log LOG...

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "alula/errors.h"
#include "flight/logs/flight_log.h"
#include "formats/web_page.h"

namespace {

using namespace alula;
using namespace alula::flight;

web::Json table(const Series& series) {
  std::size_t sample = 0;
  return web::list(series.times, [&](double time) {
    return fmt::format("[{},{}]", time,
                       fmt::join(std::span(series.at(sample++), series.width), ","));
  });
}

web::Json dump(const FlightLog& log) {
  const auto place_and_spin = [](const Rotor& rotor) {
    return fmt::format("[{},{}]", fmt::join(rotor.position, ","), rotor.spin);
  };
  return web::object({{"motors", table(log.motors)},
                      {"gyro", table(log.gyro)},
                      {"accelerometer", table(log.accelerometer)},
                      {"rotors", web::list(log.rotors, place_and_spin)},
                      {"notes", web::text(fmt::format("{}", fmt::join(log.notes, "\n")))},
                      {"advice", web::text(log.advice)}});
}

}  // namespace

int main(int count, char** arguments) {
  for (int i = 1; i < count; ++i) {
    try {
      fmt::print("{}\n", dump(read_flight_log(arguments[i])));
    } catch (const FileError& error) {
      fmt::print("{}\n", web::text(error.what()));
    }
  }
}
