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
    if (!kListsState) return;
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
    improve_critics(step, [&](Shard& shard) { propose_and_compute_targets(shard, step); });
    if (step.trains_actor) follow_first_critic();
    if (step.is_every(settings.critic_target_update_interval)) critics_.track(settings.critic_tau);
    if (step.is_every(settings.actor_target_update_interval)) {
      target_actor_.track(actor, settings.actor_tau);
    }
  }

  void propose(const Network& network, const Sequences& input, Proposal& proposal) {
    distribution.draw(device, network.forward(input, proposal.pass), nullptr, {}, proposal.draw);
  }

  /// The actor's own pass does not depend on the critics, so it can run beside the target's.
  void propose_and_compute_targets(Shard& shard, const Step& step) {
    bool is_now_due = step.trains_actor;
    const auto propose_now = [&] {
      if (std::exchange(is_now_due, false))
        propose(actor, shard.actor_batch.actor_now(), shard.now);
    };
    for (const Batch* batch : shard.critic_batches(step)) {
      device.side_by_side_if(is_now_due, propose_now,
                             [&] { propose(target_actor_, batch->actor_next(), shard.next); });
      compute_targets(*batch, shard.next, step.draws);
    }
    propose_now();
  }

  // y = r + γ min Q′(s′, clip(π′(s′) + clip(σ · noise)))
  void compute_targets(const Batch& batch, const Proposal& proposal, Draws& draws) {
    const Matrix noise = proposal.noise;
    const Matrix action = proposal.draw.action;
    const auto sigma = static_cast<float>(settings.target_policy_noise);
    const auto limit = static_cast<float>(settings.target_noise_clip);
    draws.noise(batch.shard, noise.flat());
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
  void follow_first_critic() {
    const auto find_loss = [&](Shard& shard, Adam::Sums* of_shard) {
      const Batch& batch = shard.actor_batch;
      const TwinCritics::Result result =
          critics_.evaluate(batch, shard.now.draw.action, TwinCritics::Use::kFirst);
      device.sum(batch.trained_rows, of_shard,
                 [q = result.q, weight = batch.weight](int r, auto& sums) {
                   sums[0] += weight[r] * q[r];
                 });
      distribution.draw_backward(device, shard.now.draw, batch.weight.data(), nullptr, result.dq_da,
                                 shard.d_output);
    };
    const double rate = settings.actor_learning_rate * schedule();
    improve_actor(find_loss, [rate](const auto& sums, auto& update) { update = {-sums[0], rate}; });
  }

  Network target_actor_;
};

constexpr std::array<Algorithm::Default, 3> kTd3Defaults = {
    {{"learning_rate", "1e-3"}, {"policy_delay", "2"}, {"target_update_interval", "2"}}};

}  // namespace

const Algorithm& td3_algorithm() {
  static constexpr Algorithm kIt{.name = "td3",
                                 .key_groups = {"model_free", "replay"},
                                 .defaults = kTd3Defaults,
                                 .takes_demonstrations = true,
                                 .check = OffPolicy::check,
                                 .make = make_learner<Td3>};
  return kIt;
}

}  // namespace alula
