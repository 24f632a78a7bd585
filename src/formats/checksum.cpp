#include "formats/checksum.h"

#define XXH_INLINE_ALL  // so that there is nothing to link
#include <xxhash.h>

#include <array>

namespace alula {
namespace {

template <std::uint32_t kPolynomial>
std::uint32_t reflected_crc(std::string_view bytes, std::uint32_t before) {
  static constexpr auto kRemainders = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < remainders.size(); ++byte) {
      std::uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * kPolynomial);
      remainders[byte] = crc;
    }
    return remainders;
  }();
  std::uint32_t crc = ~before;
  for (const char byte : bytes) {
    crc = (crc >> 8U) ^ kRemainders[(crc ^ static_cast<std::uint8_t>(byte)) & 0xffU];
  }
  return ~crc;
}

}  // namespace

struct Xxh64::State : XXH64_state_t {};

Xxh64::Xxh64() : state_(std::make_unique<State>()) { XXH64_reset(state_.get(), 0); }
Xxh64::~Xxh64() = default;
void Xxh64::add(std::string_view bytes) { XXH64_update(state_.get(), bytes.data(), bytes.size()); }
std::uint64_t Xxh64::value() const { return XXH64_digest(state_.get()); }

std::uint32_t crc32c(std::string_view bytes) { return reflected_crc<0x82f63b78U>(bytes, 0); }

std::uint32_t zlib_crc32(std::string_view bytes, std::uint32_t before) {
  return reflected_crc<0xedb88320U>(bytes, before);
}

}  // namespace alula
