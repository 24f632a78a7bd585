#pragma once

#include "alula/trainer.h"

namespace alula {

/// A short training of the preset: enough to fly, though not to the last centimetre.
inline const Policy& trained_multirotor() {
  static const Policy policy = [] {
    Config config;
    config.task = "multirotor";
    config.threads = 1;
    config.steps = 1'024'000;
    Trainer trainer(config);
    trainer.advance(*config.steps);
    return trainer.policy();
  }();
  return policy;
}

/// The nominal Crazyflie in still air, level at the origin.
inline Parameters calm_multirotor() {
  Parameters calm = {{"max_position_error", 1000.0}, {"episode_seconds", 600.0}};
  for (const char* key :
       {"start_position", "start_velocity", "start_body_rate", "start_tilt_degrees", "flip_share",
        "takeoff_share", "jump_share", "wind", "gust_share", "delay_steps"}) {
    calm[key] = 0.0;
  }
  for (const char* key :
       {"hover_share", "mass_scale", "inertia_scale", "thrust_scale", "lag_scale"}) {
    calm[key] = 1.0;
  }
  return calm;
}

}  // namespace alula
