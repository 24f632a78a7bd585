#pragma once

#include <bit>
#include <cstring>
#include <string>

namespace alula {

static_assert(std::endian::native == std::endian::little, "files hold numbers as memory does");

template <class T>
void append_little_endian(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

template <class T>
T load_little_endian(const char* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

}  // namespace alula
