#include "run/sizing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "alula/detail/bindings.h"
#include "alula/errors.h"
#include "core/key_error.h"
#include "os/machine.h"
#include "policy/action_bounds.h"
#include "policy/backend.h"

namespace alula {
namespace {

/// What each Arena::Use is called, and the keys that size it.
constexpr std::array<std::pair<const char*, const char*>, Arena::kUseCount> kUses = {{
    {"networks", "the layers' widths"},
    {"batches", "batch_size or sequence_length"},
    {"environments", "n_envs"},
    {"replay buffer", "buffer_size"},
    {"rollout", "n_steps or n_envs"},
}};

/// Throws `complaint`, with an algorithm that can, unless this one has the ability.
void require(const Settings& settings, bool Algorithm::*ability, const std::string& complaint) {
  if (find_algorithm(settings.algorithm)->*ability) return;
  const auto able = std::ranges::find_if(algorithms(), [&](auto* each) { return each->*ability; });
  throw ConfigError(fmt::format("{}; use {}", complaint, (*able)->name));
}

int count_imitation_envs(const Settings& settings, int envs) {
  require(settings, &Algorithm::takes_teacher,
          fmt::format("{} cannot learn from a teacher", settings.algorithm));
  const double fraction = settings.imitation_fraction;
  const auto count = static_cast<int>(std::lround(fraction * envs));
  if ((count == 0 && fraction > 0) || (count == envs && fraction < 1)) {
    throw ConfigError(fmt::format(
        "imitation_fraction leaves none of the {} environments{} for {}; raise n_envs or change "
        "the fraction",
        envs, envs < settings.n_envs ? " of a shard" : "", count == 0 ? "imitation" : "PPO"));
  }
  return count;
}

}  // namespace

Problem make_problem(const Settings& settings, const EnvSpec& spec, bool has_teacher) {
  const bool actor_is_privileged = settings.actor_observation == "privileged";
  const bool has_critic = !find_algorithm(settings.algorithm)->needs_derivative;
  const bool has_privileged = spec.privileged_size > 0 && (has_critic || actor_is_privileged);
  if (spec.agents > 1) {
    require(settings, &Algorithm::trains_teams,
            fmt::format("this task has {} agents, which {} cannot train", spec.agents,
                        settings.algorithm));
  }
  if (spec.discrete_actions) {
    require(
        settings, &Algorithm::takes_discrete_actions,
        fmt::format("this task has discrete actions, which {} cannot learn", settings.algorithm));
  }
  const ActionBounds bounds(spec);
  const int groups = find_algorithm(settings.algorithm)->splits_envs ? settings.shards : 1;
  if (actor_is_privileged && (!has_privileged || spec.agents > 1)) {
    throw ConfigError(
        "actor_observation = \"privileged\" needs a task with a privileged observation and one "
        "agent");
  }
  return {
      .envs = settings.n_envs / groups,
      .agents = spec.agents,
      .actor_observation = actor_is_privileged ? spec.privileged_size : spec.observation_size,
      .critic_observation =
          has_privileged ? spec.privileged_size : spec.agents * spec.observation_size,
      .action = bounds.unit_size(),
      .discrete_elements = spec.discrete_actions ? bounds.size() : 0,
      .shares_observation = actor_is_privileged || (!has_privileged && spec.agents == 1),
      .imitation_envs = has_teacher ? count_imitation_envs(settings, settings.n_envs / groups) : 0,
      .groups = groups,
  };
}

Derivative* add_derivative(const Settings& settings, Env& env, Problem& problem) {
  if (!find_algorithm(settings.algorithm)->needs_derivative) return nullptr;
  auto* derivative = dynamic_cast<Derivative*>(&env);
  if (derivative == nullptr || !derivative->prepare({static_cast<float>(-settings.reward_scale),
                                                     static_cast<float>(settings.gamma),
                                                     settings.actor_observation == "privileged"})) {
    throw KeyError({"algorithm"},
                   fmt::format("{} needs the derivative of a task's step, and this task has none; "
                               "use ppo, sac or td3, or write the step in C++ over a number type, "
                               "as the manual's page on differentiable tasks shows",
                               settings.algorithm));
  }
  problem.tape_rows = derivative->tape_rows(problem.envs);
  return derivative;
}

void add_goals(const Settings& settings, Env& env, Problem& problem) {
  if (settings.n_sampled_goal == 0) return;
  auto* with_goals = dynamic_cast<detail::GoalEnv*>(&env);
  const auto [size, plain, privileged] =
      with_goals ? with_goals->goal_place() : detail::GoalEnv::Place();
  if (size == 0) {
    throw KeyError({"n_sampled_goal"},
                   "'n_sampled_goal' needs a Gymnasium environment with the method compute_reward, "
                   "and the arrays 'achieved_goal' and 'desired_goal' in its observation");
  }
  with_goals->sample_goals(settings.n_sampled_goal);
  problem.goals = {settings.n_sampled_goal, size,
                   settings.actor_observation == "privileged" ? privileged : plain,
                   env.spec().privileged_size > 0 ? privileged : plain};
}

void add_demonstrations(const Settings& settings, int slots, Problem& problem) {
  if (slots == 0) return;
  require(settings, &Algorithm::takes_demonstrations,
          fmt::format("{} cannot mix demonstrations into its batches, though it can start from a "
                      "policy that was cloned from them",
                      settings.algorithm));
  problem.demonstration_slots = slots;
}

RunSize::RunSize(const Settings& settings, const Problem& problem) {
  const Allocation allocation(learner_object_bytes(settings));
  Resources measuring = allocation.resources();
  const Learner& measured = *find_algorithm(settings.algorithm)->make(settings, problem, measuring);
  learner = measuring.memory;
  needs = learner.needs();
  // The collector holds observations and last observations, of this step and the next.
  needs[Arena::kEnvironments].bytes +=
      4.0 * sizeof(float) * problem.envs * problem.groups *
      (1.0 * problem.agents * (problem.actor_observation + problem.action) +
       (problem.shares_observation ? 0 : problem.critic_observation));
  for (const Arena::Need& need : needs) bytes += need.bytes;
  multiply_adds = static_cast<double>(measured.critic_model.size()) * measured.batch_rows;
  overlaps = settings.overlap;
  shards = settings.shards;
  refusal = measured.refusal;
}

void RunSize::check(const Backend& backend) const {
  // A checkpoint passes through the host, so that needs the room too.
  const double of_host = available_memory();
  const double available = backend.free_bytes ? std::min(backend.free_bytes(), of_host) : of_host;
  if (bytes > available) {
    const auto largest = std::ranges::max_element(needs, {}, &Arena::Need::bytes) - needs.begin();
    throw ConfigError(
        fmt::format("this run needs at least {:.1f} GB of memory, {:.1f} GB of it for the {}, but "
                    "the {} has {:.1f} GB{}; lower {}",
                    bytes / 1e9, needs.at(largest).bytes / 1e9, kUses.at(largest).first,
                    available < of_host ? "GPU" : "machine", available / 1e9,
                    available < of_host ? " free" : "", kUses.at(largest).second));
  }
  for (std::size_t use = 0; use < needs.size(); ++use) {
    if (needs[use].most_rows <= kMostRows) continue;
    throw ConfigError(fmt::format("the {} would have more than {} rows; lower {}", kUses[use].first,
                                  kMostRows, kUses[use].second));
  }
  if (refusal != nullptr) throw ConfigError(refusal);
}

int RunSize::useful_threads() const {
  // Two threads each take a network. Further pairs split its products, which pays much later.
  constexpr double kWorkPerFurtherPair = 30.0 * kMultiplyAddsPerShare;
  const bool is_small = multiply_adds < kMultiplyAddsPerShare * shards && !overlaps;
  const double wanted =
      shards * (is_small ? 1 : 2 * (1 + std::floor(multiply_adds / shards / kWorkPerFurtherPair)));
  return static_cast<int>(std::min<double>(wanted, available_cores()));
}

}  // namespace alula
