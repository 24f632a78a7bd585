#include "algorithms/off_policy.h"

#include <algorithm>

namespace alula {
namespace {

std::optional<Batch> unless_shared(const Learner& learner, int shard, int size, Arena& memory) {
  if (learner.settings.shared_batch) return std::nullopt;
  return Batch(learner, shard, size, memory);
}

SamplerOptions sampler_options(const Learner& learner) {
  const Settings& settings = learner.settings;
  return {settings.gamma,
          settings.n_step,
          settings.ignore_termination,
          settings.burn_in,
          settings.windows_from_start,
          settings.full_window_probability,
          static_cast<double>(settings.recent_steps),
          1 / static_cast<float>(learner.shards.count)};
}

}  // namespace

Conflict OffPolicy::check(const Settings& settings) {
  if (const Conflict conflict = refuse_kl_schedule(settings); conflict.message) return conflict;
  if (settings.critic_atoms == 1) {
    return {"'critic_atoms' must be at least 2, or 0 for critics that give a plain value",
            {"critic_atoms"}};
  }
  if (settings.is_recurrent() && settings.n_sampled_goal > 0) {
    return {
        "hindsight replay changes the goal at every step, which a GRU cannot follow; set "
        "'n_sampled_goal' to 0, or leave the GRU out",
        {"n_sampled_goal"}};
  }
  if (settings.is_recurrent() && settings.burn_in >= settings.sequence_length) {
    return {
        "'burn_in' ({burn_in}) must be less than 'sequence_length' ({sequence_length}), or no "
        "step of a window is left to learn from",
        {"burn_in", "sequence_length"}};
  }
  if (settings.shared_batch && settings.actor_batch_size != settings.batch_size) {
    return {
        "'actor_batch_size' ({actor_batch_size}) can differ from 'batch_size' ({batch_size}) "
        "only with shared_batch = false",
        {"actor_batch_size", "batch_size"}};
  }
  if (settings.batch_size % settings.shards != 0) return kUnevenBatch;
  if (settings.actor_batch_size % settings.shards != 0) {
    return {"'actor_batch_size' ({actor_batch_size}) must be a multiple of 'shards' ({shards})",
            {"shards", "actor_batch_size"}};
  }
  return {};
}

OffPolicy::Proposal::Proposal(const Learner& learner, int sequences, int steps,
                              Resources& resources)
    : noise(resources.memory.charge(Arena::kBatches)
                .matrix(rows_of(sequences, steps), learner.problem.action)),
      pass(learner.actor.model(), sequences, steps, Workspace::Use::kBackward, resources),
      draw(noise.rows, noise.cols, resources.memory) {}

OffPolicy::Shard::Shard(int own_index, const OffPolicy& learner, Resources& resources)
    : index(own_index),
      first_batch(learner, index, learner.settings.batch_size, resources.memory),
      second_batch(unless_shared(learner, index, learner.settings.batch_size, resources.memory)),
      own_actor_batch(
          unless_shared(learner, index, learner.settings.actor_batch_size, resources.memory)),
      of_critics{&first_batch, second_batch ? &*second_batch : &first_batch},
      actor_batch(own_actor_batch ? *own_actor_batch : first_batch),
      next(learner, first_batch.size, first_batch.next_steps, resources),
      now(learner, actor_batch.size, actor_batch.steps, resources),
      d_output(resources.memory.matrix(actor_batch.trained_rows, learner.actor.model().outputs())),
      sampler(learner.replay_, sampler_options(learner), resources),
      noise_stream(learner.stream("update noise", index)) {
  if (!learner.demonstrations_) return;
  sampler.mix_in(*learner.demonstrations_, learner.settings.demonstration_fraction);
}

OffPolicy::OffPolicy(const Settings& run_settings, const Problem& sizes, Distribution actions,
                     Resources& resources)
    : Learner(run_settings, sizes, actions, Critic::kOfAction, resources),
      critics_(*this, resources),
      replay_(problem, settings.buffer_size, resources),
      stepper_(actor, actor_input, problem.envs, resources),
      exploration_(*this, 0, resources.memory) {
  batch_rows = rows_of(std::max(settings.batch_size, settings.actor_batch_size),
                       Batch::next_steps_for(settings));
  if (settings.anchor_steps > 0) anchor_.emplace(*this, resources);
  if (problem.demonstration_slots > 0) {
    Problem shown = problem;
    shown.envs = 1;
    shown.goals = {};
    demonstrations_.emplace(shown, problem.demonstration_slots, resources);
  }
  shards_ = make_per_shard<Shard>(shards.count, resources.objects, *this, resources);
}

void OffPolicy::initialize_parts() {
  critics_.initialize();
  replay_.initialize();
  if (demonstrations_) demonstrations_->initialize();
  for (Shard& shard : shards_) shard.sampler.initialize(stream("replay", shard.index));
}

void OffPolicy::adopt_actor(Distribution::Squash squash) {
  if (anchor_) anchor_->hold(squash);
}

void OffPolicy::note_episode(double episode_return, int length) {
  if (anchor_) anchor_->note_episode(episode_return, length);
}

void OffPolicy::succeed(const Learner& old, bool has_only_lasting_state) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): the algorithm cannot change
  if (has_only_lasting_state) replay_.take_episodes(static_cast<const OffPolicy&>(old).replay_);
}

void OffPolicy::demonstrate(const Transition& transition) {
  if (demonstrations_) demonstrations_->add(transition);
  observe(0, transition);
}

void OffPolicy::add_hindsight(int env, int steps_ago, ConstMatrix hindsight, float weight) {
  replay_.add_hindsight(env, steps_ago, hindsight, weight);
  if (settings.critic_atoms == 0) return;
  // The atoms must hold the worth of staying at a goal, though no real one was reached yet.
  device.once([hindsight, width = problem.goals.size + 1, largest = largest_return(),
               horizon = 1 / std::max(1 - settings.gamma, 1e-3)] {
    for (int r = 0; r < hindsight.rows; ++r) {
      for (int c = width - 1; c < hindsight.cols; c += width) {
        *largest = std::max(*largest, horizon * std::abs(hindsight(r, c)));
      }
    }
  });
}

void OffPolicy::act(int /*group*/, const Observations& now, Matrix action) {
  const ConstMatrix noise = exploration_.next(now.actor.starts);
  if (!is_warming_up()) return explore(stepper_.forward(now.actor), noise, action);
  // Φ(noise) is uniform, and keeps the noise's correlation in time.
  device.normal_probability(noise.flat(), action.flat());
  device.for_each(action.rows, action.cols,
                  [=](int r, int c) { action(r, c) = 2 * action(r, c) - 1; });
}

void OffPolicy::record(int group, const Transition& transition) {
  if (!is_warming_up()) stepper_.commit();
  if (transition.counts.steps == 0) return;
  replay_.add(transition);
  observe(group, transition);
}

void OffPolicy::end_steps(int count) {
  if (count == 0) return;
  const bool was_warming_up = is_warming_up();
  steps += count;
  refresh_normalizers();
  refresh_reward_factor();

  // A recurrent actor has no memory of the episodes that it would take over.
  if (was_warming_up && !is_warming_up() && actor.is_recurrent()) wants_new_episodes = true;
  if (++steps_since_round_ < settings.train_freq) return;
  steps_since_round_ = 0;
  if (has_started(std::min(settings.critic_learning_starts, settings.actor_learning_starts))) {
    pending_updates_ =
        steps <= settings.eager_steps ? most_updates_per_round() : settings.gradient_steps;
  }
}

int OffPolicy::most_updates_per_round() const {
  const int transitions = settings.eager_steps > 0 ? rows_of(settings.train_freq, problem.envs) : 0;
  return std::max(settings.gradient_steps, transitions);
}

/// A round is spread evenly over the steps that lead to the next.
int OffPolicy::updates_beside_step() const {
  if (!settings.overlap || pending_updates_ == 0) return 0;
  return 1 + (pending_updates_ - 1) / (settings.train_freq - steps_since_round_);
}

void OffPolicy::update_from(Draws& draws) {
  const std::int64_t number = ++updates;
  pending_updates_ = std::max(0, pending_updates_ - 1);  // first, as a round may end meanwhile
  const InStage acting(stage_listener, Stage::kActor);   // all of it but what others claim
  learn({has_started(settings.critic_learning_starts),
         has_started(settings.actor_learning_starts) && number % settings.policy_delay == 0, draws,
         number});
}

void OffPolicy::sample(Shard& shard, const Step& step) {
  const InStage sampling(stage_listener, Stage::kSampling);
  shard.sampler.set_n_step(steps > settings.n_step_starts ? settings.n_step : 1);
  const auto refill = [&](Batch& batch) {
    step.draws.batch(shard.index, batch);
    batch.encode(*this);
  };
  for (Batch* batch : shard.critic_batches(step)) refill(*batch);
  if (step.trains_actor && (shard.own_actor_batch || !step.trains_critics)) {
    refill(shard.actor_batch);
  }
}

const char* OffPolicy::what_delays_updates() const {
  if (!has_started(0)) return "'learning_starts', which is {learning_starts}";
  if (!has_started(std::min(settings.critic_learning_starts, settings.actor_learning_starts))) {
    return "'critic_learning_starts' and 'actor_learning_starts'";
  }
  return "'train_freq', which is {train_freq}";
}

void OffPolicy::list_lasting_state(StateList& state) {
  if (!kListsState) return;
  Learner::list_lasting_state(state);
  critics_.list_state(state);
  if (demonstrations_) state.add("demonstrations", *demonstrations_);
  if (anchor_) state.add("anchor", *anchor_);
  list_per_shard(state, shards_.size(), [&](int index) {
    state.add("sampler", shards_[index].sampler);
    state.add("update_noise", shards_[index].noise_stream);
  });
  exploration_.list_lasting_state(state);
}

void OffPolicy::list_passing_state(StateList& state) {
  if (!kListsState) return;
  Learner::list_passing_state(state);
  state.add("replay", replay_);
  state.add("acting", stepper_);
  exploration_.list_passing_state(state);
  add_counter(state, "steps_since_round", steps_since_round_, settings.train_freq - 1);
  add_counter(state, "pending_updates", pending_updates_, most_updates_per_round());
}

}  // namespace alula
