#include "train/sizing.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "algorithms/agent.h"
#include "alula/errors.h"
#include "core/machine.h"
#include "core/parallel.h"

namespace alula {
namespace {

/// Rows are counted in ints.
constexpr double kMostRows = 0x1p30;

struct Part {
  const char* name;
  const char* keys;
  double rows;
  double bytes;
};

double rollout_rows(const Settings& settings, const Problem& problem) {
  return static_cast<double>(settings.n_steps) * problem.envs;
}

/// The rows of one of the critic's passes.
double batch_rows(const Settings& settings, const Problem& problem) {
  const double length = settings.is_recurrent() ? settings.sequence_length : 1;
  if (settings.algorithm == "ppo") {
    return std::min(std::max<double>(settings.batch_size, length), rollout_rows(settings, problem));
  }
  return std::max(settings.batch_size, settings.actor_batch_size) *
         (settings.is_recurrent() ? length + 1 : 1);
}

/// The floats in one row of a workspace, with its share of the batch.
double floats_per_row(const NetworkShape& shape) {
  const double per_dense =
      1 + (shape.layer_norm ? 1 : 0) + (slope_needs_input(shape.activation) ? 1 : 0);
  double floats = 3.0 * shape.inputs + 8.0 * (shape.outputs + shape.side_inputs);
  double widest = 0;
  for (const std::vector<int>* widths : {&shape.encoder, &shape.gru, &shape.hidden}) {
    for (const double width : *widths) {
      floats += width * (widths == &shape.gru ? 9 : per_dense);
      widest = std::max(widest, width);
    }
  }
  return floats + 2 * widest;
}

std::array<Part, 4> parts_of(const Settings& settings, const Problem& problem) {
  const NetworkShape actor = actor_shape(settings, problem);
  const NetworkShape critic = critic_shape(settings, problem);
  const double agents = problem.agents;
  const bool is_ppo = settings.algorithm == "ppo";
  const double twins = is_ppo ? 1 : 2;
  const double batch = batch_rows(settings, problem);
  const double row = agents * floats_per_row(actor) + floats_per_row(critic);
  // Only PPO runs its critic while collecting; the others just hold its observations.
  const double collecting = is_ppo ? row : floats_per_row(actor) + 4.0 * problem.critic_observation;

  Part experience{};
  if (is_ppo) {
    const double rows = rollout_rows(settings, problem);
    const double memory = (agents * std::accumulate(actor.gru.begin(), actor.gru.end(), 0) +
                           std::accumulate(critic.gru.begin(), critic.gru.end(), 0)) /
                          std::min(settings.sequence_length, settings.n_steps);
    const double floats =
        agents * (actor.inputs + 3.0 * problem.action) + critic.inputs + memory + 7;
    experience = {"rollout", "n_steps or n_envs", rows * agents, 4 * rows * floats};
  } else {
    const double rows = static_cast<double>(settings.buffer_size) + 2.0 * problem.envs;
    const double floats = (problem.shares_observation ? 0.0 : problem.actor_observation) +
                          problem.critic_observation + problem.action + 1;
    experience = {"replay buffer", "buffer_size", rows, rows * (4 * floats + 5)};
  }
  // Weights, gradient, two moments and a target or a snapshot.
  const double weights = 5 * (actor.parameter_count() + twins * critic.parameter_count());
  return {experience,
          {"networks", "the layers' widths", 0, 4 * weights},
          {"batches", "batch_size or sequence_length", batch * agents, 4 * batch * twins * row},
          {"environments", "n_envs", problem.envs * agents, 4 * collecting * problem.envs}};
}

}  // namespace

Problem make_problem(const Settings& settings, const EnvSpec& spec) {
  const bool has_privileged = spec.privileged_size > 0;
  const bool actor_is_privileged = settings.actor_observation == "privileged";
  if (spec.agents > 1 && settings.algorithm != "ppo") {
    throw ConfigError(fmt::format("this task has {} agents, which {} cannot train; use ppo",
                                  spec.agents, settings.algorithm));
  }
  if (actor_is_privileged && (!has_privileged || spec.agents > 1)) {
    throw ConfigError(
        "actor_observation = \"privileged\" needs a task with a privileged observation and one "
        "agent");
  }
  return {
      .envs = settings.n_envs,
      .agents = spec.agents,
      .actor_observation = actor_is_privileged ? spec.privileged_size : spec.observation_size,
      .critic_observation =
          has_privileged ? spec.privileged_size : spec.agents * spec.observation_size,
      .action = static_cast<int>(spec.action_low.size()),
      .shares_observation = actor_is_privileged || (!has_privileged && spec.agents == 1),
  };
}

double estimate_memory(const Settings& settings, const Problem& problem) {
  double bytes = 0;
  for (const Part& part : parts_of(settings, problem)) bytes += part.bytes;
  return bytes;
}

void check_memory(const Settings& settings, const Problem& problem) {
  const auto parts = parts_of(settings, problem);
  const double needed = estimate_memory(settings, problem);
  const double available = available_memory();
  if (needed > available) {
    const Part& largest = *std::max_element(
        parts.begin(), parts.end(), [](const Part& a, const Part& b) { return a.bytes < b.bytes; });
    throw ConfigError(fmt::format(
        "this run needs about {:.1f} GB of memory, {:.1f} GB of it for the {}, but the machine has "
        "{:.1f} GB; lower {}",
        needed / 1e9, largest.bytes / 1e9, largest.name, available / 1e9, largest.keys));
  }
  for (const Part& part : parts) {
    if (part.rows <= kMostRows) continue;
    throw ConfigError(
        fmt::format("the {} would have {:.0f} rows, but the limit is {:.0f}; lower {}", part.name,
                    part.rows, kMostRows, part.keys));
  }
}

int choose_threads(const Settings& settings, const Problem& problem) {
  if (settings.threads > 0) return settings.threads;
  // Two threads each take a network. Further pairs split its products, which pays much later.
  constexpr double kWorkPerFurtherPair = 30.0 * kMultiplyAddsPerShare;
  const double work =
      batch_rows(settings, problem) * critic_shape(settings, problem).parameter_count();
  if (work < kMultiplyAddsPerShare) return 1;
  const double wanted = 2 * (1 + std::floor(work / kWorkPerFurtherPair));
  return static_cast<int>(std::min<double>(wanted, available_cores()));
}

}  // namespace alula
