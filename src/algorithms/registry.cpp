#include "algorithms/registry.h"

#include <array>

namespace alula {

const Algorithm& sac_algorithm();
const Algorithm& td3_algorithm();
const Algorithm& ppo_algorithm();
const Algorithm& apg_algorithm();

Conflict refuse_kl_schedule(const Settings& settings) {
  if (settings.lr_schedule != "kl") return {};
  return {"'lr_schedule' can be kl only for ppo; use constant, linear or cosine for {algorithm}",
          {"lr_schedule"}};
}

std::span<const Algorithm* const> algorithms() {
  static const std::array all = {&sac_algorithm(), &td3_algorithm(), &ppo_algorithm(),
                                 &apg_algorithm()};
  return all;
}

const Algorithm* find_algorithm(std::string_view name) {
  for (const Algorithm* algorithm : algorithms()) {
    if (algorithm->name == name) return algorithm;
  }
  return nullptr;
}

}  // namespace alula
