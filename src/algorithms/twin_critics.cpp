#include "algorithms/twin_critics.h"

#include <string>

namespace alula {

TwinCritics::Twin::Twin(const Learner& learner, int max_size, int max_steps, Resources& resources)
    : network(learner.critic_model, resources),
      target(learner.critic_model, resources),
      optimizer(learner.critic_model, learner.critic_adam_options(), resources),
      d_output(resources.memory.charge(Arena::kBatches)
                   .matrix(rows_of(max_size, max_steps), learner.critic_model.outputs())),
      pass(learner.critic_model, max_size, max_steps, Workspace::Use::kBackward, resources),
      own_rows(resources.memory.array<int>(d_output.rows)),
      own_row_count(resources.memory.one<int>()),
      mean_value(resources.memory.one<float>()),
      reading(d_output.rows, learner.settings.critic_atoms, resources.memory),
      row_loss(resources.memory.array<float>(d_output.cols > 1 ? d_output.rows : 0)) {}

TwinCritics::TwinCritics(Learner& learner, const Batch& example, int max_size, Resources& resources)
    : learner_(learner),
      device_(learner.device),
      twins_{Twin(learner, max_size, example.next_steps, resources),
             Twin(learner, max_size, example.next_steps, resources)},
      atoms_(learner.settings.critic_atoms, Atoms::kReach * learner.settings.reward_scale,
             resources),
      dq_da_(resources.memory.matrix(rows_of(max_size, example.steps), learner.problem.action)) {}

void TwinCritics::initialize() {
  atoms_.initialize();
  for (int i = 0; i < 2; ++i) {
    twins_[i].network.initialize(learner_.stream("critic weights", i));
    twins_[i].target.assign(twins_[i].network);
    twins_[i].optimizer.initialize();
  }
}

void TwinCritics::value_by(const Network& network, Twin& twin, const Sequences& input,
                           ConstMatrix action) {
  const ConstMatrix output = network.forward(input, twin.pass, action);
  twin.value = has_atoms() ? atoms_.read(output, twin.reading) : output.data;
}

TwinCritics::Values TwinCritics::next_values(const Batch& batch, ConstMatrix next_action) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  device_.side_by_side(
      2, [&](int i) { value_by(twins_[i].target, twins_[i], batch.critic_next(), next_action); });
  return {{twins_[0].value, twins_[1].value}};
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

// L = mean (Q − y)² / 2, or with atoms the mean cross-entropy
void TwinCritics::fit(Twin& twin, const Batch& batch) {
  value_by(twin.network, twin, batch.critic_now(), batch.action);
  const Matrix dq = twin.d_output.top(batch.trained_rows);
  if (has_atoms()) {
    atoms_.compare(twin.reading, batch.target_mass, batch.weight.data(), twin.row_loss.data(), dq);
  }
  const double rate = learner_.settings.critic_learning_rate * learner_.schedule();
  device_.sum<std::array<float, 2>>(
      dq.rows,
      [=, q = twin.value, row_loss = twin.row_loss, weight = batch.weight, target = batch.target](
          int r, auto& sums) {
        auto& [loss, value] = sums;
        value += weight[r] * q[r];
        if (row_loss.empty()) {
          const float error = q[r] - target[r];
          dq.data[r] = weight[r] * error;
          loss += weight[r] * error * error / 2;
        } else {
          loss += weight[r] * row_loss[r];
        }
      },
      [=, update = twin.optimizer.update(), mean_value = twin.mean_value](const auto& sums) {
        const auto [loss, value] = sums;
        *update = {loss, rate};
        *mean_value = value;
      });
  twin.network.backward(dq, twin.pass, twin.optimizer.gradients());
  twin.optimizer.step(twin.network.parameters(), learner_.fault);
}

TwinCritics::Result TwinCritics::evaluate(const Batch& batch, ConstMatrix action, Use use) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  const int used = use == Use::kFirst ? 1 : 2;
  const int rows = action.rows;
  device_.side_by_side(
      used, [&](int i) { value_by(twins_[i].network, twins_[i], batch.critic_now(), action); });

  // Each row goes back through just the critic that valued it, which halves SAC's work here.
  const Values values{{twins_[0].value, twins_[used - 1].value}};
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
    const Matrix d_output = twin.d_output.top(rows);
    if (has_atoms()) {
      atoms_.mean_gradient(twin.reading, twin.own_rows.data(), twin.own_row_count, d_output);
    } else {
      device_.fill(d_output, 1);
    }
    twin.dq_da =
        twin.network.side_gradient(twin.own_rows.data(), twin.own_row_count, d_output, twin.pass);
  });

  const Matrix dq_da = dq_da_.top(rows);
  device_.fill(dq_da, 0);
  for (const Twin& twin : std::span(twins_).first(used)) {
    device_.for_each(twin.dq_da.rows, [dq_da, found = twin.dq_da, own_rows = twin.own_rows,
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
  for (Twin& twin : twins_) value_by(twin.network, twin, {input}, action);
  const Values q{{twins_[0].value, twins_[1].value}};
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
