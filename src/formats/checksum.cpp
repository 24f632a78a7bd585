#include "formats/checksum.h"

#define XXH_INLINE_ALL  // so that there is nothing to link
#include <xxhash.h>

namespace alula {

struct Xxh64::State : XXH64_state_t {};

Xxh64::Xxh64() : state_(std::make_unique<State>()) { XXH64_reset(state_.get(), 0); }
Xxh64::~Xxh64() = default;
void Xxh64::add(std::string_view bytes) { XXH64_update(state_.get(), bytes.data(), bytes.size()); }
std::uint64_t Xxh64::value() const { return XXH64_digest(state_.get()); }

std::uint32_t crc32c(std::string_view bytes) {
  constexpr std::uint32_t kReflectedPolynomial = 0x82f63b78U;
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * kReflectedPolynomial);
  }
  return ~crc;
}

}  // namespace alula
