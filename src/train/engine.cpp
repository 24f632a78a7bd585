#include "train/engine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "algorithms/imitation.h"
#include "algorithms/ppo.h"
#include "algorithms/sac.h"
#include "algorithms/td3.h"
#include "alula/errors.h"
#include "core/float_mode.h"
#include "core/key_error.h"
#include "core/parallel.h"
#include "kernels/bf16.h"
#include "kernels/blas.h"
#include "kernels/elementwise.h"
#include "kernels/target.h"
#include "policy/actor_arrays.h"
#include "tasks/registry.h"
#include "train/collector.h"
#include "train/env_checks.h"
#include "train/fine_tune.h"
#include "train/run_folder.h"
#include "train/sizing.h"

namespace alula {
namespace {

std::optional<Policy> load_if_named(const std::optional<std::string>& path) {
  if (!path || path->empty()) return std::nullopt;
  return load_policy(*path);
}

Config resolve_with(Config config, Env* own_env) {
  if (own_env == nullptr) return config.resolved();
  check_spec(*own_env);
  if (config.n_envs.value_or(own_env->size()) != own_env->size()) {
    throw ConfigError(fmt::format("n_envs is {}, but the environment has {} instances",
                                  config.n_envs.value_or(0), own_env->size()));
  }
  config.n_envs = own_env->size();
  if (!config.task) config.task = own_env->spec().name;
  config = resolve_for_own_env(config);
  for (const auto& [key, value] : config.env) own_env->set_parameter(key, value);
  return config;
}

/// Such a run trains, but seldom as was meant.
bool loses_episode_starts(const Settings& settings, const Parameters& task) {
  const auto length = task.find("episode_steps");
  return settings.algorithm != "ppo" && settings.windows_from_start && settings.is_recurrent() &&
         length != task.end() && settings.buffer_size < settings.steps &&
         static_cast<double>(settings.buffer_size) < settings.n_envs * as_number(length->second);
}

/// The standard one says only its own name.
struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return kOutOfMemory; }
};

Problem checked_problem(const Settings& settings, const EnvSpec& spec) {
  const Problem problem = make_problem(settings, spec);
  check_memory(settings, problem);
  return problem;
}

std::vector<float> to_unit(const EnvSpec& spec, std::span<const float> action) {
  std::vector<float> unit(action.begin(), action.end());
  const Matrix row(unit.data(), 1, static_cast<int>(unit.size()));
  ActionBounds(spec.action_low, spec.action_high).to_unit(row, row);
  return unit;
}

Teaching make_teaching(EngineParts& given, const Settings& settings, const EnvSpec& spec) {
  if (given.teacher && given.teacher_policy) {
    throw ConfigError("there are two teachers, a file and a function; give one");
  }
  const bool has_teacher = given.teacher || given.teacher_policy;
  if (has_teacher && settings.algorithm != "ppo") {
    throw ConfigError(fmt::format("{} cannot learn from a teacher; use ppo", settings.algorithm));
  }
  return {std::move(given.teacher), std::move(given.teacher_policy), spec,
          has_teacher ? count_imitation_envs(settings, settings.n_envs) : 0};
}

std::unique_ptr<Algorithm> make_algorithm(Agent& agent, int imitation_envs) {
  if (agent.settings.algorithm == "sac") return make_sac(agent);
  if (agent.settings.algorithm == "td3") return make_td3(agent);
  return make_ppo(agent, imitation_envs);
}

std::string what_delays_updates(const Settings& settings, std::int64_t steps) {
  if (settings.algorithm == "ppo") {
    return fmt::format("'n_steps': a rollout is {} steps in each of {} environments",
                       settings.n_steps, settings.n_envs);
  }
  if (steps <= settings.learning_starts) {
    return fmt::format("'learning_starts', which is {}", settings.learning_starts);
  }
  if (steps <= std::min(settings.critic_learning_starts, settings.actor_learning_starts)) {
    return "'critic_learning_starts' and 'actor_learning_starts'";
  }
  return fmt::format("'train_freq', which is {}", settings.train_freq);
}

}  // namespace

struct Engine::Parts {
  Parts(EngineParts& given, const Settings& settings, const Problem& problem)
      : agent(settings, problem, to_unit(given.env->spec(), given.env->spec().rest_action)),
        env(std::move(given.env)),
        teaching(make_teaching(given, settings, env->spec())),
        collector(*env, agent, teaching) {}

  Agent agent;
  std::unique_ptr<Env> env;
  Teaching teaching;
  Collector collector;
  std::unique_ptr<Algorithm> algorithm;
  std::unique_ptr<ThreadPool> pool;
};

Engine::Engine(EngineParts parts) try
    : is_built_in_task_(parts.env == nullptr),
      changed_parameters_(std::move(parts.changed_parameters)) {
  kernels::use_simd_target_from_environment();
  std::optional<Policy> initial_policy;
  if (!parts.is_resumed) {
    initial_policy = load_if_named(parts.config.initial_policy);
    if (!parts.teacher_policy) parts.teacher_policy = load_if_named(parts.config.teacher);
  }
  if (initial_policy) adopt_architecture(initial_policy->data(), parts.config);
  config_ = resolve_with(std::move(parts.config), parts.env.get());
  settings_ = make_settings(config_);
  fit_settings_to_machine(parts.is_resumed);
  if (is_built_in_task_ && loses_episode_starts(settings_, config_.env)) {
    add_setup_warning(
        "buffer_size holds less than an episode of each environment, so windows_from_start cannot "
        "always be kept");
  }

  const auto make_envs = [&](int count) {
    return make_task(settings_.task, count, config_.env, TaskMode::kTraining);
  };
  const Problem problem =
      checked_problem(settings_, parts.env ? parts.env->spec() : make_envs(1)->spec());
  if (!parts.env) parts.env = make_envs(settings_.n_envs);
  parts_ = std::make_unique<Parts>(parts, settings_, problem);
  if (initial_policy) start_from(initial_policy->data(), spec(), parts_->agent);
  parts_->algorithm = make_algorithm(parts_->agent, parts_->teaching.envs());
  set_threads(settings_.threads);
} catch (const std::bad_alloc&) {
  throw OutOfMemory();
}

/// The configuration keeps what was asked for, so that a run can move between machines.
void Engine::fit_settings_to_machine(bool is_resumed) {
  if (settings_.blas && !kernels::has_blas()) {
    if (!is_resumed) {
      throw KeyError({"blas"},
                     "'blas' needs a build with a CBLAS; configure it with -DALULA_BLAS=ON");
    }
    settings_.blas = false;
    add_setup_warning("this build has no CBLAS, so the run goes on without 'blas'");
  }
  if (settings_.precision != "fp32" && !kernels::should_use_bf16()) {
    settings_.precision = "fp32";
    add_setup_warning(
        fmt::format("this CPU has no native bf16 products on {}, so training runs in fp32",
                    kernels::simd_target()));
  }
}

Engine::~Engine() = default;

bool Engine::advance_to(std::int64_t step, const std::function<bool()>& should_stop) {
  Algorithm& algorithm = *parts_->algorithm;
  goal_ = step;
  const ThreadPool::Scope scope(*parts_->pool);
  const StageTimes::Scope timing(settings_.profile ? &stage_times_ : nullptr);
  while (algorithm.is_update_due() || steps() < step) {
    if (should_stop && should_stop()) return false;
    if (algorithm.is_update_due()) {
      const FloatMode mode = FloatMode::flush_to_zero();
      algorithm.update();
    } else {
      parts_->collector.step(algorithm);
    }
  }
  return true;
}

std::int64_t Engine::goal_after(std::int64_t steps) const {
  if (steps < 0 ||
      static_cast<double>(steps) + static_cast<double>(this->steps()) >= kLargestCount) {
    throw ConfigError(fmt::format("cannot train for {} more steps", steps));
  }
  const std::int64_t overshoot = this->steps() - goal_;
  return steps + (overshoot >= 0 && overshoot < settings_.n_envs ? goal_ : this->steps());
}

void Engine::set_total_steps(std::int64_t steps) { config_.steps = settings_.steps = steps; }

void Engine::set_threads(int threads) {
  config_.threads = settings_.threads = threads;
  parts_->pool = std::make_unique<ThreadPool>(choose_threads(settings_, parts_->agent.problem));
}

std::int64_t Engine::steps() const { return parts_->agent.steps; }
const EnvSpec& Engine::spec() const { return parts_->env->spec(); }
const std::optional<Policy>& Engine::teacher_policy() const { return parts_->teaching.policy(); }
bool Engine::has_teacher() const { return parts_->teaching.has_teacher(); }

std::string Engine::result_warning() const {
  std::set<std::string> warnings = result_warnings_;
  if (steps() >= settings_.steps && !parts_->algorithm->has_updated()) {
    warnings.insert(fmt::format(
        "no update was made in {} steps, so the policy has learnt nothing; train for longer, or "
        "lower {}",
        steps(), what_delays_updates(settings_, steps())));
  }
  return fmt::format("{}", fmt::join(warnings, ". Also, "));
}

std::string Engine::setup_warning() const {
  return fmt::format("{}", fmt::join(setup_warnings_, ". Also, "));
}

Metrics Engine::take_metrics() {
  Metrics metrics = parts_->agent.stats.take();
  parts_->collector.take_task_metrics(metrics);
  if (!settings_.profile) return metrics;
  for (std::size_t i = 0; i < kStageNames.size(); ++i) {
    metrics[fmt::format("time/{}", kStageNames.at(i))] = stage_times_.seconds().at(i);
  }
  return metrics;
}

Policy Engine::policy() const {
  const Agent& agent = parts_->agent;
  if (!kernels::all_finite(agent.actor.parameters())) {
    throw TrainingError("the actor's weights have overflowed; try a lower learning_rate");
  }
  const EnvSpec& env = spec();
  PolicyData data;
  store_normalizer(agent.actor_input, data);
  store_weights(agent.actor, agent.problem.action, data);
  data.previous_action = agent.actor_input.takes_previous_action();
  data.squash = settings_.algorithm == "ppo" ? Squash::kClip : Squash::kTanh;
  data.action_low = env.action_low;
  data.action_high = env.action_high;
  data.sees_privileged = settings_.actor_observation == "privileged";
  data.observation_names = data.sees_privileged ? env.privileged_names : env.observation_names;
  data.action_names = env.action_names;
  data.control_rate_hz = env.control_rate_hz;
  data.task = settings_.task;
  data.is_built_in_task = is_built_in_task_;
  data.env = config_.env;
  data.algorithm = settings_.algorithm;
  data.seed = settings_.seed;
  data.steps = steps();
  data.metadata = env.metadata;
  return Policy(std::move(data));
}

float Engine::value(std::span<const float> observation, std::span<const float> action) const {
  const Agent& agent = parts_->agent;
  const Problem& problem = agent.problem;
  const int action_size = settings_.algorithm == "ppo" ? 0 : problem.action;
  if (std::ssize(observation) != problem.critic_observation || std::ssize(action) != action_size) {
    throw ConfigError(
        fmt::format("the critic of {} takes {} observation and {} action elements, not {} and {}",
                    settings_.algorithm, problem.critic_observation, action_size,
                    observation.size(), action.size()));
  }
  if (!kernels::all_finite(observation) || !kernels::all_finite(action)) {
    throw ConfigError("the critic's input must be finite");
  }
  const std::vector<float> unit_action = to_unit(spec(), action);
  const MatrixBuffer no_previous_action(1, problem.agents * problem.action);
  MatrixBuffer scratch(1, agent.critic_input.size());
  const ConstMatrix input =
      agent.critic_input.encode({observation.data(), 1, problem.critic_observation},
                                no_previous_action.view(), scratch.view());
  return parts_->algorithm->value(input, {unit_action.data(), 1, action_size}) /
         agent.reward_factor();
}

void Engine::set_env_parameter(const std::string& key, const Parameter& value) {
  Config changed = config_;
  changed.env = overlay(changed.env, {{key, value}});
  if (is_built_in_task_) changed = changed.resolved();
  parts_->env->set_parameter(key, value);
  config_.env = std::move(changed.env);
  if (std::ranges::count(changed_parameters_, key) == 0) changed_parameters_.push_back(key);
}

void Engine::restart_episodes() { parts_->agent.wants_new_episodes = true; }

void Engine::list_state(StateList& state) {
  state.add("goal", goal_);
  state.require_range(0, kLargestCount);
  parts_->agent.list_state(state);
  parts_->algorithm->list_state(state);
  state.add("collector", parts_->collector);
  state.add("teacher", parts_->teaching);
  state.add("env", *parts_->env);
}

void Engine::finish_restoring(bool env_was_restored) {
  if (!env_was_restored) restart_episodes();
}

}  // namespace alula
