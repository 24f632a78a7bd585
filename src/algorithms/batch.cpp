#include "algorithms/batch.h"

#include "kernels/optimize.h"

namespace alula {

Batch::Batch(const Agent& agent, int batch_size)
    : ReplayBatch(agent.problem, batch_size,
                  agent.settings.is_recurrent() ? agent.settings.sequence_length : 0),
      target(trained_rows),
      actor_scratch_(rows(), agent.actor_input.size()),
      critic_scratch_(rows(), agent.critic_input.size()) {}

void Batch::encode(const Agent& agent) {
  if (agent.reward_factor() != 1) kernels::scale(agent.reward_factor(), reward);
  const MatrixBuffer& seen_by_critic =
      agent.problem.shares_observation ? actor_observation : critic_observation;
  actor_input_ = agent.actor_input.encode(actor_observation.view(), previous_action.view(),
                                          actor_scratch_.view());
  critic_input_ = agent.critic_input.encode(seen_by_critic.view(), previous_action.view(),
                                            critic_scratch_.view());
}

}  // namespace alula
