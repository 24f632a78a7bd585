/* Stands in for the stock controller, and shares the traits that matter at a hand-over: loops that
 * run on some ticks only, an integral and a held heading that only zero thrust clears, and a hover
 * thrust that is a parameter. */
#include <math.h>
#include <string.h>

#include "controller_pid.h"
#include "param_logic.h"

static float thrust_base = 36000, thrust, climb_integral;
static attitude_t wanted;

paramVarId_t paramGetVarId(const char* group, const char* name) {
  const bool exists = strcmp(group, "posCtlPid") == 0 && strcmp(name, "thrustBase") == 0;
  return (paramVarId_t){exists ? 0 : UINT16_MAX};
}

void paramSetInt(paramVarId_t variable, int value) {
  if (variable.id == 0) thrust_base = value;
}

void controllerPidInit(void) { climb_integral = 0; }
bool controllerPidTest(void) { return true; }

static float within(float x, float limit) { return fminf(fmaxf(x, -limit), limit); }

static float speed_error(stab_mode_t mode, float offset, float wanted_speed, float speed) {
  return (mode == modeAbs ? within(2 * offset, 1) : wanted_speed) - speed;
}

static void follow_position(const setpoint_t* s, const state_t* state) {
  const point_t at = state->position, speed = state->velocity;
  const float x = speed_error(s->mode.x, s->position.x - at.x, s->velocity.x, speed.x);
  const float y = speed_error(s->mode.y, s->position.y - at.y, s->velocity.y, speed.y);
  const float z = speed_error(s->mode.z, s->position.z - at.z, s->velocity.z, speed.z);
  const float yaw = state->attitude.yaw * (float)M_PI / 180;
  wanted.pitch = within(-20 * (cosf(yaw) * x + sinf(yaw) * y), 20);
  wanted.roll = within(-20 * (cosf(yaw) * y - sinf(yaw) * x), 20);
  climb_integral += 0.01f * z;
  thrust = fmaxf(thrust_base + 25000 * z + 15000 * climb_integral, 20000);
}

static void follow_attitude(control_t* control, const setpoint_t* s, Axis3f rate, attitude_t at) {
  if (s->mode.z == modeDisable) thrust = s->thrust;
  if (s->mode.x == modeDisable) wanted.roll = wanted.pitch = 0;
  if (s->mode.yaw == modeAbs) wanted.yaw = s->attitude.yaw;
  if (s->mode.yaw == modeVelocity) wanted.yaw += 0.002f * s->attitudeRate.yaw;
  control->roll = within(100 * (6 * (wanted.roll - at.roll) - rate.x), 30000);
  control->pitch = within(100 * (6 * (wanted.pitch - at.pitch) + rate.y), 30000);
  control->yaw = within(-50 * (3 * remainderf(wanted.yaw - at.yaw, 360) - rate.z), 10000);
}

void controllerPid(control_t* control, const setpoint_t* setpoint, const sensorData_t* sensors,
                   const state_t* state, stabilizerStep_t tick) {
  control->controlMode = controlModeLegacy;
  if (tick % 10 == 0) follow_position(setpoint, state);
  if (tick % 2 == 0) follow_attitude(control, setpoint, sensors->gyro, state->attitude);
  control->thrust = thrust;
  if (thrust == 0) {
    control->roll = control->pitch = control->yaw = 0;
    climb_integral = 0;
    wanted.yaw = state->attitude.yaw;
  }
}
