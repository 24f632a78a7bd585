#pragma once

#include <memory>

#include "algorithms/algorithm.h"

namespace alula {

std::unique_ptr<Algorithm> make_ppo(Agent& agent, int imitation_envs);

}  // namespace alula
