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

/// CRC-32C (Castagnoli), for short records.
std::uint32_t crc32c(std::string_view bytes);

}  // namespace alula
