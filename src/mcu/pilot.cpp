#include "mcu/pilot.h"

#include <algorithm>
#include <cmath>

namespace alula::mcu {
namespace {

bool are_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace

Pilot::Pilot(const Recipe& recipe, Arena& objects, Arena& memory) : recipe_(recipe) {
  Resources resources{device_, objects, memory};
  Problem problem = recipe.problem;
  if (recipe.has_equations()) {
    derivatives_[0] = &simulator_.emplace(recipe_, device_, resources.memory);
    problem.derivatives = derivatives_;
  }
  const Algorithm& algorithm = *find_algorithm(recipe.settings.algorithm);
  learner_ = algorithm.make(recipe.settings, problem, resources);
  const int rows = recipe.instances();
  if (learner_ != nullptr && algorithm.splits_envs) {
    server_.emplace(learner_->actor, learner_->actor_input, rows, resources);
  }
  objects = resources.objects;
  memory = resources.memory;
  seen_ = memory.matrix(rows, recipe.row_size());
  action_ = memory.matrix(rows, problem.action);
  previous_action_ = memory.matrix(rows, problem.action);
  outcome_ = memory.array<Outcome>(rows);
  for (auto* flags : {&starts_, &learner_starts_, &active_})
    *flags = memory.array<std::uint8_t>(rows);
  episode_return_ = memory.array<double>(rows);
  episode_length_ = memory.array<int>(rows);
}

void Pilot::start() {
  learner_->initialize(recipe_.rest_action);
  if (const auto& [actor, mean, scale, limit, count, squash] = recipe_.start; !actor.empty()) {
    std::ranges::copy(actor, learner_->actor.parameters().begin());
    if (auto& own = learner_->actor_input.normalizer) own->assign(mean, scale, limit, count);
    if (auto& own = learner_->critic_input.normalizer; own && recipe_.problem.shares_observation) {
      own->assign(mean, scale, limit, count);
    }
    learner_->adopt_actor(squash);
  }
  if (simulator_) simulator_->start();
  std::ranges::fill(active_, 1);
  begin_episodes();
}

void Pilot::begin_episodes() {
  std::ranges::fill(starts_, 1);
  std::ranges::fill(episode_return_, 0);
  std::ranges::fill(episode_length_, 0);
  fill(previous_action_, 0);
}

bool Pilot::is_busy() const {
  return server_ && (simulator_ || ends_rollout_ || is_updating_ || learner_->is_update_due());
}

Observations Pilot::observations() const {
  return {{recipe_.for_actor(seen_), previous_action_, learner_starts_},
          {recipe_.for_critic(seen_), previous_action_, learner_starts_},
          active_,
          {}};
}

alula_status Pilot::act(const float* observations, float* actions) {
  const ConstMatrix given(observations, seen_.rows, seen_.cols);
  if (!are_finite(given.flat())) return ALULA_ERROR_NOT_FINITE;
  if (turn_ == Turn::kExplored) learner_->cut_episodes(0, this->observations());
  if (turn_ != Turn::kNone) begin_episodes();
  copy(given, seen_);

  const bool serves = is_busy();
  if (serves || (server_ && learner_->actor.is_recurrent())) {  // whose memory must stay current
    const ConstMatrix output =
        server_->forward({recipe_.for_actor(seen_), previous_action_, starts_});
    server_->commit();
    learner_->distribution.mode(device_, output, action_);
  }
  if (!serves) {
    // The learner's own memory begins anew where it has missed steps.
    const bool is_new = has_missed_steps_ || learner_->wants_new_episodes;
    for (int env = 0; env < seen_.rows; ++env) learner_starts_[env] = is_new ? 1 : starts_[env];
    learner_->wants_new_episodes = false;
    learner_->act(0, this->observations(), action_);
  }
  has_missed_steps_ = serves;
  turn_ = serves ? Turn::kServed : Turn::kExplored;
  if (!are_finite(action_.flat())) return ALULA_ERROR_DIVERGED;
  for (std::size_t i = 0; i < action_.size(); ++i) {
    actions[i] = recipe_.to_bounds(action_.data[i], static_cast<int>(i) % action_.cols);
  }
  return ALULA_OK;
}

alula_status Pilot::record(const float* rewards, const float* observations,
                           const alula_ending* endings) {
  if (turn_ == Turn::kNone) return ALULA_ERROR_OUT_OF_TURN;
  if (!are_finite(action_.flat())) return ALULA_ERROR_DIVERGED;
  const ConstMatrix next(observations, seen_.rows, seen_.cols);
  const std::span reward(rewards, seen_.rows);
  if (!are_finite(next.flat()) || !are_finite(reward)) return ALULA_ERROR_NOT_FINITE;
  for (int env = 0; env < seen_.rows; ++env) {
    outcome_[env] = endings[env] == ALULA_GOES_ON ? Outcome::kRunning : Outcome::kTruncated;
    if (endings[env] == ALULA_TERMINATED) outcome_[env] = Outcome::kTerminated;
  }
  if (std::exchange(turn_, Turn::kNone) == Turn::kExplored) {
    learner_->record(0, {this->observations(), action_, reward, outcome_, recipe_.for_actor(next),
                         recipe_.for_critic(next), OutcomeCounts(outcome_)});
    ends_rollout_ = server_ && learner_->most_steps_apart() == 1;
    if (!ends_rollout_) learner_->end_steps(seen_.rows);
  }
  follow_episodes(rewards);
  return ALULA_OK;
}

void Pilot::follow_episodes(const float* rewards) {
  copy(action_, previous_action_);
  for (int env = 0; env < seen_.rows; ++env) {
    episode_return_[env] += rewards[env];
    ++episode_length_[env];
    starts_[env] = outcome_[env] != Outcome::kRunning ? 1 : 0;
    if (starts_[env] == 0) continue;
    learner_->note_episode(std::exchange(episode_return_[env], 0),
                           std::exchange(episode_length_[env], 0));
    fill(previous_action_.row_range(env, 1), 0);
  }
}

alula_status Pilot::update(SlicedDevice::Pause between_slices) {
  if (is_updating_) return ALULA_ERROR_OUT_OF_TURN;
  const bool practises = simulator_ && learner_->steps < recipe_.settings.steps;
  if (!practises && !ends_rollout_ && !learner_->is_update_due()) return ALULA_IDLE;
  is_updating_ = true;
  device_.between_slices = between_slices;
  while (practises && !learner_->is_update_due()) simulator_->step(*learner_);
  if (std::exchange(ends_rollout_, false)) learner_->end_steps(seen_.rows);
  learner_->update();
  device_.between_slices = {};
  is_updating_ = false;
  return learner_->take_fault() ? ALULA_ERROR_DIVERGED : ALULA_OK;
}

}  // namespace alula::mcu
