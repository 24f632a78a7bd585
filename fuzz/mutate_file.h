#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "formats/readers.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace alula {

inline void mutate_bytes(std::string& bytes, std::size_t growth) {
  const std::size_t size = bytes.size();
  if (size + growth == 0) return;
  bytes.resize(size + growth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

/// Mostly changes the header or the data alone, and sets length and checksum right: otherwise
/// nearly every input would end at those two checks.
inline std::size_t mutate_file(std::uint8_t* data, std::size_t size, std::size_t max_size,
                               unsigned seed) {
  const std::string file(reinterpret_cast<const char*>(data), size);
  const bool can_split = size >= 8 && load_little_endian<std::uint64_t>(file.data()) <= size - 8;
  if (!can_split || seed % 10 == 0) return LLVMFuzzerMutate(data, size, max_size);
  SplitFile split(file);
  if (seed % 2 == 0) {
    const std::size_t data_size = split.data.size();
    mutate_bytes(split.data, 0);
    split.data.resize(data_size);
  } else {
    mutate_bytes(split.header, 64);
  }
  return split.joined().copy(reinterpret_cast<char*>(data), max_size);
}

}  // namespace alula
