#include "algorithms/registry.h"

#include <array>

namespace alula {

extern const Algorithm kSac;
extern const Algorithm kTd3;
extern const Algorithm kPpo;

std::span<const Algorithm* const> algorithms() {
  static constexpr std::array kAll = {&kSac, &kTd3, &kPpo};
  return kAll;
}

const Algorithm* find_algorithm(std::string_view name) {
  for (const Algorithm* algorithm : algorithms()) {
    if (algorithm->name == name) return algorithm;
  }
  return nullptr;
}

}  // namespace alula
