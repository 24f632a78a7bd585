/* What a test sees of the mock firmware. Units are SI, and axes forward, left and up. */
#pragma once

#include <stdbool.h>

/* The firmware's sources of setpoints. */
enum PacketKind {
  kStopPacket,
  kHighLevelPacket,
  kFullStatePacket,
  kWorldVelocityPacket,
  kHoverPacket,  /* A height, and a velocity relative to the heading. */
  kHeightPacket, /* A height, and level: also what the supervisor makes of a lost link. */
  kThrustPacket  /* A share of full thrust, and level. */
};

struct Packet {
  enum PacketKind kind;
  float position[3], velocity[3], acceleration[3];
  float yaw, yaw_rate, thrust;
};

struct Bench {
  /* Written by the test. */
  struct Packet packet;
  float position[3], velocity[3], quaternion[4], body_rate[3]; /* w comes first */
  bool is_disarmed, is_tumbled, is_flying;
  bool ignores_force_mode, compensates_battery; /* As other versions of the firmware might. */

  /* Written by the firmware. */
  float duties[4]; /* M1 to M4, as the controller asks: the supervisor's own cut is left out. */
  char console[256];
};
