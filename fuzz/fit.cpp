#include "flight/identify/fit.h"

#include "flight_log.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace alula::flight;
  const std::optional<FlightLog> log = try_flight_log(read_flight_log, data, size);
  if (!log || log->motors.width != 4) return 0;
  alula::Rotors rotors;
  for (const auto& [forward, left] :
       {std::pair{1.F, -1.F}, {-1.F, -1.F}, {-1.F, 1.F}, {1.F, 1.F}}) {
    alula::Rotor& rotor = rotors.add();
    rotor.position = {0.12F * forward, 0.12F * left, 0};
    rotor.spin = forward * left;
  }
  for (const Figure& figure : fit_airframe({&*log, 1}, 0.8, rotors).figures) {
    const auto is_finite = [](double number) { return std::isfinite(number); };
    if (!std::ranges::all_of(figure.values, is_finite) ||
        !std::ranges::all_of(figure.uncertainties, is_finite) ||
        (figure.values.empty() && figure.reason.empty())) {
      throw std::logic_error(figure.name + " has neither finite values nor a reason");
    }
  }
  return 0;
}
