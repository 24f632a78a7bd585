#pragma once

#include <optional>

#include "alula/trainer.h"
#include "policy/action_bounds.h"
#include "tasks/env_buffers.h"

namespace alula {

/// Asks a teacher, a function or a policy, what it would do in the last `envs` environments.
class Teaching {
 public:
  Teaching(Teacher function, std::optional<Policy> policy, const EnvSpec& spec, int envs);
  Teaching(const Teaching&) = delete;
  Teaching& operator=(const Teaching&) = delete;

  bool has_teacher() const { return function_ || policy_; }
  const Teacher& function() const { return function_; }
  const std::optional<Policy>& policy() const { return policy_; }

  /// Unit actions. The arguments cover all environments; `previous_action` is what was done.
  ConstMatrix label(const EnvBuffers& now, std::span<const std::uint8_t> starts,
                    ConstMatrix previous_action);

  void list_state(StateList& state);

 private:
  void ask_policy(const Policy& policy, PolicyState& state, const TeacherInput& input,
                  ConstMatrix previous_action);

  Teacher function_;
  std::optional<Policy> policy_;
  std::optional<PolicyState> policy_state_;
  int envs_;
  ActionBounds bounds_;
  std::vector<float> action_values_;
  Matrix action_;
  std::vector<float> unit_values_;
};

}  // namespace alula
