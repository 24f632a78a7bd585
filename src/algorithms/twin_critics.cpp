#include "algorithms/twin_critics.h"

#include <algorithm>
#include <string>

#include "core/parallel.h"
#include "core/stage_times.h"

namespace alula {

TwinCritics::Twin::Twin(const Agent& agent, int index, int max_size, int max_steps)
    : network(critic_shape(agent.settings, agent.problem), agent.stream("critic weights", index)),
      target(network),
      optimizer(network.layout(), critic_adam_options(agent.settings)),
      pass(network, max_size, max_steps, Workspace::Use::kBackward),
      d_output(max_size * max_steps, 1),
      judged_rows(d_output.rows()) {}

TwinCritics::TwinCritics(Agent& agent, const Batch& example, int max_size)
    : twins_{Twin(agent, 0, max_size, example.next_steps()),
             Twin(agent, 1, max_size, example.next_steps())},
      agent_(agent),
      next_values_(example.next_rows()),
      dq_da_(max_size * example.steps(), agent.problem.action) {}

std::span<const float> TwinCritics::next_values(const Batch& batch, ConstMatrix next_action) {
  const InStage critics(Stage::kCritics);
  parallel_for(2, [&](int i) {
    Twin& twin = twins_[i];
    twin.result = twin.target.forward(batch.critic_next(), twin.pass, next_action);
  });
  const float* first = twins_[0].result.data;
  const float* second = twins_[1].result.data;
  for (std::size_t r = 0; r < next_values_.size(); ++r) {
    next_values_[r] = std::min(first[r], second[r]);
  }
  return next_values_;
}

void TwinCritics::fit(const Batch& first, const Batch& second) {
  const InStage critics(Stage::kCritics);
  const double learning_rate = agent_.scheduled(agent_.settings.critic_learning_rate);
  parallel_for(2, [&](int i) { twins_[i].fit(i == 0 ? first : second, learning_rate); });
  for (const Twin& twin : twins_) {
    agent_.stats.add(Stat::kCriticLoss, twin.loss);
    agent_.stats.add(Stat::kMeanValue, twin.mean_value / agent_.reward_factor());
    agent_.stats.add(Stat::kCriticGradNorm, twin.gradient_norm);
  }
  agent_.stats.add(Stat::kCriticLearningRate, learning_rate);
}

// L = mean (Q − y)² / 2
void TwinCritics::Twin::fit(const Batch& batch, double learning_rate) {
  const float* q = network.forward(batch.critic_now(), pass, batch.action.view()).data;
  const Matrix dq = d_output.top(batch.trained_rows);
  float square_error = 0;
  float value_sum = 0;
  for (int r = 0; r < dq.rows; ++r) {
    const float error = q[r] - batch.target[r];
    dq.data[r] = batch.weight[r] * error;
    square_error += dq.data[r] * error;
    value_sum += batch.weight[r] * q[r];
  }
  loss = square_error / 2;
  mean_value = value_sum;
  network.backward(dq, pass, optimizer.gradients());
  gradient_norm = optimizer.step(network.parameters(), learning_rate, loss);
}

TwinCritics::Verdict TwinCritics::judge(const Batch& batch, ConstMatrix action, Judge judge) {
  const InStage critics(Stage::kCritics);
  const int judges = judge == Judge::kFirst ? 1 : 2;
  parallel_for(judges, [&](int i) {
    Twin& twin = twins_[i];
    twin.result = twin.network.forward(batch.critic_now(), twin.pass, action);
  });

  // Each row goes back through just the critic that valued it, which halves SAC's work here.
  const std::array q = {twins_[0].result.data, twins_[judges - 1].result.data};
  parallel_for(judges, [&](int i) {
    Twin& twin = twins_[i];
    std::size_t count = 0;
    float value_sum = 0;
    for (int r = 0; r < action.rows; ++r) {
      // No branches: which critic is smaller cannot be predicted.
      const auto is_mine = static_cast<unsigned>((q[1][r] < q[0][r]) == (i == 1));
      twin.judged_rows[count] = r;
      count += is_mine & static_cast<unsigned>(batch.weight[r] > 0);
      value_sum += static_cast<float>(is_mine) * batch.weight[r] * q[i][r];
    }
    twin.mean_value = value_sum;
    twin.result = twin.network.side_gradient(twin.judged_rows.first(count), twin.pass);
  });

  const Matrix dq_da = dq_da_.top(action.rows);
  fill(dq_da, 0);
  double mean_value = 0;
  for (const Twin& twin : std::span(twins_).first(judges)) {
    mean_value += twin.mean_value;
    for (int k = 0; k < twin.result.rows; ++k) {
      copy_row(twin.result.row(k), dq_da.cols, dq_da.row(twin.judged_rows[k]));
    }
  }
  return {mean_value, dq_da};
}

void TwinCritics::track(double tau) {
  const InStage critics(Stage::kCritics);
  parallel_for(2, [&](int i) { twins_[i].target.track(twins_[i].network, tau); });
}

float TwinCritics::value(ConstMatrix input, ConstMatrix action) const {
  Workspace pass(twins_[0].network, 1, 1, Workspace::Use::kForward);
  const float first = twins_[0].network.forward({input}, pass, action)(0, 0);
  return std::min(first, twins_[1].network.forward({input}, pass, action)(0, 0));
}

void TwinCritics::list_state(StateList& state) {
  for (std::size_t i = 0; i < twins_.size(); ++i) {
    const std::string name = "critic" + std::to_string(i + 1);
    state.add(name, twins_[i].network);
    state.add(name + "_target", twins_[i].target);
    state.add(name + "_adam", twins_[i].optimizer);
  }
}

}  // namespace alula
