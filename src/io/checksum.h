#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace alula {

/// XXH64 with seed 0, of bytes that arrive in pieces.
class Xxh64 {
 public:
  Xxh64();
  void add(std::string_view bytes);
  std::uint64_t value() const;

 private:
  static constexpr std::size_t kStripeSize = 32;

  /// Takes as many whole stripes as `bytes` has, and returns the rest.
  std::string_view add_stripes(std::string_view bytes);

  std::array<std::uint64_t, 4> lanes_;
  std::array<char, kStripeSize> pending_{};
  std::uint64_t size_ = 0;
};

/// CRC-32C (Castagnoli), for short records.
std::uint32_t crc32c(std::string_view bytes);

}  // namespace alula
