// Twin Delayed DDPG: Fujimoto et al., "Addressing Function Approximation Error in Actor-Critic
// Methods", 2018.

#include "algorithms/td3.h"

#include <algorithm>

#include "core/parallel.h"
#include "kernels/elementwise.h"
#include "nn/action_bounds.h"

namespace alula {
namespace {

class Td3 final : public OffPolicy {
 public:
  explicit Td3(Agent& agent)
      : OffPolicy(agent),
        target_actor_(agent.actor),
        next_pass_(agent.actor, critic_batch_shape().size, critic_batch_shape().next_steps(),
                   Workspace::Use::kForward),
        next_action_(critic_batch_shape().next_rows(), agent.problem.action),
        smoothing_(next_action_.rows(), agent.problem.action),
        pass_(agent.actor, actor_batch_shape().size, actor_batch_shape().steps(),
              Workspace::Use::kBackward),
        action_(actor_batch_shape().trained_rows, agent.problem.action),
        d_output_(action_.rows(), agent.problem.action) {}

  void list_state(StateList& state) override {
    OffPolicy::list_state(state);
    state.add("actor_target", target_actor_);
  }

 private:
  // a = clip(tanh(output) + σ · noise)
  void explore(ConstMatrix output, ConstMatrix noise, Matrix action) override {
    kernels::activate(Activation::kTanh, output, action);
    const auto sigma = static_cast<float>(settings_.exploration_noise);
    for (std::size_t i = 0; i < action.size(); ++i) {
      action.data[i] = clip_to_unit(action.data[i] + sigma * noise.data[i]);
    }
  }

  void learn(const Turn& turn) override {
    // The actor's own pass does not depend on the critics, so it can run beside the target's.
    bool is_proposal_due = turn.actor_batch != nullptr;
    const auto propose = [&] {
      act_on(agent_.actor, turn.actor_batch->actor_now(), pass_, action_);
    };
    for (Batch& batch : turn.critic_batches) {
      const auto propose_next = [&] {
        act_on(target_actor_, batch.actor_next(), next_pass_, next_action_);
      };
      std::exchange(is_proposal_due, false) ? side_by_side(propose, propose_next) : propose_next();
      compute_targets(batch, turn.draws);
    }
    if (is_proposal_due) propose();

    if (!turn.critic_batches.empty()) {
      critics_.fit(turn.critic_batches.front(), turn.critic_batches.back());
    }
    if (turn.actor_batch != nullptr) improve_actor(*turn.actor_batch);
    if (turn.is_every(settings_.critic_target_update_interval))
      critics_.track(settings_.critic_tau);
    if (turn.is_every(settings_.actor_target_update_interval)) {
      target_actor_.track(agent_.actor, settings_.actor_tau);
    }
  }

  static void act_on(const Network& actor, const Sequences& input, Workspace& pass,
                     MatrixBuffer& action) {
    kernels::activate(Activation::kTanh, actor.forward(input, pass), action.view());
  }

  // y = r + γ min Q′(s′, clip(π′(s′) + clip(σ · noise)))
  void compute_targets(Batch& batch, Draws& draws) {
    const std::span<float> noise = smoothing_.flat();
    const std::span<float> action = next_action_.flat();
    const auto sigma = static_cast<float>(settings_.target_policy_noise);
    const auto limit = static_cast<float>(settings_.target_noise_clip);
    draws.noise(noise);
    for (std::size_t i = 0; i < action.size(); ++i) {
      action[i] = clip_to_unit(action[i] + std::min(std::max(sigma * noise[i], -limit), limit));
    }
    const std::span<const float> q = critics_.next_values(batch, next_action_.view());
    for (int r = 0; r < batch.trained_rows; ++r) {
      batch.target[r] = batch.reward[r] + batch.discount[r] * q[batch.next_row[r]];
    }
  }

  // L = −mean Q1(s, a),  a = tanh(output),  d output = −(1 − a²) ∂Q1/∂a
  void improve_actor(const Batch& batch) {
    const ConstMatrix action = action_.view();
    const Matrix d_output = d_output_.view();
    const auto [mean_value, dq_da] = critics_.judge(batch, action, TwinCritics::Judge::kFirst);
    for (int c = 0; c < action.cols; ++c) {
      for (int r = 0; r < action.rows; ++r) {
        d_output(r, c) = -batch.weight[r] * (1 - action(r, c) * action(r, c)) * dq_da(r, c);
      }
    }
    agent_.actor.backward(d_output, pass_, agent_.actor_optimizer.gradients());
    agent_.step_actor(agent_.scheduled(settings_.actor_learning_rate), -mean_value);
  }

  Network target_actor_;
  Workspace next_pass_;
  MatrixBuffer next_action_;
  MatrixBuffer smoothing_;
  Workspace pass_;
  MatrixBuffer action_;
  MatrixBuffer d_output_;
};

}  // namespace

std::unique_ptr<OffPolicy> make_td3(Agent& agent) { return std::make_unique<Td3>(agent); }

}  // namespace alula
