#include "alula/random.h"

#include <cmath>
#include <numbers>

namespace alula {

// Box-Muller. The second value is dropped so that the stream's only state is its counter.
float Random::normal() {
  const float radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(uniform(0, 2 * std::numbers::pi_v<float>));
}

}  // namespace alula
