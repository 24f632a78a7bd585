// Soft Actor-Critic: Haarnoja et al., "Soft Actor-Critic Algorithms and Applications", 2018.

#include "algorithms/sac.h"

#include <cmath>

#include "core/parallel.h"
#include "nn/squashed_gaussian.h"

namespace alula {
namespace {

/// α, fixed or tuned in log space.
class Temperature {
 public:
  explicit Temperature(Agent& agent)
      : agent_(agent),
        settings_(agent.settings),
        target_entropy_(std::isnan(settings_.target_entropy) ? -agent.problem.action
                                                             : settings_.target_entropy),
        log_alpha_(layout().size()),
        optimizer_(layout(), {"the temperature", settings_.alpha_adam_beta1,
                              settings_.alpha_adam_beta2, settings_.alpha_adam_epsilon}) {
    if (settings_.tune_alpha) log_alpha_[0] = static_cast<float>(std::log(settings_.alpha));
  }

  float alpha() const {
    return settings_.tune_alpha ? std::exp(log_alpha_[0]) : static_cast<float>(settings_.alpha);
  }

  // L = log α · (entropy − target)
  void tune(double entropy) {
    agent_.stats.add(Stat::kAlpha, alpha());
    if (!settings_.tune_alpha) return;
    const double excess = entropy - target_entropy_;
    const double loss = log_alpha_[0] * excess;
    optimizer_.gradients()[0] = static_cast<float>(excess);
    optimizer_.step(log_alpha_, agent_.scheduled(settings_.alpha_learning_rate), loss);
    agent_.stats.add(Stat::kAlphaLoss, loss);
  }

  void list_state(StateList& state) {
    state.add("log_alpha", log_alpha_[0]);
    state.add("adam", optimizer_);
  }

 private:
  static Layout layout() {
    Layout one_number;
    one_number.add_vector("log_alpha", 1);
    return one_number;
  }

  Agent& agent_;
  const Settings& settings_;
  double target_entropy_;
  Buffer<float> log_alpha_;
  Adam optimizer_;
};

/// One pass of the actor, and the actions drawn from it.
struct Proposal {
  Proposal(const Agent& agent, int sequences, int steps)
      : pass(agent.actor, sequences, steps, Workspace::Use::kBackward),
        noise(sequences * steps, agent.problem.action),
        distribution(noise.rows(), noise.cols()) {}

  void draw(ConstMatrix actor_output) {
    output = actor_output;
    action = distribution.sample(output, noise.view());
  }

  Workspace pass;
  MatrixBuffer noise;
  SquashedGaussian distribution;
  ConstMatrix output;
  ConstMatrix action;
};

class Sac final : public OffPolicy {
 public:
  explicit Sac(Agent& agent)
      : OffPolicy(agent),
        temperature_(agent),
        acting_(agent.problem.envs, agent.problem.action),
        next_(agent, critic_batch_shape().size, critic_batch_shape().next_steps()),
        now_(agent, actor_batch_shape().size, actor_batch_shape().steps()),
        d_output_(now_.noise.rows(), agent.actor.shape().outputs) {}

  void list_state(StateList& state) override {
    OffPolicy::list_state(state);
    state.add("temperature", temperature_);
  }

 private:
  void explore(ConstMatrix output, ConstMatrix noise, Matrix action) override {
    copy(acting_.sample(output, noise), action);
  }

  void learn(const Turn& turn) override {
    Workspace& actor_pass = propose_and_compute_targets(turn);
    if (!turn.critic_batches.empty()) {
      critics_.fit(turn.critic_batches.front(), turn.critic_batches.back());
    }
    if (turn.actor_batch != nullptr) improve_actor(*turn.actor_batch, actor_pass);
    if (turn.is_every(settings_.target_update_interval)) critics_.track(settings_.tau);
  }

  /// The actor does not change until improve_actor, so its pass for that can share this stage.
  /// Returns the workspace that holds it.
  Workspace& propose_and_compute_targets(const Turn& turn) {
    const Network& actor = agent_.actor;
    const Batch* actor_batch = turn.actor_batch;
    if (actor_batch != nullptr) turn.draws.noise(now_.noise.flat());
    // Windows are their own successors, so one pass serves both.
    const bool is_one_pass = actor_batch != nullptr && actor_batch->has_windows() &&
                             actor_batch == turn.critic_batches.data();
    bool is_now_due = actor_batch != nullptr && !is_one_pass;
    const auto propose_now = [&] { now_.draw(actor.forward(actor_batch->actor_now(), now_.pass)); };

    for (Batch& batch : turn.critic_batches) {
      turn.draws.noise(next_.noise.flat());
      const auto propose_next = [&] { next_.draw(actor.forward(batch.actor_next(), next_.pass)); };
      std::exchange(is_now_due, false) ? side_by_side(propose_now, propose_next) : propose_next();
      compute_targets(batch);
    }
    if (is_now_due) propose_now();
    if (is_one_pass) now_.draw(next_.output.top(actor_batch->trained_rows));
    return is_one_pass ? next_.pass : now_.pass;
  }

  // y = r + γ (min Q′ − α log π′), or with the bonus beside r, or without it
  void compute_targets(Batch& batch) {
    const std::string_view bonus = settings_.entropy_bonus;
    const float discounted_alpha = bonus == "target" ? temperature_.alpha() : 0;
    const float undiscounted_alpha = bonus == "reward" ? temperature_.alpha() : 0;
    const std::span<const float> q = critics_.next_values(batch, next_.action);
    const std::span<const float> log_pi = next_.distribution.log_probability();
    for (int r = 0; r < batch.trained_rows; ++r) {
      const int next = batch.next_row[r];
      batch.target[r] = batch.reward[r] - undiscounted_alpha * log_pi[next] +
                        batch.discount[r] * (q[next] - discounted_alpha * log_pi[next]);
    }
  }

  // L = mean (α log π − min Q)
  void improve_actor(const Batch& batch, Workspace& pass) {
    const std::span<const float> log_pi = now_.distribution.log_probability();
    const ConstMatrix deviation = now_.distribution.standard_deviation();
    float weight_sum = 0;
    float entropy = 0;
    float deviation_sum = 0;
    for (int r = 0; r < batch.trained_rows; ++r) {
      weight_sum += batch.weight[r];
      entropy -= batch.weight[r] * log_pi[r];
      for (int c = 0; c < deviation.cols; ++c) deviation_sum += batch.weight[r] * deviation(r, c);
    }
    if (weight_sum == 0) return;  // nothing but burn-in

    const float alpha = temperature_.alpha();
    const auto [mean_value, dq_da] =
        critics_.judge(batch, now_.action, TwinCritics::Judge::kSmaller);
    now_.distribution.backward(batch.weight, alpha, dq_da, d_output_.view());
    agent_.actor.backward(d_output_.view(), pass, agent_.actor_optimizer.gradients());
    agent_.step_actor(agent_.scheduled(settings_.actor_learning_rate),
                      -alpha * entropy - mean_value);
    temperature_.tune(entropy);
    agent_.stats.add(Stat::kEntropy, entropy);
    agent_.stats.add(Stat::kActionStd, static_cast<double>(deviation_sum) / deviation.cols);
  }

  Temperature temperature_;
  SquashedGaussian acting_;
  Proposal next_;
  Proposal now_;
  MatrixBuffer d_output_;
};

}  // namespace

std::unique_ptr<OffPolicy> make_sac(Agent& agent) { return std::make_unique<Sac>(agent); }

}  // namespace alula
