#include "mcu/recipe.h"

#include <bit>
#include <cstring>

#include "alula/random.h"

namespace alula::mcu {

static_assert(std::endian::native == std::endian::little);

std::uint32_t Recipe::layout() {
  constexpr std::uint64_t kHash = [] {
    std::uint64_t hash = Random(0, ALULA_VERSION).bits();
#define ALULA_KEY(type, name, used_by, fallback, allowed, help) \
  hash = Random(hash, #type #name).bits();
#include "alula/config_keys.h"
#undef ALULA_KEY
    return hash;
  }();
  return static_cast<std::uint32_t>(kHash);
}

std::optional<Recipe> Recipe::read(const std::uint32_t* words) {
  if (words == nullptr || *words++ != layout()) return std::nullopt;
  std::optional<Recipe> recipe(std::in_place);
  recipe->for_each_field([&]<class T>(T& field) {
    if constexpr (IsView<T>) {
      const std::size_t count = *words++;
      field = T(reinterpret_cast<const typename T::value_type*>(words), count);
      words += words_for(count * sizeof(field[0]));
    } else {
      std::memcpy(&field, words, sizeof(T));
      words += words_for(sizeof(T));
    }
  });
  return recipe;
}

}  // namespace alula::mcu
