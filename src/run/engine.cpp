#include "run/engine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "alula/errors.h"
#include "config/layers.h"
#include "core/float_mode.h"
#include "core/key_error.h"
#include "core/matrix_state.h"
#include "ops/cpu/bf16.h"
#include "ops/cpu/blas.h"
#include "ops/cpu/cpu_device.h"
#include "ops/cpu/target.h"
#include "os/parallel.h"
#include "policy/actor_arrays.h"
#include "run/collector.h"
#include "run/env_checks.h"
#include "run/fine_tune.h"
#include "run/run_folder.h"
#include "run/sizing.h"
#include "tasks/registry.h"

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
  return settings.windows_from_start && settings.is_recurrent() && length != task.end() &&
         settings.buffer_size < settings.steps &&
         static_cast<double>(settings.buffer_size) < settings.n_envs * as_number(length->second);
}

/// The standard one says only its own name.
struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return kOutOfMemory; }
};

std::vector<float> to_unit(const EnvSpec& spec, std::span<const float> action) {
  std::vector<float> unit(action.begin(), action.end());
  const Matrix row(unit.data(), 1, static_cast<int>(unit.size()));
  ActionBounds(spec.action_low, spec.action_high).to_unit(row, row);
  return unit;
}

}  // namespace

Engine::Engine(EngineParts parts) try
    : is_built_in_task_(parts.env == nullptr),
      changed_parameters_(std::move(parts.changed_parameters)),
      env_(std::move(parts.env)),
      allocation_(kLearnerObjectBytes, parts.backend) {
  use_simd_target_from_environment();
  std::optional<Policy> initial_policy;
  if (!parts.is_resumed) {
    initial_policy = load_if_named(parts.config.initial_policy);
    if (!parts.teacher_policy) parts.teacher_policy = load_if_named(parts.config.teacher);
  }
  if (initial_policy) adopt_architecture(initial_policy->data(), parts.config);
  config_ = resolve_with(std::move(parts.config), env_.get());
  const Settings settings = settings_for_machine(parts.is_resumed);
  if (is_built_in_task_ && loses_episode_starts(settings, config_.env)) {
    add_setup_warning(
        "buffer_size holds less than an episode of each environment, so windows_from_start cannot "
        "always be kept");
  }

  build_learner(settings, parts);
  if (initial_policy) start_from(initial_policy->data(), spec(), config_, *learner_);
  set_threads(settings.threads);
} catch (const std::bad_alloc&) {
  throw OutOfMemory();
}

/// The configuration keeps what was asked for, so that a run can move between machines.
Settings Engine::settings_for_machine(bool is_resumed) {
  Settings settings = make_settings(config_);
  if (settings.blas && !has_blas()) {
    if (!is_resumed) {
      throw KeyError({"blas"},
                     "'blas' needs a build with a CBLAS; configure it with -DALULA_BLAS=ON");
    }
    settings.blas = false;
    add_setup_warning("this build has no CBLAS, so the run goes on without 'blas'");
  }
  if (settings.precision != "fp32" && !should_use_bf16()) {
    settings.precision = "fp32";
    add_setup_warning(fmt::format(
        "this CPU has no native bf16 products on {}, so training runs in fp32", simd_target()));
  }
  precision_ = settings.precision;
  return settings;
}

/// Nothing large is made until the run is known to fit.
void Engine::build_learner(const Settings& settings, EngineParts& parts) {
  if (parts.teacher && parts.teacher_policy) {
    throw ConfigError("there are two teachers, a file and a function; give one");
  }
  const auto make_envs = [&](int count) {
    return make_task(std::string(settings.task), count, config_.env, TaskMode::kTraining);
  };
  const Problem problem = make_problem(settings, env_ ? env_->spec() : make_envs(1)->spec(),
                                       parts.teacher || parts.teacher_policy);
  const RunSize size(settings, problem);
  size.check();
  useful_threads_ = size.useful_threads();
  if (!env_) env_ = make_envs(settings.n_envs);

  allocation_.allocate(size.learner);
  Resources resources = allocation_.resources();
  learner_ = find_algorithm(settings.algorithm)->make(settings, problem, resources);
  learner_->initialize(to_unit(spec(), spec().rest_action));
  if (settings.profile) learner_->stage_listener = StageTimes::listen;
  staging_ = std::make_unique<Staging>(parts.backend, problem);
  teaching_ = std::make_unique<Teaching>(std::move(parts.teacher), std::move(parts.teacher_policy),
                                         spec(), problem.imitation_envs);
  collector_ = std::make_unique<Collector>(*env_, *learner_, *teaching_, *staging_);
}

Engine::~Engine() = default;

bool Engine::advance_to(std::int64_t step, const std::function<bool()>& should_stop) {
  goal_ = step;
  const ThreadPool::Scope scope(*pool_);
  const StageTimes::Scope timing(stage_times_);
  while (learner_->is_update_due() || steps() < step) {
    if (should_stop && should_stop()) return false;
    learner_->is_update_due() ? update() : collector_->step();
  }
  return true;
}

void Engine::update() {
  const FloatMode mode = FloatMode::flush_to_zero();
  learner_->update();
  if (const Fault fault = learner_->take_fault()) {
    throw TrainingError(
        fmt::format("{}'s {} is not finite; try a lower learning_rate or reward_scale, or "
                    "normalize_observations",
                    fault.subject, fault.number));
  }
}

std::int64_t Engine::goal_after(std::int64_t steps) const {
  if (steps < 0 ||
      static_cast<double>(steps) + static_cast<double>(this->steps()) >= kLargestCount) {
    throw ConfigError(fmt::format("cannot train for {} more steps", steps));
  }
  const std::int64_t overshoot = this->steps() - goal_;
  return steps + (overshoot >= 0 && overshoot < settings().n_envs ? goal_ : this->steps());
}

void Engine::set_total_steps(std::int64_t steps) {
  config_.steps = learner_->settings.steps = steps;
}

void Engine::set_threads(int threads) {
  config_.threads = learner_->settings.threads = threads;
  pool_ = std::make_unique<ThreadPool>(threads > 0 ? threads : useful_threads_);
}

std::int64_t Engine::steps() const { return learner_->steps; }
const Settings& Engine::settings() const { return learner_->settings; }
const EnvSpec& Engine::spec() const { return env_->spec(); }
const std::optional<Policy>& Engine::teacher_policy() const { return teaching_->policy(); }
bool Engine::has_teacher() const { return teaching_->has_teacher(); }

std::string Engine::result_warning() const {
  std::set<std::string> warnings = result_warnings_;
  if (steps() >= settings().steps && learner_->updates == 0) {
    warnings.insert(fmt::format(
        "no update was made in {} steps, so the policy has learnt nothing; train for longer, or "
        "lower {}",
        steps(), with_values(learner_->what_delays_updates(), settings())));
  }
  return fmt::format("{}", fmt::join(warnings, ". Also, "));
}

std::string Engine::setup_warning() const {
  return fmt::format("{}", fmt::join(setup_warnings_, ". Also, "));
}

Metrics Engine::take_metrics() {
  Metrics metrics;
  const auto means = learner_->take_stats();
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (!std::isnan(means.at(i))) metrics[kStatNames.at(i)] = means.at(i);
  }
  collector_->take_metrics(metrics);
  if (!settings().profile) return metrics;
  for (std::size_t i = 0; i < kStageNames.size(); ++i) {
    metrics[fmt::format("time/{}", kStageNames.at(i))] = stage_times_.seconds().at(i);
  }
  return metrics;
}

Policy Engine::policy() const {
  const EnvSpec& env = spec();
  PolicyData data;
  store_normalizer(learner_->device, learner_->actor_input, data);
  store_weights(learner_->device, learner_->actor, learner_->problem.action, data);
  for (const auto& entry : data.weights) {
    if (all_finite(entry.second.values)) continue;
    throw TrainingError("the actor's weights have overflowed; try a lower learning_rate");
  }
  data.activation = find_activation(settings().actor_activation).value_or(Activation::kNone);
  data.previous_action = learner_->actor_input.takes_previous_action();
  data.distribution = learner_->distribution;
  data.action_low = env.action_low;
  data.action_high = env.action_high;
  data.sees_privileged = settings().actor_observation == "privileged";
  data.observation_names = data.sees_privileged ? env.privileged_names : env.observation_names;
  data.action_names = env.action_names;
  data.control_rate_hz = env.control_rate_hz;
  data.task = settings().task;
  data.is_built_in_task = is_built_in_task_;
  data.env = config_.env;
  data.algorithm = settings().algorithm;
  data.seed = settings().seed;
  data.steps = steps();
  data.metadata = env.metadata;
  return Policy(std::move(data));
}

float Engine::value(std::span<const float> observation, std::span<const float> action) const {
  const Problem& problem = learner_->problem;
  const int action_size = learner_->critic_model.side_inputs();
  if (std::ssize(observation) != problem.critic_observation || std::ssize(action) != action_size) {
    throw ConfigError(
        fmt::format("the critic of {} takes {} observation and {} action elements, not {} and {}",
                    settings().algorithm, problem.critic_observation, action_size,
                    observation.size(), action.size()));
  }
  if (!all_finite(observation) || !all_finite(action)) {
    throw ConfigError("the critic's input must be finite");
  }
  const std::vector<float> unit_action = to_unit(spec(), action);
  staging_->begin();
  return learner_->value(
      staging_->send(ConstMatrix(observation.data(), 1, problem.critic_observation)),
      staging_->send(ConstMatrix(unit_action.data(), 1, action_size)));
}

void Engine::set_env_parameter(const std::string& key, const Parameter& value) {
  Config changed = config_;
  changed.env = overlay(changed.env, {{key, value}});
  if (is_built_in_task_) changed = changed.resolved();
  env_->set_parameter(key, value);
  config_.env = std::move(changed.env);
  if (std::ranges::count(changed_parameters_, key) == 0) changed_parameters_.push_back(key);
}

void Engine::restart_episodes() { learner_->wants_new_episodes = true; }

void Engine::list_state(StateList& state) {
  add_counter(state, "goal", goal_);
  learner_->list_state(state);
  collector_->list_state(state);
  state.add("teacher", *teaching_);
  state.add("env", *env_);
  if (learner_->device.shares_memory()) return;

  const std::span<std::byte> memory = allocation_.memory();
  mirror_.resize(memory.size());
  learner_->device.download(memory.data(), memory.size(), mirror_.data());
  for (detail::StateArray& array : state.arrays()) {
    if (std::less()(array.data, memory.data()) || !std::less()(array.data, &memory.back()))
      continue;
    array.data = &mirror_[array.data - memory.data()];
  }
}

void Engine::finish_restoring(bool env_was_restored) {
  if (!mirror_.empty()) {
    learner_->device.upload(mirror_.data(), mirror_.size(), allocation_.memory().data());
  }
  if (!env_was_restored) restart_episodes();
}

}  // namespace alula
