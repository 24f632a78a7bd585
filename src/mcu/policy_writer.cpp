// A policy file from the recipe's header and today's weights, with no more memory than a stack's.

#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
#define XXH_NO_XXH3
#include <xxhash.h>

#include <charconv>

#include "mcu/pilot.h"

namespace alula::mcu {
namespace {

using Digits = std::array<char, Recipe::File::kDigits + 1>;  // with the closing quote

/// Spaces after the text keep the header's length.
Digits decimal(double count) {
  constexpr double kLargest = 1e15;
  Digits digits;
  digits.fill(' ');
  *std::to_chars(digits.begin(), digits.end(), static_cast<std::int64_t>(std::min(count, kLargest)))
       .ptr = '"';
  return digits;
}

Digits hexadecimal(std::uint64_t value) {
  Digits digits;
  digits.back() = '"';
  for (int i = Recipe::File::kDigits; i-- > 0; value /= 16)
    digits[i] = "0123456789abcdef"[value % 16];
  return digits;
}

/// write(bytes, count) for all of the file after its first 8 bytes.
template <class Write>
void stream(const Pilot& pilot, std::uint64_t checksum, const Write& write) {
  constexpr int kLengthBytes = 8;
  const Recipe& recipe = pilot.recipe();
  const Recipe::File& file = recipe.file;
  const std::optional<Normalizer>& normalizer = pilot.learner().actor_input.normalizer;

  int done = kLengthBytes;
  const auto write_header_up_to = [&](int end) {
    for (constexpr int kMost = 256; done < end; done = std::min(end, done + kMost)) {
      write(&file.header[done], std::min(kMost, end - done));
    }
  };
  for (const auto& [place, digits] :
       {std::pair(file.checksum_at, hexadecimal(checksum)),
        {file.count_at, decimal(normalizer ? normalizer->count() : 0)},
        {file.steps_at, decimal(static_cast<double>(pilot.learner().steps))}}) {
    write_header_up_to(place);
    write(digits.data(), digits.size());
    done += static_cast<int>(digits.size());
  }
  write_header_up_to(static_cast<int>(file.header.size()));

  const std::span<const float> none;
  const std::array<std::span<const float>, 5> sources = {
      pilot.learner().actor.parameters(), normalizer ? normalizer->mean() : none,
      normalizer ? normalizer->scale() : none, recipe.low, recipe.high};
  std::array<float, 64> floats;
  std::size_t held = 0;
  for (const Recipe::Stretch stretch : file.tensors) {
    for (int i = 0; i < stretch.count; ++i) {
      std::size_t index = stretch.first + i * stretch.step;
      const auto* source = sources.data();
      while (index >= source->size()) index -= source++->size();
      if (held == floats.size()) write(floats.data(), sizeof(float) * std::exchange(held, 0));
      floats[held++] = (*source)[index];
    }
  }
  write(floats.data(), sizeof(float) * held);
}

}  // namespace

void write_policy(const Pilot& pilot, void (*write)(void*, const void*, std::size_t),
                  void* context) {
  XXH64_state_t hash;
  XXH64_reset(&hash, 0);
  stream(pilot, 0,
         [&](const void* bytes, std::size_t count) { XXH64_update(&hash, bytes, count); });
  write(context, pilot.recipe().file.header.data(), sizeof(std::uint64_t));
  stream(pilot, XXH64_digest(&hash),
         [&](const void* bytes, std::size_t count) { write(context, bytes, count); });
}

}  // namespace alula::mcu
