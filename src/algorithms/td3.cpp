// Twin Delayed DDPG: Fujimoto et al., "Addressing Function Approximation Error in Actor-Critic
// Methods", 2018.

#include <algorithm>

#include "algorithms/off_policy.h"

namespace alula {
namespace {

class Td3 final : public OffPolicy {
 public:
  Td3(const Settings& run_settings, const Problem& sizes, Resources& resources)
      : OffPolicy(run_settings, sizes, kDeterministic, resources),
        target_actor_(actor.model(), resources) {}

  void list_lasting_state(StateList& state) override {
    OffPolicy::list_lasting_state(state);
    state.add("actor_target", target_actor_);
  }

 private:
  void initialize_parts() override {
    OffPolicy::initialize_parts();
    target_actor_.assign(actor);
  }

  void adopt_actor(Distribution::Squash squash) override {
    OffPolicy::adopt_actor(squash);
    target_actor_.assign(actor);
  }

  // a = clip(π(s) + σ · noise)
  void explore(ConstMatrix output, ConstMatrix noise, Matrix action) override {
    distribution.mode(device, output, action);
    const auto sigma = static_cast<float>(settings.exploration_noise);
    device.for_each(action.rows, action.cols, [=](int r, int c) {
      action(r, c) = clip_to_unit(action(r, c) + sigma * noise(r, c));
    });
  }

  void learn(const Step& step) override {
    // The actor's own pass does not depend on the critics, so it can run beside the target's.
    bool is_now_due = step.actor_batch != nullptr;
    const auto propose_now = [&] {
      if (std::exchange(is_now_due, false)) propose(actor, step.actor_batch->actor_now(), now_);
    };
    for (const Batch* batch : step.critic_batches) {
      device.side_by_side_if(is_now_due, propose_now,
                             [&] { propose(target_actor_, batch->actor_next(), next_); });
      compute_targets(*batch, step.draws);
    }
    propose_now();

    if (!step.critic_batches.empty()) {
      critics_.fit(*step.critic_batches.front(), *step.critic_batches.back());
    }
    if (step.actor_batch != nullptr) improve_actor(*step.actor_batch);
    if (step.is_every(settings.critic_target_update_interval)) critics_.track(settings.critic_tau);
    if (step.is_every(settings.actor_target_update_interval)) {
      target_actor_.track(actor, settings.actor_tau);
    }
  }

  void propose(const Network& network, const Sequences& input, Proposal& proposal) {
    distribution.draw(device, network.forward(input, proposal.pass), nullptr, {}, proposal.draw);
  }

  // y = r + γ min Q′(s′, clip(π′(s′) + clip(σ · noise)))
  void compute_targets(const Batch& batch, Draws& draws) {
    const Matrix noise = next_.noise;
    const Matrix action = next_.draw.action;
    const auto sigma = static_cast<float>(settings.target_policy_noise);
    const auto limit = static_cast<float>(settings.target_noise_clip);
    draws.noise(noise.flat());
    device.for_ranges(action.rows, [=](int begin, int end) {
      for (std::ptrdiff_t i = begin * action.stride; i < end * action.stride; ++i) {
        const float shift = std::min(std::max(sigma * noise.data[i], -limit), limit);
        action.data[i] = clip_to_unit(action.data[i] + shift);
      }
    });
    critics_.set_targets(batch, action,
                         [reward = batch.reward, discount = batch.discount](
                             int r, int /*next*/, float q) { return reward[r] + discount[r] * q; });
  }

  // L = −mean Q1(s, π(s))
  void improve_actor(const Batch& batch) {
    const TwinCritics::Result result =
        critics_.evaluate(batch, now_.draw.action, TwinCritics::Use::kFirst);
    const double rate = settings.actor_learning_rate * schedule();
    device.sum<float>(
        batch.trained_rows,
        [q = result.q, weight = batch.weight](int r, float& value) { value += weight[r] * q[r]; },
        [rate, update = actor_optimizer.update()](float value) {
          *update = {-value, rate};
        });
    distribution.draw_backward(device, now_.draw, batch.weight.data(), nullptr, result.dq_da,
                               d_output_);
    step_actor(batch, now_.pass);
  }

  Network target_actor_;
};

constexpr std::array<Algorithm::Default, 3> kTd3Defaults = {
    {{"learning_rate", "1e-3"}, {"policy_delay", "2"}, {"target_update_interval", "2"}}};

}  // namespace

extern constexpr Algorithm kTd3{.name = "td3",
                                .key_groups = {"model_free", "replay"},
                                .defaults = kTd3Defaults,
                                .takes_demonstrations = true,
                                .check = OffPolicy::check,
                                .make = make_learner<Td3>};

}  // namespace alula
