#include "mcu/simulator.h"

namespace alula::mcu {

Simulator::Simulator(const Recipe& recipe, SlicedDevice& device, Arena& memory)
    : recipe_(recipe),
      equations_(recipe.equations),
      device_(device),
      random_(recipe.settings.seed, "episodes"),
      difficulty_(recipe.settings.difficulty_after(0)),
      state_(memory.matrix(recipe.problem.envs, equations_.rows)),
      seen_(memory.matrix(state_.rows, recipe.row_size())),
      successors_(memory.matrix(state_.rows, recipe.row_size())),
      action_(memory.matrix(state_.rows, recipe.problem.action)),
      previous_action_(memory.matrix(state_.rows, recipe.problem.action)),
      slots_(memory.array<float>(equations_.slots)),
      reward_(memory.array<float>(state_.rows)),
      outcome_(memory.array<Outcome>(state_.rows)),
      starts_(memory.array<std::uint8_t>(state_.rows)),
      active_(memory.array<std::uint8_t>(state_.rows)) {}

void Simulator::start() {
  std::ranges::fill(active_, 1);
  for (int env = 0; env < state_.rows; ++env) begin_episode(env);
}

void Simulator::begin_episode(int env) {
  const ConstMatrix all(equations_.starts.data(),
                        static_cast<int>(equations_.starts.size()) / state_.cols, state_.cols);
  const int easier = equations_.easier_starts;
  // Those of about the present difficulty.
  const int reach = ceil_div(easier, 3);
  const int which = difficulty_ < 1
                        ? static_cast<int>(difficulty_ * static_cast<float>(easier - reach)) +
                              random_.below(reach)
                        : easier + random_.below(all.rows - easier);
  copy_row(all.row(which), state_.cols, state_.row(env));
  const std::uint64_t key = random_.bits();
  std::memcpy(&state_(env, state_.cols - trace::StateRows::kOwnRows), &key, sizeof(key));
  observe(env, seen_);
  fill(previous_action_.row_range(env, 1), 0);
  starts_[env] = 1;
}

void Simulator::observe(int env, Matrix into) {
  trace::run_instance(
      equations_.observe, slots_.data(), 1,
      [state = state_.row(env)](int /*port*/, int row) { return state[row]; },
      [seen = into.row(env)](int /*port*/, int row, float value) { seen[row] = value; });
}

void Simulator::step_instance(int env) {
  float* state = state_.row(env);
  std::array<float, trace::kStepOutputs> output{};
  trace::run_instance(
      equations_.step, slots_.data(), 1,
      [&](int port, int row) {
        return port == trace::kState ? state[row] : recipe_.to_bounds(action_(env, row), row);
      },
      [&](int port, int row, float value) {
        (port == trace::kState ? state : output.data())[row] = value;
      });
  reward_[env] = output[trace::kReward];
  outcome_[env] = output[trace::kTruncated] != 0 ? Outcome::kTruncated : Outcome::kRunning;
  if (output[trace::kTerminated] != 0) outcome_[env] = Outcome::kTerminated;
  observe(env, successors_);
}

void Simulator::step(Learner& learner) {
  set_difficulty(recipe_.settings.difficulty_after(learner.steps));
  const Observations now{{recipe_.for_actor(seen_), previous_action_, starts_},
                         {recipe_.for_critic(seen_), previous_action_, starts_},
                         active_,
                         {}};
  learner.act(0, now, action_);
  for (int env = 0; env < state_.rows; ++env) {
    step_instance(env);
    device_.pause();
  }
  learner.record(0, {now, action_, reward_, outcome_, recipe_.for_actor(successors_),
                     recipe_.for_critic(successors_), OutcomeCounts(outcome_)});
  learner.end_steps(state_.rows);
  std::swap(seen_, successors_);
  std::swap(action_, previous_action_);
  for (int env = 0; env < state_.rows; ++env) {
    starts_[env] = 0;
    if (outcome_[env] == Outcome::kRunning) continue;
    begin_episode(env);
    device_.pause();
  }
}

void Simulator::step_back(const Step& step) {
  for (int env = 0; env < state_.rows; ++env) {
    const auto at = [first = env * state_.stride](auto tape, int row) -> auto& {
      return tape.data[first + row];
    };
    trace::step_instance_back(equations_.backward, slots_.data(), 1, step, env, at);
    device_.pause();
  }
}

}  // namespace alula::mcu
