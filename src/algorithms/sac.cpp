// Soft Actor-Critic: Haarnoja et al., "Soft Actor-Critic Algorithms and Applications", 2018.

#include <cmath>

#include "algorithms/off_policy.h"

namespace alula {
namespace {

/// α, fixed or tuned in log space.
class Temperature {
 public:
  Temperature(Learner& learner, Resources& resources)
      : learner_(learner),
        settings_(learner.settings),
        log_alpha_(Model({}, Block::vector("log_alpha", 1)), resources),
        optimizer_(log_alpha_.model(),
                   {"the temperature", settings_.alpha_adam_beta1, settings_.alpha_adam_beta2,
                    settings_.alpha_adam_epsilon},
                   resources),
        alpha_(resources.memory.one<float>()) {}

  void initialize() {
    optimizer_.initialize();
    if (!settings_.tune_alpha)
      return learner_.device.write(alpha_, static_cast<float>(settings_.alpha));
    learner_.device.write(log_alpha_.parameters().data(),
                          static_cast<float>(std::log(settings_.alpha)));
  }

  /// For the coming update.
  const float* alpha() {
    if (settings_.tune_alpha) {
      learner_.device.once(
          [to = alpha_, log = log_alpha_.parameters()] { *to = std::exp(log[0]); });
    }
    return alpha_;
  }

  // L = log α · (entropy − target)
  void tune(const float* entropy, const Adam::Update* of_actor) {
    if (!settings_.tune_alpha) return;
    const double target =
        std::isnan(settings_.target_entropy) ? -learner_.problem.action : settings_.target_entropy;
    const double rate = settings_.alpha_learning_rate * learner_.schedule();
    Adam::Update* update = optimizer_.update();
    learner_.device.once([=, log = log_alpha_.parameters(), gradient = optimizer_.gradients()] {
      const double excess = *entropy - target;
      gradient[0] = static_cast<float>(excess);
      *update = {log[0] * excess, rate, of_actor->is_empty};
    });
    optimizer_.step(log_alpha_.parameters(), learner_.fault);
    learner_.device.once([update, stats = learner_.stats, fault = learner_.fault] {
      if (!*fault) *fault = update->fault;
      if (update->was_made) stats->add("alpha_loss", update->loss);
    });
  }

  /// For while the entropy cannot follow, when α would run away.
  void limit() {
    constexpr float kLogRange = 5;
    if (!settings_.tune_alpha) return;
    learner_.device.once(
        [log = log_alpha_.parameters(), first = static_cast<float>(std::log(settings_.alpha))] {
          log[0] = std::min(std::max(log[0], first - kLogRange), first);
        });
  }

  void list_state(StateList& state) {
    log_alpha_.list_state(state);
    state.add("adam", optimizer_);
  }

 private:
  Learner& learner_;
  const Settings& settings_;
  Network log_alpha_;
  Adam optimizer_;
  float* alpha_;
};

class Sac final : public OffPolicy {
 public:
  Sac(const Settings& run_settings, const Problem& sizes, Resources& resources)
      : OffPolicy(run_settings, sizes, kSquashedGaussian, resources),
        acting_(problem.envs, problem.action, resources.memory.charge(Arena::kEnvironments)),
        temperature_(*this, resources),
        entropy_(resources.memory.one<float>()) {}

  static Conflict check(const Settings& settings) {
    if (settings.tune_alpha && static_cast<float>(settings.alpha) == 0) {
      return {"'alpha' must be above 0 to be tuned; for none, also set tune_alpha = false",
              {"alpha"}};
    }
    return OffPolicy::check(settings);
  }

  void list_lasting_state(StateList& state) override {
    if (!kListsState) return;
    OffPolicy::list_lasting_state(state);
    state.add("temperature", temperature_);
  }

 private:
  void initialize_parts() override {
    OffPolicy::initialize_parts();
    temperature_.initialize();
  }

  void explore(ConstMatrix output, ConstMatrix noise, Matrix action) override {
    acting_.action = action;
    distribution.draw(device, output, nullptr, noise, acting_);
  }

  void learn(const Step& step) override {
    const float* alpha = temperature_.alpha();
    improve_critics(step, [&](Shard& shard) { propose_and_compute_targets(shard, step, alpha); });
    if (step.trains_actor) improve_actor_and_temperature(alpha);
    if (step.is_every(settings.target_update_interval)) critics_.track(settings.tau);
  }

  void propose(ConstMatrix output, Proposal& proposal) {
    distribution.draw(device, output, nullptr, proposal.noise, proposal.draw);
  }

  /// The actor does not change until its own step, so its pass for that can share this stage.
  void propose_and_compute_targets(Shard& shard, const Step& step, const float* alpha) {
    const Batch& actor_batch = shard.actor_batch;
    if (step.trains_actor) step.draws.noise(shard.index, shard.now.noise.flat());
    // Windows are their own successors, so one pass serves both.
    const bool is_one_pass = step.trains_actor && step.trains_critics && settings.shared_batch &&
                             actor_batch.has_windows();
    bool is_now_due = step.trains_actor && !is_one_pass;
    const auto propose_now = [&] {
      if (std::exchange(is_now_due, false)) {
        propose(actor.forward(actor_batch.actor_now(), shard.now.pass), shard.now);
      }
    };
    for (const Batch* batch : shard.critic_batches(step)) {
      step.draws.noise(shard.index, shard.next.noise.flat());
      device.side_by_side_if(is_now_due, propose_now, [&] {
        propose(actor.forward(batch->actor_next(), shard.next.pass), shard.next);
      });
      compute_targets(*batch, shard.next.draw, alpha);
    }
    propose_now();
    if (is_one_pass) propose(shard.next.draw.output.top(actor_batch.trained_rows), shard.now);
    shard.actor_pass = is_one_pass ? &shard.next.pass : &shard.now.pass;
  }

  // y = r + γ (min Q′ − α log π′), or with the bonus beside r, or without it
  void compute_targets(const Batch& batch, const Draw& drawn, const float* alpha) {
    const float in_target = settings.entropy_bonus == "target" ? 1 : 0;
    const float in_reward = settings.entropy_bonus == "reward" ? 1 : 0;
    critics_.set_targets(batch, drawn.action,
                         [=, log_pi = drawn.log_probability, reward = batch.reward,
                          discount = batch.discount](int r, int next, float q) {
                           const float bonus = *alpha * log_pi[next];
                           return reward[r] - in_reward * bonus +
                                  discount[r] * (q - in_target * bonus);
                         });
  }

  // L = mean (α log π − min Q)
  void improve_actor_and_temperature(const float* alpha) {
    enum { kWeights, kEntropy, kValue, kDeviations };
    const auto find_loss = [&](Shard& shard, Adam::Sums* of_shard) {
      const Batch& batch = shard.actor_batch;
      const Draw& drawn = shard.now.draw;
      const TwinCritics::Result result =
          critics_.evaluate(batch, drawn.action, TwinCritics::Use::kSmaller);
      device.sum(batch.trained_rows, of_shard,
                 [q = result.q, weight = batch.weight, log_pi = drawn.log_probability,
                  deviation = drawn.deviation](int r, auto& sums) {
                   sums[kWeights] += weight[r];
                   sums[kEntropy] -= weight[r] * log_pi[r];
                   sums[kValue] += weight[r] * q[r];
                   for (int c = 0; c < deviation.cols; ++c) {
                     sums[kDeviations] += weight[r] * deviation(r, c);
                   }
                 });
      distribution.draw_backward(device, drawn, batch.weight.data(), alpha, result.dq_da,
                                 shard.d_output);
    };
    improve_actor(find_loss, [alpha, rate = settings.actor_learning_rate * schedule(),
                              entropy = entropy_, logged = stats, size = problem.action,
                              is_split = shards.count > 1](const auto& sums, auto& update) {
      update = {-*alpha * sums[kEntropy] - sums[kValue], rate, sums[kWeights] == 0};
      if (update.is_empty) return;  // nothing but burn-in, which may also be so of some shards
      *entropy = is_split ? sums[kEntropy] / sums[kWeights] : sums[kEntropy];
      logged->add("alpha", *alpha);
      logged->add("entropy", *entropy);
      logged->add("action_std", static_cast<double>(sums[kDeviations]) / size);
    });
    temperature_.tune(entropy_, actor_optimizer.update());
    if (is_anchored()) temperature_.limit();
  }

  Draw acting_;
  Temperature temperature_;
  float* entropy_;
};

}  // namespace

const Algorithm& sac_algorithm() {
  static constexpr Algorithm kIt{.name = "sac",
                                 .key_groups = {"model_free", "replay"},
                                 .takes_demonstrations = true,
                                 .check = Sac::check,
                                 .make = make_learner<Sac>};
  return kIt;
}

}  // namespace alula
