#pragma once

#include <bit>
#include <cstring>
#include <string>

namespace alula {

static_assert(std::endian::native == std::endian::little, "files hold numbers as memory does");

/// Appends the lowest `size` bytes of `value`.
template <class T>
void append_little_endian(std::string& bytes, T value, std::size_t size = sizeof(T)) {
  bytes.append(reinterpret_cast<const char*>(&value), size);
}

template <class T>
T load_little_endian(const char* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

}  // namespace alula
