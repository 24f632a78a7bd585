#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace alula {

/// XXH64 with seed 0, of bytes that arrive in pieces.
class Xxh64 {
 public:
  Xxh64();
  ~Xxh64();
  void add(std::string_view bytes);
  std::uint64_t value() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// CRC-32C (Castagnoli).
std::uint32_t crc32c(std::string_view bytes);

/// The CRC-32 of zlib, continued from that of the bytes `before`.
std::uint32_t zlib_crc32(std::string_view bytes, std::uint32_t before = 0);

}  // namespace alula
