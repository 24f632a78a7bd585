#include "formats/readers.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  alula::try_config({reinterpret_cast<const char*>(data), size});
  return 0;
}
