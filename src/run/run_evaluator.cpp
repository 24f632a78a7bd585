#include "run/run_evaluator.h"

#include "alula/errors.h"
#include "policy/policy_data.h"
#include "run/env_checks.h"
#include "run/evaluation.h"
#include "run/trainer_impl.h"

namespace alula {
namespace {

Metrics metrics_of(const Evaluation& result) {
  Metrics metrics = {{kMeanReturnMetric, result.mean_return},
                     {"eval/std_return", result.std_return},
                     {"eval/mean_length", result.mean_length},
                     {"eval/terminated_share", result.terminated_share}};
  for (const auto& [name, value] : result.metrics) metrics.emplace("eval/" + name, value);
  return metrics;
}

}  // namespace

RunEvaluator::RunEvaluator(const Trainer& trainer,
                           const std::function<std::unique_ptr<Env>()>& make_env)
    : episodes_(make_env || trainer.impl().is_built_in_task
                    ? trainer.impl().settings().eval_episodes
                    : 0),
      seed_(
          Random(static_cast<std::uint64_t>(trainer.impl().settings().seed), "evaluation").bits()) {
  if (!is_enabled() || !make_env) return;
  env_ = make_env();
  if (!env_) throw ConfigError("no environment was made for evaluation");
  check_spec(*env_);
  check_fit(trainer.policy().data(), env_->spec(),
            "the environment for evaluation does not fit: the policy");
  apply(trainer.config().env);
}

std::optional<Metrics> RunEvaluator::measure(const Policy& policy,
                                             const std::function<bool()>& should_stop) {
  const std::unique_ptr<Env> task = env_ ? nullptr : make_evaluation_task(policy, episodes_);
  if (env_) apply(policy.data().env);
  const std::optional<Evaluation> result =
      evaluate_until(policy, env_ ? *env_ : *task, episodes_, seed_, should_stop, Endless::kCut);
  if (!result) return std::nullopt;
  return metrics_of(*result);
}

void RunEvaluator::apply(const Parameters& parameters) {
  for (const auto& [key, value] : parameters) {
    const auto found = applied_.find(key);
    if (found != applied_.end() && found->second == value) continue;
    env_->set_parameter(key, value);
    applied_[key] = value;
  }
}

}  // namespace alula
