#include "algorithms/twin_critics.h"

#include <string>

namespace alula {

TwinCritics::Twin::Twin(const Learner& learner, int max_size, int max_steps, Resources& resources)
    : network(learner.critic_model, resources),
      target(learner.critic_model, resources),
      optimizer(learner.critic_model, learner.critic_adam_options(), resources),
      d_output(resources.memory.charge(Arena::kBatches).matrix(rows_of(max_size, max_steps), 1)),
      pass(learner.critic_model, max_size, max_steps, Workspace::Use::kBackward, resources),
      own_rows(resources.memory.array<int>(d_output.rows)),
      own_row_count(resources.memory.one<int>()),
      mean_value(resources.memory.one<float>()) {}

TwinCritics::TwinCritics(Learner& learner, const Batch& example, int max_size, Resources& resources)
    : learner_(learner),
      device_(learner.device),
      twins_{Twin(learner, max_size, example.next_steps, resources),
             Twin(learner, max_size, example.next_steps, resources)},
      dq_da_(resources.memory.matrix(rows_of(max_size, example.steps), learner.problem.action)) {}

void TwinCritics::initialize() {
  for (int i = 0; i < 2; ++i) {
    twins_[i].network.initialize(learner_.stream("critic weights", i));
    twins_[i].target.assign(twins_[i].network);
    twins_[i].optimizer.initialize();
  }
}

TwinCritics::Values TwinCritics::next_values(const Batch& batch, ConstMatrix next_action) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  device_.side_by_side(2, [&](int i) {
    Twin& twin = twins_[i];
    twin.result = twin.target.forward(batch.critic_next(), twin.pass, next_action);
  });
  return {{twins_[0].result.data, twins_[1].result.data}};
}

void TwinCritics::fit(const Batch& first, const Batch& second) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  device_.side_by_side(2, [&](int i) { fit(twins_[i], i == 0 ? first : second); });
  for (const Twin& twin : twins_) {
    learner_.log_step(twin.optimizer, "critic_loss");
    device_.once([stats = learner_.stats, mean = twin.mean_value, factor = learner_.reward_factor] {
      stats->add("mean_value", static_cast<double>(*mean) / *factor);
    });
  }
}

// L = mean (Q − y)² / 2
void TwinCritics::fit(Twin& twin, const Batch& batch) {
  const float* q = twin.network.forward(batch.critic_now(), twin.pass, batch.action).data;
  const Matrix dq = twin.d_output.top(batch.trained_rows);
  const double rate = learner_.settings.critic_learning_rate * learner_.schedule();
  device_.sum<std::array<float, 2>>(
      dq.rows,
      [=, weight = batch.weight, target = batch.target](int r, auto& sums) {
        auto& [square_error, value] = sums;
        const float error = q[r] - target[r];
        dq.data[r] = weight[r] * error;
        square_error += weight[r] * error * error;
        value += weight[r] * q[r];
      },
      [=, update = twin.optimizer.update(), mean_value = twin.mean_value](const auto& sums) {
        const auto [square_error, value] = sums;
        *update = {square_error / 2, rate};
        *mean_value = value;
      });
  twin.network.backward(dq, twin.pass, twin.optimizer.gradients());
  twin.optimizer.step(twin.network.parameters(), learner_.fault);
}

TwinCritics::Result TwinCritics::evaluate(const Batch& batch, ConstMatrix action, Use use) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  const int used = use == Use::kFirst ? 1 : 2;
  const int rows = action.rows;
  device_.side_by_side(used, [&](int i) {
    Twin& twin = twins_[i];
    twin.result = twin.network.forward(batch.critic_now(), twin.pass, action);
  });

  // Each row goes back through just the critic that valued it, which halves SAC's work here.
  const Values values{{twins_[0].result.data, twins_[used - 1].result.data}};
  device_.side_by_side(used, [&](int i) {
    Twin& twin = twins_[i];
    device_.once([=, q = values.of_twin, weight = batch.weight, own_rows = twin.own_rows,
                  own_row_count = twin.own_row_count] {
      int count = 0;
      for (int r = 0; r < rows; ++r) {
        own_rows[count] = r;
        // No branches: which critic is smaller cannot be predicted.
        count +=
            static_cast<int>((q[1][r] < q[0][r]) == (i == 1)) & static_cast<int>(weight[r] > 0);
      }
      *own_row_count = count;
    });
    twin.result =
        twin.network.side_gradient(twin.own_rows.first(rows), twin.own_row_count, twin.pass);
  });

  const Matrix dq_da = dq_da_.top(rows);
  device_.fill(dq_da, 0);
  for (const Twin& twin : std::span(twins_).first(used)) {
    device_.for_each(twin.result.rows, [dq_da, found = twin.result, own_rows = twin.own_rows,
                                        count = twin.own_row_count](int k) {
      if (k < *count) copy_row(found.row(k), dq_da.cols, dq_da.row(own_rows[k]));
    });
  }
  return {values, dq_da};
}

void TwinCritics::track(double tau) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  device_.side_by_side(2, [&](int i) { twins_[i].target.track(twins_[i].network, tau); });
}

const float* TwinCritics::estimate(ConstMatrix input, ConstMatrix action) {
  const auto value = [&](Twin& twin) {
    return twin.network.forward({input}, twin.pass, action).data;
  };
  const Values q{{value(twins_[0]), value(twins_[1])}};
  device_.once([q, smaller = dq_da_.data] { *smaller = q[0]; });
  return dq_da_.data;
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
