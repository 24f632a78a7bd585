#include "io/checksum.h"

#include <bit>

#include "io/bytes.h"

namespace alula {
namespace {

constexpr std::uint64_t kPrime1 = 0x9e3779b185ebca87U;
constexpr std::uint64_t kPrime2 = 0xc2b2ae3d27d4eb4fU;
constexpr std::uint64_t kPrime3 = 0x165667b19e3779f9U;
constexpr std::uint64_t kPrime4 = 0x85ebca77c2b2ae63U;
constexpr std::uint64_t kPrime5 = 0x27d4eb2f165667c5U;

std::uint64_t absorb(std::uint64_t lane, std::uint64_t word) {
  return std::rotl(lane + word * kPrime2, 31) * kPrime1;
}

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  return load_little_endian<std::uint64_t>(bytes.data() + offset);
}

constexpr std::array<std::uint32_t, 256> kCrcTable = [] {
  constexpr std::uint32_t kReflectedPolynomial = 0x82f63b78U;
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * kReflectedPolynomial);
    table[byte] = crc;
  }
  return table;
}();

}  // namespace

Xxh64::Xxh64() : lanes_{kPrime1 + kPrime2, kPrime2, 0, 0 - kPrime1} {}

std::string_view Xxh64::add_stripes(std::string_view bytes) {
  // Locals stay in registers; members would not, since a char may alias them.
  auto [first, second, third, fourth] = lanes_;
  for (; bytes.size() >= kStripeSize; bytes.remove_prefix(kStripeSize)) {
    first = absorb(first, word_at(bytes, 0));
    second = absorb(second, word_at(bytes, 8));
    third = absorb(third, word_at(bytes, 16));
    fourth = absorb(fourth, word_at(bytes, 24));
  }
  lanes_ = {first, second, third, fourth};
  return bytes;
}

void Xxh64::add(std::string_view bytes) {
  const std::size_t pending = size_ % kStripeSize;
  size_ += bytes.size();
  if (pending > 0) {
    const std::size_t taken = bytes.copy(pending_.data() + pending, kStripeSize - pending);
    if (pending + taken < kStripeSize) return;
    add_stripes({pending_.data(), kStripeSize});
    bytes.remove_prefix(taken);
  }
  add_stripes(bytes).copy(pending_.data(), kStripeSize);
}

std::uint64_t Xxh64::value() const {
  std::uint64_t hash = kPrime5;
  if (size_ >= kStripeSize) {
    hash = std::rotl(lanes_[0], 1) + std::rotl(lanes_[1], 7) + std::rotl(lanes_[2], 12) +
           std::rotl(lanes_[3], 18);
    for (const std::uint64_t lane : lanes_) hash = (hash ^ absorb(0, lane)) * kPrime1 + kPrime4;
  }
  hash += size_;

  std::string_view rest(pending_.data(), size_ % kStripeSize);
  for (; rest.size() >= 8; rest.remove_prefix(8)) {
    hash = std::rotl(hash ^ absorb(0, word_at(rest, 0)), 27) * kPrime1 + kPrime4;
  }
  if (rest.size() >= 4) {
    hash ^= load_little_endian<std::uint32_t>(rest.data()) * kPrime1;
    hash = std::rotl(hash, 23) * kPrime2 + kPrime3;
    rest.remove_prefix(4);
  }
  for (const char byte : rest) {
    hash = std::rotl(hash ^ (static_cast<std::uint8_t>(byte) * kPrime5), 11) * kPrime1;
  }

  hash = (hash ^ (hash >> 33U)) * kPrime2;
  hash = (hash ^ (hash >> 29U)) * kPrime3;
  return hash ^ (hash >> 32U);
}

std::uint32_t crc32c(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc = kCrcTable[(crc ^ static_cast<std::uint8_t>(byte)) & 0xffU] ^ (crc >> 8U);
  }
  return ~crc;
}

}  // namespace alula
