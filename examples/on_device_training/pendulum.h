/* In place of a robot: the rod of Alula's task `pendulum`. */
#ifndef PENDULUM_H
#define PENDULUM_H

#include <stdbool.h>

void pendulum_reset(void);
void pendulum_observe(float observation[3]);

/* Returns the reward. */
float pendulum_step(float torque);
bool pendulum_is_over(void);

#endif
