#include "algorithms/registry.h"

#include <array>

namespace alula {

extern const Algorithm kSac;
extern const Algorithm kTd3;
extern const Algorithm kPpo;
extern const Algorithm kApg;

Conflict refuse_kl_schedule(const Settings& settings) {
  if (settings.lr_schedule != "kl") return {};
  return {"'lr_schedule' can be kl only for ppo; use constant, linear or cosine for {algorithm}",
          {"lr_schedule"}};
}

std::span<const Algorithm* const> algorithms() {
  static constexpr std::array kAll = {&kSac, &kTd3, &kPpo, &kApg};
  return kAll;
}

const Algorithm* find_algorithm(std::string_view name) {
  for (const Algorithm* algorithm : algorithms()) {
    if (algorithm->name == name) return algorithm;
  }
  return nullptr;
}

}  // namespace alula
