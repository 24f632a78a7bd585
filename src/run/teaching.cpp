#include "run/teaching.h"

#include "alula/errors.h"
#include "ops/cpu/cpu_device.h"
#include "run/env_checks.h"

namespace alula {

Teaching::Teaching(Teacher function, std::optional<Policy> policy, const EnvSpec& spec, int envs)
    : function_(std::move(function)),
      policy_(std::move(policy)),
      envs_(envs),
      bounds_(spec),
      action_values_(spec.action_low.size() * envs * spec.agents),
      action_(action_values_.data(), envs * spec.agents, bounds_.size()),
      unit_values_(static_cast<std::size_t>(action_.rows) * bounds_.unit_size()) {
  if (!policy_) return;
  check_fit(policy_->data(), spec, "the teacher");
  if (envs > 0) policy_state_.emplace(*policy_, action_.rows);
}

ConstMatrix Teaching::label(const EnvBuffers& now, std::span<const std::uint8_t> starts,
                            ConstMatrix previous_action) {
  if (envs_ == 0) return {};
  const auto last_rows = [&](const std::vector<float>& all) {
    return std::span(all).last(all.size() / starts.size() * envs_);
  };
  const TeacherInput input{last_rows(now.observation), last_rows(now.privileged),
                           starts.last(envs_)};
  if (policy_ && policy_state_) {
    ask_policy(*policy_, *policy_state_, input,
               previous_action.row_range(previous_action.rows - action_.rows, action_.rows));
  } else {
    function_(input, action_.flat());
  }
  if (!all_finite(action_.flat())) {
    throw TrainingError("the teacher gave an action that is not finite");
  }
  const Matrix unit(unit_values_.data(), action_.rows, bounds_.unit_size());
  bounds_.to_unit(action_, unit);
  return unit;
}

void Teaching::ask_policy(const Policy& policy, PolicyState& state, const TeacherInput& input,
                          ConstMatrix previous_action) {
  const PolicyData& data = policy.data();
  // The teacher must remember what was done, which is not always what it advised.
  if (data.previous_action) {
    const Matrix memory(state.memory().data(), action_.rows, data.memory_size());
    copy(previous_action, memory.col_range(1, previous_action.cols));
  }
  const int agents = action_.rows / envs_;
  for (int row = 0; row < action_.rows; ++row) {
    if (input.episode_start[row / agents] != 0) state.reset(row);
  }
  policy.act(data.sees_privileged ? input.privileged : input.observation, action_.flat(), state);
}

void Teaching::list_state(StateList& state) {
  if (policy_state_) state.add("memory", policy_state_->memory());
}

}  // namespace alula
