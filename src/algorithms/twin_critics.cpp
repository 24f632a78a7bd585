#include "algorithms/twin_critics.h"

#include <string>

namespace alula {

TwinCritics::Twin::Twin(const Learner& learner, Resources& resources)
    : network(learner.critic_model, resources),
      target(learner.critic_model, resources),
      optimizer(learner.critic_model, learner.critic_adam_options(), resources, &learner.shards),
      mean_value(resources.memory.one<float>()) {}

TwinCritics::Pass::Pass(const Learner& learner, int max_size, Resources& resources)
    : d_output(resources.memory.charge(Arena::kBatches)
                   .matrix(rows_of(max_size, Batch::next_steps_for(learner.settings)),
                           learner.critic_model.outputs())),
      workspace(learner.critic_model, max_size, Batch::next_steps_for(learner.settings),
                Workspace::Use::kBackward, resources),
      own_rows{resources.memory.array<int>(d_output.rows).data(), resources.memory.one<int>()},
      reading(d_output.rows, learner.settings.critic_atoms, resources.memory),
      row_loss(resources.memory.array<float>(d_output.cols > 1 ? d_output.rows : 0)) {}

TwinCritics::Shard::Shard(int /*index*/, const Learner& learner, Resources& resources)
    : max_size(std::max(learner.settings.batch_size, learner.settings.actor_batch_size) /
               learner.shards.count),
      passes{Pass(learner, max_size, resources), Pass(learner, max_size, resources)},
      dq_da(resources.memory.matrix(passes[0].d_output.rows, learner.problem.action)) {}

TwinCritics::TwinCritics(Learner& learner, Resources& resources)
    : learner_(learner),
      device_(learner.device),
      twins_{Twin(learner, resources), Twin(learner, resources)},
      shards_(make_per_shard<Shard>(learner.shards.count, resources.objects, learner, resources)),
      atoms_(learner.settings.critic_atoms, Atoms::kReach * learner.settings.reward_scale,
             resources) {}

void TwinCritics::initialize() {
  atoms_.initialize();
  for (int i = 0; i < 2; ++i) {
    twins_[i].network.initialize(learner_.stream("critic weights", i));
    twins_[i].target.assign(twins_[i].network);
    twins_[i].optimizer.initialize();
  }
}

void TwinCritics::value_by(const Network& network, Pass& pass, const Sequences& input,
                           ConstMatrix action) {
  const ConstMatrix output = network.forward(input, pass.workspace, action);
  pass.value = has_atoms() ? atoms_.read(output, pass.reading) : output.data;
}

TwinCritics::Values TwinCritics::next_values(const Batch& batch, ConstMatrix next_action) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  std::array<Pass, 2>& passes = shards_[batch.shard].passes;
  device_.side_by_side(
      2, [&](int i) { value_by(twins_[i].target, passes[i], batch.critic_next(), next_action); });
  return {{passes[0].value, passes[1].value}};
}

void TwinCritics::find_gradients(const Batch& first, const Batch& second) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  device_.side_by_side(2, [&](int i) {
    find_gradient(twins_[i], shards_[first.shard].passes[i], i == 0 ? first : second);
  });
}

// L = mean (Q − y)² / 2, or with atoms the mean cross-entropy
void TwinCritics::find_gradient(Twin& twin, Pass& pass, const Batch& batch) {
  value_by(twin.network, pass, batch.critic_now(), batch.action);
  const Matrix dq = pass.d_output.top(batch.trained_rows);
  if (has_atoms()) {
    atoms_.compare(pass.reading, batch.target_mass, batch.weight.data(), pass.row_loss.data(), dq);
  }
  device_.sum(dq.rows, twin.optimizer.sums(batch.shard),
              [=, q = pass.value, row_loss = pass.row_loss, weight = batch.weight,
               target = batch.target](int r, auto& sums) {
                float& loss = sums[0];
                sums[1] += weight[r] * q[r];
                if (row_loss.empty()) {
                  const float error = q[r] - target[r];
                  dq.data[r] = weight[r] * error;
                  loss += weight[r] * error * error / 2;
                } else {
                  loss += weight[r] * row_loss[r];
                }
              });
  twin.network.backward(dq, pass.workspace, twin.optimizer.gradients(batch.shard));
}

void TwinCritics::improve() {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  const double rate = learner_.settings.critic_learning_rate * learner_.schedule();
  device_.side_by_side(2, [&](int i) {
    twins_[i].optimizer.step(twins_[i].network.parameters(), learner_.fault,
                             [rate, mean = twins_[i].mean_value](const auto& sums, auto& update) {
                               update = {sums[0], rate};
                               *mean = sums[1];
                             });
  });
  for (const Twin& twin : twins_) {
    learner_.log_step(twin.optimizer, "critic_loss");
    device_.once([stats = learner_.stats, mean = twin.mean_value, factor = learner_.reward_factor] {
      stats->add("mean_value", static_cast<double>(*mean) / *factor);
    });
  }
}

TwinCritics::Result TwinCritics::evaluate(const Batch& batch, ConstMatrix action, Use use) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  const int used = use == Use::kFirst ? 1 : 2;
  const int rows = action.rows;
  std::array<Pass, 2>& passes = shards_[batch.shard].passes;
  device_.side_by_side(
      used, [&](int i) { value_by(twins_[i].network, passes[i], batch.critic_now(), action); });

  const Values values{{passes[0].value, passes[used - 1].value}};
  device_.side_by_side(used, [&](int i) { find_action_gradient(i, batch, values); });
  const Matrix dq_da = shards_[batch.shard].dq_da.top(rows);
  if (device_.is_wide()) {
    device_.for_each(rows, dq_da.cols,
                     [dq_da, values, weight = batch.weight, first = passes[0].dq_da,
                      second = passes[used - 1].dq_da](int r, int c) {
                       dq_da(r, c) =
                           weight[r] > 0 ? (values.smaller(r) == 0 ? first : second)(r, c) : 0;
                     });
    return {values, dq_da};
  }
  device_.fill(dq_da, 0);
  for (const Pass& pass : std::span(passes).first(used)) {
    device_.for_each(pass.dq_da.rows, [dq_da, found = pass.dq_da, own = pass.own_rows](int k) {
      if (k < *own.count) copy_row(found.row(k), dq_da.cols, dq_da.row(own.rows[k]));
    });
  }
  return {values, dq_da};
}

/// Each row goes back through just the critic that valued it, which halves SAC's work here. To a
/// wide device, picking them costs more than that.
void TwinCritics::find_action_gradient(int twin, const Batch& batch, Values values) {
  Pass& pass = shards_[batch.shard].passes[twin];
  const RowList own = device_.is_wide() ? RowList() : pass.own_rows;
  const Matrix d_output = pass.d_output.top(batch.trained_rows);
  if (own.rows != nullptr) {
    device_.once([=, weight = batch.weight] {
      int count = 0;
      for (int r = 0; r < d_output.rows; ++r) {
        own.rows[count] = r;
        // No branches: which critic is smaller cannot be predicted.
        count += static_cast<int>(values.smaller(r) == twin) & static_cast<int>(weight[r] > 0);
      }
      *own.count = count;
    });
  }
  has_atoms() ? atoms_.mean_gradient(pass.reading, own, d_output) : device_.fill(d_output, 1);
  pass.dq_da = twins_[twin].network.side_gradient(own, d_output, pass.workspace);
}

void TwinCritics::track(double tau) {
  const InStage critics(learner_.stage_listener, Stage::kCritics);
  device_.side_by_side(2, [&](int i) { twins_[i].target.track(twins_[i].network, tau); });
}

const float* TwinCritics::estimate(ConstMatrix input, ConstMatrix action) {
  auto& [max_size, passes, scratch] = shards_.front();
  for (int i = 0; i < 2; ++i) value_by(twins_[i].network, passes[i], {input}, action);
  const Values q{{passes[0].value, passes[1].value}};
  device_.once([q, smaller = scratch.data] { *smaller = q[0]; });
  return scratch.data;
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
