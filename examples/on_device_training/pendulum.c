#include "pendulum.h"

#include <math.h>
#include <stdint.h>

#define PI 3.14159265f
#define SECONDS_PER_STEP 0.05f

static float angle, rate;
static int steps;

/* In [-1, 1), from Marsaglia's xorshift. */
static float uniform(void) {
  static uint32_t state = 2463534242u;
  state ^= state << 13;
  state ^= state >> 17;
  state ^= state << 5;
  return (float)(state >> 8) * 0x1p-23f - 1;
}

void pendulum_reset(void) {
  angle = PI * uniform();
  rate = uniform();
  steps = 0;
}

void pendulum_observe(float observation[3]) {
  observation[0] = cosf(angle);
  observation[1] = sinf(angle);
  observation[2] = rate;
}

float pendulum_step(float torque) {
  const float cost = angle * angle + 0.1f * rate * rate + 0.001f * torque * torque;
  rate = fminf(fmaxf(rate + (15 * sinf(angle) + 3 * torque) * SECONDS_PER_STEP, -8), 8);
  angle += rate * SECONDS_PER_STEP;
  angle -= 2 * PI * floorf((angle + PI) / (2 * PI));
  ++steps;
  return -cost;
}

bool pendulum_is_over(void) { return steps == 200; }
