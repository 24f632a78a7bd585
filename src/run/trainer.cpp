#include "alula/trainer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "alula/detail/commands.h"
#include "alula/errors.h"
#include "config/layers.h"
#include "core/float_mode.h"
#include "core/key_error.h"
#include "core/matrix_state.h"
#include "ops/cpu/bf16.h"
#include "ops/cpu/blas.h"
#include "ops/cpu/cpu_device.h"
#include "ops/cpu/target.h"
#include "policy/actor_arrays.h"
#include "run/demonstrations.h"
#include "run/devices.h"
#include "run/env_checks.h"
#include "run/fine_tune.h"
#include "run/run_folder.h"
#include "run/sizing.h"
#include "run/trainer_impl.h"
#include "tasks/registry.h"

namespace alula {
namespace {

std::optional<Policy> load_if_named(const std::optional<std::string>& path) {
  if (!path || path->empty()) return std::nullopt;
  return load_policy(*path);
}

Config resolve_with(Config config, Env* own_env, bool is_set_up) {
  if (own_env == nullptr) return config.resolved();
  check_spec(*own_env);
  if (config.n_envs.value_or(own_env->size()) != own_env->size()) {
    throw ConfigError(fmt::format("n_envs is {}, but the environment has {} instances",
                                  config.n_envs.value_or(0), own_env->size()));
  }
  config.n_envs = own_env->size();
  if (!config.task) config.task = own_env->spec().name;
  config = resolve_for_own_env(config);
  if (is_set_up) return config;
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
  const char* what() const noexcept override { return detail::kOutOfMemory; }
};

}  // namespace

Trainer::Impl::Impl(TrainerParts parts) try
    : is_built_in_task(parts.env == nullptr),
      changed_parameters(std::move(parts.changed_parameters)),
      changes(std::move(parts.changes)),
      env(std::move(parts.env)),
      allocation(0) {
  use_simd_target_from_environment();
  std::optional<Policy> initial_policy;
  if (!parts.is_resumed) {
    initial_policy = load_if_named(parts.config.initial_policy);
    if (!parts.teacher_policy) parts.teacher_policy = load_if_named(parts.config.teacher);
  }
  if (initial_policy) adopt_architecture(initial_policy->data(), parts.config);
  config = resolve_with(std::move(parts.config), env.get(), parts.env_is_set_up);
  backend_ = parts.backend ? *parts.backend : open_device(config.device.value_or("cpu"));
  const Settings wanted = settings_for_machine(parts.is_resumed);
  if (is_built_in_task && loses_episode_starts(wanted, config.env)) {
    setup_warnings.insert(
        "buffer_size holds less than an episode of each environment, so windows_from_start cannot "
        "always be kept");
  }

  build_learner(wanted, parts);
  if (const std::string doubt = doubt_about_bounds(env->spec()); !doubt.empty()) {
    setup_warnings.insert(doubt);
  }
  if (initial_policy) start_from(initial_policy->data(), env->spec(), config, *learner);
  show_demonstrations(parts.demonstrations, env->spec(), *learner, collection->staging());
  set_threads(wanted.threads);
} catch (const std::bad_alloc&) {
  throw OutOfMemory();
}

/// The configuration keeps what was asked for, so that a run can move between machines.
Settings Trainer::Impl::settings_for_machine(bool is_resumed) {
  Settings wanted = make_settings(config);
  precision = wanted.precision;
  if (backend_.device->is_wide()) return wanted;
  if (wanted.blas && !has_blas()) {
    if (!is_resumed) {
      throw KeyError({"blas"},
                     "'blas' needs a build with a CBLAS; configure it with -DALULA_BLAS=ON");
    }
    wanted.blas = false;
    setup_warnings.insert("this build has no CBLAS, so the run goes on without 'blas'");
  }
  if (wanted.precision != "fp32" && !should_use_bf16()) {
    wanted.precision = "fp32";
    setup_warnings.insert(fmt::format(
        "this CPU has no native bf16 products on {}, so training runs in fp32", simd_target()));
  }
  precision = wanted.precision;
  return wanted;
}

std::vector<std::shared_ptr<Env>> Trainer::Impl::make_groups(const Settings& wanted,
                                                             const Problem& problem,
                                                             const TrainerParts& parts) const {
  if (env && problem.groups > 1 && problem.tape_rows > 0) {
    throw KeyError({"shards"},
                   "each of apg's shards needs environments of its own, so register the task and "
                   "name it, or leave 'shards' at 1");
  }
  if (env) return {env};
  const std::vector<std::shared_ptr<Env>>& earlier = parts.built_in_envs;
  if (!earlier.empty() && earlier.front()->size() == problem.envs) return earlier;
  std::vector<std::shared_ptr<Env>> groups(problem.groups);
  for (std::shared_ptr<Env>& group : groups) {
    group = make_task(std::string(wanted.task), problem.envs, config.env, TaskMode::kTraining);
  }
  return groups;
}

/// A teacher needs the observations on the host.
std::vector<std::unique_ptr<ResidentEnvs>> Trainer::Impl::make_residents(
    const Settings& wanted, const Problem& problem,
    const std::vector<std::shared_ptr<Env>>& groups) const {
  std::vector<std::unique_ptr<ResidentEnvs>> residents;
  if (!backend_.runs_simulations || problem.imitation_envs > 0 ||
      std::ssize(groups) != problem.groups)
    return {};
  for (const std::shared_ptr<Env>& group : groups) {
    auto* task = dynamic_cast<Simulated*>(group.get());
    if (task == nullptr || !task->programs()) return {};
    residents.push_back(
        std::make_unique<ResidentEnvs>(*task, backend_, reads_privileged(wanted, problem)));
  }
  return residents;
}

/// Nothing large is made until the run is known to fit.
void Trainer::Impl::build_learner(const Settings& wanted, TrainerParts& parts) {
  if (parts.teacher && parts.teacher_policy) {
    throw ConfigError("there are two teachers, a file and a function; give one");
  }
  const std::unique_ptr<Env> sample =
      env ? nullptr : make_task(std::string(wanted.task), 1, config.env, TaskMode::kTraining);
  Env& known = env ? *env : *sample;
  Problem problem = make_problem(wanted, known.spec(), parts.teacher || parts.teacher_policy);
  add_derivative(wanted, known, problem);
  add_goals(wanted, known, problem);
  add_demonstrations(
      wanted, parts.demonstration_slots + demonstration_slots(parts.demonstrations, known.spec()),
      problem);
  const RunSize size(wanted, problem);
  size.check(backend_);
  useful_threads_ = size.useful_threads();
  std::vector<std::shared_ptr<Env>> groups = make_groups(wanted, problem, parts);
  env = groups.front();
  for (const std::shared_ptr<Env>& group : groups) {
    if (Derivative* own = add_derivative(wanted, *group, problem)) derivatives_.push_back(own);
  }
  std::vector<std::unique_ptr<ResidentEnvs>> residents = make_residents(wanted, problem, groups);
  for (std::size_t i = 0; i < derivatives_.size() && !residents.empty(); ++i)
    derivatives_[i] = residents[i].get();
  problem.derivatives = derivatives_;

  allocation = Allocation(learner_object_bytes(wanted), backend_);
  allocation.allocate(size.learner);
  Resources resources = allocation.resources();
  learner = find_algorithm(wanted.algorithm)->make(wanted, problem, resources);
  learner->initialize(to_unit(env->spec(), env->spec().rest_action),
                      ActionBounds(env->spec()).ends());
  if (wanted.profile) learner->stage_listener = StageTimes::listen;
  collection = std::make_unique<Collection>(std::move(groups), *learner, parts.teacher,
                                            parts.teacher_policy, backend_, std::move(residents));
}

bool Trainer::Impl::advance_to(std::int64_t step, const std::function<bool()>& should_stop) {
  goal_ = step;
  const ThreadPool::Scope scope(*pool_);
  const StageTimes::Scope timing(stage_times);
  while (has_work(step)) {
    if (should_stop && should_stop()) {
      check_for_fault();
      return false;
    }
    if (group_) group_->agree({RankGroup::Order::kWork, step});
    work(step);
  }
  return true;
}

/// One step or update; on ranks a few, since each order costs a message.
void Trainer::Impl::work(std::int64_t step) {
  constexpr int kPiecesPerOrder = 16;
  for (int left = group_ ? kPiecesPerOrder : 1; left > 0 && has_work(step); --left) {
    learner->is_update_due() ? update() : collect(step);
  }
}

void Trainer::Impl::join(std::shared_ptr<detail::Collectives> ranks) {
  if (ranks->size() > 1) useful_threads_ = 1;  // they may all see the cores of one machine
  group_ = std::make_unique<RankGroup>(std::move(ranks), learner->shards);
  set_threads(settings().threads);
}

void Trainer::Impl::follow() {
  using enum RankGroup::Order::Kind;
  const ThreadPool::Scope scope(*pool_);
  for (RankGroup::Order order{}; (order = group_->agree()).kind != kFinish;) {
    if (order.kind == kWork) {
      work(order.number);
      continue;
    }
    StateList state;
    list_state(state);
    group_->gather(state, order.kind == kSendMetrics);
    if (Metrics sent; order.kind == kSendMetrics) collection->take_metrics(sent);
  }
}

void Trainer::Impl::gather(bool only_metrics) {
  using enum RankGroup::Order::Kind;
  if (!group_) return;
  group_->agree({only_metrics ? kSendMetrics : kSendState, 0});
  StateList state;
  list_state(state);
  group_->gather(state, only_metrics);
}

void Trainer::Impl::collect(std::int64_t goal) {
  const int updates = learner->updates_beside_step();
  if (updates == 0) return collection->step(goal);
  std::exception_ptr failure;  // held back, so that the step is still recorded
  const auto make_updates = [&] {
    const StageTimes::Scope timing(overlapped_times);
    try {
      for (int i = 0; i < updates; ++i) update();
    } catch (const TrainingError&) {
      failure = std::current_exception();
    }
  };
  collection->step(goal, std::ref(make_updates));
  if (failure) std::rethrow_exception(failure);
}

void Trainer::Impl::update() {
  const FloatMode mode = FloatMode::flush_to_zero();
  learner->device.as_one([&] { learner->update(); });
  // To ask a GPU is to wait for it, and after a fault no optimiser steps anyway.
  if (learner->device.shares_memory() || !learner->is_update_due()) check_for_fault();
}

void Trainer::Impl::check_for_fault() {
  if (const Fault fault = learner->take_fault()) {
    throw TrainingError(
        fmt::format("{}'s {} is not finite; {}", fault.subject, fault.number, fault.advice));
  }
}

std::int64_t Trainer::Impl::goal_after(std::int64_t steps) const {
  if (steps < 0 ||
      static_cast<double>(steps) + static_cast<double>(learner->steps) >= kLargestCount) {
    throw ConfigError(fmt::format("cannot train for {} more steps", steps));
  }
  const std::int64_t overshoot = learner->steps - goal_;
  return steps + (overshoot >= 0 && overshoot < settings().n_envs ? goal_ : learner->steps);
}

void Trainer::Impl::set_threads(int threads) {
  config.threads = learner->settings.threads = threads;
  pool_ = std::make_unique<ThreadPool>(threads > 0 ? threads : useful_threads_);
}

std::string Trainer::Impl::result_warning() const {
  std::set<std::string> warnings = result_warnings;
  if (learner->steps >= settings().steps && learner->updates == 0) {
    warnings.insert(fmt::format(
        "no update was made in {} steps, so the policy has learnt nothing; train for longer, or "
        "lower {}",
        learner->steps, with_values(learner->what_delays_updates(), settings())));
  }
  return fmt::format("{}", fmt::join(warnings, ". Also, "));
}

std::string Trainer::Impl::setup_warning() const {
  return fmt::format("{}", fmt::join(setup_warnings, ". Also, "));
}

void Trainer::Impl::list_state(StateList& state, bool only_lasting) {
  add_counter(state, "goal", goal_);
  learner->list_lasting_state(state);
  collection->list_lasting_state(state);
  if (!only_lasting) {
    learner->list_passing_state(state);
    collection->list_passing_state(state);
  }
  if (learner->device.shares_memory()) return;

  const std::span<std::byte> memory = allocation.memory();
  mirror_.resize(memory.size());
  learner->device.download(memory.data(), memory.size(), mirror_.data());
  for (detail::StateArray& array : state.arrays()) {
    if (std::less()(array.data, memory.data()) || !std::less()(array.data, &memory.back()))
      continue;
    array.data = &mirror_[array.data - memory.data()];
  }
}

TrainerParts Trainer::Impl::parts_for_successor() const {
  return {
      .config = config,
      .env = is_built_in_task ? nullptr : env,
      .teacher = collection->teaching().function(),
      .is_resumed = true,
      .teacher_policy = collection->teaching().policy(),
      .changed_parameters = changed_parameters,
      .backend = backend_,
      .demonstration_slots = learner->problem.demonstration_slots,
      .changes = changes,
      .built_in_envs = is_built_in_task ? collection->envs() : std::vector<std::shared_ptr<Env>>()};
}

void Trainer::Impl::finish_restoring(bool env_was_restored) {
  if (!mirror_.empty()) {
    learner->device.upload(mirror_.data(), mirror_.size(), allocation.memory().data());
  }
  collection->finish_restoring();
  if (!env_was_restored) learner->wants_new_episodes = true;
}

Trainer::Trainer(const Config& config, std::unique_ptr<Env> env, Teacher teacher)
    : Trainer(std::make_unique<Impl>(TrainerParts{config, std::move(env), std::move(teacher)})) {}

Trainer::Trainer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

bool Trainer::advance(std::int64_t steps, const std::function<bool()>& should_stop) {
  const std::int64_t goal = impl_->goal_after(steps);
  if (goal > impl_->settings().steps) impl_->set_total_steps(goal);
  return impl_->advance_to(goal, should_stop);
}

std::int64_t Trainer::steps() const { return impl_->learner->steps; }
const std::string& Trainer::precision() const { return impl_->precision; }
const Config& Trainer::config() const { return impl_->config; }

Metrics Trainer::take_metrics() {
  Metrics metrics;
  const auto means = impl_->learner->take_stats();
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (!std::isnan(means.at(i))) metrics[std::string(kStatNames.at(i))] = means.at(i);
  }
  impl_->gather(/*only_metrics=*/true);
  impl_->collection->take_metrics(metrics);
  if (!impl_->settings().profile) return metrics;
  for (std::size_t i = 0; i < kStageNames.size(); ++i) {
    metrics[fmt::format("time/{}", kStageNames.at(i))] =
        impl_->stage_times.seconds().at(i) + impl_->overlapped_times.seconds().at(i);
  }
  return metrics;
}

Policy Trainer::policy() const {
  const std::lock_guard lock(impl_->value_mutex);
  Learner& learner = *impl_->learner;
  const EnvSpec& env = impl_->env->spec();
  PolicyData data;
  store_normalizer(learner.device, learner.actor_input, data);
  store_weights(learner.device, learner.actor, learner.problem.action, data);
  for (const auto& entry : data.weights) {
    if (all_finite(entry.second.values)) continue;
    throw TrainingError("the actor's weights have overflowed; try a lower learning_rate");
  }
  data.activation = find_activation(learner.settings.actor_activation).value_or(Activation::kNone);
  data.previous_action = learner.actor_input.takes_previous_action();
  data.distribution.squash = learner.distribution.squash;
  data.action_low = env.action_low;
  data.action_high = env.action_high;
  data.sees_privileged = learner.settings.actor_observation == "privileged";
  data.observation_names = data.sees_privileged ? env.privileged_names : env.observation_names;
  data.action_names = env.action_names;
  data.control_rate_hz = env.control_rate_hz;
  data.task = learner.settings.task;
  data.is_built_in_task = impl_->is_built_in_task;
  data.env = impl_->config.env;
  data.algorithm = learner.settings.algorithm;
  data.seed = learner.settings.seed;
  data.steps = steps();
  data.metadata = env.metadata;
  return Policy(std::move(data));
}

float Trainer::value(std::span<const float> observation, std::span<const float> action) const {
  Learner& learner = *impl_->learner;
  const Problem& problem = learner.problem;
  if (!learner.has_critic) {
    throw ConfigError(fmt::format("{} has no critic to give a value", learner.settings.algorithm));
  }
  const int action_size = learner.critic_model.side_inputs();
  if (std::ssize(observation) != problem.critic_observation || std::ssize(action) != action_size) {
    throw ConfigError(
        fmt::format("the critic of {} takes {} observation and {} action elements, not {} and {}",
                    learner.settings.algorithm, problem.critic_observation, action_size,
                    observation.size(), action.size()));
  }
  if (!all_finite(observation) || !all_finite(action)) {
    throw ConfigError("the critic's input must be finite");
  }
  const std::vector<float> unit_action = to_unit(impl_->env->spec(), action);
  const std::lock_guard lock(impl_->value_mutex);
  Staging& staging = impl_->collection->staging();
  staging.begin();
  return learner.value(staging.send(ConstMatrix(observation.data(), 1, problem.critic_observation)),
                       staging.send(ConstMatrix(unit_action.data(), 1, action_size)));
}

void Trainer::set_env_parameter(const std::string& key, const Parameter& value) {
  Config changed = impl_->config;
  changed.env = overlay(changed.env, {{key, value}});
  if (impl_->is_built_in_task) changed = changed.resolved();
  for (const auto& env : impl_->collection->envs()) env->set_parameter(key, value);
  impl_->config.env = std::move(changed.env);
  if (std::ranges::count(impl_->changed_parameters, key) == 0)
    impl_->changed_parameters.push_back(key);
}

void Trainer::restart_episodes() { impl_->learner->wants_new_episodes = true; }

}  // namespace alula
