#include "flight/logs/readers.h"
#include "flight_log.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  alula::flight::try_flight_log(alula::flight::log_reading::read_px4_log, data, size);
  return 0;
}
