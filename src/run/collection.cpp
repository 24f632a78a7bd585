#include "run/collection.h"

#include "core/float_mode.h"
#include "os/parallel.h"
#include "run/env_checks.h"

namespace alula {

Collection::Collection(std::vector<std::shared_ptr<Env>> envs, Learner& learner,
                       const Teacher& teacher, const std::optional<Policy>& teacher_policy,
                       const Backend& backend, std::vector<std::unique_ptr<ResidentEnvs>> residents)
    : envs_(std::move(envs)),
      reshaped_(dynamic_cast<const detail::ReshapedEnv*>(envs_.front().get())),
      learner_(learner) {
  const Env& first = *envs_.front();
  const int groups = learner.problem.groups;
  const bool is_shared = std::ssize(envs_) < groups;
  for (int group = 0; group < groups; ++group) {
    // One Env gets one seed, which every rank must know.
    collectors_.emplace_back(
        group, first.spec(), learner, learner.stream("episodes", is_shared ? 0 : group), teacher,
        teacher_policy, backend, residents.empty() ? nullptr : std::move(residents[group]));
  }
  if (!is_shared) return;
  shared_output_.emplace(first, !collectors_.front().next().privileged.empty());
  shared_action_.resize(collectors_.front().env_action().size() * groups);
}

/// task(group), for those of this process.
template <class Task>
void Collection::each(const Task& task) {
  collectors_.size() == 1 ? task(0) : learner_.shards.each(task);
}

void Collection::step(std::int64_t goal, const std::function<void()>& beside) {
  const InStage environment(learner_.stage_listener, Stage::kEnvironment);
  if (learner_.wants_new_episodes) start_episodes();
  learner_.wants_new_episodes = true;  // unless the step succeeds
  envs_.size() > 1 && !teaching().function() ? step_apart(goal) : step_together(beside);
}

/// Threads that met after every step would wait for whichever had episodes to begin.
void Collection::step_apart(std::int64_t goal) {
  constexpr int kMostSteps = 32;  // a request to stop waits for them
  const int width = learner_.settings.n_envs;
  const auto count = static_cast<int>(std::min<std::int64_t>(
      {kMostSteps, learner_.most_steps_apart(), (goal - learner_.steps - 1) / width + 1}));
  each([&](int group) {
    Collector& collector = collectors_[group];
    for (std::int64_t step = 0; step < count; ++step) {
      collector.ask_teacher();
      collector.act();
      step_own_env(group, learner_.steps + step * width, {});
      const InStage recording(learner_.stage_listener, Stage::kRecording);
      collector.record({});
    }
  });
  learner_.wants_new_episodes = false;
  end_steps(count * width);
}

void Collection::step_together(const std::function<void()>& beside) {
  const bool asks_in_turn = static_cast<bool>(teaching().function());  // it may be Python's
  if (asks_in_turn) {
    for (Collector& collector : collectors_) collector.ask_teacher();
  }
  each([&](int group) {
    if (!asks_in_turn) collectors_[group].ask_teacher();
    collectors_[group].act();
    if (!shared_output_) step_own_env(group, learner_.steps, beside);
  });
  if (shared_output_) step_shared_env();

  learner_.wants_new_episodes = false;
  const InStage recording(learner_.stage_listener, Stage::kRecording);
  each([&](int group) { collectors_[group].record(own_rewards(group)); });
  int steps = 0;
  for (const Collector& collector : collectors_) steps += collector.steps_taken();
  end_steps(steps);
  if (learner_.problem.goals.count == 0) return;
  collectors_.front().add_hindsight(dynamic_cast<detail::GoalEnv&>(*envs_.front()));
}

void Collection::end_steps(int count) {
  const InStage recording(learner_.stage_listener, Stage::kRecording);
  const FloatMode mode = FloatMode::flush_to_zero();
  learner_.end_steps(count);
}

void Collection::step_own_env(int group, std::int64_t steps, const std::function<void()>& beside) {
  set_difficulty(group, steps);
  Collector& collector = collectors_[group];
  const auto step_env = [&] { collector.step(*envs_[group], steps); };
  if (!beside) return step_env();
  const InStage waiting(learner_.stage_listener, Stage::kNone);
  if (!collector.is_resident()) return run_beside(std::ref(step_env), beside);
  beside();  // a device serves one thread
  step_env();
}

void Collection::step_shared_env() {
  auto next = shared_action_.begin();
  for (const Collector& each : collectors_) next = std::ranges::copy(each.env_action(), next).out;
  shared_output_->step(*envs_.front(), shared_action_);
  check_step(*shared_output_, envs_.front()->spec(), learner_.steps);
  deal_out_shared_output();
}

void Collection::deal_out_shared_output() {
  for (int group = learner_.shards.first; group < learner_.shards.end; ++group) {
    collectors_[group].next().copy_part(*shared_output_, group);
  }
}

std::span<const float> Collection::own_rewards(int group) const {
  if (reshaped_ == nullptr) return {};
  const std::size_t envs = learner_.problem.envs;
  return reshaped_->own_rewards().subspan(group * envs, envs);
}

void Collection::set_difficulty(int group, std::int64_t steps) const {
  if (learner_.problem.derivatives.empty()) return;
  learner_.problem.derivatives[group]->set_difficulty(learner_.settings.difficulty_after(steps));
}

void Collection::start_episodes() {
  for (Collector& collector : collectors_) collector.episode_seed = collector.seeds.bits();
  const auto reset = [&](EnvBuffers& output, int group) {
    set_difficulty(group, learner_.steps);
    output.reset(*envs_[group], collectors_[group].episode_seed);
    check_observations(output, envs_[group]->spec(), learner_.steps);
  };
  if (shared_output_) {
    reset(*shared_output_, 0);
    deal_out_shared_output();
  } else {
    each([&](int group) { reset(collectors_[group].next(), group); });
  }
  each([&](int group) { collectors_[group].start_episodes(); });
}

void Collection::finish_restoring() {
  for (Collector& collector : collectors_) collector.finish_restoring();
}

void Collection::take_metrics(Metrics& metrics) {
  Collector& first = collectors_.front();
  for (std::size_t group = 1; group < collectors_.size(); ++group) {
    first.episode_metrics.take_over(collectors_[group].episode_metrics);
    first.task_metrics.take_over(collectors_[group].task_metrics);
  }
  first.episode_metrics.take("", metrics);
  first.task_metrics.take("task/", metrics);
}

void Collection::list_lasting_state(StateList& state) {
  list_per_shard(state, collectors_.size(),
                 [&](int group) { collectors_[group].list_lasting_state(state); });
}

void Collection::list_passing_state(StateList& state) {
  list_per_shard(state, collectors_.size(),
                 [&](int group) { collectors_[group].list_passing_state(state); });
  struct Envs {
    const std::vector<std::shared_ptr<Env>>& all;
    void list_state(StateList& list) const {
      list_per_shard(list, all.size(), [&](int group) { all[group]->list_state(list); });
    }
  } envs{envs_};
  state.add("env", envs);
}

}  // namespace alula
