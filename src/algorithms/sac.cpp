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
    Workspace& actor_pass = propose_and_compute_targets(step, alpha);
    if (!step.critic_batches.empty()) {
      critics_.fit(*step.critic_batches.front(), *step.critic_batches.back());
    }
    if (step.actor_batch != nullptr) improve_actor(*step.actor_batch, alpha, actor_pass);
    if (step.is_every(settings.target_update_interval)) critics_.track(settings.tau);
  }

  void propose(ConstMatrix output, Proposal& proposal) {
    distribution.draw(device, output, nullptr, proposal.noise, proposal.draw);
  }

  /// The actor does not change until improve_actor, so its pass for that can share this stage.
  /// Returns the workspace that holds it.
  Workspace& propose_and_compute_targets(const Step& step, const float* alpha) {
    const Batch* actor_batch = step.actor_batch;
    if (actor_batch != nullptr) step.draws.noise(now_.noise.flat());
    // Windows are their own successors, so one pass serves both.
    const bool is_one_pass = actor_batch != nullptr && actor_batch->has_windows() &&
                             !step.critic_batches.empty() && actor_batch == step.critic_batches[0];
    bool is_now_due = actor_batch != nullptr && !is_one_pass;
    const auto propose_now = [&] {
      if (std::exchange(is_now_due, false)) {
        propose(actor.forward(actor_batch->actor_now(), now_.pass), now_);
      }
    };
    for (const Batch* batch : step.critic_batches) {
      step.draws.noise(next_.noise.flat());
      device.side_by_side_if(is_now_due, propose_now, [&] {
        propose(actor.forward(batch->actor_next(), next_.pass), next_);
      });
      compute_targets(*batch, alpha);
    }
    propose_now();
    if (is_one_pass) propose(next_.draw.output.top(actor_batch->trained_rows), now_);
    return is_one_pass ? next_.pass : now_.pass;
  }

  // y = r + γ (min Q′ − α log π′), or with the bonus beside r, or without it
  void compute_targets(const Batch& batch, const float* alpha) {
    const float in_target = settings.entropy_bonus == "target" ? 1 : 0;
    const float in_reward = settings.entropy_bonus == "reward" ? 1 : 0;
    critics_.set_targets(batch, next_.draw.action,
                         [=, log_pi = next_.draw.log_probability, reward = batch.reward,
                          discount = batch.discount](int r, int next, float q) {
                           const float bonus = *alpha * log_pi[next];
                           return reward[r] - in_reward * bonus +
                                  discount[r] * (q - in_target * bonus);
                         });
  }

  // L = mean (α log π − min Q)
  void improve_actor(const Batch& batch, const float* alpha, Workspace& pass) {
    const TwinCritics::Result result =
        critics_.evaluate(batch, now_.draw.action, TwinCritics::Use::kSmaller);
    const double rate = settings.actor_learning_rate * schedule();
    const Matrix deviation = now_.draw.deviation;
    device.sum<std::array<float, 4>>(
        batch.trained_rows,
        [=, q = result.q, weight = batch.weight, log_pi = now_.draw.log_probability](int r,
                                                                                     auto& sums) {
          auto& [weights, entropy, value, deviations] = sums;
          weights += weight[r];
          entropy -= weight[r] * log_pi[r];
          value += weight[r] * q[r];
          for (int c = 0; c < deviation.cols; ++c) deviations += weight[r] * deviation(r, c);
        },
        [=, update = actor_optimizer.update(), mean_entropy = entropy_,
         logged = stats](const auto& sums) {
          const auto [weights, entropy, value, deviations] = sums;
          *update = {-*alpha * entropy - value, rate, weights == 0};
          if (update->is_empty) return;  // nothing but burn-in
          *mean_entropy = entropy;
          logged->add("alpha", *alpha);
          logged->add("entropy", entropy);
          logged->add("action_std", static_cast<double>(deviations) / deviation.cols);
        });
    distribution.draw_backward(device, now_.draw, batch.weight.data(), alpha, result.dq_da,
                               d_output_);
    step_actor(batch, pass);
    temperature_.tune(entropy_, actor_optimizer.update());
    if (is_anchored()) temperature_.limit();
  }

  Draw acting_;
  Temperature temperature_;
  float* entropy_;
};

}  // namespace

extern constexpr Algorithm kSac{.name = "sac",
                                .key_groups = {"model_free", "replay"},
                                .takes_demonstrations = true,
                                .check = Sac::check,
                                .make = make_learner<Sac>};

}  // namespace alula
