#include "run/demonstrations.h"

#include <algorithm>

#include "alula/errors.h"
#include "policy/action_bounds.h"

namespace alula {

int demonstration_slots(const detail::Demonstrations& shown, const EnvSpec& spec) {
  const std::size_t steps = shown.reward.size();
  if (shown.observation.size() != 2 * steps * spec.observation_size ||
      shown.privileged.size() != 2 * steps * spec.privileged_size ||
      shown.action.size() != steps * spec.action_low.size() || shown.terminated.size() != steps ||
      shown.ended.size() != steps) {
    throw ConfigError("the demonstrations do not have the environment's sizes");
  }
  return rows_of(static_cast<double>(steps + std::ranges::count(shown.ended, 1)), 1);
}

void show_demonstrations(const detail::Demonstrations& shown, const EnvSpec& spec, Learner& learner,
                         Staging& staging) {
  // Each is a step of the first environment, which the others skip.
  const Problem& problem = learner.problem;
  const int envs = problem.envs;
  const auto rows = [envs](int width) { return std::vector<float>(std::size_t{1} * envs * width); };
  std::array actor_rows = {rows(problem.actor_observation), rows(problem.actor_observation)};
  std::array critic_rows = {rows(problem.critic_observation), rows(problem.critic_observation)};
  std::vector<float> action = rows(problem.action);
  std::vector<float> reward = rows(1);
  std::vector<Outcome> outcome(envs, Outcome::kSkipped);
  std::vector<std::uint8_t> starts(envs, 1);
  std::vector<std::uint8_t> active(envs, 1);
  const ActionBounds bounds(spec);
  const bool actor_is_privileged = learner.settings.actor_observation == "privileged";

  for (std::size_t step = 0; step < shown.reward.size(); ++step) {
    staging.begin();
    const auto send = [&](bool is_privileged, int next, std::array<std::vector<float>, 2>& to) {
      const int width = is_privileged ? spec.privileged_size : spec.observation_size;
      const std::span<const float> all = is_privileged ? shown.privileged : shown.observation;
      std::copy_n(&all[(2 * step + next) * width], width, to.at(next).begin());
      return staging.send(ConstMatrix(to.at(next).data(), envs, width));
    };
    bounds.to_unit({&shown.action[step * bounds.size()], 1, bounds.size()},
                   {action.data(), 1, problem.action});
    reward[0] = shown.reward[step];
    outcome[0] = shown.ended[step] != 0 ? Outcome::kTruncated : Outcome::kRunning;
    if (shown.terminated[step] != 0) outcome[0] = Outcome::kTerminated;
    const std::span<const std::uint8_t> sent_starts = staging.send(std::span(starts));
    learner.demonstrate({{{send(actor_is_privileged, 0, actor_rows), {}, sent_starts},
                          {send(spec.privileged_size > 0, 0, critic_rows), {}, sent_starts},
                          staging.send(std::span(active)),
                          {}},
                         staging.send(ConstMatrix(action.data(), envs, problem.action)),
                         staging.send(std::span(reward)),
                         staging.send(std::span(outcome)),
                         send(actor_is_privileged, 1, actor_rows),
                         send(spec.privileged_size > 0, 1, critic_rows),
                         OutcomeCounts()});
    starts[0] = shown.ended[step];
  }
}

}  // namespace alula
