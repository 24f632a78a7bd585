// Recurrent SAC for the rltools package, whose headers have it though its Python functions do not.
// The WORKLOAD_ macros come from the workload's file.

#pragma once

#include <rl_tools/rl/algorithms/sac/loop/core/operations_generic.h>
#include <rl_tools/rl/loop/steps/timing/config.h>
#include <rl_tools/rl/loop/steps/timing/operations_cpu.h>

namespace recurrent {

namespace sac = rl_tools::rl::algorithms::sac;

template <typename Types, typename Index, typename Environment>
struct Parameters : sac::loop::core::DefaultParameters<Types, Index, Environment> {
  struct SAC_PARAMETERS : sac::DefaultParameters<Types, Index, Environment::ACTION_DIM> {
    static constexpr float GAMMA = WORKLOAD_GAMMA;
    static constexpr float ALPHA = WORKLOAD_ALPHA;
    static constexpr float CRITIC_POLYAK = WORKLOAD_CRITIC_POLYAK;
    static constexpr Index SEQUENCE_LENGTH = WORKLOAD_SEQUENCE_LENGTH;
    static constexpr Index ACTOR_BATCH_SIZE = WORKLOAD_ACTOR_BATCH_SIZE;
    static constexpr Index CRITIC_BATCH_SIZE = WORKLOAD_CRITIC_BATCH_SIZE;
    static constexpr Index ACTOR_TRAINING_INTERVAL = WORKLOAD_ACTOR_TRAINING_INTERVAL;
    static constexpr Index CRITIC_TRAINING_INTERVAL = WORKLOAD_CRITIC_TRAINING_INTERVAL;
    static constexpr Index CRITIC_TARGET_UPDATE_INTERVAL = WORKLOAD_CRITIC_TARGET_UPDATE_INTERVAL;
  };

  static constexpr Index STEP_LIMIT = WORKLOAD_STEP_LIMIT;
  static constexpr Index REPLAY_BUFFER_CAP = WORKLOAD_REPLAY_BUFFER_CAP;
  static constexpr Index N_ENVIRONMENTS = WORKLOAD_N_ENVIRONMENTS;
  static constexpr Index N_WARMUP_STEPS = WORKLOAD_N_WARMUP_STEPS;
  static constexpr Index N_WARMUP_STEPS_ACTOR = WORKLOAD_N_WARMUP_STEPS_ACTOR;
  static constexpr Index N_WARMUP_STEPS_CRITIC = WORKLOAD_N_WARMUP_STEPS_CRITIC;

  // Three layers mean a dense layer, a GRU of the same width, and the output.
  static constexpr Index ACTOR_NUM_LAYERS = 3;
  static constexpr Index CRITIC_NUM_LAYERS = 3;
  static constexpr Index ACTOR_HIDDEN_DIM = WORKLOAD_ACTOR_HIDDEN_DIM;
  static constexpr Index CRITIC_HIDDEN_DIM = WORKLOAD_CRITIC_HIDDEN_DIM;
  static constexpr auto CRITIC_ACTIVATION_FUNCTION =
      rl_tools::nn::activation_functions::WORKLOAD_CRITIC_ACTIVATION_FUNCTION;

  using BATCH_SAMPLING_PARAMETERS =
      rl_tools::rl::components::off_policy_runner::SequentialBatchParameters<
          Types, Index, WORKLOAD_SEQUENCE_LENGTH>;

  struct Adam : rl_tools::nn::optimizers::adam::DEFAULT_PARAMETERS_TENSORFLOW<Types> {
    static constexpr float ALPHA = WORKLOAD_OPTIMIZER_ALPHA;
  };
  using ACTOR_OPTIMIZER_PARAMETERS = Adam;
  using CRITIC_OPTIMIZER_PARAMETERS = Adam;
  using ALPHA_OPTIMIZER_PARAMETERS = Adam;
};

}  // namespace recurrent

template <typename Types, typename Index, typename Random, typename Environment>
using LOOP_CORE_CONFIG_FACTORY =
    recurrent::sac::loop::core::Config<Types, Index, Random, Environment,
                                       recurrent::Parameters<Types, Index, Environment>,
                                       recurrent::sac::loop::core::ConfigApproximatorsGRU>;
