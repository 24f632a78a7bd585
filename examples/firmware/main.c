/* Runs an exported policy's self-test, and measures what one control step costs. */
#include "board.h"
#include "policy.h"

extern const char policy_flash_start[], policy_flash_end[];

static int errors;
static float output[POLICY_ACTION_SIZE];

#ifdef POLICY_MOTOR_COUNT

/* A flight controller would take these from its estimator and its navigator. */
static const policy_estimate estimate = {.position = {0.1f, 0.0f, -0.9f}, .attitude = {1.0f}};
static policy_controller state;
static uint32_t time_us;

#ifdef POLICY_STATUS_SATURATED

/* The multirotor's has most to do when it follows rates, and has inputs to limit. */
#define FREE __builtin_nanf("")
static const policy_setpoint setpoint = {{FREE, FREE, -9.0f}, {50.0f}, {50.0f}};
static void steer(void) { errors |= policy_controller_set_heading(&state, FREE, 0.5f); }

#else

static const policy_setpoint setpoint = {.position = {0.0f, 0.0f, -1.0f}};
static void steer(void) {}

#endif

static void start(void) { errors |= policy_controller_reset(&state, POLICY_FRAME_PX4); }

static void control_step(void) {
  time_us += (uint32_t)(1e6f / POLICY_RATE_HZ);
  steer();
  errors |= policy_controller_update(&state, &estimate, &setpoint, time_us, output);
}

#else

static float observation[POLICY_OBSERVATION_SIZE];
static policy_state state;

static void start(void) {
  for (int i = 0; i < POLICY_OBSERVATION_SIZE; ++i) observation[i] = 0.1f * (float)(i % 7 - 3);
  policy_reset(&state);
}

static void control_step(void) { errors |= policy_step(&state, observation, output); }

#endif

static void self_test(void) { errors |= policy_self_test(); }

int main(void) {
  const uint32_t self_test_stack = board_stack_use(self_test);
  board_print(errors == 0 ? "self-test: passed\n" : "self-test: FAILED\n");
  if (errors != 0) return errors;

  start();
  board_report("instructions per step", board_instructions(control_step));
  board_report("flash bytes", (uint32_t)(policy_flash_end - policy_flash_start));
  board_report("state bytes", sizeof state);
  board_report("stack bytes", board_stack_use(control_step));
  board_report("self-test stack bytes", self_test_stack);
  return errors;
}
